// The later states of a move: switching, reverting and committing.
import { describe } from "../../model/keys.ts";
import { annotationOf } from "../../model/metadata.ts";
import type { Volume } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { capacityBytes, requestBytes, sizeIn } from "../../model/storage.ts";
import { isGrowthRefused, resizeConditionsOf } from "../../rules/resizing.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { removalCommand } from "../journalled/journal.ts";
import { MOVE_MARK } from "../journalled/marks.ts";
import {
  isBoundTo,
  mayBeUsed,
  outdatedClaims,
  place,
  reserve,
  type BeforeOrAfter,
} from "./binding.ts";
import { growsInPlace, hasSameModes, idOfForm, isWritableAtFirst, REQUEUE } from "./claims.ts";
import { removeTemporary } from "./copy/steps.ts";
import { type ClaimMove, isRenamed, isReplaced, type Journal, markOf } from "./journal.ts";
import { claimAt, newVolumeOf, type ObservedMove, oldVolumeOf } from "./observe.ts";
import { firstOf, patch, record, recordCopy, type Steps, stop, waitFor } from "./steps.ts";
import { isMarked, LAST_MOVE, letGo, retain, wasProvisionedFor } from "./volumes.ts";
import {
  giveUpFields,
  replaceSet,
  restoreOwner,
  startWorkloads,
  stopWorkloads,
} from "./workloads.ts";
import { targetWord } from "./request.ts";

/** The file system grows later, on the node, and needs no one to wait for it. */
function grow(observed: ObservedMove, move: ClaimMove): Steps {
  const [claim, volume] = [claimAt(observed.view, move.after), oldVolumeOf(observed, move)];
  const size = sizeIn(move.after.spec);
  if (!growsInPlace(move) || !claim || !volume) return [];
  if (requestBytes(claim) < bytesOf(size))
    return patch(claim, { spec: { resources: move.after.spec.resources } });
  if (capacityBytes(volume) >= bytesOf(size)) return [];
  const said = resizeConditionsOf(claim).find(({ message }) => message)?.message;
  const what = `${describe(volume)} to grow${said ? `: ${said}` : ""}`;
  const fix = "run stowage move rollback, and then ask for less or for another class";
  return isGrowthRefused(claim)
    ? stop(blocker("resizing", `the driver refuses ${what}`, fix))
    : waitFor(what);
}

function makeReadOnly(observed: ObservedMove, move: ClaimMove): Steps {
  const volume = newVolumeOf(observed, move);
  if (!volume || !isWritableAtFirst(move) || hasSameModes(volume.spec, move.after.spec)) return [];
  return patch(volume, { spec: { accessModes: move.after.spec.accessModes } });
}

/** A claim that the move created also gets back the record of who manages its fields. */
function unmarkClaim({ view, journal }: ObservedMove, move: ClaimMove, side: BeforeOrAfter): Steps {
  const claim = claimAt(view, move[side]);
  if (!claim) return [];
  if (!isMarked(claim, journal) && annotationOf(claim, REQUEUE) === undefined)
    return giveUpFields(claim);
  const isCreated = claim.metadata.uid !== move.uid && isMarked(claim, journal);
  const managedFields = isCreated ? move.metadata.managedFields : undefined;
  return patch(claim, {
    metadata: { annotations: { [MOVE_MARK]: null, [REQUEUE]: null }, managedFields },
  });
}

/** Comes before any change to the new volume's claimRef, which is the only evidence. */
function recordUse(observed: ObservedMove, move: ClaimMove): Steps {
  const isNews =
    !move.copy?.mayBeUsed && mayBeUsed(observed.journal, move, newVolumeOf(observed, move));
  return isNews ? recordCopy(move, { mayBeUsed: true }) : [];
}

/** Brings claims, the StatefulSet and workloads to one side of the move. */
function reach(observed: ObservedMove, moves: readonly ClaimMove[], side: BeforeOrAfter): Steps {
  const { claims } = observed.journal;
  const replaced = moves.filter(isReplaced);
  return firstOf(
    () => claims.flatMap((move) => recordUse(observed, move)),
    () => claims.flatMap((move) => removeTemporary(observed, move)),
    () =>
      replaced.some((move) => outdatedClaims(observed, move, side).length > 0) &&
      stopWorkloads(observed),
    () => side === "after" && replaced.flatMap((move) => makeReadOnly(observed, move)),
    () => replaced.flatMap((move) => place(observed, move, side)),
    () => side === "after" && moves.flatMap((move) => grow(observed, move)),
    () => replaceSet(observed, side),
    () => claims.flatMap((move) => restoreOwner(observed, move, side)),
    () => claims.flatMap((move) => unmarkClaim(observed, move, side)),
    () => startWorkloads(observed, side),
  );
}

/** The old volume is left Released from the claim that people know it by. */
function nameOldClaim(observed: ObservedMove, move: ClaimMove): Steps {
  const volume = oldVolumeOf(observed, move);
  const { namespace, name } = move.before;
  return move.copy && volume ? reserve(volume, { namespace, name, uid: move.uid }) : [];
}

/** A move that only grows volumes leaves nothing to go back to, and so commits itself. */
export function switchOver(observed: ObservedMove): Steps {
  const { claims } = observed.journal;
  return firstOf(
    () => reach(observed, claims, "after"),
    () => claims.flatMap((move) => nameOldClaim(observed, move)),
    () => record({ state: claims.some(isReplaced) ? "moved" : "committing", savedSet: undefined }),
  );
}

