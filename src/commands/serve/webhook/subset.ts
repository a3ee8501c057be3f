import { releasedVolumeIndex } from "../../../findings/reasons/volumes.ts";
import { type Id, siblingId, idOf, type Key, keyOf, splitKey } from "../../../model/keys.ts";
import {
  is,
  isWorkload,
  type Kinds,
  type ModelledKind,
  type Workload,
} from "../../../model/kinds.ts";
import type { Claim, KubeObject, Pod, Volume } from "../../../model/objects.ts";
import { claimIdsOf, classNameOf, namesNoClass, requestBytes } from "../../../model/storage.ts";
import { type Index, index, type View } from "../../../model/view.ts";
import { volumesOfDisk } from "../../../rules/attaching.ts";
import { bucketKeysFor } from "../../../rules/binding/match.ts";
import { bucketKey, freeVolumeIndex } from "../../../rules/binding/volume-index.ts";
import { selectedNodeOf } from "../../../rules/binding/claim-step.ts";
import { uniqueVolumeName } from "../../../rules/csi-volume.ts";
import { isMarkedDefault } from "../../../rules/default-class.ts";
import {
  attachmentsOfVolume,
  claimOf,
  claimsNaming,
  hasCompletedBinding,
  oneOrNone,
  podsOfClaim,
  volumesReservedFor,
} from "../../../rules/indexes.ts";
import { contentNameOf } from "../../../rules/snapshots.ts";
import { ownerKeysOf, podsOfOwner } from "../../../rules/workloads/owners.ts";
import { claimPrefix, withoutOrdinal } from "../../../rules/workloads/stateful-set.ts";
import { podSpecOf } from "../../../rules/workloads/template.ts";

export const claimsOfPrefix = index("PersistentVolumeClaim", (claim) =>
  oneOrNone(withoutOrdinal(idOf(claim))),
);

/** A reference that the caches cannot resolve. The watch may not have delivered the object yet. */
export type MissingReference = readonly [kind: ModelledKind, id: Id];

/**
 * Some of the cached objects, with all that they refer to: a claim comes with its volume, a pod with
 * its claims. So if a referenced object is not in the subset, it is not in the cluster either.
 */
export class ClusterSubset {
  readonly view: View;
  readonly objects = new Map<Key, KubeObject>();
  readonly missing: MissingReference[] = [];
  /** Whether only a sample was taken of some large group, such as nodes or free volumes. */
  isSampled = false;
  readonly #sampleSize: number;

  /** `sampleSize` is how many to take of each large group. */
  constructor(view: View, sampleSize: number) {
    this.view = view;
    this.#sampleSize = sampleSize;
  }

  /** Adds the object and what it refers to. It never replaces one that has been added. */
  add(object: KubeObject | undefined): void {
    if (!object || this.objects.has(keyOf(object))) return;
    this.objects.set(keyOf(object), object);
    this.follow(object);
  }

  /** Adds what the object refers to. */
  follow(object: KubeObject): void {
    if (is("PersistentVolumeClaim", object)) this.#followClaim(object);
    else if (is("PersistentVolume", object)) this.#followVolume(object);
    else if (is("Pod", object)) this.#followPod(object);
    else if (isWorkload(object)) this.#followWorkload(object);
    else if (is("VolumeAttachment", object)) this.addNode(object.spec.nodeName);
    else if (is("VolumeSnapshot", object)) {
      this.add(this.view.get("VolumeSnapshotContent", contentNameOf(object)));
      const source = object.spec.source?.persistentVolumeClaimName;
      if (source && !object.status?.readyToUse)
        this.#refer("PersistentVolumeClaim", siblingId(object, source));
    }
  }

  addNode(name: string | undefined): void {
    this.add(this.view.get("Node", name ?? ""));
    this.add(this.view.get("CSINode", name ?? ""));
  }

