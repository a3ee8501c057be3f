// Parts of the input that a plan could not use. None is dropped in silence.
import { isDeepStrictEqual } from "node:util";
import { isAppOrCrd } from "../../ecosystem/apps/index.ts";
import { spellingMeant } from "../../ecosystem/custom-kinds.ts";
import { isFollowed } from "../../ecosystem/operators/resources.ts";
import { storageShapedFields } from "../../ecosystem/storage-fields.ts";
import type { RejectedObject } from "../../findings/rejected/index.ts";
import { addToGroup, groupBy, grouped } from "../../model/groups.ts";
import {
  describe,
  describeKey,
  idOf,
  type Key,
  keyOf,
  namespaceOfId,
  splitKey,
} from "../../model/keys.ts";
import { allKinds, type Kind, kindInfo, kindOf, type ModelledKind } from "../../model/kinds.ts";
import { memoised } from "../../model/memoised.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import type { Manifest } from "../../model/source.ts";
import { counted, listed } from "../../model/text.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { SimulatedCluster } from "../cluster.ts";
import type { PlanObjects } from "../input/inputs.ts";

/** The kinds whose objects hold data, or decide what becomes of it. */
const storageKinds: ReadonlySet<Kind> = new Set<Kind>([
  "PersistentVolumeClaim",
  "PersistentVolume",
  "StorageClass",
  "VolumeSnapshot",
  "VolumeSnapshotContent",
]);

function hasStorage(object: RawObject): boolean {
  if (storageKinds.has(kindOf(object)) || kindOf(object) === "Namespace") return true;
  if (isFollowed(object) || isAppOrCrd(object)) return true;
  return !/^(ConfigMap|Secret)$/.test(object.kind) && storageShapedFields(object).size > 0;
}

/** Labels such as the chart's version change with every release. */
function isSameResource(
  { metadata: _a, ...one }: RawObject,
  { metadata: _b, ...other }: RawObject,
): boolean {
  return isDeepStrictEqual(one, other);
}

/** The previous manifests that the API server would refuse, so that the plan starts without them. */
export function noteRefusedPrevious(
  rejected: readonly RejectedObject[],
  { byKey }: PlanObjects,
  { assumptions }: SimulatedCluster,
): void {
  for (const { object, owner, verdict } of rejected) {
    const key = keyOf(owner ?? object);
    const [last, next] = [byKey.previous.get(key), byKey.apply.get(key)];
    // An unchanged object is refused again, which is a finding of its own.
    if (!last || (next && isSameResource(last, next))) continue;
    const fields = listed([...new Set(verdict.problems.flatMap(({ field }) => field ?? []))]);
    // Deleting a class touches none of its volumes.
    if (!hasStorage(last) || (!next && kindOf(last) === "StorageClass")) {
      const message = `${describeKey(key)} does not exist: the API server would refuse its previous manifest, for ${fields}`;
      assumptions.add("previous-refused", message, key);
      continue;
    }
    const message = `${describeKey(key)} ${next ? "changes" : "is dropped"}, but its previous manifest cannot be applied`;
    assumptions.notChecked(key, message, {
      field: verdict.problems[0]?.field,
      cause: `The API server would refuse ${owner ? `its ${object.kind}` : "it"}, for ${fields}, so the plan starts without it. If it does exist, the change may delete or abandon its data.`,
      fix: "give --previous the manifests as they were applied, with every variable filled in, or add --cluster.",
    });
  }
}

