import type { UnappliedChange } from "../../ecosystem/operators/change.ts";
import { operatorOf } from "../../ecosystem/operators/resources.ts";
import { describe, keyOf } from "../../model/keys.ts";
import type { KubeObject } from "../../model/objects.ts";
import { defineFinding, type Details } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { patchCommand } from "../words.ts";

/** How to take back a change that an operator does not make, and what to do instead. */
export function undoAdvice({ field, was, advice }: UnappliedChange): string {
  const isShown = typeof was === "string" || typeof was === "number";
  const undo = isShown ? `set ${field} back to ${was}.` : `leave ${field} as it was.`;
  return advice ? `${undo} ${advice}` : undo;
}

export const changeNotApplied = defineFinding({
  code: "change-not-applied",
  severity: "warning",
  otherSeverity: "error if the operator stops there",
  title: "The operator does not apply the change to its claims",
  breaks: "nothing",
  describe(change: UnappliedChange, resource: KubeObject): Details {
    const { kind, field, because, claims, growTo: storage } = change;
    const isIgnored = kind.endsWith("ignored");
    const byHand = isIgnored && storage !== undefined;
    return {
      severity: isIgnored ? "warning" : "error",
      at: fieldOf(resource, field),
      related: claims.map(keyOf),
      message: `${operatorOf(resource)?.name} ${isIgnored ? "ignores" : "gets stuck on"} the change to ${field} of ${describe(resource)}`,
      cause: because,
      fix: [
        undoAdvice(change),
        byHand && "Or grow the claims yourself, if their class allows expansion:",
      ],
      forEach:
        byHand &&
        claims.map((claim) =>
          patchCommand(claim, { spec: { resources: { requests: { storage } } } }),
        ),
    };
  },
});
