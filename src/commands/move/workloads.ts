// The steps that stop, start and re-create workloads.
import { idOf, siblingId } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { ClaimSpec, KubeObject, StatefulSet } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { claimIdsOf, sizeIn } from "../../model/storage.ts";
import {
  type ClaimTemplate,
  claimPrefix,
  withoutOrdinal,
} from "../../rules/workloads/stateful-set.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import { isSameJson } from "../journalled/journal.ts";
import { MOVE_MARK } from "../journalled/marks.ts";
import { type Scalable, scaleDownBlocker, startPatch, stopPatch } from "../journalled/workloads.ts";
import { type BeforeOrAfter, untilDeleted } from "./binding.ts";
import { deployersFields, FIELD_MANAGER, hasSameModes, idOfForm, isReferenceTo } from "./claims.ts";
import { type ClaimMove, type Draft, isRenamed } from "./journal.ts";
import { claimAt, type ObservedMove } from "./observe.ts";
import { create, firstOf, patch, record, remove, type Steps, stop } from "./steps.ts";
import { isMarked, mark } from "./volumes.ts";

export function stopWorkloads({ workloads }: ObservedMove): Steps {
  return workloads.flatMap((workload) => {
    const unsafe = workload.spec.replicas !== 0 && scaleDownBlocker(workload);
    return unsafe ? stop(unsafe) : patch(workload, stopPatch(workload));
  });
}

/** Whether a workload still names a claim that this side of the move no longer has. */
function namesMissingClaim(workload: Scalable, { claims }: Draft, side: BeforeOrAfter): boolean {
  const named = claimIdsOf({ ...workload, spec: podSpecOf(workload) });
  const prefixes = is("StatefulSet", workload)
    ? (workload.spec.volumeClaimTemplates ?? []).map((each) =>
        siblingId(workload, claimPrefix(workload, each)),
      )
    : [];
  return claims
    .filter(isRenamed)
    .map((move) => idOfForm(side === "after" ? move.before : move.after))
    .some((id) => named.includes(id) || prefixes.includes(withoutOrdinal(id) ?? ""));
}

/** Stowage becomes the manager of the replicas or size that it sets, and a server-side apply would conflict with it. */
export function giveUpFields(object: KubeObject): Steps {
  const all = object.metadata.managedFields ?? [];
  const managedFields = all.filter(({ manager }) => manager !== FIELD_MANAGER);
  const isApplied = managedFields.some(({ operation }) => operation === "Apply");
  return isApplied && managedFields.length < all.length
    ? patch(object, { metadata: { managedFields } })
    : [];
}

export function startWorkloads({ workloads, journal }: ObservedMove, side: BeforeOrAfter): Steps {
  return workloads.flatMap((workload) =>
    firstOf(
      () => !namesMissingClaim(workload, journal, side) && patch(workload, startPatch(workload)),
      () => giveUpFields(workload),
    ),
  );
}

export function asksForSameStorage(a: ClaimSpec = {}, b: ClaimSpec = {}): boolean {
  const isSameSize = bytesOf(sizeIn(a)) === bytesOf(sizeIn(b));
  return isSameSize && a.storageClassName === b.storageClassName && hasSameModes(a, b);
}

function isSameTemplate(a: ClaimTemplate, b: ClaimTemplate): boolean {
  return a.metadata?.name === b.metadata?.name;
}

/** A set as it can be created again. */
export function savedForm(set: StatefulSet): StatefulSet {
  const { name, namespace, labels, annotations, ownerReferences, finalizers } = set.metadata;
  const metadata = { name, namespace, labels, annotations, ownerReferences, finalizers };
  const { apiVersion, kind, spec } = set;
  return { apiVersion, kind, metadata: { ...metadata, managedFields: deployersFields(set) }, spec };
}

export function withTemplate(set: StatefulSet, template: ClaimTemplate): StatefulSet {
  const volumeClaimTemplates = set.spec.volumeClaimTemplates?.map((each) =>
    isSameTemplate(each, template) ? template : each,
  );
  const metadata = { ...set.metadata, managedFields: undefined };
  return { ...set, metadata, spec: { ...set.spec, volumeClaimTemplates } };
}

/** Deletes the set, leaving its pods and claims, and creates it with one side's template. */
export function replaceSet({ journal, set }: ObservedMove, side: BeforeOrAfter): Steps {
  const { savedSet } = journal;
  const template = journal.template?.[side];
  if (!template) return [];
  if (!set) return savedSet ? create(withTemplate(savedSet, template)) : [];
  if (isDeleting(set)) return untilDeleted(set);
  const current = set.spec.volumeClaimTemplates?.find((each) => isSameTemplate(each, template));
  // The server makes an object's creator the manager of all its fields, whatever the object says.
  const managedFields = savedSet?.metadata.managedFields;
  const unmarked = { annotations: { [MOVE_MARK]: null }, managedFields };
  if (!current || asksForSameStorage(current.spec, template.spec))
    return isMarked(set, journal) ? patch(set, { metadata: unmarked }) : [];
  if (!isMarked(set, journal)) return mark(set, journal);
  // A set that this move has just created has not got its managers back yet.
  const saved = savedForm(set);
  saved.metadata.managedFields ??= managedFields;
  return isSameJson(saved, savedSet) ? remove(set) : record({ savedSet: saved });
}

/** The set's controller does this only for claims that have a pod. */
export function restoreOwner(
  { journal, view, set }: ObservedMove,
  move: ClaimMove,
  side: BeforeOrAfter,
): Steps {
  const claim = claimAt(view, move[side]);
  const isOwnClaim = claim && idOf(claim) === idOfForm(move.before);
  const isDeletedWithSet = set?.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted === "Delete";
  if (!move.owner || !set || !isOwnClaim || (side === "before" && !isDeletedWithSet)) return [];
  const { uid = "" } = set.metadata;
  const owners = claim.metadata.ownerReferences ?? [];
  if (owners.some((owner) => owner.uid === uid)) return [];
  const others = owners.filter((owner) => !isReferenceTo(journal.target, owner));
  return patch(claim, { metadata: { ownerReferences: [...others, { ...move.owner, uid }] } });
}
