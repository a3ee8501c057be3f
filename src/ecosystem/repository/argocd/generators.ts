/**
 * The parameters that an ApplicationSet's list, Git and matrix generators give.
 *
 * Source: list.go, git.go, matrix.go and generator_spec_processor.go in
 * argoproj/argo-cd@37ee009 applicationset/generators
 */
import { type Fields, isMap } from "../../../model/json.ts";
import type { Labels } from "../../../model/objects.ts";
import type { Attempt, FileTree } from "../../../model/renderer.ts";
import { selects } from "../../../model/selectors.ts";
import { type Branch, failed, type Revision } from "../app.ts";
import { isSet, mapAt, mapsAt, merged, scalarsOf, textAt, textsAt } from "../fields.ts";
import { globMatcher } from "../globs.ts";
import { basename, dirname, fixedPart, isHidden, upFrom } from "../paths.ts";
import { remoteOf } from "./sources.ts";
import { type Fill, normalized } from "./templates.ts";

const MAX_ELEMENTS = 2000;
const TOO_MANY = failed("refused", `it generates more than ${MAX_ELEMENTS} Applications`);

export interface GeneratorContext {
  readonly revision: Revision;
  readonly isGo: boolean;
  readonly fill: Fill;
  /** Collects the files of the repository that are read. */
  readonly read: Set<string>;
  /** Collects the branches for which the checkout stands in. */
  readonly branches: Omit<Branch, "object">[];
}

type Elements = Promise<Attempt<readonly Fields[]>>;

/** `{ "a.b": "1" }` for `{ a: { b: 1 } }`. */
function flattened(element: Fields): Labels {
  return Object.fromEntries(
    [...scalarsOf(element)].map(([path, value]) => [path.join("."), String(value)]),
  );
}

async function listElements(list: Fields, { revision, isGo }: GeneratorContext): Elements {
  const { value: more, failure } = revision.renderer.parse(
    textAt(list, "elementsYaml") ?? "",
    "elementsYaml",
  );
  if (failure) return failed("invalid", "its elementsYaml is not YAML");
  const elements = [
    ...mapsAt(list, "elements"),
    ...more.flatMap(({ value }) => value).filter(isMap),
  ];
  return { value: isGo ? elements : elements.map(flattened) };
}

function pathParameters(
  folder: string,
  file: string | undefined,
  git: Fields,
  isGo: boolean,
): Fields {
  const names = {
    basename: basename(folder),
    basenameNormalized: normalized(basename(folder)),
    ...(file && { filename: basename(file), filenameNormalized: normalized(basename(file)) }),
  };
  const [prefix, segments] = [textAt(git, "pathParamPrefix"), folder.split("/")];
  if (isGo) {
    const parameters = { path: { path: folder, ...names, segments } };
    return prefix ? { [prefix]: parameters } : parameters;
  }
  const path = prefix ? `${prefix}.path` : "path";
  return Object.fromEntries([
    [path, folder],
    ...Object.entries(names).map(([name, value]) => [`${path}.${name}`, value]),
    ...segments.map((segment, index) => [`${path}[${index}]`, segment]),
  ]);
}

/** An exclusion wins wherever it stands in the list. */
function matching(
  paths: readonly string[],
  items: readonly Fields[],
  crossesFolders: boolean,
): Attempt<string[]> {
  const rules = items.map((item) => ({
    isExcluded: isSet(item, "exclude"),
    matches: globMatcher(textAt(item, "path") ?? "", { crossesFolders }),
  }));
  if (rules.some(({ matches }) => !matches))
    return failed("refused", "a pattern of its Git generator is empty, or has too many wildcards");
  const isWanted = (path: string): boolean => {
    const matched = rules.filter(({ matches }) => matches?.(path));
    return matched.length > 0 && !matched.some(({ isExcluded }) => isExcluded);
  };
  return { value: paths.filter(isWanted) };
}

