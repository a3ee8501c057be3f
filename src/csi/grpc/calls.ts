// The part of the Container Storage Interface that Stowage calls or serves: csi.proto in
// container-storage-interface/spec. Only the names of calls and the numbers of fields are on the
// wire, so the fields have the names that they have in the ports.
import type { ContentSource, VolumeCapability } from "../csi.ts";
import {
  bool,
  converted,
  empty,
  int32,
  int64,
  message,
  enumeration,
  optional,
  repeated,
  service,
  type WireType,
  string,
  stringMap,
  wrapped,
} from "./protobuf.ts";

const accessMode = enumeration({
  SINGLE_NODE_WRITER: 1,
  SINGLE_NODE_READER_ONLY: 2,
  MULTI_NODE_READER_ONLY: 3,
  MULTI_NODE_SINGLE_WRITER: 4,
  MULTI_NODE_MULTI_WRITER: 5,
  SINGLE_NODE_SINGLE_WRITER: 6,
  SINGLE_NODE_MULTI_WRITER: 7,
});

const mount = message({
  fsType: [1, string],
  mountFlags: [2, repeated(string)],
  mountGroup: [3, string],
});

/** Undefined unless it has an access mode, and either `block` or `mount`. */
const capability: WireType<VolumeCapability | undefined, VolumeCapability> = converted(
  message({
    block: [1, optional(message({}))],
    mount: [2, optional(mount)],
    accessMode: [3, wrapped(accessMode)],
  }),
  ({ block, mount, accessMode }) =>
    accessMode && (mount ? { accessMode, mount } : block && { accessMode }),
  (given) => (given.mount ? given : { ...given, block: {} }),
);

const source: WireType<ContentSource | undefined, ContentSource> = converted(
  message({ snapshotId: [1, optional(wrapped(string))], volumeId: [2, optional(wrapped(string))] }),
  ({ snapshotId, volumeId }) => {
    if (snapshotId !== undefined) return { snapshotId };
    return volumeId === undefined ? undefined : { volumeId };
  },
  (given) => given,
);

const timeMs: WireType<number> = converted(
  message({ seconds: [1, int64], nanos: [2, int32] }),
  ({ seconds, nanos }) => Number(seconds) * 1000 + Math.round(nanos / 1e6),
  (ms) => ({ seconds: BigInt(Math.floor(ms / 1000)), nanos: (ms % 1000) * 1e6 }),
);

const range = message({ requiredBytes: [1, int64], limitBytes: [2, int64] });
const topology = wrapped(stringMap);

const volume = wrapped(
  message({
    capacityBytes: [1, int64],
    volumeId: [2, string],
    context: [3, stringMap],
    source: [4, source],
    topology: [5, repeated(topology)],
  }),
);

const snapshot = wrapped(
  message({
    sizeBytes: [1, int64],
    snapshotId: [2, string],
    volumeId: [3, string],
    createdAtMs: [4, timeMs],
    readyToUse: [5, bool],
  }),
);

/** The reply to a GetCapabilities call, as the names that are known here. */
function capabilitySet(
  entry: WireType<string | undefined, string>,
): WireType<ReadonlySet<string>, Iterable<string>> {
  return converted(
    wrapped(repeated(entry)),
    (names) => new Set(names.filter((name) => name !== undefined)),
    (names: Iterable<string>) => [...names],
  );
}

const expansionKinds = { ONLINE: 1, OFFLINE: 2 };

const pluginCapability = converted(
  message({
    service: [
      1,
      wrapped(enumeration({ CONTROLLER_SERVICE: 1, VOLUME_ACCESSIBILITY_CONSTRAINTS: 2 })),
    ],
    expansion: [2, wrapped(enumeration(expansionKinds))],
  }),
  ({ service, expansion }) => service ?? expansion,
  (name: string) => (name in expansionKinds ? { expansion: name } : { service: name }),
);

const controllerCapability = enumeration({
  CREATE_DELETE_VOLUME: 1,
  PUBLISH_UNPUBLISH_VOLUME: 2,
  LIST_VOLUMES: 3,
  GET_CAPACITY: 4,
  CREATE_DELETE_SNAPSHOT: 5,
  LIST_SNAPSHOTS: 6,
  CLONE_VOLUME: 7,
  PUBLISH_READONLY: 8,
  EXPAND_VOLUME: 9,
  LIST_VOLUMES_PUBLISHED_NODES: 10,
  SINGLE_NODE_MULTI_WRITER: 13,
  MODIFY_VOLUME: 14,
});

const nodeCapability = enumeration({
  STAGE_UNSTAGE_VOLUME: 1,
  GET_VOLUME_STATS: 2,
  EXPAND_VOLUME: 3,
  SINGLE_NODE_MULTI_WRITER: 5,
  VOLUME_MOUNT_GROUP: 6,
});

const identity = service("csi.v1.Identity");

export const identityCalls = {
  info: identity("GetPluginInfo", empty, message({ name: [1, string], version: [2, string] })),
  capabilities: identity("GetPluginCapabilities", empty, capabilitySet(pluginCapability)),
  /** A driver that leaves `ready` out is ready. */
  probe: identity("Probe", empty, message({ ready: [1, optional(wrapped(bool))] })),
};

