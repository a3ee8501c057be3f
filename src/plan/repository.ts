// A plan for each cluster that a repository's Flux or Argo CD deploys to.
import { UsageError } from "../model/errors.ts";
import { defaultVersion, nearestVersion } from "../model/release/release.ts";
import type { Checkout, Renderer } from "../model/renderer.ts";
import { counted, listed } from "../model/text.ts";
import { mergedPlans } from "./merged-plans.ts";
import type { PlanInput, PlanSettings, UnreadInput } from "./options.ts";
import type { Assumption, PlanResult, ReportedApp } from "./report.ts";
import { runPlan } from "./run.ts";
import { hasDisruption } from "./simulate.ts";
import { appKindOf, eachVersion } from "../ecosystem/repository/app.ts";
import { type ClusterChange, clustersOf } from "../ecosystem/repository/clusters.ts";
import { type FollowedRoot, followRepository } from "../ecosystem/repository/follow.ts";
import {
  changedFiles,
  endedSyncOf,
  loopsOf,
  undeployedFiles,
  unseenOf,
} from "../ecosystem/repository/gaps.ts";
import { Locator } from "../ecosystem/repository/locations.ts";

export interface RepositoryPlan {
  readonly checkout: Checkout;
  readonly renderer: Renderer;
  /** Relative to the repository's root, which is `.`. */
  readonly paths: readonly string[];
  readonly settings: PlanSettings;
  /** Render also the apps that the change cannot affect. */
  readonly rendersAll?: boolean;
  /** The release that a dump shows, for which charts are rendered unless a setting names one. */
  readonly serverVersion?: string;
  /** Adds the state to one cluster's input. Absent if there is none. */
  readonly complete?: (input: PlanInput) => Promise<PlanInput>;
}

interface Cluster extends ClusterChange {
  readonly name: string;
  readonly unread: readonly UnreadInput[];
}

function reportedApps({ apps }: Cluster): ReportedApp[] {
  return apps.flatMap(({ was, now = was }): ReportedApp | [] => {
    if (!now?.resource) return [];
    const { name, result } = now;
    if (result?.failure) return { name, status: "failed", reason: result.failure.reason };
    return { name, status: result ? "rendered" : "unaffected" };
  });
}

function tracer({ origins }: Cluster, locator: Locator): PlanInput["trace"] {
  return async (key, field) => {
    const origin = origins.get(key);
    if (!origin) return undefined;
    const versions = eachVersion(origin.app);
    const location = await locator.locate(origin.manifest, field, versions);
    return { location, app: versions[0]?.resource && versions[0].name };
  };
}

function unaffectedLine(apps: readonly ReportedApp[]): Assumption[] {
  const names = apps.filter(({ status }) => status === "unaffected").map(({ name }) => name);
  const message = `the change cannot affect ${counted(names.length, "app")}, left unrendered: ${listed(names)}`;
  return names.length > 0 ? [{ code: "unaffected", message }] : [];
}

async function planCluster(
  cluster: Cluster,
  { settings, complete, checkout }: RepositoryPlan,
  more: readonly Assumption[],
): Promise<PlanResult> {
  const { name, apply, previous, unchanged, followed: rendered, unread } = cluster;
  const trace = tracer(cluster, new Locator(checkout));
  const input = { apply, previous, unchanged, rendered, unread, trace, dumps: [] };
  // Each object has the marks of its own deployer.
  const result = await runPlan((await complete?.(input)) ?? input, {
    ...settings,
    deployer: undefined,
  });
  const { assumptions, objectCount } = result.report;
  const apps = reportedApps(cluster);
  const report = {
    ...result.report,
    assumptions: [...assumptions, ...unaffectedLine(apps), ...more],
    clusters: [{ name, objectCount, apps }],
  };
  return { ...result, report };
}

/** A state is of one cluster, and says nothing true of another. */
function refuseSeveral(clusters: readonly Cluster[]): void {
  if (clusters.length < 2) return;
  const names = listed(
    clusters.map(({ name }) => name),
    5,
  );
  throw new UsageError(
    `--cluster and --state show one cluster, but the repository deploys to ${clusters.length}: ${names}`,
    "give the folder that has only that cluster's roots",
  );
}

/** A cluster that holds only apps for other clusters has no storage to speak of. */
function isHub({ destination, apply, previous = [], unread, apps }: Cluster): boolean {
  const hasOnlyApps = [...apply, ...previous].every(
    ({ object }) => appKindOf(object) || object.kind === "AppProject",
  );
  return (
    destination === undefined &&
    hasOnlyApps &&
    unread.length === 0 &&
    apps.every(({ was, now = was }) => now?.result)
  );
}

function hasApps({ head, base }: FollowedRoot): boolean {
  const apps = [...head.apps.values(), ...(base?.apps.values() ?? [])];
  return apps.some(
    ({ resource, recipe, result }) => resource || (result?.failure && !recipe.remoteText),
  );
}

/** The release of Kubernetes that charts are rendered for. */
export function versionForCharts(settings: PlanSettings, serverVersion = ""): string {
  return (
    nearestVersion(settings.upgradeTo ?? settings.kubernetesVersion ?? serverVersion) ??
    defaultVersion
  );
}

/** Undefined if no Flux or Argo CD starts at or below the paths. */
export async function planRepository(plan: RepositoryPlan): Promise<PlanResult | undefined> {
  const { checkout, renderer, paths, settings, complete } = plan;
  const kubernetesVersion = versionForCharts(settings, plan.serverVersion);
  const rendersAll = plan.rendersAll ?? hasDisruption(settings);
  const { roots, assumedUrls } = await followRepository({
    checkout,
    renderer,
    paths,
    variables: settings.var,
    kubernetesVersion,
    rendersAll,
  });
  if (!roots.some(hasApps)) return undefined;

  const changed = await changedFiles(checkout, roots);
  const known = { hasBase: checkout.base !== undefined, hasState: complete !== undefined };
  const clusters: Cluster[] = [];
  for (const root of roots) {
    const all = clustersOf(root).map((change): Cluster => {
      const { destination, apps } = change;
      const name =
        destination && roots.length === 1
          ? destination
          : [checkout.head.nameOf(root.name) || ".", destination].filter(Boolean).join(" to ");
      const unread = apps.flatMap((each) => unseenOf(each, changed, known));
      if (destination === undefined) unread.push(...endedSyncOf(root));
      return { ...change, name, unread };
    });
    clusters.push(...all.filter((each) => all.length === 1 || !isHub(each)));
  }
  const ofRepository = [
    ...roots.flatMap(loopsOf).map((message) => ({ code: "app-loop", message })),
    ...assumedUrls.map((url) => ({
      code: "own-repository",
      message: `${url} is this repository, though no Git remote has that URL`,
    })),
    ...undeployedFiles(changed, checkout, paths).map((message) => ({
      code: "not-deployed",
      message,
    })),
  ];
  if (complete) refuseSeveral(clusters);
  const plans = [];
  for (const [index, cluster] of clusters.entries())
    plans.push({
      name: cluster.name,
      result: await planCluster(cluster, plan, index === 0 ? ofRepository : []),
    });
  return mergedPlans(plans);
}
