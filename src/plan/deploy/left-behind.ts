// Gathers what the manifests add to the comparison of each container's paths.
import { isDeepStrictEqual } from "node:util";
import { type DataEntry, sharedEntries } from "../../findings/data-abandoned/data-objects.ts";
import { type AbandonedData, findAbandonedData } from "../../findings/data-abandoned/find.ts";
import { isDataObject } from "../../model/data-objects.ts";
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is, isWorkload, kindOf } from "../../model/kinds.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import type { ChangeRecord } from "../change-record.ts";
import { decodeManifest, type PlanObjects } from "../input/inputs.ts";
import { earlierVersion } from "../not-checked/earlier-version.ts";
import { unlistedPrevious } from "../not-checked/deletions.ts";
import type { Applier } from "./applier.ts";

function podOwners(manifests: ReadonlyMap<Key, RawObject>): Map<Key, KubeObject> {
  const owners = [...manifests].filter(([, each]) => isWorkload(each) || is("Pod", each));
  return new Map(owners.map(([key, each]) => [key, decodeManifest(each)]));
}

function valuesOf(entries: readonly DataEntry[]): Map<string, string> {
  return new Map(entries.map(({ key, value }) => [key, value]));
}

function isService({ apiVersion, kind }: RawObject): boolean {
  return apiVersion === "v1" && kind === "Service";
}

/** Not one that stays as it is because its volumes are miswritten: its mounts are not those that were meant. */
function refusedWorkloads({ rejected }: Applier): Set<Key> {
  const workloads = rejected.filter(({ object, stored, verdict }) => {
    const hasWrongVolumes = verdict.problems.some(
      ({ reason, field = "" }) => reason !== "immutable" && /volume/i.test(field),
    );
    return isWorkload(object) && !(stored && hasWrongVolumes);
  });
  return new Set(workloads.map(({ object }) => keyOf(object)));
}

export function dataLeftBehind(
  record: Pick<ChangeRecord, "cluster" | "applier" | "deletedClaims" | "kept">,
  objects: PlanObjects,
): AbandonedData {
  const { cluster, applier, deletedClaims, kept } = record;
  const { apply, byKey } = objects;
  // A ConfigMap or a Secret that only one side shows is taken to be unchanged.
  const entriesAt = {
    before: sharedEntries((key) => earlierVersion(key, objects) ?? byKey.apply.get(key)),
    after: sharedEntries((key) => byKey.apply.get(key) ?? earlierVersion(key, objects)),
  };
  const updated = objects.previous || cluster.hasState ? apply : [];
  const changedDataObjects = updated
    .filter(isDataObject)
    .map(keyOf)
    .filter(
      (key) => !isDeepStrictEqual(valuesOf(entriesAt.before(key)), valuesOf(entriesAt.after(key))),
    );
  const updatedServices = updated.filter(isService).flatMap((now) => {
    const old = earlierVersion(keyOf(now), objects);
    return old ? [[old, now] as const] : [];
  });
  const found = findAbandonedData(cluster.checkContext(), cluster.beforeChange, deletedClaims, {
    previous: podOwners(byKey.previous),
    applied: podOwners(byKey.apply),
    previousServices: (objects.previous ?? []).filter(isService),
    updatedServices,
    entriesAt,
    changedDataObjects: new Set(changedDataObjects),
    addedResources: apply.filter(
      (each) =>
        kindOf(each) === "Other" &&
        applier.accepted.has(keyOf(each)) &&
        !cluster.beforeChange.get("Other", idOf(each)),
    ),
    unpruned: [...kept.keys()],
    unlisted: new Set(unlistedPrevious(cluster, objects).map(keyOf)),
    refused: refusedWorkloads(applier),
    isStateRedacted: cluster.isRedacted,
  });
  for (const { object, message, ...advice } of found.notChecked)
    cluster.assumptions.notChecked(object, message, advice);
  return found;
}
