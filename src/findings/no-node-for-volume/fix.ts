// The steps that let a pod run on one node, and then the other ways out.
import { claimOf } from "../../rules/indexes.ts";
import { describeAssumedNode } from "./assumed-node.ts";
import { describe } from "../../model/keys.ts";
import { annotationOf, isAssumed } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Node, Pod, Taint, Volume } from "../../model/objects.ts";
import { requestOf } from "../../model/storage.ts";
import { counted, listed } from "../../model/text.ts";
import type { View } from "../../model/view.ts";
import { nodesLabelled, zoneOf } from "../../rules/nodes.ts";
import type { AttachLimitFailure } from "../../rules/scheduling/attach-limits.ts";
import type { PodRequirements } from "../../rules/scheduling/node-fit.ts";
import { placementFailure } from "../../rules/scheduling/placement.ts";
import { reachesNode } from "../../rules/binding/fit.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import { driverAbsence } from "../driver-not-installed/absence.ts";
import type { CheckContext } from "../finding.ts";
import { moveCommand } from "../move-command.ts";
import { hostAffinityOf } from "../reasons/nodes.ts";
import { isMadeUpNode, isSimulated } from "../simulated.ts";
import { type FixStep, kubectl, type Prose } from "../words.ts";
import { type NearestNodes, type NewNode, newNodes } from "./candidates.ts";
import {
  type CandidateNode,
  cheapest,
  immediateClassOf,
  isOverLimit,
  isVolumeElsewhere,
  type NodeFailure,
  onEmptyNode,
  unmatchedKeys,
} from "./node-failures.ts";

const WAIT = "volumeBindingMode: WaitForFirstConsumer";

function nameOf(node: Node): string {
  return isAssumed(node) ? "that node" : node.metadata.name;
}

/** Kubernetes sets these on a node that is unwell. A pod that tolerated one would fare no better there. */
function isConditionTaint({ key }: Taint): boolean {
  return /^node\.kubernetes\.io\/(?!unschedulable)/.test(key);
}

/** `stowage move` picks any node of a zone, and a local volume then ties the pod to that one. */
function suitsLocalVolumes(
  zone: string,
  volumes: readonly Volume[],
  pod: Pod,
  view: View,
): boolean {
  const local = volumes.filter(hostAffinityOf);
  const nodes =
    local.length > 0 ? [...view.list("Node")].filter((each) => zoneOf(each) === zone) : [];
  return nodes.every(
    (node) =>
      !placementFailure(pod.spec, node) && !local.some((volume) => reachesNode(volume, node)),
  );
}

function moveStep(
  volumes: readonly Volume[],
  node: Node,
  pod: Pod,
  context: CheckContext,
): FixStep {
  const { view } = context;
  const claims = volumes.flatMap((volume) => claimOf(view, volume) ?? []);
  const names = listed(claims.map(describe), Infinity);
  const zone = zoneOf(node);
  if (volumes.some((volume) => isSimulated(volume, context)))
    return [`have the volume of ${names} made where ${nameOf(node)} can reach it`];
  if (
    zone === undefined ||
    isMadeUpNode(view, zone) ||
    !suitsLocalVolumes(zone, volumes, pod, view)
  )
    return [
      `copy the data of ${names} to a new volume within reach of ${nameOf(node)}, by hand: \`stowage move\` can choose a zone, but not a node`,
    ];
  return [
    `copy the data of ${names} to zone ${zone}, which needs a node at each end:`,
    `  ${moveCommand(claims, ["--zone", zone])}`,
  ];
}

function limitSteps(
  { driver, limit, needed, excess }: AttachLimitFailure,
  name: string,
): FixStep[] {
  const ofOthers = excess - Math.max(needed - limit, 0);
  return [
    needed > limit &&
      `give the pod at most ${counted(limit, "volume")} of ${driver}: put several folders on one claim with subPath, or split the pod`,
    ofOthers > 0 && `move pods with ${counted(ofOthers, "volume")} of ${driver} off ${name}`,
  ].flatMap((clause): FixStep[] => (clause ? [[clause]] : []));
}

