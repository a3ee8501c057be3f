/**
 * Pod affinity keeps a pod in the same topology domain as other pods, such as a node or a zone, and
 * anti-affinity keeps it out. Anti-affinity works both ways: the terms of pods that are already
 * there count too. Databases use it to spread their replicas, which decides where their disks are
 * created.
 *
 * Upstream: PreFilter and Filter in pkg/scheduler/framework/plugins/interpodaffinity/filtering.go
 */
import { idOf } from "../../model/keys.ts";
import { entry } from "../../model/metadata.ts";
import type { Node, Pod } from "../../model/objects.ts";
import { type Index, index, type Projection, type View } from "../../model/view.ts";
import { groupedIndex } from "../indexes.ts";
import { nodesLabelled } from "../nodes.ts";
import { assignedNodeOf, isSamePod } from "./assigned-pods.ts";
import {
  criteriaOf,
  indexKeysOf,
  indexKeysSelectedBy,
  labelKeysOf,
  namespacesOf,
  type PodAffinityTerm,
  podTermsOf,
  termSelects,
  visibleLabelsOf,
} from "./pod-terms.ts";

/** Why other pods keep a pod off a node. */
export type PodAffinityFailure = {
  readonly kind: "anti-affinity" | "pod-affinity";
  readonly topologyKey: string;
  /** The rule is written in the other pods. */
  readonly isOfOthers?: boolean;
};

/** The values of one topology key that a pod's node must have, or must not have. */
export interface AffinityDomains extends PodAffinityFailure {
  readonly values: Iterable<string> & { has(value: string | undefined): boolean };
  /** Equal for two pods only if their values are, and short however many those are. */
  signature(): unknown;
}

/** The assigned pods by some keys: in the order of their assignment, and by node. */
interface PodIndex {
  readonly inOrder: Index<Pod>;
  readonly byNode: ReturnType<typeof groupedIndex>;
}

function podIndex(keysFor: (pod: Pod) => readonly string[]): PodIndex {
  const assignedKeys = (pod: Pod): readonly string[] => (assignedNodeOf(pod) ? keysFor(pod) : []);
  return {
    inOrder: index("Pod", assignedKeys),
    byNode: groupedIndex("Pod", (pod) =>
      assignedKeys(pod).map((indexKey) => [indexKey, assignedNodeOf(pod) as string]),
    ),
  };
}

/** Some assigned pods: those under `keys` in the index that `includes` accepts. */
interface PodGroup {
  readonly index: PodIndex;
  readonly keys: readonly string[];
  includes(other: Pod): boolean;
  /** All that `includes` depends on, except the name of the pod being scheduled. */
  readonly criteria: unknown;
}

const podsByLabel = podIndex(indexKeysOf);

const podsAvoiding = podIndex((pod) =>
  podTermsOf(pod, "podAntiAffinity").flatMap((term) =>
    (indexKeysSelectedBy(term, pod)[0] ?? []).map((indexKey) => `${term.topologyKey} ${indexKey}`),
  ),
);

/** The topology key of every anti-affinity term that a pod has had, with the pod labels that those read. */
const avoidedKeys: Projection<"Pod", Map<string, Set<string>>> = {
  kind: "Pod",
  empty: () => new Map(),
  change(keys, _before, after) {
    for (const term of after ? podTermsOf(after, "podAntiAffinity") : []) {
      const labelKeys = keys.get(term.topologyKey) ?? new Set();
      keys.set(term.topologyKey, labelKeys);
      for (const key of labelKeysOf(term)) labelKeys.add(key);
    }
  },
};

function sizeOf({ index: pods, keys }: PodGroup, view: View): number {
  return keys.reduce((sum, indexKey) => sum + pods.inOrder.count(view, indexKey), 0);
}

/** The node of each pod in the group; undefined for one that the input lacks. */
function* nodesOf(group: PodGroup, view: View): Generator<Node | undefined> {
  for (const indexKey of group.keys) {
    for (const id of group.index.inOrder.ids(view, indexKey)) {
      const other = view.get("Pod", id) as Pod;
      if (group.includes(other)) yield view.get("Node", assignedNodeOf(other) ?? "");
    }
  }
}

/** Up to this many nodes, a group's signature is its values, so other workloads can share it. */
const FEW_NODES = 16;

