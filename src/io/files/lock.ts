import { setTimeout as sleep } from "node:timers/promises";
import { lock } from "proper-lockfile";
import type { Reserve } from "./reserve.ts";
import { ignoreErrors } from "./errors.ts";

/** How long the lock of a killed process stays valid. The next one waits a little longer. */
const STALE_MS = 4000;
const RETRY_MS = 100;

export interface FileLock {
  /** False once it has been released, or another process has taken it as stale. */
  isHeld(): boolean;
  release(): Promise<void>;
}

/** Locks a file. Resolves to undefined if another process has the lock. */
export async function lockFile(path: string, reserve: Reserve): Promise<FileLock | undefined> {
  let isHeld = true;
  const onCompromised = (): void => void (isHeld = false);
  const take = (): ReturnType<typeof lock> =>
    lock(path, { realpath: false, stale: STALE_MS, update: 1000, onCompromised });
  // The library's own retries would also retry when the disk is full.
  for (let waitedMs = 0; waitedMs <= STALE_MS + 2000; waitedMs += RETRY_MS) {
    const unlock = await ignoreErrors(["ELOCKED"], reserve.withSpace(take));
    if (unlock) {
      const release = async (): Promise<void> => {
        if (!isHeld) return;
        isHeld = false;
        await unlock().then(() => reserve.refill());
      };
      return { isHeld: () => isHeld, release };
    }
    await sleep(RETRY_MS);
  }
  return undefined;
}
