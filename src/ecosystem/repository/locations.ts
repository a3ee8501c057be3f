// The line that a reviewer would change. A rendered field may come from a manifest, a patch, a
// variable or a chart's values, and no renderer says which. So the files that an app reads are
// searched for the field's value, and what the change edits counts most.
import { valueAt } from "../../model/json.ts";
import type { RawObject } from "../../model/objects.ts";
import type { Checkout } from "../../model/renderer.ts";
import { type Location, type Manifest, stepsOf } from "../../model/source.ts";
import type { Recipe } from "./app.ts";
import { scalarsOf } from "./fields.ts";
import { type Line, linesIn, type Title, withoutMoves } from "./lines.ts";
import { filesInTree, hasChart, isWithin, joined, upFrom } from "./paths.ts";

const storageKey = /persist|volume|claim|pvc|storage|size|capacity|mount|statefulset|replica/i;
/** What decides which objects there are, and what they are called. */
const namingKey =
  /^(resources|components|path|\w*namespace|name(prefix|suffix)|releasename|\w*nameoverride|enabled|type|chart|version|tag|targetrevision|url|elements)$/i;

/** Whether a line's document may be this object, or a patch of it. A prefix or a variable may change a name. */
function isAbout({ kind, name = "" }: Title, object: RawObject): boolean {
  return kind === object.kind && (object.metadata.name.includes(name) || /\$\{|^_$/.test(name));
}

/** The first with the highest sum. A line without weights is out. */
function best(
  lines: readonly Line[],
  weightsOf: (line: Line) => (number | false)[] | undefined,
): Line | undefined {
  const scores = lines.map(
    (line) => weightsOf(line)?.reduce<number>((sum, each) => sum + Number(each), 1) ?? 0,
  );
  const top = scores.reduce((most, each) => Math.max(most, each), 0);
  return top > 0 ? lines[scores.indexOf(top)] : undefined;
}

interface Search {
  /** Those of the app's resource come first. */
  readonly lines: readonly Line[];
  readonly object: RawObject;
  /** Where the object's own manifest or template has the field. */
  readonly own: Location | undefined;
  /** The names of the files that the app itself reads. */
  readonly near: ReadonlySet<string>;
}

const isNamedBy = ({ keys }: Line, { metadata }: RawObject): boolean =>
  keys.some((key) => metadata.name.endsWith(`-${key}`));

/** The line that gives a field its value. Of a map or a list, only an edited value tells anything. */
function lineOfValue({ lines, object, own }: Search, field: string): Line | undefined {
  const steps = stepsOf(field);
  const keysByValue = new Map<string, string>();
  for (const [path, value] of scalarsOf(valueAt(object, steps), steps))
    if (value !== undefined)
      keysByValue.set(
        `${value as string}`,
        `${path.findLast((step) => !/^\d+$/.test(`${step}`))}`.toLowerCase(),
      );
  return best(lines, (line) => {
    const { value, keys, change, file } = line;
    const [wanted, key = ""] = [keysByValue.get(value), keys.at(-1)?.toLowerCase()];
    if (!wanted || change === "removed" || (keysByValue.size > 1 && change === "none"))
      return undefined;
    const isTelling =
      wanted.includes(key) || key.includes(wanted) || keys.some((each) => storageKey.test(each));
    // `true` or `1` may stand anywhere by chance.
    if (!isTelling && change === "none" && !/\d\D|\D{6}/.test(value)) return undefined;
    const isVariable = keys.includes("substitute") || line.kind === "ConfigMap";
    return [
      change === "added" && 8,
      isTelling && 4,
      isVariable && 2,
      isNamedBy(line, object) && 1,
      file === own?.file && 1,
    ];
  });
}

const isAppName = ({ kind = "", keys }: Line): boolean =>
  keys.join() === "metadata,name" && /^(Kustomization|HelmRelease|Application(Set)?)$/.test(kind);

/** The edit that most likely drops, renames or moves an object. */
function lineOfChange({ lines, object, own, near }: Search): Line | undefined {
  const { name, namespace } = object.metadata;
  return best(lines, (line) => {
    const { value, keys, change } = line;
    if (change === "none") return undefined;
    const isListed = /^(resources|components)$/.test(keys.at(-1) ?? "");
    // A new entry only brings in a file, and the object's own line says more.
    if (isListed && change === "added" && own) return undefined;
    const namesFile =
      isListed && `/${own?.file}/`.includes(`/${value.replace(/^(\.\.?\/)+|\/$/g, "")}/`);
    return [
      namesFile && 8,
      isAppName(line) && 5,
      (line.name !== undefined || near.has(line.file)) && 2,
      keys.some((key) => storageKey.test(key)) && 3,
      keys.some((key) => namingKey.test(key)) && !keys.includes("image") && 2,
      (value === name || value === namespace || isNamedBy(line, object)) && 2,
      change === "added" && 0.5,
    ];
  });
}

/** An app, or a chart or a kustomization that no app deploys. */
export interface Locatable {
  readonly hash: string;
  readonly recipe: Pick<Recipe, "paths" | "uses">;
  readonly resource?: Manifest;
  readonly parent?: Locatable;
}

const withParents = (app: Locatable): Locatable[] =>
  app.parent ? [app, ...withParents(app.parent)] : [app];

export class Locator {
  readonly #checkout: Checkout;
  #pathsByName: ReadonlyMap<string, string> | undefined;

  constructor(checkout: Checkout) {
    this.#checkout = checkout;
  }

  /** `versions` has the app that deploys the object, or that it is, in each revision. */
  async locate(
    manifest: Manifest,
    field: string | undefined,
    versions: readonly Locatable[],
    isExisting = false,
  ): Promise<Location | undefined> {
    const { object } = manifest;
    const [now, was = now] = versions;
    const apps = versions.flatMap(withParents);
    const settings = apps.flatMap(({ resource, recipe }) =>
      [resource ?? [], recipe.uses ?? []].flat(),
    );
    // No edit is behind a fault that was there before.
    const isSame = isExisting || (versions.length > 1 && now?.hash === was?.hash);
    const isWanted = (title: Title): boolean =>
      title.name === undefined ||
      [manifest, ...settings].some((each) => isAbout(title, each.object));
    const files = this.#filesOf(apps, versions, settings);
    const byFile = await Promise.all(files.map((file) => linesIn(file, this.#checkout, isWanted)));
    const lines = withoutMoves(byFile.flat()).flatMap((line) =>
      !isSame ? line : line.change === "removed" ? [] : { ...line, change: "none" as const },
    );
    const own = manifest.source?.locate(field);
    const near = new Set(this.#readBy(versions).map((file) => this.#checkout.head.nameOf(file)));
    const search = { lines, object, own, near };

    const ofValue = field ? lineOfValue(search, field) : undefined;
    if (ofValue?.change === "added") return ofValue.locate();
    const ownEdits = lines.filter(
      (line) => line.file === own?.file && line.change !== "none" && isAbout(line, object),
    );
    const isWhole = ownEdits.some(({ keys }) => keys.join() === "kind");
    if (isWhole || (field && ownEdits.length > 0)) return own;
    const line = ofValue ?? lineOfChange({ ...search, lines: ownEdits }) ?? lineOfChange(search);
    const values = now?.resource?.object.kind === "HelmRelease" ? "spec.values" : "spec.source";
    return line?.locate() ?? own ?? now?.resource?.source?.locate(values);
  }

  #readBy(apps: readonly Locatable[]): string[] {
    const { head, base } = this.#checkout;
    const paths = apps.flatMap(({ recipe }) => recipe.paths);
    return [...filesInTree(head, paths), ...(base ? filesInTree(base, paths) : [])];
  }

  /** Of the apps above, only the files that change or that hold a setting can matter. */
  #filesOf(
    apps: readonly Locatable[],
    versions: readonly Locatable[],
    settings: readonly Manifest[],
  ): string[] {
    const { head, base } = this.#checkout;
    const trees = base ? [head, base] : [head];
    this.#pathsByName ??= new Map(
      trees.flatMap((tree) => tree.filesIn(".").map((file) => [tree.nameOf(file), file] as const)),
    );
    const isTemplate = (file: string): boolean =>
      upFrom(file).some(
        (folder) => isWithin(file, joined(folder, "templates")) && hasChart(head, folder),
      );
    const files = new Set([
      ...settings.flatMap(
        ({ source }) => this.#pathsByName?.get(source?.locate().file ?? "") ?? [],
      ),
      // What overrides a value comes after it.
      ...this.#readBy(versions).reverse(),
      ...this.#readBy(apps).filter((file) => base && base.hash(file) !== head.hash(file)),
    ]);
    return [...files].filter(
      (file) => /\.(ya?ml|json)$|Kustomization$/.test(file) && !isTemplate(file),
    );
  }
}
