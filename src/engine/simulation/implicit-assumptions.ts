// What a simulation relies on without adding an object for it, such as a provisioner that works.
import type { DumpHeader } from "../../model/dump.ts";
import { describe, describeKey, type Key, keyFor, keyOf } from "../../model/keys.ts";
import { is, isWorkload, kindInfo } from "../../model/kinds.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import type { Claim, KubeObject, Pod } from "../../model/objects.ts";
import { isBound, namesNoClass } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { classOf, hasCompletedBinding, isPending, volumeOf } from "../../rules/indexes.ts";
import { csiNodesWith, isKnownToBeCsi } from "../../rules/nodes.ts";
import { usesStorage } from "../../rules/pod-volumes.ts";
import { sourceReferenceOf } from "../../rules/provisioning/data-source.ts";
import { provisionerOf } from "../../rules/binding/provisioner.ts";
import { nextResizeStep } from "../../rules/resizing.ts";
import { isDefaultScheduled } from "../../rules/scheduling/schedule.ts";
import { MAX_REPLICAS } from "../../rules/workloads/rollout.ts";
import { CHECK_HINT } from "./assumptions.ts";
import { noteMountAssumptions } from "./mount-assumptions.ts";
import type { SimulationState } from "./state.ts";

function noteBinding(claim: Claim, cluster: SimulationState): void {
  const { store, release, assumptions } = cluster;
  const volume = volumeOf(store, claim);
  const storageClass = classOf(store, claim);
  const key = (): Key => cluster.diagnostics.definedBy(claim);
  if (namesNoClass(claim) && store.coverage("StorageClass") === "unknown") {
    const message = `no default class keeps ${describe(claim)} from its volume; set storageClassName: "" to be sure`;
    assumptions.add("no-default-class", message, key());
  }
  if (!storageClass || !volume || cluster.originOf(volume) !== "simulated") return;
  const { kind, name } = provisionerOf(storageClass, release);
  if (kind !== "in-tree" && !isAssumed(storageClass) && csiNodesWith.count(store, name) === 0) {
    const canCheck =
      kind === "csi" && isKnownToBeCsi(store, name) && store.coverage("CSINode") === "unknown";
    const message = `the provisioner ${name} is installed and works (${canCheck ? CHECK_HINT : "see that its pod runs"})`;
    assumptions.add("provisioner-works", message, keyOf(storageClass));
  }
  const source = sourceReferenceOf(claim);
  if (source?.kind === "Other") {
    const message = `a populator for ${source.written} fills ${describe(claim)} (see that it is installed)`;
    assumptions.add("populator-works", message, key());
  } else if (source && store.presence(source.kind, source.id) === "unknown") {
    const sourceKey = keyFor(source.kind, source.id);
    const message = `${describeKey(sourceKey)} exists, is ready and fits its copy (${CHECK_HINT})`;
    assumptions.add("data-source-exists", message, sourceKey);
  }
}

function noteClaim(before: Claim | undefined, claim: Claim, cluster: SimulationState): void {
  if (isBound(claim) && !(before && hasCompletedBinding(before))) noteBinding(claim, cluster);
  const step = nextResizeStep(claim, cluster).kind;
  const arePodsUnknown = cluster.store.coverage("Pod", claim.metadata.namespace) === "unknown";
  if (step === "unknown" || (step === "node" && arePodsUnknown)) {
    const message = `${describe(claim)} finishes growing, which needs a pod that mounts it (${CHECK_HINT})`;
    cluster.assumptions.add("in-progress", message, keyOf(claim));
  }
}

function notePod(before: Pod | undefined, pod: Pod, { assumptions }: SimulationState): void {
  if (before?.spec.nodeName || !pod.spec.nodeName || isDefaultScheduled(pod)) return;
  const message = `the scheduler "${pod.spec.schedulerName}" places its pods as the default one would`;
  assumptions.add("foreign-scheduler", message);
}

function noteFinalizers(object: KubeObject, cluster: SimulationState): void {
  const { finalizers } = object.metadata;
  if (!finalizers || !cluster.hasDrivers) return;
  if (cluster.isLeftStuck(object) || cluster.diagnostics.isExplained(object)) return;
  const message = `a controller removes ${listed(finalizers)} from ${describe(object)}`;
  cluster.assumptions.add("in-progress", message, keyOf(object));
}

/** Goes through every object that the simulation has written. Call it last. */
export function noteImplicitAssumptions(cluster: SimulationState): void {
  const { loaded, store, assumptions } = cluster;
  const started: Pod[] = [];
  for (const { key, kind, id, before } of loaded.entries) {
    const after = store.get(kind, id);
    if (!after || isAssumed(after)) continue;
    if (is("PersistentVolumeClaim", after)) noteClaim(before as Claim | undefined, after, cluster);
    if (is("Pod", after)) notePod(before as Pod | undefined, after, cluster);
    if (is("Pod", after) && !isPending(after) && !before && after.spec.volumes) started.push(after);
    if (isWorkload(after) && ((after.spec as { replicas?: number }).replicas ?? 0) > MAX_REPLICAS) {
      const message = `the replicas of ${describe(after)} beyond ${MAX_REPLICAS} behave as the others do`;
      assumptions.add("replicas-capped", message, key);
    }
    if (before && isDeleting(after)) noteFinalizers(after, cluster);
  }
  noteMountAssumptions(started, cluster);
}

/** Pending claims and pods of the state that the simulation has moved on, as they are too young to be stuck. */
export function noteProgress({ loaded, store, assumptions }: SimulationState): void {
  for (const { key, kind, id, before } of loaded.entries) {
    const after = store.get(kind, id);
    if (!after || (before as Claim | Pod | undefined)?.status?.phase !== "Pending") continue;
    const hasMoved = is("Pod", after)
      ? !isPending(after) && usesStorage(before as Pod)
      : is("PersistentVolumeClaim", after) && isBound(after);
    const message = `${describeKey(key)} is only just Pending, and goes on by itself (look again in five minutes)`;
    if (hasMoved) assumptions.add("in-progress", message, key);
  }
}

/** The kinds that the user was not allowed to list, at all or in every namespace. */
export function noteUnreadKinds(
  dumps: readonly DumpHeader[],
  { assumptions }: SimulationState,
): void {
  for (const { read, unread, unreadCustom } of dumps) {
    if (unreadCustom) {
      const message = `claims show all that matters of what could not be listed everywhere: ${unreadCustom.join(", ")} (ask for the stowage-read role)`;
      assumptions.add("not-read", message);
    }
    const forbidden = (isPartlyRead: boolean): string =>
      unread
        .filter(({ reason }) => reason === "forbidden")
        .filter(({ kind }) => read.some((each) => each.kind === kind) === isPartlyRead)
        .map(({ kind }) => kindInfo[kind].plural)
        .join(", ");
    if (forbidden(false)) {
      const message = `nothing is wrong in what you may not list: ${forbidden(false)} (ask for the stowage-read role)`;
      assumptions.add("not-read", message);
    }
    if (forbidden(true)) {
      const where = new Set(
        read.flatMap(({ namespaces }) => (namespaces === "all" ? [] : namespaces)),
      );
      const message = `other namespaces do not matter: ${forbidden(true)} were read only in ${listed([...where])}`;
      assumptions.add("not-read", message);
    }
  }
}
