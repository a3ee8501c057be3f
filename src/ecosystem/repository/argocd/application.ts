/**
 * What an Argo CD Application deploys.
 *
 * Source: GetAppSourceType and mergeSourceParameters in argoproj/argo-cd@37ee009
 * reposerver/repository/repository.go, and util/app/discovery/discovery.go
 */
import { digestOf } from "../../../model/digest.ts";
import type { Fields } from "../../../model/json.ts";
import { keyOf } from "../../../model/keys.ts";
import { groupOf } from "../../../model/kinds.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { ChartSource } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import {
  allOf,
  appName,
  failed,
  failedRecipe,
  marked,
  type Recipe,
  type Revision,
} from "../app.ts";
import { kustomizeRecipe, remoteRecipe, valuesInFiles } from "../build.ts";
import { mapAt, merged, scalarsOf, textAt, textsAt } from "../fields.ts";
import { mentionedPaths } from "../mentioned-paths.ts";
import { hasChart, hasKustomization, isWithin, joined } from "../paths.ts";
import { directoryRecipe, withPluginGap } from "./directory.ts";
import { helmRecipe } from "./helm.ts";
import { kustomizeEdit } from "./kustomize.ts";
import { type AppSource, ARGO_NAMESPACE, remoteOfSource, sourcesOf } from "./sources.ts";

/** Files beside the manifests may override the source's settings. */
async function withOverrides(at: AppSource): Promise<AppSource> {
  const files = ["", `-${at.resource.metadata.name}`].map((name) =>
    joined(at.path, `.argocd-source${name}.yaml`),
  );
  const { value: overrides = [] } = await valuesInFiles(files, true, at);
  return { ...at, source: overrides.reduce(merged, at.source) };
}

async function folderRecipe(written: AppSource, revision: Revision): Promise<Recipe> {
  const { tree, path } = written;
  if (tree.kindOf(path) !== "folder")
    return failedRecipe(failed("invalid", `there is no folder ${path}`).failure, written.source);
  const at = await withOverrides(written);
  const { plugin, helm, kustomize, directory } = at.source;
  if (plugin) {
    const { failure } = failed("refused", "it needs a plugin, and Stowage runs none");
    const paths = await mentionedPaths(tree, path, plugin);
    return failedRecipe(failure, [at.source, paths.map((each) => tree.hash(each))], paths);
  }
  const isDirectory = [...scalarsOf(directory)].some(([, value]) => value);
  const isDetected = !helm && !kustomize && !isDirectory;
  if (kustomize || (isDetected && hasKustomization(tree, path)))
    return kustomizeRecipe({ tree, path, edit: kustomizeEdit(at) }, revision);
  if (helm || (isDetected && hasChart(tree, path)))
    return helmRecipe({ kind: "tree", tree, path }, at, revision);
  const recipe = await directoryRecipe(at);
  return isDetected ? withPluginGap(recipe, at) : recipe;
}

async function sourceRecipe(
  resource: RawObject,
  source: Fields,
  revision: Revision,
): Promise<Recipe> {
  const [url = "", name, version] = ["repoURL", "chart", "targetRevision"].map((each) =>
    textAt(source, each),
  );
  const at = { resource, source, tree: revision.tree, path: joined(textAt(source, "path") ?? ".") };
  if (name) {
    const chart = {
      kind: "repository",
      url: url.includes("://") ? url : `oci://${url}`,
      name,
      version,
    } as const;
    return helmRecipe(chart, at, revision);
  }
  const remote = remoteOfSource(source, at.path, revision);
  if (!remote) return folderRecipe(at, revision);
  if (source.helm) {
    // As a chart, it can have a stand-in, and its values files here are followed.
    const { ref } = remote;
    const chart: ChartSource =
      remote.kind === "oci" ? { kind: "oci", url, ref } : { kind: "git", url, ref, path: at.path };
    const isInChart = (file: string): boolean =>
      file.startsWith("$") || isWithin(joined("chart", file), "chart");
    if (textsAt(source, "helm.valueFiles").every(isInChart)) return helmRecipe(chart, at, revision);
  }
  const settings = [source, textAt(resource, "spec.destination.namespace")];
  return remoteRecipe(remote, settings, revision, (tree) =>
    folderRecipe({ ...at, tree }, revision),
  );
}

function tracked(manifest: Manifest, resource: RawObject): Manifest {
  const { name, namespace } = resource.metadata;
  const object = marked(manifest.object, {
    namespace: textAt(resource, "spec.destination.namespace"),
  });
  const app = namespace === ARGO_NAMESPACE ? name : `${namespace}_${name}`;
  const id = `${app}:${groupOf(object.apiVersion)}/${object.kind}:${object.metadata.namespace ?? ""}/${object.metadata.name}`;
  return {
    ...manifest,
    object: marked(object, { annotations: { "argocd.argoproj.io/tracking-id": id } }),
    variables: "none",
  };
}

export async function applicationRecipe(
  { object: resource }: Manifest,
  revision: Revision,
): Promise<Recipe> {
  const spec = mapAt(resource, "spec");
  const sources = sourcesOf(spec).filter((each) => !each.ref || each.path || each.chart);
  if (sourcesOf(spec).length === 0)
    return failedRecipe(failed("invalid", "it has no source").failure, spec);
  const recipes = await Promise.all(
    sources.map((source) => sourceRecipe(resource, source, revision)),
  );
  const branches = sourcesOf(spec)
    .filter(
      (each) => !each.chart && !remoteOfSource(each, joined(textAt(each, "path") ?? "."), revision),
    )
    .map((each) => ({
      object: keyOf(resource),
      url: textAt(each, "repoURL") ?? "",
      name: textAt(each, "targetRevision") ?? "",
    }));
  const remotes = recipes.flatMap(({ remoteText }) => remoteText ?? []);
  const remoteText = async (): Promise<string | undefined> => {
    const texts = await Promise.all(remotes.map((read) => read()));
    return texts.includes(undefined) ? undefined : texts.join("\n");
  };
  return {
    hash: digestOf(
      recipes.map(({ hash }) => hash),
      textAt(spec, "destination.namespace"),
    ),
    paths: recipes.flatMap(({ paths }) => paths),
    settings: [
      textAt(spec, "destination.namespace") ?? "default",
      ...recipes.map(({ settings }) => settings),
    ].join(" "),
    text: recipes.map(({ text }) => text).join("\n"),
    branches,
    isOpaque: recipes.some(({ isOpaque }) => isOpaque),
    ...(remotes.length > 0 && { remoteText }),
    async render() {
      const results = await Promise.all(recipes.map((recipe) => recipe.render()));
      const all = allOf(results);
      if (all.failure && results.every(({ failure }) => failure)) return all;
      const objects = results
        .flatMap(({ value }) => value?.objects ?? [])
        .map((each) => tracked(each, resource));
      const gaps = results.flatMap(({ value, failure }, index) =>
        failure
          ? {
              ...failure,
              part: `source ${index + 1} of ${appName(resource)}`,
              hash: recipes[index]?.hash,
              isFatal: true,
            }
          : (value.gaps ?? []),
      );
      // Of two sources that hold the same object, the later counts.
      return {
        value: {
          objects: [...new Map(objects.map((each) => [keyOf(each.object), each])).values()],
          gaps,
          standIns: results.flatMap(({ value }) => value?.standIns ?? []),
        },
      };
    },
  };
}
