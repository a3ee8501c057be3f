import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../model/errors.ts";
import type { Labels } from "../../model/objects.ts";
import type { Manifest } from "../../model/source.ts";
import { readPaths } from "../../io/manifests/read.ts";
import { containsPath } from "../../io/mount/paths.ts";
import { thisMachine } from "../../node/machine.ts";
import type { UpResult } from "./result.ts";
import { VOLUME_DIRECTORIES } from "./state.ts";
import { resultText } from "./text.ts";
import { up, type UpOptions } from "./up.ts";

const DEFAULT_TIMEOUT_MS = 60_000;

/** The flags of `up`. `down` has the same, except for `nodeLabel`. */
export interface StateFlags {
  readonly filename?: readonly string[];
  readonly stateDir: string;
  readonly driver?: string;
  readonly namespace: string;
  /** In milliseconds. */
  readonly timeout?: number;
  readonly output: "text" | "json";
  readonly nodeLabel?: readonly string[];
}

function labelsOf(pairs: readonly string[] = []): Labels {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, key, value = ""] = /^([-\w./]+)=([-\w.]*)$/.exec(pair) ?? [];
      if (key) return [key, value];
      throw new UsageError(
        `"${pair}" is not a label`,
        "Write --node-label kubernetes.io/hostname=node-1.",
      );
    }),
  );
}

/** A folder may hold the state directory. What pods keep in their volumes is not to be applied. */
async function manifestsAt(paths: readonly string[], stateDir: string): Promise<Manifest[]> {
  const real = (path: string): Promise<string> => realpath(path).catch(() => path);
  const root = await real(stateDir);
  const holdsData = async (folder: string): Promise<boolean> => {
    const path = await real(folder);
    return VOLUME_DIRECTORIES.some((name) => containsPath(join(root, name), path));
  };
  return (await readPaths(paths, holdsData)).manifests;
}

export async function optionsOf(paths: readonly string[], flags: StateFlags): Promise<UpOptions> {
  const { stateDir, driver, namespace, filename = [], timeout = DEFAULT_TIMEOUT_MS } = flags;
  if (stateDir === "") throw new UsageError("--state-dir is empty");
  const nodeLabels = labelsOf(flags.nodeLabel);
  const manifests = await manifestsAt([...paths, ...filename], stateDir);
  return { stateDir, driver, namespace, timeoutMs: timeout, nodeLabels, manifests };
}

export function printResult(
  command: "up" | "down",
  result: UpResult,
  { output }: StateFlags,
): void {
  const text =
    output === "json" ? `${JSON.stringify(result, undefined, 2)}\n` : resultText(command, result);
  process.stdout.write(text);
  if (result.problems.length > 0) process.exitCode = 1;
}

export async function upCommand(paths: readonly string[], flags: StateFlags): Promise<void> {
  if (paths.length === 0 && !flags.filename) {
    throw new UsageError(
      "no manifests were given",
      "Name files or folders, or - for standard input.",
    );
  }
  printResult("up", await up(await optionsOf(paths, flags), thisMachine), flags);
}
