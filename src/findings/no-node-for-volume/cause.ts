// Why no node suits a pod: each node's reason, and then what lies behind those.
import { affinityOf } from "../../model/storage.ts";
import { nodeToAssume } from "./assumed-node.ts";
import { describe } from "../../model/keys.ts";
import { NO_PROVISIONER } from "../../model/names.ts";
import type { Pod } from "../../model/objects.ts";
import { describeTerms, labelsAsTerm, topologyAsTerms } from "../../model/selectors.ts";
import { counted, listed } from "../../model/text.ts";
import type { FilterFailure, PodRequirements } from "../../rules/scheduling/node-fit.ts";
import { requiredTermsOf } from "../../rules/scheduling/placement.ts";
import type { Spread } from "../../rules/scheduling/topology-spread.ts";
import { driverAbsence } from "../driver-not-installed/absence.ts";
import type { CheckContext } from "../finding.ts";
import { affinityText, groupName, type NodeGroup, nodeReason } from "../reasons/nodes.ts";
import { isMadeUpNode, isSimulated, volumeText } from "../simulated.ts";
import { type Prose, table } from "../words.ts";
import { storageOnly } from "./candidates.ts";
import { labelAliases } from "./missing-labels.ts";
import {
  type CandidateNode,
  immediateClassOf,
  isOverLimit,
  isVolumeElsewhere,
  type NodeFailure,
} from "./node-failures.ts";

const MAX_GROUPS = 6;
const MAX_DOMAINS = 6;

/** The reasons that would hold if the pod had no volumes. */
const placementReasons: ReadonlySet<NodeFailure["kind"]> = new Set<FilterFailure["kind"]>([
  "anti-affinity",
  "pod-affinity",
  "spread",
  "taint",
  "cordoned",
  "node-affinity",
  "node-selector",
]);

export function isAboutStorage({ reason }: NodeGroup): boolean {
  return reason !== undefined && !placementReasons.has(reason.kind);
}

/** What each of the pod's volumes and classes asks of a node. */
export function volumeRequirements(
  { uses, delayed }: PodRequirements,
  context: CheckContext,
): [string, string][] {
  const bound = uses.flatMap(({ volume }): [string, string][] => {
    const need = affinityText(affinityOf(volume), context.view);
    return volume && need ? [[volumeText(volume, context), need]] : [];
  });
  const coming = delayed.map(
    ({ claim, storageClass: { provisioner, allowedTopologies = [] } }): [string, string] => {
      const anywhere = provisioner === NO_PROVISIONER ? "a node with a free volume" : "any node";
      return [describe(claim), describeTerms(topologyAsTerms(allowedTopologies)) || anywhere];
    },
  );
  return [...bound, ...coming];
}

function ownRequirements({ spec }: Pod): [string, string][] {
  return [spec.nodeSelector ? [labelsAsTerm(spec.nodeSelector)] : [], requiredTermsOf(spec) ?? []]
    .map(describeTerms)
    .filter(Boolean)
    .map((text) => ["the pod", text]);
}

function reasonsOfNodes(
  needs: PodRequirements,
  groups: readonly NodeGroup[],
  context: CheckContext,
): Prose {
  const ofVolumes = volumeRequirements(needs, context);
  if (groups.length === 0 && context.view.coverage("Node") !== "unknown")
    return "The cluster has no nodes.";
  if (groups.length === 0)
    return [
      "There is no node that meets all of these:",
      table([...ownRequirements(needs.pod), ...ofVolumes]),
    ];
  const omitted = groups.length - MAX_GROUPS;
  return [
    "Each node has its reason:",
    table(groups.slice(0, MAX_GROUPS).map((group) => [groupName(group), group.text])),
    omitted > 0 && `\`stowage explain\` shows ${counted(omitted, "more group")} of nodes.`,
    !groups.some(isAboutStorage) && ["Its storage needs:", table(ofVolumes)],
  ];
}

