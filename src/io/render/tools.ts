import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Cache } from "./cache.ts";
import { digestOf } from "../../model/digest.ts";
import { memoised } from "../../model/memoised.ts";
import { RenderError } from "./failure.ts";
import type { Limits } from "./limits.ts";
import { envWithout, findProgram, type ProgramResult, run } from "./program.ts";
import { removeFolder, type Scratch } from "./scratch.ts";
import type { File } from "./tree.ts";

const MAX_PROCESSES = 8;

/** For each tool, the programs that can be it, the best first. */
const tools = {
  helm: {
    programs: [{ name: "helm", command: ["template"], version: ["version", "--short"] }],
    missing: "helm is not on PATH",
    fix: "install Helm: https://helm.sh/docs/intro/install",
  },
  kustomize: {
    programs: [
      { name: "kustomize", command: ["build"], version: ["version"] },
      { name: "kubectl", command: ["kustomize"], version: ["version", "--client"] },
    ],
    missing: "neither kustomize nor kubectl is on PATH",
    fix: "install kustomize or kubectl: https://kubectl.docs.kubernetes.io/installation",
  },
} as const;

type ToolName = keyof typeof tools;

interface Tool {
  readonly program: string;
  readonly command: readonly string[];
  readonly identity: string;
}

/** One run of a tool. What it prints depends on nothing else, but for random values and the time. */
export interface ToolRun<T> {
  readonly tool: ToolName;
  readonly args: readonly string[];
  /** All that its working directory holds. */
  readonly files: ReadonlyMap<string, File>;
  /** Words a failure, from what the tool said. */
  readonly explain: (stderr: string) => string;
  /** Reads what the tool prints, into a value that JSON can hold. Equal runs, as on the two sides of a change, share the result. */
  readonly parse: (stdout: string) => T;
}

export interface ToolContext {
  readonly cache: Cache;
  readonly scratch: Scratch;
  readonly limits: Limits;
  readonly env: NodeJS.ProcessEnv;
}

/** Its message is what the tool said. Each of the runs that share it words that in its own names. */
class ToolError extends Error {}

export function hashOfFiles(files: ReadonlyMap<string, File>): string {
  return digestOf(Array.from(files, ([path, file]) => [path, file.id()]));
}

/** Runs Helm and kustomize side by side, on copies, through the cache. */
export class Tools {
  readonly #context: ToolContext;
  readonly #found = new Map<ToolName, Promise<Tool>>();
  readonly #results = new Map<string, Promise<unknown>>();
  readonly #limit = pLimit(Math.min(availableParallelism(), MAX_PROCESSES));

  constructor(context: ToolContext) {
    this.#context = context;
  }

  /** It has none of the user's plugins, settings or clusters. */
  async #run(
    program: string,
    args: readonly string[],
    files?: ReadonlyMap<string, File>,
  ): Promise<ProgramResult> {
    const { scratch, limits } = this.#context;
    const cwd = await scratch.folderOf(files);
    const none = join(cwd, "none");
    const env = {
      ...envWithout(this.#context.env, /^(?:HELM|KUSTOMIZE)_/),
      HELM_CONFIG_HOME: none,
      HELM_CACHE_HOME: none,
      HELM_DATA_HOME: none,
      KUBECONFIG: none,
      KUBERC: "off",
    };
    try {
      const result = await run(
        { program, args, cwd, env },
        { timeMs: limits.renderMs, sizeBytes: limits.sizeBytes },
      );
      return { ...result, stderr: result.stderr.replaceAll(`${cwd}/`, "") };
    } finally {
      removeFolder(cwd);
    }
  }

  async #find(name: ToolName): Promise<Tool> {
    const { programs, missing, fix } = tools[name];
    for (const { name: each, command, version } of programs) {
      const program = findProgram(each, this.#context.env);
      if (!program) continue;
      // A version manager's shim stays the same file, and a build from source keeps its version.
      const { stdout } = await this.#run(program, version);
      return {
        program,
        command,
        identity: digestOf(stdout.toString(), statSync(program).size),
      };
    }
    throw new RenderError("missing-program", missing, { fix });
  }

  /** Asks for the tool's version while other work goes on. A failure is for `output` to report. */
  prepare(tool: ToolName): Promise<Tool> {
    return memoised(this.#found, tool, () => {
      const found = this.#find(tool);
      found.catch(() => {});
      return found;
    });
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#found.values(), ...this.#results.values()]);
  }

  /** What the tool prints, parsed. Only success is cached. */
  async output<T>({ tool, args, files, explain, parse }: ToolRun<T>): Promise<T> {
    const { program, command, identity } = await this.prepare(tool);
    const key = digestOf(identity, args, hashOfFiles(files));
    const make = async (): Promise<T> => {
      const { isOk, stdout, stderr } = await this.#limit(() =>
        this.#run(program, [...command, ...args], files),
      );
      if (!isOk) throw new ToolError(stderr);
      return parse(stdout.toString());
    };
    try {
      return (await memoised(this.#results, key, () =>
        this.#context.cache.through(key, make),
      )) as T;
    } catch (error) {
      throw error instanceof ToolError ? new RenderError("invalid", explain(error.message)) : error;
    }
  }
}
