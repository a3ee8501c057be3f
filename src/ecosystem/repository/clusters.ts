// Sorts what a root deploys into the two sides of a change, for each cluster that it reaches.
import { isDeepStrictEqual } from "node:util";
import { type Key, keyOf } from "../../model/keys.ts";
import { groupOf } from "../../model/kinds.ts";
import type { Manifest } from "../../model/source.ts";
import { type App, appKindOf, eachVersion, type Versions } from "./app.ts";
import { mapAt } from "./fields.ts";
import { keyOfReadable, readable } from "./flux/variables.ts";
import type { FollowedRoot, Known } from "./follow.ts";

/** An object, with its variables substituted, and the app that deploys it or that it is. */
export interface ObjectOrigin {
  readonly manifest: Manifest;
  readonly app: Versions;
}

export interface ClusterChange {
  /** Undefined for the cluster that the root is in. */
  readonly destination: string | undefined;
  readonly apps: readonly Versions[];
  readonly apply: readonly Manifest[];
  readonly previous: readonly Manifest[] | undefined;
  /** The objects of the apps that the change leaves alone. */
  readonly unchanged: readonly Key[];
  /** The apps and sources, whose changes need no other look. */
  readonly followed: readonly Key[];
  readonly origins: ReadonlyMap<Key, ObjectOrigin>;
}

/** An app that lies in another cluster, as the plan for its destination takes it. */
function asLocal(resource: Manifest): Manifest {
  const { kubeConfig: _remote, ...spec } = mapAt(resource.object, "spec") ?? {};
  const destination = mapAt(spec, "destination");
  const local = destination ? { ...spec, destination: { namespace: destination.namespace } } : spec;
  return { ...resource, object: { ...resource.object, spec: local } };
}

const isSource = ({ object }: Manifest): boolean =>
  /^source\..*fluxcd\.io$/.test(groupOf(object.apiVersion));

function manifestsOf(apps: readonly App[], destination: string | undefined): Manifest[] {
  const deployed = apps.filter(({ resource }) => resource).flatMap(({ objects }) => objects);
  const keys = new Set(deployed.map(keyOfReadable));
  // What an app deploys takes the place of what was applied by hand.
  const byHand = apps
    .filter(({ resource }) => !resource)
    .flatMap(({ objects }) => objects.filter((each) => !keys.has(keyOfReadable(each))));
  // Their deletion reaches this cluster too.
  const elsewhere = new Map<string, Manifest>();
  for (const app of apps)
    for (let above: App | undefined = app; above?.resource; above = above.parent)
      if (above.parent?.destination !== destination)
        elsewhere.set(above.id, asLocal(above.resource));
  return [...elsewhere.values(), ...byHand, ...deployed];
}

/** The new revision counts over the base. */
function originsOf(here: readonly Versions[], all: readonly Versions[]): Map<Key, ObjectOrigin> {
  const origins = new Map<Key, ObjectOrigin>();
  for (const side of ["was", "now"] as const)
    for (const app of here)
      for (const manifest of (app[side]?.objects ?? []).map(readable))
        origins.set(keyOf(manifest.object), { manifest, app });
  const others = all.filter((app) => !here.includes(app));
  for (const app of [...others, ...here]) {
    const [latest] = eachVersion(app);
    if (latest?.resource) origins.set(latest.key, { manifest: latest.resource, app });
  }
  return origins;
}

/** The resources of the apps that stay as they are, and that nothing has needed. */
function idleResources(apps: readonly Versions[]): Set<Manifest | undefined> {
  const isIdle = ({ was, now }: Versions): boolean =>
    !was?.result && !now?.result && isDeepStrictEqual(was?.resource?.object, now?.resource?.object);
  return new Set(
    apps
      .filter(isIdle)
      .flatMap(eachVersion)
      .map(({ resource }) => resource),
  );
}

function changeIn(
  all: readonly Versions[],
  destination: string | undefined,
  { hasBase, hasState }: Known,
): ClusterChange {
  const isHere = (app: App | undefined): app is App =>
    app !== undefined && app.destination === destination;
  const apps = all.filter(({ was, now }) => isHere(was) || isHere(now));
  // An app that moves to another cluster leaves its objects behind.
  const afterChange = ({ was, now }: Versions): App | undefined =>
    now && !isHere(now) ? was : now;
  const isAtRest = ({ was, now }: Versions): boolean =>
    !isHere(now) || now.isFrozen || was?.hash === now.hash;
  const keysOf = (some: readonly Versions[]): Key[] =>
    some.flatMap((each) => afterChange(each)?.objects ?? []).map(keyOfReadable);

  // Only a state can show objects of an idle app, so without one the plan is spared its resource.
  const idle = idleResources(hasState ? [] : all);
  const sideOf = (some: readonly (App | undefined)[]): Manifest[] =>
    manifestsOf(some.filter(isHere), destination).filter((each) => !idle.has(readable(each)));
  const [previous, apply] = [sideOf(apps.map(({ was }) => was)), sideOf(apps.map(afterChange))];
  const held = new Set(previous.map(keyOfReadable));
  const applied = new Set(keysOf(apps.filter((each) => !isAtRest(each))));
  return {
    destination,
    apps,
    apply,
    previous: hasBase ? previous : undefined,
    unchanged: keysOf(apps.filter(isAtRest)).filter((key) => held.has(key) && !applied.has(key)),
    followed: [...apply, ...previous]
      .filter((each) => isSource(each) || appKindOf(each.object))
      .map(keyOfReadable),
    origins: originsOf(apps, all),
  };
}

export function clustersOf({ head, base }: FollowedRoot, known: Known): ClusterChange[] {
  const ids = new Set([...head.apps.keys(), ...(base?.apps.keys() ?? [])]);
  const all = [...ids].map((id) => ({ was: base?.apps.get(id), now: head.apps.get(id) }));
  const destinations = new Set(all.flatMap(eachVersion).map(({ destination }) => destination));
  return [...destinations].map((each) => changeIn(all, each, known));
}
