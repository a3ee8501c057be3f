import { isDeepStrictEqual } from "node:util";
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is, isWorkload, kindOf } from "../../model/kinds.ts";
import { annotationOf, isDeleting, withAnnotations } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, KubeObject, RawObject } from "../../model/objects.ts";
import { own } from "../../rules/admission/fields.ts";
import { hasCompletedBinding } from "../../rules/indexes.ts";
import { nextSnapshotStep } from "../../rules/snapshots.ts";
import { podsOfOwner } from "../../rules/workloads/owners.ts";
import { templateOf } from "../../rules/workloads/template.ts";
import { type MemoryStore, storedAs } from "../../engine/store/memory.ts";
import { admissionProblems, classKinds, type DesiredObject, runningKinds } from "./manifests.ts";
import type { UpChange, UpProblem } from "./result.ts";
import { withExpansionCancelled } from "./sizes.ts";
import { localContext, localRelease } from "./store.ts";
import { prepareApply, type PreparedApply } from "../../engine/apply.ts";

export interface ApplyResult {
  readonly changes: UpChange[];
  /** Those whose old object is still being deleted. They must be applied again. */
  readonly waiting: DesiredObject[];
  readonly problems: UpProblem[];
}

type ApplyStep =
  | { readonly kind: "keep" }
  | { readonly kind: "create" | "update" | "replace"; readonly prepared: PreparedApply };

/** The manifest from which `up` last wrote the object. Undefined for what a controller made. */
export function lastApplied(stored: KubeObject): KubeObject | undefined {
  const text = annotationOf(stored, annotation.lastApplied);
  return text === undefined ? undefined : JSON.parse(text);
}

/** The parts of a pod or workload that decide its pods' volumes. */
function volumeInputsOf(object: KubeObject | undefined): unknown {
  if (!object || !isWorkload(object)) return own(object, "spec");
  const claims = is("StatefulSet", object) ? object.spec.volumeClaimTemplates : undefined;
  return [templateOf(object), claims?.map(({ metadata }) => metadata?.name)];
}

/** Whether it can be recreated without loss. */
function neverHeldData(stored: KubeObject, store: MemoryStore): boolean {
  if (is("PersistentVolumeClaim", stored)) return !hasCompletedBinding(stored);
  if (is("VolumeSnapshot", stored))
    return nextSnapshotStep(stored, localContext(store)).kind !== "follow";
  return is("PersistentVolume", stored) && stored.status?.phase === "Available";
}

function stepFor(object: KubeObject, store: MemoryStore): ApplyStep {
  const cluster = { store, release: localRelease };
  const stored = storedAs(store, object);
  const text = JSON.stringify(object);
  const raw = withAnnotations(JSON.parse(text) as RawObject, { [annotation.lastApplied]: text });
  const asNew = (kind: ApplyStep["kind"]): ApplyStep => ({
    kind,
    prepared: prepareApply(raw, cluster),
  });
  if (!stored) return asNew("create");
  if (isDeleting(stored)) return asNew("replace");
  const previous = lastApplied(stored);
  if (isDeepStrictEqual(previous, JSON.parse(text))) return { kind: "keep" };
  const runs = is("Pod", object) || isWorkload(object);
  if (runs && !isDeepStrictEqual(volumeInputsOf(previous), volumeInputsOf(object)))
    return asNew("replace");
  // A cluster makes some fields of these immutable, but nothing here depends on them.
  if (isWorkload(object) || classKinds.includes(kindOf(object))) return asNew("update");
  const old = is("PersistentVolumeClaim", stored)
    ? withExpansionCancelled(stored, object as Claim)
    : stored;
  const prepared = prepareApply(raw, cluster, { stored, previous: previous as RawObject, old });
  const isStuck = prepared.kind === "refused" && neverHeldData(stored, store);
  return isStuck ? asNew("replace") : { kind: "update", prepared };
}

/** A pod stays until its volumes are unmounted. Any other object is removed at once. */
async function removeWithPods(stored: KubeObject, store: MemoryStore): Promise<void> {
  if (is("Pod", stored) || isDeleting(stored)) return store.delete(stored);
  for (const pod of podsOfOwner(store, keyOf(stored))) await store.delete(pod);
  store.unload(kindOf(stored), idOf(stored));
}

/** Applies each object that differs from its last-applied manifest. */
export async function apply(
  desired: readonly DesiredObject[],
  store: MemoryStore,
): Promise<ApplyResult> {
  const applied: ApplyResult = { changes: [], waiting: [], problems: [] };
  for (const each of desired) {
    const step = stepFor(each.object, store);
    if (step.kind === "keep") continue;
    const problems = admissionProblems(each, step.prepared);
    applied.problems.push(...problems);
    if (step.prepared.kind === "refused" || problems.length > 0) continue;
    const current = (): KubeObject | undefined => storedAs(store, each.object);
    applied.changes.push({ object: keyOf(each.object), action: step.kind });
    if (step.kind === "replace") await removeWithPods(current() as KubeObject, store);
    if (step.kind === "replace" && current()) applied.waiting.push(each);
    else await step.prepared.write();
  }
  return applied;
}

/** Removes the pods and workloads that earlier manifests had, and these do not. */
export async function pruneUndesired(
  desiredKeys: ReadonlySet<Key>,
  store: MemoryStore,
): Promise<UpChange[]> {
  const gone = runningKinds
    .flatMap((kind) => [...store.list(kind)])
    .filter(
      (object) => lastApplied(object) && !isDeleting(object) && !desiredKeys.has(keyOf(object)),
    );
  for (const object of gone) await removeWithPods(object, store);
  return gone.map((object) => ({ object: keyOf(object), action: "delete" }));
}
