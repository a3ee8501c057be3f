// An app is a HelmRelease, a Kustomization or an Application: it deletes what it has deployed when it is deleted itself.
import { groupOf, type TypeMeta } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import type { Forcing, Mark } from "../deployers/rules.ts";
import { type FieldTypes, type Read, readFields } from "../operators/fields.ts";

export interface ResourceKind {
  readonly group: string;
  readonly kind: string;
  /** Newest first. */
  readonly versions: readonly string[];
}

/** What a deletion does to one object, or to all that an app holds. */
export type DeletionResult =
  | { readonly kind: "deleted"; readonly ignoredMark?: Mark }
  | { readonly kind: "kept"; readonly because: string }
  | { readonly kind: "unknown"; readonly because: string };

export const deleted: DeletionResult = { kind: "deleted" };
export const kept = (because: string): DeletionResult => ({ kind: "kept", because });
export const unknown = (because: string): DeletionResult => ({ kind: "unknown", because });

/** What an app that stays does to an object that leaves it. The reason follows the app's name. */
export type Pruning =
  | { readonly kind: "automatic" }
  | { readonly kind: "manual" }
  | { readonly kind: "suspended" }
  | { readonly kind: "off"; readonly because: string };

/** Where an app deploys, and what. */
export interface Target {
  /** Unknown if the objects name their own. */
  readonly namespace?: string;
  /** The name of the Helm release, from which charts make their objects' names. */
  readonly release?: string;
  /** The chart, or the path in a repository. */
  readonly source?: string;
  /** It deploys to another cluster than its own. */
  readonly isRemote: boolean;
}

export interface HeldContext {
  readonly view: View;
  /** The app's inventory, or the previous manifests, list the object. */
  readonly isListed: boolean;
  /** The object as the app applied it, if the previous manifests have it. */
  readonly manifest?: KubeObject;
}

/** What one kind of app does differently from the others. */
export interface AppRules<App extends KubeObject = KubeObject> {
  readonly resource: ResourceKind;
  /** What follows its deletion: `Flux uninstalls its release`. */
  readonly effect: string;
  /** The fields, other than metadata, that a plan reads and a dump keeps. */
  fields(app: KubeObject): object;
  /** The app that an object's labels or annotations name, with nothing but its name. */
  appOf(object: KubeObject): KubeObject | undefined;
  /** Each mark on the object that may tie it to an app of this kind, as one string. */
  marksOn(object: KubeObject): string[];
  /** The marks that this app's objects have. */
  marksOf(app: App, view: View): string[];
  /** The objects that its status lists, with nothing but their names. */
  inventory(app: App): KubeObject[] | undefined;
  target(app: App): Target;
  /** The reason for `kept` follows the app's name. */
  onDelete(app: App): DeletionResult;
  /**
   * For an object that is listed or marked. Undefined if the app does not hold it after all.
   * The reason for `unknown` follows "which".
   */
  onDeleteOf(object: KubeObject, app: App, context: HeldContext): DeletionResult | undefined;
  pruning(app: App, object: KubeObject): Pruning;
  /** Whether it leaves an object that moves to `other`, since that always takes the object over first. */
  waitsFor?(app: App, other: KubeObject): boolean;
  /** Its settings that force the update of all that it holds. */
  forcing(app: App): Forcing;
  /** Whether what it deletes leaves its dependents behind. */
  orphans?(app: App): boolean;
  /** How to make its deletion delete nothing, as an order. */
  keepAll(name: string): string;
  /** How to make its deletion leave one object, as an order. */
  keepOne(name: string): string;
  /** How to make it leave an object that it no longer holds, as an order. */
  keepUnpruned(name: string): string;
}

export type WithFields<F> = KubeObject & Read<F>;

/** The listed fields. If one has the wrong type none is kept, so that nothing is concluded from them. */
export function fieldsIn(object: KubeObject, fields: FieldTypes): object {
  const wrong: string[] = [];
  const read = readFields(object, fields, "", wrong) as object;
  return wrong.length > 0 ? {} : read;
}

export function isOfKind(object: TypeMeta, { group, kind }: ResourceKind): boolean {
  return object.kind === kind && groupOf(object.apiVersion) === group;
}

/** An object of which only the name is known. */
export function named(
  { group = "", kind = "" }: { readonly group?: string; readonly kind?: string },
  namespace: string | undefined,
  name: string,
): KubeObject {
  const metadata = { name, namespace: namespace || undefined };
  return { apiVersion: group ? `${group}/v1` : "v1", kind, metadata };
}

export const NOT_SHOWN = "the input does not show its settings";
