import { posix } from "node:path";
import { ManifestCollector } from "../../../io/manifests/collector.ts";
import { attempt, RenderError } from "../../../io/render/failure.ts";
import { mapIfValid } from "../../../io/render/fields.ts";
import { childOf } from "../../../io/render/tree.ts";
import {
  type Attempt,
  type CapabilitiesReader,
  type ChartRequest,
  type Renderer,
  type RenderInputs,
  type StandIn,
  withCapabilities,
} from "../../../model/renderer.ts";
import type { Manifest, UnreadFile } from "../../../model/source.ts";
import type { Part } from "./parts.ts";
import type { ValuesDocument } from "./values.ts";

/** How the charts of one side are rendered. */
export interface ChartSettings {
  readonly namespace: string;
  readonly capabilities: CapabilitiesReader;
  readonly releaseName?: string;
  readonly values: readonly ValuesDocument[];
  /** The files of `--values` that are in the repository. Undefined without that flag. */
  readonly valuesPaths?: readonly string[];
}

export interface PartContent {
  readonly manifests: readonly Manifest[];
  /** Whether it is a file that is not empty, and holds no Kubernetes object. */
  readonly isSkipped?: boolean;
  readonly unread?: readonly UnreadFile[];
  readonly standIns?: readonly StandIn[];
}

async function chartRequestOf(
  { tree, path }: Part,
  settings: ChartSettings,
): Promise<ChartRequest> {
  const { name } = await mapIfValid(tree, childOf(path, "Chart.yaml"));
  const own =
    typeof name === "string" ? name : posix.basename(path).replace(/(?:-v?\d+\.\d.*)?\.tgz$/, "");
  const releaseName = settings.releaseName ?? own.toLowerCase().replace(/[^a-z\d.-]/g, "-");
  return {
    namespace: settings.namespace,
    values: settings.values.map(({ value }) => value),
    valuesSources: settings.values.map(({ source }) => source),
    chart: { kind: "tree", tree, path },
    releaseName,
  };
}

export async function inputsOfPart(
  part: Part,
  renderer: Renderer,
  settings: ChartSettings,
): Promise<RenderInputs> {
  if (part.kind === "chart") return renderer.chartInputs(await chartRequestOf(part, settings));
  if (part.kind === "kustomization") return renderer.kustomizeInputs(part);
  return { hash: part.tree.hash(part.path) ?? "", paths: [] };
}

async function readFile(part: Part): Promise<PartContent> {
  const { kind, tree, path, isNamed } = part;
  if (part.unread) return { manifests: [], unread: [part.unread] };
  if (kind === "other" && tree.kindOf(path) === "folder")
    throw new RenderError("refused", "it is a link to a folder");
  const file = await tree.textFile(path);
  const collector = new ManifestCollector();
  if (isNamed) collector.add(file);
  else collector.addIfManifest(file);
  const { manifests, skipped, unread, dumps } = collector.input;
  // Nobody applies what `stowage dump` wrote.
  if (dumps.length > 0 && !isNamed) return { manifests: [] };
  return { manifests, unread, isSkipped: skipped.length > 0 };
}

export async function readPart(
  part: Part,
  renderer: Renderer,
  settings: ChartSettings,
): Promise<Attempt<PartContent>> {
  if (part.kind === "file" || part.kind === "other") return attempt(() => readFile(part));
  const { value, failure, standIns } =
    part.kind === "chart"
      ? await renderer.chart(
          await withCapabilities(await chartRequestOf(part, settings), settings.capabilities),
        )
      : await renderer.kustomize({ ...part, capabilities: settings.capabilities });
  if (failure) return { failure };
  // Flux substitutes nothing in what a chart renders.
  const marks = part.kind === "chart" ? ({ variables: "none" } as const) : { isKustomized: true };
  return { value: { manifests: value.map((each) => ({ ...each, ...marks })), standIns } };
}
