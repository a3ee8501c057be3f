// Why a volume does not fit a claim, in words, and which volumes come nearest.
import { idOf } from "../../model/keys.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { describeSelector, describeTerms } from "../../model/selectors.ts";
import {
  affinityOf,
  capacityOf,
  claimIdOf,
  classNameOf,
  requestBytes,
  requestOf,
  volumeModeOf,
} from "../../model/storage.ts";
import { shellWord } from "../../model/text.ts";
import { isReleased, type MismatchReason, mismatchReasons } from "../../rules/binding/fit.ts";
import { bucketKeysFor } from "../../rules/binding/match.ts";
import {
  freeVolumeIndex,
  isFree,
  type VolumeGroup,
  volumeIndex,
  bucketKey,
} from "../../rules/binding/volume-index.ts";
import type { Context } from "../../rules/context.ts";
import { volumesReservedFor } from "../../rules/indexes.ts";
import { classText, hasAssumedDefault } from "../simulated.ts";
import { first, table } from "../words.ts";

/** How many volumes a finding compares with its claim. */
export const MAX_NEAR_VOLUMES = 4;

/** A volume, with every reason why it does not serve a claim. */
export interface NearVolume {
  readonly volume: Volume;
  readonly mismatches: readonly MismatchReason[];
}

export const releasedVolumeIndex = volumeIndex((volume) => !isFree(volume) && isReleased(volume));
const takenVolumeIndex = volumeIndex(
  (volume) => !isFree(volume) && !isReleased(volume) && !isAssumed(volume),
);

/** The higher a volume's total, the less likely it is the one that was meant. */
const distance: Readonly<Record<MismatchReason, number>> = {
  released: 1,
  "too-small": 2,
  "access-modes": 2,
  "volume-mode": 2,
  "attributes-class": 2,
  selector: 2,
  node: 2,
  reserved: 2,
  terminating: 3,
  class: 3,
  taken: 4,
};

export function distanceOf(reasons: readonly MismatchReason[]): number {
  return reasons.reduce((sum, reason) => sum + distance[reason], 0);
}

/** The volumes nearest to the claim, found without going through them all. */
export function nearVolumes(claim: Claim, { view, release }: Context, most: number): NearVolume[] {
  const className = classNameOf(claim);
  const sizeBytes = requestBytes(claim);
  const nearest = ({ buckets }: VolumeGroup): string[] =>
    [...new Set([...bucketKeysFor(claim), bucketKey.all])].flatMap((name) => {
      const found = buckets.get(name);
      return found
        ? [...first(found.atLeast(sizeBytes), most), ...first(found.below(sizeBytes), most)]
        : [];
    });
  const own = [freeVolumeIndex, releasedVolumeIndex, takenVolumeIndex].map((of) =>
    of(view).get(className),
  );
  const foreign = first(freeVolumeIndex(view).values(), most * 2);
  const names = [...own, ...foreign].flatMap((ofClass) =>
    [...(ofClass?.values() ?? [])].flatMap(nearest),
  );
  const mine = new Set(volumesReservedFor.ids(view, idOf(claim)));
  const score = ({ volume, mismatches: reasons }: NearVolume): number =>
    distanceOf(reasons) - (mine.has(volume.metadata.name) ? 2 : 0);
  return [...new Set([...mine, ...names])]
    .map((name) => view.get("PersistentVolume", name) as Volume)
    .filter((volume) => !isAssumed(volume))
    .map((volume) => ({ volume, mismatches: mismatchReasons(claim, volume, release) }))
    .sort((a, b) => score(a) - score(b))
    .slice(0, most);
}

const quotedClass = (name: string | undefined): string => (name ? `"${name}"` : "none");

const reasons: Readonly<Record<MismatchReason, (claim: Claim, volume: Volume) => string>> = {
  class: (claim, volume) =>
    `its class is ${quotedClass(classNameOf(volume))}, and the claim has ${classText(claim)}`,
  "attributes-class": (claim, volume) =>
    `its attributes class is ${quotedClass(volume.spec.volumeAttributesClassName)}, not ${quotedClass(claim.spec.volumeAttributesClassName)}`,
  "volume-mode": (claim, volume) =>
    `its volume mode is ${volumeModeOf(volume)}, not ${volumeModeOf(claim)}`,
  "access-modes": (claim, volume) =>
    `its access modes are ${volume.spec.accessModes?.join(", ")}, without ${missingModes(claim, volume).join(", ")}`,
  "too-small": (claim, volume) => `${capacityOf(volume)} is less than ${requestOf(claim)}`,
  selector: (claim) =>
    `its labels do not match the selector ${describeSelector(claim.spec.selector ?? {})}`,
  terminating: () => "it is being deleted",
  reserved: (_claim, volume) => `reserved for claim ${claimIdOf(volume)}`,
  taken: (_claim, volume) => `taken by claim ${claimIdOf(volume)}`,
  released: (_claim, volume) =>
    `${volume.status?.phase === "Failed" ? "Failed" : "Released"}, still reserved for the deleted claim ${claimIdOf(volume)}`,
  node: (_claim, volume) => `it needs ${describeTerms(affinityOf(volume))}`,
};

function missingModes(claim: Claim, volume: Volume): string[] {
  return (claim.spec.accessModes ?? []).filter((mode) => !volume.spec.accessModes?.includes(mode));
}

/** `10Gi, ReadWriteMany, class "nfs"`. */
export function requestText(claim: Claim): string {
  const mode = volumeModeOf(claim) === "Block" ? ["Block"] : [];
  return [requestOf(claim), ...(claim.spec.accessModes ?? []), ...mode, classText(claim)].join(
    ", ",
  );
}

/** A table of the volumes, and why each does not fit. */
export function fitTable(claim: Claim, near: readonly NearVolume[]): string[] {
  return table(near.map((each) => [shellWord(each.volume.metadata.name), fitText(claim, each)]));
}

export function fitText(claim: Claim, { volume, mismatches: found }: NearVolume): string {
  return found.length === 0
    ? "fits"
    : found.map((reason) => reasons[reason](claim, volume)).join("; ");
}

const edits: Readonly<
  Partial<Record<MismatchReason, (claim: Claim, volume: Volume, name: string) => string>>
> = {
  class: (claim, volume, name) =>
    `set the claim's storageClassName to "${classNameOf(volume)}"${hasAssumedDefault(claim) ? "" : `, or that of ${name} to "${classNameOf(claim)}"`}`,
  "attributes-class": (_claim, _volume, name) =>
    `give ${name} and the claim the same volumeAttributesClassName`,
  "volume-mode": (_claim, volume) => `set the claim's volumeMode to ${volumeModeOf(volume)}`,
  "access-modes": (claim, volume, name) =>
    `add ${missingModes(claim, volume).join(" and ")} to spec.accessModes of ${name}, or ask for ${volume.spec.accessModes?.[0]}`,
  "too-small": (claim, volume, name) =>
    `set spec.capacity.storage of ${name} to ${requestOf(claim)}, or request ${capacityOf(volume)}`,
  selector: (claim, _volume, name) =>
    `label ${name} to match ${describeSelector(claim.spec.selector ?? {})}`,
  reserved: (claim, _volume, name) =>
    `point spec.claimRef of ${name} at ${idOf(claim)}, if it was meant for this claim`,
};

/** The edits that would make the volume fit, if edits can. */
export function editsFor(
  claim: Claim,
  { volume, mismatches: found }: NearVolume,
): string | undefined {
  const steps = found.map((reason) => edits[reason]?.(claim, volume, volume.metadata.name));
  return steps.length === 0 || steps.includes(undefined) ? undefined : steps.join("; and ");
}
