import { eventsOf } from "../../model/events.ts";
import { describe } from "../../model/keys.ts";
import { conditionOf, isDeleting } from "../../model/metadata.ts";
import type { Pod } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { ALL, pendingPods } from "../../rules/indexes.ts";
import { usesStorage } from "../../rules/pod-volumes.ts";
import { isDefaultScheduled } from "../../rules/scheduling/schedule.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { podOrigin } from "../origin.ts";
import { waitedMs } from "../stuck.ts";
import { isOverdue, stuckUnexplained } from "../stuck-unexplained/index.ts";
import { duration } from "../words.ts";

/** A scheduler that has looked at a pod leaves a node, a condition or an event. */
function isUntouched(pod: Pod, view: View): boolean {
  return (
    !pod.spec.nodeName && !conditionOf(pod, "PodScheduled") && eventsOf(view, pod).length === 0
  );
}

export const schedulerSilent = defineFinding({
  code: "scheduler-silent",
  severity: "error",
  title: "The pod names a scheduler that does not answer",
  breaks: "node",
  formerCode: stuckUnexplained.code,
  *check(context: CheckContext): Iterable<Details> {
    const { view } = context;
    for (const pod of pendingPods(view, ALL)) {
      const { schedulerName, schedulingGates } = pod.spec;
      if (isDefaultScheduled(pod) || isDeleting(pod) || schedulingGates?.length) continue;
      if (!usesStorage(pod) || !isOverdue(pod, context) || !isUntouched(pod, view)) continue;
      yield {
        at: { ...podOrigin(view, pod, undefined, "schedulerName"), group: schedulerName },
        stuck: [pod],
        message: `${describe(pod)} stays Pending: its scheduler "${schedulerName}" has not looked at it`,
        cause: `In ${duration(waitedMs(pod, context.nowMs))} it has had no node, no PodScheduled condition and no event. The default scheduler leaves a pod with another schedulerName alone, and a claim that waits for its first consumer waits with it.`,
        fix: `remove schedulerName and create the pod again, or start the scheduler "${schedulerName}"`,
      };
    }
  },
});
