import { availableParallelism, totalmem } from "node:os";
import type { Clock } from "../model/clock.ts";
import { UsageError } from "../model/errors.ts";
import { label } from "../model/names.ts";
import type { Labels, Node } from "../model/objects.ts";
import { systemTimers } from "../model/timers.ts";
import { CsiError } from "../csi/errors.ts";
import type { DriverServices } from "../csi/node.ts";
import { systemExec } from "../io/mount/exec.ts";
import { linuxMounter } from "../io/mount/linux.ts";
import type { Exec, Mounter } from "../io/mount/mounter.ts";
import { requireRightToMount } from "../io/mount/privilege.ts";

/** All that `up`, `down` and `serve` use of the local machine, besides their own directory. */
export interface Machine {
  readonly clock: Clock;
  readonly mounter: Mounter;
  readonly exec: Exec;
  sleep(delayMs: number): Promise<void>;
  /** Throws `UsageError`, with how to get the right. */
  requireRightToMount(): Promise<void>;
  openBuiltIn(stateDir: string, nodeId: string): Promise<DriverServices>;
  connect(endpoint: string): Promise<DriverServices>;
}

export const thisMachine: Machine = {
  clock: systemTimers,
  mounter: linuxMounter(),
  exec: systemExec,
  sleep: (delayMs) => systemTimers.sleep(delayMs),
  requireRightToMount,

  async openBuiltIn(stateDir, nodeId) {
    const { openDriver } = await import("../csi/driver/driver.ts");
    return openDriver({ stateDir, nodeId });
  },

  async connect(endpoint) {
    const { connectDriver } = await import("../csi/grpc/client.ts");
    return connectDriver(endpoint).catch((error: unknown) => {
      if (!(error instanceof CsiError)) throw error;
      throw new UsageError(error.message, "Start the driver, or name its socket with --driver.");
    });
  },
};

/** The Node that stands for this machine. */
export function newNode(name: string): Node {
  const labels = { [label.hostname]: name, "kubernetes.io/os": "linux" };
  return { apiVersion: "v1", kind: "Node", metadata: { name, labels }, spec: {} };
}

export function machineResources(): Labels {
  return { cpu: String(availableParallelism()), memory: String(totalmem()) };
}
