import type * as api from "./objects.ts";

/** The kinds that Stowage models. Every other kind is `Other`, of which only metadata is kept. */
export interface Kinds {
  PersistentVolumeClaim: api.Claim;
  PersistentVolume: api.Volume;
  Pod: api.Pod;
  Node: api.Node;
  Namespace: api.Namespace;
  Event: api.Event;
  LimitRange: api.LimitRange;
  ResourceQuota: api.ResourceQuota;
  StorageClass: api.StorageClass;
  VolumeAttachment: api.Attachment;
  CSIDriver: api.CsiDriver;
  CSINode: api.CsiNode;
  CSIStorageCapacity: api.StorageCapacity;
  VolumeAttributesClass: api.AttributesClass;
  Deployment: api.Deployment;
  ReplicaSet: api.ReplicaSet;
  StatefulSet: api.StatefulSet;
  DaemonSet: api.DaemonSet;
  Job: api.Job;
  CronJob: api.CronJob;
  VolumeSnapshot: api.Snapshot;
  VolumeSnapshotContent: api.SnapshotContent;
  VolumeSnapshotClass: api.SnapshotClass;
  Other: api.KubeObject;
}

export type Kind = keyof Kinds;
export type ModelledKind = Exclude<Kind, "Other">;

export interface KindInfo {
  readonly group: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** What reports call it. */
  readonly noun: string;
  /** kubectl's short names. */
  readonly short: readonly string[];
}

const STORAGE = "storage.k8s.io";
export const SNAPSHOT_GROUP = "snapshot.storage.k8s.io";

function scoped(group: string, plural: string, noun: string, ...short: string[]): KindInfo {
  return { group, plural, namespaced: true, noun, short };
}

function global(group: string, plural: string, noun: string, ...short: string[]): KindInfo {
  return { group, plural, namespaced: false, noun, short };
}

export const kindInfo: Readonly<Record<ModelledKind, KindInfo>> = {
  PersistentVolumeClaim: scoped("", "persistentvolumeclaims", "claim", "pvc"),
  PersistentVolume: global("", "persistentvolumes", "volume", "pv"),
  Pod: scoped("", "pods", "pod", "po"),
  Node: global("", "nodes", "node", "no"),
  Namespace: global("", "namespaces", "namespace", "ns"),
  Event: scoped("", "events", "event", "ev"),
  LimitRange: scoped("", "limitranges", "LimitRange", "limits"),
  ResourceQuota: scoped("", "resourcequotas", "ResourceQuota", "quota"),
  StorageClass: global(STORAGE, "storageclasses", "class", "sc"),
  VolumeAttachment: global(STORAGE, "volumeattachments", "attachment"),
  CSIDriver: global(STORAGE, "csidrivers", "CSIDriver"),
  CSINode: global(STORAGE, "csinodes", "CSINode"),
  CSIStorageCapacity: scoped(STORAGE, "csistoragecapacities", "CSIStorageCapacity"),
  VolumeAttributesClass: global(STORAGE, "volumeattributesclasses", "attributes class", "vac"),
  Deployment: scoped("apps", "deployments", "Deployment", "deploy"),
  ReplicaSet: scoped("apps", "replicasets", "ReplicaSet", "rs"),
  StatefulSet: scoped("apps", "statefulsets", "StatefulSet", "sts"),
  DaemonSet: scoped("apps", "daemonsets", "DaemonSet", "ds"),
  Job: scoped("batch", "jobs", "Job"),
  CronJob: scoped("batch", "cronjobs", "CronJob", "cj"),
  VolumeSnapshot: scoped(SNAPSHOT_GROUP, "volumesnapshots", "snapshot", "vs"),
  VolumeSnapshotContent: global(
    SNAPSHOT_GROUP,
    "volumesnapshotcontents",
    "snapshot content",
    "vsc",
  ),
  VolumeSnapshotClass: global(SNAPSHOT_GROUP, "volumesnapshotclasses", "snapshot class", "vsclass"),
};

export const modelledKinds = Object.keys(kindInfo) as readonly ModelledKind[];
export const allKinds: readonly Kind[] = [...modelledKinds, "Other"];

export const workloadKinds = [
  "Deployment",
  "ReplicaSet",
  "StatefulSet",
  "DaemonSet",
  "Job",
  "CronJob",
] as const;
export type WorkloadKind = (typeof workloadKinds)[number];

/** Built-in kinds outside the model that belong to no namespace. */
const otherGlobalKinds: ReadonlySet<string> = new Set([
  "APIService",
  "ClusterRole",
  "ClusterRoleBinding",
  "CustomResourceDefinition",
  "IngressClass",
  "MutatingWebhookConfiguration",
  "PodSecurityPolicy",
  "PriorityClass",
  "RuntimeClass",
  "ValidatingAdmissionPolicy",
  "ValidatingAdmissionPolicyBinding",
  "ValidatingWebhookConfiguration",
]);

export interface TypeMeta {
  readonly apiVersion: string;
  readonly kind: string;
}

export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf("/");
  return slash < 0 ? "" : apiVersion.slice(0, slash);
}

const modelledNames: ReadonlySet<string> = new Set(modelledKinds);

/** Whether a modelled kind has this name, in whatever group. */
export function isModelledName(kind: string): kind is ModelledKind {
  return modelledNames.has(kind);
}

/** Groups that only Kubernetes itself serves: a kind in the wrong one is a mistake, not a CRD. */
function isBuiltInGroup(group: string): boolean {
  return !group.includes(".") || group === STORAGE;
}

/** The table that holds an object. Another group's `Node` or `StatefulSet` is `Other`. */
export function kindOf({ apiVersion, kind }: TypeMeta): Kind {
  if (!isModelledName(kind)) return "Other";
  if (apiVersion === "v1") return kind;
  const group = groupOf(apiVersion);
  return group === kindInfo[kind].group || isBuiltInGroup(group) ? kind : "Other";
}

export function is<K extends ModelledKind>(kind: K, object: TypeMeta): object is Kinds[K] {
  return object.kind === kind && kindOf(object) === kind;
}

export function isWorkload(object: TypeMeta): object is api.Workload {
  return (workloadKinds as readonly Kind[]).includes(kindOf(object));
}

/** A custom resource is taken to be namespaced. */
export function isNamespaced(object: TypeMeta): boolean {
  const kind = kindOf(object);
  return kind === "Other" ? !otherGlobalKinds.has(object.kind) : kindInfo[kind].namespaced;
}

/** The apiVersion under which a current release serves a kind. */
export function apiVersionOf(kind: ModelledKind): string {
  const { group } = kindInfo[kind];
  return group ? `${group}/v1` : "v1";
}
