/**
 * The attach/detach controller creates a VolumeAttachment for each volume that a scheduled pod
 * needs on its node, and deletes it when no pod there does.
 *
 * Two nodes that write to one file system corrupt it. So a ReadWriteOnce volume is attached to a
 * second node only after it has left the first (the Multi-Attach error), and it leaves only after
 * the kubelet has unmounted it. A node that is down cannot report that, so the controller waits six
 * minutes, unless the node is tainted as out of service.
 *
 * Upstream: reconcile in pkg/controller/volume/attachdetach/reconciler/reconciler.go
 */
import { knownDriver } from "../model/drivers.ts";
import { memoised } from "../model/memoised.ts";
import { annotationOf, isDeleting } from "../model/metadata.ts";
import { annotation } from "../model/names.ts";
import type { Attachment, CsiSource, Node, Pod, Volume } from "../model/objects.ts";
import { isMigrationComplete, pluginOf, pluginStatus } from "../model/release/plugins.ts";
import { claimIdOf, claimIdsOf, isFinished } from "../model/storage.ts";
import { index, isMissing, type View } from "../model/view.ts";
import type { Context } from "./context.ts";
import { attachmentName, type CsiView, csiViewOf, uniqueVolumeName } from "./csi-volume.ts";
import {
  attachmentsOfVolume,
  cacheUntilChangeTo,
  isPending,
  oneOrNone,
  podsOfClaim,
  podsOnNode,
  volumeOfAttachment,
} from "./indexes.ts";
import { isOutOfService, isReady, migratesOn } from "./nodes.ts";
import { usesOf, type VolumeUse } from "./pod-volumes.ts";
import { firstAssignedUser, hasStartedOn } from "./scheduling/assigned-pods.ts";

/** True unless the CSIDriver says not. If the input has none, a known driver's usual one decides. */
export function requiresAttach(view: View, driver: string): boolean {
  const declared = view.get("CSIDriver", driver);
  if (declared) return declared.spec.attachRequired !== false;
  return view.coverage("CSIDriver") !== "unknown" || knownDriver(driver)?.attachRequired !== false;
}

/** Whether a plugin that the release migrates is also migrated on this node. */
export function isMigratedOn(
  plugin: string,
  nodeName: string,
  { view, release }: Context,
): boolean {
  return isMigrationComplete(plugin, release) || migratesOn(view, plugin, nodeName);
}

/** The CSI volume that needs a VolumeAttachment on the node, if this one does. */
export function attachedThroughCsi(
  { csi }: VolumeUse,
  nodeName: string,
  context: Context,
): CsiView | undefined {
  if (!csi || !requiresAttach(context.view, csi.csi.driver)) return undefined;
  return !csi.plugin || isMigratedOn(csi.plugin, nodeName, context) ? csi : undefined;
}

export function isSingleNode({ spec }: Pick<Volume, "spec">): boolean {
  const modes = spec.accessModes ?? [];
  return modes.length > 0 && !modes.includes("ReadWriteMany") && !modes.includes("ReadOnlyMany");
}

/** Whether only one node at a time can have the volume: its modes say so, and it gets attached. */
export function isExclusive(
  { volume, csi, plugin }: Omit<VolumeUse, "source">,
  { view, release }: Context,
): boolean {
  if (csi) return isSingleNode(csi.volume) && requiresAttach(view, csi.csi.driver);
  if (!volume || !isSingleNode(volume)) return false;
  return pluginStatus(plugin ?? "", release)?.attachable ?? false;
}

/** As `isExclusive`, whichever pod uses the volume. */
export function isExclusiveVolume(volume: Volume, context: Context): boolean {
  const csi = csiViewOf(volume, context.release);
  return isExclusive({ volume, csi, plugin: pluginOf(volume.spec) }, context);
}

/** Another node that has a single-node volume. */
export interface VolumeHolder {
  readonly nodeName: string;
  readonly attachment?: Attachment;
  readonly pods: readonly Pod[];
}

export const volumesOfDisk = index("PersistentVolume", ({ spec: { csi } }) =>
  oneOrNone(csi && uniqueVolumeName(csi)),
);
const inlineAttachmentsOfDisk = index("VolumeAttachment", ({ spec }) => {
  const csi = spec.source.inlineVolumeSpec?.csi;
  return oneOrNone(csi && uniqueVolumeName(csi));
});

/** Kubernetes knows a disk by its driver and handle, whichever volumes or pods name it. */
function attachmentsOfDisk({ volume, csi }: VolumeUse, view: View): Attachment[] {
  const disk = csi ? uniqueVolumeName(csi.csi) : "";
  const names = new Set([volume?.metadata.name ?? "", ...volumesOfDisk.ids(view, disk)]);
  return [...names]
    .flatMap((name) => attachmentsOfVolume(view, name))
    .concat(inlineAttachmentsOfDisk(view, disk));
}

/** The unfinished pods on a node that use a claim. */
export function* usersOn(view: View, claimId: string, nodeName: string): Generator<Pod> {
  const byClaim = podsOfClaim.count(view, claimId) <= podsOnNode.count(view, nodeName);
  for (const id of byClaim ? podsOfClaim.ids(view, claimId) : podsOnNode.ids(view, nodeName)) {
    const pod = view.get("Pod", id) as Pod;
    const isUser = byClaim
      ? pod.spec.nodeName === nodeName && !isFinished(pod)
      : claimIdsOf(pod).includes(claimId);
    if (isUser) yield pod;
  }
}

const knownUsers = cacheUntilChangeTo<readonly Pod[]>("Pod");

