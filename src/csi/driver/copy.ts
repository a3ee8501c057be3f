// The copies behind snapshots, clones and restores.
import { open, stat } from "node:fs/promises";
import { CsiError } from "../errors.ts";
import { flush } from "../../io/files/replace.ts";
import { commandError, runOrThrow } from "../../io/mount/exec.ts";
import { loopDevicesOf } from "../../io/mount/loop.ts";
import { COPY, copyPath } from "./data.ts";
import { dataPath, type Driver } from "./context.ts";
import { settledLoops } from "./image.ts";
import type { VolumeData, VolumeKind } from "./state.ts";
import { mountedUses } from "./uses.ts";

const FREEZE_FAILED = 75;
const MOUNT = "/proc/self/fd/3";

/**
 * One process, so that it thaws the volume even if the driver is killed meanwhile. A failed thaw
 * means that someone else thawed it earlier, and then the copy is worthless.
 */
const whileFrozen = `
  trap : HUP INT PIPE TERM
  fsfreeze --freeze ${MOUNT} || exit ${FREEZE_FAILED}
  "$@"
  status=$?
  fsfreeze --unfreeze ${MOUNT} && exit $status`;

/**
 * Opens a mount of the volume, and resolves to whether there was one. fsfreeze acts on whatever
 * file system a path lies in, so given a path that was unmounted it would freeze the machine's own.
 */
async function withMountOf(
  driver: Driver,
  id: string,
  use: (fd: number) => Promise<unknown>,
): Promise<boolean> {
  const volume = driver.stateFile.state.volumes.get(id);
  const [mounted] = volume ? await mountedUses(driver, volume) : [];
  if (!mounted) return false;
  const loops = await loopDevicesOf(dataPath(driver, id), driver.exec);
  const devices = await Promise.all(loops.map(async ({ path }) => (await stat(path)).rdev));
  const directory = await open(mounted.path, "r");
  try {
    if (!devices.includes((await directory.stat()).dev)) return false;
    await use(directory.fd);
    return true;
  } finally {
    await directory.close();
  }
}

/** Undoes a freeze that was interrupted. It is no error if the volume is not frozen. */
export async function thaw(driver: Driver, id: string): Promise<void> {
  await withMountOf(driver, id, (fd) =>
    driver.exec.run("fsfreeze", ["--unfreeze", MOUNT], { fds: [fd] }),
  );
  await driver.stateFile.update(({ frozen }) => frozen.delete(id));
}

async function copyFrozen(driver: Driver, id: string, to: string, fd: number): Promise<void> {
  await driver.stateFile.update(({ frozen }) => frozen.add(id));
  const args = ["-c", whileFrozen, "sh", ...COPY, dataPath(driver, id), to];
  const result = await driver.exec.run("sh", args, { fds: [fd] });
  const isThawed = result.status === 0 || result.status === FREEZE_FAILED;
  await (isThawed ? driver.stateFile.update(({ frozen }) => frozen.delete(id)) : thaw(driver, id));
  if (result.status !== 0) throw commandError(`copy volume ${id} while it is frozen`, result);
}

async function copyExt4(driver: Driver, source: VolumeData, to: string): Promise<void> {
  const { id } = source;
  if (await withMountOf(driver, id, (fd) => copyFrozen(driver, id, to, fd))) return;
  if ((await settledLoops(driver, source)).length > 0) {
    const why = `volume ${id} is mounted where this driver cannot see it, so it cannot be frozen`;
    throw new CsiError("FAILED_PRECONDITION", why);
  }
  await copyPath(driver, dataPath(driver, id), to);
}

/** A raw device cannot be frozen, so the copy fails if the device was written to meanwhile. */
async function copyBlock(driver: Driver, { id }: VolumeData, to: string): Promise<void> {
  const from = dataPath(driver, id);
  const changedAt = async (): Promise<bigint> => (await stat(from, { bigint: true })).mtimeNs;
  for (const loop of await loopDevicesOf(from, driver.exec))
    if (!loop.readOnly) await flush(loop.path);
  const before = await changedAt();
  await copyPath(driver, from, to);
  if ((await changedAt()) !== before) {
    const why = `volume ${id} was written to while it was copied; pause its user and try again`;
    throw new CsiError("FAILED_PRECONDITION", why);
  }
}

async function copyDirectory(driver: Driver, { id }: VolumeData, to: string): Promise<void> {
  await copyPath(driver, dataPath(driver, id), to);
  await runOrThrow("write the copy to disk", driver.exec, ["sync", "--file-system", to]);
}

const copiers: Readonly<Record<VolumeKind, typeof copyDirectory>> = {
  directory: copyDirectory,
  ext4: copyExt4,
  block: copyBlock,
};

/** Copies a volume or snapshot to a path that does not exist yet. */
export function copyContent(driver: Driver, source: VolumeData, to: string): Promise<void> {
  return copiers[source.kind](driver, source, to);
}
