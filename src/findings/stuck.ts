import { describe, idOf, keyOf } from "../api/keys.ts";
import { is } from "../api/kinds.ts";
import { hasFinalizer, isAssumed, isDeleting } from "../api/metadata.ts";
import { finalizer } from "../api/names.ts";
import type { Claim, KubeObject, Pod, Volume, Workload } from "../api/objects.ts";
import { claimIdOf, isFinished, reclaimPolicyOf } from "../api/storage.ts";
import { listed } from "../api/text.ts";
import { attachmentsOfVolume, volumeOf } from "../rules/indexes.ts";
import { hasKubelet } from "../rules/nodes.ts";
import { usesStorage } from "../rules/pod-volumes.ts";
import { isVolumeProtected, podsProtecting } from "../rules/protection.ts";
import { waitedMs } from "../rules/stuck.ts";
import { stemOf } from "../rules/workloads/stateful-set.ts";
import { deadNodeText, eviction, strandedPod } from "./dead-node.ts";
import { quoted } from "./events.ts";
import type { Finding } from "./finding.ts";
import { isSimulated } from "./invented.ts";
import { fieldOf, workloadOf } from "./origin.ts";
import type { Scene } from "./scene.ts";
import { claimsNamedBy } from "./unused-claims.ts";
import { duration, kubectl, patch, retain } from "./words.ts";

const MOST_PODS = 10;

type Hold = Pick<Finding, "cause" | "fix" | "forEach" | "related">;

/** The pod's workload, if its next pod would use the claim too. */
function ownerNaming(claim: Claim, pod: Pod, { view }: Scene): Workload | undefined {
  const owner = workloadOf(view, pod);
  const isNamed = owner && (is("StatefulSet", owner) || claimsNamedBy(owner).includes(idOf(claim)));
  return isNamed ? owner : undefined;
}

function heldByPods(claim: Claim, pods: readonly Pod[], scene: Scene): Hold {
  const [first] = pods as [Pod];
  const owner = isFinished(first) ? undefined : ownerNaming(claim, first, scene);
  const volume = volumeOf(scene.view, claim);
  const isDoomed = !volume || reclaimPolicyOf(volume) !== "Retain" || isAssumed(volume);
  const canRetain = isDoomed && volume !== undefined && !isSimulated(volume, scene);
  return {
    related: pods.map(keyOf),
    cause: `The finalizer ${finalizer.claimProtection} holds it while ${listed(pods.map(describe))} ${pods.length > 1 ? "use" : "uses"} it${isFinished(first) ? ", even a pod that has finished" : ""}. A deletion cannot be undone, and no new pod can use the claim.`,
    fix: [
      canRetain && ["to keep the data, first retain the volume:", retain(volume)],
      `${canRetain ? "To" : "to"} finish the deletion, ${owner ? `take the claim out of ${describe(owner)} or ` : ""}delete what uses it${isDoomed ? ", which can lose the data" : ""}:`,
    ],
    forEach: pods.slice(0, MOST_PODS).map((pod) => kubectl("delete", pod)),
  };
}

