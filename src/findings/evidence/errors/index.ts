import { awsErrors } from "./aws.ts";
import { azureErrors } from "./azure.ts";
import { cephErrors } from "./ceph.ts";
import { csiErrors } from "./csi.ts";
import { fileSystemErrors, mountErrors } from "./file-systems.ts";
import { googleErrors } from "./google.ts";
import { hetznerErrors } from "./hetzner.ts";
import { kubeletErrors } from "./kubelet.ts";
import { localDiskErrors } from "./local-disks.ts";
import { longhornErrors } from "./longhorn.ts";
import { nfsErrors } from "./nfs.ts";
import type { ErrorRow, KnownError } from "./row.ts";
import { smbErrors } from "./smb.ts";
import { vsphereErrors } from "./vsphere.ts";

/** A driver may know more of an error than the program that printed it, so drivers come first. */
const parts = [
  awsErrors,
  googleErrors,
  azureErrors,
  vsphereErrors,
  cephErrors,
  longhornErrors,
  localDiskErrors,
  hetznerErrors,
  fileSystemErrors,
  nfsErrors,
  smbErrors,
  mountErrors,
  kubeletErrors,
  csiErrors,
];

const rank = ({ tells }: KnownError): number => [undefined, "kind", "symptom"].indexOf(tells);

function messagesOf(row: ErrorRow): KnownError[] {
  return Object.entries(row.says).map(([says, source]) => ({ ...row, says, source }));
}

let table: readonly KnownError[] | undefined;

/** Every known error, the more exact first. It is built only when a cluster shows an error. */
export function errorTable(): readonly KnownError[] {
  return (table ??= parts
    .flatMap((part) => part())
    .flatMap(messagesOf)
    .sort((a, b) => rank(a) - rank(b)));
}
