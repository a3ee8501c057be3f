// The recipes of one root in one revision. Each is made, and rendered, only once for the same inputs.
import { isDeepStrictEqual } from "node:util";
import { addToGroup } from "../../model/groups.ts";
import { isMap } from "../../model/json.ts";
import { groupOf } from "../../model/kinds.ts";
import { memoised } from "../../model/memoised.ts";
import type { RawObject } from "../../model/objects.ts";
import type { Attempt, FileTree } from "../../model/renderer.ts";
import { type Manifest, withoutUid } from "../../model/source.ts";
import { mentionsApps } from "../mentions.ts";
import {
  type App,
  type AppKind,
  appKindOf,
  type Contents,
  fixedRecipe,
  marked,
  type Recipe,
  type Revision,
  withGaps,
} from "./app.ts";
import { applicationSetRecipe } from "./argocd/application-set.ts";
import { applicationRecipe } from "./argocd/application.ts";
import { ARGO_NAMESPACE } from "./argocd/sources.ts";
import { normalized } from "./argocd/templates.ts";
import { chartRecipe, filesRecipe, kustomizeRecipe } from "./build.ts";
import { otherValuesFiles } from "./chart-gaps.ts";
import { helmReleaseRecipe } from "./flux/helm-release.ts";
import { kustomizationRecipe } from "./flux/kustomization.ts";
import { BOOTSTRAP } from "./flux/sources.ts";
import { readable } from "./flux/variables.ts";
import { basename } from "./paths.ts";
import type { EntryPoint } from "./roots/roots.ts";
import { type Written, writtenSource } from "./roots/written.ts";
import { isSecretOrItsMaker, secretNamesOf } from "./secrets.ts";

const recipesByKind: Readonly<
  Record<AppKind, (resource: Manifest, revision: Revision) => Promise<Recipe>>
> = {
  Kustomization: kustomizationRecipe,
  HelmRelease: helmReleaseRecipe,
  Application: applicationRecipe,
  ApplicationSet: applicationSetRecipe,
};

async function entryRecipe(entry: EntryPoint, revision: Revision): Promise<Recipe> {
  const [{ tree }, { path }] = [revision, entry];
  if (entry.kind === "bootstrap") return fixedRecipe({ objects: [entry.resource] });
  if (entry.kind === "file") return filesRecipe(tree, [path]);
  if (entry.kind === "kustomization") return kustomizeRecipe({ tree, path }, revision);
  const releaseName = normalized(basename(path)) || "root";
  const chart = { kind: "tree", tree, path } as const;
  const recipe = await chartRecipe({ chart, releaseName, namespace: ARGO_NAMESPACE }, revision);
  return withGaps(recipe, await otherValuesFiles(tree, path));
}

const holdsApps = new WeakMap<Recipe, boolean>();

export function mayHoldApps(recipe: Recipe): boolean {
  return memoised(holdsApps, recipe, () => recipe.isOpaque || mentionsApps(recipe.text));
}

function isReadByApps(object: RawObject): boolean {
  return (
    object.kind === "ConfigMap" ||
    isSecretOrItsMaker(object) ||
    groupOf(object.apiVersion).endsWith("fluxcd.io") ||
    !!appKindOf(object)
  );
}

const usualNamespaces = new Map([
  ["Kustomization", BOOTSTRAP],
  ["Application", ARGO_NAMESPACE],
  ["ApplicationSet", ARGO_NAMESPACE],
]);

/** What apps refer to needs a namespace. An app that names none goes to its deployer's. */
function withNamespace(manifest: Manifest): Manifest {
  const { object } = manifest;
  if (object.metadata.namespace || !isReadByApps(object)) return manifest;
  return {
    ...manifest,
    object: marked(object, { namespace: usualNamespaces.get(object.kind) ?? "default" }),
  };
}

function placeOf(
  cluster: string | undefined,
  { kind, metadata }: Pick<RawObject, "kind" | "metadata">,
): string {
  return `${cluster ?? ""} ${kind} ${metadata.namespace} ${metadata.name}`;
}

type LookUp = "find" | "secretsNamed" | "allOfKind";

/** Tells whether a look-up would still give the same. */
type Check = () => boolean;

interface Made {
  readonly recipe: Promise<Recipe>;
  readonly checks: readonly Check[];
}

/** An object is first found as it is written, and then with its deployer's labels, which no recipe reads. */
function readByRecipes({ object, variables }: Manifest): unknown {
  const metadata = { ...object.metadata, labels: undefined };
  return [{ ...object, metadata }, isMap(variables) && variables];
}

function isSameToRecipes(one: Manifest, other: Manifest): boolean {
  return one === other || isDeepStrictEqual(readByRecipes(one), readByRecipes(other));
}

