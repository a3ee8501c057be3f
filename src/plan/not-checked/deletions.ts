// Changes that may delete data, where the input does not show the object that holds it.
import { preventsPruning, pruneResult } from "../../ecosystem/deployers/deployers.ts";
import { CHECK_HINT } from "../../engine/simulation/assumptions.ts";
import { PARTIAL_STATE_FIX } from "../../findings/not-checked/index.ts";
import { lacksAllClaims } from "../../findings/simulated.ts";
import { valueAt } from "../../model/json.ts";
import { describe, idOf, keyOf, siblingId } from "../../model/keys.ts";
import { is, kindOf } from "../../model/kinds.ts";
import type { KubeObject, RawObject, StatefulSet } from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { replicasOf } from "../../rules/workloads/rollout.ts";
import { deletesClaims } from "../../rules/workloads/stateful-set.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { decodeManifest, type PlanObjects } from "../input/inputs.ts";
import { earlierVersion } from "./earlier-version.ts";

/** Whether data would be deleted if the object exists. `next` is undefined if it is deleted. */
function mayDeleteData(last: KubeObject, next: KubeObject | undefined, release: Release): boolean {
  if (is("VolumeSnapshotContent", last)) return !next && last.spec.deletionPolicy === "Delete";
  if (!is("StatefulSet", last))
    return !next && (is("PersistentVolumeClaim", last) || is("VolumeSnapshot", last));
  if (!last.spec.volumeClaimTemplates?.length) return false;
  if (!next || !is("StatefulSet", next)) return deletesClaims(last, "whenDeleted", release);
  return replicasOf(next) < replicasOf(last) && deletesClaims(next, "whenScaled", release);
}

/**
 * The previous manifests of a kind that the state shows, without saying that it shows all, and that
 * it lacks. Jobs and pods may have ended.
 */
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

function noteUnlistedPrevious({ cluster, deployers }: ChangeRecord, objects: PlanObjects): void {
  for (const last of unlistedPrevious(cluster, objects).map(decodeManifest)) {
    const manifest = objects.byKey.apply.get(keyOf(last));
    const [deployer, applied] = [deployers.of(last), manifest && decodeManifest(manifest)];
    const next = applied && preventsPruning(deployer, applied) ? applied : undefined;
    if (!mayDeleteData(last, next, cluster.release)) continue;
    if (!next && pruneResult(deployer, last, last).kind === "kept") continue;
    const message = `${describe(last)} is ${next ? "scaled down" : "dropped"}, but the state does not show it`;
    cluster.assumptions.notChecked(keyOf(last), message, {
      cause:
        "The previous manifests have it, and the state may show only some objects of its kind. If it does exist, the change may delete its data.",
      fix: PARTIAL_STATE_FIX,
    });
  }
}

/** One with no replicas still has the claims of those that it once had, unless they went with them. */
function mayHaveUnseenClaims(set: StatefulSet, cluster: SimulatedCluster): boolean {
  const { store, beforeChange, release } = cluster;
  const coverage = store.coverage("PersistentVolumeClaim", set.metadata.namespace);
  return replicasOf(set) === 0
    ? coverage === "unknown" && !deletesClaims(set, "whenScaled", release)
    : coverage !== "complete" && lacksAllClaims(set, beforeChange, release);
}

function noteUnseenClaims({ cluster, remover }: ChangeRecord): void {
  for (const set of cluster.beforeChange.list("StatefulSet")) {
    const [removal, now] = [remover.causeOf(set), cluster.store.get("StatefulSet", idOf(set))];
    const next = removal ? undefined : now;
    if (!mayDeleteData(set, next, cluster.release) || !mayHaveUnseenClaims(set, cluster)) continue;
    const message = `${describe(set)} is ${next ? "scaled down" : "deleted"}, and the input does not show the claims that go with its replicas`;
    cluster.assumptions.notChecked(keyOf(set), message, {
      cause: `${removal ? `It is deleted because ${removal.because}. ` : ""}Its retention policy has ${next ? "whenScaled" : "whenDeleted"}: Delete.`,
      fix: `${CHECK_HINT} which there are.`,
    });
  }
}

function noteSnapshotContents({ cluster, remover }: ChangeRecord): void {
  const reported = new Set(
    remover
      .deletedSnapshots()
      .map(({ snapshot }) => snapshot.status?.boundVolumeSnapshotContentName),
  );
  for (const content of cluster.beforeChange.list("VolumeSnapshotContent")) {
    const removal = remover.causeOf(content);
    if (!removal || content.spec.deletionPolicy !== "Delete" || reported.has(content.metadata.name))
      continue;
    const message = `${describe(content)} is deleted, and its deletionPolicy Delete may delete the snapshot with it`;
    cluster.assumptions.notChecked(keyOf(content), message, {
      cause: `It is deleted because ${removal.because}.`,
      fix: "first set its deletionPolicy to Retain.",
    });
  }
}

const scalerKinds: ReadonlySet<string> = new Set(["HorizontalPodAutoscaler", "ScaledObject"]);

function minReplicasOf(scaler: RawObject): number {
  const isKeda = scaler.kind === "ScaledObject";
  const written = valueAt(scaler, ["spec", isKeda ? "minReplicaCount" : "minReplicas"]);
  return Number(written ?? (isKeda ? 0 : 1));
}

/** An autoscaler is not modelled, and may scale a StatefulSet down further than before. */
function noteAutoscalers({ cluster }: ChangeRecord, objects: PlanObjects): void {
  for (const scaler of objects.apply) {
    const target = (field: string): unknown => valueAt(scaler, ["spec", "scaleTargetRef", field]);
    if (!scalerKinds.has(scaler.kind) || target("kind") !== "StatefulSet") continue;
    const id = siblingId(scaler, String(target("name")));
    const [old, set] = [cluster.beforeChange, cluster.store].map((each) =>
      each.get("StatefulSet", id),
    );
    if (!old || !set) continue;
    const [earlier, replicas] = [earlierVersion(keyOf(scaler), objects), minReplicasOf(scaler)];
    const scaled = (count: number): StatefulSet => ({
      ...set,
      spec: { ...set.spec, replicas: count },
    });
    const before = scaled(earlier ? minReplicasOf(earlier) : replicasOf(old));
    if (!mayDeleteData(before, scaled(replicas), cluster.release)) continue;
    const message = `${scaler.kind} ${scaler.metadata.name} may now scale ${describe(set)} down to ${replicas}`;
    cluster.assumptions.notChecked(keyOf(scaler), message, {
      cause:
        "The StatefulSet has whenScaled: Delete, so the claims of the replicas that go are deleted.",
      fix: "set whenScaled to Retain, or keep the old minimum.",
    });
  }
}

export function noteUnseenDeletions(record: ChangeRecord, objects: PlanObjects): void {
  noteUnlistedPrevious(record, objects);
  noteUnseenClaims(record);
  noteSnapshotContents(record);
  noteAutoscalers(record, objects);
}
