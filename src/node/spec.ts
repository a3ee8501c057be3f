import type { PodVolume, Volume, VolumeSpec } from "../model/objects.ts";
import { mountOptionsOf, volumeModeOf } from "../model/storage.ts";

/** A volume as a plugin sees it: one that is written in the pod, or a PersistentVolume. */
export type Spec = {
  /** The PersistentVolume's name, or else the name in the pod. It names the volume's directory. */
  readonly name: string;
  readonly readOnly: boolean;
} & (
  | { readonly inline: PodVolume; readonly persistent?: undefined }
  | { readonly inline?: undefined; readonly persistent: Volume }
);

export function inlineSpec(volume: PodVolume): Spec {
  return { name: volume.name, readOnly: false, inline: volume };
}

/** `readOnly` is what the pod asks of its claim. */
export function persistentSpec(volume: Volume, readOnly = false): Spec {
  return { name: volume.metadata.name, readOnly, persistent: volume };
}

/** The object that holds the source, such as `nfs`, for plugins that serve both forms. */
export function volumeSourcesOf(spec: Spec): PodVolume | VolumeSpec {
  return spec.persistent ? spec.persistent.spec : spec.inline;
}

export function isBlock(spec: Spec): boolean {
  return spec.persistent !== undefined && volumeModeOf(spec.persistent) === "Block";
}

export function mountOptionsOfSpec({ persistent }: Spec): string[] {
  return persistent ? mountOptionsOf(persistent) : [];
}
