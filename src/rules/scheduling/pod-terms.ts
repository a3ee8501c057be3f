/**
 * Which pods a term of pod affinity selects, and the index keys by which to find them. Upstream:
 * none; a shared helper.
 */
import { entry } from "../../model/metadata.ts";
import type { LabelSelector, Pod } from "../../model/objects.ts";
import { selects } from "../../model/selectors.ts";
import { index } from "../../model/view.ts";
import { ALL, labelPairs, requiredLabelPairs } from "../indexes.ts";

/** One term of required pod affinity or anti-affinity. */
export interface PodAffinityTerm {
  readonly labelSelector?: LabelSelector;
  readonly namespaces?: readonly string[];
  readonly namespaceSelector?: LabelSelector;
  readonly matchLabelKeys?: readonly string[];
  readonly mismatchLabelKeys?: readonly string[];
  readonly topologyKey: string;
}

export function podTermsOf(
  pod: Pod,
  side: "podAffinity" | "podAntiAffinity",
): readonly PodAffinityTerm[] {
  return pod.spec.affinity?.[side]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

/** Whether a topology spread constraint filters nodes. ScheduleAnyway only scores them. */
export function isHard({ whenUnsatisfiable }: { readonly whenUnsatisfiable: string }): boolean {
  return whenUnsatisfiable === "DoNotSchedule";
}

/** The pods that have no node, and may find one once another pod is placed. */
export const podsWaitingForOthers = index("Pod", (pod) => {
  const { nodeName, topologySpreadConstraints = [] } = pod.spec;
  const spreads = topologySpreadConstraints.some(isHard);
  return !nodeName && (spreads || podTermsOf(pod, "podAffinity").length > 0) ? [ALL] : [];
});

/** A namespace selector is taken to mean the pod's own namespace and those that the term lists. */
export function namespacesOf(term: PodAffinityTerm, owner: Pod): readonly (string | undefined)[] {
  const { namespaces = [], namespaceSelector } = term;
  return namespaces.length > 0 && !namespaceSelector
    ? namespaces
    : [owner.metadata.namespace, ...namespaces];
}

/** Whether the term of the pod `owner` selects the pod `other`. */
export function termSelects(term: PodAffinityTerm, owner: Pod, other: Pod): boolean {
  const { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  const { labels, namespace } = other.metadata;
  const compares = (key: string, isEqual: boolean): boolean => {
    const own = entry(owner.metadata.labels, key);
    return own === undefined || (own === entry(labels, key)) === isEqual;
  };
  return (
    labelSelector !== undefined &&
    namespacesOf(term, owner).includes(namespace) &&
    selects(labelSelector, labels) &&
    matchLabelKeys.every((key) => compares(key, true)) &&
    mismatchLabelKeys.every((key) => compares(key, false))
  );
}

/** The labels that a term reads, of its own pod or of others. */
export function labelKeysOf(term: PodAffinityTerm): string[] {
  const { labelSelector = {}, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  const { matchLabels = {}, matchExpressions = [] } = labelSelector;
  const selected = [...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)];
  return [...selected, ...matchLabelKeys, ...mismatchLabelKeys];
}

/** All of a pod that terms can see, if they read only these labels. */
export function visibleLabelsOf(
  { metadata: { namespace, labels = {} } }: Pod,
  keys: ReadonlySet<string>,
): unknown {
  return [namespace, Object.entries(labels).filter(([key]) => keys.has(key))];
}

/** Equal for two pods only if their terms select the same pods. */
export function criteriaOf(terms: readonly PodAffinityTerm[], owner: Pod): unknown {
  return { terms, of: visibleLabelsOf(owner, new Set(terms.flatMap(labelKeysOf))) };
}

/** What pods are indexed by: their namespace, alone and with each of their labels. */
export function indexKeysOf({ metadata: { namespace, labels } }: Pod): string[] {
  return ["", ...labelPairs(labels)].map((pair) => `${namespace} ${pair}`);
}

/** Lists of index keys. A pod that the term selects has a key from every list. */
export function indexKeysSelectedBy(term: PodAffinityTerm, owner: Pod): string[][] {
  return [...requiredLabelPairs(term.labelSelector), [""]].map((pairs) =>
    namespacesOf(term, owner).flatMap((namespace) => pairs.map((pair) => `${namespace} ${pair}`)),
  );
}
