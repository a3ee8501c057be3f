import { lastExitOf } from "../../model/crashes.ts";
import type { NoAnswer } from "../../model/dump.ts";
import { keyOf } from "../../model/keys.ts";
import { counted } from "../../model/text.ts";
import {
  type CrashEvidence,
  crashText,
  loggedText,
  remainingCrashes,
} from "../evidence/crashes.ts";
import { logsCommand } from "../evidence/describe.ts";
import { currentFailures } from "../evidence/remaining.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { multiAttach } from "../multi-attach/index.ts";
import { podOrigin } from "../origin.ts";
import { fullMount } from "../volume-full/index.ts";
import { refusingMount } from "../volume-not-writable/index.ts";

function whyNot(
  reading: { readonly unread?: NoAnswer } | undefined,
  right: string,
): string | undefined {
  if (!reading) return "the input does not have that";
  return (
    reading.unread &&
    (reading.unread === "forbidden" ? `you may not get ${right}` : "the kubelet gave no answer")
  );
}

function unchecked({ log, kubelet, storage }: CrashEvidence): string[] {
  const ofLog = whyNot(log, "pods/log");
  const isMeasured = storage.every(({ usage, isReadOnly }) => usage ?? isReadOnly);
  const ofUsage =
    !isMeasured && (whyNot(kubelet, "nodes/proxy") ?? "the kubelet has no figures for it");
  return [
    ofLog && `  its log, for a full or read-only volume or a denied permission: ${ofLog}`,
    ofUsage && `  how full its volume is: ${ofUsage}`,
  ].filter((each) => typeof each === "string");
}

function describeCrash(crash: CrashEvidence, { view }: CheckContext): Details {
  const { pod, container, status, log, kubelet, logged } = crash;
  const { reason, exitCode } = lastExitOf(status) ?? {};
  const isOutOfMemory = reason === "OOMKilled";
  const gaps = isOutOfMemory ? [] : unchecked(crash);
  const isCleared = isOutOfMemory || (log !== undefined && !log.unread && !logged);
  const ending = isOutOfMemory
    ? ", and was last killed for lack of memory"
    : exitCode === undefined
      ? ""
      : `, and last ended with status ${exitCode}`;
  const isForbidden = [log, kubelet].some((each) => each?.unread === "forbidden");
  const at = podOrigin(view, pod);
  return {
    severity: isCleared ? "note" : "warning",
    at: { ...at, field: undefined, group: `${at.group} ${container.name}` },
    stuck: [pod],
    yieldsTo: [multiAttach.code, keyOf(pod)],
    message: `${crashText(crash)}, and ${isCleared ? "nothing points at its volume" : "its volume may be why"}`,
    cause: [
      `It has restarted ${counted(status.restartCount ?? 0, "time")}${ending}.`,
      logged && loggedText(logged),
      isCleared &&
        !isOutOfMemory &&
        "The end of its log has no error that Stowage knows for a path on a volume.",
      gaps.length > 0 && ["Not checked:", gaps],
    ],
    fix: [
      "read its log:",
      logsCommand(pod, container.name),
      gaps.length > 0 &&
        (isForbidden || !log) &&
        `To have Stowage check, ${log ? "ask for" : "use --cluster or `stowage dump`, with"} the role in deploy/diagnose.yaml, which is a powerful one.`,
    ],
  };
}

export const podCrashing = defineFinding({
  code: "pod-crashing",
  severity: "warning",
  otherSeverity: "note if its log was read, and has no storage error",
  title: "A container that mounts a volume keeps crashing, for no known reason",
  breaks: "nothing",
  check: (context) =>
    remainingCrashes(context)
      .filter((crash) => !fullMount(crash) && !refusingMount(crash))
      .filter(({ pod }) => currentFailures(pod, context).length === 0)
      .map((crash) => describeCrash(crash, context)),
});
