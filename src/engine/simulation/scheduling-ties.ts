import { isDeepStrictEqual } from "node:util";
import { idOf } from "../../model/keys.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Node, Pod } from "../../model/objects.ts";
import { claimIdsOf } from "../../model/storage.ts";
import { selectedNodeOf } from "../../rules/binding/claim-step.ts";
import type { Context } from "../../rules/context.ts";
import { sameSizeVolumes } from "../../rules/binding/match.ts";
import { segmentOf } from "../../rules/nodes.ts";
import { provisionerOf } from "../../rules/binding/provisioner.ts";
import {
  type PodRequirements,
  podRequirementsOf,
  nodeFit,
  type FilterFailure,
} from "../../rules/scheduling/node-fit.ts";
import { assignedNodeOf } from "../../rules/scheduling/assigned-pods.ts";
import { type Placement, placements, sharedNodeOf } from "../../rules/scheduling/schedule.ts";

const MAX_COMPARED = 16;

/** All that a placement decides about storage: volumes taken, where new ones are made, and volumes shared. */
function storageResultOf(
  { pod, uses, delayed }: PodRequirements,
  { node, bindings }: Placement,
  context: Context,
): unknown {
  const { name } = node.metadata;
  const volumes = delayed.map(({ claim, storageClass }) => {
    const volume = bindings.find((each) => each.claim === claim)?.volume;
    const { kind, name: driver } = provisionerOf(storageClass, context.release);
    return (
      volume?.metadata.name ?? (kind === "csi" ? segmentOf(context.view, driver, node) : { name })
    );
  });
  return [volumes, uses.map((use) => sharedNodeOf(pod, use, context) === name)];
}

/** Whether a claim could get another volume on that node than the one that the placement names. */
function hasEqualVolumes({ node, bindings }: Placement, context: Context): boolean {
  const excluded = new Set(bindings.flatMap(({ volume }) => volume?.metadata.name ?? []));
  return bindings.some(({ claim, volume }) => {
    const [other] = volume ? sameSizeVolumes(claim, volume, { node, excluded }, context) : [];
    return other !== undefined && !isAssumed(other);
  });
}

/** Another node that Kubernetes might pick for a pod, with another result for its storage. */
export function otherPlacement(pod: Pod, node: Node, context: Context): Node | undefined {
  const requirements = podRequirementsOf(pod, context);
  const isFixed =
    requirements.delayed.length === 0 &&
    requirements.uses.every((use) => !sharedNodeOf(pod, use, context));
  const fit = isFixed ? undefined : nodeFit(requirements, node, context);
  if (!fit?.fits) return undefined;
  const own = storageResultOf(requirements, { node, bindings: fit.bindings }, context);
  // Equal volumes on its own node are announced with the claim.
  const isTiedHere = hasEqualVolumes({ node, bindings: fit.bindings }, context);
  let compared = 0;
  for (const other of placements(requirements, context)) {
    if (!isAssumed(other.node) && other.node !== node) {
      const result = storageResultOf(requirements, other, context);
      if (!isDeepStrictEqual(result, own)) return other.node;
      if (!isTiedHere && hasEqualVolumes(other, context)) return other.node;
    }
    if (++compared === MAX_COMPARED) break;
  }
  return undefined;
}

const causedByOtherPods: ReadonlySet<FilterFailure["kind"]> = new Set([
  "anti-affinity",
  "attach-limit",
  "disk-conflict",
  "spread",
]);

/** Whether a placed pod has what an unplaced one lacks, and only because it was scheduled first. */
export function wonByGoingFirst(winner: Pod, loser: PodRequirements, context: Context): boolean {
  const { failures, delayed } = loser;
  if (failures.length > 0)
    return failures.every((failure) => failure.kind === "single-pod" && failure.holder === winner);
  const node = context.view.get("Node", assignedNodeOf(winner) ?? "");
  const fit = node && nodeFit(loser, node, context);
  if (!fit || fit.fits) return false;
  if (causedByOtherPods.has(fit.reason.kind)) return true;
  // The winner has picked the node of a claim that they share.
  const isPicked = ({ claim }: PodRequirements["delayed"][number]): boolean =>
    selectedNodeOf(claim) === node.metadata.name && claimIdsOf(winner).includes(idOf(claim));
  return delayed.some(isPicked);
}
