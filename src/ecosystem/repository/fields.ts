// Reading fields that nothing has validated. A value of the wrong type counts as absent.
import { type Fields, type FieldSteps, isMap, mapsIn, valueAt } from "../../model/json.ts";
import { memoised } from "../../model/memoised.ts";
import type { ParsedDocument } from "../../model/renderer.ts";

const steps = new Map<string, readonly string[]>();

function at(value: unknown, field: string): unknown {
  return valueAt(
    value,
    memoised(steps, field, () => field.split(".")),
  );
}

/** A number counts too, since people write `version: 2`. */
export function textAt(value: unknown, field: string): string | undefined {
  const found = at(value, field);
  return typeof found === "number" || (typeof found === "string" && found) ? `${found}` : undefined;
}

export function isSet(value: unknown, field: string): boolean {
  return at(value, field) === true;
}

export function mapAt(value: unknown, field: string): Fields | undefined {
  const found = at(value, field);
  return isMap(found) ? found : undefined;
}

export function listAt(value: unknown, field: string): readonly unknown[] {
  const found = at(value, field);
  return Array.isArray(found) ? found : [];
}

export function mapsAt(value: unknown, field: string): Fields[] {
  return mapsIn(at(value, field));
}

export function mapDocuments(documents: readonly ParsedDocument[]): Fields[] {
  return documents.map(({ value }) => value).filter(isMap);
}

export function textsAt(value: unknown, field: string): string[] {
  return listAt(value, field).filter((each) => typeof each === "string");
}

/** The entries of a map, with numbers and flags as text. Any other value is empty. */
export function textsByKey(map: unknown): [string, string][] {
  return Object.entries(isMap(map) ? map : {}).map(([key, value]) => [
    key,
    typeof value === "object" ? "" : `${value as string}`,
  ]);
}

/** Maps are merged, and any other value of `over` wins. */
export function merged(under: Fields, over: Fields): Fields {
  const entries = Object.entries(over).map(([key, value]) => {
    const old = Object.hasOwn(under, key) ? under[key] : undefined;
    return [key, isMap(old) && isMap(value) ? merged(old, value) : value];
  });
  return { ...under, ...Object.fromEntries(entries) };
}

/** Each value that is neither a map nor a list. */
export function* scalarsOf(value: unknown, path: FieldSteps = []): Iterable<[FieldSteps, unknown]> {
  if (Array.isArray(value))
    for (const [index, each] of value.entries()) yield* scalarsOf(each, [...path, index]);
  else if (isMap(value))
    for (const [key, each] of Object.entries(value)) yield* scalarsOf(each, [...path, key]);
  else yield [path, value];
}

/** As `Source.locate` takes it. */
export function fieldAt(path: FieldSteps): string {
  return path.map((step) => `[${step}]`).join("");
}

/** A spec without the fields that say only when and how often it is applied. */
export function withoutTiming(spec: Fields = {}): Fields {
  const timing = /^(\w*[iI]nterval|timeout|dependsOn|wait|healthChecks|install|upgrade|rollback)$/;
  return Object.fromEntries(Object.entries(spec).filter(([field]) => !timing.test(field)));
}

/** With values that cannot be read, any other value may switch storage on, but for these. */
const harmlessValues = /^(image|tag|digest|env|envFrom|resources|ingress|route|podAnnotations)$/;

export function withoutHarmlessValues(values: unknown): unknown[] {
  return [...scalarsOf(values)].filter(
    ([path]) => path.at(-1) === "storage" || !path.some((step) => harmlessValues.test(`${step}`)),
  );
}
