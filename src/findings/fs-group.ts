import { knownDriver } from "../api/drivers.ts";
import { describe } from "../api/keys.ts";
import type { Pod, PodSpec } from "../api/objects.ts";
import type { View } from "../api/view.ts";
import { appliesFsGroup } from "../rules/fs-group.ts";
import { type PodUse, usesOf } from "../rules/pod-volumes.ts";
import type { Finding } from "./finding.ts";
import { isSimulated } from "./invented.ts";
import { keysOf, podOrigin } from "./origin.ts";
import type { Scene } from "./scene.ts";

/** These drivers set the group themselves, through a mount option. */
const mountGroupDrivers: ReadonlySet<string> = new Set(["smb.csi.k8s.io", "file.csi.azure.com"]);

function runsAsNonRoot({ securityContext, containers = [] }: PodSpec): boolean {
  return containers.some(({ securityContext: own }) => {
    const user = own?.runAsUser ?? securityContext?.runAsUser;
    return user === undefined
      ? (own?.runAsNonRoot ?? securityContext?.runAsNonRoot ?? false)
      : user > 0;
  });
}

function policyOf(view: View, driver: string): string | undefined {
  const declared = view.get("CSIDriver", driver);
  if (declared) return declared.spec.fsGroupPolicy ?? "ReadWriteOnceWithFSType";
  return knownDriver(driver)?.fsGroupPolicy ?? undefined;
}

function whyIgnored({ volume, csi, source }: PodUse, scene: Scene): string | undefined {
  if (volume?.spec.volumeMode === "Block" || source.persistentVolumeClaim?.readOnly)
    return undefined;
  // The source and file system of a volume that is yet to be provisioned are not known.
  const isToCome = volume !== undefined && isSimulated(volume, scene);
  if (!csi) {
    const type = (volume?.spec ?? source).nfs ? "nfs" : volume?.spec.hostPath && "hostPath";
    return type && !isToCome ? `${type} volumes never apply it` : undefined;
  }
  const { driver } = csi.csi;
  const policy = mountGroupDrivers.has(driver) ? undefined : policyOf(scene.view, driver);
  const fsType = csi.csi.fsType ?? (isToCome || csi.plugin ? "ext4" : undefined);
  if (!policy || appliesFsGroup(policy, fsType, volume?.spec.accessModes)) return undefined;
  return `the fsGroupPolicy of ${driver} is ${policy}${policy === "None" ? "" : ", which needs a ReadWriteOnce volume with an fsType"}`;
}

export function* fsGroupIgnored(pod: Pod, scene: Scene): Iterable<Finding> {
  const fsGroup = pod.spec.securityContext?.fsGroup;
  if (fsGroup === undefined || !runsAsNonRoot(pod.spec)) return;
  for (const use of usesOf(pod, scene)) {
    const why = whyIgnored(use, scene);
    if (!why) continue;
    yield {
      code: "fs-group-ignored",
      at: podOrigin(scene.view, pod, use.source.name),
      related: keysOf(pod, use.claim),
      message: `fsGroup ${fsGroup} of ${describe(pod)} does not apply to its volume "${use.source.name}"`,
      cause: `The pod does not run as root, and ${why}. It can write only where the files' own owner and mode allow.`,
      fix: `make the files writable for group ${fsGroup} on the storage itself or in an init container, or use a driver whose fsGroupPolicy is File`,
    };
  }
}
