// What the state shows to be failing for an unbound claim.
import { eventsOf, isBefore, lastSeen } from "../../model/events.ts";
import { idOf } from "../../model/keys.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { Claim, Pod } from "../../model/objects.ts";
import { index } from "../../model/view.ts";
import { provisionerAnnotationOf } from "../../rules/binding/bound.ts";
import { selectedNodeOf, waitsForConsumer } from "../../rules/binding/claim-step.ts";
import { provisionerOf } from "../../rules/binding/provisioner.ts";
import { classOf, isPending, oneOrNone, usersOf } from "../../rules/indexes.ts";
import { RETRIES_FOR_MS, waitedMs } from "../stuck.ts";
import { driverPods, isDriverDown, problemOf } from "./driver-pods.ts";
import { isPastMounting } from "./pod-progress.ts";
import {
  errorOf,
  type FailureSign,
  type StageFailure,
  type StateContext,
} from "./stage-failure.ts";

/** local-path and OpenEBS make a volume's folder with a pod that they name after the volume. */
const helperPods = index("Pod", ({ metadata }) =>
  oneOrNone(/^(?:.*-create|init|quota)-pvc-([\da-f-]{36})$/.exec(metadata.name)?.[1]),
);

/**
 * Every release of this image needs a claim's selfLink, and says so only in its log.
 * Source: CHANGELOG.md in kubernetes-sigs/nfs-subdir-external-provisioner@59a3ca2c
 */
function runsNfsClientProvisioner({ spec }: Pod): boolean {
  return spec.containers.some(({ image }) =>
    image?.includes("external_storage/nfs-client-provisioner"),
  );
}

function provisioningSign(
  claim: Claim,
  { driver, nodeName, errors }: StageFailure,
  { view, nowMs }: StateContext,
): FailureSign | undefined {
  const helper = helperPods(view, claim.metadata.uid ?? "").find(
    (pod) =>
      pod.status?.phase === "Failed" ||
      (isPending(pod) &&
        problemOf(pod) &&
        (errors.length > 0 ||
          (waitedMs(pod, nowMs) > RETRIES_FOR_MS && isPastMounting(pod, view)))),
  );
  if (helper) return { kind: "helper-failed", helper };
  if (!driver || provisionerAnnotationOf(claim) === undefined) return undefined;
  if (isDriverDown(view, driver, "provision", nodeName)) return { kind: "driver-down" };
  const pods = errors.length === 0 ? driverPods(view, driver, "provision", nodeName) : [];
  return pods.length > 0 && pods.every(({ pod }) => runsNfsClientProvisioner(pod))
    ? { kind: "needs-self-link" }
    : undefined;
}

/** Whether the binder has said that the claim's class does not exist. */
export function lacksClass({ message = "" }: { readonly message?: string }): boolean {
  return /^storageclass\S* ".*" not found/i.test(message);
}

export function provisioningFailure(claim: Claim, context: StateContext): StageFailure | undefined {
  const { view, release } = context;
  const storageClass = classOf(view, claim);
  const nodeName = selectedNodeOf(claim);
  const isUnwanted =
    waitsForConsumer(storageClass) &&
    !nodeName &&
    view.coverage("Pod", claim.metadata.namespace) !== "unknown" &&
    usersOf(view, idOf(claim)).length === 0;
  if (isDeleting(claim) || claim.spec.volumeName || isUnwanted) return undefined;
  const events = eventsOf(view, claim);
  const success = events.find(({ reason }) => reason === "ProvisioningSucceeded");
  // A class cannot be edited, so one that is newer than an error has replaced the one that failed.
  const fixedAt = [success && lastSeen(success), storageClass?.metadata.creationTimestamp];
  const errors = events
    .filter(({ reason }) => reason === "ProvisioningFailed")
    .map(errorOf)
    .filter(({ time }) => !fixedAt.some((each) => isBefore(time, each)))
    .filter((error) => !(storageClass && lacksClass(error)));
  const driver = storageClass
    ? provisionerOf(storageClass, release).name
    : provisionerAnnotationOf(claim);
  const failure: StageFailure = { stage: "provision", object: claim, errors, driver, nodeName };
  return { ...failure, sign: provisioningSign(claim, failure, context) };
}
