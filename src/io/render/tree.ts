// The only way in which rendering reads a repository. Links are resolved here, name by name, and
// never by the system, so no path can lead outside.
import { posix } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import type { Attempt, FileTree, ParsedDocument } from "../../model/renderer.ts";
import type { Manifest } from "../../model/source.ts";
import { ManifestCollector } from "../manifests/collector.ts";
import { type Document, documentsOf } from "../manifests/documents.ts";
import { TextFile } from "../manifests/locate.ts";
import { digestOf, sha256 } from "../../model/digest.ts";
import { memoised } from "../../model/memoised.ts";
import { attempt, failureOf, RenderError } from "./failure.ts";

/** As in Linux. */
const MAX_LINKS = 40;

export interface File {
  readonly kind: "file";
  /** A hash of the content. */
  id(): string;
  read(): Promise<Buffer>;
  /** Its first bytes, where those cost less than all. */
  sample?(): Buffer;
}

export type TreeEntry =
  | File
  | { readonly kind: "folder" }
  | { readonly kind: "link"; readonly target: string }
  /** One whose files are not there. */
  | { readonly kind: "submodule"; readonly commit: string };

export type PathEntry = readonly [path: string, TreeEntry];

/** The entries of a folder, by name. Its path has no link in it. */
export type Lister = (folder: string) => ReadonlyMap<string, TreeEntry>;

export function fileOf(content: string | Buffer): File {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  let id: string | undefined;
  return { kind: "file", id: () => (id ??= sha256(bytes)), read: async () => bytes };
}

export function childOf(folder: string, name: string): string {
  return folder === "." ? name : `${folder}/${name}`;
}

/** Lists entries that are given by their whole paths. */
export function listerOf(entries: Iterable<PathEntry>): Lister {
  const folders = new Map<string, Map<string, TreeEntry>>([[".", new Map()]]);
  for (const [path, entry] of entries) {
    const names = path.split("/").filter((name) => name !== "" && name !== ".");
    if (names.includes("..")) continue;
    let folder = ".";
    for (const [index, name] of names.entries()) {
      const siblings = memoised(folders, folder, () => new Map());
      siblings.set(name, index === names.length - 1 ? entry : { kind: "folder" });
      folder = childOf(folder, name);
    }
  }
  return (folder) => folders.get(folder) ?? new Map();
}

type Resolved =
  | (Exclude<TreeEntry, { kind: "link" }> & { readonly path: string })
  | { readonly kind: "missing" | "outside"; readonly path?: undefined };

export interface TreeLocation {
  readonly tree: Tree;
  readonly path: string;
}

export interface TreeOptions {
  /** What messages call a path. */
  readonly nameOf?: (path: string) => string;
  /** Whether its files are not the user's to change, so that no finding points at them. */
  readonly isDownloaded?: boolean;
  /** What messages call its root. */
  readonly boundary?: string;
  /** What to do about a path that it lacks. */
  readonly fixFor?: (path: string) => string | undefined;
  /** Another revision, whose names it shares. A file that is the same in both is parsed once. */
  readonly sibling?: Tree;
}

export class Tree implements FileTree {
  readonly nameOf: (path: string) => string;
  readonly isDownloaded: boolean;
  readonly #lister: Lister;
  readonly #boundary: string;
  readonly #fixFor: TreeOptions["fixFor"];
  readonly #folders = new Map<string, ReadonlyMap<string, TreeEntry>>();
  readonly #resolved = new Map<string, Resolved>();
  readonly #hashes = new Map<string, string>();
  readonly #files = new Map<string, readonly string[]>();
  readonly #texts = new Map<string, Promise<Attempt<string>>>();
  /** By id and name. */
  readonly #textFiles: Map<string, Promise<TextFile>>;

  constructor(
    lister: Lister,
    {
      nameOf = (path) => posix.normalize(path),
      isDownloaded = false,
      boundary,
      fixFor,
      sibling,
    }: TreeOptions = {},
  ) {
    this.#lister = lister;
    this.#fixFor = fixFor;
    this.#boundary = boundary ?? (isDownloaded ? "its download" : "the repository");
    const names = new Map<string, string>();
    this.nameOf = sibling?.nameOf ?? ((path) => memoised(names, path, () => nameOf(path)));
    this.isDownloaded = isDownloaded;
    this.#textFiles = sibling ? sibling.#textFiles : new Map();
  }

  #list(folder: string): ReadonlyMap<string, TreeEntry> {
    return memoised(
      this.#folders,
      folder,
      () => new Map([...this.#lister(folder)].sort(([a], [b]) => (a < b ? -1 : 1))),
    );
  }

  /** What is at a path, and its path without links. */
  resolve(path: string): Resolved {
    return memoised(this.#resolved, path, () => this.#follow(path));
  }

  #follow(path: string): Resolved {
    if (path.startsWith("/")) return { kind: "outside" };
    const pending = path.split("/").reverse();
    let [folder, links] = [".", 0];
    for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
      if (name === "" || name === ".") continue;
      if (name === "..") {
        if (folder === ".") return { kind: "outside" };
        folder = posix.dirname(folder);
        continue;
      }
      const entry = this.#list(folder).get(name);
      if (!entry) return { kind: "missing" };
      if (entry.kind === "folder") folder = childOf(folder, name);
      else if (entry.kind === "link") {
        if (entry.target.startsWith("/")) return { kind: "outside" };
        if (++links > MAX_LINKS) return { kind: "missing" };
        pending.push(...entry.target.split("/").reverse());
      } else if (entry.kind === "file" && pending.length > 0) return { kind: "missing" };
      else return { ...entry, path: childOf(folder, name) };
    }
    return { kind: "folder", path: folder };
  }

