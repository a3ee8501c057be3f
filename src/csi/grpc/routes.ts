// What the server does for each call.
import type { VolumeCapability } from "../csi.ts";
import { CsiError } from "../errors.ts";
import type { CsiNodeService, ServedDriver } from "../node.ts";
import { controllerCalls, identityCalls, nodeCalls } from "./calls.ts";
import { type Route, route } from "./server.ts";

function required(capability: VolumeCapability | undefined): VolumeCapability {
  if (capability) return capability;
  throw new CsiError(
    "INVALID_ARGUMENT",
    "a volume capability is required, with an access mode and either block or mount",
  );
}

const TOKEN_PREFIX = "from:";

/** A token names the next id, so it stays valid when entries come and go between pages. */
function pageOf<T>(
  items: readonly T[],
  idOf: (item: T) => string,
  { maxEntries, startingToken }: { maxEntries: number; startingToken: string },
): { entries: T[]; nextToken: string } {
  if (maxEntries < 0) throw new CsiError("INVALID_ARGUMENT", "max_entries is negative");
  if (startingToken && !startingToken.startsWith(TOKEN_PREFIX)) {
    throw new CsiError("ABORTED", "starting_token did not come from this driver");
  }
  const entries = items
    .filter((item) => idOf(item) >= startingToken.slice(TOKEN_PREFIX.length))
    .sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  const [next] = entries.splice(maxEntries || entries.length);
  return { entries, nextToken: next ? `${TOKEN_PREFIX}${idOf(next)}` : "" };
}

function controllerRoutes(driver: ServedDriver): Route[] {
  const { controller } = driver;
  const rpc = controllerCalls;
  // Under `up` the driver accepts and ignores any attributes. A server must not advertise that.
  const features = [...controller.info.controller].filter((name) => name !== "MODIFY_VOLUME");
  return [
    route(rpc.capabilities, () => features),
    route(rpc.createVolume, ({ name, range, parameters, capabilities, source }, signal) =>
      controller.createVolume(
        { name, ...range, parameters, capabilities: capabilities.map(required), source },
        signal,
      ),
    ),
    route(rpc.deleteVolume, (request, signal) => controller.deleteVolume(request, signal)),
    route(rpc.publish, (request, signal) =>
      controller.publish({ ...request, capability: required(request.capability) }, signal),
    ),
    route(rpc.unpublish, (request, signal) => controller.unpublish(request, signal)),
    route(rpc.expand, ({ volumeId, range }, signal) => {
      if (!range) throw new CsiError("INVALID_ARGUMENT", "a capacity range is required");
      return controller.expand({ volumeId, ...range }, signal);
    }),
    route(rpc.validate, (request) => {
      const capabilities = request.capabilities.map(required);
      const message = driver.whyUnsupported(request.volumeId, capabilities);
      return message ? { message } : { confirmed: { capabilities } };
    }),
    route(rpc.listVolumes, (request) => pageOf(driver.volumes(), (each) => each.volumeId, request)),
    route(rpc.createSnapshot, (request, signal) => controller.createSnapshot(request, signal)),
    route(rpc.deleteSnapshot, (request, signal) => controller.deleteSnapshot(request, signal)),
    route(rpc.listSnapshots, (request) => {
      const wanted = driver
        .snapshots()
        .filter(({ volumeId }) => !request.volumeId || volumeId === request.volumeId)
        .filter(({ snapshotId }) => !request.snapshotId || snapshotId === request.snapshotId);
      return pageOf(wanted, (each) => each.snapshotId, request);
    }),
  ];
}

function nodeRoutes(node: CsiNodeService): Route[] {
  const rpc = nodeCalls;
  return [
    route(rpc.info, async (_request, signal) => {
      const { nodeId, maxVolumes } = await node.info(signal);
      return { nodeId, maxVolumes };
    }),
    route(rpc.capabilities, (_request, signal) => node.capabilities(signal)),
    route(rpc.stage, (request, signal) =>
      node.stage({ ...request, capability: required(request.capability) }, signal),
    ),
    route(rpc.unstage, (request, signal) => node.unstage(request, signal)),
    route(rpc.publish, (request, signal) =>
      node.publish({ ...request, capability: required(request.capability) }, signal),
    ),
    route(rpc.unpublish, (request, signal) => node.unpublish(request, signal)),
    route(rpc.expand, ({ volumeId, volumePath, range: { requiredBytes } }, signal) =>
      node.expand({ volumeId, volumePath, requiredBytes }, signal),
    ),
    route(rpc.stats, async (request, signal) => {
      const { bytes, inodes } = await node.stats(request, signal);
      return [
        ...(bytes ? [{ ...bytes, unit: "BYTES" }] : []),
        ...(inodes ? [{ ...inodes, unit: "INODES" }] : []),
      ];
    }),
  ];
}

export function routesOf(driver: ServedDriver): Route[] {
  const { info } = driver.controller;
  return [
    route(identityCalls.probe, () => ({ ready: true })),
    route(identityCalls.info, () => info),
    route(identityCalls.capabilities, () => info.plugin),
    ...controllerRoutes(driver),
    ...nodeRoutes(driver.node),
  ];
}
