import { UsageError } from "../../model/errors.ts";
import { describe } from "../../model/keys.ts";
import type { KubeObject } from "../../model/objects.ts";

export type CommandName = "migrate" | "move";

export type BlockerCode =
  | "api-error"
  | "attached"
  | "cannot-convert"
  | "cannot-stop"
  | "claim-deleted"
  | "copy-failed"
  | "does-not-fit"
  | "exists"
  | "in-use"
  | "managed"
  | "missing-rights"
  | "no-class"
  | "no-driver"
  | "no-journal"
  | "no-node"
  | "not-started"
  | "owned"
  | "pod-security"
  | "quota"
  | "recreated"
  | "rehearsal-failed"
  | "rejected"
  | "resizing"
  | "shared-storage"
  | "target-not-empty"
  | "terminating"
  | "timed-out"
  | "unbound"
  | "unfinished"
  | "wrong-source";

/** Why a volume or a claim is left as it is. */
export interface Blocker {
  readonly code: BlockerCode;
  readonly message: string;
  readonly fix: string;
}

export function blocker(code: BlockerCode, message: string, fix: string): Blocker {
  return { code, message, fix };
}

/** A request that fails for good ends only this work, so that other work is not left half done. */
export async function orBlockers<T>(
  work: Promise<T>,
  command: CommandName,
): Promise<T | readonly Blocker[]> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const fix = `fix the cause, then run the command again or run stowage ${command} rollback`;
    return [blocker("api-error", error.message, fix)];
  }
}

export function notStarted(noun: string): Blocker {
  const message = `the run stopped before it reached this ${noun}`;
  return blocker("not-started", message, "run the command again");
}

export const WAIT_FIX = "see why with kubectl describe, or allow longer with --timeout";

export function terminating(object: KubeObject): Blocker {
  return blocker("terminating", `${describe(object)} is being deleted`, "let the deletion finish");
}
