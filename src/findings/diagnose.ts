import { is } from "../api/kinds.ts";
import { isAssumed, isDeleting } from "../api/metadata.ts";
import type { KubeObject } from "../api/objects.ts";
import { nextClaimStep } from "../rules/binding/claim-step.ts";
import { ALL, hasCompletedBinding, pendingPods, unboundClaims } from "../rules/indexes.ts";
import { betaLabels } from "./beta-labels.ts";
import { immediateAcrossZones, severalDefaults } from "./class-advice.ts";
import { strandedAttachments } from "./dead-node.ts";
import { servedSources } from "./drivers.ts";
import { duplicateHandles } from "./duplicate-handles.ts";
import type { Finding } from "./finding.ts";
import { claimLost } from "./lost.ts";
import { type IsSilenced, type Merged, Merger } from "./merge.ts";
import { pendingClaim } from "./pending-claim.ts";
import { isBlocked, pendingPod } from "./pending-pod.ts";
import { danglingTemplates, podAdvice } from "./pod-advice.ts";
import { resizeBlock, resizeStalled } from "./resize.ts";
import { rolloutDeadlocks } from "./rollout.ts";
import type { Scene } from "./scene.ts";
import { unreadySnapshots } from "./snapshots.ts";
import { releasedVolumes } from "./static-binding.ts";
import { unusedClaims } from "./unused-claims.ts";
import { stuckTerminating, sureHold } from "./stuck.ts";
import { failingAttachment, idleClaim, idlePod } from "./unexplained.ts";

/** Whether a rule says why a stored object is stuck, so that mending that cause would free it. */
export function isExplained(object: KubeObject, scene: Scene): boolean {
  if (isDeleting(object)) return sureHold(object, scene) !== undefined;
  if (is("Pod", object)) return isBlocked(object, scene);
  if (!is("PersistentVolumeClaim", object)) return false;
  if (hasCompletedBinding(object)) return resizeBlock(object, scene) !== undefined;
  return (
    nextClaimStep(object, scene).kind === "wait-for-consumer" ||
    pendingClaim(object, scene) !== undefined
  );
}

function* claimFindings(scene: Scene): Iterable<Finding | undefined> {
  for (const claim of scene.view.list("PersistentVolumeClaim")) {
    if (isDeleting(claim)) yield stuckTerminating(claim, scene);
    else if (claim.status?.phase === "Lost") yield claimLost(claim, scene);
    else if (!hasCompletedBinding(claim)) yield pendingClaim(claim, scene);
    else {
      const stalled = resizeStalled(claim, scene);
      if (stalled) yield stalled;
    }
  }
}

function* podFindings(scene: Scene): Iterable<Finding | undefined> {
  for (const pod of pendingPods(scene.view, ALL))
    if (!isDeleting(pod)) yield* pendingPod(pod, scene);
}

function* terminatingFindings(scene: Scene): Iterable<Finding | undefined> {
  for (const kind of [
    "PersistentVolume",
    "VolumeAttachment",
    "VolumeSnapshot",
    "VolumeSnapshotContent",
    "Pod",
  ] as const) {
    for (const object of scene.view.list(kind)) {
      if (isDeleting(object) && !isAssumed(object)) yield stuckTerminating(object, scene);
    }
  }
}

function* attachmentFindings(scene: Scene): Iterable<Finding | undefined> {
  for (const attachment of scene.view.list("VolumeAttachment"))
    if (!attachment.status?.attached) yield failingAttachment(attachment, scene);
}

const families = [
  claimFindings,
  unreadySnapshots,
  podFindings,
  terminatingFindings,
  strandedAttachments,
  attachmentFindings,
  servedSources,
  duplicateHandles,
  severalDefaults,
  danglingTemplates,
  rolloutDeadlocks,
  immediateAcrossZones,
  betaLabels,
  podAdvice,
  releasedVolumes,
  unusedClaims,
];

/**
 * Every finding about a settled cluster, after those that only the change itself shows. Each claim
 * or pod that is stuck ends up as some finding's object, or among its related.
 */
export function diagnose(
  scene: Scene,
  ofChange: Iterable<Finding>,
  isSilenced: IsSilenced = () => false,
): Merged[] {
  const merger = new Merger(scene, isSilenced);
  merger.add(ofChange);
  for (const family of families) merger.add(family(scene));
  const claims = unboundClaims(scene.view, ALL);
  const pods = pendingPods(scene.view, ALL);
  // A warning about a claim or a pod must come before a mere note about the other.
  for (const isHeld of [true, false]) {
    const due = (object: KubeObject): boolean =>
      scene.isHeld(object) === isHeld && !merger.accountsFor(object);
    for (const claim of claims) if (due(claim)) merger.add([idleClaim(claim, scene)]);
    for (const pod of pods) if (due(pod)) merger.add([idlePod(pod, scene)]);
  }
  return merger.finish();
}
