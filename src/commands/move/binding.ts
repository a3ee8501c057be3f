// Puts a volume behind a claim. The volume's claimRef always names one of the move's claims, so no other can take it.
import { describe, idOf } from "../../model/keys.ts";
import { annotationOf, isDeleting } from "../../model/metadata.ts";
import { annotation, finalizer } from "../../model/names.ts";
import type { Claim, KubeObject, Pod, Volume } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { claimIdOf, classNameOf, isBound, isFinished, requestOf } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { hasCompletedBinding } from "../../rules/indexes.ts";
import { podsProtecting } from "../../rules/protection.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { isSameJson } from "../journalled/journal.ts";
import { MOVE_MARK } from "../journalled/marks.ts";
import { workloadKey } from "../journalled/workloads.ts";
import {
  carriedMetadata,
  hasSameModes,
  idOfForm,
  REQUEUE,
  temporaryName,
  userClaim,
} from "./claims.ts";
import { type ClaimMove, type Draft, isReplaced, type Journal, markOf } from "./journal.ts";
import { claimAt, newVolumeOf, type ObservedMove, oldVolumeOf } from "./observe.ts";
import {
  create,
  firstOf,
  patch,
  recordClaim,
  remove,
  type Steps,
  stop,
  timedOut,
  waitFor,
} from "./steps.ts";
import { isMarked, mark, retain, volumeGone } from "./volumes.ts";

export type BeforeOrAfter = "before" | "after";

/** Without a uid it only reserves the volume. Were `bound-by-controller` left, the binder might clear it. */
export function reserve(volume: Volume, { namespace, name, uid }: Claim["metadata"]): Steps {
  const ref = volume.spec.claimRef;
  if (ref && ref.namespace === namespace && ref.name === name && ref.uid === uid) return [];
  const claimRef = { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name };
  return patch(volume, {
    metadata: { annotations: { [annotation.boundByController]: null } },
    spec: { claimRef: { ...claimRef, uid: uid ?? null, resourceVersion: null } },
  });
}

export function isBoundTo(volume: Volume | undefined, claim: Claim | undefined): boolean {
  if (!volume || !claim || isDeleting(claim) || !isBound(claim)) return false;
  const { uid } = claim.metadata;
  return claim.spec.volumeName === volume.metadata.name && volume.spec.claimRef?.uid === uid;
}

/** For a claim that exists and names the volume. */
export function bind(volume: Volume, claim: Claim): Steps {
  const what = `${describe(claim)} to be bound`;
  const isReservedByName = claimIdOf(volume) === idOf(claim) && !volume.spec.claimRef?.uid;
  // The binder syncs a claim again only when it changes, or at the next resync.
  const requeue = { metadata: { annotations: { [REQUEUE]: claim.metadata.resourceVersion } } };
  return firstOf(
    () => (!isReservedByName || hasCompletedBinding(claim)) && reserve(volume, claim.metadata),
    () => !isBound(claim) && patch(claim, requeue, timedOut(what)),
    () => (isReservedByName || volume.status?.phase !== "Bound") && waitFor(what),
  );
}

/** A finished pod counts too: it keeps its claim from being deleted. */
export function inUse(claim: Claim, pods: readonly Pod[], fix = "stop the pods"): Blocker {
  const names = listed(pods.map(idOf));
  return pods.every(isFinished)
    ? blocker(
        "in-use",
        `the finished pod ${names} keeps ${describe(claim)} from being deleted`,
        "delete the pod",
      )
    : blocker("in-use", `${describe(claim)} is used by pod ${names}`, fix);
}

/** Waits for pods that are on their way out, and stops at any other that has a node. */
export function untilUnused({ view, journal }: ObservedMove, claim: Claim): Steps {
  const pods = podsProtecting(view, claim);
  const stopped = journal.workloads.map(workloadKey);
  const staying = pods.filter((pod) => !isDeleting(pod) && !stopped.includes(ownerOf(pod) ?? ""));
  if (staying.length > 0)
    return stop(inUse(claim, staying, "delete the pod, then run the command again"));
  return pods.length > 0
    ? waitFor(`the pods of ${describe(claim)} to stop`, inUse(claim, pods))
    : [];
}

function isWanted(claim: Claim, wanted: Claim, move: ClaimMove): boolean {
  return (
    !isDeleting(claim) &&
    idOf(claim) === idOf(wanted) &&
    claim.spec.volumeName === wanted.spec.volumeName &&
    (claim.metadata.uid === move.uid ||
      (classNameOf(claim) === classNameOf(wanted) &&
        hasSameModes(claim.spec, wanted.spec) &&
        (!move.copy || bytesOf(requestOf(claim)) === bytesOf(requestOf(wanted)))))
  );
}

/** The claims that name one of the move's volumes and must go. No other claim is ever deleted. */
export function outdatedClaims(
  { view, journal }: ObservedMove,
  move: ClaimMove,
  side: BeforeOrAfter,
): Claim[] {
  const wanted = userClaim(journal, move, side);
  const volumes = [move.volume, move.copy?.newVolume ?? move.volume];
  return [...new Set([claimAt(view, move.before), claimAt(view, move.after)])]
    .filter((claim) => claim !== undefined)
    .filter((claim) => volumes.includes(claim.spec.volumeName ?? ""))
    .filter((claim) => isReplaced(move) && !isWanted(claim, wanted, move));
}

