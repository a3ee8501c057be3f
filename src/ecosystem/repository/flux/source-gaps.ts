// Where a source's artifact is not what Stowage reads in its place.
import { digestOf } from "../../../model/digest.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { Manifest } from "../../../model/source.ts";
import { listed } from "../../../model/text.ts";
import { appName, type Gap, type Revision } from "../app.ts";
import { mapsAt, textAt } from "../fields.ts";
import { filesInTree, isHidden, isWithin, joined } from "../paths.ts";
import { hasOwnRules, keptFiles } from "./ignore.ts";
import { selectionOf } from "./sources.ts";

type SourceGap = Pick<Gap, "reason" | "hash">;

function includedAt(paths: readonly string[], source: RawObject, revision: Revision): SourceGap[] {
  return mapsAt(source, "spec.include").flatMap((entry) => {
    const name = textAt(entry, "repository.name") ?? "";
    const to = joined(textAt(entry, "toPath") ?? name);
    if (!paths.some((path) => isWithin(path, to) || isWithin(to, path))) return [];
    return {
      reason: `its source includes the GitRepository ${name} at ${to}, which Stowage does not follow`,
      hash: digestOf(entry, selectionOf({ kind: source.kind, name }, source, revision)),
    };
  });
}

function filteredVersions(source: RawObject): SourceGap[] {
  const filter = textAt(source, "spec.ref.semverFilter");
  const reason = "its source picks a version with a semverFilter, which Stowage does not apply";
  return filter ? [{ reason, hash: digestOf(filter) }] : [];
}

/** Helm and kustomize are given every file that they ask for, and Flux gives them only the artifact's. */
async function leftOut(
  paths: readonly string[],
  source: RawObject | undefined,
  { tree }: Revision,
): Promise<SourceGap[]> {
  if (!hasOwnRules(tree, source)) return [];
  const files = filesInTree(tree, paths);
  const kept = new Set(await keptFiles(tree, files, source));
  const others = files.filter(
    (file) => !kept.has(file) && /\.(ya?ml|json|tpl|tgz)$/.test(file) && !isHidden(file),
  );
  const reason = `its source leaves out ${listed(others)}, which Stowage read all the same`;
  return others.length > 0 ? [{ reason, hash: digestOf(others) }] : [];
}

/** The last of `sources` has the files. `folder` is the app's in it, and `read` what the app reads of the checkout. */
export async function sourceGaps(
  app: RawObject,
  sources: readonly Manifest[],
  { folder, read = [] }: { readonly folder?: string; readonly read?: readonly string[] },
  revision: Revision,
): Promise<Gap[]> {
  const source = sources.at(-1)?.object;
  const gaps = [
    ...(await leftOut(read, source, revision)),
    ...(source ? includedAt([folder ?? [], read].flat(), source, revision) : []),
    ...(source ? filteredVersions(source) : []),
  ];
  return gaps.map((gap) => ({ ...gap, kind: "refused", part: `a part of ${appName(app)}` }));
}
