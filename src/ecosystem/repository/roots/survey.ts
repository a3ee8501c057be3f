// Which files, kustomizations and charts of a repository hold apps, and which of them deploy which.
import { addToGroup, groupBy, grouped } from "../../../model/groups.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { Renderer } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { BOOTSTRAP } from "../flux/sources.ts";
import {
  dirname,
  hasChart,
  hasKustomization,
  isHidden,
  isKustomizationFile,
  isWithin,
  upFrom,
} from "../paths.ts";
import { OwnUrls } from "./own-urls.ts";
import { type FolderUse, syncOf, type Written, type WrittenApp } from "./written.ts";

/** A file of apps, a kustomization or a chart, which may turn out to start a deployer off. */
export interface Candidate {
  readonly kind: "file" | "kustomization" | "chart";
  readonly path: string;
  /** The files and folders that it builds from. */
  readonly reads: readonly string[];
  readonly apps: readonly WrittenApp[];
  /** The folders of this repository that those apps deploy. */
  readonly deploys: readonly FolderUse[];
}

/** A folder that Flux syncs with no other Kustomization above it. */
export interface Bootstrap {
  readonly kind: "bootstrap";
  readonly path: string;
  readonly resource: Manifest;
}

export interface Survey {
  readonly written: Written;
  readonly candidates: readonly Candidate[];
  readonly bootstraps: readonly Bootstrap[];
  /** For each candidate, all that it leads to. */
  readonly reach: ReadonlyMap<Candidate, ReadonlySet<Candidate>>;
  /** The paths of the candidates that a bootstrap leads to, or another candidate with no way back. */
  readonly deployed: ReadonlySet<string>;
}

async function candidatesIn(
  written: Written,
  renderer: Renderer,
  ownUrls: OwnUrls,
): Promise<Candidate[]> {
  const { tree } = written;
  const appsByFile = groupBy(written.apps, ({ file }) => file);
  const isOwn = ({ url, path }: FolderUse): boolean =>
    url === undefined || ownUrls.includes(url, path);
  const deploysByApp = new Map(written.apps.map((app) => [app, app.folders.filter(isOwn)]));
  const candidate = (
    kind: Candidate["kind"],
    path: string,
    reads: readonly string[],
  ): Candidate => {
    const apps = reads.flatMap((file) => appsByFile.get(file) ?? []);
    return { kind, path, reads, apps, deploys: apps.flatMap((app) => deploysByApp.get(app) ?? []) };
  };
  const deployed = new Set([...deploysByApp.values()].flat().map(({ path }) => path));
  const aboveDeployers = new Set(
    written.apps
      .filter(({ object }) => object.kind !== "HelmRelease")
      .flatMap(({ file }) => upFrom(file)),
  );
  // Flux's own Kustomization is often saved as kustomization.yaml too.
  const files = tree
    .filesIn(".")
    .filter((file) => isKustomizationFile(file) && !isHidden(file) && !appsByFile.has(file));
  const kustomizations = files.map(async (file) => {
    const path = dirname(file);
    // Most are an app's own folder, and lead nowhere else.
    const isLeaf =
      deployed.has(path) &&
      !aboveDeployers.has(path) &&
      !(await tree.text(file)).value?.includes("..");
    return candidate(
      "kustomization",
      path,
      isLeaf ? [] : (await renderer.kustomizeInputs({ tree, path })).paths,
    );
  });
  return [
    ...(await Promise.all(kustomizations)),
    ...[...appsByFile.keys(), ...written.broken].map((file) => candidate("file", file, [file])),
    ...written.charts.map((path) => candidate("chart", path, [path])),
  ];
}