  addSomeNodes(names: Iterable<string>): void {
    for (const name of this.#sample(names)) this.addNode(name);
  }

  /** Adds the pods that use a claim, and its volume's attachments. */
  addUsers(claim: Claim): void {
    this.addSome("Pod", podsOfClaim, idOf(claim));
    for (const each of attachmentsOfVolume(this.view, claim.spec.volumeName ?? "")) this.add(each);
  }

  /** Adds the other volumes that name the same disk. */
  addVolumesOfSameDisk(volume: Volume): void {
    const { csi } = volume.spec;
    if (csi) this.addSome("PersistentVolume", volumesOfDisk, uniqueVolumeName(csi));
  }

  addSome<K extends ModelledKind>(kind: K, find: Index<Kinds[K]>, value: string): void {
    for (const id of this.#sample(find.ids(this.view, value))) this.add(this.view.get(kind, id));
  }

  /** The first few items. */
  *#sample<T>(items: Iterable<T>): Generator<T> {
    let left = this.#sampleSize;
    for (const each of items) {
      if (left-- === 0) return void (this.isSampled = true);
      yield each;
    }
  }

  ofKind<K extends ModelledKind>(kind: K): Kinds[K][] {
    return [...this.objects.values()].filter((each): each is Kinds[K] => is(kind, each));
  }

  #refer(kind: ModelledKind, id: Id | undefined): void {
    const found = id ? this.view.get(kind, id) : undefined;
    if (found) this.add(found);
    else if (id) this.missing.push([kind, id]);
  }

  #followClaim(claim: Claim): void {
    this.#refer("PersistentVolume", claim.spec.volumeName);
    for (const { kind, id } of ownerKeysOf(claim).map(splitKey)) {
      if (kind === "Pod") this.add(this.view.get(kind, id));
    }
    if (hasCompletedBinding(claim)) return;
    this.#refer("StorageClass", classNameOf(claim));
    this.addNode(selectedNodeOf(claim));
    for (const volume of volumesReservedFor(this.view, idOf(claim))) this.add(volume);
    const { kind, name } = claim.spec.dataSourceRef ?? claim.spec.dataSource ?? {};
    if (name && (kind === "VolumeSnapshot" || kind === "PersistentVolumeClaim")) {
      this.#refer(kind, siblingId(claim, name));
    }
    if (!claim.spec.volumeName) this.#addCandidates(claim);
  }

  /** The volumes nearest in size on either side, whether they fit or only explain why none does. */
  #addCandidates(claim: Claim): void {
    const { view } = this;
    const defaults = namesNoClass(claim)
      ? [...view.list("StorageClass")].filter(isMarkedDefault)
      : [];
    const classes = new Set([classNameOf(claim), "", ...defaults.map(idOf)]);
    const sizeBytes = requestBytes(claim);
    const buckets = [freeVolumeIndex(view), releasedVolumeIndex(view)]
      .flatMap((byClass) =>
        [...classes].flatMap((name) => [...(byClass.get(name)?.values() ?? [])]),
      )
      .flatMap((group) =>
        [bucketKey.all, ...bucketKeysFor(claim)].flatMap((name) => group.buckets.get(name) ?? []),
      );
    for (const each of new Set(buckets)) {
      for (const names of [each.atLeast(sizeBytes), each.below(sizeBytes)]) {
        for (const name of this.#sample(names)) this.add(view.get("PersistentVolume", name));
      }
    }
  }

  #followVolume(volume: Volume): void {
    this.add(claimOf(this.view, volume));
    this.addSome("PersistentVolumeClaim", claimsNaming, volume.metadata.name);
  }

  #followPod(pod: KubeObject & Pick<Pod, "spec">): void {
    this.addNode(pod.spec.nodeName);
    for (const { persistentVolumeClaim: named, ephemeral } of pod.spec.volumes ?? []) {
      if (named) this.#refer("PersistentVolumeClaim", siblingId(pod, named.claimName));
      if (ephemeral?.volumeClaimTemplate) this.#followTemplate(pod, ephemeral.volumeClaimTemplate);
    }
    for (const id of claimIdsOf(pod)) this.add(this.view.get("PersistentVolumeClaim", id));
  }

  #followTemplate(owner: KubeObject, { spec = {} }: Partial<Pick<Claim, "spec">>): void {
    const metadata = { name: "", namespace: owner.metadata.namespace };
    this.#followClaim({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec });
  }

  #followWorkload(workload: Workload): void {
    this.#followPod({ ...workload, spec: podSpecOf(workload) });
    for (const pod of podsOfOwner(this.view, keyOf(workload))) this.add(pod);
    if (!is("StatefulSet", workload)) return;
    for (const template of workload.spec.volumeClaimTemplates ?? []) {
      this.#followTemplate(workload, template);
      const prefix = siblingId(workload, claimPrefix(workload, template));
      for (const claim of claimsOfPrefix(this.view, prefix)) this.add(claim);
    }
  }
}
