// What an operator does when one of its resources is created or changed. It reads, and writes nothing.
import { isDeepStrictEqual } from "node:util";
import { type Id, siblingId, idOf } from "../../model/keys.ts";
import { isDeleting, ownerReferenceTo } from "../../model/metadata.ts";
import { ASSUMED_DEFAULT } from "../../model/names.ts";
import type { Claim, ClaimSpec, KubeObject } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { isBound, requestBytes } from "../../model/storage.ts";
import { isMissing, type View } from "../../model/view.ts";
import { admitDecoded } from "../../rules/admission/admit.ts";
import type { Context } from "../../rules/context.ts";
import { podsOfClaim } from "../../rules/indexes.ts";
import { claimPrefix, setsOfClaimPrefix } from "../../rules/workloads/stateful-set.ts";
import {
  abandoned,
  type ClaimFate,
  type ClaimGroup,
  deleted,
  ignored,
  kept,
  type Objection,
} from "./operator.ts";
import {
  claimsOf,
  fieldFor,
  groupsOf,
  mountedClaimsOf,
  nameAt,
  operatorOf,
  ordinalsOfGroup,
} from "./resources.ts";

/** A part of a change that does not reach the claims. */
export interface UnappliedChange extends Objection {
  readonly field: string;
  /** The claims that it was meant for. */
  readonly claims: readonly Claim[];
  /** The field's earlier value. */
  readonly was?: unknown;
  /** The size that the claims can still be given by hand. */
  readonly growTo?: string;
}

/** A claim, or a folder of it, that a resource stops using. */
export interface ReleasedClaim {
  readonly claim: Claim;
  readonly fate: ClaimFate;
  readonly how: "deletion" | "scale-down" | "drop" | "recreation" | "folder";
  readonly field?: string;
  /** The resource only mounted the claim, which another may have made. */
  readonly isMount?: boolean;
  /** For a recreation, the operator's reason. */
  readonly because?: string;
}

export interface OperatorChange {
  readonly unapplied: UnappliedChange[];
  readonly released: ReleasedClaim[];
  readonly created: Claim[];
  /** With their new sizes. */
  readonly grown: Claim[];
}

/** A group before the change. `isGuess`: its spec is only that of a claim, which may have been edited by hand. */
interface EarlierGroup extends ClaimGroup {
  readonly isGuess?: boolean;
  readonly isInferred?: boolean;
}

const GUESSED =
  "Its claims keep the value that they have. The input does not show the resource as it is now, so the operator may also refuse the change.";
const SIZE = "spec.resources.requests.storage";
const fixedFields = [
  "storageClassName",
  "accessModes",
  "volumeMode",
  "selector",
  "volumeName",
  "dataSource",
  "dataSourceRef",
] as const;

const sizeOf = ({ spec }: ClaimGroup): string | undefined => spec.resources?.requests?.storage;

const isFate = (rule: ClaimFate | Objection): rule is ClaimFate => !("because" in rule);

/** The claims that a group asks for. */
export function claimsOfGroup(
  resource: KubeObject,
  group: ClaimGroup,
  only = ordinalsOfGroup(group),
): Claim[] {
  const { onDelete, spec } = group;
  const isOwned = onDelete.kind === "deleted" && !onDelete.byOperator;
  const storageClassName = spec.storageClassName ?? group.defaultClass;
  return (group.isSizeUnknown ? [] : only).map((ordinal) => ({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: {
      name: nameAt(group.pattern, ordinal),
      namespace: resource.metadata.namespace,
      labels: { ...group.extraLabels, ...group.labels },
      ownerReferences: isOwned ? [ownerReferenceTo(resource)] : undefined,
    },
    spec: { ...spec, storageClassName } as ClaimSpec,
  }));
}

