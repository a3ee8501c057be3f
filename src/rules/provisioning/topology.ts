/**
 * Where a new volume is created. A driver describes a place as a segment: node labels, such as a
 * zone. The provisioner sends the segments that are allowed (requisite) and their order
 * (preferred). The selected node's comes first. With no selected node, a hash of the claim's name
 * decides, which is why Immediate binding can put a disk where its pod cannot run.
 *
 * Upstream: GenerateAccessibilityRequirements in external-provisioner pkg/controller/topology.go
 */
import { sortedEntries } from "../../model/json.ts";
import { entry } from "../../model/metadata.ts";
import type { Claim, Labels, StorageClass, TopologyTerm } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { selectedNodeOf } from "../binding/claim-step.ts";
import { cacheUntilChangeTo, changesTo } from "../indexes.ts";
import { segmentOf } from "../nodes.ts";

interface TopologyRequirement {
  readonly requisite: readonly Labels[];
  readonly preferred: readonly Labels[];
}

function distinct(segments: readonly Labels[]): Labels[] {
  const byText = new Map(segments.map((each) => [JSON.stringify(sortedEntries(each)), each]));
  return [...byText.keys()].sort().map((text) => byText.get(text) as Labels);
}

function flattened(terms: readonly TopologyTerm[]): Labels[] {
  return terms.flatMap(({ matchLabelExpressions = [] }) =>
    matchLabelExpressions.reduce<Labels[]>(
      (segments, { key, values }) =>
        segments.flatMap((segment) => values.map((value) => ({ ...segment, [key]: value }))),
      [{}],
    ),
  );
}

const nodeLabelChanges = changesTo(
  "Node",
  (before, after) => before?.metadata.labels !== after?.metadata.labels,
);
const knownSegments = cacheUntilChangeTo<{ at: number; segments: Labels[] }>("CSINode");

/** The distinct segments of all the nodes that have the driver, sorted. */
export function clusterSegments(view: View, driver: string): readonly Labels[] {
  const at = nodeLabelChanges(view);
  const known = knownSegments(view);
  const cached = known.get(driver);
  if (cached?.at === at) return cached.segments;
  const segments = distinct(
    [...view.list("Node")]
      .map((node) => segmentOf(view, driver, node))
      .filter((each) => each !== undefined),
  );
  known.set(driver, { at, segments });
  return segments;
}

/** Spreads a StatefulSet's claims over zones, and keeps those of one pod together. */
function startFor(claimName: string): number {
  const [, prefix, ordinal] = /^(.*)-(\d+)$/.exec(claimName) ?? [];
  const hashed = prefix === undefined ? claimName : prefix.slice(prefix.lastIndexOf("-") + 1);
  let hash = 0x811c9dc5;
  for (const byte of Buffer.from(hashed)) hash = Math.imul(hash, 0x01000193) ^ byte;
  return (hash + Number(ordinal ?? 0)) >>> 0;
}

/** Stowage's own bound: with more segments, only the selected node's is sent. */
const MAX_SEGMENTS = 64;

/** Undefined if the driver has no topology here, or the selected node is in no allowed segment. */
export function topologyFor(
  claim: Claim,
  storageClass: StorageClass,
  driver: string,
  view: View,
): TopologyRequirement | undefined {
  const node = view.get("Node", selectedNodeOf(claim) ?? "");
  const own = node && segmentOf(view, driver, node);
  const allowed = distinct(flattened(storageClass.allowedTopologies ?? []));
  const requisite = allowed.length > 0 ? allowed : clusterSegments(view, driver);
  if (own && requisite.length > MAX_SEGMENTS) return { requisite: [own], preferred: [own] };
  if (requisite.length === 0) return undefined;
  const holdsNode = (segment: Labels): boolean =>
    Object.entries(segment).every(([key, value]) => entry(node?.metadata.labels, key) === value);
  const start = node
    ? requisite.findIndex(holdsNode)
    : startFor(claim.metadata.name) % requisite.length;
  if (start < 0) return undefined;
  return { requisite, preferred: [...requisite.slice(start), ...requisite.slice(0, start)] };
}
