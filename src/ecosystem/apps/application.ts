/**
 * A deleted Application deletes what it tracks only if it has one of the resources finalizers.
 *
 * Source: finalizeApplicationDeletion and shouldBeDeleted in argoproj/argo-cd@37ee009
 * controller/appcontroller.go, GetManagedLiveObjs in gitops-engine/pkg/cache/cluster.go, and
 * isPruningDisabled in gitops-engine/pkg/sync/sync_context.go
 */
import { keyOf } from "../../model/keys.ts";
import { is, isCrd } from "../../model/kinds.ts";
import { annotationOf, entry } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import {
  ARGO_INSTANCE,
  RELEASE_NAME,
  RESOURCE_POLICY,
  SYNC_OPTIONS,
  TRACKING_ID,
} from "../deployers/names.ts";
import { hasMark, itemsOf } from "../deployers/rules.ts";
import {
  deleted,
  fieldsIn,
  type AppRules,
  kept,
  named,
  NOT_SHOWN,
  unknown,
  type WithFields,
} from "./app.ts";

const resource = { group: "argoproj.io", kind: "Application", versions: ["v1alpha1"] };

export const RESOURCES_FINALIZER = "resources-finalizer.argocd.argoproj.io";
const finalizers = ["", "/foreground", "/background"].map((end) => RESOURCES_FINALIZER + end);
/** Where Argo CD is usually installed. An Application elsewhere has its namespace in its marks. */
const USUAL_NAMESPACE = "argocd";

const source = { path: "text", chart: "text", helm: { releaseName: "text" } } as const;

export const applicationSpec = {
  destination: { namespace: "text", name: "text", server: "text" },
  source,
  sources: [source],
  syncPolicy: { syncOptions: ["text"], automated: { prune: "flag", enabled: "flag" } },
} as const;

const fields = {
  spec: applicationSpec,
  status: { resources: [{ group: "text", kind: "text", namespace: "text", name: "text" }] },
} as const;

/** `name`, or `namespace_name`. */
function trackedBy(object: KubeObject): string | undefined {
  const id = annotationOf(object, TRACKING_ID);
  return id?.split(":", 1)[0] ?? entry(object.metadata.labels, ARGO_INSTANCE);
}

export const markFor = (name: string): string => `application ${name}`;

export function isTrackedByName(object: KubeObject): boolean {
  return trackedBy(object) !== undefined;
}

/** Whether the object's mark gives its Application's name without a namespace. */
export function isNamedAlone(object: KubeObject): boolean {
  return trackedBy(object)?.includes("_") === false;
}

export const application: AppRules<WithFields<typeof fields>> = {
  resource,
  effect: "its finalizer makes Argo CD delete all that it tracks",
  fields: (app) => fieldsIn(app, fields),
  // Force=true counts only on an object.
  forcing: ({ spec, metadata }) =>
    spec?.syncPolicy?.syncOptions?.includes("Replace=true")
      ? { replace: `Replace=true of Application ${metadata.name}` }
      : {},

  appOf(object) {
    const [name, namespace = USUAL_NAMESPACE] = trackedBy(object)?.split("_").reverse() ?? [];
    return name ? named(resource, namespace, name) : undefined;
  },
  marksOn(object) {
    const name = trackedBy(object);
    return name ? [markFor(name)] : [];
  },
  marksOf({ metadata: { namespace, name } }, view) {
    const hasNamesake =
      namespace !== USUAL_NAMESPACE &&
      getByKey(view, keyOf(named(resource, USUAL_NAMESPACE, name))) !== undefined;
    return [`${namespace}_${name}`, ...(hasNamesake ? [] : [name])].map(markFor);
  },
  inventory: ({ status }) =>
    status?.resources?.map((each) => named(each, each.namespace, each.name ?? "")),

  target({ metadata, spec = {} }) {
    const {
      namespace,
      name = "in-cluster",
      server = "//kubernetes.default.svc",
    } = spec.destination ?? {};
    const { path, chart, helm } =
      spec.sources?.find((each) => each.chart ?? each.path) ?? spec.source ?? {};
    return {
      namespace,
      release: chart || helm ? (helm?.releaseName ?? metadata.name) : undefined,
      source: chart ?? path,
      isRemote: name !== "in-cluster" || !server.includes("//kubernetes.default.svc"),
    };
  },

  onDelete({ metadata, spec }) {
    if (metadata.finalizers?.some((each) => finalizers.includes(each))) return deleted;
    return (spec ?? metadata.uid) ? kept("has no resources finalizer") : unknown(NOT_SHOWN);
  },

  onDeleteOf(object, app, { view }) {
    const [mark = ""] = application.marksOn(object);
    if (isTrackedByName(object) && !application.marksOf(app, view).includes(mark)) return undefined;
    // A StatefulSet's claim has an owner only if its retention policy gives it one.
    if (object.metadata.ownerReferences?.length) return undefined;
    if (isCrd(object)) return kept("Argo CD leaves CRDs");
    if (hasMark(object, { annotation: RESOURCE_POLICY, value: "keep" }))
      return kept(`it has ${RESOURCE_POLICY}: keep`);
    const isOption = (each: string): boolean => each.startsWith("Delete=");
    const own = itemsOf(object, SYNC_OPTIONS).find(isOption);
    if (own === "Delete=false") return kept(`it has ${SYNC_OPTIONS}: Delete=false`);
    if (!own && app.spec?.syncPolicy?.syncOptions?.find(isOption) === "Delete=false")
      return kept("its Application has the sync option Delete=false");
    const pruneMark = { annotation: SYNC_OPTIONS, value: "Prune=false" };
    return hasMark(object, pruneMark) ? { kind: "deleted", ignoredMark: pruneMark } : deleted;
  },

  pruning({ spec }, object) {
    const { automated, syncOptions = [] } = spec?.syncPolicy ?? {};
    const isOption = (each: string): boolean => each.startsWith("Prune=");
    const own = itemsOf(object, SYNC_OPTIONS).find(isOption);
    if (!own && syncOptions.find(isOption) === "Prune=false")
      return { kind: "off", because: "has the sync option Prune=false" };
    const isAutomatic = !spec || (automated?.prune && automated.enabled !== false);
    return { kind: isAutomatic ? "automatic" : "manual" };
  },

  keepAll: (name) => `remove the finalizer ${RESOURCES_FINALIZER} from ${name}`,
  keepUnpruned: (name) => `add Prune=false to the annotation ${SYNC_OPTIONS} of ${name}`,
  keepOne: (name) => `add Delete=false to the annotation ${SYNC_OPTIONS} of ${name}`,
};

/**
 * How Argo CD tracks an Application, judged by the objects that have its name in some mark. Only
 * label tracking leaves a workload or a listed object without a tracking id. A claim proves nothing:
 * a StatefulSet copies the label to it.
 */
export function trackingOf(
  marked: readonly KubeObject[],
  isListed: (object: KubeObject) => boolean,
): "annotation" | "label" | "unknown" {
  if (marked.some(isTrackedByName)) return "annotation";
  const isApplied = (object: KubeObject): boolean =>
    !object.metadata.ownerReferences?.length &&
    annotationOf(object, RELEASE_NAME) === undefined &&
    !(is("PersistentVolumeClaim", object) && /-\d+$/.test(object.metadata.name));
  return marked.some((each) => isListed(each) || isApplied(each)) ? "label" : "unknown";
}
