import { Client } from "../../io/api/client.ts";
import type { Transport } from "../../io/api/connection.ts";
import { notStarted, orBlockers } from "../journalled/blocker.ts";
import { type Hooks, openSession, type Verb } from "../journalled/session.ts";
import { execute, type MoveResult } from "./execute.ts";
import { observe } from "./observe.ts";
import { type MoveProposal, willRun } from "./proposal.ts";
import { propose, readClusterContext, unreadableProposal } from "./propose.ts";
import {
  finalEntry,
  type MoveEntry,
  type MoveReport,
  proposedEntry,
  statusEntry,
} from "./report.ts";
import { type MoveOptions, type MoveSession, targetWord } from "./request.ts";
import { assessWithoutJournal } from "./resume.ts";
import { type SelectedTarget, selectTargets } from "./select.ts";

async function statusOf(session: MoveSession, selected: SelectedTarget): Promise<MoveEntry> {
  const observed = selected.journal && (await observe(session.reader, selected.journal));
  if (observed) return statusEntry(observed);
  const cluster = await readClusterContext(session, [selected]);
  return proposedEntry(
    await assessWithoutJournal(session, cluster, "commit", selected.target),
    "commit",
  );
}

/** Runs one of the five commands, on one target after another. Only a confirmed one ever gets a writer. */
export async function move(
  command: Verb,
  transport: Transport,
  options: MoveOptions,
  { progress, confirm }: Hooks<MoveReport>,
): Promise<MoveReport> {
  const session = await openSession(command, transport, options, progress);
  const reportOf = (moves: MoveEntry[]) => ({ schemaVersion: 1, command, moves }) as const;
  const selected = await selectTargets(session);
  if (command === "status")
    return reportOf(await Promise.all(selected.map((each) => statusOf(session, each))));
  const goal = command === "plan" ? "apply" : command;
  const previewOf = (all: readonly MoveProposal[]) =>
    reportOf(all.map((each) => proposedEntry(each, goal)));
  const cluster = await readClusterContext(session, selected).catch((error: unknown) =>
    selected.map((each) => unreadableProposal(error, each)),
  );
  if (Array.isArray(cluster)) return previewOf(cluster);
  const proposals = await propose(session, cluster, goal, selected);
  const runnable = proposals.filter(willRun);
  progress.stop();
  if (command === "plan" || runnable.length === 0) return previewOf(proposals);
  const signal = await confirm(previewOf(proposals), runnable.length);
  const writing = { ...session, transport, writer: new Client(transport), cluster, signal };
  const results = new Map<MoveProposal, MoveResult>();
  let hasFailed = false;
  for (const proposal of runnable) {
    const outcome: MoveResult | MoveResult["blockers"] =
      hasFailed || signal.aborted
        ? [notStarted("move")]
        : await orBlockers(execute(writing, goal, proposal), "move");
    const result: MoveResult = "blockers" in outcome ? outcome : { blockers: outcome };
    // Whatever stopped one apply would stop the next too, after its workload was stopped.
    hasFailed ||= goal === "apply" && result.blockers.length > 0;
    results.set(proposal, result);
    progress.log(
      `[${results.size}/${runnable.length}] ${targetWord(proposal.target)}: ${result.blockers[0]?.code ?? "done"}`,
    );
  }
  return reportOf(proposals.map((each) => finalEntry(each, goal, results.get(each))));
}
