export type Fields = Readonly<Record<string, unknown>>;

/** The keys and indexes that lead to a field. */
export type FieldSteps = readonly (string | number)[];

export function isMap(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The maps among the items of a list. None for any other value. */
export function mapsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isMap) : [];
}

export function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((each, key) => (each as Fields | undefined)?.[key], value);
}

/** Undefined if the text is not JSON. The parser's message is dropped: it may quote a secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A map's entries in the order of their keys, so that equal maps give equal text. */
export function sortedEntries<T>(map: Readonly<Record<string, T>>): [string, T][] {
  return Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
}
