import { type Key, keyFor, splitKey } from "../model/keys.ts";
import { is } from "../model/kinds.ts";
import { isDeleting } from "../model/metadata.ts";
import type { KubeObject } from "../model/objects.ts";
import { nextClaimStep } from "../rules/binding/claim-step.ts";
import { ALL, hasCompletedBinding, pendingPods, unboundClaims } from "../rules/indexes.ts";
import { traitsOf } from "./catalogue.ts";
import { claimFindings, pendingClaim } from "./checks/claims.ts";
import { driverFindings } from "./checks/drivers.ts";
import { podFindings } from "./checks/pods.ts";
import { unreadySnapshots } from "./checks/snapshots.ts";
import { failuresOf } from "./evidence/remaining.ts";
import { setupFindings } from "./checks/volume-setup.ts";
import type { CheckContext, Occurrence } from "./finding.ts";
import { type Finding, type IsIgnored, Merger, type WaiverOf } from "./merge.ts";
import { isBlocked } from "./blocked-objects.ts";
import { resizeBlocker } from "./resize-stalled/index.ts";
import { knownBlocker } from "./stuck-terminating/index.ts";
import { waitingClaim, waitingPod } from "./waiting/index.ts";
import * as findings from "./index.ts";

/** Whether a rule says why a stored object is stuck, so that fixing that cause would free it. */
export function isExplained(object: KubeObject, context: CheckContext): boolean {
  if (isDeleting(object)) return knownBlocker(object, context) !== undefined;
  if (is("Pod", object)) return isBlocked(object, context);
  if (!is("PersistentVolumeClaim", object)) return false;
  if (hasCompletedBinding(object)) return resizeBlocker(object, context) !== undefined;
  const onlyWaits =
    nextClaimStep(object, context).kind === "wait-for-consumer" &&
    failuresOf(object, context).length === 0;
  return onlyWaits || pendingClaim(object, context) !== undefined;
}

/** Findings of one severity are reported in this order. Checks that are not named here come last. */
const checks = new Set([
  claimFindings,
  unreadySnapshots,
  podFindings,
  setupFindings,
  findings.stuckTerminating.check,
  findings.attachmentOnDeadNode.check,
  findings.provisioningFailed.check,
  findings.attachFailed.check,
  findings.mountFailed.check,
  findings.volumeFull.check,
  findings.volumeNotWritable.check,
  findings.stuckUnexplained.check,
  driverFindings,
  findings.duplicateVolumeHandle.check,
  findings.severalDefaultClasses.check,
  findings.claimNotFound.check,
  findings.rolloutDeadlock.check,
  findings.immediateBindingAcrossZones.check,
  findings.betaTopologyLabels.check,
  findings.claimListedTwice.check,
  findings.fsGroupIgnored.check,
  findings.inTreeVolume.check,
  findings.volumeReleased.check,
  findings.unusedClaim.check,
  ...Object.values(findings).map(({ check }) => check),
]);

/** The claims and volumes whose data a finding tells the user to save. */
function dataAtRisk(
  ofChange: readonly (Occurrence | undefined)[],
  { stored }: CheckContext,
): Set<Key> {
  const atRisk = new Set(
    ofChange.flatMap((each) =>
      each && traitsOf(each.code).risksData ? [each.at.object, ...(each.related ?? [])] : [],
    ),
  );
  for (const { kind, id } of Array.from(atRisk, splitKey)) {
    const volumeName = kind === "PersistentVolumeClaim" && stored(kind, id)?.spec.volumeName;
    if (volumeName) atRisk.add(keyFor("PersistentVolume", volumeName));
  }
  return atRisk;
}

/**
 * Every finding about a settled cluster, after those that only the change itself shows. Each claim
 * or pod that is stuck ends up as some finding's object, or in its `related`.
 */
export function diagnose(
  context: CheckContext,
  ofChange: Iterable<Occurrence | undefined>,
  isIgnored: IsIgnored = () => false,
  waiverOf?: WaiverOf,
): Finding[] {
  const merger = new Merger(context, isIgnored, waiverOf);
  const changed = [...ofChange];
  merger.add(changed);
  const atRisk = dataAtRisk(changed, context);
  const isSafe = (each: Occurrence | undefined): boolean =>
    !(
      each?.severity === "note" &&
      traitsOf(each.code).offersDeletion &&
      atRisk.has(each.at.object)
    );
  for (const check of checks) merger.add([...check(context)].filter(isSafe));
  const claims = unboundClaims(context.view, ALL);
  const pods = pendingPods(context.view, ALL);
  // A warning about a claim or a pod must come before a note about the other.
  for (const isLeftStuck of [true, false]) {
    const due = (object: KubeObject): boolean =>
      context.isLeftStuck(object) === isLeftStuck && !merger.accountsFor(object);
    for (const claim of claims) if (due(claim)) merger.add([waitingClaim(claim, context)]);
    for (const pod of pods) if (due(pod)) merger.add([waitingPod(pod, context)]);
  }
  return merger.finish();
}
