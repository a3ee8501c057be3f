// Plans what must first be rendered, or read from another revision.
import { CONFIG_FILE } from "../../../io/manifests/folders.ts";
import { STDIN } from "../../../io/manifests/text.ts";
import { placeOnDisk, repositoryAbove } from "../../../io/render/disk-tree.ts";
import { failureOf, RenderError } from "../../../io/render/failure.ts";
import { UsageError } from "../../../model/errors.ts";
import type { PlanSettings } from "../../../plan/options.ts";
import type { PlanResult } from "../../../plan/report.ts";
import {
  type LoadedSources,
  mustBeRendered,
  type PlanSources,
  readFiles,
} from "../../../plan/sources.ts";
import { directFlagOf, hasChartFlags, type PlanFlags } from "../input-flags.ts";
import type { Planned } from "../planned.ts";
import { planSettingsOf } from "../settings.ts";
import { configOfChange, spentWaiverWarnings } from "./base-config.ts";
import { optimiseLess } from "../optimiser.ts";
import { followDeployers } from "./plan-deployers.ts";
import { planPaths } from "./plan-paths.ts";
import { renderedRequestOf } from "./request.ts";
import { Workspace } from "./workspace.ts";

async function inWorkspace<T>(
  path: string,
  flags: PlanFlags,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  optimiseLess();
  const workspace = await Workspace.open(path, flags);
  try {
    return await work(workspace);
  } catch (error) {
    if (!(error instanceof RenderError)) throw error;
    throw new UsageError(error.message, failureOf(error).fix);
  } finally {
    await workspace.close();
  }
}

function withStandIns(run: PlanResult, workspace: Workspace): PlanResult {
  const assumptions = [...run.report.assumptions, ...workspace.standInAssumptions()];
  return { ...run, report: { ...run.report, assumptions } };
}

/** Under `--base` every path is read through Git. Otherwise plain files and pipes are read as always. */
async function split(
  paths: readonly string[],
  flags: PlanFlags,
): Promise<Record<"plain" | "rendered", string[]>> {
  const groups = { plain: [] as string[], rendered: [] as string[] };
  for (const path of paths.filter((each) => !each.endsWith(CONFIG_FILE))) {
    if (flags.base !== undefined && path === STDIN)
      throw new UsageError(
        "--base needs paths in a repository, not standard input",
        "compare two pipes with --previous",
      );
    // Any other archive is a support bundle.
    const isChart = path.endsWith(".tgz") && hasChartFlags(flags);
    const isRendered = flags.base !== undefined || isChart || (await mustBeRendered(path));
    groups[isRendered ? "rendered" : "plain"].push(path);
  }
  return groups;
}

export async function planRendered(given: PlanSources, flags: PlanFlags): Promise<Planned> {
  const [paths, previous] = [await split(given.paths, flags), await split(given.previous, flags)];
  if (flags.base !== undefined && paths.rendered.length === 0)
    throw new UsageError(
      "--base needs a path",
      "for the whole repository: stowage plan . --base REF",
    );
  return inWorkspace(paths.rendered[0] ?? previous.rendered[0] ?? ".", flags, async (workspace) => {
    const { config, spent } = await configOfChange(workspace, flags.config);
    const settings = planSettingsOf(flags, config);
    const sources = { ...given, namespace: settings.namespace };
    for (const path of sources.state) workspace.refuseLinksOut(path);
    const files = await readFiles({ ...sources, paths: paths.plain, previous: previous.plain });
    const request = await renderedRequestOf({ workspace, sources, flags, settings, files });
    const followed = directFlagOf(flags) ? undefined : await followDeployers(request);
    const { run, warnings } = followed
      ? { run: followed, warnings: [] }
      : await planPaths(request, { paths: paths.rendered, previous: previous.rendered });
    return {
      run: withStandIns(run, workspace),
      warnings: [...warnings, ...spentWaiverWarnings(spent, run.report)],
    };
  });
}

/** For plain folders that have been read. Undefined if they are in no repository, or deploy nothing. */
export async function planDeployerRoots(
  sources: PlanSources,
  flags: PlanFlags,
  settings: PlanSettings,
  files: LoadedSources,
): Promise<Planned | undefined> {
  const [first = "."] = sources.paths;
  if (!repositoryAbove(placeOnDisk(first).root)) return undefined;
  return inWorkspace(first, flags, async (workspace) => {
    const run = await followDeployers(
      await renderedRequestOf({ workspace, sources, flags, settings, files }),
    );
    return run && { run: withStandIns(run, workspace), warnings: [] };
  });
}
