import type { Id } from "../../model/keys.ts";
import type { Attachment, Pod } from "../../model/objects.ts";
import {
  detachStep,
  holdsVolumes,
  isAttachmentNeeded,
  sourceOfAttachment,
} from "../../rules/attaching.ts";
import { uniqueVolumeName } from "../../rules/csi-volume.ts";
import { attachmentsBy, attachmentsOnNode, volumeOfAttachment } from "../../rules/indexes.ts";
import { attachmentFor } from "../../rules/mounting.ts";
import { usesOf } from "../../rules/pod-volumes.ts";
import { type Controller, controllerFor } from "./controller.ts";
import { contextOf, type Ports } from "./ports.ts";

/** In a plan, which may show only part of a cluster, deletes the attachments that no pod needs. */
export function detachController(ports: Ports): Controller {
  const { store, simulation } = ports;
  const context = contextOf(ports);
  /** Attachments whose pod the plan removed. For the others, the input may just not show the pod. */
  const podRemoved = new Set<Id>();

  function onPodRemoved(pod: Pod): Id[] {
    const names = usesOf(pod, context).flatMap(
      (use) => attachmentFor(use, pod.spec.nodeName ?? "", context)?.metadata.name ?? [],
    );
    for (const name of names) podRemoved.add(name);
    return names;
  }

  function arePodsKnown(attachment: Attachment): boolean {
    if (podRemoved.has(attachment.metadata.name)) return true;
    const volume = volumeOfAttachment(store, attachment);
    const namespace = volume?.spec.claimRef?.namespace;
    const isComplete = (kind: "Pod" | "PersistentVolumeClaim"): boolean =>
      store.coverage(kind, namespace) === "complete";
    const hasSource = sourceOfAttachment(attachment, context) !== undefined;
    return (
      hasSource &&
      (volume?.status?.phase === "Released" ||
        (isComplete("Pod") && isComplete("PersistentVolumeClaim")))
    );
  }

  /** What the node's kubelet would do. */
  async function unmount(attachment: Attachment): Promise<void> {
    const node = store.get("Node", attachment.spec.nodeName);
    const source = sourceOfAttachment(attachment, context);
    if (!node || !source) return;
    const volumesInUse = node.status?.volumesInUse?.filter(
      (name) => name !== uniqueVolumeName(source.csi),
    );
    await store.updateStatus({ ...node, status: { ...node.status, volumesInUse } });
  }

  return controllerFor(ports, {
    name: "detach",
    kind: "VolumeAttachment",
    reconcile(attachment) {
      if (isAttachmentNeeded(attachment, context) || !arePodsKnown(attachment)) return undefined;
      const step = detachStep(attachment, context);
      if (step === "unmount" && simulation?.hasKubelets) return unmount(attachment);
      return step === "detach" ? store.delete(attachment) : undefined;
    },
    watches: {
      CSIDriver: ({ id }, queue) => queue.addAll(attachmentsBy.ids(store, id)),
      Pod({ before, after }, queue) {
        if (before?.spec.nodeName && (!after || !holdsVolumes(after)))
          queue.addAll(onPodRemoved(before));
      },
      Node: ({ id }, queue) => queue.addAll(attachmentsOnNode.ids(store, id)),
    },
  });
}
