import { kustomizationNames } from "../../model/names.ts";
import { type Dirent, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { INTO_PLAN, InputError } from "../../model/errors.ts";
import { manifestName } from "../../model/passed-over.ts";
import type { UnreadFile } from "../../model/source.ts";
import { shellWord } from "../../model/text.ts";
import { isPipeOrDevice, unreadFilesAt } from "./passed-over.ts";
import { readText, STDIN, asInputError } from "./text.ts";

/** Stowage's own settings, which a list of changed files may name among the manifests. */
export const CONFIG_FILE = ".stowage.yaml";

export function kustomizationError(file: string): InputError {
  return new InputError(
    { file },
    "a kustomization must be built before it can be read",
    `kubectl kustomize ${shellWord(dirname(file))} ${INTO_PLAN}`,
  );
}

/** Flux has a Kustomization too, which is an ordinary object. */
export function isFluxKustomization(text: string): boolean {
  return /^apiVersion: *["']?kustomize\.toolkit\./m.test(text);
}

async function isKustomization(file: string): Promise<boolean> {
  return (
    kustomizationNames.includes(basename(file)) && !isFluxKustomization((await readText(file)).text)
  );
}

/** Throws if a file shows that its folder is a chart or a kustomization, and so must be rendered first. */
async function refuseUnrendered(file: string): Promise<void> {
  if (basename(file) === "Chart.yaml") {
    throw new InputError(
      { file },
      "a Helm chart must be rendered before it can be read",
      `helm template RELEASE ${shellWord(dirname(file))} ${INTO_PLAN}`,
    );
  }
  if (await isKustomization(file)) throw kustomizationError(file);
}

function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => name !== "node_modules")
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    throw asInputError(folder, error);
  }
}

interface InputPath {
  readonly path: string;
  /** The user named its folder, so it may be some other tool's file. */
  readonly isInFolder: boolean;
}

/** Picks the folders to skip. */
export type SkipRule = (folder: string) => Promise<boolean>;

/**
 * The YAML and JSON files below a folder, in kubectl's order, except hidden ones and node_modules.
 * Glob libraries skip what they cannot read, and its objects would then seem to be pruned.
 */
async function* filesIn(
  folder: string,
  isSkipped?: SkipRule,
  onPassedOver?: (path: string) => void,
): AsyncGenerator<InputPath> {
  if (await isSkipped?.(folder)) return;
  const entries = entriesIn(folder);
  for (const entry of entries)
    if (!entry.isDirectory()) await refuseUnrendered(join(folder, entry.name));
  for (const entry of entries) {
    const [path, isHidden] = [join(folder, entry.name), entry.name.startsWith(".")];
    if (!isHidden && entry.isDirectory()) yield* filesIn(path, isSkipped, onPassedOver);
    else if (
      !isHidden &&
      manifestName.test(entry.name) &&
      (entry.isFile() || !isPipeOrDevice(path))
    )
      yield { path, isInFolder: true };
    else onPassedOver?.(path);
  }
}

export function isFolder(path: string): boolean {
  try {
    return path !== STDIN && statSync(path).isDirectory();
  } catch (error) {
    throw asInputError(path, error);
  }
}

/** The files and pipes that the user's paths lead to, in order. What a folder holds besides is added to `unread`. */
export async function* filesAt(
  paths: readonly string[],
  isSkipped?: SkipRule,
  unread?: UnreadFile[],
): AsyncGenerator<InputPath> {
  for (const path of paths) {
    if (/^https?:\/\//.test(path)) {
      const hint = `curl -fsSL ${shellWord(path)} ${INTO_PLAN}`;
      throw new InputError({ file: path }, "a URL is not read, so pipe it in", hint);
    }
    const onPassedOver = (each: string): void => {
      if (unread) for (const file of unreadFilesAt(each, path)) unread.push(file);
    };
    if (isFolder(path)) yield* filesIn(path, isSkipped, onPassedOver);
    else if (basename(path) !== CONFIG_FILE) {
      await refuseUnrendered(path);
      yield { path, isInFolder: false };
    }
  }
}

/** Whether a path is, or has below it, a chart or a kustomization. */
export async function holdsUnrendered(
  path: string,
  isDirectory = existsSync(path) && isFolder(path),
): Promise<boolean> {
  if (!isDirectory) return basename(path) === "Chart.yaml" || isKustomization(path);
  for (const entry of entriesIn(path)) {
    if (entry.name.startsWith(".")) continue;
    if (await holdsUnrendered(join(path, entry.name), entry.isDirectory())) return true;
  }
  return false;
}
