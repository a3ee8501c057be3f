import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { idOf, keyOf, splitKey } from "../../src/model/keys.ts";
import { kindOf } from "../../src/model/kinds.ts";
import { withMetadata } from "../../src/model/metadata.ts";
import { annotation } from "../../src/model/names.ts";
import type { Connection } from "../../src/io/api/connection.ts";
import { pathOf, resourceOf } from "../../src/io/api/resources.ts";
import { isMarkedDefault } from "../../src/rules/default-class.ts";
import type { ApiStore } from "../../src/engine/store/api-store.ts";
import { outcomeOf } from "../outcome.ts";
import { eventually } from "./serve-rig.ts";

/** In the order in which a state is created. */
const kinds = [
  "StorageClass",
  "CSIDriver",
  "CSIStorageCapacity",
  "Node",
  "CSINode",
  "PersistentVolume",
  "PersistentVolumeClaim",
  "VolumeAttachment",
  "Pod",
  "StatefulSet",
  "LimitRange",
  "ResourceQuota",
] as const;
/** The API server's admission, and the scheduler, learn of these through caches of their own. */
const CACHE_MS = 30;

export const recordedScopes = [...kinds, "Event" as const].map((kind) => ({ kind }));

export const recordings = readFileSync(
  new URL("../data/control-plane/1.34.jsonl", import.meta.url),
  "utf8",
)
  .trim()
  .split("\n")
  .map((line) =>
    JSON.parse(line, (name, value) => (name === "apiGroup" ? (value ?? undefined) : value)),
  );

/** Puts recorded cases to a real API server, one after another. */
export class Replayer {
  readonly #store: ApiStore;
  readonly #connection: Connection;

  constructor(store: ApiStore, connection: Connection) {
    this.#store = store;
    this.#connection = connection;
  }

  /** `idle` resolves when the controllers have nothing queued. */
  async replay(recorded, idle: () => Promise<void>): Promise<void> {
    const store = this.#store;
    await this.#load(recorded.state);
    for (const key of recorded.delete) {
      const { kind, id } = splitKey(key);
      await store.delete(store.get(kind, id), { now: true });
    }
    if (recorded.delete.length > 0 && recorded.apply.length > 0)
      await sleep(10 * CACHE_MS).then(idle);
    const rejected: string[] = [];
    for (const object of recorded.apply) {
      // Which of two defaults is the newer shows only in whole seconds.
      if (isMarkedDefault(object) && [...store.list("StorageClass")].some(isMarkedDefault))
        await sleep(1000);
      if (object.kind === "PersistentVolumeClaim") await this.#volumesSeen();
      await this.#apply(object).catch(() => rejected.push(keyOf(object)));
      if (object.kind === "StorageClass") await sleep(CACHE_MS);
    }
    expect(rejected.sort()).toEqual(Object.keys(recorded.rejected).sort());
    const check = () => expect(outcomeOf(this.#objects())).toEqual(recorded.outcome);
    await eventually(() => (check(), this.#checkEvents(recorded)));
    await idle();
    check();
  }

  async clear(): Promise<void> {
    await eventually(async () => {
      for (const kind of kinds.toReversed()) {
        await Promise.all(
          [...this.#store.list(kind)].map((each) => this.#store.delete(each, { now: true })),
        );
      }
      for (const held of this.#objects().filter(({ metadata }) =>
        metadata.finalizers?.some((name) => !name.endsWith("-protection")),
      )) {
        await this.#store.update(withMetadata(held, { finalizers: undefined }));
      }
      await sleep(CACHE_MS);
      expect(this.#objects().map(keyOf)).toEqual([]);
    });
  }

  /** Claims and volumes reach a binder through separate watches, so a claim can overtake a volume. */
  #volumesSeen(): Promise<void> {
    return eventually(() => {
      const phases = [...this.#store.list("PersistentVolume")].map(({ status }) => status?.phase);
      expect(phases).not.toContain("Pending");
    });
  }

  #objects(): any[] {
    return kinds.flatMap((kind) => [...this.#store.list(kind)]);
  }

  /** A claim that stays unbound must have been looked at, and told a reason that Kubernetes gave. */
  #checkEvents({ events }): void {
    for (const { metadata, status } of this.#store.list("PersistentVolumeClaim")) {
      const prefix = `persistentvolumeclaim/${metadata.name}: `;
      const theirs = events
        .filter((line) => line.startsWith(prefix))
        .map((line) => line.split(": ")[1]);
      if (status.phase === "Bound" || theirs.length === 0) continue;
      const ours = [...this.#store.list("Event")].filter(
        ({ involvedObject }) => involvedObject.uid === metadata.uid,
      );
      expect(
        ours.filter(({ reason }) => theirs.includes(reason)),
        `one of ${theirs.join()}`,
      ).not.toEqual([]);
    }
  }

  async #apply(object): Promise<unknown> {
    const kind = kindOf(object);
    if (!this.#store.get(kind, idOf(object))) return this.#store.create(object);
    await this.#connection.send({
      method: "PATCH",
      path: pathOf(resourceOf(kind), object.metadata),
      body: object,
    });
    return this.#store.refresh(kind, idOf(object));
  }

  /** The server gives new uids, so the controllers bind again what the state has bound. */
  async #load(state): Promise<void> {
    const uids = new Set(state.map(({ metadata }) => metadata.uid));
    for (const { status, ...object } of kinds.flatMap((kind) =>
      state.filter((each) => each.kind === kind),
    )) {
      const { name, namespace, labels, annotations, finalizers } = object.metadata;
      const fresh = structuredClone({
        ...object,
        metadata: { name, namespace, labels, annotations, finalizers },
      });
      if (fresh.spec?.claimRef?.uid && uids.has(fresh.spec.claimRef.uid))
        fresh.spec.claimRef.uid = undefined;
      if (status?.phase === "Bound") delete fresh.metadata.annotations?.[annotation.bindCompleted];
      const made = await this.#store.create(fresh);
      if (["Node", "ResourceQuota"].includes(object.kind))
        await this.#store.updateStatus({ ...made, status });
    }
    if (state.length === 0) return;
    await eventually(() => expect(outcomeOf(this.#objects())).toEqual(outcomeOf(state)));
    await sleep(CACHE_MS);
  }
}
