import { namespaceOfId } from "../../model/keys.ts";
import { withAnnotations, withFinalizer } from "../../model/metadata.ts";
import { annotation, finalizer } from "../../model/names.ts";
import type { Labels, Volume } from "../../model/objects.ts";
import { reclaimPolicyOf, requestBytes, volumeModeOf, volumeNameFor } from "../../model/storage.ts";
import { accessModeFor, capabilityFor } from "../../csi/capability.ts";
import type {
  ContentSource,
  CreatedVolume,
  CreateVolumeRequest,
  CsiController,
} from "../../csi/csi.ts";
import { CsiError } from "../../csi/errors.ts";
import { sourceHandleOf, sourceReferenceOf } from "../../rules/provisioning/data-source.ts";
import { provisionedVolume } from "../../rules/provisioning/new-volume.ts";
import {
  effectiveClass,
  type ProvisionRequest,
  secretOf,
} from "../../rules/provisioning/request.ts";
import { driverParameters, fsTypeOf } from "../../rules/provisioning/parameters.ts";
import { topologyFor } from "../../rules/provisioning/topology.ts";
import { volumeToInTree } from "../../model/in-tree/index.ts";
import { hasRealDisks, type Ports } from "./ports.ts";

const IDENTITY = "storage.kubernetes.io/csiProvisionerIdentity";
export const MODIFY_SECRET_NAME = "volume.kubernetes.io/controller-modify-secret-name";
export const MODIFY_SECRET_NAMESPACE = `${MODIFY_SECRET_NAME}space`;

/** Outside a plan, a claim that names a source never gets an empty volume in its place. */
function contentSourceOf({ claim }: ProvisionRequest, ports: Ports): ContentSource | undefined {
  const source = sourceReferenceOf(claim);
  if (!source) return undefined;
  const name = `${source.written} ${source.id}`;
  if (!ports.simulation && namespaceOfId(source.kind, source.id) !== claim.metadata.namespace)
    throw new CsiError("PERMISSION_DENIED", `${name} is in another namespace`);
  const handle = sourceHandleOf(source, ports.store);
  if (handle !== undefined) {
    return source.kind === "VolumeSnapshot" ? { snapshotId: handle } : { volumeId: handle };
  }
  if (ports.simulation) return undefined;
  throw new CsiError("FAILED_PRECONDITION", `the data behind ${name} is not known`);
}

function fsTypeFor(request: ProvisionRequest, { live }: Ports): string | undefined {
  return fsTypeOf(effectiveClass(request).parameters) ?? live?.defaultFsType;
}

function claimMetadata({ claim }: ProvisionRequest): Labels {
  return {
    "csi.storage.k8s.io/pvc/name": claim.metadata.name,
    "csi.storage.k8s.io/pvc/namespace": claim.metadata.namespace ?? "",
    "csi.storage.k8s.io/pv/name": volumeNameFor(claim),
  };
}

export function requestFor(
  request: ProvisionRequest,
  { info }: CsiController,
  ports: Ports,
): CreateVolumeRequest {
  const { claim } = request;
  const { store, live } = ports;
  const storageClass = effectiveClass(request);
  const usage = {
    volumeMode: volumeModeOf(claim),
    fsType: fsTypeFor(request, ports),
    mountOptions: storageClass.mountOptions,
  };
  const source = contentSourceOf(request, ports);
  const attributes = store.get("VolumeAttributesClass", claim.spec.volumeAttributesClassName ?? "");
  const needed = [
    "CREATE_DELETE_VOLUME",
    source && ("snapshotId" in source ? "CREATE_DELETE_SNAPSHOT" : "CLONE_VOLUME"),
    attributes && "MODIFY_VOLUME",
  ];
  const unsupported = needed.find((each) => each && !info.controller.has(each));
  if (unsupported)
    throw new CsiError("UNIMPLEMENTED", `${info.name} does not support ${unsupported}`);
  const hasTopology = info.plugin.has("VOLUME_ACCESSIBILITY_CONSTRAINTS");
  const topology = hasTopology ? topologyFor(claim, storageClass, info.name, store) : undefined;
  if (hasTopology && !topology && hasRealDisks(ports)) {
    throw new CsiError(
      "FAILED_PRECONDITION",
      `no node that the claim may use reports a topology for ${info.name}`,
    );
  }
  const parameters = driverParameters(storageClass.parameters);
  return {
    name: volumeNameFor(claim),
    requiredBytes: requestBytes(claim),
    capabilities: (claim.spec.accessModes ?? []).map((mode) =>
      capabilityFor(accessModeFor(mode, info.controller), usage),
    ),
    parameters: live?.extraCreateMetadata
      ? { ...parameters, ...claimMetadata(request) }
      : parameters,
    mutableParameters: attributes?.parameters,
    source,
    topology,
  };
}

/** A migrated class's volumes are stored in their in-tree form. */
function storedForm(volume: Volume, { provisioner }: ProvisionRequest): Volume {
  if (provisioner.kind !== "csi" || !provisioner.plugin) return volume;
  try {
    return withAnnotations(volumeToInTree(volume), {
      [annotation.provisionedBy]: provisioner.plugin,
    });
  } catch {
    // A simulated handle need not have the form that the plugin expects.
    return volume;
  }
}

export function volumeFor(request: ProvisionRequest, created: CreatedVolume, ports: Ports): Volume {
  const { claim, provisioner } = request;
  const { release, live, clock } = ports;
  const csi = {
    driver: provisioner.name,
    volumeHandle: created.volumeId,
    fsType: volumeModeOf(claim) === "Block" ? undefined : fsTypeFor(request, ports),
    volumeAttributes: live
      ? { ...created.context, [IDENTITY]: `${clock.nowMs()}-0-${provisioner.name}` }
      : created.context,
    controllerPublishSecretRef: secretOf(request, "controller-publish"),
    controllerExpandSecretRef: secretOf(request, "controller-expand"),
    nodeStageSecretRef: secretOf(request, "node-stage"),
    nodePublishSecretRef: secretOf(request, "node-publish"),
    nodeExpandSecretRef: secretOf(request, "node-expand"),
  };
  const disk = {
    source: { csi },
    sizeBytes: created.capacityBytes || requestBytes(claim),
    topology: created.topology,
  };
  const deletionSecret = secretOf(request, "provisioner");
  const modifySecret = secretOf(request, "controller-modify");
  const volume = withAnnotations(provisionedVolume(request, disk), {
    [annotation.deletionSecretName]: deletionSecret?.name ?? "",
    [annotation.deletionSecretNamespace]: deletionSecret?.namespace ?? "",
    [MODIFY_SECRET_NAME]: modifySecret?.name,
    [MODIFY_SECRET_NAMESPACE]: modifySecret?.namespace,
  });
  const needsFinalizer =
    reclaimPolicyOf(volume) === "Delete" && release.enabled("HonorPVReclaimPolicy");
  return storedForm(withFinalizer(volume, finalizer.csiDeletion, needsFinalizer), request);
}
