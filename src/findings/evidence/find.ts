// What the state itself shows to be failing. An error that a success has followed is history.
import { eventsOf, schedulerMessageOf, volumeConflict } from "../../model/events.ts";
import { type Id, siblingId } from "../../model/keys.ts";
import type { Claim, KubeObject, Pod } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { requestBytes } from "../../model/storage.ts";
import { ALL, pendingPods, unboundClaims } from "../../rules/indexes.ts";
import { isGrowing } from "../../rules/resizing.ts";
import { RETRIES_FOR_MS, waitsSince } from "../stuck.ts";
import { attachmentFailure } from "./attachment-failures.ts";
import { provisioningFailure } from "./claim-failures.ts";
import { rankedErrors } from "./known-errors.ts";
import { podFailures } from "./pod-failures.ts";
import type { StageFailure, StateContext } from "./stage-failure.ts";

function isYoung(object: StageFailure["object"], { nowMs }: StateContext): boolean {
  return nowMs - Date.parse(waitsSince(object) ?? "") <= RETRIES_FOR_MS;
}

/** In the first seconds, only an error that is known not to pass by itself is a failure. */
function isFailing(failure: StageFailure, context: StateContext): boolean {
  if (failure.errors.length === 0 && !failure.sign) return false;
  if (!isYoung(failure.object, context)) return true;
  return rankedErrors(failure).some(({ known, isSymptom }) => {
    // A provisioner waits for nothing, so its errors are not the ordinary retries of a new pod.
    const mayPass = known ? known.mayPass : failure.stage !== "provision";
    return !isSymptom && !mayPass;
  });
}

/** What the scheduler says of a pod that is past its first retries. */
function schedulerMessageAfterRetries(pod: Pod, context: StateContext): string {
  return (!isYoung(pod, context) && schedulerMessageOf(context.view, pod)) || "";
}

/** The claims that the scheduler says do not exist, where the input could not have shown them. */
export function claimsSaidMissing(context: StateContext): Id[] {
  const { view } = context;
  return pendingPods(view, ALL).flatMap((pod) => {
    const name = /persistentvolumeclaim "([^"]+)" not found/.exec(
      schedulerMessageAfterRetries(pod, context),
    )?.[1];
    const id = name && siblingId(pod, name);
    return id && view.presence("PersistentVolumeClaim", id) === "unknown" ? id : [];
  });
}

function failsToGrow(claim: Claim, { view }: StateContext): boolean {
  if (!isGrowing(claim)) return false;
  // An error about a size that is no longer asked for is history.
  if (bytesOf(claim.status?.allocatedResources?.storage ?? "0") > requestBytes(claim)) return false;
  const last = eventsOf(view, claim).find(({ reason }) =>
    /Resize(Failed|Successful|Required)$/.test(reason ?? ""),
  );
  const hasError = claim.status?.conditions?.some(({ type }) => type.endsWith("ResizeError"));
  return hasError === true || last?.reason?.endsWith("Failed") === true;
}

/**
 * What the cluster says that it cannot place or expand. Other findings report these, once the plan
 * leaves them stuck. `mayAddNodes` says whether an autoscaler could yet make room for a pod.
 */
export function refusedObjects(context: StateContext, mayAddNodes: () => boolean): KubeObject[] {
  const { view } = context;
  const pods = pendingPods(view, ALL).filter((pod) =>
    volumeConflict.test(schedulerMessageAfterRetries(pod, context)),
  );
  const claims = [...view.list("PersistentVolumeClaim")].filter((each) =>
    failsToGrow(each, context),
  );
  return pods.length > 0 && !mayAddNodes() ? [...pods, ...claims] : claims;
}

/** Every failure that is still current. Call it before any controller has run. */
export function findFailures(context: StateContext): StageFailure[] {
  const { view } = context;
  const found: (StageFailure | undefined)[] = [];
  for (const claim of unboundClaims(view, ALL)) found.push(provisioningFailure(claim, context));
  for (const each of view.list("VolumeAttachment")) found.push(attachmentFailure(each, context));
  for (const pod of view.list("Pod")) found.push(...podFailures(pod, context));
  return found.filter(
    (each): each is StageFailure => each !== undefined && isFailing(each, context),
  );
}
