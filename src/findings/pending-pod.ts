import { describe, idBeside, keyOf } from "../api/keys.ts";
import { is } from "../api/kinds.ts";
import { isAssumed, isDeleting } from "../api/metadata.ts";
import type { Pod, PodVolume, Workload } from "../api/objects.ts";
import { listed } from "../api/text.ts";
import { index, type View } from "../api/view.ts";
import { claimsIn } from "../rules/indexes.ts";
import { driverOfUse, type MountBlock, mountBlocks } from "../rules/mounting.ts";
import type { PodUse } from "../rules/pod-volumes.ts";
import { type Demand, demandOf } from "../rules/scheduling/node-fit.ts";
import { ownerOf } from "../rules/workloads/owners.ts";
import { setsOfStem, stemOf } from "../rules/workloads/stateful-set.ts";
import {
  driverNotInstalled,
  inlineNeed,
  type Need,
  pluginRemoved,
  untranslatableVolume,
  volumeNeed,
} from "./drivers.ts";
import type { Finding } from "./finding.ts";
import { nodeText } from "./invented.ts";
import { heldElsewhere, singlePodConflict } from "./multi-attach.ts";
import { noNode } from "./no-node.ts";
import { affinityOf, hasNoNode, needText } from "./node-reasons.ts";
import { podOrigin } from "./origin.ts";
import type { Scene } from "./scene.ts";
import { first, kubectl, nearestName, type Prose } from "./words.ts";

const MOST_COMPARED = 200;

const claimsCalled = index("PersistentVolumeClaim", ({ metadata }) => [metadata.name]);

function namesIn(view: View, namespace: string): string[] {
  return first(claimsIn.ids(view, namespace), MOST_COMPARED).map((id) =>
    id.slice(namespace.length + 1),
  );
}

function claimFix(user: Pod | Workload, name: string, wasDeleted: boolean, view: View): Prose {
  const { namespace = "" } = user.metadata;
  if (is("Pod", user) && setsOfStem.count(view, stemOf(idBeside(user, name)) ?? "") > 0) {
    return [
      "delete the pod, so that its StatefulSet creates the claim again, empty:",
      kubectl("delete", user),
    ];
  }
  const meant = wasDeleted ? undefined : nearestName(name, namesIn(view, namespace));
  return meant
    ? `set claimName to "${meant}", or create the claim "${name}"`
    : `${wasDeleted ? "keep" : "create"} the claim "${name}" in the namespace ${namespace}`;
}

export function claimNotFound(
  user: Pod | Workload,
  source: PodVolume,
  { view, stored }: Scene,
): Finding {
  const name = source.persistentVolumeClaim?.claimName ?? "";
  const id = idBeside(user, name);
  const wasDeleted = stored("PersistentVolumeClaim", id) !== undefined;
  const elsewhere = (): string =>
    listed(
      claimsCalled(view, name)
        .filter((each) => !isAssumed(each))
        .map(({ metadata }) => metadata.namespace ?? ""),
    );
  const at = podOrigin(view, user, source.name, "persistentVolumeClaim.claimName");
  return {
    code: "claim-not-found",
    // Replicas' claims differ only by their ordinals.
    at: { ...at, group: (is("Pod", user) && ownerOf(user) && stemOf(id)) || id },
    stuck: [user],
    yieldsTo: ["rejected", `persistentvolumeclaim/${id}`],
    message: `${describe(user)} ${is("Pod", user) ? "stays Pending" : "cannot start its pods"}: claim ${name} does not exist`,
    cause: () => [
      wasDeleted
        ? `The change deletes the claim ${id}.`
        : `The namespace ${user.metadata.namespace} has no claim "${name}".`,
      elsewhere() &&
        `There is one in ${elsewhere()}, but a pod can use only the claims of its own namespace.`,
    ],
    fix: () => claimFix(user, name, wasDeleted, view),
  };
}

function needOf(pod: Pod, use: PodUse, view: View): Need {
  return {
    ...(use.volume ? volumeNeed(use.volume) : inlineNeed(pod, use.source, view)),
    stuck: [pod],
  };
}

function blockFinding(pod: Pod, block: MountBlock, scene: Scene): Finding | undefined {
  const { view } = scene;
  const { use } = block;
  switch (block.kind) {
    case "claim-missing":
      // A claim that its template could not make is reported as refused.
      return use.source.ephemeral ? undefined : claimNotFound(pod, use.source, scene);
    case "claim-foreign":
      return {
        code: "claim-not-found",
        at: podOrigin(view, pod, use.source.name),
        stuck: [pod],
        related: [`persistentvolumeclaim/${block.claimId}`],
        message: `${describe(pod)} stays Pending: claim ${block.claimId} is not its own`,
        cause: `The ephemeral volume "${use.source.name}" needs a new claim of that name, and one that the pod does not own already has it.`,
        fix: "rename the volume or the pod",
      };
    case "plugin-removed":
      return pluginRemoved(needOf(pod, use, view), block.plugin, scene);
    case "untranslatable":
      return untranslatableVolume(needOf(pod, use, view), block, scene);
    case "driver-missing":
      return driverNotInstalled(
        needOf(pod, use, view),
        driverOfUse(use) ?? "",
        { plugin: use.csi?.plugin, nodeNames: [pod.spec.nodeName ?? ""] },
        scene,
      );
    case "unreachable":
      return {
        code: "no-node-for-volume",
        at: podOrigin(view, pod, undefined, "nodeName"),
        stuck: [pod],
        related: use.volume && [keyOf(use.volume)],
        message: `${describe(pod)} never starts on ${nodeText(view, pod.spec.nodeName, "the node that it names")}`,
        cause: `Its volume "${use.source.name}" needs ${needText(affinityOf(use.volume), view)}, which that node does not have.`,
        fix: "remove nodeName, so that the scheduler picks a node that reaches the volume; a pod that exists must be deleted first",
      };
    case "single-pod":
      return !scene.hasDrivers && isDeleting(block.holder)
        ? undefined
        : singlePodConflict(pod, use, block.holder, scene);
    case "held-elsewhere":
      return heldElsewhere(pod, use, block.holder, scene);
    default:
      return undefined;
  }
}

/** What holds a Pending pod back: its claims and mounts, or else the lack of a node for this demand. */
function obstaclesTo(pod: Pod, scene: Scene): { blocks: readonly MountBlock[]; unmet?: Demand } {
  if (pod.spec.nodeName) return { blocks: mountBlocks(pod, scene) };
  const demand = demandOf(pod, scene);
  const { blocks } = demand;
  return blocks.length === 0 && hasNoNode(demand, scene) ? { blocks, unmet: demand } : { blocks };
}

/** Whether a rule holds the pod back, be the cause its own or another object's. */
export function isBlocked(pod: Pod, scene: Scene): boolean {
  const { blocks, unmet } = obstaclesTo(pod, scene);
  return unmet !== undefined || blocks.some(({ kind }) => kind !== "unattached");
}

/** Why a Pending pod stays so. A claim that holds it back has its own finding. */
export function pendingPod(pod: Pod, scene: Scene): (Finding | undefined)[] {
  const { blocks, unmet } = obstaclesTo(pod, scene);
  return unmet ? [noNode(unmet, scene)] : blocks.map((block) => blockFinding(pod, block, scene));
}
