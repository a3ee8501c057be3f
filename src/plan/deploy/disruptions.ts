// What `--delete`, `--drain` and `--upgrade-to` do to the cluster.
import { UsageError } from "../../model/errors.ts";
import { describe, describeKey, idOf, type Key, keyOf, splitKey } from "../../model/keys.ts";
import { is, isWorkload } from "../../model/kinds.ts";
import {
  annotationOf,
  controllerKindOf,
  controllerOf,
  isAssumed,
  isDeleting,
  withAnnotations,
} from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Pod } from "../../model/objects.ts";
import type { OtherKeys } from "../../model/other-keys.ts";
import { isRunning } from "../../model/storage.ts";
import { nearestName } from "../../model/nearest-name.ts";
import { getByKey } from "../../model/view.ts";
import { removals } from "../../findings/data-deleted/removals.ts";
import { pluginStatuses } from "../../model/release/plugins.ts";
import { podsOnNode } from "../../rules/indexes.ts";
import { hasKubelet } from "../../rules/nodes.ts";
import { usesStorage } from "../../rules/pod-volumes.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import type { SimulatedCluster } from "../cluster.ts";
import type { DeployerRun } from "./deployer-run.ts";
import type { Remover } from "../remover.ts";
import { objectToDelete } from "../../engine/simulation/inferred-objects.ts";

const MAX_COMPARED = 2000;

function notFound(flag: string, key: Key, { store }: SimulatedCluster): UsageError {
  const { kind, id } = splitKey(key);
  const meant = nearestName(id, [...store.ids(kind)].slice(0, MAX_COMPARED));
  const hint =
    store.count(kind) > 0 ? "check its name" : "give the state with --state or --cluster";
  return new UsageError(
    `${flag}: the state has no ${describeKey(key)}`,
    meant ? `did you mean ${meant}?` : hint,
  );
}

/** Whether a controller that the plan runs will replace the pod. */
function hasSimulatedOwner(pod: Pod, { store }: SimulatedCluster): boolean {
  const owner = getByKey(store, ownerOf(pod));
  return owner !== undefined && isWorkload(owner);
}

/** Does the work of an owner that is not simulated: it creates the same pod again, with no node. */
function recreate(pods: readonly Pod[], cluster: SimulatedCluster): void {
  const { store, assumptions } = cluster;
  for (const { apiVersion, kind, metadata, spec } of pods) {
    const { name, namespace, labels, annotations, ownerReferences } = metadata;
    const pod: Pod = {
      apiVersion,
      kind,
      metadata: { name, namespace, labels, annotations, ownerReferences },
      spec: { ...spec, nodeName: undefined },
      status: { phase: "Pending" },
    };
    const owner = splitKey(ownerOf(pod) ?? "");
    const isOwnerGone =
      ownerReferences &&
      store.presence(owner.kind, owner.id) === "absent" &&
      cluster.beforeChange.get(owner.kind, owner.id);
    const isNamespaceGone = store.presence("Namespace", namespace ?? "") === "absent";
    if (store.get("Pod", idOf(pod)) || isOwnerGone || isNamespaceGone) continue;
    const message = `${describe(pod)} has no controller, and is created again by hand`;
    if (!ownerReferences) assumptions.add("pod-recreated", message, keyOf(pod));
    store.insert(pod);
  }
}

export async function deleteObjects(
  keys: readonly Key[],
  otherKeys: OtherKeys,
  cluster: SimulatedCluster,
  { remover, cascade }: DeployerRun,
): Promise<void> {
  const { store } = cluster;
  const objects = keys.map((key) => {
    const object = objectToDelete(cluster, key, otherKeys) ?? cascade.infer(key);
    if (!object) throw notFound("--delete", key, cluster);
    return object;
  });
  for (const object of objects) await remover.remove(object, removals.named(object), { now: true });
  await cascade.follow();
  await cluster.runControllers();
  const isRecreated = (pod: Pod): boolean => {
    const { kind, id } = splitKey(ownerOf(pod) ?? "");
    return (
      controllerOf(pod) !== undefined &&
      !hasSimulatedOwner(pod, cluster) &&
      store.presence(kind, id) !== "absent"
    );
  };
  if (cluster.hasDrivers)
    recreate(objects.filter((each) => is("Pod", each)).filter(isRecreated), cluster);
}

function isEvictable(pod: Pod): boolean {
  return (
    controllerKindOf(pod) !== "DaemonSet" &&
    annotationOf(pod, annotation.mirrorPod) === undefined &&
    !isDeleting(pod)
  );
}

/** Cordons every node first, so that no pod moves to one that is about to be drained. Gives the evicted pods. */
export async function drainNodes(
  given: readonly string[],
  cluster: SimulatedCluster,
  remover: Remover,
): Promise<Pod[]> {
  const { store } = cluster;
  const names = given.map((name) => name.replace(/^(nodes?|no)\//, ""));
  for (const name of names) {
    const node = store.get("Node", name);
    if (!node || isAssumed(node)) throw notFound("--drain", `node/${name}`, cluster);
    await store.update({ ...node, spec: { ...node.spec, unschedulable: true } });
  }
  const pods = names.flatMap((name) => podsOnNode(store, name)).filter(isEvictable);
  for (const pod of pods) await remover.remove(pod, removals.evicted(pod));
  await cluster.runControllers();
  const unmanaged = pods.filter((pod) => usesStorage(pod) && !hasSimulatedOwner(pod, cluster));
  recreate(unmanaged, cluster);
  return pods;
}

/** Switches the release. New kubelets announce what they migrate, and every pod mounts its volumes again. */
export async function upgrade(version: string, cluster: SimulatedCluster): Promise<void> {
  const { store } = cluster;
  const next = cluster.release.upgradedTo(version);
  if (next.isBefore(cluster.release)) {
    throw new UsageError(
      `--upgrade-to ${next.version} is older than the cluster's ${cluster.release.version}`,
      "give the present release with --kubernetes-version",
    );
  }
  cluster.switchRelease(next);
  const migrated = pluginStatuses(next)
    .filter(({ servedBy }) => servedBy === "csi")
    .map(({ name }) => name)
    .sort()
    .join();
  for (const csiNode of store.list("CSINode"))
    await store.update(withAnnotations(csiNode, { [annotation.migratedPlugins]: migrated }));
  for (const pod of store.list("Pod")) {
    const restarts =
      isRunning(pod) &&
      usesStorage(pod) &&
      !isDeleting(pod) &&
      hasKubelet(store, pod.spec.nodeName ?? "");
    if (restarts) await store.updateStatus({ ...pod, status: {} });
  }
}
