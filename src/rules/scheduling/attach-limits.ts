/**
 * A machine can have only so many disks attached, and each driver reports its limit in the CSINode.
 * The scheduler counts the distinct disks of the node's pods, including those still to be
 * provisioned. A pod that adds no new disk fits even on a full node.
 *
 * Upstream: Filter in pkg/scheduler/framework/plugins/nodevolumelimits/csi.go
 */
import type { Node, Pod } from "../../model/objects.ts";
import { pluginOf, pluginStatus } from "../../model/release/plugins.ts";
import { release as releaseOf } from "../../model/release/release.ts";
import { sourceOfAttachment } from "../attaching.ts";
import type { Context } from "../context.ts";
import { attachmentsOnNode, classOf } from "../indexes.ts";
import { driverEntry } from "../nodes.ts";
import { usesOf, type VolumeUse } from "../pod-volumes.ts";
import { provisionerOf } from "../binding/provisioner.ts";
import { distinctPodsOn } from "./assigned-pods.ts";
import { isTranslatable, isTranslatedOn } from "./topology.ts";

export interface AttachLimitFailure {
  readonly kind: "attach-limit";
  /** A CSI driver or an in-tree plugin. */
  readonly driver: string;
  readonly limit: number;
  /** The disks that the node's pods have. */
  readonly used: ReadonlySet<string>;
  /** How many disks of the driver the pod itself has. */
  readonly needed: number;
  /** How many the node would have over its limit. */
  readonly excess: number;
}

/** For a node that does not report its own limit. */
const defaultInTreeLimits = new Map<string, (instanceType: string) => number>([
  ["kubernetes.io/aws-ebs", (type) => (/^[cmr]5.*|t3|z1d/.test(type) ? 25 : 39)],
  ["kubernetes.io/gce-pd", () => 16],
  ["kubernetes.io/azure-disk", () => 16],
]);

function limitOn(node: Node, driver: string, { view, release }: Context): number | undefined {
  const defaultLimit = defaultInTreeLimits.get(driver);
  if (!defaultLimit) return driverEntry(view, driver, node.metadata.name)?.allocatable?.count;
  if (!release.has("inTreeAttachLimits")) return undefined;
  const { labels = {} } = node.metadata;
  const type =
    labels["node.kubernetes.io/instance-type"] ?? labels["beta.kubernetes.io/instance-type"];
  const resource = driver.replace("kubernetes.io/", "attachable-volumes-");
  return Number(node.status?.allocatable?.[resource] ?? defaultLimit(type ?? ""));
}

/** Once a plugin's own code is gone, its volumes count as the driver's whatever the kubelet says. */
function countsAsCsi(plugin: string, nodeName: string, context: Context): boolean {
  if (isTranslatedOn(plugin, nodeName, context)) return true;
  const { view, release } = context;
  const removedIn = isTranslatable(plugin, release) && pluginStatus(plugin, release)?.removedIn;
  return Boolean(
    removedIn && view.get("CSINode", nodeName) && !release.isBefore(releaseOf(removedIn)),
  );
}

/** Whose limit a use counts towards, and as which disk. An unbound claim counts as a new disk. */
function slotOf(
  use: VolumeUse,
  nodeName: string,
  context: Context,
): readonly [driver: string, disk: string] | undefined {
  const { csi, claim, claimId, volume, plugin, source } = use;
  if (source.ephemeral && !context.release.has("ephemeralVolumesCountTowardsLimit"))
    return undefined;
  if (csi && (!csi.plugin || countsAsCsi(csi.plugin, nodeName, context))) {
    const isOverlooked =
      csi.plugin && !claimId && !context.release.has("inlineMigratedDisksCountTowardsLimit");
    return isOverlooked ? undefined : [csi.csi.driver, csi.csi.volumeHandle];
  }
  if (volume || !claim) {
    return plugin
      ? [plugin, claimId ?? JSON.stringify({ ...source, name: pluginOf(source) })]
      : undefined;
  }
  const storageClass = classOf(context.view, claim);
  if (!storageClass) return undefined;
  const provisioner = provisionerOf(storageClass, context.release);
  const isInTree =
    provisioner.kind === "csi" &&
    provisioner.plugin &&
    !countsAsCsi(provisioner.plugin, nodeName, context);
  return [isInTree ? storageClass.provisioner : provisioner.name, claimId ?? ""];
}

function disksOf(
  pods: Iterable<Pod>,
  nodeName: string,
  driver: string,
  context: Context,
): Set<string> {
  const disks = new Set<string>();
  for (const pod of pods) {
    for (const use of usesOf(pod, context)) {
      const slot = slotOf(use, nodeName, context);
      if (slot?.[0] === driver) disks.add(slot[1]);
    }
  }
  return disks;
}

function countUnusedAttachments(
  nodeName: string,
  driver: string,
  used: ReadonlySet<string>,
  context: Context,
): number {
  if (!context.release.has("attachmentsCountTowardsLimit")) return 0;
  return attachmentsOnNode(context.view, nodeName).filter((attachment) => {
    const source = attachment.spec.attacher === driver && sourceOfAttachment(attachment, context);
    return source && !source.plugin && !used.has(source.csi.volumeHandle);
  }).length;
}

export function* attachLimitFailures(
  pod: Pod,
  uses: readonly VolumeUse[],
  node: Node,
  context: Context,
): Generator<AttachLimitFailure> {
  const { name } = node.metadata;
  const slots = uses.map((use) => slotOf(use, name, context)).filter((slot) => slot !== undefined);
  for (const driver of new Set(slots.map(([each]) => each))) {
    const limit = limitOn(node, driver, context);
    if (limit === undefined) continue;
    const used = disksOf(distinctPodsOn(context.view, name, pod), name, driver, context);
    const own = new Set(slots.flatMap(([each, disk]) => (each === driver ? [disk] : [])));
    const added = [...own].filter((disk) => !used.has(disk)).length;
    const excess = used.size + countUnusedAttachments(name, driver, used, context) + added - limit;
    if (added > 0 && excess > 0)
      yield { kind: "attach-limit", driver, limit, used, needed: own.size, excess };
  }
}
