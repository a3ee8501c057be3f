import { describe } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { gaLabels, label } from "../../model/names.ts";
import type { NodeSelectorTerm, StorageClass, Volume } from "../../model/objects.ts";
import { topologyAsTerms } from "../../model/selectors.ts";
import { affinityOf } from "../../model/storage.ts";
import { isReleased } from "../../rules/binding/fit.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { isSimulated } from "../simulated.ts";

const SWAP_KEYS =
  "From Kubernetes 1.27 a stored volume's keys can be swapped in place; `stowage migrate` does it for an in-tree volume.";

function usesBetaLabel(terms: readonly NodeSelectorTerm[]): boolean {
  return terms.some(({ matchExpressions }) =>
    matchExpressions?.some(({ key }) => gaLabels.has(key)),
  );
}

function betaFinding(object: Volume | StorageClass, field: string, fix: string): Details {
  return {
    at: { ...fieldOf(object, field), group: is("PersistentVolume", object) ? field : undefined },
    message: `${describe(object)} depends on failure-domain.beta.kubernetes.io labels`,
    cause:
      "Those labels are deprecated, and newer nodes may not have them. Then no node suits its pods.",
    fix: `use ${label.zone} and ${label.region}. ${fix}`,
  };
}

export const betaTopologyLabels = defineFinding({
  code: "beta-topology-labels",
  severity: "warning",
  title: "A volume or class depends on beta zone labels",
  *check(context: CheckContext): Iterable<Details> {
    const { view, release } = context;
    for (const storageClass of view.list("StorageClass")) {
      const terms = topologyAsTerms(storageClass.allowedTopologies ?? []);
      if (usesBetaLabel(terms))
        yield betaFinding(
          storageClass,
          "allowedTopologies",
          "Volumes that exist are not affected.",
        );
    }
    for (const volume of view.list("PersistentVolume")) {
      if (isReleased(volume)) continue;
      const { labels } = volume.metadata;
      const isLabelled = labels?.[label.betaZone] ?? labels?.[label.betaRegion];
      if (usesBetaLabel(affinityOf(volume))) {
        if (!isSimulated(volume, context))
          yield betaFinding(volume, "spec.nodeAffinity", SWAP_KEYS);
      } else if (isLabelled && !release.has("betaZoneLabelMatchesGaNode"))
        yield betaFinding(
          volume,
          "metadata.labels",
          "Relabel the volume, removing the beta labels.",
        );
    }
  },
});
