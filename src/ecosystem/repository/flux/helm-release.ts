/**
 * What a Flux HelmRelease deploys.
 *
 * Source: GetReleaseName in fluxcd/helm-controller@0f61a86 api/v2/helmrelease_types.go,
 * internal/release/name.go and internal/postrender/build.go; Build in
 * fluxcd/source-controller@118a10e internal/helm/chart/builder_local.go
 */
import { digestOf, sha256 } from "../../../model/digest.ts";
import { type Fields, isMap } from "../../../model/json.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { Attempt, ChartRequest, ChartSource } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { isHelmHook } from "../../deployers/helm.ts";
import { isEncrypted } from "../../../model/data-objects.ts";
import { failed, failedRecipe, marked, type Recipe, type Revision, withGaps } from "../app.ts";
import { chartRecipe, edited, valuesInFiles } from "../build.ts";
import { isSet, mapAt, mapsAt, textAt, textsAt, withoutTiming } from "../fields.ts";
import { isWithin, joined, relativeTo } from "../paths.ts";
import { fluxMarks, patchesOf } from "./kustomization.ts";
import { sourceGaps } from "./source-gaps.ts";
import { branchesOf, refOf, sourceOf, sourcePath, unreadSourceRecipe } from "./sources.ts";
import { unknownValues, valuesOf } from "./values.ts";

const MAX_RELEASE_NAME = 53;

function releaseNameOf(resource: RawObject): string {
  const parts = [textAt(resource, "spec.targetNamespace"), resource.metadata.name];
  const name = textAt(resource, "spec.releaseName") ?? parts.filter(Boolean).join("-");
  if (name.length <= MAX_RELEASE_NAME) return name;
  return `${name.slice(0, 40)}-${sha256(name).slice(0, 12)}`;
}

interface Chart extends Pick<ChartRequest, "chart" | "valuesFiles" | "ignoreMissingValuesFiles"> {
  readonly uses: readonly Manifest[];
  /** Values files that are in the repository, but outside the chart. */
  readonly outerFiles?: readonly string[];
}

/** `spec` is that of a HelmChart, or the template of one. */
function chartIn(spec: Fields | undefined, user: RawObject, revision: Revision): Attempt<Chart> {
  const [ref, name = ""] = [mapAt(spec, "sourceRef"), textAt(spec, "chart")];
  const files = [textAt(spec, "valuesFile") ?? [], textsAt(spec, "valuesFiles")]
    .flat()
    .map((each) => joined(each));
  const ignoreMissingValuesFiles = isSet(spec, "ignoreMissingValuesFiles");
  if (ref?.kind === "HelmRepository") {
    const source = sourceOf(ref, user, revision);
    // A stand-in from --chart needs no URL.
    const url = textAt(source.value?.object, "spec.url") ?? "";
    const chart: ChartSource = { kind: "repository", url, name, version: textAt(spec, "version") };
    const uses = source.value ? [source.value] : [];
    return { value: { chart, valuesFiles: files, ignoreMissingValuesFiles, uses } };
  }
  const { value: source, failure } = sourcePath(ref, joined(name), user, revision);
  if (failure) return { failure };
  const { path, remote, uses } = source;
  // With a Git source, these paths start at the repository's root.
  const isInside = files.every((file) => isWithin(file, joined(name)));
  if (remote && (remote.kind !== "git" || !isInside))
    return failed(
      "refused",
      "its chart or values files are in a source that Stowage cannot take them from",
    );
  const chart: ChartSource = remote
    ? { ...remote, kind: "git", path }
    : { kind: "tree", tree: revision.tree, path };
  const valuesFiles = isInside ? files.map((file) => relativeTo(joined(name), file)) : [];
  const outerFiles = isInside ? [] : files;
  return { value: { chart, valuesFiles, ignoreMissingValuesFiles, uses, outerFiles } };
}

function chartOf(resource: RawObject, revision: Revision): Attempt<Chart> {
  const ref = mapAt(resource, "spec.chartRef");
  if (!ref) return chartIn(mapAt(resource, "spec.chart.spec"), resource, revision);
  if (ref.kind === "ExternalArtifact")
    return chartIn({ chart: ".", sourceRef: ref }, resource, revision);
  const { value: source, failure } = sourceOf(ref, resource, revision);
  if (failure) return { failure };
  const { object } = source;
  if (object.kind === "OCIRepository") {
    const url = textAt(object, "spec.url") ?? "";
    return { value: { chart: { kind: "oci", url, ref: refOf(object) }, uses: [source] } };
  }
  const found = chartIn(mapAt(object, "spec"), object, revision);
  return found.failure ? found : { value: { ...found.value, uses: [source, ...found.value.uses] } };
}

