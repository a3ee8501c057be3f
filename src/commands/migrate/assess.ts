import { isDeleting } from "../../model/metadata.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { shellWord } from "../../model/text.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { nextBeginStep } from "./begin.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { claimDeleted, journalLost } from "./blocker.ts";
import type { ListCache } from "../journalled/list-cache.ts";
import {
  allUsageBlockers,
  bindingBlockers,
  managedBlockers,
  podsUsing,
  refusalOf,
} from "../journalled/checks.ts";
import { claimBlockers, placementBlockers } from "./checks.ts";
import { type Converter, handleBlockers, isInTree } from "./converter.ts";
import { hasAnyMark, hasSourceOf, replacement } from "./volumes.ts";
import {
  type WorkloadName,
  distinct,
  nameOf,
  type Scalable,
  workloadsOf,
} from "../journalled/workloads.ts";
import type { Journal } from "./journal.ts";
import type { MigrateSession } from "./session.ts";
import type { Goal } from "../journalled/session.ts";
import { isLive, isOurs } from "./observed.ts";
import type { SelectedVolume } from "./select.ts";
import { unfinishedWork } from "../journalled/marks.ts";

/** What a command would do with one volume. */
export interface Proposal {
  readonly selected: SelectedVolume;
  /**
   * `start` runs only if nothing blocks it. `resume` runs as far as it safely can even if blocked:
   * its blockers only forbid deleting the volume. `refuse` never runs.
   */
  readonly work: "none" | "start" | "resume" | "refuse";
  readonly blockers: readonly Blocker[];
  /** The volume that takes its place. */
  readonly after?: Volume;
  readonly notes: readonly string[];
  /** To be scaled down. */
  readonly workloads: readonly WorkloadName[];
}

/** What is needed to work out what a command would do. */
export interface PlanningSession extends MigrateSession {
  readonly goal: Goal;
  readonly lists: ListCache;
  readonly convert: Converter;
}

export function proposal(
  selected: SelectedVolume,
  work: Proposal["work"],
  ...blockers: Blocker[]
): Proposal {
  return { selected, work, blockers, notes: [], workloads: [] };
}

export function willRun({ work, blockers }: Proposal): boolean {
  return work === "resume" || (work === "start" && blockers.length === 0);
}

async function ownersToStop(
  session: PlanningSession,
  claim: Claim,
): Promise<(Scalable | Blocker)[]> {
  const pods = session.options.stopWorkloads ? await podsUsing(session.lists, claim) : [];
  return workloadsOf(session.reader, pods, claim);
}

async function dryRunBlockers({ dryRun }: MigrateSession, after: Volume): Promise<Blocker[]> {
  const volume = replacement(after, "dry-run");
  const error = await refusalOf(dryRun.create(resourceOf("PersistentVolume"), volume));
  if (!error) return [];
  const message = `the API server would refuse the new volume: ${error}`;
  return [blocker("rejected", message, "fix the volume, or the policy that refuses it")];
}

/** Runs every check that must pass before `volume` is replaced by `after`. */
async function checkReplacement(
  session: PlanningSession,
  { stopped }: SelectedVolume,
  [volume, claim, after]: [Volume, Claim, Volume],
): Promise<Pick<Proposal, "blockers" | "workloads">> {
  const [owners, usage, ...newVolumeBlockers] = await Promise.all([
    ownersToStop(session, claim),
    allUsageBlockers(session.lists, volume, claim),
    placementBlockers(session.lists, after),
    dryRunBlockers(session, after),
    handleBlockers(session.lists, after, session.options.set),
  ]);
  const workloads = owners.filter((owner) => "kind" in owner);
  const willBeFree = owners.length + stopped.length > 0;
  const blockers = [
    ...claimBlockers(volume, claim),
    ...owners.filter((owner) => "code" in owner),
    ...(willBeFree ? [] : usage),
  ];
  // A terminating volume cannot be kept, so only its use is a reason to wait.
  if (!isDeleting(volume)) {
    blockers.push(...newVolumeBlockers.flat());
    if (!session.options.reconcilersPaused)
      blockers.push(...managedBlockers([volume, claim, ...workloads]));
  }
  return { blockers, workloads: distinct(workloads.map(nameOf)) };
}

function refuseWithoutJournal(selected: SelectedVolume, message: string, fix: string): Proposal {
  return proposal(selected, "refuse", blocker("no-journal", message, fix));
}

async function assessNew(
  session: PlanningSession,
  selected: SelectedVolume,
  volume: Volume,
): Promise<Proposal> {
  const { goal, convert } = session;
  const { claim, name } = selected;
  if (hasAnyMark(volume)) return proposal(selected, "refuse", journalLost(name));
  if (goal === "rollback" && volume.spec.csi) {
    const fix = "stowage translate --to in-tree writes an in-tree manifest of it";
    const message = "it has no journal: it was committed, or never converted";
    return refuseWithoutJournal(selected, message, fix);
  }
  if (goal === "rollback" || !isInTree(volume)) return proposal(selected, "none");
  if (goal === "commit") {
    const fix = `run stowage migrate apply ${shellWord(name)}`;
    return refuseWithoutJournal(selected, "it has not been converted", fix);
  }
  const result = convert(volume);
  const fix =
    "wait until it is Bound; or set it to Retain, and replace it with the output of stowage translate";
  const unbound = [...unfinishedWork(volume), ...bindingBlockers(volume, claim, fix)];
  if ("code" in result) return proposal(selected, "start", result, ...unbound);
  const { converted: after, notes } = result;
  const base = { ...proposal(selected, "start", ...unbound), after, notes };
  if (!claim || unbound.length > 0) return base;
  return { ...base, ...(await checkReplacement(session, selected, [volume, claim, after])) };
}

async function assessWithJournal(
  session: PlanningSession,
  selected: SelectedVolume,
  journal: Journal,
): Promise<Proposal> {
  const { goal, options } = session;
  const { volume, claim, stopped } = selected;
  const step = nextBeginStep({ journal, volume, claim }, goal, options.reconcilersPaused);
  if (step.kind === "stop") return proposal(selected, "refuse", ...step.blockers);
  const isConverted = journal.state === "converted";
  if (goal === "commit") return proposal(selected, isConverted ? "start" : "resume");
  const isFinished = step.kind === "done" && journal.state !== "converting" && stopped.length === 0;
  if (goal === "apply" && isFinished) return proposal(selected, "none");
  const after = goal === "apply" ? journal.converted : journal.original;
  const isIntact = isConverted && volume && isOurs(volume, journal) && !isDeleting(volume);
  const work = goal === "rollback" && isIntact ? "start" : "resume";
  const base = { ...proposal(selected, work), after };
  if (!volume || (hasSourceOf(volume, after) && !isDeleting(volume))) return base;
  if (!isLive(claim))
    return { ...base, blockers: isDeleting(volume) ? [] : [claimDeleted(journal)] };
  return { ...base, ...(await checkReplacement(session, selected, [volume, claim, after])) };
}

/** Changes nothing. It runs once for the plan, and again just before the volume is touched. */
export async function assess(
  session: PlanningSession,
  selected: SelectedVolume,
): Promise<Proposal> {
  const { volume, journal } = selected;
  if (journal) return assessWithJournal(session, selected, journal);
  if (volume) return assessNew(session, selected, volume);
  return refuseWithoutJournal(selected, "the volume has been deleted", "leave it out");
}
