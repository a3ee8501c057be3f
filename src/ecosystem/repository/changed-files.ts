// The files that a change touches, and which of them no app reads.
import { mayHoldManifests, whyPassedOver } from "../../model/passed-over.ts";
import type { Checkout, FileTree } from "../../model/renderer.ts";
import { mentionsApps, mentionsStorage } from "../mentions.ts";
import { appsOf, type FollowedRoot } from "./follow.ts";
import {
  dirname,
  hasChart,
  hasKustomization,
  isHidden,
  looksLikeManifest,
  upFrom,
} from "./paths.ts";

/** Without a base revision, every file is new. */
export interface ChangedFiles {
  readonly all: readonly string[];
  /** Those that Kubernetes may get, and that no app was seen to read. */
  readonly unread: readonly string[];
}

async function mayBeDeployed(tree: FileTree, file: string): Promise<boolean> {
  if (isHidden(file) || !/\.(ya?ml|json|tpl|jsonnet|libsonnet)$/.test(file)) {
    const text = (await tree.text(file)).value ?? "";
    if (whyPassedOver(file, text) === undefined) return false;
    // Many templates, and most hidden YAML, are some other tool's settings.
    return (
      looksLikeManifest(text) || (!isHidden(file) && (mentionsStorage(text) || mentionsApps(text)))
    );
  }
  return (
    /values/.test(file) ||
    hasKustomization(tree, dirname(file)) ||
    upFrom(dirname(file)).some((folder) => hasChart(tree, folder)) ||
    looksLikeManifest((await tree.text(file)).value ?? "")
  );
}

export async function changedFiles(
  { head, base }: Checkout,
  roots: readonly FollowedRoot[],
): Promise<ChangedFiles> {
  const files = new Set([...head.filesIn("."), ...(base?.filesIn(".") ?? [])]);
  const all = [...files].filter((file) => !base || head.hash(file) !== base.hash(file));
  const read = new Set(roots.flatMap(appsOf).flatMap(({ recipe }) => recipe.paths));
  const unread: string[] = [];
  for (const file of all) {
    if (!mayHoldManifests(file) || upFrom(file).some((path) => read.has(path))) continue;
    // The change may take the last object out of it.
    if ((await mayBeDeployed(head, file)) || (base && (await mayBeDeployed(base, file))))
      unread.push(file);
  }
  return { all, unread };
}
