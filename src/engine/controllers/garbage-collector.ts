import { type Key, keyOf, keyOfOwner, splitKey } from "../../model/keys.ts";
import { allKinds, is, type Kind, kindOf } from "../../model/kinds.ts";
import { isDeleting, withMetadata } from "../../model/metadata.ts";
import type { KubeObject, OwnerReference } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import { byNamespace } from "../../rules/indexes.ts";
import {
  dependentsOf,
  ownerOf,
  podsOfOwner,
  referenceToOwner,
} from "../../rules/workloads/owners.ts";
import type { Controller, Queue, Watches } from "./controller.ts";
import type { ObjectChange } from "../store/store.ts";
import type { Ports } from "./ports.ts";

const inNamespace = allKinds.map(byNamespace);

/** Deletes what has lost all its owners, or its namespace. Its ids are keys. */
export function garbageCollector({ store, simulation }: Ports): Controller {
  /** The uids that deleted objects had. An owner that is only missing from a plan's input still exists. */
  const gone = new Map<Key, Set<string | undefined>>();
  /** What was in a namespace when it was deleted. */
  const inDeletedNamespace = new Map<Key, string | undefined>();

  function isGone(dependent: KubeObject, reference: OwnerReference): boolean {
    const direct = keyOfOwner(dependent, reference);
    // A Deployment's pods may name a ReplicaSet that is not there.
    const indirect =
      is("Pod", dependent) && kindOf(reference) === "ReplicaSet" ? ownerOf(dependent) : undefined;
    const uids = gone.get(direct);
    if (uids && (uids.has(reference.uid) || uids.has(undefined) || !reference.uid)) return true;
    const key = indirect ?? direct;
    if (key !== direct && gone.has(key)) return true;
    const { kind, id } = splitKey(key);
    return !simulation && kind !== "Other" && store.presence(kind, id) === "absent";
  }

  async function collect(object: KubeObject): Promise<void> {
    // The operators of other kinds are assumed to remove their own finalizers.
    const isOther = simulation && kindOf(object) === "Other" && object.metadata.finalizers;
    await store.delete(
      isOther ? await store.update(withMetadata(object, { finalizers: undefined })) : object,
    );
  }

  function onChange(kind: Kind, { id, before, after }: ObjectChange, queue: Queue): void {
    if (!before || after) return;
    const key = keyOf(before);
    const dependents = [
      ...dependentsOf(store, key),
      ...(kind === "Deployment" ? podsOfOwner(store, key) : []),
    ];
    // Where the input does not give the owner's uid, it is matched by kind and name.
    const uid = simulation ? simulation.stored(kind, id)?.metadata.uid : before.metadata.uid;
    for (const dependent of dependents) {
      const reference = referenceToOwner(key, dependent);
      const named = reference ? keyOfOwner(dependent, reference) : key;
      gone.set(named, (gone.get(named) ?? new Set()).add(uid).add(before.metadata.uid));
      queue.add(keyOf(dependent));
    }
    if (kind !== "Namespace") return;
    for (const object of inNamespace.flatMap((find) => find(store, id))) {
      inDeletedNamespace.set(keyOf(object), object.metadata.uid);
      queue.add(keyOf(object));
    }
  }

  const watches = Object.fromEntries(
    allKinds.map((kind) => [
      kind,
      (change: ObjectChange, queue: Queue) => onChange(kind, change, queue),
    ]),
  ) as Watches;

  return {
    name: "garbage-collector",
    watches,
    initial: () =>
      simulation
        ? []
        : allKinds.flatMap((kind) =>
            [...store.list(kind)].filter(({ metadata }) => metadata.ownerReferences).map(keyOf),
          ),
    reconcile(key) {
      const object = getByKey(store, key);
      const isNamespaceGone =
        inDeletedNamespace.has(key) && inDeletedNamespace.get(key) === object?.metadata.uid;
      inDeletedNamespace.delete(key);
      if (!object || isDeleting(object)) return undefined;
      const owners = object.metadata.ownerReferences ?? [];
      const isOrphan = owners.length > 0 && owners.every((owner) => isGone(object, owner));
      return isNamespaceGone || isOrphan ? collect(object) : undefined;
    },
  };
}
