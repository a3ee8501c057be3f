import { isDeepStrictEqual } from "node:util";
import { describe, type Id, idOf, type Key, keyOf } from "../../model/keys.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import type { Claim, KubeObject, Pod, Volume } from "../../model/objects.ts";
import { claimIdsOf } from "../../model/storage.ts";
import { waitsForConsumer } from "../../rules/binding/claim-step.ts";
import { volumeForScheduler } from "../../rules/binding/match.ts";
import { isFree } from "../../rules/binding/volume-index.ts";
import type { Context } from "../../rules/context.ts";
import { competingClaim, equalVolumes, volumesAsGoodAs } from "./binding-ties.ts";
import { DeletionRaces } from "./deletion-races.ts";
import { couldBeProvisionedFirst, type Match } from "./provisioning-race.ts";
import { ALL, claimOf, classOf, pendingPods, unboundClaims, usersOf } from "../../rules/indexes.ts";
import { assignedNodeOf } from "../../rules/scheduling/assigned-pods.ts";
import { podRequirementsOf } from "../../rules/scheduling/node-fit.ts";
import { wonByGoingFirst, otherPlacement } from "./scheduling-ties.ts";
import type { SimulationState } from "./state.ts";
import { ownerOf, podsOfOwner } from "../../rules/workloads/owners.ts";
import { setsOfClaimPrefix, withoutOrdinal } from "../../rules/workloads/stateful-set.ts";
import { MemoryStore } from "../store/memory.ts";

/** After this many, one more assumption stands for the rest, which are not looked for. */
const MAX_LISTED = 10;
/** Of each workload's pods. The later ones have no choices that the first ones lacked. */
const MAX_EXAMINED = 3;
/** Limits the unplaced pods, the pods placed while each waited, and the volumes taken while a claim did. */
const MAX_COMPETITORS = 32;

/** A free volume that a claim took, and how many had been taken before. */
interface TakenVolume extends Match {
  readonly order: number;
}

/** A claim that got its volume after others had taken theirs. It has none here if it got a new one. */
type LaterClaim = Omit<TakenVolume, "volume"> & { readonly volume?: Volume };

/** One assumption speaks for all the claims that the scheduler binds for a workload. */
function subjectOf({ claim, pod }: Pick<Match, "claim" | "pod">): Key {
  return (pod && ownerOf(pod)) ?? keyOf(claim);
}

/** It makes no difference to storage which of two such pods runs. */
function areAlike(a: Pod, b: Pod): boolean {
  return (
    ownerOf(a) !== undefined &&
    ownerOf(a) === ownerOf(b) &&
    isDeepStrictEqual(a.spec.volumes, b.spec.volumes) &&
    isDeepStrictEqual(a.spec.affinity, b.spec.affinity)
  );
}

/** Whether a StatefulSet could make this new claim only once an earlier pod ran. */
function waitedForPod(claimId: Id, { store }: SimulationState): boolean {
  const [pod] = usersOf(store, claimId);
  const set = pod
    ? store.get("StatefulSet", withoutOrdinal(idOf(pod)) ?? "")
    : setsOfClaimPrefix(store, withoutOrdinal(claimId) ?? "")[0];
  if (!set || set.spec.podManagementPolicy === "Parallel") return false;
  return podsOfOwner.count(store, keyOf(set)) > (pod ? 1 : 0);
}

/** The scheduler binds one pod's claims in a fixed order, and an ordered StatefulSet's pod by pod. */
function takeTurns(first: Match, later: LaterClaim, cluster: SimulationState): boolean {
  if (!first.pod || !later.pod) return false;
  if (idOf(first.pod) === idOf(later.pod)) return true;
  return subjectOf(first) === subjectOf(later) && waitedForPod(idOf(later.claim), cluster);
}

function couldGetItFirst({ claim, volume }: Match, other: Claim): string {
  return `${describe(claim)} gets ${describe(volume)}, but ${describe(other)} could get it first`;
}

class Ties {
  readonly #cluster: SimulationState;
  readonly #deletions: DeletionRaces;
  /** The workloads and claims that have an assumption already. */
  readonly #listed = new Set<Key>();
  /** How many of each workload's placements have been examined. */
  readonly #examined = new Map<Key, number>();
  readonly #taken = new Map<string, TakenVolume>();
  readonly #later: LaterClaim[] = [];
  /** When the change last made or altered each free volume. */
  readonly #writtenMs = new Map<string, number>();
  /** For each new claim, how many volumes had been taken before it could have existed. */
  readonly #arrivals = new Map<Id, number>();
  /** When the last manifest was applied, and how many volumes had been taken by then. */
  #applied = { atMs: 0, taken: 0 };
  /** The pods that were given a place, in order. */
  readonly #placed: Id[] = [];
  /** For each new pod, how many had been placed before it. */
  readonly #podArrivals = new Map<Id, number>();

