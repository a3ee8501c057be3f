// What errors of many drivers have in common.

import type { ErrorMeaning } from "./row.ts";

export const tooManyDisks: ErrorMeaning = {
  meaning: "the node has as many disks attached as its machine type allows",
  fix: "delete the pod so that it is placed again, with this node cordoned, or use a larger machine type. To keep it from recurring, set the driver's limit of volumes for each node to the real one, which the scheduler reads from the CSINode",
  stage: "attach",
};

export const alreadyAttached: ErrorMeaning = {
  meaning: "the disk is still attached to another machine",
  fix: "find that machine in the storage system. Once it is off, or has the disk unmounted, detach the disk there",
  mayPass: true,
};

export const diskMissing: ErrorMeaning = {
  meaning: "the disk that the volume names does not exist, or is in another account or region",
  fix: "correct the volume's handle. If the disk was deleted, restore it from a snapshot and make a volume for the new disk",
  fields: ["volumeHandle", "volumeID", "pdName", "diskURI"],
};

export const machineMissing: ErrorMeaning = {
  meaning: "the storage system does not find the node's machine",
  fix: "if the machine is gone, delete its Node so that the pod is placed again. Otherwise check that the driver works in the machine's account and region, and restart its node plugin so that it registers the machine's id again",
};

export const otherZone: ErrorMeaning = {
  meaning: "the disk and the node are in different zones",
  fix: "run the pod in the disk's zone, and give the volume a nodeAffinity for that zone. For new volumes, use a class with WaitForFirstConsumer",
};

export const deviceMissing: ErrorMeaning = {
  meaning: "the disk counts as attached, but its device has not appeared on the node",
  fix: "check in the storage system that the disk is attached to this machine, and read the node's kernel log. If it is not, move the pod to another node, so that the disk is attached afresh",
  mayPass: true,
};

export const badParameter: ErrorMeaning = {
  meaning: "the driver refuses a parameter of the class",
  fix: "correct or remove that parameter, as the installed version of the driver documents it",
  fields: ["parameters"],
};

export const throttled: ErrorMeaning = {
  meaning: "the cloud's API is limiting the rate of this account's requests",
  fix: "find what calls it so often, such as a controller that retries, or ask for a higher rate. The driver tries again by itself",
  mayPass: true,
};

export const badSecret: ErrorMeaning = {
  meaning: "the driver does not get the credentials that it needs from a Secret",
  fix: "check that the class or volume names the Secret and its namespace, and that the Secret has the keys which the driver documents",
  fields: ["secret"],
};

export const needsSelfLink: ErrorMeaning = {
  meaning:
    "this provisioner is too old for the cluster: it needs selfLink, which Kubernetes no longer sets",
  fix: "replace it with nfs-subdir-external-provisioner 4 or later, or with csi-driver-nfs",
};

export const badMountOption: ErrorMeaning = {
  meaning: "the mount is refused for one of its options",
  fix: "correct or remove that option; the node's kernel log (dmesg) names it",
  fields: ["mountOptions"],
};
