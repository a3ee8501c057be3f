// Plans the charts, kustomizations and files at the paths, where no deployer says what is deployed.
import { existsSync } from "node:fs";
import { InputError, UsageError } from "../../../model/errors.ts";
import { listed } from "../../../model/text.ts";
import { mergedPlans } from "../../../plan/merged-plans.ts";
import type { PlanInput } from "../../../plan/options.ts";
import { runPlan } from "../../../plan/run.ts";
import { type PlanSources, withCluster } from "../../../plan/sources.ts";
import { hasChartFlags } from "../input-flags.ts";
import { type Planned, skippedWarnings } from "../planned.ts";
import { type RenderedPaths, renderPaths } from "./paths.ts";
import type { RenderedRequest } from "./request.ts";
import { readValues } from "./values.ts";
import type { Sides, Workspace } from "./workspace.ts";

function joined(rendered: PlanInput, plain: PlanInput): PlanInput {
  return {
    ...plain,
    ...rendered,
    apply: [...rendered.apply, ...plain.apply],
    previous: (rendered.previous ?? plain.previous) && [
      ...(rendered.previous ?? []),
      ...(plain.previous ?? []),
    ],
    dumps: plain.dumps,
    unread: [...(rendered.unread ?? []), ...(plain.unread ?? [])],
  };
}

async function existingSidesOf(typed: string, workspace: Workspace): Promise<Sides> {
  const { head, base } = await workspace.sidesOf(typed);
  if (workspace.checkout.base && !base)
    throw new UsageError(`--base: ${typed} is not in the repository ${workspace.root}`);
  if ([head, base ?? head].some(({ tree, path }) => tree.resolve(path).kind !== "missing"))
    return { head, base };
  throw new InputError(
    { file: typed },
    existsSync(typed) ? "Git has no file there, or ignores it" : "no such file or directory",
  );
}

async function render(
  { workspace, sources, flags, capabilities, context }: RenderedRequest,
  { paths, previous }: Pick<PlanSources, "paths" | "previous">,
): Promise<RenderedPaths> {
  const sides = await Promise.all(paths.map((typed) => existingSidesOf(typed, workspace)));
  const earlier = sides.flatMap(({ base }) => base ?? []);
  for (const typed of previous) earlier.push((await workspace.sidesOf(typed)).head);
  const values = await readValues(flags.values ?? [], workspace);
  const charts = {
    namespace: sources.namespace ?? context?.namespace ?? "default",
    capabilities,
    releaseName: flags.releaseName,
    valuesPaths: flags.values && values.paths,
  };
  return renderPaths(
    { places: sides.map(({ head }) => head), charts: { ...charts, values: values.head } },
    earlier.length > 0
      ? { places: earlier, charts: { ...charts, values: values.base } }
      : undefined,
    workspace,
  );
}

function refuseUnusable(rendered: RenderedPaths, { sources, flags, files }: RenderedRequest): void {
  const { plans, hasCharts, isEmpty, firstError } = rendered;
  if (!hasCharts && hasChartFlags(flags))
    throw new UsageError("--values and --release-name are for a chart, and no path is one");
  // With nothing on the new side, plain previous manifests would all seem to be pruned.
  if (files.input.previous && firstError) throw firstError;
  if (isEmpty && !sources.allowEmpty && files.input.apply.length === 0)
    throw new UsageError(
      `${sources.paths.join(", ")}: there is no document`,
      "if empty input is meant, add --allow-empty",
    );
  if (plans.length > 1 && (sources.cluster || files.input.state)) {
    const names = listed(
      plans.map(({ name }) => name),
      5,
    );
    throw new UsageError(
      `--cluster and --state show one cluster, but these define the same objects: ${names}`,
      "give the path of the one that is deployed there",
    );
  }
}

export async function planPaths(
  request: RenderedRequest,
  toRender: Pick<PlanSources, "paths" | "previous">,
): Promise<Planned> {
  const { sources, settings, files } = request;
  const rendered = await render(request, toRender);
  refuseUnusable(rendered, request);
  const written = joined(rendered.plans[0]?.input ?? files.input, files.input);
  const { input: known, namespace } = await withCluster({ ...files, input: written }, sources);
  const plans = [];
  for (const { name, input } of rendered.plans) {
    const whole = { ...joined(input, files.input), state: known.state, dumps: known.dumps };
    plans.push({ name, result: await runPlan(whole, { ...settings, namespace }) });
  }
  const [only, another] = plans;
  return {
    run: only && !another ? only.result : mergedPlans(plans),
    warnings: skippedWarnings([...rendered.skipped, ...files.skipped]),
  };
}
