import { HELM_HOOK } from "../../ecosystem/deployers/helm.ts";
import { describe, idOf, keyOf } from "../../model/keys.ts";
import { is, type Workload } from "../../model/kinds.ts";
import { annotationOf, controllerKindOf, isDeleting } from "../../model/metadata.ts";
import { label } from "../../model/names.ts";
import type { Claim, CronJob, Deployment, Job, Labels, Pod, PodSpec } from "../../model/objects.ts";
import { isFinished } from "../../model/storage.ts";
import { findUser } from "../../rules/indexes.ts";
import { requiredTermsOf } from "../../rules/scheduling/placement.ts";
import { podTermsOf, termSelects } from "../../rules/scheduling/pod-terms.ts";
import { hasEnded } from "../../rules/workloads/job.ts";
import { isJobPod } from "../../rules/workloads/owners.ts";
import { ordinalOf } from "../../rules/workloads/stateful-set.ts";
import { podSpecField, podSpecOf, templateOf } from "../../rules/workloads/template.ts";
import { claimsNamedBy, workloadsUsing } from "../claim-users.ts";
import { type CheckContext, defineFinding, type Details, memo } from "../finding.ts";
import { multiAttach } from "../multi-attach/index.ts";
import { fieldOf, workloadOf } from "../origin.ts";
import { isMovableDisk, openNodes } from "../single-node.ts";

/** A stored Job of a CronJob is judged by its CronJob. A pre-install hook ends before anything runs. */
function mayRun(job: Job | CronJob): boolean {
  if (job.spec.suspend || isDeleting(job)) return false;
  if (!is("Job", job)) return true;
  const isEarly = annotationOf(job, HELM_HOOK) === "pre-install";
  return !isEarly && !hasEnded(job) && controllerKindOf(job) !== "CronJob";
}

function keepsPodsRunning(workload: Workload): boolean {
  const { replicas } = workload.spec as { readonly replicas?: number };
  return !is("CronJob", workload) && replicas !== 0 && !isDeleting(workload);
}

/** What keeps the claim mounted: a workload, or else a pod whose workload the input lacks. */
function otherUserOf(claim: Claim, context: CheckContext): Workload | Pod | undefined {
  const { view } = context;
  const isOtherUser = (pod: Pod): boolean =>
    !isJobPod(pod) && !isDeleting(pod) && !isFinished(pod) && !workloadOf(view, pod);
  return memo(
    context,
    `user of ${idOf(claim)}`,
    () =>
      workloadsUsing(claim, context).find(keepsPodsRunning) ??
      findUser(view, idOf(claim), isOtherUser),
  );
}

function podOf(object: Workload | Pod, more?: Labels): Pod {
  if (is("Pod", object)) return object;
  const metadata = {
    ...object.metadata,
    labels: { ...templateOf(object).metadata?.labels, ...more },
  };
  return { apiVersion: "v1", kind: "Pod", metadata, spec: podSpecOf(object) };
}

/** The one node that a pod's spec names, if it does. */
function namedNode(spec: PodSpec): string | undefined {
  const names = (requiredTermsOf(spec) ?? []).flatMap(
    ({ matchExpressions = [], matchFields = [] }) =>
      [...matchExpressions, ...matchFields].find(
        ({ key, operator }) => operator === "In" && [label.hostname, "metadata.name"].includes(key),
      )?.values ?? [undefined],
  );
  const only = new Set(names).size === 1 ? names[0] : undefined;
  return spec.nodeName || spec.nodeSelector?.[label.hostname] || only;
}

function areKeptTogether(job: Pod, user: Pod, context: CheckContext): boolean {
  const hostTerms = (pod: Pod) =>
    podTermsOf(pod, "podAffinity").filter(({ topologyKey }) => topologyKey === label.hostname);
  // Both may follow a third pod.
  const followed = new Set(hostTerms(user).map((term) => JSON.stringify(term.labelSelector)));
  const follows = hostTerms(job).some(
    (term) => termSelects(term, job, user) || followed.has(JSON.stringify(term.labelSelector)),
  );
  if (follows) return true;
  const named = namedNode(job.spec);
  if (named && named === namedNode(user.spec)) return true;
  const [one, other] = [job, user].map(({ spec }) =>
    spec.nodeName ? [spec.nodeName] : openNodes(spec, context),
  );
  return one !== undefined && other !== undefined && new Set([...one, ...other]).size <= 1;
}

/** Of a StatefulSet's pods, only one has a claim from its templates. These labels tell it from the others. */
function replicaLabels(user: Workload | Pod, claim: Claim): Labels | undefined {
  if (!is("StatefulSet", user) || claimsNamedBy(user).includes(idOf(claim))) return undefined;
  return { "statefulset.kubernetes.io/pod-name": `${user.metadata.name}-${ordinalOf(claim)}` };
}

function affinityFix(user: Workload | Pod, claim: Claim): string[] {
  const selector = is("Pod", user) ? undefined : (user as Deployment).spec.selector;
  const labels = replicaLabels(user, claim) ?? selector?.matchLabels ?? podOf(user).metadata.labels;
  return [
    `run the job on the node of ${describe(user)}. Add to the spec of the job's pod template:`,
    "  affinity:",
    "    podAffinity:",
    "      requiredDuringSchedulingIgnoredDuringExecution:",
    `        - topologyKey: ${label.hostname}`,
    `          labelSelector: {matchLabels: ${JSON.stringify(labels ?? {})}}`,
  ];
}

function sharedClaim(job: Job | CronJob, context: CheckContext): Details | undefined {
  for (const id of mayRun(job) ? claimsNamedBy(job) : []) {
    const claim = context.view.get("PersistentVolumeClaim", id);
    const user = claim && otherUserOf(claim, context);
    if (!user) continue;
    const isSinglePod = claim.spec.accessModes?.includes("ReadWriteOncePod");
    const userPod = podOf(user, replicaLabels(user, claim));
    const isSafe = !isMovableDisk(claim, context) || areKeptTogether(podOf(job), userPod, context);
    if (isSafe && !isSinglePod) continue;
    return {
      severity: isSinglePod ? "error" : "warning",
      at: fieldOf(job, podSpecField(job)),
      related: [keyOf(claim), keyOf(user)],
      yieldsTo: [multiAttach.code, keyOf(job)],
      message: `${describe(job)} ${isSinglePod ? "hangs" : "can hang"} on ${describe(claim)}, which ${describe(user)} uses`,
      cause: isSinglePod
        ? "One pod at a time can have the claim (ReadWriteOncePod), so the job's pod stays Pending for as long as the other runs."
        : `One node at a time can have the claim (${claim.spec.accessModes?.join(", ")}), and nothing keeps the two on one node. A job that lands on another node never starts.`,
      fix: isSinglePod
        ? "do the job's work in the pod that has the claim, or give the job a clone or a snapshot of it"
        : affinityFix(user, claim),
    };
  }
  return undefined;
}

export const jobSharesClaim = defineFinding({
  code: "job-shares-claim",
  severity: "warning",
  otherSeverity: "error if the claim is ReadWriteOncePod",
  title: "A Job or CronJob shares a single-node claim with a running workload",
  describe: sharedClaim,
  check: (context) =>
    [...context.view.list("CronJob"), ...context.view.list("Job")].map((job) =>
      sharedClaim(job, context),
    ),
});
