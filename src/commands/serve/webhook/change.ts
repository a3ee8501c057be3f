// What an admission request would change, if that can affect storage.
import { isDeepStrictEqual } from "node:util";
import { decode } from "../../../model/decode/decode.ts";
import { idFor, splitKey } from "../../../model/keys.ts";
import { is, isWorkload, kindOf } from "../../../model/kinds.ts";
import { isDeleting, withMetadata } from "../../../model/metadata.ts";
import type { KubeObject, PodSpec, RawObject } from "../../../model/objects.ts";
import { redact } from "../../../model/redaction/redact.ts";
import { reclaimPolicyOf } from "../../../model/storage.ts";
import type { View } from "../../../model/view.ts";
import { isReleased } from "../../../rules/binding/fit.ts";
import { ownerKeysOf } from "../../../rules/workloads/owners.ts";
import { usesStorage } from "../../../rules/pod-volumes.ts";
import { hasClaims, podSpecOf } from "../../../rules/workloads/template.ts";
import { wasDefaulted } from "./default-class.ts";
import type { AdmissionRequest } from "./review.ts";

/** Both sides are redacted. `before` is undefined for a new object, `after` for a deleted one. */
export interface RequestedChange {
  /** `after`, or else `before`. */
  readonly target: KubeObject;
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

/** These only carry out earlier requests. They read no warnings, and a denial would block them for ever. */
const controlPlane =
  /^system:(kube-controller-manager|kube-scheduler|node:.*|serviceaccount:kube-system:(generic-garbage-collector|persistent-volume-binder|pod-garbage-collector|(namespace|pvc?-protection|replicaset|deployment|statefulset|daemon-set|job|cronjob|ttl-after-finished|ephemeral-volume|expand)-controller))$/;

/** The pod spec of a pod or a workload. */
export function podSpecIn(object: KubeObject): PodSpec | undefined {
  return is("Pod", object) || isWorkload(object) ? podSpecOf(object) : undefined;
}

/** Whether a pod or a workload has volumes that can go wrong. */
function hasStorage(object: KubeObject): boolean {
  const spec = podSpecIn(object);
  return (spec !== undefined && usesStorage({ spec })) || (isWorkload(object) && hasClaims(object));
}

function decodeRedacted(raw: RawObject, { namespace }: AdmissionRequest): KubeObject {
  const hasNamespace = raw.metadata.namespace || !namespace || is("Namespace", raw);
  return redact(decode(hasNamespace ? raw : withMetadata(raw, { namespace })).object);
}

/** An object as its author would write it, without what the server keeps. */
export function asManifest(object: KubeObject): RawObject {
  const { status: _status, metadata, ...body } = object as RawObject;
  const { name, generateName, namespace, labels, annotations, ownerReferences } = metadata;
  const written = { name, generateName, namespace, labels, annotations, ownerReferences };
  return JSON.parse(JSON.stringify({ ...body, metadata: written }));
}

/** Whether the object is deleted only because its namespace, or all of its owners, were deleted. */
function isCascadingDelete(object: KubeObject, view: View): boolean {
  const namespace = view.get("Namespace", object.metadata.namespace ?? "");
  const owners = ownerKeysOf(object).map(splitKey);
  const isDeleted = ({ kind, id }: (typeof owners)[number]): boolean => {
    const owner = view.get(kind, id);
    return owner ? isDeleting(owner) : view.presence(kind, id) === "absent";
  };
  return (namespace && isDeleting(namespace)) || (owners.length > 0 && owners.every(isDeleted));
}

function deleteChange(
  before: KubeObject,
  request: AdmissionRequest,
  view: View,
): RequestedChange | undefined {
  const { propagationPolicy, orphanDependents } = request.options ?? {};
  const ignoresPropagation =
    is("PersistentVolumeClaim", before) ||
    is("PersistentVolume", before) ||
    is("Namespace", before);
  const isOrphaning = !ignoresPropagation && (propagationPolicy === "Orphan" || orphanDependents);
  // This is how a provisioner ends its work.
  const isReclaimed =
    is("PersistentVolume", before) && isReleased(before) && reclaimPolicyOf(before) === "Delete";
  if (isOrphaning || isReclaimed || isDeleting(before) || isCascadingDelete(before, view))
    return undefined;
  return { target: before, before };
}

/** `kubectl scale` can delete claims, by a StatefulSet's retention policy. */
function scaleChange(request: AdmissionRequest, view: View): RequestedChange | undefined {
  const { resource, object, namespace = object?.metadata.namespace } = request;
  if (!object || resource?.resource !== "statefulsets") return undefined;
  const before = view.get("StatefulSet", idFor(namespace, object.metadata.name));
  if (!before) return undefined;
  const { replicas = 0 } = (object.spec ?? {}) as { replicas?: number };
  const after = { ...before, spec: { ...before.spec, replicas } };
  return { target: after, before, after };
}

function writeChange(
  raw: RawObject,
  request: AdmissionRequest,
  view: View,
): RequestedChange | undefined {
  const before = request.oldObject ? decodeRedacted(request.oldObject, request) : undefined;
  const sent = decodeRedacted(raw, request);
  // The plan applies the default class again, and then knows that the author did not choose it.
  const isDefaulted = !before && is("PersistentVolumeClaim", sent) && wasDefaulted(raw, view);
  const after = isDefaulted
    ? { ...sent, spec: { ...sent.spec, storageClassName: undefined } }
    : sent;
  if (kindOf(after) === "Other" || is("Namespace", after) || isDeleting(after)) return undefined;
  if (before && isDeepStrictEqual(asManifest(before), asManifest(after))) return undefined;
  if (podSpecIn(after) && !hasStorage(after) && !(before && hasStorage(before))) return undefined;
  return { target: after, before, after };
}

export function changeIn(request: AdmissionRequest, view: View): RequestedChange | undefined {
  const { operation, subResource, object, oldObject, userInfo } = request;
  if (controlPlane.test(userInfo?.username ?? "")) return undefined;
  if (subResource) return subResource === "scale" ? scaleChange(request, view) : undefined;
  if (operation === "DELETE") {
    return oldObject ? deleteChange(decodeRedacted(oldObject, request), request, view) : undefined;
  }
  return object && operation !== "CONNECT" ? writeChange(object, request, view) : undefined;
}
