import { knownDriver, reachOf } from "../api/drivers.ts";
import { describe, keyOf } from "../api/keys.ts";
import { isAssumed } from "../api/metadata.ts";
import { label } from "../api/names.ts";
import type { Claim, Deployment, PodSpec } from "../api/objects.ts";
import { pluginOf, pluginStatus } from "../release/plugins.ts";
import { isExclusive, isSingleNode, requiresAttach } from "../rules/attaching.ts";
import { csiViewOf } from "../rules/csi-volume.ts";
import { ALL, classOf, volumeOf } from "../rules/indexes.ts";
import { realNodes } from "../rules/nodes.ts";
import { provisionerOf } from "../rules/provisioning/provisioner.ts";
import { placementRefusal, requiredTermsOf } from "../rules/scheduling/placement.ts";
import { leewayOf, replicasOf } from "../rules/workloads/rollout.ts";
import { podSpecOf } from "../rules/workloads/template.ts";
import type { Finding } from "./finding.ts";
import { hostTieIn, hostTieOf } from "./node-reasons.ts";
import { fieldOf } from "./origin.ts";
import { memo, type Scene } from "./scene.ts";
import { claimsNamedBy } from "./unused-claims.ts";

/** Classes so named are local to a node or shared by all, which is all there is to go by if they are assumed. */
const namedAsNoDisk = /local|host-?path|lvm|zfs|nfs|efs|file|cephfs|smb/i;

/** Whether the claim's volume is, or will be, a disk that one node at a time attaches, and any may. */
function roams(claim: Claim, scene: Scene): boolean {
  const { view, release } = scene;
  const volume = volumeOf(view, claim);
  if (isAssumed(claim)) return false;
  if (volume && !isAssumed(volume)) {
    return (
      isExclusive(
        { volume, csi: csiViewOf(volume, release), plugin: pluginOf(volume.spec) },
        scene,
      ) && !hostTieOf(volume)
    );
  }
  const storageClass = classOf(view, claim);
  if (!storageClass || !isSingleNode(claim)) return false;
  const { kind, name } = provisionerOf(storageClass, release);
  if (isAssumed(storageClass)) return !namedAsNoDisk.test(storageClass.metadata.name);
  if (kind !== "csi") return pluginStatus(name, release)?.attachable ?? false;
  return requiresAttach(view, name) && reachOf(knownDriver(name)?.topologyKey ?? "") !== "host";
}

function staysOnOneNode(spec: PodSpec, scene: Scene): boolean {
  const { view } = scene;
  const together = spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  if (
    spec.nodeName ||
    spec.nodeSelector?.[label.hostname] ||
    hostTieIn(requiredTermsOf(spec) ?? []) ||
    together.some(({ topologyKey }) => topologyKey === label.hostname)
  )
    return true;
  if (view.coverage("Node") === "unknown" && realNodes.count(view, ALL) === 0) return false;
  const placement = JSON.stringify([spec.nodeSelector, spec.tolerations, requiredTermsOf(spec)]);
  return memo(scene, `one node ${placement}`, () => {
    let open = 0;
    for (const node of view.list("Node")) {
      const refusal = placementRefusal(spec, node)?.kind;
      if ((refusal === undefined || refusal === "cordoned") && ++open > 1) return false;
    }
    return true;
  });
}

function rolloutDeadlock(deployment: Deployment, scene: Scene): Finding | undefined {
  const replicas = replicasOf(deployment);
  const leeway = leewayOf(deployment);
  const surges = leeway !== undefined && leeway.surge > 0 && leeway.unavailable === 0;
  if (replicas === 0 || (replicas === 1 && !surges)) return undefined;
  const spec = podSpecOf(deployment);
  const claims = claimsNamedBy(deployment).flatMap(
    (id) => scene.view.get("PersistentVolumeClaim", id) ?? [],
  );
  const single = claims.find(({ spec: { accessModes } }) =>
    accessModes?.includes("ReadWriteOncePod"),
  );
  const claim = single ?? claims.find((each) => roams(each, scene));
  if (!claim || (!single && staysOnOneNode(spec, scene))) return undefined;
  const unit = single ? "pod" : "node";
  return {
    code: "rollout-deadlock",
    at: fieldOf(deployment, replicas > 1 ? "spec.replicas" : "spec.strategy"),
    related: [keyOf(claim)],
    yieldsTo: ["multi-attach", keyOf(deployment)],
    message: `${describe(deployment)} can hang on ${describe(claim)}`,
    cause: `One ${unit} at a time can have the claim (${claim.spec.accessModes?.join(", ")}). ${
      replicas > 1
        ? `Its ${replicas} replicas all use it, and any that lands ${single ? "second" : "on another node"} never starts.`
        : `A rolling update starts the new pod before it ends the old one, and ${single ? "the new one" : "a new one that lands on another node"} waits for ever.`
    }`,
    fix: [
      replicas > 1
        ? "use a StatefulSet with volumeClaimTemplates or a ReadWriteMany volume; or set replicas: 1 with"
        : "end the old pod first:",
      "  strategy:",
      "    type: Recreate",
      "    rollingUpdate: null",
    ],
  };
}

export function* rolloutDeadlocks(scene: Scene): Iterable<Finding> {
  for (const deployment of scene.view.list("Deployment")) {
    const finding = rolloutDeadlock(deployment, scene);
    if (finding) yield finding;
  }
}
