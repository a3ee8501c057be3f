import type { CreateSnapshotRequest, DriverSnapshot, SnapshotRequest } from "../csi.ts";
import { CsiError } from "../errors.ts";
import { copyContent } from "./copy.ts";
import { createData, deleteData, newId, removeIfUnwanted } from "./data.ts";
import { type Driver, requireVolume } from "./context.ts";
import { requireFields } from "./requests.ts";
import type { SnapshotRecord } from "./state.ts";

export function asDriverSnapshot(snapshot: SnapshotRecord): DriverSnapshot {
  const { id, volumeId, sizeBytes, createdAtMs } = snapshot;
  return { snapshotId: id, volumeId, sizeBytes: BigInt(sizeBytes), createdAtMs, readyToUse: true };
}

/** A snapshot is a full copy, so it survives the deletion of its volume. */
async function takeSnapshot(
  driver: Driver,
  name: string,
  volumeId: string,
): Promise<SnapshotRecord> {
  const volume = requireVolume(driver, volumeId);
  const { kind, sizeBytes, formattedBytes } = volume;
  const id = newId("snap");
  const snapshot = { id, name, kind, sizeBytes, formattedBytes, volumeId, createdAtMs: Date.now() };
  return createData(driver, snapshot, (path) => copyContent(driver, volume, path));
}

export async function createSnapshot(
  driver: Driver,
  { name, volumeId }: CreateSnapshotRequest,
  signal?: AbortSignal,
): Promise<DriverSnapshot> {
  requireFields({ name, source_volume_id: volumeId });
  return driver.locks.run(`snapshot ${name}`, signal, async () => {
    const snapshot =
      [...driver.stateFile.state.snapshots.values()].find((each) => each.name === name) ??
      (await driver.locks.run(`id ${volumeId}`, signal, () =>
        takeSnapshot(driver, name, volumeId),
      ));
    if (snapshot.volumeId === volumeId) return asDriverSnapshot(snapshot);
    throw new CsiError("ALREADY_EXISTS", `snapshot ${name} exists, of volume ${snapshot.volumeId}`);
  });
}

export async function deleteSnapshot(
  driver: Driver,
  { snapshotId }: SnapshotRequest,
  signal?: AbortSignal,
): Promise<void> {
  requireFields({ snapshot_id: snapshotId });
  return driver.locks.run(`id ${snapshotId}`, signal, () =>
    driver.stateFile.state.snapshots.has(snapshotId)
      ? deleteData(driver, snapshotId)
      : removeIfUnwanted(driver, snapshotId),
  );
}
