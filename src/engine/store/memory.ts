import type { Clock } from "../../model/clock.ts";
import { sha256 } from "../../model/digest.ts";
import {
  type Id,
  idOf,
  type Key,
  keyFor,
  keyOf,
  namespaceOfId,
  withoutGroup,
} from "../../model/keys.ts";
import { is, type Kind, kindOf, type Kinds } from "../../model/kinds.ts";
import { withFields, isDeleting, timestamp, withMetadata } from "../../model/metadata.ts";
import type { KubeObject, Metadata } from "../../model/objects.ts";
import { isFinished } from "../../model/storage.ts";
import type { Coverage, Presence, Projection } from "../../model/view.ts";
import { type DeleteOptions, type Store, StoreError, type StoreEvent } from "./store.ts";

export interface MemoryStoreOptions {
  readonly clock: Clock;
  /** How much of the real cluster the store holds. By default, all of it. */
  readonly coverage?: (kind: Kind, namespace: string | undefined) => Coverage;
  /** Sees each object that `create` is given. It returns what to store, or throws `Refused`. */
  readonly admit?: (object: KubeObject) => KubeObject;
}

interface Table {
  readonly objects: Map<Id, KubeObject>;
  readonly projections: Map<Projection<Kind, unknown>, unknown>;
}

const GRACE_SECONDS = 30;

type WithStatus = KubeObject & { readonly status?: unknown };

function withStatusOf<T extends KubeObject>({ status }: WithStatus, object: T): T {
  return (object as WithStatus).status === status
    ? object
    : (withFields<WithStatus>(object, { status }) as T);
}

/** Whether a deleted object has nothing left to wait for: no finalizer, and no grace period. */
export function isFullyDeleted(object: KubeObject): boolean {
  const { finalizers, deletionGracePeriodSeconds } = object.metadata;
  return isDeleting(object) && !finalizers?.length && !deletionGracePeriodSeconds;
}

