// A node can be in a volume's zone and still be refused, as it lacks the label that says so.
import { knownDriver, topologyScope } from "../../model/drivers.ts";
import { entry } from "../../model/metadata.ts";
import { label } from "../../model/names.ts";
import type { Labels, Node, Requirement } from "../../model/objects.ts";
import { labelsAsTerm, topologyAsTerms } from "../../model/selectors.ts";
import { affinityOf } from "../../model/storage.ts";
import { index, type View } from "../../model/view.ts";
import { lacksDriver, nodesLabelled, zoneOf } from "../../rules/nodes.ts";
import type { PodRequirements } from "../../rules/scheduling/node-fit.ts";
import { first } from "../words.ts";

/** The other name of each zone and region label. */
export const labelAliases: ReadonlyMap<string, string> = new Map([
  [label.betaZone, label.zone],
  [label.betaRegion, label.region],
  [label.zone, label.betaZone],
  [label.region, label.betaRegion],
]);

const MAX_PEERS = 8;

const csiNodesWithKey = index("CSINode", ({ spec }) =>
  (spec.drivers ?? []).flatMap(({ name, topologyKeys = [] }) =>
    topologyKeys.map((key) => `${name} ${key}`),
  ),
);

function standardLabel({ metadata: { labels } }: Node, key: string): string | undefined {
  return entry(labels, key) ?? entry(labels, labelAliases.get(key) ?? key);
}

/** What the pod's volumes and classes ask for, of labels that the node lacks altogether. */
function absentRequirements({ uses, delayed }: PodRequirements, node: Node): Requirement[] {
  const terms = [
    ...uses.flatMap(({ volume, csi }) => [
      ...affinityOf(volume),
      ...affinityOf(csi?.volume),
      labelsAsTerm(volume?.metadata.labels ?? {}),
    ]),
    ...delayed.flatMap(({ storageClass }) => topologyAsTerms(storageClass.allowedTopologies ?? [])),
  ];
  return terms
    .flatMap(({ matchExpressions = [] }) => matchExpressions)
    .filter(({ key, operator }) => operator === "In" && !entry(node.metadata.labels, key));
}

/** The value that a driver would give the node, as far as its other labels and its peers tell. */
function driverValue(
  { key, values = [] }: Requirement,
  node: Node,
  view: View,
): string | undefined {
  const scope = topologyScope(key);
  if (scope === "host") return node.metadata.name;
  const zone = zoneOf(node);
  const peers = first(nodesLabelled.ids(view, `${label.zone}=${zone}`), MAX_PEERS);
  const ofPeers = peers.map((name) => entry(view.get("Node", name)?.metadata.labels, key));
  const own = key.endsWith(scope) ? standardLabel(node, label[scope]) : undefined;
  return ofPeers.find(Boolean) ?? own ?? values[0];
}

interface MissingLabels {
  /** Those that the pod's drivers would add, if they ran on the node. */
  readonly ofDrivers: Labels;
  /** Those that the node has only under their beta or GA name. */
  readonly aliases: Labels;
}

export function missingLabels(needs: PodRequirements, node: Node, view: View): MissingLabels {
  const absent = needs.drivers.filter((driver) => lacksDriver(view, driver, node.metadata.name));
  const ofDrivers: [string, string][] = [];
  const aliases: [string, string][] = [];
  for (const requirement of absentRequirements(needs, node)) {
    const { key, values = [] } = requirement;
    const isDrivers = absent.some(
      (driver) =>
        knownDriver(driver)?.topologyKey === key ||
        csiNodesWithKey.count(view, `${driver} ${key}`) > 0,
    );
    const value = isDrivers ? driverValue(requirement, node, view) : standardLabel(node, key);
    if (value && values.includes(value)) (isDrivers ? ofDrivers : aliases).push([key, value]);
  }
  return { ofDrivers: Object.fromEntries(ofDrivers), aliases: Object.fromEntries(aliases) };
}
