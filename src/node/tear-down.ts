import { join } from "node:path";
import { removeTree } from "../io/mount/remove.ts";
import type { OperationRunner } from "./operations.ts";
import { subPathsDirectory } from "./containers.ts";
import { escapeName, unescapeName } from "./directories.ts";
import { namesIn } from "./files.ts";
import type { Device, KubeletHost, Place } from "./plugin.ts";
import { type DesiredVolume, podStepsOf } from "./desired-volumes.ts";

/** A volume that is on the disk, in whatever state a crash may have left it. */
interface VolumeOnDisk extends Place {
  readonly plugin: string;
  readonly isBlock: boolean;
}

async function volumesOnDisk(host: KubeletHost, podUid: string): Promise<VolumeOnDisk[]> {
  const found: VolumeOnDisk[] = [];
  for (const tree of ["volumes", "volumeDevices"]) {
    const top = join(host.dirs.pod(podUid), tree);
    for (const plugin of await namesIn(top)) {
      for (const name of await namesIn(join(top, plugin))) {
        found.push({
          podUid,
          name: unescapeName(name),
          dir: join(top, plugin, name),
          plugin: unescapeName(plugin),
          isBlock: tree === "volumeDevices",
        });
      }
    }
  }
  return found;
}

/** Resolves to whether the pod's directory has gone. It stays while any volume is left in it. */
export async function tearDownPod(
  host: KubeletHost,
  operations: OperationRunner,
  podUid: string,
): Promise<boolean> {
  const step = { action: "unmount", podUid } as const;
  const succeeds = async (key: string, action: () => Promise<void>, volume?: string) =>
    !(await operations.run({ ...step, volume }, key, action)).failure;
  const subPaths = subPathsDirectory(host, podUid);
  if (!(await succeeds(subPaths, () => host.subPaths.unbind(subPaths)))) return false;
  let isClear = true;
  for (const found of await volumesOnDisk(host, podUid)) {
    const tearDown = async (): Promise<void> =>
      podStepsOf(host.plugins.byName(found.plugin), found.isBlock).tearDown(host, found);
    if (!(await succeeds(found.dir, tearDown, found.name))) isClear = false;
  }
  const dir = host.dirs.pod(podUid);
  if (!isClear || !(await succeeds(dir, () => removeTree(dir, host.mounter)))) return false;
  host.tokens.forget(podUid);
  return true;
}

/** `users` are all the uses of one volume on the node. */
export async function tearDownVolume(
  host: KubeletHost,
  users: readonly DesiredVolume[],
): Promise<void> {
  for (const { mount, steps } of users) {
    await host.subPaths.unbind(join(subPathsDirectory(host, mount.podUid), escapeName(mount.name)));
    await steps.tearDown(host, mount);
  }
  const [first] = users;
  if (first?.device) await first.plugin.devices?.unstage(host, first.device);
}

/** The devices behind every volume that any pod has on the disk. */
export async function devicesInPods(host: KubeletHost): Promise<Device[]> {
  const steps = new Map([...host.plugins].map((plugin) => [plugin.name, plugin.devices]));
  const devices: Device[] = [];
  for (const podUid of await namesIn(host.dirs.pods)) {
    for (const found of await volumesOnDisk(host, podUid)) {
      const device = await steps.get(found.plugin)?.behind(host, found);
      if (device) devices.push(device);
    }
  }
  return devices;
}

/**
 * Unstages each device on the disk that no pod wants or still has. `desired` holds directories.
 * Resolves to the devices that are left though unwanted.
 */
export async function unstageIdle(
  host: KubeletHost,
  operations: OperationRunner,
  desired: ReadonlySet<string>,
): Promise<Device[]> {
  const left: Device[] = [];
  let held: ReadonlySet<string> | undefined;
  for (const { devices: steps } of host.plugins) {
    if (!steps) continue;
    for (const device of await steps.list(host)) {
      if (desired.has(device.dir)) continue;
      held ??= new Set((await devicesInPods(host)).map(({ dir }) => dir));
      const step = { action: "unstage", volume: device.name } as const;
      const stays =
        held.has(device.dir) ||
        (await operations.run(step, device.dir, () => steps.unstage(host, device))).failure;
      if (stays) left.push(device);
    }
  }
  return left;
}
