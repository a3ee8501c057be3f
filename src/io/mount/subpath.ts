import { chmod, mkdir, realpath, stat, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import { type Mounter, MountError } from "./mounter.ts";
import { unmountWithin } from "./mountinfo.ts";
import { asMountError, containsPath } from "./paths.ts";
import { type PathHandle, withPathHandle } from "./path-handle.ts";
import { removeTree } from "./remove.ts";
import { ifPresent, ignoreErrors } from "../files/errors.ts";

export interface SubPathRequest {
  /** Where the whole volume is. */
  readonly volumePath: string;
  /** With `subPathExpr` already expanded. */
  readonly subPath: string;
  /** Made here, with its parents, as a directory or a file. It must lie outside the volume. */
  readonly target: string;
  readonly readOnly?: boolean;
}

function subPathError(subPath: string, why: string): MountError {
  return new MountError(`subPath ${JSON.stringify(subPath)} ${why}`);
}

function elementsOf(path: string): string[] {
  return path.split("/").filter((element) => element !== "" && element !== ".");
}

/** The elements that lead from `root` to the subPath, with the symlinks that exist resolved. */
async function resolveWithin(root: string, subPath: string): Promise<string[]> {
  const elements = elementsOf(subPath);
  if (isAbsolute(subPath)) throw subPathError(subPath, "must be a relative path");
  if (elements.includes("..")) throw subPathError(subPath, "must not contain '..'");
  if (subPath.includes("\0")) throw subPathError(subPath, "must not contain a NUL character");
  for (let length = elements.length; length > 0; length--) {
    const existing = await ifPresent(realpath(join(root, ...elements.slice(0, length))));
    if (existing === undefined) continue;
    if (!containsPath(root, existing)) throw subPathError(subPath, "leads outside the volume");
    return [...elementsOf(relative(root, existing)), ...elements.slice(length)];
  }
  return elements;
}

/** Resolves to whether the directory is new. */
async function makeDirectory(path: string, mode: number): Promise<boolean> {
  const making = mkdir(path, mode).then(() => true);
  return (await ignoreErrors(["EEXIST"], making)) ?? false;
}

async function bindHandle(
  source: PathHandle,
  request: SubPathRequest,
  mounter: Mounter,
): Promise<void> {
  const { target, readOnly } = request;
  const current = await ignoreErrors(["ENOENT", "ESTALE"], stat(target));
  if (current?.dev !== source.stats.dev || current.ino !== source.stats.ino) {
    await unbindSubPaths(target, mounter);
    await mkdir(source.stats.isDirectory() ? target : dirname(target), {
      recursive: true,
      mode: 0o750,
    });
    if (!source.stats.isDirectory()) await writeFile(target, "", { mode: 0o640, flag: "wx" });
  }
  await mounter.bind({ source: { fd: source.fd }, target, readOnly });
}

/**
 * Binds part of a volume at `target`, making it with the mode of the volume's root if it is
 * missing. Symlinks are allowed while they stay inside the volume. To prevent a swap after that check,
 * the path is opened one element at a time and the open descriptor is what gets mounted.
 */
export async function bindSubPath(request: SubPathRequest, mounter: Mounter): Promise<void> {
  const { volumePath, subPath } = request;
  async function descend(
    parent: PathHandle,
    elements: readonly string[],
    mode: number,
  ): Promise<void> {
    const [element, ...rest] = elements;
    if (element === undefined) return bindHandle(parent, request, mounter);
    const path = `${parent.path}/${element}`;
    const isNew = await makeDirectory(path, mode);
    return withPathHandle(path, async (handle) => {
      if (handle.stats.isSymbolicLink()) {
        throw subPathError(subPath, "holds a symlink that is dangling or was changed just now");
      }
      if (isNew && handle.stats.isDirectory()) await chmod(handle.path, mode);
      return descend(handle, rest, mode);
    });
  }
  try {
    const root = await realpath(volumePath);
    const elements = await resolveWithin(root, subPath);
    await withPathHandle(root, (handle) => descend(handle, elements, handle.stats.mode & 0o7777));
  } catch (error) {
    throw asMountError(`prepare subPath ${JSON.stringify(subPath)}`, error);
  }
}

/** Unmounts everything at or below `path`, a target or a directory of them, and removes it. */
export async function unbindSubPaths(path: string, mounter: Mounter): Promise<void> {
  await unmountWithin(path, mounter);
  await removeTree(path, mounter);
}
