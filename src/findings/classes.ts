// What the findings about StorageClasses share.
import { requesterOf } from "../ecosystem/operators/resources.ts";
import { describe, idOf } from "../model/keys.ts";
import { annotationOf } from "../model/metadata.ts";
import { annotation } from "../model/names.ts";
import type { Claim, Volume } from "../model/objects.ts";
import { classNameOf } from "../model/storage.ts";
import { listed } from "../model/text.ts";
import { index, listKnown, type View } from "../model/view.ts";
import type { CheckContext, FieldRef } from "./finding.ts";
import { claimOrigin } from "./origin.ts";
import { MAX_NEAR_VOLUMES, nearVolumes } from "./reasons/volumes.ts";
import { kubectl, type Prose } from "./words.ts";

const MAX_LISTED = 8;

export const claimsOfClass = index("PersistentVolumeClaim", (claim) => [classNameOf(claim)]);

export function classNames(view: View): string[] {
  return listKnown(view, "StorageClass").map(idOf);
}

export function classesText(view: View): string {
  const names = classNames(view);
  if (names.length > 0) return `The classes are: ${listed(names, MAX_LISTED)}.`;
  return view.coverage("StorageClass") === "unknown"
    ? "The input shows no classes."
    : "There are no classes.";
}

/** The command that marks a class as the default, or unmarks it. */
export function markDefaultCommand(
  name: string,
  value: "true" | "false",
  key: string = annotation.defaultClass,
): string {
  return kubectl("annotate", `storageclass/${name}`, `${key}=${value}`, "--overwrite");
}

/** Free volumes that only their class keeps from the claim. */
export function volumesFittingExceptClass(claim: Claim, context: CheckContext): Volume[] {
  return nearVolumes(claim, context, MAX_NEAR_VOLUMES)
    .filter(({ mismatches }) => mismatches.join() === "class")
    .map(({ volume }) => volume);
}

export function wrongClassText(claim: Claim, context: CheckContext): Prose {
  const [volume] = volumesFittingExceptClass(claim, context);
  const name = volume && classNameOf(volume);
  return (
    volume &&
    `The free ${describe(volume)} would fit, but has ${name ? `the class "${name}"` : "no class"}.`
  );
}

/** One finding for each missing class. New claims and stored ones are reported separately. */
export function classOrigin(claim: Claim, context: CheckContext): FieldRef {
  const isByAnnotation = annotationOf(claim, annotation.betaClass) !== undefined;
  const field = isByAnnotation
    ? `metadata.annotations[${annotation.betaClass}]`
    : "spec.storageClassName";
  const isStored = context.stored("PersistentVolumeClaim", idOf(claim)) !== undefined;
  return { ...claimOrigin(context.view, claim, field), group: `${isStored} ${classNameOf(claim)}` };
}

/** What the user calls a claim's `storageClassName`: an operator may have its own field for it. */
export function classFieldOf(claim: Claim, view: View): string {
  return requesterOf(view, claim)?.group.fields.class ?? "storageClassName";
}
