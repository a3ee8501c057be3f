// Data that the plan keeps only because of what it took the deployer to be.
import {
  applyMethod,
  type Deployer,
  deployers as allDeployers,
  preventsPruning,
  pruneResult,
} from "../../ecosystem/deployers/deployers.ts";
import { diskFate } from "../../findings/disk-fate.ts";
import type { Occurrence } from "../../findings/finding.ts";
import { mayBePruned, prunedIfTrackedByLabel } from "../../findings/may-be-pruned/index.ts";
import { mayHoldData } from "../../findings/simulated.ts";
import { keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import { volumeOf } from "../../rules/indexes.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { decodeManifest, type PlanObjects } from "../input/inputs.ts";
import { labelledClaims } from "./label-tracking.ts";
import { mayManageStorage } from "../../ecosystem/unknown-kinds.ts";

/** Whether deleting the object could delete data. */
function holdsData(object: KubeObject, cluster: SimulatedCluster): boolean {
  const { store, release } = cluster;
  if (is("PersistentVolumeClaim", object))
    return (
      mayHoldData(object, cluster.checkContext()) &&
      diskFate(volumeOf(store, object), release) !== "kept"
    );
  if (is("StatefulSet", object))
    return object.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted === "Delete";
  return is("Namespace", object);
}

export function* deployerDoubts(
  { cluster, deployers, remover, kept }: ChangeRecord,
  { previous = [], apply, byKey }: PlanObjects,
): Iterable<Occurrence> {
  /** The object as it was, if the change leaves it in place. */
  const survivor = (manifest: RawObject): KubeObject | undefined => {
    const key = keyOf(manifest);
    const isLeft = !remover.removalOf(key) && getByKey(cluster.store, key);
    return isLeft ? getByKey(cluster.beforeChange, key) : undefined;
  };
  function* doubt(
    object: KubeObject,
    outcome: string,
    others: readonly Deployer[],
  ): Iterable<Occurrence> {
    const [first, ...rest] = others;
    const choice = deployers.choiceFor(object);
    if (first) yield mayBePruned.describe({ object, choice, outcome, deleters: [first, ...rest] });
  }

  for (const manifest of previous) {
    const because = kept.get(keyOf(manifest));
    const object = because && survivor(manifest);
    if (!object || !(holdsData(object, cluster) || mayManageStorage(manifest))) continue;
    const { isAssumed, rivals } = deployers.choiceFor(object);
    // kubectl prunes only when it is told to.
    const possible = isAssumed ? allDeployers.filter((each) => each !== "kubectl") : rivals;
    // A hook is still in the manifests, which is enough for a deployer that knows no hooks.
    const next = byKey.apply.get(keyOf(manifest));
    const prunes = (each: Deployer): boolean =>
      !(next && preventsPruning(each, decodeManifest(next))) &&
      pruneResult(each, decodeManifest(manifest), object).kind === "pruned";
    yield* doubt(object, `leaves it, because ${because}`, possible.filter(prunes));
  }
  for (const manifest of apply) {
    const object = is("PersistentVolumeClaim", manifest) && survivor(manifest);
    if (!object || !holdsData(object, cluster)) continue;
    const recreates = (each: Deployer): boolean =>
      applyMethod(each, decodeManifest(manifest), object, true).kind === "recreate";
    const outcome = "does not delete it and create it again, as its annotations ask of another";
    yield* doubt(object, outcome, deployers.choiceFor(object).rivals.filter(recreates));
  }
  for (const { claim, set, label, isPruned } of labelledClaims(previous, cluster, deployers))
    if (!isPruned && holdsData(claim, cluster)) yield prunedIfTrackedByLabel(claim, set, label);
}
