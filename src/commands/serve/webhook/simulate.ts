// Runs the plan for one change, on the objects that it can affect.
import { DUMP_FORMAT_VERSION, type DumpHeader } from "../../../model/dump.ts";
import { keyOf } from "../../../model/keys.ts";
import { type Kind, workloadKinds } from "../../../model/kinds.ts";
import { timestamp } from "../../../model/metadata.ts";
import type { KubeObject, RawObject } from "../../../model/objects.ts";
import type { Manifest } from "../../../model/source.ts";
import { traitsOf } from "../../../findings/catalogue.ts";
import { noNodeForVolume } from "../../../findings/no-node-for-volume/index.ts";
import type { ReportedFinding } from "../../../plan/report.ts";
import { runPlan } from "../../../plan/run.ts";
import { asManifest, type RequestedChange, podSpecIn } from "./change.ts";
import { affectedSubset } from "./affected.ts";
import type { ClusterSubset } from "./subset.ts";
import { type WebhookContext, watchedKinds } from "./caches.ts";

/** The change cannot be simulated. The message is a clause that says why. */
export class NotCheckedError extends Error {}

/** Sample sizes: the first try, and the second if a finding may be due to the small sample. */
const SMALL_SAMPLE = 2;
const LARGE_SAMPLE = 5000;
const MAX_OBJECTS = 20_000;
const MAX_NEW_PODS = 500;

/** Workloads count as unread: a subset leaves out its pods' owners, which must not look deleted. */
const read = watchedKinds
  .filter((kind) => !(workloadKinds as readonly Kind[]).includes(kind))
  .map((kind) => ({ kind, namespaces: "all" as const }));

function podsAskedBy(object: KubeObject | undefined): number {
  const { spec = {} } = (object ?? {}) as {
    spec?: { replicas?: number; parallelism?: number; jobTemplate?: KubeObject };
  };
  if (spec.jobTemplate) return podsAskedBy(spec.jobTemplate);
  return spec.replicas ?? spec.parallelism ?? 0;
}

async function planOn(
  subset: ClusterSubset,
  change: RequestedChange | undefined,
  context: WebhookContext,
  autoscaled: boolean,
): Promise<ReportedFinding[]> {
  if (subset.objects.size > MAX_OBJECTS) {
    throw new NotCheckedError(`it affects more than ${MAX_OBJECTS} objects`);
  }
  const { before, after } = change ?? {};
  const manifests = (object: KubeObject): Manifest[] => [{ object: asManifest(object) }];
  const kubernetesVersion = context.release.version;
  const header: DumpHeader = {
    formatVersion: DUMP_FORMAT_VERSION,
    time: timestamp(Date.now()),
    serverVersion: kubernetesVersion,
    read,
    unread: [],
  };
  const input = {
    state: [...subset.objects.values()].map((object) => ({ object: object as RawObject })),
    apply: after ? manifests(after) : [],
    // With the old object as the previous manifest, a field that the new one lacks is removed.
    previous: before && after && manifests(before),
    dumps: [header],
  };
  const { report } = await runPlan(input, {
    kubernetesVersion,
    featureGates: context.featureGates,
    autoscaled,
    deployer: "kubectl",
    delete: before && !after ? [keyOf(before)] : [],
  });
  // The server has validated the object already, and checks quotas after this webhook.
  const [rejection] = report.rejected;
  if (rejection)
    throw new NotCheckedError(`the API server is expected to refuse it (${rejection.message})`);
  // Whoever edits an object is told of what was already wrong with it.
  const edited = after && keyOf(after);
  return report.findings.filter(({ existing, object }) => !existing || object === edited);
}

/** The pods that its affinity selects are not in the subset. */
function hasPodAffinity({ target }: RequestedChange): boolean {
  const affinity = podSpecIn(target)?.affinity?.podAffinity;
  return Boolean(affinity?.requiredDuringSchedulingIgnoredDuringExecution?.length);
}

interface SimulationResult {
  readonly findings: readonly ReportedFinding[];
  /** Leaves out those that the object had before, so that it can still be edited and fixed. */
  onlyNew(findings: readonly ReportedFinding[]): Promise<readonly ReportedFinding[]>;
}

export async function simulateRequest(
  change: RequestedChange,
  context: WebhookContext,
): Promise<SimulationResult> {
  if (podsAskedBy(change.after) - podsAskedBy(change.before) > MAX_NEW_PODS) {
    throw new NotCheckedError(`it adds more than ${MAX_NEW_PODS} pods`);
  }
  let subset = affectedSubset(change, context, SMALL_SAMPLE);
  if (subset.missing.length > 0) {
    await context.refresh(subset.missing);
    subset = affectedSubset(change, context, SMALL_SAMPLE);
  }
  let findings = await planOn(subset, change, context, false);
  const needsWholeCluster = findings.some(({ code }) => traitsOf(code).needsWholeCluster);
  const autoscaled = needsWholeCluster && context.isAutoscaled();
  if (autoscaled || (needsWholeCluster && subset.isSampled)) {
    subset = affectedSubset(change, context, LARGE_SAMPLE);
    findings = await planOn(subset, change, context, autoscaled);
  }
  return {
    findings: findings.filter(
      ({ code }) => code !== noNodeForVolume.code || !hasPodAffinity(change),
    ),
    async onlyNew(some) {
      const added = some.filter(({ existing }) => !existing);
      if (!change.before || added.length === 0) return added;
      const earlier = await planOn(subset, undefined, context, autoscaled);
      return added.filter(
        ({ code, object }) => !earlier.some((old) => old.code === code && old.object === object),
      );
    },
  };
}
