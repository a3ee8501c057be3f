import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Gauge, Histogram } from "prom-client";
import { UsageError } from "../../../model/errors.ts";
import { annotation } from "../../../model/names.ts";
import type { StorageClass } from "../../../model/objects.ts";
import { systemTimers } from "../../../model/timers.ts";
import { LiveRunner, type PassReport } from "../../../engine/runners/live-runner.ts";
import type { Ports, SidecarOptions } from "../../../engine/controllers/ports.ts";
import type { Csi } from "../../../csi/csi.ts";
import { CsiError, messageOf } from "../../../csi/errors.ts";
import type { DriverServices } from "../../../csi/node.ts";
import { simulatedCsi } from "../../../engine/simulation/driver.ts";
import { type DataSource, secretIn } from "../../../node/ports.ts";
import { isMarkedDefault } from "../../../rules/default-class.ts";
import type { Store } from "../../../engine/store/store.ts";
import { type ClusterOptions, watchCluster } from "../shared/cluster.ts";
import { clusterData } from "../shared/cluster-data.ts";
import {
  type Daemon,
  type DaemonOptions,
  runDaemon,
  sharedAbortController,
  waitForShutdown,
} from "../shared/daemon.ts";
import { connectDrivers, leaderServices } from "../shared/drivers.ts";
import { EventWriter } from "../shared/events.ts";
import { chooseGroups, controllersOf, type ControllerGroup, scopesOf } from "./groups.ts";
import { runAsLeader, type LeaderWork } from "../shared/leader-election.ts";
import { untilAborted } from "../../signals.ts";

const SIMULATED_DRIVER = "simulated.csi.stowage.dev";

export interface ServeControllerOptions
  extends DaemonOptions,
    ClusterOptions,
    Omit<SidecarOptions, "defaultFsType"> {
  readonly controllers: string;
  readonly driver?: readonly string[];
  readonly simulateDrivers?: boolean;
  readonly defaultClass?: string;
  readonly defaultFstype?: string;
  readonly leaderElect: boolean;
  /** `[NAMESPACE/]NAME` */
  readonly lease: string;
  readonly leaseDuration: number;
}

/** A Secret that cannot be read fails the call in a way that is tried again. */
function secretsFrom(data: DataSource): Ports["secrets"] {
  return (reference) =>
    secretIn(data, reference).catch((error: Error) => {
      throw error instanceof CsiError ? error : new CsiError("UNAVAILABLE", error.message);
    });
}

async function ensureDefaultClass(store: Store, name: string): Promise<void> {
  if (store.get("StorageClass", name) || [...store.list("StorageClass")].some(isMarkedDefault))
    return;
  await store
    .create<StorageClass>({
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name, annotations: { [annotation.defaultClass]: "true" } },
      provisioner: SIMULATED_DRIVER,
      allowVolumeExpansion: true,
    })
    .catch((error: unknown) => {
      throw new UsageError(`cannot create the default class: ${messageOf(error)}`);
    });
}

function passReporter(
  { log, metrics }: Daemon,
  { store, live }: Ports,
): (report: PassReport) => void {
  const durations = new Histogram({
    name: "stowage_reconcile_seconds",
    help: "Passes of each controller. The result is done, failed, or stale if another write came first.",
    labelNames: ["controller", "result"],
    buckets: [0.01, 0.1, 1, 10, 60],
    registers: [metrics],
  });
  return ({ controller: { name: controller, kind, failureReason }, id, durationMs, ...end }) => {
    durations.observe({ controller, result: end.result }, durationMs / 1000);
    log[end.result === "failed" ? "warn" : "debug"]({ controller, id, ...end }, "pass ended");
    const object = end.result === "failed" && kind && store.get(kind, id);
    if (object && failureReason) live?.warn(object, failureReason, messageOf(end.error));
  };
}

function controllerWork(
  options: ServeControllerOptions,
  groups: readonly ControllerGroup[],
  drivers: ReadonlyMap<string, DriverServices>,
): LeaderWork {
  const { simulateDrivers: isSimulated = false, defaultClass } = options;
  return async (daemon, cluster) => {
    const { transport, release, leadership } = cluster;
    const store = await watchCluster(daemon, cluster, scopesOf(groups));
    if (defaultClass !== undefined) await ensureDefaultClass(store, defaultClass);
    const events = new EventWriter(transport, "stowage-controller", systemTimers, daemon.log);
    const services = leaderServices(drivers, "controller", leadership);
    const csi: Csi = { names: [...services.keys()], controller: (name) => services.get(name) };
    const ports: Ports = {
      store,
      release,
      clock: systemTimers,
      csi: isSimulated ? simulatedCsi(Date.now) : csi,
      secrets: isSimulated ? undefined : secretsFrom(clusterData(transport)),
      // A quota may be raised, so a refusal is tried again like any other failure.
      onRefused(_owner, _object, error) {
        throw error;
      },
      live: {
        simulatesDrivers: isSimulated,
        extraCreateMetadata: options.extraCreateMetadata,
        defaultFsType: options.defaultFstype,
        refresh: (kind, id) => store.refresh(kind, id),
        refreshNamespace: (kind, namespace) => store.refreshNamespace(kind, namespace),
        note: (object, reason, message) =>
          events.record({ object, type: "Normal", reason, message }),
        warn: (object, reason, message) =>
          events.record({ object, type: "Warning", reason, message }),
      },
    };
    const calls = sharedAbortController();
    const report = passReporter(daemon, ports);
    const runner = new LiveRunner(controllersOf(groups, ports), {
      store,
      timers: systemTimers,
      signal: calls.signal,
      onPass: (pass) => calls.signal.aborted || report(pass),
    });
    new Gauge({
      name: "stowage_queue_depth",
      help: "Objects that each controller has queued or is working on.",
      labelNames: ["controller"],
      registers: [daemon.metrics],
      collect() {
        for (const [controller, depth] of runner.depths) this.set({ controller }, depth);
      },
    });
    daemon.log.info({ controllers: groups.map(({ name }) => name), isSimulated }, "running");
    await untilAborted(daemon.stopping);
    await waitForShutdown(runner.stop(), leadership.lost);
    calls.abort();
    await events.close(leadership.lost);
  };
}

/** Runs the storage controllers on an API server until it is told to stop. */
export async function serveController(options: ServeControllerOptions): Promise<void> {
  const { driver: endpoints = [], simulateDrivers = false, leaseDuration: durationMs } = options;
  const groups = chooseGroups(options.controllers, simulateDrivers || endpoints.length > 0);
  const simulatesProvisioner = simulateDrivers && groups.some(({ name }) => name === "provisioner");
  if (options.defaultClass !== undefined && !simulatesProvisioner) {
    const message = "--default-class makes a class for the simulated provisioner";
    throw new UsageError(message, "Add --simulate-drivers.");
  }
  if (durationMs < 1000) throw new UsageError("--lease-duration must be at least 1s");
  const [, namespace, name] = /^(?:([a-z\d-]+)\/)?([a-z\d][a-z\d.-]*)$/.exec(options.lease) ?? [];
  if (!name) throw new UsageError("--lease takes NAME or NAMESPACE/NAME, in lower case");
  const identity = `${hostname()}_${randomBytes(6).toString("hex")}`;
  await runDaemon(options, async (daemon) => {
    const drivers = await connectDrivers(daemon, endpoints);
    const lease = options.leaderElect ? { namespace, name, identity, durationMs } : undefined;
    await runAsLeader(daemon, options, lease, controllerWork(options, groups, drivers));
  });
}
