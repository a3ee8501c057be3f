// The scheduler gives each node's first reason. A fix must remove all of one node's.
import { entry } from "../../model/metadata.ts";
import type { Labels, Node, Pod, StorageClass, Volume } from "../../model/objects.ts";
import { classNameOf, isProvisioned } from "../../model/storage.ts";
import { getKnown, type View } from "../../model/view.ts";
import { selectedNodeOf, waitsForConsumer } from "../../rules/binding/claim-step.ts";
import { claimOf } from "../../rules/indexes.ts";
import { csiNodesWith, lacksDriver } from "../../rules/nodes.ts";
import {
  type AttachLimitFailure,
  attachLimitFailures,
} from "../../rules/scheduling/attach-limits.ts";
import {
  type FilterFailure,
  filterFailures,
  type PodRequirements,
} from "../../rules/scheduling/node-fit.ts";
import { selectorFailure, untoleratedTaints } from "../../rules/scheduling/placement.ts";
import type { TopologyFailure } from "../../rules/scheduling/topology.ts";
import { spreadsOf } from "../../rules/scheduling/topology-spread.ts";
import type { CheckContext } from "../finding.ts";
import { isSimulated } from "../simulated.ts";
import { missingLabels } from "./missing-labels.ts";

/** One thing that keeps a pod from running on a node. */
export type NodeFailure =
  | FilterFailure
  | { readonly kind: "label-aliases"; readonly labels: Labels }
  /** The disk is yet to be made, and its class does not wait for the pod. */
  | { readonly kind: "immediate"; readonly volume: Volume; readonly storageClass: StorageClass };

/** A node, with all that keeps the pod from it. */
export interface CandidateNode {
  readonly node: Node;
  /** The easiest to remove first. */
  readonly failures: readonly NodeFailure[];
}

/** The easiest to remove first. What the pod asks for is changed late, and data is moved last. */
const order: readonly NodeFailure["kind"][] = [
  "immediate",
  "attach-limit",
  "driver-required",
  "label-aliases",
  "disk-conflict",
  "capacity",
  "class-topology",
  "no-volume",
  "cordoned",
  "spread",
  "anti-affinity",
  "pod-affinity",
  "taint",
  "node-affinity",
  "node-selector",
  "selected-elsewhere",
  "volume-zone",
  "volume-affinity",
];

export function isVolumeElsewhere(failure: NodeFailure): failure is TopologyFailure {
  return failure.kind === "volume-affinity" || failure.kind === "volume-zone";
}

/** Whether the pod's own volumes are more than the node could attach if it were empty. */
export function isOverLimit(failure: NodeFailure): boolean {
  return failure.kind === "attach-limit" && failure.needed > failure.limit;
}

export function onEmptyNode(failure: AttachLimitFailure): AttachLimitFailure {
  return { ...failure, used: new Set(), excess: failure.needed - failure.limit };
}

export function rankOf(failure: NodeFailure): number {
  return isOverLimit(failure) ? order.indexOf("selected-elsewhere") : order.indexOf(failure.kind);
}

/** One failure costs more than one each of all the easier kinds. */
function costOf({ failures }: CandidateNode): number {
  return failures.reduce((sum, each) => sum + 2 ** rankOf(each), 0);
}

export function cheapest<T extends CandidateNode>(candidates: readonly T[]): T | undefined {
  let best: T | undefined;
  for (const each of candidates) if (!best || costOf(each) < costOf(best)) best = each;
  return best;
}

/** The class that made the volume without waiting for a pod, if one did. */
export function immediateClassOf(volume: Volume, view: View): StorageClass | undefined {
  const claim = claimOf(view, volume);
  if (!claim || selectedNodeOf(claim) || !isProvisioned(volume)) return undefined;
  const storageClass = getKnown(view, "StorageClass", classNameOf(claim));
  return waitsForConsumer(storageClass) ? undefined : storageClass;
}

