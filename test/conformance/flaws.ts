// Ways to put a bug in front of the toy driver's calls.
import { setTimeout as sleep } from "node:timers/promises";
import { type Bug, refuse } from "./toy-driver.ts";

export type Row = [
  check: string,
  bug: string,
  status: "failed" | "warned",
  message: RegExp,
  make: () => Bug,
  settings?: object,
];

export const rawBlock = { usage: { volumeMode: "Block" }, sizeBytes: 2n ** 20n };

/** Long enough for a deadline to pass in the middle, on a busy machine too. */
export const SLOW_MS = 250;
export const pathOf = (request) => request.targetPath ?? request.stagingPath;
const subjectOf = (request) => request.name ?? request.snapshotId ?? request.volumeId;
const known = (toy, { name }) => [...toy.volumes.values()].find((each) => each.name === name);
export const failsIf = (method, code, applies): Bug => ({
  [method]: (call) => (applies(call) ? refuse(code) : call.sound()),
});
/** Answers OK where it should refuse. */
export const lenient = (method, reply = (_call) => ({})): Bug => ({
  [method]: (call) => call.sound().catch(() => reply(call)),
});
export const ignoresDifference = () =>
  lenient("CreateVolume", ({ toy, request }) => known(toy, request));
export const forgetsName = (method, applies): Bug => ({
  [method]: (call) => call.sound(applies(call) ? { name: `${Math.random()}` } : {}),
});
export const losesData = (method, applies = (_call) => true): Bug => ({
  [method]: async (call) => {
    const isHit = applies(call);
    const reply = await call.sound();
    if (isHit) call.toy.wipe(reply?.volumeId ?? call.request.volumeId);
    return reply;
  },
});

/** Refuses a call that comes straight after the same one. */
export function refusesRepeat(method): Bug {
  return failsIf(method, "INTERNAL", ({ toy }) => {
    const [last, before] = toy.requests.filter(([name]) => !name.startsWith("List")).reverse();
    const isRepeat = before?.[0] === method && subjectOf(before[1]) === subjectOf(last[1]);
    return isRepeat && !toy.hasRefused && (toy.hasRefused = true);
  });
}

/** Refuses `method` if the last `undoes` went wrong. */
export function refusesAfter(undoes, method, goesWrong): Bug {
  let wentWrong: unknown;
  return {
    async [undoes](call) {
      wentWrong = goesWrong(call);
      await wentWrong;
      return call.sound();
    },
    [method]: async ({ sound }) => ((await wentWrong) ? refuse("FAILED_PRECONDITION") : sound()),
  };
}

/** `onClash` handles a call that comes while its twin is being worked on. */
export function racy(method, onClash): Bug {
  let running = 0;
  return {
    async [method](call) {
      const clashes = running++ > 0;
      await sleep(SLOW_MS / 2);
      running--;
      return clashes ? onClash(call) : call.sound();
    },
  };
}

/** Is slow, and `after` handles a call that comes while one that was cut off is worked on. */
export function whenCut(method, after): Bug {
  let previous: AbortSignal | undefined;
  let isWorking = false;
  return {
    async [method](call) {
      if (isWorking && previous?.aborted) return after(call);
      [isWorking, previous] = [true, call.signal];
      await sleep(SLOW_MS);
      isWorking = false;
      return call.signal.aborted ? undefined : call.sound();
    },
  };
}

/** Takes no lock, so a call that was cut off still ends after the one that follows it. */
export function endsLate(method): Bug {
  return { [method]: ({ sound }) => sleep(SLOW_MS).then(() => sound()) };
}

/** Keeps in memory what it did, and needs that for `method`. */
export function forgetful(makes, method, onForgotten): Bug {
  let madeIn = 0;
  const remember = ({ sound, toy }) => ((madeIn = toy.restarts), sound());
  const recall = (call) => {
    const hasForgotten = madeIn !== call.toy.restarts;
    madeIn = call.toy.restarts;
    return hasForgotten ? onForgotten(call) : call.sound();
  };
  return { [makes]: remember, [method]: recall };
}

export const internal = () => refuse("INTERNAL");
export const renamed = ({ sound }) => sound({ name: `${Math.random()}` });
