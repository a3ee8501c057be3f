/**
 * What a container sees at a path is decided by the deepest mount above it: that mount's volume, from
 * its subPath down. Under no mount lies the container's own disk, which is lost when it restarts.
 * The kubelet creates a subPath that does not exist, so a wrong one gives an empty folder and no error.
 *
 * Upstream: makeMounts in pkg/kubelet/kubelet_pods.go, ExpandContainerVolumeMounts in
 * pkg/kubelet/container/helpers.go, and containerd's orderedMounts
 */
import { posix } from "node:path";
import { isMap, mapsIn, valueAt } from "../../model/json.ts";
import type { Container, PodVolume } from "../../model/objects.ts";

/** A mount or a block device of one container. */
export interface PathMount {
  /** Absolute, with no trailing slash. */
  readonly path: string;
  readonly volume: PodVolume;
  /** Its variables are expanded, so it may hold a secret. Show `subPathExpr` in its place. */
  readonly subPath: string;
  readonly subPathExpr: string | undefined;
  readonly isReadOnly: boolean;
  /** Where the container has it: `volumeMounts[0]`. */
  readonly field: string;
}

export function joinPath(...parts: readonly string[]): string {
  return posix.resolve(`/${parts.join("/")}`);
}

/** An absolute path and each folder above it, deepest first. */
export function pathAndParents(path: string): string[] {
  const paths = [path];
  for (let last = path; last !== "/"; ) paths.push((last = posix.dirname(last)));
  return paths;
}

/** The mount that a path lies on, among those of a container by their paths. */
export function mountAt<T>(mounts: ReadonlyMap<string, T>, path: string): T | undefined {
  return mounts.get(pathAndParents(path).find((each) => mounts.has(each)) ?? "");
}

/** Longer than any path, and it stops variables that double each other. */
export const MAX_VALUE_LENGTH = 4096;

/**
 * Replaces each `$(NAME)` that has a value. A name ends at the first `)`, and `$$` is a dollar sign.
 *
 * Upstream: Expand in third_party/forked/golang/expansion/expand.go
 */
export function expandVariables(
  text: string,
  valueOf: (name: string) => string | undefined,
): string {
  return text
    .replace(/\$\$|\$\(([^)]*)(\)?)/g, (whole, name: string, closer?: string) =>
      closer ? (valueOf(name) ?? whole) : whole.replaceAll("$$", "$"),
    )
    .slice(0, MAX_VALUE_LENGTH);
}

/** The values of a pod's fields that are known before it exists, by `fieldPath`. */
export type PodFields = (fieldPath: string) => string | undefined;

/** A value that is not known stands as its source, so that it equals itself and nothing else. */
function variablesOf({ env }: Pick<Container, "env">, podFields: PodFields): Map<string, string> {
  const variables = new Map<string, string>();
  const valueOf = (name: string): string | undefined => variables.get(name);
  for (const { name, value, valueFrom } of mapsIn(env)) {
    const [kind = "", source] = Object.entries(isMap(valueFrom) ? valueFrom : {})[0] ?? [];
    const [field, ...reference] = ["fieldPath", "name", "key"].map((each) => {
      const part = valueAt(source, [each]);
      return typeof part === "string" ? part : "";
    });
    const known = typeof value === "string" && value ? expandVariables(value, valueOf) : undefined;
    const unknown = `$(${encodeURIComponent([kind, field, ...reference].join(" "))})`;
    if (typeof name === "string") variables.set(name, known ?? podFields(field ?? "") ?? unknown);
  }
  return variables;
}

/** Makes a function that expands the container's `$(NAME)`s in a text. */
export function expanderOf(container: Container, podFields: PodFields): (text: string) => string {
  let variables: Map<string, string> | undefined;
  return (text) =>
    expandVariables(text, (name) => (variables ??= variablesOf(container, podFields)).get(name));
}

/** The folder that each of a container's `volumeMounts` shows. */
export function subPathsOf(container: Container, podFields: PodFields = () => undefined): string[] {
  const expanded = expanderOf(container, podFields);
  return (container.volumeMounts ?? []).map(({ subPath = "", subPathExpr }) =>
    subPathExpr ? expanded(subPathExpr) : subPath,
  );
}

/** In order: of two mounts at one path, such as `/data` and `/data/`, the later is on top. */
export function mountsOf(
  container: Container,
  volumes: ReadonlyMap<string, PodVolume>,
  podFields?: PodFields,
): PathMount[] {
  const subPaths = subPathsOf(container, podFields);
  const written = [
    ...(container.volumeMounts ?? []).map((mount, at) => ({
      ...mount,
      subPath: subPaths[at] ?? "",
      field: `volumeMounts[${at}]`,
    })),
    ...(container.volumeDevices ?? []).map(({ name, devicePath }, at) => ({
      name,
      mountPath: devicePath,
      subPath: "",
      subPathExpr: undefined,
      readOnly: false,
      field: `volumeDevices[${at}]`,
    })),
  ];
  return written.flatMap(({ name, mountPath, subPath, subPathExpr, readOnly, field }) => {
    const volume = volumes.get(name);
    if (!volume) return [];
    const isReadOnly = Boolean(readOnly) || Object.values(volume).some(isReadOnlySource);
    return { path: joinPath(mountPath), volume, subPath, subPathExpr, isReadOnly, field };
  });
}

function isReadOnlySource(source: unknown): boolean {
  return isMap(source) && source.readOnly === true;
}
