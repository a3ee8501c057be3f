// Gathers a chart with its dependencies, so that Helm has nothing to download and no link to follow.
import { posix } from "node:path";
import { type Fields, isMap } from "../../../model/json.ts";
import type { ChartSource, StandIn } from "../../../model/renderer.ts";
import { memoised } from "../../../model/memoised.ts";
import { type UnpackBudget, unpack } from "../download/archive.ts";
import { isInRange } from "../download/versions.ts";
import { RenderError } from "../failure.ts";
import { mapIn, textOf } from "../fields.ts";
import { MAX_FILES, MAX_NESTING } from "../limits.ts";
import { childOf, type File, fileOf, type TreeLocation, pathFrom, type Tree } from "../tree.ts";

export interface FoundChart extends TreeLocation {
  readonly standIn?: StandIn;
}

export type ChartFinder = (source: ChartSource) => Promise<FoundChart>;

export interface Chart extends TreeLocation {
  readonly name: string;
  readonly version: string;
  /** Its own files, without `charts/`. */
  readonly files: ReadonlyMap<string, File>;
  readonly subcharts: readonly Chart[];
}

export interface Dependency {
  readonly name: string;
  readonly range: string;
  readonly repository: string;
  readonly written: Fields;
}

interface DependencyList {
  readonly file: string;
  readonly dependencies: readonly Dependency[];
}

/** What the first of the files that the chart has lists. Helm 2's charts have files of their own for it. */
export async function dependenciesIn(
  { tree, path }: TreeLocation,
  names: readonly string[] = ["requirements.yaml", "Chart.yaml"],
): Promise<DependencyList> {
  const file = names.find((name) => tree.kindOf(childOf(path, name)) === "file");
  const listed = file && (await mapIn(tree, childOf(path, file))).dependencies;
  const dependencies = [listed]
    .flat()
    .filter(isMap)
    .map((written) => ({
      name: textOf(written.name),
      range: textOf(written.version) || "*",
      repository: textOf(written.repository),
      written,
    }));
  return { file: file ?? "", dependencies };
}

/** The folder of a `file://` dependency. */
export function localPathOf({ repository }: Dependency, chartFolder: string): string | undefined {
  return repository.startsWith("file://")
    ? pathFrom(chartFolder, repository.slice("file://".length))
    : undefined;
}

const knownDrafts =
  /^https?:\/\/json-schema\.org\/(?:draft-0[467]\/|draft\/20(?:19-09|20-12)\/)?schema#?$/;

/** Whether Helm can check values against this schema without reading a file or a URL that it names. */
function isSelfContained(schema: Buffer): boolean {
  let isContained = true;
  try {
    JSON.parse(schema.toString(), (key, value) => {
      if (typeof value !== "string") return value;
      if (key === "$schema") isContained &&= knownDrafts.test(value);
      else if (/^\$(?:r|dynamicR|recursiveR)ef$/.test(key)) isContained &&= value.startsWith("#");
      return value;
    });
  } catch {
    return false;
  }
  return isContained;
}

/** Loads one chart, within limits that its subcharts share. */
export class ChartLoader {
  /** Those that took the place of dependencies. */
  readonly standIns: StandIn[] = [];
  readonly #find: ChartFinder;
  readonly #budget: UnpackBudget;
  readonly #archives = new Map<string, Promise<Tree>>();
  #fileCount = 0;

  constructor(find: ChartFinder, sizeBytes: number) {
    this.#find = find;
    this.#budget = { leftBytes: sizeBytes };
  }

  /** An archive holds the chart in a folder of any name. */
  async #folderOf({ tree, path }: TreeLocation): Promise<TreeLocation> {
    if (tree.kindOf(path) === "file") {
      const file = tree.file(path);
      const open = async (): Promise<Tree> =>
        unpack(await file.read(), tree.nameOf(path), this.#budget);
      return this.#folderOf({ tree: await memoised(this.#archives, file.id(), open), path: "." });
    }
    if (tree.kindOf(path) !== "folder") throw tree.errorAt(path);
    const folders = [path, ...(tree.isDownloaded && path === "." ? tree.namesIn(".") : [])];
    const folder = folders.find((each) => tree.kindOf(childOf(each, "Chart.yaml")) === "file");
    if (folder === undefined) throw tree.errorAt(childOf(path, "Chart.yaml"));
    return { tree, path: folder };
  }

