import { Counter, Gauge } from "prom-client";
import { backOffMs, systemTimers } from "../../../model/timers.ts";
import { Client } from "../../../io/api/client.ts";
import { Connection, type ApiConnectOptions, type Transport } from "../../../io/api/connection.ts";
import { ApiError, hasStatus, isTransient } from "../../../io/api/errors.ts";
import { Reader } from "../../../io/api/reader.ts";
import {
  nearestVersion,
  parseGates,
  type Release,
  release,
  defaultVersion,
} from "../../../model/release/release.ts";
import type { WatchScope } from "../../../engine/store/api-server.ts";
import { ApiStore } from "../../../engine/store/api-store.ts";
import { apiServerOf } from "./api-server.ts";
import { type Daemon, sharedAbortController } from "./daemon.ts";
import { untilAborted } from "../../signals.ts";

export interface ClusterOptions extends ApiConnectOptions {
  /** `A=true,B=false`, as the API server has them. */
  readonly featureGates?: string;
}

/** A daemon's connection to an API server. It is closed when the daemon ends. */
export interface ClusterConnection {
  /** The connection, with each request counted. */
  readonly transport: Transport;
  readonly release: Release;
  readonly featureGates: Readonly<Record<string, boolean>>;
}

/** Retries until the server is up, since a daemon may start first. Other errors are final. */
async function waitForServer<T>({ log, stopping }: Daemon, request: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    stopping.throwIfAborted();
    try {
      const answer = await Promise.race([
        request().then((value) => ({ value })),
        untilAborted(stopping),
      ]);
      if (answer) return answer.value;
    } catch (error) {
      if (!isTransient(error) && !hasStatus(error, 429)) throw error;
      log.warn({ error }, "waiting for the API server");
      await systemTimers.sleep(backOffMs(failures, 250, 5000), stopping);
    }
  }
}

function withRequestMetrics(transport: Transport, { metrics }: Daemon): Transport {
  const requests = new Counter({
    name: "stowage_api_requests_total",
    help: "Requests to the API server. The result is ok, an HTTP status, or 0 for no answer.",
    labelNames: ["method", "result"],
    registers: [metrics],
  });
  return {
    stream: transport.stream,
    async send(request) {
      try {
        const reply = await transport.send(request);
        requests.inc({ method: request.method, result: "ok" });
        return reply;
      } catch (error) {
        const result = error instanceof ApiError ? error.status : 0;
        requests.inc({ method: request.method, result });
        throw error;
      }
    },
  };
}

/** Connects, and learns the server's release. */
export async function connectToCluster(
  daemon: Daemon,
  options: ClusterOptions,
): Promise<ClusterConnection> {
  const gates = options.featureGates === undefined ? {} : parseGates(options.featureGates);
  const connection = new Connection(options);
  daemon.defer(() => connection.close());
  const transport = withRequestMetrics(connection, daemon);
  const { serverVersion } = await waitForServer(daemon, () => new Reader(transport).serverInfo());
  daemon.log.info({ context: connection.config.context, serverVersion }, "connected");
  const version = nearestVersion(serverVersion) ?? defaultVersion;
  return { transport, release: release(version, gates), featureGates: gates };
}

/**
 * Lists the scopes and keeps watching them until the daemon ends. The daemon is then ready for as
 * long as every watch is connected. Call it once.
 */
export async function watchCluster(
  daemon: Daemon,
  { transport }: ClusterConnection,
  scopes: readonly WatchScope[],
  StoreClass = ApiStore,
): Promise<ApiStore> {
  const store = await waitForServer(daemon, () => {
    const watches = sharedAbortController();
    daemon.defer(() => watches.abort());
    const opening = new StoreClass({
      api: apiServerOf(new Client(transport)),
      scopes,
      timers: systemTimers,
      signal: watches.signal,
      onRetry: (kind, error) => daemon.log.warn({ kind, error }, "cannot list or watch; retrying"),
    });
    return opening.start().catch((error: unknown) => {
      watches.abort();
      if (!hasStatus(error, 403)) throw error;
      const hint = "Grant the rights that its manifest in deploy/ lists.";
      throw new ApiError(403, error.message, hint);
    });
  });
  new Gauge({
    name: "stowage_cached_objects",
    help: "Objects in the watched caches.",
    labelNames: ["kind"],
    registers: [daemon.metrics],
    collect() {
      for (const { kind } of scopes) this.set({ kind }, store.count(kind));
    },
  });
  daemon.notReadyReason = () => {
    const kinds = store.disconnected;
    return kinds.length > 0 ? `not watching ${kinds.join(", ")}` : undefined;
  };
  return store;
}
