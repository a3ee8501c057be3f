// The variables, flags and lines of configuration that tell a program where it keeps its data, such as PGDATA.
import { posix } from "node:path";
import { memoised } from "../../model/memoised.ts";
import type { Container } from "../../model/objects.ts";
import { expanderOf, joinPath, type PodFields } from "../../rules/workloads/container-paths.ts";
import { pathsInFile, pathsInValue } from "./config-files.ts";
import type { DataEntry, SettingOrigin, Variable } from "./data-objects.ts";

/** The image's default has no origin. */
export interface DataSetting extends SettingOrigin {
  /** `PGDATA`, `--storage.tsdb.path` or `dataDir`. */
  readonly name: string;
  /** What a report calls it. A Secret's key stands for a name within its value. */
  readonly label: string;
  /** The path as a report may show it: with its `$(NAME)`s, whose values may be secret. */
  readonly written: string;
  readonly path: string;
  /** For a line of a file, which a variable or a flag may override. An init container may pass its files on. */
  readonly file?: "own" | "init";
  /** The value is a URL or a connection string with the path in it. */
  readonly isAddress?: boolean;
}

export interface ContainerSettings {
  /** Those whose name or form shows that they are about data. */
  readonly settings: readonly DataSetting[];
  /** Those that may be about anything, such as `HOME`, `workingDir` or a bare argument. */
  readonly otherPaths: readonly DataSetting[];
  /** Variables such as PGDATA that give no absolute path: their value is relative, encrypted, or in an object that the input lacks. */
  readonly unknownFolders?: readonly Variable[];
}

type WrittenSetting = Omit<DataSetting, "path" | "label">;

const dataName = /data|stor(age|e)|db|wal|(dir|dirs|directory|folder|path|root|[_.-]home)$/i;
/** What a program makes again, only reads, or must not show. Whole words: Keycloak is no key, and Tempo not temporary. */
const otherWord =
  /\b(log(?!s? dirs)(ging)?|(access|error|slow)log|te?mp(orary|late)?|cache|conf(ig(uration)?)?|cert(ificate)?|tls|ssl|key|trust|pass(word|wd|phrase)?|secret|token|pid|sock(et)?|plugin|script|init(db|ial)?|import|backup|model)s?(dir|file|path|store)?\b|\b(bin|lib|library|class|python|node|go) ?path$|^path$/;
/** A script, a socket or a file of settings. */
const otherFile =
  /\.(sh|py|[cm]?js|jar|sock|pid|log|conf|cfg|cnf|ini|toml|ya?ml|json|xml|properties|pem|crt|key)$/;
/** A file has many more paths than a command line, so fewer names count there. */
const dataNameInFile = /data|stor(age|e)|persist|db|wal|^(log.)?dirs?$|^directory$/i;
/** It names the one folder with all of a program's data. */
const mainFolderName = /^(pgdata|(--?|[a-z]+_)?data[_.-]?(dir|directory|path))$/i;
/** `--name=value`, `--name value`, or `name=value` in a script or after another flag. */
const assignment =
  /(?<![^\s;"'])(?:(--?[a-z][\w.-]*)\s+(?!-)|(-{0,2}[a-z][\w.-]*)=)(?=["']?([^\s"';]+))/gi;
const WORKING_DIR = "workingDir";
const ARGUMENT = "an argument";

const POSTGRES_DEFAULT = "/var/lib/postgresql/data";

/**
 * The PGDATA of Postgres' own image, and of any that mounts its usual folder.
 *
 * Source: docker-library/postgres@03e18d6 17/bookworm/Dockerfile, and @12eb576 18/bookworm/Dockerfile
 */
function defaultPgData({ image = "", volumeMounts = [] }: Container): string | undefined {
  const major = Number(/(?:^|\/)postgres:(\d+)/.exec(image)?.[1]);
  if (major >= 18) return `/var/lib/postgresql/${major}/docker`;
  const isUsual =
    major > 0 || volumeMounts.some(({ mountPath }) => joinPath(mountPath) === POSTGRES_DEFAULT);
  return isUsual ? POSTGRES_DEFAULT : undefined;
}

const parsedFiles = new WeakMap<DataEntry, ReturnType<typeof pathsInFile>>();

function settingsIn(files: readonly DataEntry[], file: DataSetting["file"]): WrittenSetting[] {
  return files
    .filter(({ key, value }) => !key.endsWith(".sh") && !value.startsWith("#!"))
    .flatMap((entry) =>
      memoised(parsedFiles, entry, () => pathsInFile(entry.value)).map((each) => ({
        ...each,
        ...entry.origin,
        file,
      })),
    )
    .filter((each) => isAboutData(each) || /path|dir|folder|\.root$/i.test(each.name));
}

