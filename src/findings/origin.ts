import { fieldFor, requesterOf } from "../ecosystem/operators/resources.ts";
import { describe, siblingId, idOf, type Key, keyOf, keyOfOwner } from "../model/keys.ts";
import { is, isWorkload, kindOf, type Workload } from "../model/kinds.ts";
import { controllerOf } from "../model/metadata.ts";
import type { Claim, ClaimSpec, KubeObject, Pod } from "../model/objects.ts";
import { bytesOf } from "../model/quantity.ts";
import { claimNameOf, requestBytes } from "../model/storage.ts";
import { getByKey, type View } from "../model/view.ts";
import { ownerOf } from "../rules/workloads/owners.ts";
import { claimPrefix, setsOfClaimPrefix, withoutOrdinal } from "../rules/workloads/stateful-set.ts";
import { podSpecField, podSpecOf } from "../rules/workloads/template.ts";
import type { CheckContext, Details, FieldRef } from "./finding.ts";

export function fieldOf(object: KubeObject, field?: string): FieldRef {
  return { object: keyOf(object), field };
}

/** The keys of those objects that exist. */
export function keysOf(...objects: readonly (KubeObject | undefined)[]): Key[] {
  return objects.flatMap((each) => (each ? keyOf(each) : []));
}

/** The workload whose template made the pod, if the input has it. */
export function workloadOf(view: Pick<View, "get">, pod: Pod): Workload | undefined {
  const owner = getByKey(view, ownerOf(pod));
  if (!owner || !isWorkload(owner)) return undefined;
  const above = controllerOf(owner);
  const parent = above && getByKey(view, keyOfOwner(owner, above));
  return parent && isWorkload(parent) ? parent : owner;
}

/** Where a part of a pod's spec is written: in its workload's template, or else in the pod. */
export function podOrigin(
  view: View,
  pod: Pod | Workload,
  volumeName?: string,
  part?: string,
): FieldRef {
  const written = is("Pod", pod) ? (workloadOf(view, pod) ?? pod) : pod;
  const position = podSpecOf(written).volumes?.findIndex(({ name }) => name === volumeName) ?? -1;
  const path =
    position < 0 ? (volumeName === undefined ? [part] : []) : [`volumes[${position}]`, part];
  const field = [podSpecField(written), ...path].filter(Boolean).join(".");
  const family = is("Pod", written) ? ownerOf(written) : undefined;
  const source = podSpecOf(pod).volumes?.find(({ name }) => name === volumeName);
  return {
    object: keyOf(written),
    field,
    inlineVolume: source && claimNameOf(pod, source) === undefined ? volumeName : undefined,
    group: `${family ?? keyOf(written)} ${volumeName ?? ""}`,
  };
}

/** A claim that was written by hand, or made from an earlier template, may match only by name. */
function followsTemplate(claim: Claim, template: ClaimSpec = {}): boolean {
  const { spec } = claim;
  return (
    (template.storageClassName ?? spec.storageClassName) === spec.storageClassName &&
    bytesOf(template.resources?.requests?.storage ?? "0") === requestBytes(claim) &&
    template.accessModes?.join() === spec.accessModes?.join() &&
    (!spec.dataSource || (template.dataSourceRef ?? template.dataSource) !== undefined)
  );
}

function templateOrigin(view: View, claim: Claim, field: string): FieldRef | undefined {
  const prefix = withoutOrdinal(idOf(claim)) ?? "";
  const [set] = setsOfClaimPrefix(view, prefix);
  if (!set) return undefined;
  const templates = set.spec.volumeClaimTemplates ?? [];
  const position = templates.findIndex((each) => siblingId(set, claimPrefix(set, each)) === prefix);
  return followsTemplate(claim, templates[position]?.spec)
    ? fieldOf(set, `spec.volumeClaimTemplates[${position}].${field}`)
    : undefined;
}

/** Where a claim's field is written: in an operator's resource, in a template, or else in the claim. */
export function claimOrigin(view: View, claim: Claim, field: string): FieldRef {
  const requester = requesterOf(view, claim);
  if (requester) return fieldOf(requester.resource, fieldFor(requester.group, field));
  const inTemplate = templateOrigin(view, claim, field);
  if (inTemplate) return inTemplate;
  const owner = controllerOf(claim);
  const pod =
    owner && kindOf(owner) === "Pod" ? view.get("Pod", siblingId(claim, owner.name)) : undefined;
  const volumeName = claim.metadata.name.slice((owner?.name.length ?? 0) + 1);
  if (pod?.spec.volumes?.some(({ name, ephemeral }) => ephemeral && name === volumeName)) {
    return podOrigin(view, pod, volumeName, `ephemeral.volumeClaimTemplate.${field}`);
  }
  // Claims that differ only by an ordinal, and ask for the same, are replicas of one template.
  const prefix = withoutOrdinal(idOf(claim));
  return { ...fieldOf(claim, field), group: prefix && `${prefix} ${JSON.stringify(claim.spec)}` };
}

/** What else it takes to change the spec of a claim that the cluster already holds. */
export function recreateAdvice(claim: Claim, { view, stored }: CheckContext): string | undefined {
  if (!stored("PersistentVolumeClaim", idOf(claim))) return undefined;
  if (requesterOf(view, claim))
    return "A claim's spec cannot be edited, so afterwards delete the Pending claims and their pods.";
  return templateOrigin(view, claim, "spec")
    ? "Neither a claim nor its template can be edited: delete the StatefulSet with --cascade=orphan, and its Pending claims and pods, and apply it again."
    : "A claim's spec cannot be edited: to change it, delete the Pending claim and apply it again.";
}

/** The details of a claim that stays Pending because of one of its fields. */
export function pendingAt(
  claim: Claim,
  field: string,
  view: View,
): Pick<Details, "at" | "stuck" | "message"> {
  return { at: claimOrigin(view, claim, field), stuck: [claim], message: staysPending(claim) };
}

export function staysPending(claim: Claim): string {
  return `${describe(claim)} stays Pending`;
}
