// What blocks a move before anything is changed.
import { valueAt } from "../../model/json.ts";
import { describe, idOf } from "../../model/keys.ts";
import { isCustomGroup, groupOf, kindOf } from "../../model/kinds.ts";
import { finalizer } from "../../model/names.ts";
import type { Claim, KubeObject, Volume } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import {
  capacityBytes,
  capacityOf,
  isFinished,
  sizeIn,
  volumeModeOf,
} from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import { ignoreStatus } from "../../io/api/errors.ts";
import type { Reader } from "../../io/api/reader.ts";
import { managerOf } from "../../ecosystem/deployers/deployers.ts";
import { labelledApp } from "../../ecosystem/apps/flux.ts";
import { helmRelease } from "../../ecosystem/apps/helm-release.ts";
import { kustomization } from "../../ecosystem/apps/kustomization.ts";
import { usersOf } from "../../rules/indexes.ts";
import { podsProtecting } from "../../rules/protection.ts";
import { isGrowthRefused, nextResizeStep } from "../../rules/resizing.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { managedBlockers, resizeBlockers } from "../journalled/checks.ts";
import { unfinishedWork } from "../journalled/marks.ts";
import { type Scalable, workloadsOf } from "../journalled/workloads.ts";
import { claimExists, inUse } from "./binding.ts";
import { type Choice, hasFreeVolume } from "./choose.ts";
import { shrinks } from "./claims.ts";
import { differsByNode, nodesFor, nodesReaching } from "./copy/nodes.ts";
import { type ClaimMove, type Copy, isRenamed, isReplaced } from "./journal.ts";
import { claimAt } from "./observe.ts";
import type { MoveSession } from "./request.ts";

/** The workloads to stop so that a claim can be deleted, and the pods that no scaling would remove. */
export async function usersToStop(
  { reader, options }: MoveSession,
  view: View,
  claim: Claim,
): Promise<(Scalable | Blocker)[]> {
  const finished = podsProtecting(view, claim).filter(isFinished);
  const pods = usersOf(view, idOf(claim));
  const left = finished.length > 0 ? [inUse(claim, finished)] : [];
  if (options.stopWorkloads) return [...left, ...(await workloadsOf(reader, pods, claim))];
  return pods.length > 0
    ? [...left, inUse(claim, pods, "stop the pods, or add --stop-workloads")]
    : left;
}

async function isSuspended(reader: Reader, object: KubeObject): Promise<boolean> {
  for (const { resource } of [helmRelease, kustomization]) {
    const holder = labelledApp(object, resource);
    if (!holder) continue;
    const [apiVersion] = (await reader.apiGroups()).get(resource.group) ?? [];
    const served = apiVersion && (await reader.discover(apiVersion, resource.kind));
    const found = served && (await ignoreStatus([403], reader.get(served, holder.metadata)));
    return valueAt(found, ["spec", "suspend"]) === true;
  }
  return false;
}

/** Helm acts only when someone runs it, and Flux says whether it is suspended. Of others only the user knows. */
export async function reconcilerBlockers(
  { reader, options }: MoveSession,
  objects: readonly KubeObject[],
): Promise<Blocker[]> {
  if (options.reconcilersPaused) return [];
  const active: KubeObject[] = [];
  for (const object of objects) {
    const manager = managerOf(object);
    const isIdle =
      manager === "Helm" || (manager === "Flux" && (await isSuspended(reader, object)));
    if (!isIdle) active.push(object);
  }
  return managedBlockers(active);
}

function ownerBlockers(claim: Claim, move: ClaimMove): Blocker[] {
  const owners = claim.metadata.ownerReferences ?? [];
  const blocked = (why: string, fix: string, owner = owners[0]) =>
    owner
      ? [blocker("owned", `${describe(claim)} belongs to ${owner.kind} ${owner.name}, ${why}`, fix)]
      : [];
  const operator = owners.find(({ apiVersion }) => isCustomGroup(groupOf(apiVersion)));
  const pod = owners.find((owner) => kindOf(owner) === "Pod");
  if (operator)
    return blocked(
      "whose operator may replace or delete it",
      "make the change through that resource",
      operator,
    );
  if (pod) return blocked("and is deleted with it", "change the claim's template instead", pod);
  return move.before.namespace === move.after.namespace
    ? []
    : blocked(
        "and in another namespace the garbage collector would delete it",
        "remove that owner first; for a StatefulSet, set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain",
      );
}

function copyBlockers(choice: Choice, volume: Volume, move: ClaimMove, copy: Copy): Blocker[] {
  const { view, nodes, options } = choice;
  const { storageClassName = "" } = move.after.spec;
  if (!hasFreeVolume(choice, storageClassName) && !view.get("StorageClass", storageClassName)) {
    const message = storageClassName
      ? `class ${storageClassName} does not exist`
      : "the claim has no class, and no volume without one is free";
    return [blocker("no-class", message, "give --class one that kubectl get storageclass lists")];
  }
  const sizeBytes = bytesOf(sizeIn(move.after.spec));
  if (volumeModeOf(volume) === "Block" && shrinks(move) && sizeBytes < capacityBytes(volume)) {
    const message = `${describe(volume)} is a block device of ${capacityOf(volume)}, and cannot be copied to a smaller one`;
    return [blocker("does-not-fit", message, `ask for at least ${capacityOf(volume)}`)];
  }
  if (nodes.length > 0 && nodesReaching(volume, choice).length === 0)
    return [
      blocker(
        "no-node",
        `no node can reach ${describe(volume)} to read it`,
        "add one, for as long as the copy takes",
      ),
    ];
  const { zone } = options.request;
  if (
    differsByNode(volume, choice) &&
    (zone || nodesFor(copy.pod, [volume], choice).length !== 1)
  ) {
    const message = `${describe(volume)} is a hostPath, and does not say which node has its data`;
    return [blocker("no-node", message, "give it a spec.nodeAffinity that names that node")];
  }
  if ((nodes.length === 0 && !zone) || nodesFor(copy.pod, [], choice).length > 0) return [];
  const message = `no node${zone ? ` in zone ${zone}` : ""} suits the claim's pods`;
  return [blocker("no-node", message, "check the nodes' zones, taints and labels")];
}

export function claimBlockers(
  choice: Choice,
  [claim, volume]: [Claim, Volume],
  move: ClaimMove,
): Blocker[] {
  const others = unfinishedWork(volume);
  if (!isReplaced(move)) return move.way === "grow" || move.owner ? others : [];
  const existing = isRenamed(move) && claimAt(choice.view, move.after);
  const isBeingRead = claim.metadata.finalizers?.some(
    (name) => name === finalizer.claimAsSnapshotSource || name.endsWith("/cloning-protection"),
  );
  const willNeverGrow = nextResizeStep(claim, choice).kind === "cannot" || isGrowthRefused(claim);
  return [
    ...others,
    ...(move.copy && willNeverGrow ? [] : resizeBlockers(volume, claim)),
    ...ownerBlockers(claim, move),
    ...(existing ? [claimExists(existing)] : []),
    ...(isBeingRead
      ? [
          blocker(
            "in-use",
            `a snapshot or a clone is being made of ${describe(claim)}`,
            "wait until it is ready",
          ),
        ]
      : []),
    ...(move.copy ? copyBlockers(choice, volume, move, move.copy) : []),
  ];
}
