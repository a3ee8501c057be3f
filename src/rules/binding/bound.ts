/**
 * What the binder writes. A binding is two pointers: the volume's claimRef and the claim's
 * volumeName. No transaction covers both, so annotations record the progress. `bind-completed` says
 * that the claim has had its volume. `bound-by-controller` says that no user wrote the pointer, so
 * the binder may remove it. Each function returns the same reference if nothing changes.
 *
 * Upstream: bind and unbindVolume in pkg/controller/volume/persistentvolume/pv_controller.go
 */
import { isDeepStrictEqual } from "node:util";
import {
  annotationOf,
  hasFinalizer,
  isDeleting,
  withAnnotations,
  withFields,
  withFinalizer,
} from "../../model/metadata.ts";
import { annotation, finalizer } from "../../model/names.ts";
import type { Claim, ObjectReference, Volume } from "../../model/objects.ts";
import { migratedDriver } from "../../model/release/plugins.ts";
import type { Release } from "../../model/release/release.ts";
import { reclaimPolicyOf } from "../../model/storage.ts";
import { isReservedFor } from "./fit.ts";

export function referenceTo(claim: Claim): ObjectReference {
  const { namespace, name, uid, resourceVersion } = claim.metadata;
  const version = uid && resourceVersion;
  return { kind: claim.kind, apiVersion: "v1", namespace, name, uid, resourceVersion: version };
}

export function volumeBoundTo(volume: Volume, claim: Claim): Volume {
  const wasReserved = isReservedFor(volume, claim);
  if (wasReserved && volume.spec.claimRef?.uid) return volume;
  const bound = withFields(volume, {
    spec: withFields(volume.spec, { claimRef: referenceTo(claim) }),
  });
  return wasReserved ? bound : withAnnotations(bound, { [annotation.boundByController]: "yes" });
}

/** A claimRef that a user wrote stays, without its uid. */
export function unboundVolume(volume: Volume): Volume {
  const { claimRef, ...spec } = volume.spec;
  if (annotationOf(volume, annotation.boundByController) === undefined) {
    return { ...volume, spec: { ...spec, claimRef: { ...claimRef, uid: undefined } } };
  }
  return withAnnotations({ ...volume, spec }, { [annotation.boundByController]: undefined });
}

export function claimBoundTo(claim: Claim, volume: Volume): Claim {
  const volumeName = volume.metadata.name;
  const isNamed = claim.spec.volumeName === volumeName;
  if (isNamed && annotationOf(claim, annotation.bindCompleted) !== undefined) return claim;
  return withAnnotations(withFields(claim, { spec: withFields(claim.spec, { volumeName }) }), {
    [annotation.bindCompleted]: "yes",
    ...(!isNamed && { [annotation.boundByController]: "yes" }),
  });
}

export function withBoundStatus(claim: Claim, volume: Volume): Claim {
  const { accessModes, capacity, volumeAttributesClassName } = volume.spec;
  if (claim.status?.phase === "Bound") {
    const shown = claim.status.accessModes;
    const isCurrent =
      (shown?.length === 1 && accessModes?.length === 1 && shown[0] === accessModes[0]) ||
      isDeepStrictEqual(shown, accessModes);
    return isCurrent ? claim : { ...claim, status: { ...claim.status, accessModes } };
  }
  const storage = annotationOf(volume, annotation.preResizeCapacity);
  const status = withFields(claim.status ?? {}, {
    phase: "Bound",
    accessModes,
    capacity: storage ? { storage } : capacity,
    currentVolumeAttributesClassName: volumeAttributesClassName,
  });
  return withFields(claim, { status });
}

export function withUnboundStatus(claim: Claim, phase: "Pending" | "Lost"): Claim {
  if (claim.status?.phase === phase) return claim;
  return {
    ...claim,
    status: { ...claim.status, phase, accessModes: undefined, capacity: undefined },
  };
}

export function provisionerAnnotationOf(claim: Claim): string | undefined {
  return (
    annotationOf(claim, annotation.provisioner) ?? annotationOf(claim, annotation.betaProvisioner)
  );
}

export function withProvisioner(claim: Claim, name: string, release: Release): Claim {
  return withAnnotations(claim, {
    [annotation.betaProvisioner]: name,
    ...(release.has("gaProvisionerAnnotation") && { [annotation.provisioner]: name }),
  });
}

function withMigratedTo<T extends Claim | Volume>(
  object: T,
  provisioner: string | undefined,
  release: Release,
): T {
  if (provisioner === undefined) return object;
  const driver = migratedDriver(provisioner, release);
  if (annotationOf(object, annotation.migratedTo) === driver) return object;
  return withAnnotations(object, { [annotation.migratedTo]: driver });
}

export function claimWithMigration(claim: Claim, release: Release): Claim {
  return withMigratedTo(claim, provisionerAnnotationOf(claim), release);
}

/** Sets `migrated-to`, and the finalizer of whichever plugin or driver must delete the disk. */
export function volumeWithMigration(volume: Volume, release: Release): Volume {
  const provisioner = annotationOf(volume, annotation.provisionedBy);
  const marked = withMigratedTo(volume, provisioner, release);
  const usesFinalizer =
    release.has("inTreeDeletionFinalizer") && release.enabled("HonorPVReclaimPolicy");
  if (!usesFinalizer || !provisioner?.startsWith("kubernetes.io/")) return marked;
  if (migratedDriver(provisioner, release))
    return withFinalizer(marked, finalizer.inTreeDeletion, false);
  const mayAdd = !isDeleting(volume) || hasFinalizer(volume, finalizer.inTreeDeletion);
  const isWanted = reclaimPolicyOf(volume) === "Delete" && mayAdd;
  return withFinalizer(
    withFinalizer(marked, finalizer.csiDeletion, false),
    finalizer.inTreeDeletion,
    isWanted,
  );
}
