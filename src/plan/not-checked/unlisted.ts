// The previous manifests say that an object exists, and a state that may be partial does not show it.
import { pruneResult } from "../../ecosystem/deployers/deployers.ts";
import { PARTIAL_STATE_FIX } from "../../findings/not-checked/index.ts";
import { describe, idOf, keyOf } from "../../model/keys.ts";
import { is, kindOf } from "../../model/kinds.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { replicasOf } from "../../rules/workloads/rollout.ts";
import { deletesClaims } from "../../rules/workloads/stateful-set.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { decodeManifest, type PlanObjects } from "../input/inputs.ts";

/** Those of a kind that the state shows, without saying that it shows all. Jobs and pods may have ended. */
export function unlistedPrevious(
  { store, beforeChange }: SimulatedCluster,
  { previous = [] }: PlanObjects,
): RawObject[] {
  return previous.filter(
    (each) =>
      !is("Job", each) &&
      !is("Pod", each) &&
      store.coverage(kindOf(each), each.metadata.namespace) === "shown" &&
      !beforeChange.get(kindOf(each), idOf(each)),
  );
}

/** Whether data would be deleted if the object exists. `next` is undefined if it is pruned. */
function mayDeleteData(last: KubeObject, next: KubeObject | undefined, release: Release): boolean {
  if (is("VolumeSnapshotContent", last)) return !next && last.spec.deletionPolicy === "Delete";
  if (!is("StatefulSet", last))
    return !next && (is("PersistentVolumeClaim", last) || is("VolumeSnapshot", last));
  if (!last.spec.volumeClaimTemplates?.length) return false;
  if (!next || !is("StatefulSet", next)) return deletesClaims(last, "whenDeleted", release);
  return replicasOf(next) < replicasOf(last) && deletesClaims(next, "whenScaled", release);
}

export function noteUnlistedPrevious(
  { cluster, deployers }: ChangeRecord,
  objects: PlanObjects,
): void {
  for (const manifest of unlistedPrevious(cluster, objects)) {
    const [last, next] = [decodeManifest(manifest), objects.byKey.apply.get(keyOf(manifest))];
    if (!mayDeleteData(last, next && decodeManifest(next), cluster.release)) continue;
    if (!next && pruneResult(deployers.of(last), last, last).kind === "kept") continue;
    const message = `${describe(last)} is ${next ? "scaled down" : "dropped"}, but the state does not show it`;
    cluster.assumptions.notChecked(keyOf(last), message, {
      cause:
        "The previous manifests have it, and the state may show only some objects of its kind. If it does exist, the change may delete its data.",
      fix: PARTIAL_STATE_FIX,
    });
  }
}
