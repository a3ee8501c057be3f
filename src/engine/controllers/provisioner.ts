import { type Id, idOf, keyFor } from "../../model/keys.ts";
import { isDeleting, withAnnotations, withFinalizer } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim } from "../../model/objects.ts";
import { claimIdOf, classNameOf, volumeNameFor } from "../../model/storage.ts";
import type { CreatedVolume, CreateVolumeRequest, CsiController } from "../../csi/csi.ts";
import { CsiError, mayExistAfter } from "../../csi/errors.ts";
import { provisionerAnnotationOf } from "../../rules/binding/bound.ts";
import { nextClaimStep, selectedNodeOf } from "../../rules/binding/claim-step.ts";
import type { Context } from "../../rules/context.ts";
import { ALL, classOf, hasCompletedBinding, unboundClaims } from "../../rules/indexes.ts";
import { unboundClaimsOfSource, sourceReferenceOf } from "../../rules/provisioning/data-source.ts";
import {
  isProvisioningUnfinished,
  provisionRetryFailure,
  PROVISIONING,
} from "../../rules/provisioning/finalizers.ts";
import {
  driverFailure,
  type ProvisionFailure,
  provisionFailure,
  type ProvisionRequest,
  secretOf,
} from "../../rules/provisioning/request.ts";
import { provisionerOf } from "../../rules/binding/provisioner.ts";
import { provisionEventMessage } from "./claim-events.ts";
import {
  type Controller,
  type ReconcileResult,
  onDataChanged,
  requeueWaiting,
  type Watches,
} from "./controller.ts";
import { contextOf, hasRealDisks, type Ports, secretsOf } from "./ports.ts";
import { requireDataSource } from "./source-protection.ts";
import { requestFor, volumeFor } from "./volume-request.ts";

/** The request for a claim's volume, if the binder has asked for one and it does not exist yet. */
export function pendingRequest(claim: Claim, context: Context): ProvisionRequest | undefined {
  if (isDeleting(claim) || context.view.get("PersistentVolume", volumeNameFor(claim)))
    return undefined;
  const step = nextClaimStep(claim, context);
  if (step.kind !== "provision" || provisionerAnnotationOf(claim) !== step.provisioner.name)
    return undefined;
  return { claim, storageClass: step.storageClass, provisioner: step.provisioner };
}

export function awaitsProvisioning(claim: Claim): boolean {
  return !hasCompletedBinding(claim) && provisionerAnnotationOf(claim) !== undefined;
}

/** The changes that may let a claim be provisioned. */
export function provisionWatches({
  store,
  live,
  simulation,
}: Ports): Pick<Controller, "watches" | "waiting"> {
  const watches: Watches = {
    PersistentVolumeClaim: ({ id }, queue) =>
      queue.addAll(unboundClaimsOfSource.ids(store, keyFor("PersistentVolumeClaim", id))),
    VolumeSnapshot: ({ id }, queue) =>
      queue.addAll(unboundClaimsOfSource.ids(store, keyFor("VolumeSnapshot", id))),
    StorageClass: requeueWaiting,
    VolumeAttributesClass: requeueWaiting,
    CSINode: requeueWaiting,
    ...(simulation && onDataChanged),
    ...(live && {
      Node({ before, after }, queue) {
        if (before?.metadata.labels !== after?.metadata.labels) queue.requeueWaiting();
      },
      PersistentVolume({ before, after }, queue) {
        if (before && !after) queue.add(claimIdOf(before));
      },
    }),
  };
  return { watches, waiting: () => unboundClaims.ids(store, ALL) };
}

function replyProblem(created: CreatedVolume, request: CreateVolumeRequest): string | undefined {
  if (created.capacityBytes > 0n && created.capacityBytes < request.requiredBytes)
    return "is smaller than requested";
  return request.source && !created.source ? "was not filled from its source" : undefined;
}

function withoutSelectedNode(claim: Claim): Claim {
  return withAnnotations(claim, { [annotation.selectedNode]: undefined });
}

