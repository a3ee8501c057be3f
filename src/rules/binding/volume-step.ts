/**
 * What the binder does next with a volume, and what becomes of its disk when its claim is gone.
 *
 * The claimRef holds the claim's uid, so a new claim of the same name does not get the old data.
 * The volume becomes Released instead, and its own reclaim policy, not its class's, says whether
 * the disk is kept, emptied or deleted.
 *
 * Upstream: syncVolume and reclaimVolume in pkg/controller/volume/persistentvolume/pv_controller.go
 */
import { annotationOf } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { migratedDriver, pluginOf, pluginStatus } from "../../model/release/plugins.ts";
import type { Release } from "../../model/release/release.ts";
import { claimIdOf, isProvisioned, reclaimPolicyOf } from "../../model/storage.ts";
import type { Context } from "../context.ts";
import { usersOf } from "../indexes.ts";
import { isPreBound, isReleased, isReservedFor } from "./fit.ts";

/** What the binder does next with a volume. */
export type VolumeStep =
  | { readonly kind: "available" | "bound" | "release" | "unbind" | "unknown" }
  /** It is reserved, and the claim's side of the binding is still to be written. */
  | { readonly kind: "await-claim"; readonly claim: Claim };

export function nextVolumeStep(volume: Volume, { view }: Context): VolumeStep {
  const claimId = claimIdOf(volume);
  const wasBound = volume.status?.phase === "Bound";
  if (claimId === undefined || isPreBound(volume)) return { kind: "available" };
  const claim = view.get("PersistentVolumeClaim", claimId);
  if (!claim) {
    const presence = view.presence("PersistentVolumeClaim", claimId);
    const isGone =
      presence === "absent" || isReleased(volume) || (presence === "unlisted" && !wasBound);
    return { kind: isGone ? "release" : "unknown" };
  }
  if (!isReservedFor(volume, claim)) return { kind: "release" };
  if (!claim.spec.volumeName) return { kind: "await-claim", claim };
  if (claim.spec.volumeName === volume.metadata.name) return { kind: "bound" };
  const isDisposable = isProvisioned(volume) && reclaimPolicyOf(volume) === "Delete";
  return { kind: isDisposable ? "release" : "unbind" };
}

/** What becomes of a volume's disk once it is released. */
export type Reclaim =
  | { readonly kind: "retain" }
  | { readonly kind: "recycle" }
  /** `by` is a CSI driver, another provisioner or an in-tree plugin. */
  | { readonly kind: "delete"; readonly by: string }
  /** Nothing can carry out its policy. The message is the controller manager's. */
  | { readonly kind: "fail"; readonly message: string };

/** Recycling waits while a pod still names the deleted claim, unless a new claim has that name. */
export function isRecyclingDelayed(volume: Volume, { view }: Context): boolean {
  const claimId = claimIdOf(volume) ?? "";
  return (
    reclaimPolicyOf(volume) === "Recycle" &&
    !view.get("PersistentVolumeClaim", claimId) &&
    usersOf(view, claimId).length > 0
  );
}

function inTreeDeleter(plugin: string, release: Release): Reclaim {
  const status = pluginStatus(plugin, release);
  if (status?.registered && status.canDelete) return { kind: "delete", by: plugin };
  return { kind: "fail", message: `no deletable volume plugin matched ${plugin}` };
}

export function reclaimOf(volume: Volume, release: Release): Reclaim {
  const policy = reclaimPolicyOf(volume);
  const plugin = pluginOf(volume.spec) ?? "";
  const provisioner = annotationOf(volume, annotation.provisionedBy);
  const driver = provisioner
    ? migratedDriver(provisioner, release)
    : annotationOf(volume, annotation.migratedTo);
  if (policy === "Retain" || (driver && policy !== "Delete")) return { kind: "retain" };
  if (policy === "Recycle") {
    if (pluginStatus(plugin, release)?.canRecycle) return { kind: "recycle" };
    return { kind: "fail", message: "No recycler plugin found for the volume!" };
  }
  if (driver) return { kind: "delete", by: driver };
  if (provisioner && !provisioner.startsWith("kubernetes.io/"))
    return { kind: "delete", by: provisioner };
  if (!provisioner && volume.spec.csi && release.has("staticCsiVolumesAreLeftToDrivers"))
    return { kind: "delete", by: volume.spec.csi.driver };
  const path = volume.spec.hostPath?.path;
  if (path !== undefined && !/^\/tmp\/.+/.test(path)) {
    return {
      kind: "fail",
      message: `host_path deleter only supports /tmp/.+ but received provided ${path}`,
    };
  }
  return inTreeDeleter(provisioner || plugin, release);
}
