// The kubelet, the attach/detach controller and the binder.
import { deviceMissing } from "./advice.ts";
import type { ErrorRow } from "./row.ts";

const KUBERNETES = "openshift/kubernetes@98b35193";
const MICROSHIFT = "openshift/microshift@8e16b12f";
const API_ERRORS = `${KUBERNETES} staging/src/k8s.io/apimachinery/pkg/api/errors/errors.go`;

export function kubeletErrors(): ErrorRow[] {
  return [
    {
      meaning: "the driver's node plugin has not registered with this node's kubelet",
      fix: "get its DaemonSet's pod running on the node. If it runs, check that its registration path is under the kubelet's real root directory, which k0s and MicroK8s move",
      mayPass: true,
      says: {
        "not found in the list of registered CSI drivers": `${KUBERNETES} pkg/volume/csi/csi_client.go`,
        "CSINode … does not contain driver":
          "kubernetes-csi/external-attacher@e6106024 pkg/controller/csi_handler.go",
      },
    },
    {
      meaning: "the driver's socket does not answer, or the driver does not reach its own back end",
      fix: "see whether the driver's container has ended, and that the address in the message is served; then restart its pod",
      mayPass: true,
      tells: "kind",
      says: {
        "Error while dialing":
          "kubernetes-csi/external-attacher@e6106024 vendor/google.golang.org/grpc/internal/transport/http2_client.go",
      },
    },
    {
      meaning: "a Secret that the volume needs does not exist",
      fix: "create it in the namespace that the message names, or else the pod's; or correct its name",
      fields: ["secret"],
      mayPass: true,
      says: {
        'secret " … " not found': API_ERRORS,
        'secrets " … " not found': API_ERRORS,
      },
    },
    {
      meaning: "a ConfigMap that the pod mounts does not exist",
      fix: "create it in the pod's namespace, correct its name, or mark the volume optional",
      fields: ["name"],
      mayPass: true,
      says: {
        'configmap " … " not found': API_ERRORS,
        'configmaps " … " not found': API_ERRORS,
      },
    },
    {
      meaning: "the volume's items name a key that the Secret or ConfigMap lacks",
      fix: "add the key, or correct the item",
      says: {
        "references non-existent config key": `${KUBERNETES} pkg/volume/configmap/configmap.go`,
        "references non-existent secret key": `${KUBERNETES} pkg/volume/secret/secret.go`,
      },
    },
    {
      meaning: "the claim's class does not exist",
      fix: "create the class, or create the claim again with one that kubectl get storageclass lists",
      mayPass: true,
      says: { 'storageclass.storage.k8s.io " … " not found': API_ERRORS },
    },
    {
      meaning:
        "the kubelet does not get the pod's Secrets, ConfigMaps or token from the API server",
      fix: "check the node's connection to the API server, and that the pod's service account exists; restart the kubelet if it goes on",
      mayPass: true,
      says: {
        "failed to sync … cache": `${KUBERNETES} pkg/kubelet/util/manager/watch_based_manager.go`,
        "failed to fetch token": `${KUBERNETES} pkg/kubelet/token/token_manager.go`,
        'object " … " not registered': `${KUBERNETES} pkg/kubelet/util/manager/watch_based_manager.go`,
      },
    },
    {
      meaning:
        "the host path is missing on the node, or is not of the type that the volume demands",
      fix: "create it on the node, keep the pod on nodes that have it, or use the type DirectoryOrCreate",
      fields: ["path"],
      says: { "hostPath type check failed": `${KUBERNETES} pkg/volume/hostpath/host_path.go` },
    },
    {
      meaning: "the volume's path does not exist on the node",
      fix: "create the folder, or mount the disk there: Kubernetes does neither for a local volume",
      fields: ["path"],
      says: { 'path " … " does not exist': `${KUBERNETES} pkg/volume/util/hostutil/hostutil.go` },
    },
    {
      meaning: "the kubelet cannot make or bind the subPath inside the volume",
      fix: "check that the volume is writable and that the subPath is no link out of it; the kubelet's log has the system's error. If its mount is stale, delete the pod",
      says: {
        "failed to prepare subPath for volumeMount": `${KUBERNETES} pkg/kubelet/kubelet_pods.go`,
        "failed to create subPath directory": `${KUBERNETES} pkg/kubelet/kubelet_pods.go`,
      },
    },
    {
      meaning: "the kubelet has gone on to the container without having mounted this volume",
      fix: "delete the pod, so that its volumes are set up afresh. If that does not help, upgrade the kubelet; where only an init container mounts the volume, mount it in another container too",
      says: {
        "cannot find volume … to mount into container": `${MICROSHIFT} vendor/k8s.io/kubernetes/pkg/kubelet/kubelet_pods.go`,
      },
    },
    {
      meaning: "a file is mounted onto a folder, or a folder onto a file",
      fix: "correct the mountPath or subPath. A subPath that does not exist in the volume is created as a folder",
      says: {
        "error mounting … to rootfs at … not a directory":
          "opencontainers/runc@76d9cf5d libcontainer/rootfs_linux.go",
        "mount ` … ` to ` … not a directory": "containers/crun@ba38286f src/libcrun/linux.c",
      },
    },
    {
      meaning: "the mount point cannot be created, because it lies in something read-only",
      fix: "mount it outside the read-only volume, or create the mount point in that volume first",
      says: {
        "error mounting … to rootfs at … read-only file system":
          "opencontainers/runc@76d9cf5d libcontainer/rootfs_linux.go",
        "mount ` … ` to ` … read-only file system": "containers/crun@ba38286f src/libcrun/linux.c",
      },
    },
    {
      meaning: "the kubelet may not give the volume's files to the pod's fsGroup",
      fix: "remove fsGroup, or let root change owners on the share (no_root_squash), or set the CSIDriver's fsGroupPolicy to None",
      says: { "applyFSGroup failed": `${KUBERNETES} pkg/volume/csi/csi_mounter.go` },
    },
    {
      meaning: "the kubelet is still giving every file of the volume to the pod's fsGroup",
      fix: "set fsGroupChangePolicy: OnRootMismatch in the pod's securityContext, and let one mount finish",
      mayPass: true,
      says: {
        "Setting volume ownership for … is taking longer than expected": `${KUBERNETES} pkg/volume/volume_linux.go`,
      },
    },
    {
      meaning: "a block volume is mounted as a file system, or the reverse",
      fix: "use volumeDevices for a Block claim, and volumeMounts for a Filesystem claim",
      says: {
        "has volumeMode … but is specified in": `${KUBERNETES} pkg/kubelet/volumemanager/populator/desired_state_of_world_populator.go`,
      },
    },
    {
      meaning: "the driver does not allow its volumes to be used in this way",
      fix: "use a claim in place of an inline volume, or list the mode in the CSIDriver's volumeLifecycleModes if the driver has it",
      says: {
        "volume mode … not supported by driver": `${KUBERNETES} pkg/volume/csi/csi_mounter.go`,
      },
    },
    {
      meaning: "the volume cannot be reached from the pod's node",
      fix: "remove the pod's nodeName, so that the scheduler picks a node that the volume's nodeAffinity allows",
      says: {
        "NodeAffinity check failed": `${KUBERNETES} pkg/volume/util/operationexecutor/operation_generator.go`,
      },
    },
    {
      meaning: "another node still has this single-node volume",
      fix: "end the pod that uses it there; for a Deployment, use the strategy Recreate. If that node is dead, make sure that it is off, and then taint it node.kubernetes.io/out-of-service",
      mayPass: true,
      says: {
        "Multi-Attach error": `${KUBERNETES} pkg/controller/volume/attachdetach/reconciler/reconciler.go`,
      },
    },
    {
      meaning: "growing the file system fails, and the kubelet does that before it mounts",
      fix: "take a snapshot, and check the file system by hand; the driver's log has the resize tool's error",
      tells: "kind",
      says: {
        "NodeExpandVolume … failed": `${KUBERNETES} pkg/volume/util/operationexecutor/node_expander.go`,
        "failed while expanding volume": `${MICROSHIFT} vendor/k8s.io/kubernetes/pkg/volume/util/operationexecutor/operation_generator.go`,
      },
    },
    {
      meaning: "the node does not get the disk from its iSCSI target",
      fix: "check that iscsid runs on the node, that it reaches the portal, and that the target allows its initiator name and CHAP secret",
      fields: ["targetPortal"],
      says: {
        "failed to get any path for iscsi disk": `${KUBERNETES} pkg/volume/iscsi/iscsi_util.go`,
        "iscsi: failed to sendtargets": `${KUBERNETES} pkg/volume/iscsi/iscsi_util.go`,
      },
    },
    { ...deviceMissing, says: { "no fc disk found": `${KUBERNETES} pkg/volume/fc/fc_util.go` } },
    {
      meaning:
        "the volume's FlexVolume driver is not installed on the node, or Kubernetes has dropped its type",
      fix: "install that driver in the kubelet's --volume-plugin-dir on every node, or use a class of the CSI driver that replaces it",
      fields: ["driver"],
      says: {
        "failed to get Plugin from volumeSpec … no volume plugin matched": `${MICROSHIFT} vendor/k8s.io/kubernetes/pkg/kubelet/volumemanager/cache/desired_state_of_world.go`,
      },
    },
    {
      meaning: "Kubernetes has no plugin for this kind of volume or provisioner",
      fix: "use the CSI driver that replaces it, or create the volume by hand",
      says: { "no volume plugin matched": `${KUBERNETES} pkg/volume/plugins.go` },
    },
    {
      meaning: "the pod's claim is missing, unbound or being deleted",
      fix: "describe the claim, which says why",
      mayPass: true,
      says: {
        "error processing PVC": `${KUBERNETES} pkg/controller/volume/attachdetach/util/util.go`,
      },
    },
    {
      meaning: "the driver's attacher has not answered",
      fix: "check that the driver's controller runs with a csi-attacher. If the driver has nothing to attach, give it a CSIDriver with attachRequired: false",
      tells: "symptom",
      mayPass: true,
      says: {
        "timed out waiting for external-attacher": `${KUBERNETES} pkg/volume/csi/csi_attacher.go`,
        "attachment timeout for volume":
          "kubernetes/kubernetes@032fc2b8 pkg/volume/csi/csi_attacher.go",
      },
    },
    {
      meaning: "the kubelet has given up waiting for the volume, and no error says why",
      fix: "see whether a mount hangs on the node, as it does when a firewall drops a file server's packets, or whether fsGroup is being applied to very many files",
      tells: "symptom",
      mayPass: true,
      says: { "unmounted volumes=": `${KUBERNETES} pkg/kubelet/volumemanager/volume_manager.go` },
    },
  ];
}
