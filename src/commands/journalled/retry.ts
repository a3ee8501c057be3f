import { setTimeout as sleep } from "node:timers/promises";
import { hasStatus, isTransient } from "../../io/api/errors.ts";

const MAX_TRIES = 10;

/** Whether a write failed because its object had changed, or got no answer and may have succeeded. */
export function isRetryable(error: unknown): boolean {
  return hasStatus(error, 404, 409) || isTransient(error);
}

/** Waits longer each time, up to a second. */
export function backOff(earlierPauses: number): Promise<void> {
  return sleep(Math.min(10 * 2 ** earlierPauses, 1000));
}

/** Repeats a read and the write that depends on it until the result is known. */
export async function withRetries<T>(attempt: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isRetryable(error) || tries === MAX_TRIES) throw error;
      await backOff(tries);
    }
  }
}