function isAboutOtherThings({ name, written }: WrittenSetting): boolean {
  const words = name
    .replace(/^-[DE](?=[a-z]+\.)/, "")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[-_.\d]+/g, " ");
  return otherWord.test(words.trim().toLowerCase()) || otherFile.test(written);
}

function isAboutData({ name, isAddress, file }: WrittenSetting): boolean {
  return isAddress ?? (name !== WORKING_DIR && (file ? dataNameInFile : dataName).test(name));
}

/** The paths in a value, each as a setting of its own. */
function settingsFrom(name: string, value: unknown, origin: SettingOrigin): WrittenSetting[] {
  return pathsInValue(String(value)).map((each) => ({ name, ...each, ...origin }));
}

function assignmentsIn(text: string, origin: SettingOrigin): WrittenSetting[] {
  return [...text.matchAll(assignment)]
    .flatMap(([, flag, name = flag ?? "", value]) => settingsFrom(name, value, origin))
    .filter(isAboutData);
}

/** A script names many paths on its way, so only a whole argument or the address of a file counts whatever it is called. */
function settingsInCommand(list: unknown, field: string): WrittenSetting[] {
  const words = Array.isArray(list) ? list.map(String) : [];
  const whole = words.flatMap((word, at) => {
    const [, flag, value = word] = /^(-[\w.-]+)=(.*)$/.exec(word) ?? [];
    const name = flag ?? /^-[\w.-]+$/.exec(words[at - 1] ?? "")?.[0] ?? ARGUMENT;
    return field === "command" && at === 0 ? [] : settingsFrom(name, value, { field });
  });
  const assigned = assignmentsIn(words.join(" "), { field });
  const addresses = words
    .flatMap((word) => word.split(/[\s"']+/))
    .flatMap((word) => settingsFrom(ARGUMENT, word, { field }))
    .filter((each) => each.isAddress && !assigned.some(({ written }) => written === each.written));
  return [...assigned, ...addresses, ...whole.filter((each) => !isAboutData(each))];
}

export function dataSettingsOf(
  container: Container,
  env: Variable[],
  files: Readonly<Record<"own" | "init", readonly DataEntry[]>>,
  podFields: PodFields,
): ContainerSettings {
  const { command, args, workingDir } = container;
  const variables = new Map(env.map((each) => [each.name, each]));
  const pgData = variables.has("PGDATA") ? undefined : defaultPgData(container);
  const written: WrittenSetting[] = [
    ...[...variables.values()].flatMap(({ name, value, field, inDataObject, secretKey }) => {
      const origin = { field, inDataObject, secretKey };
      const whole = settingsFrom(name, value, origin);
      // A variable such as JAVA_OPTS holds flags.
      return whole.length > 0 ? whole : assignmentsIn(String(value), origin);
    }),
    ...settingsInCommand(command, "command"),
    ...settingsInCommand(args, "args"),
    ...settingsFrom(WORKING_DIR, workingDir, { field: WORKING_DIR }),
    ...(pgData ? [{ name: "PGDATA", written: pgData }] : []),
    ...settingsIn(files.own, "own"),
    ...settingsIn(files.init, "init"),
  ];
  const expand = expanderOf({ ...container, env }, podFields);
  const found = written.flatMap((each) => {
    const path = isAboutOtherThings(each) ? "" : expand(each.written);
    const whole =
      path.startsWith(".") && typeof workingDir === "string" ? posix.join(workingDir, path) : path;
    const label = variables.has(each.name) ? each.name : (each.secretKey ?? each.name);
    const shown = each.secretKey ? "a secret path" : each.written;
    return whole.startsWith("/") ? { ...each, label, written: shown, path: joinPath(whole) } : [];
  });
  return {
    settings: found.filter(isAboutData),
    otherPaths: found.filter((each) => !isAboutData(each)),
    unknownFolders: [...variables.values()].filter(
      ({ name }) =>
        mainFolderName.test(name) &&
        !isAboutOtherThings({ name, written: "" }) &&
        !found.some((each) => each.name === name),
    ),
  };
}

/** Whether it leads to all of a program's data, so that the program has a default for it. */
export function namesMainFolder({ name, file, isAddress }: DataSetting): boolean {
  return !file && (isAddress ?? mainFolderName.test(name));
}
