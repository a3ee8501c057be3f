/**
 * A bound claim grows in two stages when its request is raised. The driver's resizer grows the
 * disk, and updates the volume. Then the kubelet grows the file system, which it can do only where
 * a pod mounts it. The claim's status.capacity changes last, so it shows what a pod can really use.
 *
 * Upstream: expandAndRecover in external-resizer pkg/controller/expand_and_recover.go
 */
import { knownDriver } from "../model/drivers.ts";
import { annotationOf, conditionOf } from "../model/metadata.ts";
import { annotation } from "../model/names.ts";
import type { Claim, ClaimStatus, Volume } from "../model/objects.ts";
import { bytesOf } from "../model/quantity.ts";
import { pluginOf, pluginStatus } from "../model/release/plugins.ts";
import type { Release } from "../model/release/release.ts";
import { capacityBytes, capacityOf, isBound, requestBytes, requestOf } from "../model/storage.ts";
import type { Context } from "./context.ts";
import { type CsiView, csiViewOf } from "./csi-volume.ts";
import { knownVolumeOf, volumeOf } from "./indexes.ts";

/** What must happen next for a claim to reach the size that it requests. */
export type ResizeStep =
  | { readonly kind: "none" | "unknown" }
  /** The disk must grow: through `csi`, or else through an in-tree plugin. */
  | { readonly kind: "controller"; readonly volume: Volume; readonly csi?: CsiView }
  /** The disk has grown, and a node that mounts it must grow the file system. */
  | { readonly kind: "node"; readonly volume: Volume }
  | { readonly kind: "cannot"; readonly volume: Volume; readonly by: string };

export function isGrowing(claim: Claim): boolean {
  const capacity = claim.status?.capacity?.storage;
  if (capacity === undefined || capacity === requestOf(claim)) return false;
  return isBound(claim) && requestBytes(claim) > bytesOf(capacity);
}

function awaitsNode(claim: Claim, volume: Volume): boolean {
  const isPending = conditionOf(claim, "FileSystemResizePending") !== undefined;
  return isPending || annotationOf(volume, annotation.preResizeCapacity) !== undefined;
}

export function nextResizeStep(claim: Claim, { view, release }: Context): ResizeStep {
  if (!isGrowing(claim)) return { kind: "none" };
  const volume = volumeOf(view, claim);
  if (!volume) return { kind: "unknown" };
  if (capacityBytes(volume) >= requestBytes(claim) && awaitsNode(claim, volume))
    return { kind: "node", volume };
  const csi = csiViewOf(volume, release);
  const by =
    csi?.csi.driver ??
    annotationOf(volume, annotation.provisionedBy) ??
    pluginOf(volume.spec) ??
    "";
  const can = csi
    ? knownDriver(by)?.expansion !== false
    : !knownVolumeOf(view, claim) ||
      volume.spec.flexVolume ||
      pluginStatus(pluginOf(volume.spec) ?? "", release)?.expandable;
  return can ? { kind: "controller", volume, csi } : { kind: "cannot", volume, by };
}

const resizeConditions: ReadonlySet<string> = new Set([
  "Resizing",
  "FileSystemResizePending",
  "ControllerResizeError",
  "NodeResizeError",
]);

export function resizeConditionsOf(claim: Claim): NonNullable<ClaimStatus["conditions"]> {
  return (claim.status?.conditions ?? []).filter(({ type }) => resizeConditions.has(type));
}

export function hasResizeError(claim: Claim): boolean {
  return conditionOf(claim, "ControllerResizeError") !== undefined;
}

/** The driver has said that it will never reach the size that is requested. */
export function isGrowthRefused({ status }: Claim): boolean {
  return /Infeasible|Failed/.test(
    status?.allocatedResourceStatuses?.storage ?? status?.resizeStatus ?? "",
  );
}

