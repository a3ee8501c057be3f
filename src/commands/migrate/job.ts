import { isDeleting } from "../../model/metadata.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { assess, type Proposal, willRun } from "./assess.ts";
import { nextBeginStep } from "./begin.ts";
import { type Blocker, WAIT_FIX } from "../journalled/blocker.ts";
import { journalLost } from "./blocker.ts";
import { allUsageBlockers, usageBlockers } from "../journalled/checks.ts";
import { claimBlockers } from "./checks.ts";
import { nextCloseStep } from "./close.ts";
import { asOriginal, hasAnyMark, hasSourceOf } from "./volumes.ts";
import { type WorkloadName, distinct } from "../journalled/workloads.ts";
import { type Journal, journals } from "./journal.ts";
import { type WritingSession, StateMachine } from "./machine.ts";
import { backOff } from "../journalled/retry.ts";
import type { RunResult } from "../journalled/rounds.ts";
import { isLive } from "./observed.ts";
import { done, record, type MigrationStep } from "./steps.ts";
import { readSelected } from "./select.ts";
import { nextSwapStep } from "./swap.ts";
import { Observer } from "./observer.ts";

const volumes = resourceOf("PersistentVolume");

const closedByAnotherRun: Blocker = {
  code: "unfinished",
  message: "its journal has gone, and the volume is not what this command asked for",
  fix: "run one command at a time; stowage migrate status shows where it stands",
};

function openJournal(
  { writer, options: { journalNamespace } }: WritingSession,
  { selected, after, workloads }: Proposal,
): Promise<Journal> {
  // Only a bound volume that converts is ever started.
  const { volume, claim } = selected as { volume: Volume; claim: Claim };
  const { namespace = "", name, uid = "" } = claim.metadata;
  return journals.open(writer, journalNamespace, {
    state: "converting",
    claim: { namespace, name, uid },
    original: asOriginal(volume),
    converted: after as Volume,
    volumeUid: volume.metadata.uid ?? "",
    isReplacing: false,
    workloads: [...workloads],
  });
}

/** A command's work on one volume, in phases. Its workloads are stopped and started between them. */
export class VolumeJob {
  readonly name: string;
  readonly #session: WritingSession;
  readonly #proposal: Proposal;
  readonly #observer: Observer;
  readonly #machine: StateMachine;
  #blockers: readonly Blocker[];

  private constructor(session: WritingSession, proposal: Proposal, journal: Journal) {
    this.name = proposal.selected.name;
    this.#session = session;
    this.#proposal = proposal;
    this.#observer = new Observer(session.reader, journal, proposal.selected.claim);
    this.#machine = new StateMachine(session, this.#observer, this.#checkReplace.bind(this));
    this.#blockers = proposal.blockers;
  }

  /** Checks the volume again and creates its journal if it has none, or returns its blockers. */
  static async open(
    session: WritingSession,
    name: string,
  ): Promise<VolumeJob | readonly Blocker[]> {
    const proposal = await assess(session, await readSelected(session, name));
    if (!willRun(proposal)) return proposal.blockers;
    const journal = proposal.selected.journal ?? (await openJournal(session, proposal));
    return new VolumeJob(session, proposal, journal);
  }

  get toStop(): readonly WorkloadName[] {
    return this.#blockers.length > 0 ? [] : this.#proposal.workloads;
  }

  get toStart(): readonly WorkloadName[] {
    return this.#observer.journal.workloads;
  }

  /** Sets the journal's state, and records in it the workloads that are about to stop. */
  begin(): Promise<RunResult> {
    const { goal, options } = this.#session;
    return this.#machine.run((observed): MigrationStep => {
      const step = nextBeginStep(observed, goal, options.reconcilersPaused);
      const recorded = observed.journal.workloads;
      const workloads = distinct([...recorded, ...this.toStop]);
      if (step.kind !== "done") return step;
      return workloads.length > recorded.length ? record({ workloads }) : done;
    });
  }

  /** Waits for pods to go and disks to detach. Those that remain become blockers. */
  async waitUntilUnused(): Promise<void> {
    const { reader, options, lists, signal } = this.#session;
    const { selected, after } = this.#proposal;
    if (!after || this.#blockers.length > 0 || this.toStop.length + selected.stopped.length === 0)
      return;
    const deadlineMs = Date.now() + options.timeout;
    for (let pauses = 0; ; pauses++) {
      const volume = await reader.get(volumes, selected);
      const isReplaced = !volume || (hasSourceOf(volume, after) && !isDeleting(volume));
      const usage = isReplaced ? [] : await allUsageBlockers(lists, volume, selected.claim);
      this.#blockers = usage.map((blocker) => ({ ...blocker, fix: WAIT_FIX }));
      if (usage.length === 0 || signal.aborted || Date.now() > deadlineMs) return;
      await backOff(pauses);
    }
  }

  async swap(): Promise<RunResult> {
    const { goal } = this.#session;
    if (goal === "commit") return "done";
    return this.#machine.run((observed) =>
      nextSwapStep(observed, goal === "apply" ? "converting" : "reverting"),
    );
  }

  async close(): Promise<RunResult> {
    const { goal } = this.#session;
    if (goal === "apply") return "done";
    return this.#machine.run((observed) =>
      nextCloseStep(observed, goal === "commit" ? "committing" : "reverted"),
    );
  }

  /** Once the journal has gone, only the volume shows whether it was committed or rolled back. */
  async checkClosed(): Promise<readonly Blocker[]> {
    const { goal, reader } = this.#session;
    const volume = await reader.get(volumes, { name: this.name });
    if (volume && hasAnyMark(volume)) return [journalLost(this.name)];
    return volume && Boolean(volume.spec.csi) !== (goal === "rollback") ? [] : [closedByAnotherRun];
  }

  async #checkReplace(volume: Volume, claim: Claim | undefined): Promise<Blocker[]> {
    if (!isDeleting(volume) && this.#blockers.length > 0) return [...this.#blockers];
    const usage = await usageBlockers(this.#session.lists, volume, claim);
    return [...(isLive(claim) ? claimBlockers(volume, claim) : []), ...usage];
  }
}
