// What a command would do with a move that has a journal, or that has lost or dropped it.
import { describe } from "../../model/keys.ts";
import { annotationOf } from "../../model/metadata.ts";
import type { Volume } from "../../model/objects.ts";
import { claimIdOf } from "../../model/storage.ts";
import { volumeOf } from "../../rules/indexes.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { isSameJson } from "../journalled/journal.ts";
import { MOVE_MARK } from "../journalled/marks.ts";
import type { Goal } from "../journalled/session.ts";
import { RESUMED } from "../journalled/text.ts";
import { distinct, nameOf, type Scalable } from "../journalled/workloads.ts";
import { distinctBlockers, notFound } from "./assess.ts";
import { claimExists, outdatedClaims, takenByOther } from "./binding.ts";
import { reconcilerBlockers, usersToStop } from "./checks.ts";
import { claimsOfTemplate } from "./choose.ts";
import type { ClusterContext } from "./copy/nodes.ts";
import { commitRefusals, switchRefusals } from "./dry-run.ts";
import { commitBlockers } from "./finish.ts";
import { isRenamed, isReplaced, type Journal } from "./journal.ts";
import { claimAt, type ObservedMove, oldVolumeOf, readSet } from "./observe.ts";
import { type MoveProposal, proposalFor, unfinished } from "./proposal.ts";
import {
  asksForChange,
  type MoveRequest,
  type MoveSession,
  type MoveTarget,
  targetWord,
} from "./request.ts";
import { isMarked, LAST_MOVE, ownPolicyOf, volumeGone } from "./volumes.ts";

/** Without flags, `apply` goes on with whatever was asked for. */
export function otherRequest(journal: Journal, request: MoveRequest): Blocker[] {
  if (!asksForChange(request) || isSameJson(request, journal.request)) return [];
  return [unfinished(journal, "another move of it has not been committed or rolled back")];
}

function volumesIn({ view }: ObservedMove): Map<string, Volume> {
  return new Map([...view.list("PersistentVolume")].map((each) => [each.metadata.name, each]));
}

/** After the switch, going back needs the old volume as the move left it, and the claim's old name. */
function returnBlockers(observed: ObservedMove): Blocker[] {
  const { journal, view } = observed;
  return journal.claims.filter(isReplaced).flatMap((move) => {
    const volume = oldVolumeOf(observed, move);
    const gone = volumeGone(
      move.volume,
      volume,
      "there is nothing to go back to: run stowage move commit",
    );
    if (!volume || gone.length > 0) return gone;
    if (!isMarked(volume, journal))
      return [
        blocker(
          "no-journal",
          `${describe(volume)} has lost its annotation ${MOVE_MARK}`,
          "run stowage move apply first",
        ),
      ];
    const claim = claimAt(view, move.before);
    const isForeign =
      claim &&
      ![move.volume, move.copy?.newVolume ?? ""].includes(claim.spec.volumeName ?? move.volume);
    const isTaken = isForeign || (isRenamed(move) && claim && !claim.spec.volumeName);
    return isTaken ? [claimExists(claim)] : takenByOther(journal, move, volume);
  });
}

async function assessRollback(
  session: MoveSession,
  observed: ObservedMove,
): Promise<Partial<MoveProposal>> {
  const { journal, view, set } = observed;
  if (journal.state === "committing") return { blockers: [unfinished(journal)] };
  if (journal.state === "preparing" || journal.state === "reverting") return {};
  const claims = journal.claims.flatMap((move) => outdatedClaims(observed, move, "before"));
  const users: (Scalable | Blocker)[] = (
    await Promise.all(claims.map((claim) => usersToStop(session, view, claim)))
  ).flat();
  const stopped = users.filter((each) => "kind" in each);
  // Halfway, a rollback may need none of these writes, and is the way out from a policy that refuses them.
  const refused =
    journal.state === "moved"
      ? await switchRefusals(session, { ...observed, workloads: stopped }, "before")
      : [];
  const blockers = [
    ...returnBlockers(observed),
    ...users.filter((each) => "code" in each),
    ...(await reconcilerBlockers(session, [
      ...claims,
      ...stopped,
      ...(set && stopped.length === 0 ? [set] : []),
    ])),
    ...refused,
  ];
  return { blockers: distinctBlockers(blockers), workloads: distinct(stopped.map(nameOf)) };
}

export async function assessJournalled(
  session: MoveSession,
  goal: Goal,
  observed: ObservedMove,
): Promise<MoveProposal> {
  const { journal } = observed;
  const { state, target } = journal;
  const base = proposalFor(target, { draft: journal, volumes: volumesIn(observed) });
  if (goal === "rollback") return { ...base, ...(await assessRollback(session, observed)) };
  if (goal === "commit") {
    const isDue = state === "moved" || state === "committing";
    if (!isDue) return { ...base, blockers: [unfinished(journal)] };
    const refused = await commitRefusals(session, observed);
    return { ...base, blockers: [...commitBlockers(observed), ...refused] };
  }
  const notes = [state === "moved" ? "it has been moved already" : RESUMED];
  const workloads = state === "moved" ? [] : journal.workloads;
  return {
    ...base,
    notes,
    workloads,
    blockers: state === "reverting" ? [] : otherRequest(journal, session.options.request),
  };
}

function journalLost(volume: Volume): Blocker {
  return blocker(
    "no-journal",
    `${describe(volume)} is part of a move whose journal is not under this name`,
    `see stowage move status, with the right --journal-namespace. If the journal is gone, the volume's own reclaim policy was ${ownPolicyOf(volume)}: kubectl annotate pv ${volume.metadata.name} ${MOVE_MARK}-`,
  );
}

/** Only the volumes still show whether there was a move, and whether it was committed. */
export async function assessWithoutJournal(
  session: MoveSession,
  cluster: ClusterContext,
  goal: Goal,
  target: MoveTarget,
): Promise<MoveProposal> {
  const { view } = cluster;
  const set = await readSet(session.reader, target);
  const claims =
    target.kind === "StatefulSet"
      ? set?.spec.volumeClaimTemplates?.flatMap((template) =>
          claimsOfTemplate(cluster, set, template),
        )
      : [claimAt(view, target) ?? []].flat();
  const renamed = [...view.list("PersistentVolume")].filter(
    (each) => claimIdOf(each) && annotationOf(each, LAST_MOVE)?.endsWith(` ${targetWord(target)}`),
  );
  const volumes = [...(claims ?? []).flatMap((claim) => volumeOf(view, claim) ?? []), ...renamed];
  if (!set && !claims?.length && volumes.length === 0) throw notFound(target);
  const marked = volumes.find((each) => annotationOf(each, MOVE_MARK) !== undefined);
  if (marked) return proposalFor(target, { blockers: [journalLost(marked)] });
  const [last] = volumes.flatMap((each) => annotationOf(each, LAST_MOVE) ?? []);
  if (goal !== "rollback" || !last)
    return proposalFor(target, { notes: ["it has no journal, and nothing is to be done"] });
  const message = last.startsWith("grow")
    ? "it has grown in place, which cannot be rolled back"
    : "its move has been committed";
  return proposalFor(target, {
    blockers: [blocker("no-journal", message, "start a new move, to the old size, class or name")],
  });
}
