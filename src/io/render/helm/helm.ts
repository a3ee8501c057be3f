import { type Fields, isMap } from "../../../model/json.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { ChartRequest } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { readHelmOutput, type TemplatedObject } from "../../manifests/helm-output.ts";
import { failureOf, RenderError } from "../failure.ts";
import { briefMessage } from "../program.ts";
import type { Tools } from "../tools.ts";
import { type File, fileOf, pathFrom } from "../tree.ts";
import { type Chart, layOut } from "./chart-files.ts";
import { atAnotherTime, mayVary, steady } from "./random.ts";
import { templateSource } from "./template-source.ts";

function parseOutput(output: string): TemplatedObject[] {
  try {
    return readHelmOutput(output);
  } catch (error) {
    const { reason, location } = failureOf(error);
    const cause = reason.replace(/^.*?:\d+: /, "");
    throw new RenderError(
      "invalid",
      `what ${location?.file} renders is not a valid object: ${cause}`,
    );
  }
}

function* textsIn(value: unknown): Generator<string> {
  if (typeof value === "string") yield value;
  else if (typeof value === "object" && value !== null)
    for (const inner of Object.values(value)) yield* textsIn(inner);
}

/** Helm repeats values in its messages, and any of them may have come from a Secret. */
function explain(stderr: string, { values, set = [] }: ChartRequest): string {
  const message = stderr
    .slice(Math.max(stderr.search(/^Error: /m), 0))
    // After `secrets.yaml:`, the line would be taken for a secret.
    .replace(/(?<=\.\w{3,4}):(\d+)(?::\d+)?/g, " line $1")
    .replace(/^Error: |\s*Use --debug flag.*/g, "");
  const given = [...textsIn(values), ...set.map(({ value }) => value)].filter(
    (each) => each.length >= 6,
  );
  const bare = given
    .sort((a, b) => b.length - a.length)
    .reduce((rest, value) => rest.split(value).reduce(joinHiding(value)), message);
  return `helm failed: ${briefMessage(bare)}`;
}

/** A value such as the chart's name is also part of paths and fields, which stay. */
function joinHiding(value: string): (before: string, after: string) => string {
  return (before, after) => {
    const isPartOfName = /[\w/.]$/.test(before) || /^(?:[\w/]|\.\w)/.test(after);
    return `${before}${isPartOfName && /^[a-z-]+$/i.test(value) ? value : "…"}${after}`;
  };
}

function valuesOf(chart: Chart, request: ChartRequest): File[] {
  const named = (request.valuesFiles ?? [])
    .map((name) => pathFrom(chart.path, name))
    .filter(
      (path) => !request.ignoreMissingValuesFiles || chart.tree.resolve(path).kind !== "missing",
    );
  const given = (request.values ?? []).map((each) => fileOf(JSON.stringify(each)));
  return [...named.map((path) => chart.tree.file(path)), ...given];
}

/** Each value is joined to its flag, so none can be taken for an option. */
function argumentsOf(request: ChartRequest, valuesNames: readonly string[]): string[] {
  const { releaseName, namespace, kubernetesVersion, apiVersions = [], set = [] } = request;
  return [
    `--namespace=${namespace}`,
    "--skip-tests",
    ...(kubernetesVersion ? [`--kube-version=${kubernetesVersion}`] : []),
    ...apiVersions.map((each) => `--api-versions=${each}`),
    ...valuesNames.map((name) => `--values=${name}`),
    ...set.map(({ name, value, isString }) => `--set${isString ? "-string" : ""}=${name}=${value}`),
    "--",
    releaseName,
    "./chart",
  ];
}

/** The files for a second render, if the result may vary. `tpl` evaluates values and other files too. */
async function secondRenderOf(
  files: ReadonlyMap<string, File>,
): Promise<Map<string, File> | undefined> {
  const texts = await Promise.all(
    [...files]
      .filter(([path]) => path.includes("/templates/") || !/\.md$|\/(?:crds|ci)\//i.test(path))
      .map(async ([path, file]) => [path, (await file.read()).toString()] as const),
  );
  const varying = texts.filter(([, text]) => mayVary(text));
  if (varying.length === 0) return undefined;
  const changed = varying.map(([path, text]) => [path, fileOf(atAnotherTime(text))] as const);
  return new Map([...files, ...changed, ["second", fileOf("")]]);
}

export async function renderChart(
  chart: Chart,
  request: ChartRequest,
  tools: Tools,
): Promise<Manifest[]> {
  const values = new Map(
    valuesOf(chart, request).map((file, index) => [`values-${index}.yaml`, file]),
  );
  const own = [...layOut(chart, "chart")].filter(
    ([path]) => !request.skipSchemaValidation || !path.endsWith("/values.schema.json"),
  );
  const files = new Map([...own, ...values]);
  if (request.skipsDefaultValues) files.delete("chart/values.yaml");
  const args = argumentsOf(request, [...values.keys()]);
  const render = (each: ReadonlyMap<string, File>): Promise<TemplatedObject[]> =>
    tools.output({
      tool: "helm",
      args,
      files: each,
      explain: (stderr) => explain(stderr, request),
      parse: parseOutput,
    });
  const second = await secondRenderOf(files);
  const [first, again] = await Promise.all([
    render(files),
    second && render(second).catch(failureOf),
  ]);
  const others = Array.isArray(again) && again.length === first.length ? again : undefined;
  const given = request.valuesSources?.map((source, at) => ({
    source,
    value: request.values?.[at],
  }));
  return Promise.all(
    first.map(async ({ object: written, template }, index) => {
      const object = others ? (steady(written, others[index]?.object) as RawObject) : written;
      const source = await templateSource(chart, template, object.kind, given);
      return source ? { object, source } : { object };
    }),
  );
}

/** Older releases of Helm need `.Template` in the context of `tpl`. */
const EVALUATOR = `{{- $input := .Files.Get "input.json" | fromJson }}
{{- $results := list }}
{{- range $context := $input.contexts }}
{{- $row := list }}
{{- range $input.templates }}
{{- $row = append $row (tpl . (set $context "Template" $.Template)) }}
{{- end }}
{{- $results = append $results $row }}
{{- end }}
results: {{ $results | toJson | b64enc | quote }}
`;

function parseResults(output: string): string[][] {
  const results = /^results: "(.*)"/m.exec(output)?.[1];
  if (results === undefined)
    throw new RenderError("invalid", "helm printed no result for the Go templates");
  return JSON.parse(Buffer.from(results, "base64").toString());
}

export function evaluateTemplates(
  templates: readonly string[],
  contexts: readonly Fields[],
  tools: Tools,
): Promise<string[][]> {
  const files = new Map([
    ["chart/Chart.yaml", fileOf("{ apiVersion: v2, name: templates, version: 1.0.0 }")],
    ["chart/input.json", fileOf(JSON.stringify({ templates, contexts: contexts.filter(isMap) }))],
    ["chart/templates/results.yaml", fileOf(EVALUATOR)],
  ]);
  const explain = (stderr: string): string =>
    `a Go template failed: ${briefMessage(stderr.replace(/^[^]*error calling tpl:|Use --debug flag.*/g, ""))}`;
  const args = ["templates", "./chart"];
  return tools.output({ tool: "helm", args, files, explain, parse: parseResults });
}
