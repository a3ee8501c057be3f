import { describe, type Key } from "../../model/keys.ts";
import type { Pod } from "../../model/objects.ts";
import { affinityOf } from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import { isOnNoNode, lacksDriver } from "../../rules/nodes.ts";
import type { VolumeUse } from "../../rules/pod-volumes.ts";
import type { PodRequirements } from "../../rules/scheduling/node-fit.ts";
import { attachLimit } from "../attach-limit/index.ts";
import { driverNotInstalled } from "../driver-not-installed/index.ts";
import { volumeAsUser } from "../driver-users.ts";
import { quoted } from "../events.ts";
import { type CheckContext, defineFinding, type Details, type Occurrence } from "../finding.ts";
import { keysOf, podOrigin } from "../origin.ts";
import { affinityText, type NodeGroup, nodeGroups } from "../reasons/nodes.ts";
import { mountReasons } from "../reasons/mounting.ts";
import { nodeText } from "../simulated.ts";
import { sentence } from "../words.ts";
import { nearestNodes } from "./candidates.ts";
import { causeOf, isAboutStorage, volumeRequirements } from "./cause.ts";
import { fixFor } from "./fix.ts";
import { type CandidateNode, rankOf } from "./node-failures.ts";

/** A migrated volume's affinity names the driver's own label, which no node has until the driver is there. */
function missingDriver(
  { pod, uses }: PodRequirements,
  groups: readonly NodeGroup[],
  context: CheckContext,
): Details | undefined {
  for (const { volume, csi } of uses) {
    if (!volume || !csi) continue;
    const [plugin, driver] = [csi.plugin, csi.csi.driver];
    const refusing = groups.find(
      ({ reason }) => reason?.kind === "volume-affinity" && reason.volume === volume,
    );
    const nodeNames = refusing?.names ?? [];
    const isLacking =
      plugin &&
      nodeNames.length > 0 &&
      nodeNames.every((name) => lacksDriver(context.view, driver, name));
    if (!isLacking && !isOnNoNode(context.view, driver)) continue;
    const user = { ...volumeAsUser(volume), stuck: [pod] };
    return driverNotInstalled.describe(user, driver, { plugin, nodeNames }, context);
  }
  return undefined;
}

/** A more exact finding, if one kind of failure is all that keeps the pod from the nearest node. */
function mostSpecific(details: Details, pod: Pod, { node, failures }: CandidateNode): Details {
  const [failure] = failures;
  const { name } = node.metadata;
  if (failures.some(({ kind }) => kind !== failure?.kind)) return details;
  if (failure?.kind === "attach-limit") return attachLimit.describe(details, pod, failure, name);
  if (failure?.kind !== "driver-required") return details;
  return driverNotInstalled.raise({
    ...details,
    at: { ...details.at, group: `${failure.driver} ${name}` },
    message: `${describe(pod)} stays Pending: the CSI driver ${failure.driver} is not on ${name}, which suits it otherwise`,
  });
}

/** The claims and volumes that limit the pod's nodes, or else all of them. */
function limitingKeys({ uses }: PodRequirements): Key[] {
  const limiting = uses.filter(
    ({ claim, volume }) => claim && (!volume || volume.spec.nodeAffinity),
  );
  return (limiting.length > 0 ? limiting : uses).flatMap(({ claim, volume }) =>
    keysOf(claim, volume),
  );
}

export const noNodeForVolume = defineFinding({
  code: "no-node-for-volume",
  severity: "error",
  title: "No node suits both the pod and its volumes",
  breaks: "node",
  needsWholeCluster: true,
  /** Why no node fits the pod. Undefined if storage has no part in it. */
  describe(needs: PodRequirements, context: CheckContext): Details | undefined {
    const { pod } = needs;
    const rank = ({ reason }: NodeGroup): number => (reason ? rankOf(reason) : -1);
    const groups = nodeGroups(needs, context).sort((a, b) => rank(a) - rank(b));
    if (volumeRequirements(needs, context).length === 0 && !groups.some(isAboutStorage))
      return undefined;
    const uninstalled = missingDriver(needs, groups, context);
    if (uninstalled) return uninstalled;
    const nodes = nearestNodes(needs, groups, context);
    const { nearest } = nodes;
    const at = podOrigin(context.view, pod);
    const details: Details = {
      at: { ...at, group: `${at.group} ${nearest?.failures.at(-1)?.kind}` },
      stuck: [pod],
      related: limitingKeys(needs),
      isFallback: true,
      message: `${describe(pod)} stays Pending: no node suits it and its volumes`,
      cause: () => [causeOf(needs, groups, nearest, context), quoted(context.view, pod)],
      fix: () => fixFor(needs, nodes, context),
    };
    return nearest ? mostSpecific(details, pod, nearest) : details;
  },
});

/** The pod has a node already, which does not match its volume's node affinity. */
export function unreachableVolume(pod: Pod, { source, volume }: VolumeUse, view: View): Occurrence {
  return noNodeForVolume.raise({
    at: podOrigin(view, pod, undefined, "nodeName"),
    stuck: [pod],
    related: keysOf(volume),
    message: `${describe(pod)} never starts on ${nodeText(view, pod.spec.nodeName, "the node that it names")}`,
    cause: `${sentence(mountReasons.unreachable(`volume "${source.name}"`))} It needs ${affinityText(affinityOf(volume), view)}.`,
    fix: "remove nodeName, so that the scheduler picks a node that reaches the volume; a pod that exists must be deleted first",
  });
}
