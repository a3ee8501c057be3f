import { describe } from "../../model/keys.ts";
import { hasMadeUpName, isAssumed } from "../../model/metadata.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { classNameOf, isProvisioned, requestOf } from "../../model/storage.ts";
import { index } from "../../model/view.ts";
import { mismatchReasons } from "../../rules/binding/fit.ts";
import { defaultClassIn } from "../../rules/default-class.ts";
import { ALL, claimOf } from "../../rules/indexes.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { pendingAt, recreateAdvice } from "../origin.ts";
import { missingVolumeReason, ONLY_NAMED_VOLUME } from "../reasons/binding.ts";
import {
  editsFor,
  MAX_NEAR_VOLUMES,
  type NearVolume,
  nearVolumes,
  requestText,
  fitTable,
} from "../reasons/volumes.ts";
import { rejected } from "../rejected/index.ts";
import { volumeReleased } from "../volume-released/index.ts";

/** The default class that the claim would get, but for its empty storageClassName. */
function optedOutDefault(claim: Claim, { view, release }: CheckContext): string | undefined {
  if (claim.spec.storageClassName !== "" || claim.spec.volumeName || claim.spec.selector)
    return undefined;
  const result = defaultClassIn(view, release);
  return result.kind === "chosen" && !isAssumed(result.chosen)
    ? result.chosen.metadata.name
    : undefined;
}

export const noMatchingVolume = defineFinding({
  code: "no-matching-volume",
  severity: "error",
  otherSeverity: "warning if the cluster's volumes are unknown",
  title: "Nothing provisions the claim, and no volume fits",
  isProvisional: true,
  needsWholeCluster: true,
  /** `why` says why nothing provisions the claim. */
  describe(
    claim: Claim,
    why: string,
    context: CheckContext,
    near: readonly NearVolume[] = nearVolumes(claim, context, MAX_NEAR_VOLUMES),
  ): Details {
    const released = near.find((each) => each.mismatches.join() === "released");
    if (released) return volumeReleased.describe(claim, released.volume, context);
    const edit = near.map((each) => editsFor(claim, each)).find(Boolean);
    const className = classNameOf(claim);
    const create = `create a volume of ${requestOf(claim)} or more with ${claim.spec.accessModes?.join(" and ")} and ${className ? `storageClassName "${className}"` : "no class"}${claim.spec.selector ? ", and with labels that the claim's selector matches" : ""}`;
    const isTaken =
      claim.spec.selector && near.some(({ mismatches }) => mismatches.join() === "taken");
    const otherwise = claim.spec.volumeName
      ? "name another volume, or remove volumeName"
      : `${create}, or ${claim.spec.selector ? "remove the selector" : "name a class that provisions volumes"}`;
    const usual = near.length === 0 && optedOutDefault(claim, context);
    return {
      ...pendingAt(claim, "spec", context.view),
      cause: [
        `It asks for ${requestText(claim)}. ${why} ${near.length > 0 ? "The nearest volumes:" : "There is no volume to compare it with."}`,
        fitTable(claim, near),
      ],
      fix: [
        usual
          ? `leave storageClassName out, or set it to "${usual}"; or ${create}`
          : (edit ?? otherwise),
        isTaken &&
          "Labels do not keep other claims from a volume. To reserve one, put this claim's namespace and name in its claimRef.",
        recreateAdvice(claim, context),
      ],
    };
  },
});

/** The claim names its volume, which is missing or does not fit. */
export function namedVolumeUnfit(
  claim: Claim,
  volume: Volume | undefined,
  context: CheckContext,
): Occurrence {
  const name = claim.spec.volumeName;
  if (!volume) {
    const { cause, fix } = missingVolumeReason(claim);
    return noMatchingVolume.raise({
      ...pendingAt(claim, "spec.volumeName", context.view),
      yieldsTo: [rejected.code, `persistentvolume/${name}`],
      cause,
      fix: [fix, recreateAdvice(claim, context)],
    });
  }
  const near: NearVolume = { volume, mismatches: mismatchReasons(claim, volume, context.release) };
  return noMatchingVolume.describe(claim, ONLY_NAMED_VOLUME, context, [near]);
}

const assumedVolumes = index("PersistentVolume", (volume) => (isAssumed(volume) ? [ALL] : []));

/** Claims that got an assumed volume, although a free volume of their class seems meant for them. */
export function* claimsNeedingAssumedVolumes(context: CheckContext): Iterable<Occurrence> {
  for (const assumed of assumedVolumes(context.view, ALL)) {
    const bound = claimOf(context.view, assumed);
    const isNamedByClaim = !isProvisioned(assumed) && !hasMadeUpName(assumed);
    if (!bound || isNamedByClaim) continue;
    const claim = { ...bound, spec: { ...bound.spec, volumeName: undefined } };
    const spare = nearVolumes(claim, context, MAX_NEAR_VOLUMES).filter(
      ({ volume, mismatches }) =>
        !volume.spec.claimRef && mismatches.length > 0 && !mismatches.includes("class"),
    );
    if (spare.length === 0) continue;
    const why =
      "The cluster may have another volume for it, or provision one, but none in the input fits.";
    const message = `${describe(claim)} fits none of the volumes beside it`;
    const finding = noMatchingVolume.describe(claim, why, context, spare);
    yield { ...finding, severity: "warning", message };
  }
}
