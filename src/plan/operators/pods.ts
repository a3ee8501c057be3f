// An operator's pods are not modelled. These functions do the two things for which storage needs them.
import type { MemoryStore } from "../../engine/store/memory.ts";
import { isUsedByOperator } from "../../ecosystem/operators/resources.ts";
import { idOf, keyOfOwner, splitKey } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { controllerKindOf, controllerOf, isDeleting } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, Pod, PodSpec, KubeObject } from "../../model/objects.ts";
import { claimIdsOf } from "../../model/storage.ts";
import { nextClaimStep } from "../../rules/binding/claim-step.ts";
import { ALL, podsOfClaim, unboundClaims } from "../../rules/indexes.ts";
import { ordinalOf, setsMaking } from "../../rules/workloads/stateful-set.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import type { SimulationState } from "../../engine/simulation/state.ts";
import type { CheckContext } from "../../findings/finding.ts";

/** What operators use of the simulated cluster that runs them. */
export interface OperatorCluster extends SimulationState {
  readonly hasState: boolean;
  checkContext(): CheckContext;
  noteRejected(owner: KubeObject, object: KubeObject, error: unknown): void;
  noteExpansion(claim: Claim): void;
}

/** It may run on any node, so it stays Pending only if no node at all can have the claim. */
function consumerOf({ metadata: { name, namespace } }: Claim): Pod {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `for-${name}`, namespace, annotations: { [annotation.assumed]: "" } },
    spec: {
      containers: [],
      tolerations: [{ operator: "Exists" }],
      volumes: [{ name, persistentVolumeClaim: { claimName: name } }],
    },
    status: { phase: "Pending" },
  };
}

/** Assumed pods for operators' new claims that wait for their first consumer. No finding sees one. */
export class Consumers {
  #pods: Pod[] = [];
  /** The uids of the claims that have had a pod. */
  readonly #tried = new Set<string | undefined>();

  /** The change may bring what a claim lacked. */
  tryAgain(): void {
    this.#tried.clear();
  }

  /** Call it once all has settled: it removes the last pods, or adds new ones. Returns whether it did. */
  assume(cluster: OperatorCluster): boolean {
    const { store, loaded } = cluster;
    const last = this.#pods;
    for (const pod of last) store.unload("Pod", idOf(pod));
    const context = cluster.checkContext();
    const waiting = unboundClaims(store, ALL).filter(
      (claim) =>
        !this.#tried.has(claim.metadata.uid) &&
        !isDeleting(claim) &&
        podsOfClaim.count(store, idOf(claim)) === 0 &&
        loaded.get("PersistentVolumeClaim", idOf(claim))?.metadata.uid !== claim.metadata.uid &&
        isUsedByOperator(store, claim) &&
        nextClaimStep(claim, context).kind === "wait-for-consumer",
    );
    for (const { metadata } of waiting) this.#tried.add(metadata.uid);
    this.#pods = waiting.map((claim) => store.insert(consumerOf(claim)));
    return last.length + waiting.length > 0;
  }
}

/** Scales the state's StatefulSet down past a claim. Its own retention policy then applies. */
export async function scaleDownPast(store: MemoryStore, claim: Claim): Promise<void> {
  const replicas = ordinalOf(claim);
  for (const set of setsMaking(store, claim)) {
    if ((set.spec.replicas ?? 1) > replicas)
      await store.update({ ...set, spec: { ...set.spec, replicas } });
  }
}

/**
 * Takes a claim away from the operator's pods in the state, so that it can be deleted. A pod goes,
 * with its StatefulSet, unless it has another claim that the operator still uses.
 */
export async function detachFromPods(store: MemoryStore, claim: Claim): Promise<void> {
  const isUsed = (id: string): boolean => {
    const other = id === idOf(claim) ? undefined : store.get("PersistentVolumeClaim", id);
    return other !== undefined && !isDeleting(other) && isUsedByOperator(store, other);
  };
  for (const pod of podsOfClaim(store, idOf(claim))) {
    const reference = controllerOf(pod);
    if (!reference || !/^(Other|StatefulSet)$/.test(controllerKindOf(pod) ?? "")) continue;
    const { kind, id } = splitKey(keyOfOwner(pod, reference));
    const owner = store.get(kind, id);
    const set = owner && is("StatefulSet", owner) ? owner : undefined;
    if (set && controllerKindOf(set) !== "Other") continue;
    if (!claimIdsOf(pod).some(isUsed)) await store.delete(set ?? pod);
    else if (!set) await store.update({ ...pod, spec: withoutClaim(pod.spec, claim) });
    else {
      const template = { ...set.spec.template, spec: withoutClaim(podSpecOf(set), claim) };
      await store.update({ ...set, spec: { ...set.spec, template } });
    }
  }
}

function withoutClaim(spec: PodSpec, { metadata }: Claim): PodSpec {
  const volume = spec.volumes?.find(
    (each) => each.persistentVolumeClaim?.claimName === metadata.name,
  );
  const others = <T extends { readonly name: string }>(items?: readonly T[]): T[] | undefined =>
    items?.filter(({ name }) => name !== volume?.name);
  const [containers, initContainers] = [spec.containers, spec.initContainers].map((all) =>
    all?.map((each) => ({ ...each, volumeMounts: others(each.volumeMounts) })),
  );
  return { ...spec, volumes: others(spec.volumes), containers, initContainers } as PodSpec;
}
