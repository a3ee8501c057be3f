import { annotationOf } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";

/** An annotation and the value that gives it its effect. */
export interface Mark {
  readonly annotation: string;
  readonly value: string;
}

export interface AnnotationCause {
  /** A clause that follows "because". */
  readonly because: string;
  /** The annotation's path, as `Source.locate` takes it. */
  readonly field?: string;
  /** What to remove to avoid it, if that is not the annotation. */
  readonly setting?: string;
}

/** The settings that make a deployer force an update, or write over the stored object. */
export interface Forcing {
  /** As the user wrote it: `--force`. */
  readonly force?: string;
  readonly replace?: string;
}

export type ApplyMethod =
  /** Created if absent, else merged into the stored object. */
  | { readonly kind: "patch" }
  | { readonly kind: "skip"; readonly because: string }
  /** The stored object is deleted, and the applied one created. */
  | ({ readonly kind: "recreate" } & AnnotationCause)
  /** Patched; re-created if the API server calls the patch invalid. */
  | ({ readonly kind: "recreate-if-refused" } & AnnotationCause)
  /** Written over the stored object, with no merge. */
  | ({ readonly kind: "replace" } & AnnotationCause);

/** What one deployer does differently from the others. */
export interface DeployerRules {
  readonly name: string;
  readonly keepMark?: Mark;
  /** Why an object that left the manifests stays in the cluster, if it does. */
  whyKept(previous: KubeObject, stored: KubeObject): string | undefined;
  /** Whether an object of the new manifests is left out of what is compared with the cluster. */
  isLeftOut?(applied: KubeObject): boolean;
  /** `isUpgrade` is false on a first install. */
  applyMethod(
    applied: KubeObject,
    stored: KubeObject | undefined,
    isUpgrade: boolean,
    forcing: Forcing,
  ): ApplyMethod;
  deletedAfterApply(applied: KubeObject): AnnotationCause | undefined;
}

export const patch: ApplyMethod = { kind: "patch" };

export function markText({ annotation, value }: Mark): string {
  return `${annotation}: ${value}`;
}

export function annotationCause(annotation: string, because: string): AnnotationCause {
  return { because, field: `metadata.annotations[${annotation}]` };
}

export function newHookCause(deployer: string, annotation: string): AnnotationCause {
  const because = `it has become a hook, so ${deployer} prunes the ordinary object that it was`;
  return annotationCause(annotation, because);
}

export function settingCause(deployer: string, setting: string): AnnotationCause {
  return { because: `${deployer} applies it with ${setting}`, setting };
}

/** What `kubectl apply --force`, `kubectl replace` and `kubectl replace --force` do to an object that exists. */
export function forcedMethod(
  { force, replace }: Forcing,
  cause: (setting: string) => AnnotationCause,
): ApplyMethod {
  if (force && replace)
    return { kind: "recreate", ...cause([...new Set([force, replace])].join(",")) };
  if (replace) return { kind: "replace", ...cause(replace) };
  return force ? { kind: "recreate-if-refused", ...cause(force) } : patch;
}

/** The items of an annotation that holds a comma-separated list. */
export function itemsOf(object: KubeObject | undefined, annotation: string): string[] {
  const text = (object && annotationOf(object, annotation)) ?? "";
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

export function hasMark(object: KubeObject | undefined, mark: Mark): boolean {
  return itemsOf(object, mark.annotation).includes(mark.value);
}
