// Entries that hold the same app, or lead to different versions of one app or claim, cannot be meant for one cluster.
import { isDeepStrictEqual } from "node:util";
import { groupBy, grouped } from "../../../model/groups.ts";
import { fileKey, keyOf } from "../../../model/keys.ts";
import type { RawObject } from "../../../model/objects.ts";
import { concernsStorage } from "../affected.ts";
import { type App, appKindOf } from "../app.ts";
import { scalarsOf } from "../fields.ts";
import { joined } from "../paths.ts";
import type { Deployed } from "../walk.ts";
import { type EntryPoint, folderOfEntry, type Root, type RootPair } from "./roots.ts";

const entryOf = (app: App): App => (app.parent ? entryOf(app.parent) : app);

function rivalsIn({ apps }: Deployed, isCompared: (app: App) => boolean): string[] {
  const all = [...apps.values()]
    .filter(isCompared)
    .flatMap((app) =>
      app.objects
        .filter(({ object }) => appKindOf(object) || concernsStorage(object))
        .map(({ object }) => ({ object, app, entry: entryOf(app).id })),
    );
  // An app may well deploy its own version of what was applied by hand.
  const groups = grouped(
    all,
    ({ object, app }) => `${!app.resource} ${app.destination} ${keyOf(object)}`,
  );
  const rivals = groups.filter(([first, ...others]) =>
    others.some(
      ({ object, app, entry }) =>
        entry !== first.entry &&
        (!app.resource || !isDeepStrictEqual(object.spec, first.object.spec)),
    ),
  );
  return rivals.flat().map(({ entry }) => entry);
}

/** Without those that a template fills in. */
function pathsIn({ spec }: RawObject): string[] {
  return [...scalarsOf(spec)].flatMap(([steps, value]) =>
    steps.at(-1) === "path" && !String(value).includes("{{") ? joined(String(value)) : [],
  );
}

/** An app that is applied by hand gives way to a deployed one of its name, unless the two deploy other folders. */
function namesakesIn({ apps }: Deployed): string[] {
  const written = [...apps.values()].flatMap((app) =>
    app.objects.filter(({ object }) => appKindOf(object)).map(({ object }) => ({ object, app })),
  );
  const byKey = groupBy(written, ({ object }) => keyOf(object));
  return written.flatMap(({ object, app }) => {
    const paths = app.resource ? [] : pathsIn(object);
    if (paths.length === 0) return [];
    return (byKey.get(keyOf(object)) ?? [])
      .filter((other) => entryOf(other.app) !== app && other.app.destination === undefined)
      .filter((other) => {
        const own = pathsIn(other.object);
        return own.length > 0 && !own.some((path) => paths.includes(path));
      })
      .flatMap((other) => [app.id, entryOf(other.app).id]);
  });
}

/** The ids of such entries. If the change itself makes two apps deploy one claim, that is for the plan to judge. */
export function rivalEntries(head: Deployed, base: Deployed | undefined): string[] {
  return [
    ...rivalsIn(base ?? head, () => true),
    ...rivalsIn(head, ({ resource }) => !resource),
    ...namesakesIn(base ?? head),
  ];
}

/** A root for each folder of rivals, or for each rival if they share one. Entries in none of those folders are in every root. */
export function splitRoots([head, base]: RootPair, ids: readonly string[]): RootPair[] {
  const rivals = [...head.entries, ...base.entries].filter(({ path }) =>
    ids.includes(fileKey(path)),
  );
  const nameOf =
    new Set(rivals.map(folderOfEntry)).size > 1
      ? folderOfEntry
      : ({ path }: EntryPoint): string => path;
  const names = [...new Set(rivals.map(nameOf))].sort();
  const part = ({ entries }: Root, name: string): Root => ({
    name,
    entries: entries.filter((entry) => nameOf(entry) === name || !names.includes(nameOf(entry))),
  });
  return names.map((name) => [part(head, name), part(base, name)]);
}