/**
 * Whether a pod may have used the new volume. A kubelet mounts a volume only if its claimRef has the
 * claim's uid, which stays after the claim has gone. Once it has had that, nothing shows whether a pod
 * did: one may have come and gone. Upstream: getPVSpec in pkg/kubelet/volumemanager/populator
 */
export function mayBeUsed(journal: Draft, move: ClaimMove, volume: Volume | undefined): boolean {
  if (move.copy?.mayBeUsed) return true;
  if (!volume || !isMarked(volume, journal)) return false;
  const { name, uid } = volume.spec.claimRef ?? {};
  // Someone has freed it, and so erased what would tell.
  if (!name) return true;
  return Boolean(uid) && uid !== markOf(journal) && name !== temporaryName(journal, move, "target");
}

/** Someone else has given the volume to a claim of theirs. */
export function takenByOther(journal: Journal, move: ClaimMove, volume: Volume): Blocker[] {
  const temporary = ["source", "target"].map((role) =>
    idOfForm({ ...move.before, name: temporaryName(journal, move, role) }),
  );
  const id = claimIdOf(volume);
  if (!id || [idOfForm(move.before), idOfForm(move.after), ...temporary].includes(id)) return [];
  const message = `${describe(volume)} has been given to claim ${id}`;
  return [blocker("unbound", message, "free it from that claim, then run the command again")];
}

export function claimExists(claim: Claim): Blocker {
  return blocker(
    "exists",
    `${describe(claim)} exists, and is not on the volume that is moved`,
    "if it holds nothing that you need, stop its pods and delete it",
  );
}

/** The finalizers that Kubernetes itself does not remove. */
export function foreignFinalizers({ metadata: { finalizers = [] } }: KubeObject): string[] {
  const own: string[] = [finalizer.claimProtection, "orphan", "foregroundDeletion"];
  return finalizers.filter((name) => !own.includes(name));
}

export function untilDeleted(object: KubeObject): Steps {
  const holders = foreignFinalizers(object);
  const why = holders.length > 0 ? `: it has the finalizer ${listed(holders)}` : "";
  return waitFor(`${describe(object)} to be deleted${why}`);
}

/** It is marked first. Whoever restores a policy removes the mark, so a slower run's deletion gets a conflict. */
function deleteClaim(observed: ObservedMove, move: ClaimMove, claim: Claim): Steps {
  const { journal } = observed;
  const metadata = carriedMetadata(claim, journal.target);
  const isOurs = claim.metadata.uid === move.uid || annotationOf(claim, MOVE_MARK) === undefined;
  return firstOf(
    () => untilUnused(observed, claim),
    () => isDeleting(claim) && untilDeleted(claim),
    () => isOurs && !isSameJson(metadata, move.metadata) && recordClaim(move, { metadata }),
    () => mark(claim, journal),
    () => remove(claim),
  );
}

/** The garbage collector would delete the new claim, perhaps only after its volume is Delete again. */
function forgetGoneOwners({ goneOwners }: ObservedMove, move: ClaimMove): Steps {
  const owners = move.metadata.ownerReferences ?? [];
  const ownerReferences = owners.filter(({ uid }) => !goneOwners.has(uid));
  if (ownerReferences.length === owners.length) return [];
  return recordClaim(move, { metadata: { ...move.metadata, ownerReferences } });
}

/**
 * Brings one claim to a side of the move. Both volumes are Retain, and the right one is reserved,
 * before a claim is deleted: if someone else creates the claim in the gap, it gets the right data.
 */
export function place(observed: ObservedMove, move: ClaimMove, side: BeforeOrAfter): Steps {
  const { journal, view } = observed;
  const wanted = userClaim(journal, move, side);
  const name = wanted.spec.volumeName ?? "";
  const volume = view.get("PersistentVolume", name);
  const gone = volumeGone(name, volume, "run stowage move status, and keep the other volume");
  if (!volume || gone.length > 0) return stop(...gone);
  const current = claimAt(view, move[side]);
  const outdated = outdatedClaims(observed, move, side);
  const held = [oldVolumeOf(observed, move), newVolumeOf(observed, move)].filter(
    (each): each is Volume => each === volume || (each !== undefined && outdated.length > 0),
  );
  const isKept = current !== undefined && !outdated.includes(current);
  const noRoom = blocker(
    "quota",
    `a quota leaves no room for ${describe(wanted)}`,
    "raise the quota, then run the command again",
  );
  return firstOf(
    () => stop(...takenByOther(journal, move, volume)),
    () => [...new Set(held)].flatMap((each) => retain(each, journal)),
    () =>
      isKept && current.spec.volumeName && current.spec.volumeName !== name
        ? stop(claimExists(current))
        : [],
    () => outdated.flatMap((claim) => untilUnused(observed, claim)),
    () => !isKept && current?.spec.volumeName !== name && reserve(volume, wanted.metadata),
    () => outdated[0] && deleteClaim(observed, move, outdated[0]),
    () => forgetGoneOwners(observed, move),
    () => !current && create(wanted, noRoom),
    () =>
      current &&
      !current.spec.volumeName &&
      firstOf(
        () => claimIdOf(volume) !== idOf(wanted) && reserve(volume, wanted.metadata),
        () =>
          waitFor(
            `${describe(current)}, which someone else created, to be bound`,
            claimExists(current),
          ),
      ),
    () => current && bind(volume, current),
  );
}