/** With no earlier version of a resource, its real StatefulSets and claims show what it asked for. */
function inferredGroups(view: View, next: KubeObject): EarlierGroup[] {
  return groupsOf(view, next).flatMap((group): EarlierGroup | [] => {
    const held = claimsOf(view, next, group);
    const first = [...held.values()].find((claim) => !isDeleting(claim));
    if (!first) return [];
    const prefix = group.pattern.replace(/-\*$/, "");
    const [set] = setsOfClaimPrefix(view, siblingId(next, prefix));
    const template = set?.spec.volumeClaimTemplates?.find(
      (each) => claimPrefix(set, each) === prefix,
    );
    const wanted = new Set(ordinalsOfGroup(group));
    // A scale-down that keeps its claims may have happened long ago.
    const isActive = ([ordinal, claim]: [string, Claim]): boolean =>
      wanted.has(ordinal) ||
      (!isDeleting(claim) &&
        (group.onScaleDown?.kind === "deleted" || podsOfClaim.count(view, idOf(claim)) > 0));
    return {
      ...group,
      ordinals: [...held].filter(isActive).map(([ordinal]) => ordinal),
      spec: (template ?? first).spec as ClaimGroup["spec"],
      isInferred: true,
      isGuess: !template,
    };
  });
}

/** Compares the two versions of one group. `claims` are those that both versions ask for. */
function compareSpecs(
  { was, now, claims }: { was: EarlierGroup; now: ClaimGroup; claims: readonly Claim[] },
  context: Context,
  change: OperatorChange,
): void {
  const object = (
    rule: Objection,
    claimField: string,
    affected: readonly Claim[],
    more: Pick<UnappliedChange, "was" | "growTo">,
  ): void => {
    const objection = was.isGuess && rule.kind !== "ignored" ? ignored(GUESSED, rule.advice) : rule;
    // The others follow from the edit itself, whatever the claims are like.
    const isHarmless = affected.length === 0 && /^(ignored|stuck)$/.test(objection.kind);
    const field = fieldFor(now, claimField);
    if (!isHarmless) change.unapplied.push({ ...objection, ...more, field, claims: affected });
  };
  for (const name of was.isInferred ? fixedFields.slice(0, 1) : fixedFields) {
    const [before, after] = [was.spec[name], now.spec[name]];
    if (isDeepStrictEqual(before, after) || (was.isInferred && after === undefined)) continue;
    const differs = ({ spec }: Claim): boolean =>
      after !== undefined &&
      spec[name] !== ASSUMED_DEFAULT &&
      !isDeepStrictEqual(spec[name], after);
    object(was.onEdit, `spec.${name}`, claims.filter(differs), { was: before });
  }
  const [oldSize, storage] = [sizeOf(was), sizeOf(now)];
  if (oldSize === undefined || storage === undefined) return;
  const sizeBytes = bytesOf(storage);
  if (sizeBytes < bytesOf(oldSize) && !(was.isInferred && now.mayBeLarger)) {
    const larger = claims.filter((claim) => requestBytes(claim) > sizeBytes);
    object(was.onShrink, SIZE, larger, { was: oldSize });
  }
  if (sizeBytes <= bytesOf(oldSize)) return;
  const smaller = claims.filter((claim) => requestBytes(claim) < sizeBytes);
  if (was.onGrow) return object(was.onGrow, SIZE, smaller, { was: oldSize, growTo: storage });
  for (const claim of smaller.filter(isBound)) {
    const resources = { ...claim.spec.resources, requests: { storage } };
    const verdict = admitDecoded(
      { ...claim, spec: { ...claim.spec, resources } } as Claim,
      claim,
      context,
    );
    if (verdict.kind === "accepted") change.grown.push(verdict.object as Claim);
    else if (was.onCannotGrow)
      change.unapplied.push({
        kind: was.onCannotGrow,
        because: `The claim cannot grow: ${verdict.message}`,
        advice: verdict.problems[0]?.fix && `To grow it, first ${verdict.problems[0].fix}.`,
        field: fieldFor(now, SIZE),
        claims: [claim],
        was: oldSize,
      });
  }
}

