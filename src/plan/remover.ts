import {
  type Id,
  idOf,
  type Key,
  keyOf,
  keyOfOwner,
  siblingId,
  withoutGroup,
} from "../model/keys.ts";
import { is, kindOf } from "../model/kinds.ts";
import { controllerOf, isAssumed, isDeleting, withMetadata } from "../model/metadata.ts";
import type { Claim, KubeObject, Volume } from "../model/objects.ts";
import { classNameOf, reclaimPolicyOf } from "../model/storage.ts";
import { getByKey } from "../model/view.ts";
import type { DeletedClaim } from "../findings/data-deleted/index.ts";
import { type Removal, removals } from "../findings/data-deleted/removals.ts";
import type { DeletedSnapshot } from "../findings/data-deleted/snapshots.ts";
import { isSimulated, mayHoldData } from "../findings/simulated.ts";
import { sizeOf } from "../findings/words.ts";
import { diskFate } from "../findings/disk-fate.ts";
import { volumeOf } from "../rules/indexes.ts";
import { setsMaking, withoutOrdinal } from "../rules/workloads/stateful-set.ts";
import type { DeleteOptions, StoreEvent } from "../engine/store/store.ts";
import type { SimulatedCluster } from "./cluster.ts";
import { inferClaimsIn } from "../engine/simulation/inferred-objects.ts";

const MAX_OWNER_DEPTH = 8;

/** A pod's ephemeral claim is meant to go with it. A StatefulSet's pod may own a claim too. */
function isEphemeral(claim: Claim): boolean {
  const owner = controllerOf(claim);
  return (
    owner !== undefined &&
    kindOf(owner) === "Pod" &&
    claim.metadata.name.startsWith(`${owner.name}-`) &&
    !withoutOrdinal(claim.metadata.name)?.endsWith(`-${withoutOrdinal(owner.name)}`)
  );
}

/** The order in which a deployer deletes: volumes go last, after their claims. */
export function volumesLast(a: KubeObject, b: KubeObject): number {
  return Number(is("PersistentVolume", a)) - Number(is("PersistentVolume", b));
}

/** Deletes objects for a change. It records why, and which claims go with them. */
export class Remover {
  readonly #cluster: SimulatedCluster;
  readonly #removals = new Map<Key, Removal>();
  /** Each claim with data that has been deleted, with its volume as it was when the claim went. */
  readonly #deleted = new Map<Id, { readonly claim: Claim; readonly volume: Volume | undefined }>();
  /** Volumes that were deleted while no claim was there to release them. */
  readonly #unclaimed: Volume[] = [];
  /** Deleted custom resources, by the key that an owner reference without an apiVersion gives. */
  readonly #deletedOthers = new Map<Key, Key>();

