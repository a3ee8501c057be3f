import { readFile } from "node:fs/promises";

import * as v from "valibot";
import { decodeStored } from "../../model/decode/decode.ts";
import { InputError, UsageError } from "../../model/errors.ts";
import { keyOf } from "../../model/keys.ts";
import { allKinds } from "../../model/kinds.ts";
import { withMetadata } from "../../model/metadata.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { lockFile, type FileLock } from "../../io/files/lock.ts";
import { replaceFile } from "../../io/files/replace.ts";
import { isFull, type Reserve } from "../../io/files/reserve.ts";
import { parseVersioned } from "../../io/files/versioned.ts";
import { ifPresent } from "../../io/files/errors.ts";
import type { MemoryStore } from "./memory.ts";
import { KeyedMutex } from "../../csi/keyed-mutex.ts";

const FORMAT_VERSION = 1;

const content = v.strictObject({
  formatVersion: v.literal(FORMAT_VERSION),
  objects: v.array(
    v.looseObject({
      apiVersion: v.string(),
      kind: v.string(),
      metadata: v.looseObject({ name: v.string(), uid: v.string() }),
    }),
  ),
});

function damaged(file: string, cause: string): InputError {
  return new InputError(
    { file },
    `the state file is damaged (${cause})`,
    "Nothing was changed. Restore the file from a backup; the volumes' data is not in it.",
  );
}

function parse(text: string, file: string): KubeObject[] {
  const { objects } = parseVersioned(content, text, file, damaged);
  const keys = new Set<string>();
  return (objects as RawObject[]).map((object) => {
    if (keys.has(keyOf(object))) throw damaged(file, `it holds ${keyOf(object)} twice`);
    keys.add(keyOf(object));
    try {
      return decodeStored({ object });
    } catch (error) {
      throw error instanceof InputError ? damaged(file, error.message) : error;
    }
  });
}

/** One object a line. Events and resource versions mean nothing to the next process. */
function format(store: MemoryStore): string {
  const lines = allKinds
    .filter((kind) => kind !== "Event")
    .flatMap((kind) => [...store.list(kind)])
    .map((object) => JSON.stringify(withMetadata(object, { resourceVersion: undefined })));
  return `{"formatVersion":${FORMAT_VERSION},"objects":[\n${lines.join(",\n")}\n]}\n`;
}

function failure(file: string, action: string, error: unknown): InputError {
  const hint = isFull(error)
    ? "Free a few MiB on that disk, and run the command again."
    : undefined;
  return new InputError({ file }, `cannot ${action} the state: ${(error as Error).message}`, hint);
}

/** Keeps a memory store in one file, for one process at a time. */
export class DiskState {
  readonly #file: string;
  readonly #store: MemoryStore;
  readonly #reserve: Reserve;
  readonly #lock: FileLock;
  readonly #saves = new KeyedMutex();
  #savedText: string | undefined;
  #isDirty = false;

  private constructor(file: string, store: MemoryStore, reserve: Reserve, lock: FileLock) {
    this.#lock = lock;
    this.#reserve = reserve;
    this.#file = file;
    this.#store = store;
  }

  /** Takes the lock, and loads the file, if there is one, into an empty store. */
  static async open(file: string, store: MemoryStore, reserve: Reserve): Promise<DiskState> {
    const lock = await lockFile(file, reserve).catch((error: unknown) => {
      throw failure(file, "lock", error);
    });
    if (!lock) throw new UsageError(`another process is using ${file}`, "Wait for it to finish.");
    const state = new DiskState(file, store, reserve, lock);
    try {
      await state.#load();
    } catch (error) {
      await state.close();
      throw error;
    }
    store.watch(() => {
      state.#isDirty = true;
    });
    return state;
  }

  /** Resolves once every change made so far is on the disk. Calls that overlap share a write. */
  save(): Promise<void> {
    return this.#saves.run("state", undefined, () => this.#write());
  }

  /** Releases the lock. It does not save. */
  async close(): Promise<void> {
    await this.#saves.idle();
    await this.#lock.release();
  }

  async #load(): Promise<void> {
    this.#savedText = await ifPresent(readFile(this.#file, "utf8")).catch((error: unknown) => {
      throw failure(this.#file, "read", error);
    });
    if (this.#savedText === undefined) return;
    for (const object of parse(this.#savedText, this.#file)) this.#store.load(object);
    await this.#reserve.reserveFor(this.#savedText.length);
  }

  async #write(): Promise<void> {
    if (!this.#lock.isHeld()) throw new UsageError(`this process no longer holds ${this.#file}`);
    if (!this.#isDirty) return;
    this.#isDirty = false;
    const text = format(this.#store);
    if (text === this.#savedText) return;
    const write = (): Promise<void> => replaceFile(this.#file, text);
    await this.#reserve.withSpace(write).catch((error: unknown) => {
      this.#isDirty = true;
      throw failure(this.#file, "save", error);
    });
    this.#savedText = text;
    await this.#reserve.reserveFor(text.length);
  }
}