function compareGroups(
  next: KubeObject,
  was: EarlierGroup,
  now: ClaimGroup | undefined,
  context: Context,
  change: OperatorChange,
): void {
  const held = claimsOf(context.view, next, was);
  const [before, after] = [new Set(ordinalsOfGroup(was)), new Set(now && ordinalsOfGroup(now))];
  const claimsAt = (ordinals: string[]): Claim[] =>
    ordinals.flatMap((each) => held.get(each) ?? []);
  const leaving = [...before].filter((each) => !after.has(each));
  const rule = now ? (was.onScaleDown ?? kept) : was.onDrop;
  const field = now ? (now.fields.count ?? now.fields.spec) : was.fields.spec;
  if (isFate(rule)) {
    const how = now ? "scale-down" : "drop";
    for (const claim of claimsAt(leaving)) change.released.push({ claim, fate: rule, how, field });
  } else if (leaving.length > 0) {
    change.unapplied.push({ ...rule, field, claims: claimsAt(leaving), was: now && before.size });
  }
  if (!now) return;
  const claims = claimsAt([...before].filter((each) => after.has(each)));
  const earlier = change.unapplied.length;
  compareSpecs({ was, now, claims }, context, change);
  const recreation = change.unapplied.slice(earlier).find(({ kind }) => kind === "recreated");
  if (recreation) {
    const { because, advice, field: at } = recreation;
    change.unapplied.length = earlier;
    for (const claim of claims)
      change.released.push({
        claim,
        fate: deleted({ advice }),
        how: "recreation",
        field: at,
        because,
      });
  } else if (was.folder?.path !== now.folder?.path) {
    for (const claim of claims)
      change.released.push({ claim, fate: abandoned(), how: "folder", field: now.folder?.field });
  }
  const added = [...after].filter((each) => recreation || !(before.has(each) || held.has(each)));
  change.created.push(...claimsOfGroup(next, now, added));
}

/** A claim that the input only names. */
function unseenClaim(id: Id): Claim {
  const [namespace, name = ""] = id.split("/");
  return {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name, namespace },
    spec: {},
  };
}

/** `before` is undefined for a new resource, and for one whose earlier version is not known. */
export function changeOf(
  before: KubeObject | undefined,
  next: KubeObject,
  context: Context,
): OperatorChange {
  const { view } = context;
  const change: OperatorChange = { unapplied: [], released: [], created: [], grown: [] };
  const special = before && operatorOf(next)?.onChange?.(before, next);
  if (special) change.unapplied.push({ ...special, claims: [] });
  const groups = new Map(groupsOf(view, next).map((group) => [group.pattern, group]));
  for (const was of before ? groupsOf(view, before, next) : inferredGroups(view, next)) {
    compareGroups(next, was, groups.get(was.pattern), context, change);
    groups.delete(was.pattern);
  }
  for (const group of groups.values()) {
    const isAbsent = (claim: Claim): boolean => {
      const held = view.get("PersistentVolumeClaim", idOf(claim));
      return !held || isDeleting(held);
    };
    change.created.push(...claimsOfGroup(next, group).filter(isAbsent));
  }
  const mounts = mountedClaimsOf(next);
  for (const [id, field] of before ? mountedClaimsOf(before) : []) {
    if (mounts.has(id) || isMissing(view, "PersistentVolumeClaim", id)) continue;
    const claim = view.get("PersistentVolumeClaim", id) ?? unseenClaim(id);
    change.released.push({ claim, fate: abandoned(), how: "drop", field, isMount: true });
  }
  const stop = ["refused", "stuck", "all-ignored"]
    .map((kind) => change.unapplied.find((each) => each.kind === kind))
    .find(Boolean);
  if (!stop) return change;
  const isScaled = stop.kind === "all-ignored";
  return {
    unapplied: change.unapplied.filter(
      ({ kind, field }) => kind === stop.kind && field === stop.field,
    ),
    released: change.released.filter(({ how }) => isScaled && how === "scale-down"),
    created: [],
    grown: [],
  };
}