function reachOf(candidates: readonly Candidate[], { tree }: Written): Survey["reach"] {
  const byPath = groupBy(candidates, ({ path }) => path);
  const below = new Map<string, Candidate[]>();
  for (const each of candidates)
    for (const folder of upFrom(each.path)) addToGroup(below, folder, each);
  const filesIn = (folder: string): Candidate[] =>
    (below.get(folder) ?? []).filter(
      ({ kind, path }) => kind === "file" && dirname(path) === folder,
    );
  const deployedAt = ({ path, isFlat }: FolderUse): Candidate[] =>
    isFlat && !hasKustomization(tree, path) && !hasChart(tree, path)
      ? filesIn(path)
      : (below.get(path) ?? []);
  const links = new Map(
    candidates.map((each) => {
      const built = each.reads.flatMap(
        (path) =>
          byPath.get(isKustomizationFile(path) && !byPath.has(path) ? dirname(path) : path) ?? [],
      );
      // A file that a kustomization beside it leaves out is switched off.
      const beside =
        each.kind === "kustomization" && each.apps.length > 0 ? filesIn(each.path) : [];
      return [each, [...built, ...beside, ...each.deploys.flatMap(deployedAt)]];
    }),
  );
  return new Map(
    candidates.map((from) => {
      const reached = new Set([from]);
      for (const each of reached) for (const next of links.get(each) ?? []) reached.add(next);
      return [from, reached];
    }),
  );
}

/** The Kustomization that the Flux Operator makes for the folder that it is told to sync. */
function operatorBootstrap({ object, source }: Manifest): Bootstrap | [] {
  const { path } = syncOf(object) ?? {};
  if (!path) return [];
  const made: RawObject = {
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    metadata: { name: BOOTSTRAP, namespace: BOOTSTRAP },
    spec: { path, prune: true, sourceRef: { kind: "GitRepository", name: BOOTSTRAP } },
  };
  return { kind: "bootstrap", path, resource: { object: made, source } };
}

/** `free` are the candidates that no other deploys. */
function bootstrapsIn(
  written: Written,
  candidates: readonly Candidate[],
  free: readonly Candidate[],
): Bootstrap[] {
  const { tree, apps, sources } = written;
  const isBuiltFrom = (file: string, path: string): boolean =>
    hasKustomization(tree, path)
      ? candidates.some((each) => each.path === path && each.reads.includes(file))
      : isWithin(file, path);
  const selfSynced = free.flatMap(({ kind, apps: own, deploys }) =>
    own.flatMap((resource): Bootstrap | [] => {
      const [use] =
        kind === "file" && resource.object.kind === "Kustomization" ? resource.folders : [];
      const isOwn = use && deploys.some(({ path, url }) => path === use.path && url === use.url);
      return isOwn && isBuiltFrom(resource.file, use.path)
        ? { kind: "bootstrap", path: use.path, resource }
        : [];
    }),
  );
  const operated = [...apps, ...sources]
    .flatMap(operatorBootstrap)
    .filter(({ path }) => tree.kindOf(path) === "folder");
  const all = grouped([...selfSynced, ...operated], ({ path }) => path).map(([first]) => first);
  return all.filter(
    ({ path }) => !all.some((other) => other.path !== path && isWithin(path, other.path)),
  );
}

/** All that the candidates at or below a path lead to. */
export function reachFrom(path: string, { reach }: Pick<Survey, "reach">): Candidate[] {
  return [...reach].flatMap(([from, reached]) => (isWithin(from.path, path) ? [...reached] : []));
}

export async function survey(
  written: Written,
  renderer: Renderer,
  ownUrls: OwnUrls,
): Promise<Survey> {
  const candidates = await candidatesIn(written, renderer, ownUrls);
  const reach = reachOf(candidates, written);
  const deployed = new Set<string>();
  for (const [from, reached] of reach)
    for (const to of reached) if (!reach.get(to)?.has(from)) deployed.add(to.path);
  const bootstraps = bootstrapsIn(
    written,
    candidates,
    candidates.filter(({ path }) => !deployed.has(path)),
  );
  for (const { path } of bootstraps.flatMap((each) => reachFrom(each.path, { reach })))
    deployed.add(path);
  return { written, candidates, bootstraps, reach, deployed };
}
