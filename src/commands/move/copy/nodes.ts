// Where the copy pods can run.
import type { Node, PodSpec, Volume } from "../../../model/objects.ts";
import type { Context } from "../../../rules/context.ts";
import { translationOf } from "../../../rules/csi-volume.ts";
import { placementFailure } from "../../../rules/scheduling/placement.ts";
import { volumeAffinityFailure, volumeZoneFailure } from "../../../rules/scheduling/topology.ts";

/** The nodes, classes and volumes, and what is in the move's namespaces, as they were when the command began. */
export interface ClusterContext extends Context {
  readonly nodes: readonly Node[];
}

export function nodesReaching(volume: Volume, cluster: ClusterContext): Node[] {
  const use = { source: { name: "" }, volume, ...translationOf(volume, cluster.release) };
  return cluster.nodes.filter(
    (node) => !volumeAffinityFailure(use, node, cluster) && !volumeZoneFailure(use, node, cluster),
  );
}

/** A hostPath volume that names no one node is another folder on each, and on most an empty one. */
export function differsByNode(volume: Volume, cluster: ClusterContext): boolean {
  return volume.spec.hostPath !== undefined && nodesReaching(volume, cluster).length > 1;
}

/** The nodes that suit a pod and reach all these volumes. */
export function nodesFor(
  pod: PodSpec,
  volumes: readonly Volume[],
  cluster: ClusterContext,
): Node[] {
  const suitable = cluster.nodes.filter((node) => !placementFailure(pod, node));
  return volumes.reduce((nodes, volume) => nodesReaching(volume, { ...cluster, nodes }), suitable);
}
