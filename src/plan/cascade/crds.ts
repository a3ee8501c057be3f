// Deletes the resources of a CRD that is deleted.
import {
  defines,
  groupDefinedBy,
  isOfStorageSystem,
  kindDefinedBy,
  rulesOutStorage,
} from "../../ecosystem/apps/crd.ts";
import { named } from "../../ecosystem/apps/app.ts";
import { appAndCrdKinds } from "../../ecosystem/apps/index.ts";
import { operatorOf, operators } from "../../ecosystem/operators/resources.ts";
import { appRemovals } from "../../findings/data-deleted/by-app.ts";
import type { Removal } from "../../findings/data-deleted/removals.ts";
import { describe, keyOf } from "../../model/keys.ts";
import type { KubeObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import type { CascadeContext } from "./context.ts";

export function resourcesOf(crd: KubeObject, { held }: CascadeContext): KubeObject[] {
  return held.inGroup(groupDefinedBy(crd)).filter((each) => defines(crd, each));
}

/** Whether resources that the input lacks may have claims. */
function mayHaveStorage(crd: KubeObject, { previous, held }: CascadeContext): boolean {
  const known = [...appAndCrdKinds, ...operators.map(({ resource }) => resource)];
  if (known.some((kind) => defines(crd, named(kind, undefined, "")))) return true;
  const manifest = previous.get(keyOf(crd));
  if (manifest && rulesOutStorage(manifest)) return false;
  return held.mayHoldStorage(
    named({ group: groupDefinedBy(crd), kind: kindDefinedBy(crd) }, undefined, ""),
  );
}

export async function onCrdDeleted(
  crd: KubeObject,
  removal: Removal,
  context: CascadeContext,
): Promise<void> {
  const resources = resourcesOf(crd, context);
  for (const each of resources) await context.remove(each, appRemovals.defined(crd, removal));
  const { held, cluster } = context;
  const unseen = resources.find(
    (each) =>
      operatorOf(each) &&
      !getByKey(cluster.beforeChange, keyOf(each)) &&
      held.ownedBy(each).length === 0,
  );
  const showsAll =
    resources.length > 0
      ? context.showsClaimsIn(undefined)
      : cluster.store.coverage("PersistentVolumeClaim", undefined) === "complete";
  if (isOfStorageSystem(crd)) {
    const why = "every resource of its kind goes with it, which may destroy disks or snapshots";
    context.cannotFollow(crd, why, removal, { isInCluster: false });
  } else if (unseen) {
    const why = `the input does not show ${describe(unseen)}, whose operator deletes its claims with it`;
    context.cannotFollow(crd, why, removal);
  } else if (!showsAll && mayHaveStorage(crd, context)) {
    const why = "the input does not show the resources of its kind, which go with it";
    context.cannotFollow(crd, why, removal);
  }
}
