import { describe, keyOf } from "../../model/keys.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { capacityOf, claimIdOf, reclaimPolicyOf } from "../../model/storage.ts";
import { type DiskFate, diskFate } from "../disk-fate.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { NEEDS_STATE, retainCommand } from "../words.ts";
import type { Removal } from "./removals.ts";
import { isReleased } from "../../rules/binding/fit.ts";

/** A bound claim that the change deletes. */
export interface DeletedClaim {
  readonly claim: Claim;
  readonly volume: Volume | undefined;
  /** Whether the input has the volume, so that a command can name it. */
  readonly isVolumeStored: boolean;
  readonly size: string;
  readonly fate: DiskFate;
  readonly removal: Removal;
}

export const dataDeleted = defineFinding({
  code: "data-deleted",
  severity: "error",
  otherSeverity: "warning if the policy is unknown, or an operator keeps a copy",
  title: "The change deletes a claim, and its disk with it",
  risksData: true,
  breaks: "nothing",
  describe({
    claim,
    volume,
    isVolumeStored,
    size,
    fate,
    removal,
  }: DeletedClaim): Details | undefined {
    if (fate !== "deleted" && fate !== "unknown") return undefined;
    const deletedVolume = fate === "deleted" ? volume : undefined;
    const outcome = deletedVolume
      ? `The reclaim policy of ${isVolumeStored ? describe(deletedVolume) : "its volume"} is ${reclaimPolicyOf(deletedVolume)}, so the data goes with the claim.`
      : "The input does not show its volume's reclaim policy. The usual one, Delete, deletes the disk with the claim.";
    const keepDisk = isVolumeStored
      ? "Or let the claim go, but keep its disk. Before the change, run:"
      : `Or first set its volume's persistentVolumeReclaimPolicy to Retain. ${NEEDS_STATE}`;
    const otherWay = deletedVolume ? keepDisk : "Add --cluster or --state to check the policy.";
    return {
      severity: deletedVolume && !removal.copy ? "error" : "warning",
      at: {
        ...fieldOf(claim, removal.at.object === keyOf(claim) ? removal.at.field : undefined),
        group: `${removal.at.object} ${fate}`,
      },
      related: [
        removal.at.object,
        ...(deletedVolume && isVolumeStored ? [keyOf(deletedVolume)] : []),
      ],
      message: removal.copy
        ? `${describe(claim)} is deleted, though a copy of its data should remain`
        : `${describe(claim)} is deleted, ${deletedVolume ? "and" : "and perhaps"} its ${size} of data with it`,
      cause: [`The claim is deleted because ${removal.because}. ${outcome}`, removal.copy],
      fix: [removal.keep.split("\n"), !removal.keepEach && otherWay],
      forEach:
        removal.keepEach ?? (deletedVolume && isVolumeStored && retainCommand(deletedVolume)),
    };
  },
});

/** The change gives a Released volume a policy that is carried out at once. */
export function releasedVolumeDeleted(
  before: Volume,
  volume: Volume,
  { release }: CheckContext,
): Occurrence | undefined {
  if (!isReleased(before) || volume.spec.claimRef?.uid !== before.spec.claimRef?.uid)
    return undefined;
  if (diskFate(before, release) !== "kept" || diskFate(volume, release) !== "deleted")
    return undefined;
  return dataDeleted.raise({
    at: fieldOf(volume, "spec.persistentVolumeReclaimPolicy"),
    message: `${describe(volume)} loses its ${capacityOf(volume)} of data`,
    cause: `It is Released, with the data of the deleted claim ${claimIdOf(volume)}. The change sets its policy to ${reclaimPolicyOf(volume)}, which is carried out at once.`,
    fix: "leave persistentVolumeReclaimPolicy at Retain",
  });
}
