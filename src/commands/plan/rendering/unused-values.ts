// Without --values a chart is rendered with its defaults, but it may be deployed with a file such as
// values-prod.yaml. What the change does with those values is then not seen.
import { isDeepStrictEqual } from "node:util";
import { mentionsApps, mentionsStorage } from "../../../ecosystem/mentions.ts";
import { withoutHarmlessValues } from "../../../ecosystem/repository/fields.ts";
import { mapIfValid } from "../../../io/render/fields.ts";
import { childOf, type TreeLocation } from "../../../io/render/tree.ts";
import { fileKey } from "../../../model/keys.ts";
import { shellWord } from "../../../model/text.ts";
import type { UnreadInput } from "../../../plan/options.ts";
import type { Pair } from "./sides.ts";

/** A file or a chart, in the new revision and in the base. */
type Versions = readonly [now: TreeLocation, was: TreeLocation];

/** In a chart. The values in `ci/` are for its tests. */
const chartsOwn =
  /^(?:(?:templates|charts|crds|ci|tests?|examples?)\/|values\.yaml$|Chart\.|requirements\.|\.)/;

function filesIn({ tree, path }: TreeLocation): string[] {
  return tree.filesIn(path).map((file) => file.slice(childOf(path, "").length));
}

function fileIn([now, was]: Versions, file: string): Versions {
  return [
    { tree: now.tree, path: childOf(now.path, file) },
    { tree: was.tree, path: childOf(was.path, file) },
  ];
}

async function anyMayHoldStorage(files: readonly TreeLocation[]): Promise<boolean> {
  const texts = await Promise.all(files.map(({ tree, path }) => tree.text(path)));
  return texts.some(({ value = "" }) => mentionsStorage(value) || mentionsApps(value));
}

async function valuesIn({ tree, path }: TreeLocation): Promise<unknown> {
  const { value: documents = [] } = await tree.documents(path);
  return withoutHarmlessValues(documents.map(({ value }) => value));
}

async function unused(file: Versions, charts: readonly Versions[]): Promise<UnreadInput> {
  const [now, was] = file;
  const ofCharts = charts.flatMap((chart) =>
    [...new Set(chart.flatMap(filesIn))].map((each) => fileIn(chart, each)),
  );
  const editedTemplates = ofCharts.filter(
    ([a, b]) => /(?:^|\/)templates\//.test(a.path) && a.tree.hash(a.path) !== b.tree.hash(b.path),
  );
  const isTouched = isDeepStrictEqual(await valuesIn(now), await valuesIn(was))
    ? (await anyMayHoldStorage(file)) && (await anyMayHoldStorage(editedTemplates.flat()))
    : await anyMayHoldStorage([...file, ...ofCharts.flat()]);
  const name = now.tree.nameOf(now.path);
  return {
    object: fileKey(name),
    location: { file: name, line: 1 },
    message: `no chart was rendered with ${name}`,
    cause: "With those values, the change may rename or drop claims.",
    fix: `plan the chart as it is deployed, with --values ${shellWord(name)}`,
    isTouched,
  };
}

/** By its name, or because it sets something that a chart has a default for. */
async function holdsValues(
  { tree, path }: TreeLocation,
  charts: readonly Versions[],
): Promise<boolean> {
  if (!/\.ya?ml$/.test(path)) return false;
  if (/values|helmfile/.test(path)) return true;
  const own = Object.keys(await mapIfValid(tree, path));
  const defaults = await Promise.all(
    charts.map(([, was]) => mapIfValid(was.tree, childOf(was.path, "values.yaml"))),
  );
  return own.some((key) => defaults.some((each) => key in each));
}

export async function unusedValues(pairs: readonly Pair[]): Promise<UnreadInput[]> {
  const kept = pairs.flatMap(({ head, base }) => (head && base ? [[head, base] as const] : []));
  const all = kept.filter(([{ kind }]) => kind === "chart");
  if (all.length === 0) return [];
  const inCharts = all.flatMap((chart) =>
    filesIn(chart[1])
      .filter((file) => !chartsOwn.test(file))
      .map((file) => ({ file: fileIn(chart, file), charts: [chart] })),
  );
  const elsewhere = kept
    .filter(([{ content }]) => content.value?.isSkipped)
    .map((file) => ({ file, charts: all }));
  const found: UnreadInput[] = [];
  for (const { file, charts } of [...inCharts, ...elsewhere])
    if (await holdsValues(file[1], charts)) found.push(await unused(file, charts));
  return found;
}
