// Deletes the Applications of an ApplicationSet that is deleted, or that no longer generates them.
import {
  type ApplicationSet,
  deletesApplications,
  generatedBy,
  mayDeleteResources,
  mayDropUnknown,
  orphansApplications,
} from "../../ecosystem/apps/application-set.ts";
import { appRemovals } from "../../findings/data-deleted/by-app.ts";
import type { Removal } from "../../findings/data-deleted/removals.ts";
import { describe, keyOf } from "../../model/keys.ts";
import { hasSpec } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import type { CascadeContext } from "./context.ts";

/** Those that it owned before the change, and those that its generators give. */
function applicationsOf(set: ApplicationSet, context: CascadeContext): KubeObject[] {
  const generated = context.rendered.has(keyOf(set)) ? [] : generatedBy(set).applications;
  return [...generated, ...context.held.ownedBy(set), ...context.writtenFor(set)];
}

export async function onSetDeleted(
  set: ApplicationSet,
  removal: Removal,
  context: CascadeContext,
): Promise<void> {
  if (orphansApplications(set)) {
    const message = `${describe(set)} is deleted in the background, so that it has time to disown its Applications`;
    context.cluster.assumptions.add("deletion-settings", message, keyOf(set));
    return context.orphanDependents(set);
  }
  const isShown = context.rendered.has(keyOf(set)) || context.held.ownedBy(set).length > 0;
  if (!isShown && generatedBy(set).unknown.length > 0 && mayDeleteResources(set))
    context.cannotFollow(set, "the input does not show its Applications", removal);
  for (const each of applicationsOf(set, context))
    await context.remove(each, appRemovals.generated(set, removal));
}

export async function onSetChanged(
  before: ApplicationSet,
  after: ApplicationSet,
  context: CascadeContext,
): Promise<void> {
  if (context.rendered.has(keyOf(after))) {
    const gone = context.writtenFor(before).filter((each) => !context.next.has(keyOf(each)));
    for (const each of deletesApplications(after) ? gone : [])
      await context.remove(each, appRemovals.noLongerGenerated(each, after));
    return;
  }
  const { applications, unknown } = generatedBy(after);
  const earlier = new Set(generatedBy(before).applications.map(keyOf));
  for (const each of applications) {
    const key = keyOf(each);
    if (!earlier.has(key) && !getByKey(context.cluster.store, key)) context.added.add(each);
  }
  if (!hasSpec(after) || !deletesApplications(after)) return;
  const wanted = new Set(applications.map(keyOf));
  const isWhole = unknown.length === 0;
  const candidates = isWhole ? applicationsOf(before, context) : generatedBy(before).applications;
  const dropped = candidates.filter((each) => !wanted.has(keyOf(each)));
  // A new generator that cannot be run here may give an Application that a list no longer does.
  const mayBeGiven = dropped.length > 0 && mayDropUnknown(after, before);
  for (const each of mayBeGiven ? [] : dropped)
    await context.remove(each, appRemovals.noLongerGenerated(each, after));
  const mayDropMore =
    mayDropUnknown(before, after) && !(isWhole && context.held.ownedBy(before).length > 0);
  if ((mayBeGiven || mayDropMore) && mayDeleteResources(before)) {
    const why =
      "the input does not show which Applications it stops generating, which Argo CD deletes";
    context.cannotFollow(after, why, undefined, { what: "changes", isInCluster: false });
  }
}
