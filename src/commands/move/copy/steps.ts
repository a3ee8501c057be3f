// The steps that get a new volume, keep other pods off the old one, and run the copy pods.
import { describe, idFor, idOf } from "../../../model/keys.ts";
import { isDeleting } from "../../../model/metadata.ts";
import type { Pod, Volume } from "../../../model/objects.ts";
import {
  capacityBytes,
  capacityOf,
  isFinished,
  isRunning,
  volumeModeOf,
} from "../../../model/storage.ts";
import { type Blocker, type BlockerCode, blocker } from "../../journalled/blocker.ts";
import { bind, isBoundTo, untilDeleted } from "../binding.ts";
import { idOfForm, sourceClaim, targetClaim, temporaryName } from "../claims.ts";
import type { ClaimMove, Copy } from "../journal.ts";
import { claimAt, newVolumeOf, type ObservedMove, oldVolumeOf } from "../observe.ts";
import { create, firstOf, recordCopy, remove, type Steps, stop, waitFor } from "../steps.ts";
import { REPLACE_TARGET, retain, sharedStorage, wasProvisionedFor } from "../volumes.ts";
import { nodesFor, type ClusterContext } from "./nodes.ts";
import { CONTAINER, copyPod, hasFlag, isFirstAndPending, type PodRole } from "./pod.ts";

function temporaryClaim(
  { view, journal }: ObservedMove,
  move: ClaimMove,
  role: "source" | "target",
) {
  return claimAt(view, { ...move.before, name: temporaryName(journal, move, role) });
}

function podOf({ view, journal }: ObservedMove, move: ClaimMove, role: PodRole): Pod | undefined {
  return view.get("Pod", idFor(move.before.namespace, temporaryName(journal, move, role)));
}

export function isCopying({ copy }: ClaimMove): boolean {
  return copy?.hasStarted ?? false;
}

/** Why the data must not be copied to this volume. */
export function targetBlocker(
  old: Volume,
  target: Volume,
  copy: Copy,
  cluster: ClusterContext,
): Blocker | undefined {
  if (volumeModeOf(old) === "Block" && capacityBytes(target) < capacityBytes(old)) {
    const message = `a block device of ${capacityOf(old)} cannot be copied to one of ${capacityOf(target)}`;
    return blocker("does-not-fit", message, `ask for at least ${capacityOf(old)}`);
  }
  const isUnreachable =
    cluster.nodes.length > 0 && nodesFor(copy.pod, [target], cluster).length === 0;
  const unreachable = blocker(
    "no-node",
    `the new ${describe(target)} is not where the claim's pods are to run`,
    "use a class that has volumeBindingMode: WaitForFirstConsumer",
  );
  return sharedStorage(old, target, cluster) ?? (isUnreachable ? unreachable : undefined);
}

/** Whichever volume the temporary claim has got is recorded and made Retain, as it may hold someone's data. */
function holdNewVolume(observed: ObservedMove, move: ClaimMove): Steps {
  const newVolume = temporaryClaim(observed, move, "target")?.spec.volumeName;
  if (!newVolume) return [];
  if (!move.copy?.newVolume) return recordCopy(move, { newVolume });
  const volume = newVolumeOf(observed, move);
  return volume?.metadata.name === newVolume ? retain(volume, observed.journal) : [];
}

function failCopy(what: string): Steps {
  return stop(blocker("copy-failed", `${what} during the copy`, "run the command again"));
}

/** Comes before any workload is stopped, so a class that cannot provision costs no downtime if it binds at once. */
export function prepareTarget(
  observed: ObservedMove,
  move: ClaimMove,
  cluster: ClusterContext,
): Steps {
  const { copy } = move;
  if (!copy) return [];
  const wanted = targetClaim(observed.journal, move, copy);
  const claim = temporaryClaim(observed, move, "target");
  const [old, volume] = [oldVolumeOf(observed, move), newVolumeOf(observed, move)];
  const failure =
    old && volume && !copy.isVerified ? targetBlocker(old, volume, copy, cluster) : undefined;
  const isFenced = isBoundTo(old, temporaryClaim(observed, move, "source"));
  const isLost = copy.newVolume && (!claim || isDeleting(claim) || !volume || isDeleting(volume));
  return firstOf(
    () => holdNewVolume(observed, move),
    () => copy.failure && stop(copy.failure),
    () => failure && recordCopy(move, { failure }),
    () => Boolean(isLost) && failCopy("someone deleted the new volume or its claim"),
    () =>
      isCopying(move) &&
      !isFenced &&
      failCopy("someone took the old volume from its temporary claim"),
    () => !claim && create(wanted),
    () =>
      !copy.waitsForPod &&
      !isBoundTo(volume, claim) &&
      waitFor(`the new volume's ${describe(wanted)} to be bound`),
  );
}

/** Gives the old volume to a claim of our own. From then on no other pod can mount it, even if this run is killed. */
export function fence(observed: ObservedMove, move: ClaimMove): Steps {
  const { copy } = move;
  if (!copy || isCopying(move)) return [];
  const volume = oldVolumeOf(observed, move) as Volume;
  const claim = temporaryClaim(observed, move, "source");
  const [attached] = observed.attachments.get(move.volume) ?? [];
  if (attached) return waitFor(`${describe(volume)} to be detached`, attached);
  return claim ? bind(volume, claim) : create(sourceClaim(observed.journal, move, copy));
}

const fixes: Partial<Record<BlockerCode, string>> = {
  "does-not-fit": "ask for a larger size, or delete data first",
  "shared-storage": REPLACE_TARGET,
  "target-not-empty": REPLACE_TARGET,
  "copy-failed":
    "choose a class whose file system can hold the same owners, modes, times and attributes, or fix the fault",
};

