import { splitKey } from "../../../model/keys.ts";
import { memoised } from "../../../model/memoised.ts";
import { controllerKindOf, ownerReferenceTo } from "../../../model/metadata.ts";
import { label } from "../../../model/names.ts";
import type { Deployment, Pod, ReplicaSet } from "../../../model/objects.ts";
import { ownerOf } from "../../../rules/workloads/owners.ts";
import { rollingUpdateLimitsOf, replicasOf } from "../../../rules/workloads/rollout.ts";
import type { Controller } from "../controller.ts";
import type { ObjectChange } from "../../store/store.ts";
import type { Ports } from "../ports.ts";
import { templateHashOf } from "./template-changes.ts";
import { type WorkloadPods, workloadController } from "./workload-pods.ts";
import { activeCount, podsToDelete, PodsByRevision } from "./pods-by-revision.ts";

async function remove({ store }: Ports, pods: readonly Pod[]): Promise<void> {
  for (const pod of pods) await store.delete(pod);
}

/** The pod names a ReplicaSet, as it would in a cluster, though a plan makes none. */
function createPods(owned: WorkloadPods<Deployment>, count: number): Promise<boolean> {
  const { workload } = owned;
  const hash = templateHashOf(workload);
  const name = `${workload.metadata.name}-${hash}`;
  const owner = { ...ownerReferenceTo(workload), kind: "ReplicaSet", name };
  const metadata = { labels: { [label.podTemplateHash]: hash }, ownerReferences: [owner] };
  return owned.generate(count, { prefix: name, metadata });
}

async function roll(
  ports: Ports,
  owned: WorkloadPods<Deployment>,
  { old, current }: PodsByRevision,
): Promise<void> {
  const replicas = replicasOf(owned.workload);
  const limits = rollingUpdateLimitsOf(owned.workload);
  if (!limits && activeCount(old) + old.ending.size > 0)
    return remove(ports, podsToDelete(old, Infinity));
  const { surge = 0, unavailable = 0 } = limits ?? {};
  const spare = activeCount(old) + current.running.size - (replicas - unavailable);
  await remove(ports, podsToDelete(old, spare));
  // A stored rollout that is under way has more pods than replicas, and a plan leaves them.
  if (owned.stored !== owned.workload)
    await remove(ports, podsToDelete(current, activeCount(current) - replicas));
  const room = replicas - activeCount(current) + Math.min(0, surge - activeCount(old));
  await createPods(owned, room);
}

/** Keeps a Deployment's pods, and rolls them when its template changes. */
export function deployments(ports: Ports): Controller {
  /** For each version of a Deployment. */
  const revisions = new WeakMap<Deployment, PodsByRevision>();

  async function reconcile(owned: WorkloadPods<Deployment>): Promise<void> {
    if (!owned.mayCreate) return;
    const { workload } = owned;
    const isOld = (pod: Pod): boolean => !workload.spec.paused && owned.isOutdated(pod);
    const pods = memoised(revisions, workload, () => new PodsByRevision(owned.pods(), isOld));
    await roll(ports, owned, pods);
  }

  function revisionsOf(pod: Pod | undefined): PodsByRevision | undefined {
    const { kind, id } = splitKey((pod && ownerOf(pod)) ?? "");
    const owner = kind === "Deployment" ? ports.store.get(kind, id) : undefined;
    return owner && revisions.get(owner);
  }

  function onPod({ before, after }: ObjectChange<Pod>): void {
    revisionsOf(before)?.update(before, undefined);
    revisionsOf(after)?.update(undefined, after);
  }

  return workloadController(ports, {
    kind: "Deployment",
    replacesMissingPods: true,
    reconcile,
    watches: { Pod: onPod },
  });
}

/** Keeps the pods of a ReplicaSet that no Deployment owns. */
export function replicaSets(ports: Ports): Controller {
  async function reconcile(owned: WorkloadPods<ReplicaSet>): Promise<void> {
    const { workload } = owned;
    const isDeployed =
      controllerKindOf(workload) === "Deployment" ||
      workload.metadata.labels?.[label.podTemplateHash];
    if (!owned.mayCreate || isDeployed) return;
    const { current } = new PodsByRevision(owned.pods(), () => false);
    const missing = replicasOf(workload) - activeCount(current);
    await remove(ports, podsToDelete(current, -missing));
    await owned.generate(missing);
  }

  return workloadController(ports, { kind: "ReplicaSet", replacesMissingPods: true, reconcile });
}
