// The first state of a move: all that can still be taken back without deleting the user's claim.
import { describe } from "../../model/keys.ts";
import { isDeleting } from "../../model/metadata.ts";
import { blocker } from "../journalled/blocker.ts";
import { untilUnused } from "./binding.ts";
import { idOfForm } from "./claims.ts";
import { copySteps, fence, isCopying, prepareTarget } from "./copy/steps.ts";
import type { ClusterContext } from "./copy/nodes.ts";
import { type ClaimMove, isReplaced, type JournalData, needsRetain } from "./journal.ts";
import { claimAt, type ObservedMove, oldVolumeOf } from "./observe.ts";
import { firstOf, record, type Steps, stop } from "./steps.ts";
import { isMarked, retain, volumeGone } from "./volumes.ts";
import { stopWorkloads } from "./workloads.ts";

const PARALLEL_COPIES = 4;

function holdOldVolume(observed: ObservedMove, move: ClaimMove): Steps {
  const { journal, view } = observed;
  const [volume, claim] = [oldVolumeOf(observed, move), claimAt(view, move.before)];
  const gone = volumeGone(move.volume, volume, "let the deletion finish");
  if (!volume || gone.length > 0) return stop(...gone);
  const isLive = claim?.metadata.uid === move.uid && !isDeleting(claim);
  const isHeld = isMarked(volume, journal) || volume.spec.claimRef?.uid === move.uid;
  const message = `claim ${idOfForm(move.before)} has been deleted, or has lost ${describe(volume)}`;
  return firstOf(
    () => isHeld && needsRetain(move) && retain(volume, journal),
    () => !(isLive && isHeld) && stop(blocker("claim-deleted", message, "find out who did that")),
  );
}

/** Once a copy has started, any pod on the claim is one that cannot mount it. */
function untilAllUnused(observed: ObservedMove): Steps {
  return observed.journal.claims.filter(isReplaced).flatMap((move) => {
    const claim = claimAt(observed.view, move.before);
    return claim && !isCopying(move) ? untilUnused(observed, claim) : [];
  });
}

export function prepare(observed: ObservedMove, cluster: ClusterContext): Steps {
  const { claims } = observed.journal;
  const toCopy = claims
    .filter((move) => move.copy && !move.copy.isVerified)
    .toSorted((a, b) => Number(isCopying(b)) - Number(isCopying(a)))
    .slice(0, PARALLEL_COPIES);
  return firstOf(
    () => claims.flatMap((move) => holdOldVolume(observed, move)),
    () => claims.flatMap((move) => prepareTarget(observed, move, cluster)),
    () => stopWorkloads(observed),
    () => untilAllUnused(observed),
    () => claims.flatMap((move) => fence(observed, move)),
    () => toCopy.flatMap((move) => copySteps(observed, move, cluster)),
    () => record({ state: "switching" }),
  );
}

/** The volumes are marked first, or a slower run's pending mark could land once the journal has gone. */
export function turnBack(observed: ObservedMove, changes: Partial<JournalData>): Steps {
  const { state, claims } = observed.journal;
  return firstOf(
    () =>
      state === "preparing" &&
      claims
        .flatMap((move) => holdOldVolume(observed, move))
        .filter(({ kind }) => kind === "patch"),
    () => record({ ...changes, state: "reverting" }),
  );
}
