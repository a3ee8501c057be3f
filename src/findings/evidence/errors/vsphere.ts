// VMware vSphere.
import { alreadyAttached, badParameter, machineMissing, tooManyDisks } from "./advice.ts";
import { type ErrorRow, ofDriver } from "./row.ts";

const DRIVER = "kubernetes-sigs/vsphere-csi-driver@bf809025";
const GOVMOMI = "vmware/govmomi@fd061606";
const CONTROLLER = `${DRIVER} pkg/csi/service/vanilla/controller.go`;

export function vsphereErrors(): ErrorRow[] {
  return ofDriver(/vsphere/, [
    {
      meaning: "vCenter does not accept the driver's login",
      fix: "correct the user and password in the driver's vsphere-config-secret, unlock the account, and restart the controller",
      says: {
        "Cannot complete login due to an incorrect user name or password": `${DRIVER} pkg/common/cns-lib/vsphere/utils.go`,
        NotAuthenticated: `${GOVMOMI} vim25/types/types.go`,
        "session is not authenticated": `${DRIVER} pkg/common/cns-lib/volume/listview.go`,
      },
    },
    {
      meaning: "the driver's vCenter user lacks a privilege",
      fix: "give it the roles that the driver documents on the datastore, the VMs and the storage policies",
      says: { NoPermission: `${GOVMOMI} vim25/types/enum.go` },
    },
    {
      meaning: "vCenter has no storage policy of that name",
      fix: "create the policy, or correct its name in the class",
      fields: ["storagePolicyName"],
      says: {
        "Storage policy name … not found": CONTROLLER,
        "failed to get policy ID for storage policy name": CONTROLLER,
        "no pbm profile found": `${GOVMOMI} pbm/client.go`,
      },
    },
    {
      meaning: "no datastore that all the nodes reach suits the class",
      fix: "mount one datastore on the hosts of all nodes, and check that it matches the class's policy or URL, and has room",
      fields: ["datastoreURL", "storagePolicyName"],
      says: {
        "No compatible datastores found": CONTROLLER,
        "failed to get shared datastores": `${DRIVER} pkg/csi/service/common/commonco/k8sorchestrator/topology.go`,
        "specified in the create volume spec is not found": `${DRIVER} pkg/csi/service/common/vsphereutil.go`,
        "is not accessible to all nodes": `${DRIVER} pkg/csi/service/common/vsphereutil.go`,
        "No shared datastores found": `${DRIVER} pkg/common/cns-lib/vsphere/hostsystem.go`,
      },
    },
    {
      meaning: "a shared volume needs vSAN file services, which are off",
      fix: "ask for ReadWriteOnce, or enable vSAN file services",
      says: {
        "No datastores found to create file volume": CONTROLLER,
        "vSAN file service is not supported": CONTROLLER,
      },
    },
    {
      meaning: "the datastore is full",
      fix: "free or add space there, or use another datastore",
      fields: ["datastoreURL", "size"],
      says: {
        NoDiskSpace: `${GOVMOMI} vim25/types/types.go`,
        InsufficientStorageSpace: `${GOVMOMI} vim25/types/types.go`,
      },
    },
    {
      ...alreadyAttached,
      says: {
        ResourceInUse: `${DRIVER} pkg/common/cns-lib/volume/manager.go`,
        "The resource 'volume' is in use":
          "kubernetes-sigs/vsphere-csi-driver@eb5e4f3d pkg/common/cns-lib/volume/util.go",
      },
    },
    {
      ...alreadyAttached,
      meaning: "the disk cannot be added to the VM, most often because a VM still has it",
      fix: "find the VM that has the disk, which may be this one. Once that has it unmounted, remove it from the VM without deleting its files",
      says: {
        "Failed to add disk": "cloudfoundry/docs-bosh@f5047277 content/vsphere-cpi-errors.md",
      },
    },
    { ...tooManyDisks, says: { TooManyDevices: `${GOVMOMI} vim25/types/types.go` } },
    {
      ...machineMissing,
      says: {
        "node wasn't found": `${DRIVER} pkg/common/cns-lib/node/manager.go`,
        "virtual machine wasn't found": `${DRIVER} pkg/common/cns-lib/vsphere/virtualmachine.go`,
        "failed to find VirtualMachine for node": CONTROLLER,
      },
    },
    {
      meaning: "the node does not see the attached disk by its UUID",
      fix: "set disk.EnableUUID to TRUE on the node's VM, and restart the VM",
      mayPass: true,
      says: {
        "disk: … not attached to node": `${DRIVER} pkg/csi/service/osutils/linux_os_utils.go`,
      },
    },
    { ...badParameter, says: { "parsing storage class parameters failed": CONTROLLER } },
  ]);
}