/** The node of a pod that has started with the claim. This node, if there is one on it. */
function startedOn(view: View, claimId: string, nodeName: string): string | undefined {
  const first = firstAssignedUser(view, claimId, ["started"])?.spec.nodeName;
  if (first === undefined || first === nodeName) return first;
  return hasStartedOn(view, claimId, nodeName) ? nodeName : first;
}

/** A pod that has started shows that its node has the volume, even if no attachment is known. */
export function holderElsewhere(
  use: VolumeUse,
  nodeName: string,
  context: Context,
): VolumeHolder | undefined {
  if (!isExclusive(use, context)) return undefined;
  const { view } = context;
  const attachments = attachmentsOfDisk(use, view);
  const isHere = ({ spec }: Attachment): boolean => spec.nodeName === nodeName;
  if (attachments.some((each) => isHere(each) && each.status?.attached)) return undefined;
  const { claimId = "" } = use;
  const started = startedOn(view, claimId, nodeName);
  const attachment = attachments.find((each) => !isHere(each));
  const holder = attachment?.spec.nodeName ?? started;
  if (holder === undefined || started === nodeName) return undefined;
  return {
    nodeName: holder,
    attachment,
    // Lazy, because the controllers call this for every waiting pod and never read the list.
    get pods() {
      const pods = memoised(knownUsers(view), `${claimId} ${holder}`, () => [
        ...usersOn(view, claimId, holder),
      ]);
      return pods.length === 0 && attachment ? podsNeeding(attachment, context) : pods;
    },
  };
}

/** The CSI source behind an attachment, if its volume is known. */
export function sourceOfAttachment(
  attachment: Attachment,
  { view, release }: Context,
): CsiView | undefined {
  const inline = attachment.spec.source.inlineVolumeSpec;
  if (inline?.csi) return { volume: { metadata: { name: "" }, spec: inline }, csi: inline.csi };
  const volume = volumeOfAttachment(view, attachment);
  return volume && csiViewOf(volume, release);
}

/** A pod that is deleted before it has started gives its volumes up at once. */
export function holdsVolumes(pod: Pod): boolean {
  return !isFinished(pod) && !(isDeleting(pod) && isPending(pod));
}

function* eachPodNeeding(attachment: Attachment, context: Context): Generator<Pod> {
  const { view } = context;
  const { attacher, nodeName } = attachment.spec;
  // Kubernetes detaches from under running pods once their driver is declared to need no attaching.
  if (view.get("CSIDriver", attacher)?.spec.attachRequired === false) return;
  const volume = volumeOfAttachment(view, attachment);
  const claimId = volume?.status?.phase === "Released" ? undefined : volume && claimIdOf(volume);
  let hasUsers = false;
  for (const pod of claimId ? usersOn(view, claimId, nodeName) : []) {
    if (!holdsVolumes(pod)) continue;
    hasUsers = true;
    yield pod;
  }
  if (hasUsers) return;
  const usesAttachment = (use: VolumeUse): boolean =>
    use.csi !== undefined && attachmentName(use.csi.csi, nodeName) === attachment.metadata.name;
  for (const pod of podsOnNode(view, nodeName)) {
    if (holdsVolumes(pod) && usesOf(pod, context).some(usesAttachment)) yield pod;
  }
}

/** The pods on the attachment's node that need it. */
export function podsNeeding(attachment: Attachment, context: Context): Pod[] {
  return [...eachPodNeeding(attachment, context)];
}

/** Whether `podsNeeding` has any, at a cost that does not grow with their number. */
export function isAttachmentNeeded(attachment: Attachment, context: Context): boolean {
  return !eachPodNeeding(attachment, context).next().done;
}

function reportsInUse(node: Node | undefined, csi: CsiSource | undefined): boolean {
  return (
    csi !== undefined && (node?.status?.volumesInUse?.includes(uniqueVolumeName(csi)) ?? false)
  );
}

/** Whether a node is known to be gone or not Ready, so that no kubelet unmounts anything on it. */
export function isNodeDown(view: View, nodeName: string): boolean {
  const node = view.get("Node", nodeName);
  return node ? !isReady(node) : isMissing(view, "Node", nodeName);
}

/** What becomes of an attachment that no pod needs. `timer` is the forced detach after six minutes. */
export function detachStep(
  attachment: Attachment,
  context: Context,
): "detach" | "detaching" | "unmount" | "timer" {
  if (isDeleting(attachment)) return "detaching";
  const { view, release } = context;
  const { nodeName } = attachment.spec;
  const node = view.get("Node", nodeName);
  if (node && isOutOfService(node) && release.enabled("NodeOutOfServiceVolumeDetach"))
    return "detach";
  const isInUse = reportsInUse(node, sourceOfAttachment(attachment, context)?.csi);
  if (!isNodeDown(view, nodeName)) return isInUse ? "unmount" : "detach";
  const mayBeMounted = attachment.status?.attached && node?.status?.volumesInUse === undefined;
  return isInUse || mayBeMounted ? "timer" : "detach";
}

/** Whether the attach/detach controller attaches for this node. Otherwise its kubelet does. */
export function isManagedByController(node: Node): boolean {
  return annotationOf(node, annotation.controllerAttaches) !== undefined;
}

/**
 * Why an attacher does not ask its driver, in the words of the attachment's `attachError`. A deleted
 * volume keeps working where it is attached, but gets no new attachment.
 *
 * Upstream: csiAttach in external-attacher@e610602 pkg/controller/csi_handler.go
 */
export function attachError({ spec }: Attachment, view: View): string | undefined {
  const name = spec.source.persistentVolumeName;
  if (!name) return undefined;
  if (isMissing(view, "PersistentVolume", name)) return `persistentvolume "${name}" not found`;
  const volume = view.get("PersistentVolume", name);
  return volume && isDeleting(volume)
    ? `PersistentVolume "${name}" is marked for deletion`
    : undefined;
}
