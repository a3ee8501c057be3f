// The part of the cluster that one change can affect.
import { idOf, keyOf } from "../../../model/keys.ts";
import { is } from "../../../model/kinds.ts";
import { withAnnotations } from "../../../model/metadata.ts";
import { annotation } from "../../../model/names.ts";
import type { Claim, KubeObject } from "../../../model/objects.ts";
import { dataDeleted } from "../../../findings/data-deleted/index.ts";
import { ignoredCodesOf } from "../../../plan/gate/ignore.ts";
import type { Context } from "../../../rules/context.ts";
import { defaultClassIn } from "../../../rules/default-class.ts";
import { diskFate } from "../../../findings/disk-fate.ts";
import {
  claimsIn,
  hasCompletedBinding,
  quotasIn,
  rangesIn,
  volumeOf,
} from "../../../rules/indexes.ts";
import { dependentsOf } from "../../../rules/workloads/owners.ts";
import { classNameOf } from "../../../model/storage.ts";
import { index } from "../../../model/view.ts";
import { type RequestedChange, podSpecIn } from "./change.ts";
import { namespaceDefault } from "./default-class.ts";
import { addNodes } from "./nodes.ts";
import { ClusterSubset } from "./subset.ts";

/** A namespace with more claims at risk is checked by this many, so that the answer comes in time. */
const MAX_CLAIMS_AT_RISK = 500;

/** Kinds of which a cluster has only a few, and that findings list or choose among. */
const smallKinds = [
  "StorageClass",
  "CSIDriver",
  "VolumeAttributesClass",
  "VolumeSnapshotClass",
] as const;

export const unboundOfClass = index("PersistentVolumeClaim", (claim) =>
  hasCompletedBinding(claim) ? [] : [classNameOf(claim)],
);

function addClaimsAtRisk(subset: ClusterSubset, namespace: string, context: Context): void {
  const { view, release } = context;
  let left = MAX_CLAIMS_AT_RISK;
  for (const id of claimsIn.ids(view, namespace)) {
    const claim = view.get("PersistentVolumeClaim", id) as Claim;
    const volume = volumeOf(view, claim);
    const isAtRisk = volume && diskFate(volume, release) !== "kept";
    if (!isAtRisk || ignoredCodesOf(claim).includes(dataDeleted.code)) continue;
    subset.add(claim);
    if (--left === 0) return;
  }
}

/** Adds the claims that go with an owner, and the owners between. Returns whether there are any. */
function addOwnedClaims(subset: ClusterSubset, owner: KubeObject, seen: Set<KubeObject>): boolean {
  let ownsClaims = false;
  for (const dependent of dependentsOf(subset.view, keyOf(owner))) {
    if (seen.has(dependent)) continue;
    seen.add(dependent);
    if (!is("PersistentVolumeClaim", dependent) && !addOwnedClaims(subset, dependent, seen))
      continue;
    subset.add(dependent);
    ownsClaims = true;
  }
  return ownsClaims;
}

/** Adds the other users of the same claims and disks, and claims that wait for a class. */
function addRelated(subset: ClusterSubset, target: KubeObject): void {
  const claims = subset.ofKind("PersistentVolumeClaim");
  const volumes = subset.ofKind("PersistentVolume").filter(({ spec }) => spec.claimRef);
  for (const claim of is("PersistentVolumeClaim", target) ? [target] : claims)
    subset.addUsers(claim);
  for (const volume of is("PersistentVolume", target) ? [target] : volumes)
    subset.addVolumesOfSameDisk(volume);
  if (is("StorageClass", target))
    subset.addSome("PersistentVolumeClaim", unboundOfClass, idOf(target));
}

/** The class that /default-class gives in this namespace is the default, as far as the plan goes. */
function markNamespaceDefault(subset: ClusterSubset, namespace: string, context: Context): void {
  const { view, release } = context;
  const own = view.get("StorageClass", namespaceDefault(view, namespace) ?? "");
  if (!own || defaultClassIn(view, release).kind !== "none") return;
  subset.objects.set(keyOf(own), withAnnotations(own, { [annotation.defaultClass]: "true" }));
}

/** The affected objects before the change. The request's old object is used instead of the cached one. */
export function affectedSubset(
  { target, before, after }: RequestedChange,
  context: Context,
  sampleSize: number,
): ClusterSubset {
  const { view } = context;
  const { namespace = "" } = target.metadata;
  const subset = new ClusterSubset(view, sampleSize);
  subset.add(before);
  if (after) subset.follow(after);
  else if (is("Namespace", target)) addClaimsAtRisk(subset, idOf(target), context);
  else addOwnedClaims(subset, target, new Set());
  if (!is("Namespace", target)) addRelated(subset, target);
  for (const kind of smallKinds) for (const each of view.list(kind)) subset.add(each);
  for (const each of [...quotasIn(view, namespace), ...rangesIn(view, namespace)]) subset.add(each);
  addNodes(subset, after && podSpecIn(after));
  markNamespaceDefault(subset, namespace, context);
  // The API server refuses to create what exists, and the cache may still have the deleted object.
  if (!before) subset.objects.delete(keyOf(target));
  return subset;
}
