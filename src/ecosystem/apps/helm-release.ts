/**
 * A deleted HelmRelease uninstalls its release, unless it is suspended. So does one whose release,
 * chart or namespaces change, before it installs again.
 *
 * Source: reconcileDelete in fluxcd/helm-controller@0f61a86
 * internal/controller/helmrelease_controller.go, ReleaseTargetChanged in internal/action/verify.go,
 * and deleteRelease in helm/helm@v4.2.1 pkg/action/uninstall.go
 */
import { keyOf } from "../../model/keys.ts";
import { isCrd } from "../../model/kinds.ts";
import { annotationOf } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { setsMaking } from "../../rules/workloads/stateful-set.ts";
import { isHelmHook } from "../deployers/helm.ts";
import { RELEASE_NAME, RELEASE_NAMESPACE, RESOURCE_POLICY } from "../deployers/names.ts";
import { hasCopiedLabels, inventoryFields, labelledApp, labelMarks, objectsIn } from "./flux.ts";
import { deleted, fieldsIn, type AppRules, kept, named, type WithFields } from "./app.ts";

const resource = {
  group: "helm.toolkit.fluxcd.io",
  kind: "HelmRelease",
  versions: ["v2", "v2beta2", "v2beta1"],
};

const fields = {
  spec: {
    suspend: "flag",
    releaseName: "text",
    targetNamespace: "text",
    storageNamespace: "text",
    kubeConfig: {},
    chart: { spec: { chart: "text", sourceRef: { kind: "text" } } },
    chartRef: { kind: "text", name: "text", namespace: "text" },
    uninstall: { deletionPropagation: "text" },
    upgrade: { chartNameChangeStrategy: "text", force: "flag", serverSideApply: "text" },
  },
  status: {
    storageNamespace: "text",
    history: [{ name: "text", namespace: "text", chartName: "text" }],
    inventory: inventoryFields,
  },
} as const;

type HelmRelease = WithFields<typeof fields>;

/** Flux ends a name of more than 53 characters in a hash, so only its start is compared. */
const comparable = (release: string): string =>
  release.length < 53 ? release : release.slice(0, 40);

const lastPart = (path: string | undefined): string | undefined =>
  path?.split("/").findLast(Boolean);

interface Installation {
  readonly release: string;
  readonly namespace: string | undefined;
  readonly storageNamespace: string | undefined;
}

function wantedBy({ metadata, spec = {} }: HelmRelease): Installation {
  const { releaseName, targetNamespace, storageNamespace } = spec;
  return {
    release: releaseName || [targetNamespace, metadata.name].filter(Boolean).join("-"),
    namespace: targetNamespace || metadata.namespace,
    storageNamespace: storageNamespace || metadata.namespace,
  };
}

/** The status says what is installed, which a suspended HelmRelease's spec may not. */
function installedBy(app: HelmRelease): Installation {
  const [wanted, latest] = [wantedBy(app), app.status?.history?.[0]];
  return {
    release: latest?.name ?? wanted.release,
    namespace: latest?.namespace ?? wanted.namespace,
    storageNamespace: app.status?.storageNamespace ?? wanted.storageNamespace,
  };
}

const releaseMark = (namespace: string | undefined, release: string): string =>
  `release ${namespace}/${comparable(release)}`;

function annotatedRelease(object: KubeObject): string[] {
  const release = annotationOf(object, RELEASE_NAME);
  const namespace = annotationOf(object, RELEASE_NAMESPACE);
  return release ? [releaseMark(namespace ?? object.metadata.namespace, release)] : [];
}

/** An uninstall reads the mark in the manifest that Helm stored, so one that kubectl added is no use. */
function isMarkedByHand({ metadata }: KubeObject): boolean {
  const managers = (metadata.managedFields ?? [])
    .filter((each) => JSON.stringify(each).includes(`"f:${RESOURCE_POLICY}"`))
    .map(({ manager }) => manager);
  return managers.length > 0 && managers.every((manager) => manager?.startsWith("kubectl"));
}

/** The CRDs of a chart's crds/ folder get Flux's labels, but are no part of the release. */
function isFromCrdsFolder(object: KubeObject): boolean {
  return isCrd(object) && annotationOf(object, RELEASE_NAME) === undefined;
}

