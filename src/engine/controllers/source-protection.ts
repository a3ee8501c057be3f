import { keyOf } from "../../model/keys.ts";
import { hasFinalizer, isDeleting, withFinalizer } from "../../model/metadata.ts";
import { finalizer } from "../../model/names.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import { CsiError } from "../../csi/errors.ts";
import { provisionerAnnotationOf } from "../../rules/binding/bound.ts";
import { unboundClaimsOfSource, sourceReferenceOf } from "../../rules/provisioning/data-source.ts";
import {
  provisioningClaimsOfSource,
  sourceFinalizers,
} from "../../rules/provisioning/finalizers.ts";
import { sourceClaimIdOf, unfinishedSnapshotsOf } from "../../rules/snapshots.ts";
import { type Controller, controllerFor } from "./controller.ts";
import type { Ports } from "./ports.ts";

/** The claim's source with its finalizer. Throws if the source is being deleted. */
export function requireDataSource({ store }: Ports, claim: Claim): KubeObject | undefined {
  const { kind = "Other", id = "", written } = sourceReferenceOf(claim) ?? {};
  if (kind === "Other") return undefined;
  const source = store.get(kind, id);
  if (source && !isDeleting(source)) return withFinalizer(source, sourceFinalizers[kind]);
  throw new CsiError("FAILED_PRECONDITION", `${written} ${id} is being deleted`);
}

/** Removes the finalizer from a claim or a snapshot once nothing is being copied from it. */
function sourceProtection(ports: Ports, kind: keyof typeof sourceFinalizers): Controller {
  const { store, csi } = ports;
  const name = sourceFinalizers[kind];

  /** A copy that has not begun does not block a deletion. Another provisioner's copy may have begun. */
  function isNeeded(source: KubeObject): boolean {
    const mayBegin = (copy: Claim): boolean =>
      !isDeleting(source) || !csi.controller(provisionerAnnotationOf(copy) ?? "");
    return (
      provisioningClaimsOfSource.count(store, keyOf(source)) > 0 ||
      unboundClaimsOfSource(store, keyOf(source)).some(mayBegin)
    );
  }

  return controllerFor(ports, {
    name: kind === "VolumeSnapshot" ? "restore-protection" : "cloning-protection",
    kind,
    wants: (source) => hasFinalizer(source, name),
    async reconcile(source) {
      if (isNeeded(source)) return;
      await store.update(withFinalizer(source, name, false));
    },
    watches: {
      PersistentVolumeClaim({ before }, queue) {
        const source = before && sourceReferenceOf(before);
        if (source?.kind === kind) queue.add(source.id);
      },
    },
  });
}

/** One for claims that are cloned, and one for snapshots that are restored. */
export function sourceProtections(ports: Ports): Controller[] {
  return [
    sourceProtection(ports, "PersistentVolumeClaim"),
    sourceProtection(ports, "VolumeSnapshot"),
  ];
}

/** Removes the finalizer from a claim once every snapshot of it has been taken. */
export function snapshotSourceProtection(ports: Ports): Controller {
  const { store } = ports;
  const name = finalizer.claimAsSnapshotSource;
  return controllerFor(ports, {
    name: "snapshot-source-protection",
    kind: "PersistentVolumeClaim",
    wants: (claim) => hasFinalizer(claim, name),
    async reconcile(claim) {
      await store.update(
        withFinalizer(claim, name, unfinishedSnapshotsOf(store, claim).length > 0),
      );
    },
    watches: {
      VolumeSnapshot: ({ before }, queue) => queue.add(before && sourceClaimIdOf(before)),
    },
  });
}
