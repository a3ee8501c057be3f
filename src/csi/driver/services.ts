import { isAbsolute } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { printable } from "../../model/text.ts";
import type { CsiController, DriverInfo, VolumeRequest } from "../csi.ts";
import { CsiError } from "../errors.ts";
import type { CsiNodeService, ServedDriver } from "../node.ts";
import { attach, detach } from "./attaching.ts";
import { type Driver, requireVolume } from "./context.ts";
import { expandOnNode, statsOf } from "./mounted.ts";
import { BUILT_IN_DRIVER } from "./name.ts";
import { publish, unpublish } from "./publishing.ts";
import { incompatibility, requireFields } from "./requests.ts";
import { createSnapshot, deleteSnapshot, asDriverSnapshot } from "./snapshots.ts";
import { stage, unstage } from "./staging.ts";
import {
  createVolume,
  deleteVolume,
  asCreatedVolume,
  expandVolume,
  provisionedVolumes,
} from "./volumes.ts";
import { mountTablePath } from "../../io/mount/paths.ts";

const info: DriverInfo = {
  name: BUILT_IN_DRIVER,
  version: manifest.version,
  plugin: new Set(["CONTROLLER_SERVICE", "ONLINE"]),
  controller: new Set([
    "CREATE_DELETE_VOLUME",
    "PUBLISH_UNPUBLISH_VOLUME",
    "LIST_VOLUMES",
    "CREATE_DELETE_SNAPSHOT",
    "LIST_SNAPSHOTS",
    "CLONE_VOLUME",
    "EXPAND_VOLUME",
    "SINGLE_NODE_MULTI_WRITER",
    "MODIFY_VOLUME",
  ]),
};

const nodeCapabilities: ReadonlySet<string> = new Set([
  "STAGE_UNSTAGE_VOLUME",
  "GET_VOLUME_STATS",
  "EXPAND_VOLUME",
  "SINGLE_NODE_MULTI_WRITER",
]);

function asCsiError(error: Error): CsiError {
  if (error instanceof CsiError) return new CsiError(error.code, printable(error.message));
  const isFull = /no space left on device|quota exceeded/i.test(error.message);
  return new CsiError(isFull ? "RESOURCE_EXHAUSTED" : "INTERNAL", printable(error.message));
}

type Handler<Request, Reply> = (
  driver: Driver,
  request: Request,
  signal?: AbortSignal,
) => Promise<Reply>;

/** Binds a handler to the driver. It throws only `CsiError`, as the ports promise. */
function bound<Request, Reply>(
  driver: Driver,
  handle: Handler<Request, Reply>,
): (request: Request, signal?: AbortSignal) => Promise<Reply> {
  return async (request, signal) => {
    try {
      driver.stateFile.requireLock();
      return await handle(driver, request, signal);
    } catch (error) {
      throw asCsiError(error as Error);
    }
  };
}

/** Only one call at a time works on a volume. */
function lockingVolume<Request extends VolumeRequest, Reply>(
  handle: Handler<Request, Reply>,
): Handler<Request, Reply> {
  return (driver, request, signal) => {
    requireFields({ volume_id: request.volumeId });
    return driver.locks.run(`id ${request.volumeId}`, signal, () =>
      handle(driver, request, signal),
    );
  };
}

const pathFields = { stagingPath: "staging_target_path", targetPath: "target_path" };

/** A mount or unmount also locks its path. The handler gets that as the mount table spells it. */
function lockingPath<Key extends keyof typeof pathFields, Request extends Record<Key, string>>(
  key: Key,
  handle: (driver: Driver, request: Request, path: string) => Promise<void>,
): Handler<Request & VolumeRequest, void> {
  return lockingVolume(async (driver, request, signal) => {
    const [field, given] = [pathFields[key], request[key]];
    requireFields({ [field]: given });
    if (!isAbsolute(given) || given.includes("\0")) {
      throw new CsiError("INVALID_ARGUMENT", `${field} must be an absolute path`);
    }
    const path = await mountTablePath(given);
    return driver.locks.run(`path ${path}`, signal, () => handle(driver, request, path));
  });
}

function controllerService(driver: Driver): CsiController {
  return {
    info,
    createVolume: bound(driver, createVolume),
    deleteVolume: bound(driver, lockingVolume(deleteVolume)),
    publish: bound(driver, lockingVolume(attach)),
    unpublish: bound(driver, lockingVolume(detach)),
    expand: bound(driver, lockingVolume(expandVolume)),
    createSnapshot: bound(driver, createSnapshot),
    deleteSnapshot: bound(driver, deleteSnapshot),
    // Attributes are ignored, as parameters are.
    async modify({ volumeId }) {
      requireVolume(driver, volumeId);
    },
    async findSnapshot({ snapshotId }) {
      const snapshot = driver.stateFile.state.snapshots.get(snapshotId);
      return snapshot && asDriverSnapshot(snapshot);
    },
  };
}

function nodeService(driver: Driver): CsiNodeService {
  return {
    info: async () => ({ nodeId: driver.nodeId, maxVolumes: 0, topology: {} }),
    capabilities: async () => nodeCapabilities,
    stage: bound(driver, lockingPath("stagingPath", stage)),
    unstage: bound(driver, lockingPath("stagingPath", unstage)),
    publish: bound(driver, lockingPath("targetPath", publish)),
    unpublish: bound(driver, lockingPath("targetPath", unpublish)),
    expand: bound(driver, lockingVolume(expandOnNode)),
    stats: bound(driver, statsOf),
  };
}

export function servicesOf(driver: Driver): ServedDriver {
  return {
    controller: controllerService(driver),
    node: nodeService(driver),
    volumes: () => provisionedVolumes(driver).map(asCreatedVolume),
    snapshots: () => [...driver.stateFile.state.snapshots.values()].map(asDriverSnapshot),
    whyUnsupported(volumeId, capabilities) {
      requireFields({ volume_id: volumeId, volume_capabilities: capabilities });
      return incompatibility(requireVolume(driver, volumeId).kind, capabilities);
    },
    async close() {
      await driver.locks.idle();
      await driver.stateFile.close();
    },
  };
}
