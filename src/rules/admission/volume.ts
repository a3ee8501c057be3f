/**
 * A PersistentVolume's source, mode and node affinity are immutable, because nodes may have
 * attached and mounted it by them. Its capacity, claimRef and reclaim policy can change.
 *
 * Upstream: ValidatePersistentVolumeUpdate in pkg/apis/core/validation/validation.go
 */
import { annotationOf } from "../../model/metadata.ts";
import { annotation, finalizer } from "../../model/names.ts";
import type { Volume, VolumeSpec } from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { affinityOf } from "../../model/storage.ts";
import { GATED_ATTRIBUTES } from "./claim.ts";
import { difference, mapField, mapItems, only, withDefaults, without } from "./fields.ts";
import { supportsExpansion, withoutUnused } from "./prepare-claim.ts";
import type { Checks } from "./problem.ts";
import { sourcesIn } from "./sources.ts";
import type { Strategy } from "./strategy.ts";
import { checkVolumeSpec, normaliseVolumeSpec } from "./volume-spec.ts";
import { BETA_CLASS_WARNING, deprecatedSources, betaLabels, termWarnings } from "./warnings.ts";

const RECREATE = "set the reclaim policy to Retain, then delete the volume and create it again";

function defaultSpec(spec: VolumeSpec): VolumeSpec {
  return withDefaults(normaliseVolumeSpec(spec), {
    persistentVolumeReclaimPolicy: "Retain",
    volumeMode: "Filesystem",
  });
}

function prepareSpec(spec: VolumeSpec, old: VolumeSpec | undefined, release: Release): VolumeSpec {
  const ungated =
    release.enabled("VolumeAttributesClass") || release.has("volumesKeepGatedAttributesClass")
      ? spec
      : withoutUnused(spec, old, "volumeAttributesClassName");
  const off = [
    ...(release.enabled("CSINodeExpandSecret") ? [] : ["nodeExpandSecretRef"]),
    ...(supportsExpansion(release, "ExpandCSIVolumes") ? [] : ["controllerExpandSecretRef"]),
  ];
  return mapField(ungated, "csi", (csi) => withoutUnused(csi, old?.csi, ...off));
}

/** The source alone. A CSI volume that has no secret for expansion may be given one. */
function immutableSource(spec: VolumeSpec, old: VolumeSpec): VolumeSpec {
  const source = only(spec, sourcesIn(spec));
  if (old.csi?.controllerExpandSecretRef) return source;
  return mapField(source, "csi", (csi) => without(csi, "controllerExpandSecretRef"));
}

/** The old affinity, with a beta label replaced wherever the new one has its successor. */
function upgradedAffinity({ nodeAffinity = {} }: VolumeSpec, next: VolumeSpec): object {
  const terms = next.nodeAffinity?.required?.nodeSelectorTerms;
  return mapField(nodeAffinity, "required", (required) =>
    mapItems(required, "nodeSelectorTerms", (term, i) =>
      mapItems(term, "matchExpressions", (old, j) => {
        const key = terms?.[i]?.matchExpressions?.[j]?.key;
        return key && key === betaLabels.get(old.key)?.label ? { ...old, key } : old;
      }),
    ),
  );
}

function checkAffinityChange(check: Checks, spec: VolumeSpec, old: VolumeSpec): void {
  if (!old.nodeAffinity || check.release.enabled("MutablePVNodeAffinity")) return;
  const upgrades = check.release.has("volumeAffinityMayLeaveBetaLabels");
  const allowed = upgrades ? upgradedAffinity(old, spec) : old.nodeAffinity;
  const field = difference(spec.nodeAffinity, allowed, "spec.nodeAffinity");
  if (field === undefined) return;
  const detail = `field is immutable${upgrades ? ", except for updating from beta label to GA" : ""}`;
  const advice = { field, reason: "immutable", fix: RECREATE } as const;
  check.invalid("nodeAffinity", spec.nodeAffinity, detail, advice);
}

