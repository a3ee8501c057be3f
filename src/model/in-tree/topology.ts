import { label } from "../names.ts";
import type { NodeSelectorTerm, Requirement, Volume } from "../objects.ts";
import { affinityOf } from "../storage.ts";
import { TranslationError } from "./provider.ts";

/** Joins the zones of a regional disk in one label. */
export const ZONE_SEPARATOR = "__";

interface KeyFamily {
  readonly zone: string;
  readonly region: string;
}

const ga: KeyFamily = { zone: label.zone, region: label.region };
const beta: KeyFamily = { zone: label.betaZone, region: label.betaRegion };

/** Undefined for a malformed zone. */
type RegionOfZone = (zone: string) => string | undefined;

export function withTerms(volume: Volume, nodeSelectorTerms: NodeSelectorTerm[]): Volume {
  const nodeAffinity = { ...volume.spec.nodeAffinity, required: { nodeSelectorTerms } };
  return { ...volume, spec: { ...volume.spec, nodeAffinity } };
}

function requirementsOn(key: string, terms: readonly NodeSelectorTerm[]): Requirement[] {
  return terms.flatMap((term) => term.matchExpressions ?? []).filter((each) => each.key === key);
}

function distinctSorted(values: readonly string[]): string[] {
  return [...new Set(values)].sort();
}

/** Every value that the terms give for a key, whatever the operator. */
export function topologyValues(key: string, terms: readonly NodeSelectorTerm[]): string[] {
  return distinctSorted(requirementsOn(key, terms).flatMap((each) => each.values ?? []));
}

/** The first zone key found decides: affinity before labels, GA before beta. */
export function keyFamilyOf(volume: Volume): KeyFamily {
  const families = [ga, beta];
  return (
    families.find(({ zone }) => requirementsOn(zone, affinityOf(volume)).length > 0) ??
    families.find(({ zone }) => volume.metadata.labels?.[zone] !== undefined) ??
    ga
  );
}

/** Changes the label requirements of each term of the volume's affinity. */
export function mapRequirements(
  volume: Volume,
  change: (all: Requirement[]) => Requirement[],
): Volume {
  const terms = affinityOf(volume).map((term) =>
    term.matchExpressions ? { ...term, matchExpressions: change(term.matchExpressions) } : term,
  );
  return withTerms(volume, terms);
}

export function renameKey(volume: Volume, from: string, to: string): Volume {
  if (requirementsOn(from, affinityOf(volume)).length === 0) return volume;
  return mapRequirements(volume, (all) =>
    all.map((each) => (each.key === from ? { ...each, key: to } : each)),
  );
}

export function requiring(term: NodeSelectorTerm, key: string, values: string[]): NodeSelectorTerm {
  const added = { key, operator: "In", values };
  return { ...term, matchExpressions: [...(term.matchExpressions ?? []), added] };
}

/** Adds a requirement to every term, unless all the values are blank. */
function requireEverywhere(volume: Volume, key: string, wanted: readonly string[]): Volume {
  const values = distinctSorted(wanted.map((value) => value.trim()).filter(Boolean));
  if (values.length === 0) return volume;
  const terms = affinityOf(volume).length > 0 ? affinityOf(volume) : [{}];
  return withTerms(
    volume,
    terms.map((term) => requiring(term, key, values)),
  );
}

/** Renames a key in the affinity; if it is not there, requires what the label of that name says. */
export function moveToKey(
  volume: Volume,
  from: string,
  to: string,
  split: (labelValue: string) => string[],
): Volume {
  if (topologyValues(from, affinityOf(volume)).length > 0) return renameKey(volume, from, to);
  return requireEverywhere(volume, to, split(volume.metadata.labels?.[from] ?? ""));
}

/** Sets a label that the volume lacks. */
export function withDefaultLabel(volume: Volume, key: string, value: string | undefined): Volume {
  const { labels } = volume.metadata;
  if (value === undefined || labels?.[key] !== undefined) return volume;
  return { ...volume, metadata: { ...volume.metadata, labels: { ...labels, [key]: value } } };
}

/** The one region that holds all the zones. */
export function regionOf(zones: readonly string[], regionOfZone: RegionOfZone): string {
  const [region, ...others] = new Set(zones.map(regionOfZone));
  if (region !== undefined && others.length === 0) return region;
  throw new TranslationError(`no single region holds the zones ${JSON.stringify(zones)}`);
}

function withRegions(volume: Volume, regionOfZone: RegionOfZone): Volume {
  if (affinityOf(volume).length === 0) return volume;
  const { zone, region } = keyFamilyOf(volume);
  const terms = affinityOf(volume).map((term) =>
    requirementsOn(region, [term]).length > 0
      ? term
      : requiring(term, region, [regionOf(topologyValues(zone, [term]), regionOfZone)]),
  );
  const regions = topologyValues(region, terms);
  const only = regions.length === 1 ? regions[0] : undefined;
  return withDefaultLabel(withTerms(volume, terms), region, only);
}

export function topologyToCsi(volume: Volume, zoneKey: string): Volume {
  const { zone, region } = keyFamilyOf(volume);
  const moved = moveToKey(volume, zone, zoneKey, (zones) => zones.split(ZONE_SEPARATOR));
  const hasRegions = topologyValues(region, affinityOf(moved)).length > 0;
  return hasRegions ? renameKey(moved, region, ga.region) : moved;
}

export function topologyToInTree(
  volume: Volume,
  zoneKey: string,
  regionOfZone?: RegionOfZone,
): Volume {
  const { zone } = keyFamilyOf(volume);
  const renamed = renameKey(volume, zoneKey, zone);
  const zones = topologyValues(zone, affinityOf(renamed));
  return withDefaultLabel(
    regionOfZone ? withRegions(renamed, regionOfZone) : renamed,
    zone,
    zones.length > 0 ? zones.join(ZONE_SEPARATOR) : undefined,
  );
}
