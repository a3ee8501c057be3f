// A kustomization's `helmCharts`, as requests for Helm. kustomize would download and run them itself.
// Source: kubernetes-sigs/kustomize@12f9e6391 api/internal/builtins/HelmChartInflationGenerator.go
import { type Fields, isMap } from "../../../model/json.ts";
import type { ChartRequest } from "../../../model/renderer.ts";
import { textOf } from "../fields.ts";
import { type TreeLocation, pathFrom } from "../tree.ts";

export async function chartRequestOf(
  entry: Fields,
  kustomization: Fields,
  { tree, path: folder }: TreeLocation,
  readValues: (reference: string) => Promise<Fields>,
): Promise<ChartRequest> {
  const [name, version, url] = [textOf(entry.name), textOf(entry.version), textOf(entry.repo)];
  const { chartHome } = isMap(kustomization.helmGlobals)
    ? kustomization.helmGlobals
    : ({} as Fields);
  const versioned = version && url ? `${name}-${version}/` : "";
  const path = pathFrom(folder, `${textOf(chartHome) || "charts"}/${versioned}${name}`);
  const isLocal = !url || tree.kindOf(path) === "folder";
  const inline = isMap(entry.valuesInline) ? [entry.valuesInline] : [];
  const file = entry.valuesFile ? [await readValues(textOf(entry.valuesFile))] : [];
  const values = entry.valuesMerge === "merge" ? [...inline, ...file] : [...file, ...inline];
  if (entry.valuesMerge === "replace" && inline.length > 0) values.splice(0, file.length);
  for (const each of [entry.additionalValuesFiles ?? []].flat())
    values.push(await readValues(textOf(each)));
  return {
    chart: isLocal ? { kind: "tree", tree, path } : { kind: "repository", url, name, version },
    releaseName: textOf(entry.releaseName) || "release-name",
    namespace: textOf(entry.namespace) || textOf(kustomization.namespace) || "default",
    values,
    kubernetesVersion: textOf(entry.kubeVersion) || undefined,
    apiVersions: [entry.apiVersions ?? []].flat().map(textOf),
  };
}
