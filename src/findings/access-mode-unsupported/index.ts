import { offeredModes } from "../../model/drivers.ts";
import { describe, idOf } from "../../model/keys.ts";
import type { Claim, Pod, Volume } from "../../model/objects.ts";
import { volumeModeOf } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import type { SetupFailure } from "../../rules/volume-setup.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { claimOrigin, fieldOf, keysOf, pendingAt, recreateAdvice } from "../origin.ts";
import { mountReasons } from "../reasons/mounting.ts";
import { isSimulated, volumeText } from "../simulated.ts";
import { sentence } from "../words.ts";

const OR_SHARE = "or, if pods on several nodes must share the data, use";

function refusalText(
  driver: string | undefined,
  modes: readonly string[],
  isBlock: boolean,
): string {
  const refusal = sentence(mountReasons.accessModes(driver, modes, isBlock));
  return driver ? `${refusal} It offers ${listed(offeredModes(driver, isBlock) ?? [])}.` : refusal;
}

export const accessModeUnsupported = defineFinding({
  code: "access-mode-unsupported",
  severity: "error",
  title: "The driver refuses the access mode",
  describe(claim: Claim, driver: string, modes: readonly string[], context: CheckContext): Details {
    const isBlock = volumeModeOf(claim) === "Block";
    const offered = offeredModes(driver, isBlock) ?? [];
    const hasNone = offered.length === 0;
    return {
      ...pendingAt(claim, hasNone ? "spec.volumeMode" : "spec.accessModes", context.view),
      cause: hasNone
        ? `The driver ${driver} makes no ${volumeModeOf(claim)} volumes.`
        : refusalText(driver, modes, isBlock),
      fix: [
        hasNone
          ? "set volumeMode to Filesystem, or use a class of a block driver"
          : `ask for ${offered[0]}; ${OR_SHARE} a class of a file share such as NFS`,
        recreateAdvice(claim, context),
      ],
    };
  },
});

export function emptyReadOnly(claim: Claim, driver: string, context: CheckContext): Occurrence {
  return accessModeUnsupported.raise({
    ...pendingAt(claim, "spec.accessModes", context.view),
    cause: `The driver ${driver} makes a ReadOnlyMany volume only from a snapshot or another claim, since nothing could ever fill an empty one.`,
    fix: [
      "ask for ReadWriteOnce alone; or fill another claim first, and name it or its snapshot in dataSource",
      recreateAdvice(claim, context),
    ],
  });
}

/** The claim is bound, and the modes of its volume are refused when that is attached or staged. */
export function unusableModes(
  pod: Pod,
  { use, modes, driver }: Extract<SetupFailure, { kind: "access-modes" }>,
  context: CheckContext,
): Occurrence {
  const [volume, claim] = [use.volume as Volume, use.claim as Claim];
  const isMade = isSimulated(volume, context);
  const isStored = context.stored("PersistentVolumeClaim", idOf(claim))?.spec.volumeName;
  const where = isMade ? "the claim" : isStored ? "the volume" : "the volume and in its claim";
  return accessModeUnsupported.raise({
    at: isMade
      ? claimOrigin(context.view, claim, "spec.accessModes")
      : fieldOf(volume, "spec.accessModes"),
    stuck: [pod],
    related: keysOf(claim),
    message: `${describe(pod)} cannot start: ${volumeText(volume, context)} is ${modes.join(" and ")}`,
    cause: [
      refusalText(driver, modes, volumeModeOf(volume) === "Block"),
      "The claim binds all the same, since Kubernetes only compares its modes with the volume's.",
    ],
    fix: [
      `set accessModes to [ReadWriteOnce] in ${where}; ${OR_SHARE} a file share such as NFS`,
      isStored &&
        !isMade &&
        "The volume's modes are the ones that count, and the bound claim can stay as it is.",
    ],
  });
}
