import { attachController } from "./attach.ts";
import { attacher, attacherFinalizerRemover } from "./attacher.ts";
import { claimBinder } from "./claim-binder.ts";
import type { Controller } from "./controller.ts";
import { deleter } from "./deleter.ts";
import { detachController } from "./detach.ts";
import { ephemeralClaims } from "./ephemeral.ts";
import { garbageCollector } from "./garbage-collector.ts";
import { modifier } from "./modifier.ts";
import { nodeAttachments } from "./node-attachments.ts";
import type { Ports } from "./ports.ts";
import { claimProtection, volumeProtection } from "./protection.ts";
import { provisioner } from "./provisioner.ts";
import { resizer } from "./resizer.ts";
import { scheduler } from "./scheduler.ts";
import { snapshotController } from "./snapshot-controller.ts";
import { snapshotter } from "./snapshotter.ts";
import { snapshotSourceProtection, sourceProtections } from "./source-protection.ts";
import { volumeBinder } from "./volume-binder.ts";
import { daemonSets } from "./workloads/daemon-set.ts";
import { deployments, replicaSets } from "./workloads/deployment.ts";
import { cronJobs, jobs } from "./workloads/job.ts";
import { statefulSets } from "./workloads/stateful-set.ts";

/** What runs beside the control plane, by its place in the order. */
interface ExtraControllers {
  /** They run before the scheduler, so that a pod is placed as soon as its volumes are made. */
  readonly drivers?: readonly Controller[];
  readonly kubelets?: readonly Controller[];
}

/** Kubernetes' own controllers, in the order in which they run: volumes, claims, pods, workloads. */
export function controlPlane(
  ports: Ports,
  { drivers = [], kubelets = [] }: ExtraControllers = {},
): Controller[] {
  return [
    ...[
      garbageCollector,
      volumeBinder,
      volumeProtection,
      claimProtection,
      claimBinder,
      ephemeralClaims,
    ].map((create) => create(ports)),
    ...drivers,
    (ports.simulation ? detachController : nodeAttachments)(ports),
    attachController(ports),
    ...kubelets,
    ...[scheduler, statefulSets, deployments, replicaSets, daemonSets, jobs, cronJobs].map(
      (create) => create(ports),
    ),
  ];
}

/** The controllers that call CSI drivers, and those that protect what a driver is copying. */
export function sidecars(ports: Ports): Controller[] {
  return [
    snapshotController,
    snapshotter,
    provisioner,
    attacher,
    attacherFinalizerRemover,
    deleter,
    resizer,
    modifier,
    sourceProtections,
    snapshotSourceProtection,
  ].flatMap((create) => create(ports));
}
