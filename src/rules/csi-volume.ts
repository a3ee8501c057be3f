/**
 * CSI migration lets a driver serve the volumes of an in-tree plugin. A volume's source is
 * immutable, so the stored object stays in-tree, and each component translates it in memory
 * whenever it uses it.
 *
 * Upstream: TranslateInTreeSpecToCSI in pkg/volume/csimigration/plugin_manager.go
 */
import { sha256 } from "../model/digest.ts";
import {
  type InlineVolume,
  inlineVolumeToCsi,
  TranslationError,
  volumeToCsi,
} from "../model/in-tree/index.ts";
import type { CsiSource, PodVolume, Volume } from "../model/objects.ts";
import { migratedDriver, pluginOf } from "../model/release/plugins.ts";
import type { Release } from "../model/release/release.ts";

/** A volume as a CSI driver sees it. */
export interface CsiView {
  /** Translated, if it is in-tree. */
  readonly volume: InlineVolume;
  readonly csi: CsiSource;
  /** The in-tree plugin that the driver replaces. */
  readonly plugin?: string;
}

/** An in-tree volume that CSI migration should serve, but cannot. */
export interface Untranslatable {
  readonly plugin: string;
  readonly because: string;
}

/** The result of translating a volume for CSI. Both fields are absent if no driver serves it. */
export interface Translation {
  readonly csi?: CsiView;
  readonly untranslatable?: Untranslatable;
}

function migrated(
  plugin: string | undefined,
  release: Release,
  translate: () => InlineVolume,
): Translation {
  if (!plugin || !migratedDriver(plugin, release)) return {};
  try {
    const volume = translate();
    return { csi: { volume, csi: volume.spec.csi as CsiSource, plugin } };
  } catch (error) {
    if (!(error instanceof TranslationError)) throw error;
    return { untranslatable: { plugin, because: error.message } };
  }
}

export function translationOf(volume: Volume, release: Release): Translation {
  if (volume.spec.csi) return { csi: { volume, csi: volume.spec.csi } };
  return migrated(pluginOf(volume.spec), release, () => volumeToCsi(volume));
}

/** Undefined unless the volume is CSI, or this release migrates it and it can be translated. */
export function csiViewOf(volume: Volume, release: Release): CsiView | undefined {
  return translationOf(volume, release).csi;
}

/** As `translationOf`, for an in-tree disk written in a pod. */
export function inlineTranslationOf(
  volume: PodVolume,
  namespace: string,
  release: Release,
): Translation {
  return migrated(pluginOf(volume), release, () => inlineVolumeToCsi(volume, namespace));
}

export function attachmentName({ driver, volumeHandle }: CsiSource, nodeName: string): string {
  return `csi-${sha256(`${volumeHandle}${driver}${nodeName}`)}`;
}

/** How a node's `volumesInUse` and `volumesAttached` name the volume. */
export function uniqueVolumeName({ driver, volumeHandle }: CsiSource): string {
  return `kubernetes.io/csi/${driver}^${volumeHandle}`;
}
