import { describe, idOf, keyOf } from "../../model/keys.ts";
import { is, type Workload } from "../../model/kinds.ts";
import { hasFinalizer, isAssumed, isDeleting } from "../../model/metadata.ts";
import { finalizer } from "../../model/names.ts";
import type { Claim, KubeObject, Pod, Volume } from "../../model/objects.ts";
import { claimIdOf, isFinished, reclaimPolicyOf } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import type { View } from "../../model/view.ts";
import { attachmentsOfVolume, claimOf, volumeOf } from "../../rules/indexes.ts";
import { hasKubelet } from "../../rules/nodes.ts";
import { usesStorage } from "../../rules/pod-volumes.ts";
import { isVolumeProtected, podsProtecting } from "../../rules/protection.ts";
import { waitedMs } from "../stuck.ts";
import { withoutOrdinal } from "../../rules/workloads/stateful-set.ts";
import {
  attachmentOnDeadNode,
  deadNodeFix,
  deadNodeText,
  podOnDeadNode,
} from "../attachment-on-dead-node/index.ts";
import { claimsNamedBy } from "../claim-users.ts";
import { quoted } from "../events.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { fieldOf, podOrigin, workloadOf } from "../origin.ts";
import { rejected } from "../rejected/index.ts";
import { isSimulated } from "../simulated.ts";
import { duration, kubectl, patchCommand, retainCommand } from "../words.ts";
import { heldByKubelet } from "./on-live-node.ts";

const MAX_PODS = 10;
/** Claims are left to `checks/claims.ts`. */
const checkedKinds = [
  "PersistentVolume",
  "VolumeAttachment",
  "VolumeSnapshot",
  "VolumeSnapshotContent",
  "Pod",
] as const;

type DeletionBlocker = Pick<Details, "cause" | "fix" | "forEach" | "related" | "yieldsTo">;

/** The pod's workload, if its next pod would use the claim too. */
function ownerNaming(claim: Claim, pod: Pod, { view }: CheckContext): Workload | undefined {
  const owner = workloadOf(view, pod);
  const isNamed = owner && (is("StatefulSet", owner) || claimsNamedBy(owner).includes(idOf(claim)));
  return isNamed ? owner : undefined;
}

function heldByPods(claim: Claim, pods: readonly Pod[], context: CheckContext): DeletionBlocker {
  const [first] = pods as [Pod];
  const owner = isFinished(first) ? undefined : ownerNaming(claim, first, context);
  const volume = volumeOf(context.view, claim);
  const mayBeDeleted = !volume || reclaimPolicyOf(volume) !== "Retain" || isAssumed(volume);
  const canRetain = mayBeDeleted && volume !== undefined && !isSimulated(volume, context);
  const stored = context.stored("PersistentVolumeClaim", idOf(claim));
  const isDeletedAlready = stored !== undefined && isDeleting(stored);
  const held = {
    related: pods.map(keyOf),
    cause: `The finalizer ${finalizer.claimProtection} holds it while ${listed(pods.map(describe))} ${pods.length > 1 ? "use" : "uses"} it${isFinished(first) ? ", even a pod that has finished" : ""}. A deletion cannot be undone, and no new pod can use the claim.`,
  };
  if (owner && !isDeletedAlready)
    return {
      ...held,
      // A workload whose update is refused keeps its old pods, and that refusal is the cause.
      yieldsTo: [rejected.code, keyOf(owner)],
      fix: `keep the claim while ${describe(owner)} needs it. If its data may go, take the claim out of that workload too.`,
    };
  return {
    ...held,
    fix: [
      canRetain && ["to keep the data, first retain the volume:", retainCommand(volume)],
      `${canRetain ? "To" : "to"} finish the deletion, ${owner ? `take the claim out of ${describe(owner)} or ` : ""}delete what uses it${mayBeDeleted ? ", which can lose the data" : ""}:`,
    ],
    forEach: pods.slice(0, MAX_PODS).map((pod) => kubectl("delete", pod)),
  };
}

function heldByClaim(volume: Volume): DeletionBlocker {
  const claimKey = `persistentvolumeclaim/${claimIdOf(volume)}`;
  return {
    related: [claimKey],
    cause: `The finalizer ${finalizer.volumeProtection} holds it while it is bound to claim ${claimIdOf(volume)}. It keeps working where it is attached, but cannot be attached again.`,
    fix: [
      "leave it while the claim is needed, and retain its disk:",
      retainCommand(volume),
      "To finish the deletion, delete the claim, which can lose the data:",
      kubectl("delete", claimKey),
    ],
  };
}

function driverOf(object: KubeObject): string | undefined {
  if (is("VolumeAttachment", object)) return object.spec.attacher;
  return is("PersistentVolume", object) && !isVolumeProtected(object)
    ? object.spec.csi?.driver
    : undefined;
}

/** Removing this finalizer by hand would pull the disk from under a pod. */
function heldByUnseenPod(claim: KubeObject): DeletionBlocker {
  return {
    cause: `The finalizer ${finalizer.claimProtection} holds it while any placed pod names it, and the input does not show its namespace's pods.`,
    fix: ["add --cluster, or find the pods under Used By:", kubectl("describe", claim)],
  };
}