/** Gives what `lookUp` finds, and adds a check of that. */
function checked(lookUp: () => Manifest[], checks: Check[]): Manifest[] {
  let last = lookUp();
  checks.push(() => {
    const now = lookUp();
    const isSame =
      now.length === last.length &&
      now.every((each, at) => isSameToRecipes(each, last[at] as Manifest));
    // The same references compare at once the next time.
    if (isSame) last = now;
    return isSame;
  });
  return last;
}

export class Recipes {
  readonly tree: FileTree;
  /** The names of the ConfigMaps and Secrets that apps have asked for. */
  readonly wanted = new Set<string>();
  readonly #folder: string;
  readonly #written: Written;
  readonly #revision: Omit<Revision, LookUp>;
  /** What the last walk found. */
  #found = new Map<string, Manifest>();
  /** Its Secrets and their makers, by each name that they have or give. */
  #secrets: Map<string, Manifest[]> | undefined;
  /** Those of the present walk. */
  #checks: (readonly Check[])[] = [];
  readonly #made = new Map<EntryPoint | string, Made>();
  readonly #texts = new WeakMap<Manifest, string>();
  readonly #results = new Map<Recipe, Promise<Attempt<Contents>>>();

  /** `folder` is the root's. */
  constructor(folder: string, written: Written, revision: Omit<Revision, LookUp | "tree">) {
    this.tree = written.tree;
    this.#folder = folder;
    this.#written = written;
    this.#revision = { ...revision, tree: written.tree };
  }

  /** Starts a walk. */
  begin(): void {
    this.#checks = [];
  }

  /** Ends a walk. Tells whether its recipes stay the same with what it has found. */
  settle(apps: Iterable<App>): boolean {
    this.#found = new Map();
    this.#secrets = undefined;
    for (const { objects, destination } of apps)
      for (const each of objects.filter(({ object }) => isReadByApps(object)).map(readable))
        this.#found.set(placeOf(destination, each.object), each);
    return this.#checks.flat().every((check) => check());
  }

  /** What an app deploys takes the place of what was applied by hand. */
  deployedVersionOf(byHand: Manifest): Manifest {
    const checks: Check[] = [];
    this.#checks.push(checks);
    return (
      checked(() => [this.#found.get(placeOf(undefined, byHand.object)) ?? byHand], checks)[0] ??
      byHand
    );
  }

  ofEntry(entry: EntryPoint): Promise<Recipe> {
    return this.#recipe(entry, undefined, (revision) => entryRecipe(entry, revision));
  }

  /** `cluster` is the one that the resource lies in. */
  ofApp(resource: Manifest, cluster: string | undefined): Promise<Recipe> {
    const make = recipesByKind[appKindOf(resource.object) as AppKind];
    const text = memoised(this.#texts, resource, () => JSON.stringify(readByRecipes(resource)));
    return this.#recipe(`${cluster} ${text}`, cluster, (revision) => make(resource, revision));
  }

  render(recipe: Recipe): Promise<Attempt<Contents>> {
    return memoised(this.#results, recipe, async () => {
      const { value, failure } = await recipe.render();
      if (failure) return { failure };
      return { value: { ...value, objects: value.objects.map(withoutUid).map(withNamespace) } };
    });
  }

  #recipe(
    of: EntryPoint | string,
    cluster: string | undefined,
    make: (revision: Revision) => Promise<Recipe>,
  ): Promise<Recipe> {
    let made = this.#made.get(of);
    if (!made?.checks.every((check) => check())) {
      const checks: Check[] = [];
      made = { recipe: make(this.#revisionIn(cluster, checks)), checks };
      this.#made.set(of, made);
    }
    this.#checks.push(made.checks);
    return made.recipe;
  }

  #secretsNamed(name: string): Manifest[] {
    if (!this.#secrets) {
      this.#secrets = new Map();
      for (const each of [...this.#found.values()].filter(({ object }) =>
        isSecretOrItsMaker(object),
      ))
        for (const given of secretNamesOf(each.object)) addToGroup(this.#secrets, given, each);
    }
    return this.#secrets.get(name) ?? [];
  }

  #revisionIn(cluster: string | undefined, checks: Check[]): Revision {
    return {
      ...this.#revision,
      find: (kind, namespace, name) => {
        if (kind === "ConfigMap" || kind === "Secret") this.wanted.add(name);
        const find = (): Manifest | undefined =>
          this.#found.get(placeOf(cluster, { kind, metadata: { namespace, name } })) ??
          writtenSource(this.#written.sources, kind, namespace, name, this.#folder);
        return checked(() => [find() ?? []].flat(), checks)[0];
      },
      secretsNamed: (name) => checked(() => this.#secretsNamed(name), checks),
      allOfKind: (kind) =>
        checked(
          () => [...this.#found.values()].filter(({ object }) => kind.test(object.kind)),
          checks,
        ),
    };
  }
}
