import type { PathLike, Stats } from "node:fs";
import { chmod, chown, lchown, realpath, stat } from "node:fs/promises";
import { asMountError } from "./paths.ts";
import { forEachChild, mountIdOf, type PathHandle, withPathHandle } from "./path-handle.ts";
import { ifPresent } from "../files/errors.ts";

export interface Ownership {
  readonly fsGroup: number;
  /** The pod's `fsGroupChangePolicy`. */
  readonly changePolicy?: string;
  /** The group gets to read but not to write, as in a configMap volume. */
  readonly readOnly?: boolean;
}

interface Walk extends Ownership {
  readonly mountId: string | undefined;
  readonly failures: string[];
}

function wantedMode(stats: Stats, { readOnly }: Ownership): number {
  return (stats.mode & 0o7777) | (readOnly ? 0o440 : 0o660) | (stats.isDirectory() ? 0o2110 : 0);
}

function isOwned(stats: Stats, ownership: Ownership): boolean {
  return stats.gid === ownership.fsGroup && wantedMode(stats, ownership) === (stats.mode & 0o7777);
}

async function applyOwnership(handle: PathHandle, displayPath: string, walk: Walk): Promise<void> {
  if (handle.stats.isDirectory()) {
    if ((await mountIdOf(handle)) !== walk.mountId) return;
    await forEachChild(handle, (child) => visit(child.path, `${displayPath}/${child.name}`, walk));
  }
  if (isOwned(handle.stats, walk)) return;
  await chown(handle.path, -1, walk.fsGroup);
  await chmod(handle.path, wantedMode(handle.stats, walk));
}

async function visit(path: PathLike, displayPath: string, walk: Walk): Promise<void> {
  const change = (handle: PathHandle): Promise<void> =>
    handle.stats.isSymbolicLink()
      ? lchown(path, -1, walk.fsGroup)
      : applyOwnership(handle, displayPath, walk);
  await ifPresent(withPathHandle(path, change)).catch((error: unknown) => {
    walk.failures.push(asMountError(`give ${displayPath} to group ${walk.fsGroup}`, error).message);
  });
}

/**
 * Gives a volume to a pod's fsGroup. The root changes last, so `OnRootMismatch` redoes a walk that
 * was interrupted. Symlinks are not followed, nor mounts entered. Resolves to a message for each
 * file that could not be changed, which as in Kubernetes does not stop the pod.
 */
export async function applyFsGroup(path: string, ownership: Ownership): Promise<string[]> {
  try {
    const root = await realpath(path);
    if (ownership.changePolicy === "OnRootMismatch" && isOwned(await stat(root), ownership)) {
      return [];
    }
    const walk: Walk = {
      ...ownership,
      mountId: await withPathHandle(root, mountIdOf),
      failures: [],
    };
    await visit(root, path, walk);
    return walk.failures;
  } catch (error) {
    throw asMountError(`apply fsGroup to ${path}`, error);
  }
}
