// The outcomes that depend on how soon a deletion takes effect.
import { describe, idOf, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { KubeObject, Pod } from "../../model/objects.ts";
import { claimNameOf } from "../../model/storage.ts";
import { volumeForScheduler } from "../../rules/binding/match.ts";
import { claimOfPod, usersOf } from "../../rules/indexes.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import type { Match } from "./provisioning-race.ts";
import type { SimulationState } from "./state.ts";

/** Lists an assumption about `object`, unless `subject` has one already. */
type AddAssumption = (object: KubeObject, subject: Key, message: string) => void;

export class DeletionRaces {
  readonly #cluster: SimulationState;
  readonly #add: AddAssumption;
  /** By workload, a pod with an ephemeral volume that was deleted and is not replaced yet. */
  readonly #unreplaced = new Map<Key, Pod>();

  constructor(cluster: SimulationState, add: AddAssumption) {
    this.#cluster = cluster;
    this.#add = add;
  }

  /** Between the deletion of a pod and that of its workload, the workload may replace the pod. */
  onDeleted(object: KubeObject): void {
    if (is("Pod", object)) {
      const owner = object.spec.volumes?.some((each) => each.ephemeral) && ownerOf(object);
      if (owner) this.#unreplaced.set(owner, object);
      return;
    }
    const pod = this.#unreplaced.size > 0 ? this.#unreplaced.get(keyOf(object)) : undefined;
    if (!pod) return;
    const [volume] = (pod.spec.volumes ?? [])
      .filter((each) => each.ephemeral)
      .flatMap((each) => claimOfPod(this.#cluster.store, pod, claimNameOf(pod, each) ?? "") ?? [])
      .flatMap((claim) => volumeForScheduler(claim, {}, this.#cluster) ?? []);
    if (!volume) return;
    const message = `${describe(object)} is deleted after ${describe(pod)}, and could replace that pod in between; the new pod's ephemeral claim would then use up a free volume, such as ${volume.metadata.name} (delete the workload first)`;
    this.#add(volume, keyOf(object), message);
  }

  onNewPod(pod: Pod): void {
    if (this.#unreplaced.size > 0) this.#unreplaced.delete(ownerOf(pod) ?? "");
  }

  /** Notes a claim that is bound only for a pod that was waiting, and that the change removes. */
  noteRemovedConsumer({ claim, volume, pod }: Match): void {
    const { store, beforeChange } = this.#cluster;
    if (!pod || !beforeChange.get("Pod", idOf(pod))) return;
    const now = store.get("Pod", idOf(pod));
    if ((now && !isDeleting(now)) || !usersOf(store, idOf(claim)).every(isDeleting)) return;
    const message = `${describe(claim)} gets ${describe(volume)}, but only if ${describe(pod)} is scheduled before it is deleted`;
    this.#add(claim, keyOf(claim), message);
  }
}
