import { mapLimited, PARALLEL_REQUESTS } from "../../io/api/parallel.ts";
import { type Proposal, willRun } from "./assess.ts";
import { type Blocker, type BlockerCode, notStarted, orBlockers } from "../journalled/blocker.ts";
import type { RunResult } from "../journalled/rounds.ts";
import { groupedByWorkload, workloadKeysOf } from "./groups.ts";
import { VolumeJob } from "./job.ts";
import type { WritingSession } from "./machine.ts";
import {
  describeWorkloadName,
  distinct,
  startWorkload,
  stopWorkload,
} from "../journalled/workloads.ts";
import { printable } from "../../model/text.ts";

/** By volume name, what stopped it. An empty list means that it reached the goal. */
type Results = ReadonlyMap<string, readonly Blocker[]>;

/** These stop the run, since the next volume would also fail half-way through. */
const fatalCodes = new Set<BlockerCode>(["api-error", "recreated", "timed-out", "wrong-source"]);

/** Takes volumes that share workloads through each phase together. One that has a result drops out. */
async function runBatch(session: WritingSession, names: readonly string[]): Promise<Results> {
  const results = new Map<string, readonly Blocker[]>();
  const jobs: VolumeJob[] = [];
  const active = (): VolumeJob[] => jobs.filter(({ name }) => !results.has(name));

  async function runPhase(phase: (job: VolumeJob) => Promise<RunResult>): Promise<void> {
    await mapLimited(active(), PARALLEL_REQUESTS, async (job) => {
      const result = await orBlockers(phase(job), "migrate");
      if (result === "done") return;
      results.set(
        job.name,
        result === "closed" ? await orBlockers(job.checkClosed(), "migrate") : result,
      );
    });
  }

  async function scale(direction: "down" | "up", affected: readonly VolumeJob[]): Promise<void> {
    const workloads = affected.flatMap((job) => (direction === "down" ? job.toStop : job.toStart));
    const write = direction === "down" ? stopWorkload : startWorkload;
    for (const workload of distinct(workloads)) {
      const what = describeWorkloadName(workload);
      session.progress.show(`Scaling ${what} ${direction}`);
      const failures = await orBlockers(write(session.reader, session.writer, workload), "migrate");
      for (const failure of failures ?? []) {
        const message = `${what} was not scaled ${direction}: ${failure.message}`;
        for (const { name } of affected)
          results.set(name, [...(results.get(name) ?? []), { ...failure, message }]);
      }
    }
  }

  await mapLimited(names, PARALLEL_REQUESTS, async (name) => {
    const opened = await orBlockers(VolumeJob.open(session, name), "migrate");
    if (opened instanceof VolumeJob) jobs.push(opened);
    else results.set(name, opened);
  });
  await runPhase((job) => job.begin());
  await scale("down", active());
  await runPhase((job) => job.waitUntilUnused().then(() => job.swap()));
  await scale("up", jobs);
  await runPhase((job) => job.close());
  for (const { name } of active()) results.set(name, []);
  return results;
}

/** Carries out a plan: first the volumes that need nothing scaled, in parallel, then one workload at a time. */
export async function execute(
  session: WritingSession,
  proposals: readonly Proposal[],
): Promise<Results> {
  const withoutStopping = { ...session, options: { ...session.options, stopWorkloads: false } };
  // What an earlier run left unfinished comes first.
  const rank = ({ work }: Proposal): number => (work === "resume" ? 0 : 1);
  const runnable = proposals.filter(willRun).toSorted((a, b) => rank(a) - rank(b));
  const results = new Map<string, readonly Blocker[]>();
  let hasFailed = false;

  const runGroup = async (group: readonly Proposal[]): Promise<void> => {
    const isResumed = group.some(({ work }) => work === "resume");
    const stopsWorkloads = group.some(({ workloads }) => workloads.length > 0);
    const names = group.map(({ selected }) => selected.name);
    const mayRun = isResumed || !(hasFailed || session.signal.aborted);
    const batch = mayRun
      ? await runBatch(stopsWorkloads ? session : withoutStopping, names)
      : undefined;
    for (const name of names) {
      const blockers = batch?.get(name) ?? [notStarted("volume")];
      hasFailed ||= !isResumed && blockers.some(({ code }) => fatalCodes.has(code));
      results.set(name, blockers);
      const result = blockers[0]?.code ?? "done";
      session.progress.log(`[${results.size}/${runnable.length}] ${printable(name)}: ${result}`);
    }
  };

  const independent = runnable.filter((each) => workloadKeysOf(each).length === 0);
  await mapLimited(independent, PARALLEL_REQUESTS, (each) => runGroup([each]));
  for (const group of groupedByWorkload(runnable)) await runGroup(group);
  return results;
}
