// Sorts the parts at the paths into plans.
import { marked } from "../../../ecosystem/repository/app.ts";
import { Locator } from "../../../ecosystem/repository/locations.ts";
import type { TreeLocation } from "../../../io/render/tree.ts";
import { InputError, UsageError } from "../../../model/errors.ts";
import { grouped } from "../../../model/groups.ts";
import { keyOf } from "../../../model/keys.ts";
import type { RenderFailure } from "../../../model/renderer.ts";
import { type Manifest, withoutUid } from "../../../model/source.ts";
import { unreadFiles } from "../../../plan/not-checked/files.ts";
import type { PlanInput, UnreadInput } from "../../../plan/options.ts";
import { unseenClaimTemplates } from "./claim-templates.ts";
import type { Part } from "./parts.ts";
import type { ChartSettings, PartContent } from "./read-part.ts";
import { type Pair, paired, type ReadPart, readSides, type Side } from "./sides.ts";
import { renderFailure, upgradesOf } from "./unseen.ts";
import { unusedValues } from "./unused-values.ts";
import type { Workspace } from "./workspace.ts";

export interface RenderedPaths {
  /** Several if overlays or charts that were found in a folder define the same objects. */
  readonly plans: readonly { readonly name: string; readonly input: PlanInput }[];
  readonly skipped: readonly string[];
  readonly hasCharts: boolean;
  /** Whether neither side has a chart, a kustomization or an object. */
  readonly isEmpty: boolean;
  /** For the first part of the new side that could not be read. */
  readonly firstError: UsageError | undefined;
}

function errorOf({ tree, path }: Part, { reason, fix, location }: RenderFailure): UsageError {
  const at = location ?? { file: tree.nameOf(path) };
  return reason.startsWith(at.file) ? new UsageError(reason, fix) : new InputError(at, reason, fix);
}

/** What the user asked for by name must be readable, as must a folder of nothing but plain files. */
function refuseBroken(parts: readonly ReadPart[], isPrevious: boolean): void {
  const isPlain = parts.every(({ kind }) => kind === "file" || kind === "other");
  for (const part of parts) {
    const { failure } = part.content;
    const isFatal = failure?.kind === "invalid" && !isPrevious && (part.isNamed || isPlain);
    if (failure && (isFatal || failure.kind === "missing-program")) throw errorOf(part, failure);
  }
}

function contentsOf(pairs: readonly Pair[], side: keyof Pair): PartContent[] {
  return pairs.flatMap((pair) => pair[side]?.content.value ?? []);
}

/** The charts and kustomizations, found in a folder, that share an object other than a namespace. */
function alternativesIn(pairs: readonly Pair[], side: keyof Pair): Pair[] {
  const objects = pairs.flatMap((pair) => {
    const part = pair[side];
    if (!part || part.isNamed || part.kind === "file") return [];
    return (part.content.value?.manifests ?? []).map(({ object }) => ({ pair, object }));
  });
  return grouped(objects, ({ object }) => keyOf(object))
    .filter(
      ([first, ...others]) =>
        first.object.kind !== "Namespace" && others.some(({ pair }) => pair !== first.pair),
    )
    .flatMap((group) => group.map(({ pair }) => pair));
}

/** With one side of a part missing, the other would seem to be all added, or all pruned. */
function isWhole({ head, base }: Pair, after: readonly ReadPart[]): boolean {
  if (head?.content.failure || base?.content.failure) return false;
  const mayHoldIt = ({ id, content }: ReadPart): boolean =>
    content.failure !== undefined && base?.id.startsWith(id.endsWith(" ") ? id : `${id}/`) === true;
  return head !== undefined || !after.some(mayHoldIt);
}

/** Finds the edit behind a rendered field, as for an app. */
function tracer(
  pairs: readonly Pair[],
  { namespace, valuesPaths = [] }: ChartSettings,
  locator: Locator,
): PlanInput["trace"] {
  return async (key, field, isExisting) => {
    for (const { head, base } of pairs) {
      // Where all of it is added or deleted, the object's own line says most.
      if (!head || !base || head.kind === "file") continue;
      const parts = [head, base];
      const manifest = parts
        .flatMap(({ content }) => content.value?.manifests ?? [])
        .find(({ object }) => keyOf(marked(object, { namespace })) === key);
      if (!manifest) continue;
      const versions = parts.map(({ inputs: { hash, paths } }) => ({
        hash,
        recipe: { paths: [...paths, ...valuesPaths] },
      }));
      return { location: await locator.locate(manifest, field, versions, isExisting) };
    }
    return undefined;
  };
}

export async function renderPaths(
  head: Side,
  base: Side | undefined,
  workspace: Workspace,
): Promise<RenderedPaths> {
  const [after, before] = await readSides(head, base, workspace);
  refuseBroken(after, false);
  refuseBroken(before, true);
  const pairs = paired(after, before);
  const locator = workspace.checkout.base && new Locator(workspace.checkout);
  const whole = pairs.filter((pair) => isWhole(pair, after));
  // Only the flags give a state, or a change could bring one that hides what it deletes.
  const manifestsOf = (contents: readonly PartContent[]): Manifest[] =>
    contents.flatMap(({ manifests }) =>
      workspace.checkout.base ? manifests.map(withoutUid) : manifests,
    );
  const inputOf = (group: readonly Pair[], unread: readonly UnreadInput[] = []): PlanInput => {
    const [apply, previous] = [contentsOf(group, "head"), contentsOf(group, "base")];
    const passedOver = unreadFiles({
      apply: apply.flatMap((each) => each.unread ?? []),
      previous: base && previous.flatMap((each) => each.unread ?? []),
    });
    return {
      apply: manifestsOf(apply),
      previous: base && manifestsOf(previous),
      dumps: [],
      unread: [
        ...unread,
        ...passedOver.filter(({ object }) => !unread.some((each) => each.object === object)),
      ],
      trace: locator && tracer(group, head.charts, locator),
    };
  };
  const apart = new Set([...alternativesIn(whole, "head"), ...alternativesIn(whole, "base")]);
  const together = whole.filter((pair) => !apart.has(pair));
  const withDefaults = workspace.checkout.base && !head.charts.valuesPaths ? whole : [];
  const unread = [
    ...pairs.flatMap((pair) => renderFailure(pair, base !== undefined)),
    ...pairs.flatMap(upgradesOf),
    ...(await unusedValues(withDefaults)),
    ...(
      await Promise.all(whole.map((pair) => unseenClaimTemplates(pair, !!head.charts.valuesPaths)))
    ).flat(),
  ];
  const nameOf = (place?: TreeLocation): string => place?.tree.nameOf(place.path) ?? ".";
  const shared = { name: nameOf(head.places[0]), input: inputOf(together, unread) };
  const sharesNothing = [shared.input.apply, shared.input.previous, shared.input.unread].every(
    (each) => !each?.length,
  );
  return {
    plans: [
      ...(sharesNothing && apart.size > 0 ? [] : [shared]),
      ...[...apart].map((pair) => ({
        name: nameOf(pair.head ?? pair.base),
        input: inputOf([pair]),
      })),
    ],
    skipped: after.filter(({ content }) => content.value?.isSkipped).map(nameOf),
    isEmpty: sharesNothing && [...after, ...before].every(({ kind }) => kind === "file"),
    firstError: after.flatMap((part) =>
      part.content.failure ? errorOf(part, part.content.failure) : [],
    )[0],
    hasCharts: [...after, ...before].some(({ kind }) => kind === "chart"),
  };
}