function checkChange(check: Checks, { spec }: Volume, { spec: old }: Volume): void {
  const changed = difference(immutableSource(spec, old), immutableSource(old, old), "spec");
  const path = "spec.persistentvolumesource";
  check.forbidChange(path, `${path} is immutable after creation`, changed, RECREATE);
  check.immutable("volumeMode", spec.volumeMode, old.volumeMode, { field: "spec.volumeMode" });
  checkAffinityChange(check, spec, old);
  if (spec.volumeAttributesClassName === old.volumeAttributesClassName) return;
  const [at, advice] = ["spec.volumeAttributesClassName", { reason: "immutable" }] as const;
  if (!check.release.enabled("VolumeAttributesClass"))
    check.forbidden(at, GATED_ATTRIBUTES, advice);
  if (spec.volumeAttributesClassName === undefined) {
    check.forbidden(at, "update from non-nil value to nil is forbidden", advice);
  }
}

/** The sources that took mount options before there was a field for them. */
const takeBetaOptions: ReadonlySet<string> = new Set([
  "gcePersistentDisk",
  "awsElasticBlockStore",
  "cinder",
  "azureDisk",
  "azureFile",
  "vsphereVolume",
  "photonPersistentDisk",
  "nfs",
  "iscsi",
  "rbd",
  "cephfs",
  "glusterfs",
  "quobyte",
]);

function checkVolume(check: Checks, volume: Volume): void {
  const key = annotation.betaMountOptions;
  checkVolumeSpec(check, volume.metadata.name, volume.spec);
  if (annotationOf(volume, key) === undefined) return;
  if (sourcesIn(volume.spec).some((name) => takeBetaOptions.has(name))) return;
  const detail = "may not specify mount options for this volume type";
  const fix = "move the options to spec.mountOptions";
  const field = `metadata.annotations[${key}]`;
  check.forbidden(`metadata.annotations.${key}`, detail, { field, fix });
}

const BETA_OPTIONS_WARNING = `metadata.annotations[${annotation.betaMountOptions}]: deprecated since v1.31; use "mountOptions" attribute instead`;
const RECYCLE_WARNING =
  "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.";

function* warnings(volume: Volume, release: Release): Generator<string> {
  const { spec } = volume;
  const has = (key: string): boolean => annotationOf(volume, key) !== undefined;
  if (has(annotation.betaClass) && release.has("warnsOfBetaClass")) yield BETA_CLASS_WARNING;
  if (has(annotation.betaMountOptions) && release.has("warnsOfBetaMountOptions")) {
    yield BETA_OPTIONS_WARNING;
  }
  if (spec.persistentVolumeReclaimPolicy === "Recycle" && release.has("warnsOfRecycling")) {
    yield RECYCLE_WARNING;
  }
  if (release.has("warnsOfStorageTopology")) {
    for (const [i, term] of affinityOf(volume).entries()) {
      yield* termWarnings(`spec.nodeAffinity.required.nodeSelectorTerms[${i}]`, term, release);
    }
  }
  if (spec.csi || !release.has("warnsOfRetiredVolumes")) return;
  for (const name of sourcesIn(spec)) {
    const deprecation = deprecatedSources.get(name);
    if (deprecation && !deprecation.isInlineOnly)
      yield `spec.${deprecation.shownAs ?? name}: ${deprecation.text}`;
  }
}

export const volumeStrategy: Strategy<Volume> = {
  defaults: (volume) => mapField(volume, "spec", defaultSpec),
  initialStatus: () => ({ phase: "Pending" }),
  finalizer: () => finalizer.volumeProtection,
  prepare: (volume, old, release) =>
    mapField(volume, "spec", (spec) => prepareSpec(spec, old?.spec, release)),
  validate: checkVolume,
  validateChange: checkChange,
  warnings: (volume, _old, release) => warnings(volume, release),
};