/** What a rollback does with a new volume. Only one that holds nothing but our own copy is given up. */
function fateOfNewVolume(
  journal: Journal,
  { copy }: ClaimMove,
  volume: Volume,
): Parameters<typeof letGo>[2] {
  const code = copy?.failure?.code;
  if (!copy || copy.mayBeUsed || code === "shared-storage" || code === "target-not-empty")
    return "retained";
  if (wasProvisionedFor(journal, volume) || copy.isVerified) return "restored";
  return !copy.hasStarted || code === "does-not-fit" ? "free" : "retained";
}

/** A volume gets its own policy back only while its claim is there and Bound to it. */
function restore(
  observed: ObservedMove,
  volume: Volume | undefined,
  move: ClaimMove,
  side: BeforeOrAfter,
): Steps {
  const isInUse = isBoundTo(volume, claimAt(observed.view, move[side]));
  return letGo(volume, observed.journal, isInUse ? "restored" : "retained");
}

/**
 * A volume that is reserved by name alone is never reclaimed, and the next claim of that name would
 * get its stale copy. With a uid that no claim has, it is Released.
 */
function releaseNewVolume(observed: ObservedMove, move: ClaimMove): Steps {
  const { journal } = observed;
  const volume = newVolumeOf(observed, move);
  const { namespace, name } = move.after;
  if (!volume || !isMarked(volume, journal) || volume.spec.claimRef?.uid) return [];
  return reserve(volume, { namespace, name, uid: markOf(journal) });
}

/** An old volume without the mark was never touched, or is done with. Claims that have grown stay so. */
export function revert(observed: ObservedMove): Steps {
  const { journal } = observed;
  const held = journal.claims.filter((move) => isMarked(oldVolumeOf(observed, move), journal));
  return firstOf(
    () => reach(observed, held, "before"),
    () => journal.claims.flatMap((move) => releaseNewVolume(observed, move)),
    () =>
      journal.claims.flatMap((move) => {
        const volume = newVolumeOf(observed, move);
        const isBack = isBoundTo(oldVolumeOf(observed, move), claimAt(observed.view, move.before));
        return letGo(
          volume,
          journal,
          volume && isBack ? fateOfNewVolume(journal, move, volume) : "retained",
        );
      }),
    () => held.flatMap((move) => restore(observed, oldVolumeOf(observed, move), move, "before")),
    () => [{ kind: "drop" }],
  );
}

export function currentVolumeOf(observed: ObservedMove, move: ClaimMove): Volume | undefined {
  return move.copy ? newVolumeOf(observed, move) : oldVolumeOf(observed, move);
}

/** The old volume may be the only copy unless the claim is Bound to the new one. */
export function commitBlockers(observed: ObservedMove): Blocker[] {
  const { journal, view } = observed;
  const orRollBack = journal.state === "moved" ? "run stowage move rollback; or " : "";
  return journal.claims
    .filter((move) => isReplaced(move) && isMarked(oldVolumeOf(observed, move), journal))
    .filter((move) => !isBoundTo(currentVolumeOf(observed, move), claimAt(view, move.after)))
    .map((move) =>
      blocker(
        "claim-deleted",
        `claim ${idOfForm(move.after)} is no longer Bound to volume ${move.copy?.newVolume ?? move.volume}, so the volumes stay Retain`,
        `${orRollBack}decide what becomes of them, remove their annotation ${MOVE_MARK}, and drop the journal: ${removalCommand(journal)}`,
      ),
    );
}

function noteLastMove(observed: ObservedMove, move: ClaimMove): Steps {
  const volume = currentVolumeOf(observed, move);
  const text = `${move.way} ${targetWord(observed.journal.target)}`;
  if (!volume || move.way === "keep" || annotationOf(volume, LAST_MOVE) === text) return [];
  return patch(volume, { metadata: { annotations: { [LAST_MOVE]: text } } });
}

/** Only a rename leaves workloads stopped. Otherwise one that is stopped now is another move's to start. */
function startAfterRename(observed: ObservedMove): Steps {
  return observed.journal.claims.some(isRenamed) ? startWorkloads(observed, "after") : [];
}

/** The old volume goes first: if the claim is deleted in between, the newer data stays Retain. */
export function commit(observed: ObservedMove): Steps {
  const { journal } = observed;
  const { claims } = journal;
  return firstOf(
    () => stop(...commitBlockers(observed)),
    () => claims.flatMap((move) => removeTemporary(observed, move)),
    () =>
      claims.flatMap((move) =>
        move.copy ? letGo(oldVolumeOf(observed, move), journal, "restored") : [],
      ),
    () =>
      claims.flatMap((move) => restore(observed, currentVolumeOf(observed, move), move, "after")),
    () => claims.flatMap((move) => noteLastMove(observed, move)),
    () => startAfterRename(observed),
    () => [{ kind: "drop" }],
  );
}

/** A rerun starts the workloads that have come to name a renamed claim, and sets Retain again. */
export function keepMoved(observed: ObservedMove): Steps {
  const { journal } = observed;
  return firstOf(
    () => journal.claims.flatMap((move) => removeTemporary(observed, move)),
    () =>
      journal.claims
        .filter(isReplaced)
        .flatMap((move) => [oldVolumeOf(observed, move), newVolumeOf(observed, move)])
        .flatMap((volume) => (volume ? retain(volume, journal) : [])),
    () => startAfterRename(observed),
  );
}
