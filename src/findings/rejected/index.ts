import { describe, idOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { KubeObject, StatefulSet } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { requestOf } from "../../model/storage.ts";
import type { Refused } from "../../rules/admission/admit.ts";
import { usersOf } from "../../rules/indexes.ts";
import { claimsFor, ordinalsOf } from "../../rules/workloads/stateful-set.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { whyTemplatesNotMovable } from "../move-command.ts";
import { claimOrigin, fieldOf, keysOf, podOrigin } from "../origin.ts";
import { kubectl, patchCommand, type Prose } from "../words.ts";
import { byMove } from "./by-move.ts";

const MAX_COMMANDS = 3;

/** An object that the API server refused. `owner` is the one whose template it came from. */
export interface RejectedObject {
  readonly object: KubeObject;
  readonly stored?: KubeObject;
  readonly owner?: KubeObject;
  readonly verdict: Refused;
}

function growthCommands(
  set: StatefulSet,
  stored: StatefulSet,
  { release }: CheckContext,
): string[] {
  const { start, end } = ordinalsOf(stored, release);
  const commands: string[] = [];
  for (let ordinal = start; ordinal < end && commands.length <= MAX_COMMANDS; ordinal++) {
    const sizes = new Map(
      claimsFor(stored, ordinal).map((claim) => [claim.metadata.name, bytesOf(requestOf(claim))]),
    );
    for (const claim of claimsFor(set, ordinal)) {
      const storage = String(requestOf(claim));
      if (bytesOf(storage) > (sizes.get(claim.metadata.name) ?? bytesOf(storage)))
        commands.push(patchCommand(claim, { spec: { resources: { requests: { storage } } } }));
    }
  }
  return commands.length > MAX_COMMANDS
    ? [...commands.slice(0, MAX_COMMANDS), "  # and so on, for each replica"]
    : commands;
}

function templateFix(set: StatefulSet, stored: StatefulSet, context: CheckContext): Prose {
  const growth = growthCommands(set, stored, context);
  const moves = byMove(set, stored, context);
  if (moves && (growth.length === 0 || whyTemplatesNotMovable(stored, set))) return moves;
  return [
    moves,
    moves
      ? "Or, if only the size grows, by hand and in this order:"
      : "claim templates cannot be edited. In this order:",
    growth.length > 0
      ? "1. Resize the claims (their class must allow expansion):"
      : "1. Resize the claims, if they are to grow. Other changes reach only new claims.",
    ...growth,
    "2. Delete the StatefulSet, leaving its pods and claims:",
    kubectl("delete", stored, "--cascade=orphan"),
    "3. Apply the new manifest.",
  ];
}

export const rejected = defineFinding({
  code: "rejected",
  severity: "error",
  title: "The API server refuses the object",
  describe({ object, stored, owner, verdict }: RejectedObject, context: CheckContext): Details {
    const { view } = context;
    const field = verdict.problems[0]?.field;
    const isTemplateChange = verdict.problems.some(
      (each) => each.reason === "immutable" && each.field?.includes("volumeClaimTemplates"),
    );
    const isStorageChange = verdict.problems.some(
      ({ reason }) => reason === "immutable" || reason === "resize",
    );
    const fixes = [...new Set(verdict.problems.flatMap(({ fix }) => fix ?? []))];
    const isClaim = is("PersistentVolumeClaim", object);
    const origin =
      owner &&
      (isClaim
        ? claimOrigin(view, object, field ?? "spec")
        : is("Pod", object) && podOrigin(view, object));
    const waiting = isClaim && !stored ? usersOf(view, idOf(object)) : [];
    return {
      at: origin || fieldOf(object, field),
      stuck: waiting,
      related: keysOf(object, owner),
      message: `${verdict.problems[0]?.reason === "ownership" ? "Helm" : "the API server"} refuses ${describe(object)}${owner ? `, made by ${describe(owner)}` : ""}`,
      cause: verdict.message.trim(),
      fix:
        isTemplateChange && stored && is("StatefulSet", object) && is("StatefulSet", stored)
          ? templateFix(object, stored, context)
          : [
              fixes.join("; ") || `correct ${field ?? "the object"}`,
              isStorageChange && stored && byMove(object, stored, context),
            ],
    };
  },
});
