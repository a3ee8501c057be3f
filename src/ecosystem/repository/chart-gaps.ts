// What the render of a chart in the repository does not show.
import { digestOf } from "../../model/digest.ts";
import type { FileTree } from "../../model/renderer.ts";
import type { Gap } from "./app.ts";
import { mapDocuments, withoutHarmlessValues } from "./fields.ts";
import { filesInTree, relativeTo } from "./paths.ts";

export const PREVIEW_UPGRADE = "preview the upgrade against the cluster, with helm stowage upgrade";

/** A render is an install, with no cluster to look anything up in. */
export function asksCluster(template: string): boolean {
  return /\{\{[^{}]*(\blookup\s|\.Release\.Is(Install|Upgrade))/.test(template);
}

/** A claim of its own, and not a workload's template for one. */
export function writesClaim(template: string): boolean {
  return (
    /\bkind\W+PersistentVolumeClaim\b/.test(template) && !template.includes("volumeClaimTemplate")
  );
}

/** An upgrade deletes a claim that its template writes only while there is none. */
export async function claimsAskingCluster(
  tree: FileTree,
  paths: readonly string[],
): Promise<Gap[]> {
  const gaps: Gap[] = [];
  for (const file of filesInTree(tree, paths)) {
    const { value: text = "" } = await tree.text(file);
    if (!asksCluster(text) || !writesClaim(text)) continue;
    gaps.push({
      kind: "refused",
      part: `the claim in ${file}`,
      reason: "it depends on what is installed, which Helm is not told",
      fix: PREVIEW_UPGRADE,
      location: { file: tree.nameOf(file), line: 1 },
      hash: tree.hash(file),
    });
  }
  return gaps;
}

/** Whoever installs a root's chart may give it one of its other values files. */
export async function otherValuesFiles(tree: FileTree, chart: string): Promise<Gap[]> {
  const isOther = (name: string): boolean =>
    /values.*\.ya?ml$/.test(name) && !/^(values\.yaml$|(templates|charts|ci|tests?)\/)/.test(name);
  const files = tree.filesIn(chart).filter((file) => isOther(relativeTo(chart, file)));
  return Promise.all(
    files.map(
      async (file): Promise<Gap> => ({
        kind: "refused",
        part: `the chart with ${file}`,
        reason: "no app says which values it is installed with, so it got its defaults",
        fix: "add an Application that deploys the chart with those values",
        location: { file: tree.nameOf(file), line: 1 },
        hash: digestOf(
          withoutHarmlessValues(mapDocuments((await tree.documents(file)).value ?? [])),
        ),
      }),
    ),
  );
}
