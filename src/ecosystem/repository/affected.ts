// Which apps a change can affect, or be affected by. No other needs to be rendered.
import { keyOf } from "../../model/keys.ts";
import { isCrd, isNamespaced, kindOf } from "../../model/kinds.ts";
import type { RawObject } from "../../model/objects.ts";
import { type App, appKindOf } from "./app.ts";
import { readable } from "./flux/variables.ts";
import type { Deployed } from "./walk.ts";

/** What a claim in any namespace may depend on. */
const sharedKind =
  /\bkind\W{1,6}(StorageClass|PersistentVolume|CSIDriver|CSINode|Node|Volume(Snapshot|Attributes)(Class|Content))\b|\bargocd-cm\b/;
const storageText = /claim|storage|persist|pvc|"ephemeral"|"csi"/i;

export function concernsStorage(object: RawObject): boolean {
  if (/^(ResourceQuota|LimitRange)$/.test(object.kind)) return true;
  if (
    appKindOf(object) ||
    /^(ConfigMap|Secret|(Cluster)?Role|CustomResourceDefinition)$/.test(object.kind)
  )
    return false;
  const { metadata: _metadata, ...rest } = object;
  return storageText.test(JSON.stringify(rest));
}

export function isChanged(id: string, base: Deployed, head: Deployed): boolean {
  return base.apps.get(id)?.hash !== head.apps.get(id)?.hash;
}

interface Reach {
  /** The change touches something that is shared, or deletes what others lie in. */
  readonly isEverywhere: boolean;
  /** Where the changed apps have storage. */
  readonly namespaces: ReadonlySet<string>;
}

function reachOf(base: Deployed, head: Deployed): Reach {
  const [before, after] = [base, head].map(({ apps }) => {
    const changed = [...apps.values()].filter(({ id }) => isChanged(id, base, head));
    const objects = changed.flatMap((app) => app.objects).map((each) => readable(each).object);
    return new Map(objects.map((object) => [keyOf(object), object]));
  }) as [Map<string, RawObject>, Map<string, RawObject>];
  const namespaces = new Set<string>();
  let isEverywhere = false;
  for (const [own, other] of [
    [before, after],
    [after, before],
  ] as const) {
    for (const [key, object] of own) {
      const isContainer = object.kind === "Namespace" || isCrd(object);
      const isShared = !isContainer && !isNamespaced(object) && kindOf(object) !== "Other";
      if (isContainer && own === before && !other.has(key)) isEverywhere = true;
      if (isShared && JSON.stringify(object) !== JSON.stringify(other.get(key)))
        isEverywhere = true;
      if (isShared || concernsStorage(object))
        namespaces.add(object.metadata.namespace ?? "default");
    }
  }
  return { isEverywhere, namespaces };
}

/** Whether an app may deploy something shared, or anything at all to one of the namespaces. */
async function mayMatter({ recipe }: App, { isEverywhere, namespaces }: Reach): Promise<boolean> {
  if (isEverywhere || namespaces.size === 0) return isEverywhere;
  const mayReach = (text: string): boolean =>
    sharedKind.test(text) ||
    [...text.matchAll(/namespace\w*\W{1,6}([-\w]+)/gi)].some(([, name = ""]) =>
      namespaces.has(name),
    );
  // A variable or a value may give an object its namespace, under any name.
  const settings = recipe.settings.match(/[a-z\d][-a-z\d]*/g) ?? [];
  if (settings.some((word) => namespaces.has(word)) || mayReach(recipe.text)) return true;
  const remote = recipe.remoteText ? await recipe.remoteText() : "";
  return remote === undefined || mayReach(remote);
}

function notYetRendered(sides: readonly Deployed[]): App[] {
  return sides.flatMap(({ apps }) => [...apps.values()].filter(({ result }) => !result));
}

/** The apps not yet rendered that may hold a ConfigMap or a Secret that another app asks for. */
export function providers(sides: readonly Deployed[]): string[] {
  const wanted = sides.flatMap((side) => [...side.wanted]);
  const mayProvide = ({ recipe }: App): boolean =>
    /ConfigMap|Secret/i.test(recipe.text) && wanted.some((name) => recipe.text.includes(name));
  return wanted.length > 0
    ? notYetRendered(sides)
        .filter(mayProvide)
        .map(({ id }) => id)
    : [];
}

/** First the apps that change. Once those are rendered, the ones that may share storage with them. */
export async function affected(base: Deployed, head: Deployed): Promise<string[]> {
  const rest = notYetRendered([base, head]);
  const changed = rest.filter(({ id }) => isChanged(id, base, head));
  if (changed.length > 0) return changed.map(({ id }) => id);
  const [reach, others] = [reachOf(base, head), notYetRendered([head])];
  const matters = await Promise.all(others.map((app) => mayMatter(app, reach)));
  return others.filter((_, index) => matters[index]).map(({ id }) => id);
}
