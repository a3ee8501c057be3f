import type { KubeObject, Pod } from "../../model/objects.ts";
import type { Client, MergePatch } from "../../io/api/client.ts";
import { resourceFor } from "../../io/api/resources.ts";
import { type Blocker, WAIT_FIX } from "../journalled/blocker.ts";
import type { ClaimMove, Copy, JournalData } from "./journal.ts";

/** A patch or a deletion succeeds only if its object has not changed since it was read. */
export type Write =
  | { readonly kind: "create" | "delete"; readonly object: KubeObject }
  | { readonly kind: "patch"; readonly object: KubeObject; readonly patch: MergePatch };

/** One thing to do next. */
export type MoveStep = (
  | Write
  | { readonly kind: "record"; readonly changes: Partial<JournalData> }
  | { readonly kind: "record-claim"; readonly move: ClaimMove }
  /** Creates the pod that writes. The first is recorded beforehand, so that any later one knows of it. */
  | { readonly kind: "start-copy"; readonly move: ClaimMove | undefined; readonly pod: Pod }
  | { readonly kind: "relay"; readonly sender: Pod; readonly receiver: Pod }
  | { readonly kind: "wait"; readonly text: string }
  | { readonly kind: "stop"; readonly blockers: readonly Blocker[] }
  | { readonly kind: "done" | "drop" }
) & {
  /** The step waits for someone else, and this is reported if that takes too long. */
  readonly timedOut?: Blocker;
};

/** Steps that do not depend on each other. None means that a part of the work is done. */
export type Steps = readonly MoveStep[];

/** The steps of the first part that has any. Each part may take the earlier ones as done. */
export function firstOf(...parts: readonly (() => Steps | false | undefined)[]): Steps {
  for (const part of parts) {
    const steps = part();
    if (steps && steps.length > 0) return steps;
  }
  return [];
}

export function create(object: KubeObject, timedOut?: Blocker): Steps {
  return [{ kind: "create", object, timedOut }];
}

export function patch(
  object: KubeObject,
  change: MergePatch | undefined,
  timedOut?: Blocker,
): Steps {
  return change ? [{ kind: "patch", object, patch: change, timedOut }] : [];
}

export function remove(object: KubeObject): Steps {
  return [{ kind: "delete", object }];
}

/** A StatefulSet's dependents are orphaned. */
export function send(client: Client, write: Write): Promise<unknown> {
  const { object } = write;
  const resource = resourceFor(object);
  if (write.kind === "patch") return client.patch(resource, object, write.patch);
  if (write.kind === "create") return client.create(resource, object);
  const propagationPolicy = object.kind === "StatefulSet" ? "Orphan" : undefined;
  return client.delete(resource, object, { propagationPolicy });
}

export function record(changes: Partial<JournalData>): Steps {
  return [{ kind: "record", changes }];
}

export function recordClaim(move: ClaimMove, changes: Partial<ClaimMove>): Steps {
  return [{ kind: "record-claim", move: { ...move, ...changes } }];
}

export function recordCopy(move: ClaimMove, changes: Partial<Copy>): Steps {
  return recordClaim(move, { copy: move.copy && { ...move.copy, ...changes } });
}

export function stop(...blockers: Blocker[]): Steps {
  return blockers.length > 0 ? [{ kind: "stop", blockers }] : [];
}

export function timedOut(what: string): Blocker {
  return { code: "timed-out", message: `gave up waiting for ${what}`, fix: WAIT_FIX };
}

/** `what` is as `claim shop/data to be bound`. */
export function waitFor(what: string, blocker = timedOut(what)): Steps {
  return [{ kind: "wait", text: `Waiting for ${what}`, timedOut: { ...blocker, fix: WAIT_FIX } }];
}
