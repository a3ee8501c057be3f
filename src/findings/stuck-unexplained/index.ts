import { describe } from "../../model/keys.ts";
import { isDeleting } from "../../model/metadata.ts";
import type {
  Attachment,
  KubeObject,
  Pod,
  Snapshot,
  SnapshotContent,
} from "../../model/objects.ts";
import type { DriverWork } from "../evidence/stage-failure.ts";
import { storedPod } from "../simulated.ts";
import { isLongStuck, STUCK_AFTER_MS, waitedMs } from "../stuck.ts";
import { isBlocked, podsWaitingFor } from "../blocked-objects.ts";
import { whereToLook } from "../evidence/describe.ts";
import { quoted } from "../events.ts";
import {
  type CheckContext,
  defineFinding,
  type Details,
  type Occurrence,
  type FieldRef,
} from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { duration, kubectl } from "../words.ts";

function unexplained(
  object: KubeObject,
  at: FieldRef,
  hint: string,
  otherObjects: readonly (KubeObject | undefined)[],
  context: CheckContext,
  waitsFor?: DriverWork,
): Details {
  const look = waitsFor?.driver ? whereToLook(waitsFor, context) : undefined;
  return {
    at,
    stuck: [object],
    isFallback: true,
    message: `${describe(object)} has been Pending for ${duration(waitedMs(object, context.nowMs))}`,
    cause: [
      `No rule says why: ${hint}.`,
      quoted(context.view, object, ...otherObjects) ?? "The input has no events about it.",
      look?.cause,
    ],
    fix: [
      `see what the cluster says now${look ? "" : ", and the log of the driver or scheduler"}:`,
      kubectl("describe", object),
      look && [`Then ${look.step}`, look.commands],
    ],
  };
}

/** Whether this very pod has been Pending for five minutes in the state. */
export function isOverdue(pod: Pod, context: CheckContext): boolean {
  const was = storedPod(pod, context);
  return was !== undefined && isLongStuck(was, context.nowMs);
}

/** An attachment that has had no answer for five minutes. Its pod may be younger, or not in the input. */
function failingAttachment(attachment: Attachment, context: CheckContext): Details | undefined {
  const isDue = !isDeleting(attachment) && waitedMs(attachment, context.nowMs) >= STUCK_AFTER_MS;
  const isReported = (pod: Pod): boolean => isOverdue(pod, context) || isBlocked(pod, context);
  if (!isDue || podsWaitingFor(context.view, attachment).some(isReported)) return undefined;
  const { attacher, nodeName } = attachment.spec;
  const hint = `${attacher} should have attached the volume to ${nodeName}`;
  const waitsFor = { stage: "attach", driver: attacher, nodeName } as const;
  return unexplained(attachment, fieldOf(attachment), hint, [], context, waitsFor);
}

export const stuckUnexplained = defineFinding({
  code: "stuck-unexplained",
  severity: "warning",
  title: "It has been stuck for five minutes, and no rule says why",
  breaks: "volume-or-node",
  breaksAtAnySeverity: true,
  describe: unexplained,
  *check(context: CheckContext): Iterable<Details | undefined> {
    for (const attachment of context.view.list("VolumeAttachment"))
      if (!attachment.status?.attached) yield failingAttachment(attachment, context);
  },
});

/** A large snapshot takes hours, so only an error shows that one is stuck. */
export function failedSnapshot(
  snapshot: Snapshot,
  content: SnapshotContent | undefined,
  { view }: CheckContext,
): Occurrence | undefined {
  if (!snapshot.status?.error && !content?.status?.error) return undefined;
  return stuckUnexplained.raise({
    at: fieldOf(snapshot),
    stuck: [snapshot],
    isFallback: true,
    message: `${describe(snapshot)} has failed, and is not ready`,
    cause: ["No rule says why.", quoted(view, snapshot, content)],
    fix: [
      "see what the cluster says now, and the log of the driver:",
      kubectl("describe", snapshot),
    ],
  });
}
