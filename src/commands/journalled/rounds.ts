import { isTransient } from "../../io/api/errors.ts";
import type { Blocker } from "./blocker.ts";
import { backOff, isRetryable } from "./retry.ts";

/** `closed`: the journal has gone, by this run or another. */
export type RunResult = "done" | "closed" | readonly Blocker[];

/** What to do about one reading of the cluster. */
export interface Round {
  /** Set if the next move is someone else's: what to report if it takes too long. Empty waits for ever. */
  readonly waitsFor?: readonly Blocker[];
  /** A result ends the run. */
  perform(): Promise<RunResult | void>;
}

interface Limits {
  readonly timeoutMs: number;
  /** Far more rounds of writes than the work takes. */
  readonly maxWrites: number;
}

const MAX_FAILURES = 20;

export const contended: Blocker = {
  code: "unfinished",
  message: "something else keeps changing the volumes, their claims or their workloads",
  fix: "pause whatever manages them, then run the command again",
};

/** Reads, decides and writes until there is a result. After a conflict or a lost reply it reads again. */
export async function runRounds(
  { timeoutMs, maxWrites }: Limits,
  nextRound: () => Promise<Round>,
): Promise<RunResult> {
  let deadlineMs: number | undefined;
  let [writes, waits, failures] = [0, 0, 0];
  while (writes < maxWrites) {
    const round = await nextRound();
    const { waitsFor } = round;
    if (!waitsFor) [writes, waits] = [writes + 1, 0];
    if (!waitsFor?.length) deadlineMs = undefined;
    else if (Date.now() > (deadlineMs ??= Date.now() + timeoutMs)) return waitsFor;
    try {
      const result = await round.perform();
      if (result) return result;
    } catch (error) {
      if (!isRetryable(error) || (isTransient(error) && ++failures === MAX_FAILURES)) throw error;
      if (isTransient(error)) await backOff(failures);
    }
    if (waitsFor) await backOff(waits++);
  }
  return [contended];
}
