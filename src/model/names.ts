/** Well-known labels, annotations, finalizers and other names. */

export const label = {
  hostname: "kubernetes.io/hostname",
  zone: "topology.kubernetes.io/zone",
  region: "topology.kubernetes.io/region",
  betaZone: "failure-domain.beta.kubernetes.io/zone",
  betaRegion: "failure-domain.beta.kubernetes.io/region",
  podTemplateHash: "pod-template-hash",
} as const;

/** The GA label that replaces each beta one. */
export const gaLabels: ReadonlyMap<string, string> = new Map([
  [label.betaZone, label.zone],
  [label.betaRegion, label.region],
]);

export const annotation = {
  defaultClass: "storageclass.kubernetes.io/is-default-class",
  betaDefaultClass: "storageclass.beta.kubernetes.io/is-default-class",
  betaClass: "volume.beta.kubernetes.io/storage-class",
  betaMountOptions: "volume.beta.kubernetes.io/mount-options",
  bindCompleted: "pv.kubernetes.io/bind-completed",
  boundByController: "pv.kubernetes.io/bound-by-controller",
  provisionedBy: "pv.kubernetes.io/provisioned-by",
  migratedTo: "pv.kubernetes.io/migrated-to",
  provisioner: "volume.kubernetes.io/storage-provisioner",
  betaProvisioner: "volume.beta.kubernetes.io/storage-provisioner",
  selectedNode: "volume.kubernetes.io/selected-node",
  resizer: "volume.kubernetes.io/storage-resizer",
  preResizeCapacity: "volume.alpha.kubernetes.io/pre-resize-capacity",
  migratedPlugins: "storage.alpha.kubernetes.io/migrated-plugins",
  controllerAttaches: "volumes.kubernetes.io/controller-managed-attach-detach",
  attachmentNodeId: "csi.alpha.kubernetes.io/node-id",
  defaultSnapshotClass: "snapshot.storage.kubernetes.io/is-default-class",
  allowModeChange: "snapshot.storage.kubernetes.io/allow-volume-mode-change",
  lastApplied: "kubectl.kubernetes.io/last-applied-configuration",
  deletionSecretName: "volume.kubernetes.io/provisioner-deletion-secret-name",
  deletionSecretNamespace: "volume.kubernetes.io/provisioner-deletion-secret-namespace",
  mirrorPod: "kubernetes.io/config.mirror",
  /** On a pod that Stowage made: the fingerprint of its template. */
  template: "stowage.dev/template",
  /** On an object that a plan only assumes to exist. Its value is the name made up for it, if any. */
  assumed: "stowage.dev/assumed",
  /** Comma-separated finding codes that are not reported for this object. */
  ignore: "stowage.dev/ignore",
  /** The uid of a move's journal, on what it has changed or made. */
  move: "stowage.dev/move",
} as const;

export const finalizer = {
  claimProtection: "kubernetes.io/pvc-protection",
  volumeProtection: "kubernetes.io/pv-protection",
  attributesClassProtection: "kubernetes.io/vac-protection",
  inTreeDeletion: "kubernetes.io/pv-controller",
  snapshotBound: "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection",
  snapshotSource: "snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection",
  claimAsSnapshotSource: "snapshot.storage.kubernetes.io/pvc-as-source-protection",
  snapshotContent: "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection",
  csiDeletion: "external-provisioner.volume.kubernetes.io/finalizer",
} as const;

export const taint = {
  outOfService: "node.kubernetes.io/out-of-service",
  unschedulable: "node.kubernetes.io/unschedulable",
} as const;

/** The provisioner of a class whose volumes are all made by hand. */
export const NO_PROVISIONER = "kubernetes.io/no-provisioner";

/** The calls that carry secrets, by the names that a StorageClass's parameters give them. */
export const volumeSecretUses = [
  "provisioner",
  "controller-publish",
  "node-stage",
  "node-publish",
  "controller-expand",
  "node-expand",
  "controller-modify",
] as const;

/** Those, and the one of a VolumeSnapshotClass. */
export const secretUses = [...volumeSecretUses, "snapshotter"] as const;
export type SecretUse = (typeof secretUses)[number];

/** The default class that a plan assumes. No real class can have this name. */
export const ASSUMED_DEFAULT = "(default)";

/** The files that kustomize looks for in a folder. */
export const kustomizationNames = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
