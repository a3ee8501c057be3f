// Follows each root of a repository in both revisions, and renders what the change needs.
import type { CapabilitiesReader, Checkout, FileTree, Renderer } from "../../model/renderer.ts";
import type { Variables } from "../flux/post-build.ts";
import { affected, providers } from "./affected.ts";
import type { App } from "./app.ts";
import { isSet } from "./fields.ts";
import { isWithin } from "./paths.ts";
import { Recipes } from "./recipes.ts";
import { OwnUrls } from "./roots/own-urls.ts";
import { rivalEntries, splitRoots } from "./roots/rivals.ts";
import { type Root, type RootPair, rootPairs } from "./roots/roots.ts";
import { type Bootstrap, type Survey, survey } from "./roots/survey.ts";
import { readWritten, urlUses, type Written } from "./roots/written.ts";
import { type Deployed, walk } from "./walk.ts";

/** Each walk settles one more link of a chain such as source, ConfigMap, changed app, neighbour. */
const MAX_WALKS = 30;

export interface FollowOptions {
  readonly checkout: Checkout;
  readonly renderer: Renderer;
  /** They pick the roots at or below them, or else those that lead to them. */
  readonly paths: readonly string[];
  readonly variables?: Variables;
  readonly capabilities?: CapabilitiesReader;
  /** Render also the apps that the change cannot affect. */
  readonly rendersAll?: boolean;
}

export interface FollowedRoot {
  readonly name: string;
  readonly head: Deployed;
  /** Undefined without a base revision. */
  readonly base: Deployed | undefined;
  /** What the base revision has Flux prune by, if the new one keeps its folder but does not say to sync it. */
  readonly endedSync?: Bootstrap;
  /** Whether it starts at or below the paths. If not, it only leads to them. */
  readonly isInPaths: boolean;
}

export interface Followed {
  readonly roots: readonly FollowedRoot[];
  /** The URLs that were taken for this repository though no remote has them. */
  readonly assumedUrls: readonly string[];
  /** The folders that any app names, even one that is switched off or reads them at a tag. */
  readonly appFolders: ReadonlySet<string>;
}

/** What a plan knows of the cluster before the change. */
export interface Known {
  readonly hasBase: boolean;
  readonly hasState: boolean;
}

/** Those of both revisions. */
export function appsOf({ head, base }: FollowedRoot): App[] {
  return [...head.apps.values(), ...(base?.apps.values() ?? [])];
}

function endedSyncIn([now, was]: RootPair, tree: FileTree): Bootstrap | undefined {
  const old = was.entries.find((each) => each.kind === "bootstrap");
  if (!old || !tree.kindOf(old.path) || !isSet(old.resource.object, "spec.prune")) return undefined;
  return now.entries.some((each) => each.kind === "bootstrap" && each !== old) ? undefined : old;
}

async function followRoot(
  [now, was]: RootPair,
  recipes: readonly [head: Recipes, base?: Recipes],
  { paths, rendersAll }: FollowOptions,
): Promise<FollowedRoot> {
  const endedSync = endedSyncIn([now, was], recipes[0].tree);
  const isInPaths = [...now.entries, ...was.entries].some((entry) =>
    paths.some((path) => isWithin(entry.path, path)),
  );
  const root = { name: now.name, endedSync, isInPaths };
  const needed = new Set<string>();
  let isAllNeeded = false;
  const isNeeded = (id: string): boolean => isAllNeeded || needed.has(id);
  for (let walks = 1; ; walks++) {
    const base = recipes[1] && (await walk(was, recipes[1], isNeeded));
    const head = await walk(now, recipes[0], isNeeded, base);
    const sides = base ? [base, head] : [head];
    if (walks > MAX_WALKS) return { ...root, head, base };
    let more = providers(sides);
    const isSettled = more.length === 0 && sides.every((side) => side.isSettled);
    if (walks === MAX_WALKS || (isSettled && !isAllNeeded && (rendersAll || !base)))
      isAllNeeded = true;
    else if (isSettled) {
      more = base ? await affected(base, head) : [];
      if (more.length === 0) return { ...root, head, base };
    }
    for (const id of more) needed.add(id);
  }
}

/** The roots whose apps read some of the paths. None unless each path is read. */
function rootsReading(roots: readonly FollowedRoot[], paths: readonly string[]): FollowedRoot[] {
  const reads = (root: FollowedRoot, path: string): boolean =>
    appsOf(root)
      .flatMap(({ resource, recipe }) => (resource ? recipe.paths : []))
      .some((read) => isWithin(read, path) || isWithin(path, read));
  if (!paths.every((path) => roots.some((root) => reads(root, path)))) return [];
  return roots.filter((root) => paths.some((path) => reads(root, path)));
}

export async function followRepository(options: FollowOptions): Promise<Followed> {
  const { checkout, renderer, paths, variables = {}, capabilities } = options;
  const trees = [checkout.head, checkout.base ?? []].flat();
  const written = await Promise.all(trees.map(readWritten));
  const isEmpty = ({ apps, charts, broken, sources }: Written): boolean =>
    apps.length + charts.length + broken.length + sources.length === 0;
  if (written.every(isEmpty)) return { roots: [], assumedUrls: [], appFolders: new Set() };
  const ownUrls = new OwnUrls(checkout.remotes, trees, written.flatMap(urlUses));
  const [head, base] = (await Promise.all(
    written.map((each) => survey(each, renderer, ownUrls)),
  )) as [Survey, Survey?];
  const recipesOf = ({ name }: Root, side: Survey): Recipes =>
    new Recipes(name, side.written, { renderer, ownUrls, variables, capabilities });
  const follow = (pair: RootPair): Promise<FollowedRoot> =>
    followRoot(pair, [recipesOf(pair[0], head), base && recipesOf(pair[1], base)], options);
  const picked = await rootPairs(head, base, paths);
  // A chart or an overlay is best rendered as the apps that use it render it.
  const isForUsers = picked.length === 0 && base !== undefined;
  const pairs = isForUsers ? await rootPairs(head, base, ["."]) : picked;
  const followed = pairs.map(async (pair) => {
    const together = await follow(pair);
    const apart = rivalEntries(together.head, together.base);
    return apart.length > 0 ? Promise.all(splitRoots(pair, apart).map(follow)) : [together];
  });
  const all = (await Promise.all(followed)).flat();
  const roots = isForUsers ? rootsReading(all, paths) : all;
  const candidates = [...head.candidates, ...(base?.candidates ?? [])];
  const uses = candidates.flatMap(({ deploys }) => deploys).filter(({ isRange }) => !isRange);
  const appFolders = new Set(uses.map(({ path }) => path));
  return { roots, assumedUrls: [...ownUrls.assumed].sort(), appFolders };
}
