import { idOf, type Key } from "../../model/keys.ts";
import { kindOf } from "../../model/kinds.ts";
import { isAssumed, timestamp } from "../../model/metadata.ts";
import type { Claim, KubeObject, Node, Pod, Volume } from "../../model/objects.ts";
import { claimIdsOf } from "../../model/storage.ts";
import { getByKey } from "../../model/view.ts";
import { mismatchReasons } from "../../rules/binding/fit.ts";
import { provisionerOf, provisions } from "../../rules/binding/provisioner.ts";
import { classOf } from "../../rules/indexes.ts";
import { provisionFailureOn } from "../../rules/scheduling/delayed-binding.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import type { SimulationState } from "./state.ts";

/** A free volume that a claim takes. If the scheduler picked it, then for this pod on this node. */
export interface Match {
  readonly claim: Claim;
  readonly volume: Volume;
  readonly pod?: Pod;
  readonly node?: Node;
}

/** What has to be applied before the claim can be provisioned, besides its class. */
function prerequisitesOf({ claim, pod, node }: Match, cluster: SimulationState): KubeObject[] {
  const { store, diagnostics } = cluster;
  const manifestOf = (object: KubeObject, owner: Key | undefined): KubeObject =>
    (owner && cluster.originOf(object) === "simulated" && getByKey(store, owner)) || object;
  const ofClaim = (each: Claim): KubeObject => manifestOf(each, diagnostics.definedBy(each));
  if (!pod || !node) return [ofClaim(claim)];
  const claims = claimIdsOf(pod).flatMap((id) => store.get("PersistentVolumeClaim", id) ?? []);
  return [
    manifestOf(pod, ownerOf(pod)),
    ...claims.map(ofClaim),
    ...(isAssumed(node) ? [] : [node]),
  ];
}

/**
 * Whether the change lets the claim be provisioned before it writes the volume. A plan's controllers
 * wait for the last write, but those of Kubernetes do not.
 */
export function couldBeProvisionedFirst(
  match: Match,
  writtenMs: number,
  cluster: SimulationState,
): boolean {
  const { claim, volume, node } = match;
  const { store, beforeChange, release } = cluster;
  const storageClass = classOf(store, claim);
  if (!storageClass || isAssumed(storageClass)) return false;
  if (!provisions(provisionerOf(storageClass, release))) return false;
  // The scheduler's choice to provision is final. The binder's counts only once a disk is made.
  const isPossible = node
    ? !provisionFailureOn({ claim, storageClass }, node, cluster)
    : cluster.hasDrivers && !claim.spec.selector;
  if (!isPossible) return false;
  const stored = beforeChange.get("PersistentVolume", volume.metadata.name);
  if (stored && mismatchReasons(claim, stored, release, node).length === 0) return false;
  const needed = [storageClass, ...prerequisitesOf(match, cluster)];
  const written = timestamp(writtenMs);
  const isNew = (object: KubeObject): boolean => {
    const earlier = beforeChange.get(kindOf(object), idOf(object));
    return !earlier || earlier.metadata.uid !== object.metadata.uid;
  };
  const added = needed.filter(isNew);
  return (
    added.length > 0 && added.every(({ metadata }) => (metadata.creationTimestamp ?? "") < written)
  );
}
