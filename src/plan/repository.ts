// A plan for each cluster that a repository's Flux or Argo CD deploys to.
import { appKindOf, eachVersion } from "../ecosystem/repository/app.ts";
import { isAtPaths } from "../ecosystem/repository/apps-at.ts";
import { type ChangedFiles, changedFiles } from "../ecosystem/repository/changed-files.ts";
import { type ClusterChange, clustersOf } from "../ecosystem/repository/clusters.ts";
import { appsOf, type FollowedRoot, followRepository } from "../ecosystem/repository/follow.ts";
import { endedSyncOf, loopsOf, unseenOf } from "../ecosystem/repository/gaps.ts";
import { Locator } from "../ecosystem/repository/locations.ts";
import { isWithin } from "../ecosystem/repository/paths.ts";
import type { CapabilitiesReader, Checkout, Renderer } from "../model/renderer.ts";
import { counted, listed } from "../model/text.ts";
import { type ClusterChoice, chosenClusters } from "./input/chosen-clusters.ts";
import { undeployed } from "./input/undeployed.ts";
import { mergedPlans } from "./merged-plans.ts";
import type { PlanInput, PlanSettings, UnreadInput } from "./options.ts";
import type { Assumption, PlanResult, ReportedApp } from "./report.ts";
import { runPlan } from "./run.ts";
import { hasDisruption } from "./simulate.ts";

export interface RepositoryPlan extends ClusterChoice {
  readonly checkout: Checkout;
  readonly renderer: Renderer;
  /** Relative to the repository's root, which is `.`. */
  readonly paths: readonly string[];
  readonly settings: PlanSettings;
  /** Render also the apps that the change cannot affect. */
  readonly rendersAll?: boolean;
  readonly capabilities?: CapabilitiesReader;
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
  return async (key, field, isExisting) => {
    const origin = origins.get(key);
    if (!origin) return undefined;
    const versions = eachVersion(origin.app);
    const location = await locator.locate(origin.manifest, field, versions, isExisting);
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

function hasApps(root: FollowedRoot): boolean {
  return appsOf(root).some(
    ({ resource, recipe, result }) => resource || (result?.failure && !recipe.remoteText),
  );
}

/** Those that the paths are about. */
function clustersFrom(
  root: FollowedRoot,
  isOnlyRoot: boolean,
  changed: ChangedFiles,
  { checkout, paths, complete }: RepositoryPlan,
): Cluster[] {
  const known = { hasBase: checkout.base !== undefined, hasState: complete !== undefined };
  const all = clustersOf(root, known).map((change): Cluster => {
    const { destination, apps } = change;
    const folder = isOnlyRoot && destination ? "" : checkout.head.nameOf(root.name) || ".";
    const unread = apps.flatMap((each) => unseenOf(each, changed, known));
    if (destination === undefined) unread.push(...endedSyncOf(root));
    return { ...change, name: [folder, destination].filter(Boolean).join(" to "), unread };
  });
  if (all.length === 1) return all;
  const clusters = all.filter((each) => !isHub(each));
  if (root.isInPaths) return clusters;
  const isPicked = isAtPaths(root, paths, checkout);
  const picked = clusters.filter(({ apps }) => apps.flatMap(eachVersion).some(isPicked));
  return picked.length > 0 ? picked : clusters;
}

function otherClustersLine(all: readonly Cluster[], chosen: readonly Cluster[]): Assumption[] {
  const names = all.filter((each) => !chosen.includes(each)).map(({ name }) => name);
  const message = `what the change does to ${listed(names)} is planned in another run`;
  return names.length > 0 ? [{ code: "other-clusters", message }] : [];
}

/** Undefined if no Flux or Argo CD starts at or below the paths. */
export async function planRepository(plan: RepositoryPlan): Promise<PlanResult | undefined> {
  const { checkout, paths, settings, complete, rendersAll = hasDisruption(settings) } = plan;
  const followed = await followRepository({ ...plan, variables: settings.var, rendersAll });
  const { roots, assumedUrls } = followed;
  if (!roots.some(hasApps)) return undefined;

  const changed = await changedFiles(checkout, roots);
  const all = roots.flatMap((root) => clustersFrom(root, roots.length === 1, changed, plan));
  const clusters = chosenClusters(all, plan, complete !== undefined);
  const inPaths = changed.unread.filter((file) => paths.some((path) => isWithin(file, path)));
  const { unread, assumptions } = await undeployed(inPaths, followed, checkout);
  const ofRepository = [
    ...roots.flatMap(loopsOf).map((message) => ({ code: "app-loop", message })),
    ...assumedUrls.map((url) => ({
      code: "own-repository",
      message: `${url} is this repository, though no Git remote has that URL`,
    })),
    ...assumptions,
    ...otherClustersLine(all, clusters),
  ];
  const plans = [];
  for (const [index, cluster] of clusters.entries()) {
    // What is true of the whole repository is said once, with the first cluster.
    const result = await (index === 0
      ? planCluster({ ...cluster, unread: [...cluster.unread, ...unread] }, plan, ofRepository)
      : planCluster(cluster, plan, []));
    plans.push({ name: cluster.name, result });
  }
  return mergedPlans(plans);
}
