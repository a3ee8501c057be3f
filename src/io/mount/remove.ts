import type { PathLike } from "node:fs";
import { rmdir, unlink } from "node:fs/promises";
import { dirname } from "node:path";
import { type Mounter, MountError } from "./mounter.ts";
import { mountsWithin } from "./mountinfo.ts";
import { asMountError, mountTablePath } from "./paths.ts";
import { forEachChild, mountIdOf, withPathHandle } from "./path-handle.ts";
import { ifPresent } from "../files/errors.ts";

function stillMounted(path: string): MountError {
  return new MountError(`${path} is a mount point, and nothing is deleted across one`);
}

async function remove(
  path: PathLike,
  displayPath: string,
  mountId: string | undefined,
): Promise<void> {
  await withPathHandle(path, async (handle) => {
    if ((await mountIdOf(handle)) !== mountId) throw stillMounted(displayPath);
    if (!handle.stats.isDirectory()) return unlink(path);
    await forEachChild(handle, (child) =>
      ifPresent(
        child.wasDirectory
          ? remove(child.path, `${displayPath}/${child.name}`, mountId)
          : unlink(child.path),
      ),
    );
    return rmdir(path);
  });
}

/**
 * Removes a file or a directory tree, if it exists, without following symlinks. If anything is
 * mounted at or below it, nothing is removed. A mount that appears meanwhile stops the removal.
 */
export async function removeTree(path: string, mounter: Mounter): Promise<void> {
  try {
    const [mounted] = await mountsWithin(path, mounter);
    if (mounted) throw stillMounted(mounted);
    const root = await mountTablePath(path);
    await ifPresent(
      withPathHandle(dirname(root), async (top) => remove(root, path, await mountIdOf(top))),
    );
  } catch (error) {
    throw asMountError(`remove ${path}`, error);
  }
}
