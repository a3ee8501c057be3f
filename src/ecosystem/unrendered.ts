/** Resources that stand for other manifests, which a controller renders and applies. */
import { type Fields, isMap, valueAt } from "../model/json.ts";
import { idFor, type Key, keyPrefix } from "../model/keys.ts";
import { groupOf, kindOf } from "../model/kinds.ts";
import type { RawObject } from "../model/objects.ts";
import { changedFields, fieldsAt, type Leaves, NO_FIELDS, specFields } from "./resource-fields.ts";

/** The fields of the spec that decide what is rendered, by kind and group. */
const sourceFields: Readonly<Record<string, RegExp>> = {
  "HelmRelease.helm.toolkit.fluxcd.io":
    /^(chart\.spec\.(chart|version|sourceRef|valuesFiles?)|chartRef|values|valuesFrom|postRenderers|kubeConfig)$/,
  "Kustomization.kustomize.toolkit.fluxcd.io":
    /^(path|sourceRef|patches\w*|components|postBuild|targetNamespace|namePrefix|nameSuffix|kubeConfig)$/,
  "ResourceSet.fluxcd.controlplane.io": /^(resources(Template)?|inputs(From)?)$/,
  "Application.argoproj.io": /^(sources?|sourceHydrator|destination)$/,
  "ApplicationSet.argoproj.io":
    /^(generators|templatePatch|template\.spec\.(sources?|destination))$/,
  // Source: k3s-io/helm-controller@21a911f pkg/apis/helm.cattle.io/v1/types.go, pkg/controllers/chart/chart.go
  "HelmChart.helm.cattle.io": /^(chart(Content)?|version|repo|set|values\w*|targetNamespace)$/,
  "HelmChartConfig.helm.cattle.io": /^values\w*$/,
  "GitRepo.fleet.cattle.io": /^(repo|branch|revision|paths|targetNamespace|targets)$/,
  // Source: open-cluster-management-io/multicloud-operators-subscription@dae5613 pkg/apis/apps/v1/subscription_types.go
  "Subscription.apps.open-cluster-management.io":
    /^(channel|name|packageFilter|packageOverrides|placement|overrides)$/,
  "RootSync.configsync.gke.io": /^(git|oci|helm)$/,
  "RepoSync.configsync.gke.io": /^(git|oci|helm)$/,
  "App.kappctrl.k14s.io": /^(fetch|template)$/,
  "PackageInstall.packaging.carvel.dev": /^(packageRef|values)$/,
};

/** For any other resource that names a chart, as those of Crossplane and Fleet do. */
const chartFields = /(^|\.)(chart|version|repo|repository|set|values\w*|targetNamespace)$/;

const SOURCE_GROUP = "source.toolkit.fluxcd.io";

function isFluxSource({ apiVersion }: RawObject): boolean {
  return groupOf(apiVersion) === SOURCE_GROUP;
}

function namesChart({ spec }: RawObject): boolean {
  const hasChart = (value: unknown): boolean => isMap(value) && value.chart !== undefined;
  // Older charts label their objects with `chart`, and select by it.
  const holdsChart = ([name, value]: [string, unknown]): boolean =>
    !/selector|labels|annotations/i.test(name) && hasChart(value);
  return isMap(spec) && (hasChart(spec) || Object.entries(spec).some(holdsChart));
}

/** What decides the manifests that an object stands for. Undefined if it stands for none. */
export function renderingFields(object: RawObject): Leaves | undefined {
  if (kindOf(object) !== "Other" || isFluxSource(object)) return undefined;
  const known = sourceFields[`${object.kind}.${groupOf(object.apiVersion)}`];
  const names = known ?? (namesChart(object) ? chartFields : undefined);
  return names && specFields(object, names);
}

/** Whether the two are equal, but for elements that a list generator has lost. */
function isWithin(after: unknown, before: unknown, name = ""): boolean {
  if (name === "elements" && Array.isArray(after) && Array.isArray(before)) {
    const known = new Set(before.map((each) => JSON.stringify(each)));
    return after.every((each) => known.has(JSON.stringify(each)));
  }
  if (!after || !before || typeof after !== "object" || typeof before !== "object")
    return after === before;
  return Object.keys({ ...after, ...before }).every((key) =>
    isWithin((after as Fields)[key], (before as Fields)[key], key),
  );
}

/** The fields whose change may change what is rendered. An Application that is no longer generated is a deletion instead. */
export function changedRendering(before: RawObject, after: RawObject): string[] {
  const fields = changedFields(
    renderingFields(before) ?? NO_FIELDS,
    renderingFields(after) ?? NO_FIELDS,
  );
  const generatorsOf = (object: RawObject): unknown => valueAt(object, ["spec", "generators"]);
  return isWithin(generatorsOf(after), generatorsOf(before))
    ? fields.filter((field) => !field.startsWith("spec.generators"))
    : fields;
}

/** Where a source of Flux points. It deploys nothing itself, but its tag may be a chart's version. */
export function revisionFields(object: RawObject): Leaves | undefined {
  if (!isFluxSource(object)) return undefined;
  // A HelmRepository that moves still serves the same charts.
  if (object.kind === "HelmRepository") return NO_FIELDS;
  return specFields(object, /^(url|ref|chart|version|bucketName|ignore|include|sparseCheckout)$/);
}

const referenceFields =
  /^spec\.((chart\.spec\.)?sourceRef|chartRef|(valuesFrom|postBuild\.substituteFrom)\[\d+\])$/;

/** The sources, ConfigMaps and Secrets that a resource of Flux is rendered from. */
export function inputsOf(object: RawObject): { readonly key: Key; readonly field: string }[] {
  if (!groupOf(object.apiVersion).endsWith(".fluxcd.io")) return [];
  return fieldsAt(object, referenceFields).flatMap(({ field, value }) => {
    const {
      kind,
      name,
      namespace = object.metadata.namespace,
    } = isMap(value) ? value : ({} as Fields);
    if (typeof kind !== "string" || typeof name !== "string" || typeof namespace !== "string")
      return [];
    const apiVersion = field.endsWith("Ref") ? `${SOURCE_GROUP}/v1` : "v1";
    return { key: `${keyPrefix({ apiVersion, kind })}/${idFor(namespace, name)}`, field };
  });
}
