// Reads and renders the paths on each side of the change, and pairs each part with its earlier version.
import { posix } from "node:path";
import { isKustomizationFile } from "../../../ecosystem/repository/paths.ts";
import type { TreeLocation } from "../../../io/render/tree.ts";
import { keyOf } from "../../../model/keys.ts";
import type { Attempt, RenderInputs } from "../../../model/renderer.ts";
import { type Part, partsAt } from "./parts.ts";
import { type ChartSettings, inputsOfPart, type PartContent, readPart } from "./read-part.ts";
import type { Workspace } from "./workspace.ts";

export interface Side {
  readonly places: readonly TreeLocation[];
  readonly charts: ChartSettings;
}

interface FoundPart extends Part {
  /** The same for a part and its earlier version. */
  readonly id: string;
  readonly inputs: RenderInputs;
}

export interface ReadPart extends FoundPart {
  readonly content: Attempt<PartContent>;
}

/** A part on the sides that have it. */
export interface Pair {
  readonly head?: ReadPart;
  readonly base?: ReadPart;
}

async function partsOf({ places, charts }: Side, { renderer }: Workspace): Promise<FoundPart[]> {
  const parts = await Promise.all(places.map(partsAt));
  const found = places.flatMap((place, index) =>
    (parts[index] ?? []).map(async (part) => ({
      ...part,
      id: `${index} ${part.isNamed ? "" : posix.relative(place.path, part.path)}`,
      inputs: await inputsOfPart(part, renderer, charts),
    })),
  );
  return Promise.all(found);
}

/** The ids of the bases, patches and subcharts, which are deployed only by what uses them. */
function usedAmong(parts: readonly FoundPart[]): string[] {
  const used = new Set(
    parts.flatMap(({ path, inputs }) =>
      inputs.paths
        .map((each) => (isKustomizationFile(each) ? posix.dirname(each) : each))
        .filter((each) => each !== path),
    ),
  );
  return parts.filter(({ path, isLibrary }) => isLibrary || used.has(path)).map(({ id }) => id);
}

export async function readSides(
  head: Side,
  base: Side | undefined,
  workspace: Workspace,
): Promise<[after: ReadPart[], before: ReadPart[]]> {
  const [after, before] = await Promise.all([
    partsOf(head, workspace),
    base ? partsOf(base, workspace) : [],
  ]);
  const read = (
    parts: readonly FoundPart[],
    { charts }: Side,
    used: readonly string[],
  ): Promise<ReadPart[]> =>
    Promise.all(
      parts
        .filter(
          ({ id, path, isNamed }) =>
            isNamed || !(used.includes(id) || charts.valuesPaths?.includes(path)),
        )
        .map(async (part) => ({
          ...part,
          content: await readPart(part, workspace.renderer, charts),
        })),
    );
  // What the change takes out of a kustomization is switched off, and is not deployed by itself.
  const usedBefore = usedAmong(before);
  return Promise.all([
    read(after, head, [...usedAmong(after), ...usedBefore]),
    base ? read(before, base, usedBefore) : [],
  ]);
}

/** A folder that was renamed is one part that goes and one that comes, with objects in common. */
function withMovesJoined(pairs: readonly Pair[]): Pair[] {
  const keysOf = (part?: ReadPart): string[] =>
    (part?.content.value?.manifests ?? []).map(({ object }) => keyOf(object));
  const gone = new Set(pairs.filter(({ head, base }) => !head && base?.kind !== "file"));
  const joined = new Set<Pair>();
  const moved = pairs.map((pair) => {
    if (pair.base || !pair.head || pair.head.kind === "file") return pair;
    const { inputs, content, kind } = pair.head;
    const keys = new Set(keysOf(pair.head));
    const isEarlier = ({ base }: Pair): boolean =>
      content.failure ? base?.kind === kind : keysOf(base).some((key) => keys.has(key));
    const earlier =
      [...gone].find(({ base }) => base?.inputs.hash === inputs.hash) ?? [...gone].find(isEarlier);
    if (!earlier) return pair;
    gone.delete(earlier);
    joined.add(earlier);
    return { ...earlier, ...pair };
  });
  return moved.filter((pair) => !joined.has(pair));
}

/** In the order of the new side, after those that are gone. */
export function paired(after: readonly ReadPart[], before: readonly ReadPart[]): Pair[] {
  const byId = new Map<string, Pair>(before.map((part) => [part.id, { base: part }]));
  for (const part of after) byId.set(part.id, { ...byId.get(part.id), head: part });
  const order = new Map(after.map(({ id }, index) => [id, index]));
  const position = (pair: Pair): number => order.get(pair.head?.id ?? "") ?? -1;
  return withMovesJoined([...byId.values()].sort((a, b) => position(a) - position(b)));
}
