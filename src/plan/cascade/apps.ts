// Deletes what a HelmRelease, a Kustomization or an Application holds, by the rules of its kind.
import { RESOURCE_POLICY } from "../../ecosystem/deployers/names.ts";
import {
  helmRelease,
  type ReleaseVersion,
  targetChange,
} from "../../ecosystem/apps/helm-release.ts";
import { deleted, type DeletionResult, type AppRules } from "../../ecosystem/apps/app.ts";
import { isAppOrCrd } from "../../ecosystem/apps/index.ts";
import { kustomization } from "../../ecosystem/apps/kustomization.ts";
import { inferClaim } from "../../engine/simulation/inferred-objects.ts";
import { type AppDeletion, appRemovals } from "../../findings/data-deleted/by-app.ts";
import type { Removal } from "../../findings/data-deleted/removals.ts";
import { describe, idOf, keyOf } from "../../model/keys.ts";
import { is, kindOf } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import { decodeManifest } from "../input/inputs.ts";
import { volumesLast } from "../remover.ts";
import type { CascadeContext, Manifests } from "./context.ts";
import type { HeldObject } from "./held-objects.ts";
import { comesBackWhole, noteStrandedClaims } from "./reinstall.ts";

/** A Kustomization applies before it prunes, so what it takes over from one that it prunes is safe. */
function isTakenByParent(
  object: KubeObject,
  { app, rules, successor }: AppDeletion,
  { previous, next }: CascadeContext,
): boolean {
  const manifest = next.get(keyOf(object));
  if (rules !== kustomization || !manifest || !previous.has(keyOf(app))) return false;
  const [label] = rules.marksOn(decodeManifest(manifest));
  return label ? rules.marksOn(app).includes(label) : !successor;
}

function resultFor(
  { object, isListed, isShown }: HeldObject,
  deletion: AppDeletion,
  context: CascadeContext,
): DeletionResult | undefined {
  if (isTakenByParent(object, deletion, context)) return undefined;
  const view = context.cluster.store;
  const written = context.previous.get(keyOf(object));
  const manifest = written && decodeManifest(written);
  const result = deletion.rules.onDeleteOf(object, deletion.app, {
    view,
    isListed: isListed || manifest !== undefined,
    manifest,
  });
  // A mere name has none of the labels that the object would have.
  return !isShown && result?.kind === "unknown" ? deleted : result;
}

/** Whether it would matter if the app deleted what it holds. */
function mayHaveStorage(
  held: readonly HeldObject[],
  deletion: AppDeletion,
  context: CascadeContext,
): boolean {
  const mayGo = (each: HeldObject): boolean =>
    context.held.mayHoldStorage(each.object) &&
    (resultFor(each, deletion, context)?.kind ?? "kept") !== "kept";
  return held.some(mayGo) || !!context.held.whyIncomplete(deletion.app, deletion.rules, held);
}

/** Whether the deletion of an object can be followed, though only an inventory may show it. */
function canFollow({ object, isShown }: HeldObject, context: CascadeContext): boolean {
  if (isShown || isAppOrCrd(object) || is("Namespace", object)) return true;
  const isClaim = is("PersistentVolumeClaim", object);
  if (isClaim) inferClaim(context.cluster, idOf(object));
  const presence = context.cluster.store.presence(kindOf(object), idOf(object));
  if (presence === "found" || presence === "absent") return true;
  return !isClaim && context.showsClaimsIn(object.metadata.namespace);
}

function noteKept(
  object: KubeObject,
  because: string,
  rules: AppRules,
  context: CascadeContext,
): void {
  if (is("PersistentVolumeClaim", object)) context.kept.set(keyOf(object), because);
  const isByChart = rules === helmRelease && because.includes(RESOURCE_POLICY);
  if (!isByChart || context.previous.has(keyOf(object)) || !context.held.mayHoldStorage(object))
    return;
  const message = `${describe(object)} has ${RESOURCE_POLICY} from its chart, as an uninstall ignores one that kubectl added (helm get manifest shows it)`;
  context.cluster.assumptions.add("deletion-settings", message, keyOf(object));
}

