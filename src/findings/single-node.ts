// Whether two pods that share a claim can be kept apart by it: the disk, and where each pod may run.
import { knownDriver, topologyScope } from "../model/drivers.ts";
import { isAssumed } from "../model/metadata.ts";
import type { Claim, PodSpec } from "../model/objects.ts";
import { pluginStatus } from "../model/release/plugins.ts";
import { isExclusiveVolume, isSingleNode, requiresAttach } from "../rules/attaching.ts";
import { ALL, classOf, volumeOf } from "../rules/indexes.ts";
import { provisionerOf } from "../rules/binding/provisioner.ts";
import { placementFailure, requiredTermsOf } from "../rules/scheduling/placement.ts";
import { type CheckContext, memo } from "./finding.ts";
import { hostAffinityOf } from "./reasons/nodes.ts";
import { realNodes } from "./simulated.ts";

/** An assumed class has only its name to go by. These names suggest local or shared storage. */
const localOrSharedName = /local|host-?path|lvm|zfs|nfs|efs|file|cephfs|smb/i;

/** Whether the claim's volume is, or will be, a disk that any node can attach, one at a time. */
export function isMovableDisk(claim: Claim, context: CheckContext): boolean {
  const { view, release } = context;
  const volume = volumeOf(view, claim);
  if (isAssumed(claim)) return false;
  if (volume && !isAssumed(volume))
    return isExclusiveVolume(volume, context) && !hostAffinityOf(volume);
  const storageClass = classOf(view, claim);
  if (!storageClass || !isSingleNode(claim)) return false;
  const { kind, name } = provisionerOf(storageClass, release);
  if (isAssumed(storageClass)) return !localOrSharedName.test(storageClass.metadata.name);
  if (kind !== "csi") return pluginStatus(name, release)?.attachable ?? false;
  return (
    requiresAttach(view, name) && topologyScope(knownDriver(name)?.topologyKey ?? "") !== "host"
  );
}

/** The first two nodes on which such a pod may run, now or once uncordoned. Undefined if the input has no nodes. */
export function openNodes(spec: PodSpec, context: CheckContext): string[] | undefined {
  const { view } = context;
  if (view.coverage("Node") === "unknown" && realNodes.count(view, ALL) === 0) return undefined;
  const placement = JSON.stringify([spec.nodeSelector, spec.tolerations, requiredTermsOf(spec)]);
  return memo(context, `open nodes ${placement}`, () => {
    const open: string[] = [];
    for (const node of view.list("Node")) {
      const refusal = placementFailure(spec, node)?.kind;
      const isOpen = refusal === undefined || refusal === "cordoned";
      if (isOpen && open.push(node.metadata.name) > 1) break;
    }
    return open;
  });
}