/** Post-renderers do not see hooks. */
async function postRendered(
  objects: readonly Manifest[],
  kustomizations: readonly Fields[],
  { renderer }: Revision,
): Promise<Attempt<readonly Manifest[]>> {
  let patched: readonly Manifest[] = objects.filter(({ object }) => !isHelmHook(object));
  for (const kustomization of patched.length > 0 ? kustomizations : []) {
    const { value, failure } = await renderer.patch(patched, kustomization);
    if (failure) return { failure };
    patched = value;
  }
  return { value: [...objects.filter(({ object }) => isHelmHook(object)), ...patched] };
}

export async function helmReleaseRecipe(manifest: Manifest, revision: Revision): Promise<Recipe> {
  const resource = manifest.object;
  const settings = withoutTiming(mapAt(resource, "spec"));
  const [chart, read] = [chartOf(resource, revision), valuesOf(resource, revision)];
  if (chart.failure) {
    const ref = mapAt(resource, "spec.chartRef") ?? mapAt(resource, "spec.chart.spec.sourceRef");
    const given = read.value && [read.value.values, read.value.set, [...read.value.unknown]];
    return unreadSourceRecipe(chart.failure, ref, resource, given, revision);
  }
  if (read.failure) return failedRecipe(read.failure, settings);
  const { uses: sources, outerFiles = [], ...source } = chart.value;
  const outer = await valuesInFiles(outerFiles, source.ignoreMissingValuesFiles ?? false, revision);
  if (outer.failure) return failedRecipe(outer.failure, settings);

  const uses = [...sources, ...read.value.uses];
  const values = [...outer.value, ...read.value.values];
  // A variable that is not known goes through the chart as it is written.
  const variables = JSON.stringify(values).includes("${")
    ? [manifest, ...uses].map((each) => each.variables).find(isMap)
    : undefined;
  const namespace =
    textAt(resource, "spec.targetNamespace") ?? resource.metadata.namespace ?? "default";
  const request: ChartRequest = {
    ...source,
    skipsDefaultValues: outerFiles.length + (source.valuesFiles?.length ?? 0) > 0,
    releaseName: releaseNameOf(resource),
    namespace,
    values,
    set: read.value.set,
    skipSchemaValidation:
      read.value.hasStandIns ||
      variables !== undefined ||
      isEncrypted(JSON.stringify(values)) ||
      isSet(resource, "spec.upgrade.disableSchemaValidation"),
  };
  const plain = await chartRecipe(request, revision);
  const build = withGaps(
    plain,
    await sourceGaps(resource, sources, { read: plain.paths }, revision),
  );
  const kustomizations = mapsAt(resource, "spec.postRenderers")
    .map((each) =>
      edited(
        {},
        { patches: patchesOf(mapAt(each, "kustomize")), images: mapsAt(each, "kustomize.images") },
      ),
    )
    .filter((each) => Object.keys(each).length > 0);
  const { labels, annotations } = fluxMarks(resource, "helm.toolkit.fluxcd.io");
  const release = {
    "meta.helm.sh/release-name": request.releaseName,
    "meta.helm.sh/release-namespace": namespace,
  };
  const marks = { namespace, labels, annotations: { ...annotations, ...release } };
  return {
    ...build,
    hash: digestOf(
      build.hash,
      kustomizations,
      marks,
      [...read.value.unknown],
      settings.storageNamespace,
    ),
    paths: [...build.paths, ...outerFiles],
    branches: branchesOf(source.chart.kind === "tree" ? sources : []),
    uses,
    text: `${build.text}\n${JSON.stringify(kustomizations)}`,
    async render() {
      const built = await build.render();
      const result = built.failure
        ? built
        : await postRendered(built.value.objects, kustomizations, revision);
      if (result.failure) {
        const missing =
          source.chart.kind === "repository" &&
          sources.length === 0 &&
          result.failure.kind !== "invalid";
        return missing ? withoutRepository(resource) : result;
      }
      const objects = result.value.map(
        (each): Manifest => ({
          ...each,
          object: marked(each.object, marks),
          variables: variables ?? "none",
        }),
      );
      const gaps = [...(built.value?.gaps ?? []), ...unknownValues(resource, request, read.value)];
      return { value: { ...built.value, objects, gaps } };
    },
  };
}

function withoutRepository(resource: RawObject): Attempt<never> {
  const [name, chart] = ["sourceRef.name", "chart"].map((each) =>
    textAt(resource, `spec.chart.spec.${each}`),
  );
  return failed(
    "out-of-reach",
    `its HelmRepository ${name} is not in the repository`,
    `add --chart ${chart}=PATH`,
  );
}
