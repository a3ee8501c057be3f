import * as v from "valibot";
import { describe, describeKey, idFor, keyFor } from "../../model/keys.ts";
import { is, type Kinds, kindOf } from "../../model/kinds.ts";
import { annotationOf, controllerOf } from "../../model/metadata.ts";
import type { Claim, KubeObject, OwnerReference, Pod } from "../../model/objects.ts";
import type { Client, MergePatch } from "../../io/api/client.ts";
import type { Reader } from "../../io/api/reader.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { type Blocker, blocker } from "./blocker.ts";
import { withRetries } from "./retry.ts";

/** Part of the stored format: an earlier release cannot read a journal with any other kind. */
const stoppableKinds = ["Deployment", "ReplicaSet", "StatefulSet"] as const;

export const workloadShape = v.strictObject({
  kind: v.picklist(stoppableKinds),
  namespace: v.string(),
  name: v.string(),
});

export type WorkloadName = v.InferOutput<typeof workloadShape>;

export type Scalable = Kinds[WorkloadName["kind"]];

/** Written in the same request that scales to zero, so the number can be neither lost nor stale. */
const REPLICAS = "stowage.dev/replicas";

export function nameOf({ kind, metadata: { namespace = "", name } }: Scalable): WorkloadName {
  return { kind: kind as WorkloadName["kind"], namespace, name };
}

export function workloadKey({ kind, namespace, name }: WorkloadName): string {
  return keyFor(kind, idFor(namespace, name));
}

export function distinct(names: readonly WorkloadName[]): WorkloadName[] {
  return [...new Map(names.map((name) => [workloadKey(name), name])).values()];
}

export function getWorkload(reader: Reader, name: WorkloadName): Promise<Scalable | undefined> {
  return reader.get<Scalable>(resourceOf(name.kind), name);
}

/** Undefined for an owner of any other kind. */
export function workloadNamedBy(owner: OwnerReference, namespace = ""): WorkloadName | undefined {
  const kind = stoppableKinds.find((each) => kindOf(owner) === each);
  return kind && { kind, namespace, name: owner.name };
}

async function scalableOwnerOf(reader: Reader, object: KubeObject): Promise<Scalable | undefined> {
  const owner = controllerOf(object);
  const name = owner && workloadNamedBy(owner, object.metadata.namespace);
  return name && getWorkload(reader, name);
}

export function scaleDownBlocker(workload: Scalable): Blocker | undefined {
  if (!is("StatefulSet", workload)) return undefined;
  if (workload.spec.persistentVolumeClaimRetentionPolicy?.whenScaled !== "Delete") return undefined;
  return blocker(
    "cannot-stop",
    `scaling ${describe(workload)} down would delete its claims`,
    "set its spec.persistentVolumeClaimRetentionPolicy.whenScaled to Retain",
  );
}

/** What to scale down so that a pod stops and its claim stays. */
async function workloadOf(reader: Reader, pod: Pod, claim: Claim): Promise<Scalable | Blocker> {
  const owner = await scalableOwnerOf(reader, pod);
  const top =
    owner && is("ReplicaSet", owner) && controllerOf(owner)
      ? await scalableOwnerOf(reader, owner)
      : owner;
  const unsafe = top && scaleDownBlocker(top);
  if (unsafe) return unsafe;
  if (claim.metadata.ownerReferences?.some((owner) => kindOf(owner) === "Pod")) {
    return blocker(
      "cannot-stop",
      `${describe(claim)} belongs to a pod, and would be deleted with it`,
      "let the next pod get a new claim from a CSI class",
    );
  }
  if (top) return top;
  const message = `${describe(pod)} belongs to no Deployment, ReplicaSet or StatefulSet`;
  return blocker("cannot-stop", message, "stop it yourself, or let it finish");
}

/** For the pods of a claim, the workloads to scale down, or why one cannot be stopped. */
export function workloadsOf(
  reader: Reader,
  pods: readonly Pod[],
  claim: Claim,
): Promise<(Scalable | Blocker)[]> {
  const onePerOwner = new Map(
    pods.map((pod) => [pod.metadata.ownerReferences?.[0]?.uid ?? pod.metadata.uid, pod]),
  );
  return Promise.all([...onePerOwner.values()].map((pod) => workloadOf(reader, pod, claim)));
}

/** The number of replicas that a workload had when Stowage stopped it. */
export function savedReplicas(workload: Scalable | undefined): number | undefined {
  const saved = workload && annotationOf(workload, REPLICAS);
  return saved === undefined ? undefined : Number(saved);
}

export async function isStopped(reader: Reader, name: WorkloadName): Promise<boolean> {
  return savedReplicas(await getWorkload(reader, name)) !== undefined;
}

/** Undefined if the workload has no replicas, or must not be scaled. */
export function stopPatch(workload: Scalable): MergePatch | undefined {
  const { replicas = 1 } = workload.spec;
  if (replicas === 0 || scaleDownBlocker(workload)) return undefined;
  return { metadata: { annotations: { [REPLICAS]: `${replicas}` } }, spec: { replicas: 0 } };
}

/** Undefined if Stowage has not stopped it. One that someone has scaled up meanwhile keeps that number. */
export function startPatch(workload: Scalable): MergePatch | undefined {
  const saved = savedReplicas(workload);
  if (saved === undefined) return undefined;
  const spec = { replicas: workload.spec.replicas || saved };
  return { metadata: { annotations: { [REPLICAS]: null } }, spec };
}

function scaling(patchOf: typeof stopPatch) {
  return (reader: Reader, writer: Client, name: WorkloadName): Promise<void> =>
    withRetries(async () => {
      const workload = await getWorkload(reader, name);
      const patch = workload && patchOf(workload);
      if (patch) await writer.patch<Scalable>(resourceOf(name.kind), workload, patch);
    });
}

export const stopWorkload = scaling(stopPatch);
export const startWorkload = scaling(startPatch);

export function describeWorkloadName(name: WorkloadName): string {
  return describeKey(workloadKey(name));
}
