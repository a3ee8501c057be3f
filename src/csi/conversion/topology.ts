import { gaLabels, label } from "../../model/names.ts";
import type { NodeSelectorTerm, Requirement, Volume } from "../../model/objects.ts";
import { withMetadata } from "../../model/metadata.ts";
import { providerOfDriver } from "../../model/in-tree/providers.ts";
import {
  mapRequirements,
  renameKey,
  requiring,
  topologyValues,
  withTerms,
  ZONE_SEPARATOR,
} from "../../model/in-tree/topology.ts";
import { vsphereRegionKey } from "../../model/in-tree/vsphere.ts";
import { azureDisk, driverZone } from "../../model/in-tree/azure-disk.ts";
import { affinityOf } from "../../model/storage.ts";
import { type Adapter, type ConversionJob, ConversionError } from "./job.ts";

export function zoneKeyOf(adapter: Adapter): string | undefined {
  return providerOfDriver(adapter.driver)?.zoneKey;
}

/** The keys, of all families, under which affinity or allowedTopologies may give a zone or region. */
export function topologyKeysOf(adapter: Adapter): Record<"zone" | "region", string[]> {
  const own = zoneKeyOf(adapter);
  return {
    zone: [label.zone, label.betaZone, ...(own ? [own] : [])],
    region: [label.region, label.betaRegion, vsphereRegionKey],
  };
}

function splitZones(text: string | undefined, separator: string): string[] {
  const zones = (text ?? "").split(separator).map((zone) => zone.trim());
  return [...new Set(zones)].filter(Boolean).sort();
}

/** The zones to which terms confine a pod; none unless every term confines it. */
export function zonesIn(terms: readonly NodeSelectorTerm[], keys: readonly string[]): string[] {
  const byTerm = terms.map(({ matchExpressions = [] }) =>
    matchExpressions
      .filter(({ key, operator }) => keys.includes(key) && operator === "In")
      .flatMap(({ values = [] }) => values),
  );
  return byTerm.every((zones) => zones.length > 0) ? [...new Set(byTerm.flat())].sort() : [];
}

/** Where the disk is. Its labels, affinity and source must agree. If none of them says, `--set` does. */
export function zonesOf(volume: Volume, job: ConversionJob): string[] {
  const { adapter } = job;
  if (!adapter.isZonal) return [];
  const { labels } = volume.metadata;
  const allowed = zonesIn(affinityOf(volume), topologyKeysOf(adapter).zone);
  const [stated, ...others] = [
    splitZones(job.facts.settings.get(`${job.name}:zone`), ","),
    splitZones(labels?.[label.zone], ZONE_SEPARATOR),
    splitZones(labels?.[label.betaZone], ZONE_SEPARATOR),
    adapter.zonesInSource?.(volume) ?? [],
  ].filter((zones) => zones.length > 0);
  if (!stated) return allowed.length > 0 ? allowed : splitZones(job.setting("zone"), ",");
  const isExcluded = allowed.length > 0 && !stated.some((zone) => allowed.includes(zone));
  const other = isExcluded ? allowed : others.find((zones) => zones.join() !== stated.join());
  if (!other) return stated;
  throw new ConversionError(
    `it is placed both in ${stated.join(", ")} and in ${other.join(", ")}; make its zone labels, node affinity and source agree`,
  );
}

/** The GA keys in place of beta ones and of the driver's. Duplicates that result are removed. */
function withGaAffinity(volume: Volume, adapter: Adapter): Volume {
  if (affinityOf(volume).length === 0) return volume;
  const { zone, region } = topologyKeysOf(adapter);
  const gaKeyOf = (key: string): string =>
    zone.includes(key) ? label.zone : region.includes(key) ? label.region : key;
  return mapRequirements(volume, (requirements) => {
    const renamed = requirements.map((each) =>
      // An Azure node outside any zone has the driver's label, empty, but its GA label is not.
      each.values?.includes("") ? each : { ...each, key: gaKeyOf(each.key) },
    );
    const identity = ({ key, operator, values }: Requirement): string =>
      JSON.stringify([key, operator, values]);
    return [...new Map(renamed.map((each) => [identity(each), each])).values()];
  });
}

/** Confines to the zones every term that would let a pod run elsewhere. */
function withZones(volume: Volume, adapter: Adapter, zones: readonly string[]): Volume {
  if (zones.length === 0) return volume;
  const terms = affinityOf(volume).length > 0 ? affinityOf(volume) : [{}];
  const confined = terms.map((term: NodeSelectorTerm) => {
    const allowed = zonesIn([term], topologyKeysOf(adapter).zone);
    if (allowed.length > 0 && allowed.every((zone) => zones.includes(zone))) return term;
    return requiring(term, label.zone, [...zones]);
  });
  return withTerms(volume, confined);
}

/** Nodes have the GA label before any driver runs, so it is preferred wherever they have it. */
export function withNodesKeys(volume: Volume, { adapter, facts }: ConversionJob): Volume {
  const own = zoneKeyOf(adapter);
  if (!own || facts.nodeLabels.has(label.zone) || !facts.nodeLabels.has(own)) return volume;
  if (topologyValues(label.zone, affinityOf(volume)).length === 0) return volume;
  const zoned = renameKey(volume, label.zone, own);
  if (facts.nodeLabels.has(label.region)) return zoned;
  if (facts.nodeLabels.has(vsphereRegionKey))
    return renameKey(zoned, label.region, vsphereRegionKey);
  return mapRequirements(zoned, (all) =>
    all.some(({ key }) => key === own) ? all.filter(({ key }) => key !== label.region) : all,
  );
}

/** The scheduler also reads a volume's zone labels. A beta one stays if a claim selects by it. */
function withGaLabels(volume: Volume, job: ConversionJob): Volume {
  const { labels } = volume.metadata;
  if (!labels) return volume;
  const entries = Object.entries(labels).flatMap(([key, value]) => {
    const ga = gaLabels.get(key);
    if (!ga) return [[key, value]];
    const isSelected = job.facts.selectedLabels.has(key);
    if (isSelected) job.note(`the label ${key} stays, because a claim selects volumes by it`);
    return [...(isSelected ? [[key, value]] : []), [ga, labels[ga] ?? value]];
  });
  return withMetadata(volume, { labels: Object.fromEntries(entries) });
}

/** Ties the volume to its disk's zones, with the GA keys in its affinity and labels. */
export function withTopology(volume: Volume, zones: readonly string[], job: ConversionJob): Volume {
  const { adapter } = job;
  // Outside availability zones, Azure's zone label is a fault domain, to which no disk is tied.
  const real = adapter.driver === azureDisk.driver ? zones.filter(driverZone) : zones;
  return withGaLabels(withZones(withGaAffinity(volume, adapter), adapter, real), job);
}
