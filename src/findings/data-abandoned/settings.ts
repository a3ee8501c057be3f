// The variables, flags and lines of configuration that tell a program where it keeps its data, such as PGDATA.
import type { Container } from "../../model/objects.ts";
import { expanderOf, joinPath, type PodFields } from "../../rules/workloads/container-paths.ts";
import { pathsInFile } from "./config-files.ts";
import type { ConfigEntry, SettingOrigin, Variable } from "./config-maps.ts";

/** The image's default has no origin. */
export interface DataSetting extends SettingOrigin {
  /** `PGDATA`, `--storage.tsdb.path` or `dataDir`. */
  readonly name: string;
  /** The path with its `$(NAME)`s, whose values may be secret. */
  readonly written: string;
  readonly path: string;
  /** For a line of a file, which a variable or a flag may override. An init container may pass its files on. */
  readonly file?: "own" | "init";
}

const dataName = /data|stor(age|e)|db|wal|(dir|dirs|directory|folder|path|root|[_.-]home)$/i;
/** What a program makes again, only reads, or must not show. Kafka's `log.dirs` is its data. */
const otherName =
  /log(?!.dirs)|te?mp|cache|conf|cert|tls|ssl|key|pass|secret|token|pid|sock|plugin|script|init|import|backup|(^|_)(bin|lib|library|class|python|node|go)_?path$|^path$/i;
/** A file has many more paths than a command line, so fewer names count there. */
const dataNameInFile = /data|stor(age|e)|db|wal|^(log.)?dirs?$|^directory$/i;
/** It names the one folder with all of a program's data. */
const mainFolderName = /^(pgdata|(--?|[a-z]+_)?data[_.-]?(dir|directory|path))$/i;
const pathText = /^(\/|\$\()[\w./@+$()-]*$/;
const flag = /(?:^|\s)(--?[a-z][\w.-]*)(?:=|\s+)["']?([/$][^\s"';]*)/gi;

/** Source: docker-library/postgres@03e18d6 17/bookworm/Dockerfile */
const POSTGRES_DEFAULT = "/var/lib/postgresql/data";

function settingsIn(
  files: readonly ConfigEntry[],
  file: DataSetting["file"],
): Omit<DataSetting, "path">[] {
  return files
    .filter(({ key, value }) => !key.endsWith(".sh") && !value.startsWith("#!"))
    .flatMap(({ value, at }) =>
      pathsInFile(value).map((each) => ({ ...each, inConfigMap: at, file })),
    )
    .filter(({ name }) => dataNameInFile.test(name));
}

export function dataSettingsOf(
  container: Container,
  env: Variable[],
  files: Readonly<Record<"own" | "init", readonly ConfigEntry[]>>,
  podFields: PodFields,
): DataSetting[] {
  const { command, args, volumeMounts = [] } = container;
  const variables = [...new Map(env.map((each) => [each.name, each])).values()].map(
    ({ name, value, field, inConfigMap }) => ({ name, written: String(value), field, inConfigMap }),
  );
  const commands = Object.entries({ command, args }).map(([field, words]) => ({
    field,
    written: (Array.isArray(words) ? words : []).join(" "),
  }));
  // A variable such as JAVA_OPTS holds flags too.
  const flags = [...variables, ...commands].flatMap((each) =>
    Array.from(each.written.matchAll(flag), ([, name = "", written = ""]) => ({
      ...each,
      name,
      written,
    })),
  );
  const usesDefault =
    volumeMounts.some(({ mountPath }) => joinPath(mountPath) === POSTGRES_DEFAULT) &&
    !variables.some(({ name }) => name === "PGDATA");
  const defaults = usesDefault ? [{ name: "PGDATA", written: POSTGRES_DEFAULT }] : [];
  const lines = [...settingsIn(files.own, "own"), ...settingsIn(files.init, "init")];
  const expand = expanderOf({ ...container, env }, podFields);
  return [...variables, ...flags, ...defaults, ...lines].flatMap((each) => {
    const isData =
      pathText.test(each.written) && dataName.test(each.name) && !otherName.test(each.name);
    const path = isData ? expand(each.written) : "";
    return path.startsWith("/") ? { ...each, path: joinPath(path) } : [];
  });
}

export function namesMainFolder({ name, file }: DataSetting): boolean {
  return !file && mainFolderName.test(name);
}
