// A sound CSI driver that needs no root: it publishes a volume as a symlink to a folder, or for a
// raw block volume to a file in that folder.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { CsiError, type StatusCode } from "../../src/csi/errors.ts";
import { controllerCalls, identityCalls, nodeCalls } from "../../src/csi/grpc/calls.ts";
import { listen, route } from "../../src/csi/grpc/server.ts";
import { KeyedMutex } from "../../src/csi/keyed-mutex.ts";

export function refuse(code: StatusCode, message = "refused"): never {
  throw new CsiError(code, message);
}

/** Whether this process has the path, or something below it, open. */
export function isOpen(path: string) {
  const real = fs.existsSync(path) ? fs.realpathSync(path) : path;
  return fs.readdirSync("/proc/self/fd").some((fd) => {
    try {
      return `${fs.readlinkSync(`/proc/self/fd/${fd}`)}/`.startsWith(`${real}/`);
    } catch {
      return false;
    }
  });
}

const zone = { zone: "a" };
const shared = ["EXPAND_VOLUME", "SINGLE_NODE_MULTI_WRITER"];

export class Toy {
  readonly volumes = new Map();
  readonly snapshots = new Map();
  readonly uses = new Map();
  readonly requests: [string, Record<string, unknown>][] = [];
  readonly features = {
    controller: [
      ...shared,
      "CREATE_DELETE_VOLUME",
      "PUBLISH_UNPUBLISH_VOLUME",
      "LIST_VOLUMES",
      "CREATE_DELETE_SNAPSHOT",
      "LIST_SNAPSHOTS",
      "CLONE_VOLUME",
      "MODIFY_VOLUME",
    ],
    node: [...shared, "STAGE_UNSTAGE_VOLUME", "GET_VOLUME_STATS"],
  };
  restarts = 0;
  #count = 0;
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  data(id: string) {
    return join(this.#folder, id);
  }

  volume(id: string) {
    return this.volumes.get(id) ?? refuse("NOT_FOUND");
  }

  copy(prefix: string, from?: string) {
    const id = `${prefix}-${++this.#count}`;
    if (from) fs.cpSync(this.data(from), this.data(id), { recursive: true });
    else fs.mkdirSync(this.data(id));
    return id;
  }

  /** The file that stands for a raw block volume's device. */
  disk(id: string) {
    return join(this.data(id), "disk");
  }

  #fitDisk(id: string) {
    const { spec, capacityBytes } = this.volume(id);
    if (!spec.isBlock) return;
    fs.appendFileSync(this.disk(id), "");
    fs.truncateSync(this.disk(id), Number(capacityBytes));
  }

  wipe(id: string) {
    for (const name of fs.readdirSync(this.data(id))) fs.rmSync(join(this.data(id), name));
  }

