import { describe } from "../../model/keys.ts";
import type { Attachment } from "../../model/objects.ts";
import { describeFailure } from "../evidence/describe.ts";
import { remainingFailures } from "../evidence/remaining.ts";
import type { StageFailure } from "../evidence/stage-failure.ts";
import { type CauseAndFix, type CheckContext, defineFinding, type Details } from "../finding.ts";
import { attachedToTwoNodes } from "../multi-attach/two-nodes.ts";
import { fieldOf, podOrigin } from "../origin.ts";
import { useText } from "../reasons/mounting.ts";
import { stuckUnexplained } from "../stuck-unexplained/index.ts";
import { waitedMs } from "../stuck.ts";
import { duration, type Prose } from "../words.ts";

function noAttacher(attachment: Attachment, { view, nowMs }: CheckContext): CauseAndFix<Prose> {
  const { attacher } = attachment.spec;
  const waited = waitedMs(attachment, nowMs);
  const isUndeclared = view.presence("CSIDriver", attacher) !== "found";
  return {
    cause: [
      `No attacher has taken up the VolumeAttachment${waited >= 60_000 ? ` in ${duration(waited)}` : ""}: it has no finalizer, status or error.`,
      isUndeclared &&
        `The input has no CSIDriver ${attacher}, and without one Kubernetes waits for an attacher.`,
    ],
    fix: `make sure that the csi-attacher of ${attacher} runs, holds its lease, and may watch and patch VolumeAttachments in storage.k8s.io/v1. If the driver has nothing to attach, give it a CSIDriver with attachRequired: false.`,
  };
}

function attaching(failure: StageFailure, context: CheckContext): Details {
  const { object, pod, sign, use, attachment, driver, nodeName } = failure;
  if (attachment && sign?.kind === "two-nodes")
    return attachedToTwoNodes(attachment, sign.other, context);
  const name = attachment?.spec.source.persistentVolumeName;
  const volume = name && !use ? `volume ${name}` : useText(use);
  const words = {
    message: pod
      ? `${describe(pod)} cannot attach ${volume} on ${nodeName}`
      : `${volume} cannot be attached to ${nodeName}`,
    at: pod ? podOrigin(context.view, pod, use?.source.name) : fieldOf(object),
    scope: driver,
    ofSign:
      attachment && sign?.kind === "no-attacher" ? noAttacher(attachment, context) : undefined,
    unknown: "Attaching the volume fails, with an error that Stowage does not know.",
  };
  return describeFailure(failure, words, context);
}

export const attachFailed = defineFinding({
  code: "attach-failed",
  severity: "error",
  title: "The cluster says that attaching the volume fails",
  breaks: "node",
  formerCode: stuckUnexplained.code,
  check: (context) =>
    remainingFailures("attach", context).map((failure) => attaching(failure, context)),
});
