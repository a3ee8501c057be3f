// What an operator's file says: the claims that a custom resource makes, and what a change does to them.
import type { Claim, KubeObject, Labels, Pod, StorageClass } from "../../model/objects.ts";
import { MAX_REPLICAS } from "../../rules/workloads/rollout.ts";
import type { claimSpec, FieldTypes, Read } from "./fields.ts";

/** What becomes of a claim that its resource no longer asks for. */
export interface ClaimFate {
  /** `abandoned`: the claim stays, but the application goes on without its data. */
  readonly kind: "deleted" | "kept" | "abandoned";
  /** How to keep the data, as a sentence that names the operator's fields. */
  readonly advice?: string;
  /** Why the data should outlive the claim, as a sentence. */
  readonly copy?: string;
  /** The operator deletes the claim itself. Otherwise an owner reference does. */
  readonly byOperator?: boolean;
  /** The operator ignores the deletion, so its StatefulSet stays too. */
  readonly isLeftRunning?: boolean;
}

/** Why a change to a resource does not simply reach its claims. */
export interface Objection {
  /**
   * - `refused`: a webhook or the CRD's validation refuses the resource.
   * - `stuck`: it is stored, and the operator stops there.
   * - `ignored`: the claims stay as they are, and the rest of the change is made.
   * - `all-ignored`: the same, for every storage change in the resource.
   * - `recreated`: the claims are deleted, and made again.
   */
  readonly kind: "refused" | "stuck" | "ignored" | "all-ignored" | "recreated";
  /** For `refused`, the server's own message. Otherwise a sentence. */
  readonly because: string;
  /** How to get what was wanted, as a sentence. */
  readonly advice?: string;
}

const objection =
  (kind: Objection["kind"]) =>
  (because: string, advice?: string): Objection => ({ kind, because, advice });

export const refused = objection("refused");
export const stuck = objection("stuck");
export const ignored = objection("ignored");
export const allIgnored = objection("all-ignored");
export const recreated = objection("recreated");

export const deleted = (more?: Omit<ClaimFate, "kind">): ClaimFate => ({
  kind: "deleted",
  ...more,
});
export const kept: ClaimFate = { kind: "kept" };
export const abandoned = (advice?: string): ClaimFate => ({ kind: "abandoned", advice });

export type Ordinal = number | string;

/** The claims that one storage field makes, one for each replica. */
export interface ClaimGroup {
  /** The claims' name, with `*` for the ordinal. A group keeps its pattern from version to version. */
  readonly pattern: string;
  /** By default, there is one claim. */
  readonly ordinals?: readonly Ordinal[];
  readonly spec: Read<typeof claimSpec>;
  /** The labels by which the operator knows its claims. */
  readonly labels: Labels;
  /** Labels that the user asks for. */
  readonly extraLabels?: Labels;
  /** Where it is written. `size` and `class` default to their places in a claim's spec at `spec`. */
  readonly fields: {
    readonly spec: string;
    readonly size?: string;
    readonly class?: string;
    readonly count?: string;
  };
  /** The folder of the volume that holds the data, and the field that sets it. */
  readonly folder?: { readonly field: string; readonly path: string };
  /** The operator may make the claims larger than `spec` asks. */
  readonly mayBeLarger?: boolean;
  /** The size comes from elsewhere, so only a state shows the claims. */
  readonly isSizeUnknown?: boolean;
  /** The class of a new claim whose spec names none, ahead of the cluster's default. */
  readonly defaultClass?: string;
  readonly onDelete: ClaimFate;
  /** By default, the claims are kept. */
  readonly onScaleDown?: ClaimFate | Objection;
  /** The next version has no group of this pattern. */
  readonly onDrop: ClaimFate | Objection;
  /** By default, the claims grow. */
  readonly onGrow?: Objection;
  /** The API server does not let the claims grow. */
  readonly onCannotGrow?: Objection["kind"];
  readonly onShrink: Objection;
  /** The class changes, or another field that is fixed in a claim. */
  readonly onEdit: Objection;
}

