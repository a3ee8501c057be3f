import { UsageError } from "../../model/errors.ts";
import { type Key, keyFor, keyOf } from "../../model/keys.ts";
import { isDeleting, timestamp } from "../../model/metadata.ts";
import { isRunning } from "../../model/storage.ts";
import { controlPlane, sidecars } from "../../engine/controllers/control-plane.ts";
import { contextOf, type Ports } from "../../engine/controllers/ports.ts";
import { type FailedReconcile, DryRunner } from "../../engine/runners/dry-runner.ts";
import { CsiError, isFinal, messageOf } from "../../csi/errors.ts";
import { BUILT_IN_DRIVER } from "../../csi/driver/name.ts";
import { withBeforeHook } from "../../csi/node.ts";
import { VolumeError } from "../../node/errors.ts";
import { kubeletHost } from "../../node/host.ts";
import type { KubeletHost } from "../../node/plugin.ts";
import { type Pass, VolumeManager } from "../../node/manager.ts";
import { builtInPlugins } from "../../node/plugins/index.ts";
import { type DataSource, realPaths, secretIn, type VolumeEvent } from "../../node/ports.ts";
import { podsOnNode } from "../../rules/indexes.ts";
import type { OpenState } from "./state.ts";
import { createMissingClasses, declareBuiltInDriver } from "./missing-classes.ts";
import { localRelease } from "./store.ts";

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 2000;
export const PLACEHOLDER_TOKEN = "no-api-server";

/** The state of things once nothing changes any more. */
export interface SettleResult {
  readonly pass: Pass;
  readonly failures: readonly FailedReconcile[];
  /** By workload: why admission rejected an object that it creates. */
  readonly rejections: ReadonlyMap<Key, string>;
  readonly events: readonly VolumeEvent[];
}

/** Whether the driver may still be working. For a creation, RESOURCE_EXHAUSTED is a final answer. */
function isUnfinished({ controller, error }: FailedReconcile): boolean {
  const creates = controller === "provisioner" || controller === "snapshotter";
  return !isFinal(error, creates ? "CreateVolume" : undefined);
}

/** The claims that a driver may still be making a volume for. Dropping one would leak that. */
export function unfinishedClaims({ failures }: SettleResult): Set<Key> {
  const unfinished = failures.filter(({ error }) => !isFinal(error, "CreateVolume"));
  return new Set(unfinished.map(({ kind = "Other", id }) => keyFor(kind, id)));
}

/** The control plane, the sidecars and a kubelet, on one state directory's store and driver. */
export class LocalCluster {
  readonly ports: Ports;
  readonly #state: OpenState;
  readonly #host: KubeletHost;
  readonly #manager: VolumeManager;
  readonly #rejections = new Map<Key, string>();
  readonly #events: VolumeEvent[] = [];
  readonly #remounted = new Set<string>();

