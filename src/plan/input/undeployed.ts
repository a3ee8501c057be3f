// A changed manifest that no Flux or Argo CD root leads to may be applied by hand, by a pipeline, or
// by a deployer that Stowage does not follow.
import { isDeepStrictEqual } from "node:util";
import { mentionsApps, mentionsNamespaceOrCrd, mentionsStorage } from "../../ecosystem/mentions.ts";
import { textAtPaths } from "../../ecosystem/repository/app.ts";
import { withoutHarmlessValues } from "../../ecosystem/repository/fields.ts";
import { appsOf, type Followed } from "../../ecosystem/repository/follow.ts";
import {
  dirname,
  hasChart,
  hasKustomization,
  isArchived,
  isKustomizationFile,
  upFrom,
} from "../../ecosystem/repository/paths.ts";
import { isMap } from "../../model/json.ts";
import { fileKey } from "../../model/keys.ts";
import type { Checkout, FileTree } from "../../model/renderer.ts";
import { listed, shellWord } from "../../model/text.ts";
import type { UnreadInput } from "../options.ts";
import type { Assumption } from "../report.ts";

const forReaders = /(^|\/)(docs?|samples?|tests?|testdata|fixtures)\//;

/** The folders from which apps deploy. What they leave out there is switched off. */
function foldersOfApps({ roots, appFolders }: Followed): Set<string> {
  const read = roots.flatMap(appsOf).flatMap(({ recipe }) => recipe.paths);
  const built = read.filter(isKustomizationFile).map(dirname);
  return new Set([...appFolders, ...built].filter((folder) => folder !== "."));
}

/** The chart or the kustomization that a file is part of, or else the file itself. */
function unitOf(file: string, trees: readonly FileTree[]): string {
  if (isKustomizationFile(file)) return dirname(file);
  return upFrom(file).find((folder) => trees.some((tree) => hasChart(tree, folder))) ?? file;
}

/** What a file says, but for images and the like. A template counts whole. */
async function contentOf(tree: FileTree, file: string): Promise<unknown> {
  const { value: documents } = await tree.documents(file);
  if (!documents) return tree.hash(file);
  const values = documents.map(({ value }) => value);
  return isKustomizationFile(file)
    ? values.filter(isMap).map(({ images: _images, ...rest }) => rest)
    : withoutHarmlessValues(values);
}

/** What is new can lose nothing, so it counts only if it brings or uses a claim. */
const claimText = /\bkind\W+PersistentVolume|claimName|volumeClaimTemplate/;

/** Whether the text may hold a ConfigMap or a Secret from which an app takes values or variables. */
function mayBeWanted(text: string, { roots }: Followed): boolean {
  const wanted = roots.flatMap(({ head }) => [...head.wanted]);
  const names = new Set(Array.from(text.matchAll(/\bname\W+([-\w.]+)/g), ([, name]) => name));
  return /ConfigMap|Secret/i.test(text) && wanted.some((name) => names.has(name));
}

async function touchesStorage(
  file: string,
  head: FileTree,
  base: FileTree,
  followed: Followed,
): Promise<boolean> {
  const [trees, unit] = [[head, base], unitOf(file, [head, base])];
  const [now, was] = await Promise.all(trees.map((tree) => contentOf(tree, file)));
  if (isDeepStrictEqual(now, was)) return false;
  const text = (await Promise.all(trees.map((tree) => textAtPaths(tree, [unit])))).join("\n");
  if (mayBeWanted(text, followed)) return true;
  if (!base.kindOf(unit)) return claimText.test(text);
  const isDropped = !head.kindOf(unit);
  return mentionsStorage(text) || mentionsApps(text) || (isDropped && mentionsNamespaceOrCrd(text));
}

/** Such a file is `not-checked` if the change touches storage in it. Any other is only named. */
export async function undeployed(
  files: readonly string[],
  followed: Followed,
  { head, base }: Checkout,
): Promise<{ readonly unread: UnreadInput[]; readonly assumptions: Assumption[] }> {
  const [unread, others]: [UnreadInput[], string[]] = [[], []];
  const folders = files.length > 0 ? foldersOfApps(followed) : new Set();
  const units = new Set<string>();
  for (const file of files) {
    const name = head.nameOf(file);
    const isOff =
      isArchived(file) || forReaders.test(file) || upFrom(file).some((each) => folders.has(each));
    if (!base || isOff || !(await touchesStorage(file, head, base, followed))) {
      others.push(name);
      continue;
    }
    const isBuilt = [head, base].some((tree) => hasKustomization(tree, dirname(file)));
    const unit = shellWord(head.nameOf(isBuilt ? dirname(file) : unitOf(file, [head, base])));
    if (units.has(unit)) continue;
    units.add(unit);
    unread.push({
      object: fileKey(name),
      location: { file: name, line: 1 },
      message: `${name} changes and may hold storage, but no Flux or Argo CD root leads to it`,
      cause:
        "If something else applies it, claims may be added, renamed or dropped with no other finding.",
      fix: `plan it by itself, with the same --base: stowage plan ${unit}`,
      isTouched: true,
    });
  }
  const message = `no cluster gets ${listed(others)}, since no Flux or Argo CD root leads there`;
  return { unread, assumptions: others.length > 0 ? [{ code: "not-deployed", message }] : [] };
}
