import { isDeepStrictEqual } from "node:util";
import {
  changeOf,
  claimsOfGroup,
  type OperatorChange,
  type ReleasedClaim,
  type UnappliedChange,
} from "../../ecosystem/operators/change.ts";
import type { ClaimGroup } from "../../ecosystem/operators/operator.ts";
import {
  claimsOf,
  groupsOf,
  isFollowed,
  mountedClaimsOf,
  operatorContextOf,
  operatorOf,
  requesterOf,
  whyUnreadable,
} from "../../ecosystem/operators/resources.ts";
import { StoreError } from "../../engine/store/store.ts";
import { PARTIAL_STATE_FIX } from "../../findings/not-checked/index.ts";
import {
  describe,
  type Id,
  idOf,
  type Key,
  keyOf,
  keyOfOwner,
  splitKey,
} from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { hasSpec, isDeleting } from "../../model/metadata.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import { listed } from "../../model/text.ts";
import { dependentsOf } from "../../rules/workloads/owners.ts";
import { claimsFor, setsMaking } from "../../rules/workloads/stateful-set.ts";
import { Consumers, detachFromPods, scaleDownPast, type OperatorCluster } from "./pods.ts";

/** Plays the operators: it makes, grows and deletes the claims of their resources in a simulated cluster. */
export class Operators {
  readonly #cluster: OperatorCluster;
  /** Each resource as its operator last saw it. */
  readonly #seen = new Map<Key, KubeObject>();
  readonly #changed = new Set<Key>();
  /** Resources that have been deleted, until their operators have acted. */
  readonly #deleted: KubeObject[] = [];
  /** Those of them that owned something. */
  readonly #owners = new Set<Key>();
  /** The claims of each resource when the change began. */
  readonly #held = new Map<Key, { group: ClaimGroup; claims: Claim[] }[]>();
  /** Claims to be made once their names are free. */
  readonly #wanted = new Map<Id, readonly [claim: Claim, resource: KubeObject]>();
  readonly #consumers = new Consumers();
  #isChanging = false;
  #hasResources = false;
  readonly unapplied: (UnappliedChange & { readonly resource: KubeObject })[] = [];
  readonly released: (ReleasedClaim & { readonly resource: KubeObject })[] = [];
  /** The resources that the change adds. */
  readonly added: KubeObject[] = [];

  constructor(cluster: OperatorCluster) {
    this.#cluster = cluster;
    const note = (resource: KubeObject, isGone: boolean): void => {
      if (!operatorOf(resource)?.claims) return;
      this.#hasResources = true;
      if (isGone && dependentsOf(cluster.store, keyOf(resource)).length > 0)
        this.#owners.add(keyOf(resource));
      if (isGone) this.#deleted.push(resource);
      else this.#changed.add(keyOf(resource));
    };
    for (const object of cluster.store.list("Other")) note(object, false);
    cluster.store.watch(({ kind, before, after }) => {
      if (kind === "Other") note((after ?? before) as KubeObject, !after);
    });
  }

  beginChange(): void {
    const { store } = this.#cluster;
    this.#isChanging = true;
    this.#consumers.tryAgain();
    for (const [key, resource] of this.#seen) {
      const held = groupsOf(store, resource).map((group) => ({
        group,
        claims: [...claimsOf(store, resource, group).values()],
      }));
      this.#held.set(key, held);
    }
  }

