// Follows one root in one revision, from each app to the apps that it deploys.
import { isDeepStrictEqual } from "node:util";
import { addToGroup } from "../../model/groups.ts";
import { fileKey, keyOf } from "../../model/keys.ts";
import type { RawObject } from "../../model/objects.ts";
import type { Manifest } from "../../model/source.ts";
import { type App, appKindOf, appName, failed, failedRecipe } from "./app.ts";
import { isSet, textAt } from "./fields.ts";
import { readable } from "./flux/variables.ts";
import { outcomeOf } from "./outcome.ts";
import { mayHoldApps, Recipes } from "./recipes.ts";
import type { EntryPoint, Root } from "./roots/roots.ts";

const MAX_DEPTH = 20;
const MAX_APPS = 5000;

/** What a root deploys in one revision. */
export interface Deployed {
  /** By id, each after the app that deploys it. */
  readonly apps: ReadonlyMap<string, App>;
  /** For each app's id, those of the apps that it deploys. They may form loops. */
  readonly childIds: ReadonlyMap<string, readonly string[]>;
  /** The names of ConfigMaps and Secrets that apps asked for. */
  readonly wanted: ReadonlySet<string>;
  /** No app would be rendered differently with the sources and ConfigMaps that this walk found. */
  readonly isSettled: boolean;
}

/** The cluster that an app deploys to, if that is not the one that it is in. */
function destinationOf(resource: RawObject): string | undefined {
  const [name, server] = ["name", "server"].map((each) =>
    textAt(resource, `spec.destination.${each}`),
  );
  if (name === "in-cluster" || /^https:\/\/kubernetes\.default\.svc\b/.test(server ?? ""))
    return undefined;
  const config = ["secretRef", "configMapRef"].map((each) =>
    textAt(resource, `spec.kubeConfig.${each}.name`),
  );
  return name ?? server?.replace(/\/\/[^/]*@/, "//").replace(/\/$/, "") ?? config.find(Boolean);
}

interface Child {
  readonly resource: Manifest;
  readonly parent: App;
}

const { failure: RUNAWAY } = failed(
  "refused",
  `it is one of more than ${MAX_APPS} apps, or more than ${MAX_DEPTH} deep, so they probably form a loop`,
  "make sure that no app deploys the folder that it is in",
);

/** Two apps that define a third in different ways take turns, so each way gets an id of its own. */
function idOf({ resource, parent }: Child, seen: ReadonlyMap<string, Child>): string {
  const id = `${parent.destination ?? ""} ${keyOf(resource.object)}`;
  const first = seen.get(id);
  const isRival =
    first?.parent.resource &&
    parent.resource &&
    ![parent.id, ...parent.lineage].includes(id) &&
    !isDeepStrictEqual(first.resource.object.spec, resource.object.spec);
  return isRival ? `${id} from ${parent.key}` : id;
}

/**
 * Renders the apps that may hold others, and those that are needed. `base` is the revision before.
 *
 * An app may read a source or a ConfigMap that any other app deploys, even one below it. So `recipes`
 * looks them up in what the last walk found, and walks are repeated until that makes no difference.
 */
export async function walk(
  root: Root,
  recipes: Recipes,
  isNeeded: (id: string) => boolean,
  base?: Deployed,
): Promise<Deployed> {
  const apps = new Map<string, App>();
  const childIds = new Map<string, string[]>();
  const seen = new Map<string, Child>();

  async function visitEntry(entry: EntryPoint): Promise<App> {
    const [id, name] = [fileKey(entry.path), recipes.tree.nameOf(entry.path)];
    const recipe = await recipes.ofEntry(entry);
    const result = await recipes.render(recipe);
    const place = { resource: undefined, parent: undefined, lineage: [], destination: undefined };
    const outcome = outcomeOf(undefined, result, base?.apps.get(id));
    return {
      id,
      key: fileKey(name),
      name,
      ...place,
      recipe,
      hash: recipe.hash,
      result,
      ...outcome,
    };
  }

  async function visit([id, { resource, parent }]: readonly [string, Child]): Promise<App> {
    const { object } = resource;
    const lineage = parent.resource ? [parent.id, ...parent.lineage] : [];
    const isRunaway = seen.size > MAX_APPS || lineage.length > MAX_DEPTH;
    const recipe = isRunaway
      ? failedRecipe(RUNAWAY, id)
      : await recipes.ofApp(resource, parent.destination);
    const result = isNeeded(id) || mayHoldApps(recipe) ? await recipes.render(recipe) : undefined;
    const destination = destinationOf(object) ?? parent.destination;
    const hash = JSON.stringify([recipe.hash, lineage, destination, isSet(object, "spec.suspend")]);
    const place = { resource, parent, lineage, destination };
    const outcome = outcomeOf(object, result, base?.apps.get(id));
    return {
      id,
      key: keyOf(object),
      name: appName(object),
      ...place,
      recipe,
      hash,
      result,
      ...outcome,
    };
  }

  recipes.begin();
  let level = await Promise.all(root.entries.map(visitEntry));
  while (level.length > 0) {
    const next = new Map<string, Child>();
    for (const parent of level) {
      apps.set(parent.id, parent);
      for (const own of parent.objects.filter(({ object }) => appKindOf(object)).map(readable)) {
        const child = { resource: parent.resource ? own : recipes.deployedVersionOf(own), parent };
        const id = idOf(child, seen);
        addToGroup(childIds, parent.id, id);
        if (seen.has(id)) continue;
        seen.set(id, child);
        next.set(id, child);
      }
    }
    level = await Promise.all([...next].map(visit));
  }
  return { apps, childIds, wanted: recipes.wanted, isSettled: recipes.settle(apps.values()) };
}
