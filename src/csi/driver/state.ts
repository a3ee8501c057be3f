// The driver's state file: its format, and how it is locked, read and replaced.
import * as v from "valibot";
import { InputError, UsageError } from "../../model/errors.ts";
import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { CsiError } from "../errors.ts";
import { lockFile, type FileLock } from "../../io/files/lock.ts";
import { flush, swapFile } from "../../io/files/replace.ts";
import { Reserve } from "../../io/files/reserve.ts";
import { parseVersioned } from "../../io/files/versioned.ts";
import { ifPresent } from "../../io/files/errors.ts";
import { RESERVE_FILE } from "./name.ts";
import { KeyedMutex } from "../keyed-mutex.ts";

const FORMAT_VERSION = 1;

/** It is also the name of a file, so a damaged one must not be able to point elsewhere. */
const id = v.pipe(v.string(), v.regex(/^(vol|snap|inline)-[0-9a-f]{32}$/));
const bytes = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

const content = {
  id,
  name: v.string(),
  kind: v.picklist(["directory", "ext4", "block"]),
  sizeBytes: bytes,
  /** The size of an ext4 image's file system, which lags behind an expansion. */
  formattedBytes: bytes,
};

const use = v.strictObject({
  role: v.picklist(["stage", "publish"]),
  path: v.string(),
  accessMode: v.string(),
  isBlock: v.boolean(),
  flags: v.array(v.string()),
});

const volume = v.strictObject({
  ...content,
  source: v.optional(
    v.union([v.strictObject({ snapshotId: id }), v.strictObject({ volumeId: id })]),
  ),
  attachment: v.optional(v.strictObject({ nodeId: v.string(), accessMode: v.string() })),
  /** Written before a mount and erased after its removal, so an entry may have no mount. */
  uses: v.array(use),
});

const snapshot = v.strictObject({ ...content, volumeId: id, createdAtMs: v.number() });

const file = v.strictObject({
  formatVersion: v.literal(FORMAT_VERSION),
  volumes: v.array(volume),
  snapshots: v.array(snapshot),
  unwanted: v.array(id),
  frozen: v.array(id),
});

export type UseRecord = Readonly<v.InferOutput<typeof use>>;
export type VolumeRecord = Readonly<v.InferOutput<typeof volume>>;
export type SnapshotRecord = Readonly<v.InferOutput<typeof snapshot>>;
/** What volumes and snapshots have in common: some data. */
export type VolumeData = Pick<VolumeRecord, keyof typeof content>;
export type VolumeKind = VolumeData["kind"];

interface DriverState {
  readonly volumes: Map<string, VolumeRecord>;
  readonly snapshots: Map<string, SnapshotRecord>;
  /** Data that is half made or half deleted. No other data is ever removed. */
  readonly unwanted: Set<string>;
  /** Volumes whose file system may have been frozen for a copy. */
  readonly frozen: Set<string>;
}

/** Records are replaced, never changed, so the copy shares them. */
function copyOf({ volumes, snapshots, unwanted, frozen }: DriverState): DriverState {
  return {
    volumes: new Map(volumes),
    snapshots: new Map(snapshots),
    unwanted: new Set(unwanted),
    frozen: new Set(frozen),
  };
}

function emptyState(): DriverState {
  return { volumes: new Map(), snapshots: new Map(), unwanted: new Set(), frozen: new Set() };
}

export function formatState({ volumes, snapshots, unwanted, frozen }: DriverState): string {
  const stored: v.InferOutput<typeof file> = {
    formatVersion: FORMAT_VERSION,
    volumes: [...volumes.values()],
    snapshots: [...snapshots.values()],
    unwanted: [...unwanted],
    frozen: [...frozen],
  };
  return `${JSON.stringify(stored, undefined, 2)}\n`;
}

function damaged(path: string, cause: string): InputError {
  return new InputError(
    { file: path },
    `the driver's state is damaged: ${cause}`,
    "Nothing was changed. Restore the file from a backup, or move the whole folder aside and copy what you need from data/ in it.",
  );
}

export function parseState(text: string, path: string): DriverState {
  const { volumes, snapshots, unwanted, frozen } = parseVersioned(file, text, path, damaged);
  const ids = [...volumes, ...snapshots].map((record) => record.id).concat(unwanted);
  if (new Set(ids).size < ids.length) throw damaged(path, "an id appears twice");
  return {
    volumes: new Map(volumes.map((record) => [record.id, record])),
    snapshots: new Map(snapshots.map((record) => [record.id, record])),
    unwanted: new Set(unwanted),
    frozen: new Set(frozen),
  };
}

/** The driver's record of its volumes: one file, one writer, replaced whole at each change. */
export class StateFile {
  readonly #file: string;
  readonly #reserve: Reserve;
  readonly #lock: FileLock;
  readonly #writes = new KeyedMutex();
  #state = emptyState();

  private constructor(path: string, reserve: Reserve, lock: FileLock) {
    this.#file = path;
    this.#reserve = reserve;
    this.#lock = lock;
  }

  static async open(directory: string): Promise<StateFile> {
    const path = join(directory, "driver.json");
    const reserve = new Reserve(join(directory, RESERVE_FILE));
    const lock = await lockFile(path, reserve);
    if (!lock) {
      throw new UsageError(
        `another process is running the driver in ${directory}`,
        "Stop it first, or choose another --state-dir.",
      );
    }
    const stateFile = new StateFile(path, reserve, lock);
    try {
      await stateFile.#load();
      return stateFile;
    } catch (error) {
      await stateFile.close();
      throw error;
    }
  }

  /** It shows a change only once that is on disk. */
  get state(): DriverState {
    return this.#state;
  }

  /** Resolves once the change is on disk. If it fails, the state is as it was. */
  update(change: (draft: DriverState) => void): Promise<void> {
    return this.#writes.run("state", undefined, async () => {
      this.requireLock();
      const draft = copyOf(this.#state);
      change(draft);
      const text = formatState(draft);
      await this.#reserve.withSpace(() => swapFile(this.#file, text));
      this.#state = draft;
      await flush(dirname(this.#file));
      await this.#reserve.reserveFor(text.length);
    });
  }

  requireLock(): void {
    if (this.#lock.isHeld()) return;
    throw new CsiError("UNAVAILABLE", `this driver no longer holds ${dirname(this.#file)}`);
  }

  async close(): Promise<void> {
    await this.#writes.idle();
    await this.#lock.release();
  }

  async #load(): Promise<void> {
    const text = await ifPresent(readFile(this.#file, "utf8"));
    if (text !== undefined) this.#state = parseState(text, this.#file);
    else if ((await ifPresent(readdir(join(dirname(this.#file), "data"))))?.length) {
      throw damaged(this.#file, "it is missing, though data/ beside it is not empty");
    } else await this.update(() => {});
    await this.#reserve.reserveFor(text?.length ?? 0);
  }
}
