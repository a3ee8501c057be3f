// Plans what Flux or Argo CD deploys from the paths.
import type { PlanInput } from "../../../plan/options.ts";
import type { PlanResult } from "../../../plan/report.ts";
import { planRepository } from "../../../plan/repository.ts";
import { withCluster } from "../../../plan/sources.ts";
import type { RenderedRequest } from "./request.ts";

/** Undefined if no Flux or Argo CD starts at the paths. */
export async function followDeployers({
  workspace,
  sources,
  settings,
  files,
  flags,
  capabilities,
  context,
}: RenderedRequest): Promise<PlanResult | undefined> {
  const { checkout, renderer } = workspace;
  const paths = sources.paths.flatMap((typed) => workspace.pathOf(typed) ?? []);
  const isFolder = (path: string): boolean =>
    (checkout.head.kindOf(path) ?? checkout.base?.kindOf(path)) === "folder";
  if (paths.length < sources.paths.length || !paths.every(isFolder)) return undefined;
  const sides = await Promise.all(sources.paths.map((typed) => workspace.sidesOf(typed)));
  const { state, dumps } = files.input;
  // Only what is unread of the state says which kinds it leaves incomplete.
  const ofState = files.input.unread?.filter(({ kinds }) => kinds) ?? [];
  const complete = async (input: PlanInput): Promise<PlanInput> => {
    const unread = [...(input.unread ?? []), ...ofState];
    return (await withCluster({ ...files, input: { ...input, state, dumps, unread } }, sources))
      .input;
  };
  return planRepository({
    checkout,
    renderer,
    paths: [...new Set([...paths, ...sides.flatMap(({ base }) => base?.path ?? [])])],
    settings,
    capabilities,
    destination: flags.destination,
    context,
    complete: state || sources.cluster ? complete : undefined,
  });
}
