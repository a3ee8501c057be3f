/** Results as Go's JSON encoder writes them: without the optional fields that are empty. */

import type { CsiSource, NodeSelectorTerm, StorageClass, Volume, VolumeSpec } from "../objects.ts";
import { affinityOf } from "../storage.ts";
import { omitEmpty } from "./go.ts";
import type { CsiFields, SourceField } from "./provider.ts";
import { withTerms } from "./topology.ts";

/** Applies `omitEmpty` to a source and to the secret references in it. */
function sourceOnWire<T extends object>(source: T, optional: readonly string[]): T {
  const entries = Object.entries(source).map(([key, value]) => [
    key,
    /secretRef$/i.test(key) && value ? omitEmpty(value, "name", "namespace") : value,
  ]);
  return omitEmpty(Object.fromEntries(entries), ...optional);
}

export function csiOnWire(driver: string, handle: CsiFields): CsiSource {
  return sourceOnWire({ driver, ...handle }, ["fsType", "readOnly", "volumeAttributes"]);
}

/** An Azure disk's optional fields are pointers in Go, so their zero values stay. */
export function inTreeOnWire(field: SourceField, source: object): VolumeSpec {
  const optional = field === "azureDisk" ? [] : ["fsType", "readOnly", "partition"];
  return { [field]: sourceOnWire(source, optional) };
}

function termOnWire({ matchExpressions, matchFields }: NodeSelectorTerm): NodeSelectorTerm {
  const term = {
    matchExpressions: matchExpressions?.map((each) => omitEmpty(each, "values")),
    matchFields: matchFields?.map((each) => omitEmpty(each, "values")),
  };
  return omitEmpty(term, "matchExpressions", "matchFields");
}

function withMetadataOnWire<T extends Volume | StorageClass>(object: T): T {
  if (!object.metadata) return object;
  return { ...object, metadata: omitEmpty(object.metadata, "labels", "annotations", "finalizers") };
}

export function volumeOnWire(volume: Volume, source: VolumeSpec): Volume {
  const terms = affinityOf(volume);
  const { spec } = terms.length > 0 ? withTerms(volume, terms.map(termOnWire)) : volume;
  return withMetadataOnWire({
    ...volume,
    spec: omitEmpty({ ...spec, ...source }, "accessModes", "mountOptions", "storageClassName"),
  });
}

export function classOnWire(storageClass: StorageClass): StorageClass {
  return withMetadataOnWire(
    omitEmpty(storageClass, "parameters", "allowedTopologies", "mountOptions"),
  );
}
