import type { Dispatcher } from "undici";
import { Endpoint, jsonOf, type Request } from "../cluster/endpoint.ts";
import { ApiError } from "../cluster/errors.ts";
import type { Target } from "../cluster/kubeconfig.ts";

/** Longer than any watch is asked to last, so that such a silence means a dead connection. */
const SILENCE_MS = 150_000;
const HEADERS_MS = 60_000;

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

/** Long replies, on connections of their own so that they never hold up other requests. */
export class WatchStreams {
  readonly #endpoint: Endpoint;

  constructor(target: Target) {
    this.#endpoint = new Endpoint(target, process.env);
  }

  /** The reply's lines, as many at a time as have arrived. Throws `ApiError` if there is none. */
  async open(
    path: string,
    query: Request["query"],
    signal: AbortSignal,
  ): Promise<AsyncIterable<string[]>> {
    const endpoint = this.#endpoint;
    const request = { method: "GET", path, query } as const;
    const credential = await endpoint.credentials.current();
    const limits = { signal, headersTimeout: HEADERS_MS, bodyTimeout: SILENCE_MS };
    const lines = await endpoint.exchange(request, credential, limits, async (response) =>
      response.statusCode === 200
        ? linesOf(response.body)
        : endpoint.refusal(request, credential, response.statusCode, await jsonOf(response)),
    );
    if (lines instanceof ApiError) throw lines;
    return lines;
  }

  close(): Promise<void> {
    return this.#endpoint.close();
  }
}
