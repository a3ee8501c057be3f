import { isDeepStrictEqual } from "node:util";
import { mountReasons } from "../findings/reasons/mounting.ts";
import type { Clock } from "../model/clock.ts";
import type { Pod } from "../model/objects.ts";
import { isRunning } from "../model/storage.ts";
import { memoised } from "../model/memoised.ts";
import type { Store } from "../engine/store/store.ts";
import { OperationRunner, type VolumeFailure } from "./operations.ts";
import { type ContainerVolumes, type MountedVolume, prepareContainers } from "./containers.ts";
import { pendingExpansion, recordExpansionFailure } from "./expansion.ts";
import { namesIn } from "./files.ts";
import type { KubeletHost, Mounted } from "./plugin.ts";
import { devicesInPods, tearDownPod, tearDownVolume, unstageIdle } from "./tear-down.ts";
import { type BlockedVolume, type DesiredVolume, desiredVolumes } from "./desired-volumes.ts";

const eventReasons: Partial<Record<VolumeFailure["action"], string>> = {
  expand: "VolumeResizeFailed",
};

/** `waiting` ends when something else acts; `failed` is retried, and is among the failures. */
type Progress =
  | ({ readonly kind: "mounted" } & Mounted)
  | { readonly kind: "waiting" | "failed"; readonly message: string };

export type VolumeState = { readonly name: string } & Progress;

export interface PodVolumes {
  readonly pod: Pod;
  readonly volumes: readonly VolumeState[];
  /** Present once every volume is mounted and every subPath bound, so that the pod can start. */
  readonly containers?: readonly ContainerVolumes[];
}

export interface Pass {
  readonly pods: readonly PodVolumes[];
  /** The uids of pods that are not wanted, and of which something is still on the disk. */
  readonly lingering: ReadonlySet<string>;
  readonly failures: readonly VolumeFailure[];
}

export interface ManagerOptions {
  readonly host: KubeletHost;
  readonly store: Store;
  readonly clock: Clock;
}

/** What this process has set up for a pod. */
interface PodRecord {
  readonly mounts: Map<string, Mounted>;
  containers?: readonly ContainerVolumes[];
}

function uidOf(pod: Pod): string {
  return pod.metadata.uid ?? "";
}

/**
 * Makes a node's volumes match its pods. The disk is the record of what is there, so a manager that
 * starts after a crash is like any other: it repeats the set-up of whatever is wanted and it has
 * not itself completed, and it tears down whatever else it finds.
 */
export class VolumeManager {
  readonly #host: KubeletHost;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #operations: OperationRunner;
  readonly #done = new Map<string, PodRecord>();
  readonly #staged = new Set<string>();
  #pods: ReadonlyMap<string, Pod> = new Map();