function stateOf(pod: Pod | undefined) {
  return pod?.status?.containerStatuses?.find(({ name }) => name === CONTAINER)?.state;
}

const imageFaults = [
  "ImagePullBackOff",
  "InvalidImageName",
  "ErrImageNeverPull",
  "StartError",
  "ContainerCannotRun",
];

function failureOf(pod: Pod | undefined, { before }: ClaimMove): Blocker | undefined {
  const { waiting, terminated } = stateOf(pod) ?? {};
  const { reason = "", message = "" } = terminated ?? waiting ?? {};
  if (imageFaults.includes(reason)) {
    const fix =
      "give --image one that the nodes can pull, and that has what Debian's slim image has";
    return blocker("copy-failed", `the copy pod cannot start: ${reason}: ${message}`, fix);
  }
  const [, code = "", text] = /^([a-z-]+): (.*)/s.exec(terminated?.message ?? "") ?? [];
  const fix = Object.hasOwn(fixes, code) && fixes[code as BlockerCode];
  return fix
    ? blocker(
        code as BlockerCode,
        `claim ${idOfForm(before)} was not copied: ${text?.trim().replaceAll("\n", "; ")}`,
        fix,
      )
    : undefined;
}

function removePod(pod: Pod | undefined): Steps {
  if (!pod) return [];
  return isDeleting(pod) ? untilDeleted(pod) : remove(pod);
}

/** A pod that ended without a result was killed, and another takes its place. */
function untilRunning(pod: Pod): Steps {
  if (isDeleting(pod) || isFinished(pod) || stateOf(pod)?.terminated) return removePod(pod);
  if (isRunning(pod)) return [];
  const unscheduled = pod.status?.conditions?.find(
    ({ type, status }) => type === "PodScheduled" && status === "False",
  );
  const why = unscheduled?.message ?? stateOf(pod)?.waiting?.reason;
  return waitFor(`pod ${idOf(pod)} to start${why ? `: ${why}` : ""}`);
}

/** A class that binds at once may put the new volume anywhere, so the plan's choice is made again. */
function isRelayed(
  observed: ObservedMove,
  move: ClaimMove,
  copy: Copy,
  cluster: ClusterContext,
): boolean {
  const [old, volume] = [oldVolumeOf(observed, move), newVolumeOf(observed, move)];
  if (!old || !volume || cluster.nodes.length === 0) return copy.isRelayed;
  return nodesFor(copy.pod, [old, volume], cluster).length === 0;
}

/** For a claim whose old volume is fenced. */
export function copySteps(observed: ObservedMove, move: ClaimMove, cluster: ClusterContext): Steps {
  const { journal } = observed;
  const copy = move.copy as Copy;
  // Only the volume itself shows this: one with data may have become free since the move began.
  const isProvisioned = wasProvisionedFor(journal, newVolumeOf(observed, move));
  const [sender, receiver] = [podOf(observed, move, "send"), podOf(observed, move, "receive")];
  const writer = podOf(observed, move, "copy") ?? receiver;
  const copying = { kind: "wait", text: `Copying claim ${idOfForm(move.before)}` } as const;
  if (!writer) {
    const role = isRelayed(observed, move, copy, cluster) ? "receive" : "copy";
    const started = { ...move, copy: { ...copy, hasStarted: true } };
    const pod = copyPod(journal, move, { ...copy, isProvisioned }, role);
    return [{ kind: "start-copy", move: copy.hasStarted ? undefined : started, pod }];
  }
  const failure = failureOf(writer, move) ?? failureOf(sender, move);
  const isVerified = stateOf(writer)?.terminated?.message === "verified";
  // A new device may read as noise. A pod that was created before its volume could not know that.
  const mayBeNoise =
    failure?.code === "target-not-empty" &&
    move.before.spec.volumeMode === "Block" &&
    !hasFlag(writer, "IS_PROVISIONED");
  return firstOf(
    () => (isVerified || mayBeNoise) && !copy.newVolume && waitFor("the new volume's name"),
    () => mayBeNoise && isProvisioned && removePod(writer),
    () => failure && recordCopy(move, { failure }),
    () => isVerified && recordCopy(move, { isVerified }),
    () => writer === receiver && !sender && create(copyPod(journal, move, copy, "send")),
    () => untilRunning(writer),
    () => sender && receiver && untilRunning(sender),
    () => (sender && receiver ? [{ kind: "relay", sender, receiver }, copying] : [copying]),
  );
}

/** Once the temporary claims have gone, no copy pod can touch either volume, not even a slower run's. */
export function removeTemporary(observed: ObservedMove, move: ClaimMove): Steps {
  const { copy } = move;
  if (!copy) return [];
  const pods = (["copy", "receive", "send"] as const).flatMap(
    (role) => podOf(observed, move, role) ?? [],
  );
  const claims = (["source", "target"] as const).flatMap(
    (role) => temporaryClaim(observed, move, role) ?? [],
  );
  const neverRan =
    copy.hasStarted &&
    !copy.isVerified &&
    pods.some((pod) => pod !== podOf(observed, move, "send") && isFirstAndPending(pod));
  const old = oldVolumeOf(observed, move);
  const isOldHeld = claims.some(({ metadata }) => metadata.uid === old?.spec.claimRef?.uid);
  return firstOf(
    () => holdNewVolume(observed, move),
    () => old && isOldHeld && retain(old, observed.journal),
    () => neverRan && recordCopy(move, { hasStarted: false }),
    () => pods.flatMap(removePod),
    () => claims.flatMap((claim) => (isDeleting(claim) ? untilDeleted(claim) : remove(claim))),
  );
}
