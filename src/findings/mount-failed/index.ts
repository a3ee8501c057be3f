import { isTimeout } from "../../model/events.ts";
import { describe } from "../../model/keys.ts";
import type { Pod } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { uniqueVolumeName } from "../../rules/csi-volume.ts";
import { describeFailure } from "../evidence/describe.ts";
import { remainingFailures } from "../evidence/remaining.ts";
import type { StageFailure } from "../evidence/stage-failure.ts";
import { type CauseAndFix, type CheckContext, defineFinding, type Details } from "../finding.ts";
import { podOrigin } from "../origin.ts";
import { useText } from "../reasons/mounting.ts";
import { stuckUnexplained } from "../stuck-unexplained/index.ts";
import type { Prose } from "../words.ts";

/**
 * The kubelet first lists a volume in the node's volumesInUse, then waits to see it in
 * volumesAttached, then calls the driver, and last gives its files to the pod's fsGroup.
 */
function neverMounted(
  { object, use, nodeName = "" }: StageFailure,
  { view }: CheckContext,
): CauseAndFix<Prose> {
  const status = view.get("Node", nodeName)?.status;
  const name = use?.csi && uniqueVolumeName(use.csi.csi);
  const attached = `The volume is attached to ${nodeName}, but has never been mounted, and no error says why.`;
  const isShown =
    name !== undefined && (status?.volumesInUse ?? status?.volumesAttached) !== undefined;
  if (isShown && !status?.volumesAttached?.some((each) => each.name === name)) {
    return {
      cause: `${attached} The node's status.volumesAttached lacks it, and the kubelet waits for that.`,
      fix: "read the log of kube-controller-manager, which writes that list; a restart makes it write the list again.",
    };
  }
  if (isShown && !status?.volumesInUse?.includes(name)) {
    return {
      cause: `${attached} The node's status.volumesInUse lacks it, so the kubelet has not started on it.`,
      fix: `read the kubelet's log on ${nodeName} (journalctl -u kubelet), and restart the kubelet if it hangs.`,
    };
  }
  const { fsGroup, fsGroupChangePolicy } = (object as Pod).spec.securityContext ?? {};
  if (fsGroup !== undefined && fsGroupChangePolicy !== "OnRootMismatch") {
    return {
      cause: `${attached} With fsGroup ${fsGroup}, the kubelet changes the group of every file at each mount, which takes long if there are many.`,
      fix: "set fsGroupChangePolicy: OnRootMismatch in the pod's securityContext, and let one mount finish.",
    };
  }
  return {
    cause: `${attached} The driver's call may hang: in mkfs or fsck, or on a device that has not appeared.`,
    fix: `look on ${nodeName} for a mount, mkfs or fsck that is still running, and at its kernel log (dmesg).`,
  };
}

const LARGE_DISK_BYTES = 2n ** 40n;

/** A driver formats or checks a disk within the kubelet's call, which has two minutes. */
function slowStaging({ errors, use, nodeName }: StageFailure): CauseAndFix<Prose> | undefined {
  const { capacity, csi, volumeMode } = use?.volume?.spec ?? {};
  const size = capacity?.storage ?? "0";
  const isLargeDisk =
    /^(ext|xfs|btrfs)/.test(csi?.fsType ?? "") &&
    volumeMode !== "Block" &&
    bytesOf(size) >= LARGE_DISK_BYTES;
  const isSlow =
    errors.every(({ message }) => isTimeout(message)) &&
    errors.some(({ message }) => message.includes("MountDevice"));
  if (!isLargeDisk || !isSlow) return undefined;
  return {
    cause: `The driver does not answer in time. It formats or checks the disk first, and for ${size} that can take far longer than the kubelet waits.`,
    fix: `look on ${nodeName} for a running mkfs or fsck. If there is one, let it finish, and do not restart the driver: the kubelet tries again by itself.`,
  };
}

function mounting(failure: StageFailure, context: CheckContext): Details {
  const { sign, use, driver, nodeName } = failure;
  const pod = failure.object as Pod;
  const at = podOrigin(context.view, pod, use?.source.name);
  const words = {
    message: `${describe(pod)} cannot mount ${useText(use)} on ${nodeName}`,
    at,
    scope: sign?.kind === "driver-down" ? `${driver} ${nodeName}` : (use?.claimId ?? at.group),
    ofSign: sign?.kind === "never-mounted" ? neverMounted(failure, context) : slowStaging(failure),
    unknown: "Mounting the volume fails, with an error that Stowage does not know.",
  };
  return describeFailure(failure, words, context);
}

export const mountFailed = defineFinding({
  code: "mount-failed",
  severity: "error",
  title: "The cluster says that mounting the volume fails",
  breaks: "node",
  formerCode: stuckUnexplained.code,
  check: (context) =>
    remainingFailures("mount", context).map((failure) => mounting(failure, context)),
});
