/**
 * Shared helpers that change and compare plain JSON as the server does its Go structs.
 *
 * Upstream: none, except that `difference` follows Semantic in
 * k8s.io/apimachinery/pkg/api/equality/semantic.go
 */
import type { ResourceRequirements } from "kubernetes-types/core/v1.d.ts";
import { type Fields, isMap } from "../../model/json.ts";
import { divideAwayFromZero, formatQuantity, parseQuantity } from "../../model/quantity.ts";
import { maybeSame } from "../../model/redaction/settings.ts";

/** Reads a field whose name may come from a user. */
export function own(object: object | undefined, name: string): unknown {
  return object && Object.hasOwn(object, name) ? (object as Fields)[name] : undefined;
}

/** Unchanged, it is the same reference. */
export function without<T extends object>(object: T, ...names: readonly string[]): T {
  if (!names.some((name) => name in object)) return object;
  return Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name))) as T;
}

/** Removes those of the named lists and maps that are empty. */
export function withoutEmpty<T extends object>(holder: T, ...names: (keyof T & string)[]): T {
  let result = holder;
  for (const name of names) {
    if (holder[name] && isZero(name, holder[name])) result = without(result, name);
  }
  return result;
}

/** The named fields, if they are set. */
export function only<T extends object>(object: T, names: readonly string[]): T {
  return Object.fromEntries(Object.entries(object).filter(([name]) => names.includes(name))) as T;
}

/** Sets a field, or removes it if the value is undefined. Unchanged, it is the same reference. */
export function withField<T extends object>(object: T, name: string, value: unknown): T {
  if (value === undefined) return without(object, name);
  return (object as Fields)[name] === value ? object : { ...object, [name]: value };
}

/** Fills the fields that are absent. Unchanged, it is the same reference. */
export function withDefaults<T extends object>(object: T, defaults: Fields): T {
  let result = object;
  for (const name in defaults) {
    if ((object as Fields)[name] === undefined) result = { ...result, [name]: defaults[name] };
  }
  return result;
}

/** Changes a field if it is there. Unchanged, it is the same reference. */
export function mapField<T extends object, K extends keyof T & string>(
  object: T,
  name: K,
  change: (value: NonNullable<T[K]>) => T[K],
): T {
  const value = object[name];
  return value === undefined || value === null ? object : withField(object, name, change(value));
}

/** As `mapField`, for the field at the end of a path. */
export function mapFieldAt<T extends object, V>(
  object: T,
  [name = "", ...rest]: readonly string[],
  change: (value: V) => V,
): T {
  return mapField(object as Fields, name, (value) =>
    rest.length > 0 ? mapFieldAt(value, rest, change) : change(value as V),
  ) as T;
}

/** Changes the items of a list if it is there. Unchanged, it is the same reference. */
export function mapItems<T extends object, K extends keyof T & string>(
  object: T,
  name: K,
  change: (item: Item<T[K]>, i: number) => Item<T[K]>,
): T {
  const items = object[name] as readonly Item<T[K]>[] | undefined;
  const changed = items?.map(change);
  return changed?.some((item, i) => item !== items?.[i]) ? { ...object, [name]: changed } : object;
}

type Item<List> = NonNullable<List> extends readonly (infer Each)[] ? Each : never;

/** Maps from resource names to quantities. */
const resourceLists: ReadonlySet<string> = new Set(["requests", "limits", "capacity", "overhead"]);
const quantities: ReadonlySet<string> = new Set(["sizeLimit", "divisor"]);
/** Maps whose keys are the user's, and whose empty values are values. */
const maps: ReadonlySet<string> = new Set([
  ...resourceLists,
  "labels",
  "annotations",
  "matchLabels",
  "nodeSelector",
  "parameters",
  "options",
  "volumeAttributes",
]);

function isZero(name: string, value: unknown): boolean {
  if (!value) return true;
  if (Array.isArray(value)) return value.length === 0;
  return maps.has(name) && Object.keys(value).length === 0;
}

