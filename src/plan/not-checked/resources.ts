// Resources of unknown kinds that the change adds, changes or deletes.
import { isAppOrCrd } from "../../ecosystem/apps/index.ts";
import {
  groupsOf,
  isFollowed,
  mountsOf,
  whyUnreadable,
} from "../../ecosystem/operators/resources.ts";
import { changedFields, fieldList, NO_FIELDS } from "../../ecosystem/resource-fields.ts";
import {
  changedSubPaths,
  decidingFields,
  definesStorage,
  newlySwitchedOff,
  storageShapedFields,
} from "../../ecosystem/storage-fields.ts";
import {
  isDatabase,
  isInstallation,
  isStorageItself,
  ownsStorageElsewhere,
} from "../../ecosystem/storage-kinds.ts";
import { renderingFields } from "../../ecosystem/unrendered.ts";
import { CHECK_HINT } from "../../engine/simulation/assumptions.ts";
import type { Removal } from "../../findings/data-deleted/removals.ts";
import { groupBy } from "../../model/groups.ts";
import { describe, idOf, keyOf } from "../../model/keys.ts";
import { kindOf } from "../../model/kinds.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { listed } from "../../model/text.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { SimulatedCluster } from "../cluster.ts";
import type { PlanObjects } from "../input/inputs.ts";
import { mayManageStorage } from "../../ecosystem/unknown-kinds.ts";
import { earlierVersion } from "./earlier-version.ts";
import { OwnedClaims } from "./owned-claims.ts";

function isUnknown(object: RawObject): boolean {
  return mayManageStorage(object) && !isAppOrCrd(object);
}

function whyUnknown(object: KubeObject): string {
  return whyUnreadable(object) ?? "what its controller does to storage is not modelled";
}

function noteApplied(
  manifest: RawObject,
  before: RawObject | undefined,
  hasPrevious: boolean,
  owned: () => OwnedClaims,
  { assumptions }: SimulatedCluster,
): void {
  const [key, name] = [keyOf(manifest), `${manifest.kind} ${manifest.metadata.name}`];
  const fields = changedFields(
    before ? storageShapedFields(before) : NO_FIELDS,
    storageShapedFields(manifest),
  );
  if (before && fields.length === 0) fields.push(...newlySwitchedOff(before, manifest));
  if (before && fields.length === 0) {
    // No field shows its storage, but its kind or the state may.
    const deciding = changedFields(decidingFields(before), decidingFields(manifest));
    if (deciding.length > 0 && (isDatabase(manifest) || owned().of(manifest).length > 0))
      fields.push(...deciding);
  }
  if (fields.length === 0 || !before) {
    if (!definesStorage(manifest)) return;
    if (before)
      return assumptions.add(
        "skipped",
        `the storage of ${name} is unchanged, and is not modelled`,
        key,
      );
  }
  assumptions.notChecked(
    key,
    `${name} ${before ? "changes" : "is applied"}, and ${whyUnknown(manifest)}`,
    {
      field: fields[0],
      cause: `${before ? "The change touches" : "It sets"} ${fieldList(fields)}, which may decide what claims it has, and what its pods see of them.`,
      fix: before
        ? "check by hand what its controller does to existing claims on this change, and back up their data first."
        : `${hasPrevious ? "" : "if it exists already, give its old version with --previous. Otherwise "}check by hand that its claims can be provisioned.`,
    },
  );
}

/** An operator's pods are not modelled, so neither is what its resource mounts in them. */
function noteSubPaths(manifest: RawObject, objects: PlanObjects, cluster: SimulatedCluster): void {
  const key = keyOf(manifest);
  const [before, stored] = [earlierVersion(key, objects), cluster.store.get("Other", key)];
  const [field] = before ? changedSubPaths(before, manifest) : [];
  if (!field || !stored || groupsOf(undefined, stored).length + mountsOf(stored).size === 0) return;
  const message = `${manifest.kind} ${manifest.metadata.name} changes a subPath, and its pods are not modelled`;
  cluster.assumptions.notChecked(key, message, {
    field,
    cause: `If ${field} mounts a claim, the container finds another folder of it there.`,
    fix: "keep the old subPath, or first move the files to the new folder.",
  });
}