  private constructor(state: OpenState, data: DataSource) {
    const { store, machine, root, nodeName } = state;
    const { clock, mounter, exec } = machine;
    const controller = withBeforeHook(state.driver.controller, () => state.save());
    this.#state = state;
    this.ports = {
      store,
      clock,
      release: localRelease,
      csi: {
        names: [controller.info.name],
        controller: (name) => (name === controller.info.name ? controller : undefined),
      },
      secrets: (reference) => secretIn(data, reference),
      onRefused: (owner, _object, { message }) => this.#rejections.set(keyOf(owner), message),
    };
    this.#host = kubeletHost({
      store,
      root,
      nodeName,
      mounter,
      exec,
      data,
      release: localRelease,
      plugins: builtInPlugins,
      paths: realPaths,
      events: { record: (event) => this.#events.push(event) },
      tokens: {
        token: async ({ expirationSeconds }) => ({
          token: PLACEHOLDER_TOKEN,
          expirationTimestamp: timestamp(clock.nowMs() + expirationSeconds * 1000),
        }),
        forget() {},
      },
    });
    this.#manager = new VolumeManager({ host: this.#host, store, clock });
  }

  static async start(state: OpenState, data: DataSource): Promise<LocalCluster> {
    const cluster = new LocalCluster(state, data);
    const { name } = state.driver.controller.info;
    if (name === BUILT_IN_DRIVER) await declareBuiltInDriver(state.store);
    const service = withBeforeHook(state.driver.node, () => state.save());
    await cluster.#host.drivers.register(name, service).catch((error: unknown) => {
      if (!(error instanceof CsiError || error instanceof VolumeError)) throw error;
      throw new UsageError(`cannot register driver ${name}: ${messageOf(error)}`);
    });
    return cluster;
  }

  /**
   * Runs until nothing changes. What has failed is tried once more, and what a driver may still be
   * working on is asked for again until `timeoutMs` has passed.
   */
  async settle(timeoutMs: number): Promise<SettleResult> {
    const { machine, store } = this.#state;
    const deadlineMs = machine.clock.nowMs() + timeoutMs;
    const runner = new DryRunner(
      store,
      controlPlane(this.ports, { drivers: sidecars(this.ports) }),
    );
    try {
      let [delayMs, lastStuck] = [0, ""];
      for (let round = 0; ; round++) {
        const pass = await this.#converge(runner);
        const { failures } = runner;
        const isBusy = pass.failures.some((each) => !each.isFinal) || failures.some(isUnfinished);
        const isFirstFailure = round === 0 && pass.failures.length + failures.length > 0;
        const leftMs = deadlineMs - machine.clock.nowMs();
        if (leftMs <= 0 || !(isBusy || isFirstFailure)) {
          return { pass, failures, rejections: this.#rejections, events: this.#events };
        }
        await this.#state.save();
        // The delay doubles only while the same steps fail.
        const stuck = JSON.stringify([
          failures.map(({ controller, id }) => [controller, id]),
          pass.failures.map(({ action, volume }) => [action, volume]),
        ]);
        delayMs = stuck === lastStuck ? Math.min(delayMs * 2, MAX_DELAY_MS) : FIRST_DELAY_MS;
        lastStuck = stuck;
        await machine.sleep(Math.min(delayMs, leftMs));
        runner.retryFailures();
      }
    } finally {
      runner.stop();
    }
  }

  /** Alternates between the controllers and the kubelet until neither has work. */
  async #converge(runner: DryRunner): Promise<Pass> {
    const { store, driver } = this.#state;
    let writes = 0;
    const stop = store.watch(() => writes++);
    try {
      for (;;) {
        await runner.settle();
        const before = writes;
        await createMissingClasses(driver.controller.info.name, store, contextOf(this.ports));
        if (writes > before) continue;
        const pass = await this.#kubelet();
        if (!(await this.#remountToGrow(pass)) && writes === before) return pass;
      }
    } finally {
      stop();
    }
  }

  /** A pod counts as running once its volumes are there, and ends once they have gone. */
  async #kubelet(): Promise<Pass> {
    const { store, nodeName } = this.#state;
    await this.#state.save();
    const pods = podsOnNode(store, nodeName);
    const pass = await this.#manager.reconcile(pods.filter((pod) => !isDeleting(pod)));
    for (const { pod, containers } of pass.pods) {
      if (containers && !isRunning(pod))
        await store.updateStatus({ ...pod, status: { phase: "Running" } });
    }
    for (const pod of pods.filter(isDeleting)) {
      if (!pass.lingering.has(pod.metadata.uid ?? "")) await store.delete(pod, { now: true });
    }
    return pass;
  }

  /** Only for the built-in driver, which is known not to harm a volume that a container still uses. */
  async #remountToGrow({ failures }: Pass): Promise<boolean> {
    if (this.#state.driver.controller.info.name !== BUILT_IN_DRIVER) return false;
    const before = this.#remounted.size;
    for (const { action, code, volume = "" } of failures) {
      if (action !== "expand" || code !== "FAILED_PRECONDITION" || this.#remounted.has(volume))
        continue;
      this.#remounted.add(volume);
      await this.#manager.unmount(volume);
    }
    return this.#remounted.size > before;
  }
}
