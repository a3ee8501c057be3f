import type { Node, NodeSelectorTerm, PodSpec } from "../../../model/objects.ts";
import { labelsAsTerm } from "../../../model/selectors.ts";
import { affinityTermsOf, claimIdsOf, isFinished } from "../../../model/storage.ts";
import { attachmentsOnNode, oneOrNone } from "../../../rules/indexes.ts";
import { csiNodesWith, isReady, nodesLabelled } from "../../../rules/nodes.ts";
import { requiredTermsOf } from "../../../rules/scheduling/placement.ts";
import { entry } from "../../../model/metadata.ts";
import { label } from "../../../model/names.ts";
import { index, type Projection } from "../../../model/view.ts";
import type { ClusterSubset } from "./subset.ts";

/** For a node this near to a driver's attach limit, the pods that count towards it are added too. */
const HEADROOM = 4;

export const claimUsersOnNode = index("Pod", (pod) =>
  isFinished(pod) || claimIdsOf(pod).length === 0 ? [] : oneOrNone(pod.spec.nodeName),
);

/** For most pods, nodes with the same zone and schedulability are interchangeable. */
function nodeGroupOf(node: Node): string {
  const { labels } = node.metadata;
  const isSchedulable = isReady(node) && !node.spec?.unschedulable && !node.spec?.taints?.length;
  return `${entry(labels, label.zone) ?? entry(labels, label.betaZone)} ${isSchedulable}`;
}

const nodeGroups: Projection<"Node", Map<string, Set<string>>> = {
  kind: "Node",
  empty: () => new Map(),
  change(groups, before, after, name) {
    const [from, to] = [before && nodeGroupOf(before), after && nodeGroupOf(after)];
    if (from === to) return;
    if (from) groups.get(from)?.delete(name);
    if (to) groups.set(to, (groups.get(to) ?? new Set<string>()).add(name));
  },
};

function addMatchingNodes(subset: ClusterSubset, terms: readonly NodeSelectorTerm[] = []): void {
  for (const { matchExpressions = [], matchFields = [] } of terms) {
    for (const name of matchFields.flatMap(({ values = [] }) => values)) subset.addNode(name);
    for (const { key, values = [] } of matchExpressions) {
      for (const value of values)
        subset.addSomeNodes(nodesLabelled.ids(subset.view, `${key}=${value}`));
    }
  }
}

function addPodsOfFullNodes(subset: ClusterSubset): void {
  const { view } = subset;
  for (const { metadata, spec } of subset.ofKind("CSINode")) {
    const { name } = metadata;
    const load = Math.max(claimUsersOnNode.count(view, name), attachmentsOnNode.count(view, name));
    const limits = (spec.drivers ?? []).flatMap(({ allocatable }) => allocatable?.count ?? []);
    if (load + HEADROOM <= Math.min(...limits)) continue;
    for (const pod of claimUsersOnNode(view, name)) subset.add(pod);
  }
}

/** Adds nodes that the pods are likely to fit: some of each zone, and of each label that is asked for. */
export function addNodes(subset: ClusterSubset, spec: PodSpec | undefined): void {
  const { view } = subset;
  for (const group of view.project(nodeGroups).values()) subset.addSomeNodes(group);
  for (const { provisioner } of subset.ofKind("StorageClass")) {
    subset.addSomeNodes(csiNodesWith.ids(view, provisioner));
  }
  if (!spec) return;
  addMatchingNodes(subset, requiredTermsOf(spec));
  addMatchingNodes(subset, spec.nodeSelector && [labelsAsTerm(spec.nodeSelector)]);
  for (const volume of subset.ofKind("PersistentVolume")) {
    addMatchingNodes(subset, affinityTermsOf(volume));
  }
  addPodsOfFullNodes(subset);
}