function heldByClaim(volume: Volume): Hold {
  const claimKey = `persistentvolumeclaim/${claimIdOf(volume)}`;
  return {
    related: [claimKey],
    cause: `The finalizer ${finalizer.volumeProtection} holds it while it is bound to claim ${claimIdOf(volume)}. It keeps working meanwhile.`,
    fix: [
      "leave it while the claim is needed, and retain its disk:",
      retain(volume),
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
function heldByUnseenPod(claim: KubeObject): Hold {
  return {
    cause: `The finalizer ${finalizer.claimProtection} holds it while any placed pod names it, and the input does not show its namespace's pods.`,
    fix: ["add --cluster, or find the pods under Used By:", kubectl("describe", claim)],
  };
}

function heldByFinalizer(object: KubeObject, { view }: Scene): Hold {
  const arePodsUnknown = view.coverage("Pod", object.metadata.namespace) === "unknown";
  if (arePodsUnknown && hasFinalizer(object, finalizer.claimProtection))
    return heldByUnseenPod(object);
  const names = object.metadata.finalizers ?? [];
  const attachments = is("PersistentVolume", object)
    ? attachmentsOfVolume(view, object.metadata.name)
    : [];
  const driver = driverOf(object);
  const isDrivers = driver !== undefined && names.some((name) => name.startsWith("external-"));
  const nodes = attachments.map(({ spec }) => spec.nodeName);
  return {
    related: attachments.map(keyOf),
    cause: [
      `It waits for ${isDrivers ? `the driver ${driver}` : "a controller"} to remove ${listed(names)}.${nodes.length > 0 ? ` It is still attached to ${listed(nodes)}.` : ""}`,
      quoted(view, object, ...attachments),
    ],
    fix: `make sure that ${isDrivers ? `the controller of ${driver}` : "that controller"} is running, and read its log. Only if it is gone for good, remove the finalizers, which can leave a disk behind or still attached:`,
    forEach: patch(object, { metadata: { finalizers: null } }),
  };
}

function heldByNode(pod: Pod, scene: Scene): Hold {
  const { nodeName = "" } = pod.spec;
  return {
    ...eviction({ nodeName, pods: [pod] }, scene),
    related: [`node/${nodeName}`],
    cause: `${deadNodeText(nodeName, scene)}, so no kubelet ends the pod, and its volumes stay there.`,
  };
}

function isOnDeadNode(object: KubeObject, { view }: Scene): object is Pod {
  const nodeName = is("Pod", object) && usesStorage(object) && object.spec.nodeName;
  return typeof nodeName === "string" && !hasKubelet(view, nodeName);
}

/** What surely keeps a deleted object, as opposed to a controller that may yet act. */
export function sureHold(object: KubeObject, scene: Scene): Hold | undefined {
  if (is("PersistentVolumeClaim", object) && hasFinalizer(object, finalizer.claimProtection)) {
    const pods = podsProtecting(scene.view, object).filter(
      (pod) => !isDeleting(pod) || scene.hasDrivers,
    );
    return pods.length > 0 ? heldByPods(object, pods, scene) : undefined;
  }
  if (is("PersistentVolume", object) && isVolumeProtected(object)) return heldByClaim(object);
  return isOnDeadNode(object, scene) ? heldByNode(object, scene) : undefined;
}

/** The same finalizers hold replicas' claims, and one driver's volumes, for the same reason. */
function groupOf(object: KubeObject): string | undefined {
  const owner = is("PersistentVolumeClaim", object) ? stemOf(keyOf(object)) : driverOf(object);
  return owner && `${object.kind} ${owner} ${object.metadata.finalizers?.join()}`;
}

function awaitsController(object: KubeObject, scene: Scene): boolean {
  const hasFinalizers = (object.metadata.finalizers?.length ?? 0) > 0;
  return hasFinalizers && scene.isHeld(object) && (!is("Pod", object) || usesStorage(object));
}

export function stuckTerminating(object: KubeObject, scene: Scene): Finding | undefined {
  const { view } = scene;
  const stranded = isOnDeadNode(object, scene) ? strandedPod(object, scene) : undefined;
  const hold =
    sureHold(object, scene) ?? (awaitsController(object, scene) && heldByFinalizer(object, scene));
  if (stranded || !hold) return stranded;
  const waited = waitedMs(object, scene.nowMs);
  // A volume that is deleted together with its claim only waits for that.
  const volume = is("PersistentVolumeClaim", object) ? volumeOf(view, object) : undefined;
  const claimId = is("PersistentVolume", object) ? claimIdOf(object) : undefined;
  const claim = view.get("PersistentVolumeClaim", claimId ?? "");
  return {
    ...hold,
    code: "stuck-terminating",
    at: { ...fieldOf(object, "metadata.finalizers"), group: groupOf(object) },
    stuck: volume && isDeleting(volume) ? [object, volume] : [object],
    isFallback: is("Pod", object) || (claim && isDeleting(claim)),
    message: `${describe(object)} ${waited >= 60_000 ? `has been Terminating for ${duration(waited)}` : "stays Terminating"}`,
  };
}
