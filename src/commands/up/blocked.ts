// What a rule blocks on this machine. The rules' reasons are worded in findings/reasons.
import { type Key, keyOf } from "../../model/keys.ts";
import { isDeleting } from "../../model/metadata.ts";
import { NO_PROVISIONER } from "../../model/names.ts";
import type { Claim, Pod, Volume } from "../../model/objects.ts";
import { classNameOf, isBound } from "../../model/storage.ts";
import { lostReason, missingVolumeReason } from "../../findings/reasons/binding.ts";
import { mountReason } from "../../findings/reasons/mounting.ts";
import { nodeReason } from "../../findings/reasons/nodes.ts";
import { nextClaimStep } from "../../rules/binding/claim-step.ts";
import { mismatchReasons } from "../../rules/binding/fit.ts";
import { nodeFit, podRequirementsOf } from "../../rules/scheduling/node-fit.ts";
import type { SettleResult } from "./local-cluster.ts";
import { driverProblem, nodeProblems, orPendingDeletions } from "./failures.ts";
import type { UpProblem } from "./result.ts";
import { staticVolumes } from "./missing-classes.ts";
import { claimKeyOf, type MachineContext } from "./summary.ts";
import {
  type CauseWithOptionalFix,
  notExpandedReason,
  notProvisionedReason,
  notSnapshottedReason,
  noVolumeFitsReason,
} from "../../findings/reasons/single-driver.ts";

type ProblemText = Pick<UpProblem, "message" | "fix">;

const LABEL_FIX =
  "if the volume is on this machine, give the machine that label with --node-label KEY=VALUE";

/** A problem's message continues the line that names its object. */
function asProblemText({ cause, fix }: CauseWithOptionalFix): ProblemText {
  return { message: cause.charAt(0).toLowerCase() + cause.slice(1).replace(/\.$/, ""), fix };
}

function noVolumeFits(
  claim: Claim,
  volumes: readonly Volume[],
  context: MachineContext,
): ProblemText {
  const near = volumes.map((volume) => ({
    volume,
    mismatches: mismatchReasons(claim, volume, context.release, context.node),
  }));
  const { message, fix } = asProblemText(noVolumeFitsReason(claim, near));
  return { message, fix: near.some((each) => each.mismatches.includes("node")) ? LABEL_FIX : fix };
}

/** Why an unbound claim stays so. Undefined if it only waits for a pod to use it. */
export function claimProblem(claim: Claim, context: MachineContext): ProblemText | undefined {
  const step = nextClaimStep(claim, context);
  if (step.kind === "lost") return asProblemText({ cause: lostReason(claim, step.volume) });
  if (step.kind === "named-unfit")
    return step.volume
      ? noVolumeFits(claim, [step.volume], context)
      : asProblemText(missingVolumeReason(claim));
  if (step.kind === "provision" && step.provisioner.name !== NO_PROVISIONER)
    return asProblemText(notProvisionedReason({ claim, ...step }, context.driver, context));
  const volumes = staticVolumes(context.view, classNameOf(claim));
  const hasMatch = volumes.some(
    (each) => mismatchReasons(claim, each, context.release, context.node).length === 0,
  );
  return hasMatch ? undefined : noVolumeFits(claim, volumes, context);
}

/** Why a pod is not placed on the machine. A claim that is not bound has a problem of its own. */
function placementProblems(pod: Pod, context: MachineContext): ProblemText[] {
  const { view } = context;
  const requirements = podRequirementsOf(pod, context);
  if (requirements.failures.length > 0) {
    return requirements.failures
      .filter(({ kind }) => kind !== "claim-unbound")
      .map((failure) => ({ message: mountReason(failure, view) }));
  }
  const fit = nodeFit(requirements, context.node, context);
  if (fit.fits || ("claim" in fit.reason && claimProblem(fit.reason.claim, context))) return [];
  const message = nodeReason(fit.reason, requirements, { view, originOf: () => "stored" });
  return [{ message, fix: "terms" in fit.reason ? LABEL_FIX : undefined }];
}

/** A pod that waits for a claim in `failed` gets no problem of its own. */
function podProblems(
  { pass, rejections }: SettleResult,
  failed: ReadonlySet<Key>,
  context: MachineContext,
): UpProblem[] {
  const problems: UpProblem[] = [...rejections].map(([object, message]) => ({ object, message }));
  for (const pod of context.view.list("Pod")) {
    const reasons = pod.spec.nodeName ? [] : placementProblems(pod, context);
    problems.push(...reasons.map((reason) => ({ object: keyOf(pod), ...reason })));
  }
  for (const { pod, volumes } of pass.pods) {
    for (const volume of volumes) {
      if (volume.kind !== "waiting" || failed.has(claimKeyOf(pod, volume.name) ?? "")) continue;
      const message = `cannot mount volume ${volume.name}: ${volume.message}`;
      problems.push({ object: keyOf(pod), message });
    }
  }
  return problems;
}

function storageProblems(context: MachineContext): UpProblem[] {
  const problems: UpProblem[] = [];
  for (const claim of context.view.list("PersistentVolumeClaim")) {
    const unbound = isBound(claim) || isDeleting(claim) ? undefined : claimProblem(claim, context);
    if (unbound) problems.push({ object: keyOf(claim), ...unbound });
    const reason = notExpandedReason(claim, context);
    if (reason) problems.push({ object: keyOf(claim), ...asProblemText(reason) });
  }
  for (const snapshot of context.view.list("VolumeSnapshot")) {
    if (snapshot.status?.readyToUse || isDeleting(snapshot)) continue;
    const reason = notSnapshottedReason(snapshot, context.driver, context);
    problems.push({ object: keyOf(snapshot), ...asProblemText(reason) });
  }
  return problems;
}

/** Why the machine is not as the manifests ask. A driver's error is preferred to any other reason. */
export function problemsAfterUp(settled: SettleResult, context: MachineContext): UpProblem[] {
  const driverErrors = settled.failures.map((failure) => driverProblem(failure, context.view));
  const failed = new Set(driverErrors.map(({ object }) => object));
  const problems = [
    ...driverErrors,
    ...storageProblems(context).filter(({ object }) => !failed.has(object)),
    ...nodeProblems(settled, context),
    ...podProblems(settled, failed, context),
  ];
  return orPendingDeletions(problems, context.view);
}
