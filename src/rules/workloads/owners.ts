/**
 * An object lists its owners in ownerReferences, and the garbage collector deletes it when all of
 * them are gone. That is how deleting a workload can delete a claim.
 *
 * Upstream: attemptToDeleteItem in pkg/controller/garbagecollector/garbagecollector.go
 */
import { type Key, keyOfOwner, siblingId, withoutGroup } from "../../model/keys.ts";
import { allKinds, type Kind, kindOf } from "../../model/kinds.ts";
import { controllerKindOf, controllerOf } from "../../model/metadata.ts";
import { label } from "../../model/names.ts";
import type { KubeObject, OwnerReference, Pod } from "../../model/objects.ts";
import { type Index, index, type View } from "../../model/view.ts";
import { oneOrNone } from "../indexes.ts";

/** The workload that a pod belongs to. A Deployment is known by its ReplicaSet's name alone. */
export function ownerOf(pod: Pod): Key | undefined {
  const owner = controllerOf(pod);
  if (!owner) return undefined;
  const suffix = `-${pod.metadata.labels?.[label.podTemplateHash]}`;
  if (kindOf(owner) !== "ReplicaSet" || !owner.name.endsWith(suffix)) return keyOfOwner(pod, owner);
  return `deployment/${siblingId(pod, owner.name.slice(0, -suffix.length))}`;
}

export const podsOfOwner = index("Pod", (pod) => oneOrNone(ownerOf(pod)));

export function ownerKeysOf(object: KubeObject): Key[] {
  return (object.metadata.ownerReferences ?? []).map((owner) => keyOfOwner(object, owner));
}

const dependents = allKinds
  .filter((kind) => kind !== "Event")
  .map((kind): Index<KubeObject> => index<Kind>(kind, ownerKeysOf));

/** The objects that name this one as an owner, by kind and name. */
export function dependentsOf(view: View, owner: Key): KubeObject[] {
  return [...new Set([owner, withoutGroup(owner)])]
    .flatMap((key) => dependents.flatMap((find) => find(view, key)))
    .filter((dependent) => referenceToOwner(owner, dependent));
}

/** A dependent's reference to an owner. One without an apiVersion matches in any group. */
export function referenceToOwner(owner: Key, dependent: KubeObject): OwnerReference | undefined {
  return dependent.metadata.ownerReferences?.find(
    (each) => keyOfOwner(dependent, each) === (each.apiVersion ? owner : withoutGroup(owner)),
  );
}

export function isJobPod(pod: Pod): boolean {
  const kind = controllerKindOf(pod);
  return kind === "Job" || kind === "CronJob";
}
