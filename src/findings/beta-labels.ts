import { describe } from "../api/keys.ts";
import { is } from "../api/kinds.ts";
import { label } from "../api/names.ts";
import type { StorageClass, Volume } from "../api/objects.ts";
import { isReleased } from "../rules/binding/fit.ts";
import type { Finding } from "./finding.ts";
import { isSimulated } from "./invented.ts";
import { affinityOf } from "./node-reasons.ts";
import { fieldOf } from "./origin.ts";
import type { Scene } from "./scene.ts";

const isBeta = (key: string): boolean => key === label.betaZone || key === label.betaRegion;

function betaFinding(object: Volume | StorageClass, field: string, fix: string): Finding {
  return {
    code: "beta-topology-labels",
    at: { ...fieldOf(object, field), group: is("PersistentVolume", object) ? field : undefined },
    message: `${describe(object)} depends on failure-domain.beta.kubernetes.io labels`,
    cause:
      "Those labels are deprecated, and newer nodes may not have them. Then no node suits its pods.",
    fix: `use ${label.zone} and ${label.region}. ${fix}`,
  };
}

export function* betaLabels(scene: Scene): Iterable<Finding> {
  const { view, release } = scene;
  for (const storageClass of view.list("StorageClass")) {
    if (
      storageClass.allowedTopologies?.some((term) =>
        term.matchLabelExpressions?.some(({ key }) => isBeta(key)),
      )
    ) {
      yield betaFinding(storageClass, "allowedTopologies", "Volumes that exist are not affected.");
    }
  }
  for (const volume of view.list("PersistentVolume")) {
    const { labels } = volume.metadata;
    if (isReleased(volume)) continue;
    if (affinityOf(volume).some((term) => term.matchExpressions?.some(({ key }) => isBeta(key)))) {
      if (isSimulated(volume, scene)) continue;
      yield betaFinding(
        volume,
        "spec.nodeAffinity",
        "From Kubernetes 1.27 a stored volume's keys can be swapped in place; `stowage migrate` does it for an in-tree volume.",
      );
    } else if (
      labels &&
      (labels[label.betaZone] ?? labels[label.betaRegion]) &&
      !release.has("betaZoneLabelMatchesGaNode")
    ) {
      yield betaFinding(volume, "metadata.labels", "Relabel the volume, removing the beta labels.");
    }
  }
}
