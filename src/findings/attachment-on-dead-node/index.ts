import { describe } from "../../model/keys.ts";
import { conditionOf, isDeleting } from "../../model/metadata.ts";
import { taint } from "../../model/names.ts";
import type { Pod, Volume } from "../../model/objects.ts";
import { type VolumeHolder, isExclusive, podsNeeding } from "../../rules/attaching.ts";
import { claimOf, volumeOfAttachment } from "../../rules/indexes.ts";
import { attachmentFor } from "../../rules/mounting.ts";
import { hasKubelet } from "../../rules/nodes.ts";
import { usesOf } from "../../rules/pod-volumes.ts";
import { STUCK_AFTER_MS } from "../stuck.ts";
import { quoted } from "../events.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { fieldOf, keysOf } from "../origin.ts";
import { volumeText } from "../simulated.ts";
import { kubectl, patchCommand } from "../words.ts";

/** A volume on a node that is gone or not Ready, and the pod that waits for it elsewhere. */
interface VolumeOnDeadNode extends VolumeHolder {
  readonly volume: Volume | undefined;
  readonly waiting?: Pod;
}

export function deadNodeText(nodeName: string, { view }: CheckContext): string {
  return `The node ${nodeName} is ${view.get("Node", nodeName) ? "not Ready" : "gone"}`;
}

/** How to free what a dead node holds: by the taint where that works, else by hand. */
export function deadNodeFix(
  { nodeName, attachment, pods }: VolumeHolder,
  { view, release }: CheckContext,
): Pick<Details, "fix" | "forEach"> {
  const node = view.get("Node", nodeName);
  const caution = `first make sure that ${nodeName} is powered off: if it still writes, the next step corrupts the data.`;
  if (attachment && isDeleting(attachment)) {
    return {
      fix: `${caution} Kubernetes has asked for the detach already, and the driver does not finish it. Detach the disk in the storage system if it still shows there, and then remove the attachment's finalizer:`,
      forEach: patchCommand(attachment, { metadata: { finalizers: null } }),
    };
  }
  if (node && release.enabled("NodeOutOfServiceVolumeDetach")) {
    return {
      fix: [
        `${caution} Then taint it, and remove the taint when it is back:`,
        kubectl("taint", node, `${taint.outOfService}=nodeshutdown:NoExecute`),
      ],
    };
  }
  return {
    fix: `${caution} The taint ${taint.outOfService} needs ${node ? "Kubernetes 1.26" : "a node that still exists"}, so do its work by hand:`,
    forEach: [
      pods.map((pod) => kubectl("delete", pod, "--force", "--grace-period=0")),
      attachment && kubectl("delete", attachment),
    ],
  };
}

function onDeadNode(onNode: VolumeOnDeadNode, context: CheckContext): Details {
  const { nodeName, attachment, pods, volume, waiting } = onNode;
  const { view } = context;
  const [holder] = pods;
  const claim = volume && claimOf(view, volume);
  const subject = volume ? volumeText(volume, context) : "a volume";
  const isDetaching = attachment !== undefined && isDeleting(attachment);
  const outcome = holder
    ? `The volume stays while ${describe(holder)} exists, and there is no kubelet to end it.`
    : isDetaching
      ? "The attachment is being deleted, but its finalizer stays until the driver has detached the disk."
      : "Kubernetes forces the detach after six minutes, unless that is switched off or the driver fails.";
  const object = attachment ?? view.get("Node", nodeName) ?? waiting ?? (holder as Pod);
  return {
    ...deadNodeFix(onNode, context),
    at: { ...fieldOf(object), group: nodeName },
    stuck: [...(waiting ? [waiting] : []), ...pods],
    related: [...keysOf(claim, volume, attachment, ...pods), `node/${nodeName}`],
    message: `${subject} is still attached to ${nodeName}`,
    cause: [
      `${deadNodeText(nodeName, context)}, so it cannot say that it has unmounted the volume. ${outcome}`,
      quoted(view, waiting, attachment),
    ],
  };
}

/** A node that has only just stopped answering may be rebooting. */
function isLongDead(nodeName: string, { view, nowMs }: CheckContext): boolean {
  if (hasKubelet(view, nodeName)) return false;
  const ready = conditionOf(view.get("Node", nodeName), "Ready");
  return !(nowMs - Date.parse(ready?.lastTransitionTime ?? "") < STUCK_AFTER_MS);
}

export const attachmentOnDeadNode = defineFinding({
  code: "attachment-on-dead-node",
  severity: "error",
  title: "The volume is attached to a node that is gone or not ready",
  breaks: "node",
  describe: onDeadNode,
  /** Volumes that a dead node keeps, whether or not a pod waits for them yet. */
  *check(context: CheckContext): Iterable<Details> {
    for (const attachment of context.view.list("VolumeAttachment")) {
      const { nodeName } = attachment.spec;
      if (!attachment.status?.attached || isDeleting(attachment) || !isLongDead(nodeName, context))
        continue;
      const volume = volumeOfAttachment(context.view, attachment);
      yield onDeadNode(
        { nodeName, attachment, volume, pods: podsNeeding(attachment, context) },
        context,
      );
    }
  },
});

/** A deleted pod on a dead node, if it has a volume that its replacement cannot have meanwhile. */
export function podOnDeadNode(pod: Pod, context: CheckContext): Occurrence | undefined {
  const { nodeName = "" } = pod.spec;
  const use = usesOf(pod, context).find((each) => isExclusive(each, context));
  if (!use) return undefined;
  const attachment = attachmentFor(use, nodeName, context);
  return attachmentOnDeadNode.describe(
    { nodeName, attachment, pods: [pod], volume: use.volume },
    context,
  );
}
