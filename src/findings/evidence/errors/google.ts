// Google's persistent disks and Filestore.
import {
  alreadyAttached,
  badParameter,
  deviceMissing,
  diskMissing,
  machineMissing,
  throttled,
  tooManyDisks,
} from "./advice.ts";
import { type ErrorRow, ofDriver } from "./row.ts";

const FILESTORE = "kubernetes-sigs/gcp-filestore-csi-driver@2edb466b";
const PD = "kubernetes-sigs/gcp-compute-persistent-disk-csi-driver@b560165c";
const PD_CLOUD = `${PD} pkg/gce-cloud-provider/compute/gce-compute.go`;
const PD_CONTROLLER = `${PD} pkg/gce-pd-csi-driver/controller.go`;

export function googleErrors(): ErrorRow[] {
  return [...disks(), ...filestore(), ...ofDriver(/gke\.io|gce-pd/, project())];
}

function project(): ErrorRow[] {
  return [
    {
      meaning: "the disk's encryption key cannot be used",
      fix: "check that the key is enabled and in the disk's region, and give the service agent of Compute Engine or Filestore the role cloudkms.cryptoKeyEncrypterDecrypter on it",
      fields: ["disk-encryption-kms-key", "instance-encryption-kms-key"],
      says: {
        "Cloud KMS error":
          "GoogleCloudPlatform/gcpdiag@06ec8584 website/content/en/rules/bigquery/WARN/2023_004.md",
      },
    },
    { ...throttled, says: { RATE_LIMIT_EXCEEDED: PD_CLOUD } },
    {
      meaning: "the project has reached a quota in this region",
      fix: "ask for more of the quota that the message names, or delete disks that nothing needs",
      fields: ["type", "tier"],
      needsDriver: true,
      says: {
        QUOTA_EXCEEDED: PD_CLOUD,
        "Quota … exceeded": PD_CLOUD,
      },
    },
    {
      meaning: "the service's API is not enabled in the project",
      fix: "enable the API that the message names, with gcloud services enable",
      says: {
        accessNotConfigured:
          "gardener/gardener-extension-provider-gcp@2286e4a5 pkg/apis/gcp/helper/error_codes.go",
      },
    },
    {
      meaning: "the driver's Google service account lacks a permission",
      fix: "grant it the permission that the message names. Disks need compute.storageAdmin, and iam.serviceAccountUser on the nodes' account; Filestore needs file.editor",
      tells: "kind",
      says: { "googleapi: Error 403": `${FILESTORE} pkg/cloud_provider/user_tags_test.go` },
    },
    {
      meaning: "Google does not accept the driver's credentials",
      fix: "renew the key of the driver's service account, or repair its workload identity",
      says: { "oauth2: cannot fetch token": `${PD} vendor/golang.org/x/oauth2/internal/token.go` },
    },
  ];
}

function disks(): ErrorRow[] {
  return ofDriver(/pd\.csi|gce-pd/, [
    {
      ...alreadyAttached,
      says: {
        RESOURCE_IN_USE_BY_ANOTHER_RESOURCE: PD_CLOUD,
        "is already being used by": `${PD} pkg/common/utils_test.go`,
      },
    },
    {
      ...tooManyDisks,
      says: { maximum_persistent_disks: "ansible/ansible@599a3a2b test/gce_tests.py" },
    },
    {
      meaning: "the node's machine type does not take this type of disk",
      fix: "run the pod on a machine series that supports the disk's type, or move the data to a type that this one supports, such as hyperdisk-balanced",
      fields: ["type"],
      says: {
        "features are not compatible for creating instance": PD_CLOUD,
        UNSUPPORTED_OPERATION: PD_CLOUD,
      },
    },
    {
      meaning: "the zone has no capacity for this type of disk at present",
      fix: "use another zone or type of disk, or wait",
      fields: ["type"],
      says: { ZONE_RESOURCE_POOL_EXHAUSTED: PD_CLOUD },
    },
    {
      meaning: "the driver cannot choose the disk's zones",
      fix: "allow enough zones that have nodes: a regional disk needs two",
      fields: ["replication-type"],
      says: { "failed to pick zones": PD_CONTROLLER },
    },
    { ...machineMissing, says: { "Could not find instance": PD_CONTROLLER } },
    {
      ...diskMissing,
      says: {
        "Could not find disk": PD_CONTROLLER,
        "could not find volume with ID": PD_CONTROLLER,
      },
    },
    {
      ...diskMissing,
      meaning: "the volume's handle is not one of a disk",
      fix: "write it as projects/PROJECT/zones/ZONE/disks/NAME",
      needsDriver: true,
      says: { "volume ID is invalid": PD_CONTROLLER },
    },
    {
      ...deviceMissing,
      says: { "Error when getting device path": `${PD} pkg/gce-pd-csi-driver/node.go` },
    },
    {
      ...badParameter,
      says: { "parameters contains invalid": `${PD} pkg/parameters/parameters.go` },
    },
    {
      meaning: "the driver holds back because an earlier attempt on this node failed",
      fix: "find that earlier error in the driver's log",
      tells: "symptom",
      mayPass: true,
      says: { "due to backoff condition": PD_CONTROLLER },
    },
  ]);
}

function filestore(): ErrorRow[] {
  return ofDriver(/filestore/, [
    {
      meaning: "the size is outside what the Filestore tier offers",
      fix: "ask for a size within the tier's range, or use another tier",
      fields: ["size"],
      says: {
        "is less than minimum instance size": `${FILESTORE} pkg/csi_driver/controller.go`,
        "is more than maximum instance size": `${FILESTORE} pkg/csi_driver/controller.go`,
      },
    },
    {
      meaning: "there is no address range for another Filestore instance",
      fix: "give the class a free, aligned range of the network, or delete instances that nothing needs",
      fields: ["reserved-ipv4-cidr", "reserved-ip-range", "network"],
      says: {
        "IP ranges in the cidr … are reserved": `${FILESTORE} pkg/util/ip_reservation.go`,
        "the reserved-ipv4-cidr": `${FILESTORE} pkg/util/ip_reservation.go`,
        "it must be a named address range": `${FILESTORE} pkg/csi_driver/controller.go`,
      },
    },
    {
      meaning: "the project has reached Filestore's limit of networks",
      fix: "use a network that has Filestore instances already, or delete all instances of one that is not needed",
      fields: ["network"],
      says: {
        "System limit for internal resources has been reached": `${FILESTORE} pkg/cloud_provider/file/file.go`,
      },
    },
    {
      ...badParameter,
      fields: ["protocol"],
      says: {
        "does not support NFSv4.1 protocol with Basic tiers": `${FILESTORE} pkg/csi_driver/controller.go`,
      },
    },
    {
      meaning: "the Filestore instance is not ready, and a new one takes several minutes",
      fix: "wait, and look at the instance in the console if its state does not change",
      tells: "symptom",
      mayPass: true,
      says: { "not ready, current state": `${FILESTORE} pkg/cloud_provider/file/file.go` },
    },
  ]);
}
