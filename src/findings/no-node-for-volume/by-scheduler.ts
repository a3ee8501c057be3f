// What the scheduler itself says of a pod for which the model finds a node.
import { schedulerMessageOf, volumeConflict } from "../../model/events.ts";
import { describe } from "../../model/keys.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Pod } from "../../model/objects.ts";
import { affinityOf } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { ALL } from "../../rules/indexes.ts";
import { type PodRequirements, podRequirementsOf } from "../../rules/scheduling/node-fit.ts";
import { quoted } from "../events.ts";
import type { CauseAndFix, CheckContext, Details } from "../finding.ts";
import { keysOf, podOrigin } from "../origin.ts";
import { affinityText, groupName, hostAffinityOf, nodeGroups } from "../reasons/nodes.ts";
import { realNodes } from "../simulated.ts";
import { type Prose, table } from "../words.ts";
import { volumeRequirements } from "./cause.ts";

type Words = CauseAndFix<Prose> & Pick<Details, "message">;

/** `0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had volume node affinity conflict.` */
interface SchedulerReasons {
  readonly nodeCount: number;
  /** What some nodes have too little of, with how many they are. */
  readonly shortages: readonly { readonly resource: string; readonly count: number }[];
  readonly blamesVolumes: boolean;
}

/** Upstream: FitError in pkg/scheduler/framework/types.go; Fits in plugins/noderesources/fit.go */
function reasonsIn(message: string): SchedulerReasons {
  const [reasons = ""] = message.split(/ preemption: /);
  const shortages = [...reasons.matchAll(/(\d+) (?:Insufficient ([\w./-]*\w)|Too many pods)/g)].map(
    ([, count, resource = "room for pods"]) => ({ resource, count: Number(count) }),
  );
  const nodeCount = Number(/0\/(\d+) nodes are available/.exec(reasons)?.[1]);
  return { nodeCount, shortages, blamesVolumes: volumeConflict.test(reasons) };
}

/** The scheduler checks resources before volumes, so a node that only the volumes refuse has room. */
function fullNodes(
  needs: PodRequirements,
  { nodeCount, shortages, blamesVolumes }: SchedulerReasons,
  context: CheckContext,
): Words | undefined {
  const { pod, uses } = needs;
  const local = uses.map(({ volume }) => hostAffinityOf(volume)).find(Boolean);
  // For a local volume the scheduler may try only its node, and give no reason for the others.
  const triesOneNode = local && nodeCount > 1 && shortages.every(({ count }) => count === 1);
  if (shortages.length === 0 || !(blamesVolumes || triesOneNode)) return undefined;
  const resources = listed(shortages.map(({ resource }) => resource));
  const fitting = nodeGroups(needs, context).find(({ reason }) => !reason);
  const nodes = fitting ? groupName(fitting) : "a node that suits its volumes";
  const place = uses
    .map(({ volume }) => affinityText(affinityOf(volume), context.view))
    .find(Boolean);
  const storage = volumeRequirements(needs, context);
  return {
    message: `${describe(pod)} stays Pending: the only nodes that suit its volumes are full`,
    cause: [
      `There is not enough ${resources} on ${nodes}. The pod's volumes keep it from the nodes that have room.`,
      storage.length > 0 && ["Its storage needs:", table(storage)],
    ],
    fix: [
      `make room on ${nodes}: move other pods away, or lower their requests or this pod's`,
      !local &&
        `Or add a node ${place ? `with ${place}` : "where its volumes are"}. One elsewhere does not help.`,
    ],
  };
}

/** Evidence outranks the assumption that what the input lacks is in order. */
function unseenConflict(
  { pod, uses }: PodRequirements,
  { blamesVolumes }: SchedulerReasons,
  { view }: CheckContext,
): Words | undefined {
  const unseen = [
    view.coverage("Node") === "unknown" && "nodes",
    uses.some(({ claim, volume }) => claim && isAssumed(volume ?? claim)) && "volumes",
  ].filter((each) => each !== false);
  if (!blamesVolumes || unseen.length === 0) return undefined;
  return {
    message: `${describe(pod)} stays Pending: no node suits it and its volumes`,
    cause: `The scheduler refuses nodes because of the pod's volumes. The input lacks the ${listed(unseen)} that would show why.`,
    fix: `add --cluster, or a --state with the ${listed(unseen)}, to see each node's reason`,
  };
}

/** For a pod that the state shows as unschedulable, and that no rule holds back. */
export function refusedByScheduler(pod: Pod, context: CheckContext): Details | undefined {
  const { view } = context;
  const message = context.isLeftStuck(pod) ? schedulerMessageOf(view, pod) : undefined;
  if (!message) return undefined;
  const verdict = reasonsIn(message);
  // The scheduler has not seen a node that the change adds.
  if (realNodes.count(view, ALL) > verdict.nodeCount) return undefined;
  const needs = podRequirementsOf(pod, context);
  const words = fullNodes(needs, verdict, context) ?? unseenConflict(needs, verdict, context);
  return (
    words && {
      ...words,
      at: podOrigin(view, pod),
      stuck: [pod],
      related: needs.uses.flatMap(({ claim, volume }) =>
        affinityOf(volume).length > 0 ? keysOf(claim, volume) : [],
      ),
      isFallback: true,
      cause: [words.cause, quoted(view, pod)],
    }
  );
}