/** Why a resource may have storage, if it may. */
function signOfStorage(written: RawObject | undefined): string | undefined {
  if (!written) return "The input does not show its fields";
  if (renderingFields(written)) return "What it deploys was not rendered";
  if (ownsStorageElsewhere(written))
    return "A resource of its kind may hold namespaces, disks or snapshots";
  if (definesStorage(written))
    return `It sets ${fieldList([...storageShapedFields(written).values()].map(({ field }) => field))}`;
  return isInstallation(written) ? "Its operator may give it claims by default" : undefined;
}

function noteDeleted(
  resource: KubeObject,
  written: RawObject | undefined,
  removal: Removal,
  replacement: RawObject | undefined,
  owned: () => OwnedClaims,
  cluster: SimulatedCluster,
): void {
  const { store, assumptions } = cluster;
  const claims = owned().of(resource);
  const sign = signOfStorage(written);
  if (!sign && claims.length === 0) return;
  const left = claims.filter((claim) => {
    const now = store.get("PersistentVolumeClaim", idOf(claim));
    return now && !isDeleting(now);
  });
  // Garbage collection has been followed. Only a finalizer lets a controller delete more.
  const [finalizer] = resource.metadata.finalizers ?? [];
  const isFollowedWhole = left.length === 0 || (!finalizer && !replacement);
  if (claims.length > 0 && isFollowedWhole && !ownsStorageElsewhere(resource)) return;
  const showsClaims =
    store.coverage("PersistentVolumeClaim", resource.metadata.namespace) !== "unknown";
  const isEmpty = written ? owned().isNonePossible(resource) : showsClaims && claims.length === 0;
  if (isEmpty && !isStorageItself(resource) && !ownsStorageElsewhere(resource)) return;

  const risk =
    left.length > 0 && finalizer
      ? `Its finalizer ${finalizer} lets its controller delete ${listed(left.map(describe))}.`
      : left.length > 0 && replacement
        ? `The new ${describe(replacement)} may start without the data on ${listed(left.map(describe))}.`
        : `${sign}, and no ${claims.length > 0 ? "other " : ""}claim in the input is known to be its own. Any that it has may go with it.`;
  const message = `${resource.kind} ${resource.metadata.name} is deleted, and ${whyUnknown(written ?? resource)}`;
  assumptions.notChecked(keyOf(resource), message, {
    cause: `It is deleted because ${removal.because}. ${risk}`,
    fix: [
      `check by hand what becomes of its data, and back it up first${showsClaims ? "" : ` (${CHECK_HINT})`}.`,
      ...`Or ${removal.keep}`.split("\n"),
    ],
  });
}

export function noteUnknownResources(
  { cluster, remover }: ChangeRecord,
  objects: PlanObjects,
): void {
  const { apply, previous } = objects;
  let claims: OwnedClaims | undefined;
  const owned = (): OwnedClaims => (claims ??= new OwnedClaims(cluster));
  for (const manifest of apply.filter((each) => isUnknown(each) && !renderingFields(each)))
    noteApplied(
      manifest,
      earlierVersion(keyOf(manifest), objects),
      previous !== undefined,
      owned,
      cluster,
    );
  for (const manifest of apply.filter(isFollowed)) noteSubPaths(manifest, objects, cluster);

  let added: ReadonlyMap<string, readonly RawObject[]> | undefined;
  for (const { key, before: resource } of cluster.beforeChange.entries) {
    const removal = resource && kindOf(resource) === "Other" && remover.removalOf(key);
    if (!removal) continue;
    const written = earlierVersion(key, objects);
    if (!isUnknown(written ?? { ...resource }) && !ownsStorageElsewhere(resource)) continue;
    added ??= groupBy(
      apply.filter((each) => !cluster.beforeChange.get(kindOf(each), idOf(each))),
      ({ kind }) => kind,
    );
    noteDeleted(resource, written, removal, added.get(resource.kind)?.[0], owned, cluster);
  }
}
