import { digestOf } from "../../model/digest.ts";
import type { CsiSource, Volume } from "../../model/objects.ts";
import { listed } from "../../model/text.ts";
import { isReleased } from "../../rules/binding/fit.ts";
import { uniqueVolumeName } from "../../rules/csi-volume.ts";
import { type ConversionJob, ConversionError, type RefusedConversion } from "./job.ts";
import { type ConversionSettings, flagFor, settingFor } from "./settings.ts";

const MAX_PREFIX_LENGTH = 40;

/** The letters and digits of `text`, as the start of an object's name. Empty if it has none. */
export function namePrefixOf(text: string): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return words.join("-").slice(0, MAX_PREFIX_LENGTH).replace(/-$/, "");
}

/**
 * For a driver that takes any handle. It depends on its arguments alone, so separate runs agree. It
 * is short and has no slash, because the driver names a directory after it.
 */
export function handleFor(name: string, ...place: string[]): string {
  const digest = digestOf(name, ...place).slice(0, 16);
  return `${namePrefixOf(name) || "volume"}-${digest}`;
}

/** By driver and handle, the names of the first few volumes that have it. */
export type HandleIndex = ReadonlyMap<string, ReadonlySet<string>>;

const MAX_NAMES = 3;

/** No pod can use a released volume, so its handle is free. */
export function indexHandles(
  volumes: Iterable<Volume>,
  sourceOf: (volume: Volume) => CsiSource | undefined,
): HandleIndex {
  const index = new Map<string, Set<string>>();
  for (const volume of volumes) {
    const csi = isReleased(volume) ? undefined : sourceOf(volume);
    if (!csi) continue;
    const names = index.get(uniqueVolumeName(csi)) ?? new Set<string>();
    if (names.size < MAX_NAMES) index.set(uniqueVolumeName(csi), names.add(volume.metadata.name));
  }
  return index;
}

function sharingText(csi: CsiSource, name: string, index: HandleIndex): string | undefined {
  const others = [...(index.get(uniqueVolumeName(csi)) ?? [])].filter((each) => each !== name);
  if (others.length === 0) return undefined;
  return `it would share the handle "${csi.volumeHandle}" with volume ${listed(others)}`;
}

/**
 * The kubelet attaches and stages by driver and handle, so of two volumes that share them, a pod
 * gets whichever was staged first: its partition, its options and, for Ceph, its data.
 *
 * Upstream: GetVolumeName in pkg/volume/csi/csi_plugin.go, kubernetes/kubernetes@010b2160
 */
export function sharedHandleRefusal(
  csi: CsiSource,
  name: string,
  index: HandleIndex,
  settings: ConversionSettings,
): RefusedConversion | undefined {
  const sharing = sharingText(csi, name, index);
  if (!sharing || settingFor(settings, "shared-handle", name)) return undefined;
  const reason = `${sharing}. A node takes them for one volume, and deleting the disk of one deletes that of all. If their disks differ, correct the source or the facts. If not, keep one volume, or accept this if no pod uses two of them and they name the same partition`;
  return { kind: "refused", reason, needs: [flagFor("shared-handle", name)] };
}

export function checkHandle(csi: CsiSource, index: HandleIndex, job: ConversionJob): void {
  const refusal = sharedHandleRefusal(csi, job.name, index, job.facts.settings);
  if (refusal) throw new ConversionError(refusal.reason, ...refusal.needs);
  const sharing = sharingText(csi, job.name, index);
  if (sharing) job.note(`${sharing}, as you accept`);
}
