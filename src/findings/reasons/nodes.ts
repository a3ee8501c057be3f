// Why a node does not fit a pod, in words, with nodes grouped by their reason.
import { topologyScope } from "../../model/drivers.ts";
import { grouped } from "../../model/groups.ts";
import { describe } from "../../model/keys.ts";
import type { Node, NodeSelectorTerm, Taint, Volume } from "../../model/objects.ts";
import { describeTerms, labelsAsTerm, topologyAsTerms } from "../../model/selectors.ts";
import { affinityOf, requestOf } from "../../model/storage.ts";
import { counted, shellWord } from "../../model/text.ts";
import type { View } from "../../model/view.ts";
import { selectedNodeOf } from "../../rules/binding/claim-step.ts";
import { ALL } from "../../rules/indexes.ts";
import { nodesLabelled } from "../../rules/nodes.ts";
import {
  type PodRequirements,
  nodeFit,
  type FilterFailure,
} from "../../rules/scheduling/node-fit.ts";
import { requiredTermsOf } from "../../rules/scheduling/placement.ts";
import { signatureOf } from "../../rules/scheduling/rejected-nodes.ts";
import type { SpreadFailure } from "../../rules/scheduling/topology-spread.ts";
import { type CheckContext, memo } from "../finding.ts";
import { isAssumedNode, isMadeUpNode, nodeText, realNodes, volumeText } from "../simulated.ts";
import { first } from "../words.ts";

/** Nodes that refuse a pod for the same reason, or that all fit it. */
export interface NodeGroup {
  /** All of them, or only the first few if `count` is larger. */
  readonly names: readonly string[];
  readonly count: number;
  readonly reason: FilterFailure | undefined;
  readonly text: string;
}

/** A label that only one host has, under whatever key a driver uses. */
interface HostAffinity {
  readonly key: string;
  readonly host: string;
}

export function hostAffinityOf(volume: Volume | undefined): HostAffinity | undefined {
  return hostAffinityIn(affinityOf(volume));
}

export function hostAffinityIn(terms: readonly NodeSelectorTerm[]): HostAffinity | undefined {
  const [term, ...others] = terms;
  const affinity = term?.matchExpressions?.find(
    ({ key, operator, values }) =>
      topologyScope(key) === "host" && operator === "In" && values?.length === 1,
  );
  return affinity && others.length === 0
    ? { key: affinity.key, host: affinity.values?.[0] ?? "" }
    : undefined;
}

/** What a volume asks of a node. One provisioned for an assumed node has that node's made-up labels. */
export function affinityText(terms: readonly NodeSelectorTerm[], view: View): string {
  const values = terms.flatMap(({ matchExpressions = [] }) =>
    matchExpressions.flatMap((each) => each.values ?? []),
  );
  const isMadeUp = values.some((each) => isMadeUpNode(view, each));
  return isMadeUp ? "the node that it was made for" : describeTerms(terms);
}

