import type { Cache } from "../cache.ts";
import { digestOf, sha256 } from "../../../model/digest.ts";
import { memoised } from "../../../model/memoised.ts";
import { RenderError } from "../failure.ts";
import { type Limits, MIB } from "../limits.ts";
import type { Connections } from "./connections.ts";
import type { Hosts } from "./hosts.ts";

const MAX_REDIRECTS = 5;
const redirects: ReadonlySet<number> = new Set([301, 302, 303, 307, 308]);

export interface HttpResponse {
  readonly url: URL;
  /** Of every request that led here. */
  readonly origins: readonly string[];
  readonly status: number;
  readonly body: Buffer;
  header(name: string): string | undefined;
}

/** Without its credentials and its query, which may hold a token. */
export function shown({ protocol, host, pathname }: URL): string {
  return `${protocol}//${host}${pathname}`;
}

export function urlOf(address: string, base?: URL): URL {
  if (URL.canParse(address, base?.href)) return new URL(address, base);
  throw new RenderError("invalid", `"${address.replace(/[^/]*@/, "")}" is not a URL`);
}

export function bodyOf({ url, status, body }: HttpResponse): Buffer {
  if (status === 200) return body;
  const why = status === 401 || status === 403 ? ", and Stowage sends no credentials" : "";
  throw new RenderError("out-of-reach", `${shown(url)} answered with status ${status}${why}`);
}

/** Anonymous GET requests, to allowed hosts alone. */
export class Http {
  readonly #hosts: Hosts;
  readonly #cache: Cache;
  readonly #limits: Limits;
  readonly #env: NodeJS.ProcessEnv;
  readonly #responses = new Map<string, Promise<HttpResponse>>();
  #connections: Promise<Connections> | undefined;

  constructor(hosts: Hosts, cache: Cache, limits: Limits, env: NodeJS.ProcessEnv) {
    this.#hosts = hosts;
    this.#cache = cache;
    this.#limits = limits;
    this.#env = env;
  }

  /** Each URL is asked once, so both sides of a change get the same answer. */
  get(url: URL, headers: Readonly<Record<string, string>> = {}): Promise<HttpResponse> {
    return memoised(this.#responses, JSON.stringify([url, headers]), async () => {
      const signal = AbortSignal.timeout(this.#limits.downloadMs);
      let response = await this.#request(url, headers, signal);
      for (let count = 0; redirects.has(response.status) && count < MAX_REDIRECTS; count++) {
        const next = urlOf(response.header("location") ?? "", response.url);
        const { origins } = response;
        response = await this.#request(next, next.origin === url.origin ? headers : {}, signal);
        response = { ...response, origins: [...origins, next.origin] };
      }
      return response;
    });
  }

  /**
   * A file whose SHA-256 is known, from the cache if it is there. The hosts that it came through are
   * checked again, so that a cache makes nothing reachable.
   */
  async content(url: URL, digest: string, get = () => this.get(url)): Promise<Buffer> {
    const key = digestOf("download", url, digest);
    const kept = this.#cache.get(key);
    if (kept) {
      const lineEnd = kept.indexOf("\n");
      for (const origin of kept.toString("utf8", 0, lineEnd).split(" "))
        await this.#hosts.check(new URL(origin));
      return kept.subarray(lineEnd + 1);
    }
    const response = await get();
    const body = bodyOf(response);
    if (sha256(body) === digest)
      this.#cache.set(key, Buffer.concat([Buffer.from(`${response.origins.join(" ")}\n`), body]));
    return body;
  }

  async #request(
    url: URL,
    headers: Readonly<Record<string, string>>,
    signal: AbortSignal,
  ): Promise<HttpResponse> {
    if (!/^https?:$/.test(url.protocol)) {
      throw new RenderError(
        "refused",
        `Stowage does not download from ${url.protocol}// addresses`,
      );
    }
    await this.#hosts.check(url);
    const { downloadMs, sizeBytes: mostBytes } = this.#limits;
    this.#connections ??= import("./connections.ts").then(
      ({ Connections }) => new Connections(this.#env),
    );
    const connections = await this.#connections;
    try {
      const response = await connections.fetch(url, {
        headers: { "user-agent": "stowage", ...headers },
        redirect: "manual",
        signal,
      });
      const chunks: Uint8Array[] = [];
      let sizeBytes = 0;
      for await (const chunk of response.body ?? []) {
        sizeBytes += chunk.length;
        if (sizeBytes > mostBytes)
          throw new RenderError("refused", `${shown(url)} is larger than ${mostBytes / MIB} MiB`);
        chunks.push(chunk);
      }
      const header = (name: string): string | undefined => response.headers.get(name) ?? undefined;
      return {
        url,
        origins: [url.origin],
        status: response.status,
        body: Buffer.concat(chunks),
        header,
      };
    } catch (error) {
      if (error instanceof RenderError) throw error;
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      const why = signal.aborted
        ? `it took more than ${downloadMs / 1000} seconds`
        : (cause.code ?? cause.message);
      throw new RenderError("out-of-reach", `${shown(url)} could not be downloaded (${why})`);
    }
  }

  async close(): Promise<void> {
    await (await this.#connections)?.close();
  }
}
