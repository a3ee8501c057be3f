/**
 * A disk cannot follow its pod to another zone or host, so the pod must go to the disk. A bound
 * volume says where it is by its node affinity or, if it is older, by its zone labels.
 *
 * Upstream: checkBoundClaims in pkg/scheduler/framework/plugins/volumebinding/binder.go; Filter in
 * pkg/scheduler/framework/plugins/volumezone/volume_zone.go
 */
import { ZONE_SEPARATOR } from "../../model/in-tree/topology.ts";
import { entry } from "../../model/metadata.ts";
import { gaLabels, label } from "../../model/names.ts";
import type { Node, NodeSelectorTerm, Pod, Volume } from "../../model/objects.ts";
import { migratedDriver } from "../../model/release/plugins.ts";
import type { Release } from "../../model/release/release.ts";
import { affinityOf } from "../../model/storage.ts";
import { reachesNode } from "../binding/fit.ts";
import type { Context } from "../context.ts";
import { csiNodesMigrating, migratesOn } from "../nodes.ts";
import type { TranslationFailure, VolumeUse } from "../pod-volumes.ts";
import { assignedNodeOf } from "./assigned-pods.ts";
import { placementFailure } from "./placement.ts";

/** The scheduler never translates Azure File or vSphere. */
const translatedPlugins: ReadonlySet<string> = new Set(
  ["aws-ebs", "gce-pd", "azure-disk", "cinder", "portworx-volume", "rbd"].map(
    (name) => `kubernetes.io/${name}`,
  ),
);

/** Whether the scheduler sees the plugin's volumes as CSI volumes on this node. */
export function isTranslatedOn(
  plugin: string,
  nodeName: string,
  { view, release }: Context,
): boolean {
  return isTranslatable(plugin, release) && migratesOn(view, plugin, nodeName);
}

export function isTranslatable(plugin: string, release: Release): boolean {
  return translatedPlugins.has(plugin) && migratedDriver(plugin, release) !== undefined;
}

/**
 * The scheduler gives up on a pod at the first node on which a bound volume fails to translate. If
 * the pod was assigned a node before its volume was bound, only that node is checked.
 */
export function translationFailure(
  pod: Pod,
  use: VolumeUse,
  context: Context,
): TranslationFailure | undefined {
  const { untranslatable } = use;
  if (!untranslatable) return undefined;
  const { plugin } = untranslatable;
  const assigned = assignedNodeOf(pod);
  for (const name of assigned ? [assigned] : csiNodesMigrating.ids(context.view, plugin)) {
    const node = context.view.get("Node", name);
    if (node && isTranslatedOn(plugin, name, context) && !placementFailure(pod.spec, node))
      return { kind: "untranslatable", use, ...untranslatable };
  }
  return undefined;
}

/** Why a bound volume keeps its pod off a node. */
export interface TopologyFailure {
  readonly kind: "volume-affinity" | "volume-zone";
  readonly volume: Volume;
  /** What the volume asks of a node. */
  readonly terms: readonly NodeSelectorTerm[];
}

const zoneLabels = [label.betaZone, label.betaRegion, label.zone, label.region];

/** Kubernetes does not read the zone labels of an ephemeral claim's volume. */
export function volumeZoneFailure(
  { source, volume }: VolumeUse,
  node: Node,
  { release }: Context,
): TopologyFailure | undefined {
  if (!volume || source.ephemeral) return undefined;
  const own = volume.metadata.labels;
  const { labels } = node.metadata;
  if (!own || !zoneLabels.some((key) => entry(labels, key) !== undefined)) return undefined;
  for (const key of zoneLabels) {
    const values = entry(own, key)
      ?.split(ZONE_SEPARATOR)
      .map((zone) => zone.trim());
    if (!values || values.includes("")) continue;
    const fallback = release.has("betaZoneLabelMatchesGaNode") ? gaLabels.get(key) : undefined;
    if (values.includes(entry(labels, key) ?? entry(labels, fallback ?? key) ?? "")) continue;
    return {
      kind: "volume-zone",
      volume,
      terms: [{ matchExpressions: [{ key, operator: "In", values }] }],
    };
  }
  return undefined;
}

export function volumeAffinityFailure(
  { volume, csi }: VolumeUse,
  node: Node,
  context: Context,
): TopologyFailure | undefined {
  if (!volume) return undefined;
  const seen =
    csi?.plugin && isTranslatedOn(csi.plugin, node.metadata.name, context) ? csi.volume : volume;
  if (reachesNode(seen, node)) return undefined;
  return { kind: "volume-affinity", volume, terms: affinityOf(seen) };
}