export const helmRelease: AppRules<HelmRelease> = {
  resource,
  effect: "Flux uninstalls its release",
  fields: (app) => fieldsIn(app, fields),
  // Flux ignores it under server-side apply, which the beta APIs never had.
  forcing: ({ apiVersion, spec, metadata }) =>
    spec?.upgrade?.force &&
    (spec.upgrade.serverSideApply === "disabled" || apiVersion.includes("beta"))
      ? { force: `spec.upgrade.force of HelmRelease ${metadata.name}` }
      : {},
  appOf: (object) => labelledApp(object, resource),
  marksOn: (object) => [...labelMarks(object, resource), ...annotatedRelease(object)],
  marksOf(app) {
    const { namespace, release } = installedBy(app);
    return [keyOf(app), releaseMark(namespace, release)];
  },
  inventory: ({ status }) => objectsIn(status?.inventory),
  target(app) {
    const { namespace, release } = installedBy(app);
    const { chart, chartRef, kubeConfig } = app.spec ?? {};
    const source = chart?.spec?.chart ?? chartRef?.name;
    return { namespace, release, source, isRemote: kubeConfig !== undefined };
  },
  onDelete: ({ spec }) => (spec?.suspend ? kept("is suspended") : deleted),

  onDeleteOf(object, _app, { view, isListed, manifest }) {
    const isInManifest = annotationOf(object, RELEASE_NAME) !== undefined;
    if (isFromCrdsFolder(object)) return undefined;
    const isMadeBySet = !isInManifest && setsMaking(view, object).length > 0;
    if (!isListed && (isMadeBySet || hasCopiedLabels(view, object, resource))) return undefined;
    if (isHelmHook(object)) return kept("Helm does not uninstall hooks");
    // Unlike an upgrade, an uninstall leaves an object whatever the value is.
    const value = annotationOf(object, RESOURCE_POLICY);
    const written = manifest ? annotationOf(manifest, RESOURCE_POLICY) : value;
    if (written !== undefined && (manifest || !isMarkedByHand(object)))
      return kept(`it has ${RESOURCE_POLICY}: ${written}`);
    if (value === undefined) return deleted;
    return { kind: "deleted", ignoredMark: { annotation: RESOURCE_POLICY, value } };
  },

  pruning({ spec }, object) {
    if (isFromCrdsFolder(object))
      return { kind: "off", because: "never deletes the CRDs of its chart's crds/ folder" };
    return { kind: spec?.suspend ? "suspended" : "automatic" };
  },
  orphans: ({ spec }) => spec?.uninstall?.deletionPropagation === "orphan",
  keepAll: (name) => `set spec.suspend to true in ${name}`,
  keepUnpruned: (name) => `annotate ${name} with ${RESOURCE_POLICY}: keep`,
  keepOne: (name) =>
    `annotate ${name} with ${RESOURCE_POLICY}: keep through the chart's values or a post-renderer, as an uninstall ignores what kubectl adds`,
};

/** One side of a change: a HelmRelease, and the manifests beside it. */
export interface ReleaseVersion {
  readonly app: HelmRelease;
  readonly manifestOf: (object: KubeObject) => KubeObject | undefined;
}

/** A chart's name is in its Chart.yaml. Only a registry's address is sure to repeat it. */
interface ChartName {
  readonly name: string | undefined;
  readonly isCertain: boolean;
}

function wantedChart({ app: { metadata, spec = {} }, manifestOf }: ReleaseVersion): ChartName {
  if (!spec.chartRef) {
    const { chart, sourceRef } = spec.chart?.spec ?? {};
    const isPath = sourceRef?.kind === "GitRepository" || sourceRef?.kind === "Bucket";
    return { name: lastPart(chart), isCertain: !isPath };
  }
  const { kind, name = "", namespace = metadata.namespace } = spec.chartRef;
  const source = manifestOf(named({ group: "source.toolkit.fluxcd.io", kind }, namespace, name));
  const sourceFields = { spec: { url: "text", chart: "text" } } as const;
  const read: WithFields<typeof sourceFields>["spec"] =
    source && (fieldsIn(source, sourceFields) as WithFields<typeof sourceFields>).spec;
  const chart = lastPart(read?.url ?? read?.chart);
  return { name: chart ?? name, isCertain: chart !== undefined };
}

/** What makes Flux uninstall a release that stays in the manifests. */
export interface TargetChange {
  readonly field: string;
  /** `release name` */
  readonly what: string;
  readonly from: string;
  readonly to: string;
  readonly isCertain: boolean;
}

/** A value with one of Flux's variables in it cannot be compared with what is installed. */
function differ(from: string | undefined, to: string | undefined): boolean {
  if (from === undefined || to === undefined || from.includes("${") !== to.includes("${"))
    return false;
  return comparable(from) !== comparable(to);
}

export function targetChange(
  before: ReleaseVersion,
  after: ReleaseVersion,
): TargetChange | undefined {
  const [was, { spec }] = [before.app, after.app];
  if (!was.spec || !spec) return undefined;
  const [installed, wanted] = [installedBy(was), wantedBy(after.app)];
  const changes = [
    ["spec.storageNamespace", "storage namespace", "storageNamespace"],
    ["spec.targetNamespace", "target namespace", "namespace"],
    ["spec.releaseName", "release name", "release"],
  ] as const;
  for (const [field, what, part] of changes) {
    const [from = "", to = ""] = [installed[part], wanted[part]];
    if (differ(from, to)) return { field, what, from, to, isCertain: true };
  }
  if (spec.upgrade?.chartNameChangeStrategy === "InPlaceUpdate") return undefined;
  const [written, next] = [wantedChart(before), wantedChart(after)];
  const recorded = was.status?.history?.[0]?.chartName;
  // A folder or a source that is not called after its chart says nothing while it stays the same.
  if (!next.isCertain && written.name === next.name) return undefined;
  const from = recorded ?? written.name;
  if (!differ(from, next.name)) return undefined;
  return {
    field: spec.chartRef ? "spec.chartRef" : "spec.chart.spec.chart",
    what: "chart name",
    from: from ?? "",
    to: next.name ?? "",
    isCertain: next.isCertain && (recorded !== undefined || written.isCertain),
  };
}
