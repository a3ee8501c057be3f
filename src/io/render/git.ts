// Reads a Git repository with commands that write nothing, and run no hook, filter or monitor.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../model/errors.ts";
import { BlobReader } from "./blob-reader.ts";
import { RenderError, tooLargeError } from "./failure.ts";
import {
  briefMessage,
  envWithout,
  findProgram,
  type Invocation,
  type ProgramLimits,
  run,
} from "./program.ts";
import type { TreeEntry, PathEntry } from "./tree.ts";

export function gitProgram(env: NodeJS.ProcessEnv): string {
  const program = findProgram("git", env);
  if (program) return program;
  throw new RenderError("missing-program", "git is not on PATH", { fix: "install Git" });
}

/** Whether Git can take it only for a name: not for an option, a refspec or a range. */
export function isRefName(name: string): boolean {
  return /^\w[\w./+@-]*$/.test(name) && !name.includes("..");
}

/** A hook sets these for its own repository. */
const repositoryVariables = /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX)$/;

export class Git {
  readonly folder: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #program: string;
  readonly #download: ProgramLimits | undefined;
  readonly #submodules: Git[] = [];
  #blobs: BlobReader | undefined;

  /** `download` marks a bare repository that was fetched, and gives the limits on listing it. */
  constructor(folder: string, env: NodeJS.ProcessEnv, download?: ProgramLimits) {
    this.#download = download;
    this.folder = folder;
    this.#program = gitProgram(env);
    this.#env = {
      ...envWithout(env, repositoryVariables),
      GIT_DIR: download && folder,
      GIT_OPTIONAL_LOCKS: "0",
      // A partial clone would fetch what it lacks into .git.
      GIT_NO_LAZY_FETCH: "1",
      GIT_ALLOW_PROTOCOL: "none",
      LC_ALL: "C",
    };
  }

  #invocation(args: readonly string[]): Invocation {
    const options = ["-c", "core.fsmonitor=", "-c", "safe.bareRepository=explicit"];
    return {
      program: this.#program,
      args: [...options, ...args],
      cwd: this.folder,
      env: this.#env,
    };
  }

  /** Undefined if the command fails. */
  async ask(...args: readonly string[]): Promise<string | undefined> {
    const { isOk, stdout } = await run(this.#invocation(args));
    return isOk ? stdout.toString().trim() : undefined;
  }

  /** The records of a command that is given `-z`. */
  async list(command: string, ...args: readonly string[]): Promise<string[]> {
    const { isOk, stdout, stderr } = await run(
      this.#invocation([command, "-z", ...args]),
      this.#download,
    );
    if (!isOk)
      throw new UsageError(`git ${command} failed in ${this.folder}: ${briefMessage(stderr)}`);
    return stdout.toString().split("\0").slice(0, -1);
  }

  /** Undefined if it is not checked out. */
  submodule(path: string): Git | undefined {
    const folder = join(this.folder, path);
    if (this.#download || !existsSync(join(folder, ".git"))) return undefined;
    const git = new Git(folder, this.#env);
    this.#submodules.push(git);
    return git;
  }

  /** The entry for one record of a tree or of the index. */
  async entryOf(mode: string, id: string, path: string, revision: string): Promise<TreeEntry> {
    if (mode === "160000") return { kind: "submodule", commit: id };
    const read = async (): Promise<Buffer> => {
      this.#blobs ??= new BlobReader(this.#invocation(["cat-file", "--batch"]), () => {
        const hint = `it is a partial clone, so fetch them: git archive ${revision} >/dev/null`;
        return new UsageError("this clone lacks the content of some files", hint);
      });
      const content = await this.#blobs.read(id);
      if (!content) throw tooLargeError(path);
      return content;
    };
    if (mode === "120000") return { kind: "link", target: (await read()).toString() };
    let content: Promise<Buffer> | undefined;
    return { kind: "file", id: () => id, read: () => (content ??= read()) };
  }

  /** Every file of a commit, with those of the submodules that are at hand. */
  async entriesAt(commit: string): Promise<PathEntry[]> {
    const records = await this.list("ls-tree", "-r", "--full-tree", commit);
    const entries = records.map(async (record) => {
      const [, mode = "", id = "", path = ""] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(record) ?? [];
      const entry = await this.entryOf(mode, id, path, commit);
      const inner = entry.kind === "submodule" ? this.submodule(path) : undefined;
      if (!inner || (await inner.ask("cat-file", "-e", id)) === undefined)
        return [[path, entry] as const];
      return (await inner.entriesAt(id)).map(([name, each]) => [`${path}/${name}`, each] as const);
    });
    return (await Promise.all(entries)).flat();
  }

  close(): void {
    this.#blobs?.close();
    for (const each of this.#submodules) each.close();
  }
}