/** Charts seldom write a namespace, so without `--namespace` the manifests may miss the objects that they are about. */
export function noteWrongNamespace(
  { byKey, namespace }: PlanObjects,
  { store, loaded, assumptions }: SimulatedCluster,
): void {
  // With any other state, the previous manifests are taken to exist, or are not checked already.
  if (store.coverage("PersistentVolumeClaim", namespace) !== "complete") return;
  const written = (object: KubeObject): boolean =>
    byKey.previous.has(keyOf(object)) || byKey.apply.has(keyOf(object));
  const namesakes = new Map<Kind, Map<string, KubeObject[]>>();
  for (const [key, last] of byKey.previous) {
    const kind = kindOf(last);
    if (last.metadata.namespace !== namespace || loaded.get(kind, idOf(last))) continue;
    const other = memoised(namesakes, kind, () =>
      groupBy<KubeObject>(loaded.list(kind), (each) => `${each.kind} ${each.metadata.name}`),
    )
      .get(`${last.kind} ${last.metadata.name}`)
      ?.find((each) => each.metadata.namespace && !written(each));
    const next = byKey.apply.get(key);
    if (!other || !hasStorage(last) || (next && isSameResource(last, next))) continue;
    const message = `${describe(last)} ${next ? "changes" : "is dropped"}, but the state has it only in namespace ${other.metadata.namespace}`;
    assumptions.notChecked(key, message, {
      cause:
        "If the manifests are deployed there, the plan has not seen what the change does to its data.",
      fix: `plan again with --namespace ${other.metadata.namespace}.`,
    });
  }
}

/** A known kind or group in the wrong letter case. Keys ignore a kind's case, and the API server does not. */
export function noteWrongCase({ byKey }: PlanObjects, { assumptions }: SimulatedCluster): void {
  for (const [key, object] of [...byKey.apply, ...byKey.previous]) {
    const meant = spellingMeant(object);
    if (!meant) continue;
    const { field, value } = meant;
    const message = `${object.kind} ${object.metadata.name} has its ${field} in the wrong letter case`;
    const next = byKey.apply.get(key) ?? byKey.apply.get(keyOf({ ...object, [field]: value }));
    const isCorrected = next !== undefined && !spellingMeant(next);
    if (isDeepStrictEqual(byKey.previous.get(key), next)) assumptions.add("skipped", message, key);
    else if (isCorrected)
      assumptions.notChecked(key, `the previous manifest of ${message}`, {
        cause: `It cannot have been applied as ${object[field]}, so what the cluster has now is not known.`,
        fix: "give --previous the manifests as they were applied, or add --cluster.",
      });
    else
      assumptions.notChecked(key, message, {
        field,
        cause: `The API server knows ${value}, and not ${object[field]}. So this manifest cannot have been applied as it is, and what it does to storage is not known.`,
        fix: `write ${field}: ${value}.`,
      });
  }
}

function placesOf(copies: readonly Manifest[]): string {
  const places = copies.flatMap(({ source }) => source?.locate() ?? []);
  return places.length > 0 ? ` (${listed(places.map(({ file, line }) => `${file}:${line}`))})` : "";
}

function repeatedIn(manifests: readonly Manifest[]): [Manifest, ...Manifest[]][] {
  return grouped(manifests, ({ object }) => keyOf(object)).filter(({ length }) => length > 1);
}

/** Call it on a cluster that holds nothing but the state. */
export function noteRepeatedObjects(
  { manifests, state }: PlanObjects,
  { store, assumptions }: SimulatedCluster,
): void {
  const times = (copies: readonly [Manifest, ...Manifest[]], side: string): string =>
    `${describe(copies[0].object)} is in ${side} ${counted(copies.length, "time")}${placesOf(copies)}`;
  const assumeLast = (copies: readonly [Manifest, ...Manifest[]], side: string): void =>
    assumptions.add("last-counts", `${times(copies, side)}, and the last one counts`);

  // Counting is far cheaper than a key for each object of a large dump.
  if (allKinds.reduce((sum, kind) => sum + store.count(kind), 0) < state.length) {
    const inFiles = manifests.state.filter(({ source }) => source);
    for (const copies of repeatedIn(inFiles.length > 0 ? inFiles : manifests.state))
      assumeLast(copies, "the state");
  }
  const sides = [
    ["the manifests", repeatedIn(manifests.apply)],
    ["the previous manifests", repeatedIn(manifests.previous)],
  ] as const;
  const [after, before] = sides.map(
    ([, repeated]) =>
      new Map(
        repeated.map((copies) => [keyOf(copies[0].object), copies.map(({ object }) => object)]),
      ),
  );
  for (const [side, repeated] of sides) {
    for (const copies of repeated) {
      const [{ object: first }, key] = [copies[0], keyOf(copies[0].object)];
      const mayLoseStorage =
        copies.some(({ object }) => !isDeepStrictEqual(object, first)) &&
        copies.some(({ object }) => hasStorage(object)) &&
        !isDeepStrictEqual(before?.get(key), after?.get(key));
      if (!mayLoseStorage) assumeLast(copies, side);
      else
        assumptions.notChecked(key, times(copies, side), {
          cause:
            "The copies differ. The plan applies them in order, as kubectl does, but another deployer may take either one, or refuse both.",
          fix: "keep one copy, or give each a name or a namespace of its own.",
        });
    }
  }
}

