import type * as apps from "kubernetes-types/apps/v1.d.ts";
import type * as batch from "kubernetes-types/batch/v1.d.ts";
import type * as core from "kubernetes-types/core/v1.d.ts";
import type * as meta from "kubernetes-types/meta/v1.d.ts";
import type * as storage from "kubernetes-types/storage/v1.d.ts";

export type Labels = Readonly<Record<string, string>>;
export type LabelSelector = meta.LabelSelector;
export type OwnerReference = meta.OwnerReference;
export type NodeSelectorTerm = core.NodeSelectorTerm;
export type Requirement = core.NodeSelectorRequirement;
export type TopologyTerm = core.TopologySelectorTerm;
export type ObjectReference = core.ObjectReference;
export type SecretReference = core.SecretReference;
export type CsiSource = core.CSIPersistentVolumeSource;
export type Container = core.Container;
export type Taint = core.Taint;
export type PodSpec = core.PodSpec;
export type PodTemplate = core.PodTemplateSpec;
export type PodVolume = core.Volume;
export type ClaimSpec = core.PersistentVolumeClaimSpec;
export type ClaimStatus = core.PersistentVolumeClaimStatus & { resizeStatus?: string };
export type VolumeSpec = core.PersistentVolumeSpec;

export interface Metadata extends meta.ObjectMeta {
  name: string;
}

/** Plain Kubernetes JSON. Treated as immutable; fields that Stowage does not know survive. */
export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Metadata;
}

/** An object as a user wrote it: only its envelope has been checked, and it may hold nulls. */
export interface RawObject extends KubeObject {
  readonly [field: string]: unknown;
}

type OwnFields<T> = Readonly<Omit<T, "apiVersion" | "kind" | "metadata">>;

interface WithSpec<Spec, Status = never> extends KubeObject {
  readonly spec: Spec;
  readonly status?: Status;
}

export type Claim = WithSpec<ClaimSpec, ClaimStatus>;
export type Volume = WithSpec<VolumeSpec, core.PersistentVolumeStatus>;
export type Pod = WithSpec<PodSpec, core.PodStatus>;
export type Node = KubeObject & OwnFields<core.Node>;
export type Namespace = KubeObject & OwnFields<core.Namespace>;
export type Event = KubeObject & OwnFields<core.Event>;
export type LimitRange = KubeObject & OwnFields<core.LimitRange>;
export type ResourceQuota = KubeObject & OwnFields<core.ResourceQuota>;

export type StorageClass = KubeObject & OwnFields<storage.StorageClass>;
export type Attachment = WithSpec<storage.VolumeAttachmentSpec, storage.VolumeAttachmentStatus>;
export type CsiDriver = WithSpec<
  storage.CSIDriverSpec & { preventPodSchedulingIfMissing?: boolean }
>;
export type CsiNode = WithSpec<Partial<storage.CSINodeSpec>>;
export type StorageCapacity = KubeObject & OwnFields<storage.CSIStorageCapacity>;

export interface AttributesClass extends KubeObject {
  readonly driverName: string;
  readonly parameters?: Labels;
}

export type Deployment = WithSpec<apps.DeploymentSpec, apps.DeploymentStatus>;
export type ReplicaSet = WithSpec<apps.ReplicaSetSpec, apps.ReplicaSetStatus>;
export type StatefulSet = WithSpec<apps.StatefulSetSpec, apps.StatefulSetStatus>;
export type DaemonSet = WithSpec<apps.DaemonSetSpec, apps.DaemonSetStatus>;
export type Job = WithSpec<batch.JobSpec, batch.JobStatus>;
export type CronJob = WithSpec<batch.CronJobSpec, batch.CronJobStatus>;

interface SnapshotProgress {
  readyToUse?: boolean;
  error?: { message?: string; time?: string };
}

export type Snapshot = WithSpec<
  {
    source?: { persistentVolumeClaimName?: string; volumeSnapshotContentName?: string };
    volumeSnapshotClassName?: string;
  },
  SnapshotProgress & {
    boundVolumeSnapshotContentName?: string;
    creationTime?: string;
    restoreSize?: string;
  }
>;

export type SnapshotContent = WithSpec<
  {
    driver?: string;
    deletionPolicy?: string;
    source?: { volumeHandle?: string; snapshotHandle?: string };
    sourceVolumeMode?: string;
    volumeSnapshotClassName?: string;
    volumeSnapshotRef?: ObjectReference;
  },
  SnapshotProgress & { snapshotHandle?: string; creationTime?: number; restoreSize?: number }
>;

export interface SnapshotClass extends KubeObject {
  readonly driver?: string;
  readonly deletionPolicy?: string;
  readonly parameters?: Labels;
}

/** Who put an object into a plan: the state, a manifest, a simulated controller, or an assumption. */
export type Origin = "stored" | "applied" | "simulated" | "assumed";