function taintText({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}

function spreadText({ spread: { constraint, allowed }, domain }: SpreadFailure): string {
  const { topologyKey: key } = constraint;
  if (domain === undefined) return `topology spread needs the label ${key}`;
  return allowed?.length
    ? `topology spread allows only ${describeTerms([{ matchExpressions: [{ key, operator: "In", values: [...allowed] }] }])}`
    : `topology spread: too many pods have the same ${key}`;
}

export function nodeReason(
  reason: FilterFailure,
  { pod }: PodRequirements,
  context: Pick<CheckContext, "view" | "originOf">,
): string {
  switch (reason.kind) {
    case "volume-affinity":
    case "volume-zone":
      return `${volumeText(reason.volume, context)} needs ${affinityText(reason.terms, context.view)}`;
    case "node-selector":
      return `the pod's nodeSelector needs ${describeTerms([labelsAsTerm(pod.spec.nodeSelector ?? {})])}`;
    case "node-affinity":
      return `the pod's node affinity needs ${describeTerms(requiredTermsOf(pod.spec) ?? [])}`;
    case "cordoned":
      return "cordoned";
    case "taint":
      return `the taint ${taintText(reason.taint)} is not tolerated`;
    case "anti-affinity":
      return `anti-affinity: another pod has the same ${reason.topologyKey}`;
    case "pod-affinity":
      return `pod affinity: no wanted pod has the same ${reason.topologyKey}`;
    case "spread":
      return spreadText(reason);
    case "selected-elsewhere":
      return `${describe(reason.claim)} is being provisioned for ${nodeText(context.view, selectedNodeOf(reason.claim), "another node")}`;
    case "no-volume":
      return `no free volume for ${describe(reason.claim)}`;
    case "class-topology":
      return `${describe(reason.storageClass)} allows only ${describeTerms(topologyAsTerms(reason.storageClass.allowedTopologies ?? []))}`;
    case "capacity":
      return `no storage capacity for ${requestOf(reason.claim)} of ${describe(reason.storageClass)}`;
    case "attach-limit":
      return `at the limit of ${counted(reason.limit, "volume")} for ${reason.driver}`;
    case "disk-conflict":
      return `${describe(reason.otherPod)} already uses the same disk`;
    case "driver-required":
      return `the driver ${reason.driver} is not installed`;
  }
}

function fitOn(
  name: string,
  needs: PodRequirements,
  context: CheckContext,
): Pick<NodeGroup, "reason" | "text"> {
  const fit = nodeFit(needs, context.view.get("Node", name) as Node, context);
  return fit.fits
    ? { reason: undefined, text: "fits" }
    : { reason: fit.reason, text: nodeReason(fit.reason, needs, context) };
}

/** Groups these nodes by why they refuse the pod. The largest group is last, as small ones tell more. */
export function groupNodes(
  names: Iterable<string>,
  needs: PodRequirements,
  context: CheckContext,
): NodeGroup[] {
  const fits = Array.from(names, (name) => ({ name, fit: fitOn(name, needs, context) }));
  return grouped(fits, ({ fit }) => fit.text)
    .map((group) => ({
      ...group[0].fit,
      names: group.map(({ name }) => name),
      count: group.length,
    }))
    .sort((a, b) => a.count - b.count);
}

/** The few nodes that a host-tied volume or a selected node leaves in question. */
function onlyCandidates({ uses, delayed }: PodRequirements, view: View): string[] | undefined {
  const affinity = uses.map(({ volume }) => hostAffinityOf(volume)).find(Boolean);
  const selected = delayed.map(({ claim }) => selectedNodeOf(claim)).find(Boolean);
  const names = affinity
    ? [...nodesLabelled.ids(view, `${affinity.key}=${affinity.host}`)]
    : selected && [selected];
  return names
    ? names.filter((name) => view.get("Node", name) && !isAssumedNode(view, name))
    : undefined;
}

/** Below this many nodes, each is asked in turn. */
const MANY_NODES = 64;

/** As `groupNodes` on every real node, at a cost that does not grow with pods times nodes. */
export function nodeGroups(needs: PodRequirements, context: CheckContext): NodeGroup[] {
  const { view } = context;
  const total = realNodes.count(view, ALL);
  const candidates = total > MANY_NODES ? onlyCandidates(needs, view) : undefined;
  if (candidates && candidates.length < MANY_NODES) {
    const [other = ""] = first(realNodes.ids(view, ALL), MANY_NODES).filter(
      (name) => !candidates.includes(name),
    );
    const rest = { names: [other], count: total - candidates.length };
    return [
      ...groupNodes(candidates, needs, context),
      { ...rest, ...fitOn(other, needs, context) },
    ];
  }
  const shared = memo(context, `nodes ${signatureOf(needs, view)}`, () =>
    groupNodes(realNodes.ids(view, ALL), needs, context),
  );
  return shared.map((group) => ({ ...group, ...fitOn(group.names[0] ?? "", needs, context) }));
}

/** `a`, `a, b`, `a and 40 more`. */
export function groupName({ names, count }: Pick<NodeGroup, "names" | "count">): string {
  const shown = names.slice(0, 2).map(shellWord);
  return count > 2 ? `${shown[0]} and ${count - 1} more` : shown.join(", ");
}