async function elementsIn(
  tree: FileTree,
  git: Fields,
  { isGo, read, revision }: GeneratorContext,
): Elements {
  const [directories, all] = [mapsAt(git, "directories"), tree.filesIn(".")];
  if (directories.length > 0) {
    const folders = [...new Set(all.flatMap((file) => upFrom(dirname(file)).slice(0, -1)))];
    const { value, failure } = matching(
      folders.filter((each) => !isHidden(each)).sort(),
      directories,
      false,
    );
    return failure
      ? { failure }
      : { value: value.map((folder) => pathParameters(folder, undefined, git, isGo)) };
  }
  const files = matching(all, mapsAt(git, "files"), true);
  if (files.failure) return files;
  const elements: Fields[] = [];
  for (const file of files.value) {
    if (tree === revision.tree) read.add(file);
    const { value: documents, failure } = await tree.documents(file);
    if (failure) return { failure };
    for (const element of [documents[0]?.value ?? {}].flat().filter(isMap))
      elements.push({
        ...(isGo ? element : flattened(element)),
        ...pathParameters(dirname(file), file, git, isGo),
      });
  }
  return { value: elements };
}

/** The folders in which a Git generator looks. */
export function foldersOf(git: Fields | undefined): string[] {
  const items = [...mapsAt(git, "directories"), ...mapsAt(git, "files")];
  return items
    .filter((item) => !isSet(item, "exclude"))
    .map((item) => fixedPart(textAt(item, "path") ?? ""));
}

async function gitElements(git: Fields, context: GeneratorContext): Elements {
  const { revision, fill, isGo } = context;
  const [url = "", name] = ["repoURL", "revision"].map((each) => textAt(git, each));
  const remote = remoteOf(url, name, foldersOf(git)[0] ?? ".", revision);
  if (!remote) context.branches.push({ url, name: name ?? "" });
  const tree = remote ? await revision.renderer.download(remote) : { value: revision.tree };
  const elements = tree.failure ? tree : await elementsIn(tree.value, git, context);
  const templates = mapAt(git, "values");
  if (elements.failure || !templates) return elements;
  const { value: filled, failure } = await fill(templates, elements.value);
  if (failure) return { failure };
  const more = filled.map((values) => (isGo ? { values } : flattened({ values })));
  return { value: elements.value.map((element, index) => ({ ...element, ...more[index] })) };
}

/** The second generator may use the parameters of the first, but for its `values`, which use both. */
async function matrixElements(matrix: Fields, context: GeneratorContext): Elements {
  const [first, second, third] = mapsAt(matrix, "generators");
  if (!first || !second || third) return failed("invalid", "a matrix needs exactly two generators");
  const outer = await elementsOf(first, context);
  if (outer.failure) return outer;
  const { values, ...git } = mapAt(second, "git") ?? {};
  const seconds = await context.fill(second.git ? { ...second, git } : second, outer.value);
  if (seconds.failure) return seconds;
  const elements: Fields[] = [];
  for (const [index, generator] of seconds.value.entries()) {
    const own = outer.value[index] ?? {};
    const fill: Fill = (template, all) =>
      context.fill(
        template,
        all.map((each) => merged(own, each)),
      );
    const inner = await elementsOf(values ? merged(generator, { git: { values } }) : generator, {
      ...context,
      fill,
    });
    if (inner.failure) return inner;
    elements.push(...inner.value.map((each) => merged(each, own)));
    if (elements.length > MAX_ELEMENTS) return TOO_MANY;
  }
  return { value: elements };
}

const generators = new Map([
  ["list", listElements],
  ["git", gitElements],
  ["matrix", matrixElements],
]);

export function typeOf(generator: Fields): string {
  return Object.keys(generator).find((key) => key !== "selector") ?? "empty";
}

export async function elementsOf(generator: Fields, context: GeneratorContext): Elements {
  const type = typeOf(generator);
  const generate = generators.get(type);
  if (!generate) {
    const needs = type.startsWith("cluster") ? "needs a cluster" : "is not one that Stowage runs";
    return failed("refused", `its ${type} generator ${needs}`);
  }
  const { value: elements, failure } = await generate(mapAt(generator, type) ?? {}, context);
  if (failure) return { failure };
  if (elements.length > MAX_ELEMENTS) return TOO_MANY;
  const selector = {
    matchLabels: mapAt(generator, "selector.matchLabels") as Labels | undefined,
    matchExpressions: mapsAt(generator, "selector.matchExpressions").map((each) => ({
      key: textAt(each, "key") ?? "",
      operator: textAt(each, "operator") ?? "",
      values: textsAt(each, "values"),
    })),
  };
  return { value: elements.filter((each) => selects(selector, flattened(each))) };
}
