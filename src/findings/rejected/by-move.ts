import { is } from "../../model/kinds.ts";
import type { Claim, ClaimSpec, KubeObject, StatefulSet } from "../../model/objects.ts";
import { isBound, withSize } from "../../model/storage.ts";
import { admit } from "../../rules/admission/admit.ts";
import type { CheckContext } from "../finding.ts";
import {
  moveCommand,
  sameTemplateIn,
  storageChanges,
  storageFlags,
  templateFlags,
  whyNotMovable,
  whyTemplatesNotMovable,
} from "../move-command.ts";
import { kubectl, type Prose } from "../words.ts";

/** A claim's or a template's spec as the command leaves it. A selector does not follow to another class. */
function movedSpec(old: ClaimSpec = {}, wanted?: ClaimSpec): ClaimSpec {
  const { size, ...others } = storageChanges(old, wanted);
  const selector = others.storageClassName === undefined ? old.selector : undefined;
  return { ...(size ? withSize(old, size) : old), ...others, selector };
}

function movedSet(stored: StatefulSet, set: StatefulSet): StatefulSet {
  const volumeClaimTemplates = stored.spec.volumeClaimTemplates?.map((old) => ({
    ...old,
    spec: movedSpec(old.spec, sameTemplateIn(set, old)?.spec),
  }));
  return { ...stored, spec: { ...stored.spec, volumeClaimTemplates } };
}

function setMoves(set: StatefulSet, stored: StatefulSet, context: CheckContext): Prose {
  const why = whyTemplatesNotMovable(stored, set);
  if (why)
    return [
      "undo the change to the claim template, or create a StatefulSet of another name and copy the data to its claims by hand.",
      why,
    ];
  const commands = templateFlags(stored, set).map((flags) => `  ${moveCommand([stored], flags)}`);
  if (commands.length === 0) return undefined;
  const isEnough = admit({ ...set }, movedSet(stored, set), context).kind !== "refused";
  return [
    "claim templates cannot be edited. Before you apply this, change the claims and the template:",
    commands,
    commands.length > 1 && "If one of these copies data, commit it before you run the next.",
    !isEnough && [
      "Other fields that cannot be edited change too, so then delete the StatefulSet, leaving its pods and claims:",
      kubectl("delete", stored, "--cascade=orphan"),
    ],
  ];
}

function claimMove(claim: Claim, stored: Claim, context: CheckContext): Prose {
  const why = whyNotMovable(stored.spec, claim.spec);
  const flags = storageFlags(stored.spec, claim.spec);
  if (why || flags.length === 0) return why;
  const moved: Claim = { ...stored, spec: movedSpec(stored.spec, claim.spec) };
  const verdict = admit({ ...moved, spec: { ...moved.spec, ...claim.spec } }, moved, context);
  const left =
    verdict.kind === "refused" && verdict.problems.find(({ reason }) => reason === "immutable");
  return left
    ? `\`stowage move\` can change the size, class and access modes, but not ${left.field}.`
    : [
        "To make the change with the data, run this before you apply it:",
        `  ${moveCommand([stored], flags)}`,
      ];
}

/** How `stowage move` makes a refused change of size, class or access modes, or why it cannot. Undefined for any other change. */
export function byMove(object: KubeObject, stored: KubeObject, context: CheckContext): Prose {
  if (is("StatefulSet", object) && is("StatefulSet", stored))
    return setMoves(object, stored, context);
  return is("PersistentVolumeClaim", object) &&
    is("PersistentVolumeClaim", stored) &&
    isBound(stored)
    ? claimMove(object, stored, context)
    : undefined;
}
