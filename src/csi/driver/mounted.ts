// The Node calls that act on a volume where it is mounted.
import { stat, statfs } from "node:fs/promises";
import { CsiError } from "../errors.ts";
import type { NodeExpandRequest, NodeStatsRequest, VolumeStats } from "../node.ts";
import { refreshLoops } from "../../io/mount/loop.ts";
import { mountTablePath } from "../../io/mount/paths.ts";
import { dataPath, type Driver, requireVolume, updateVolume } from "./context.ts";
import { findOnNode } from "./publishing.ts";
import { requireFields } from "./requests.ts";
import type { VolumeRecord, UseRecord } from "./state.ts";
import { mountedUses, useAt } from "./uses.ts";
import { ifPresent } from "../../io/files/errors.ts";

async function deviceAt(path: string): Promise<number | undefined> {
  const stats = await ifPresent(stat(path));
  return stats?.isBlockDevice() ? stats.rdev : undefined;
}

/** The kubelet binds a published device to a second path, and asks for its statistics there. */
async function isPublishedDevice(path: string, uses: readonly UseRecord[]): Promise<boolean> {
  const device = await deviceAt(path);
  if (device === undefined) return false;
  return (await Promise.all(uses.map((use) => deviceAt(use.path)))).includes(device);
}

async function volumeAt(driver: Driver, request: NodeStatsRequest): Promise<VolumeRecord> {
  const { volumeId, volumePath } = request;
  requireFields({ volume_id: volumeId, volume_path: volumePath });
  const volume = findOnNode(driver, volumeId) ?? requireVolume(driver, volumeId);
  const path = await mountTablePath(volumePath);
  const uses = await mountedUses(driver, volume);
  if (uses.some((use) => use.path === path) || useAt(volume, "stage", path)?.isBlock) return volume;
  if (volume.kind === "block" && (await isPublishedDevice(path, uses))) return volume;
  throw new CsiError("NOT_FOUND", `volume ${volumeId} is not mounted at ${volumePath}`);
}

async function growFileSystem(driver: Driver, volume: VolumeRecord, path: string): Promise<void> {
  if (!driver.growsMounted) {
    const failure = driver.growthFailures.get(volume.id);
    throw new CsiError(
      "FAILED_PRECONDITION",
      "growing a mounted ext4 needs CAP_SYS_RESOURCE, which the driver lacks; the volume " +
        `grows when it is unmounted and mounted again${failure ? ` (last time: ${failure})` : ""}`,
    );
  }
  await refreshLoops(dataPath(driver, volume.id), driver.exec);
  await driver.mounter.resize(path);
  await updateVolume(driver, volume.id, { formattedBytes: volume.sizeBytes });
}

export async function expandOnNode(driver: Driver, request: NodeExpandRequest): Promise<bigint> {
  const volume = await volumeAt(driver, request);
  if (request.requiredBytes > volume.sizeBytes) {
    throw new CsiError("OUT_OF_RANGE", "ControllerExpandVolume has not made it that large");
  }
  if (volume.kind === "block") await refreshLoops(dataPath(driver, volume.id), driver.exec);
  if (volume.kind === "ext4" && volume.formattedBytes < volume.sizeBytes) {
    await growFileSystem(driver, volume, request.volumePath);
  }
  return BigInt(volume.sizeBytes);
}

export async function statsOf(driver: Driver, request: NodeStatsRequest): Promise<VolumeStats> {
  const { kind, sizeBytes } = await volumeAt(driver, request);
  if (kind === "block") return { bytes: { total: BigInt(sizeBytes), used: 0n, available: 0n } };
  const { bsize, blocks, bfree, bavail, files, ffree } = await statfs(request.volumePath, {
    bigint: true,
  });
  return {
    bytes: { total: blocks * bsize, used: (blocks - bfree) * bsize, available: bavail * bsize },
    inodes: { total: files, used: files - ffree, available: ffree },
  };
}
