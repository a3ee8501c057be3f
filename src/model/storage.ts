import { type Id, siblingId, idFor } from "./keys.ts";
import { annotationOf } from "./metadata.ts";
import { annotation } from "./names.ts";
import type {
  Claim,
  ClaimSpec,
  Container,
  KubeObject,
  NodeSelectorTerm,
  Pod,
  PodSpec,
  PodVolume,
  Volume,
} from "./objects.ts";
import { bytesOf } from "./quantity.ts";

/** The class of a claim or volume, or `""`. The beta annotation overrides the field. */
export function classNameOf(object: Claim | Volume): string {
  return annotationOf(object, annotation.betaClass) ?? object.spec.storageClassName ?? "";
}

/** Whether a claim leaves its class open, so that the default applies. `""` does not. */
export function namesNoClass(claim: Claim): boolean {
  return (
    claim.spec.storageClassName === undefined &&
    annotationOf(claim, annotation.betaClass) === undefined
  );
}

export function sizeIn({ resources }: ClaimSpec): string {
  return resources?.requests?.storage ?? "0";
}

export function requestOf(claim: Claim): string {
  return sizeIn(claim.spec);
}

/** A limit below the new request is raised to it. */
export function withSize(spec: ClaimSpec, storage: string): ClaimSpec {
  const { resources } = spec;
  const isAboveLimit = bytesOf(storage) > bytesOf(resources?.limits?.storage ?? storage);
  const limits = isAboveLimit ? { ...resources?.limits, storage } : resources?.limits;
  return { ...spec, resources: { limits, requests: { ...resources?.requests, storage } } };
}

export function capacityOf(volume: Volume): string {
  return volume.spec.capacity?.storage ?? "0";
}

export function requestBytes(claim: Claim): bigint {
  return bytesOf(requestOf(claim));
}

/** What the claim has been given, which lags behind its request while it grows. */
export function grantedBytes(claim: Claim): bigint {
  return bytesOf(claim.status?.capacity?.storage ?? "0");
}

export function capacityBytes(volume: Volume): bigint {
  return bytesOf(capacityOf(volume));
}

export function volumeModeOf(object: Claim | Volume): string {
  return object.spec.volumeMode ?? "Filesystem";
}

export function reclaimPolicyOf(volume: Volume): string {
  return volume.spec.persistentVolumeReclaimPolicy ?? "Retain";
}

/** The terms of which a node must meet one to reach the volume. Undefined if any node can. */
export function affinityTermsOf(
  volume: Pick<Volume, "spec"> | undefined,
): readonly NodeSelectorTerm[] | undefined {
  return volume?.spec.nodeAffinity?.required?.nodeSelectorTerms;
}

/** As `affinityTermsOf`, but empty if any node can. */
export function affinityOf(volume: Pick<Volume, "spec"> | undefined): readonly NodeSelectorTerm[] {
  return affinityTermsOf(volume) ?? [];
}

export function isBound(claim: Claim): boolean {
  return claim.status?.phase === "Bound";
}

/** The claim that a volume is bound to or reserved for. */
export function claimIdOf(volume: Volume): Id | undefined {
  const ref = volume.spec.claimRef;
  return ref && idFor(ref.namespace, ref.name ?? "");
}

/** What a provisioner calls the volume that it makes for a claim. */
export function volumeNameFor({ metadata: { uid, namespace, name } }: Claim): string {
  return `pvc-${uid ?? `${namespace}-${name}`}`;
}

/** Sources that the kubelet fills by itself, with no disk or driver behind them. */
export function isLocalEphemeral(source: PodVolume): boolean {
  return Boolean(
    source.projected ?? source.configMap ?? source.secret ?? source.emptyDir ?? source.downwardAPI,
  );
}

/** Whether it is a claim, or an inline disk or share. */
export function isStorage(source: PodVolume): boolean {
  return !isLocalEphemeral(source) && !source.hostPath;
}

/** The claim behind one of a pod's volumes: the one it names, or the ephemeral one made for it. */
export function claimNameOf(pod: KubeObject, volume: PodVolume): string | undefined {
  if (volume.ephemeral) return `${pod.metadata.name}-${volume.name}`;
  return volume.persistentVolumeClaim?.claimName;
}

/** The claims that a pod uses, each once. */
export function claimIdsOf(pod: KubeObject & { readonly spec: PodSpec }): Id[] {
  const ids: Id[] = [];
  for (const volume of pod.spec.volumes ?? []) {
    const name = claimNameOf(pod, volume);
    if (name === undefined) continue;
    const id = siblingId(pod, name);
    if (!ids.includes(id)) ids.push(id);
  }
  return ids;
}

/** In the order in which they start. A pod in a state that was written by hand may have none. */
export function containersOf({ spec }: Pick<Pod, "spec">): Container[] {
  return [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
}

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

export function isRunning(pod: Pod): boolean {
  return pod.status?.phase === "Running";
}

/** The beta annotation overrides the field. */
export function mountOptionsOf(volume: Volume): string[] {
  const annotated = annotationOf(volume, annotation.betaMountOptions);
  return annotated?.split(",").map((option) => option.trim()) ?? volume.spec.mountOptions ?? [];
}

/** Whether a provisioner made the volume. */
export function isProvisioned(volume: Volume): boolean {
  return annotationOf(volume, annotation.provisionedBy) !== undefined;
}

/** The attributes classes that a claim wants, has or is moving to. */
export function attributesClassesOf({ spec, status }: Claim): string[] {
  return [
    spec.volumeAttributesClassName,
    status?.currentVolumeAttributesClassName,
    status?.modifyVolumeStatus?.targetVolumeAttributesClassName,
  ].flatMap((name) => name || []);
}
