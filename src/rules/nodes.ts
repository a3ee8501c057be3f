/**
 * When a CSI driver registers on a node, the kubelet records it in the node's CSINode, with its
 * attach limit and its topology keys. The control plane never calls a node's driver, so this is all
 * that it knows of where a driver runs.
 *
 * Upstream: InstallCSIDriver in pkg/volume/csi/nodeinfomanager/nodeinfomanager.go
 */
import { knownDriver, topologyScope } from "../model/drivers.ts";
import { annotationOf, conditionOf, entry } from "../model/metadata.ts";
import { annotation, label, taint } from "../model/names.ts";
import type { CsiNode, Labels, Node } from "../model/objects.ts";
import { index, type View } from "../model/view.ts";
import { labelPairs } from "./indexes.ts";

export type DriverEntry = NonNullable<CsiNode["spec"]["drivers"]>[number];

/** A node that reports no conditions is taken to be Ready. */
export function isReady(node: Node): boolean {
  const ready = conditionOf(node, "Ready");
  return !ready || ready.status === "True";
}

/** Old nodes have only the beta label. */
export function zoneOf({ metadata: { labels } }: Node): string | undefined {
  return entry(labels, label.zone) ?? entry(labels, label.betaZone);
}

export function isOutOfService(node: Node): boolean {
  return node.spec?.taints?.some(({ key }) => key === taint.outOfService) ?? false;
}

export function driverEntry(view: View, driver: string, nodeName: string): DriverEntry | undefined {
  return view.get("CSINode", nodeName)?.spec.drivers?.find(({ name }) => name === driver);
}

export const csiNodesWith = index("CSINode", ({ spec }) =>
  (spec.drivers ?? []).map(({ name }) => name),
);

export const nodesLabelled = index("Node", ({ metadata }) => labelPairs(metadata.labels));

/** Whether the node's CSINode is known, and lacks the driver. */
export function lacksDriver(view: View, driver: string, nodeName: string): boolean {
  if (!view.get("CSINode", nodeName) || driverEntry(view, driver, nodeName)) return false;
  const builtIn = knownDriver(driver)?.builtIntoNodes;
  return !builtIn || view.get("Node", nodeName)?.metadata.labels?.[builtIn.key] !== builtIn.value;
}

/** Whether a provisioner is known to be a CSI driver. */
export function isKnownToBeCsi(view: View, name: string): boolean {
  if (name.includes("/")) return false;
  return (
    /csi/i.test(name) ||
    knownDriver(name) !== undefined ||
    view.get("CSIDriver", name) !== undefined
  );
}

/** Whether CSINodes are known, and none of them has the driver. */
export function isOnNoNode(view: View, driver: string): boolean {
  if (view.count("CSINode") === 0 || csiNodesWith.count(view, driver) > 0) return false;
  const builtIn = knownDriver(driver)?.builtIntoNodes;
  return !builtIn || nodesLabelled.count(view, `${builtIn.key}=${builtIn.value}`) === 0;
}

function migratedPluginsOf(csiNode: CsiNode | undefined): string[] {
  return (csiNode && annotationOf(csiNode, annotation.migratedPlugins))?.split(",") ?? [];
}

export const csiNodesMigrating = index("CSINode", migratedPluginsOf);

/** Whether the node's kubelet says that it serves the plugin through CSI. */
export function migratesOn(view: View, plugin: string, nodeName: string): boolean {
  return migratedPluginsOf(view.get("CSINode", nodeName)).includes(plugin);
}

/** The node's topology labels for a driver: by the CSINode's keys, or else the driver's usual key. */
export function segmentOf(view: View, driver: string, node: Node): Labels | undefined {
  const { labels, name } = node.metadata;
  const has = (key: string): boolean => entry(labels, key) !== undefined;
  let keys = driverEntry(view, driver, name)?.topologyKeys ?? [];
  const usual = knownDriver(driver)?.topologyKey;
  if (keys.length === 0 && usual && !lacksDriver(view, driver, name)) {
    const standard = { host: label.hostname, zone: label.zone, region: label.region }[
      topologyScope(usual)
    ];
    keys = [usual, standard].filter(has).slice(0, 1);
  }
  if (keys.length === 0 || !keys.every(has)) return undefined;
  return Object.fromEntries(keys.toSorted().map((key) => [key, entry(labels, key) as string]));
}

/** Whether the node's kubelet is running. A node that the input does not show is taken to be Ready. */
export function hasKubelet(view: View, nodeName: string): boolean {
  const node = view.get("Node", nodeName);
  return node ? isReady(node) : view.presence("Node", nodeName) !== "absent";
}
