// A cache of what programs printed and servers sent. Rendered objects hold secrets, so each entry is
// encrypted with a key that comes from its input: only someone who has that input can read it.
// The same check refuses an entry that is cut short or changed.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import sourceDigest from "./source-digest.ts";

const FORMAT_VERSION = 1;
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
const KEEP_UNUSED_MS = 30 * 24 * 3600_000;
const entryName = /^[\da-f]{64}(?:\.[\da-f]+)?$/;

export function cacheFolder(env: NodeJS.ProcessEnv): string {
  if (env.STOWAGE_CACHE_DIR) return resolve(env.STOWAGE_CACHE_DIR);
  const { XDG_CACHE_HOME: home = "" } = env;
  return join(isAbsolute(home) ? home : join(homedir(), ".cache"), "stowage");
}

function derived(purpose: string, input: string): Buffer {
  return createHash("sha256").update(`${purpose} ${input}`).digest();
}

/** A cache that cannot be read or written is only slow. */
function ifPossible<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export class Cache {
  readonly #folder: string | undefined;
  #isPruned = false;

  /** Without a folder, it keeps nothing. */
  constructor(folder: string | undefined) {
    this.#folder = folder && join(folder, `v${FORMAT_VERSION}`);
  }

  /** `input` is a hash of everything that the content depends on. */
  get(input: string): Buffer | undefined {
    if (!this.#folder) return undefined;
    const path = join(this.#folder, derived("name", input).toString("hex"));
    return ifPossible(() => {
      const entry = fs.readFileSync(path);
      const nonce = entry.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv("aes-256-gcm", derived("key", input), nonce, {
        authTagLength: TAG_BYTES,
      }).setAuthTag(entry.subarray(-TAG_BYTES));
      const content = decipher.update(entry.subarray(NONCE_BYTES, -TAG_BYTES));
      decipher.final();
      ifPossible(() => fs.utimesSync(path, new Date(), new Date()));
      return content;
    });
  }

  set(input: string, content: Buffer): void {
    const folder = this.#folder;
    if (!folder) return;
    const path = join(folder, derived("name", input).toString("hex"));
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", derived("key", input), nonce);
    const entry = Buffer.concat([
      nonce,
      cipher.update(content),
      cipher.final(),
      cipher.getAuthTag(),
    ]);
    ifPossible(() => {
      fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
      const next = `${path}.${nonce.toString("hex")}`;
      fs.writeFileSync(next, entry, { flag: "wx", mode: 0o600 });
      fs.renameSync(next, path);
      this.#prune(folder);
    });
  }

  /** A value that JSON can hold. Another build may read the same input in another way, so each keeps its own. */
  async through<T>(input: string, make: () => Promise<T>): Promise<T> {
    const key = `${sourceDigest} ${input}`;
    let content = this.get(key);
    if (!content) this.set(key, (content = Buffer.from(JSON.stringify(await make()))));
    return JSON.parse(content.toString());
  }

  #prune(folder: string): void {
    if (this.#isPruned) return;
    this.#isPruned = true;
    for (const name of fs.readdirSync(folder).filter((each) => entryName.test(each))) {
      const path = join(folder, name);
      if (fs.statSync(path).mtimeMs < Date.now() - KEEP_UNUSED_MS) fs.rmSync(path);
    }
  }
}
