// An expansion that no rule explains: what the cluster says of it, and who should be doing it.
import { eventsOf, volumeNamedIn } from "../../model/events.ts";
import { describe, idOf } from "../../model/keys.ts";
import type { Claim, Pod } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { volumeOf } from "../../rules/indexes.ts";
import { nextResizeStep } from "../../rules/resizing.ts";
import { quoted } from "../events.ts";
import { driverDown, quotes, whereToLook } from "../evidence/describe.ts";
import { failingHelper, isDriverDown, problemOf } from "../evidence/driver-pods.ts";
import type { KnownError } from "../evidence/errors/row.ts";
import { rankedErrors } from "../evidence/known-errors.ts";
import { type ClusterError, type DriverWork, errorOf } from "../evidence/stage-failure.ts";
import type { CauseAndFix, CheckContext } from "../finding.ts";
import { activeUsers } from "../simulated.ts";
import { waitedMs } from "../stuck.ts";
import { duration, kubectl, type Prose, retainCommand, sentence } from "../words.ts";

/** The resizer reports on the claim, and the kubelet on the pod that mounts it. */
function resizeErrors(claim: Claim, pod: Pod | undefined, { view }: CheckContext): ClusterError[] {
  const ofPod = (pod ? eventsOf(view, pod) : []).filter(
    ({ message = "" }) => volumeNamedIn(message) === claim.spec.volumeName,
  );
  const events = [...ofPod, ...eventsOf(view, claim)].filter(({ reason }) =>
    reason?.endsWith("ResizeFailed"),
  );
  const conditions = (claim.status?.conditions ?? []).flatMap(({ type, message }) =>
    type.endsWith("ResizeError") && message ? { reason: type, message } : [],
  );
  return [...conditions, ...events.map(errorOf)];
}

function howToAskForLess(claim: Claim, { view, release }: CheckContext): Prose {
  if (release.enabled("RecoverVolumeExpansionFailure"))
    return `The request can be lowered to any size above ${claim.status?.capacity?.storage}.`;
  const volume = volumeOf(view, claim);
  return [
    "In this release a request cannot be lowered. Retain the volume, delete the claim, clear the volume's claimRef, and create the claim again with its old size and volumeName:",
    volume && retainCommand(volume),
  ];
}

function ofKnownError(
  { meaning, fix, fields }: KnownError,
  claim: Claim,
  context: CheckContext,
): CauseAndFix<Prose> {
  return {
    cause: sentence(meaning),
    fix: [`${fix}.`, fields?.includes("size") && howToAskForLess(claim, context)],
  };
}

/** What is wrong with the driver's own pods, if anything. */
function driverProblem(
  { stage, driver, nodeName }: DriverWork,
  view: View,
): CauseAndFix<Prose> | undefined {
  if (isDriverDown(view, driver, stage, nodeName)) return driverDown("resize");
  const helper = driver && failingHelper(view, driver);
  if (!helper) return undefined;
  return {
    cause: `The driver may be waiting for a pod that runs its image: ${describe(helper)} ${problemOf(helper)}.`,
    fix: [
      "get that pod running. If its image does not pull, correct the image and tag that the driver is configured with:",
      kubectl("describe", helper),
    ],
  };
}

export function stalledExpansion(claim: Claim, context: CheckContext): CauseAndFix<Prose> {
  const { view, nowMs } = context;
  const driver = volumeOf(view, claim)?.spec.csi?.driver;
  const isOnNode = nextResizeStep(claim, context).kind === "node";
  const pod = isOnNode ? activeUsers(idOf(claim), context)[0] : undefined;
  const nodeName = pod?.spec.nodeName;
  const task = { stage: nodeName ? "mount" : "resize", driver, nodeName } as const;
  // A controller is refused more space for the same reasons as a new volume.
  const errors = rankedErrors({
    stage: nodeName ? "mount" : "provision",
    driver,
    errors: resizeErrors(claim, pod, context),
  });
  const known = errors[0]?.isSymptom ? undefined : errors[0]?.known;
  const why = known ? ofKnownError(known, claim, context) : driverProblem(task, view);
  const look = driver ? whereToLook(task, context) : undefined;
  const waited = waitedMs(claim, nowMs);
  return {
    cause: [
      why?.cause,
      waited > 0
        ? `Its expansion has not moved for ${duration(waited)}.`
        : !why && "No resizer has started its expansion, or one has given up on it.",
      quotes(errors) || quoted(view, claim),
      look?.cause,
    ],
    fix: [
      why?.fix ?? [
        "check that the driver's resizer is running, and what it reports; some drivers expand only a volume that no pod uses:",
        kubectl("describe", claim),
      ],
      look && [`To see more, ${look.step}`, look.commands],
    ],
  };
}
