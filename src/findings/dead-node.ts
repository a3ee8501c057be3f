import { describe } from "../api/keys.ts";
import { isDeleting } from "../api/metadata.ts";
import { taint } from "../api/names.ts";
import type { Pod, Volume } from "../api/objects.ts";
import { claimIdOf } from "../api/storage.ts";
import { type Holder, isExclusive, podsWanting } from "../rules/attaching.ts";
import { attachmentFor } from "../rules/mounting.ts";
import { hasKubelet } from "../rules/nodes.ts";
import { usesOf } from "../rules/pod-volumes.ts";
import { STUCK_AFTER_MS } from "../rules/stuck.ts";
import { quoted } from "./events.ts";
import type { Finding } from "./finding.ts";
import { volumeText } from "./invented.ts";
import { fieldOf, keysOf } from "./origin.ts";
import type { Scene } from "./scene.ts";
import { kubectl } from "./words.ts";

/** A volume on a node that is gone or not Ready, and the pod that waits for it elsewhere. */
interface Stranded extends Holder {
  readonly volume: Volume | undefined;
  readonly waiting?: Pod;
}

export function deadNodeText(nodeName: string, { view }: Scene): string {
  return `The node ${nodeName} is ${view.get("Node", nodeName) ? "not Ready" : "gone"}`;
}

/** How to free what a dead node holds: by the taint where that works, else by hand. */
export function eviction(
  { nodeName, attachment, pods }: Holder,
  { view, release }: Scene,
): Pick<Finding, "fix" | "forEach"> {
  const node = view.get("Node", nodeName);
  const caution = `first make sure that ${nodeName} is powered off: if it still writes, the next step corrupts the data.`;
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

export function onDeadNode(stranded: Stranded, scene: Scene): Finding {
  const { nodeName, attachment, pods, volume, waiting } = stranded;
  const { view } = scene;
  const [holder] = pods;
  const claim = view.get("PersistentVolumeClaim", (volume && claimIdOf(volume)) ?? "");
  const subject = volume ? volumeText(volume, scene) : "a volume";
  const outlook = holder
    ? `The volume stays while ${describe(holder)} exists, which no kubelet is there to end.`
    : "Kubernetes forces the detach after six minutes, unless that is switched off or the driver fails.";
  const object = attachment ?? view.get("Node", nodeName) ?? waiting ?? (holder as Pod);
  return {
    ...eviction(stranded, scene),
    code: "attachment-on-dead-node",
    at: { ...fieldOf(object), group: nodeName },
    stuck: [...(waiting ? [waiting] : []), ...pods],
    related: [...keysOf(claim, volume, attachment, ...pods), `node/${nodeName}`],
    message: `${subject} is still attached to ${nodeName}`,
    cause: [
      `${deadNodeText(nodeName, scene)}, so it cannot say that it has unmounted the volume. ${outlook}`,
      quoted(view, waiting, attachment),
    ],
  };
}

/** A deleted pod on a dead node, if it has a volume that its successor cannot have meanwhile. */
export function strandedPod(pod: Pod, scene: Scene): Finding | undefined {
  const { nodeName = "" } = pod.spec;
  const use = usesOf(pod, scene).find((each) => isExclusive(each, scene));
  if (!use) return undefined;
  const attachment = attachmentFor(use, nodeName, scene);
  return onDeadNode({ nodeName, attachment, pods: [pod], volume: use.volume }, scene);
}

/** A node that has only just stopped answering may be rebooting. */
function isLongDead(nodeName: string, { view, nowMs }: Scene): boolean {
  if (hasKubelet(view, nodeName)) return false;
  const ready = view
    .get("Node", nodeName)
    ?.status?.conditions?.find(({ type }) => type === "Ready");
  return !(nowMs - Date.parse(ready?.lastTransitionTime ?? "") < STUCK_AFTER_MS);
}

/** Volumes that a dead node keeps, whether or not a pod waits for them yet. */
export function* strandedAttachments(scene: Scene): Iterable<Finding> {
  for (const attachment of scene.view.list("VolumeAttachment")) {
    const { nodeName, source } = attachment.spec;
    if (!attachment.status?.attached || isDeleting(attachment) || !isLongDead(nodeName, scene))
      continue;
    const volume = scene.view.get("PersistentVolume", source?.persistentVolumeName ?? "");
    yield onDeadNode({ nodeName, attachment, volume, pods: podsWanting(attachment, scene) }, scene);
  }
}