  constructor(cluster: SimulationState) {
    this.#cluster = cluster;
    this.#deletions = new DeletionRaces(cluster, (...assumption) => this.#add(...assumption));
    cluster.store.watch(({ kind, id, before, after }) => {
      if (this.#isFull()) return;
      if (before && (!after || isDeleting(after)) && !isDeleting(before))
        this.#deletions.onDeleted(before);
      if (!after) return;
      const atMs = cluster.clock.nowMs();
      if (atMs !== this.#applied.atMs) this.#applied = { atMs, taken: this.#taken.size };
      // Controllers run in turn here, but side by side in Kubernetes, where any may be first.
      if (kind === "PersistentVolumeClaim" && !before)
        this.#arrivals.set(id, waitedForPod(id, cluster) ? this.#taken.size : this.#applied.taken);
      if (kind === "PersistentVolume")
        this.#onVolume(before as Volume | undefined, after as Volume);
      if (kind === "Pod" && !before) this.#onNewPod(after as Pod);
      if (kind === "Pod" && before) this.#onPod(before as Pod, after as Pod);
    });
  }

  /** Notes each claim that would have taken another claim's volume, which was free while it waited. */
  noteLosingClaims(): void {
    const { clock, release } = this.#cluster;
    if (this.#taken.size === 0 || this.#isFull()) return;
    const view = new MemoryStore({ clock });
    for (const { volume } of this.#taken.values()) view.load(volume);
    this.#noteUnboundClaims({ view, release });
    for (const later of this.#later) {
      if (this.#isFull()) return;
      const lost = this.#lostBy(later, { view, release });
      if (lost) this.#add(later.claim, subjectOf(lost), couldGetItFirst(lost, later.claim));
    }
  }

  /** `taken` has the volumes that were taken, as they were when free. */
  #noteUnboundClaims(taken: Context): void {
    const { store, beforeChange } = this.#cluster;
    for (const claim of unboundClaims(store, ALL)) {
      if (this.#isFull()) return;
      const isIdle =
        waitsForConsumer(classOf(store, claim)) && usersOf(store, idOf(claim)).length === 0;
      // It may have been given a class since.
      const versions = isIdle
        ? []
        : [claim, beforeChange.get("PersistentVolumeClaim", idOf(claim)) ?? claim];
      const [volume] = [...new Set(versions)].flatMap(
        (version) => volumeForScheduler(version, {}, taken) ?? [],
      );
      const lost = this.#taken.get(volume?.metadata.name ?? "");
      if (!lost || lost.order < (this.#arrivals.get(idOf(claim)) ?? 0)) continue;
      if (claim.spec.volumeName && claim.spec.volumeName !== lost.volume.metadata.name) continue;
      this.#add(claim, keyOf(claim), couldGetItFirst(lost, claim));
    }
  }

  /** A volume that the claim would have taken, and whose own claim has no assumption yet. */
  #lostBy(later: LaterClaim, taken: Context): TakenVolume | undefined {
    const from = this.#arrivals.get(idOf(later.claim)) ?? 0;
    let left = MAX_COMPETITORS;
    for (const { metadata } of volumesAsGoodAs(later.volume, later.claim, later.node, taken)) {
      const lost = this.#taken.get(metadata.name) as TakenVolume;
      const isListed =
        this.#listed.has(subjectOf(lost)) || (lost.pod && this.#listed.has(keyOf(lost.pod)));
      const wasFree = lost.order >= from && lost.order < later.order;
      if (wasFree && !isListed && !takeTurns(lost, later, this.#cluster)) return lost;
      if (--left === 0) break;
    }
    return undefined;
  }

  noteRemovedConsumers(): void {
    for (const match of this.#taken.values()) {
      if (this.#isFull()) return;
      this.#deletions.noteRemovedConsumer(match);
    }
  }

  /** Notes each pod with claims that has no node, because one that waited with it was placed first. */
  noteLosingPods(): void {
    const { store } = this.#cluster;
    let left = this.#placed.length > 0 ? MAX_COMPETITORS : 0;
    for (const id of pendingPods.ids(store, ALL)) {
      if (left === 0 || this.#isFull()) return;
      const pod = store.get("Pod", id) as Pod;
      if (assignedNodeOf(pod) || claimIdsOf(pod).length === 0) continue;
      left--;
      const needs = podRequirementsOf(pod, this.#cluster);
      const from = this.#podArrivals.get(id) ?? 0;
      const winner = this.#placed
        .slice(from, from + MAX_COMPETITORS)
        .flatMap((each) => store.get("Pod", each) ?? [])
        .find((each) => !areAlike(each, pod) && wonByGoingFirst(each, needs, this.#cluster));
      if (!winner) continue;
      const message = `${describe(winner)} gets a node and ${describe(pod)} does not, but it could be the other way round`;
      this.#add(pod, ownerOf(pod) ?? keyOf(pod), message);
    }
  }

  #isFull(): boolean {
    return this.#listed.size > MAX_LISTED;
  }

  #add(object: KubeObject, subject: Key, message: string): void {
    if (this.#listed.has(subject)) return;
    this.#listed.add(subject);
    const { assumptions } = this.#cluster;
    const rest = "more volumes and nodes are picked from among equals than are listed here";
    if (this.#isFull()) assumptions.add("one-of-several", rest);
    else assumptions.add("one-of-several", message, keyOf(object));
  }

  #onVolume(before: Volume | undefined, after: Volume): void {
    const { store, clock } = this.#cluster;
    const { name, labels } = after.metadata;
    if (isFree(after) && (before?.spec !== after.spec || before.metadata.labels !== labels))
      this.#writtenMs.set(name, clock.nowMs());
    if (before?.spec.claimRef?.uid || !after.spec.claimRef?.uid || isAssumed(after)) return;
    const claim = before || this.#taken.size > 0 ? claimOf(store, after) : undefined;
    if (!claim) return;
    const isReserved = Boolean(before?.spec.claimRef);
    const isScheduled =
      !isReserved && !claim.spec.volumeName && waitsForConsumer(classOf(store, claim));
    const pod = isScheduled ? usersOf(store, idOf(claim)).find(assignedNodeOf) : undefined;
    const node = pod && store.get("Node", assignedNodeOf(pod) ?? "");
    const order = this.#taken.size;
    const hasWaited = order > (this.#arrivals.get(idOf(claim)) ?? 0);
    if (hasWaited && !isReserved && !claim.spec.volumeName)
      this.#later.push({ claim, volume: before, pod, node, order });
    if (!before) return;
    const match = { claim, volume: before, pod, node, order };
    if (!isReserved) this.#taken.set(name, match);
    if (claim.spec.volumeName) return this.#onNamedVolume(claim, before);
    const message = this.#tieOf(match);
    if (message) this.#add(claim, subjectOf(match), message);
  }

  /** What else might become of a claim that is about to take a volume. */
  #tieOf(match: Match): string | undefined {
    const { claim, volume, node } = match;
    const gets = (otherwise: string): string =>
      `${describe(claim)} gets ${describe(volume)}, but ${otherwise} (set spec.volumeName to choose)`;
    const [other] = equalVolumes(claim, volume, this.#cluster, { node });
    if (other && !isAssumed(other)) return gets(`could as well get ${other.metadata.name}`);
    if (volume.spec.claimRef) return undefined;
    const competitor = competingClaim(claim, volume, this.#cluster);
    if (competitor) return couldGetItFirst(match, competitor);
    const writtenMs = this.#writtenMs.get(volume.metadata.name);
    const isLate =
      writtenMs !== undefined &&
      couldBeProvisionedFirst(match, writtenMs, this.#cluster) &&
      !waitedForPod(idOf(claim), this.#cluster);
    return isLate ? gets("could get a new one before that is applied") : undefined;
  }

  /** The binder gives a freed volume back to its claim only on its next pass over all claims. */
  #onNamedVolume(claim: Claim, volume: Volume): void {
    const held = this.#cluster.beforeChange.get("PersistentVolume", volume.metadata.name)?.spec
      .claimRef;
    if (volume.spec.claimRef || !held?.uid || held.uid !== claim.metadata.uid) return;
    const message = `${describe(claim)} gets ${describe(volume)} back, but any claim that fits could get it first (keep its spec.claimRef)`;
    this.#add(claim, keyOf(claim), message);
  }

  #onNewPod(pod: Pod): void {
    this.#podArrivals.set(idOf(pod), this.#placed.length);
    this.#deletions.onNewPod(pod);
  }

  #onPod(before: Pod, pod: Pod): void {
    if (assignedNodeOf(before) || !assignedNodeOf(pod)) return;
    this.#placed.push(idOf(pod));
    const { store } = this.#cluster;
    const node = store.get("Node", assignedNodeOf(pod) ?? "");
    const subject = ownerOf(pod) ?? keyOf(pod);
    const examined = this.#examined.get(subject) ?? 0;
    if (!node || isAssumed(node) || claimIdsOf(pod).length === 0 || examined === MAX_EXAMINED)
      return;
    this.#examined.set(subject, examined + 1);
    const other = otherPlacement(pod, node, this.#cluster);
    if (!other) return;
    const message = `${describe(pod)} goes to ${describe(node)}, but could as well go to ${other.metadata.name}, with another result for its volumes`;
    this.#add(pod, subject, message);
  }
}

/**
 * Lists, as assumptions, the choices that Kubernetes leaves to chance and that bear on storage.
 * Call the function that it returns once the cluster has settled.
 */
export function watchTies(cluster: SimulationState): () => void {
  const ties = new Ties(cluster);
  return () => {
    ties.noteLosingClaims();
    ties.noteLosingPods();
    ties.noteRemovedConsumers();
  };
}