function stepFor(failure: NodeFailure, node: Node, pod: Pod, context: CheckContext): FixStep[] {
  const name = nameOf(node);
  const step = (...words: FixStep): FixStep[] => [words];
  switch (failure.kind) {
    case "immediate":
      return step(`set ${WAIT} in ${describe(failure.storageClass)}, by creating it again`);
    case "label-aliases": {
      const labels = Object.entries(failure.labels).map((pair) => pair.join("="));
      return step(`give ${name} the labels under both names:`, kubectl("label", node, ...labels));
    }
    case "cordoned":
      return step(`uncordon ${name}:`, kubectl("uncordon", node));
    case "taint":
      return isConditionTaint(failure.taint)
        ? step(`repair ${name}, so that it loses the taint ${failure.taint.key}`)
        : step(
            `give the pod a toleration for ${failure.taint.key}, or remove that taint from ${name}`,
          );
    case "node-selector":
      return step(
        `take ${listed(unmatchedKeys(pod, node), Infinity)} out of the pod's nodeSelector, to allow ${name}`,
      );
    case "node-affinity":
      return step(`make the pod's node affinity preferred instead of required, to allow ${name}`);
    case "anti-affinity":
    case "pod-affinity":
      return step(
        `make ${failure.isOfOthers ? "the other pods'" : "the pod's"} ${failure.kind.replace("pod-", "pod ")} on ${failure.topologyKey} preferred instead of required`,
      );
    case "spread":
      return step(
        `set whenUnsatisfiable: ScheduleAnyway in the pod's topology spread constraint on ${failure.spread.constraint.topologyKey}`,
      );
    case "class-topology":
      return step(
        `give ${describe(failure.claim)} a class whose allowedTopologies include ${name}`,
      );
    case "capacity":
      return step(
        `add storage of ${describe(failure.storageClass)} to ${name}, or request less than ${requestOf(failure.claim)}`,
      );
    case "no-volume":
      return step(`create a volume for ${describe(failure.claim)} on ${name}`);
    case "selected-elsewhere":
      return step(
        `let the scheduler pick another node for ${describe(failure.claim)}:`,
        kubectl("annotate", failure.claim, `${annotation.selectedNode}-`),
      );
    case "disk-conflict":
      return step(`stop ${describe(failure.otherPod)}, which has the disk on ${name}`);
    case "driver-required":
      return [driverAbsence(failure.driver, [name], context).fix];
    case "attach-limit":
      return limitSteps(failure, name);
    case "volume-affinity":
    case "volume-zone":
      return [];
  }
}

function stepsTo({ node, failures }: CandidateNode, pod: Pod, context: CheckContext): FixStep[] {
  const volumes = [...new Set(failures.filter(isVolumeElsewhere).map(({ volume }) => volume))];
  const steps = failures.flatMap((each) => stepFor(each, node, pod, context));
  if (volumes.length > 0) steps.push(moveStep(volumes, node, pod, context));
  return [...new Map(steps.map((each) => [each[0], each])).values()];
}

function newNodeText(node: Node, view: View): string {
  const values = Object.values(node.metadata.labels ?? {});
  const own = annotationOf(node, annotation.assumed);
  const madeUp = values.filter((value) => value === own || isMadeUpNode(view, value));
  return describeAssumedNode(node, new Set(madeUp));
}

/** Where the input shows no nodes, one that suits is assumed, and need not be added. */
function stepsToNew(candidate: NewNode, pod: Pod, context: CheckContext): FixStep[] {
  const { view } = context;
  const which = newNodeText(candidate.asked, view);
  const verb = candidate.isMissingHost ? "bring back" : "add";
  const steps = stepsTo(candidate, pod, context);
  if (view.coverage("Node") !== "unknown" || steps.length === 0)
    return [[`${verb} ${which}`], ...steps];
  return steps.map(([clause, ...details]) => [clause.replace("that node", which), ...details]);
}

function written(steps: readonly FixStep[]): Prose {
  if (steps.length === 1) return steps;
  return [
    "do all of these:",
    steps.map(([clause, ...details], at) => [`${at + 1}. ${clause}`, details]),
  ];
}

const fixedByAnotherNode: ReadonlySet<NodeFailure["kind"]> = new Set([
  "anti-affinity",
  "attach-limit",
  "class-topology",
  "disk-conflict",
  "volume-affinity",
  "volume-zone",
]);

/** How many of the failures another node might lack, with no change to the pod or its data. */
function countFixedByAnotherNode({ failures }: CandidateNode): number {
  return failures.filter(({ kind }) => fixedByAnotherNode.has(kind)).length;
}

