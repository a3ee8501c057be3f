import { open } from "node:fs/promises";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatBytes } from "../../model/quantity.ts";
import { CsiError } from "../errors.ts";
import { commandError, runOrThrow } from "../../io/mount/exec.ts";
import { attachLoop, detachLoop, type LoopDevice, loopDevicesOf } from "../../io/mount/loop.ts";
import { buildAtomically, copyPath } from "./data.ts";
import { dataPath, type Driver, updateVolume } from "./context.ts";
import type { VolumeData } from "./state.ts";

/** Statuses below this mean that the file system has no errors, or was repaired. */
const FSCK_FAILED = 4;
const BLOCK_BYTES = 4096;
const SUPERBLOCK_AT = 1024;
const releaseDelaysMs = [10, 40, 150, 800];

/** Lengthens an image with a hole. It never shortens one. */
export async function extendImage(
  path: string,
  sizeBytes: number,
  flags: "r+" | "wx",
): Promise<void> {
  const file = await open(path, flags, 0o600);
  try {
    if ((await file.stat()).size < sizeBytes) await file.truncate(sizeBytes);
    await file.sync();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EFBIG") throw error;
    const size = formatBytes(BigInt(sizeBytes));
    throw new CsiError("OUT_OF_RANGE", `the host's file system cannot hold a file of ${size}`);
  } finally {
    await file.close();
  }
}

/**
 * Refuses a size that the image's ext4 can never have: each block group adds inodes, whose numbers
 * have 32 bits. An image is never shortened, so it would fail at that size forever.
 */
export async function checkGrowth(path: string, sizeBytes: number): Promise<void> {
  const file = await open(path, "r");
  const { buffer } = await file
    .read(Buffer.alloc(64), 0, 64, SUPERBLOCK_AT)
    .finally(() => file.close());
  const [blocksPerGroup, inodesPerGroup] = [buffer.readUInt32LE(0x20), buffer.readUInt32LE(0x28)];
  const mostBytes = Math.floor((2 ** 32 - 1) / inodesPerGroup) * blocksPerGroup * BLOCK_BYTES;
  if (sizeBytes > mostBytes) {
    const most = `${Math.floor(mostBytes / 2 ** 40)}Ti`;
    throw new CsiError("OUT_OF_RANGE", `its ext4 cannot grow much beyond ${most}`);
  }
}

export async function formatImage({ exec }: Driver, path: string): Promise<void> {
  // A new image reads as zeros already, so its journal can stay a hole.
  const flags = ["-q", "-F", "-m0", `-b${BLOCK_BYTES}`, "-Elazy_journal_init=1"];
  await runOrThrow("format the image", exec, ["mkfs.ext4", ...flags, path]);
}

/** Grows an unmounted file system to fill its image. An interruption corrupts it, so use a copy. */
export async function growCopy({ exec }: Driver, path: string): Promise<void> {
  const check = await exec.run("e2fsck", ["-f", "-p", path]);
  if (check.status >= FSCK_FAILED) throw commandError("check the file system", check);
  await runOrThrow("grow the file system", exec, ["resize2fs", path]);
}

/** The image's loop devices, after a short wait for those that are being detached. */
export async function settledLoops(driver: Driver, { id }: VolumeData): Promise<LoopDevice[]> {
  for (let attempt = 0; ; attempt++) {
    const loops = await loopDevicesOf(dataPath(driver, id), driver.exec);
    const delayMs = releaseDelaysMs[attempt];
    if (!delayMs || !loops.some((loop) => loop.isTransient)) return loops;
    await sleep(delayMs);
  }
}

/** Grows the file system after an expansion, unless the image is mounted somewhere. */
export async function growUnmounted(driver: Driver, volume: VolumeData): Promise<void> {
  if ((await settledLoops(driver, volume)).length > 0) return;
  await buildAtomically(driver, volume.id, async (draft) => {
    await copyPath(driver, dataPath(driver, volume.id), draft);
    await growCopy(driver, draft);
  });
  await updateVolume(driver, volume.id, { formattedBytes: volume.sizeBytes });
}

/** A read-only user gets a read-only device, since a read-only mount does not protect one. */
export async function deviceFor(
  driver: Driver,
  volume: VolumeData,
  readOnly: boolean,
): Promise<string> {
  const loop = (await settledLoops(driver, volume)).find((each) => each.readOnly === readOnly);
  if (!loop) return attachLoop(dataPath(driver, volume.id), readOnly, driver.exec);
  if (!loop.isTransient) return loop.path;
  // It would vanish when that user closes it, and its number could then go to another volume.
  throw new CsiError("FAILED_PRECONDITION", `an earlier user still has ${loop.path} open`);
}

/**
 * Detaches a block volume's devices, except those whose node is bound somewhere, by anyone. Such a
 * bind does not hold the device, and would lead to whichever volume got its number next.
 */
export async function releaseDevices(driver: Driver, { id }: VolumeData): Promise<void> {
  const bound = new Set((await driver.mounter.list()).map(({ root }) => basename(root)));
  for (const loop of await loopDevicesOf(dataPath(driver, id), driver.exec)) {
    if (!loop.isTransient && !bound.has(basename(loop.path))) await detachLoop(loop, driver.exec);
  }
}
