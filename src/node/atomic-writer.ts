import {
  chmod,
  chown,
  lstat,
  mkdir,
  mkdtemp,
  readdir,
  readFile,
  readlink,
  rename,
  rm,
  symlink,
  writeFile,
} from "node:fs/promises";
import { basename, dirname, join, normalize } from "node:path";
import type { Mounter } from "../io/mount/mounter.ts";
import { removeTree } from "../io/mount/remove.ts";
import { VolumeError } from "./errors.ts";
import { ifPresent, ignoreErrors } from "../io/files/errors.ts";

export interface ProjectedFile {
  readonly content: Uint8Array;
  readonly mode: number;
  readonly owner?: number;
}

/** Files by their paths within a volume. */
export type Payload = ReadonlyMap<string, ProjectedFile>;

export interface WriteOptions {
  readonly mounter: Mounter;
  /** Runs on the new files before any reader can see them. */
  readonly prepare?: (directory: string) => Promise<void>;
}

const DATA = "..data";
const NEXT_DATA = "..data_tmp";

const pathChecks: readonly (readonly [string, (path: string) => boolean])[] = [
  ["must name a file", (path) => /^\.\/?$/.test(normalize(path))],
  ["must be relative", (path) => path.startsWith("/")],
  ["must not contain '..'", (path) => path.split("/").includes("..")],
  ["must not start with '..'", (path) => normalize(path).startsWith("..")],
  ["must not contain a NUL character", (path) => path.includes("\0")],
  ["is longer than 4096 bytes", (path) => Buffer.byteLength(path) > 4096],
  [
    "has an element of more than 255 bytes",
    (path) => path.split("/").some((element) => Buffer.byteLength(element) > 255),
  ],
];

function checked(payload: Payload): Payload {
  const files = new Map<string, ProjectedFile>();
  for (const [path, file] of payload) {
    const failed = pathChecks.find(([, applies]) => applies(path));
    if (failed) throw new VolumeError(`path ${JSON.stringify(path)} ${failed[0]}`);
    files.set(normalize(path).replace(/\/$/, ""), file);
  }
  for (const path of files.keys()) {
    for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
      if (files.has(parent)) throw new VolumeError(`"${parent}" is both a file and a directory`);
    }
  }
  return files;
}

async function hasSameFiles(directory: string, files: Payload): Promise<boolean> {
  const found = await ifPresent(readdir(directory, { recursive: true, withFileTypes: true }));
  if (found?.filter((each) => !each.isDirectory()).length !== files.size) return false;
  for (const [path, { content }] of files) {
    const current = await ignoreErrors(
      ["ENOENT", "ENOTDIR", "EISDIR"],
      readFile(join(directory, path)),
    );
    if (!current?.equals(content)) return false;
  }
  return true;
}

/** Resolves to the name of the new directory, such as `..2025_01_31_12_00_00.x7Yq2a`. */
async function writeVersion(dir: string, files: Payload, options: WriteOptions): Promise<string> {
  const time = new Date().toISOString().slice(0, 19).replace(/\D/g, "_");
  const version = await mkdtemp(join(dir, `..${time}.`));
  for (const [path, { content, mode, owner }] of files) {
    await mkdir(join(version, dirname(path)), { recursive: true });
    for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
      await chmod(join(version, parent), 0o755);
    }
    await writeFile(join(version, path), content);
    await chmod(join(version, path), mode);
    if (owner !== undefined) await chown(join(version, path), owner, -1);
  }
  await chmod(version, 0o755);
  await options.prepare?.(version);
  return basename(version);
}

/** Directories that are neither links nor versions are mount points for other volumes, and stay. */
async function updateLinks(
  dir: string,
  version: string,
  files: Payload,
  mounter: Mounter,
): Promise<void> {
  const visible = new Set([...files.keys()].map((path) => path.split("/")[0] as string));
  for (const name of visible)
    await ignoreErrors(["EEXIST"], symlink(join(DATA, name), join(dir, name)));
  for (const name of await readdir(dir)) {
    if (name === DATA || name === version || visible.has(name)) continue;
    const path = join(dir, name);
    if ((await lstat(path)).isSymbolicLink()) await rm(path);
    else if (name.startsWith("..")) await removeTree(path, mounter);
  }
}

/**
 * Makes `dir` show exactly these files. Each visible name is a link through `..data`, which one
 * rename moves to the new version, so no reader sees a mixture. Equal content is not rewritten.
 */
export async function writeAtomically(
  dir: string,
  payload: Payload,
  options: WriteOptions,
): Promise<void> {
  const files = checked(payload);
  let version = await ifPresent(readlink(join(dir, DATA)));
  if (version === undefined || !(await hasSameFiles(join(dir, version), files))) {
    version = await writeVersion(dir, files, options);
    await rm(join(dir, NEXT_DATA), { force: true });
    await symlink(version, join(dir, NEXT_DATA));
    await rename(join(dir, NEXT_DATA), join(dir, DATA));
  }
  await updateLinks(dir, version, files, options.mounter);
}
