// Fills in what the input does not show with the ordinary case, as objects that reports leave out.
import { recentEvents } from "../../model/events.ts";
import { describe, idOf, keyOf } from "../../model/keys.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import { annotation, ASSUMED_DEFAULT, NO_PROVISIONER } from "../../model/names.ts";
import { nearestName } from "../../model/nearest-name.ts";
import type { Claim, Pod, StorageClass, Volume } from "../../model/objects.ts";
import {
  claimIdsOf,
  classNameOf,
  isProvisioned,
  namesNoClass,
  requestOf,
} from "../../model/storage.ts";
import { listKnown } from "../../model/view.ts";
import { provisionerAnnotationOf, referenceTo } from "../../rules/binding/bound.ts";
import { type ClaimStep, nextClaimStep, selectedNodeOf } from "../../rules/binding/claim-step.ts";
import { freeVolumesFor, volumeForScheduler } from "../../rules/binding/match.ts";
import { ALL, pendingPods, unboundClaims } from "../../rules/indexes.ts";
import { provisionerOf } from "../../rules/binding/provisioner.ts";
import { refusesSelector } from "../../rules/provisioning/request.ts";
import { podTermsOf } from "../../rules/scheduling/pod-terms.ts";
import { schedule } from "../../rules/scheduling/schedule.ts";
import { nominate } from "../controllers/scheduler.ts";
import { CHECK_HINT } from "./assumptions.ts";
import type { SimulationState } from "./state.ts";

const assumed = { [annotation.assumed]: "" };

function assumedClass(name: string, waits: boolean): StorageClass {
  return {
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name, annotations: assumed },
    provisioner: annotation.assumed,
    volumeBindingMode: waits ? "WaitForFirstConsumer" : "Immediate",
    allowVolumeExpansion: true,
  };
}

function isPendingInState(claim: Claim, { loaded }: SimulationState): boolean {
  return loaded.get("PersistentVolumeClaim", idOf(claim))?.status?.phase === "Pending";
}

/** Whether only a volume that the input does not show could serve the claim. */
function needsVolume(claim: Claim, step: ClaimStep, cluster: SimulationState): boolean {
  if (step.kind === "unknown" || step.kind === "no-volume") return true;
  if (step.kind !== "provision" && step.kind !== "wait-for-consumer") return false;
  const isStatic =
    provisionerOf(step.storageClass, cluster.release).kind === "none" ||
    (claim.spec.selector && !isAssumed(step.storageClass) && refusesSelector(step.storageClass));
  return (
    Boolean(isStatic) &&
    selectedNodeOf(claim) === undefined &&
    !volumeForScheduler(claim, {}, cluster)
  );
}

/** The binder's own word that no volume fits outranks the assumption that one does. */
function isRefusedByBinder(claim: Claim, cluster: SimulationState): boolean {
  return (
    isPendingInState(claim, cluster) &&
    nextClaimStep(claim, cluster).kind === "no-volume" &&
    (cluster.diagnostics.isLongStuck(claim) ||
      recentEvents(cluster.store, claim).some(({ reason }) => reason === "FailedBinding"))
  );
}

// Each function below returns whether it has assumed anything new.

async function assumeDefaultClass(claim: Claim, cluster: SimulationState): Promise<boolean> {
  const { store, assumptions, diagnostics } = cluster;
  if (isPendingInState(claim, cluster) || store.coverage("StorageClass") !== "unknown")
    return false;
  if (!store.get("StorageClass", ASSUMED_DEFAULT)) store.load(assumedClass(ASSUMED_DEFAULT, false));
  const message = `the cluster has a default class that provisions volumes (${CHECK_HINT})`;
  assumptions.add("default-class", message, diagnostics.definedBy(claim));
  await store.update({ ...claim, spec: { ...claim.spec, storageClassName: ASSUMED_DEFAULT } });
  return true;
}

function assumeClass(claim: Claim, cluster: SimulationState): true {
  const { store, assumptions, diagnostics } = cluster;
  const name = classNameOf(claim);
  const waitsForPod =
    freeVolumesFor(claim, cluster).some(([first]) => first?.spec.nodeAffinity) ||
    recentEvents(store, claim).some(({ reason }) => reason?.startsWith("WaitFor")) ||
    selectedNodeOf(claim) !== undefined;
  const storageClass = assumedClass(name, waitsForPod);
  const hasStaticVolumes = diagnostics
    .nearVolumesOfClass(claim)
    .some((volume) => !isProvisioned(volume));
  if (!hasStaticVolumes) {
    const meant = nearestName(name, listKnown(store, "StorageClass").map(idOf));
    const message = `the class "${name}" exists and provisions volumes${meant ? `, though "${meant}" may be meant` : ""} (${CHECK_HINT})`;
    assumptions.add("class-exists", message, keyOf(storageClass));
  }
  // If the class had a provisioner, the binder would have named it on a stored Pending claim.
  const hasNoProvisioner =
    hasStaticVolumes &&
    isPendingInState(claim, cluster) &&
    provisionerAnnotationOf(claim) === undefined;
  store.load(hasNoProvisioner ? { ...storageClass, provisioner: NO_PROVISIONER } : storageClass);
  return true;
}

