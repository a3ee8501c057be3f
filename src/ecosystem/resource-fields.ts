// Walks and compares the fields of a resource whose schema is not known.
import { isMap } from "../model/json.ts";
import type { RawObject } from "../model/objects.ts";
import { listed } from "../model/text.ts";

/** A field that has a plain value. */
export interface Leaf {
  /** As `Source.locate` takes it. */
  readonly field: string;
  readonly value: unknown;
}

/** By path. An item of a list goes by its name, if it has one, so that its position does not matter. */
export type Leaves = ReadonlyMap<string, Leaf>;

export const NO_FIELDS: Leaves = new Map();

function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z]{2})/g, "$1$3 $2$4")
    .replace(/[-_.]/g, " ")
    .toLowerCase();
}

export interface Place {
  readonly path: string;
  readonly field: string;
  /** The name of the field, or of the list that it is an item of. */
  readonly words: string;
  readonly value: unknown;
}

export function childrenOf({ path, field, words, value }: Place): Place[] {
  if (Array.isArray(value)) {
    const names = value.map((item) => (isMap(item) ? (item.mountPath ?? item.name) : undefined));
    const isNamed = new Set(names.filter((name) => typeof name === "string")).size === value.length;
    return value.map((item, at) => ({
      path: `${path}[${isNamed ? (names[at] as string) : at}]`,
      field: `${field}[${at}]`,
      words,
      value: item,
    }));
  }
  return Object.entries(isMap(value) ? value : {}).map(([name, inner]) => {
    const step = /[.[\]]/.test(name) ? `[${name}]` : `${path && "."}${name}`;
    return { path: path + step, field: field + step, words: wordsOf(name), value: inner };
  });
}

export function leavesOf(places: readonly Place[]): Leaves {
  const leaves = new Map<string, Leaf>();
  const add = (place: Place): void => {
    // A claim template's labels change with every release of a chart.
    if (place.words === "labels") return;
    const children = childrenOf(place);
    if (children.length === 0) leaves.set(place.path, place);
    children.forEach(add);
  };
  places.forEach(add);
  return leaves;
}

export function rootOf(object: RawObject): Place {
  const { apiVersion: _version, kind: _kind, metadata: _meta, status: _status, ...value } = object;
  return { path: "", field: "", words: "", value };
}

function placesAt(object: RawObject, matches: (field: string) => boolean): Place[] {
  const below = (place: Place): Place[] =>
    childrenOf(place).flatMap((each) => (matches(each.field) ? [each] : below(each)));
  return below(rootOf(object));
}

/** The fields whose whole name, such as `spec.valuesFrom[0]`, matches. */
export function fieldsAt(object: RawObject, names: RegExp): Leaf[] {
  return placesAt(object, (field) => names.test(field));
}

/** The named fields of an object's spec, whole. */
export function specFields(object: RawObject, names: RegExp): Leaves {
  const matches = (field: string): boolean =>
    field.startsWith("spec.") && names.test(field.slice("spec.".length));
  return leavesOf(placesAt(object, matches));
}

/** `spec.storage.size and spec.replicas`, without the details of a list's item. */
export function fieldList(fields: readonly string[]): string {
  return listed([...new Set(fields.map((field) => field.replace(/(\[\d+\]).*/, "$1")))]);
}

/** The fields that differ: those of `after` first. */
export function changedFields(before: Leaves, after: Leaves): string[] {
  const differing = (one: Leaves, other: Leaves): string[] =>
    [...one]
      .filter(
        ([path, { value }]) => JSON.stringify(other.get(path)?.value) !== JSON.stringify(value),
      )
      .map(([, { field }]) => field);
  return [...new Set([...differing(after, before), ...differing(before, after)])];
}
