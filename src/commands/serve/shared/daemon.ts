import { setMaxListeners } from "node:events";
import { collectDefaultMetrics, Registry } from "prom-client";
import { systemTimers } from "../../../model/timers.ts";
import { stopSignal, untilAborted } from "../../signals.ts";
import { type Log, type LogLevel, openLog } from "./log.ts";
import { type Address, listenOn, monitoringServer } from "./monitor.ts";

/** Kubernetes kills a pod 30 seconds after SIGTERM. */
const GRACE_MS = 20_000;

export interface DaemonOptions {
  readonly httpAddress?: Address;
  readonly logLevel?: LogLevel;
}

/** What every daemon has. */
export interface Daemon {
  readonly log: Log;
  readonly metrics: Registry;
  /** Aborts at the first SIGTERM or SIGINT. A second one ends the process, which is also safe. */
  readonly stopping: AbortSignal;
  /** For `/readyz`: why the daemon is not ready, or undefined. Replace it once started. */
  notReadyReason: () => string | undefined;
  /** Like Go's defer: runs when the daemon ends, however it ends, in reverse order. */
  defer(close: () => unknown): void;
}

/** Its signal takes any number of listeners without a warning. */
export function sharedAbortController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Waits for `work` to end, but at most `graceMs`, and only until `cutOff` aborts. */
export async function waitForShutdown(
  work: Promise<void>,
  cutOff: AbortSignal,
  graceMs = GRACE_MS,
): Promise<void> {
  const ended = new AbortController();
  await Promise.race([work, untilAborted(cutOff), systemTimers.sleep(graceMs, ended.signal)]);
  ended.abort();
}

/** Runs `work` as a daemon that stops with `outer` or at `until`, then removes its metrics. */
export async function runSubDaemon(
  outer: Omit<Daemon, "defer">,
  until: AbortSignal,
  work: (daemon: Daemon) => Promise<void>,
): Promise<void> {
  const stop = sharedAbortController();
  const onAbort = (): void => stop.abort();
  const closers: (() => unknown)[] = [];
  const metricNames = (): string[] => outer.metrics.getMetricsAsArray().map(({ name }) => name);
  const earlier = new Set(metricNames());
  const daemon: Daemon = {
    ...outer,
    stopping: stop.signal,
    notReadyReason: () => "starting",
    defer: (close) => void closers.unshift(close),
  };
  outer.notReadyReason = () => daemon.notReadyReason();
  for (const signal of [outer.stopping, until]) {
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort);
  }
  try {
    await work(daemon);
  } catch (error) {
    // Stopping makes whatever was starting fail.
    if (!stop.signal.aborted) throw error;
    outer.log.debug({ error }, "stopped while starting");
  } finally {
    outer.stopping.removeEventListener("abort", onAbort);
    for (const close of closers) await close();
    for (const name of metricNames())
      if (!earlier.has(name)) outer.metrics.removeSingleMetric(name);
  }
}

/** Runs `work` with a log, metrics and health checks. It should return once `stopping` aborts. */
export async function runDaemon(
  { httpAddress, logLevel }: DaemonOptions,
  work: (daemon: Daemon) => Promise<void>,
): Promise<void> {
  const log = openLog(logLevel);
  const stopping = stopSignal((signal) => log.info({ signal }, "stopping"));
  const metrics = new Registry();
  const root = { log, metrics, stopping, notReadyReason: () => "starting" };
  await runSubDaemon(root, stopping, async (daemon) => {
    if (httpAddress) {
      collectDefaultMetrics({ register: metrics });
      const server = monitoringServer(metrics, () =>
        stopping.aborted ? "stopping" : daemon.notReadyReason(),
      );
      const port = await listenOn(server, httpAddress);
      daemon.defer(() => server.close().closeAllConnections());
      log.info({ port }, "serving /healthz, /readyz and /metrics");
    }
    await work(daemon);
  });
  log.info("stopped");
}
