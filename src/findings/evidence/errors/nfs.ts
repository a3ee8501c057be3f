// mount.nfs, csi-driver-nfs and the provisioner of NFS subfolders.
import { badMountOption, needsSelfLink } from "./advice.ts";
import type { ErrorRow } from "./row.ts";

const NFS_UTILS = "linux-nfs/nfs-utils@7acc8b94";
const MOUNT_NFS = `${NFS_UTILS} utils/mount/error.c`;

export function nfsErrors(): ErrorRow[] {
  return [
    {
      meaning: "the NFS server denies the mount",
      fix: "export the path to the addresses of all nodes, in the server's exports or policy. Behind NAT the export also needs the option insecure",
      fields: ["share", "path"],
      says: {
        "access denied by server while mounting": MOUNT_NFS,
        "mount.nfs … Operation not permitted": MOUNT_NFS,
      },
    },
    {
      meaning: "the NFS server has no such path",
      fix: "create and export it, or correct the path. With NFS 4, it is relative to the export that has fsid=0",
      fields: ["share", "path"],
      says: { "reason given by server … No such file or directory": MOUNT_NFS },
    },
    {
      meaning: "the node cannot resolve the NFS server's name",
      fix: "use an address, or a name that the node's own DNS knows: the kubelet does not resolve the names of Services",
      fields: ["server"],
      says: {
        "Failed to resolve server": `${NFS_UTILS} utils/mount/stropts.c`,
        "DNS resolution failed for": `${NFS_UTILS} utils/mount/network.c`,
      },
    },
    {
      meaning: "the server does not speak this version of NFS",
      fix: "set the mount option nfsvers to a version that it serves",
      fields: ["mountOptions"],
      says: {
        "requested NFS version or transport protocol is not supported": MOUNT_NFS,
        "mount.nfs … Protocol not supported": MOUNT_NFS,
      },
    },
    {
      meaning: "NFS 3 needs rpc.statd for locks, and the node does not run it",
      fix: "start rpc-statd on the node, or use the mount option nfsvers=4.1; nolock also works if no two nodes lock one file",
      fields: ["mountOptions"],
      says: { "rpc.statd is not running": `${NFS_UTILS} utils/mount/nfsmount.c` },
    },
    {
      meaning: "the NFS version is given twice, in the mount options or by them and the driver",
      fix: "remove nfsvers or vers from the mount options: some drivers add their own",
      fields: ["mountOptions"],
      says: { "multiple version options not permitted": `${NFS_UTILS} utils/mount/network.c` },
    },
    {
      ...badMountOption,
      says: {
        "an incorrect mount option was specified": MOUNT_NFS,
        "mount.nfs … parsing error on": `${NFS_UTILS} utils/mount/network.c`,
      },
    },
    {
      meaning: "the node does not reach the NFS server",
      fix: "check the server's address, that it is running, and that firewalls let the nodes reach TCP port 2049; NFS 3 also needs port 111 and that of mountd",
      fields: ["server"],
      mayPass: true,
      says: {
        "mount.nfs … Connection timed out": MOUNT_NFS,
        "mount.nfs … Connection refused": MOUNT_NFS,
        "mount.nfs … No route to host": MOUNT_NFS,
        "mount.nfs … Network is unreachable": MOUNT_NFS,
        "portmap query": `${NFS_UTILS} utils/mount/network.c`,
        "mount volume … timeout after":
          "kubernetes-csi/csi-driver-nfs@d3b27c00 pkg/nfs/nodeserver.go",
      },
    },
    {
      meaning: "the node's kernel has no NFS client",
      fix: "install and load the modules nfs and nfsv4 on the node",
      says: { "mount.nfs … No such device": MOUNT_NFS },
    },
    {
      meaning: "the provisioner may not create the volume's folder on the share",
      fix: "make the share writable for the provisioner: export it rw, with no_root_squash or a folder that the squashed user owns; and check that it has room",
      fields: ["share", "source"],
      says: {
        "failed to make subdirectory":
          "kubernetes-csi/csi-driver-nfs@d3b27c00 pkg/nfs/controllerserver.go",
        "unable to create directory to provision new pv":
          "kubernetes-sigs/nfs-subdir-external-provisioner@59a3ca2c cmd/nfs-subdir-external-provisioner/provisioner.go",
      },
    },
    {
      ...needsSelfLink,
      says: {
        "selfLink was empty":
          "kubernetes-csi/external-provisioner@ad676d08 vendor/k8s.io/client-go/tools/reference/ref.go",
      },
    },
  ];
}
