import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { type Kind, kindOf } from "../../model/kinds.ts";
import { annotationOf } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { KubeObject } from "../../model/objects.ts";
import {
  capacityBytes,
  capacityOf,
  classNameOf,
  isBound,
  reclaimPolicyOf,
  requestBytes,
  requestOf,
} from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import type { View } from "../../model/view.ts";
import { valueAt } from "../../model/json.ts";
import { BUILT_IN_DRIVER } from "../../csi/driver/name.ts";
import { isSame } from "../../rules/admission/fields.ts";
import { classOf, podsOfClaim, volumeOf } from "../../rules/indexes.ts";
import { isGrowing, nextResizeStep } from "../../rules/resizing.ts";
import { lastApplied } from "./apply.ts";
import { claimProblem } from "./blocked.ts";
import { PLACEHOLDER_TOKEN, type SettleResult } from "./local-cluster.ts";
import type { DesiredObject } from "./manifests.ts";
import { stateAnnotation } from "./names.ts";
import type { UpNote } from "./result.ts";
import type { MachineContext } from "./summary.ts";
import type { ClaimPair } from "./templates.ts";

function note(object: KubeObject, message: string | false | undefined): UpNote[] {
  return message ? [{ object: keyOf(object), message }] : [];
}

function classNotes({ view, driver }: MachineContext): UpNote[] {
  const name = driver === BUILT_IN_DRIVER ? "the built-in driver" : driver;
  const inUse = new Set([
    ...[...view.list("PersistentVolumeClaim")].map((claim) => classOf(view, claim)),
    ...[...view.list("VolumeSnapshot")].map(({ spec }) =>
      view.get("VolumeSnapshotClass", spec.volumeSnapshotClassName ?? ""),
    ),
  ]);
  return [...view.list("StorageClass"), ...view.list("VolumeSnapshotClass")].flatMap((each) => {
    const original = annotationOf(each, stateAnnotation.standsInFor);
    if (original === undefined || !inUse.has(each)) return [];
    return note(
      each,
      `${name} stands in for ${original || "it, as the manifests do not define it"}`,
    );
  });
}

function claimNotes(desiredKeys: ReadonlySet<Key>, context: MachineContext): UpNote[] {
  const { view } = context;
  const KEPT = "it is no longer in the manifests, and is kept with its data";
  const claims = [...view.list("PersistentVolumeClaim")].flatMap((claim) => {
    const isUsed = podsOfClaim.count(view, idOf(claim)) > 0;
    const grows = nextResizeStep(claim, context).kind === "node";
    return [
      ...note(claim, !isUsed && !desiredKeys.has(keyOf(claim)) && KEPT),
      ...note(claim, grows && `it grows to ${requestOf(claim)} when a pod next mounts it writable`),
      ...note(
        claim,
        !isBound(claim) && !claimProblem(claim, context) && "it is bound when a pod uses it",
      ),
    ];
  });
  const snapshots = [...view.list("VolumeSnapshot")];
  return [
    ...claims,
    ...snapshots.flatMap((each) => note(each, !desiredKeys.has(keyOf(each)) && KEPT)),
  ];
}

/** What `up` did differently from a cluster, or has not done yet. */
export function notesAfterUp(
  settled: SettleResult,
  desiredKeys: ReadonlySet<Key>,
  context: MachineContext,
): UpNote[] {
  const tokenNotes = settled.pass.pods.flatMap(({ pod }) => {
    const sources = pod.spec.volumes?.flatMap(({ projected }) => projected?.sources ?? []);
    const hasToken = sources?.some((source) => source.serviceAccountToken);
    return note(
      pod,
      hasToken && `its service-account token is the placeholder "${PLACEHOLDER_TOKEN}"`,
    );
  });
  const ownership = settled.events.filter(({ reason }) => reason === "FailedOwnership");
  const firstOfEachPod = new Map(ownership.toReversed().map((each) => [keyOf(each.object), each]));
  return [
    ...classNotes(context),
    ...claimNotes(desiredKeys, context),
    ...tokenNotes,
    ...[...firstOfEachPod.values()].flatMap(({ object, message }) => note(object, message)),
  ];
}

