import { is } from "../model/kinds.ts";
import { conditionOf, isDeleting } from "../model/metadata.ts";
import type { Claim, KubeObject, Pod, Volume } from "../model/objects.ts";
import { reclaimPolicyOf } from "../model/storage.ts";
import { hasCompletedBinding, isPending } from "../rules/indexes.ts";
import { isGrowing, isGrowthRefused, resizeConditionsOf } from "../rules/resizing.ts";

export const STUCK_AFTER_MS = 5 * 60_000;

/** A new pod's volumes, its Secrets and even its driver may still be on their way for so long. */
export const RETRIES_FOR_MS = 30_000;

function claimWaitsSince(claim: Claim): string | undefined {
  if (!hasCompletedBinding(claim)) return claim.status?.phase && claim.metadata.creationTimestamp;
  return isGrowing(claim) ? resizeConditionsOf(claim)[0]?.lastTransitionTime : undefined;
}

function podWaitsSince(pod: Pod): string | undefined {
  if (!pod.status?.phase || !isPending(pod)) return undefined;
  const { status, lastTransitionTime } = conditionOf(pod, "PodScheduled") ?? {};
  return (status === "True" && lastTransitionTime) || pod.metadata.creationTimestamp;
}

function awaitsReclaim(volume: Volume): boolean {
  return volume.status?.phase === "Released" && reclaimPolicyOf(volume) !== "Retain";
}

/** Since when a stored object has been waiting for a controller, if it is and the input tells. */
export function waitsSince(object: KubeObject): string | undefined {
  if (isDeleting(object)) return object.metadata.deletionTimestamp;
  if (is("PersistentVolumeClaim", object)) return claimWaitsSince(object);
  if (is("Pod", object)) return podWaitsSince(object);
  if (is("VolumeAttachment", object)) {
    return object.status?.attached ? undefined : object.metadata.creationTimestamp;
  }
  return is("PersistentVolume", object) && awaitsReclaim(object)
    ? (object.status?.lastPhaseTransitionTime ?? object.metadata.creationTimestamp)
    : undefined;
}

export function waitedMs(object: KubeObject, nowMs: number): number {
  const since = waitsSince(object);
  return since === undefined ? 0 : nowMs - Date.parse(since) || 0;
}

/** Whether a stored object shows that what a simulation would do to it is not happening. */
export function isLongStuck(object: KubeObject, nowMs: number): boolean {
  if (is("VolumeSnapshot", object) || is("VolumeSnapshotContent", object)) {
    if (object.status && !object.status.readyToUse) return true;
  }
  if (is("PersistentVolume", object) && awaitsReclaim(object)) return true;
  // A resizer that runs marks its claims at once.
  if (is("PersistentVolumeClaim", object) && isGrowing(object)) {
    if (isGrowthRefused(object) || resizeConditionsOf(object).length === 0) return true;
  }
  const hasFailed =
    is("VolumeAttachment", object) &&
    !object.status?.attached &&
    object.status?.attachError !== undefined;
  const failsToDetach =
    is("VolumeAttachment", object) &&
    object.status?.detachError !== undefined &&
    waitedMs(object, nowMs) > RETRIES_FOR_MS;
  return hasFailed || failsToDetach || waitedMs(object, nowMs) >= STUCK_AFTER_MS;
}