  *#filesIn({ tree, path }: TreeLocation, folder = ".", depth = 0): Generator<[string, File]> {
    for (const name of tree.namesIn(posix.join(path, folder))) {
      const inChart = childOf(folder, name);
      if (inChart === "charts") continue;
      if (++this.#fileCount > MAX_FILES || depth > MAX_NESTING) {
        const reason = `${tree.nameOf(path)} has more than ${MAX_FILES} files, or links that form a loop`;
        throw new RenderError("refused", reason);
      }
      const inTree = posix.join(path, inChart);
      if (tree.kindOf(inTree) === "folder")
        yield* this.#filesIn({ tree, path }, inChart, depth + 1);
      else yield [inChart, tree.file(inTree)];
    }
  }

  async load(place: TreeLocation, depth = 0): Promise<Chart> {
    const folder = await this.#folderOf(place);
    const { tree, path } = folder;
    if (depth > MAX_NESTING)
      throw new RenderError("refused", `the dependencies of ${tree.nameOf(path)} form a loop`);
    const { name, version } = await mapIn(tree, childOf(path, "Chart.yaml"));
    const files = new Map(this.#filesIn(folder));
    for (const file of files.values()) {
      this.#budget.leftBytes -= (await file.read()).length;
      if (this.#budget.leftBytes < 0)
        throw new RenderError(
          "refused",
          `${tree.nameOf(path)} is too large, with its dependencies`,
        );
    }
    // A schema changes nothing in the output.
    const schema = files.get("values.schema.json");
    if (schema && !isSelfContained(await schema.read())) files.delete("values.schema.json");
    // An archive was filtered when it was packed.
    if (tree !== place.tree || path !== place.path) files.delete(".helmignore");
    const listed = await dependenciesIn(folder);
    const subcharts: Chart[] = [];
    for (const each of tree.namesIn(childOf(path, "charts"))) {
      const inner = childOf(path, `charts/${each}`);
      if (/^[_.]/.test(each) || (tree.kindOf(inner) === "file" && !each.endsWith(".tgz"))) continue;
      const chart = await this.load({ tree, path: inner }, depth + 1);
      // After a version is raised, charts/ may still hold the old one.
      const wanted = listed.dependencies.filter((dependency) => dependency.name === chart.name);
      const isStale =
        !tree.isDownloaded &&
        wanted.length > 0 &&
        !wanted.some((dependency) => fits(chart, dependency));
      if (!isStale) subcharts.push(chart);
    }
    await this.#addDependencies(folder, listed, files, subcharts, depth);
    return { ...folder, name: textOf(name), version: textOf(version), files, subcharts };
  }

  /** As `helm dependency build` does, for those that `charts/` lacks. */
  async #addDependencies(
    folder: TreeLocation,
    { file, dependencies }: DependencyList,
    files: Map<string, File>,
    subcharts: Chart[],
    depth: number,
  ): Promise<void> {
    const lock = (await dependenciesIn(folder, ["requirements.lock", "Chart.lock"])).dependencies;
    const standInVersions = new Map<Dependency, string>();
    for (const dependency of dependencies) {
      const { name, range } = dependency;
      const isThere = (chart: Chart): boolean =>
        folder.tree.isDownloaded ? chart.name === name : fits(chart, dependency);
      if (subcharts.some(isThere)) continue;
      const locked = lock.find((each) => each.name === name && isInRange(each.range, range));
      const found = await this.#find(sourceOf(dependency, locked?.range ?? range, folder));
      const chart = await this.load(found, depth + 1);
      if (found.standIn) {
        this.standIns.push(found.standIn);
        standInVersions.set(dependency, chart.version);
      }
      if (!subcharts.some((each) => each.name === chart.name && each.version === chart.version))
        subcharts.push(chart);
    }
    if (standInVersions.size === 0) return;
    // Helm applies an alias or a condition only to a chart whose version fits.
    const fitted = dependencies.map((each) => ({
      ...each.written,
      version: standInVersions.get(each) ?? each.range,
    }));
    const written = await mapIn(folder.tree, childOf(folder.path, file));
    files.set(file, fileOf(JSON.stringify({ ...written, dependencies: fitted })));
  }
}

function fits(chart: Chart, { name, range, repository }: Dependency): boolean {
  return chart.name === name && (!repository || isInRange(chart.version, range));
}

function sourceOf(
  dependency: Dependency,
  version: string,
  { tree, path }: TreeLocation,
): ChartSource {
  const local = localPathOf(dependency, path);
  if (local !== undefined) return { kind: "tree", tree, path: local };
  return { kind: "repository", url: dependency.repository, name: dependency.name, version };
}

/** The files of a chart and its subcharts, as they are laid out for Helm. */
export function* layOut({ files, subcharts }: Chart, folder: string): Generator<[string, File]> {
  for (const [path, file] of files) yield [`${folder}/${path}`, file];
  for (const [index, chart] of subcharts.entries())
    yield* layOut(chart, `${folder}/charts/${index}`);
}