function spreadCause({ constraint, domains, countIn }: Spread, { view }: CheckContext): string {
  const { topologyKey, maxSkew, minDomains = 1 } = constraint;
  const counts = [...domains.keys()]
    .filter((domain) => !isMadeUpNode(view, domain))
    .sort((a, b) => countIn(a) - countIn(b) || (a < b ? -1 : 1))
    .map((domain) => `${countIn(domain)} in ${domain}`);
  const why =
    domains.size < minDomains
      ? `With fewer than minDomains, ${minDomains}, the skew is measured from 0.`
      : "The emptiest counts even if the pod or its volumes cannot be there.";
  return `The topology spread constraint on ${topologyKey} allows a skew of ${maxSkew}, and of its pods there are ${listed(counts, MAX_DOMAINS)}. ${why}`;
}

function causeBehind(failure: NodeFailure, nodeName: string, context: CheckContext): Prose {
  switch (failure.kind) {
    case "spread":
      return failure.domain !== undefined && spreadCause(failure.spread, context);
    case "driver-required":
      return driverAbsence(failure.driver, [nodeName], context).cause;
    case "label-aliases": {
      const keys = Object.keys(failure.labels);
      const aliases = keys.map((key) => labelAliases.get(key) ?? key);
      return `The node ${nodeName} is in the right place, but says so only with ${listed(aliases)}, and the storage asks for ${listed(keys)}. The beta labels are deprecated, and newer nodes lack them.`;
    }
    case "attach-limit":
      return (
        isOverLimit(failure) &&
        `The pod alone has ${counted(failure.needed, "volume")} of ${failure.driver}, and a node attaches at most ${failure.limit}. More such nodes do not help.`
      );
    default:
      return undefined;
  }
}

function failureText(failure: NodeFailure, needs: PodRequirements, context: CheckContext): string {
  if (failure.kind === "label-aliases")
    return `it has no label ${listed(Object.keys(failure.labels))}`;
  return failure.kind === "immediate"
    ? `${volumeText(failure.volume, context)} may be made where it cannot reach`
    : nodeReason(failure, needs, context);
}

/** Whether the disks' place is at fault, and not a node there that is merely full or out of use. */
function isMisplaced({ failures }: CandidateNode): boolean {
  return failures.some(
    ({ kind }) =>
      kind !== "cordoned" && (placementReasons.has(kind) || /^(volume-|immediate)/.test(kind)),
  );
}

function volumesCause(
  needs: PodRequirements,
  nearest: CandidateNode | undefined,
  context: CheckContext,
): Prose {
  const placed = needs.uses.filter(({ volume }) => affinityOf(volume).length > 0);
  const areApart =
    placed.length > 1 && !nodeToAssume({ ...storageOnly(needs), delayed: [] }, context);
  const early = placed.flatMap(({ volume }) =>
    volume && immediateClassOf(volume, context.view) ? volume : [],
  );
  const [volume] = early;
  const storageClass = volume && immediateClassOf(volume, context.view);
  const tense = volume && isSimulated(volume, context) ? "is" : "was";
  return [
    areApart && "Its volumes are in different places, so no node, old or new, can have them all.",
    storageClass &&
      (!nearest || isMisplaced(nearest)) &&
      `The ${describe(storageClass)} has volumeBindingMode Immediate, so ${early.length > 1 ? "each" : "the"} disk ${tense} made before the pod ${tense} placed, with no regard to where the pod can run.`,
  ];
}

export function causeOf(
  needs: PodRequirements,
  groups: readonly NodeGroup[],
  nearest: CandidateNode | undefined,
  context: CheckContext,
): Prose {
  const { node, failures: all = [] } = nearest ?? {};
  // What else is wrong with a node matters little if the volumes are not there.
  const failures = all.some(isVolumeElsewhere) ? all.filter(isOverLimit) : all;
  const name = node?.metadata.name ?? "";
  const reasons = [...new Set(failures.map((each) => failureText(each, needs, context)))];
  return [
    volumesCause(needs, nearest, context),
    failures.map((each) => causeBehind(each, name, context)),
    reasonsOfNodes(needs, groups, context),
    reasons.length > 1 && [
      `The nearest to fitting is ${name}, which has ${reasons.length} reasons:`,
      reasons.map((text) => `  ${text}`),
    ],
  ];
}