/** A custom resource, cut down to the fields that its operator's file lists. */
export type OperatorResource<F = { spec: object }> = KubeObject & Read<F>;

export interface OperatorContext<R = OperatorResource> {
  /** The resource after the change: a group's rules say what becomes of it in this version. */
  readonly next: R;
  /** The resource's existing claims of one pattern, by ordinal, lowest first. */
  readonly claims: (pattern: string, labels: Labels) => ReadonlyMap<string, Claim>;
  readonly podsOf: (claim: Claim) => readonly Pod[];
  readonly classes: () => readonly StorageClass[];
  /** The objects of another definition, in any namespace. */
  readonly all: <F>(operator: Operator<F>) => OperatorResource<F>[];
}

/** Where the operator's server keeps its data. */
export interface DataFolder {
  /** Where the operator mounts the claim. Several drives have a number after it. */
  readonly path: string;
  readonly container: string;
  /** The volume that it mounts there, if a resource may repeat that mount. */
  readonly volume?: string;
  /** The fields, variables and flags that make the server look elsewhere. */
  readonly settings: RegExp;
}

export interface Operator<F = { spec: object }> {
  /** As it stands in a sentence: `CloudNativePG`, `the Grafana operator`. */
  readonly name: string;
  readonly resource: {
    readonly group: string;
    readonly kind: string;
    readonly versions: readonly string[];
    /** For a kind that others use too: the names that are this operator's. */
    readonly names?: RegExp;
  };
  /** The repository, commit and files that the definition was read from. */
  readonly source: string;
  /** Any `claimName` among them is a claim that the resource mounts. */
  readonly fields: F;
  /** The annotations that it reads, whose values a dump must keep. */
  readonly annotations?: readonly string[];
  claims?(
    resource: OperatorResource<F>,
    context: OperatorContext<OperatorResource<F>>,
  ): ClaimGroup[];
  dataFolder?(resource: OperatorResource<F>): DataFolder;
  /** More claims that it mounts, each with its field. */
  mounts?(resource: OperatorResource<F>): (readonly [claim: string, field: string])[];
  /** An objection that belongs to no one group. */
  onChange?(
    before: OperatorResource<F>,
    next: OperatorResource<F>,
  ): (Objection & { field: string }) | undefined;
  /** The status that the operator writes before it makes claims. */
  status?(resource: OperatorResource<F>, context: OperatorContext<OperatorResource<F>>): object;
  /** What is taken for granted, as a clause. */
  assumes?(
    resource: OperatorResource<F>,
    context: OperatorContext<OperatorResource<F>>,
  ): string | false;
  /** What the definition cannot follow in this resource, as a clause. */
  cannotFollow?(
    resource: OperatorResource<F>,
    context: OperatorContext<OperatorResource<F>>,
  ): string | false;
}

export function defineOperator<const F extends FieldTypes>(operator: Operator<F>): Operator<F> {
  return operator;
}

/** The ordinals of `count` replicas. */
export function range(count: number, first = 0): number[] {
  return Array.from({ length: Math.min(count, MAX_REPLICAS) }, (_, at) => first + at);
}

/** `count` ordinals: those that exist, in order of preference, and then the first free ones of `fresh`. */
export function keeping(
  held: Iterable<Ordinal>,
  count: number,
  fresh: readonly Ordinal[],
): string[] {
  return [...new Set([...held, ...fresh].map(String))].slice(0, count);
}

/** A claim's spec from a size and a class, for ReadWriteOnce unless `template` says otherwise. */
export function specOf(
  size: string | undefined,
  className: string | undefined,
  template: ClaimGroup["spec"] = {},
): ClaimGroup["spec"] {
  return {
    ...template,
    accessModes: template.accessModes ?? ["ReadWriteOnce"],
    storageClassName: className ?? template.storageClassName,
    resources: size === undefined ? template.resources : { requests: { storage: size } },
  };
}