/** A uid that depends only on its seed, so that equal input gives equal output. */
export function uidFrom(seed: string): string {
  const hex = sha256(seed);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** The stored object of the same group, kind and name. */
export function storedAs(store: MemoryStore, object: KubeObject): KubeObject | undefined {
  const [kind, id] = [kindOf(object), idOf(object)];
  const stored = store.get(kind, id);
  return stored && (kind !== "Other" || idOf(stored) === id) ? stored : undefined;
}

/** The store of a dry run. */
export class MemoryStore implements Store {
  readonly #options: MemoryStoreOptions;
  readonly #tables = new Map<Kind, Table>();
  readonly #listeners = new Set<(event: StoreEvent) => void>();
  readonly #deleted = new Set<Key>();
  #revision = 0;

  constructor(options: MemoryStoreOptions) {
    this.#options = options;
  }

  get<K extends Kind>(kind: K, id: Id): Kinds[K] | undefined {
    return this.#table(kind).objects.get(id) as Kinds[K] | undefined;
  }

  presence(kind: Kind, id: Id): Presence {
    if (this.#table(kind).objects.has(id)) return "found";
    if (this.#deleted.size > 0 && this.#deleted.has(keyFor(kind, id))) return "absent";
    const coverage = this.coverage(kind, namespaceOfId(kind, id));
    if (coverage === "unknown") return "unknown";
    return coverage === "complete" ? "absent" : "unlisted";
  }

  coverage(kind: Kind, namespace?: string): Coverage {
    return this.#options.coverage?.(kind, namespace) ?? "complete";
  }

  list<K extends Kind>(kind: K): Iterable<Kinds[K]> {
    return this.#table(kind).objects.values() as Iterable<Kinds[K]>;
  }

  ids(kind: Kind): Iterable<Id> {
    return this.#table(kind).objects.keys();
  }

  count(kind: Kind): number {
    return this.#table(kind).objects.size;
  }

  project<K extends Kind, State>(projection: Projection<K, State>): State {
    const { objects, projections } = this.#table(projection.kind);
    let state = projections.get(projection) as State | undefined;
    if (state === undefined) {
      state = projection.empty();
      for (const [id, object] of objects)
        projection.change(state, undefined, object as Kinds[K], id);
      projections.set(projection, state);
    }
    return state;
  }

  watch(listener: (event: StoreEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Stores an object exactly as it is. */
  load<T extends KubeObject>(object: T): void {
    this.#put(kindOf(object), idOf(object), object);
  }

  /** Records that an object is known not to exist, whatever the coverage of its kind. */
  noteAbsent(kind: Kind, id: Id): void {
    this.#deleted.add(keyFor(kind, id));
  }

  /** Forgets an object as though it had never been there. */
  unload(kind: Kind, id: Id): void {
    this.#deleted.delete(keyFor(kind, id));
    if (this.get(kind, id)) this.#put(kind, id, undefined);
  }

  async create<T extends KubeObject>(object: T): Promise<T> {
    const key = keyOf(object);
    if (storedAs(this, object)) {
      throw new StoreError("AlreadyExists", `${key} already exists`);
    }
    return this.insert((this.#options.admit?.(object) ?? object) as T);
  }

  /** Stores a new object that has already passed admission. */
  insert<T extends KubeObject>(object: T): T {
    const nowMs = this.#options.clock.nowMs();
    // The API server clears it on a new object, as an exported manifest may have one.
    return this.#write(withMetadata(object, { deletionTimestamp: undefined }), {
      uid: uidFrom(`${keyOf(object)}@${nowMs}#${this.#revision}`),
      creationTimestamp: timestamp(nowMs),
    });
  }

  async update<T extends KubeObject>(object: T): Promise<T> {
    const stored = this.#current(object);
    return stored === object ? object : this.#write(withStatusOf(stored, object));
  }

  async updateStatus<T extends KubeObject>(object: T): Promise<T> {
    const stored = this.#current(object);
    return stored === object ? object : this.#write(withStatusOf(object, stored));
  }

  async delete(object: KubeObject, { now = false }: DeleteOptions = {}): Promise<void> {
    const stored = storedAs(this, object);
    if (!stored || stored.metadata.uid !== object.metadata.uid) return;
    if (isDeleting(stored) && !now) return;
    const waitsForKubelet = is("Pod", stored) && stored.spec.nodeName && !isFinished(stored);
    this.#write(stored, {
      deletionTimestamp:
        stored.metadata.deletionTimestamp ?? timestamp(this.#options.clock.nowMs()),
      deletionGracePeriodSeconds: waitsForKubelet && !now ? GRACE_SECONDS : 0,
    });
  }

  #table(kind: Kind): Table {
    let table = this.#tables.get(kind);
    if (!table) this.#tables.set(kind, (table = { objects: new Map(), projections: new Map() }));
    return table;
  }

  #current<T extends KubeObject>(object: T): T {
    const stored = storedAs(this, object);
    if (!stored) throw new StoreError("NotFound", `${keyOf(object)} does not exist`);
    const { uid, resourceVersion } = stored.metadata;
    if (uid !== object.metadata.uid || resourceVersion !== object.metadata.resourceVersion) {
      throw new StoreError("Conflict", `${keyOf(object)} has changed since it was read`);
    }
    return stored as T;
  }

  #write<T extends KubeObject>(object: T, fields: Partial<Metadata> = {}): T {
    // The leading zero keeps these apart from the versions of loaded objects.
    const next = withMetadata(
      object,
      withFields(fields, { resourceVersion: `0${++this.#revision}` }),
    );
    const isGone = isFullyDeleted(next);
    if (isGone) this.#deleted.add(keyOf(next));
    this.#put(kindOf(next), idOf(next), isGone ? undefined : next);
    return next;
  }

  #put(kind: Kind, id: Id, after: KubeObject | undefined): void {
    const { objects, projections } = this.#table(kind);
    const before = objects.get(id);
    if (after) objects.set(id, after);
    else objects.delete(id);
    projections.forEach((state, projection) => projection.change(state, before, after, id));
    const event = { kind, id, before, after };
    for (const listener of this.#listeners) listener(event);
  }
}

/** The exported store. A custom resource's id has its group only where two objects differ in nothing else. */
export class PublicMemoryStore extends MemoryStore {
  /** By the id without its group. Deleted objects stay, for `presence`. */
  readonly #fullIds = new Map<Id, Set<Id>>();

  constructor(options: MemoryStoreOptions) {
    super(options);
    super.watch(({ kind, id }) => {
      if (kind !== "Other") return;
      const bare = withoutGroup(id);
      this.#fullIds.set(bare, (this.#fullIds.get(bare) ?? new Set<Id>()).add(id));
    });
  }

  override get<K extends Kind>(kind: K, id: Id): Kinds[K] | undefined {
    return super.get(kind, this.#fullId(kind, id));
  }

  override presence(kind: Kind, id: Id): Presence {
    return super.presence(kind, this.#fullId(kind, id));
  }

  override ids(kind: Kind): Iterable<Id> {
    const ids = super.ids(kind);
    return kind === "Other" ? Array.from(ids, (id) => this.#shortId(id)) : ids;
  }

  override watch(listener: (event: StoreEvent) => void): () => void {
    return super.watch((event) =>
      listener(event.kind === "Other" ? { ...event, id: this.#shortId(event.id) } : event),
    );
  }

  override unload(kind: Kind, id: Id): void {
    super.unload(kind, this.#fullId(kind, id));
  }

  #shortId(id: Id): Id {
    const bare = withoutGroup(id);
    return this.#fullId("Other", bare) === id ? bare : id;
  }

  #fullId(kind: Kind, id: Id): Id {
    if (kind !== "Other") return id;
    const known = [...(this.#fullIds.get(id) ?? [])];
    const stored = known.filter((each) => super.get(kind, each));
    const [only = id, another] = stored.length > 0 ? stored : known;
    return another ? id : only;
  }
}