/** Fields whose change `up` accepts, but that has no effect on what exists already. */
interface CreationFields {
  readonly fields: readonly string[];
  /** Whether anything exists that the old values went into. */
  isUsed(id: string, view: View): boolean;
  readonly effect: string;
}

const atNextMount = {
  isUsed: (_name: string, view: View) => view.count("Pod") > 0,
  effect: "what is mounted stays as it is until stowage down and stowage up",
};

const creationFields: Partial<Record<Kind, CreationFields>> = {
  StorageClass: {
    fields: ["provisioner", "parameters", "mountOptions", "allowedTopologies"],
    isUsed: (name, view) =>
      [...view.list("PersistentVolume")].some((each) => classNameOf(each) === name),
    effect: "the volumes that exist stay as they were made",
  },
  VolumeAttributesClass: {
    fields: ["driverName", "parameters"],
    isUsed: (name, view) =>
      [...view.list("PersistentVolume")].some(
        ({ spec }) => spec.volumeAttributesClassName === name,
      ),
    effect: "the volumes that exist stay as they are until their claims name another class",
  },
  VolumeSnapshotClass: {
    fields: ["driver", "parameters", "deletionPolicy"],
    isUsed: (name, view) =>
      [...view.list("VolumeSnapshotContent")].some(
        ({ spec }) => spec.volumeSnapshotClassName === name,
      ),
    effect: "the snapshots that exist stay as they were taken",
  },
  VolumeSnapshot: {
    fields: ["spec.volumeSnapshotClassName"],
    isUsed: (id, view) => view.get("VolumeSnapshot", id)?.status?.readyToUse ?? false,
    effect: "it is not taken again",
  },
  CSIDriver: { fields: ["spec"], ...atNextMount },
  PersistentVolume: { fields: ["spec.mountOptions"], ...atNextMount },
};

/** For the changes that are about to be applied. A change to Retain does take effect. */
export function ineffectiveChangeNotes(desired: readonly DesiredObject[], view: View): UpNote[] {
  return desired.flatMap(({ object }) => {
    const creation = creationFields[kindOf(object)];
    const stored = view.get(kindOf(object), idOf(object));
    if (!creation || !stored) return [];
    const previous = lastApplied(stored) ?? stored;
    const changed = creation.fields.filter((field) => {
      const path = field.split(".");
      const value = valueAt(object, path);
      return value !== "Retain" && !isSame(value, valueAt(previous, path));
    });
    if (changed.length === 0 || !creation.isUsed(idOf(object), view)) return [];
    return note(object, `its ${listed(changed)} changed, but ${creation.effect}`);
  });
}

const fixedFields = [
  "accessModes",
  "volumeMode",
  "selector",
  "dataSourceRef",
  "volumeAttributesClassName",
] as const;

function keptFields({ desired, stored }: ClaimPair, view: View): string[] {
  const [name, desiredName] = [classNameOf(stored), classNameOf(desired)];
  const volume = volumeOf(view, stored);
  if (!volume) return [];
  const hadGrown =
    !isGrowing(stored) && annotationOf(volume, annotation.preResizeCapacity) !== undefined;
  const staysLarger =
    requestBytes(desired) < capacityBytes(volume) &&
    (hadGrown || requestBytes(desired) < requestBytes(stored));
  const staysRetained =
    !lastApplied(volume) &&
    reclaimPolicyOf(volume) === "Retain" &&
    classOf(view, desiredName ? desired : stored)?.reclaimPolicy === "Delete";
  return [
    ...(name && desiredName && name !== desiredName ? [`class ${name} (not ${desiredName})`] : []),
    ...(staysLarger ? [`size ${capacityOf(volume)} (not ${requestOf(desired)})`] : []),
    ...(staysRetained ? ["policy Retain (not Delete)"] : []),
    ...fixedFields.filter((field) => !isSame(desired.spec[field], stored.spec[field])),
  ];
}

/** For the claims that are not what their manifest, template or class would make today. */
export function outdatedClaimNotes(pairs: readonly ClaimPair[], view: View): UpNote[] {
  return pairs.flatMap((pair) => {
    const kept = keptFields(pair, view);
    const message = `it already exists, so it keeps its ${listed(kept, kept.length)}`;
    return note(pair.stored, kept.length > 0 && message);
  });
}
