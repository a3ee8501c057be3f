// Where a pod that fits no node could run with the least change: on a node that exists, or on a new one.
import { isTiedToHosts, nodeToAssume } from "./assumed-node.ts";
import { topologyScope } from "../../model/drivers.ts";
import { label } from "../../model/names.ts";
import type { Node } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { nodesLabelled } from "../../rules/nodes.ts";
import type { PodRequirements } from "../../rules/scheduling/node-fit.ts";
import { signatureOf } from "../../rules/scheduling/rejected-nodes.ts";
import { type CheckContext, memo } from "../finding.ts";
import type { NodeGroup } from "../reasons/nodes.ts";
import { isAssumedNode } from "../simulated.ts";
import { missingLabels } from "./missing-labels.ts";
import {
  candidateAt,
  type CandidateNode,
  cheapest,
  isVolumeElsewhere,
  labelled,
} from "./node-failures.ts";

const MAX_VOLUMES_TRIED = 4;

export interface NearestNodes {
  readonly nearest: CandidateNode | undefined;
  /** One from which only the place of its volumes keeps the pod. */
  readonly elsewhere: CandidateNode | undefined;
}

/** Pods that ask for the same share one search. */
export function nearestNodes(
  needs: PodRequirements,
  groups: readonly NodeGroup[],
  context: CheckContext,
): NearestNodes {
  const { view } = context;
  const at = (node: Node): CandidateNode => candidateAt(node, needs, context);
  const [nearest, elsewhere] = memo(context, `nearest ${signatureOf(needs, view)}`, () => {
    const all = groups.flatMap(({ names }) =>
      names.map((name) => at(view.get("Node", name) as Node)),
    );
    const suitable = all.filter(({ failures }) => failures.every(isVolumeElsewhere));
    return [cheapest(all)?.node, cheapest(suitable)?.node];
  });
  return { nearest: nearest && at(nearest), elsewhere: elsewhere && at(elsewhere) };
}

export interface NewNode extends CandidateNode {
  /** It must be one host in particular, which the cluster lacks. */
  readonly isMissingHost: boolean;
  /** The node with only the labels that it must be given. */
  readonly asked: Node;
}

function isExistingHost({ metadata: { labels = {} } }: Node, view: View): boolean {
  return Object.entries(labels).some(
    ([key, value]) =>
      topologyScope(key) === "host" &&
      [value, ...nodesLabelled.ids(view, `${key}=${value}`)].some(
        (name) => view.get("Node", name) && !isAssumedNode(view, name),
      ),
  );
}

/** A cloud gives every node the standard label of its zone, and other pods' rules read that one. */
function withZoneLabel(node: Node): Node {
  const zone = Object.entries(node.metadata.labels ?? {}).find(([key]) => key.endsWith("/zone"));
  return zone ? labelled(node, { [label.zone]: zone[1] }) : node;
}

/** The pod's requirements, without its own selectors and its rules about other pods. */
export function storageOnly(needs: PodRequirements): PodRequirements {
  const { pod } = needs;
  return {
    ...needs,
    pod: { ...pod, spec: { ...pod.spec, nodeSelector: undefined, affinity: undefined } },
    affinityDomains: [],
    spreads: [],
  };
}

/** A node for all that the pod needs; or, if that contradicts itself, for one part of it. */
export function newNodes(needs: PodRequirements, context: CheckContext): NewNode[] {
  const { uses } = needs;
  const wholes = [needs, { ...needs, affinityDomains: [], spreads: [] }, storageOnly(needs)];
  const placed = uses.filter(({ volume }) => volume?.spec.nodeAffinity).slice(0, MAX_VOLUMES_TRIED);
  const parts = [
    ...wholes,
    ...placed.flatMap((use) => wholes.map((whole) => ({ ...whole, uses: [use], delayed: [] }))),
    ...(context.view.coverage("Node") === "unknown" ? [{ ...needs, uses: [] }] : []),
  ];
  return parts.flatMap((part) => {
    const node = nodeToAssume(part, context);
    if (!node || isExistingHost(node, context.view)) return [];
    const asked = labelled(node, missingLabels(needs, withZoneLabel(node), context.view).aliases);
    const candidate = candidateAt(withZoneLabel(asked), needs, context);
    return { ...candidate, asked, isMissingHost: isTiedToHosts(part, context) };
  });
}