const inPodSpec: ReadonlySet<NodeFailure["kind"]> = new Set([
  "node-selector",
  "node-affinity",
  "spread",
  "anti-affinity",
  "pod-affinity",
]);

/** A Deployment replaces its Pending pod by itself. A StatefulSet may wait for it to be Ready first. */
function podAdvice({ failures }: CandidateNode, pod: Pod, context: CheckContext): Prose {
  const isEdited = failures.some((each) => inPodSpec.has(each.kind) || isOverLimit(each));
  return (
    isEdited &&
    context.originOf(pod) === "stored" &&
    !ownerOf(pod)?.startsWith("deployment/") &&
    "A pod's spec cannot be edited, so the Pending pod must be deleted and made again."
  );
}

/** Whether the volume is on one host, and that is gone, unwell or cordoned. */
function isHostOutOfUse(volume: Volume, view: View): boolean {
  const affinity = hostAffinityOf(volume);
  if (!affinity || view.coverage("Node") === "unknown") return false;
  const named = view.get("Node", affinity.host) ?? [];
  return [named, nodesLabelled(view, `${affinity.key}=${affinity.host}`)]
    .flat()
    .every(({ spec }) => spec?.unschedulable === true || spec?.taints?.some(isConditionTaint));
}

function volumeAdvice(
  { uses }: PodRequirements,
  chosen: CandidateNode,
  context: CheckContext,
): Prose {
  const { view } = context;
  const stored = uses.flatMap(({ volume }) =>
    volume && !isSimulated(volume, context) ? volume : [],
  );
  const misplaced = chosen.failures.filter(isVolumeElsewhere).map(({ volume }) => volume);
  const immediate = misplaced.map((volume) => immediateClassOf(volume, view)).find(Boolean);
  const local = stored.find((volume) => isHostOutOfUse(volume, view));
  return [
    immediate &&
      `Then set ${WAIT} in ${describe(immediate)}, so that new disks follow their pods. A claim that is still empty needs no copy: create it again after that.`,
    local &&
      `The data of ${describe(local)} exists only on ${hostAffinityOf(local)?.host}. If that node is gone for good, delete the claim and the pod to start with an empty volume, which loses the data.`,
  ];
}

export function fixFor(
  needs: PodRequirements,
  { nearest, elsewhere }: NearestNodes,
  context: CheckContext,
): Prose {
  const { pod } = needs;
  // A new node has no CSINode to give its limit, and is taken to be like the others.
  const overLimit = (nearest?.failures ?? []).flatMap((each) =>
    each.kind === "attach-limit" && isOverLimit(each) ? onEmptyNode(each) : [],
  );
  const fresh = cheapest(
    newNodes(needs, context).map((each) => ({
      ...each,
      failures: [...each.failures, ...overLimit],
    })),
  );
  const isNewBetter =
    fresh && (!nearest || countFixedByAnotherNode(fresh) < countFixedByAnotherNode(nearest));
  const chosen = isNewBetter ? fresh : nearest;
  if (!chosen)
    return "have a node where the pod's volumes are, and let the pod's placement allow it";
  // Data cannot be copied from a host that is gone, or from a place that no node's labels name.
  const isOutOfReach =
    fresh?.isMissingHost === true || chosen.failures.some(({ kind }) => kind === "label-aliases");
  const others = [
    fresh?.failures.length === 0 && !fresh.isMissingHost && stepsToNew(fresh, pod, context),
    ...[nearest, elsewhere].map(
      (each) =>
        each &&
        !(isOutOfReach && each.failures.some(isVolumeElsewhere)) &&
        stepsTo(each, pod, context),
    ),
  ];
  const steps = isNewBetter ? stepsToNew(fresh, pod, context) : stepsTo(chosen, pod, context);
  const alternatives = new Map(
    others
      .flatMap((each) => (each && each.length === 1 ? each : []))
      .map((each) => [each[0], each]),
  );
  for (const [clause] of steps) alternatives.delete(clause);
  return [
    written(steps),
    podAdvice(chosen, pod, context),
    [...alternatives.values()].map(([clause, ...details]) => [
      `Or ${clause}${clause.endsWith(":") ? "" : "."}`,
      details,
    ]),
    volumeAdvice(needs, chosen, context),
  ];
}
