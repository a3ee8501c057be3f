import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { NodePublishRequest } from "../../../csi/node.ts";
import { appliesFsGroup } from "../../../rules/fs-group.ts";
import {
  holdDevice,
  linkDevice,
  makeDirectory,
  releaseDevice,
  removeEmptyDirectory,
} from "../../files.ts";
import { VolumeError } from "../../errors.ts";
import type { KubeletHost, Place, PodSteps, VolumePlugin } from "../../plugin.ts";
import { giveToFsGroup, withFirstUse } from "../../ownership.ts";
import { isBlock, volumeSourcesOf } from "../../spec.ts";
import { csiDevices, deviceOf, STAGES } from "./devices.ts";
import { blockDeviceDir, blockPaths, CSI_PLUGIN, layoutOf } from "./layout.ts";
import { callRecorded, readRecord, removeRecord } from "./record.ts";
import {
  capabilityOf,
  type CsiMount,
  csiMountOf,
  nodeSecretsOf,
  publishRequest,
  recordOf,
} from "./requests.ts";

function targetOf(place: Place): string {
  return join(place.dir, "mount");
}

function pathsOf(mount: CsiMount): Pick<NodePublishRequest, "targetPath" | "stagingPath"> {
  const { host, spec, capabilities } = mount;
  const device = deviceOf(host, spec);
  const stagingPath = device && layoutOf(host, device.dir).stagingPath;
  if (isBlock(spec)) return { targetPath: blockPaths(host, mount).target, stagingPath };
  return {
    targetPath: targetOf(mount),
    ...(capabilities.has(STAGES) && device && { stagingPath }),
  };
}

function hostAppliesFsGroup(
  { host, spec, source, capabilities }: CsiMount,
  readOnly: boolean,
): boolean {
  const policy = host.storage.csiDriver(source.driver)?.spec.fsGroupPolicy;
  const accessModes = spec.persistent?.spec.accessModes;
  return (
    !capabilities.has("VOLUME_MOUNT_GROUP") &&
    !readOnly &&
    appliesFsGroup(policy, source.fsType, accessModes)
  );
}

/** Without a record no driver can be asked, so the host undoes the mount itself. */
async function unpublish(host: KubeletHost, recordDir: string, targetPath: string): Promise<void> {
  const record = await readRecord(recordDir);
  if (!record) return host.mounter.unmount(targetPath);
  const request = { volumeId: record.volumeHandle, targetPath };
  return host.drivers.service(record.driverName).unpublish(request);
}

async function removePodDirectory(place: Place): Promise<void> {
  await removeEmptyDirectory(targetOf(place));
  await removeRecord(place.dir);
}

const block: PodSteps = {
  async setUp(host, plain) {
    const mount = await csiMountOf(host, plain);
    const { target, holder } = blockPaths(host, mount);
    const request = await publishRequest(mount, pathsOf(mount));
    await linkDevice(mount, target);
    await makeDirectory(dirname(target));
    await mount.service.publish(request);
    await holdDevice(host, target, holder);
    return { path: mount.dir, readOnly: request.readOnly };
  },

  async tearDown(host, place) {
    const { target, holder } = blockPaths(host, place);
    await releaseDevice(host, holder);
    await unpublish(host, layoutOf(host, blockDeviceDir(host, place.name)).recordDir, target);
    await rm(target, { force: true });
    await rm(place.dir, { force: true });
  },
};

export const csiPlugin: VolumePlugin = {
  name: CSI_PLUGIN,
  supports: (spec) => volumeSourcesOf(spec).csi !== undefined,
  devices: csiDevices,
  block,

  needsRemount: (host, spec) =>
    host.storage.csiDriver(volumeSourcesOf(spec).csi?.driver ?? "")?.spec.requiresRepublish ??
    false,

  needsAttach(host, spec) {
    const source = spec.persistent?.spec.csi;
    return source !== undefined && host.storage.requiresAttach(source.driver);
  },

  async setUp(host, plain) {
    const mount = await csiMountOf(host, plain);
    const request = await publishRequest(mount, pathsOf(mount));
    const { targetPath: path, readOnly } = request;
    await withFirstUse(host, CSI_PLUGIN, mount, {
      wasPresent: (await host.mounter.mountAt(path)) !== undefined,
      provide: () =>
        callRecorded({
          dir: mount.dir,
          record: recordOf(mount),
          call: () => mount.service.publish(request),
          forget: () => removePodDirectory(mount),
        }),
      async prepare() {
        if (hostAppliesFsGroup(mount, readOnly)) await giveToFsGroup(host, mount, path);
      },
    });
    return { path, readOnly };
  },

  async tearDown(host, place) {
    await unpublish(host, place.dir, targetOf(place));
    await removePodDirectory(place);
  },

  async expand(host, plain, requiredBytes) {
    const mount = await csiMountOf(host, plain);
    const { source, capabilities, service } = mount;
    if (!capabilities.has("EXPAND_VOLUME")) {
      throw new VolumeError(`driver ${source.driver} cannot expand a volume on the node`);
    }
    const { targetPath: volumePath, stagingPath } = pathsOf(mount);
    await service.expand({
      volumeId: source.volumeHandle,
      volumePath,
      ...(capabilities.has(STAGES) && { stagingPath }),
      requiredBytes,
      capability: capabilityOf(mount),
      secrets: await nodeSecretsOf(host, source.nodeExpandSecretRef),
    });
  },
};
