// Provisioners of a node's own disks: local-path, and OpenEBS's hostpath, LVM and ZFS.
import { type ErrorRow, ofDriver } from "./row.ts";

const LOCAL_PATH = "rancher/local-path-provisioner@9fa2a62e";
const LVM = "openebs/lvm-localpv@f3276f4c";
const ZFS = "openebs/zfs-localpv@d52f9a9a";

export function localDiskErrors(): ErrorRow[] {
  return [...folders(), ...pools()];
}

function folders(): ErrorRow[] {
  return ofDriver(/local-path|openebs\.io\/local/, [
    {
      meaning: "the helper pod that makes the volume's folder does not finish",
      fix: "watch for a pod named helper-pod-create-… or init-pvc-… in the provisioner's namespace, and describe it: its image may not pull, or the path may be read-only, full or denied by SELinux",
      tells: "symptom",
      says: { "create process timeout after": `${LOCAL_PATH} provisioner.go` },
    },
    {
      meaning: "Pod Security forbids the helper pod, which mounts a host path",
      fix: "label the provisioner's namespace pod-security.kubernetes.io/enforce=privileged",
      says: {
        "violates PodSecurity":
          "openshift/kubernetes@98b35193 staging/src/k8s.io/pod-security-admission/admission/admission.go",
      },
    },
    {
      meaning:
        "the provisioner needs to be told the node, and the class binds before a pod is placed",
      fix: "create the class again with volumeBindingMode: WaitForFirstConsumer",
      says: { "no node was specified": `${LOCAL_PATH} provisioner.go` },
    },
    {
      meaning: "the provisioner's configuration has no such path for this node",
      fix: "add the node, or DEFAULT_PATH_FOR_NON_LISTED_NODES, with the path to nodePathMap in its ConfigMap",
      fields: ["nodePath"],
      says: {
        "config doesn't contain node": `${LOCAL_PATH} provisioner.go`,
        "config doesn't contain path": `${LOCAL_PATH} provisioner.go`,
        "no local path available on node": `${LOCAL_PATH} provisioner.go`,
      },
    },
    {
      meaning: "a folder on one node cannot be shared between nodes",
      fix: "ask for ReadWriteOnce, which pods on the same node can still share",
      says: {
        "only supports ReadWriteOnce": `${LOCAL_PATH} provisioner.go`,
        "Only support ReadWriteOnce access mode":
          "openebs/dynamic-localpv-provisioner@2f165df9 cmd/provisioner-localpv/app/provisioner.go",
      },
    },
  ]);
}

function pools(): ErrorRow[] {
  return ofDriver(/openebs/, [
    {
      meaning: "the node has no volume group of that name with enough free space",
      fix: "create or extend the group (see vgs on the node), or limit the class with allowedTopologies to the nodes that have it",
      fields: ["volgroup", "vgpattern"],
      says: {
        "no vg available to serve volume request": `${LVM} pkg/mgmt/volume/volume.go`,
        "insufficient free space": `${LVM} pkg/mgmt/volume/volume.go`,
      },
    },
    {
      meaning: "no node has the pool or volume group that the class names",
      fix: "check its name and free space, the class's allowedTopologies, and that the node plugin runs on the nodes with the disks",
      fields: ["poolname", "volgroup", "vgpattern"],
      says: {
        "scheduler failed, not able to select a node": `${LVM} pkg/driver/controller.go`,
        "scheduler failed, node list is empty": `${ZFS} pkg/driver/controller.go`,
      },
    },
    {
      meaning: "ZFS does not create the dataset on the node",
      fix: "check with zpool list there that the pool exists and has room; the node plugin's log has ZFS's own error",
      fields: ["poolname"],
      says: {
        "zfs: volume creation failed": `${ZFS} pkg/zfs/volume.go`,
        "not able to provision the volume": `${ZFS} pkg/driver/controller.go`,
      },
    },
    {
      meaning: "another pod has the volume mounted, and it is not marked as shared",
      fix: 'end the other pod first, or use a class with the parameter shared: "yes"',
      mayPass: true,
      says: { "verifyMount: device already mounted": `${LVM} pkg/lvm/mount.go` },
    },
    {
      meaning: "the volume's data is on another node",
      fix: "run the pod on that node. If the node was only renamed, give it its old label openebs.io/nodeid",
      says: { "volume is owned by different node": `${LVM} pkg/lvm/mount.go` },
    },
  ]);
}
