import { couldBeCsi, knownDriver } from "../../model/drivers.ts";
import { annotationOf, isAssumed, withAnnotations } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, Volume, VolumeSpec } from "../../model/objects.ts";
import { requestBytes, volumeNameFor } from "../../model/storage.ts";
import { pluginStatus } from "../../model/release/plugins.ts";
import { unboundVolume } from "../../rules/binding/bound.ts";
import { isRecyclingDelayed, reclaimOf } from "../../rules/binding/volume-step.ts";
import { volumesReservedFor } from "../../rules/indexes.ts";
import { dueForDeletion } from "../../rules/provisioning/deletion.ts";
import { provisionedVolume } from "../../rules/provisioning/new-volume.ts";
import {
  driverFailure,
  type ProvisionRequest,
  provisionFailure,
} from "../../rules/provisioning/request.ts";
import { topologyFor } from "../../rules/provisioning/topology.ts";
import { isGrowing, nextResizeStep } from "../../rules/resizing.ts";
import { type Controller, controllerFor } from "../controllers/controller.ts";
import { deleteVolumeObject, onDetached } from "../controllers/deleter.ts";
import { contextOf, type Ports } from "../controllers/ports.ts";
import {
  awaitsProvisioning,
  pendingRequest,
  provisionWatches,
} from "../controllers/provisioner.ts";
import { recordExpansion } from "../controllers/resizer.ts";
import { onPodEnded } from "../controllers/volume-binder.ts";

/** The field that names the disk in each in-tree source that can be provisioned. */
const diskFields: Readonly<Record<string, string>> = {
  awsElasticBlockStore: "volumeID",
  azureDisk: "diskURI",
  azureFile: "shareName",
  cinder: "volumeID",
  gcePersistentDisk: "pdName",
  portworxVolume: "volumeID",
  rbd: "image",
  vsphereVolume: "volumePath",
};

/** A provisioner outside Kubernetes may write any source. A host path neither attaches nor expands. */
function sourceFor(
  { claim, provisioner }: ProvisionRequest,
  { release }: Ports,
): Partial<VolumeSpec> {
  const field = pluginStatus(provisioner.name, release)?.field ?? "hostPath";
  return { [field]: { [diskFields[field] ?? "path"]: volumeNameFor(claim) } };
}

function provision(ports: Ports): Controller {
  const { store, release } = ports;
  const context = contextOf(ports);

  async function reconcile(claim: Claim): Promise<void> {
    const request = pendingRequest(claim, context);
    if (
      !request ||
      request.provisioner.kind === "csi" ||
      provisionFailure(request, context) ||
      driverFailure(request, context)
    )
      return;
    const { name } = request.provisioner;
    const driver = pluginStatus(name, release)?.driver ?? name;
    const hasTopology = Boolean(knownDriver(driver)?.topologyKey);
    const topology = hasTopology
      ? topologyFor(claim, request.storageClass, driver, store)?.preferred.slice(0, 1)
      : [];
    const volume = provisionedVolume(request, {
      source: sourceFor(request, ports),
      sizeBytes: requestBytes(claim),
      topology: topology ?? [],
    });
    const mark = isAssumed(request.storageClass) ? "" : undefined;
    await store.create(withAnnotations(volume, { [annotation.assumed]: mark }));
  }

  return controllerFor(ports, {
    name: "other-provisioner",
    kind: "PersistentVolumeClaim",
    wants: awaitsProvisioning,
    reconcile,
    ...provisionWatches(ports),
  });
}

function reclaim(ports: Ports): Controller {
  const { store, release } = ports;

  async function reconcile(volume: Volume): Promise<void> {
    const by = dueForDeletion(volume, contextOf(ports));
    if (
      by !== undefined &&
      (!couldBeCsi(by) || !volume.spec.csi) &&
      !annotationOf(volume, annotation.migratedTo)
    )
      await deleteVolumeObject(ports, volume);
    else if (
      reclaimOf(volume, release).kind === "recycle" &&
      !isRecyclingDelayed(volume, contextOf(ports))
    ) {
      await store.updateStatus({
        ...(await store.update(unboundVolume(volume))),
        status: { phase: "Available" },
      });
    }
  }

  return controllerFor(ports, {
    name: "other-reclaimer",
    kind: "PersistentVolume",
    wants: ({ status }) => status?.phase === "Released",
    reconcile,
    watches: {
      ...onDetached,
      Pod: onPodEnded(ports),
      PersistentVolumeClaim: ({ id }, queue) => queue.addAll(volumesReservedFor.ids(store, id)),
    },
  });
}

function expand(ports: Ports): Controller {
  return controllerFor(ports, {
    name: "other-resizer",
    kind: "PersistentVolumeClaim",
    wants: isGrowing,
    reconcile(claim) {
      const step = nextResizeStep(claim, contextOf(ports));
      if (step.kind !== "controller" || step.csi) return undefined;
      return recordExpansion(ports, claim, step.volume, {
        capacityBytes: requestBytes(claim),
        needsNodeExpansion: !isAssumed(step.volume),
      });
    },
  });
}

/** Stands in for in-tree plugins and for provisioners that are not CSI. */
export function simulatedProvisioners(ports: Ports): Controller[] {
  return [provision(ports), reclaim(ports), expand(ports)];
}
