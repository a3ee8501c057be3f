// Where the copy pods can run.
import type { Node, PodSpec, Volume } from "../../../model/objects.ts";
import type { Context } from "../../../rules/context.ts";
import { translationOf } from "../../../rules/csi-volume.ts";
import { placementFailure } from "../../../rules/scheduling/placement.ts";
import { volumeAffinityFailure, volumeZoneFailure } from "../../../rules/scheduling/topology.ts";

/** The nodes and CSINodes, as they were when the command began. */
export interface Surroundings extends Context {
  readonly nodes: readonly Node[];
}

export function nodesReaching(volume: Volume, surroundings: Surroundings): Node[] {
  const use = { source: { name: "" }, volume, ...translationOf(volume, surroundings.release) };
  return surroundings.nodes.filter(
    (node) =>
      !volumeAffinityFailure(use, node, surroundings) &&
      !volumeZoneFailure(use, node, surroundings),
  );
}

/** A hostPath volume that names no one node is another folder on each, and on most an empty one. */
export function differsByNode(volume: Volume, surroundings: Surroundings): boolean {
  return volume.spec.hostPath !== undefined && nodesReaching(volume, surroundings).length > 1;
}

/** The nodes that suit a pod and reach all these volumes. */
export function nodesFor(
  pod: PodSpec,
  volumes: readonly Volume[],
  surroundings: Surroundings,
): Node[] {
  const suitable = surroundings.nodes.filter((node) => !placementFailure(pod, node));
  return volumes.reduce(
    (nodes, volume) => nodesReaching(volume, { ...surroundings, nodes }),
    suitable,
  );
}
