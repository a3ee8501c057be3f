// Azure's disks and file shares.
import {
  alreadyAttached,
  badParameter,
  badSecret,
  deviceMissing,
  diskMissing,
  machineMissing,
  otherZone,
  throttled,
  tooManyDisks,
} from "./advice.ts";
import { type ErrorRow, ofDriver } from "./row.ts";

const DISK = "kubernetes-sigs/azuredisk-csi-driver@d983d613";
const FILE = "kubernetes-sigs/azurefile-csi-driver@7b5ae18e";
const SUPPORT_ARTICLE =
  "MicrosoftDocs/SupportArticles-docs@1ce6a930 support/azure/azure-kubernetes/fail-to-mount-azure-disk-volume.md";
const DISK_UTILS = `${DISK} pkg/azureutils/azure_disk_utils.go`;
const FILE_DRIVER = `${FILE} pkg/azurefile/azurefile.go`;

export function azureErrors(): ErrorRow[] {
  return [...ofDriver(/azure/, subscription()), ...disks(), ...files()];
}

function subscription(): ErrorRow[] {
  return [
    {
      meaning: "the cluster's identity lacks a role on the resource that the message names",
      fix: "give that identity the role Contributor on the resource group of the disk or storage account, or Reader on a disk encryption set",
      says: { AuthorizationFailed: SUPPORT_ARTICLE },
    },
    {
      meaning: "Microsoft Entra does not accept the cluster's credentials",
      fix: "renew the service principal's secret, or repair the managed identity, and restart the driver's controller",
      says: {
        AADSTS: `${DISK} vendor/github.com/Azure/azure-sdk-for-go/sdk/azidentity/TROUBLESHOOTING.md`,
        "Identity not found": `${FILE} docs/managed-identity-mount.md`,
      },
    },
    {
      meaning: "an Azure policy forbids the resource that the driver creates",
      fix: "set the class's parameters and tags as the policy asks, or exempt the resource group",
      says: { RequestDisallowedByPolicy: "Azure/ARO-RP@668755cf pkg/api/error.go" },
    },
    {
      meaning: "the subscription has reached a quota in this region",
      fix: "ask for more of the quota that the message names, or delete what nothing needs",
      fields: ["skuName"],
      says: {
        "exceeding approved": "Azure/azure-sdk-for-go-extensions@9a81406a pkg/errors/consts.go",
        QuotaExceeded:
          "gardener/gardener-extension-provider-azure@c0ad6149 pkg/apis/azure/helper/error_codes.go",
      },
    },
    {
      ...throttled,
      says: {
        TooManyRequests: `${DISK} pkg/azureconstants/azure_constants.go`,
        "client throttled": `${DISK} pkg/azureconstants/azure_constants.go`,
      },
    },
    {
      ...badParameter,
      says: {
        "is not supported sku/storageaccounttype": DISK_UTILS,
        "is not supported cachingmode": DISK_UTILS,
      },
    },
  ];
}

