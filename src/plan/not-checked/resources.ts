// Resources of unknown kinds that the change adds, changes or deletes.
import { isDeepStrictEqual } from "node:util";
import { isAppOrCrd } from "../../ecosystem/apps/index.ts";
import { changedDataFolder } from "../../ecosystem/operators/data-folder.ts";
import {
  groupsOf,
  isFollowed,
  mountedClaimsOf,
  operatorOf,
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
  deletingField,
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
import type { Claim, KubeObject, RawObject } from "../../model/objects.ts";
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

/** An operator's pods are not modelled, so neither is the folder in which they look for their data. */
function noteDataFolder(
  manifest: RawObject,
  objects: PlanObjects,
  cluster: SimulatedCluster,
): void {
  const key = keyOf(manifest);
  const [old, stored] = [cluster.beforeChange.get("Other", key), cluster.store.get("Other", key)];
  if (!old || !stored || groupsOf(undefined, old).length + mountedClaimsOf(old).size === 0) return;
  // A dump has only the fields that the store keeps.
  const written = earlierVersion(key, objects);
  const [before, after] = written ? [written, manifest] : [{ ...old }, { ...stored }];
  const folder = operatorOf(stored)?.dataFolder?.(stored);
  const [field] = [
    ...changedSubPaths(before, after),
    ...(folder ? changedDataFolder(before, after, folder) : []),
  ];
  if (!field) return;
  const message = `${manifest.kind} ${manifest.metadata.name} may look for its data in another place, and its pods are not modelled`;
  cluster.assumptions.notChecked(key, message, {
    field,
    cause: `The change touches ${field}, which may decide what the server finds in its data folder. The claims stay as they are.`,
    fix: "leave it as it was, or first move the data as the operator's manual says, and then waive this finding.",
  });
}

function noteDeleting(
  manifest: RawObject,
  objects: PlanObjects,
  { assumptions }: SimulatedCluster,
): void {
  const [key, field] = [keyOf(manifest), deletingField(manifest)];
  if (!field || isDeepStrictEqual(earlierVersion(key, objects)?.spec, manifest.spec)) return;
  assumptions.notChecked(
    key,
    `${manifest.kind} ${manifest.metadata.name} asks for deletions, which are not modelled`,
    {
      field,
      cause: `By ${field}, its controller may delete storage that the manifests do not drop.`,
      fix: "check by hand what it would delete, and back that up first.",
    },
  );
}

/** Why a resource may have storage, if it may. */
function signOfStorage(written: RawObject | undefined): string | undefined {
  if (!written) return "The input does not show its fields";
  if (renderingFields(written)) return "What it deploys was not rendered";
  if (ownsStorageElsewhere(written))
    return "A resource of its kind may hold namespaces, disks, snapshots or buckets";
  if (definesStorage(written))
    return `It sets ${fieldList([...storageShapedFields(written).values()].map(({ field }) => field))}`;
  return isInstallation(written) ? "Its operator may give it claims by default" : undefined;
}

/** For the claims that outlive a resource. Garbage collection has been followed: only a finalizer lets a controller delete more. */
function riskToClaims(
  left: readonly Claim[],
  resource: KubeObject,
  replacement: RawObject | undefined,
): string | undefined {
  if (left.length === 0) return undefined;
  const [claims, finalizer] = [listed(left.map(describe)), resource.metadata.finalizers?.[0]];
  if (finalizer) return `Its finalizer ${finalizer} lets its controller delete ${claims}.`;
  return replacement && `The new ${describe(replacement)} may start without the data on ${claims}.`;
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
  const risk = riskToClaims(left, resource, replacement);
  const isElsewhere = ownsStorageElsewhere(written ?? resource);
  if (claims.length > 0 && !risk && !isElsewhere) return;
  const showsClaims =
    store.coverage("PersistentVolumeClaim", resource.metadata.namespace) !== "unknown";
  const isEmpty = written ? owned().isNonePossible(resource) : showsClaims && claims.length === 0;
  if (isEmpty && !isStorageItself(resource) && !isElsewhere) return;

  const unseen = `${sign}, and no ${claims.length > 0 ? "other " : ""}claim in the input is known to be its own. Any that it has may go with it.`;
  const message = `${resource.kind} ${resource.metadata.name} is deleted, and ${whyUnknown(written ?? resource)}`;
  assumptions.notChecked(keyOf(resource), message, {
    cause: `It is deleted because ${removal.because}. ${risk ?? unseen}`,
    fix: [
      `check by hand what becomes of its data, and back it up first${showsClaims ? "" : ` (${CHECK_HINT})`}.`,
      ...`Or ${removal.keep}`.split("\n"),
    ],
  });
}

function noteDeletions(
  { cluster, remover, kept }: ChangeRecord,
  objects: PlanObjects,
  owned: () => OwnedClaims,
): void {
  // Its namespace or owner takes it along. The claims there are followed, but not its own disks or namespaces.
  const kindsNoted = new Set<string>();
  const indirectRemoval = (resource: KubeObject): Removal | undefined => {
    if (kindsNoted.has(resource.kind) || cluster.store.get("Other", idOf(resource)))
      return undefined;
    const cause =
      isStorageItself(resource) || ownsStorageElsewhere(resource)
        ? remover.causeOf(resource)
        : undefined;
    if (cause) kindsNoted.add(resource.kind);
    return cause;
  };
  let added: ReadonlyMap<string, readonly RawObject[]> | undefined;
  const replacementOf = ({
    kind,
    metadata: { name, namespace },
  }: KubeObject): RawObject | undefined =>
    (added ??= groupBy(
      objects.apply.filter((each) => !cluster.beforeChange.get(kindOf(each), idOf(each))),
      (each) => each.kind,
    ))
      .get(kind)
      ?.find(({ metadata }) => metadata.namespace === namespace || metadata.name === name);
  for (const { key, before: resource } of cluster.beforeChange.entries) {
    if (!resource || kindOf(resource) !== "Other") continue;
    const removal = remover.removalOf(key) ?? indirectRemoval(resource);
    if (!removal) continue;
    const written = earlierVersion(key, objects);
    if (!isUnknown(written ?? { ...resource })) continue;
    noteDeleted(resource, written, removal, replacementOf(resource), owned, cluster);
  }
  // One that the deployer leaves running keeps its claims, but its successor may start without them.
  for (const key of kept.keys()) {
    const old = earlierVersion(key, objects);
    const next = old && isUnknown(old) && replacementOf(old);
    if (!next || !(signOfStorage(old) || owned().of(old).length > 0)) continue;
    const message = `${describe(next)} may take the place of ${describe(old)}, and ${whyUnknown(old)}`;
    cluster.assumptions.notChecked(keyOf(next), message, {
      cause: `The manifests drop ${describe(old)}, which stays in the cluster with any claims that it has. The new one may start without their data.`,
      fix: "keep the old name, or first copy the data.",
    });
  }
}

export function noteUnknownResources(record: ChangeRecord, objects: PlanObjects): void {
  const [{ cluster }, { apply, previous }] = [record, objects];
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
  for (const manifest of previous || cluster.hasState ? apply : []) {
    if (isFollowed(manifest)) noteDataFolder(manifest, objects, cluster);
    else noteDeleting(manifest, objects, cluster);
  }
  noteDeletions(record, objects, owned);
}