  kindOf(path: string): "file" | "folder" | undefined {
    const { kind } = this.resolve(path);
    return kind === "file" || kind === "folder" ? kind : undefined;
  }

  namesIn(folder: string): string[] {
    const found = this.resolve(folder);
    return found.kind === "folder" ? [...this.#list(found.path).keys()] : [];
  }

  /** A link to a folder is not entered. One that leads nowhere is listed, and reading it says why. */
  filesIn(folder: string): readonly string[] {
    return memoised(this.#files, folder, () => this.#findFiles(folder));
  }

  #findFiles(folder: string): string[] {
    const found = this.resolve(folder);
    if (found.kind !== "folder") return [];
    const below = (real: string, shown: string): string[] =>
      [...this.#list(real)].flatMap(([name, { kind }]) => {
        const path = childOf(shown, name);
        if (kind === "folder") return below(childOf(real, name), path);
        return kind === "file" || (kind === "link" && this.kindOf(path) !== "folder") ? path : [];
      });
    return below(found.path, posix.join(folder, ".")).sort();
  }

  hash(path: string): string | undefined {
    const found = this.resolve(path);
    if (found.kind === "file") return found.id();
    if (found.kind === "submodule") return found.commit;
    if (found.kind !== "folder") return undefined;
    // What links lead to is hashed beside the folder, each once, since links may form a loop.
    const targets = new Map<string, string | undefined>();
    const folders = new Set([found.path]);
    for (const folder of folders) {
      for (const link of this.#linksIn(folder)) {
        const target = this.resolve(link);
        if (target.kind === "folder") folders.add(target.path);
        else targets.set(link, this.hash(link));
      }
    }
    return digestOf(
      [...folders].map((each) => this.#folderHash(each)),
      [...targets.values()],
    );
  }

  *#linksIn(folder: string): Generator<string> {
    for (const [name, { kind }] of this.#list(folder)) {
      if (kind === "link") yield childOf(folder, name);
      else if (kind === "folder") yield* this.#linksIn(childOf(folder, name));
    }
  }

  #folderHash(folder: string): string {
    const hashOf = (name: string, entry: TreeEntry): unknown => {
      if (entry.kind === "folder") return this.#folderHash(childOf(folder, name));
      return entry.kind === "file" ? entry.id() : entry;
    };
    return memoised(this.#hashes, folder, () =>
      digestOf([...this.#list(folder)].map(([name, entry]) => [name, hashOf(name, entry)])),
    );
  }

  /** Why there is no file at a path. */
  errorAt(path: string): RenderError {
    const found = this.resolve(path);
    const name = path.startsWith("/") ? path : this.nameOf(path);
    if (found.kind === "outside")
      return new RenderError("refused", `${name} leads outside ${this.#boundary}`);
    if (found.kind === "submodule") {
      const reason = `the Git submodule ${this.nameOf(found.path)} lacks commit ${found.commit.slice(0, 10)}`;
      return new RenderError("out-of-reach", reason, { fix: "git submodule update --init" });
    }
    if (found.kind === "folder")
      return new RenderError("invalid", `${name} is a folder, not a file`);
    return new RenderError("invalid", `${name} does not exist`, { fix: this.#fixFor?.(path) });
  }

  file(path: string): File {
    const found = this.resolve(path);
    if (found.kind !== "file") throw this.errorAt(path);
    return found;
  }

  async textFile(path: string): Promise<TextFile> {
    const [file, name] = [this.file(path), this.nameOf(path)];
    const read = async (): Promise<TextFile> =>
      new TextFile(name, legacyHookDecode(await file.read()));
    return memoised(this.#textFiles, `${file.id()} ${name}`, read);
  }

  /** As `documents`, but a failure is thrown. */
  async parse(path: string): Promise<readonly ParsedDocument[]> {
    return parsedDocuments(await this.textFile(path));
  }

  text(path: string): Promise<Attempt<string>> {
    return memoised(this.#texts, path, () => attempt(async () => (await this.textFile(path)).text));
  }

  documents(path: string): Promise<Attempt<readonly ParsedDocument[]>> {
    return attempt(() => this.parse(path));
  }

  manifests(path: string): Promise<Attempt<readonly Manifest[]>> {
    return attempt(async () => manifestsIn(await this.textFile(path)));
  }
}

const documentsByFile = new WeakMap<TextFile, readonly ParsedDocument[]>();
const manifestsByFile = new WeakMap<TextFile, readonly Manifest[]>();

const asParsed = ({ value, place }: Document): ParsedDocument => ({ value, source: place });

function manifestsIn(file: TextFile): readonly Manifest[] {
  return memoised(manifestsByFile, file, () => {
    const collector = new ManifestCollector();
    const documents = collector.addIfManifest(file);
    if (documents.length > 0) documentsByFile.set(file, documents.map(asParsed));
    return collector.input.manifests;
  });
}

export function parsedDocuments(file: TextFile): readonly ParsedDocument[] {
  return memoised(documentsByFile, file, () => documentsOf(file).map(asParsed));
}

export function parsedIfValid(file: TextFile): Attempt<readonly ParsedDocument[]> {
  try {
    return { value: parsedDocuments(file) };
  } catch (error) {
    return { failure: failureOf(error) };
  }
}

/** The renderer takes only the trees that this folder makes. */
export function asTree(tree: FileTree): Tree {
  if (!(tree instanceof Tree)) throw new TypeError("the tree was not made by io/render");
  return tree;
}

/** A path that a file in `folder` names. An absolute one stays so, and leads outside. */
export function pathFrom(folder: string, path: string): string {
  return path.startsWith("/") ? path : posix.join(folder, path);
}
