// Where each cluster's deployer starts: at the apps that no other app deploys.
import { groupBy } from "../../../model/groups.ts";
import {
  basename,
  dirname,
  hasChart,
  hasKustomization,
  isArchived,
  isHidden,
  isKustomizationFile,
  isWithin,
  looksLikeManifest,
  upFrom,
} from "../paths.ts";
import { type Bootstrap, type Candidate, reachFrom, type Survey } from "./survey.ts";

/** What someone applies to start a deployer off. */
export type EntryPoint = Pick<Candidate, "kind" | "path"> | Bootstrap;

export interface Root {
  /** A folder. */
  readonly name: string;
  readonly entries: readonly EntryPoint[];
}

export type RootPair = readonly [head: Root, base: Root];

export function folderOfEntry({ kind, path }: EntryPoint): string {
  return kind === "file" ? dirname(path) : path;
}

/** `clusters/prod` for anything below it. */
function clusterFolderOf(entry: EntryPoint): string | undefined {
  return upFrom(folderOfEntry(entry)).findLast((each) =>
    /^(clusters?|envs?|environments?)$/.test(basename(dirname(each))),
  );
}

/** Of the files that are wanted, the manifests that no candidate reads or deploys. */
async function looseManifests(
  { written: { tree }, candidates }: Survey,
  isWanted: (path: string) => boolean,
): Promise<EntryPoint[]> {
  const taken = new Set(
    candidates.flatMap(({ path, reads, deploys }) => [
      path,
      ...reads,
      ...deploys.map((each) => each.path),
    ]),
  );
  const entries: EntryPoint[] = [];
  for (const path of tree.filesIn(".")) {
    if (!/\.(ya?ml|json)$/.test(path) || isHidden(path) || isKustomizationFile(path)) continue;
    if (!isWanted(path) || upFrom(path).some((each) => taken.has(each) && each !== ".")) continue;
    const { value: text = "" } = await tree.text(path);
    if (looksLikeManifest(text) && (await tree.manifests(path)).value)
      entries.push({ kind: "file", path });
  }
  return entries;
}

/** The manifests beside an entry's files, or in its cluster's folder, which are applied with them. */
function neighboursOf(chosen: readonly Candidate[], own: Survey): Promise<EntryPoint[]> {
  const files = chosen.filter(({ kind }) => kind === "file");
  const [folders, clusters] = [
    new Set(files.map(folderOfEntry)),
    new Set(files.map(clusterFolderOf)),
  ];
  return looseManifests(
    own,
    (path) => folders.has(dirname(path)) || upFrom(path).some((each) => clusters.has(each)),
  );
}

/** Whether an app may deploy a folder of this repository. If none does, whatever applies the apps applies the rest too. */
function deploysFolders({ candidates, bootstraps }: Survey): boolean {
  // A template, or an artifact that Flux makes, may lead to a folder that no file names.
  const mayDeploy = ({ apps, deploys }: Candidate): boolean =>
    apps.length === 0 ||
    deploys.length > 0 ||
    apps.some(({ object }) => /^(Kustomization|ApplicationSet)$/.test(object.kind));
  return bootstraps.length > 0 || candidates.filter(holdsDeployer).some(mayDeploy);
}

/** The kustomizations and manifests that hold no app, and that nothing uses. */
async function restOf(
  free: readonly Candidate[],
  own: Survey,
  paths: readonly string[],
): Promise<EntryPoint[]> {
  const { tree } = own.written;
  const files = await looseManifests(
    own,
    (path) =>
      paths.some((each) => isWithin(path, each)) &&
      !upFrom(path).some((each) => hasChart(tree, each) || hasKustomization(tree, each)),
  );
  const built = free.filter(({ kind, apps }) => kind === "kustomization" && apps.length === 0);
  return [...built, ...files].filter(({ path }) => !isArchived(path));
}

/** A chart, and a file that cannot be read, do not show their apps. */
function holdsDeployer({ kind, apps }: Candidate): boolean {
  return (
    (kind !== "kustomization" && apps.length === 0) ||
    apps.some(({ object }) => object.kind !== "HelmRelease")
  );
}

/** Of the candidates that nothing deploys, those that someone is likely to apply. */
function entriesAmong(
  free: readonly Candidate[],
  { written }: Survey,
  hasBootstrap: boolean,
): Candidate[] {
  // Beside a bootstrap, an app whose folder is gone, or that lies in an archive, is only kept to be read.
  const isStale = ({ path, deploys }: Candidate): boolean =>
    hasBootstrap &&
    (isArchived(path) ||
      (deploys.length > 0 && deploys.every((each) => !written.tree.kindOf(each.path))));
  const deployers = free.filter((each) => holdsDeployer(each) && !isStale(each));
  const placeOf = (each: Candidate): string => clusterFolderOf(each) ?? folderOfEntry(each);
  const places = new Set(deployers.map(placeOf));
  // Any other HelmRelease that no Kustomization deploys is switched off.
  const isApplied = (each: Candidate): boolean =>
    (places.size === 0 && !hasBootstrap) ||
    places.has(placeOf(each)) ||
    /(^|\/)clusters\//.test(placeOf(each));
  const picked = [
    ...deployers,
    ...free.filter((each) => each.apps.length > 0 && !holdsDeployer(each) && isApplied(each)),
  ];
  // In a loop, a kustomization and its files are all free.
  return picked.filter(
    ({ path }) => !picked.some((other) => other.path !== path && other.reads.includes(path)),
  );
}

