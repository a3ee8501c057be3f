// Why the kubelet does not mount a volume, in words.
import { describeData } from "../../model/data-objects.ts";
import { describe } from "../../model/keys.ts";
import { listed } from "../../model/text.ts";
import type { View } from "../../model/view.ts";
import type { MountFailure } from "../../rules/mounting.ts";
import type { VolumeUse } from "../../rules/pod-volumes.ts";
import type { DataFailure } from "../../rules/volume-data.ts";
import type { LifecycleMode, ModeMismatch } from "../../rules/volume-setup.ts";
import { isAssumedNode } from "../simulated.ts";

const claimProblems = {
  "claim-missing": "does not exist",
  "claim-unknown": "is not in the input",
  "claim-foreign": "was not made for this pod",
  "claim-terminating": "is being deleted",
  "claim-lost": "has lost its volume",
  "claim-unbound": "is not bound",
} as const;

/** One clause for each reason. A finding starts from the same clause, and adds what it knows. */
export const mountReasons = {
  claim: (kind: keyof typeof claimProblems, name: string): string =>
    `claim ${name} ${claimProblems[kind]}`,
  pluginRemoved: (plugin: string): string => `this release of Kubernetes has no ${plugin} plugin`,
  untranslatable: (volume: string, because: string): string =>
    `CSI migration cannot translate ${volume}: ${because}`,
  driverMissing: (driver: string, nodes: string): string =>
    `CSI driver ${driver} is not registered on ${nodes}`,
  unreachable: (volume: string): string => `the node affinity of ${volume} does not match the node`,
  noBlock: (plugin: string): string => `the plugin ${plugin} serves no block volumes`,
  noMountOptions: (plugin: string): string => `the plugin ${plugin} takes no mount options`,
  unattached: (volume: string): string => `${volume} is not attached`,
  /** With no driver, it is the attacher that refuses them. */
  accessModes: (driver: string | undefined, modes: readonly string[], isBlock: boolean): string =>
    driver
      ? `the driver ${driver} refuses ${listed(modes)} for a ${isBlock ? "block device" : "file system"}`
      : "the attacher must give the driver one access mode, and CSI has none for these together",
  volumeMode: ({ volumeMode, container, wrong, right }: ModeMismatch): string =>
    `its mode is ${volumeMode}, so container ${container} must list it in ${right}, not ${wrong}`,
  lifecycle: (driver: string, mode: LifecycleMode): string =>
    `CSIDriver ${driver} must list ${mode} in volumeLifecycleModes`,
  data: (subject: string, failure: DataFailure): string =>
    failure.kind === "key-missing"
      ? `${subject} has no key "${failure.key}"`
      : `${subject} was not found`,
  inUseElsewhere: (volume: string, nodeName: string, view: View): string =>
    `${volume} is in use on ${isAssumedNode(view, nodeName) ? "another node" : `node ${nodeName}`}`,
};

export function mountReason(
  failure: MountFailure,
  view: View,
  volume = `volume ${failure.use.volume?.metadata.name ?? failure.use.source.name}`,
): string {
  switch (failure.kind) {
    case "plugin-removed":
      return mountReasons.pluginRemoved(failure.plugin);
    case "untranslatable":
      return mountReasons.untranslatable(volume, failure.because);
    case "driver-missing":
      return mountReasons.driverMissing(failure.driver, "the node");
    case "unreachable":
      return mountReasons.unreachable(volume);
    case "single-pod":
      return `${volume} is ReadWriteOncePod, and ${describe(failure.holder)} has it`;
    case "held-elsewhere":
      return mountReasons.inUseElsewhere(volume, failure.holder.nodeName, view);
    case "unattached":
      return mountReasons.unattached(volume);
    case "volume-mode":
      return `${volume} is not used as it should be: ${mountReasons.volumeMode(failure)}`;
    case "lifecycle":
      return mountReasons.lifecycle(failure.driver, failure.mode);
    case "no-block":
      return mountReasons.noBlock(failure.plugin);
    case "no-mount-options":
      return mountReasons.noMountOptions(failure.plugin);
    case "access-modes": {
      const { driver, modes, use } = failure;
      return `${volume} is ${modes.join(" and ")}: ${mountReasons.accessModes(driver, modes, use.volume?.spec.volumeMode === "Block")}`;
    }
    case "data-missing":
    case "key-missing":
      return mountReasons.data(describeData(failure.reference.object), failure);
    default:
      return mountReasons.claim(failure.kind, failure.claimId);
  }
}

/** `claim shop/data`, `its volume "config"`, or `a volume` if it is not known which. */
export function useText(use: VolumeUse | undefined): string {
  if (!use) return "a volume";
  return use.claimId ? `claim ${use.claimId}` : `its volume "${use.source.name}"`;
}
