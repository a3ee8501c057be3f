import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Dispatcher } from "undici";
import { Endpoint, type ApiRequest } from "./endpoint.ts";
import { ApiError, isTransient, NO_ANSWER } from "./errors.ts";
import { loadClientConfig, type ClientConfig, type KubeconfigOptions } from "./kubeconfig.ts";
import { parseJson } from "../../model/json.ts";

export type { ApiRequest };

export interface ApiConnectOptions extends KubeconfigOptions {
  /** For each request, in milliseconds; 0 waits for ever. */
  readonly requestTimeout?: number;
  readonly env?: NodeJS.ProcessEnv;
}

export interface ApiResponse {
  readonly body: unknown;
  /** The server's Date header. */
  readonly date: string | undefined;
}

/** Whatever answers requests: a connection, or a test's cluster in memory. */
export interface Transport {
  send(request: ApiRequest): Promise<ApiResponse>;
  /** The lines of a long reply, as many at a time as have arrived. Only watches need it. */
  readonly stream?: (
    request: Omit<ApiRequest, "method">,
    signal: AbortSignal,
  ) => Promise<AsyncIterable<string[]>>;
  /** The socket of a request that becomes a WebSocket. `target` is its path and query. Only exec needs it. */
  readonly upgrade?: (target: string, headers: Readonly<Record<string, string>>) => Promise<Duplex>;
}

interface RawResponse extends ApiResponse {
  readonly status: number;
  readonly retryAfter: string | undefined;
}

const DEFAULT_TIMEOUT_MS = 60_000;
const KUBELET_TIMEOUT_MS = 15_000;
const MAX_THROTTLED_TRIES = 10;
const MAX_FAILED_READS = 4;
const MAX_RETRY_DELAY_MS = 60_000;
/** Longer than any watch is asked to last, so a connection that is idle this long is dead. */
const WATCH_IDLE_TIMEOUT_MS = 150_000;

function retryDelayMs(retryAfter: string | undefined, tries: number): number {
  const askedMs = /^\d+$/.test(retryAfter ?? "")
    ? Number(retryAfter) * 1000
    : Date.parse(retryAfter ?? "") - Date.now();
  return Math.min(
    Number.isNaN(askedMs) ? 50 * 2 ** tries : Math.max(askedMs, 0),
    MAX_RETRY_DELAY_MS,
  );
}

async function readResponse(
  response: Dispatcher.ResponseData,
  { isText }: ApiRequest,
): Promise<RawResponse> {
  const header = (name: string): string | undefined => response.headers[name]?.toString();
  const text = await response.body.text();
  return {
    status: response.statusCode,
    body: isText && response.statusCode === 200 ? { text } : parseJson(text),
    date: header("date"),
    retryAfter: header("retry-after"),
  };
}

async function* linesOf(body: Dispatcher.ResponseData["body"]): AsyncGenerator<string[]> {
  let rest = "";
  const decoder = new TextDecoder();
  for await (const chunk of body) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield lines;
  }
}

/** Plain JSON to and from the API server of a kubeconfig's context, with deadlines and retries. */
export class Connection implements Transport {
  readonly config: ClientConfig;
  readonly #endpoint: Endpoint;
  /** Watches have connections of their own, so that they never delay other requests. */
  readonly #watches: Endpoint;
  readonly #timeoutMs: number | undefined;
  #isClosed = false;

  constructor(options: ApiConnectOptions) {
    const { env = process.env, requestTimeout } = options;
    this.config = loadClientConfig(options, env);
    this.#endpoint = new Endpoint(this.config, env);
    this.#watches = new Endpoint(this.config, env);
    this.#timeoutMs = requestTimeout;
  }

  /** Retries failed reads, and requests that got 429 or 401. The caller handles other failed writes. */
  async send(request: ApiRequest): Promise<ApiResponse> {
    const { isReadOnly = request.method === "GET", isForKubelet } = request;
    const timeoutMs = this.#timeoutMs ?? (isForKubelet ? KUBELET_TIMEOUT_MS : DEFAULT_TIMEOUT_MS);
    for (let tries = 1; ; tries++) {
      const credential = await this.#endpoint.credentials.current();
      // A missed deadline is thrown, and so is not repeated.
      const result = await this.#withDeadline(timeoutMs, (signal) =>
        this.#endpoint.exchange(request, credential, { signal }, (reply) =>
          readResponse(reply, request),
        ),
      );
      const response = result instanceof ApiError ? undefined : result;
      if (response?.body && typeof response.body === "object" && response.status < 300)
        return response;
      const error =
        result instanceof ApiError
          ? result
          : this.#endpoint.errorFor(request, credential, result.status, result.body);
      const shouldRetry =
        (error.status === 429 && tries < MAX_THROTTLED_TRIES) ||
        (error.status === 401 && tries === 1) ||
        (isTransient(error) && isReadOnly && !isForKubelet && tries < MAX_FAILED_READS);
      if (!shouldRetry || this.#isClosed) throw error;
      await sleep(retryDelayMs(response?.retryAfter, tries));
    }
  }

  readonly stream: NonNullable<Transport["stream"]> = async (wanted, signal) => {
    const request = { ...wanted, method: "GET" } as const;
    const credential = await this.#watches.credentials.current();
    const limits = {
      signal,
      headersTimeout: DEFAULT_TIMEOUT_MS,
      bodyTimeout: WATCH_IDLE_TIMEOUT_MS,
    };
    const lines = await this.#watches.exchange(request, credential, limits, async (response) => {
      if (response.statusCode === 200) return linesOf(response.body);
      const { status, body } = await readResponse(response, request);
      return this.#watches.errorFor(request, credential, status, body);
    });
    if (lines instanceof ApiError) throw lines;
    return lines;
  };

  readonly upgrade: NonNullable<Transport["upgrade"]> = async (target, headers) => {
    const credential = await this.#watches.credentials.current();
    return this.#withDeadline(this.#timeoutMs ?? DEFAULT_TIMEOUT_MS, (signal) =>
      this.#watches.upgrade(target, headers, credential, signal),
    );
  };

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#endpoint.close(), this.#watches.close()]);
  }

  /** The signal alone is not enough: undici ignores it until it has connected. */
  async #withDeadline<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    if (timeoutMs === 0) return work(controller.signal);
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => {
        const message = `${this.#endpoint.server.origin} did not answer within ${timeoutMs / 1000}s`;
        reject(new ApiError(NO_ANSWER, message, "check the network, or raise --request-timeout"));
        controller.abort();
      }, timeoutMs);
    });
    return Promise.race([deadline, work(controller.signal)]).finally(() => clearTimeout(timer));
  }
}
