import { setTimeout as sleep } from "node:timers/promises";
import { Client, credentials } from "@grpc/grpc-js";
import { withoutSecrets } from "../../model/redaction/secrets.ts";
import { printable } from "../../model/text.ts";
import { cancelled, CsiError, type StatusCode, statusCodes } from "../errors.ts";
import type { Method } from "./protobuf.ts";
import { type SensitiveFields, withoutRequestSecrets } from "./redact.ts";

/** The deadlines of Kubernetes' own callers. */
const deadlinesMs: Readonly<Record<string, number>> = {
  "csi.v1.Identity": 10_000,
  "csi.v1.Controller": 10_000,
  ControllerPublishVolume: 15_000,
  ControllerUnpublishVolume: 15_000,
  CreateSnapshot: 60_000,
  DeleteSnapshot: 60_000,
  ListSnapshots: 60_000,
  "csi.v1.Node": 120_000,
};

/** A driver that is restarting or busy gets a few seconds. Longer back-off is the caller's. */
const retryDelaysMs = [50, 100, 200, 400, 800, 1600];
const retried: ReadonlySet<StatusCode> = new Set(["UNAVAILABLE", "ABORTED"]);

interface ChannelOptions {
  readonly timeoutMs?: number;
  /** Whether the first answer is the result, even from a driver that is busy or unavailable. */
  readonly noRetry?: boolean;
}

/** Waits, unless the call is cancelled. */
export async function pause(delayMs: number, signal: AbortSignal | undefined): Promise<void> {
  await sleep(delayMs, undefined, { signal }).catch(() => {
    throw cancelled();
  });
}

/** Calls to one socket, each with a deadline. */
export class Channel {
  /** For the calls that start from now on, in place of their usual deadlines. */
  timeoutMs: number | undefined;
  readonly #client: Client;
  readonly #noRetry: boolean;
  #isClosed = false;

  constructor(socketPath: string, { timeoutMs, noRetry = false }: ChannelOptions = {}) {
    this.timeoutMs = timeoutMs;
    this.#noRetry = noRetry;
    this.#client = new Client(`unix:${socketPath}`, credentials.createInsecure(), {
      "grpc.enable_http_proxy": 0,
      "grpc.use_local_subchannel_pool": 1,
      "grpc.initial_reconnect_backoff_ms": 50,
      "grpc.max_reconnect_backoff_ms": 500,
    });
  }

  async call<SentRequest, Reply>(
    method: Method<SentRequest, unknown, never, Reply>,
    request: NoInfer<SentRequest>,
    signal?: AbortSignal,
    timeoutMs = this.timeoutMs,
  ): Promise<Reply> {
    const usualMs = deadlinesMs[method.name] ?? deadlinesMs[method.service];
    const deadline = Date.now() + (timeoutMs ?? usualMs ?? 0);
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#send(method, request, deadline, signal);
      } catch (error) {
        const delayMs = retryDelaysMs[attempt] ?? Number.POSITIVE_INFINITY;
        const isTransient = error instanceof CsiError && retried.has(error.code);
        if (this.#noRetry || !isTransient || Date.now() + delayMs >= deadline) throw error;
        await pause(delayMs, signal);
      }
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#client.close();
  }

  #send<SentRequest, Reply>(
    method: Method<SentRequest, unknown, never, Reply>,
    request: SentRequest,
    deadline: number,
    signal: AbortSignal | undefined,
  ): Promise<Reply> {
    if (signal?.aborted || this.#isClosed) return Promise.reject(cancelled());
    return new Promise((resolve, reject) => {
      const cancel = (): void => call.cancel();
      const call = this.#client.makeUnaryRequest(
        method.path,
        (value) => Buffer.from(method.request.encode(value)),
        method.reply.decode,
        request,
        { deadline },
        (error, reply) => {
          signal?.removeEventListener("abort", cancel);
          if (!error) return resolve(reply as Reply);
          // The library's error is dropped rather than kept as a cause: it holds the raw text.
          const code = statusCodes[error.code] ?? "UNKNOWN";
          const text = withoutSecrets(
            withoutRequestSecrets(error.details ?? "", (request ?? {}) as SensitiveFields),
          );
          return reject(new CsiError(code, printable(text.trim()) || code));
        },
      );
      signal?.addEventListener("abort", cancel, { once: true });
    });
  }
}
