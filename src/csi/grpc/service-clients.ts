// A driver's Controller and Node services, called through gRPC.
import type { CreatedVolume, CsiController, DriverInfo, DriverSnapshot } from "../csi.ts";
import { CsiError } from "../errors.ts";
import type { Amounts, CsiNodeService } from "../node.ts";
import { controllerCalls, nodeCalls } from "./calls.ts";
import type { Channel } from "./channel.ts";

export function checkedVolume(volume: CreatedVolume): CreatedVolume {
  if (!volume.volumeId) throw new CsiError("INTERNAL", "the driver's reply names no volume");
  return volume;
}

export function checkedSnapshot(snapshot: DriverSnapshot): DriverSnapshot {
  if (!snapshot.snapshotId) throw new CsiError("INTERNAL", "the driver's reply names no snapshot");
  return snapshot;
}

export function controllerClient(channel: Channel, info: DriverInfo): CsiController {
  const rpc = controllerCalls;
  return {
    info,
    createVolume: (request, signal) =>
      channel.call(rpc.createVolume, { ...request, range: request }, signal).then(checkedVolume),
    deleteVolume: (request, signal) => channel.call(rpc.deleteVolume, request, signal),
    publish: (request, signal) => channel.call(rpc.publish, request, signal),
    unpublish: (request, signal) => channel.call(rpc.unpublish, request, signal),
    expand: ({ requiredBytes, ...request }, signal) =>
      channel.call(rpc.expand, { ...request, range: { requiredBytes } }, signal),
    modify: (request, signal) => channel.call(rpc.modify, request, signal),
    createSnapshot: (request, signal) =>
      channel.call(rpc.createSnapshot, request, signal).then(checkedSnapshot),
    deleteSnapshot: (request, signal) => channel.call(rpc.deleteSnapshot, request, signal),
    async findSnapshot(request, signal) {
      try {
        const { entries } = await channel.call(rpc.listSnapshots, request, signal);
        const found = entries.find(({ snapshotId }) => snapshotId === request.snapshotId);
        return found && checkedSnapshot(found);
      } catch (error) {
        if (error instanceof CsiError && error.code === "NOT_FOUND") return undefined;
        throw error;
      }
    },
  };
}

export function nodeClient(channel: Channel): CsiNodeService {
  const rpc = nodeCalls;
  return {
    info: (signal) => channel.call(rpc.info, undefined, signal),
    capabilities: (signal) => channel.call(rpc.capabilities, undefined, signal),
    stage: (request, signal) => channel.call(rpc.stage, request, signal),
    unstage: (request, signal) => channel.call(rpc.unstage, request, signal),
    publish: (request, signal) => channel.call(rpc.publish, request, signal),
    unpublish: (request, signal) => channel.call(rpc.unpublish, request, signal),
    expand: ({ requiredBytes, ...request }, signal) =>
      channel.call(rpc.expand, { ...request, range: { requiredBytes } }, signal),
    async stats(request, signal) {
      const usage = await channel.call(rpc.stats, request, signal);
      const amountsIn = (unit: string): Amounts | undefined => {
        const entry = usage.find((each) => each.unit === unit);
        return entry && { total: entry.total, used: entry.used, available: entry.available };
      };
      return { bytes: amountsIn("BYTES"), inodes: amountsIn("INODES") };
    },
  };
}
