// fsck, mkfs and mount.
import { badMountOption, deviceMissing } from "./advice.ts";
import type { ErrorRow } from "./row.ts";

const MOUNT_UTILS = "kubernetes/mount-utils@a6241358";
const E2FSPROGS = "tytso/e2fsprogs@a9f482e5";
const LIBMOUNT = "util-linux/util-linux@39465c78 libmount/src/context_mount.c";

export function fileSystemErrors(): ErrorRow[] {
  return [
    {
      meaning:
        "the file system has a feature that this driver's fsck does not know; it need not be damaged",
      fix: "upgrade the driver, or the node's e2fsprogs, to the version that made the file system",
      says: {
        "has unsupported feature(s)": `${E2FSPROGS} e2fsck/unix.c`,
        "Get a newer version of e2fsck": `${E2FSPROGS} e2fsck/unix.c`,
      },
    },
    {
      meaning: "the file system is corrupt, and fsck will not repair it unattended",
      fix: "first take a snapshot or a copy of the disk, since a repair can lose files. Then, with the disk attached and mounted nowhere, run fsck on it by hand (xfs_repair for XFS); or restore a backup",
      says: {
        "'fsck' found errors on device": `${MOUNT_UTILS} mount_linux.go`,
        "RUN fsck MANUALLY": `${E2FSPROGS} e2fsck/util.c`,
        "probably corrupted filesystem": LIBMOUNT,
        "Structure needs cleaning": LIBMOUNT,
      },
    },
    {
      meaning:
        "the start of the file system cannot be read: the disk does not answer, or is corrupt",
      fix: "read the node's kernel log (dmesg) for I/O errors. If the disk answers, take a snapshot of it, and then run fsck or xfs_repair by hand",
      says: { "can't read superblock": LIBMOUNT },
    },
    {
      meaning: "the disk has no file system, and is mounted read-only, so it is not formatted",
      fix: "mount it read-write once, or fill it from a snapshot",
      says: { "cannot mount unformatted disk": `${MOUNT_UTILS} mount_linux.go` },
    },
    {
      meaning:
        "something else on the node holds the device, such as multipathd, LVM or an earlier mount",
      fix: "find it with lsblk and findmnt on the node, and release the device",
      mayPass: true,
      says: {
        "is apparently in use by the system": `${E2FSPROGS} misc/util.c`,
        "already mounted or mount point busy": LIBMOUNT,
      },
    },
    {
      meaning: "the disk has another file system than the volume's fsType says",
      fix: "set fsType to what blkid shows for the disk. Do not format it: it holds data",
      fields: ["fsType"],
      says: {
        "failed to mount the volume as … it already contains":
          "kubernetes-sigs/aws-ebs-csi-driver@7d198950 vendor/k8s.io/kubernetes/pkg/util/mount/mount_linux.go",
      },
    },
    {
      meaning:
        "the kernel refuses to grow the mounted file system, as it does when that has errors",
      fix: "see whether the node's kernel log (dmesg) says so. Then take a snapshot, stop every pod that uses the volume, and run e2fsck -f on it. If the log shows no errors, the driver's container may lack the capability SYS_RESOURCE",
      says: { "Permission denied to resize filesystem": `${E2FSPROGS} resize/online.c` },
    },
    {
      ...deviceMissing,
      says: {
        "does not exist and no size was specified": `${E2FSPROGS} misc/mke2fs.c`,
        "Device /dev/ … does not exist or access denied":
          "mbroz/cryptsetup@38f95b70 lib/utils_device.c",
      },
    },
    {
      meaning: "formatting the new disk fails",
      fix: "check that the driver has mkfs for this fsType, and that the disk is writable and large enough: XFS needs 300 MiB",
      fields: ["fsType"],
      tells: "kind",
      says: { "format of disk … failed": `${MOUNT_UTILS} mount_linux.go` },
    },
  ];
}

export function mountErrors(): ErrorRow[] {
  return [
    {
      meaning: "the node lacks the mount helper for this kind of share",
      fix: "install it on every node: nfs-common or nfs-utils for NFS, cifs-utils for SMB",
      says: { "you might need a /sbin/mount": LIBMOUNT },
    },
    {
      meaning:
        "the kernel refuses the file system: the fsType or a mount option is wrong, or it is damaged",
      fix: "read the node's kernel log (dmesg), which says which. A clone of an XFS volume needs the option nouuid. Take a snapshot before any repair",
      fields: ["mountOptions", "fsType"],
      says: { "wrong fs type, bad option, bad superblock": LIBMOUNT },
    },
    {
      meaning: "the node's kernel does not have this type of file system",
      fix: "correct fsType, or install and load its module on the node",
      fields: ["fsType"],
      says: { "unknown filesystem type": "util-linux/util-linux@39465c78 disk-utils/fsck.c" },
    },
    {
      ...badMountOption,
      says: {
        "failed to parse mount options": LIBMOUNT,
        "not mounted or bad option": LIBMOUNT,
      },
    },
    {
      ...deviceMissing,
      meaning: "the device or path to be mounted does not exist on the node",
      fields: ["path"],
      says: { "special device … does not exist": LIBMOUNT },
    },
    {
      meaning: "mounts on the node change so often that its list of mounts cannot be read",
      fix: "upgrade the driver or the kubelet, whichever reports it: newer ones read the list more patiently. Until then, start and end fewer pods at once on the node",
      mayPass: true,
      says: {
        "could not get consistent content of":
          "openshift/microshift@8e16b12f vendor/k8s.io/utils/io/read.go",
      },
    },
    {
      meaning: "the device is read-only",
      fix: "see whether the storage system has it attached elsewhere, or has locked it after an error or for lack of space",
      says: {
        "is write-protected": LIBMOUNT,
        "cannot mount … read-only": LIBMOUNT,
      },
    },
    {
      meaning: "a mount on the node has lost its server or its FUSE process",
      fix: "unmount that path on the node with umount -l, or move the pod to another node. A FUSE mount ends whenever the driver's node plugin restarts",
      says: {
        "transport endpoint is not connected": `${MOUNT_UTILS} mount_helper_unix.go`,
        "stale file handle": `${MOUNT_UTILS} mount_helper_unix.go`,
        "stale NFS file handle": `${MOUNT_UTILS} mount_helper_unix.go`,
      },
    },
    {
      meaning: "the disk or share answers with an I/O error",
      fix: "check its health in the storage system, and the node's kernel log (dmesg). Take a snapshot before any repair",
      tells: "kind",
      says: { "input/output error": `${MOUNT_UTILS} mount_helper_unix.go` },
    },
  ];
}
