import { idOf } from "../../model/keys.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { Attachment, Pod } from "../../model/objects.ts";
import { claimIdOf, isFinished } from "../../model/storage.ts";
import {
  attachedThroughCsi,
  holderElsewhere,
  holdsVolumes,
  isExclusive,
  isExclusiveVolume,
  isManagedByController,
  usersOn,
} from "../../rules/attaching.ts";
import { attachmentName, type CsiView } from "../../rules/csi-volume.ts";
import {
  ALL,
  attachmentsOfVolume,
  isPending,
  pendingPods,
  podsOfClaim,
  volumeOfAttachment,
} from "../../rules/indexes.ts";
import { attachmentFor } from "../../rules/mounting.ts";
import { claimFailures, type VolumeUse, usesOf } from "../../rules/pod-volumes.ts";
import {
  type Controller,
  controllerFor,
  type ReconcileResult,
  requeueWaiting,
  CONTENTION_DELAY_MS,
  type Watches,
} from "./controller.ts";
import { contextOf, type Ports } from "./ports.ts";

/** The changes that may let a scheduled pod's volumes be attached and mounted. */
export function mountWatches(ports: Ports): Watches {
  const { store, live } = ports;

  return {
    PersistentVolumeClaim: ({ id }, queue) => queue.addAll(podsOfClaim.ids(store, id)),
    VolumeAttachment({ before, after }, queue) {
      const attachment = (after ?? before) as Attachment;
      const volume = volumeOfAttachment(store, attachment);
      if (!volume) return queue.requeueWaiting();
      const claimId = claimIdOf(volume) ?? "";
      // An attachment matters on other nodes only if it can keep the volume from them.
      if (isExclusiveVolume(volume, contextOf(ports)))
        queue.addAll(podsOfClaim.ids(store, claimId));
      else
        for (const pod of usersOn(store, claimId, attachment.spec.nodeName)) queue.add(idOf(pod));
    },
    Pod({ before, after }, queue) {
      if (before?.spec.nodeName && (!after || isFinished(after))) queue.requeueWaiting();
    },
    Node: requeueWaiting,
    CSINode: requeueWaiting,
    CSIDriver: requeueWaiting,
    ...(live && {
      PersistentVolume: ({ after }, queue) =>
        queue.addAll(podsOfClaim.ids(store, (after && claimIdOf(after)) ?? "")),
    }),
  };
}

/** Creates a VolumeAttachment for each volume that a scheduled pod needs on its node. */
export function attachController(ports: Ports): Controller {
  const { store, simulation, live } = ports;
  const context = contextOf(ports);
  /** The volumes for which an attachment is being created, which the store does not show yet. */
  const attaching = new Set<string>();

  /** A plan takes a pod that has started as proof of an attachment. Otherwise only attachments count. */
  function holderOf(use: VolumeUse, nodeName: string): string | undefined {
    const holder = holderElsewhere(use, nodeName, context)?.nodeName;
    if (holder || simulation || !isExclusive(use, context)) return holder;
    return attachmentsOfVolume(store, use.volume?.metadata.name ?? "")[0]?.spec.nodeName;
  }

  function recordEvent(pod: Pod, use: VolumeUse, attachment?: Attachment, holder?: string): void {
    const volume = `volume "${use.volume?.metadata.name ?? use.source.name}"`;
    const { attached, attachError } = attachment?.status ?? {};
    if (holder) {
      live?.warn(
        pod,
        "FailedAttachVolume",
        `Multi-Attach error for ${volume}: node ${holder} has it`,
      );
    } else if (attachError) {
      live?.warn(pod, "FailedAttachVolume", `${volume} is not attached: ${attachError.message}`);
    } else if (attached && isPending(pod))
      live?.note(pod, "SuccessfulAttachVolume", `${volume} is attached`);
  }

  async function attach(use: VolumeUse, { volume, csi }: CsiView, nodeName: string): Promise<void> {
    const source = use.volume
      ? { persistentVolumeName: use.volume.metadata.name }
      : { inlineVolumeSpec: volume.spec };
    attaching.add(csi.volumeHandle);
    try {
      await store.create<Attachment>({
        apiVersion: "storage.k8s.io/v1",
        kind: "VolumeAttachment",
        metadata: { name: attachmentName(csi, nodeName) },
        spec: { attacher: csi.driver, nodeName, source },
        status: { attached: false },
      });
    } finally {
      attaching.delete(csi.volumeHandle);
    }
  }

  async function reconcile(pod: Pod): Promise<ReconcileResult> {
    const nodeName = pod.spec.nodeName ?? "";
    const node = store.get("Node", nodeName);
    const isManaged = node && (simulation?.hasKubelets || isManagedByController(node));
    if (!isManaged) return undefined;
    const uses = usesOf(pod, context);
    const unusable = claimFailures(pod, uses, context).filter(
      ({ kind }) => kind !== "claim-terminating",
    );
    for (const use of uses) {
      const view = unusable.some((failure) => failure.use === use)
        ? undefined
        : attachedThroughCsi(use, nodeName, context);
      if (!view) continue;
      const attachment = attachmentFor(use, nodeName, context);
      const holder = attachment ? undefined : holderOf(use, nodeName);
      if (live) recordEvent(pod, use, attachment, holder);
      if (attachment || holder !== undefined) continue;
      if (attaching.has(view.csi.volumeHandle)) return { requeueAfterMs: CONTENTION_DELAY_MS };
      await attach(use, view, nodeName);
      // The pod and its other volumes may have changed during that write.
      if (live) return { requeueAfterMs: 0 };
    }
    return undefined;
  }

  return controllerFor(ports, {
    name: "attach",
    kind: "Pod",
    failureReason: "FailedAttachVolume",
    // In a plan, a running pod has its volumes whether or not the input shows their attachments.
    wants: (pod) =>
      Boolean(pod.spec.nodeName) &&
      (simulation ? isPending(pod) && !isDeleting(pod) : holdsVolumes(pod)),
    reconcile,
    waiting: () => pendingPods.ids(store, ALL),
    watches: mountWatches(ports),
  });
}
