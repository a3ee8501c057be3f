// Ceph's RBD and CephFS, with or without Rook.
import { badParameter, badSecret, diskMissing } from "./advice.ts";
import { type ErrorRow, ofDriver } from "./row.ts";

const CEPH_CSI = "ceph/ceph-csi@52fcb7b0";
const CEPH = "ceph/ceph@c29e823d";
const ERRNO_TEXTS = `${CEPH_CSI} vendor/github.com/ceph/go-ceph/internal/errutil/strerror.go`;

export function cephErrors(): ErrorRow[] {
  return ofDriver(/ceph|rbd/, [
    {
      meaning: "Ceph has no pool of that name",
      fix: "create the pool (with Rook, a CephBlockPool), or correct the class's parameter",
      fields: ["pool", "dataPool"],
      says: {
        "pool … not found in Ceph cluster": `${CEPH_CSI} internal/util/cephcmds.go`,
        "pool not found": `${CEPH_CSI} internal/util/errors.go`,
        "error opening pool": "ceph/ceph@00cc9fcb src/tools/rbd/Utils.cc",
        "error opening default pool": "ceph/ceph@00cc9fcb src/tools/rbd/Utils.cc",
      },
    },
    {
      meaning: "the driver's configuration has no Ceph cluster with that id",
      fix: "make clusterID match an entry of the driver's ConfigMap, with its monitors. With Rook it is the CephCluster's namespace",
      fields: ["clusterID"],
      says: {
        "missing configuration for cluster ID": `${CEPH_CSI} internal/util/csiconfig.go`,
        "error fetching configuration for cluster ID": `${CEPH_CSI} internal/util/csiconfig.go`,
        "empty monitor list for cluster ID": `${CEPH_CSI} internal/util/csiconfig.go`,
        "failed to fetch monitor list": `${CEPH_CSI} internal/cephfs/store/volumegroup.go`,
        "clusterID must be set": `${CEPH_CSI} internal/cephfs/store/volumeoptions.go`,
      },
    },
    {
      meaning: "Ceph has no file system or subvolume group of that name",
      fix: "create it (with Rook, a CephFilesystem), or correct the class's parameter",
      fields: ["fsName"],
      stage: "provision",
      needsDriver: true,
      says: {
        "could not find metadata pool for": `${CEPH_CSI} internal/cephfs/core/filesystem.go`,
        "volume not found": `${CEPH_CSI} internal/cephfs/errors/errors.go`,
      },
    },
    {
      ...badSecret,
      says: {
        "provided secret is empty": `${CEPH_CSI} internal/util/credentials.go`,
        "stage secrets cannot be nil or empty": `${CEPH_CSI} internal/util/validate.go`,
        "missing ID field": `${CEPH_CSI} internal/util/credentials.go`,
        "missing key field": `${CEPH_CSI} internal/util/credentials.go`,
      },
    },
    {
      meaning: "Ceph does not accept the user, or its capabilities do not cover the pool",
      fix: "compare the Secret's user and key with ceph auth get, leaving out the prefix client., and give the user the capabilities that the driver documents",
      fields: ["secret"],
      says: {
        "ret= … Permission denied": ERRNO_TEXTS,
        "ret= … Operation not permitted": ERRNO_TEXTS,
        "map failed … Operation not permitted": `${CEPH_CSI} internal/rbd/rbd_attach.go`,
        "map failed … Permission denied": `${CEPH_CSI} internal/rbd/rbd_attach.go`,
        "mount error 13 =": `${CEPH} src/mount/mount.ceph.c`,
        "mount error 1 =": `${CEPH} src/mount/mount.ceph.c`,
      },
    },
    {
      meaning: "the driver does not reach Ceph's monitors",
      fix: "check the monitors' addresses in the driver's ConfigMap, that they have a quorum, and that ports 3300, 6789 and 6800 to 7300 are open from the nodes",
      fields: ["clusterID", "monitors"],
      says: {
        "connecting failed … Connection timed out": `${CEPH_CSI} internal/util/conn_pool.go`,
        "map failed … Connection timed out": `${CEPH_CSI} internal/rbd/rbd_attach.go`,
        "mount error 110 =": `${CEPH} src/mount/mount.ceph.c`,
        "couldn't connect to the cluster": "ceph/ceph@00cc9fcb src/tools/rbd/Utils.cc",
      },
    },
    {
      meaning: "another client still has the image open",
      fix: "find it with rbd status. Unmap the image on that node or, once the node is off, blocklist its address",
      mayPass: true,
      says: { "rbd image … is still being used": `${CEPH_CSI} internal/rbd/rbd_attach.go` },
    },
    {
      meaning: "the node's kernel lacks a feature of the image",
      fix: "turn that feature off with rbd feature disable, and use imageFeatures: layering in the class; or use a newer kernel, or the mounter rbd-nbd",
      fields: ["imageFeatures"],
      says: {
        "unsupported krbd Feature": `${CEPH_CSI} internal/rbd/nodeserver.go`,
        "feature set mismatch": "ceph/ceph@06999f2d src/tools/rbd/action/Kernel.cc",
      },
    },
    {
      meaning: "the node's kernel has no module for Ceph",
      fix: "install the modules rbd and ceph on the node, or use an image that has them",
      says: {
        "ceph filesystem not supported by the system": `${CEPH} src/mount/mount.ceph.c`,
        "modprobe … rbd": `${CEPH_CSI} internal/rbd/rbd_util.go`,
      },
    },
    {
      meaning: "no metadata server answers, or the client cannot log in to one",
      fix: "check with ceph fs status that an MDS is active, that the node reaches it, and that both sides agree on ms_mode",
      says: {
        "no mds server is up or the cluster is laggy":
          "netzwerkgoettin/community@036a9d50 2023/2023-05-26-ein-mount-cephfs-issue.md",
      },
    },
    {
      meaning: "the driver cannot get the volume's passphrase from its key store",
      fix: "check the entry for encryptionKMSID in the driver's KMS configuration, and the Secret or token that it names",
      fields: ["encryptionKMSID"],
      says: {
        "invalid encryption kms configuration": `${CEPH_CSI} internal/cephfs/store/volumeoptions.go`,
        "failed to fetch passphrase": `${CEPH_CSI} internal/cephfs/store/volumeoptions.go`,
        "failed to save the passphrase": `${CEPH_CSI} internal/util/crypto.go`,
      },
    },
    {
      meaning: "the pool is full, or at its quota",
      fix: "see ceph df, and then free space, add OSDs or raise the pool's quota",
      fields: ["pool"],
      says: {
        "ret= … Disk quota exceeded": ERRNO_TEXTS,
        "ret= … No space left on device": ERRNO_TEXTS,
      },
    },
    {
      ...diskMissing,
      needsDriver: true,
      says: { "image not found": `${CEPH_CSI} internal/rbd/errors.go` },
    },
    {
      ...badParameter,
      fields: ["imageFeatures"],
      needsDriver: true,
      says: { "invalid feature": `${CEPH_CSI} internal/rbd/rbd_util.go` },
    },
    {
      ...badParameter,
      says: { "missing required field": `${CEPH_CSI} internal/cephfs/store/volumeoptions.go` },
    },
    {
      meaning: "a call to Ceph hangs, and the driver refuses another for the same volume",
      fix: "check ceph status for inactive placement groups or missing OSDs, and that the driver's pod reaches the monitors and OSDs. Then restart that pod",
      tells: "symptom",
      mayPass: true,
      needsDriver: true,
      says: { "an operation with the given Volume ID": `${CEPH_CSI} internal/util/idlocker.go` },
    },
  ]);
}
