import { describe, idOf, keyOf } from "../../model/keys.ts";
import { annotationOf, isAssumed, isDeleting } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { capacityOf, claimIdOf, isProvisioned, reclaimPolicyOf } from "../../model/storage.ts";
import { isReleased, mismatchReasons } from "../../rules/binding/fit.ts";
import { claimOf, volumeOf } from "../../rules/indexes.ts";
import { quoted } from "../events.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { fieldOf, staysPending } from "../origin.ts";
import { isSimulated } from "../simulated.ts";
import { kubectl, patchCommand, reserveCommand, retainCommand } from "../words.ts";

/** To free or delete such a volume would take away the move's rollback, or the only copy. */
function fixIfMoving(volume: Volume): string | undefined {
  return annotationOf(volume, annotation.move) === undefined
    ? undefined
    : "leave it as it is, since `stowage move` keeps it until its commit or rollback. `stowage move status` shows the move.";
}

function wantedByClaim(claim: Claim, volume: Volume, { stored }: CheckContext): Details {
  const isStored = stored("PersistentVolume", idOf(volume)) !== undefined;
  const isSameName = claimIdOf(volume) === idOf(claim);
  const mayBeDeleted = reclaimPolicyOf(volume) !== "Retain";
  // Another claim's data may be another application's.
  const lead =
    isSameName || claim.spec.volumeName
      ? ""
      : "unless this claim is to have that data, create another volume for it. If it is, ";
  return {
    at: fieldOf(volume, "spec.claimRef"),
    stuck: [claim],
    message: `${staysPending(claim)}: ${describe(volume)} is Released`,
    cause: isSameName
      ? `The volume fits, but its claimRef holds the uid of an earlier claim called ${idOf(claim)}. Kubernetes never binds such a volume again by itself.`
      : `The volume fits, but is still reserved for the deleted claim ${claimIdOf(volume)}, whose data it holds.`,
    fix: fixIfMoving(volume) ?? [
      mayBeDeleted && [`${lead}first keep its disk from being reclaimed:`, retainCommand(volume)],
      `${mayBeDeleted ? "Then " : lead}reserve the volume, with the data on it, for this claim:`,
      reserveCommand(volume, claim),
      !isStored && "In its manifest, leave uid and resourceVersion out of claimRef.",
    ],
  };
}

/** The new claim with the name that the volume is reserved for, if it got only an assumed volume. */
function replacementClaimOf(volume: Volume, { view, release }: CheckContext): Claim | undefined {
  const claim = claimOf(view, volume);
  const own = claim && volumeOf(view, claim);
  const hasOnlyAssumed = claim && own && isAssumed(own) && !isProvisioned(own);
  return hasOnlyAssumed && mismatchReasons(claim, volume, release).join() === "released"
    ? claim
    : undefined;
}

export const volumeReleased = defineFinding({
  code: "volume-released",
  severity: "error",
  otherSeverity: "note if no claim wants it",
  title: "The volume is still reserved for a deleted claim",
  needsWholeCluster: true,
  offersDeletion: true,
  describe: wantedByClaim,
  /** Released volumes that no Pending claim wants. */
  *check(context: CheckContext): Iterable<Details> {
    for (const volume of context.view.list("PersistentVolume")) {
      if (!isReleased(volume) || isSimulated(volume, context) || isDeleting(volume)) continue;
      const replacement = replacementClaimOf(volume, context);
      if (replacement) yield wantedByClaim(replacement, volume, context);
      const isRetained = reclaimPolicyOf(volume) === "Retain";
      const isLeftOver =
        isRetained || volume.status?.phase === "Failed" || context.isLeftStuck(volume);
      if (replacement || !isLeftOver) continue;
      yield {
        severity: "note",
        at: { ...fieldOf(volume, "spec.claimRef"), group: `unwanted ${keyOf(volume)}` },
        stuck: [volume],
        isFallback: true,
        message: `${describe(volume)} (${capacityOf(volume)}) is ${volume.status?.phase}, and no claim wants it`,
        cause: [
          `Its claim ${claimIdOf(volume)} is deleted. ${isRetained ? "The policy Retain keeps the data." : `Nothing has carried out its policy ${reclaimPolicyOf(volume)}.`}`,
          quoted(context.view, volume),
        ],
        fix: fixIfMoving(volume) ?? [
          "to use the data again, create a claim with this volumeName, and free the volume:",
          patchCommand(volume, { spec: { claimRef: null } }),
          "If the data is not needed, delete the volume, and then its disk, which loses the data:",
          kubectl("delete", volume),
        ],
      };
    }
  },
});
