import { describe, idOf, keyOf } from "../../model/keys.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { claimIdOf } from "../../model/storage.ts";
import { volumeOf } from "../../rules/indexes.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { lostReason } from "../reasons/binding.ts";
import { kubectl, patchCommand } from "../words.ts";

const START_EMPTY =
  "Otherwise delete the claim and create it again, which starts with an empty volume.";

function whyLost(claim: Claim, volume: Volume | undefined): Pick<Details, "cause" | "fix"> {
  const name = claim.spec.volumeName;
  const cause = lostReason(claim, volume);
  if (!name) {
    return {
      cause: `${cause} That happens when a stored claim is copied with its annotations.`,
      fix: [
        "remove the mark from its manifest, and from the stored claim:",
        kubectl("annotate", claim, `${annotation.bindCompleted}-`),
      ],
    };
  }
  if (!volume) {
    return {
      cause: `${cause} The disk behind it may still exist.`,
      fix: [
        `create the volume ${name} again, on the same disk and with a claimRef to ${idOf(claim)}.`,
        START_EMPTY,
      ],
    };
  }
  // A Lost claim takes its volume back only if that names its uid, or no claim at all.
  const { namespace, name: own, uid } = claim.metadata;
  const hasSameName = claimIdOf(volume) === idOf(claim);
  return {
    cause,
    fix: [
      `if the data is this claim's, hand the volume back${hasSameName ? "" : ", which takes it from the other claim"}:`,
      patchCommand(volume, {
        spec: { claimRef: uid ? { namespace, name: own, uid, resourceVersion: null } : null },
      }),
      START_EMPTY,
    ],
  };
}

export const claimLost = defineFinding({
  code: "claim-lost",
  severity: "error",
  title: "The bound claim's volume is gone or belongs to another claim",
  describe(claim: Claim, { view }: CheckContext): Details {
    const volume = volumeOf(view, claim);
    return {
      ...whyLost(claim, volume),
      at: fieldOf(claim, "spec.volumeName"),
      // The volume may be Released only because it lost this claim.
      stuck: volume && claimIdOf(volume) === idOf(claim) ? [claim, volume] : [claim],
      related: volume && [keyOf(volume)],
      message: `${describe(claim)} is Lost`,
    };
  },
});
