import { isDeepStrictEqual } from "node:util";
import { formatBytes } from "../../model/quantity.ts";
import type {
  ContentSource,
  CreatedVolume,
  CreateVolumeRequest,
  Expansion,
  VolumeRequest,
} from "../csi.ts";
import { CsiError } from "../errors.ts";
import { copyContent } from "./copy.ts";
import { createData, deleteData, makeVolumeDirectory, newId, removeIfUnwanted } from "./data.ts";
import { dataPath, type Driver, requireVolume, updateVolume } from "./context.ts";
import {
  checkGrowth,
  extendImage,
  formatImage,
  growCopy,
  releaseDevices,
  settledLoops,
} from "./image.ts";
import { isInline } from "./publishing.ts";
import {
  backingIn,
  type CapacityRange,
  checkRange,
  fits,
  incompatibility,
  kindFor,
  requireFields,
  sizeFor,
} from "./requests.ts";
import type { VolumeData, VolumeRecord } from "./state.ts";
import { mountedUses } from "./uses.ts";

export function provisionedVolumes({ stateFile }: Driver): VolumeRecord[] {
  return [...stateFile.state.volumes.values()].filter((volume) => !isInline(volume));
}

export function asCreatedVolume({ id, sizeBytes, source }: VolumeRecord): CreatedVolume {
  return { volumeId: id, capacityBytes: BigInt(sizeBytes), context: {}, source, topology: [] };
}

function sourceIdOf(source: ContentSource): string {
  return "snapshotId" in source ? source.snapshotId : source.volumeId;
}

function requireSource(driver: Driver, source: ContentSource): VolumeData {
  if ("volumeId" in source) return requireVolume(driver, source.volumeId);
  const snapshot = driver.stateFile.state.snapshots.get(source.snapshotId);
  if (!snapshot) throw new CsiError("NOT_FOUND", `there is no snapshot ${source.snapshotId}`);
  return snapshot;
}

function differenceFrom(volume: VolumeRecord, request: CreateVolumeRequest): string | undefined {
  if (!fits(volume.sizeBytes, request)) return `it has ${formatBytes(BigInt(volume.sizeBytes))}`;
  if (!isDeepStrictEqual(volume.source, request.source)) return "it has another source";
  return incompatibility(volume.kind, request.capabilities, backingIn(request.parameters));
}

async function makeVolume(driver: Driver, request: CreateVolumeRequest): Promise<VolumeRecord> {
  const source = request.source && requireSource(driver, request.source);
  const kind = kindFor(driver, request.capabilities, backingIn(request.parameters), source);
  const sizeBytes = sizeFor(kind, request, source);
  const volume: VolumeRecord = {
    id: newId("vol"),
    name: request.name,
    kind,
    sizeBytes,
    formattedBytes: kind === "ext4" ? sizeBytes : 0,
    source: request.source,
    uses: [],
  };
  return createData(driver, volume, async (path) => {
    if (source) await copyContent(driver, source, path);
    if (kind === "directory") return source ? undefined : makeVolumeDirectory(path);
    await extendImage(path, sizeBytes, source ? "r+" : "wx");
    if (kind !== "ext4") return;
    if (!source) await formatImage(driver, path);
    else if (source.formattedBytes < sizeBytes) await growCopy(driver, path);
  });
}

export async function createVolume(
  driver: Driver,
  request: CreateVolumeRequest,
  signal?: AbortSignal,
): Promise<CreatedVolume> {
  const { name, capabilities, source } = request;
  requireFields({ name, volume_capabilities: capabilities });
  checkRange(request);
  const volume = await driver.locks.run(`volume ${name}`, signal, async () => {
    const existing = provisionedVolumes(driver).find((each) => each.name === name);
    if (!existing) {
      if (!source) return makeVolume(driver, request);
      return driver.locks.run(`id ${sourceIdOf(source)}`, signal, () =>
        makeVolume(driver, request),
      );
    }
    const difference = differenceFrom(existing, request);
    if (difference)
      throw new CsiError("ALREADY_EXISTS", `volume ${name} exists, but ${difference}`);
    return existing;
  });
  return asCreatedVolume(volume);
}

/** Why the volume cannot be deleted. Undefined if it can. */
async function whyInUse(driver: Driver, volume: VolumeRecord): Promise<string | undefined> {
  const [mounted] = await mountedUses(driver, volume);
  if (mounted) return `it is mounted at ${mounted.path}`;
  if (volume.kind === "directory") {
    // Someone else may have bind-mounted the volume or a part of it, such as a subPath.
    const mounts = await driver.mounter.list();
    const bind = mounts.find(({ root }) => root.split("/").includes(volume.id));
    return bind && `it is mounted at ${bind.target}`;
  }
  if (volume.kind === "block") await releaseDevices(driver, volume);
  const [loop] = await settledLoops(driver, volume);
  return loop && `${loop.path} is still open or mounted`;
}

export async function deleteVolume(driver: Driver, request: VolumeRequest): Promise<void> {
  const { volumeId } = request;
  const volume = driver.stateFile.state.volumes.get(volumeId);
  if (!volume) return removeIfUnwanted(driver, volumeId);
  const why = await whyInUse(driver, volume);
  if (why) throw new CsiError("FAILED_PRECONDITION", `volume ${volumeId} is in use: ${why}`);
  return deleteData(driver, volumeId);
}

export async function expandVolume(
  driver: Driver,
  request: VolumeRequest & CapacityRange,
): Promise<Expansion> {
  const { volumeId, requiredBytes } = request;
  checkRange(request);
  const { kind, sizeBytes: oldBytes } = requireVolume(driver, volumeId);
  const sizeBytes = requiredBytes > oldBytes ? sizeFor(kind, request) : oldBytes;
  if (sizeBytes > oldBytes) {
    if (kind === "ext4") await checkGrowth(dataPath(driver, volumeId), sizeBytes);
    if (kind !== "directory") await extendImage(dataPath(driver, volumeId), sizeBytes, "r+");
    await updateVolume(driver, volumeId, { sizeBytes });
  }
  return { capacityBytes: BigInt(sizeBytes), needsNodeExpansion: kind !== "directory" };
}
