import { UsageError } from "../../model/errors.ts";
import type { ModelledKind } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import { resourceOf } from "../../io/api/resources.ts";
import { nodeKinds } from "../journalled/checks.ts";
import { viewOf } from "../journalled/list-cache.ts";
import { accessCheck, cannotRead, withMissingRights } from "../journalled/rights.ts";
import type { Goal } from "../journalled/session.ts";
import { assessNew } from "./assess.ts";
import { idOfForm } from "./claims.ts";
import type { ClusterContext } from "./copy/nodes.ts";
import { observe } from "./observe.ts";
import { type MoveProposal, proposalFor } from "./proposal.ts";
import { type MoveSession, targetWord } from "./request.ts";
import { assessJournalled, assessWithoutJournal } from "./resume.ts";
import { neededRights } from "./rights.ts";
import { type SelectedTarget, selectTarget } from "./select.ts";
import { simulate } from "./simulate.ts";

const clusterKinds = [...nodeKinds, "CSIDriver", "StorageClass", "PersistentVolume"] as const;
const namespacedKinds = ["PersistentVolumeClaim", "Pod", "ResourceQuota", "LimitRange"] as const;

export async function readClusterContext(
  { reader, options, release }: MoveSession,
  selected: readonly SelectedTarget[],
): Promise<ClusterContext> {
  const namespaces = new Set([
    ...selected.map(({ target }) => target.namespace),
    ...[options.request.to?.namespace ?? []].flat(),
  ]);
  const list = (kind: ModelledKind, namespace?: string) =>
    reader.list<KubeObject>(resourceOf(kind), { namespace });
  const lists = await Promise.all([
    ...clusterKinds.map((kind) => list(kind)),
    ...[...namespaces].flatMap((namespace) => namespacedKinds.map((kind) => list(kind, namespace))),
  ]);
  const view = viewOf(lists.flat());
  return { view, nodes: [...view.list("Node")], release };
}

export function unreadableProposal(error: unknown, { target }: SelectedTarget): MoveProposal {
  return proposalFor(target, { blockers: [cannotRead(error, "move")] });
}

async function assess(
  session: MoveSession,
  cluster: ClusterContext,
  goal: Goal,
  { target, journal }: SelectedTarget,
): Promise<MoveProposal> {
  const observed = journal && (await observe(session.reader, journal));
  if (observed) return assessJournalled(session, goal, observed);
  if (goal !== "apply") {
    // Another run may have finished since the volumes were read.
    const current = journal ? await readClusterContext(session, [{ target, journal }]) : cluster;
    return assessWithoutJournal(session, current, goal, target);
  }
  // What another run has begun meanwhile looks like a fault, or like a missing claim.
  const again = await selectTarget(session, target);
  return again.journal
    ? assess(session, cluster, goal, again)
    : assessNew(session, cluster, target);
}

function checkDistinct(proposals: readonly MoveProposal[]): void {
  const seen = new Map<string, string>();
  for (const { draft, target } of proposals) {
    for (const id of draft?.claims.map(({ before }) => idOfForm(before)) ?? []) {
      const other = seen.get(id);
      if (other)
        throw new UsageError(
          `claim ${id} is part of both ${other} and ${targetWord(target)}`,
          "name only one of them",
        );
      seen.set(id, targetWord(target));
    }
  }
}

/** What a command would do with each target. It changes nothing. */
export async function propose(
  session: MoveSession,
  cluster: ClusterContext,
  goal: Goal,
  selected: readonly SelectedTarget[],
): Promise<MoveProposal[]> {
  const assessed: MoveProposal[] = [];
  for (const each of selected) {
    session.progress.show(`Checking ${targetWord(each.target)}`);
    assessed.push(
      await assess(session, cluster, goal, each).catch((error: unknown) =>
        unreadableProposal(error, each),
      ),
    );
  }
  if (goal === "apply") checkDistinct(assessed);
  const check = accessCheck(session, "move");
  return Promise.all(
    (await simulate(cluster, assessed)).map(async (proposal) => {
      const missing = proposal.draft
        ? await check(await neededRights(session, goal, proposal))
        : [];
      return { ...proposal, blockers: withMissingRights(missing, proposal.blockers) };
    }),
  );
}
