import { posix } from "node:path";
import type { ChartRequest, ChartSource, RenderInputs, StandIn } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { shellWord } from "../../../model/text.ts";
import { digestOf } from "../../../model/digest.ts";
import { memoised } from "../../../model/memoised.ts";
import type { Downloads } from "../download/downloads.ts";
import { attempt, RenderError } from "../failure.ts";
import type { Tools } from "../tools.ts";
import { asTree, childOf, type TreeLocation, pathFrom } from "../tree.ts";
import {
  type Chart,
  type ChartFinder,
  ChartLoader,
  dependenciesIn,
  layOut,
  localPathOf,
} from "./chart-files.ts";
import { renderChart } from "./helm.ts";

type RemoteChart = Exclude<ChartSource, { kind: "tree" }>;

interface LoadedChart {
  readonly chart: Chart;
  readonly standIns: readonly StandIn[];
}

function nameOf(source: RemoteChart): string {
  if (source.kind === "repository") return posix.basename(source.name);
  return posix.basename(
    source.kind === "git" ? posix.join(source.url, source.path) : source.url,
    ".git",
  );
}

function versionOf(source: RemoteChart): string {
  return (
    (source.kind === "repository" ? source.version : (source.ref?.semver ?? source.ref?.name)) ?? ""
  );
}

/** The chart's folder and those of its `file://` dependencies. */
async function localFolders({ tree, path }: TreeLocation): Promise<string[]> {
  const folders = new Map([[tree.resolve(path).path ?? path, path]]);
  const add = (each: string): void =>
    void memoised(folders, tree.resolve(each).path ?? each, () => each);
  for (const folder of folders.keys()) {
    for (const name of tree.namesIn(childOf(folder, "charts")))
      add(childOf(folder, `charts/${name}`));
    const { value } = await attempt(() => dependenciesIn({ tree, path: folder }));
    for (const each of value?.dependencies ?? []) add(localPathOf(each, folder) ?? folder);
  }
  return [...new Set([path, ...folders.keys()])];
}

export async function chartInputs({
  chart,
  valuesSources: _sources,
  ...settings
}: ChartRequest): Promise<RenderInputs> {
  if (chart.kind !== "tree") return { hash: digestOf(chart, settings), paths: [] };
  const tree = asTree(chart.tree);
  const valuesFiles = (settings.valuesFiles ?? []).map((name) => pathFrom(chart.path, name));
  const paths = [...(await localFolders({ tree, path: chart.path })), ...valuesFiles];
  return {
    hash: digestOf(
      paths.map((path) => tree.hash(path)),
      settings,
    ),
    paths,
  };
}

/** Finds, loads and renders charts. */
export class Charts {
  /** For each stand-in that was used, the versions that it stood in for. */
  readonly standInVersions = new Map<string, Set<string>>();
  readonly #downloads: Downloads;
  readonly #tools: Tools;
  readonly #standIns: ReadonlyMap<string, TreeLocation>;
  readonly #sizeBytes: number;
  readonly #loaded = new Map<object, Map<string, Promise<LoadedChart>>>();
  readonly #texts = new Map<Chart, Promise<string>>();

  /** Stand-ins go by `NAME` or `NAME@VERSION`. */
  constructor(
    downloads: Downloads,
    tools: Tools,
    standIns: ReadonlyMap<string, TreeLocation>,
    sizeBytes: number,
  ) {
    this.#downloads = downloads;
    this.#tools = tools;
    this.#standIns = standIns;
    this.#sizeBytes = sizeBytes;
  }

  async #download(source: RemoteChart): Promise<TreeLocation> {
    if (source.kind === "git")
      return {
        tree: await this.#downloads.git(source.url, source.ref),
        path: pathFrom(".", source.path.replace(/^\/+/, "")),
      };
    if (source.kind === "oci")
      return { tree: await this.#downloads.oci(source.url, source.ref), path: "." };
    if (/^(?:@|alias:|$)/.test(source.url))
      throw new RenderError("out-of-reach", "no URL is given for its repository");
    return {
      tree: await this.#downloads.chart(source.url, source.name, source.version || "*"),
      path: ".",
    };
  }

  readonly #find: ChartFinder = async (source) => {
    if (source.kind === "tree") return { tree: asTree(source.tree), path: source.path };
    const [name, version] = [nameOf(source), versionOf(source)];
    for (const copy of [`${name}@${version}`, name]) {
      const place = this.#standIns.get(copy);
      if (!place) continue;
      memoised(this.standInVersions, copy, () => new Set()).add(version);
      return { ...place, standIn: { name, version, copy } };
    }
    const { value, failure } = await attempt(() => this.#download(source));
    if (!failure) return value;
    const standIn = `give a local copy with --chart ${shellWord(`${name}=PATH`)}`;
    const fix = failure.fix ? `${failure.fix}, or ${standIn}` : standIn;
    throw new RenderError(failure.kind, `the chart ${name} is out of reach: ${failure.reason}`, {
      fix,
    });
  };

  async #load(source: ChartSource): Promise<LoadedChart> {
    const { standIn, ...place } = await this.#find(source);
    const byPath = memoised(
      this.#loaded,
      place.tree,
      () => new Map<string, Promise<LoadedChart>>(),
    );
    const { chart, standIns } = await memoised(byPath, place.path, async () => {
      const loader = new ChartLoader(this.#find, this.#sizeBytes);
      return { chart: await loader.load(place), standIns: loader.standIns };
    });
    return { chart, standIns: standIns.concat(standIn ?? []) };
  }

  /** Adds the stand-ins that it takes to `used`. */
  async render(request: ChartRequest, used: StandIn[]): Promise<Manifest[]> {
    const { chart, standIns } = await this.#load(request.chart);
    used.push(...standIns);
    return renderChart(chart, request, this.#tools);
  }

  async text(source: ChartSource): Promise<string> {
    const { chart } = await this.#load(source);
    return memoised(this.#texts, chart, async () => {
      const contents = await Promise.all(Array.from(layOut(chart, "."), ([, file]) => file.read()));
      return contents.join("\n");
    });
  }
}
