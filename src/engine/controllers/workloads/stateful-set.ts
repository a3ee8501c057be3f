import { memoised } from "../../../model/memoised.ts";
import { controllerOf, isDeleting } from "../../../model/metadata.ts";
import type { Pod, StatefulSet } from "../../../model/objects.ts";
import { isFinished } from "../../../model/storage.ts";
import { isPending } from "../../../rules/indexes.ts";
import {
  eachOrdinal,
  firstUpdated,
  hasOrdinal,
  lastOfBatch,
  ordinalOf,
  ordinalsOf,
  setsOfClaimPrefix,
  withoutOrdinal,
  volumesFor,
} from "../../../rules/workloads/stateful-set.ts";
import { podSpecOf } from "../../../rules/workloads/template.ts";
import type { Controller } from "../controller.ts";
import type { ObjectChange } from "../../store/store.ts";
import type { Ports } from "../ports.ts";
import { type WorkloadPods, podStateOf, workloadController } from "./workload-pods.ts";
import { applyRetention, condemnClaims, createClaims, podAt } from "./stateful-set-claims.ts";

/** The ordinals that one version of a set has still to deal with. Each list is worked from its end. */
interface Backlog {
  /** Those whose pod may not be running, highest first. */
  notRunning: number[];
  /** Those whose pod has stopped since `notRunning` was last put in order. */
  readonly stopped: number[];
  /** Those outside the set's range, lowest first. Kubernetes calls their pods condemned. */
  readonly condemned: number[];
  /** Those to be updated, lowest first. */
  readonly outdated: number[];
}

interface SetPass {
  readonly ports: Ports;
  readonly owned: WorkloadPods<StatefulSet>;
  readonly backlog: Backlog;
  readonly isOrdered: boolean;
  readonly pod: (ordinal: number) => Pod | undefined;
}

function backlogOf({ release }: Ports, owned: WorkloadPods<StatefulSet>): Backlog {
  const range = ordinalsOf(owned.workload, release);
  const first = firstUpdated(owned.workload, release);
  const pods = owned.pods().sort((a, b) => ordinalOf(a) - ordinalOf(b));
  const isDue = (ordinal: number): boolean => hasOrdinal({ ...range, start: first }, ordinal);
  return {
    notRunning: eachOrdinal(range).reverse(),
    stopped: [],
    condemned: pods.map(ordinalOf).filter((ordinal) => !hasOrdinal(range, ordinal)),
    outdated: pods
      .filter((pod) => owned.isOutdated(pod))
      .map(ordinalOf)
      .filter(isDue),
  };
}

/** Drops what is done from the end of a list, and gives what is then last. */
function nextOf(ordinals: number[], isDone: (ordinal: number) => boolean): number | undefined {
  while (ordinals.length > 0 && isDone(ordinals.at(-1) as number)) ordinals.pop();
  return ordinals.at(-1);
}

/** False if the pod cannot be made yet. Below the partition, it comes from the earlier template. */
async function createPod({ ports, owned }: SetPass, ordinal: number): Promise<boolean> {
  const { workload, stored } = owned;
  const isBelowPartition =
    stored?.metadata.uid === workload.metadata.uid &&
    workload.spec.updateStrategy?.type !== "OnDelete" &&
    ordinal < firstUpdated(workload, ports.release);
  const version = stored && isBelowPartition ? stored : workload;
  const name = `${workload.metadata.name}-${ordinal}`;
  const metadata = { name, labels: { "statefulset.kubernetes.io/pod-name": name } };
  const spec = { ...podSpecOf(version), volumes: volumesFor(version, ordinal) };
  return (await createClaims(ports, owned, ordinal)) && owned.create(metadata, spec, version);
}

/** The set cannot adopt such a pod, nor create its own under that name. */
function isOfEarlierSet(pod: Pod, { metadata: { uid } }: StatefulSet): boolean {
  return isDeleting(pod) && (controllerOf(pod)?.uid ?? uid) !== uid;
}

/** Creates the pod or its claims, or deletes a finished pod. False if the pass must wait for it. */
async function ensurePod(pass: SetPass, ordinal: number): Promise<boolean> {
  const { ports, owned } = pass;
  const pod = pass.pod(ordinal);
  if (!pod) return createPod(pass, ordinal);
  if (isOfEarlierSet(pod, owned.workload)) {
    await createClaims(ports, owned, ordinal);
    return false;
  }
  if (isFinished(pod)) await ports.store.delete(pod);
  const needsClaims = isPending(pod) && ports.release.has("statefulSetRecreatesClaims");
  return !needsClaims || createClaims(ports, owned, ordinal);
}

