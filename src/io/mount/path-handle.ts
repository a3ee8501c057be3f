// A workload can swap any path in its volume for a symlink at any moment. So code that works in a
// volume holds each directory open and names things relative to it. Node has no openat(2), but a
// path through /proc/self/fd does the same.
import type { Dirent, PathLike, Stats } from "node:fs";
import { constants, open, readdir, readFile } from "node:fs/promises";

/** Opens without reading, so a FIFO cannot block and a device is not touched. */
const O_PATH = 0o10000000;
const BATCH_SIZE = 32;

/** A file, directory or symlink that stays the same one however it is renamed. */
export interface PathHandle {
  readonly fd: number;
  /** A path that refers to it while it is open. */
  readonly path: string;
  readonly stats: Stats;
}

/** Keeps `path` open during `use`. If its last element is a symlink, that is opened, not followed. */
export async function withPathHandle<T>(
  path: PathLike,
  use: (handle: PathHandle) => Promise<T>,
): Promise<T> {
  const file = await open(path, O_PATH | constants.O_NOFOLLOW);
  try {
    return await use({
      fd: file.fd,
      path: `/proc/self/fd/${file.fd}`,
      stats: await file.stat(),
    });
  } finally {
    await file.close();
  }
}

/** Unlike the device number, this tells a bind mount from the file system around it. */
export async function mountIdOf({ fd }: PathHandle): Promise<string | undefined> {
  return /^mnt_id:\s*(\d+)$/m.exec(await readFile(`/proc/self/fdinfo/${fd}`, "utf8"))?.[1];
}

interface Child {
  /** In bytes, since a name need not be UTF-8. */
  readonly path: Buffer;
  /** For messages. */
  readonly name: string;
  /** Whether it was a directory when it was listed. */
  readonly wasDirectory: boolean;
}

function childOf(directory: PathHandle, entry: Dirent): Child {
  const name = Buffer.from(entry.name, "latin1");
  return {
    path: Buffer.concat([Buffer.from(`${directory.path}/`), name]),
    name: name.toString(),
    wasDirectory: entry.isDirectory(),
  };
}

/** Visits files several at a time, and directories one by one, which bounds the open descriptors. */
export async function forEachChild(
  directory: PathHandle,
  visit: (child: Child) => Promise<unknown>,
): Promise<void> {
  const entries = await readdir(directory.path, { withFileTypes: true, encoding: "latin1" });
  const children = entries.map((entry) => childOf(directory, entry));
  const files = children.filter((child) => !child.wasDirectory);
  for (let start = 0; start < files.length; start += BATCH_SIZE) {
    // All must end before a failure closes the directory, whose number would then be reused.
    const results = await Promise.allSettled(files.slice(start, start + BATCH_SIZE).map(visit));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }
  for (const child of children) if (child.wasDirectory) await visit(child);
}
