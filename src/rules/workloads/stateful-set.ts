/**
 * A StatefulSet gives each pod its own claims, named `<template>-<set>-<ordinal>`. Only that name
 * ties a replica to its data, so a renamed set or template starts on empty volumes. The claims
 * outlive the set, unless its retention policy gives them an owner for the garbage collector to
 * follow.
 *
 * Upstream: getPersistentVolumeClaims and updateClaimOwnerRefForSetAndPod in
 * pkg/controller/statefulset/stateful_set_utils.go
 */
import { idOf, siblingId } from "../../model/keys.ts";
import { is, kindOf } from "../../model/kinds.ts";
import { controllerOf, ownerReferenceTo, withMetadata } from "../../model/metadata.ts";
import type {
  Claim,
  ClaimSpec,
  KubeObject,
  OwnerReference,
  Pod,
  PodVolume,
  StatefulSet,
} from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { index, type View } from "../../model/view.ts";
import { replicasOf } from "./rollout.ts";

export type ClaimTemplate = NonNullable<StatefulSet["spec"]["volumeClaimTemplates"]>[number];

export interface Ordinals {
  readonly start: number;
  /** The first ordinal that the set does not have. */
  readonly end: number;
}

export function ordinalsOf(set: StatefulSet, release: Release): Ordinals {
  const start = release.enabled("StatefulSetStartOrdinal") ? (set.spec.ordinals?.start ?? 0) : 0;
  return { start, end: start + replicasOf(set) };
}

export function hasOrdinal({ start, end }: Ordinals, ordinal: number): boolean {
  return ordinal >= start && ordinal < end;
}

export function eachOrdinal({ start, end }: Ordinals): number[] {
  return Array.from({ length: end - start }, (_, at) => start + at);
}

/** The lowest ordinal that a rolling update reaches. */
export function firstUpdated(set: StatefulSet, release: Release): number {
  return ordinalsOf(set, release).start + (set.spec.updateStrategy?.rollingUpdate?.partition ?? 0);
}

const MAX_BATCH = 500;

/**
 * A Parallel set creates pods in batches of 1, 2, 4 and so on, and starts no batch after a failure.
 * This is the last ordinal that it still tries if this one fails.
 */
export function lastOfBatch(set: StatefulSet, ordinal: number, release: Release): number {
  if (!release.has("parallelPodsAreCreatedInBatches")) return ordinal;
  let last = ordinalsOf(set, release).start;
  for (let size = 2; last < ordinal; size = Math.min(2 * size, MAX_BATCH)) last += size;
  return last;
}

export function ordinalOf({ metadata: { name } }: KubeObject): number {
  return Number(name.slice(name.lastIndexOf("-") + 1));
}

/** A claim's or pod's name or id without its ordinal; undefined if it has none. */
export function withoutOrdinal(name: string): string | undefined {
  return /^(.+)-\d+$/.exec(name)?.[1];
}

export function claimPrefix(set: StatefulSet, template: ClaimTemplate): string {
  return `${template.metadata?.name}-${set.metadata.name}`;
}

/** The sets by their claims' ids without the ordinal. */
export const setsOfClaimPrefix = index("StatefulSet", (set) =>
  (set.spec.volumeClaimTemplates ?? []).map((template) =>
    siblingId(set, claimPrefix(set, template)),
  ),
);

export function claimsFor(set: StatefulSet, ordinal: number): Claim[] {
  return (set.spec.volumeClaimTemplates ?? []).map((template) => ({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: {
      name: `${claimPrefix(set, template)}-${ordinal}`,
      namespace: set.metadata.namespace,
      labels: { ...template.metadata?.labels, ...set.spec.selector?.matchLabels },
      annotations: template.metadata?.annotations,
    },
    spec: (template.spec ?? {}) as ClaimSpec,
  }));
}

/** A claim template replaces the pod template's volume of the same name. */
export function volumesFor(set: StatefulSet, ordinal: number): PodVolume[] {
  const own = (set.spec.volumeClaimTemplates ?? []).map((template) => ({
    name: template.metadata?.name ?? "",
    persistentVolumeClaim: { claimName: `${claimPrefix(set, template)}-${ordinal}` },
  }));
  const others = (set.spec.template.spec?.volumes ?? []).filter(
    ({ name }) => !own.some((each) => each.name === name),
  );
  return [...own, ...others];
}

export function deletesClaims(
  set: StatefulSet,
  when: "whenDeleted" | "whenScaled",
  release: Release,
): boolean {
  return (
    release.enabled("StatefulSetAutoDeletePVC") &&
    set.spec.persistentVolumeClaimRetentionPolicy?.[when] === "Delete"
  );
}

/**
 * The claim with the owner that the retention policy gives it: its pod if that is `condemned` by a
 * scale-down, else the set, else none. Unchanged, it is the same reference.
 */
export function withRetention(
  claim: Claim,
  set: StatefulSet,
  condemned: Pod | undefined,
  release: Release,
): Claim {
  const podName = `${set.metadata.name}-${ordinalOf(claim)}`;
  const isOurs = (owner: OwnerReference): boolean =>
    (kindOf(owner) === "StatefulSet" && owner.name === set.metadata.name) ||
    (kindOf(owner) === "Pod" && owner.name === podName);
  const controller = release.has("statefulSetControlsClaims") || undefined;
  const current = controllerOf(claim);
  const isForeign = controller && current !== undefined && !isOurs(current);
  const bySet = deletesClaims(set, "whenDeleted", release) ? set : undefined;
  const owner = condemned && deletesClaims(set, "whenScaled", release) ? condemned : bySet;
  const wanted = owner && !isForeign ? [{ ...ownerReferenceTo(owner), controller }] : [];
  const all = claim.metadata.ownerReferences ?? [];
  const held = all.filter(isOurs);
  if (held.length === wanted.length && held[0]?.kind === wanted[0]?.kind) return claim;
  const ownerReferences = [...all.filter((each) => !isOurs(each)), ...wanted];
  return withMetadata(claim, {
    ownerReferences: ownerReferences.length > 0 ? ownerReferences : undefined,
  });
}

/** The StatefulSets whose templates make this object, if it is a claim. */
export function setsMaking(view: View, object: KubeObject): StatefulSet[] {
  const prefix = is("PersistentVolumeClaim", object) && withoutOrdinal(idOf(object));
  return prefix ? setsOfClaimPrefix(view, prefix) : [];
}
