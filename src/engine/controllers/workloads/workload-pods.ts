import { sha256 } from "../../../model/digest.ts";
import { siblingId, idOf, type Key, keyOf, splitKey } from "../../../model/keys.ts";
import type { Kinds, WorkloadKind, Workload } from "../../../model/kinds.ts";
import { isDeleting } from "../../../model/metadata.ts";
import type { Metadata, Pod, PodSpec } from "../../../model/objects.ts";
import { isFinished, isRunning } from "../../../model/storage.ts";
import { ownerOf, podsOfOwner } from "../../../rules/workloads/owners.ts";
import { hasClaims, podSpecOf } from "../../../rules/workloads/template.ts";
import {
  type Controller,
  controllerFor,
  createFor,
  type Queue,
  type Watches,
} from "../controller.ts";
import type { ObjectChange } from "../../store/store.ts";
import type { Ports } from "../ports.ts";
import { isMadeByPlan, podFrom, withInjected } from "./pod-template.ts";
import { changesPods, isOutdated } from "./template-changes.ts";

/** One workload's pods, and what its controller may do about them. */
export interface WorkloadPods<W extends Workload> {
  readonly workload: W;
  /** The workload before the change, in a plan. */
  readonly stored: W | undefined;
  /** False if its pods may exist, and only be missing from the input. */
  readonly mayCreate: boolean;
  pods(): Pod[];
  isOutdated(pod: Pod): boolean;
  /** False if the API server refuses the pod. `version` is the one whose template `spec` comes from. */
  create(metadata: Metadata, spec?: PodSpec, version?: W): Promise<boolean>;
  /** Creates up to `count` pods with generated names. False if the API server refuses one. */
  generate(
    count: number,
    from?: { prefix?: string; metadata?: Partial<Metadata>; spec?: PodSpec },
  ): Promise<boolean>;
}

interface WorkloadDefinition<K extends WorkloadKind> {
  readonly kind: K;
  /** Whether an unchanged workload creates its missing pods, where all pods are known. */
  readonly replacesMissingPods: boolean;
  readonly watches?: Watches;
  reconcile(owned: WorkloadPods<Kinds[K]>): Promise<void>;
}

/** All that a workload's controller cares about in a pod's progress. */
export function podStateOf(pod: Pod | undefined): "gone" | "ending" | "running" | "waiting" {
  if (!pod || isFinished(pod)) return "gone";
  if (isDeleting(pod)) return "ending";
  return isRunning(pod) ? "running" : "waiting";
}

/** The part of a workload's controller that does not depend on its kind. */
export function workloadController<K extends WorkloadKind>(
  ports: Ports,
  definition: WorkloadDefinition<K>,
): Controller {
  const { store, simulation } = ports;
  const { kind } = definition;
  /** For each workload that has lost a pod in this run, a stored pod that shows what webhooks add. */
  const lostPods = new Map<Key, Pod | undefined>();
  let serial = 0;

  function firstPod(workload: Workload): Pod | undefined {
    const [first = ""] = podsOfOwner.ids(store, keyOf(workload));
    return store.get("Pod", first);
  }

  function mayCreate(workload: Workload, stored: Workload | undefined): boolean {
    const isNew = !stored || stored.metadata.uid !== workload.metadata.uid;
    if (isNew || lostPods.has(keyOf(workload)) || changesPods(workload, stored)) return true;
    const pod = firstPod(workload);
    if (pod && isMadeByPlan(pod)) return true;
    const areAllPodsKnown = store.coverage("Pod", workload.metadata.namespace) === "complete";
    return definition.replacesMissingPods && areAllPodsKnown && hasClaims(workload);
  }

  function specFor(workload: Workload, stored: Workload | undefined, spec: PodSpec): PodSpec {
    const model = lostPods.get(keyOf(workload)) ?? firstPod(workload);
    return stored && model && !isMadeByPlan(model) && kind !== "DaemonSet"
      ? withInjected(spec, model, podSpecOf(stored))
      : spec;
  }

  function generateName(workload: Workload, prefix: string): string {
    const suffix = sha256(`${keyOf(workload)} ${serial++}`).slice(0, 5);
    const name = `${prefix.slice(0, 57)}-${suffix}`;
    return store.get("Pod", siblingId(workload, name)) ? generateName(workload, prefix) : name;
  }

  function podsOf(workload: Kinds[K]): WorkloadPods<Kinds[K]> {
    const stored = simulation?.before(kind, idOf(workload));

    return {
      workload,
      stored,
      mayCreate: mayCreate(workload, stored),
      pods: () => podsOfOwner(store, keyOf(workload)),
      isOutdated: (pod) =>
        (stored !== workload || isMadeByPlan(pod)) && isOutdated(pod, workload, stored),
      create: (metadata, spec = podSpecOf(workload), version = workload) =>
        createFor(ports, workload, podFrom(version, metadata, specFor(workload, stored, spec))),
      async generate(count, { prefix = workload.metadata.name, metadata, spec } = {}) {
        for (let made = 0; made < count; made++)
          if (!(await this.create({ name: generateName(workload, prefix), ...metadata }, spec)))
            return false;
        return true;
      },
    };
  }

  function onPod(change: ObjectChange<Pod>, queue: Queue): void {
    definition.watches?.Pod?.(change, queue);
    const { before, after } = change;
    if (!before || (after && podStateOf(before) === podStateOf(after))) return;
    const key = ownerOf(before);
    if (!key?.startsWith(`${kind.toLowerCase()}/`)) return;
    if (!after && !isFinished(before))
      lostPods.set(key, isMadeByPlan(before) ? lostPods.get(key) : before);
    queue.add(splitKey(key).id);
  }

  return controllerFor(ports, {
    name: kind.toLowerCase(),
    kind,
    wants: (workload) => !isDeleting(workload),
    reconcile: (workload) => definition.reconcile(podsOf(workload)),
    waiting: () => store.ids(kind),
    watches: { ...definition.watches, Pod: onPod },
  });
}
