import { hash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { sampleOf } from "../manifests/passed-over.ts";
import { asInputError } from "../manifests/text.ts";
import { failureOf, tooLargeError } from "./failure.ts";
import { MAX_TREE_FILE_BYTES } from "./limits.ts";
import { childOf, type TreeEntry, type File, type Lister, Tree } from "./tree.ts";

function onDisk<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw asInputError(path, error);
  }
}

function blobId(content: Buffer, algorithm: string): string {
  return hash(algorithm, Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]));
}

/** With `core.autocrlf` or `eol=crlf`, Git checks a file out with other line ends than it stores. */
function asStored(content: Buffer, storedId: string | undefined, algorithm: string): Buffer {
  if (storedId === undefined || !content.includes("\r\n")) return content;
  const stored = Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
  return blobId(stored, algorithm) === storedId ? stored : content;
}

/** Its id is the one that Git would give it, so that it compares with a revision's without reading that. */
function diskFile(path: string, algorithm: string, storedId: string | undefined): File {
  let content: Buffer | undefined;
  let id: string | undefined;
  const bytes = (): Buffer =>
    (content ??= onDisk(path, () => {
      if (fs.statSync(path).size > MAX_TREE_FILE_BYTES) throw tooLargeError(relative(".", path));
      return asStored(fs.readFileSync(path), storedId, algorithm);
    }));
  const idOrFailure = (): string => {
    try {
      return blobId(bytes(), algorithm);
    } catch (error) {
      return failureOf(error).reason;
    }
  };
  return {
    kind: "file",
    id: () => (id ??= idOrFailure()),
    read: async () => bytes(),
    sample: () => onDisk(path, () => sampleOf(path)),
  };
}

/** A hidden folder may be another user's, such as a local database's, and must not stop a plan. */
function isClosedAndHidden(path: string, fromRoot: string): boolean {
  if (!/(^|\/)\./.test(fromRoot)) return false;
  try {
    fs.opendirSync(path).closeSync();
    return false;
  } catch {
    return true;
  }
}

/** Lists a folder on disk, without `.git`, pipes and devices. `index` has Git's id for each path that it tracks. */
export function diskLister(root: string, index: ReadonlyMap<string, string> = new Map()): Lister {
  const [anyId = ""] = index.values();
  const algorithm = anyId.length === 64 ? "sha256" : "sha1";
  return (folder) => {
    const entries = new Map<string, TreeEntry>();
    const parent = join(root, folder);
    for (const each of onDisk(parent, () => fs.readdirSync(parent, { withFileTypes: true }))) {
      const { name } = each;
      const path = `${parent}${sep}${name}`;
      if (name === ".git") continue;
      // As a file that cannot be read, it is counted as not seen.
      const isClosed = each.isDirectory() && isClosedAndHidden(path, childOf(folder, name));
      if (each.isDirectory() && !isClosed) entries.set(name, { kind: "folder" });
      else if (each.isFile() || isClosed)
        entries.set(name, diskFile(path, algorithm, index.get(childOf(folder, name))));
      else if (each.isSymbolicLink())
        entries.set(name, { kind: "link", target: fs.readlinkSync(path) });
    }
    return entries;
  };
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The nearest folder at or above a path that has a `.git`. */
export function repositoryAbove(path: string): string | undefined {
  if (fs.existsSync(join(path, ".git"))) return path;
  return path === dirname(path) ? undefined : repositoryAbove(dirname(path));
}

/** Names the paths of a tree as the user would type them. */
export function namesFrom(root: string): (path: string) => string {
  const way = relative(".", root);
  return (path) => {
    if (way === "") return join(path, ".");
    return isInside(".", join(root, path)) || isInside(root, ".")
      ? relative(".", join(root, path)) || "."
      : join(root, path);
  };
}

export interface DiskPath {
  /** The folder that nothing may lead out of. */
  readonly root: string;
  readonly path: string;
}

/**
 * Places a path that the user typed in its repository. Links are followed only up to that
 * repository, since those in it may come from a pull request. Outside any, the root is the nearest
 * folder that holds both the path and the working directory.
 */
export function placeOnDisk(typed: string): DiskPath {
  const names = (isAbsolute(typed) ? join(typed) : join(process.cwd(), typed)).split(sep);
  let real = `${names.shift()}${sep}`;
  let root = repositoryAbove(real);
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    if (root) real = next;
    else real = fs.existsSync(next) ? fs.realpathSync(next) : next;
    const isRoot = fs.existsSync(join(real, ".git")) && fs.realpathSync(real) === real;
    root = isRoot ? real : (root ?? repositoryAbove(real));
  }
  if (!root)
    for (root = process.cwd(); !isInside(root, real) && root !== dirname(root); )
      root = dirname(root);
  return { root, path: relative(root, real).replaceAll(sep, "/") || "." };
}

/** All the files below a folder, whether or not Git ignores them. */
export function diskTree(root: string, isDownloaded = false): Tree {
  const boundary = repositoryAbove(root)
    ? "the repository"
    : `${root}, which is not in a Git repository (run Stowage from a folder that holds both)`;
  return new Tree(diskLister(root), { nameOf: namesFrom(root), isDownloaded, boundary });
}