export function noteUnreadInput({ unread }: PlanObjects, { assumptions }: SimulatedCluster): void {
  for (const { object, message, isTouched, kinds: _kinds, ...advice } of unread) {
    if (isTouched) assumptions.notChecked(object, message, advice);
    else assumptions.add("skipped", message, object);
  }
}

/** The kinds that the state's reader was forbidden to list in any namespace. */
export function unlistedKinds({ dumps }: PlanObjects): ModelledKind[] {
  const read = new Set<Kind>(dumps.flatMap((dump) => dump.read.map(({ kind }) => kind)));
  return [...forbiddenKinds(dumps)].filter((kind) => !read.has(kind));
}

function forbiddenKinds(dumps: PlanObjects["dumps"]): Set<ModelledKind> {
  const unread = dumps.flatMap((dump) => dump.unread);
  return new Set(unread.filter(({ reason }) => reason === "forbidden").map(({ kind }) => kind));
}

/** Kinds that could not be listed, where the change touches storage of that kind. Claims always matter. */
export function noteUnlistedKinds(
  { cluster, applier, remover }: Pick<ChangeRecord, "cluster" | "applier" | "remover">,
  objects: PlanObjects,
): void {
  const forbidden = forbiddenKinds(objects.dumps);
  if (forbidden.size === 0) return;
  const { store, beforeChange, assumptions } = cluster;
  const touchedByKind = new Map<ModelledKind, Key[]>();
  if (unlistedKinds(objects).includes("PersistentVolumeClaim"))
    touchedByKind.set("PersistentVolumeClaim", []);
  for (const { key } of beforeChange.entries) {
    const isRemoved = remover.removalOf(key) !== undefined;
    const { kind, id } = splitKey(key);
    const [old, namespace] = [beforeChange.get(kind, id), namespaceOfId(kind, id)];
    const object = store.get(kind, id) ?? old;
    if (!object || !(isRemoved || applier.touched.has(key)) || !hasStorage(object as RawObject))
      continue;
    // A workload's data is in its claims, and a deleted claim's fate is in its volume.
    const needed = new Set<Kind>([kind]);
    if (!storageKinds.has(kind)) needed.add("PersistentVolumeClaim");
    if (kind === "PersistentVolumeClaim" && isRemoved) needed.add("PersistentVolume");
    for (const each of needed) {
      if (each === "Other" || !forbidden.has(each)) continue;
      if (store.coverage(each, kindInfo[each].namespaced ? namespace : undefined) === "unknown")
        addToGroup(touchedByKind, each, key);
    }
  }
  for (const [kind, keys] of touchedByKind) {
    const { plural } = kindInfo[kind];
    assumptions.notChecked(`kind/${plural}`, `${plural} could not be listed`, {
      cause: `The API server forbade it, so the plan does not know which exist${keys.length > 0 ? `, nor what ${listed(keys.map(describeKey))} had before the change` : ""}.`,
      fix: "ask for the stowage-read role, and read the cluster again.",
    });
  }
}
