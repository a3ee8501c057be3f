import { type Kind, kindOf } from "./kinds.ts";
import { annotation } from "./names.ts";
import type { KubeObject, Labels, Metadata, OwnerReference } from "./objects.ts";

/** Metadata that a manifest cannot set. */
export const serverSetFields: readonly string[] = [
  "uid",
  "resourceVersion",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "generation",
  "managedFields",
  "selfLink",
];

/** Reads a map whose keys come from users, so that `constructor` is a key like any other. */
export function entry(map: Labels | undefined, key: string): string | undefined {
  return map && Object.hasOwn(map, key) ? map[key] : undefined;
}

/** `key` is one of Stowage's well-known names. */
export function annotationOf(object: KubeObject, key: string): string | undefined {
  return object.metadata.annotations?.[key];
}

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

/** A state may show only a custom resource's metadata. */
export function hasSpec(object: KubeObject | undefined): object is KubeObject & { spec: object } {
  return (object as { spec?: object } | undefined)?.spec !== undefined;
}

export function isAssumed(object: KubeObject): boolean {
  return annotationOf(object, annotation.assumed) !== undefined;
}

/** Whether the object is assumed, and not even its name comes from the input. */
export function hasMadeUpName(object: KubeObject): boolean {
  return annotationOf(object, annotation.assumed) === object.metadata.name;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** Another group's `StatefulSet` is `Other`. */
export function controllerKindOf(object: KubeObject): Kind | undefined {
  const owner = controllerOf(object);
  return owner && kindOf(owner);
}

/** An owner in a state that was written by hand may have no uid. */
export function ownerReferenceTo(owner: KubeObject): OwnerReference {
  const { name, uid = "unknown" } = owner.metadata;
  const { apiVersion, kind } = owner;
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** `{ ...object, ...fields }` in half the time, for the paths that every write takes. */
export function withFields<T extends object>(object: T, fields: Partial<T>): T {
  return Object.assign({ ...object }, fields);
}

export function withMetadata<T extends KubeObject>(object: T, fields: Partial<Metadata>): T {
  return withFields<KubeObject>(object, { metadata: withFields(object.metadata, fields) }) as T;
}

/** Sets annotations, or removes those given as undefined. Unchanged, it is the same reference. */
export function withAnnotations<T extends KubeObject>(
  object: T,
  changes: Readonly<Record<string, string | undefined>>,
): T {
  let annotations = object.metadata.annotations;
  for (const key in changes) {
    const value = changes[key];
    if (annotations?.[key] === value) continue;
    const copy = { ...annotations };
    if (key in copy) delete copy[key];
    if (value !== undefined) copy[key] = value;
    annotations = copy;
  }
  if (annotations === object.metadata.annotations) return object;
  const isEmpty = Object.keys(annotations ?? {}).length === 0;
  return withMetadata(object, { annotations: isEmpty ? undefined : annotations });
}

export function hasFinalizer(object: KubeObject, name: string): boolean {
  return object.metadata.finalizers?.includes(name) ?? false;
}

/** Adds or removes a finalizer. Unchanged, it is the same reference. */
export function withFinalizer<T extends KubeObject>(object: T, name: string, wanted = true): T {
  if (hasFinalizer(object, name) === wanted) return object;
  const others = (object.metadata.finalizers ?? []).filter((each) => each !== name);
  const finalizers = wanted ? [...others, name] : others;
  return withMetadata(object, { finalizers: finalizers.length > 0 ? finalizers : undefined });
}

/** Cached, because a virtual clock gives the same time for many writes. */
let latest = { epochMs: Number.NaN, text: "" };

/** A time as Kubernetes writes it: UTC, in whole seconds. */
export function timestamp(epochMs: number): string {
  if (latest.epochMs !== epochMs) {
    latest = { epochMs, text: `${new Date(epochMs).toISOString().slice(0, -".000Z".length)}Z` };
  }
  return latest.text;
}

export function withoutFinalizers<T extends KubeObject>(object: T, names: readonly string[]): T {
  return names.reduce((left, name) => withFinalizer(left, name, false), object);
}

export function conditionOf<Condition extends { readonly type: string }>(
  object: { readonly status?: { readonly conditions?: readonly Condition[] } } | undefined,
  type: string,
): Condition | undefined {
  return object?.status?.conditions?.find((each) => each.type === type);
}
