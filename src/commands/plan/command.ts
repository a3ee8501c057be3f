import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isAppOrCrd } from "../../ecosystem/apps/index.ts";
import { isFolder } from "../../io/manifests/folders.ts";
import { asInputError } from "../../io/manifests/text.ts";
import { UsageError } from "../../model/errors.ts";
import { kindOf } from "../../model/kinds.ts";
import type { Manifest } from "../../model/source.ts";
import { gateOf } from "../../plan/gate/fail-on.ts";
import type { PlanInput } from "../../plan/options.ts";
import type { PlanResult } from "../../plan/report.ts";
import { runPlan } from "../../plan/run.ts";
import { mustBeRendered, type PlanSources, readFiles, withCluster } from "../../plan/sources.ts";
import { type ReportFormat, render } from "../../report/render.ts";
import { type Terminal, terminalOf } from "../../report/terminal.ts";
import { readConfig } from "./find-config.ts";
import { directFlagOf, hasChartFlags, type PlanFlags } from "./input-flags.ts";
import { interpretIfSmall } from "./optimiser.ts";
import { type Planned, skippedWarnings } from "./planned.ts";
import { planSettingsOf } from "./settings.ts";

/**
 * Whether folders of plain files are there to deploy others. Below a repository's root, a folder that
 * also has claims or workloads of its own is planned as it is.
 */
function mayBeDeployerRoots({ paths, previous }: PlanSources, { apply }: PlanInput): boolean {
  if (
    previous.length > 0 ||
    !apply.some(({ object }) => isAppOrCrd(object)) ||
    !paths.every(isFolder)
  )
    return false;
  const isOwn = ({ object }: Manifest): boolean => !["Other", "Namespace"].includes(kindOf(object));
  return paths.every((path) => existsSync(join(path, ".git"))) || !apply.some(isOwn);
}

async function needsRendering(
  { paths, previous }: PlanSources,
  flags: PlanFlags,
): Promise<boolean> {
  if (flags.base !== undefined || hasChartFlags(flags)) return true;
  const answers = await Promise.all([...paths, ...previous].map(mustBeRendered));
  return answers.includes(true);
}

/** Plain files load none of the code that renders. */
async function planSources(given: PlanSources, flags: PlanFlags): Promise<Planned> {
  const rendering = () => import("./rendering/plan.ts");
  if (await needsRendering(given, flags)) return (await rendering()).planRendered(given, flags);
  const settings = planSettingsOf(flags, await readConfig(flags.config));
  const sources = { ...given, namespace: settings.namespace };
  const files = await readFiles(sources);
  const followed =
    mayBeDeployerRoots(sources, files.input) &&
    (await (await rendering()).planDeployerRoots(sources, flags, settings, files));
  if (followed) return followed;
  const { input, namespace, skipped } = await withCluster(files, sources);
  interpretIfSmall(input);
  return {
    run: await runPlan(input, { ...settings, namespace }),
    warnings: skippedWarnings(skipped),
  };
}

export function warn(warnings: readonly string[]): void {
  for (const warning of warnings) process.stderr.write(`warning: ${warning}\n`);
}

/** Runs the plan that the flags describe, and passes its warnings to standard error. */
export async function planFrom(given: readonly string[], flags: PlanFlags): Promise<PlanResult> {
  const { filename = [], state = [], previous = [], cluster } = flags;
  const paths = [...given, ...filename];
  if (paths.length + state.length + previous.length === 0 && !cluster) {
    throw new UsageError(
      "there is no input",
      flags.base === undefined
        ? "give files or folders, - for standard input, --state or --cluster"
        : "give a path; the whole repository is . at its root",
    );
  }
  if (!cluster && (flags.kubeconfig ?? flags.context) !== undefined) {
    throw new UsageError(
      "--kubeconfig and --context need --cluster",
      "add --cluster to read from the cluster",
    );
  }
  if (!cluster && flags.usage) {
    throw new UsageError(
      "--usage needs --cluster",
      "add --cluster, or make the state with stowage dump --usage",
    );
  }
  const direct = directFlagOf(flags);
  if (flags.destination !== undefined && direct) {
    throw new UsageError(
      `--destination cannot be used with ${direct}, which plans the paths without following Flux or Argo CD`,
      `leave out ${direct}; --base compares two revisions of a repository`,
    );
  }
  const { run, warnings } = await planSources({ ...flags, paths, state, previous }, flags);
  if (flags.destination !== undefined && !run.report.clusters?.some(({ apps }) => apps.length > 0))
    throw new UsageError("--destination is for a repository, and no Flux or Argo CD starts here");
  warn([...run.gateWarnings, ...warnings]);
  return run;
}

export function terminal(): Terminal {
  const { isTTY, columns } = process.stdout;
  return terminalOf(isTTY ? { columns, colour: process.stdout.hasColors() } : {});
}

export interface ReportFile {
  readonly format: ReportFormat;
  readonly file: string;
}

export interface PlanCommandFlags extends PlanFlags {
  readonly output: ReportFormat;
  readonly also?: readonly ReportFile[];
}

/** Writes the report wherever the flags ask, and gives the exit status. */
export async function writeReport(
  run: PlanResult,
  { output, also = [] }: PlanCommandFlags,
  version?: string,
): Promise<0 | 1> {
  process.stdout.write(await render(output, run, { ...terminal(), version }));
  for (const { format, file } of also) {
    const report = await render(format, run, { ...terminalOf({}), version });
    try {
      writeFileSync(file, report);
    } catch (error) {
      throw asInputError(file, error);
    }
  }
  const { findings, gate = gateOf(findings, ["error"]) } = run.report;
  return gate.failedBy.length > 0 ? 1 : 0;
}

/** Runs `stowage plan`, and gives its exit status. */
export async function planCommand(
  paths: readonly string[],
  flags: PlanCommandFlags,
  version?: string,
): Promise<0 | 1> {
  return writeReport(await planFrom(paths, flags), flags, version);
}