/** The keys of the pod's nodeSelector that the node does not match. */
export function unmatchedKeys({ spec: { nodeSelector = {} } }: Pod, node: Node): string[] {
  return Object.keys(nodeSelector).filter(
    (key) => entry(node.metadata.labels, key) !== nodeSelector[key],
  );
}

/** The pod once its selectors and tolerations allow the node, which changes the domains to spread over. */
function allowing(pod: Pod, node: Node): Pod {
  const { spec } = pod;
  const unmatched = unmatchedKeys(pod, node);
  const kept = Object.entries(spec.nodeSelector ?? {}).filter(([key]) => !unmatched.includes(key));
  const selecting = { ...spec, nodeSelector: Object.fromEntries(kept) };
  const added = untoleratedTaints(spec, node).map(({ key }) => ({ key, operator: "Exists" }));
  return {
    ...pod,
    spec: {
      ...selecting,
      affinity: selectorFailure(selecting, node) ? undefined : spec.affinity,
      tolerations: [...(spec.tolerations ?? []), ...added],
    },
  };
}

export function labelled(node: Node, labels: Labels): Node {
  return {
    ...node,
    metadata: { ...node.metadata, labels: { ...node.metadata.labels, ...labels } },
  };
}

/** A volume that only the plan has made would have followed the pod, had its class waited. */
function withImmediateBinding(
  needs: PodRequirements,
  failures: readonly FilterFailure[],
  node: Node,
  context: CheckContext,
): NodeFailure[] {
  return failures.flatMap((failure): NodeFailure[] => {
    if (!isVolumeElsewhere(failure) || !isSimulated(failure.volume, context)) return [failure];
    const { volume } = failure;
    const storageClass = immediateClassOf(volume, context.view);
    const claim = claimOf(context.view, volume);
    if (!storageClass || !claim) return [failure];
    const delayed = { ...needs, uses: [], delayed: [{ claim, storageClass }] };
    const refusals = [...filterFailures(delayed, node, context)].filter((each) => "claim" in each);
    return [{ kind: "immediate", volume, storageClass }, ...refusals];
  });
}

/** Once it has the driver, a node is taken to have the attach limit of one that has it now. */
function withoutDriver(
  driver: string,
  { pod, uses }: PodRequirements,
  context: CheckContext,
): NodeFailure[] {
  const [name = ""] = csiNodesWith.ids(context.view, driver);
  const peer = context.view.get("Node", name);
  const overLimit = (peer ? [...attachLimitFailures(pod, uses, peer, context)] : [])
    .filter((each) => each.driver === driver && isOverLimit(each))
    .map(onEmptyNode);
  return [{ kind: "driver-required", driver }, ...overLimit];
}

export function candidateAt(
  node: Node,
  needs: PodRequirements,
  context: CheckContext,
): CandidateNode {
  const { view } = context;
  const spreads = needs.spreads.length > 0 ? spreadsOf(allowing(needs.pod, node), context) : [];
  const failuresWith = (labels: Labels): FilterFailure[] =>
    [...filterFailures({ ...needs, spreads }, labelled(node, labels), context)].filter(
      ({ kind }) => kind !== "driver-required",
    );
  const { ofDrivers, aliases } = missingLabels(needs, node, view);
  const unlabelled = failuresWith(ofDrivers);
  const remaining =
    Object.keys(aliases).length > 0 ? failuresWith({ ...ofDrivers, ...aliases }) : unlabelled;
  const failures: NodeFailure[] = [
    ...withImmediateBinding(needs, remaining, node, context),
    ...(remaining.length < unlabelled.length
      ? [{ kind: "label-aliases", labels: aliases } as const]
      : []),
    // The scheduler may not mind, but the kubelet would.
    ...needs.drivers
      .filter((driver) => lacksDriver(view, driver, node.metadata.name))
      .flatMap((driver) => withoutDriver(driver, needs, context)),
  ];
  return { node, failures: failures.sort((a, b) => rankOf(a) - rankOf(b)) };
}