/** The topology values of a group's nodes. A look-up goes through the group's nodes or the value's, whichever are fewer. */
function valuesOf(
  group: PodGroup,
  key: string,
  pod: Pod,
  view: View,
): Pick<AffinityDomains, "values" | "signature"> {
  const known = new Map<string, boolean>();
  const byNode = group.keys.map((indexKey) => group.index.byNode(view, indexKey));
  const nodeCount = byNode.reduce((sum, { size }) => sum + size, 0);
  const valueOf = (node: Node | undefined): string | undefined => entry(node?.metadata.labels, key);
  function hasMember(nodeName: string): boolean {
    for (const pods of byNode) {
      for (const id of pods.get(nodeName) ?? [])
        if (group.includes(view.get("Pod", id) as Pod)) return true;
    }
    return false;
  }
  function* unordered(): Generator<string | undefined> {
    for (const pods of byNode) {
      for (const name of pods.keys()) if (hasMember(name)) yield valueOf(view.get("Node", name));
    }
  }
  function search(value: string): boolean {
    const label = `${key}=${value}`;
    if (nodesLabelled.count(view, label) < nodeCount) {
      for (const name of nodesLabelled.ids(view, label)) if (hasMember(name)) return true;
    } else {
      for (const each of unordered()) if (each === value) return true;
    }
    return false;
  }
  return {
    values: {
      [Symbol.iterator]: () =>
        new Set([...nodesOf(group, view)].flatMap((node) => valueOf(node) ?? [])).values(),
      has(value) {
        if (value === undefined) return false;
        if (!known.has(value)) known.set(value, search(value));
        return known.get(value) === true;
      },
    },
    signature: () =>
      nodeCount <= FEW_NODES
        ? [...new Set(unordered())]
        : { criteria: group.criteria, without: assignedNodeOf(pod) && idOf(pod) },
  };
}

/** The other pods that all the terms select. */
function selectedBy(terms: readonly PodAffinityTerm[], pod: Pod, view: View): PodGroup {
  const includes = (other: Pod): boolean =>
    !isSamePod(other, pod) && terms.every((term) => termSelects(term, pod, other));
  const criteria = criteriaOf(terms, pod);
  return terms
    .flatMap((term) => indexKeysSelectedBy(term, pod))
    .map((keys): PodGroup => ({ index: podsByLabel, keys, includes, criteria }))
    .reduce((best, group) => (sizeOf(group, view) < sizeOf(best, view) ? group : best));
}

/** The other pods whose anti-affinity for this topology key selects the pod. */
function avoiding(pod: Pod, key: string, labelKeys: ReadonlySet<string>): PodGroup {
  return {
    index: podsAvoiding,
    keys: indexKeysOf(pod).map((indexKey) => `${key} ${indexKey}`),
    includes: (other) =>
      !isSamePod(other, pod) &&
      podTermsOf(other, "podAntiAffinity").some(
        (term) => term.topologyKey === key && termSelects(term, other, pod),
      ),
    criteria: { avoiding: visibleLabelsOf(pod, labelKeys) },
  };
}

/** Any value fits. One is listed, so that a caller can build a node that has the label. */
const anyValue: Pick<AffinityDomains, "values" | "signature"> = {
  values: { [Symbol.iterator]: () => ["any"].values(), has: (value) => value !== undefined },
  signature: () => "any",
};

function requiredDomains(pod: Pod, view: View): AffinityDomains[] {
  const terms = podTermsOf(pod, "podAffinity");
  if (terms.length === 0) return [];
  const group = selectedBy(terms, pod, view);
  const first = nodesOf(group, view).next();
  const isFullyKnown = (term: PodAffinityTerm): boolean =>
    !term.namespaceSelector &&
    namespacesOf(term, pod).every((namespace) => view.coverage("Pod", namespace) === "complete");
  // The pods that it wants, or their nodes, may be outside the input.
  if (first.done ? !terms.every(isFullyKnown) : !first.value) return [];
  // The first pod of a group with affinity to itself may go to any node that has the label.
  const isFirstOfGroup =
    terms.every((term) => termSelects(term, pod, pod)) && !hasPodInAnyDomain(group, terms, view);
  if (isFirstOfGroup && view.coverage("Node") === "unknown") return [];
  return terms.map(({ topologyKey }) => ({
    kind: "pod-affinity",
    topologyKey,
    ...(isFirstOfGroup ? anyValue : valuesOf(group, topologyKey, pod, view)),
  }));
}

function hasPodInAnyDomain(
  group: PodGroup,
  terms: readonly PodAffinityTerm[],
  view: View,
): boolean {
  for (const node of nodesOf(group, view)) {
    if (terms.some(({ topologyKey }) => entry(node?.metadata.labels, topologyKey))) return true;
  }
  return false;
}

/** What required pod affinity and anti-affinity, its own and other pods', ask of a pod's node. */
export function affinityDomainsOf(pod: Pod, view: View): AffinityDomains[] {
  const antiAffinity: (readonly [string, PodGroup])[] = [
    ...podTermsOf(pod, "podAntiAffinity").map(
      (term) => [term.topologyKey, selectedBy([term], pod, view)] as const,
    ),
    ...[...view.project(avoidedKeys)].map(
      ([key, labelKeys]) => [key, avoiding(pod, key, labelKeys)] as const,
    ),
  ];
  return [
    ...requiredDomains(pod, view),
    ...antiAffinity
      .filter(([, group]) => sizeOf(group, view) > 0)
      .map(
        ([topologyKey, group]): AffinityDomains => ({
          kind: "anti-affinity",
          topologyKey,
          isOfOthers: group.index === podsAvoiding,
          ...valuesOf(group, topologyKey, pod, view),
        }),
      ),
  ];
}

export function podAffinityFailures(
  domains: readonly AffinityDomains[],
  node: Node,
): PodAffinityFailure[] {
  return domains.filter(
    ({ kind, topologyKey, values }) =>
      values.has(entry(node.metadata.labels, topologyKey)) === (kind === "anti-affinity"),
  );
}
