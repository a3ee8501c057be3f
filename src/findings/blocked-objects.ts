// What blocks a Pending pod, and what a stuck object blocks in turn.
import { idOf, type Key, keyOf } from "../model/keys.ts";
import { is } from "../model/kinds.ts";
import { isAssumed } from "../model/metadata.ts";
import type { Attachment, Claim, KubeObject, Pod } from "../model/objects.ts";
import { claimIdOf, claimIdsOf } from "../model/storage.ts";
import type { View } from "../model/view.ts";
import { waitsForConsumer } from "../rules/binding/claim-step.ts";
import {
  classOf,
  hasCompletedBinding,
  isPending,
  usersOf,
  volumeOfAttachment,
} from "../rules/indexes.ts";
import { type MountFailure, mountFailures } from "../rules/mounting.ts";
import { unboundClaimsOfSource } from "../rules/provisioning/data-source.ts";
import { workloadOf } from "./origin.ts";
import { type CheckContext, memo } from "./finding.ts";
import { type PodRequirements, podRequirementsOf } from "../rules/scheduling/node-fit.ts";
import { placements } from "../rules/scheduling/schedule.ts";
import { signatureOf } from "../rules/scheduling/rejected-nodes.ts";

function delayedClaimsOf(view: View, pod: Pod): Claim[] {
  return (pod.spec.nodeName ? [] : claimIdsOf(pod))
    .flatMap((id) => view.get("PersistentVolumeClaim", id) ?? [])
    .filter((claim) => !hasCompletedBinding(claim) && waitsForConsumer(classOf(view, claim)));
}

/** The Pending pods that use the attachment's volume, on whatever node. */
export function podsWaitingFor(view: View, attachment: Attachment): Pod[] {
  const volume = volumeOfAttachment(view, attachment);
  return usersOf(view, (volume && claimIdOf(volume)) ?? "").filter(isPending);
}

function waitersOf(view: View, object: KubeObject): KubeObject[] {
  if (is("Pod", object)) return delayedClaimsOf(view, object);
  if (is("VolumeAttachment", object)) return podsWaitingFor(view, object);
  if (is("VolumeSnapshot", object)) return unboundClaimsOfSource(view, keyOf(object));
  if (!is("PersistentVolumeClaim", object)) return [];
  return [
    ...usersOf(view, idOf(object)).filter(isPending),
    ...unboundClaimsOfSource(view, keyOf(object)),
  ];
}

/** The stuck objects and all that waits for them, except those in `followed`. Adds them to `followed`. */
export function newBlockedObjects(
  view: View,
  stuck: readonly KubeObject[],
  followed: Set<KubeObject>,
): Key[] {
  const keys: Key[] = [];
  const objects = new Set(stuck);
  for (const object of objects) {
    if (followed.has(object) || isAssumed(object)) continue;
    followed.add(object);
    keys.push(keyOf(object));
    const workload = is("Pod", object) ? workloadOf(view, object) : undefined;
    if (workload) keys.push(keyOf(workload));
    for (const waiter of waitersOf(view, object)) objects.add(waiter);
  }
  return keys;
}

/** Whether the scheduler finds no node. Pods that ask for the same share one search. */
function hasNoNode(needs: PodRequirements, context: CheckContext): boolean {
  const key = `no node ${signatureOf(needs, context.view)}`;
  return memo(context, key, () => placements(needs, context).next().done === true);
}

/** What holds a Pending pod back: its claims and mounts, or else that no node meets its requirements. */
export function podBlockers(
  pod: Pod,
  context: CheckContext,
): { failures: readonly MountFailure[]; unschedulable?: PodRequirements } {
  if (pod.spec.nodeName) return { failures: mountFailures(pod, context) };
  const needs = podRequirementsOf(pod, context);
  const { failures } = needs;
  return failures.length === 0 && hasNoNode(needs, context)
    ? { failures, unschedulable: needs }
    : { failures };
}

/**
 * What the pod's bound volumes ask, if no node would suit those even once its other claims are fixed.
 * The scheduler never gets that far, so the second fault would show only after the first is gone.
 */
export function hiddenByClaims(pod: Pod, context: CheckContext): PodRequirements | undefined {
  if (pod.spec.nodeName || context.view.coverage("Node") === "unknown") return undefined;
  const whole = podRequirementsOf(pod, context);
  const uses = whole.uses.filter(({ volume }) => volume);
  const isAboutClaims = whole.failures.every(({ kind }) => kind.startsWith("claim-"));
  if (!isAboutClaims || !uses.some(({ volume }) => volume?.spec.nodeAffinity)) return undefined;
  const needs = { ...whole, uses, delayed: [], failures: [] };
  return hasNoNode(needs, context) && !context.isAutoscaled() ? needs : undefined;
}

/** Whether a rule blocks the pod, whether the cause is in the pod or in another object. */
export function isBlocked(pod: Pod, context: CheckContext): boolean {
  const { failures, unschedulable } = podBlockers(pod, context);
  return unschedulable !== undefined || failures.some(({ kind }) => kind !== "unattached");
}
