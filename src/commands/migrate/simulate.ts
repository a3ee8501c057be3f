import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { Claim, KubeObject, Volume } from "../../model/objects.ts";
import { isBound } from "../../model/storage.ts";
import { plan } from "../../plan/plan.ts";
import type { Report } from "../../plan/report.ts";
import { type PlanningSession, type Proposal, willRun } from "./assess.ts";
import type { Blocker } from "../journalled/blocker.ts";
import { nodeKinds } from "../journalled/checks.ts";
import { replacement } from "./volumes.ts";
import { failuresIn, simulationFailed } from "../journalled/simulation.ts";

/** For a proposal that is about to start, its claim and its new volume. */
function pairOf(proposal: Proposal): { claim: Claim; after: Volume } | undefined {
  const { selected, after, work } = proposal;
  const { claim } = selected;
  return work === "start" && willRun(proposal) && claim && after ? { claim, after } : undefined;
}

/** By the key of a volume or claim, what went wrong for it. */
function failuresOf(report: Report, claims: readonly Claim[]): Map<Key, Blocker> {
  const failures = new Map<Key, Blocker>();
  const final = (report.objects ?? []).filter((object) => is("PersistentVolumeClaim", object));
  const bound = new Set(final.filter(isBound).map(({ metadata }) => metadata.uid));
  for (const claim of claims.filter(({ metadata }) => !bound.has(metadata.uid))) {
    const fix = "check the volume with stowage translate and stowage plan";
    failures.set(keyOf(claim), simulationFailed(`claim ${idOf(claim)} does not bind again`, fix));
  }
  return new Map([...failures, ...failuresIn(report.findings)]);
}

/**
 * Simulates the moment between deletion and creation: each claim is Lost, and its new volume is
 * applied. For a rollback a failure is only a note, since going back must stay possible.
 */
export async function simulate(
  { release, lists, goal }: PlanningSession,
  proposals: readonly Proposal[],
): Promise<readonly Proposal[]> {
  const pairs = proposals.flatMap((proposal) => pairOf(proposal) ?? []);
  if (pairs.length === 0) return proposals;
  const claims = pairs.map(({ claim }) => claim);
  const view = await lists(nodeKinds);
  const report = await plan({
    state: [
      ...nodeKinds.flatMap((kind): KubeObject[] => [...view.list(kind)]),
      ...claims.map((claim) => ({ ...claim, status: { phase: "Lost" } })),
    ],
    apply: pairs.map(({ after }) => replacement(after)),
    kubernetesVersion: release.version,
    objects: true,
  });
  const failures = failuresOf(report, claims);
  return proposals.map((proposal) => {
    const pair = pairOf(proposal);
    const failure = pair && (failures.get(keyOf(pair.after)) ?? failures.get(keyOf(pair.claim)));
    if (!failure) return proposal;
    return {
      ...proposal,
      ...(goal === "apply" ? { blockers: [failure] } : { notes: [failure.message] }),
    };
  });
}
