import { isMap, parseJson } from "../../model/json.ts";
import type { Key } from "../../model/keys.ts";
import { annotationOf } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { RawObject } from "../../model/objects.ts";
import type { PlanObjects } from "../input/inputs.ts";

/** What kubectl last applied has none of the defaults that the server added since. */
function asApplied(stored: RawObject): RawObject {
  const applied = parseJson(annotationOf(stored, annotation.lastApplied) ?? "");
  return isMap(applied) ? { ...applied, ...typeAndMetadata(stored) } : stored;
}

function typeAndMetadata({ apiVersion, kind, metadata }: RawObject): RawObject {
  return { apiVersion, kind, metadata };
}

function showsFields(object: RawObject): boolean {
  return Object.keys(object).some((name) => !/^(apiVersion|kind|metadata|status)$/.test(name));
}

/**
 * An object before the change, with all its fields, of which the store may keep few. It comes from
 * the previous manifests, else from the state. A dump leaves most fields out, so it gives none.
 */
export function earlierVersion(key: Key, objects: PlanObjects): RawObject | undefined {
  const written = objects.byKey.previous.get(key);
  if (written || objects.dumps.length > 0) return written;
  const stored = objects.storedManifest(key)?.object;
  const known = stored && asApplied(stored);
  return known && showsFields(known) ? known : undefined;
}
