// Takes one move from the state that its journal is in to the command's goal.
import { annotationOf } from "../../model/metadata.ts";
import { hasStatus } from "../../io/api/errors.ts";
import { type Blocker, blocker, orBlockers } from "../journalled/blocker.ts";
import type { RunResult } from "../journalled/rounds.ts";
import type { Goal } from "../journalled/session.ts";
import { distinct } from "../journalled/workloads.ts";
import { isBoundTo } from "./binding.ts";
import {
  commit,
  commitBlockers,
  currentVolumeOf,
  keepMoved,
  revert,
  switchOver,
} from "./finish.ts";
import { MoveJob, type WritingSession } from "./job.ts";
import { type Draft, isReplaced, journals } from "./journal.ts";
import { claimAt, type ObservedMove, readObjects } from "./observe.ts";
import { prepare, turnBack } from "./prepare.ts";
import { journalOf, type MoveProposal, unfinished } from "./proposal.ts";
import { otherRequest } from "./resume.ts";
import { firstOf, record, type Steps, stop } from "./steps.ts";
import { LAST_MOVE } from "./volumes.ts";

export interface MoveResult {
  /** None if it reached the goal. */
  readonly blockers: readonly Blocker[];
  /** What the cluster holds afterwards, with the journal as it was last read. */
  readonly end?: ObservedMove;
  /** In place of `end`, what was last read of a move that stopped halfway. */
  readonly left?: ObservedMove;
}

function applySteps({ surroundings, signal }: WritingSession, observed: ObservedMove): Steps {
  const { journal } = observed;
  switch (journal.state) {
    case "preparing":
      return signal.aborted
        ? stop(unfinished(journal, "you interrupted it; a copy pod that has started goes on"))
        : prepare(observed, surroundings);
    case "switching":
      return switchOver(observed);
    case "moved":
      return firstOf(
        () => keepMoved(observed),
        () => [{ kind: "done" }],
      );
    case "committing":
      return commit(observed);
    case "reverting":
      return revert(observed);
  }
}

function rollbackSteps({ workloads: users }: MoveProposal, observed: ObservedMove): Steps {
  const { journal } = observed;
  if (journal.state === "committing") return stop(unfinished(journal));
  if (journal.state === "reverting") return revert(observed);
  return turnBack(observed, { workloads: distinct([...journal.workloads, ...users]) });
}

function commitSteps(observed: ObservedMove): Steps {
  const { journal } = observed;
  if (journal.state === "committing") return commit(observed);
  if (journal.state !== "moved") return stop(unfinished(journal));
  return firstOf(
    () => stop(...commitBlockers(observed)),
    () => record({ state: "committing" }),
  );
}

/** What stops a move before the switch makes it turn back, so that the workload runs again. A lost connection does not. */
async function apply(session: WritingSession, job: MoveJob): Promise<RunResult> {
  const result = await job
    .run((observed) => applySteps(session, observed))
    .catch((error: unknown) => {
      if (job.journal.state !== "preparing" || !hasStatus(error, 400, 403, 422)) throw error;
      return [blocker("rejected", error.message, "fix the cause, then run the command again")];
    });
  if (typeof result === "string" || job.journal.state !== "preparing" || session.signal.aborted)
    return result;
  session.progress.log("Going back to the old volume");
  const failures = [...result];
  const second = await job.run((observed) =>
    observed.journal.state === "preparing"
      ? turnBack(observed, { failures })
      : applySteps(session, observed),
  );
  return typeof second === "string" ? second : [...failures, ...second];
}

/** Once another run has dropped the journal, only the volumes show whether it was committed. */
function wasCommitted(end: ObservedMove): boolean {
  const { state, claims } = end.journal;
  if (state === "committing" || state === "reverting") return state === "committing";
  return claims.every((move) => {
    const volume = currentVolumeOf(end, move);
    const isMoved = !isReplaced(move) || isBoundTo(volume, claimAt(end.view, move.after));
    return (
      move.way === "keep" || (isMoved && volume && annotationOf(volume, LAST_MOVE) !== undefined)
    );
  });
}

export async function execute(
  session: WritingSession,
  goal: Goal,
  proposal: MoveProposal,
): Promise<MoveResult> {
  const { writer, options } = session;
  const journal =
    journalOf(proposal) ??
    (await journals.open(writer, options.journalNamespace, proposal.draft as Draft));
  const conflict = journalOf(proposal) ? [] : otherRequest(journal, options.request);
  if (conflict.length > 0) return { blockers: conflict };
  const job = new MoveJob(session, journal);
  const result = await orBlockers(
    goal === "apply"
      ? apply(session, job)
      : job.run((observed) =>
          goal === "commit" ? commitSteps(observed) : rollbackSteps(proposal, observed),
        ),
    "move",
  );
  if (typeof result !== "string") return { blockers: result, left: job.observed };
  const end = await readObjects(session.reader, job.journal);
  if (result === "done" || wasCommitted(end) !== (goal === "rollback"))
    return { blockers: [], end };
  const message = `another run has ${goal === "rollback" ? "committed it" : "rolled it back"}`;
  return {
    blockers: job.journal.failures ?? [
      blocker("unfinished", message, "run the command again, if you still want the move"),
    ],
    end,
  };
}
