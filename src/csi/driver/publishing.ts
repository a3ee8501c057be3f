import { lstat, mkdir, rmdir, unlink, writeFile } from "node:fs/promises";
import { sha256 } from "../../model/digest.ts";
import { CsiError } from "../errors.ts";
import type { NodePublishRequest, NodeUnpublishRequest } from "../node.ts";
import { bindFlagsOf } from "../../io/mount/flags.ts";
import { mountTablePath } from "../../io/mount/paths.ts";
import { createData, deleteData, makeVolumeDirectory, removeIfUnwanted } from "./data.ts";
import { dataPath, type Driver, requireVolume } from "./context.ts";
import { deviceFor, releaseDevices } from "./image.ts";
import { requireUsable } from "./staging.ts";
import type { VolumeRecord, UseRecord } from "./state.ts";
import { eraseUse, isAlreadyMounted, publishedUses, recordUse, useAt } from "./uses.ts";
import { ifPresent, ignoreErrors } from "../../io/files/errors.ts";

const EPHEMERAL_KEY = "csi.storage.k8s.io/ephemeral";

/** The caller chooses an inline volume's id, which may not be a valid file name. */
function inlineId(volumeId: string): string {
  return `inline-${sha256(volumeId).slice(0, 32)}`;
}

export function isInline({ id }: VolumeRecord): boolean {
  return id.startsWith("inline-");
}

/** The volume that a Node call names, provisioned or inline. */
export function findOnNode({ stateFile }: Driver, volumeId: string): VolumeRecord | undefined {
  return stateFile.state.volumes.get(volumeId) ?? stateFile.state.volumes.get(inlineId(volumeId));
}

function makeInline(driver: Driver, name: string): Promise<VolumeRecord> {
  const sizes = { sizeBytes: 0, formattedBytes: 0 };
  const volume: VolumeRecord = { id: inlineId(name), name, kind: "directory", ...sizes, uses: [] };
  return createData(driver, volume, makeVolumeDirectory);
}

function useFor({ capability, readOnly }: NodePublishRequest, path: string): UseRecord {
  const { accessMode, mount } = capability;
  const isReader = readOnly || accessMode.endsWith("_READER_ONLY");
  const flags = bindFlagsOf([...(mount?.mountFlags ?? []), ...(isReader ? ["ro"] : [])]).sort();
  return { role: "publish", path, accessMode, isBlock: !mount, flags };
}

async function requireStaged(driver: Driver, volume: VolumeRecord, given = ""): Promise<string> {
  const use = given ? useAt(volume, "stage", await mountTablePath(given)) : undefined;
  if (use && (use.isBlock || (await driver.mounter.mountAt(use.path)))) return use.path;
  const where = given ? `at ${given}` : "(staging_target_path is empty)";
  throw new CsiError("FAILED_PRECONDITION", `volume ${volume.id} is not staged ${where}`);
}

async function requireSharable(
  driver: Driver,
  volume: VolumeRecord,
  use: UseRecord,
): Promise<void> {
  const conflicting = (await publishedUses(driver, volume)).find((other) =>
    [use, other].some((each) => each.accessMode === "SINGLE_NODE_SINGLE_WRITER"),
  );
  if (!conflicting) return;
  const why = `volume ${volume.id} is for a single writer, and is published at ${conflicting.path}`;
  throw new CsiError("FAILED_PRECONDITION", why);
}

async function mountUse(
  driver: Driver,
  volume: VolumeRecord,
  use: UseRecord,
  from: string,
): Promise<void> {
  const { path: target, flags, isBlock } = use;
  const making = isBlock
    ? writeFile(target, "", { flag: "wx", mode: 0o600 })
    : mkdir(target, 0o750);
  await ignoreErrors(["EEXIST"], making);
  const source = isBlock ? await deviceFor(driver, volume, flags.includes("ro")) : from;
  await driver.mounter.bind({ source, target, options: flags });
}

/** A target that is not empty is kept: the driver did not make it, or it was written to while unmounted. */
async function removeTarget({ path, isBlock }: UseRecord): Promise<void> {
  if (!isBlock) return ignoreErrors(["ENOENT", "ENOTEMPTY", "ENOTDIR"], rmdir(path));
  const stats = await ifPresent(lstat(path));
  if (stats?.isFile() && stats.size === 0) await unlink(path);
}

async function undoPublish(driver: Driver, volume: VolumeRecord, use: UseRecord): Promise<void> {
  await driver.mounter.unmount(use.path);
  await removeTarget(use);
  if (use.isBlock) await releaseDevices(driver, volume);
  await eraseUse(driver, volume.id, use.path);
}

async function deleteIfUnusedInline(driver: Driver, volume: VolumeRecord): Promise<void> {
  if (isInline(volume) && requireVolume(driver, volume.id).uses.length === 0) {
    await deleteData(driver, volume.id);
  }
}

async function publishAt(
  driver: Driver,
  volume: VolumeRecord,
  request: NodePublishRequest,
  use: UseRecord,
): Promise<void> {
  if (await isAlreadyMounted(driver, volume, use)) {
    // A kill may have come between the bind and its flags.
    return driver.mounter.bind({ source: use.path, target: use.path, options: use.flags });
  }
  requireUsable(volume, request.capability);
  const from = isInline(volume)
    ? dataPath(driver, volume.id)
    : await requireStaged(driver, volume, request.stagingPath);
  await requireSharable(driver, volume, use);
  await recordUse(driver, volume.id, use);
  try {
    await mountUse(driver, volume, use, from);
  } catch (error) {
    // After a final error the caller does not call NodeUnpublishVolume.
    if (!useAt(volume, "publish", use.path)) await undoPublish(driver, volume, use);
    throw error;
  }
}

export async function publish(
  driver: Driver,
  request: NodePublishRequest,
  path: string,
): Promise<void> {
  const { volumeId, context } = request;
  const volume =
    findOnNode(driver, volumeId) ??
    (context[EPHEMERAL_KEY] === "true"
      ? await makeInline(driver, volumeId)
      : requireVolume(driver, volumeId));
  await publishAt(driver, volume, request, useFor(request, path)).finally(() =>
    deleteIfUnusedInline(driver, volume),
  );
}

export async function unpublish(
  driver: Driver,
  { volumeId }: NodeUnpublishRequest,
  path: string,
): Promise<void> {
  const volume = findOnNode(driver, volumeId);
  if (!volume) return removeIfUnwanted(driver, inlineId(volumeId));
  const use = useAt(volume, "publish", path);
  if (use) await undoPublish(driver, volume, use);
  return deleteIfUnusedInline(driver, volume);
}
