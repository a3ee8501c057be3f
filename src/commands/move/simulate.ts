// Tries the moves in the dry engine: first their copies, then the state that they end in.
import { idOf, type Key, keyFor, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { Claim, KubeObject, Pod, Volume } from "../../model/objects.ts";
import { claimIdOf } from "../../model/storage.ts";
import { plan } from "../../plan/plan.ts";
import { claimOf, usersOf } from "../../rules/indexes.ts";
import type { Blocker } from "../journalled/blocker.ts";
import { failuresIn } from "../journalled/simulation.ts";
import { idOfForm, sourceClaim, targetClaim, userClaim } from "./claims.ts";
import type { ClusterContext } from "./copy/nodes.ts";
import { copyPod, type PodRole } from "./copy/pod.ts";
import { targetBlocker } from "./copy/steps.ts";
import { asClaim, type ClaimMove, type Draft, isRenamed, isReplaced } from "./journal.ts";
import { oldVolumeOf } from "./observe.ts";
import { journalOf, type MoveProposal, willRun } from "./proposal.ts";

/** One claim of one move, and what the simulation has found for it. */
interface Trial {
  readonly proposal: MoveProposal;
  readonly draft: Draft;
  move: ClaimMove;
  newVolume?: Volume;
  failure?: Blocker;
}

interface SimulationResult {
  readonly objects: readonly KubeObject[];
  /** The first error about any of these objects; with `only`, the first of that code. */
  readonly failureOf: (objects: readonly KubeObject[], only?: string) => Blocker | undefined;
}

const kinds = [
  "Node",
  "CSINode",
  "StorageClass",
  "ResourceQuota",
  "LimitRange",
  "PersistentVolumeClaim",
] as const;

/** The cluster without its pods, and without the objects that `apply` replaces or that are `gone`. */
async function runSimulation(
  { view, nodes, release }: ClusterContext,
  state: readonly KubeObject[],
  apply: readonly KubeObject[],
  gone: readonly Key[] = [],
): Promise<SimulationResult> {
  const isRelevant = (volume: Volume) => !volume.spec.claimRef || claimOf(view, volume);
  const left = new Set([...gone, ...state.map(keyOf)]);
  const stored = [
    ...kinds.flatMap((kind): KubeObject[] => [...view.list(kind)]),
    ...[...view.list("PersistentVolume")].filter(isRelevant),
    // What storage is free has not been read.
    ...[...view.list("CSIDriver")].map((each) => ({
      ...each,
      spec: { ...each.spec, storageCapacity: false },
    })),
  ];
  const report = await plan({
    state: [...stored.filter((each) => !left.has(keyOf(each))), ...state],
    apply,
    kubernetesVersion: release.version,
    wholeCluster: nodes.length > 0,
    objects: true,
  });
  const failureOf: SimulationResult["failureOf"] = (objects, only) => {
    const failures = failuresIn(report.findings.filter(({ code }) => (only ?? code) === code));
    return objects.map((each) => failures.get(keyOf(each))).find(Boolean);
  };
  return { objects: report.objects ?? [], failureOf };
}

function reservedFor(volume: Volume, { metadata: { namespace, name } }: Claim): Volume {
  const spec = {
    ...volume.spec,
    claimRef: { namespace, name },
    persistentVolumeReclaimPolicy: "Retain",
  };
  return { ...volume, spec, status: { phase: "Available" } };
}

function copyObjects({ draft, move }: Trial): KubeObject[] {
  const { copy } = move;
  if (!copy) return [];
  const source = sourceClaim(draft, move, copy);
  const roles: PodRole[] = copy.isRelayed ? ["send", "receive"] : ["copy"];
  const pods = roles.map((role) => copyPod(draft, move, copy, role));
  return [targetClaim(draft, move, copy), source, ...pods];
}

async function tryCopies(cluster: ClusterContext, trials: readonly Trial[]): Promise<void> {
  const { view } = cluster;
  const copies = trials.flatMap((trial) =>
    trial.move.copy ? { trial, copy: trial.move.copy } : [],
  );
  if (copies.length === 0) return;
  const oldOf = ({ move }: Trial) => oldVolumeOf(cluster, move) as Volume;
  const fenced = copies.map(({ trial, copy }) =>
    reservedFor(oldOf(trial), sourceClaim(trial.draft, trial.move, copy)),
  );
  const { objects, failureOf } = await runSimulation(cluster, fenced, trials.flatMap(copyObjects));
  for (const { trial, copy } of copies) {
    const id = idOf(targetClaim(trial.draft, trial.move, copy));
    const volume = objects.find(
      (each): each is Volume => is("PersistentVolume", each) && claimIdOf(each) === id,
    );
    const isStatic = volume && view.get("PersistentVolume", volume.metadata.name);
    trial.newVolume = volume;
    trial.failure =
      (isStatic && targetBlocker(oldOf(trial), volume, copy, cluster)) ||
      failureOf(copyObjects(trial));
  }
}

/** A pod as its workload would create it again, with only what bears on its claims. */
function restarted({ apiVersion, kind, metadata: { namespace, name }, spec }: Pod): Pod {
  const { nodeSelector, tolerations, affinity } = spec;
  const volumes = spec.volumes?.filter((each) => each.persistentVolumeClaim);
  const containers = [{ name: "main", image: "main" }];
  const own = {
    nodeSelector,
    tolerations,
    affinity: { nodeAffinity: affinity?.nodeAffinity },
    volumes,
    containers,
  };
  return { apiVersion, kind, metadata: { namespace, name }, spec: own };
}

/** With --zone, the pods' manifests may be about to change too, so only their volumes are compared. */
function endObjects({ view }: ClusterContext, { draft, move, newVolume }: Trial): KubeObject[] {
  if (move.way === "grow") return [asClaim(move.after)];
  if (!isReplaced(move) || (move.copy && !newVolume)) return [];
  const copy = move.copy && { ...move.copy, newVolume: newVolume?.metadata.name };
  const pods = (isRenamed(move) ? [] : usersOf(view, idOfForm(move.before))).map(restarted);
  const freed = pods.map((pod) => ({
    ...pod,
    spec: { ...pod.spec, nodeSelector: undefined, affinity: undefined },
  }));
  // The simulation has no workloads, and would take the claim's owners as gone.
  const claim = userClaim(
    draft,
    { ...move, copy, metadata: { ...move.metadata, ownerReferences: [] } },
    "after",
  );
  return [claim, ...(draft.request.zone ? freed : pods)];
}

async function tryEnd(cluster: ClusterContext, trials: readonly Trial[]): Promise<void> {
  const replaced = trials.filter(
    ({ move, newVolume }) => isReplaced(move) && (newVolume || !move.copy),
  );
  const volumes = replaced.map(({ move, newVolume }) =>
    reservedFor(newVolume ?? (oldVolumeOf(cluster, move) as Volume), asClaim(move.after)),
  );
  const gone = replaced.flatMap(({ move }) => [
    keyOf(asClaim(move.before)),
    keyFor("PersistentVolume", move.volume),
  ]);
  const apply = new Map(
    trials.flatMap((trial) => endObjects(cluster, trial)).map((each) => [keyOf(each), each]),
  );
  const { failureOf } = await runSimulation(cluster, volumes, [...apply.values()], gone);
  // A volume that stays is no worse off for its faults than it is now.
  for (const trial of trials)
    trial.failure = failureOf(endObjects(cluster, trial), trial.move.copy ? undefined : "rejected");
}

function setRelayed(trial: Trial, isRelayed: boolean): void {
  trial.move = { ...trial.move, copy: trial.move.copy && { ...trial.move.copy, isRelayed } };
}

/** Adds blockers, and has two pods make a copy for which the scheduler finds no one node. */
export async function simulate(
  cluster: ClusterContext,
  proposals: readonly MoveProposal[],
): Promise<MoveProposal[]> {
  const trials: Trial[] = proposals
    .filter((proposal) => willRun(proposal) && !journalOf(proposal))
    .flatMap((proposal) =>
      (proposal.draft as Draft).claims.map((move) => ({
        proposal,
        draft: proposal.draft as Draft,
        move,
      })),
    );
  await tryCopies(cluster, trials);
  const unplaced = trials.filter(
    ({ failure, move }) => failure?.code === "rehearsal-failed" && !move.copy?.isRelayed,
  );
  for (const trial of unplaced) setRelayed(trial, true);
  if (unplaced.length > 0) await tryCopies(cluster, trials);
  for (const trial of unplaced) if (trial.failure) setRelayed(trial, false);
  if (trials.length > 0 && !trials.some(({ failure }) => failure)) await tryEnd(cluster, trials);
  return proposals.map((proposal) => {
    const own = trials.filter((trial) => trial.proposal === proposal);
    if (!own[0]) return proposal;
    const blockers = own.flatMap(({ failure }) => failure ?? []).slice(0, 1);
    return {
      ...proposal,
      blockers,
      draft: { ...own[0].draft, claims: own.map(({ move }) => move) },
    };
  });
}
