import { hostname } from "node:os";
import { Counter, Gauge } from "prom-client";
import { UsageError } from "../../../model/errors.ts";
import { is } from "../../../model/kinds.ts";
import type { KubeObject } from "../../../model/objects.ts";
import { printable } from "../../../model/text.ts";
import { systemTimers } from "../../../model/timers.ts";
import type { DriverServices } from "../../../csi/node.ts";
import { messageOf } from "../../../csi/errors.ts";
import { thisMachine } from "../../../node/machine.ts";
import { kubeletHost } from "../../../node/host.ts";
import { builtInPlugins } from "../../../node/plugins/index.ts";
import { realPaths } from "../../../node/ports.ts";
import type { WatchScope } from "../../../engine/store/api-server.ts";
import { ApiStore } from "../../../engine/store/api-store.ts";
import { type ClusterOptions, watchCluster } from "../shared/cluster.ts";
import { clusterData, clusterTokens, withCache } from "../shared/cluster-data.ts";
import { type Daemon, type DaemonOptions, runDaemon, waitForShutdown } from "../shared/daemon.ts";
import { connectDrivers, leaderServices } from "../shared/drivers.ts";
import { EventWriter } from "../shared/events.ts";
import { type AgentOptions, NodeAgent } from "./agent.ts";
import { lockRootDir } from "./root-dir.ts";
import { runAsLeader, type LeaderWork } from "../shared/leader-election.ts";
import { untilAborted } from "../../signals.ts";

/** The same as a kubelet's lease. */
const LEASE = { namespace: "kube-node-lease", durationMs: 40_000 };

export interface ServeNodeOptions extends DaemonOptions, ClusterOptions {
  readonly nodeName?: string;
  readonly rootDir: string;
  readonly driver?: readonly string[];
}

/** A node has no right to write volumes. The controllers clear what a finished expansion leaves on one. */
class NodeStore extends ApiStore {
  override async update<T extends KubeObject>(object: T): Promise<T> {
    return is("PersistentVolume", object) ? object : super.update(object);
  }
}

function scopesFor(nodeName: string): WatchScope[] {
  const fieldSelector = `metadata.name=${nodeName}`;
  return [
    { kind: "Node", fieldSelector },
    { kind: "CSINode", fieldSelector },
    { kind: "Pod", fieldSelector: `spec.nodeName=${nodeName}` },
    { kind: "PersistentVolumeClaim" },
    { kind: "PersistentVolume" },
    { kind: "VolumeAttachment" },
    { kind: "CSIDriver" },
  ];
}

/** Reports each pass to the log, the metrics and `/readyz`. */
function passReporter(daemon: Daemon): AgentOptions["onPass"] {
  const registers = [daemon.metrics];
  const passes = new Counter({
    name: "stowage_node_passes_total",
    help: "Passes of the volume manager.",
    labelNames: ["result"],
    registers,
  });
  const volumes = new Gauge({
    name: "stowage_node_volumes",
    help: "The volumes of this node's pods.",
    labelNames: ["state"],
    registers,
  });
  const watchFailure = daemon.notReadyReason;
  let lastFailure: string | undefined = "starting";
  daemon.notReadyReason = () => watchFailure() ?? lastFailure;
  return ({ pass, error }) => {
    passes.inc({ result: pass ? "done" : "failed" });
    if (pass && lastFailure !== undefined) daemon.log.info("running");
    lastFailure = pass ? undefined : messageOf(error);
    if (!pass) return daemon.log.warn({ error }, "the pass failed");
    for (const state of ["mounted", "waiting", "failed"]) volumes.set({ state }, 0);
    for (const { kind } of pass.pods.flatMap((pod) => pod.volumes)) volumes.inc({ state: kind });
  };
}

function nodeWork(
  nodeName: string,
  root: string,
  drivers: ReadonlyMap<string, DriverServices>,
): LeaderWork {
  return async (daemon, cluster) => {
    const { transport, release, leadership } = cluster;
    let running: Promise<void> | undefined;
    // This runs after the store has closed, which ends any wait for the server.
    // Two passes must never overlap.
    daemon.defer(() => running);
    const store = await watchCluster(daemon, cluster, scopesFor(nodeName), NodeStore);
    const events = new EventWriter(transport, "stowage-node", systemTimers, daemon.log);
    const host = kubeletHost({
      store,
      root,
      nodeName,
      release,
      events,
      mounter: thisMachine.mounter,
      exec: thisMachine.exec,
      plugins: builtInPlugins,
      paths: realPaths,
      data: withCache(clusterData(transport), systemTimers),
      tokens: clusterTokens(transport, systemTimers),
    });

    const agent = new NodeAgent({
      host,
      store,
      timers: systemTimers,
      drivers: leaderServices(drivers, "node", leadership),
      onPass: passReporter(daemon),
    });
    running = agent.run(daemon.stopping);
    await untilAborted(daemon.stopping);
    await waitForShutdown(running, leadership.lost);
    await events.close(leadership.lost);
  };
}

/** Mounts the volumes of one Node's pods until it is told to stop. */
export async function serveNode(options: ServeNodeOptions): Promise<void> {
  const { nodeName = hostname().toLowerCase(), driver: endpoints = [] } = options;
  if (!/^[a-z\d]([a-z\d.-]{0,61}[a-z\d])?$/.test(nodeName)) {
    throw new UsageError(
      `"${printable(nodeName)}" is not a name for a Node`,
      "Give --node-name up to 63 lower-case letters, digits, dots and hyphens.",
    );
  }
  await thisMachine.requireRightToMount();
  await runDaemon(options, async (daemon) => {
    const root = await lockRootDir(daemon, options.rootDir, nodeName);
    const drivers = await connectDrivers(daemon, endpoints);
    // The Node's own lease is its heartbeat, and keeps this process off a node that a kubelet runs.
    const lease = { ...LEASE, name: nodeName, identity: `stowage ${hostname()}:${root}` };
    await runAsLeader(daemon, options, lease, nodeWork(nodeName, root, drivers));
  });
}
