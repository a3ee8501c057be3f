import { type Id, type Key, splitKey } from "./keys.ts";
import type { Kind, Kinds } from "./kinds.ts";
import type { KubeObject } from "./objects.ts";
import { isAssumed } from "./metadata.ts";

/**
 * How much of a kind, in one namespace, the input shows.
 * - `complete`: all of it was read.
 * - `shown`: some appears. That is enough to judge new and stuck objects, but not healthy ones.
 * - `unknown`: none appears, so nothing follows from an object's absence.
 */
export type Coverage = "complete" | "shown" | "unknown";

/** `absent` is certain (complete coverage, or deleted); `unlisted` is absence from a `shown` kind. */
export type Presence = "found" | "absent" | "unlisted" | "unknown";

/** A summary of one kind, which a view builds on first use and then keeps current. */
export interface Projection<K extends Kind, State> {
  readonly kind: K;
  empty(): State;
  /** `before` is undefined for a new object, `after` for a deleted one. */
  change(state: State, before: Kinds[K] | undefined, after: Kinds[K] | undefined, id: Id): void;
}

/** The reading half of a store: all that rules and findings need. */
export interface View {
  get<K extends Kind>(kind: K, id: Id): Kinds[K] | undefined;
  presence(kind: Kind, id: Id): Presence;
  coverage(kind: Kind, namespace?: string): Coverage;
  /** In the order of creation. Never call this once per object: define an index. */
  list<K extends Kind>(kind: K): Iterable<Kinds[K]>;
  /** In the same order as `list`. */
  ids(kind: Kind): Iterable<Id>;
  count(kind: Kind): number;
  project<K extends Kind, State>(projection: Projection<K, State>): State;
}

export function getByKey(view: Pick<View, "get">, key: Key = ""): KubeObject | undefined {
  const { kind, id } = splitKey(key);
  return view.get(kind, id);
}

/** Whether an object is known not to exist, as far as new and stuck objects are concerned. */
export function isMissing(view: View, kind: Kind, id: Id): boolean {
  const presence = view.presence(kind, id);
  return presence === "absent" || presence === "unlisted";
}

/** As `get`, but undefined for a placeholder: a plan assumes that it exists, and knows no more. */
export function getKnown<K extends Kind>(view: View, kind: K, id: Id): Kinds[K] | undefined {
  const object = view.get(kind, id);
  return object && !isAssumed(object) ? object : undefined;
}

/** As `list`, without the placeholders. */
export function listKnown<K extends Kind>(view: View, kind: K): Kinds[K][] {
  return [...view.list(kind)].filter((object) => !isAssumed(object));
}

export interface Index<T> {
  (view: View, value: string): T[];
  ids(view: View, value: string): Iterable<Id>;
  count(view: View, value: string): number;
}

/** Most values have one object, which then needs no set. */
type Entries = Map<string, Id | Set<Id>>;

function addId(entries: Entries, value: string, id: Id): void {
  const held = entries.get(value);
  if (held === undefined) entries.set(value, id);
  else if (typeof held !== "string") held.add(id);
  else if (held !== id) entries.set(value, new Set([held, id]));
}

function removeId(entries: Entries, value: string, id: Id): void {
  const held = entries.get(value);
  if (held === id) entries.delete(value);
  else if (typeof held === "object") held.delete(id);
}

/** Defines a look-up of a kind by the values that `valuesOf` gives. Call it once, at module level. */
export function index<K extends Kind>(
  kind: K,
  valuesOf: (object: Kinds[K]) => readonly string[],
): Index<Kinds[K]> {
  const projection: Projection<K, Entries> = {
    kind,
    empty: () => new Map(),
    change(entries, before, after, id) {
      const values = after ? valuesOf(after) : [];
      const earlier = before ? valuesOf(before) : [];
      for (const value of earlier) if (!values.includes(value)) removeId(entries, value, id);
      for (const value of values) if (!earlier.includes(value)) addId(entries, value, id);
    },
  };
  const ids = (view: View, value: string): Iterable<Id> => {
    const held = view.project(projection).get(value);
    return typeof held === "string" ? [held] : (held ?? []);
  };
  const count = (view: View, value: string): number => {
    const held = view.project(projection).get(value);
    return typeof held === "string" ? 1 : (held?.size ?? 0);
  };
  const find = (view: View, value: string): Kinds[K][] => {
    const found: Kinds[K][] = [];
    for (const id of ids(view, value)) found.push(view.get(kind, id) as Kinds[K]);
    return found;
  };
  return Object.assign(find, { ids, count });
}