/**
 * Leaves out `""`, `0`, `false` and empty lists and maps, which the server does not store. `kept`
 * names the fields for which it tells such a value from none. Unchanged, it is the same reference.
 */
export function withoutZeros<T>(value: T, kept?: ReadonlySet<string>): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => withoutZeros(item, kept));
    return items.some((item, i) => item !== value[i]) ? (items as T) : value;
  }
  let result = value;
  for (const name in value) {
    const field = value[name];
    if (kept?.has(name) || (typeof field === "string" && field !== "")) continue;
    if (isZero(name, field)) result = without(result, name);
    else if (!maps.has(name)) result = withField(result, name, withoutZeros(field, kept));
  }
  return result;
}

export function nanosOf(quantity: string | undefined): bigint {
  return parseQuantity(quantity ?? "0")?.nanos ?? 0n;
}

const MILLI = 1_000_000n;
/** Whole numbers that no larger unit divides. Nearly every real size is one. */
const alreadyCanonical = /^[1-9]\d{0,2}(?:[KMGT]i|[kMGT])$/;

export function canonicalQuantity(text: string): string {
  const quantity = alreadyCanonical.test(text) ? undefined : parseQuantity(text);
  if (!quantity) return text;
  const { nanos, format } = quantity;
  return formatQuantity({ nanos: divideAwayFromZero(nanos, MILLI) * MILLI, format });
}

/** Resources as the server stores them: rounded up to thousandths, in their shortest spelling. */
export function canonicalResources(list: Record<string, string>): Record<string, string> {
  let result = list;
  for (const name in list) result = withField(result, name, canonicalQuantity(list[name] ?? ""));
  return result;
}

export function canonicalRequirements<T extends ResourceRequirements>(resources: T): T {
  const written = withoutEmpty(resources, "requests", "limits");
  return mapFieldAt(
    mapFieldAt(written, ["requests"], canonicalResources),
    ["limits"],
    canonicalResources,
  );
}

interface Comparison {
  /** A field that either side lacks, or has as zero, is not a difference: the server may have filled it in. */
  readonly sharedOnly?: boolean;
}

function childPath(path: string, name: string): string {
  if (/[^\w-]/.test(name)) return `${path}[${name}]`;
  return path ? `${path}.${name}` : name;
}

function isEmpty(name: string, value: unknown): boolean {
  return value === undefined || (typeof value === "object" && isZero(name, value));
}

function differenceIn(a: Fields, b: Fields, path: string, how: Comparison): string | undefined {
  const isResourceList = resourceLists.has(path.slice(path.lastIndexOf(".") + 1));
  for (const name of new Set([...Object.keys(a), ...Object.keys(b)])) {
    const [left, right] = [own(a, name), own(b, name)];
    if (left === right || (isEmpty(name, left) && isEmpty(name, right))) continue;
    if (how.sharedOnly && (!left || !right)) continue;
    if ((isResourceList || quantities.has(name)) && isSameQuantity(left, right)) continue;
    const found = difference(left, right, childPath(path, name), how);
    if (found !== undefined) return found;
  }
  return undefined;
}

function isSameQuantity(a: unknown, b: unknown): boolean {
  const [left, right] = [a, b].map((each) => parseQuantity(String(each))?.nanos);
  return left !== undefined && left === right;
}

/**
 * The path of the first field in which two values differ, as the server compares them: quantities
 * by value, and an empty list or map like none. It never holds a value, so it is safe to print.
 */
export function difference(
  a: unknown,
  b: unknown,
  path: string,
  how: Comparison = {},
): string | undefined {
  if (a === b || maybeSame(a, b)) return undefined;
  if (isMap(a) && isMap(b)) return differenceIn(a, b, path, how);
  if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return path;
  for (const [i, item] of a.entries()) {
    const found = difference(item, b[i], `${path}[${i}]`, how);
    if (found !== undefined) return found;
  }
  return undefined;
}

export function isSame(a: unknown, b: unknown): boolean {
  return difference(a, b, "") === undefined;
}
