/**
 * The kubelet gives a volume's files to the pod's fsGroup, so that a process that is not root can
 * write. By default it skips volumes that may be shared. A CSIDriver's fsGroupPolicy overrides
 * that.
 *
 * Upstream: supportsFSGroup in pkg/volume/csi/csi_mounter.go
 */

import { knownDriver } from "../model/drivers.ts";
import type { View } from "../model/view.ts";

/** Whether the kubelet gives a CSI volume's files the pod's fsGroup. `modes` is absent for an inline volume. */
export function appliesFsGroup(
  policy: string | undefined,
  fsType: string | undefined,
  modes?: readonly string[],
): boolean {
  if (policy === "File" || policy === "None") return policy === "File";
  return Boolean(fsType) && (modes?.some((mode) => mode.startsWith("ReadWriteOnce")) ?? true);
}

/** The CSIDriver's policy. If the input has none, a known driver's usual one. */
export function fsGroupPolicyOf(view: View, driver: string): string | undefined {
  const declared = view.get("CSIDriver", driver);
  if (declared) return declared.spec.fsGroupPolicy ?? "ReadWriteOnceWithFSType";
  const isUndeclared = view.presence("CSIDriver", driver) === "absent";
  return (
    knownDriver(driver)?.fsGroupPolicy ?? (isUndeclared ? "ReadWriteOnceWithFSType" : undefined)
  );
}
