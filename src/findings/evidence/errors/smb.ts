// mount.cifs and csi-driver-smb. mount.cifs prints the errno as a number.
import { badMountOption, badSecret } from "./advice.ts";
import type { ErrorRow } from "./row.ts";

const MOUNT_CIFS = "piastry/cifs-utils@25ba696a mount.cifs.c";

export function smbErrors(): ErrorRow[] {
  return [
    {
      meaning: "the SMB server refuses the user",
      fix: "check username, password and domain in the Secret and the mount options, with no quotes round them and no newline at their ends, and that this user may open the share",
      fields: ["secret"],
      says: { "mount error(13)": MOUNT_CIFS },
    },
    {
      meaning: "the SMB server has no such share or folder",
      fix: "create it, or correct its name",
      fields: ["source", "shareName"],
      says: {
        "mount error(2)": MOUNT_CIFS,
        "mount error(6)": MOUNT_CIFS,
      },
    },
    {
      meaning: "the node does not reach the SMB server",
      fix: "check the server's address, and that firewalls let the nodes reach TCP port 445",
      fields: ["source", "server"],
      mayPass: true,
      says: {
        "mount error(115)": MOUNT_CIFS,
        "mount error(113)": MOUNT_CIFS,
        "mount error(111)": MOUNT_CIFS,
        "mount error(110)": MOUNT_CIFS,
        "mount error(101)": MOUNT_CIFS,
        "Unable to find suitable address": MOUNT_CIFS,
      },
    },
    {
      meaning: "the node cannot resolve the SMB server's name",
      fix: "use an address, or a name that the node's DNS knows",
      fields: ["source", "server"],
      says: { "could not resolve address for": "piastry/cifs-utils@25ba696a cifscreds.c" },
    },
    {
      meaning: "the node and the server agree on no version of SMB",
      fix: "set the mount option vers to one that the server speaks, such as 3.0",
      fields: ["mountOptions"],
      says: {
        "mount error(95)": MOUNT_CIFS,
        "mount error(112)": MOUNT_CIFS,
        "Server abruptly closed the connection": MOUNT_CIFS,
      },
    },
    { ...badMountOption, says: { "mount error(22)": MOUNT_CIFS } },
    {
      meaning: "the node has no Kerberos ticket for the share",
      fix: "check the credential cache in the Secret, and the mount options sec and cruid",
      fields: ["secret"],
      says: { "mount error(126)": MOUNT_CIFS },
    },
    {
      meaning: "the node's kernel has no SMB client",
      fix: "install and load the module cifs on the node",
      says: { "filesystem not supported by the system": MOUNT_CIFS },
    },
    {
      meaning: "the share's address is malformed",
      fix: "write it as //server/share",
      fields: ["source"],
      says: { "bad UNC": MOUNT_CIFS },
    },
    {
      ...badSecret,
      says: {
        "Error getting username and password from secret":
          "kubernetes-csi/csi-driver-smb@95c69680 pkg/smb/nodeserver.go",
      },
    },
  ];
}
