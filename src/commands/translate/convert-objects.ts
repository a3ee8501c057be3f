import { decodeStored } from "../../model/decode/decode.ts";
import { describe } from "../../model/keys.ts";
import { is, type Kind, type Kinds, kindOf } from "../../model/kinds.ts";
import { serverSetFields } from "../../model/metadata.ts";
import type { KubeObject, RawObject, StorageClass, Volume } from "../../model/objects.ts";
import type { Manifest } from "../../model/source.ts";
import { groupBy } from "../../model/groups.ts";
import type { ObjectLister } from "../../csi/conversion/ceph-facts.ts";
import { convertClass, convertClassToInTree } from "../../csi/conversion/class.ts";
import { type ConversionFacts, gatherFacts } from "../../csi/conversion/facts.ts";
import type { Conversion } from "../../csi/conversion/job.ts";
import { convertVolume, convertVolumeToInTree } from "../../csi/conversion/volume.ts";
import { pluginOf, sourceFieldOf } from "../../model/release/plugins.ts";
import { InlineDisks } from "./inline.ts";
import { type ConvertedObject, refusalsInOtherKind, withUnknownFields } from "./records.ts";
import { without } from "../../rules/admission/fields.ts";

export interface ConvertOptions {
  readonly to: "csi" | "in-tree";
  /** The values of `--set`. */
  readonly set: readonly string[];
  /** For objects that name none. */
  readonly namespace: string | undefined;
  /** What the cluster holds. It only supplies facts. */
  readonly state: readonly Manifest[];
}

/** The result is a new object, since neither a volume's source nor a class can be updated. */
function asNew<T extends Volume | StorageClass>(object: T): T {
  return { ...without(object, "status"), metadata: without(object.metadata, ...serverSetFields) };
}

/** `into` is the driver or plugin that now serves the volume or class. */
function convertStored(
  object: KubeObject,
  facts: ConversionFacts,
  toCsi: boolean,
): Conversion<{ changed: KubeObject; into: string }> {
  if (is("PersistentVolume", object)) {
    const result = (toCsi ? convertVolume : convertVolumeToInTree)(object, facts);
    if (result?.kind !== "converted") return result;
    const { spec } = result.volume;
    const into = spec.csi?.driver ?? pluginOf(spec) ?? "";
    return { ...result, changed: asNew(result.volume), into };
  }
  if (!is("StorageClass", object)) return undefined;
  const result = (toCsi ? convertClass : convertClassToInTree)(object, facts);
  if (result?.kind !== "converted") return result;
  return { ...result, changed: asNew(result.storageClass), into: result.storageClass.provisioner };
}

function convertObject(
  manifest: Manifest,
  decoded: KubeObject,
  facts: ConversionFacts,
  to: ConvertOptions["to"],
): ConvertedObject {
  const untouched = { decoded, changed: decoded, added: [], records: [] };
  if (kindOf(decoded) === "Other" && to === "csi") {
    return { ...untouched, records: refusalsInOtherKind(manifest) };
  }
  const result = convertStored(decoded, facts, to === "csi");
  if (!result) return untouched;
  const record = {
    subject: describe(decoded),
    name: decoded.metadata.name,
    location: manifest.source?.locate(),
    result: is("PersistentVolume", decoded)
      ? withUnknownFields(result, manifest, `spec.${sourceFieldOf(decoded.spec)}`)
      : result,
  };
  const changed = result.kind === "converted" ? result.changed : decoded;
  return { ...untouched, changed, records: [record] };
}

function listing(objects: readonly KubeObject[]): ObjectLister {
  const byKind = groupBy(objects, kindOf);
  return { list: <K extends Kind>(kind: K) => (byKind.get(kind) ?? []) as Kinds[K][] };
}

/** A result for each manifest, in order. The manifests supply facts too. */
export function convertObjects(
  manifests: readonly Manifest[],
  options: ConvertOptions,
): ConvertedObject[] {
  const objects = manifests.map(decodeStored);
  const inline = options.to === "csi" ? new InlineDisks(objects, options.namespace) : undefined;
  const known = [...options.state.map(decodeStored), ...objects, ...(inline?.volumes ?? [])];
  const rawObjects: RawObject[] = [...options.state, ...manifests].map(({ object }) => object);
  const facts = gatherFacts(listing(known), options.set, rawObjects);
  return manifests.map((manifest, at) => {
    const decoded = objects[at] as KubeObject;
    return (
      inline?.convert(manifest, decoded, facts) ??
      convertObject(manifest, decoded, facts, options.to)
    );
  });
}
