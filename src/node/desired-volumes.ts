import type { Claim, Pod, PodVolume } from "../model/objects.ts";
import type { View } from "../model/view.ts";
import { mountReason, mountReasons } from "../findings/reasons/mounting.ts";
import { reachFailures } from "../rules/mounting.ts";
import { usesOf, type VolumeUse } from "../rules/pod-volumes.ts";
import { modeMismatch } from "../rules/volume-setup.ts";
import { VolumeError } from "./errors.ts";
import type { Device, KubeletHost, Mount, PodSteps, VolumePlugin } from "./plugin.ts";
import { inlineSpec, isBlock, persistentSpec, type Spec } from "./spec.ts";

/** One of a pod's volumes, with all that it takes to set it up. */
export interface DesiredVolume {
  /** Its name in the pod. */
  readonly name: string;
  /** What this entry asks for. A claim that is listed twice is mounted once, for both. */
  readonly readOnly: boolean;
  readonly claim?: Claim;
  readonly mount: Mount;
  readonly plugin: VolumePlugin;
  readonly steps: PodSteps;
  readonly device?: Device;
  /** The name under which the node must list it as attached. */
  readonly attachedAs?: string;
}

export interface BlockedVolume {
  readonly name: string;
  readonly message: string;
}

export function podStepsOf(plugin: VolumePlugin, forBlock: boolean): PodSteps {
  const steps = forBlock ? plugin.block : plugin;
  if (!steps) throw new VolumeError(mountReasons.noBlock(plugin.name));
  return steps;
}

function asksReadOnly(source: PodVolume): boolean {
  return source.persistentVolumeClaim?.readOnly ?? false;
}

/** An in-tree volume that this release migrates reaches the plugins as a CSI volume. */
function specOf(source: PodVolume, uses: readonly VolumeUse[]): Spec {
  const { claimId, volume, csi } = uses.find((use) => use.source === source) ?? {};
  const translated = csi && { apiVersion: "v1", kind: "PersistentVolume", ...csi.volume };
  if (!claimId) {
    if (!translated) return inlineSpec(source);
    return { ...persistentSpec(translated, csi.csi.readOnly), name: source.name };
  }
  if (!volume) throw new VolumeError(mountReasons.claim("claim-unbound", claimId));
  const readOnly = uses.every((use) => use.claimId !== claimId || asksReadOnly(use.source));
  return persistentSpec(translated ?? volume, readOnly);
}

function resolve(
  host: KubeletHost,
  pod: Pod,
  source: PodVolume,
  uses: readonly VolumeUse[],
): DesiredVolume {
  const spec = specOf(source, uses);
  const mismatch = modeMismatch(pod, source.name, isBlock(spec) ? "Block" : "Filesystem");
  if (mismatch) throw new VolumeError(mountReasons.volumeMode(mismatch));
  const plugin = host.plugins.bySpec(spec);
  const podUid = pod.metadata.uid ?? "";
  const dir = host.dirs[isBlock(spec) ? "podDevice" : "podVolume"](podUid, plugin.name, spec.name);
  const device = plugin.devices?.of(host, spec);
  return {
    name: source.name,
    readOnly: asksReadOnly(source),
    claim: uses.find((use) => use.source === source)?.claim,
    mount: { podUid, name: spec.name, dir, spec, pod },
    plugin,
    steps: podStepsOf(plugin, isBlock(spec)),
    device,
    attachedAs: plugin.needsAttach?.(host, spec) ? device?.name : undefined,
  };
}

/** Each of the pod's volumes, in order. */
export function desiredVolumes(
  host: KubeletHost,
  view: View,
  pod: Pod,
): (DesiredVolume | BlockedVolume)[] {
  const context = { view, release: host.release };
  const uses = usesOf(pod, context);
  const failures = reachFailures(
    { ...pod, spec: { ...pod.spec, nodeName: host.node.name } },
    uses,
    context,
  );
  const holders = new Map<string, DesiredVolume>();
  return (pod.spec.volumes ?? []).map((source) => {
    const { name } = source;
    const failure = failures.find(({ use }) => use.source === source);
    if (failure?.kind === "unattached") {
      const error =
        failure.attachment.status?.attachError?.message ?? "the driver has not answered yet";
      return { name, message: `${mountReason(failure, view)}: ${error}` };
    }
    if (failure) return { name, message: mountReason(failure, view) };
    try {
      const desired = resolve(host, pod, source, uses);
      const holder = holders.get(desired.mount.dir);
      if (holder && (!holder.claim || holder.claim !== desired.claim)) {
        throw new VolumeError(`it would share a directory with volume "${holder.name}"`);
      }
      holders.set(desired.mount.dir, desired);
      return desired;
    } catch (error) {
      if (error instanceof VolumeError) return { name, message: error.message };
      throw error;
    }
  });
}
