// Calls whose deadline passes while the driver is working on them.
import { setTimeout as sleep } from "node:timers/promises";
import type { DriverCheck } from "../check.ts";
import {
  attaching,
  cycle,
  make,
  nodeCallPairs,
  type Operation,
  type CallPair,
  callPairs,
  undo,
} from "../call-pairs.ts";
import { Inconclusive, inProgress, type CallSide, type TestCase } from "../test-case.ts";
import type { SpecLevel } from "../report.ts";

/** Where a call is cut, as fractions of the time that it usually takes. */
const fractions = [0.6, 0.3];
const MIN_WAIT_MS = 30;
const MAX_WAIT_MS = 30_000;

/** What follows a cut. `waitForEnd` waits until the call that was cut has probably ended in the driver. */
type FollowUp = (
  test: TestCase,
  operation: Operation,
  waitForEnd: () => Promise<void>,
) => Promise<void>;

async function cutThen(
  test: TestCase,
  pair: CallPair,
  side: CallSide,
  followUp: FollowUp,
): Promise<void> {
  const next = await pair.prepare(test);
  const earlier = test.calls.length;
  await cycle(test, next);
  const method = pair.methods[side];
  const usualMs = test.calls.slice(earlier).find((call) => call.method === method)?.durationMs ?? 0;
  const waitForEnd = (): Promise<void> =>
    sleep(Math.min(Math.max(2 * usualMs, MIN_WAIT_MS), MAX_WAIT_MS));
  let wasCut = false;
  // The last try, with the shortest deadline there is, is for a driver that met the other deadlines.
  for (const fraction of [...fractions, 0]) {
    if (fraction === 0 && wasCut) break;
    const operation = await next();
    if (side === "undo") await make(test, operation);
    const deadlineMs = Math.max(1, Math.round(fraction * usualMs));
    if (inProgress(await test.send(operation[side], deadlineMs))) wasCut = true;
    await followUp(test, operation, waitForEnd);
  }
  await cycle(test, next);
  if (!wasCut)
    throw new Inconclusive(`${method} ends within a millisecond, before it can be cut off`);
}

const WHEN = "after a call that was cut off";

function makeAgain(level: SpecLevel): FollowUp {
  return async (test, operation, waitForEnd) => {
    await test.expectOk(operation.make, WHEN, level);
    await waitForEnd();
    await operation.requireMade();
    await undo(test, operation);
  };
}

const undoNow: FollowUp = async (test, operation, waitForEnd) => {
  await test.expectOk(operation.undo, WHEN);
  await waitForEnd();
  await operation.requireUndone();
};

function cutCheck(
  prefix: string,
  pair: CallPair,
  side: CallSide,
  next: string,
  followUp: FollowUp,
): DriverCheck {
  return {
    name: `${prefix}-${pair.names[side]}`,
    title: `${pair.methods[side]} is cut off, then ${next}`,
    needs: pair.needs,
    run: (test) => cutThen(test, pair, side, followUp),
  };
}

export const deadlineChecks: readonly DriverCheck[] = [
  ...callPairs.flatMap((pair) => [
    cutCheck("cut", pair, "make", "repeated", makeAgain("MUST")),
    cutCheck("cut", pair, "undo", "repeated", undoNow),
  ]),
  ...[attaching, ...nodeCallPairs].map((pair) =>
    cutCheck("undo-cut", pair, "make", "undone", undoNow),
  ),
  ...nodeCallPairs.map((pair) =>
    cutCheck("redo-cut", pair, "undo", "the volume is wanted again", makeAgain("SHOULD")),
  ),
];
