// Follows a pod's containers through a change, and tells whether anything but their mounts changed.
import { isDeepStrictEqual } from "node:util";
import { isMap } from "../../model/json.ts";
import type { Container } from "../../model/objects.ts";
import { type MountsByPath, hasSetting } from "./paths.ts";
import type { ContainerSettings } from "./settings.ts";
import { volumeIdOf } from "./sources.ts";

/** One container of one replica. It has no settings if its environment and command are not known. */
export interface ContainerPaths extends ContainerSettings {
  readonly container: Container;
  /** The container with its environment and command. Undefined if only a dump or a pod shows it. */
  readonly written: Container | undefined;
  readonly isInit: boolean;
  /** Where the workload has it. */
  readonly field: string;
  readonly tree: MountsByPath;
}

/** `postgres` for `mirror.example.com/library/postgres:17`. */
export function imageName({ image = "" }: Container): string {
  return /([^/:@]*)(:[^/@]*)?(@.*)?$/.exec(image)?.[1] ?? image;
}

export function claimMounts({ tree }: ContainerPaths): { path: string; disk: string }[] {
  return [...tree.values()].flatMap(({ path, source }) =>
    source.kind === "claim" ? { path, disk: volumeIdOf(source) } : [],
  );
}

/** The container that each old one has become. A sidecar or an init container that is removed has none. */
export function pairContainers(
  before: readonly ContainerPaths[],
  after: readonly ContainerPaths[],
): Map<ContainerPaths, ContainerPaths> {
  const pairs = new Map<ContainerPaths, ContainerPaths>();
  const free = new Map(after.map((each) => [each.container.name, each]));
  const pair = (old: ContainerPaths, now: ContainerPaths | undefined): void => {
    if (now && free.delete(now.container.name)) pairs.set(old, now);
  };
  for (const old of before) pair(old, free.get(old.container.name));
  const sharesPath = (old: ContainerPaths, now: ContainerPaths): boolean =>
    claimMounts(old).some(({ path }) => now.tree.has(path));
  const sharesImage = (old: ContainerPaths, now: ContainerPaths): boolean =>
    imageName(old.container) === imageName(now.container);
  // If a container that stays has its claims, this one was a sidecar.
  const isMain = (old: ContainerPaths): boolean => {
    const kept = [...pairs.values()].flatMap((each) => (each.isInit ? [] : claimMounts(each)));
    return (
      !old.isInit && claimMounts(old).some(({ disk }) => !kept.some((each) => each.disk === disk))
    );
  };
  const signsOfRename: (typeof sharesPath)[] = [
    (old, now) => sharesImage(old, now) && sharesPath(old, now),
    (old, now) => isMain(old) && (sharesImage(old, now) || sharesPath(old, now)),
    (old, now) => (isMain(old) || sharesImage(old, now)) && old === before[0] && now === after[0],
  ];
  for (const isRenamed of signsOfRename) {
    for (const old of before.filter((each) => !pairs.has(each)))
      pair(
        old,
        [...free.values()].find((now) => now.isInit === old.isInit && isRenamed(old, now)),
      );
  }
  return pairs;
}

/** What the API server fills in, by the field's name. */
const defaults: ReadonlyMap<string, unknown> = new Map<string, unknown>([
  ["terminationMessagePath", "/dev/termination-log"],
  ["terminationMessagePolicy", "File"],
  ["protocol", "TCP"],
  ["scheme", "HTTP"],
  ["apiVersion", "v1"],
  ["timeoutSeconds", 1],
  ["periodSeconds", 10],
  ["successThreshold", 1],
  ["failureThreshold", 3],
  ["initialDelaySeconds", 0],
]);

/** Without defaults and empty values, so that a manifest equals what the server made of it. */
function withoutDefaults(value: unknown): unknown {
  if (!isMap(value) && !Array.isArray(value))
    return value === "" ? undefined : (value ?? undefined);
  const entries = Object.entries(value)
    .map(([name, each]) => [name, withoutDefaults(each)] as const)
    .filter(([name, each]) => each !== undefined && each !== defaults.get(name));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The server rewrites resources and fills in the pull policy, and a program reads neither. */
function settingsOf(container: Container): unknown {
  const unread = { name: "", resources: "", imagePullPolicy: "" };
  return withoutDefaults({ ...container, ...unread, volumeMounts: "", volumeDevices: "" });
}

/**
 * Whether anything else in the container changed, which may tell its program that the data is now
 * at `path`. Undefined if the old environment and command are not known, and nothing else shows.
 */
export function hasOtherChanges(
  old: ContainerPaths,
  now: ContainerPaths,
  path: string,
): boolean | undefined {
  const hasNewConfiguration = [...now.tree.values()].some(
    ({ path: at, source }) => source.kind === "configuration" && !old.tree.has(at),
  );
  if (hasNewConfiguration || old.container.image !== now.container.image) return true;
  if (old.written && now.written) {
    // A ConfigMap or a Secret may change a setting, though the container's own fields stay.
    const isTold = now.settings.some(
      (each) =>
        each.file !== "init" && `${each.path}/`.startsWith(`${path}/`) && !hasSetting(old, each),
    );
    return isTold || !isDeepStrictEqual(settingsOf(old.written), settingsOf(now.written));
  }
  const { env, command, args, workingDir } = now.written ?? now.container;
  const words = JSON.stringify([env, command, args, workingDir]).match(/\/[\w./-]*/g) ?? [];
  return words.some((word) => `${word}/`.startsWith(`${path}/`)) || undefined;
}
