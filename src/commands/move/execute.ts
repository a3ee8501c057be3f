// Takes one move from the state that its journal is in to the command's goal.
import { isDeepStrictEqual } from "node:util";
import { idOf } from "../../model/keys.ts";
import { annotationOf } from "../../model/metadata.ts";
import type { View } from "../../model/view.ts";
import { hasStatus } from "../../io/api/errors.ts";
import { claimsIn } from "../../rules/indexes.ts";
import { withoutOrdinal } from "../../rules/workloads/stateful-set.ts";
import { type Blocker, blocker, orBlockers } from "../journalled/blocker.ts";
import { cachedLists } from "../journalled/list-cache.ts";
import type { RunResult } from "../journalled/rounds.ts";
import type { Goal } from "../journalled/session.ts";
import { distinct } from "../journalled/workloads.ts";
import { isBoundTo } from "./binding.ts";
import { idOfForm } from "./claims.ts";
import {
  commit,
  commitBlockers,
  currentVolumeOf,
  keepMoved,
  revert,
  switchOver,
} from "./finish.ts";
import { MoveJob, type WritingSession } from "./job.ts";
import { type Draft, isReplaced, type Journal, journalName, journals } from "./journal.ts";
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

function applySteps({ cluster, signal }: WritingSession, observed: ObservedMove): Steps {
  const { journal } = observed;
  switch (journal.state) {
    case "preparing":
      return signal.aborted
        ? stop(unfinished(journal, "you interrupted it; a copy pod that has started goes on"))
        : prepare(observed, cluster);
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

/** The question, and the moves before this one, may have taken hours. */
async function haveClaimsChanged(
  { reader, cluster }: WritingSession,
  { target, claims }: Draft,
): Promise<boolean> {
  const groupOf = (id: string) => (target.kind === "StatefulSet" ? withoutOrdinal(id) : id);
  const groups = new Set(claims.map(({ before }) => groupOf(idOfForm(before))));
  const concerned = (view: View) =>
    new Map(
      claimsIn(view, target.namespace)
        .filter((claim) => groups.has(groupOf(idOf(claim))))
        .map(({ metadata, spec }) => [metadata.uid, spec]),
    );
  const now = await cachedLists(reader)(["PersistentVolumeClaim"], target.namespace);
  return !isDeepStrictEqual(concerned(cluster.view), concerned(now));
}

/** Another run may have begun the same move, and this one then joins it. */
async function openJournal(session: WritingSession, draft: Draft): Promise<Journal | Blocker[]> {
  const { reader, writer, options } = session;
  const journal = (await haveClaimsChanged(session, draft))
    ? await journals.read(reader, options.journalNamespace, journalName(draft.target))
    : await journals.open(writer, options.journalNamespace, draft);
  const changed = "its claims have changed since they were checked";
  if (!journal) return [blocker("not-started", changed, "run the command again")];
  const conflict = otherRequest(journal, options.request);
  return conflict.length > 0 ? conflict : journal;
}

export async function execute(
  session: WritingSession,
  goal: Goal,
  proposal: MoveProposal,
): Promise<MoveResult> {
  const journal = journalOf(proposal) ?? (await openJournal(session, proposal.draft as Draft));
  if (Array.isArray(journal)) return { blockers: journal };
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
