// A plan makes up names for what it assumes or simulates. No finding may show them as facts.
import { idOf } from "../model/keys.ts";
import { hasMadeUpName, isAssumed } from "../model/metadata.ts";
import { ASSUMED_DEFAULT } from "../model/names.ts";
import type { Claim, Pod, StatefulSet, Volume } from "../model/objects.ts";
import type { Release } from "../model/release/release.ts";
import { classNameOf, isBound, isFinished, isRunning } from "../model/storage.ts";
import { index, type View } from "../model/view.ts";
import { ALL, podsOfClaim } from "../rules/indexes.ts";
import { claimsFor, ordinalsOf } from "../rules/workloads/stateful-set.ts";
import { type CheckContext, memo } from "./finding.ts";

/** Whether the volume exists only in the plan, so that a command cannot name it. */
export function isSimulated(volume: Volume, context: Pick<CheckContext, "originOf">): boolean {
  return isAssumed(volume) || context.originOf(volume) === "simulated";
}

/**
 * Whether a claim from before the change may hold data. One that only the previous manifests show
 * may be bound though the plan could not bind it: its pod, node or class may be missing from the input.
 */
export function mayHoldData(
  claim: Claim,
  { view, stored }: Pick<CheckContext, "view" | "stored">,
): boolean {
  return (
    isBound(claim) ||
    (!stored("PersistentVolumeClaim", idOf(claim)) &&
      view.coverage("PersistentVolumeClaim", claim.metadata.namespace) === "unknown")
  );
}

/** Whether a StatefulSet has replicas with claims, and the input does not show even its first replica's. */
export function lacksAllClaims(
  set: StatefulSet,
  view: Pick<View, "get">,
  release: Release,
): boolean {
  const { start, end } = ordinalsOf(set, release);
  const claims = claimsFor(set, start).map((each) => view.get("PersistentVolumeClaim", idOf(each)));
  return end > start && claims.length > 0 && claims.every((each) => !each || isAssumed(each));
}

/** `volume v`, or words that do not name one which the plan has made. */
export function volumeText(volume: Volume, context: Pick<CheckContext, "originOf">): string {
  return isSimulated(volume, context)
    ? `the volume of claim ${volume.spec.claimRef?.name}`
    : `volume ${volume.metadata.name}`;
}

export const realNodes = index("Node", (node) => (isAssumed(node) ? [] : [ALL]));

export function isAssumedNode(view: View, name: string | undefined): boolean {
  const node = view.get("Node", name ?? "");
  return node !== undefined && isAssumed(node);
}

export function isMadeUpNode(view: View, name: string): boolean {
  const node = view.get("Node", name);
  return node !== undefined && hasMadeUpName(node);
}

export function nodeText(view: View, name: string | undefined, otherwise: string): string {
  return name === undefined || isAssumedNode(view, name) ? otherwise : name;
}

/** Whether the claim got a default class that is only assumed. */
export function hasAssumedDefault(claim: Claim): boolean {
  return classNameOf(claim) === ASSUMED_DEFAULT;
}

/** `class "fast"`, `the default class`, `no class`. */
export function classText(claim: Claim): string {
  if (hasAssumedDefault(claim)) return "the default class";
  return classNameOf(claim) ? `class "${classNameOf(claim)}"` : "no class";
}

/** A plan ends a Job's pod at once, so only a pod that the state shows as finished counts. */
function hadFinished(pod: Pod, { stored }: CheckContext): boolean {
  const was = isFinished(pod) ? stored("Pod", idOf(pod)) : undefined;
  return was !== undefined && isFinished(was);
}

/** The pods that use the claim, or will. */
export function activeUsers(claimId: string, context: CheckContext): Pod[] {
  return podsOfClaim(context.view, claimId).filter((pod) => !hadFinished(pod, context));
}

/** This very pod as the state had it, and not an earlier one of its name. */
export function storedPod(pod: Pod, { stored }: CheckContext): Pod | undefined {
  const was = stored("Pod", idOf(pod));
  return was?.metadata.uid === pod.metadata.uid ? was : undefined;
}

/** Whether the state shows this very pod Running, which outranks the model. */
export function isSeenRunning(pod: Pod, context: CheckContext): boolean {
  const was = context.upgradedFrom ? undefined : storedPod(pod, context);
  return was !== undefined && isRunning(was);
}

/** The pods that have volumes and run, or will. */
export function activePods(context: CheckContext): Pod[] {
  return memo(context, "active pods", () =>
    [...context.view.list("Pod")].filter((pod) => pod.spec.volumes && !hadFinished(pod, context)),
  );
}
