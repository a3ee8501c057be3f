import { stat } from "node:fs/promises";
import type { VolumeCapability } from "../csi.ts";
import { CsiError } from "../errors.ts";
import type { NodeStageRequest, NodeUnstageRequest } from "../node.ts";
import { MountError } from "../../io/mount/mounter.ts";
import { dataPath, type Driver, requireVolume } from "./context.ts";
import { growUnmounted, releaseDevices } from "./image.ts";
import { incompatibility } from "./requests.ts";
import type { VolumeRecord, UseRecord } from "./state.ts";
import { eraseUse, isAlreadyMounted, publishedUses, recordUse, useAt } from "./uses.ts";
import { ifPresent } from "../../io/files/errors.ts";

export function requireUsable(volume: VolumeRecord, capability: VolumeCapability): void {
  const mismatch = incompatibility(volume.kind, [capability]);
  if (mismatch) throw new CsiError("FAILED_PRECONDITION", `volume ${volume.id}: ${mismatch}`);
}

async function mountImage(driver: Driver, volume: VolumeRecord, target: string): Promise<void> {
  if (volume.formattedBytes < volume.sizeBytes && !driver.growsMounted) {
    driver.growthFailures.delete(volume.id);
    // With no room for the copy, the data must still be reachable at its old size.
    await growUnmounted(driver, volume).catch((error: unknown) => {
      if (!(error instanceof MountError)) throw error;
      driver.growthFailures.set(volume.id, error.message);
    });
  }
  // The kernel frees a loop device that mount attached when its last mount goes, so none can leak.
  const options = ["loop", "discard"];
  const source = dataPath(driver, volume.id);
  await driver.mounter.mount({ source, target, fsType: "ext4", options });
}

export async function stage(
  driver: Driver,
  request: NodeStageRequest,
  path: string,
): Promise<void> {
  const { volumeId, capability } = request;
  const volume = requireVolume(driver, volumeId);
  const { accessMode, mount } = capability;
  const use: UseRecord = { role: "stage", path, accessMode, isBlock: !mount, flags: [] };
  if (await isAlreadyMounted(driver, volume, use)) return;
  requireUsable(volume, capability);
  if (!(await ifPresent(stat(path)))?.isDirectory()) {
    throw new CsiError("FAILED_PRECONDITION", `the staging path ${path} is not a directory`);
  }
  await recordUse(driver, volumeId, use);
  if (volume.kind === "ext4") await mountImage(driver, volume, path);
  if (volume.kind === "directory") {
    await driver.mounter.bind({ source: dataPath(driver, volumeId), target: path });
  }
}

export async function unstage(
  driver: Driver,
  { volumeId }: NodeUnstageRequest,
  path: string,
): Promise<void> {
  const volume = driver.stateFile.state.volumes.get(volumeId);
  if (!volume || !useAt(volume, "stage", path)) return;
  const [published] = await publishedUses(driver, volume);
  if (published) {
    const why = `volume ${volumeId} is still published at ${published.path}`;
    throw new CsiError("FAILED_PRECONDITION", why);
  }
  await (volume.kind === "block" ? releaseDevices(driver, volume) : driver.mounter.unmount(path));
  await eraseUse(driver, volumeId, path);
}
