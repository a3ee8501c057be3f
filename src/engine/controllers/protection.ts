import { hasFinalizer, isDeleting, withFinalizer } from "../../model/metadata.ts";
import { finalizer } from "../../model/names.ts";
import type { KubeObject } from "../../model/objects.ts";
import { attributesClassesOf, claimIdsOf } from "../../model/storage.ts";
import { index } from "../../model/view.ts";
import { oneOrNone } from "../../rules/indexes.ts";
import { isClaimProtected, isShutDown, isVolumeProtected } from "../../rules/protection.ts";
import { type Controller, controllerFor } from "./controller.ts";
import type { Ports } from "./ports.ts";

/** Whether it needs the finalizer added, or is deleted and may need it removed. */
function isDue(object: KubeObject, name: string): boolean {
  return isDeleting(object) === hasFinalizer(object, name);
}

async function protect(
  { store }: Ports,
  object: KubeObject,
  name: string,
  isInUse: boolean,
): Promise<void> {
  await store.update(withFinalizer(object, name, !isDeleting(object) || isInUse));
}

/** Keeps a deleted claim until no pod uses it. */
export function claimProtection(ports: Ports): Controller {
  const { store, live } = ports;
  return controllerFor(ports, {
    name: "claim-protection",
    kind: "PersistentVolumeClaim",
    wants: (claim) => isDue(claim, finalizer.claimProtection),
    async reconcile(claim) {
      if (live && isDeleting(claim) && !isClaimProtected(store, claim))
        await live.refreshNamespace("Pod", claim.metadata.namespace ?? "");
      await protect(ports, claim, finalizer.claimProtection, isClaimProtected(store, claim));
    },
    watches: {
      Pod({ before, after }, queue) {
        if (before && (!after || isShutDown(after))) queue.addAll(claimIdsOf(before));
      },
    },
  });
}

/** Keeps a deleted volume while it is bound. */
export function volumeProtection(ports: Ports): Controller {
  return controllerFor(ports, {
    name: "volume-protection",
    kind: "PersistentVolume",
    wants: (volume) => isDue(volume, finalizer.volumeProtection),
    reconcile: (volume) =>
      protect(ports, volume, finalizer.volumeProtection, isVolumeProtected(volume)),
  });
}

const claimsWithAttributes = index("PersistentVolumeClaim", attributesClassesOf);
const volumesWithAttributes = index("PersistentVolume", ({ spec }) =>
  oneOrNone(spec.volumeAttributesClassName),
);

/** Keeps a deleted VolumeAttributesClass while a claim or volume names it. */
export function attributesProtection(ports: Ports): Controller {
  const { store } = ports;
  const name = finalizer.attributesClassProtection;
  const isNamed = (id: string): boolean =>
    claimsWithAttributes.count(store, id) + volumesWithAttributes.count(store, id) > 0;
  return controllerFor(ports, {
    name: "attributes-protection",
    kind: "VolumeAttributesClass",
    wants: (attributes) => isDue(attributes, name),
    reconcile: (attributes) => protect(ports, attributes, name, isNamed(attributes.metadata.name)),
    watches: {
      PersistentVolumeClaim: ({ before }, queue) =>
        queue.addAll(before ? attributesClassesOf(before) : []),
      PersistentVolume: ({ before }, queue) => queue.add(before?.spec.volumeAttributesClassName),
    },
  });
}
