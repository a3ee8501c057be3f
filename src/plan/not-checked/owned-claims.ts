import { addToGroup } from "../../model/groups.ts";
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import { claimIdsOf } from "../../model/storage.ts";
import { ownerKeysOf } from "../../rules/workloads/owners.ts";
import { claimsFor } from "../../rules/workloads/stateful-set.ts";
import type { SimulatedCluster } from "../cluster.ts";

/** Finds the claims that a resource had before the change, through whatever it owned. */
export class OwnedClaims {
  readonly #cluster: SimulatedCluster;
  readonly #dependents = new Map<Key, KubeObject[]>();
  readonly #namespacesWithClaims = new Set<string | undefined>();

  constructor(cluster: SimulatedCluster) {
    this.#cluster = cluster;
    for (const { metadata } of cluster.beforeChange.list("PersistentVolumeClaim"))
      this.#namespacesWithClaims.add(metadata.namespace).add(undefined);
    const kinds = [
      "PersistentVolumeClaim",
      "StatefulSet",
      "Deployment",
      "ReplicaSet",
      "Pod",
      "Other",
    ] as const;
    for (const object of kinds.flatMap((kind): KubeObject[] => [...cluster.loaded.list(kind)]))
      for (const owner of ownerKeysOf(object)) addToGroup(this.#dependents, owner, object);
  }

  /** Whether the state shows that there is no claim at all where the resource is. */
  isNonePossible({ metadata: { namespace } }: KubeObject): boolean {
    const coverage = this.#cluster.store.coverage("PersistentVolumeClaim", namespace);
    return coverage === "complete" && !this.#namespacesWithClaims.has(namespace);
  }

  of(resource: KubeObject): Claim[] {
    const held = new Set([resource]);
    for (const owner of held)
      for (const each of this.#dependents.get(keyOf(owner)) ?? []) held.add(each);
    const owned = [...held].flatMap((each) => {
      if (is("StatefulSet", each)) return claimsFor(each, each.spec.ordinals?.start ?? 0).map(idOf);
      if (is("Pod", each)) return claimIdsOf(each);
      return is("PersistentVolumeClaim", each) ? idOf(each) : [];
    });
    return owned
      .flatMap((id) => this.#cluster.loaded.get("PersistentVolumeClaim", id) ?? [])
      .filter((claim) => !isAssumed(claim));
  }
}
