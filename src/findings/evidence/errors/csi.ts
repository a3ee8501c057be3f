// The CSI sidecars, and what the status codes of the CSI specification mean for any driver.
import { alreadyAttached, badParameter, diskMissing, tooManyDisks } from "./advice.ts";
import type { ErrorRow } from "./row.ts";

const PROVISIONER = "kubernetes-csi/external-provisioner@0688604f";
const KUBERNETES = "openshift/kubernetes@98b35193";
const EBS = "kubernetes-sigs/aws-ebs-csi-driver@429e202e";
const TOPOLOGY = `${PROVISIONER} pkg/controller/topology.go`;
const GRPC_CODES =
  "kubernetes-csi/external-attacher@e6106024 vendor/google.golang.org/grpc/codes/code_string.go";

export function csiErrors(): ErrorRow[] {
  return [...sidecars(), ...statusCodes()];
}

function sidecars(): ErrorRow[] {
  return [
    {
      meaning: "the driver's service account lacks a right in Kubernetes",
      fix: "add the verb and resource that the message names to its role",
      says: {
        'User " … " cannot … resource': `${KUBERNETES} staging/src/k8s.io/apiserver/pkg/endpoints/handlers/responsewriters/errors.go`,
      },
    },
    {
      meaning: "the Secret that the class names cannot be read",
      fix: "create it in that namespace, or correct the class's parameters",
      fields: ["secret"],
      tells: "kind",
      says: {
        "error getting secret": `${PROVISIONER} pkg/controller/controller.go`,
        "failed to load secret":
          "kubernetes-csi/external-attacher@e6106024 pkg/controller/csi_handler.go",
        "failed to find the secret": `${KUBERNETES} pkg/volume/csi/csi_util.go`,
        "could not get secret": "kubernetes-csi/csi-driver-smb@95c69680 pkg/smb/smb.go",
      },
    },
    {
      meaning: "the driver's node plugin has not reported where the node is",
      fix: "get the node plugin running on that node, so that its CSINode lists the driver with its topology keys",
      mayPass: true,
      says: {
        "no topology key found": TOPOLOGY,
        "no available topology found": TOPOLOGY,
        "were not found on any nodes": TOPOLOGY,
        "does not match topology keys from CSINode": TOPOLOGY,
      },
    },
    {
      meaning: "the class's allowedTopologies leave out the node that was chosen",
      fix: "allow the node's zone in the class, with the topology key that the driver uses, or keep the pod in the allowed zones",
      says: {
        "is not in requisite": TOPOLOGY,
        "is not in allowed topologies": TOPOLOGY,
      },
    },
    {
      meaning: "the driver made a smaller volume than the claim asks for",
      fix: "ask for a whole number of the driver's unit, such as Gi",
      fields: ["size"],
      says: {
        "created volume capacity … less than requested capacity": `${PROVISIONER} pkg/controller/controller.go`,
      },
    },
    {
      meaning: "the snapshot to restore is not ready",
      fix: "wait for it, or describe the VolumeSnapshot to see its error",
      tells: "symptom",
      mayPass: true,
      says: { "snapshot … is not Ready": `${PROVISIONER} pkg/controller/controller.go` },
    },
    {
      meaning: "the provisioner makes no block volumes",
      fix: "use volumeMode: Filesystem, or another class",
      says: {
        "does not support block volume provisioning": `${PROVISIONER} vendor/sigs.k8s.io/sig-storage-lib-external-provisioner/v13/controller/controller.go`,
      },
    },
    {
      meaning: "a provisioner cannot make a volume for a claim that has a selector",
      fix: "remove the selector, or create a volume with those labels by hand",
      says: { "Selector is not supported": `${PROVISIONER} pkg/controller/controller.go` },
    },
    {
      meaning: "the driver does not offer this access mode or volume mode",
      fix: "ask for ReadWriteOnce, or use a class of shared storage",
      says: {
        "Volume capabilities … not supported": `${EBS} pkg/driver/controller.go`,
        "unsupported volume capability": "hetznercloud/csi-driver@53ead0b2 internal/driver/node.go",
      },
    },
    {
      meaning:
        "the driver expands only a volume that no pod uses, and its resizer takes this one to be in use",
      fix: "stop the pods that use the claim until it has grown. If none does, the resizer's record is stale: restart the driver's controller pod",
      says: {
        "only supports offline expansion":
          "kubernetes-csi/external-resizer@beef24d8 pkg/controller/controller.go",
      },
    },
    {
      ...badParameter,
      says: {
        "invalid parameter … in storage class":
          "kubernetes-csi/csi-driver-nfs@d3b27c00 pkg/nfs/controllerserver.go",
        "is a required parameter":
          "kubernetes-csi/csi-driver-nfs@d3b27c00 pkg/nfs/controllerserver.go",
        "invalid parameter key": "hetznercloud/csi-driver@53ead0b2 internal/driver/controller.go",
      },
    },
    {
      meaning: "the driver does not trust the certificate of the storage system's API",
      fix: "give the driver the certificate of the authority that signed it, or renew it",
      says: {
        "x509: certificate signed by unknown authority": `${KUBERNETES} test/integration/apiserver/podlogs/podlogs_test.go`,
      },
    },
  ];
}

function statusCodes(): ErrorRow[] {
  const tells = "kind";
  return [
    {
      ...tooManyDisks,
      tells,
      says: {
        "code = ResourceExhausted": GRPC_CODES,
        LimitExceeded: `${EBS} pkg/cloud/cloud.go`,
      },
    },
    {
      ...alreadyAttached,
      stage: "attach",
      tells,
      says: {
        "already attached":
          "kubernetes-sigs/azuredisk-csi-driver@d983d613 pkg/azuredisk/azure_controller_common.go",
        "code = FailedPrecondition": GRPC_CODES,
      },
    },
    {
      ...diskMissing,
      meaning: "the storage system does not find the disk, or the node's machine",
      stage: "attach",
      tells,
      says: { "code = NotFound": GRPC_CODES },
    },
    {
      meaning: "the storage system has no room or quota for the volume",
      fix: "free or add capacity, raise the quota, or ask for less",
      fields: ["size"],
      stage: "provision",
      tells,
      says: {
        "code = ResourceExhausted": GRPC_CODES,
        "quota … exceeded":
          "kubernetes-sigs/gcp-compute-persistent-disk-csi-driver@b560165c pkg/gce-cloud-provider/compute/gce-compute.go",
        LimitExceeded: `${EBS} pkg/cloud/cloud.go`,
      },
    },
    {
      meaning: "the size is outside what the driver can make",
      fix: "ask for a size within its range",
      fields: ["size"],
      tells,
      says: { "code = OutOfRange": GRPC_CODES },
    },
    {
      meaning: "the storage system refuses the driver's credentials, or their rights",
      fix: "check the driver's Secret or identity, and what it is allowed to do",
      fields: ["secret"],
      tells,
      says: {
        "code = Unauthenticated": GRPC_CODES,
        "code = PermissionDenied": GRPC_CODES,
      },
    },
    {
      meaning: "the driver refuses something in the class or the claim",
      fix: "correct what the message names",
      stage: "provision",
      tells,
      says: { "code = InvalidArgument": GRPC_CODES },
    },
    {
      meaning: "the driver does not answer in time",
      fix: "check that its pod reaches the storage system's API and servers: DNS, proxy, firewall and credentials",
      tells: "symptom",
      mayPass: true,
      says: { "code = DeadlineExceeded": GRPC_CODES },
    },
  ];
}
