import type { Volume } from "../../model/objects.ts";
import { shellWord } from "../../model/text.ts";
import { migratedDriver, pluginOf } from "../../model/release/plugins.ts";
import { inlineTranslationOf } from "../../rules/csi-volume.ts";
import { type DriverUser, groupedByPlugin, inlineAsUser } from "../driver-users.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { activePods } from "../simulated.ts";

function inTreeNote(user: DriverUser, plugin: string, driver: string): Details {
  const isVolume = user.at.object.startsWith("persistentvolume/");
  return {
    at: groupedByPlugin(user, plugin),
    yieldsTo: [inTreeVolume.code, user.at.object],
    message: `${user.subject} uses the in-tree plugin ${plugin}`,
    cause: `CSI migration serves it through ${driver}. That works, but an in-tree volume cannot be snapshotted or cloned.`,
    fix: `convert manifests with \`stowage translate\`${isVolume ? ", and volumes in a cluster with `stowage migrate`" : ""}`,
  };
}

export const inTreeVolume = defineFinding({
  code: "in-tree-volume",
  severity: "note",
  otherSeverity: "error for a snapshot or clone",
  title: "CSI migration serves an in-tree volume or class",
  describe: inTreeNote,
  /** Inline volumes. Classes and PersistentVolumes are left to `checks/drivers.ts`. */
  *check(context: CheckContext): Iterable<Details> {
    const { view, release } = context;
    for (const pod of activePods(context)) {
      for (const source of pod.spec.volumes ?? []) {
        const plugin =
          source.persistentVolumeClaim || source.projected ? undefined : pluginOf(source);
        const driver = plugin && migratedDriver(plugin, release);
        if (!plugin || !driver) continue;
        if (inlineTranslationOf(source, pod.metadata.namespace ?? "", release).csi)
          yield inTreeNote(inlineAsUser(pod, source, view), plugin, driver);
      }
    }
  },
});

/** A snapshot or clone that is stuck because its source is an in-tree volume. */
export function inTreeSource(details: Details, volume: Volume | undefined): Occurrence {
  return inTreeVolume.raise({
    ...details,
    severity: "error",
    at: volume ? fieldOf(volume, "spec") : details.at,
    fix: [
      "convert the volume to CSI in place first:",
      `  stowage migrate plan ${shellWord(volume?.metadata.name ?? "")}`,
    ],
  });
}
