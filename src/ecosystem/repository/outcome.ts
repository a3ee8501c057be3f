// What a cluster gets of an app, which is not always what the app renders.
import { keyOf } from "../../model/keys.ts";
import type { RawObject } from "../../model/objects.ts";
import type { Attempt } from "../../model/renderer.ts";
import type { App, Contents, Gap } from "./app.ts";
import { isSet } from "./fields.ts";

/** The objects that the cluster gets, and whether they stay as they were. */
export function outcomeOf(
  resource: RawObject | undefined,
  result: Attempt<Contents> | undefined,
  was: App | undefined,
): Pick<App, "objects" | "isFrozen"> {
  const objects = result?.value?.objects ?? [];
  // A Kustomization may see its new files before it sees that it is suspended.
  const isSuspended =
    isSet(resource, "spec.suspend") &&
    (resource?.kind === "HelmRelease" || isSet(was?.resource?.object, "spec.suspend"));
  const [before, after] = [was?.result?.value?.gaps ?? [], result?.value?.gaps ?? []];
  const lacking = (gaps: readonly Gap[]): string => gaps.flatMap(({ lacks }) => lacks ?? []).join();
  if (was && (isSuspended || result?.failure || lacking(before) !== lacking(after)))
    return { objects: was.objects, isFrozen: true };
  const fatal = (gaps: readonly Gap[]): number => gaps.filter(({ isFatal }) => isFatal).length;
  if (!was || fatal(after) <= fatal(before)) return { objects, isFrozen: false };
  const keys = new Set(objects.map(({ object }) => keyOf(object)));
  return {
    objects: [...objects, ...was.objects.filter(({ object }) => !keys.has(keyOf(object)))],
    isFrozen: false,
  };
}