/** Sorts out what is kept or cannot be followed. */
function objectsToDelete(
  held: readonly HeldObject[],
  deletion: AppDeletion,
  context: CascadeContext,
): [KubeObject, Removal][] {
  const { app, rules, removal, isReinstall } = deletion;
  const toDelete: [KubeObject, Removal][] = [];
  const gaps = [context.held.whyIncomplete(app, rules, held)];
  for (const each of held) {
    const [object, result] = [each.object, resultFor(each, deletion, context)];
    if (result?.kind === "kept") noteKept(object, result.because, rules, context);
    else if (result?.kind === "deleted" && canFollow(each, context))
      toDelete.push([object, appRemovals.held(object, result, deletion)]);
    else if (result && context.held.mayHoldStorage(object)) {
      const which = result.kind === "unknown" ? result.because : "the input does not show";
      gaps.push(`it holds ${describe(object)}, which ${which}`);
    }
  }
  const why = gaps.find(Boolean);
  if (why)
    context.cannotFollow(app, why, removal, {
      what: isReinstall ? "is uninstalled" : undefined,
    });
  if (!why && !context.held.isListed(app, rules, held)) {
    const message = `${describe(app)} holds only what has its marks in the state, and no namespace or CRD that the state lacks`;
    context.cluster.assumptions.add("deletion-settings", message, keyOf(app));
  }
  return toDelete.sort(([a], [b]) => volumesLast(a, b));
}

async function deleteHeld(
  held: readonly HeldObject[],
  deletion: AppDeletion,
  context: CascadeContext,
): Promise<void> {
  const { app, rules, successor } = deletion;
  const toDelete = objectsToDelete(held, deletion, context);
  const keys = new Set(toDelete.map(([object]) => keyOf(object)));
  const isRedeployed = successor !== undefined || context.redeployed.has(keyOf(app));
  noteStrandedClaims(held, deletion, context);
  for (const [object, removal] of toDelete) {
    if (isRedeployed && isAppOrCrd(object)) context.redeployed.add(keyOf(object));
    if (isRedeployed && comesBackWhole(object, keys, context)) continue;
    if (rules.orphans?.(app)) await context.orphanDependents(object);
    await context.remove(object, removal);
  }
}

export async function onAppDeleted(
  app: KubeObject,
  rules: AppRules,
  removal: Removal,
  context: CascadeContext,
): Promise<void> {
  const deletion = { app, rules, removal, successor: context.added.successorOf(app, rules) };
  const [result, held] = [rules.onDelete(app), context.held.heldBy(app, rules)];
  if (result.kind === "deleted") await deleteHeld(held, deletion, context);
  else if (result.kind === "kept") {
    const because = `${describe(app)} ${result.because}`;
    for (const { object } of held) noteKept(object, because, rules, context);
    noteStrandedClaims(held, deletion, context);
  } else if (mayHaveStorage(held, deletion, context))
    context.cannotFollow(app, result.because, removal);
}

export async function onReleaseChanged(
  app: KubeObject,
  successor: KubeObject,
  context: CascadeContext,
): Promise<void> {
  const version = (each: KubeObject, manifests: Manifests): ReleaseVersion => ({
    app: each,
    manifestOf: (source) => manifests.get(keyOf(source)),
  });
  const change = targetChange(version(app, context.previous), version(successor, context.next));
  if (!change) return;
  if (helmRelease.pruning(successor, successor).kind === "suspended")
    return context.assumeSuspended(app, `uninstalls its release, as its ${change.what} changes`);
  const removal = appRemovals.reinstalled(app, change);
  const deletion = { app, rules: helmRelease, removal, successor, isReinstall: true };
  const held = context.held.heldBy(app, helmRelease);
  if (change.isCertain) await deleteHeld(held, deletion, context);
  else if (mayHaveStorage(held, deletion, context)) {
    const why =
      "the input does not show whether the chart's own name changes, which makes Flux uninstall the release";
    context.cannotFollow(app, why, undefined, {
      what: `takes its chart from ${change.to} instead of ${change.from}`,
      isInCluster: false,
    });
  }
}
