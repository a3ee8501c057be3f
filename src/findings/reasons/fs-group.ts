// Why a pod's fsGroup does not apply to a volume, in words.
import { knownDriver } from "../../model/drivers.ts";
import { appliesFsGroup, fsGroupPolicyOf } from "../../rules/fs-group.ts";
import type { VolumeUse } from "../../rules/pod-volumes.ts";
import type { CheckContext } from "../finding.ts";
import { isSimulated } from "../simulated.ts";

export function whyFsGroupIgnored(
  { volume, csi, source }: VolumeUse,
  context: CheckContext,
): string | undefined {
  if (volume?.spec.volumeMode === "Block" || (source.persistentVolumeClaim ?? source.csi)?.readOnly)
    return undefined;
  // The source and file system of a volume that is yet to be provisioned are not known.
  const isNotYetCreated = volume !== undefined && isSimulated(volume, context);
  const csiSource = csi?.csi ?? source.csi;
  if (!csiSource) {
    const type = (volume?.spec ?? source).nfs ? "nfs" : volume?.spec.hostPath && "hostPath";
    return type && !isNotYetCreated ? `${type} volumes never apply it` : undefined;
  }
  const { driver } = csiSource;
  const policy = knownDriver(driver)?.setsMountGroup
    ? undefined
    : fsGroupPolicyOf(context.view, driver);
  const fsType = csiSource.fsType ?? (isNotYetCreated || csi?.plugin ? "ext4" : undefined);
  if (!policy || appliesFsGroup(policy, fsType, volume?.spec.accessModes)) return undefined;
  return `the fsGroupPolicy of ${driver} is ${policy}${policy === "None" ? "" : ", which needs a ReadWriteOnce volume with an fsType"}`;
}

export function fsGroupFix(
  { volume, csi }: VolumeUse,
  fsGroup: number | undefined,
  { view }: CheckContext,
): string {
  const byHand = `make the files writable for ${fsGroup === undefined ? "the container's user" : `group ${fsGroup}`} on the storage itself or in an init container`;
  const policy = csi && fsGroupPolicyOf(view, csi.csi.driver);
  const lacksOnlyType = policy && appliesFsGroup(policy, "ext4", volume?.spec.accessModes);
  return lacksOnlyType
    ? `the volume has no fsType: set the parameter csi.storage.k8s.io/fstype on its class, or csi.fsType on a volume made by hand. That reaches only new volumes, so for this one ${byHand}.`
    : `${byHand}, or use a driver whose fsGroupPolicy is File`;
}