  #place(path: string, { capability, readOnly = false }, make: () => void) {
    const use = { isBlock: !capability.mount, readOnly };
    if (this.uses.has(path)) {
      return isDeepStrictEqual(this.uses.get(path), use) || refuse("ALREADY_EXISTS");
    }
    if (capability.mount?.mountFlags.includes("stowage-no-such-option")) refuse("INTERNAL");
    make();
    return this.uses.set(path, use);
  }

  #clear(path: string, made: string) {
    if (isOpen(path)) refuse("INTERNAL", "target is busy");
    if (this.uses.delete(path)) fs.unlinkSync(made);
  }

  readonly handlers = {
    Probe: () => ({ ready: true }),
    GetPluginInfo: () => ({ name: "toy.example.com", version: "1 <&>" }),
    GetPluginCapabilities: () => ["CONTROLLER_SERVICE", "VOLUME_ACCESSIBILITY_CONSTRAINTS"],
    ControllerGetCapabilities: () => this.features.controller,
    NodeGetCapabilities: () => this.features.node,
    NodeGetInfo: () => ({ nodeId: "node-1", topology: zone }),
    CreateVolume: ({ name, range, parameters, capabilities, source, topology }) => {
      const from = source?.snapshotId ?? source?.volumeId;
      const isBlock = !capabilities[0].mount;
      const spec = { parameters, from, isBlock, zone: topology?.requisite[0].zone };
      const old = [...this.volumes.values()].find((each) => each.name === name);
      if (old) {
        const fits = old.capacityBytes >= range.requiredBytes && isDeepStrictEqual(old.spec, spec);
        return fits ? old : refuse("ALREADY_EXISTS");
      }
      if (from && !this.volumes.has(from) && !this.snapshots.has(from)) refuse("NOT_FOUND");
      const volumeId = this.copy("vol", from);
      const volume = {
        volumeId,
        name,
        spec,
        source,
        capacityBytes: range.requiredBytes,
        topology: [zone],
      };
      this.volumes.set(volumeId, volume);
      this.#fitDisk(volumeId);
      return volume;
    },
    DeleteVolume: ({ volumeId }) => {
      if (this.volumes.get(volumeId)?.nodeId) refuse("FAILED_PRECONDITION", "still attached");
      this.volumes.delete(volumeId);
    },
    ListVolumes: ({ startingToken }) => {
      const rest = [...this.volumes.values()].slice(Number(startingToken));
      const nextToken = rest.length > 1 ? `${Number(startingToken) + 1}` : "";
      return { entries: rest.slice(0, 1), nextToken };
    },
    ValidateVolumeCapabilities: ({ capabilities }) =>
      capabilities[0].mount ? { confirmed: {} } : {},
    ControllerPublishVolume: ({ volumeId, nodeId }) => {
      const volume = this.volume(volumeId);
      if ((volume.nodeId ??= nodeId) !== nodeId) refuse("FAILED_PRECONDITION");
      return { device: volumeId };
    },
    ControllerUnpublishVolume: ({ volumeId, nodeId }) => {
      if (this.volumes.get(volumeId)?.nodeId === nodeId) this.volume(volumeId).nodeId = undefined;
    },
    ControllerExpandVolume: ({ volumeId, range }) => {
      const volume = this.volume(volumeId);
      if (range.requiredBytes > volume.capacityBytes) volume.capacityBytes = range.requiredBytes;
      return { capacityBytes: volume.capacityBytes, needsNodeExpansion: true };
    },
    ControllerModifyVolume: ({ volumeId }) => void this.volume(volumeId),
    CreateSnapshot: ({ name, volumeId }) => {
      const old = [...this.snapshots.values()].find((each) => each.name === name);
      if (old) return { ...old, readyToUse: true };
      const snapshot = { name, volumeId, snapshotId: this.copy("snap", volumeId) };
      this.snapshots.set(snapshot.snapshotId, snapshot);
      return snapshot;
    },
    DeleteSnapshot: ({ snapshotId }) => void this.snapshots.delete(snapshotId),
    ListSnapshots: () => ({
      entries: [...this.snapshots.values()],
    }),
    NodeStageVolume: (request) => {
      const { volumeId, stagingPath, publishContext } = request;
      if (!this.volume(volumeId).nodeId || publishContext.device !== volumeId) {
        refuse("FAILED_PRECONDITION", "not attached");
      }
      this.#place(stagingPath, request, () => fs.writeFileSync(`${stagingPath}/staged`, ""));
    },
    NodeUnstageVolume: ({ stagingPath }) => this.#clear(stagingPath, `${stagingPath}/staged`),
    NodePublishVolume: (request) => {
      const { volumeId, stagingPath, targetPath, readOnly } = request;
      if (stagingPath && !this.uses.has(stagingPath)) refuse("FAILED_PRECONDITION", "not staged");
      if (!fs.existsSync(dirname(targetPath))) refuse("INTERNAL", "no such folder");
      // Writes to a read-only mount go to a copy, as no file mode stops root.
      const link = () => {
        const id = readOnly ? this.copy("view", volumeId) : volumeId;
        fs.symlinkSync(request.capability.mount ? this.data(id) : this.disk(id), targetPath);
      };
      this.#place(targetPath, request, link);
    },
    NodeUnpublishVolume: ({ targetPath }) => this.#clear(targetPath, targetPath),
    NodeExpandVolume: ({ volumeId }) => this.#fitDisk(volumeId),
    NodeGetVolumeStats: ({ volumeId }) => [
      { unit: "BYTES", total: this.volume(volumeId).capacityBytes },
    ],
  };
}

/** Stands in front of one of the toy's calls. `sound()` makes the call as it should be. */
export type Bug = Record<
  string,
  (call: {
    request;
    sound: (changes?) => Promise<unknown>;
    toy: Toy;
    signal: AbortSignal;
  }) => unknown
>;

/** Serves the toy, with the bug, on a socket in the folder. `work` is the time that a call takes. */
export async function serveToy(
  folder: string,
  bug: Bug = {},
  work = async (_method: string) => {},
) {
  const toy = new Toy(folder);
  const turns = new KeyedMutex();
  const methods = [identityCalls, controllerCalls, nodeCalls].flatMap(Object.values);
  const routes = methods.map((method) =>
    route(method, async (request = {}, signal) => {
      toy.requests.push([method.name, request]);
      const sound = (changes = {}) =>
        turns.run(request.name || request.volumeId || "", undefined, async () => {
          await work(method.name);
          return toy.handlers[method.name]({ ...request, ...changes });
        });
      return bug[method.name] ? bug[method.name]({ request, sound, toy, signal }) : sound();
    }),
  );
  const listener = await listen(join(folder, "csi.sock"), routes, () => {});
  return { toy, endpoint: `unix://${folder}/csi.sock`, stop: () => listener.stop() };
}
