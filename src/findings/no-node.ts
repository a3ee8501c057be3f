import { describe } from "../api/keys.ts";
import { NO_PROVISIONER } from "../api/names.ts";
import type { Pod } from "../api/objects.ts";
import { describeTerms, labelsAsTerm, topologyAsTerms } from "../api/selectors.ts";
import { requestOf } from "../api/storage.ts";
import { counted } from "../api/text.ts";
import { isOnNoNode, lacksDriver } from "../rules/nodes.ts";
import type { Demand, Refusal } from "../rules/scheduling/node-fit.ts";
import { requiredTermsOf } from "../rules/scheduling/placement.ts";
import { driverNotInstalled, volumeNeed } from "./drivers.ts";
import { quoted } from "./events.ts";
import type { Finding } from "./finding.ts";
import { isSimulated, volumeText } from "./invented.ts";
import {
  affinityOf,
  groupName,
  hostTieOf,
  type NodeGroup,
  needText,
  nodeGroups,
} from "./node-reasons.ts";
import { keysOf, podOrigin } from "./origin.ts";
import type { Scene } from "./scene.ts";
import { kubectl, type Prose, table } from "./words.ts";

const MOST_GROUPS = 6;

/** The reasons that would hold if the pod had no volumes, in the order of `nearness`. */
const placementReasons: ReadonlySet<Refusal["kind"]> = new Set([
  "anti-affinity",
  "pod-affinity",
  "taint",
  "cordoned",
  "node-affinity",
  "node-selector",
]);

/** The reasons, nearest to fitting first: the first that some node gives is the one to mend. */
const nearness: readonly Refusal["kind"][] = [
  "attach-limit",
  "driver-required",
  "disk-conflict",
  "capacity",
  "class-topology",
  "no-volume",
  "selected-elsewhere",
  ...placementReasons,
  "volume-zone",
  "volume-affinity",
];

/** What each of the pod's volumes and classes asks of a node. */
function ties({ uses, delayed }: Demand, scene: Scene): [string, string][] {
  const bound = uses.flatMap(({ volume }): [string, string][] => {
    const need = needText(affinityOf(volume), scene.view);
    return volume && need ? [[volumeText(volume, scene), need]] : [];
  });
  const coming = delayed.map(
    ({ claim, storageClass: { provisioner, allowedTopologies = [] } }): [string, string] => {
      const anywhere = provisioner === NO_PROVISIONER ? "a node with a free volume" : "any node";
      return [describe(claim), describeTerms(topologyAsTerms(allowedTopologies)) || anywhere];
    },
  );
  return [...bound, ...coming];
}

function fixFor({ reason, names }: NodeGroup, demand: Demand, scene: Scene): Prose {
  const local = demand.uses.find(({ volume }) => hostTieOf(volume))?.volume;
  const startAfresh =
    local &&
    !isSimulated(local, scene) &&
    `The data of ${describe(local)} exists only on ${hostTieOf(local)?.host}. If that node is gone for good, delete the claim and the pod to start afresh, which loses the data.`;
  switch (reason?.kind) {
    case "attach-limit":
      return `add a node that suits the pod, or move pods with ${reason.driver} volumes off ${names[0]}`;
    case "cordoned":
      return [
        `uncordon ${names[0]}${local ? "" : ", or add a node where the pod's volumes are"}:`,
        kubectl("uncordon", `node/${names[0]}`),
        startAfresh,
      ];
    case "taint":
      return [
        `give the pod a toleration for ${reason.taint.key}, or remove that taint from ${names[0]}`,
        startAfresh,
      ];
    case "node-selector":
    case "node-affinity":
      return `change the pod's ${reason.kind === "node-selector" ? "nodeSelector" : "node affinity"} to allow ${names[0]}, or add a node that suits both the pod and its volumes`;
    case "anti-affinity":
    case "pod-affinity":
      return "add a node where the pod's volumes are, or make the pod's rule preferred instead of required";
    case "volume-affinity":
    case "volume-zone":
      return [
        `add a node with ${needText(reason.terms, scene.view)}. A volume cannot move: to run elsewhere, copy its data to a new claim.`,
        startAfresh,
      ];
    case "class-topology":
      return `add a node that ${describe(reason.storageClass)} allows, or use a class whose allowedTopologies include the pod's nodes`;
    case "capacity":
      return `request less than ${requestOf(reason.claim)}, or add storage to a node that suits the pod`;
    case "no-volume":
      return `create a volume for ${describe(reason.claim)} on ${names[0]}, or let the pod run where a free volume is; all of a pod's volumes must be on one node`;
    case "driver-required":
      return `install the CSI driver ${reason.driver} on ${names[0]}`;
    default:
      return "add a node that suits the pod and its volumes";
  }
}

