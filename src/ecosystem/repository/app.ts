// An app is a Kustomization, a HelmRelease, an Application or an ApplicationSet, with what it deploys.
import { digestOf } from "../../model/digest.ts";
import { idFor, type Key } from "../../model/keys.ts";
import { groupOf, isNamespaced, type TypeMeta } from "../../model/kinds.ts";
import { withMetadata } from "../../model/metadata.ts";
import type { Labels, RawObject } from "../../model/objects.ts";
import type {
  Attempt,
  CapabilitiesReader,
  FileTree,
  Renderer,
  RenderFailure,
  StandIn,
} from "../../model/renderer.ts";
import type { Manifest } from "../../model/source.ts";
import type { Variables } from "../flux/post-build.ts";
import { mapAt } from "./fields.ts";
import { filesInTree } from "./paths.ts";
import { OwnUrls } from "./roots/own-urls.ts";

const groups = {
  Kustomization: "kustomize.toolkit.fluxcd.io",
  HelmRelease: "helm.toolkit.fluxcd.io",
  Application: "argoproj.io",
  ApplicationSet: "argoproj.io",
} as const;

export type AppKind = keyof typeof groups;

export function appKindOf({ apiVersion, kind }: TypeMeta): AppKind | undefined {
  const isApp = Object.hasOwn(groups, kind) && groups[kind as AppKind] === groupOf(apiVersion);
  return isApp ? (kind as AppKind) : undefined;
}

/** One revision of the repository, as an app sees it. */
export interface Revision {
  readonly tree: FileTree;
  readonly renderer: Renderer;
  readonly ownUrls: OwnUrls;
  /** From `--var`. */
  readonly variables: Variables;
  readonly capabilities?: CapabilitiesReader;
  /** A source, a ConfigMap or a Secret of the app's cluster, with its variables substituted. */
  find(kind: string, namespace: string | undefined, name: string): Manifest | undefined;
  /** The Secrets, and the resources that make Secrets, that have or give a name. */
  secretsNamed(name: string): readonly Manifest[];
  /** Of all these, in any cluster. */
  allOfKind(kind: RegExp): readonly Manifest[];
}

/** A part of an app that could not be followed. */
export interface Gap extends RenderFailure {
  /** `the values of HelmRelease shop/db`. By default, the whole app. */
  readonly part?: string;
  /** What the finding is about. By default, the app. */
  readonly object?: Key;
  /** The change touches the gap if this differs. By default, the app's hash. */
  readonly hash?: string;
  /** Folders whose files it may deploy. `.` stands for any file that no other app reads. */
  readonly folders?: readonly string[];
  /** Objects are missing for it, so one that the base revision has is not taken to be dropped. */
  readonly isFatal?: boolean;
  /** The inputs that the render went without. Two renders that lack different ones cannot be compared. */
  readonly lacks?: string;
}

export interface Contents {
  readonly objects: readonly Manifest[];
  readonly gaps?: readonly Gap[];
  readonly standIns?: readonly StandIn[];
  readonly variables?: StorageVariables;
}

/** The variables in an app's storage fields. */
export interface StorageVariables {
  readonly all: readonly string[];
  readonly unknown: readonly string[];
  /** The sources that may set those and that no app deploys, such as `Secret shop/settings`, each with a hash of what makes it. */
  readonly unknownSources: ReadonlyMap<string, string>;
}

export interface Branch {
  /** What names it. */
  readonly object: Key;
  readonly url: string;
  /** Empty for the default branch. */
  readonly name: string;
}

/** How to render an app. Making one runs neither helm nor kustomize. */
export interface Recipe {
  /** Equal in two revisions only if the app deploys the same. */
  readonly hash: string;
  /** The files and folders of the repository that it reads. */
  readonly paths: readonly string[];
  /** The sources, ConfigMaps and Secrets that it reads. */
  readonly uses?: readonly Manifest[];
  /** The branches for which the checkout stands in. */
  readonly branches?: readonly Branch[];
  /** The values, variables and default namespace that the app gives, as text. */
  readonly settings: string;
  /** Its settings, and the text of its files in the repository. */
  readonly text: string;
  /** Only rendering shows what it holds, so that is never put off. */
  readonly isOpaque?: boolean;
  /** The text of its chart, which may need a download. Undefined if that fails. */
  readonly remoteText?: () => Promise<string | undefined>;
  render(): Promise<Attempt<Contents>>;
}

