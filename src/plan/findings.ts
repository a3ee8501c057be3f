// A plan's findings: those that only the change shows, and then those of the cluster that it leaves.
import { strandedByRelease } from "../findings/data-abandoned/by-release.ts";
import { leftByClient } from "../findings/data-abandoned/clients.ts";
import { leftByResource } from "../findings/data-abandoned/resources.ts";
import { leftOnNode } from "../findings/data-abandoned/by-node.ts";
import { abandonedData } from "../findings/data-abandoned/index.ts";
import { dataDeleted, releasedVolumeDeleted } from "../findings/data-deleted/index.ts";
import { deletedSnapshot } from "../findings/data-deleted/snapshots.ts";
import { reclaimedOnApply } from "../findings/data-deleted/stale-claim-ref.ts";
import { hiddenVolumes } from "../findings/default-class-hides-volume/index.ts";
import { diagnose } from "../findings/diagnose.ts";
import type { CheckContext, Occurrence } from "../findings/finding.ts";
import { jobSharesClaim } from "../findings/job-shares-claim/index.ts";
import { withLastingFix } from "../findings/lasting-fixes.ts";
import { leaksDisk } from "../findings/leaks-disk/index.ts";
import { type Finding, Merger, worstFirst } from "../findings/merge.ts";
import { claimsNeedingAssumedVolumes } from "../findings/no-matching-volume/index.ts";
import { notChecked } from "../findings/not-checked/index.ts";
import { ownerGone } from "../findings/owner-gone/index.ts";
import { rejected } from "../findings/rejected/index.ts";
import { syncWaveDeadlocks } from "../findings/sync-wave-deadlock/index.ts";
import { type Key, keyOf } from "../model/keys.ts";
import { is } from "../model/kinds.ts";
import { getByKey } from "../model/view.ts";
import type { ChangeRecord } from "./change-record.ts";
import { operatorFindings } from "./operators/findings.ts";
import type { SimulatedCluster } from "./cluster.ts";
import { deployerDoubts } from "./deploy/deployer-doubts.ts";
import { ignoreFilter, type IgnoreRule } from "./gate/ignore.ts";
import { decodeManifest, type PlanObjects } from "./input/inputs.ts";
import type { PlanInput } from "./options.ts";
import type { ReportedFinding } from "./report.ts";
import type { Waivers } from "./gate/waivers.ts";

/** What the simulated controllers met on the way, which the settled store does not show. */
function* simulationFindings(
  cluster: SimulatedCluster,
  context: CheckContext,
): Iterable<Occurrence> {
  for (const each of cluster.rejected.values()) yield rejected.describe(each, context);
  yield* hiddenVolumes(context, cluster.defaultedClaims);
  yield* claimsNeedingAssumedVolumes(context);
}

/** What needs the cluster both before and after the change. Add a new finding of that sort here. */
function* changeFindings(
  record: ChangeRecord,
  context: CheckContext,
): Iterable<Occurrence | undefined> {
  const { cluster, applier, remover, deletedClaims, deletedOnApply, leftBehind, stranded } = record;
  for (const each of applier.rejected) yield rejected.describe(each, context);
  yield* applier.droppedSources;
  for (const each of deletedClaims) yield dataDeleted.describe(each);
  yield* remover.deletedSnapshots().map(deletedSnapshot);
  for (const volume of applier.updated.filter((each) => is("PersistentVolume", each))) {
    const before = cluster.beforeChange.get("PersistentVolume", volume.metadata.name);
    if (before) yield releasedVolumeDeleted(before, volume, context);
  }
  yield* deletedOnApply.volumes.map(reclaimedOnApply);
  for (const each of deletedOnApply.orphans) yield ownerGone.describe(each);
  // A hook that has finished may be gone from the store.
  for (const [key, job] of applier.accepted)
    if (is("Job", job) && !getByKey(cluster.store, key))
      yield jobSharesClaim.describe(job, context);
  yield* abandonedData(leftBehind.paths, context);
  yield* leftBehind.lostServers.map(leftByClient);
  yield* leftBehind.replaced.map(leftByResource);
  for (const pod of record.evicted) yield* leftOnNode(pod, context);
  yield* operatorFindings(record);
  yield* stranded.map(strandedByRelease);
  for (const volume of remover.leakedVolumes(deletedClaims)) yield leaksDisk.describe(volume);
  for (const each of cluster.assumptions.listNotChecked()) yield notChecked.describe(each);
}

export function findingsBefore(cluster: SimulatedCluster): Finding[] {
  const context = cluster.checkContext();
  return diagnose(context, simulationFindings(cluster, context));
}

/** Worst first, without those that a flag or an annotation says to ignore. */
export function findingsAfter(
  record: ChangeRecord,
  objects: PlanObjects,
  ignoreRules: readonly IgnoreRule[],
  waivers: Waivers,
): Finding[] {
  const { cluster, deployers } = record;
  const { apply, otherKeys, unknownValues } = objects;
  const context = cluster.checkContext();
  const applied = new Map(apply.map((object) => [keyOf(object), decodeManifest(object)]));
  const rules = ignoreRules.flatMap((rule) =>
    rule.key ? otherKeys.resolve(rule.key).map((key) => ({ ...rule, key })) : rule,
  );
  // A pruned object can have the annotation only in its version from before the change.
  const isIgnored = ignoreFilter(rules, (key) => [
    applied.get(key),
    getByKey(cluster.store, key) ?? getByKey(cluster.beforeChange, key),
  ]);
  const occurrences = [
    ...changeFindings(record, context),
    ...deployerDoubts(record, objects),
    ...syncWaveDeadlocks(applied, context, deployers),
    ...simulationFindings(cluster, context),
  ];
  const fixContext = {
    deployers,
    objectOf: (key: Key) => getByKey(cluster.store, key) ?? getByKey(cluster.beforeChange, key),
    isApplied: (key: Key) => applied.has(key),
  };
  const findings = diagnose(context, occurrences, isIgnored, (each) => waivers.match(each)).map(
    (finding) => withLastingFix(finding, fixContext),
  );
  const unused = new Merger(context, isIgnored);
  unused.add(waivers.unused());
  return [...findings.filter((each) => !unknownValues.causes(each)), ...unused.finish()].sort(
    worstFirst,
  );
}

/** Adds to each finding where it is written, and whether it was there before the change. */
export async function reportedFindings(
  findings: readonly Finding[],
  isExisting: (finding: Finding) => boolean,
  { locate }: PlanObjects,
  trace: PlanInput["trace"],
): Promise<ReportedFinding[]> {
  const reported: ReportedFinding[] = [];
  for (const finding of findings) {
    const { code, severity, object, field, message, cause, fix, waiver } = finding;
    const related = [...finding.related];
    const existing = isExisting(finding);
    let traced = await trace?.(object, field, existing);
    for (const key of trace ? related : []) traced ??= await trace?.(key, undefined, existing);
    const location =
      finding.location ??
      traced?.location ??
      locate(object, field) ??
      (related[0] ? locate(related[0]) : undefined);
    const app = traced?.app;
    const optional = {
      ...(location && { location }),
      ...(app && { app }),
      ...(waiver && { waiver }),
    };
    reported.push({ code, severity, object, related, existing, message, cause, fix, ...optional });
  }
  return reported;
}