  /** Why the operator's webhook, or its CRD, refuses the new version of a resource. */
  refusalOf(next: KubeObject): UnappliedChange | undefined {
    if (!this.#isChanging || !isFollowed(next)) return undefined;
    const { unapplied } = changeOf(this.#before(next), next, this.#cluster.checkContext());
    return unapplied.find(({ kind }) => kind === "refused");
  }

  /** Acts on the resources that have changed. Returns whether the controllers have work again. */
  async reconcile(): Promise<boolean> {
    if (!this.#hasResources) return false;
    const { store } = this.#cluster;
    const deleted = this.#deleted.splice(0);
    const keys = [...this.#changed].sort();
    for (const key of keys) await this.#writeStatus(store.get("Other", key));
    this.#changed.clear();
    for (const resource of deleted) await this.#onDeleted(resource);
    for (const resource of keys.flatMap((key) => store.get("Other", key) ?? [])) {
      if (this.#isChanging) await this.#onChanged(resource);
      else this.#onStart(resource);
      this.#seen.set(keyOf(resource), resource);
    }
    const hasCreated = await this.#createClaims();
    return deleted.length + keys.length > 0 || hasCreated;
  }

  assumeConsumers(): boolean {
    return this.#hasResources && this.#consumers.assume(this.#cluster);
  }

  /** The version to compare with. One that only the previous manifests hold may never have been deployed. */
  #before(next: KubeObject): KubeObject | undefined {
    const key = keyOf(next);
    const seen = this.#seen.get(key);
    if (!hasSpec(seen) || !isFollowed(seen) || !this.#cluster.store.get("Other", key))
      return undefined;
    return this.#isDeployed(next) ? seen : undefined;
  }

  /** False if the state shows claims beside a resource, but neither the resource nor any claim of it. */
  #isDeployed(resource: KubeObject): boolean {
    const held = this.#held.get(keyOf(resource)) ?? [];
    return (
      held.length === 0 ||
      held.some(({ claims }) => claims.length > 0) ||
      this.#cluster.loaded.get("Other", keyOf(resource)) !== undefined ||
      this.#isModelled(resource)
    );
  }

  /** Whether the state says nothing of the claims beside a resource. */
  #isModelled({ metadata }: KubeObject): boolean {
    const { store, hasState } = this.#cluster;
    return !hasState || store.coverage("PersistentVolumeClaim", metadata.namespace) === "unknown";
  }

  async #writeStatus(resource: KubeObject | undefined): Promise<void> {
    if (!hasSpec(resource) || !isFollowed(resource)) return;
    const { store } = this.#cluster;
    const status = operatorOf(resource)?.status?.(resource, operatorContextOf(store, resource));
    if (status) await store.updateStatus({ ...resource, status });
  }

  #onStart(resource: KubeObject): void {
    if (!hasSpec(resource) || !this.#isModelled(resource)) return;
    const { store } = this.#cluster;
    for (const claim of groupsOf(store, resource).flatMap((group) =>
      claimsOfGroup(resource, group),
    )) {
      if (!store.get("PersistentVolumeClaim", idOf(claim)))
        this.#wanted.set(idOf(claim), [claim, resource]);
    }
  }

  async #onChanged(resource: KubeObject): Promise<void> {
    if (!hasSpec(resource)) return;
    const cluster = this.#cluster;
    const [seen, before] = [this.#seen.get(keyOf(resource)), this.#before(resource)];
    if (!hasSpec(seen) || !isDeepStrictEqual(seen.spec, resource.spec)) {
      this.#noteLimits(seen ? [seen, resource] : [resource], seen ? "changes" : "is applied");
      this.#noteUnlisted(resource, "changes");
    }
    if (!isFollowed(resource)) return;
    const change = changeOf(before, resource, cluster.checkContext());
    if (!seen) this.added.push(resource);
    if (!before && change.unapplied.length === 0) this.#noteUnmatched(resource, change);
    this.unapplied.push(...change.unapplied.map((each) => ({ ...each, resource })));
    for (const released of change.released) await this.#release(released, resource);
    for (const claim of change.grown) {
      cluster.noteExpansion(claim);
      await cluster.store.update(claim);
    }
    for (const claim of change.created) this.#wanted.set(idOf(claim), [claim, resource]);
  }

  async #onDeleted(resource: KubeObject): Promise<void> {
    const { store } = this.#cluster;
    this.#seen.delete(keyOf(resource));
    const held = this.#held.get(keyOf(resource)) ?? [];
    this.#noteLimits([resource], "is deleted");
    this.#noteUnlisted(resource, "is deleted");
    if (
      !hasSpec(resource) &&
      !this.#owners.has(keyOf(resource)) &&
      held.every(({ claims }) => claims.length === 0)
    )
      this.#notChecked(resource, "is deleted", "the input shows neither its spec nor its claims");
    const fates = new Map(groupsOf(store, resource).map((each) => [each.pattern, each.onDelete]));
    for (const { group, claims } of held) {
      // A setting that this very change brings may reach the operator too late to save them.
      const fate =
        (group.onDelete.kind !== "deleted" && fates.get(group.pattern)) || group.onDelete;
      for (const claim of claims) await this.#release({ claim, fate, how: "deletion" }, resource);
    }
  }

  async #release(released: ReleasedClaim, resource: KubeObject): Promise<void> {
    const { store } = this.#cluster;
    const { claim, fate, how } = released;
    const requester = requesterOf(store, claim)?.resource;
    // Another resource may take a claim over, as a node pool does from its Kafka.
    if (
      how !== "deletion" &&
      requester &&
      keyOf(requester) !== keyOf(resource) &&
      !released.isMount
    )
      return;
    this.released.push({ ...released, resource });
    if (fate.isLeftRunning) return;
    const isDeleted = fate.kind === "deleted" && (how !== "deletion" || this.#goesWith(released));
    if (how === "scale-down") await scaleDownPast(store, claim);
    else if (how === "deletion" || isDeleted)
      for (const set of setsMaking(store, claim)) await store.delete(set);
    if (!isDeleted) return;
    if (setsMaking(store, claim).length === 0) await detachFromPods(store, claim);
    await store.delete(claim);
  }

  /** Garbage collection follows the owners that the state shows. The definition stands in for the others. */
  #goesWith({ claim, fate }: ReleasedClaim): boolean {
    const owners = (claim.metadata.ownerReferences ?? []).map((each) =>
      splitKey(keyOfOwner(claim, each)),
    );
    const isUnseen = owners.every(({ kind, id }) => !this.#cluster.beforeChange.get(kind, id));
    return fate.byOperator === true || (owners.length > 0 && isUnseen);
  }

  async #createClaims(): Promise<boolean> {
    const { store } = this.#cluster;
    const free = [...this.#wanted].filter(([id]) => !store.get("PersistentVolumeClaim", id));
    for (const [id, [claim, owner]] of free) {
      this.#wanted.delete(id);
      if (!store.get("Other", keyOf(owner))) continue;
      try {
        await store.create(claim);
      } catch (error) {
        if (!(error instanceof StoreError)) throw error;
        this.#cluster.noteRejected(owner, claim, error);
      }
    }
    return free.length > 0;
  }

  #notChecked(resource: KubeObject, what: string, why: string, fix?: string): void {
    const message = `${resource.kind} ${resource.metadata.name} ${what}, and ${why}`;
    this.#cluster.assumptions.notChecked(keyOf(resource), message, { fix });
  }

