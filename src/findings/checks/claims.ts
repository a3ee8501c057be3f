// Which finding a claim gets, by what the binder would do with it next.
import { idOf } from "../../model/keys.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import type { Claim, StorageClass } from "../../model/objects.ts";
import { classNameOf, isProvisioned, namesNoClass } from "../../model/storage.ts";
import { index } from "../../model/view.ts";
import { nextClaimStep } from "../../rules/binding/claim-step.ts";
import { volumeForScheduler } from "../../rules/binding/match.ts";
import { hasCompletedBinding, volumesReservedFor } from "../../rules/indexes.ts";
import { provisionerOf } from "../../rules/binding/provisioner.ts";
import { claimLost } from "../claim-lost/index.ts";
import { classNotFound } from "../class-not-found/index.ts";
import { classAsUser } from "../driver-users.ts";
import type { CheckContext, Occurrence } from "../finding.ts";
import { noDefaultClass } from "../no-default-class/index.ts";
import { namedVolumeUnfit, noMatchingVolume } from "../no-matching-volume/index.ts";
import { nodeNameSkipsBinding } from "../node-name-skips-binding/index.ts";
import { pluginRemoved } from "../plugin-removed/index.ts";
import { noProvisionerReason } from "../reasons/binding.ts";
import { resizeStalled } from "../resize-stalled/index.ts";
import { stuckTerminating } from "../stuck-terminating/index.ts";
import { provisioningFinding } from "./provisioning.ts";

const staticVolumesOfClass = index("PersistentVolume", (volume) =>
  isAssumed(volume) || (isProvisioned(volume) && volume.spec.claimRef) ? [] : [classNameOf(volume)],
);

/** Whether some volume suggests that the claim was meant for a statically provisioned one. */
function hasStaticVolumes(claim: Claim, { view }: CheckContext): boolean {
  return (
    staticVolumesOfClass.count(view, classNameOf(claim)) > 0 ||
    volumesReservedFor.count(view, idOf(claim)) > 0
  );
}

function unprovisioned(
  claim: Claim,
  storageClass: StorageClass,
  context: CheckContext,
): Occurrence | undefined {
  const provisioner = provisionerOf(storageClass, context.release);
  if (provisioner.kind === "removed") {
    const user = { ...classAsUser(storageClass), stuck: [claim] };
    return pluginRemoved.describe(user, provisioner.name, context);
  }
  if (provisioner.kind !== "none")
    return provisioningFinding({ claim, storageClass, provisioner }, context);
  const why = noProvisionerReason(claim, storageClass);
  return { ...noMatchingVolume.describe(claim, why, context), isFallback: true };
}

/** Why an unbound claim stays so, if a rule says why and the claim itself is the cause. */
export function pendingClaim(claim: Claim, context: CheckContext): Occurrence | undefined {
  const step = nextClaimStep(claim, context);
  switch (step.kind) {
    case "named-unfit":
      return { ...namedVolumeUnfit(claim, step.volume, context), isFallback: true };
    case "class-missing":
    case "no-volume": {
      const wantsNoClass = step.kind === "no-volume" && !namesNoClass(claim);
      if (wantsNoClass || hasStaticVolumes(claim, context))
        return noMatchingVolume.describe(claim, noProvisionerReason(claim), context);
      const finding = step.kind === "class-missing" ? classNotFound : noDefaultClass;
      return finding.describe(claim, context);
    }
    case "provision":
      return unprovisioned(claim, step.storageClass, context);
    case "wait-for-consumer": {
      const skipped = nodeNameSkipsBinding.describe(claim, step.storageClass, context);
      if (skipped || volumeForScheduler(claim, {}, context)) return skipped;
      return unprovisioned(claim, step.storageClass, context);
    }
    default:
      return undefined;
  }
}

export function* claimFindings(context: CheckContext): Iterable<Occurrence | undefined> {
  for (const claim of context.view.list("PersistentVolumeClaim")) {
    if (isDeleting(claim)) yield stuckTerminating.describe(claim, context);
    else if (claim.status?.phase === "Lost") yield claimLost.describe(claim, context);
    else if (!hasCompletedBinding(claim)) yield pendingClaim(claim, context);
    else yield resizeStalled.describe(claim, context);
  }
}
