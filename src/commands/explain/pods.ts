import { keyFor, keyOf } from "../../model/keys.ts";
import { is, type Workload } from "../../model/kinds.ts";
import { label } from "../../model/names.ts";
import type { Node, Pod } from "../../model/objects.ts";
import { claimIdsOf, isFinished } from "../../model/storage.ts";
import { counted, listed } from "../../model/text.ts";
import { claimsNamedBy } from "../../findings/claim-users.ts";
import { currentFailures } from "../../findings/evidence/remaining.ts";
import type { CheckContext } from "../../findings/finding.ts";
import { mountReason } from "../../findings/reasons/mounting.ts";
import { groupNodes } from "../../findings/reasons/nodes.ts";
import { isAssumedNode, nodeText, realNodes } from "../../findings/simulated.ts";
import { sourceFieldOf } from "../../model/release/plugins.ts";
import { ALL, attachmentsOnNode, isPending, podsOnNode } from "../../rules/indexes.ts";
import { type MountFailure, mountFailures } from "../../rules/mounting.ts";
import { usesOf, usesStorage } from "../../rules/pod-volumes.ts";
import { podRequirementsOf } from "../../rules/scheduling/node-fit.ts";
import { dependentsOf, podsOfOwner } from "../../rules/workloads/owners.ts";
import { stateOf } from "../../plan/output/state.ts";
import type { ObjectDescription } from "./explanation.ts";

function failureVerdicts(failures: readonly MountFailure[], context: CheckContext): string[] {
  return failures.map(
    (failure) =>
      `The volume "${failure.use.source.name}" blocks it: ${mountReason(failure, context.view, "the volume")}.`,
  );
}

/** The scheduler's verdict on every group of nodes. */
function schedulingVerdicts(
  pod: Pod,
  context: CheckContext,
): Pick<ObjectDescription, "verdicts" | "candidates"> {
  const requirements = podRequirementsOf(pod, context);
  if (requirements.failures.length > 0)
    return { verdicts: failureVerdicts(requirements.failures, context) };
  const candidates = groupNodes(realNodes.ids(context.view, ALL), requirements, context)
    .map(({ names, reason, text }) => ({
      objects: names.map((name) => keyFor("Node", name)),
      fits: !reason,
      reasons: reason ? [reason.kind] : [],
      verdict: text,
    }))
    .sort((a, b) => Number(b.fits) - Number(a.fits));
  const verdict = candidates[0]?.fits
    ? "A node suits it and its volumes. CPU and memory are not modelled."
    : "No node suits it.";
  return {
    verdicts: [verdict, Boolean(pod.spec.schedulingGates?.length) && "It has scheduling gates."],
    candidates,
  };
}

function mountVerdicts(pod: Pod, context: CheckContext): string[] {
  if (isFinished(pod)) return ["It has finished."];
  const isFailing = currentFailures(pod, context).length > 0;
  if (!usesStorage(pod) && !isFailing) return ["It uses no persistent storage."];
  const verdicts = isPending(pod) ? failureVerdicts(mountFailures(pod, context), context) : [];
  if (verdicts.length > 0 || isFailing) return verdicts;
  return [isPending(pod) ? "No rule keeps its volumes from mounting." : "Its volumes are mounted."];
}

/** A pod that has a node gets the verdict on the others only if it is the one asked about. */
export function describePod(pod: Pod, isAsked: boolean, context: CheckContext): ObjectDescription {
  const { view } = context;
  const { nodeName } = pod.spec;
  const inline = usesOf(pod, context)
    .filter(({ claimId }) => claimId === undefined)
    .map(({ source }) => `The volume "${source.name}" is inline: ${sourceFieldOf(source)}.`);
  const mayMove = !nodeName || (isAsked && usesStorage(pod) && !isFinished(pod));
  const { verdicts: unplaced = [], candidates } = mayMove ? schedulingVerdicts(pod, context) : {};
  const verdicts = nodeName ? mountVerdicts(pod, context) : unplaced;
  return {
    detail: [nodeName && `on ${nodeText(view, nodeName, "an assumed node")}`],
    verdicts: [...verdicts, ...inline],
    candidates,
    needs: [
      ...claimIdsOf(pod).map((id) => keyFor("PersistentVolumeClaim", id)),
      ...(nodeName && !isAssumedNode(view, nodeName) ? [keyFor("Node", nodeName)] : []),
    ],
  };
}

function podsOf(workload: Workload, { view }: CheckContext): Pod[] {
  const below = dependentsOf(view, keyOf(workload));
  const pods = [workload, ...below].flatMap((each) =>
    is("Pod", each) ? [each] : podsOfOwner(view, keyOf(each)),
  );
  return [...new Set(pods)];
}

export function describeWorkload(workload: Workload, context: CheckContext): ObjectDescription {
  const pods = podsOf(workload, context);
  const phases = pods.map(stateOf);
  return {
    detail: [
      counted(pods.length, "pod"),
      ...[...new Set(phases)].map(
        (phase) => `${phases.filter((each) => each === phase).length} ${phase}`,
      ),
    ],
    needs:
      pods.length > 0
        ? pods.map(keyOf)
        : claimsNamedBy(workload).map((id) => keyFor("PersistentVolumeClaim", id)),
  };
}

export function describeNode({ metadata, spec }: Node, { view }: CheckContext): ObjectDescription {
  const { name, labels } = metadata;
  const csiNode = view.get("CSINode", name);
  const drivers = (csiNode?.spec.drivers ?? []).map(({ name: driver, allocatable }) =>
    allocatable?.count === undefined ? driver : `${driver} (limit ${allocatable.count})`,
  );
  const taints = (spec?.taints ?? []).map(({ key, effect }) => `${key}:${effect}`);
  const attached = attachmentsOnNode.count(view, name);
  return {
    detail: [
      labels?.[label.zone],
      spec?.unschedulable && "cordoned",
      attached > 0 && counted(attached, "attachment"),
    ],
    verdicts: [
      csiNode && `Its CSI drivers: ${listed(drivers, drivers.length) || "none"}.`,
      taints.length > 0 && `Its taints: ${listed(taints, taints.length)}.`,
    ],
    users: [...podsOnNode(view, name).filter(usesStorage), ...attachmentsOnNode(view, name)].map(
      keyOf,
    ),
  };
}