/** An app, or an entry of a root, which has no resource. */
export interface App {
  /** The same in both revisions. */
  readonly id: string;
  readonly key: Key;
  /** `HelmRelease shop/db`, or an entry's path. */
  readonly name: string;
  /** With its variables substituted. */
  readonly resource: Manifest | undefined;
  readonly parent: App | undefined;
  /** The ids of the apps above it, nearest first. */
  readonly lineage: readonly string[];
  /** The cluster that it deploys to, unless that is the one in which its root is. */
  readonly destination: string | undefined;
  readonly recipe: Recipe;
  /** Covers the recipe, and which apps it is under. */
  readonly hash: string;
  /** Undefined if nothing has needed it. */
  readonly result: Attempt<Contents> | undefined;
  /** What the cluster gets: the result, or what it had if the app fails or is suspended. */
  readonly objects: readonly Manifest[];
  /** Its objects are those of the base revision. */
  readonly isFrozen: boolean;
}

/** An app in the base revision and in the new one. At least one has it. */
export interface Versions {
  readonly was: App | undefined;
  readonly now: App | undefined;
}

/** The newer first. */
export function eachVersion({ was, now }: Versions): App[] {
  return [now, was].filter((each) => each !== undefined);
}

/** `HelmRelease shop/db` */
export function appName({ kind, metadata }: RawObject): string {
  return `${kind} ${idFor(metadata.namespace, metadata.name)}`;
}

export function failed(
  kind: RenderFailure["kind"],
  reason: string,
  fix?: string,
): { readonly failure: RenderFailure } {
  return { failure: { kind, reason, ...(fix && { fix }) } };
}

/** For an app whose text does not show what it holds. */
export function opaqueRecipe(
  hash: string,
  paths: readonly string[],
  render: Recipe["render"],
): Recipe {
  return { hash, paths, settings: "", text: "", isOpaque: true, render };
}

/** For an app that has no files but its own. */
export function fixedRecipe(contents: Contents, paths: readonly string[] = []): Recipe {
  const hash = digestOf(
    contents.objects.map(({ object }) => object),
    contents.gaps,
  );
  return opaqueRecipe(hash, paths, async () => ({ value: contents }));
}

/** For an app that cannot even be tried. `inputs` are all that a change to it would show in. */
export function failedRecipe(
  failure: RenderFailure,
  inputs: unknown,
  paths: string[] = [],
): Recipe {
  return opaqueRecipe(digestOf(failure.reason, inputs), paths, async () => ({ failure }));
}

/** Adds gaps that are known before anything is rendered. */
export function withGaps(recipe: Recipe, gaps: readonly Gap[]): Recipe {
  if (gaps.length === 0) return recipe;
  return {
    ...recipe,
    hash: digestOf(recipe.hash, gaps),
    async render() {
      const { value, failure } = await recipe.render();
      return failure
        ? { failure }
        : { value: { ...value, gaps: [...(value.gaps ?? []), ...gaps] } };
    },
  };
}

export async function textAtPaths(tree: FileTree, paths: readonly string[]): Promise<string> {
  const texts = await Promise.all(filesInTree(tree, paths).map((file) => tree.text(file)));
  return texts.map(({ value }) => value ?? "").join("\n");
}

/** The first failure, or all the values. */
export function allOf<T>(attempts: readonly Attempt<T>[]): Attempt<T[]> {
  const failure = attempts.find((each) => each.failure)?.failure;
  return failure ? { failure } : { value: attempts.map(({ value }) => value as T) };
}

export async function manifestsIn(
  tree: FileTree,
  files: readonly string[],
): Promise<Attempt<Manifest[]>> {
  const read = allOf(await Promise.all(files.map((file) => tree.manifests(file))));
  return read.failure ? read : { value: read.value.flat() };
}

interface Marks {
  /** For an object that names none. */
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
}

/** The object with what its deployer adds to its metadata. */
export function marked(object: RawObject, { namespace, labels, annotations }: Marks): RawObject {
  const added = (field: string, more: Labels | undefined): object | undefined =>
    more && { [field]: { ...mapAt(object.metadata, field), ...more } };
  return withMetadata(object, {
    namespace: isNamespaced(object) ? object.metadata.namespace || namespace : undefined,
    ...added("labels", labels),
    ...added("annotations", annotations),
  });
}