function heldByFinalizer(object: KubeObject, { view }: CheckContext): DeletionBlocker {
  const arePodsUnknown = view.coverage("Pod", object.metadata.namespace) === "unknown";
  if (arePodsUnknown && hasFinalizer(object, finalizer.claimProtection))
    return heldByUnseenPod(object);
  const names = object.metadata.finalizers ?? [];
  const attachments = is("PersistentVolume", object)
    ? attachmentsOfVolume(view, object.metadata.name)
    : [];
  const driver = driverOf(object);
  const isDriverFinalizer =
    driver !== undefined && names.some((name) => name.startsWith("external-"));
  const nodes = attachments.map(({ spec }) => spec.nodeName);
  return {
    related: attachments.map(keyOf),
    cause: [
      `It waits for ${isDriverFinalizer ? `the driver ${driver}` : "a controller"} to remove ${listed(names)}.${nodes.length > 0 ? ` It is still attached to ${listed(nodes)}.` : ""}`,
      quoted(view, object, ...attachments),
    ],
    fix: `make sure that ${isDriverFinalizer ? `the controller of ${driver}` : "that controller"} is running, and read its log. Only if it is gone for good, remove the finalizers, which can leave a disk behind or still attached:`,
    forEach: patchCommand(object, { metadata: { finalizers: null } }),
  };
}

function heldByNode(pod: Pod, context: CheckContext): DeletionBlocker {
  const { nodeName = "" } = pod.spec;
  return {
    ...deadNodeFix({ nodeName, pods: [pod] }, context),
    related: [`node/${nodeName}`],
    cause: `${deadNodeText(nodeName, context)}, so no kubelet ends the pod, and its volumes stay there.`,
  };
}

function isOnDeadNode(object: KubeObject, { view }: CheckContext): object is Pod {
  const nodeName = is("Pod", object) && usesStorage(object) && object.spec.nodeName;
  return typeof nodeName === "string" && !hasKubelet(view, nodeName);
}

/** What is known to keep a deleted object. A controller that may still act does not count. */
export function knownBlocker(
  object: KubeObject,
  context: CheckContext,
): DeletionBlocker | undefined {
  if (is("PersistentVolumeClaim", object) && hasFinalizer(object, finalizer.claimProtection)) {
    const pods = podsProtecting(context.view, object).filter(
      (pod) => !isDeleting(pod) || context.hasDrivers,
    );
    return pods.length > 0 ? heldByPods(object, pods, context) : undefined;
  }
  if (is("PersistentVolume", object) && isVolumeProtected(object)) return heldByClaim(object);
  return isOnDeadNode(object, context) ? heldByNode(object, context) : undefined;
}

/** The same finalizers hold replicas' claims, and one driver's volumes, for the same reason. */
function groupOf(object: KubeObject): string | undefined {
  const owner = is("PersistentVolumeClaim", object)
    ? withoutOrdinal(keyOf(object))
    : driverOf(object);
  return owner && `${object.kind} ${owner} ${object.metadata.finalizers?.join()}`;
}

function awaitsController(object: KubeObject, context: CheckContext): boolean {
  const hasFinalizers = (object.metadata.finalizers?.length ?? 0) > 0;
  return (
    hasFinalizers && context.isLeftStuck(object) && (!is("Pod", object) || usesStorage(object))
  );
}

function terminating(object: KubeObject, context: CheckContext): Details | undefined {
  const { view } = context;
  const onNode = isOnDeadNode(object, context) ? podOnDeadNode(object, context) : undefined;
  const hold: DeletionBlocker | false | undefined =
    knownBlocker(object, context) ??
    ((awaitsController(object, context) && heldByFinalizer(object, context)) ||
      (is("Pod", object) && heldByKubelet(object, context)));
  if (onNode || !hold) return onNode;
  const waited = waitedMs(object, context.nowMs);
  // A volume that is deleted together with its claim only waits for that.
  const volume = is("PersistentVolumeClaim", object) ? volumeOf(view, object) : undefined;
  const claim = is("PersistentVolume", object) ? claimOf(view, object) : undefined;
  return {
    ...hold,
    at: { ...fieldOf(object, "metadata.finalizers"), group: groupOf(object) },
    stuck: volume && isDeleting(volume) ? [object, volume] : [object],
    isFallback: is("Pod", object) || (claim && isDeleting(claim)),
    yieldsTo: is("VolumeAttachment", object)
      ? [attachmentOnDeadNode.code, keyOf(object)]
      : hold.yieldsTo,
    message: `${describe(object)} ${waited >= 60_000 ? `has been Terminating for ${duration(waited)}` : "stays Terminating"}`,
  };
}

export const stuckTerminating = defineFinding({
  code: "stuck-terminating",
  severity: "error",
  title: "A finalizer or a mount holds the deleted object",
  otherSeverity: "warning for a pod whose containers have not ended",
  describe: terminating,
  *check(context: CheckContext): Iterable<Details | undefined> {
    for (const kind of checkedKinds) {
      for (const object of context.view.list(kind)) {
        if (isDeleting(object) && !isAssumed(object)) yield terminating(object, context);
      }
    }
  },
});

/** For a pod whose volume the attacher refuses, because it is being deleted. */
export function deletedVolume(pod: Pod, volume: Volume, view: View): Occurrence {
  return stuckTerminating.raise({
    at: podOrigin(view, pod),
    stuck: [pod],
    related: [keyOf(volume)],
    message: `${describe(pod)} cannot attach ${describe(volume)}`,
    cause:
      "The volume is marked for deletion, so it gets no new attachment. A deletion cannot be undone.",
    fix: [
      "retain its disk, then create a new volume and claim for that disk:",
      retainCommand(volume),
    ],
  });
}