/** Whether the pass may go on. */
async function scaleUp(pass: SetPass): Promise<boolean> {
  const { backlog } = pass;
  if (backlog.stopped.length > 0) {
    backlog.notRunning = [...new Set([...backlog.notRunning, ...backlog.stopped.splice(0)])].sort(
      (a, b) => b - a,
    );
  }
  const isRunning = (ordinal: number): boolean => podStateOf(pass.pod(ordinal)) === "running";
  if (pass.isOrdered) {
    const next = nextOf(backlog.notRunning, isRunning);
    if (next !== undefined) await ensurePod(pass, next);
    return next === undefined;
  }
  backlog.notRunning = backlog.notRunning.filter((ordinal) => !isRunning(ordinal));
  let last = Infinity;
  for (const ordinal of backlog.notRunning.toReversed()) {
    if (ordinal > last) break;
    if (!(await ensurePod(pass, ordinal)))
      last = lastOfBatch(pass.owned.workload, ordinal, pass.ports.release);
  }
  return last === Infinity;
}

/** Whether the pass may go on. In order, a pod that is not running waits for any lower one like it. */
async function scaleDown(pass: SetPass): Promise<boolean> {
  const {
    ports,
    backlog: { condemned },
  } = pass;
  const next = nextOf(condemned, (ordinal) => !pass.pod(ordinal));
  if (next === undefined) return true;
  const isDown = (ordinal: number): boolean =>
    pass.pod(ordinal) !== undefined && podStateOf(pass.pod(ordinal)) !== "running";
  if (pass.isOrdered && isDown(next) && condemned.find(isDown) !== next) return false;
  for (const ordinal of pass.isOrdered ? [next] : condemned.splice(0).reverse()) {
    const pod = pass.pod(ordinal);
    if (!pod) continue;
    await condemnClaims(ports, pass.owned.workload, pod);
    await ports.store.delete(pod);
  }
  return !pass.isOrdered;
}

/** Replaces the highest outdated pod, once all above it run. */
async function update(pass: SetPass): Promise<void> {
  const { ports, owned, backlog } = pass;
  if (owned.workload.spec.updateStrategy?.type === "OnDelete") return;
  const next = nextOf(backlog.outdated, (ordinal) => {
    const pod = pass.pod(ordinal);
    return !pod || !owned.isOutdated(pod);
  });
  const [highestNotRunning = -1] = backlog.notRunning;
  if (next !== undefined && highestNotRunning <= next)
    await ports.store.delete(pass.pod(next) as Pod);
}

/** Keeps a StatefulSet's pods and claims, in order, and applies its retention policy. */
export function statefulSets(ports: Ports): Controller {
  const { store, release } = ports;
  const backlogs = new WeakMap<StatefulSet, Backlog>();
  const retained = new WeakSet<StatefulSet>();

  async function reconcile(owned: WorkloadPods<StatefulSet>): Promise<void> {
    const { workload } = owned;
    if (!retained.has(workload)) await applyRetention(ports, owned);
    retained.add(workload);
    if (!owned.mayCreate) return;
    const backlog = memoised(backlogs, workload, () => backlogOf(ports, owned));
    const isOrdered = workload.spec.podManagementPolicy !== "Parallel";
    const pass: SetPass = {
      ports,
      owned,
      backlog,
      isOrdered,
      pod: (ordinal) => podAt(store, workload, ordinal),
    };
    if ((await scaleUp(pass)) && (await scaleDown(pass))) await update(pass);
  }

  function onPod({ id, before, after }: ObjectChange<Pod>): void {
    if (!before || podStateOf(before) !== "running" || podStateOf(after) === "running") return;
    const set = store.get("StatefulSet", withoutOrdinal(id) ?? "");
    const backlog = set && backlogs.get(set);
    const ordinal = ordinalOf(before);
    if (backlog && hasOrdinal(ordinalsOf(set, release), ordinal)) backlog.stopped.push(ordinal);
  }

  return workloadController(ports, {
    kind: "StatefulSet",
    replacesMissingPods: true,
    reconcile,
    watches: {
      Pod: onPod,
      PersistentVolumeClaim({ id, after }, queue) {
        if (!after) queue.addAll(setsOfClaimPrefix.ids(store, withoutOrdinal(id) ?? ""));
      },
    },
  });
}
