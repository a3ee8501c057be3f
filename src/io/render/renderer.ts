import type { Renderer, Rendering, StandIn } from "../../model/renderer.ts";
import type { Manifest } from "../../model/source.ts";
import { TextFile } from "../manifests/locate.ts";
import { Cache } from "./cache.ts";
import { Downloads, type LocalRevision } from "./download/downloads.ts";
import { type HostRules, Hosts } from "./download/hosts.ts";
import { attempt } from "./failure.ts";
import { Charts, chartInputs } from "./helm/charts.ts";
import { evaluateTemplates } from "./helm/helm.ts";
import { kustomize, kustomizeInputs } from "./kustomize/kustomize.ts";
import type { Fetchers } from "./kustomize/copy.ts";
import { defaultLimits, type Limits } from "./limits.ts";
import { memoryTree } from "./memory-tree.ts";
import { Scratch } from "./scratch.ts";
import { Tools } from "./tools.ts";
import { type TreeLocation, parsedIfValid } from "./tree.ts";

export interface RendererOptions extends HostRules {
  /** Local charts that replace remote ones, by `NAME` or `NAME@VERSION`. */
  readonly standIns?: ReadonlyMap<string, TreeLocation>;
  readonly localRevision?: LocalRevision;
  /** Without one, nothing is cached. */
  readonly cacheFolder?: string;
  readonly limits?: Partial<Limits>;
  readonly env?: NodeJS.ProcessEnv;
}

export interface OpenRenderer extends Renderer {
  /** For each stand-in that was used, the versions that it stood in for. */
  readonly standInVersions: ReadonlyMap<string, ReadonlySet<string>>;
  /** Removes its temporary files, and closes its connections. */
  close(): Promise<void>;
}

export function createRenderer(options: RendererOptions = {}): OpenRenderer {
  const limits = { ...defaultLimits, ...options.limits };
  const context = {
    hosts: new Hosts(options),
    localRevision: options.localRevision,
    cache: new Cache(options.cacheFolder),
    scratch: new Scratch(limits.sizeBytes),
    limits,
    env: options.env ?? process.env,
  };
  const tools = new Tools(context);
  const downloads = new Downloads(context);
  const charts = new Charts(downloads, tools, options.standIns ?? new Map(), limits.sizeBytes);
  const render = async (
    work: (fetchers: Fetchers) => Promise<readonly Manifest[]>,
  ): Promise<Rendering> => {
    const standIns: StandIn[] = [];
    const fetchers: Fetchers = {
      downloads,
      renderChart: (request) => charts.render(request, standIns),
    };
    const result = await attempt(() => work(fetchers));
    return standIns.length > 0 ? { ...result, standIns } : result;
  };
  return {
    standInVersions: charts.standInVersions,
    kustomize: (request) => render((fetchers) => kustomize(request, [], fetchers, tools)),
    kustomizeInputs(request) {
      void tools.prepare("kustomize");
      return kustomizeInputs(request);
    },
    patch: (manifests, kustomization) =>
      render(async (fetchers) => {
        if (manifests.length === 0) return [];
        const request = { tree: memoryTree({}), path: ".", edit: () => kustomization };
        return kustomize(request, manifests, fetchers, tools);
      }),
    chart: (request) => render((fetchers) => fetchers.renderChart(request)),
    chartInputs(request) {
      void tools.prepare("helm");
      return chartInputs(request);
    },
    chartText: ({ chart }) => attempt(() => charts.text(chart)),
    templates: (templates, contexts) =>
      attempt(() => evaluateTemplates(templates, contexts, tools)),
    download: ({ kind, url, ref }) => attempt(() => downloads[kind](url, ref)),
    parse: (text, name) => parsedIfValid(new TextFile(name, text)),
    async close() {
      await downloads.close();
      await tools.close();
      context.scratch.remove();
    },
  };
}
