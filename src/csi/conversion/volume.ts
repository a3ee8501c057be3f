import { withDefaultLabel, ZONE_SEPARATOR } from "../../model/in-tree/topology.ts";
import { memoised } from "../../model/memoised.ts";
import { withAnnotations, withFinalizer } from "../../model/metadata.ts";
import { annotation, finalizer, label } from "../../model/names.ts";
import type { CsiSource, Volume, VolumeSpec } from "../../model/objects.ts";
import { pluginOf, sourceFieldOf } from "../../model/release/plugins.ts";
import { isProvisioned, reclaimPolicyOf, volumeModeOf } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { checkModesForDriver } from "./access-modes.ts";
import { adapterOfDriver, adapterOfPlugin, removedPluginRefusal } from "./adapters.ts";
import { cephDriverOf } from "./ceph-facts.ts";
import type { ConversionFacts } from "./facts.ts";
import { checkFsGroup } from "./fs-group.ts";
import { checkHandle, type HandleIndex, indexHandles } from "./handles.ts";
import {
  type Conversion,
  ConversionError,
  type ConversionJob,
  type PodUsage,
  runConversion,
} from "./job.ts";
import { withoutBetaOptions, withReadOnlyKept } from "./mount-options.ts";
import { flagFor } from "./settings.ts";
import { withNodesKeys, withTopology, zonesOf } from "./topology.ts";
import { knownUsersOf } from "./users.ts";

type VolumeConversion = Conversion<{ readonly volume: Volume }>;

/** Puts one source where the other was. The other fields keep their order. */
function withSource(volume: Volume, spec: VolumeSpec): Volume {
  const [from, to] = [sourceFieldOf(volume.spec), sourceFieldOf(spec) as keyof VolumeSpec];
  const source = Object.entries(spec[to] as object).filter(([, value]) => value !== undefined);
  const entries = Object.entries(volume.spec).map(([key, value]) =>
    key === from ? [to, Object.fromEntries(source)] : [key, value],
  );
  return { ...volume, spec: Object.fromEntries(entries) };
}

/** Names the provisioner that will now delete the disk, and removes the old one's annotations and finalizer. */
function withProvisionedBy(volume: Volume, owner: string, oldFinalizer: string): Volume {
  const marks = { [annotation.migratedTo]: undefined, [annotation.lastApplied]: undefined };
  const cleared = withFinalizer(withAnnotations(volume, marks), oldFinalizer, false);
  return isProvisioned(volume)
    ? withAnnotations(cleared, { [annotation.provisionedBy]: owner })
    : cleared;
}

function withReclaimPolicy(volume: Volume, job: ConversionJob): Volume {
  if (reclaimPolicyOf(volume) !== "Delete") return volume;
  if (volume.spec.csi?.volumeAttributes?.staticVolume) {
    job.note(
      "its reclaim policy becomes Retain: ceph-csi cannot delete, resize or snapshot a static volume",
    );
    return { ...volume, spec: { ...volume.spec, persistentVolumeReclaimPolicy: "Retain" } };
  }
  if (!isProvisioned(volume)) {
    job.note(
      `its policy is Delete, but the driver deletes the disk only if ${annotation.provisionedBy} names it`,
    );
  }
  return volume;
}

/** The source that a volume has, or gets when it is converted. */
function csiSourceOf(volume: Volume, facts: ConversionFacts): CsiSource | undefined {
  const adapter = adapterOfPlugin(pluginOf(volume.spec));
  if (!adapter) return volume.spec.csi;
  const result = runConversion(volume, adapter, facts, (job) => ({
    csi: adapter.source(volume, job, zonesOf(volume, job)),
  }));
  return result?.kind === "converted" ? result.csi : undefined;
}

const handleIndexes = new WeakMap<ConversionFacts, HandleIndex>();

function handlesIn(facts: ConversionFacts): HandleIndex {
  return memoised(handleIndexes, facts, () =>
    indexHandles(facts.volumes, (each) => csiSourceOf(each, facts)),
  );
}

function withFsType(csi: CsiSource, volume: Volume, job: ConversionJob): CsiSource {
  const isFormatted = job.adapter.fsGroup === undefined && volumeModeOf(volume) !== "Block";
  return isFormatted && !csi.fsType ? { ...csi, fsType: job.setting("fs-type") } : csi;
}

