import { idFor } from "../../model/keys.ts";
import { shellWord } from "../../model/text.ts";
import { MARK } from "./volumes.ts";
import { removalCommand } from "../journalled/journal.ts";
import type { Journal } from "./journal.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";

function describeClaim({ claim }: Journal): string {
  return `claim ${idFor(claim.namespace, claim.name)}`;
}

export function claimDeleted(journal: Journal): Blocker {
  return blocker(
    "claim-deleted",
    `${describeClaim(journal)} has been deleted, so the reclaim policy is not restored and the journal stays`,
    `decide what becomes of the disk, then drop the journal: ${removalCommand(journal)}`,
  );
}

export function journalLost(name: string): Blocker {
  return blocker(
    "no-journal",
    "it is marked as migrating, but its journal cannot be found",
    `give the right --journal-namespace; or, if the journal is gone: kubectl annotate pv ${shellWord(name)} ${MARK}-`,
  );
}

export function recreated(journal: Journal): Blocker {
  return blocker(
    "recreated",
    "someone else has created a volume of this name; it is now Retain",
    `pause whatever created it. If it is the disk of ${describeClaim(journal)}, run rollback, ` +
      "or apply with --reconcilers-paused. If not, remove it, and either command creates the right one",
  );
}

export function notBound(journal: Journal): Blocker {
  return blocker(
    "unbound",
    `the volume is not Bound to ${describeClaim(journal)}, whose uid is ${journal.claim.uid}`,
    "check its spec.claimRef, then run the command again",
  );
}

export const wrongSource: Blocker = blocker(
  "wrong-source",
  "the stored volume's source is not the one in the journal: an admission webhook may have changed it",
  "start no pod on it; fix the cause, then run stowage migrate rollback",
);

const commands = {
  converting: "apply",
  converted: "apply",
  committing: "commit",
  reverting: "rollback",
  reverted: "rollback",
} as const;

/** Names the command that finishes what the journal is in the middle of. */
export function unfinished(
  { state, original }: Journal,
  message = `its ${commands[state]} has not finished`,
): Blocker {
  const fix = `run stowage migrate ${commands[state]} ${shellWord(original.metadata.name)}`;
  return blocker("unfinished", message, fix);
}
