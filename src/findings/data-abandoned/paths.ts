// Compares what one container sees at each path, before and after a change.
import { posix } from "node:path";
import { addToGroup } from "../../model/groups.ts";
import {
  joinPath,
  type PathMount,
  mountAt,
  pathAndParents,
} from "../../rules/workloads/container-paths.ts";
import type { DataSetting } from "./settings.ts";
import type { MountSource } from "./sources.ts";

export interface SourcedMount extends PathMount {
  readonly source: MountSource;
}

/** A container's mounts, by their paths. */
export type MountsByPath = ReadonlyMap<string, SourcedMount>;

/** What a container sees at one path. */
export interface MountedPath {
  readonly path: string;
  readonly mount: SourcedMount;
  /** The way from the mount's path to this one. */
  readonly below: string;
}

export interface PathChange {
  /** Where the data was. */
  readonly was: MountedPath;
  /** What is there in its stead. Undefined for the container's own disk. */
  readonly now: MountedPath | undefined;
  /** The container still sees the data, at this other path, and nothing is mounted at the old one. */
  readonly movedTo?: MountedPath;
  /** The program looks for its data at `now`, by this setting, and no longer at `was`. */
  readonly setting?: { readonly was: DataSetting; readonly now: DataSetting };
}

export function placeAt(tree: MountsByPath, path: string): MountedPath | undefined {
  const mount = mountAt(tree, path);
  return mount && { path, mount, below: posix.relative(mount.path, path) };
}

/** The place's folder of its disk. It may hold a secret. */
export function folderOf({ mount, below }: Pick<MountedPath, "mount" | "below">): string {
  return joinPath(mount.source.root, mount.subPath, below);
}

export function isSameData(one: MountedPath | undefined, other: MountedPath): boolean {
  return one?.mount.source.disk === other.mount.source.disk && folderOf(one) === folderOf(other);
}

/** Makes a search for the path at which `after` shows a place's data, and `before` did not. */
function newPlaces(
  before: MountsByPath,
  after: MountsByPath,
): (was: MountedPath) => MountedPath | undefined {
  const byFolder = new Map<string, SourcedMount[]>();
  for (const mount of after.values()) {
    const key = `${mount.source.disk} ${folderOf({ mount, below: "" })}`;
    addToGroup(byFolder, key, mount);
  }
  return (was) => {
    const folder = folderOf(was);
    for (const parent of pathAndParents(folder)) {
      for (const mount of byFolder.get(`${was.mount.source.disk} ${parent}`) ?? []) {
        const place = placeAt(after, joinPath(mount.path, posix.relative(parent, folder)));
        if (place?.mount === mount && !isSameData(placeAt(before, place.path), was)) return place;
      }
    }
    return undefined;
  };
}

/**
 * Each path that no longer shows the data that it did. Only a mount's own path can start to differ,
 * so those are all that need a look. `holdsData` picks the old mounts that matter.
 */
export function changedPaths(
  before: MountsByPath,
  after: MountsByPath,
  holdsData: (mount: SourcedMount) => boolean,
): PathChange[] {
  const changes: PathChange[] = [];
  const newPlaceOf = newPlaces(before, after);
  /** The old mounts whose data the container still sees, by the path at which it does. */
  const followed = new Map<string, SourcedMount[]>();
  for (const mount of [...before.values()].filter(holdsData)) {
    const { path } = mount;
    const [was, now] = [{ path, mount, below: "" }, placeAt(after, path)];
    const isKept = isSameData(now, was) || after.get(path)?.source.kind === "configuration";
    const movedTo = isKept || after.has(path) ? undefined : newPlaceOf(was);
    if (!isKept) changes.push({ was, now, movedTo });
    const seenAt = isKept ? path : movedTo?.path;
    if (seenAt) addToGroup(followed, seenAt, mount);
  }
  for (const mount of after.values()) {
    if (mount.source.kind === "configuration") continue;
    const now = { path: mount.path, mount, below: "" };
    for (const parent of pathAndParents(mount.path).slice(1)) {
      for (const old of followed.get(parent) ?? []) {
        const was = placeAt(before, joinPath(old.path, posix.relative(parent, mount.path)));
        if (was?.mount === old && !isSameData(now, was)) changes.push({ was, now });
      }
    }
  }
  return changes;
}

interface Program {
  readonly tree: MountsByPath;
  readonly settings: readonly DataSetting[];
}

export function hasSetting({ settings }: Program, { name, path }: DataSetting): boolean {
  return settings.some((each) => each.name === name && each.path === path);
}

/**
 * As `changedPaths`, and each setting that no longer leads to the data that it did. A mount that
 * has only moved is harmless or not by what its settings do, so such a setting takes its place.
 */
export function changedData(
  before: Program,
  after: Program,
  holdsData: (mount: SourcedMount) => boolean,
): PathChange[] {
  const ofMounts = changedPaths(before.tree, after.tree, holdsData);
  const ofSettings = before.settings.flatMap((setting): PathChange[] => {
    const was = placeAt(before.tree, setting.path);
    if (!was || !holdsData(was.mount)) return [];
    const same = after.settings.filter(({ name }) => name === setting.name);
    const overriding = after.settings.filter(({ file }) => setting.file && !file);
    const leadsToData = ({ path }: DataSetting): boolean =>
      isSameData(placeAt(after.tree, path), was);
    if ([...same, ...overriding].some(leadsToData)) return [];
    if (ofMounts.some((each) => each.was.mount === was.mount && !each.movedTo)) return [];
    // Of several with one name, those that stay do not take the place of one that goes.
    const now =
      same.find(({ path }) => path === setting.path) ??
      same.find((each) => !hasSetting(before, each));
    return now ? [{ was, now: placeAt(after.tree, now.path), setting: { was: setting, now } }] : [];
  });
  const isReplaced = ({ was }: PathChange): boolean =>
    ofSettings.some((each) => each.was.mount === was.mount);
  return [...ofMounts.filter((each) => !isReplaced(each)), ...ofSettings];
}