function disks(): ErrorRow[] {
  return ofDriver(/disk\.csi\.azure|azure-disk/, [
    {
      ...tooManyDisks,
      says: {
        "maximum number of data disks": `${DISK} test/e2e/testsuites/testsuites.go`,
        "could not find enough disk luns": `${DISK} pkg/azuredisk/azure_controller_common.go`,
        "all LUNs are used":
          "kubernetes/legacy-cloud-providers@dedaab13 azure/azure_controller_common.go",
      },
    },
    { ...otherZone, says: { "not in the same zone": SUPPORT_ARTICLE } },
    {
      ...alreadyAttached,
      says: {
        "already attached to node": `${DISK} pkg/azuredisk/azure_controller_common.go`,
        "is still attached to node": `${DISK} pkg/azuredisk/azure_controller_common.go`,
        AttachDiskWhileBeingDetached: "andyzhangx/demo@a5bc48e3 issues/vmss-issues.md",
      },
    },
    {
      meaning: "the node's pool does not take ultra disks",
      fix: "run the pod in a node pool that has them enabled, or use another kind of disk",
      fields: ["skuName"],
      says: { "additionalCapabilities.ultraSSDEnabled": SUPPORT_ARTICLE },
    },
    {
      meaning: "the disk's encryption key cannot be used",
      fix: "check the disk encryption set's id, enable its key, and let the set's identity get, wrap and unwrap it in the key vault",
      fields: ["diskEncryptionSetID"],
      says: {
        "format of DiskEncryptionSetID": `${DISK} pkg/azuredisk/azure_managedDiskController.go`,
      },
    },
    {
      ...badParameter,
      meaning: "this kind of disk has no host caching",
      fix: "set cachingMode to None",
      fields: ["cachingMode", "skuName"],
      says: { "cachingMode … is not supported for": DISK_UTILS },
    },
    {
      meaning: "only a shared block disk can be attached to several nodes",
      fix: "ask for ReadWriteOnce, or use Azure Files",
      fields: ["maxShares"],
      says: { "is not supported for non-shared disk": DISK_UTILS },
    },
    {
      ...machineMissing,
      says: {
        "failed to get azure instance id": `${DISK} pkg/azuredisk/azure_controller_common.go`,
      },
    },
    {
      ...diskMissing,
      stage: "attach",
      needsDriver: true,
      says: {
        ResourceNotFound: `${DISK} pkg/azureconstants/azure_constants.go`,
        "Volume not found": `${DISK} pkg/azuredisk/controllerserver.go`,
      },
    },
    {
      ...deviceMissing,
      says: {
        "failed to find disk on lun": `${DISK} pkg/azuredisk/nodeserver.go`,
        "failed to find device path with lun": `${DISK} pkg/azuredisk/nodeserver.go`,
      },
    },
  ]);
}

function files(): ErrorRow[] {
  return ofDriver(/file\.csi\.azure|azure-file/, [
    {
      meaning: "the storage account refuses the mount",
      fix: "put the account's present key into the Secret, and let the account's firewall accept the nodes' subnet. The account must also allow key access and NTLMv2",
      fields: ["secret"],
      needsDriver: true,
      says: { "mount error(13)": "piastry/cifs-utils@25ba696a mount.cifs.c" },
    },
    {
      meaning: "the storage account's firewall does not accept the driver",
      fix: "allow the cluster's network in the account's network rules, or use a private endpoint",
      fields: ["storageAccount"],
      says: {
        AuthorizationFailure: `${FILE} docs/driver-parameters.md`,
        "This request is not authorized to perform this operation":
          "andyzhangx/demo@a5bc48e3 aks/azurefile-snapshot-restore-firewall-analysis.md",
      },
    },
    {
      meaning: "the storage account has no room for another share",
      fix: "delete or shrink shares, or name another account in the class",
      fields: ["storageAccount"],
      says: { TotalSharesProvisionedCapacityExceedsAccountLimit: FILE_DRIVER },
    },
    {
      meaning: "the file share does not exist",
      fix: "create the share, or correct its name",
      fields: ["shareName", "volumeHandle"],
      says: {
        "specified share does not exist": FILE_DRIVER,
        ShareNotFound: FILE_DRIVER,
      },
    },
    {
      ...badSecret,
      says: {
        "could not find accountkey": FILE_DRIVER,
        "could not find accountname": FILE_DRIVER,
        "failed to get account name from": FILE_DRIVER,
      },
    },
    {
      meaning: "the driver cannot get the storage account's key",
      fix: "check the Secret and the account's name and resource group, or let the driver's identity list the account's keys",
      fields: ["secret", "storageAccount"],
      tells: "kind",
      says: {
        "GetAccountInfo( … failed with error": `${FILE} pkg/azurefile/nodeserver.go`,
        "failed to GetStorageAccesskey": `${FILE} pkg/azurefile/controllerserver.go`,
      },
    },
    {
      meaning: "the driver can neither find nor create a storage account",
      fix: "check the class's skuName, resourceGroup and network, and the role of the cluster's identity",
      fields: ["storageAccount", "skuName"],
      tells: "kind",
      says: { "failed to ensure storage account": `${FILE} pkg/azurefile/controllerserver.go` },
    },
  ]);
}