  /** A state that may be partial does not prove that the resource was never deployed. */
  #noteUnlisted(resource: KubeObject, what: string): void {
    const { namespace } = resource.metadata;
    const mayBePartial =
      this.#cluster.store.coverage("PersistentVolumeClaim", namespace) === "shown";
    if (mayBePartial && !this.#isDeployed(resource))
      this.#notChecked(
        resource,
        what,
        "the state shows neither it nor its claims",
        PARTIAL_STATE_FIX,
      );
  }

  /** Says what the definition assumes or cannot follow, in any version of a resource that the change touches. */
  #noteLimits(versions: readonly KubeObject[], what: string): void {
    const { store, assumptions } = this.#cluster;
    for (const resource of versions.filter(hasSpec)) {
      const [operator, context] = [operatorOf(resource), operatorContextOf(store, resource)];
      const isUnsized =
        what !== "is applied" &&
        this.#isModelled(resource) &&
        groupsOf(store, resource).some(({ isSizeUnknown }) => isSizeUnknown);
      const why =
        whyUnreadable(resource) ||
        operator?.cannotFollow?.(resource, context) ||
        (isUnsized && "one of its disks takes its size from a source that the input does not show");
      const assumed = !why && operator?.assumes?.(resource, context);
      if (why) this.#notChecked(resource, what, why);
      if (assumed) assumptions.add("operator-defaults", assumed);
    }
  }

  /** With no earlier version to compare with, claims that the new one does not ask for have no known fate. */
  #noteUnmatched(resource: KubeObject, { released }: OperatorChange): void {
    const { store } = this.#cluster;
    const known = new Set([
      ...released.map(({ claim }) => idOf(claim)),
      ...mountedClaimsOf(resource).keys(),
    ]);
    const unmatched = dependentsOf(store, keyOf(resource))
      .flatMap((each) =>
        is("StatefulSet", each) && each.spec.replicas !== 0 ? claimsFor(each, 0) : each,
      )
      .filter((each) => is("PersistentVolumeClaim", each))
      .filter(
        (claim) => !isDeleting(claim) && !known.has(idOf(claim)) && !requesterOf(store, claim),
      );
    if (unmatched.length === 0) return;
    const why = `it does not ask for ${listed(unmatched.map(describe))}, which it has now`;
    this.#notChecked(resource, "is applied", `${why} (add --previous, or a state that holds it)`);
  }
}
