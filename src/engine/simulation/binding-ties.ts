import { idOf } from "../../model/keys.ts";
import type { Claim, Node, Volume } from "../../model/objects.ts";
import { capacityBytes, claimIdsOf, requestBytes } from "../../model/storage.ts";
import type { Context } from "../../rules/context.ts";
import { waitsForConsumer } from "../../rules/binding/claim-step.ts";
import { claimsNaming, classOf, usersOf } from "../../rules/indexes.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import { mismatchReasons } from "../../rules/binding/fit.ts";
import {
  fewestModes,
  freeVolumesFor,
  noLargerThan,
  reservedVolumesFor,
  sameSizeVolumes,
  type VolumeSearch,
} from "../../rules/binding/match.ts";

const modesOf = (volume: Volume): string => [...new Set(volume.spec.accessModes)].sort().join();

/** The binder tries sets of as many access modes in any order, and takes the best volume of the first. */
function* binderEquals(
  claim: Claim,
  chosen: Volume,
  search: VolumeSearch,
  context: Context,
): Generator<Volume> {
  const isDelayed = waitsForConsumer(classOf(context.view, claim));
  const freeLists = (): Iterable<Volume>[] =>
    isDelayed ? [] : freeVolumesFor(claim, context, search);
  const reserved = reservedVolumesFor(claim, context).filter(
    ({ metadata }) => !search.excluded?.has(metadata.name),
  );
  const smallest = [chosen, ...reserved, ...freeLists().flatMap(([first]) => first ?? [])]
    .filter((volume) => fewestModes(volume, chosen) === 0)
    .sort((a, b) => Number(capacityBytes(a) - capacityBytes(b)));
  for (const modes of new Set(smallest.map(modesOf))) {
    const hasModes = (volume: Volume): boolean => modesOf(volume) === modes;
    const own = smallest.filter(hasModes);
    if (own.some(({ spec }) => spec.claimRef)) yield* reserved.filter(hasModes);
    else yield* noLargerThan(own[0] as Volume, freeLists(), hasModes);
  }
}

/**
 * The other volumes that Kubernetes might give the claim in place of the one chosen here: it keeps
 * volumes in hash maps, so equals win by chance. With a node, the choice is the scheduler's.
 */
export function equalVolumes(
  claim: Claim,
  chosen: Volume,
  context: Context,
  { node, excluded = new Set() }: VolumeSearch = {},
): Generator<Volume> {
  if (node) return sameSizeVolumes(claim, chosen, { node, excluded }, context);
  return binderEquals(
    claim,
    chosen,
    { excluded: new Set(excluded).add(chosen.metadata.name) },
    context,
  );
}

/**
 * The free volumes that the claim would take in place of its own, or as well. Any that fits comes
 * before a new one. With a node, the choice is the scheduler's, which ignores other access modes.
 */
export function* volumesAsGoodAs(
  own: Volume | undefined,
  claim: Claim,
  node: Node | undefined,
  context: Context,
): Generator<Volume> {
  for (const volumes of freeVolumesFor(claim, context, { node })) {
    for (const volume of volumes) {
      const byModes = own && !node ? fewestModes(volume, own) : 0;
      if (own && (byModes || Number(capacityBytes(volume) - capacityBytes(own))) > 0) break;
      yield volume;
    }
  }
}

/**
 * Another claim that might get this free volume first: one that names it, or one of the same size
 * in the same StatefulSet's pod, whose volumes Kubernetes lists in any order.
 */
export function competingClaim(claim: Claim, volume: Volume, context: Context): Claim | undefined {
  const { view, release } = context;
  const siblings = usersOf(view, idOf(claim))
    .slice(0, 1)
    .filter((pod) => ownerOf(pod)?.startsWith("statefulset/"))
    .flatMap(claimIdsOf)
    .flatMap((id) => view.get("PersistentVolumeClaim", id) ?? [])
    .filter((each) => !each.spec.volumeName && requestBytes(each) === requestBytes(claim));
  return [...claimsNaming(view, volume.metadata.name), ...siblings].find(
    (each) => each !== claim && mismatchReasons(each, volume, release).length === 0,
  );
}
