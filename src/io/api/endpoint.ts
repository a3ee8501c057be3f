import type { Duplex } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import type { Dispatcher } from "undici";
import { withoutSecrets } from "../../model/redaction/secrets.ts";
import { printable } from "../../model/text.ts";
import { type Credential, Credentials } from "./credentials.ts";
import { ApiError, NO_ANSWER } from "./errors.ts";
import type { ClientConfig } from "./kubeconfig.ts";
import { dispatcherFor, isLoopback, proxyFor } from "./dispatcher.ts";

export interface ApiRequest {
  readonly method: "GET" | "POST" | "PATCH" | "DELETE";
  readonly path: string;
  /** Empty values are left out. */
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: object;
  readonly accept?: string;
  /** It stores nothing, so it may be repeated. A GET always may. */
  readonly isReadOnly?: boolean;
  /** The reply is text, which comes as `{ text }`. */
  readonly isText?: boolean;
  /** The server passes it on to a kubelet, which may be dead. It is not worth a retry or a long wait. */
  readonly isForKubelet?: boolean;
}

type Limits = Pick<Dispatcher.RequestOptions, "signal" | "headersTimeout" | "bodyTimeout">;

/** The API server of a context: how a request reaches it, and how a failure is worded. */
export class Endpoint {
  readonly server: URL;
  readonly credentials: Credentials;
  readonly #config: ClientConfig;
  readonly #env: NodeJS.ProcessEnv;
  /** A token never crosses a network unencrypted. */
  readonly #isSecure: boolean;
  readonly #pools = new Set<Dispatcher>();
  #latest: { readonly tls: Credential["tls"]; readonly pool: Dispatcher } | undefined;

  constructor(config: ClientConfig, env: NodeJS.ProcessEnv) {
    this.server = new URL(config.cluster.server);
    this.credentials = new Credentials(config, env);
    this.#config = config;
    this.#env = env;
    this.#isSecure = this.server.protocol === "https:" || isLoopback(this.server);
  }

  /** Sends a request once, and has `read` take the response. A broken connection is an `ApiError`. */
  async exchange<T>(
    { method, path, query = {}, body, accept }: ApiRequest,
    credential: Credential,
    limits: Limits,
    read: (response: Dispatcher.ResponseData) => Promise<T>,
  ): Promise<T | ApiError> {
    const { origin, pathname } = this.server;
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
    return this.#pool(credential.tls)
      .request({
        ...limits,
        origin,
        method,
        path: `${pathname.replace(/\/$/, "")}${path}${search.size > 0 ? `?${search.toString()}` : ""}`,
        body: body && JSON.stringify(body),
        idempotent: false,
        // Otherwise undici closes the connection after a DELETE with a body.
        reset: false,
        headers: {
          ...this.#identityOf(credential),
          accept: accept ?? "application/json",
          "content-type": body && `application/${method === "PATCH" ? "merge-patch+json" : "json"}`,
        },
      })
      .then(read)
      .catch((error: NodeJS.ErrnoException) => this.#unreachable(error));
  }

  async upgrade(
    target: string,
    extra: Readonly<Record<string, string>>,
    credential: Credential,
    signal: AbortSignal,
  ): Promise<Duplex> {
    const { origin, pathname } = this.server;
    const path = `${pathname.replace(/\/$/, "")}${target}`;
    const request = {
      origin,
      path,
      signal,
      headers: { ...this.#identityOf(credential), ...extra },
    };
    const { socket } = await this.#pool(credential.tls)
      .upgrade(request)
      .catch((error: Error) => {
        const message = `${origin} opened no WebSocket for ${target.split("?")[0]}: ${printable(withoutSecrets(error.message))}`;
        throw new ApiError(NO_ANSWER, message);
      });
    return socket;
  }

  /** The error for a reply that is not the one wanted. A credential that was refused is dropped. */
  errorFor(
    { method, path }: ApiRequest,
    credential: Credential,
    status: number,
    body: unknown,
  ): ApiError {
    if (status === 401) {
      this.credentials.forget(credential);
      const message = `${this.server.origin} does not accept the credentials of context "${this.#config.context}"`;
      return new ApiError(status, message, "sign in again, then check with kubectl version");
    }
    const serverMessage = (body as { message?: unknown } | null | undefined)?.message;
    const cause =
      typeof serverMessage === "string"
        ? printable(withoutSecrets(serverMessage).trim().replace(/\n\s*/g, " | "))
        : "the reply is not Kubernetes' JSON";
    return new ApiError(status, `${method} ${path} gave ${status}: ${cause}`);
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#pools, (pool) => pool.destroy()));
  }

  #identityOf({ authorization, impersonation }: Credential) {
    return {
      ...impersonation,
      authorization: this.#isSecure ? authorization : undefined,
      "user-agent": "stowage",
    };
  }

  /** After a certificate is renewed, the old pool closes when its last request ends. */
  #pool(tls: Credential["tls"]): Dispatcher {
    const old = this.#latest;
    if (old && isDeepStrictEqual(old.tls, tls)) return old.pool;
    const pool = dispatcherFor(proxyFor(this.#config.cluster, this.#env), tls, this.#env);
    this.#latest = { tls, pool };
    this.#pools.add(pool);
    old?.pool.close(() => this.#pools.delete(old.pool));
    return pool;
  }

  #unreachable({ message, code }: NodeJS.ErrnoException): ApiError {
    return new ApiError(
      NO_ANSWER,
      `cannot reach ${this.server.origin}: ${printable(withoutSecrets(message.trim() || `${code}`))}`,
      `check context "${this.#config.context}" with kubectl version`,
    );
  }
}
