// What a release finds when it is installed again. Its new manifests are unknown, so the old objects stand in for them.
import type { Target } from "../../ecosystem/apps/app.ts";
import type { AppDeletion } from "../../findings/data-deleted/by-app.ts";
import { sizeOf } from "../../findings/words.ts";
import { valueAt } from "../../model/json.ts";
import { idOf, type Key, keyFor, keyOf } from "../../model/keys.ts";
import { is, isWorkload } from "../../model/kinds.ts";
import { hasSpec } from "../../model/metadata.ts";
import type { Claim, KubeObject, StatefulSet } from "../../model/objects.ts";
import { claimIdsOf, isBound } from "../../model/storage.ts";
import { volumeOf } from "../../rules/indexes.ts";
import {
  claimsFor,
  eachOrdinal,
  ordinalsOf,
  setsMaking,
  withoutOrdinal,
} from "../../rules/workloads/stateful-set.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import type { CascadeContext } from "./context.ts";
import type { HeldObject } from "./held-objects.ts";

/** Where the manifests hold a workload, they say what becomes of it. */
function keepsItsClaims(object: KubeObject, { previous, held }: CascadeContext): boolean {
  return hasSpec(object) && !previous.has(keyOf(object)) && !held.mayHoldStorage(object);
}

export function claimsMountedBy(object: KubeObject): Key[] {
  const ids = isWorkload(object) ? claimIdsOf({ ...object, spec: podSpecOf(object) }) : [];
  return ids.map((id) => keyFor("PersistentVolumeClaim", id));
}

/** A workload that loses none of its claims finds them all again, so a plan leaves it as it is. */
export function comesBackWhole(
  object: KubeObject,
  deleted: ReadonlySet<Key>,
  context: CascadeContext,
): boolean {
  if (!isWorkload(object) || !keepsItsClaims(object, context)) return false;
  return !claimsMountedBy(object).some((key) => deleted.has(key));
}

/** Whether a StatefulSet that is installed again in `to` asks for a claim that it made in `from`. */
function findsClaim({ metadata }: Claim, from: Target, to: Target, fullName: unknown): boolean {
  const hasInName = (part: unknown): boolean =>
    typeof part === "string" && `-${metadata.name}-`.includes(`-${part}-`);
  if (from.namespace === metadata.namespace && to.namespace && to.namespace !== from.namespace)
    return false;
  return from.release === to.release || !hasInName(from.release) || hasInName(fullName);
}

function claimsOf(set: StatefulSet, { cluster: { store, release } }: CascadeContext): Claim[] {
  return eachOrdinal(ordinalsOf(set, release))
    .flatMap((ordinal) => claimsFor(set, ordinal))
    .flatMap((claim) => store.get("PersistentVolumeClaim", idOf(claim)) ?? [])
    .filter(isBound);
}

export function noteStrandedClaims(
  held: readonly HeldObject[],
  { app, rules, removal, successor }: AppDeletion,
  context: CascadeContext,
): void {
  if (!successor) return;
  const [from, to] = [rules.target(app), rules.target(successor)];
  const fullName = valueAt(context.next.get(keyOf(successor)), [
    "spec",
    "values",
    "fullnameOverride",
  ]);
  const { store } = context.cluster;
  const ofSets = held.flatMap(({ object }) =>
    is("StatefulSet", object) && keepsItsClaims(object, context) ? claimsOf(object, context) : [],
  );
  const ofChart = held
    .map(({ object }) => object)
    .filter((object) => is("PersistentVolumeClaim", object))
    .filter((claim) => context.kept.has(keyOf(claim)) && !context.previous.has(keyOf(claim)))
    .filter((claim) => from.release && isBound(claim));
  // A state may have the claims without their StatefulSet.
  const ofUnseenSets = context.held
    .labelledFor(from)
    .filter(
      (claim) =>
        isBound(claim) && withoutOrdinal(idOf(claim)) && setsMaking(store, claim).length === 0,
    );
  const isShown =
    context.rendered.has(keyOf(app)) || store.coverage("StatefulSet", from.namespace) !== "unknown";
  for (const claim of [...ofSets, ...ofChart, ...(isShown ? [] : ofUnseenSets)]) {
    if (findsClaim(claim, from, to, fullName)) continue;
    const size = sizeOf(claim, volumeOf(store, claim));
    context.stranded.push({ claim, size, successor, from, to, at: removal.at });
  }
}
