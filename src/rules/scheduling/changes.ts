/**
 * Each scheduler plugin lists the changes to a cluster after which a node may accept a pod that it
 * has rejected. Kubernetes then tries the pod again. Here they end what rejected-nodes.ts
 * remembers.
 *
 * Upstream: EventsToRegister in pkg/scheduler/framework/plugins/nodevolumelimits/csi.go
 */
import { isDeleting } from "../../model/metadata.ts";
import type { Pod } from "../../model/objects.ts";
import { classNameOf, isProvisioned, volumeNameFor } from "../../model/storage.ts";
import type { Projection, View } from "../../model/view.ts";
import { changesTo, hasCompletedBinding } from "../indexes.ts";
import { assignedNodeOf } from "./assigned-pods.ts";
import type { FilterFailure } from "./node-fit.ts";
import { criteriaOf, podTermsOf } from "./pod-terms.ts";

/** Counts the changes of one sort. Which ones count may depend on the rejected pod. */
export type ChangeCounter = (view: View, pod: Pod) => number;

/** These can undo any failure. A new node is not in the cache, so it does not count. */
const setupChanges = [
  changesTo("Node", (before) => before),
  changesTo("CSINode"),
  changesTo("CSIDriver"),
  changesTo("StorageClass"),
];

const podsLeaving = changesTo(
  "Pod",
  (before, after) =>
    before &&
    assignedNodeOf(before) &&
    (!after ||
      assignedNodeOf(after) !== assignedNodeOf(before) ||
      after.metadata.labels !== before.metadata.labels),
);

const podsEnding = changesTo("Pod", (before, after) => before && after && isDeleting(after));

const affinityKeyOf = (pod: Pod): string =>
  JSON.stringify(criteriaOf(podTermsOf(pod, "podAffinity"), pod));

/** How many pods have been assigned a node: in all, and by their pod affinity. */
const arrivals: Projection<"Pod", { all: number; byAffinity: Map<string, number> }> = {
  kind: "Pod",
  empty: () => ({ all: 0, byAffinity: new Map() }),
  change(state, before, after) {
    if (
      !after ||
      !assignedNodeOf(after) ||
      assignedNodeOf(after) === (before && assignedNodeOf(before))
    )
      return;
    state.all++;
    if (!before || podTermsOf(after, "podAffinity").length === 0) return;
    const key = affinityKeyOf(after);
    state.byAffinity.set(key, (state.byAffinity.get(key) ?? 0) + 1);
  },
};

/** A pod that is scheduled by the same affinity goes only where this one may already go. */
const othersArriving: ChangeCounter = (view, pod) => {
  const { all, byAffinity } = view.project(arrivals);
  return all - (byAffinity.get(affinityKeyOf(pod)) ?? 0);
};

/** A pod that is created with a nodeName brings its disks even to a full node, where others may then share them. */
const podsCreatedOnNodes = changesTo(
  "Pod",
  (before, after) => !before && after && assignedNodeOf(after),
);
const nodesAdded = changesTo("Node", (before) => !before);
const detachments = changesTo("VolumeAttachment", (_before, after) => !after);

/** A provisioned volume takes the slot that its claim held, so neither of these counts it. */
const claimChanges = changesTo("PersistentVolumeClaim", (before, after) => {
  if (!before || !after) return before;
  const hasNewVolume = after.spec.volumeName === volumeNameFor(after);
  const isRebound = hasCompletedBinding(before) !== hasCompletedBinding(after);
  return classNameOf(before) !== classNameOf(after) || (isRebound && !hasNewVolume);
});
const volumeChanges = changesTo("PersistentVolume", (before, after) => {
  const isForClaim = after?.spec.claimRef && isProvisioned(after);
  return !isForClaim || (before && before.spec !== after.spec);
});

/** What else can undo each kind of failure. */
const byFailure: Partial<Record<FilterFailure["kind"], readonly ChangeCounter[]>> = {
  cordoned: [],
  taint: [],
  "node-selector": [],
  "node-affinity": [],
  "volume-affinity": [],
  "volume-zone": [],
  "driver-required": [],
  "anti-affinity": [podsLeaving],
  "pod-affinity": [podsLeaving, othersArriving, nodesAdded],
  spread: [podsLeaving, podsEnding],
  "class-topology": [volumeChanges],
  capacity: [volumeChanges, changesTo("CSIStorageCapacity")],
  "attach-limit": [podsLeaving, podsCreatedOnNodes, detachments, claimChanges, volumeChanges],
};

/** Undefined for a kind of failure that is never cached. */
export function changesInvalidating({ kind }: FilterFailure): readonly ChangeCounter[] | undefined {
  const own = byFailure[kind];
  return own && [...setupChanges, ...own];
}
