import { conditionOf, isDeleting, timestamp, withAnnotations } from "../../../model/metadata.ts";
import { annotation } from "../../../model/names.ts";
import type { Attachment, Node, Pod, Volume } from "../../../model/objects.ts";
import { claimIdOf } from "../../../model/storage.ts";
import { backOffMs, type Timers } from "../../../model/timers.ts";
import { isStaleWrite, type Store, type StoreEvent } from "../../../engine/store/store.ts";
import type { CsiNodeService } from "../../../csi/node.ts";
import type { KubeletHost } from "../../../node/plugin.ts";
import { type Pass, type PodVolumes, VolumeManager } from "../../../node/manager.ts";
import { machineResources, newNode } from "../../../node/machine.ts";
import { podsOfClaim, podsOnNode } from "../../../rules/indexes.ts";
import { driverEntry } from "../../../rules/nodes.ts";

/** The condition of a pod whose volumes are all mounted. */
const VOLUMES_READY = "stowage.dev/VolumesReady";
/** ConfigMaps, Secrets and tokens change without notice. */
const RESYNC_MS = 30_000;
const MAX_PODS = "110";

export interface AgentOptions {
  readonly host: KubeletHost;
  readonly store: Store;
  readonly timers: Timers;
  readonly drivers: ReadonlyMap<string, CsiNodeService>;
  /** Called after each pass, with its result or the error that ended it. */
  readonly onPass: (end: { readonly pass?: Pass; readonly error?: unknown }) => void;
}

/** What the scheduler needs to see before it places a pod. Returns `node` itself if it is ready. */
function asReady(node: Node, time: string): Node {
  const { conditions = [], capacity, allocatable } = node.status ?? {};
  if (allocatable && conditionOf(node, "Ready")?.status === "True") return node;
  const resources = { ...machineResources(), pods: MAX_PODS };
  const ready = {
    type: "Ready",
    status: "True",
    reason: "StowageReady",
    lastHeartbeatTime: time,
    lastTransitionTime: time,
  };
  return {
    ...node,
    status: {
      ...node.status,
      capacity: capacity ?? resources,
      allocatable: allocatable ?? capacity ?? resources,
      conditions: [...conditions.filter(({ type }) => type !== "Ready"), ready],
    },
  };
}

function withCondition({ pod, volumes, containers }: PodVolumes, time: string): Pod {
  const pending = volumes.flatMap((each) =>
    each.kind === "mounted" ? [] : [`${each.name}: ${each.message}`],
  );
  const status = containers ? "True" : "False";
  const message = containers ? undefined : pending.join("; ") || "a subPath could not be bound";
  const conditions = pod.status?.conditions ?? [];
  const current = conditions.find(({ type }) => type === VOLUMES_READY);
  if (current?.status === status && current.message === message) return pod;
  const lastTransitionTime = current?.status === status ? current.lastTransitionTime : time;
  const condition = { type: VOLUMES_READY, status, message, lastTransitionTime };
  return {
    ...pod,
    status: {
      ...pod.status,
      conditions: [...conditions.filter((each) => each !== current), condition],
    },
  };
}

/** The storage half of a kubelet: it keeps a Node registered, and its pods' volumes mounted. */
export class NodeAgent {
  readonly #options: AgentOptions;
  readonly #manager: VolumeManager;
  readonly #registered = new Set<string>();

  constructor(options: AgentOptions) {
    this.#options = options;
    this.#manager = new VolumeManager({ ...options, clock: options.timers });
  }

  /** Makes a pass after each change that concerns the node. A stop leaves everything mounted. */
  async run(stopping: AbortSignal): Promise<void> {
    const { store, timers, onPass } = this.#options;
    let changed = new AbortController();
    const wake = (): void => changed.abort();
    const unwatch = store.watch((event) => this.#affectsNode(event) && wake());
    stopping.addEventListener("abort", wake);
    for (let failures = 0; !stopping.aborted; ) {
      changed = new AbortController();
      try {
        const pass = await this.#pass();
        failures = 0;
        onPass({ pass });
        const delayMs = Math.min(
          RESYNC_MS,
          ...pass.failures.map(({ retryAtMs }) => retryAtMs - timers.nowMs()),
        );
        await timers.sleep(Math.max(delayMs, 0), changed.signal);
      } catch (error) {
        if (!isStaleWrite(error)) onPass({ error });
        const firstDelayMs = isStaleWrite(error) ? 5 : 500;
        await timers.sleep(backOffMs(++failures, firstDelayMs, RESYNC_MS), stopping);
      }
    }
    unwatch();
  }

  #affectsNode({ kind, id, before, after }: StoreEvent): boolean {
    const { store, host } = this.#options;
    const isUsed = (claimId = ""): boolean => podsOfClaim.count(store, claimId) > 0;
    if (kind === "PersistentVolumeClaim") return isUsed(id);
    if (kind === "PersistentVolume") return isUsed(claimIdOf((after ?? before) as Volume));
    return (
      kind !== "VolumeAttachment" ||
      ((after ?? before) as Attachment).spec.nodeName === host.node.name
    );
  }

  async #pass(): Promise<Pass> {
    const { store, host, timers } = this.#options;
    await this.#register();
    const pods = podsOnNode(store, host.node.name);
    const pass = await this.#manager.reconcile(pods.filter((pod) => !isDeleting(pod)));
    for (const pod of pods.filter(({ metadata }) => metadata.deletionGracePeriodSeconds)) {
      if (!pass.lingering.has(pod.metadata.uid ?? "")) await store.delete(pod, { now: true });
    }
    for (const each of pass.pods)
      await store.updateStatus(withCondition(each, timestamp(timers.nowMs())));
    return pass;
  }

  /** Repeated at every pass, since the Node or its CSINode may be deleted at any time. */
  async #register(): Promise<void> {
    const { store, host, timers, drivers } = this.#options;
    const { name } = host.node;
    const found = store.get("Node", name) ?? (await store.create(newNode(name)));
    await store.update(withAnnotations(found, { [annotation.controllerAttaches]: "true" }));
    for (const { name: driver } of store.get("CSINode", name)?.spec.drivers ?? []) {
      if (!drivers.has(driver)) await host.drivers.unregister(driver);
    }
    await host.drivers.initialize();
    for (const [driver, service] of drivers) {
      if (this.#registered.has(driver) && driverEntry(store, driver, name)) continue;
      await host.drivers.register(driver, service);
      this.#registered.add(driver);
    }
    const node = store.get("Node", name);
    if (node) await store.updateStatus(asReady(node, timestamp(timers.nowMs())));
  }
}