function toCsi(volume: Volume, job: ConversionJob): Volume {
  const fields = Object.entries(volume.spec).filter(([key, value]) =>
    sourceFieldOf({ [key]: value }),
  );
  if (fields.length > 1) throw new ConversionError("it has more than one source");
  const zones = zonesOf(volume, job);
  const source = job.adapter.source(volume, job, zones);
  if (!source.volumeHandle) throw new ConversionError("its source does not name a disk");
  checkHandle(source, handlesIn(job.facts), job);
  if (job.adapter.isZonal && zones.length === 0 && !volume.spec.nodeAffinity) {
    job.note(
      `nothing ties it to a zone; if the cluster has several, give ${flagFor("zone", job.name)}`,
    );
  }
  checkModesForDriver(volume, job);
  const { readOnly } = (fields[0]?.[1] ?? {}) as { readOnly?: boolean };
  const csi = { ...withFsType(source, volume, job), readOnly: readOnly || undefined };
  const replaced = withoutBetaOptions(withSource(volume, { csi }), job);
  const converted = withReadOnlyKept(replaced, job);
  checkFsGroup(converted, csi, job);
  const located = withNodesKeys(withTopology(converted, zones, job), job);
  return withReclaimPolicy(withProvisionedBy(located, csi.driver, finalizer.inTreeDeletion), job);
}

/**
 * An in-tree volume as a CSI volume for the same disk, safe to store under the same name. Server-set
 * metadata and status are the caller's to drop. The reclaim policy of the result is the one that the
 * volume may have: a static Ceph volume must never get Delete back.
 */
export function convertVolume(
  volume: Volume,
  facts: ConversionFacts,
  use: PodUsage = { users: knownUsersOf(volume, facts.users), isInline: false },
): VolumeConversion {
  const plugin = pluginOf(volume.spec);
  const adapter = adapterOfPlugin(plugin);
  if (!adapter) return removedPluginRefusal(plugin);
  return runConversion(volume, adapter, facts, (job) => ({ volume: toCsi(volume, job) }), use);
}

/** Attributes that an in-tree source has a field for, or that only record how the disk was made. */
const harmless =
  /^(?:(?:csi\.)?storage\.k(?:8s|ubernetes)\.io\/.*|partition|kind|cachingmode|fstype|sharename|secretname(?:space)?|type|storagepolicyname|initialvolumefilepath|clusterid|pool|staticvolume|migration|image(?:name|features)|rootpath)$/i;

function toInTree(volume: Volume, csi: CsiSource, job: ConversionJob): Volume {
  const { adapter } = job;
  if ("volumeAttributesClassName" in volume.spec) {
    throw new ConversionError("it has a VolumeAttributesClass, which only a CSI volume may have");
  }
  const lost = Object.keys(csi.volumeAttributes ?? {}).filter((name) => !harmless.test(name));
  if (lost.length > 0)
    job.note(`an in-tree volume has no place for the attributes ${listed(lost)}`);
  if (cephDriverOf(adapter.driver))
    job.note("nothing serves in-tree Ceph volumes from Kubernetes 1.31");
  const zones = zonesOf(volume, job);
  const replaced = withSource(volume, adapter.sourceInTree(volume, csi, job));
  // The in-tree GCE plugin finds its disk by this label.
  const zoneLabel = (replaced.spec.gcePersistentDisk && zones.join(ZONE_SEPARATOR)) || undefined;
  const labelled = withDefaultLabel(withTopology(replaced, zones, job), label.zone, zoneLabel);
  return withProvisionedBy(labelled, adapter.plugin, finalizer.csiDeletion);
}

/** A CSI volume as an in-tree one; undefined if its driver replaces no plugin. */
export function convertVolumeToInTree(volume: Volume, facts: ConversionFacts): VolumeConversion {
  const { csi } = volume.spec;
  const adapter = csi && adapterOfDriver(csi.driver);
  if (!adapter) return undefined;
  return runConversion(volume, adapter, facts, (job) => ({ volume: toInTree(volume, csi, job) }));
}