const controller = service("csi.v1.Controller");

export const controllerCalls = {
  capabilities: controller(
    "ControllerGetCapabilities",
    empty,
    capabilitySet(wrapped(wrapped(controllerCapability))),
  ),
  createVolume: controller(
    "CreateVolume",
    message({
      name: [1, string],
      range: [2, range],
      capabilities: [3, repeated(capability)],
      parameters: [4, stringMap],
      secrets: [5, stringMap],
      source: [6, source],
      topology: [
        7,
        optional(
          message({ requisite: [1, repeated(topology)], preferred: [2, repeated(topology)] }),
        ),
      ],
      mutableParameters: [8, stringMap],
    }),
    volume,
  ),
  deleteVolume: controller(
    "DeleteVolume",
    message({ volumeId: [1, string], secrets: [2, stringMap] }),
    empty,
  ),
  publish: controller(
    "ControllerPublishVolume",
    message({
      volumeId: [1, string],
      nodeId: [2, string],
      capability: [3, capability],
      readOnly: [4, bool],
      secrets: [5, stringMap],
      context: [6, stringMap],
    }),
    wrapped(stringMap),
  ),
  unpublish: controller(
    "ControllerUnpublishVolume",
    message({ volumeId: [1, string], nodeId: [2, string], secrets: [3, stringMap] }),
    empty,
  ),
  expand: controller(
    "ControllerExpandVolume",
    message({
      volumeId: [1, string],
      range: [2, optional(range)],
      secrets: [3, stringMap],
      capability: [4, capability],
    }),
    message({ capacityBytes: [1, int64], needsNodeExpansion: [2, bool] }),
  ),
  modify: controller(
    "ControllerModifyVolume",
    message({ volumeId: [1, string], secrets: [2, stringMap], mutableParameters: [3, stringMap] }),
    empty,
  ),
  validate: controller(
    "ValidateVolumeCapabilities",
    message({ volumeId: [1, string], capabilities: [3, repeated(capability)] }),
    message({
      confirmed: [1, optional(message({ capabilities: [2, repeated(capability)] }))],
      message: [2, string],
    }),
  ),
  listVolumes: controller(
    "ListVolumes",
    message({ maxEntries: [1, int32], startingToken: [2, string] }),
    message({ entries: [1, repeated(volume)], nextToken: [2, string] }),
  ),
  createSnapshot: controller(
    "CreateSnapshot",
    message({
      volumeId: [1, string],
      name: [2, string],
      secrets: [3, stringMap],
      parameters: [4, stringMap],
    }),
    snapshot,
  ),
  deleteSnapshot: controller(
    "DeleteSnapshot",
    message({ snapshotId: [1, string], secrets: [2, stringMap] }),
    empty,
  ),
  listSnapshots: controller(
    "ListSnapshots",
    message({
      maxEntries: [1, int32],
      startingToken: [2, string],
      volumeId: [3, string],
      snapshotId: [4, string],
      secrets: [5, stringMap],
    }),
    message({ entries: [1, repeated(snapshot)], nextToken: [2, string] }),
  ),
};

const usage = message({
  available: [1, int64],
  total: [2, int64],
  used: [3, int64],
  unit: [4, enumeration({ BYTES: 1, INODES: 2 })],
});

const node = service("csi.v1.Node");

export const nodeCalls = {
  info: node(
    "NodeGetInfo",
    empty,
    message({
      nodeId: [1, string],
      maxVolumes: [2, converted(int64, Number, (count: number) => BigInt(count))],
      topology: [3, topology],
    }),
  ),
  capabilities: node("NodeGetCapabilities", empty, capabilitySet(wrapped(wrapped(nodeCapability)))),
  stage: node(
    "NodeStageVolume",
    message({
      volumeId: [1, string],
      publishContext: [2, stringMap],
      stagingPath: [3, string],
      capability: [4, capability],
      secrets: [5, stringMap],
      context: [6, stringMap],
    }),
    empty,
  ),
  unstage: node(
    "NodeUnstageVolume",
    message({ volumeId: [1, string], stagingPath: [2, string] }),
    empty,
  ),
  publish: node(
    "NodePublishVolume",
    message({
      volumeId: [1, string],
      publishContext: [2, stringMap],
      stagingPath: [3, string],
      targetPath: [4, string],
      capability: [5, capability],
      readOnly: [6, bool],
      secrets: [7, stringMap],
      context: [8, stringMap],
    }),
    empty,
  ),
  unpublish: node(
    "NodeUnpublishVolume",
    message({ volumeId: [1, string], targetPath: [2, string] }),
    empty,
  ),
  expand: node(
    "NodeExpandVolume",
    message({
      volumeId: [1, string],
      volumePath: [2, string],
      range: [3, range],
      stagingPath: [4, string],
      capability: [5, capability],
      secrets: [6, stringMap],
    }),
    wrapped(int64),
  ),
  stats: node(
    "NodeGetVolumeStats",
    message({ volumeId: [1, string], volumePath: [2, string], stagingPath: [3, string] }),
    wrapped(repeated(usage)),
  ),
};