/** A migrated volume's affinity names the driver's own label, which no node has until the driver is there. */
function missingDriver(
  { pod, uses }: Demand,
  groups: readonly NodeGroup[],
  scene: Scene,
): Finding | undefined {
  for (const { volume, csi } of uses) {
    const refusing =
      groups.find(({ reason }) => reason?.kind === "volume-affinity" && reason.volume === volume)
        ?.names ?? [];
    const driver = csi?.csi.driver ?? "";
    const isLacking =
      csi?.plugin &&
      refusing.length > 0 &&
      refusing.every((name) => lacksDriver(scene.view, driver, name));
    if (volume && csi && (isOnNoNode(scene.view, driver) || isLacking)) {
      return driverNotInstalled(
        { ...volumeNeed(volume), stuck: [pod] },
        driver,
        { plugin: csi.plugin, nodeNames: refusing },
        scene,
      );
    }
  }
  return undefined;
}

function ownTies({ spec }: Pod): [string, string][] {
  return [spec.nodeSelector ? [labelsAsTerm(spec.nodeSelector)] : [], requiredTermsOf(spec) ?? []]
    .map(describeTerms)
    .filter(Boolean)
    .map((text) => ["the pod", text]);
}

function isAboutStorage({ reason }: NodeGroup): boolean {
  return reason !== undefined && !placementReasons.has(reason.kind);
}

function causeOf(demand: Demand, groups: readonly NodeGroup[], scene: Scene): Prose {
  const needs = ties(demand, scene);
  if (groups.length === 0 && scene.view.coverage("Node") !== "unknown")
    return "The cluster has no nodes.";
  if (groups.length === 0)
    return ["There is no node that meets all of these:", table([...ownTies(demand.pod), ...needs])];
  const omitted = groups.length - MOST_GROUPS;
  return [
    "Each node has its reason:",
    table(groups.slice(0, MOST_GROUPS).map((group) => [groupName(group), group.text])),
    omitted > 0 && `\`stowage explain\` shows ${counted(omitted, "more group")} of nodes.`,
    !groups.some(isAboutStorage) && ["Its storage needs:", table(needs)],
  ];
}

/** Why no node fits the pod. Undefined if storage has no part in it. */
export function noNode(demand: Demand, scene: Scene): Finding | undefined {
  const { pod, uses } = demand;
  const rank = ({ reason }: NodeGroup): number => (reason ? nearness.indexOf(reason.kind) : -1);
  const groups = nodeGroups(demand, scene).sort((a, b) => rank(a) - rank(b));
  if (ties(demand, scene).length === 0 && !groups.some(isAboutStorage)) return undefined;
  const [nearest] = groups;
  const reason = nearest?.reason;
  const at = podOrigin(scene.view, pod);
  const isFull = reason?.kind === "attach-limit";
  return (
    missingDriver(demand, groups, scene) ?? {
      code: isFull ? "attach-limit" : "no-node-for-volume",
      at: {
        ...at,
        group: isFull ? `${reason.driver} ${nearest?.names[0]}` : `${at.group} ${reason?.kind}`,
      },
      stuck: [pod],
      related: uses.flatMap(({ claim, volume }) => keysOf(claim, volume)),
      isFallback: true,
      message: `${describe(pod)} stays Pending: no node ${isFull ? "that suits it can attach more volumes" : "suits it and its volumes"}`,
      cause: () => [causeOf(demand, groups, scene), quoted(scene.view, pod)],
      fix: nearest
        ? fixFor(nearest, demand, scene)
        : "have a node where the pod's volumes are, and let the pod's placement allow it",
    }
  );
}
