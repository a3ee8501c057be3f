// Recipes for the three ways in which a deployer turns a folder or a chart into objects.
import { digestOf } from "../../model/digest.ts";
import type { Fields } from "../../model/json.ts";
import {
  type Attempt,
  type ChartRequest,
  type FileTree,
  type KustomizeRequest,
  type RemoteSource,
  type Rendering,
  withCapabilities,
} from "../../model/renderer.ts";
import {
  type Contents,
  failed,
  manifestsIn,
  opaqueRecipe,
  type Recipe,
  type Revision,
  textAtPaths,
  withGaps,
} from "./app.ts";
import { asksCluster, claimsAskingCluster } from "./chart-gaps.ts";
import { listAt, mapDocuments, mapsAt } from "./fields.ts";
import { isKustomizationFile } from "./paths.ts";

function contentsOf({ value, failure, standIns }: Rendering): Attempt<Contents> {
  return failure ? { failure } : { value: { objects: value, standIns } };
}

export async function filesRecipe(tree: FileTree, files: readonly string[]): Promise<Recipe> {
  return {
    hash: digestOf(files.map((file) => tree.hash(file))),
    paths: files,
    settings: "",
    text: await textAtPaths(tree, files),
    render: async () => contentsOf(await manifestsIn(tree, files)),
  };
}

/** A base or a chart that a kustomization takes from elsewhere. */
const remoteInput = /^[ \t]*(-[ \t]+["']?(\w+:\/\/|git@|git::|github\.com\/)|helmCharts:)/m;

export async function kustomizeRecipe(
  request: KustomizeRequest,
  { renderer, capabilities }: Revision,
): Promise<Recipe> {
  const { hash, paths } = await renderer.kustomizeInputs(request);
  const kustomizations = paths.filter(isKustomizationFile);
  const settings = JSON.stringify(request.edit?.({}) ?? {});
  const isRemote = remoteInput.test(await textAtPaths(request.tree, kustomizations));
  return {
    hash,
    paths,
    settings,
    text: `${settings}\n${await textAtPaths(request.tree, paths)}`,
    isOpaque: isRemote,
    render: async () => contentsOf(await renderer.kustomize({ ...request, capabilities })),
  };
}

export async function chartRecipe(request: ChartRequest, revision: Revision): Promise<Recipe> {
  const { renderer, tree, capabilities } = revision;
  const { hash, paths } = await renderer.chartInputs(request);
  const { chart, namespace, values, set } = request;
  const settings = JSON.stringify([namespace, values, set]);
  const files = chart.kind === "tree" ? await textAtPaths(chart.tree, paths) : "";
  const recipe: Recipe = {
    hash,
    paths: chart.kind === "tree" && chart.tree === tree ? paths : [],
    settings,
    text: `${settings}\n${files}`,
    remoteText: async () => (await renderer.chartText(request)).value,
    render: async () =>
      contentsOf(await renderer.chart(await withCapabilities(request, capabilities))),
  };
  return chart.kind === "tree" && asksCluster(files)
    ? withGaps(recipe, await claimsAskingCluster(chart.tree, paths))
    : recipe;
}

/** Nothing is downloaded until it is rendered. `settings` are all else that decides the result. */
export function remoteRecipe(
  remote: RemoteSource,
  settings: unknown,
  { renderer }: Revision,
  recipeIn: (tree: FileTree) => Promise<Recipe>,
): Recipe {
  return opaqueRecipe(digestOf(remote, settings), [], async () => {
    const { value: tree, failure } = await renderer.download(remote);
    const result = failure ? { failure } : await (await recipeIn(tree)).render();
    if (result.failure) return { failure: { ...result.failure, location: undefined } };
    // Nobody who reviews this repository can change those files.
    return {
      value: { ...result.value, objects: result.value.objects.map(({ object }) => ({ object })) },
    };
  });
}

/** An entry for the same image is replaced, not repeated. */
export function withImages(kustomization: Fields, images: readonly Fields[]): Fields {
  if (images.length === 0) return kustomization;
  const all = [...mapsAt(kustomization, "images"), ...images];
  return { ...kustomization, images: [...new Map(all.map((each) => [each.name, each])).values()] };
}

/** Lists are added to, and other fields are replaced. Empty ones change nothing. */
export function edited(kustomization: Fields, edits: Fields): Fields {
  const entries = Object.entries(edits).flatMap(([field, value]) => {
    if (!Array.isArray(value)) return value === undefined ? [] : [[field, value]];
    return value.length === 0 ? [] : [[field, [...listAt(kustomization, field), ...value]]];
  });
  return { ...kustomization, ...Object.fromEntries(entries) };
}

/** The values in some files of the repository. */
export async function valuesInFiles(
  files: readonly string[],
  ignoresMissing: boolean,
  { tree }: Pick<Revision, "tree">,
): Promise<Attempt<Fields[]>> {
  const values: Fields[] = [];
  for (const file of files) {
    if (tree.kindOf(file) !== "file") {
      if (ignoresMissing) continue;
      return failed("invalid", `there is no values file ${file}`);
    }
    const { value: documents, failure } = await tree.documents(file);
    if (failure) return { failure };
    values.push(...mapDocuments(documents));
  }
  return { value: values };
}

/** A text as the value of a `--set-string`, with no sign in it special. */
export function escapedValue(text: string): string {
  return text.replace(/[\\,[\]{}]/g, "\\$&");
}
