// Gathers what the manifests add to the comparison of each container's paths.
import { isDeepStrictEqual } from "node:util";
import type { DataValues } from "../../findings/data-abandoned/data-objects.ts";
import { type AbandonedData, findAbandonedData } from "../../findings/data-abandoned/find.ts";
import { isDataObject, valuesIn } from "../../model/data-objects.ts";
import type { Fields } from "../../model/json.ts";
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is, isWorkload, kindOf } from "../../model/kinds.ts";
import { memoised } from "../../model/memoised.ts";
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

/** Many workloads may read one Secret, which is then decoded once. */
function valuesOnce(objectAt: (key: Key) => RawObject | undefined): DataValues {
  const values = new Map<Key, Fields | undefined>();
  return (key) =>
    memoised(values, key, () => {
      const object = objectAt(key);
      return object && valuesIn(object);
    });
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
  const dataValues = {
    before: valuesOnce((key) => earlierVersion(key, objects) ?? byKey.apply.get(key)),
    after: valuesOnce((key) => byKey.apply.get(key) ?? earlierVersion(key, objects)),
  };
  const updated = objects.previous || cluster.hasState ? apply : [];
  const changedDataObjects = updated
    .filter(isDataObject)
    .map(keyOf)
    .filter((key) => !isDeepStrictEqual(dataValues.before(key), dataValues.after(key)));
  const updatedServices = updated.filter(isService).flatMap((now) => {
    const old = earlierVersion(keyOf(now), objects);
    return old ? [[old, now] as const] : [];
  });
  const found = findAbandonedData(cluster.checkContext(), cluster.beforeChange, deletedClaims, {
    previous: podOwners(byKey.previous),
    applied: podOwners(byKey.apply),
    previousServices: (objects.previous ?? []).filter(isService),
    updatedServices,
    dataValues,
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
