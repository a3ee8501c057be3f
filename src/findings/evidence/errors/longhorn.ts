// Longhorn.
import { alreadyAttached, badSecret, diskMissing, machineMissing } from "./advice.ts";
import { type ErrorRow, ofDriver } from "./row.ts";

const MANAGER = "longhorn/longhorn-manager@5ddaa369";
const NODE_TYPES = `${MANAGER} k8s/pkg/apis/longhorn/v1beta2/node.go`;

export function longhornErrors(): ErrorRow[] {
  return ofDriver(/longhorn/, [
    {
      meaning: "Longhorn has no disk with room for the volume's replicas",
      fix: "add or free disk space, raise the over-provisioning percentage, or ask for a smaller volume or fewer replicas",
      fields: ["numberOfReplicas", "size"],
      needsDriver: true,
      says: {
        "insufficient storage": NODE_TYPES,
        "disks are unavailable": NODE_TYPES,
        "replica scheduling failed": NODE_TYPES,
      },
    },
    {
      meaning: "no Longhorn disk or node has the tags that the class selects",
      fix: "tag the disks or nodes in Longhorn, or correct the selector",
      fields: ["diskSelector", "nodeSelector"],
      says: {
        "specified disk tag": `${MANAGER} api/volume.go`,
        "specified node tag": `${MANAGER} api/volume.go`,
        "tags not fulfilled": NODE_TYPES,
      },
    },
    {
      meaning:
        "the Longhorn volume is faulted, is being restored, or has no replica that could be placed",
      fix: "read the volume's conditions with kubectl describe volumes.longhorn.io -n longhorn-system. Add disk space if replicas cannot be placed; salvage a replica or restore a backup if it is faulted",
      mayPass: true,
      tells: "kind",
      says: { "is not ready for workloads": `${MANAGER} csi/controller_server.go` },
    },
    {
      meaning:
        "something else on the node holds the device; with Longhorn that is usually multipathd",
      fix: 'add devnode "^sd[a-z0-9]+" to the blacklist in the node\'s /etc/multipath.conf, and restart multipathd',
      needsDriver: true,
      says: {
        "already mounted or mount point busy":
          "util-linux/util-linux@39465c78 libmount/src/context_mount.c",
        "is apparently in use by the system": "tytso/e2fsprogs@a9f482e5 misc/util.c",
      },
    },
    {
      meaning: "iSCSI does not work on the node",
      fix: "install open-iscsi there, load the module iscsi_tcp, and start iscsid",
      needsDriver: true,
      says: { iscsiadm: `${MANAGER} app/daemon.go` },
    },
    {
      ...alreadyAttached,
      says: {
        "the volume is currently attached to different node": `${MANAGER} controller/volume_attachment_controller.go`,
      },
    },
    {
      meaning: "the Longhorn volume has no device on this node yet",
      fix: "see in Longhorn whether it is attached elsewhere or in maintenance mode, and detach it there; then check the node's instance-manager pod",
      mayPass: true,
      says: {
        "hasn't been attached yet": `${MANAGER} csi/node_server.go`,
        "no block device frontend": "longhorn/longhorn-manager@b73f4199 csi/node_server.go",
        "invalid frontend": `${MANAGER} csi/controller_server.go`,
      },
    },
    {
      meaning: "the NFS server of this shared volume is not running",
      fix: "see why the volume's share-manager pod in Longhorn's namespace does not start",
      mayPass: true,
      says: { "share not yet available": `${MANAGER} csi/node_server.go` },
    },
    {
      ...badSecret,
      says: { "missing passphrase for encrypted volume": `${MANAGER} csi/node_server.go` },
    },
    {
      ...machineMissing,
      meaning: "Longhorn does not run on the node, or takes it to be down",
      fix: "get longhorn-manager and an instance-manager running there, with tolerations for the node's taints, or keep the pod off that node",
      needsDriver: true,
      says: {
        "desc = node … not found": `${MANAGER} csi/controller_server.go`,
        "node … is not ready": `${MANAGER} manager/volume.go`,
      },
    },
    {
      ...diskMissing,
      needsDriver: true,
      says: { "desc = volume … not found": `${MANAGER} csi/node_server.go` },
    },
    {
      meaning: "Longhorn does not get the volume's engine started on the node",
      fix: "read the volume's conditions with kubectl describe volumes.longhorn.io -n longhorn-system, and the logs of longhorn-manager and the instance-manager on that node; for ReadWriteMany, that of the volume's share-manager pod. Check that iscsid runs there, and that multipathd leaves Longhorn's devices alone",
      tells: "kind",
      mayPass: true,
      needsDriver: true,
      says: { "failed to attach to node": `${MANAGER} csi/controller_server.go` },
    },
  ]);
}