function withConditions(
  claim: Claim,
  added: NonNullable<ClaimStatus["conditions"]>,
  fields: ClaimStatus,
): Claim {
  const kept = (claim.status?.conditions ?? []).filter(({ type }) => !resizeConditions.has(type));
  const conditions = kept.length + added.length > 0 ? [...kept, ...added] : undefined;
  return { ...claim, status: { ...claim.status, ...fields, conditions } };
}

const stages = {
  controller: {
    condition: "Resizing",
    status: "ControllerResizeInProgress",
    oldStatus: "ControllerExpansionInProgress",
  },
  node: {
    condition: "FileSystemResizePending",
    status: "NodeResizePending",
    oldStatus: "NodeExpansionPending",
  },
} as const;

/** The claim's status while it waits for a stage. Unchanged, it is the same reference. */
export function atResizeStage(
  claim: Claim,
  stage: keyof typeof stages,
  time: string,
  release: Release,
): Claim {
  const { condition, status, oldStatus } = stages[stage];
  if (conditionOf(claim, condition)) return claim;
  const progress = release.has("allocatedResourceStatuses")
    ? { allocatedResourceStatuses: { storage: status } }
    : { resizeStatus: oldStatus };
  const tracked = release.enabled("RecoverVolumeExpansionFailure") && {
    allocatedResources: { storage: requestOf(claim) },
    ...progress,
  };
  return withConditions(
    claim,
    [{ type: condition, status: "True", lastTransitionTime: time }],
    tracked || {},
  );
}

/**
 * The claim's status while its disk grows. A lowered request takes effect only once the driver has
 * refused the larger size, since until then it may still be working on that.
 */
export function withResizeStarted(claim: Claim, time: string, release: Release): Claim {
  const started = atResizeStage(claim, "controller", time, release);
  if (!release.enabled("RecoverVolumeExpansionFailure")) return started;
  const { allocatedResources, allocatedResourceStatuses } = claim.status ?? {};
  const allocated = allocatedResources?.storage ?? "0";
  const isInProgress =
    allocatedResourceStatuses?.storage === stages.controller.status && !hasResizeError(claim);
  const storage =
    isInProgress && bytesOf(allocated) > requestBytes(claim) ? allocated : requestOf(claim);
  if (storage === started.status?.allocatedResources?.storage) return started;
  const progress = allocatedResourceStatuses && {
    allocatedResourceStatuses: { storage: stages.controller.status },
  };
  return {
    ...started,
    status: { ...started.status, allocatedResources: { storage }, ...progress },
  };
}

/** The size that the driver is asked for, after `withResizeStarted`. */
export function resizeTargetBytes(claim: Claim, release: Release): bigint {
  const allocated = claim.status?.allocatedResources?.storage;
  return allocated && release.enabled("RecoverVolumeExpansionFailure")
    ? bytesOf(allocated)
    : requestBytes(claim);
}

/** The claim's status after a driver has refused to grow its disk. Unchanged, it is the same reference. */
export function withResizeError(
  claim: Claim,
  message: string,
  isInfeasible: boolean,
  time: string,
): Claim {
  const type = "ControllerResizeError";
  const conditions = resizeConditionsOf(claim);
  const stage = claim.status?.allocatedResourceStatuses?.storage;
  const next = stage && (isInfeasible ? "ControllerResizeInfeasible" : stages.controller.status);
  if (next === stage && conditions.some((each) => each.type === type && each.message === message))
    return claim;
  return withConditions(
    claim,
    [
      ...conditions.filter((each) => each.type !== type),
      { type, status: "True", message, lastTransitionTime: time },
    ],
    next ? { allocatedResourceStatuses: { storage: next } } : {},
  );
}

/** The claim's status once it has the volume's size. */
export function resized(claim: Claim, volume: Volume): Claim {
  return withConditions(claim, [], {
    capacity: { storage: capacityOf(volume) },
    allocatedResourceStatuses: undefined,
    resizeStatus: undefined,
  });
}