/** The roots at or below some paths. `deployed` has what the other revision deploys. */
async function rootsIn(
  own: Survey,
  paths: readonly string[],
  deployed: ReadonlySet<string>,
  takesRest: boolean,
): Promise<Root[]> {
  const isPicked = ({ path }: EntryPoint): boolean => paths.some((each) => isWithin(path, each));
  const bootstraps = own.bootstraps.filter(isPicked);
  const free = own.candidates.filter(
    (each) => isPicked(each) && !own.deployed.has(each.path) && !deployed.has(each.path),
  );
  const chosen = entriesAmong(free, own, bootstraps.length > 0);
  const rest = takesRest && chosen.length > 0 ? await restOf(free, own, paths) : [];
  const groups = groupBy<EntryPoint>([...chosen, ...rest], (each) => clusterFolderOf(each) ?? ".");
  const others = [...groups].map(async ([name, group]) => {
    const neighbours = await neighboursOf(
      chosen.filter((each) => group.includes(each)),
      own,
    );
    const taken = new Set(group.map(({ path }) => path));
    return { name, entries: [...group, ...neighbours.filter(({ path }) => !taken.has(path))] };
  });
  return [
    ...bootstraps.map((entry) => ({ name: entry.path, entries: [entry] })),
    ...(await Promise.all(others)),
  ];
}

/** If one root goes and one comes, or one of the same last name, it has moved. */
function paired(heads: readonly Root[], bases: readonly Root[]): RootPair[] {
  const lacking = (own: readonly Root[], other: readonly Root[]): Root[] =>
    own.filter(({ name }) => !other.some((each) => each.name === name));
  const [added, gone] = [lacking(heads, bases), new Set(lacking(bases, heads))];
  const kept = heads.map((head): RootPair => {
    const isMoved = ({ name }: Root): boolean =>
      (added.length === 1 && gone.size === 1) || basename(name) === basename(head.name);
    const base = bases.find(({ name }) => name === head.name) ?? [...gone].find(isMoved);
    if (base) gone.delete(base);
    return [head, base ?? { ...head, entries: [] }];
  });
  // Flux goes on syncing its folder, whatever becomes of the files that set that up.
  const ended = [...gone].map(
    (base): RootPair => [
      { ...base, entries: base.entries.filter(({ kind }) => kind === "bootstrap") },
      base,
    ],
  );
  return [...kept, ...ended].sort(([a], [b]) => (a.name < b.name ? -1 : 1));
}

/** An entry of the other revision is one here too, even if it is broken or has no app left. */
function withEntriesOf(other: Root, root: Root, { written, deployed }: Survey): Root {
  const isMissed = ({ kind, path }: EntryPoint): boolean =>
    kind !== "bootstrap" &&
    (kind === "kustomization"
      ? hasKustomization(written.tree, path)
      : kind === "chart"
        ? hasChart(written.tree, path)
        : written.tree.kindOf(path) === "file") &&
    !deployed.has(path) &&
    !root.entries.some(
      (each) => each.path === path || (each.kind !== "file" && isWithin(path, each.path)),
    );
  return { ...root, entries: [...root.entries, ...other.entries.filter(isMissed)] };
}

/** An app that a change takes out of a kustomization is switched off, and is no new root. Nor was one that it adds. */
async function pairsIn(
  head: Survey,
  base: Survey | undefined,
  paths: readonly string[],
): Promise<RootPair[]> {
  const takesRest = ![head, base ?? head].some(deploysFolders);
  const heads = await rootsIn(head, paths, base?.deployed ?? new Set(), takesRest);
  if (!base) return paired(heads, []);
  const bases = await rootsIn(base, paths, head.deployed, takesRest);
  const pairs = paired(
    heads,
    bases.length > 0 ? bases : await rootsIn(base, paths, new Set(), takesRest),
  );
  return pairs.map(([now, was]) => [withEntriesOf(was, now, head), withEntriesOf(now, was, base)]);
}

/** The roots at or below some paths. If there is none, those that deploy the apps there. */
export async function rootPairs(
  head: Survey,
  base: Survey | undefined,
  paths: readonly string[],
): Promise<RootPair[]> {
  const inside = await pairsIn(head, base, paths);
  if (inside.length > 0) return inside;
  const leadsThere = ({ entries }: Root, own: Survey | undefined): boolean =>
    entries
      .flatMap(({ path }) => (own ? reachFrom(path, own) : []))
      .some(({ kind, path }) => kind === "file" && paths.some((each) => isWithin(path, each)));
  return (await pairsIn(head, base, ["."])).filter(
    ([now, was]) => leadsThere(now, head) || leadsThere(was, base),
  );
}
