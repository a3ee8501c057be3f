import {
  annotationOf,
  hasFinalizer,
  isDeleting,
  timestamp,
  withAnnotations,
  withFinalizer,
  withoutFinalizers,
} from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Attachment, Labels } from "../../model/objects.ts";
import { withoutSecrets } from "../../model/redaction/secrets.ts";
import { accessModeFor, capabilityFor } from "../../csi/capability.ts";
import type { CsiController, VolumeCapability } from "../../csi/csi.ts";
import { CsiError } from "../../csi/errors.ts";
import {
  attacherFinalizer,
  mayLoseAttacherFinalizer,
  removableAttacherFinalizers,
} from "../../rules/attacher-finalizer.ts";
import { attachError, sourceOfAttachment } from "../../rules/attaching.ts";
import type { CsiView } from "../../rules/csi-volume.ts";
import { attachmentsOnNode, volumeOfAttachment } from "../../rules/indexes.ts";
import { driverEntry, lacksDriver } from "../../rules/nodes.ts";
import { repairVolumeHandle } from "../../model/in-tree/index.ts";
import { controllingMode } from "../../rules/volume-setup.ts";
import { type Controller, controllerFor } from "./controller.ts";
import { onDetached } from "./deleter.ts";
import { contextOf, type Ports, secretsOf } from "./ports.ts";

/** The API server refuses more than 1024 bytes. */
const MAX_MESSAGE_LENGTH = 340;

/** How the volume is used, as a driver's controller service is told. */
export function controllerCapability(
  { volume: { spec }, csi }: CsiView,
  { info }: CsiController,
): VolumeCapability {
  const { accessModes = [] } = spec;
  const mode = controllingMode(accessModes);
  if (!mode)
    throw new CsiError(
      "INVALID_ARGUMENT",
      `CSI has no access mode for ${accessModes.join(" with ")}`,
    );
  return capabilityFor(accessModeFor(mode, info.controller), {
    volumeMode: spec.volumeMode,
    fsType: csi.fsType,
    mountOptions: spec.mountOptions,
  });
}

/** Calls drivers to attach and detach what VolumeAttachments describe. */
export function attacher(ports: Ports): Controller {
  const { store, csi, clock, simulation, live } = ports;
  const context = contextOf(ports);

  function nodeIdOf(attachment: Attachment): string {
    const { attacher: driver, nodeName } = attachment.spec;
    const saved = isDeleting(attachment)
      ? annotationOf(attachment, annotation.attachmentNodeId)
      : undefined;
    const isAssumed =
      (simulation || live?.simulatesDrivers) &&
      (isDeleting(attachment) || !lacksDriver(store, driver, nodeName));
    const nodeId =
      driverEntry(store, driver, nodeName)?.nodeID ?? saved ?? (isAssumed ? nodeName : undefined);
    if (nodeId === undefined)
      throw new CsiError("NOT_FOUND", `CSINode ${nodeName} does not contain driver ${driver}`);
    return nodeId;
  }

  async function call(
    attachment: Attachment,
    driver: CsiController,
    signal?: AbortSignal,
  ): Promise<Labels | undefined> {
    const source = sourceOfAttachment(attachment, context);
    if (!source && simulation) return undefined;
    if (!source)
      throw new CsiError("NOT_FOUND", "the attachment's volume is gone, or is not a CSI volume");
    const nodeId = nodeIdOf(attachment);
    const { volumeHandle, volumeAttributes = {}, controllerPublishSecretRef } = source.csi;
    const volumeId =
      source.plugin && !simulation
        ? repairVolumeHandle(driver.info.name, volumeHandle, nodeId)
        : volumeHandle;
    const secrets = await secretsOf(ports, controllerPublishSecretRef);
    const request = { volumeId, nodeId, secrets };
    if (isDeleting(attachment)) return driver.unpublish(request, signal).then(() => undefined);
    const readOnly = source.csi.readOnly === true && driver.info.controller.has("PUBLISH_READONLY");
    const capability = controllerCapability(source, driver);
    return driver.publish({ ...request, capability, readOnly, context: volumeAttributes }, signal);
  }

  /** Saved before the driver is called, so that a crash cannot leak an attachment. */
  async function addFinalizers(attachment: Attachment, name: string): Promise<Attachment> {
    const error = attachError(attachment, store);
    if (error) throw new CsiError("FAILED_PRECONDITION", error);
    const volume = volumeOfAttachment(store, attachment);
    if (volume) await store.update(withFinalizer(volume, name));
    return store.update(
      withAnnotations(withFinalizer(attachment, name), {
        [annotation.attachmentNodeId]: nodeIdOf(attachment),
      }),
    );
  }

  async function sync(attachment: Attachment, signal?: AbortSignal): Promise<void> {
    const driver = csi.controller(attachment.spec.attacher);
    if (!driver) return;
    const name = attacherFinalizer(attachment.spec.attacher);
    const publishes = driver.info.controller.has("PUBLISH_UNPUBLISH_VOLUME");
    if (isDeleting(attachment)) {
      if (!hasFinalizer(attachment, name)) return;
      if (publishes) await call(attachment, driver, signal);
      await store.update(withFinalizer(attachment, name, false));
      return;
    }
    const saved = publishes ? await addFinalizers(attachment, name) : attachment;
    const attachmentMetadata = publishes ? await call(saved, driver, signal) : undefined;
    await store.updateStatus({ ...saved, status: { attached: true, attachmentMetadata } });
  }

  async function recordError({ metadata }: Attachment, error: unknown): Promise<never> {
    const attachment = store.get("VolumeAttachment", metadata.name);
    if (!attachment || !(error instanceof CsiError)) throw error;
    const field = isDeleting(attachment) ? "detachError" : "attachError";
    const message = withoutSecrets(error.message).slice(0, MAX_MESSAGE_LENGTH);
    const previous = attachment.status?.[field];
    if (!previous || (live && previous.message !== message)) {
      const recorded = { time: timestamp(clock.nowMs()), message };
      await store.updateStatus({
        ...attachment,
        status: { attached: false, ...attachment.status, [field]: recorded },
      });
    }
    throw error;
  }

  return controllerFor(ports, {
    name: "attacher",
    kind: "VolumeAttachment",
    wants: (attachment) => isDeleting(attachment) || !attachment.status?.attached,
    reconcile: (attachment, signal) =>
      sync(attachment, signal).catch((error: unknown) => recordError(attachment, error)),
    watches: { CSINode: ({ id }, queue) => queue.addAll(attachmentsOnNode.ids(store, id)) },
  });
}

/** Removes the attacher's finalizer from a volume that is no longer attached. */
export function attacherFinalizerRemover(ports: Ports): Controller {
  const { store, csi } = ports;
  return controllerFor(ports, {
    name: "attacher-release",
    kind: "PersistentVolume",
    wants: mayLoseAttacherFinalizer,
    async reconcile(volume) {
      const removable = removableAttacherFinalizers(volume, store, csi.names);
      await store.update(withoutFinalizers(volume, removable));
    },
    watches: onDetached,
  });
}
