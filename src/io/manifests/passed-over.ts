/** What lies in a folder and is not read as manifests. A plan says so. */
import {
  closeSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { join, relative, sep } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { sha256 } from "../../model/digest.ts";
import {
  isPacked,
  isToolPath,
  manifestName,
  mayHoldManifests,
  whyPassedOver,
} from "../../model/passed-over.ts";
import type { UnreadFile } from "../../model/source.ts";
import { MAX_FILE_BYTES } from "./limits.ts";

/** Enough to tell a program or an image from text, without reading all of it. */
const SAMPLE_BYTES = 4096;

/** With a digest, a file that the change removes is `not-checked`, though its text shows no storage. */
const UNKNOWN_DIGEST = "";

export function sampleOf(file: string): Buffer {
  const [fd, bytes] = [openSync(file, "r"), Buffer.alloc(SAMPLE_BYTES)];
  try {
    return bytes.subarray(0, readSync(fd, bytes));
  } finally {
    closeSync(fd);
  }
}

/** Whether a file is neither text nor an archive, by its first bytes. */
export function isBinary(path: string, bytes: Uint8Array): boolean {
  return !isPacked(path) && legacyHookDecode(bytes.subarray(0, SAMPLE_BYTES)).includes("\0");
}

/** `path` starts at the folder that is read, and `file` is what messages call it. No `bytes`: it cannot be read. */
export function passedOverFile(path: string, file: string, bytes?: Uint8Array): UnreadFile[] {
  if (!bytes) {
    const mayHoldObjects = isPacked(path) || manifestName.test(path);
    const unread = { file, why: "cannot be read", text: "" };
    return [mayHoldObjects ? { ...unread, digest: UNKNOWN_DIGEST } : unread];
  }
  if (isPacked(path)) return [{ file, why: "is an archive", text: "", digest: sha256(bytes) }];
  if (isBinary(path, bytes)) return [];
  const text = legacyHookDecode(bytes);
  const why = whyPassedOver(path, text);
  return why ? [{ file, why, text }] : [];
}

/** Undefined for a link that leads nowhere. */
function statsOf(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    return undefined;
  }
}

/** Reading one may never end. */
export function isPipeOrDevice(file: string): boolean {
  const stats = statsOf(file);
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/** For an entry of a folder that is not read, and all below it. `root` is the folder that was named. */
export function unreadFilesAt(file: string, root: string): UnreadFile[] {
  const path = relative(root, file).replaceAll(sep, "/");
  const stats = isToolPath(path) ? undefined : statsOf(file);
  try {
    if (stats?.isDirectory()) return unreadFolder(file, root);
    if (!stats || !mayHoldManifests(path)) return [];
    if (!stats.isFile())
      return manifestName.test(path)
        ? [{ file, why: "is a pipe or a device", text: "", digest: UNKNOWN_DIGEST }]
        : [];
    if (isBinary(path, sampleOf(file))) return [];
    return passedOverFile(path, file, stats.size > MAX_FILE_BYTES ? undefined : readFileSync(file));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
    return passedOverFile(path, file);
  }
}

function unreadFolder(folder: string, root: string): UnreadFile[] {
  if (!lstatSync(folder).isSymbolicLink())
    return readdirSync(folder)
      .sort()
      .flatMap((name) => unreadFilesAt(join(folder, name), root));
  const [target, top] = [realpathSync(folder) + sep, realpathSync(root) + sep];
  const isSeenAnyway = target.startsWith(top) || top.startsWith(target);
  return isSeenAnyway ? [] : [{ file: folder, why: "is a link to a folder" }];
}
