// Applying can delete too: a manifest that was exported names other objects by uids that may be gone.
import { isAppOrCrd } from "../../ecosystem/apps/index.ts";
import { isFollowed } from "../../ecosystem/operators/resources.ts";
import { CHECK_HINT } from "../../engine/simulation/assumptions.ts";
import { uidFrom } from "../../engine/store/memory.ts";
import type { ReclaimedVolume, UidStatus } from "../../findings/data-deleted/stale-claim-ref.ts";
import { diskFate } from "../../findings/disk-fate.ts";
import type { OrphanedObject } from "../../findings/owner-gone/index.ts";
import { describe, describeKey, type Key, keyOf, keyOfOwner, splitKey } from "../../model/keys.ts";
import { is, type Kind, kindOf } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { KubeObject, RawObject, Volume } from "../../model/objects.ts";
import { claimIdOf } from "../../model/storage.ts";
import { getByKey, isMissing } from "../../model/view.ts";
import { volumeOf } from "../../rules/indexes.ts";
import type { Applier } from "./applier.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { decodeManifest, type PlanObjects } from "../input/inputs.ts";

/** What controllers delete because of a uid in its manifest. */
export interface DeletedOnApply {
  readonly volumes: readonly ReclaimedVolume[];
  readonly orphans: readonly OrphanedObject[];
}

const storageKinds: ReadonlySet<Kind> = new Set([
  "PersistentVolumeClaim",
  "PersistentVolume",
  "VolumeSnapshot",
  "VolumeSnapshotContent",
  "StatefulSet",
]);

/** Whether the object of that key has that uid after the change. Uids that the plan made up prove nothing. */
function uidStatus(key: Key, uid: string, cluster: SimulatedCluster, isNew = true): UidStatus {
  const { kind, id } = splitKey(key);
  const current = cluster.store.get(kind, id);
  if (!current) return isMissing(cluster.store, kind, id) ? "absent" : "unknown";
  if (isAssumed(current)) return "unknown";
  const before = cluster.beforeChange.get(kind, id);
  if (!before) return isNew ? "replaced" : "unknown";
  if (before.metadata.uid !== current.metadata.uid) return "replaced";
  const stored = cluster.loaded.get(kind, id)?.metadata.uid;
  if (!stored || stored === uidFrom(key)) return "unknown";
  return stored === uid ? "alive" : "replaced";
}

/** `earlier` holds the object as it was stored or applied before. A uid that it had has done no harm. */
function reclaimedVolume(
  volume: Volume,
  earlier: KubeObject | undefined,
  cluster: SimulatedCluster,
): ReclaimedVolume | undefined {
  const uid = volume.spec.claimRef?.uid;
  if (!uid || uid === (earlier as Volume | undefined)?.spec?.claimRef?.uid) return undefined;
  if (diskFate(volume, cluster.release) !== "deleted") return undefined;
  const claim = uidStatus(`persistentvolumeclaim/${claimIdOf(volume)}`, uid, cluster);
  return claim === "alive" ? undefined : { volume, claim };
}

/** A volume that the change has provisioned holds nothing yet. */
function dataOf(object: KubeObject, cluster: SimulatedCluster): OrphanedObject["data"] {
  if (!is("PersistentVolumeClaim", object)) return undefined;
  const volume = volumeOf(cluster.store, object);
  if (!volume) return undefined;
  const isEmpty =
    cluster.originOf(volume) === "simulated" && !getByKey(cluster.beforeChange, keyOf(volume));
  return isEmpty ? undefined : { volume, fate: diskFate(volume, cluster.release) };
}

function orphanedObject(
  object: KubeObject,
  earlier: KubeObject | undefined,
  cluster: SimulatedCluster,
  hasPrevious: boolean,
): OrphanedObject | undefined {
  const owners = object.metadata.ownerReferences ?? [];
  const known = new Set(earlier?.metadata.ownerReferences?.map(({ uid }) => uid));
  const [owner] = owners;
  if (!owner || owners.every(({ uid }) => known.has(uid))) return undefined;
  // No state is sure to list custom resources, so only the previous manifests show that one is new.
  const statuses = owners.map((each) =>
    uidStatus(keyOfOwner(object, each), each.uid, cluster, hasPrevious || kindOf(each) !== "Other"),
  );
  if (statuses.includes("alive")) return undefined;
  const unknown = owners[statuses.indexOf("unknown")];
  if (!unknown) {
    const isOwnerReplaced = statuses[0] === "replaced";
    return { object, owner, isOwnerReplaced, data: dataOf(object, cluster) };
  }
  const hint = kindOf(unknown) === "Other" ? "add it to --state to check" : CHECK_HINT;
  const named = describeKey(keyOfOwner(object, unknown));
  const message = `${describe(object)} names ${named} as its owner, by a uid that the input does not show`;
  cluster.assumptions.notChecked(keyOf(object), message, {
    field: "metadata.ownerReferences",
    cause:
      "If that owner is gone, or was created again, the garbage collector deletes it at once, and its data may go with it.",
    fix: `remove metadata.ownerReferences from the manifest, or ${hint}.`,
  });
  return undefined;
}

/** Looks at what the change has applied. An orphan is left in the store: the garbage collector races the binder. */
export function findDeletedOnApply(
  cluster: SimulatedCluster,
  applier: Applier,
  { apply, previous, byKey }: PlanObjects,
): DeletedOnApply {
  const volumes: ReclaimedVolume[] = [];
  const orphans: OrphanedObject[] = [];
  // A new namespace, app or operator's resource holds nothing yet.
  const mayHoldData = (manifest: RawObject): boolean =>
    storageKinds.has(kindOf(manifest)) ||
    (manifest.metadata.ownerReferences !== undefined &&
      (is("Namespace", manifest) || isAppOrCrd(manifest) || isFollowed(manifest)) &&
      getByKey(cluster.beforeChange, keyOf(manifest)) !== undefined);
  for (const manifest of apply.filter(mayHoldData)) {
    const key = keyOf(manifest);
    const object = applier.accepted.get(key);
    if (!object) continue;
    const last = byKey.previous.get(key);
    const earlier = getByKey(cluster.loaded, key) ?? (last && decodeManifest(last));
    const reclaimed = is("PersistentVolume", object) && reclaimedVolume(object, earlier, cluster);
    if (reclaimed) volumes.push(reclaimed);
    // The garbage collector has taken a new object whose owner the change deletes.
    const collected = getByKey(cluster.beforeChange, key) ? undefined : object;
    const current =
      manifest.metadata.ownerReferences && (getByKey(cluster.store, key) ?? collected);
    // A controller may have added a reference of its own since, but only if it won the race.
    const applied = current && { ...current, metadata: object.metadata };
    const orphan = applied && orphanedObject(applied, earlier, cluster, previous !== undefined);
    if (orphan) orphans.push(orphan);
  }
  return { volumes, orphans };
}
