// The two sides of a change: the working tree, and the merge base as Git stores it.
import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { UsageError } from "../../model/errors.ts";
import { isSameRemote } from "../../model/git-url.ts";
import type { Checkout } from "../../model/renderer.ts";
import { shellWord } from "../../model/text.ts";
import { memoised } from "../../model/memoised.ts";
import { diskLister, isInside, namesFrom } from "./disk-tree.ts";
import type { LocalRevision } from "./download/downloads.ts";
import { Git, isRefName } from "./git.ts";
import { type TreeEntry, listerOf, type PathEntry, Tree } from "./tree.ts";

export interface OpenCheckout extends Checkout {
  readonly head: Tree;
  readonly base?: Tree;
  readonly localRevision: LocalRevision;
  isTracked(path: string): Promise<boolean>;
  /** Ends the process that reads the base. */
  close(): void;
}

/** Without the credentials that CI puts in them. */
async function remotesOf(git: Git): Promise<Map<string, string>> {
  const lines = (await git.ask("config", "--get-regexp", "^remote\\..*\\.url$")) ?? "";
  const remotes = lines.matchAll(/^remote\.(.*)\.url (.*)$/gm);
  return new Map(
    Array.from(remotes, ([, name = "", url = ""]) => [
      name,
      url.replace(/(?<=^https?:\/\/)[^/]*@/, ""),
    ]),
  );
}

async function noBaseError(git: Git, ref: string): Promise<UsageError> {
  const isKnown = Boolean(await git.ask("rev-parse", "--verify", "--quiet", `${ref}^{commit}`));
  const isShallow = (await git.ask("rev-parse", "--is-shallow-repository")) === "true";
  const remotes = [...(await remotesOf(git)).keys()];
  const name = ref.replace(/[~^].*/, "").replace(/^refs\/remotes\//, "");
  const named = remotes.find((each) => name.startsWith(`${each}/`));
  const remote = named ?? (remotes.includes("origin") ? "origin" : remotes[0]);
  const branch = named ? name.slice(named.length + 1) : name;
  const refspec = (): string => {
    if (named) return `+refs/heads/${branch}:refs/remotes/${name}`;
    return /^[\da-f]{40,}$/.test(name) ? name : `${name}:${name}`;
  };
  const isLocal = !named && (isKnown || /^(?:HEAD|@|[\da-f]{7,39})$/.test(name) || name !== ref);
  const words = [remote ?? "origin", ...(isLocal ? [] : [refspec()])].map(shellWord);
  const fetch = `git fetch ${isShallow ? "--unshallow " : ""}${words.join(" ")}`;
  if (isShallow)
    return new UsageError(`--base ${ref}: this shallow clone lacks the merge base`, fetch);
  if (isKnown) return new UsageError(`--base ${ref}: it has no commit in common with HEAD`);
  const hint = remote
    ? `check the name, or fetch it: ${fetch}`
    : "git branch --all lists the branches";
  return new UsageError(`--base ${ref}: there is no such revision`, hint);
}

async function mergeBase(git: Git, ref: string): Promise<string> {
  if (!/^[^-]/.test(ref)) throw new UsageError(`--base "${ref}": give a branch, a tag or a commit`);
  const base = await git.ask("merge-base", ref, "HEAD");
  if (!base) throw await noBaseError(git, ref);
  return base;
}

/** A tag or a commit, or a branch as it was last fetched from the remote. */
async function commitOf(git: Git, remote: string, name: string): Promise<string | undefined> {
  if (!isRefName(name)) return undefined;
  const refs = /^[\da-f]{7,}$/.test(name)
    ? [name]
    : [
        `refs/tags/${name.replace(/^refs\/tags\//, "")}`,
        `refs/remotes/${remote}/${name.replace(/^refs\/heads\//, "")}`,
      ];
  const commits = refs.map((ref) => git.ask("rev-parse", "--verify", "--quiet", `${ref}^{commit}`));
  return (await Promise.all(commits)).find(Boolean);
}

/** What `git add --all` would commit. Files that a sparse checkout leaves out come from the index. */
async function workingEntries(git: Git): Promise<PathEntry[]> {
  const listed = await git.list("ls-files", "-t", "--stage", "--others", "--exclude-standard");
  const records = listed.map((record) => {
    const [, tag, mode = "", id = "", path = ""] =
      /^(\?|\w(?= \d)) (?:(?<!\? )(\d+) (\w+) \d\t)?(.*)$/s.exec(record) ?? [];
    return { tag, mode, id, path };
  });
  const index = new Map(records.filter(({ id }) => id).map(({ path, id }) => [path, id]));
  const lister = diskLister(git.folder, index);
  const folders = new Map<string, ReadonlyMap<string, TreeEntry>>();
  const onDisk = (path: string): TreeEntry | undefined => {
    const folder = posix.dirname(path);
    const list = (): ReadonlyMap<string, TreeEntry> =>
      folder === "." || onDisk(folder)?.kind === "folder" ? lister(folder) : new Map();
    return memoised(folders, folder, list).get(posix.basename(path));
  };
  const entries = records.map(async ({ tag, mode, id, path }) => {
    const entry = onDisk(path);
    if (entry && entry.kind !== "folder") return [[path, entry] as const];
    const inner = entry && mode === "160000" ? git.submodule(path) : undefined;
    if (inner)
      return (await workingEntries(inner)).map(
        ([name, each]) => [`${path}/${name}`, each] as const,
      );
    if (tag !== "S" && mode !== "160000") return [];
    return [[path, await git.entryOf(mode, id, path, "HEAD")] as const];
  });
  return (await Promise.all(entries)).flat();
}

async function baseEntriesOf(git: Git, ref: string | undefined): Promise<PathEntry[] | undefined> {
  return ref === undefined ? undefined : git.entriesAt(await mergeBase(git, ref));
}

/** Opens the repository whose root is given. `ref` is the value of `--base`. */
export async function openCheckout(
  root: string,
  ref: string | undefined,
  env: NodeJS.ProcessEnv = process.env,
): Promise<OpenCheckout> {
  const git = new Git(root, env);
  const reading = [workingEntries(git), baseEntriesOf(git, ref), remotesOf(git)] as const;
  try {
    // Listing comes first: it fails with Git's own words if the repository cannot be read at all.
    await Promise.allSettled(reading);
    const [entries, baseEntries, remotes] = await Promise.all(reading);
    const nameOf = namesFrom(root);
    const fixFor = (path: string): string | undefined =>
      isInside(root, join(root, path)) && existsSync(join(root, path))
        ? "Git ignores it, and only what Git would commit is read"
        : undefined;
    const head = new Tree(listerOf(entries), { nameOf, fixFor });
    const base = baseEntries && new Tree(listerOf(baseEntries), { sibling: head });
    const localRevision: LocalRevision = async (url, { name, semver }) => {
      const [remote] = [...remotes].find(([, each]) => isSameRemote(each, url)) ?? [];
      const commit = remote && name && !semver ? await commitOf(git, remote, name) : undefined;
      if (!commit) return undefined;
      const shown = (path: string): string => `${path} at ${name}`;
      return new Tree(listerOf(await git.entriesAt(commit)), { nameOf: shown, isDownloaded: true });
    };
    const isTracked = async (path: string): Promise<boolean> =>
      (await git.list("ls-files", "--", `:(literal)${path}`)).length > 0;
    return {
      head,
      base,
      remotes: [...remotes.values()],
      localRevision,
      isTracked,
      close: () => git.close(),
    };
  } catch (error) {
    git.close();
    throw error;
  }
}
