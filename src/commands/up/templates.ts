// The claims that come from templates. In a cluster they never follow a change; here their size does.
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import { claimNameOf, requestBytes } from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import { admitDecoded } from "../../rules/admission/admit.ts";
import { isSame } from "../../rules/admission/fields.ts";
import type { Context } from "../../rules/context.ts";
import { claimOfPod, hasCompletedBinding } from "../../rules/indexes.ts";
import { isGrowing } from "../../rules/resizing.ts";
import { claimsFor, eachOrdinal, ordinalsOf } from "../../rules/workloads/stateful-set.ts";
import type { MemoryStore } from "../../engine/store/memory.ts";
import { type ApplyResult, lastApplied } from "./apply.ts";
import { admissionProblems, type DesiredObject, inApplyOrder } from "./manifests.ts";
import { withExpansionCancelled } from "./sizes.ts";
import { localContext, localRelease } from "./store.ts";

/** A claim as it would be created today, and the one that exists. */
export interface ClaimPair {
  readonly desired: Claim;
  readonly stored: Claim;
}

/** `base` with the template's size, if that is larger or cancels an expansion. */
function withSizeOf({ desired, stored }: ClaimPair, base: Claim): Claim {
  if (requestBytes(desired) <= requestBytes(base) && !isGrowing(stored)) return base;
  return { ...base, spec: { ...base.spec, resources: desired.spec.resources } };
}

/** A claim that exists takes only its size from its template. */
function fromTemplate(desired: Claim, stored: Claim | undefined): KubeObject {
  if (!stored || isDeleting(stored) || !hasCompletedBinding(stored)) return desired;
  return withSizeOf({ desired, stored }, (lastApplied(stored) as Claim | undefined) ?? desired);
}

/** The claims of the StatefulSets among the objects, except those that have their own manifest. */
function statefulClaims(objects: readonly DesiredObject[]): (DesiredObject & { object: Claim })[] {
  const written = new Set(objects.map(({ object }) => keyOf(object)));
  return objects.flatMap(({ object: set, source }) => {
    if (!is("StatefulSet", set)) return [];
    const atTemplates = source && { locate: () => source.locate("spec.volumeClaimTemplates") };
    return eachOrdinal(ordinalsOf(set, localRelease))
      .flatMap((ordinal) => claimsFor(set, ordinal))
      .filter((object) => !written.has(keyOf(object)) && written.add(keyOf(object)))
      .map((object) => ({ object, source: atTemplates }));
  });
}

/** The objects in the order of applying, with the claims of StatefulSets added. */
export function withTemplateClaims(objects: readonly DesiredObject[], view: View): DesiredObject[] {
  const claims = statefulClaims(objects).map(({ object, source }) => ({
    object: fromTemplate(object, view.get("PersistentVolumeClaim", idOf(object))),
    source,
  }));
  return inApplyOrder([...objects, ...claims]);
}

function paired(written: Claim, stored: Claim | undefined, context: Context): ClaimPair[] {
  if (!stored || isDeleting(stored)) return [];
  const admission = admitDecoded(written, undefined, context);
  return admission.kind === "accepted" ? [{ desired: admission.object as Claim, stored }] : [];
}

function ephemeralPairs(context: Context): ClaimPair[] {
  const pods = [...context.view.list("Pod")].filter((pod) => !isDeleting(pod));
  return pods.flatMap((pod) =>
    (pod.spec.volumes ?? []).flatMap((volume) => {
      const spec = volume.ephemeral?.volumeClaimTemplate?.spec;
      const stored = spec && claimOfPod(context.view, pod, claimNameOf(pod, volume) ?? "");
      const isOwn = stored?.metadata.ownerReferences?.some(({ uid }) => uid === pod.metadata.uid);
      if (!spec || !stored || !isOwn) return [];
      const { name, namespace } = stored.metadata;
      const { annotations } = volume.ephemeral?.volumeClaimTemplate?.metadata ?? {};
      const written = { ...stored, metadata: { name, namespace, annotations }, spec };
      return paired(written, stored, context);
    }),
  );
}

/** Every claim that exists and that a manifest or a template asks for. */
export function claimPairs(objects: readonly DesiredObject[], context: Context): ClaimPair[] {
  const written = [...objects, ...statefulClaims(objects)].flatMap(({ object }) =>
    is("PersistentVolumeClaim", object)
      ? paired(object, context.view.get("PersistentVolumeClaim", idOf(object)), context)
      : [],
  );
  return [...written, ...ephemeralPairs(context)];
}

/**
 * Updates the claims of ephemeral volumes from their pods, whose names are known only after the
 * controllers have run. One that never bound is recreated, unless its volume is `unfinished`.
 */
export async function applyEphemeralTemplates(
  unfinished: ReadonlySet<Key>,
  store: MemoryStore,
): Promise<Omit<ApplyResult, "waiting">> {
  const context = localContext(store);
  const applied: Omit<ApplyResult, "waiting"> = { changes: [], problems: [] };
  for (const { desired, stored } of ephemeralPairs(context)) {
    const object = keyOf(stored);
    if (!hasCompletedBinding(stored)) {
      // The fallback class is given to a claim after it is made.
      const { storageClassName = stored.spec.storageClassName } = desired.spec;
      if (unfinished.has(object) || isSame({ ...desired.spec, storageClassName }, stored.spec))
        continue;
      store.unload("PersistentVolumeClaim", idOf(stored));
      applied.changes.push({ object, action: "replace" });
      continue;
    }
    const next = withSizeOf({ desired, stored }, stored);
    if (requestBytes(next) === requestBytes(stored)) continue;
    const admission = admitDecoded(next, withExpansionCancelled(stored, next), context);
    applied.problems.push(...admissionProblems({ object: next }, admission));
    if (admission.kind === "refused") continue;
    await store.update(admission.object);
    applied.changes.push({ object, action: "update" });
  }
  return applied;
}