function assumeVolume(claim: Claim, { store, assumptions, diagnostics }: SimulationState): boolean {
  const { accessModes, volumeMode, volumeAttributesClassName, volumeName } = claim.spec;
  const madeUp = `assumed-volume-${claim.metadata.uid ?? idOf(claim)}`;
  const name = volumeName || madeUp;
  if (store.get("PersistentVolume", name)) return false;
  store.load<Volume>({
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name, annotations: { [annotation.assumed]: madeUp } },
    spec: {
      accessModes,
      volumeMode,
      volumeAttributesClassName,
      capacity: { storage: requestOf(claim) },
      claimRef: referenceTo(claim),
    },
  });
  const which = volumeName ? `the volume "${name}" exists and fits` : "a free volume fits";
  const message = `${which} ${describe(claim)} (${CHECK_HINT})`;
  assumptions.add("volume-exists", message, diagnostics.definedBy(claim));
  return true;
}

async function assumeForClaim(claim: Claim, cluster: SimulationState): Promise<boolean> {
  const step = nextClaimStep(claim, cluster);
  if (step.kind === "unknown" && step.what === "class") return assumeClass(claim, cluster);
  if (step.kind === "no-volume" && namesNoClass(claim)) return assumeDefaultClass(claim, cluster);
  return (
    cluster.store.coverage("PersistentVolume") === "unknown" &&
    !isRefusedByBinder(claim, cluster) &&
    needsVolume(claim, step, cluster) &&
    assumeVolume(claim, cluster)
  );
}

function assumeClaims(pod: Pod, { store, assumptions }: SimulationState): boolean {
  const unknown = claimIdsOf(pod).filter(
    (id) => store.presence("PersistentVolumeClaim", id) === "unknown",
  );
  for (const id of unknown) {
    const [namespace, name = ""] = id.split("/");
    const claim: Claim = {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name, namespace, annotations: assumed },
      spec: {},
      status: { phase: "Bound" },
    };
    store.load(claim);
    const message = `the claim ${id} exists and is Bound (${CHECK_HINT})`;
    assumptions.add("claim-exists", message, `persistentvolumeclaim/${id}`);
  }
  return unknown.length > 0;
}

async function assumeNode(pod: Pod, cluster: SimulationState): Promise<boolean> {
  const { store, assumptions, diagnostics } = cluster;
  const areNodesKnown = store.coverage("Node") !== "unknown";
  if (areNodesKnown && (diagnostics.isLongStuck(pod) || !cluster.isAutoscaled())) return false;
  const result = schedule(pod, cluster);
  if (result.kind !== "no-node") return false;
  if (areNodesKnown && diagnostics.isTiedToHosts(result.requirements)) return false;
  const node = diagnostics.nodeToAssume(result.requirements);
  if (!node) return false;
  store.load(node);
  // The other replicas then see that they need other nodes, and all get them in one round.
  if (podTermsOf(pod, "podAntiAffinity").length > 0) await nominate(store, pod, node.metadata.name);
  const which = diagnostics.describeAssumedNode(node);
  const message = areNodesKnown
    ? `the autoscaler adds ${which} (check that a node pool can)`
    : `there is ${which} (${CHECK_HINT})`;
  assumptions.add("node-exists", message);
  return true;
}

/** Assumes what Pending claims and pods lack. Nodes come last, when all else has settled. */
export async function assumeMissingObjects(cluster: SimulationState): Promise<boolean> {
  let isNew = false;
  for (const claim of unboundClaims(cluster.store, ALL))
    if (!isDeleting(claim) && (await assumeForClaim(claim, cluster))) isNew = true;
  const pods = pendingPods(cluster.store, ALL).filter((pod) => !isDeleting(pod));
  for (const pod of pods) if (assumeClaims(pod, cluster)) isNew = true;
  if (isNew) return true;
  for (const pod of pods) if (!pod.spec.nodeName && (await assumeNode(pod, cluster))) isNew = true;
  return isNew;
}
