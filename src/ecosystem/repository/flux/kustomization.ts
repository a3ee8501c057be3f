/**
 * What a Flux Kustomization deploys. Flux writes its settings into the kustomization at its path,
 * or into one that it generates, builds that, and then substitutes variables.
 *
 * Source: GenerateManifest and scanManifests in fluxcd/pkg@e2cfd1a kustomize/kustomize_generator.go
 */
import { digestOf } from "../../../model/digest.ts";
import type { Fields } from "../../../model/json.ts";
import type { Labels, RawObject } from "../../../model/objects.ts";
import type { FileTree } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { failed, failedRecipe, marked, type Recipe, type Revision, withGaps } from "../app.ts";
import { edited, filesRecipe, kustomizeRecipe, remoteRecipe, withImages } from "../build.ts";
import { isSet, mapAt, mapsAt, textAt, textsAt, withoutTiming } from "../fields.ts";
import {
  dirname,
  hasKustomization,
  isWithin,
  joined,
  looksLikeManifest,
  relativeTo,
  upFrom,
} from "../paths.ts";
import { keptFiles } from "./ignore.ts";
import { sourceGaps } from "./source-gaps.ts";
import {
  branchesOf,
  selectionOf,
  type SourcePath,
  sourcePath,
  unreadSourceRecipe,
} from "./sources.ts";
import { afterPostBuild, encryptedStorage, postBuildOf, storageVariables } from "./variables.ts";

/** The YAML files below a folder. A folder that has a kustomization stands for all that is in it. */
async function resourcesIn(
  tree: FileTree,
  path: string,
  files: readonly string[],
): Promise<string[]> {
  const found = files.map(async (file) => {
    if (!/(\.ya?ml|\/Kustomization)$/.test(file)) return [];
    const folders = upFrom(dirname(file)).filter((each) => each !== path && isWithin(each, path));
    const built = folders.findLast((folder) => hasKustomization(tree, folder));
    if (built) return [built];
    const { value: text } = await tree.text(file);
    return text === undefined || looksLikeManifest(text) ? [file] : [];
  });
  return [...new Set((await Promise.all(found)).flat())];
}

/** The patches of a Kustomization or of a post-renderer, with the fields that older versions had. */
export function patchesOf(spec: Fields | undefined): Fields[] {
  return [
    ...mapsAt(spec, "patchesStrategicMerge").map((patch) => ({ patch: JSON.stringify(patch) })),
    ...mapsAt(spec, "patches").map(({ patch, target }) => ({ patch, target })),
    ...mapsAt(spec, "patchesJson6902").map(({ patch, target }) => ({
      patch: JSON.stringify(patch),
      target,
    })),
  ];
}

async function folderRecipe(
  spec: Fields,
  source: SourcePath,
  tree: FileTree,
  revision: Revision,
): Promise<Recipe> {
  const { path } = source;
  if (tree.kindOf(path) !== "folder") {
    const fix = path.includes("${") ? "give the variable with --var" : undefined;
    return failedRecipe(failed("invalid", `there is no folder ${path}`, fix).failure, spec);
  }
  const edits = {
    namespace: textAt(spec, "targetNamespace"),
    namePrefix: textAt(spec, "namePrefix"),
    nameSuffix: textAt(spec, "nameSuffix"),
    patches: patchesOf(spec),
    components: textsAt(spec, "components").filter(
      (each) => !isSet(spec, "ignoreMissingComponents") || tree.kindOf(joined(path, each)),
    ),
  };
  const edit = (kustomization: Fields): Fields =>
    withImages(edited(kustomization, edits), mapsAt(spec, "images"));
  if (hasKustomization(tree, path))
    return kustomizeRecipe({ tree, path, edit: (written) => edit(written ?? {}) }, revision);
  const kept = await keptFiles(tree, tree.filesIn(path), source.uses.at(-1)?.object);
  if (kept.length === 0 && tree.filesIn(path).length > 0)
    return failedRecipe(failed("invalid", `its source leaves out ${path}`).failure, spec);
  const found = await resourcesIn(tree, path, kept);
  const isPlain =
    Object.keys(edit({})).length === 0 && found.every((each) => tree.kindOf(each) === "file");
  const plain =
    (isPlain || found.length + edits.components.length === 0) && (await filesRecipe(tree, found));
  // kustomize acts on these annotations: `local-config` drops the object.
  if (plain && !plain.text.includes("config.kubernetes.io/")) return plain;
  const resources = found.map((each) => `./${relativeTo(path, each)}`);
  return kustomizeRecipe({ tree, path, edit: () => edit({ resources }) }, revision);
}

/** The labels by which Flux knows its objects, over those of `commonMetadata`. */
export function fluxMarks(
  resource: RawObject,
  group: string,
): { labels: Labels; annotations?: Labels } {
  const { name, namespace = "" } = resource.metadata;
  const common = (field: string): Labels | undefined =>
    mapAt(resource, `spec.commonMetadata.${field}`) as Labels | undefined;
  return {
    labels: { ...common("labels"), [`${group}/name`]: name, [`${group}/namespace`]: namespace },
    annotations: common("annotations"),
  };
}

export async function kustomizationRecipe(manifest: Manifest, revision: Revision): Promise<Recipe> {
  const resource = manifest.object;
  const spec = mapAt(resource, "spec") ?? {};
  const path = joined(textAt(spec, "path") ?? ".");
  const ref = mapAt(spec, "sourceRef");
  const { value: source, failure } = sourcePath(ref, path, resource, revision);
  const postBuild = postBuildOf(manifest, revision);
  if (failure) {
    const given = [postBuild.variables, postBuild.encrypted, [...postBuild.unknown]];
    return unreadSourceRecipe(failure, ref, resource, given, revision);
  }
  const recipeIn = (tree: FileTree): Promise<Recipe> => folderRecipe(spec, source, tree, revision);
  const read = source.remote
    ? remoteRecipe(
        source.remote,
        [withoutTiming(spec), selectionOf(ref, resource, revision)],
        revision,
        recipeIn,
      )
    : await recipeIn(revision.tree);
  const place = { folder: source.path, read: read.paths };
  const build = withGaps(read, await sourceGaps(resource, source.uses, place, revision));
  const marks = fluxMarks(resource, "kustomize.toolkit.fluxcd.io");
  // A variable that a folder never mentions cannot change it.
  const isUsed = ([name]: [string, string]): boolean =>
    build.isOpaque === true || build.text.includes(name);
  const used = Object.entries({ ...postBuild.variables, ...postBuild.encrypted }).filter(isUsed);
  const unknown = build.isOpaque || build.text.includes("${") ? [...postBuild.unknown] : [];
  // An object that names no namespace is planned in the default one.
  const namespace = spec.targetNamespace || build.text.includes("namespace") ? "" : "default";
  return {
    ...build,
    hash: digestOf(build.hash, used, !postBuild.variables, marks, unknown),
    branches: branchesOf(source.remote ? [] : source.uses),
    uses: [...source.uses, ...postBuild.uses],
    settings: [build.settings, JSON.stringify(used), namespace].join(" "),
    text: `${build.text}\n${JSON.stringify(used)}`,
    async render() {
      const built = await build.render();
      if (built.failure) return built;
      const objects = built.value.objects.map((each) => {
        const applied = afterPostBuild(each, postBuild);
        return { ...applied, object: marked(applied.object, marks) };
      });
      const variables = storageVariables(built.value.objects, postBuild);
      const gaps = [
        ...(built.value.gaps ?? []),
        ...encryptedStorage(resource, variables.unknown, postBuild),
      ];
      return { value: { objects, gaps, variables } };
    },
  };
}
