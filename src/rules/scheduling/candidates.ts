/**
 * The scheduler starts each search where the last one ended, so that every node gets its turn.
 * Stowage also uses indexes to skip the nodes that cannot fit.
 *
 * Upstream: findNodesThatPassFilters in pkg/scheduler/schedule_one.go
 */
import { addToGroup } from "../../model/groups.ts";
import { NO_PROVISIONER } from "../../model/names.ts";
import type { Node, NodeSelectorTerm } from "../../model/objects.ts";
import { labelsAsTerm } from "../../model/selectors.ts";
import { affinityTermsOf } from "../../model/storage.ts";
import type { Projection, View } from "../../model/view.ts";
import { selectedNodeOf } from "../binding/claim-step.ts";
import { freeVolumesFor } from "../binding/match.ts";
import type { Context } from "../context.ts";
import { ALL, labelPairs, requiredLabelPairs } from "../indexes.ts";
import type { DelayedClaim } from "./delayed-binding.ts";
import type { PodRequirements } from "./node-fit.ts";
import { requiredTermsOf } from "./placement.ts";
import type { RejectedNodes } from "./rejected-nodes.ts";

/** Node names by `key=value`, and all of them under `ALL`. Arrays let a search start anywhere. */
const nodeLists: Projection<"Node", Map<string, string[]>> = {
  kind: "Node",
  empty: () => new Map(),
  change(lists, before, after, name) {
    if (before && after && before.metadata.labels === after.metadata.labels) return;
    const keysOf = (node: Node | undefined): string[] =>
      node ? [ALL, ...labelPairs(node.metadata.labels)] : [];
    for (const key of keysOf(before)) {
      const list = lists.get(key) ?? [];
      list.splice(list.indexOf(name), 1);
    }
    for (const key of keysOf(after)) addToGroup(lists, key, name);
  },
};

/** Lists of node names, which together hold every node that may fit. */
type NodeLists = readonly (readonly string[])[];

const sizeOf = (candidates: NodeLists): number =>
  candidates.reduce((sum, list) => sum + list.length, 0);

function narrowest(options: readonly NodeLists[], view: View): NodeLists {
  const everything = [view.project(nodeLists).get(ALL) ?? []];
  return options.reduce(
    (best, candidates) => (sizeOf(candidates) < sizeOf(best) ? candidates : best),
    everything,
  );
}

function nodesMatching(
  terms: readonly NodeSelectorTerm[] | undefined,
  view: View,
  byName = false,
): NodeLists {
  if (!terms) return narrowest([], view);
  const lists = view.project(nodeLists);
  return terms.flatMap(({ matchExpressions, matchFields = [] }) => {
    const labelled = requiredLabelPairs({ matchExpressions }).map((pairs) =>
      pairs.map((pair) => lists.get(pair) ?? []),
    );
    const named = matchFields
      .filter(({ operator }) => byName && operator === "In")
      .map(({ values = [] }) => [values]);
    return narrowest([...labelled, ...named], view);
  });
}

function possibleNodes({ pod, uses, delayed, spreads }: PodRequirements, view: View): NodeLists {
  const options = [nodesMatching(requiredTermsOf(pod.spec), view, true)];
  if (pod.spec.nodeSelector)
    options.push(nodesMatching([labelsAsTerm(pod.spec.nodeSelector)], view));
  for (const { volume, csi } of uses) {
    // Translation changes the keys from one node to the next.
    if (!csi?.plugin) options.push(nodesMatching(affinityTermsOf(volume), view));
  }
  for (const { claim } of delayed) {
    const selected = selectedNodeOf(claim);
    if (selected !== undefined) options.push([[selected]]);
  }
  for (const { constraint, allowed } of spreads) {
    const terms = allowed?.map((domain) => labelsAsTerm({ [constraint.topologyKey]: domain }));
    options.push(nodesMatching(terms, view));
  }
  return narrowest(options, view);
}

/** Each list from `turn` on, and then its start. */
function* rotated(
  candidates: NodeLists,
  turn: number,
  rejected?: RejectedNodes,
): Generator<string> {
  for (const list of candidates) {
    const next = (at: number): number => rejected?.skip(list, at) ?? at;
    const start = turn % list.length || 0;
    for (let at = next(start); at < list.length; at = next(at + 1)) yield list[at] as string;
    for (let at = next(0); at < start; at = next(at + 1)) yield list[at] as string;
  }
}

function* nearFreeVolumes(
  { claim }: DelayedClaim,
  context: Context,
  turn: number,
): Generator<string> {
  for (const volumes of freeVolumesFor(claim, context)) {
    for (const volume of volumes) {
      yield* rotated(nodesMatching(affinityTermsOf(volume), context.view), turn);
    }
  }
}

/** With so few nodes left, trying each is quicker than going through the free volumes. */
const FEW_NODES = 16;

/** Takes from each in turn. It ends with `all`, or with `near` if no node outside that can fit. */
function* alternating(
  near: Iterator<string>,
  all: Iterable<string>,
  isNearComplete: boolean,
): Generator<string> {
  for (const name of all) {
    const { done, value } = near.next();
    if (done && isNearComplete) return;
    if (!done) yield value;
    yield name;
  }
}

function candidateNames(
  requirements: PodRequirements,
  context: Context,
  turn: number,
  rejected: RejectedNodes,
): Iterable<string> {
  const candidates = possibleNodes(requirements, context.view);
  const staticClaim = requirements.delayed.find(
    ({ storageClass }) => storageClass.provisioner === NO_PROVISIONER,
  );
  const leadClaim = staticClaim ?? requirements.delayed[0];
  if (!leadClaim || sizeOf(candidates) <= FEW_NODES) return rotated(candidates, turn, rejected);
  if (rotated(candidates, turn, rejected).next().done) return [];
  if (!staticClaim && nearFreeVolumes(leadClaim, context, turn).next().done)
    return rotated(candidates, turn, rejected);
  // Skipping here would change which node comes first, and so make the result depend on the cache.
  return alternating(
    nearFreeVolumes(leadClaim, context, turn),
    rotated(candidates, turn),
    leadClaim === staticClaim,
  );
}

/**
 * Every node that may fit the pod and has not rejected it, each once, found through indexes. One near a
 * free volume comes first. `turn` moves the start, so that pods spread over a large cluster.
 */
export function* candidateNodes(
  requirements: PodRequirements,
  context: Context,
  turn: number,
  rejected: RejectedNodes,
): Generator<Node> {
  const seen = new Set<string>();
  for (const name of candidateNames(requirements, context, turn, rejected)) {
    const node = seen.has(name) || rejected.has(name) ? undefined : context.view.get("Node", name);
    seen.add(name);
    if (node) yield node;
  }
}
