import { describe, idOf } from "../api/keys.ts";
import { isAssumed, isDeleting } from "../api/metadata.ts";
import { label } from "../api/names.ts";
import type { Pod } from "../api/objects.ts";
import { type Holder, isDead } from "../rules/attaching.ts";
import type { PodUse } from "../rules/pod-volumes.ts";
import { isLongStuck } from "../rules/stuck.ts";
import { ownerOf } from "../rules/workloads/owners.ts";
import { onDeadNode } from "./dead-node.ts";
import { quoted } from "./events.ts";
import type { Finding, Origin } from "./finding.ts";
import { nodeText } from "./invented.ts";
import { keysOf, podOrigin } from "./origin.ts";
import type { Scene } from "./scene.ts";

const MOST_RIVALS = 10;

function sharingFix(pod: Pod, rival: Pod | undefined, together: string): string {
  const owner = ownerOf(pod);
  if (!rival || owner === undefined || owner !== ownerOf(rival))
    return `${together}give each pod a claim of its own, or use a ReadWriteMany volume`;
  if (owner.startsWith("daemonset/"))
    return "a DaemonSet runs on every node, so use a ReadWriteMany, hostPath or ephemeral volume";
  const isRollout =
    pod.metadata.labels?.[label.podTemplateHash] !== rival.metadata.labels?.[label.podTemplateHash];
  return isRollout
    ? "set the Deployment's strategy to type: Recreate, with rollingUpdate: null, so that the old pod ends before the new one starts"
    : "run one replica; or give each its own claim with a StatefulSet's volumeClaimTemplates; or use a ReadWriteMany volume";
}

/** One volume is one cause, however many pods want it. */
function contested(pod: Pod, { source, claimId, csi }: PodUse, { view }: Scene): Origin {
  return { ...podOrigin(view, pod, source.name), group: claimId ?? csi?.csi.volumeHandle };
}

export function singlePodConflict(pod: Pod, use: PodUse, holder: Pod, scene: Scene): Finding {
  return {
    code: "multi-attach",
    at: contested(pod, use, scene),
    stuck: [pod],
    related: keysOf(use.claim, use.volume, holder),
    message: `${describe(pod)} cannot have claim ${use.claimId}`,
    cause: `The claim is ReadWriteOncePod, and ${describe(holder)} has it.`,
    fix: sharingFix(pod, holder, ""),
  };
}

/** Two assumed nodes may be one and the same, unless their labels contradict each other. */
function mayCoincide(a: string, b: string, { view }: Scene): boolean {
  const [one, other] = [view.get("Node", a), view.get("Node", b)];
  if (!one || !other || !isAssumed(one) || !isAssumed(other)) return false;
  const others = new Map(Object.entries(other.metadata.labels ?? {}));
  return Object.entries(one.metadata.labels ?? {}).every(
    ([key, value]) => value === a || others.get(key) === b || (others.get(key) ?? value) === value,
  );
}

/** Whether the volume is on its way from the other node. A detach that hangs is reported as such. */
function isPassing(pod: Pod, { pods, attachment }: Holder, scene: Scene): boolean {
  if (pods.length > 0) return !scene.hasDrivers && pods.every(isDeleting);
  if (!scene.hasDrivers || (attachment && isDeleting(attachment))) return true;
  const was = scene.stored("Pod", idOf(pod));
  return was?.metadata.creationTimestamp !== undefined && !isLongStuck(was, scene.nowMs);
}

export function heldElsewhere(
  pod: Pod,
  use: PodUse,
  holder: Holder,
  scene: Scene,
): Finding | undefined {
  const { view } = scene;
  if (isDead(view, holder.nodeName))
    return onDeadNode({ ...holder, volume: use.volume, waiting: pod }, scene);
  if (isPassing(pod, holder, scene) || mayCoincide(pod.spec.nodeName ?? "", holder.nodeName, scene))
    return undefined;
  const [rival] = holder.pods;
  const there = nodeText(view, holder.nodeName, "another node");
  return {
    code: "multi-attach",
    at: contested(pod, use, scene),
    stuck: [pod],
    related: keysOf(use.claim, use.volume, holder.attachment, ...holder.pods.slice(0, MOST_RIVALS)),
    message: `${describe(pod)} cannot attach ${use.claimId ? `claim ${use.claimId}` : `its volume "${use.source.name}"`} on ${nodeText(view, pod.spec.nodeName, "its node")}`,
    cause: [
      `The volume is ${(use.volume ?? use.csi?.volume)?.spec.accessModes?.join(", ")}, so one node at a time can have it, and ${rival ? `${describe(rival)} has it on` : "it is attached to"} ${there}.`,
      quoted(view, pod),
    ],
    fix: rival
      ? sharingFix(pod, rival, "keep the pods on one node with a required podAffinity, ")
      : `run the pod on ${there}, or end what uses the volume there; if nothing does, read the log of that node's kubelet, which must unmount it first`,
  };
}