  constructor(cluster: SimulatedCluster) {
    this.#cluster = cluster;
    cluster.store.watch((event) => this.#onEvent(event));
  }

  removalOf(key: Key): Removal | undefined {
    return this.#removals.get(key);
  }

  async remove(object: KubeObject, removal: Removal, options?: DeleteOptions): Promise<void> {
    const { store } = this.#cluster;
    // A claim that was deleted first has time to release its volume, so its disk may be deleted.
    if (is("PersistentVolume", object)) await this.#cluster.runControllers();
    const current = store.get(kindOf(object), idOf(object));
    if (!current) return;
    this.#removals.set(keyOf(current), removal);
    if (is("PersistentVolume", current) && current.status?.phase !== "Bound")
      this.#unclaimed.push(current);
    if (is("Namespace", current)) inferClaimsIn(this.#cluster, current.metadata.name);
    // The operators of other kinds, and the namespace controller, clear their own finalizers.
    const isCleared = kindOf(current) === "Other" || is("Namespace", current);
    await store.delete(
      isCleared ? await store.update(withMetadata(current, { finalizers: undefined })) : current,
      options,
    );
    await this.#cluster.afterWrite();
  }

  /** The claims that held data when the change began, and that it deletes. */
  deletedClaims(): DeletedClaim[] {
    const { store, release } = this.#cluster;
    const deleted = [...this.#deleted.values()].filter(({ claim }) => !isEphemeral(claim));
    return deleted.map(({ claim, volume: last }) => {
      const current = store.get("PersistentVolumeClaim", idOf(claim));
      const isTerminating = current && current.metadata.uid === claim.metadata.uid;
      const volume = isTerminating ? volumeOf(store, claim) : last;
      const isRetained =
        !claim.spec.volumeName &&
        store.get("StorageClass", classNameOf(claim))?.reclaimPolicy === "Retain";
      return {
        claim,
        volume,
        isVolumeStored: volume !== undefined && !isSimulated(volume, this.#cluster),
        size: sizeOf(claim, volume),
        fate: !volume && isRetained ? "kept" : diskFate(volume, release),
        removal: this.#whyDeleted(claim),
      };
    });
  }

  deletedSnapshots(): DeletedSnapshot[] {
    const { store, beforeChange, loaded } = this.#cluster;
    return [...beforeChange.list("VolumeSnapshot")].flatMap((snapshot) => {
      const current = store.get("VolumeSnapshot", idOf(snapshot));
      const isGone =
        !current || isDeleting(current) || current.metadata.uid !== snapshot.metadata.uid;
      const removal = isGone && !isAssumed(snapshot) && this.causeOf(snapshot);
      if (!removal || isDeleting(snapshot)) return [];
      const name = snapshot.status?.boundVolumeSnapshotContentName ?? "";
      const content = beforeChange.get("VolumeSnapshotContent", name);
      const isEmpty = !name && loaded.get("VolumeSnapshot", idOf(snapshot))?.status !== undefined;
      if (isEmpty || content?.spec.deletionPolicy === "Retain") return [];
      const source = snapshot.spec.source?.persistentVolumeClaimName ?? "";
      const claim = beforeChange.get("PersistentVolumeClaim", siblingId(snapshot, source));
      const ofClaim = claim && !isAssumed(claim) ? sizeOf(claim, undefined) : "";
      const size = loaded.get("VolumeSnapshot", idOf(snapshot))?.status?.restoreSize ?? ofClaim;
      const stored = content && loaded.get("VolumeSnapshotContent", name);
      return { snapshot, content: stored, size, removal };
    });
  }

  /** The volumes that go while their disks stay, though their policy is Delete. */
  leakedVolumes(claims: readonly DeletedClaim[]): Volume[] {
    const ofClaims = new Set(claims.map(({ volume }) => volume?.metadata.name));
    const direct = this.#unclaimed.filter(
      (volume) =>
        !ofClaims.has(volume.metadata.name) &&
        reclaimPolicyOf(volume) === "Delete" &&
        diskFate(withMetadata(volume, { deletionTimestamp: "" }), this.#cluster.release) ===
          "leaked",
    );
    return [
      ...direct,
      ...claims.flatMap(({ volume, fate }) => (volume && fate === "leaked" ? [volume] : [])),
    ];
  }

  #onEvent({ kind, id, before, after }: StoreEvent): void {
    if (kind === "Other" && !after) this.#deletedOthers.set(withoutGroup(id), id);
    if (kind !== "PersistentVolumeClaim" || !before) return;
    // Only the events that mark the claim as Terminating, or remove it, matter.
    if (after && (!isDeleting(after) || isDeleting(before))) return;
    const { store, beforeChange } = this.#cluster;
    const claim = before as Claim;
    const initial = beforeChange.get(kind, id);
    if (!initial || initial.metadata.uid !== claim.metadata.uid || isAssumed(claim)) return;
    if (mayHoldData(initial, this.#cluster.checkContext()))
      this.#deleted.set(id, { claim, volume: volumeOf(store, claim) });
  }

  /** The removal of the nearest owner that the change deletes. */
  #ownerRemoval(object: KubeObject, depth = 0): Removal | undefined {
    if (depth === MAX_OWNER_DEPTH) return undefined;
    for (const reference of object.metadata.ownerReferences ?? []) {
      const named = keyOfOwner(object, reference);
      const key = reference.apiVersion ? named : (this.#deletedOthers.get(named) ?? named);
      const removal = this.#removals.get(key);
      if (removal) return removals.withOwner(key, removal);
      const owner = getByKey(this.#cluster.beforeChange, key);
      const above = owner && this.#ownerRemoval(owner, depth + 1);
      if (above) return above;
    }
    return undefined;
  }

  /** Why the change deletes an object: by name, with its namespace or with an owner. */
  causeOf(object: KubeObject): Removal | undefined {
    const own = this.#removals.get(keyOf(object));
    if (own) return own;
    const namespace = this.#removals.get(`namespace/${object.metadata.namespace}`);
    return namespace ? removals.withNamespace(namespace) : this.#ownerRemoval(object);
  }

  #whyDeleted(claim: Claim): Removal {
    const cause = this.causeOf(claim);
    if (cause) return cause;
    const [set] = setsMaking(this.#cluster.store, claim);
    const at = { object: keyOf(set ?? claim), field: set && "spec.replicas" };
    const isScaledDown =
      set &&
      !isDeleting(this.#cluster.beforeChange.get("PersistentVolumeClaim", idOf(claim)) ?? set);
    return isScaledDown ? removals.scaledDown(set, at) : removals.withPod(claim, at);
  }
}
