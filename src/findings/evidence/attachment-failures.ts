// What the state shows to be failing for a VolumeAttachment.
import { volumeNamedIn } from "../../model/events.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { Attachment, Pod } from "../../model/objects.ts";
import { isAttachmentNeeded, isSingleNode, podsNeeding } from "../../rules/attaching.ts";
import { attachmentsOfVolume } from "../../rules/indexes.ts";
import { attachmentFor } from "../../rules/mounting.ts";
import { hasKubelet } from "../../rules/nodes.ts";
import { usesOf } from "../../rules/pod-volumes.ts";
import { RETRIES_FOR_MS, waitedMs } from "../stuck.ts";
import { isDriverDown } from "./driver-pods.ts";
import { attachErrorsOf, useNamed } from "./pod-failures.ts";
import type { FailureSign, StageFailure, StateContext } from "./stage-failure.ts";

/** How long the attach/detach controller waits for an attacher before it reports a timeout. */
const ATTACH_TIMEOUT_MS = 2 * 60_000;

/** The attach/detach controller never does this, so one of the two was left behind. */
function twoNodesSign(attachment: Attachment, context: StateContext): FailureSign | undefined {
  const { view, nowMs } = context;
  const name = attachment.spec.source.persistentVolumeName ?? "";
  if (attachmentsOfVolume.count(view, name) < 2) return undefined;
  const volume = view.get("PersistentVolume", name);
  const other = attachmentsOfVolume(view, name).find(
    (each) =>
      each.spec.nodeName !== attachment.spec.nodeName &&
      each.status?.attached &&
      !isDeleting(each) &&
      !(nowMs - Date.parse(each.metadata.creationTimestamp ?? "") <= RETRIES_FOR_MS) &&
      isAttachmentNeeded(each, context),
  );
  const isOnLiveNode = hasKubelet(view, attachment.spec.nodeName);
  return other && volume && isSingleNode(volume) && isOnLiveNode
    ? { kind: "two-nodes", other }
    : undefined;
}

/** An attacher adds its finalizer, or says that the volume is attached, as soon as it sees an attachment. */
function attachingSign(
  attachment: Attachment,
  hasErrors: boolean,
  { view, nowMs }: StateContext,
): FailureSign | undefined {
  const { metadata, spec, status } = attachment;
  const isUntouched = !metadata.finalizers?.length && !status?.attachError;
  if (isUntouched && (hasErrors || waitedMs(attachment, nowMs) >= ATTACH_TIMEOUT_MS))
    return { kind: "no-attacher" };
  return isDriverDown(view, spec.attacher, "attach", spec.nodeName)
    ? { kind: "driver-down" }
    : undefined;
}

export function attachmentFailure(
  attachment: Attachment,
  context: StateContext,
): StageFailure | undefined {
  if (isDeleting(attachment)) return undefined;
  const { attacher: driver, nodeName } = attachment.spec;
  if (context.view.get("CSIDriver", driver)?.spec.attachRequired === false) return undefined;
  const failure = { stage: "attach", object: attachment, attachment, driver, nodeName } as const;
  if (attachment.status?.attached) {
    const sign = twoNodesSign(attachment, context);
    return sign && { ...failure, errors: [], sign };
  }
  const { message, time } = attachment.status?.attachError ?? {};
  const [pod] = podsNeeding(attachment, context);
  const use =
    pod &&
    usesOf(pod, context).find((each) => attachmentFor(each, nodeName, context) === attachment);
  // The attachment is made only once the other node has let go, which ends a Multi-Attach error.
  const ofPod = (pod && use ? attachErrorsOf(pod, context.view) : []).filter(
    (error) =>
      !error.message.includes("Multi-Attach") &&
      useNamed(volumeNamedIn(error.message), pod as Pod, context)?.source === use?.source,
  );
  const errors = [...(message ? [{ reason: "attachError", message, time }] : []), ...ofPod];
  const sign = attachingSign(attachment, errors.length > 0, context);
  return { ...failure, pod, use, errors, sign };
}
