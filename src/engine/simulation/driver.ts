import { knownDriver, spansZones } from "../../model/drivers.ts";
import { memoised } from "../../model/memoised.ts";
import { entry } from "../../model/metadata.ts";
import type { Labels } from "../../model/objects.ts";
import type { CreateVolumeRequest, Csi, CsiController, DriverSnapshot } from "../../csi/csi.ts";

const ordinary = [
  "CREATE_DELETE_VOLUME",
  "PUBLISH_UNPUBLISH_VOLUME",
  "CLONE_VOLUME",
  "MODIFY_VOLUME",
  "SINGLE_NODE_MULTI_WRITER",
];

function topologyOf(
  driver: string,
  { topology, parameters }: CreateVolumeRequest,
): readonly Labels[] {
  const key = knownDriver(driver)?.topologyKey;
  if (!topology || key === null) return [];
  const places = spansZones(parameters) ? topology.preferred : topology.preferred.slice(0, 1);
  return places.map((segment) => {
    const value = key === undefined ? undefined : entry(segment, key);
    return key === undefined || value === undefined ? segment : { [key]: value };
  });
}

/** A driver that does at once whatever the real one of that name is not known to refuse. */
function simulatedDriver(name: string, nowMs: () => number): CsiController {
  const known = knownDriver(name);
  const isFileShare = known?.blockAccessModes?.length === 0;
  const snapshot = (snapshotId: string, volumeId = ""): DriverSnapshot => ({
    snapshotId,
    volumeId,
    sizeBytes: 0n,
    createdAtMs: nowMs(),
    readyToUse: true,
  });
  return {
    info: {
      name,
      version: "simulated",
      plugin: new Set(["CONTROLLER_SERVICE", "VOLUME_ACCESSIBILITY_CONSTRAINTS"]),
      controller: new Set([
        ...ordinary,
        ...(known?.expansion === false ? [] : ["EXPAND_VOLUME"]),
        ...(known?.snapshots === false ? [] : ["CREATE_DELETE_SNAPSHOT", "LIST_SNAPSHOTS"]),
      ]),
    },
    createVolume: async (request) => ({
      volumeId: request.name,
      capacityBytes: request.requiredBytes,
      context: {},
      source: request.source,
      topology: topologyOf(name, request),
    }),
    deleteVolume: async () => {},
    publish: async () => ({}),
    unpublish: async () => {},
    expand: async ({ requiredBytes, capability }) => ({
      capacityBytes: requiredBytes,
      needsNodeExpansion: !isFileShare && capability?.mount !== undefined,
    }),
    modify: async () => {},
    createSnapshot: async (request) => snapshot(request.name, request.volumeId),
    deleteSnapshot: async () => {},
    findSnapshot: async ({ snapshotId }) => snapshot(snapshotId),
  };
}

/** The drivers of a dry run: one for every name. */
export function simulatedCsi(nowMs: () => number): Csi {
  const drivers = new Map<string, CsiController>();
  return { controller: (name) => memoised(drivers, name, () => simulatedDriver(name, nowMs)) };
}
