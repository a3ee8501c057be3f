/**
 * Which of the volumes that fit a claim gets. A claim takes a whole volume, so the smallest wastes
 * least. A volume whose claimRef already names the claim comes first: that is how a user reserves
 * one, and how a provisioner delivers a new one.
 *
 * Upstream: FindMatchingVolume in component-helpers storage/volume/pv_helpers.go
 */
import { idOf } from "../../model/keys.ts";
import { entry } from "../../model/metadata.ts";
import type { Claim, Node, Volume } from "../../model/objects.ts";
import { capacityBytes, classNameOf, requestBytes, volumeModeOf } from "../../model/storage.ts";
import type { Context } from "../context.ts";
import { requiredLabelPairs, volumesReservedFor } from "../indexes.ts";
import { mismatchReasons, reachesNode } from "./fit.ts";
import type { SizeIndex } from "./size-index.ts";
import { bucketKey, freeVolumeIndex, type VolumeGroup } from "./volume-index.ts";

export interface VolumeSearch {
  /** Only volumes that this node can reach. */
  readonly node?: Node;
  /** Volumes that the pod's other claims will take. */
  readonly excluded?: ReadonlySet<string>;
}

/** Buckets that together hold every volume that the claim's selector allows. */
export function bucketKeysFor(claim: Claim): string[] {
  return requiredLabelPairs(claim.spec.selector).at(-1) ?? [bucketKey.all];
}

function reachableBuckets(
  { nodeLabelKeys }: VolumeGroup,
  { metadata: { labels } }: Node,
): string[] {
  const own = [...nodeLabelKeys].map((key) => bucketKey.nodeLabel(key, entry(labels, key) ?? ""));
  return [bucketKey.anyNode, ...own];
}

/** Of the ways to find every volume of the group that could fit, the one that reads the fewest. */
function smallestBuckets(group: VolumeGroup, claim: Claim, node: Node | undefined): SizeIndex[] {
  const sizeOf = (buckets: SizeIndex[]): number => buckets.reduce((sum, { size }) => sum + size, 0);
  const byNode = node ? reachableBuckets(group, node) : [bucketKey.all];
  return [byNode, ...requiredLabelPairs(claim.spec.selector)]
    .map((keys) => keys.flatMap((key) => group.buckets.get(key) ?? []))
    .reduce((best, buckets) => (sizeOf(buckets) < sizeOf(best) ? buckets : best));
}

function groupsFor(claim: Claim, { view }: Context): VolumeGroup[] {
  const { accessModes = [] } = claim.spec;
  return [...(freeVolumeIndex(view).get(classNameOf(claim))?.values() ?? [])].filter(
    ({ modes, volumeMode }) =>
      volumeMode === volumeModeOf(claim) && accessModes.every((mode) => modes.includes(mode)),
  );
}

/** At the top level: a generator function that is made anew for each claim is slow to call. */
function* fitting(
  bucket: SizeIndex,
  claim: Claim,
  { view, release }: Context,
  { node, excluded }: VolumeSearch,
): Generator<Volume> {
  for (const name of bucket.atLeast(requestBytes(claim))) {
    if (excluded?.has(name)) continue;
    const volume = view.get("PersistentVolume", name) as Volume;
    if (mismatchReasons(claim, volume, release, node).length === 0) yield volume;
  }
}

/** The free volumes that fit the claim, in several lists. Each list starts with its smallest. */
export function freeVolumesFor(
  claim: Claim,
  context: Context,
  search: VolumeSearch = {},
): Iterable<Volume>[] {
  return groupsFor(claim, context).flatMap((group) =>
    smallestBuckets(group, claim, search.node).map((each) => fitting(each, claim, context, search)),
  );
}

/** The volumes that are reserved for the claim, and fit it. */
export function reservedVolumesFor(claim: Claim, { view, release }: Context): Volume[] {
  return volumesReservedFor(view, idOf(claim)).filter(
    (volume) => mismatchReasons(claim, volume, release).length === 0,
  );
}

type Comparator = (a: Volume, b: Volume) => number;

export const fewestModes: Comparator = (a, b) =>
  new Set(a.spec.accessModes).size - new Set(b.spec.accessModes).size;
const reservedFirst: Comparator = (a, b) => Number(!a.spec.claimRef) - Number(!b.spec.claimRef);
const smallest: Comparator = (a, b) =>
  Number(capacityBytes(a) - capacityBytes(b)) || (a.metadata.name < b.metadata.name ? -1 : 1);

function firstOfEach(lists: readonly Iterable<Volume>[]): Volume[] {
  return lists.flatMap(([first]) => (first ? [first] : []));
}

/**
 * The binder's choice: the fewest access modes, then a reserved volume, then the smallest. A claim
 * that waits for its consumer takes only a reserved one.
 */
export function volumeForBinder(
  claim: Claim,
  isDelayed: boolean,
  context: Context,
): Volume | undefined {
  const free = isDelayed ? [] : firstOfEach(freeVolumesFor(claim, context));
  return [...reservedVolumesFor(claim, context), ...free].sort(
    (a, b) => fewestModes(a, b) || reservedFirst(a, b) || smallest(a, b),
  )[0];
}

/** The scheduler does not check the access modes of a volume that is reserved for the claim. */
function reservedForScheduler(claim: Claim, { view, release }: Context): Volume | undefined {
  return volumesReservedFor(view, idOf(claim)).find(
    (volume) =>
      classNameOf(volume) === classNameOf(claim) &&
      mismatchReasons(claim, volume, release).every((reason) => reason === "access-modes"),
  );
}

/** The scheduler's choice for a node: a reserved volume, or else the smallest, whatever its other access modes. */
export function volumeForScheduler(
  claim: Claim,
  search: VolumeSearch,
  context: Context,
): Volume | undefined {
  const { node } = search;
  const reserved = node && reservedForScheduler(claim, context);
  if (reserved && !search.excluded?.has(reserved.metadata.name))
    return reachesNode(reserved, node) ? reserved : undefined;
  return firstOfEach(freeVolumesFor(claim, context, search)).sort(smallest)[0];
}

/** The start of each list, for as long as its volumes pass `test` and are no larger than `limit`. */
export function* noLargerThan(
  limit: Volume,
  lists: readonly Iterable<Volume>[],
  test: (volume: Volume) => boolean,
): Generator<Volume> {
  for (const volumes of lists) {
    for (const volume of volumes) {
      if (!test(volume) || capacityBytes(volume) > capacityBytes(limit)) break;
      yield volume;
    }
  }
}

/** The other volumes that the scheduler may pick instead of `chosen`: it reads them in no fixed order. */
export function sameSizeVolumes(
  claim: Claim,
  chosen: Volume,
  { node, excluded }: VolumeSearch,
  context: Context,
): Generator<Volume> {
  const search = { node, excluded: new Set(excluded).add(chosen.metadata.name) };
  return noLargerThan(chosen, freeVolumesFor(claim, context, search), () => !chosen.spec.claimRef);
}