/** Calls drivers to create the volumes that claims ask for. */
export function provisioner(ports: Ports): Controller {
  const { store, csi, release, simulation, live } = ports;
  const context = contextOf(ports);
  const mayLeak = hasRealDisks(ports);
  /** Requests that may have a disk and no volume. They are finished even if the claim or its class goes. */
  const unfinished = new Map<Id, ProvisionRequest>();

  /** Changes the claim as it is now, if it is still there. */
  async function updateClaim(claim: Claim, change: (claim: Claim) => Claim): Promise<void> {
    const current = store.get("PersistentVolumeClaim", idOf(claim));
    if (current && current.metadata.uid === claim.metadata.uid) await store.update(change(current));
  }

  async function markFinished(claim: Claim): Promise<void> {
    unfinished.delete(idOf(claim));
    if (mayLeak) await updateClaim(claim, (current) => withFinalizer(current, PROVISIONING, false));
  }

  async function createVolume(
    request: ProvisionRequest,
    driver: CsiController,
    signal?: AbortSignal,
  ): Promise<void> {
    const { claim } = request;
    const secrets = await secretsOf(ports, secretOf(request, "provisioner"));
    const call = { ...requestFor(request, driver, ports), secrets };
    let mayExist = isProvisioningUnfinished(claim) || unfinished.has(idOf(claim));
    try {
      if (mayLeak && !mayExist) {
        const source = requireDataSource(ports, claim);
        if (source) await store.update(source);
        await store.update(withFinalizer(claim, PROVISIONING));
        // It may have been deleted during those writes.
        requireDataSource(ports, claim);
      }
      unfinished.set(idOf(claim), request);
      live?.note(claim, "Provisioning", `${driver.info.name} is making a volume`);
      const created = await driver.createVolume(call, signal).catch((error: unknown) => {
        mayExist = mayExistAfter(error, mayLeak && mayExist);
        throw error;
      });
      mayExist = true;
      const problem = replyProblem(created, call);
      if (problem) await driver.deleteVolume({ volumeId: created.volumeId, secrets }, signal);
      else await store.create(volumeFor(request, created, ports));
      mayExist = false;
      if (problem) throw new CsiError("INTERNAL", `the driver's volume ${problem}`);
      live?.note(claim, "ProvisioningSucceeded", `Successfully provisioned volume ${call.name}`);
    } finally {
      if (!mayExist) await markFinished(claim);
    }
  }

  /** A driver that is out of space on the selected node may have some on another. */
  function attempt(request: ProvisionRequest, signal?: AbortSignal): Promise<void> | undefined {
    const driver = csi.controller(request.provisioner.name);
    if (!driver) return undefined;
    return createVolume(request, driver, signal).catch(async (error: unknown) => {
      const isFull = error instanceof CsiError && error.code === "RESOURCE_EXHAUSTED";
      if (isFull && selectedNodeOf(request.claim) !== undefined && store.count("Node") > 1)
        await updateClaim(request.claim, withoutSelectedNode);
      throw error;
    });
  }

  /** Repeats a call whose result is unknown, to learn whether it created a disk. */
  async function resume(claim: Claim, signal?: AbortSignal): Promise<void> {
    const name = volumeNameFor(claim);
    if (claim.spec.volumeName === name || store.get("PersistentVolume", name))
      return markFinished(claim);
    const storageClass = unfinished.get(idOf(claim))?.storageClass ?? classOf(store, claim);
    const current = storageClass && provisionerOf(storageClass, release);
    if (!storageClass || !current || current.name !== provisionerAnnotationOf(claim)) {
      const advice = `bring class "${classNameOf(claim)}" back, or delete that disk and the finalizer ${PROVISIONING}`;
      throw new CsiError(
        "FAILED_PRECONDITION",
        `the driver may have a disk called ${name}: ${advice}`,
      );
    }
    const hasNode = store.get("Node", selectedNodeOf(claim) ?? "") !== undefined;
    const request = {
      claim: hasNode ? claim : withoutSelectedNode(claim),
      storageClass,
      provisioner: current,
    };
    const failure = mayLeak ? provisionRetryFailure(request, context) : undefined;
    // A finalizer keeps the source during a call, so without a source no call was made.
    if (failure?.kind === "source-missing") await markFinished(claim);
    else if (!failure) await attempt(request, signal);
    else throw new CsiError("FAILED_PRECONDITION", provisionEventMessage(claim, failure));
  }

  async function reportFailure(
    { claim, provisioner: { name } }: ProvisionRequest,
    failure: ProvisionFailure,
  ): Promise<ReconcileResult> {
    if (!live || !csi.controller(name)) return undefined;
    if (failure.kind === "selected-node-gone") {
      await live.refresh("Node", failure.nodeName);
      if (store.get("Node", failure.nodeName)) return { requeueAfterMs: 0 };
      await store.update(withoutSelectedNode(claim));
    }
    return live.warn(claim, "ProvisioningFailed", provisionEventMessage(claim, failure));
  }

  function reconcile(id: Id, signal?: AbortSignal): Promise<ReconcileResult> | undefined {
    const claim = store.get("PersistentVolumeClaim", id);
    if (mayLeak && claim && isProvisioningUnfinished(claim)) {
      return csi.controller(provisionerAnnotationOf(claim) ?? "") && resume(claim, signal);
    }
    const earlier = unfinished.get(id)?.claim;
    const isSame = claim && claim.metadata.uid === earlier?.metadata.uid;
    if (earlier && !(isSame && pendingRequest(claim, context))) {
      // Another claim may have taken the name meanwhile.
      return resume(earlier, signal).then(() => ({ requeueAfterMs: 0 }));
    }
    const request = claim && awaitsProvisioning(claim) ? pendingRequest(claim, context) : undefined;
    if (request?.provisioner.kind !== "csi") return undefined;
    const failure = provisionFailure(request, context);
    if (failure) return live && reportFailure(request, failure);
    // A real driver gives its own errors, and a real populator fills its own claims.
    const isSkipped = simulation
      ? driverFailure(request, context)
      : sourceReferenceOf(request.claim)?.kind === "Other";
    return isSkipped ? undefined : attempt(request, signal);
  }

  return {
    name: "provisioner",
    kind: "PersistentVolumeClaim",
    failureReason: "ProvisioningFailed",
    wants: (claim: Claim) =>
      awaitsProvisioning(claim) || (mayLeak && isProvisioningUnfinished(claim)),
    ...provisionWatches(ports),
    reconcile,
  };
}
