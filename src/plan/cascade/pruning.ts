// What an app's settings change in the pruning of an object that leaves it.
import type { AppRules, Pruning } from "../../ecosystem/apps/app.ts";
import { rulesOfApp } from "../../ecosystem/apps/index.ts";
import { appRemovals } from "../../findings/data-deleted/by-app.ts";
import type { Removal } from "../../findings/data-deleted/removals.ts";
import { describe, keyOf } from "../../model/keys.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import { decodeManifest } from "../input/inputs.ts";
import { type CascadeContext, setKeyOf } from "./context.ts";
import { claimsMountedBy } from "./reinstall.ts";

/** The app that an object had before the change, by its previous manifest or else by the state. */
export function previousAppOf(object: KubeObject, context: CascadeContext): KubeObject | undefined {
  const key = keyOf(object);
  const [manifest, stored] = [
    context.previous.get(key),
    getByKey(context.cluster.beforeChange, key),
  ];
  return (manifest && context.appOf(decodeManifest(manifest))) ?? (stored && context.appOf(stored));
}

function droppedAppOf(object: KubeObject, context: CascadeContext): RawObject | undefined {
  const app = previousAppOf(object, context);
  return app && !context.next.has(keyOf(app)) ? context.previous.get(keyOf(app)) : undefined;
}

/** Whether an object has an ApplicationSet, or an app that is dropped with it. That one then decides its fate, not the deployer. */
export function isLeftToApp(manifest: RawObject, context: CascadeContext): boolean {
  if (context.previous.has(setKeyOf(manifest) ?? "")) return true;
  const above = new Set([droppedAppOf(manifest, context)]);
  for (const each of above) if (each) above.add(droppedAppOf(each, context));
  // In a loop, as when a Kustomization holds itself, each would wait for the other.
  return above.size > 1 && !above.has(manifest);
}

const soonestFirst: readonly Pruning["kind"][] = ["automatic", "manual", "suspended", "off"];

/** An app may see its new contents before or after its own new settings, so those that prune sooner count. */
function pruningBy(app: KubeObject, object: KubeObject, context: CascadeContext): Pruning {
  const rules = rulesOfApp(app) as AppRules;
  const [pruning = { kind: "automatic" }] = [context.before(app), context.after(app)]
    .flatMap((version) => (version ? rules.pruning(version, object) : []))
    .sort((a, b) => soonestFirst.indexOf(a.kind) - soonestFirst.indexOf(b.kind));
  return pruning;
}

/**
 * The app that an object with storage moves to, while the one that it leaves stays. Nothing
 * orders the two, so the old app may prune the object before the new one has taken it over.
 */
export function racingAppOf(previous: RawObject, context: CascadeContext): KubeObject | undefined {
  const next = context.next.get(keyOf(previous));
  const [from, to] = [previous, next].map((each) => each && context.appOf(decodeManifest(each)));
  if (!from || !to || keyOf(from) === keyOf(to) || !context.next.has(keyOf(from))) return undefined;
  const object = decodeManifest(previous);
  const isOrdered =
    pruningBy(from, object, context).kind !== "automatic" ||
    rulesOfApp(from)?.waitsFor?.(context.before(from) ?? from, to);
  if (isOrdered) return undefined;
  // A workload that moves with its claim is pruned with it, which frees the claim.
  const claims = claimsMountedBy(object).flatMap((key) => context.previous.get(key) ?? []);
  const matters =
    context.held.mayHoldStorage(object) || claims.some((claim) => racingAppOf(claim, context));
  return matters ? to : undefined;
}

/** Prunes an object that its own marks do not keep, unless its app does not prune. */
export async function prune(
  object: KubeObject,
  removal: Removal,
  context: CascadeContext,
): Promise<void> {
  const app = previousAppOf(object, context);
  if (!app) return context.remover.remove(object, removal);
  const pruning = pruningBy(app, object, context);
  const previous = context.previous.get(keyOf(object));
  const rival = previous && racingAppOf(previous, context);
  if (rival) await context.remove(object, appRemovals.moved(object, app, rival));
  else if (pruning.kind === "automatic") await context.remover.remove(object, removal);
  else if (pruning.kind === "manual")
    await context.remover.remove(object, appRemovals.prunedByHand(app, removal));
  else if (pruning.kind === "off")
    context.kept.set(keyOf(object), `${describe(app)} ${pruning.because}`);
  else {
    context.kept.set(keyOf(object), `${describe(app)} is suspended`);
    if (context.held.mayHoldStorage(object))
      context.assumeSuspended(app, `deletes ${describe(object)}`);
  }
}
