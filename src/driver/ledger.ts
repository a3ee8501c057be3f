import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../api/errors.ts";
import { CsiError } from "../csi/errors.ts";
import { lockFile } from "../files/lock.ts";
import { flush, swapFile } from "../files/replace.ts";
import { ifPresent, unless } from "../mount/paths.ts";
import { copyOf, damaged, emptyState, formatState, parseState, type State } from "./state.ts";
import { Turns } from "./turns.ts";

const RESERVE_BYTES = 1024 * 1024;

/** The driver's record of its volumes: one file, one writer, replaced whole at each change. */
export class Ledger {
  readonly #directory: string;
  readonly #file: string;
  readonly #writes = new Turns();
  #state = emptyState();
  #unlock: (() => Promise<void>) | undefined;

  private constructor(directory: string) {
    this.#directory = directory;
    this.#file = join(directory, "driver.json");
  }

  static async open(directory: string): Promise<Ledger> {
    const ledger = new Ledger(directory);
    await ledger.#lock();
    try {
      await ledger.#load();
      await ledger.reserveSpace();
      return ledger;
    } catch (error) {
      await ledger.close();
      throw error;
    }
  }

  /** Never ahead of the disk. */
  get state(): State {
    return this.#state;
  }

  /** Resolves once the change is on disk. If it fails, the state is as it was. */
  update(change: (draft: State) => void): Promise<void> {
    return this.#writes.take("state", undefined, async () => {
      this.requireLock();
      const draft = copyOf(this.#state);
      change(draft);
      await this.#write(formatState(draft));
      this.#state = draft;
      await flush(this.#directory);
    });
  }

  requireLock(): void {
    if (this.#unlock) return;
    throw new CsiError("UNAVAILABLE", `this driver no longer holds ${this.#directory}`);
  }

  /** Sets space aside, so that volumes can still be unmounted and deleted on a disk they filled. */
  async reserveSpace(): Promise<void> {
    const zeros = Buffer.alloc(RESERVE_BYTES);
    await unless(["ENOSPC", "EEXIST"], writeFile(`${this.#file}.reserve`, zeros, { flag: "wx" }));
  }

  async close(): Promise<void> {
    await this.#writes.idle();
    const unlock = this.#unlock;
    this.#unlock = undefined;
    await unlock?.();
  }

  async #lock(): Promise<void> {
    this.#unlock = await lockFile(this.#file, () => {
      this.#unlock = undefined;
    });
    if (this.#unlock) return;
    throw new UsageError(
      `another process is running the driver in ${this.#directory}`,
      "Stop it first, or choose another --state-dir.",
    );
  }

  async #load(): Promise<void> {
    const text = await ifPresent(readFile(this.#file, "utf8"));
    if (text !== undefined) this.#state = parseState(text, this.#file);
    else if ((await ifPresent(readdir(join(this.#directory, "data"))))?.length) {
      throw damaged(this.#file, "it is missing, though data/ beside it is not empty");
    } else await this.update(() => {});
  }

  async #write(text: string): Promise<void> {
    await swapFile(this.#file, text).catch(async (error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOSPC") throw error;
      await rm(`${this.#file}.reserve`, { force: true });
      await swapFile(this.#file, text);
    });
  }
}