  constructor({ host, store, clock }: ManagerOptions) {
    this.#host = host;
    this.#store = store;
    this.#clock = clock;
    this.#operations = new OperationRunner(clock, ({ action, podUid = "", volume, message }) => {
      const object = this.#pods.get(podUid) ?? store.get("Node", host.node.name);
      if (!object) return;
      const reason = eventReasons[action] ?? "FailedMount";
      const subject = volume === undefined ? "" : ` for volume "${volume}"`;
      const text = `${action} failed${subject}: ${message}`;
      host.events.record({ object, type: "Warning", reason, message: text });
    });
  }

  /**
   * One pass; start the next only when it has ended. `pods` must be all that should have volumes on
   * this node, for the volumes of any other pod are torn down.
   */
  async reconcile(pods: Iterable<Pod>): Promise<Pass> {
    this.#pods = new Map([...pods].map((pod) => [uidOf(pod), pod]));
    const plans = [...this.#pods.values()].map((pod) => ({
      pod,
      volumes: desiredVolumes(this.#host, this.#store, pod),
    }));
    const desired = plans.flatMap(({ volumes }) => volumes.filter((each) => "mount" in each));
    const lingering = await this.#tearDownPods();
    await this.#releaseDevices(desired);
    const results: PodVolumes[] = [];
    for (const { pod, volumes } of plans) results.push(await this.#setUpPod(pod, volumes));
    return { pods: results, lingering, failures: this.#operations.endPass() };
  }

  /**
   * Unmounts one PersistentVolume from its pods and the node, as far as that succeeds, so that the
   * next pass mounts it again. It is for a file system that cannot grow while it is mounted.
   */
  async unmount(volume: string): Promise<void> {
    const users = [...this.#pods.values()]
      .flatMap((pod) => desiredVolumes(this.#host, this.#store, pod))
      .filter((each) => "mount" in each)
      .filter(({ claim, mount }) => claim && mount.name === volume);
    for (const { mount, device } of users) {
      this.#done.delete(mount.podUid);
      this.#operations.forget("expand", mount.dir);
      this.#staged.delete(device?.dir ?? "");
    }
    await this.#operations.run({ action: "unmount", volume }, volume, () =>
      tearDownVolume(this.#host, users),
    );
  }

  async #tearDownPods(): Promise<Set<string>> {
    for (const uid of this.#done.keys()) if (!this.#pods.has(uid)) this.#done.delete(uid);
    const unwanted = (await namesIn(this.#host.dirs.pods)).filter((uid) => !this.#pods.has(uid));
    const lingering = new Set<string>();
    for (const uid of unwanted) {
      if (!(await tearDownPod(this.#host, this.#operations, uid))) lingering.add(uid);
    }
    return lingering;
  }

  /** A volume is reported as in use before it is mounted, and until it has been unstaged. */
  async #releaseDevices(desired: readonly DesiredVolume[]): Promise<void> {
    const dirs = new Set(desired.flatMap(({ device }) => device?.dir ?? []));
    for (const dir of this.#staged) if (!dirs.has(dir)) this.#staged.delete(dir);
    const left = await unstageIdle(this.#host, this.#operations, dirs);
    const inUse = new Set(desired.flatMap(({ attachedAs }) => attachedAs ?? []));
    const reported = this.#store.get("Node", this.#host.node.name)?.status?.volumesInUse ?? [];
    const maybeUnused = new Set(reported.filter((name) => !inUse.has(name)));
    if (maybeUnused.size > 0) {
      for (const { name } of [...left, ...(await devicesInPods(this.#host))]) {
        if (maybeUnused.has(name)) inUse.add(name);
      }
    }
    const node = this.#store.get("Node", this.#host.node.name);
    const volumesInUse = [...inUse].sort();
    if (!node || isDeepStrictEqual(volumesInUse, node.status?.volumesInUse ?? [])) return;
    await this.#store.updateStatus({ ...node, status: { ...node.status, volumesInUse } });
  }

  #doneFor(podUid: string): PodRecord {
    return memoised(this.#done, podUid, () => ({ mounts: new Map() }));
  }

  async #setUp(desired: DesiredVolume): Promise<Progress> {
    const { plugin, steps, device, mount } = desired;
    const host = this.#host;
    if (desired.attachedAs && !host.node.attachedVolumes().has(desired.attachedAs)) {
      return {
        kind: "waiting",
        message: `${mountReasons.unattached(`volume ${mount.name}`)} to the node yet`,
      };
    }
    const at = { podUid: mount.podUid, volume: mount.name };
    if (device && !this.#staged.has(device.dir)) {
      const { failure } = await this.#operations.run(
        { action: "stage", ...at },
        device.dir,
        async () => plugin.devices?.stage(host, device, mount),
      );
      if (failure) return { kind: "failed", message: failure.message };
      this.#staged.add(device.dir);
    }
    const { mounts } = this.#doneFor(mount.podUid);
    let mounted = mounts.get(mount.dir);
    if (!mounted || plugin.needsRemount?.(host, mount.spec)) {
      const result = await this.#operations.run({ action: "mount", ...at }, mount.dir, () =>
        steps.setUp(host, mount),
      );
      if (result.failure) return { kind: "failed", message: result.failure.message };
      mounted = result.value;
      mounts.set(mount.dir, mounted);
    }
    const failure = await this.#expand(desired);
    const blocksPod = failure && failure.code !== "FAILED_PRECONDITION" && !isRunning(mount.pod);
    if (blocksPod) return { kind: "failed", message: failure.message };
    return { kind: "mounted", ...mounted };
  }

  async #expand(desired: DesiredVolume): Promise<VolumeFailure | undefined> {
    const expand = pendingExpansion(this.#host, this.#store, desired);
    if (!expand) return undefined;
    const { podUid, name: volume, dir } = desired.mount;
    const { failure } = await this.#operations.run(
      { action: "expand", podUid, volume },
      dir,
      expand,
    );
    if (failure) await recordExpansionFailure(this.#store, desired, failure, this.#clock.nowMs());
    return failure;
  }

  async #setUpPod(pod: Pod, plan: readonly (DesiredVolume | BlockedVolume)[]): Promise<PodVolumes> {
    const volumes: VolumeState[] = [];
    const mounted = new Map<string, MountedVolume>();
    for (const each of plan) {
      const { name } = each;
      if (!("mount" in each)) {
        volumes.push({ name, kind: "waiting", message: each.message });
        continue;
      }
      const state = await this.#setUp(each);
      if (state.kind === "mounted") {
        const readOnly = state.readOnly || each.readOnly;
        mounted.set(name, { ...state, readOnly, directoryName: each.mount.name });
        volumes.push({ name, ...state, readOnly });
      } else volumes.push({ name, ...state });
    }
    const podUid = uidOf(pod);
    const done = this.#doneFor(podUid);
    if (mounted.size === plan.length && !done.containers) {
      const result = await this.#operations.run({ action: "subPath", podUid }, podUid, () =>
        prepareContainers(this.#host, pod, mounted),
      );
      if (!result.failure) done.containers = result.value;
    }
    return { pod, volumes, containers: done.containers };
  }
}
