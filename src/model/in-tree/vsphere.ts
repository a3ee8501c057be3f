import type { Volume, VolumeSpec } from "../objects.ts";
import { affinityOf } from "../storage.ts";
import {
  fsTypeRule,
  type ParameterRules,
  renamedTo,
  withParameters,
  withZoneKey,
} from "./classes.ts";
import type { CsiFields, Provider } from "./provider.ts";
import { keyFamilyOf, moveToKey, renameKey, topologyValues, withDefaultLabel } from "./topology.ts";

const driver = "csi.vsphere.vmware.com";
const zoneKey = "topology.csi.vmware.com/zone";
export const vsphereRegionKey = "topology.csi.vmware.com/region";

export const vsanParameters: readonly string[] = [
  "hostfailurestotolerate",
  "forceprovisioning",
  "cachereservation",
  "diskstripes",
  "objectspacereservation",
  "iopslimit",
];

/** In-tree parameters that reach the driver only under migration, with a suffix. */
const migrationParameters = ["datastore", "diskformat", ...vsanParameters];

const parameterRules: ParameterRules = {
  ...fsTypeRule,
  storagepolicyname: renamedTo("storagepolicyname"),
  ...Object.fromEntries(
    migrationParameters.map((name) => [name, renamedTo(`${name}-migrationparam`)]),
  ),
};

function handleOf(source: NonNullable<VolumeSpec["vsphereVolume"]>): CsiFields {
  const { volumePath = "", fsType, storagePolicyName } = source;
  const volumeAttributes = storagePolicyName ? { storagepolicyname: storagePolicyName } : undefined;
  return { volumeHandle: volumePath, fsType, volumeAttributes };
}

function moveBack(volume: Volume, from: string, to: string): Volume {
  const renamed = renameKey(volume, from, to);
  return withDefaultLabel(renamed, to, topologyValues(to, affinityOf(renamed))[0]);
}

export const vsphere: Provider<"vsphereVolume"> = {
  plugin: "kubernetes.io/vsphere-volume",
  driver,
  field: "vsphereVolume",
  zoneKey,
  toCsi(source, rest) {
    const { zone, region } = keyFamilyOf(rest);
    const whole = (value: string): string[] => [value];
    const zoned = moveToKey(rest, zone, zoneKey, whole);
    return { csi: handleOf(source), rest: moveToKey(zoned, region, vsphereRegionKey, whole) };
  },
  toInTree({ fsType, volumeAttributes }, rest) {
    const { zone, region } = keyFamilyOf(rest);
    return {
      source: { volumePath: volumeAttributes?.initialvolumefilepath ?? "", fsType },
      rest: moveBack(moveBack(rest, zoneKey, zone), vsphereRegionKey, region),
    };
  },
  inlineToCsi(source) {
    const csi = handleOf(source);
    return { name: `${driver}-${csi.volumeHandle}`, csi, accessMode: "ReadWriteOnce" };
  },
  classToCsi(storageClass) {
    const translated = withParameters(
      withZoneKey(storageClass, zoneKey),
      parameterRules,
      "dropped",
    );
    return { ...translated, parameters: { ...translated.parameters, csimigration: "true" } };
  },
};
