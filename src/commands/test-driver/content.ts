// What a pod would see at a path where a volume is published.
import { constants } from "node:fs";
import { lstat, open, readdir, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { linuxMounter } from "../../io/mount/linux.ts";
import { mountsWithin } from "../../io/mount/mountinfo.ts";
import { ifPresent, ignoreErrors } from "../../io/files/errors.ts";

export const CONTENT_BYTES = 64 * 1024;

export interface ContentPath {
  readonly path: string;
  readonly isBlock: boolean;
}

export function dataFile({ path, isBlock }: ContentPath): string {
  return isBlock ? path : join(path, "stowage-test-data");
}

export function writeContent(target: ContentPath, content: Buffer): Promise<void> {
  const flag = constants.O_WRONLY | (target.isBlock ? 0 : constants.O_CREAT);
  return writeFile(dataFile(target), content, { flag, flush: true });
}

/** Gives fewer bytes if the file or device ends first. */
export async function readAt(path: string, position: number, length: number): Promise<Buffer> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

export async function fileSystemBytes(path: string): Promise<bigint> {
  const { blocks, bsize } = await statfs(path, { bigint: true });
  return blocks * bsize;
}

/**
 * The size of the file system at a path, if it is the volume's own. That of a folder in some other
 * file system says nothing of the volume, unless a quota has made the two sizes equal.
 */
export async function ownFileSystemBytes(
  path: string,
  volumeBytes: bigint,
): Promise<bigint | undefined> {
  const bytes = await fileSystemBytes(path);
  const { root = "/" } = (await linuxMounter().mountAt(path)) ?? {};
  // The journal of a tiny file system can take more than half of it.
  const isWhole = root === "/" && bytes < volumeBytes && 4n * bytes > volumeBytes;
  return isWhole || bytes === volumeBytes ? bytes : undefined;
}

/** Whether a device has at least this many bytes. */
export async function hasAtLeast(path: string, sizeBytes: bigint): Promise<boolean> {
  return (await readAt(path, Number(sizeBytes - 1n), 1)).length === 1;
}

async function isMounted(path: string): Promise<boolean> {
  return (await mountsWithin(path, linuxMounter())).length > 0;
}

/** The driver has to remove a target path. */
export async function leftoverAtTarget(path: string): Promise<string | undefined> {
  if (await isMounted(path)) return "the target path is still mounted";
  return (await ignoreErrors(["ENOENT", "ENOTDIR"], lstat(path))) && "the target path still exists";
}

/** The kubelet removes a staging path, which it can only if that is empty. */
export async function leftoverAtStaging(path: string): Promise<string | undefined> {
  if (await isMounted(path)) return "the staging path is still mounted";
  return (await ifPresent(readdir(path)))?.length ? "the staging path is not empty" : undefined;
}
