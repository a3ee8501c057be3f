import { mkdir, readFile, realpath } from "node:fs/promises";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import * as v from "valibot";
import { InputError, UsageError } from "../../../model/errors.ts";
import { printable } from "../../../model/text.ts";
import { DIRECTORY_MODE } from "../../../node/directories.ts";
import { namesIn } from "../../../node/files.ts";
import { replaceFile } from "../../../io/files/replace.ts";
import { ifPresent } from "../../../io/files/errors.ts";
import type { Daemon } from "../shared/daemon.ts";

const RECORD = "node.json";
const record = v.pipe(
  v.string(),
  v.parseJson(),
  v.strictObject({ formatVersion: v.literal(1), nodeName: v.string() }),
);

/** Volumes of pods that are not on the node are torn down, so the folder must belong to this node. */
async function requireOwnedBy(root: string, nodeName: string): Promise<void> {
  const file = join(root, RECORD);
  const text = await ifPresent(readFile(file, "utf8"));
  const hint = "Nothing was changed. Choose another --root-dir.";
  if (text === undefined) {
    const entries = await Promise.all(["pods", "plugins"].map((name) => namesIn(join(root, name))));
    if (entries.flat().length > 0)
      throw new UsageError(`${root} holds volumes that something else has set up`, hint);
    return replaceFile(file, `${JSON.stringify({ formatVersion: 1, nodeName })}\n`);
  }
  const { success, output } = v.safeParse(record, text);
  if (!success) throw new InputError({ file }, "it is damaged, or from a newer Stowage", hint);
  if (output.nodeName !== nodeName)
    throw new UsageError(`${root} belongs to node ${printable(output.nodeName)}`, hint);
}

/** Locks the folder for a node until the daemon ends, and returns its real path. */
export async function lockRootDir(
  daemon: Daemon,
  rootDir: string,
  nodeName: string,
): Promise<string> {
  try {
    await mkdir(rootDir, { recursive: true, mode: DIRECTORY_MODE });
    const root = await realpath(rootDir);
    // Not `lockFile`: its lock is stale sooner, so it would take the lock of a running earlier release.
    // The retries last longer than the stale lock of a process that was killed.
    const retries = { retries: 60, factor: 1, minTimeout: 200 };
    daemon.defer(await lock(join(root, RECORD), { realpath: false, stale: 10_000, retries }));
    await requireOwnedBy(root, nodeName);
    return root;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    if (code === "ELOCKED") throw new UsageError(`another process is using ${rootDir}`);
    throw new UsageError(`cannot use ${rootDir}: ${message}`);
  }
}
