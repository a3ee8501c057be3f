// What a user should know before a new move, though it does not block it.
import { describe } from "../../model/keys.ts";
import { annotationOf } from "../../model/metadata.ts";
import type { Claim, KubeObject, Volume } from "../../model/objects.ts";
import { reclaimPolicyOf, requestOf, sizeIn } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { RELEASE_NAME, RELEASE_NAMESPACE } from "../../ecosystem/deployers/names.ts";
import { classOf } from "../../rules/indexes.ts";
import { isGrowing } from "../../rules/resizing.ts";
import { foreignFinalizers } from "./binding.ts";
import type { Choice } from "./choose.ts";
import { hasSameModes, shrinks } from "./claims.ts";
import { asClaim, type ClaimMove, type Draft, isRenamed, isReplaced } from "./journal.ts";
import { claimAt } from "./observe.ts";

function finalizerNote(object: KubeObject): string | false {
  const names = foreignFinalizers(object);
  return (
    names.length > 0 &&
    `${describe(object)} has the finalizer ${listed(names)}. Its deletion cannot be taken back, and waits until that is removed`
  );
}

/** Why a change of size alone needs a copy. */
function sizeNote({ options }: Choice, claim: Claim, move: ClaimMove): string | false {
  const { before, after, copy } = move;
  const [old, size] = [sizeIn(before.spec), sizeIn(after.spec)];
  if (shrinks(move)) return `${describe(claim)} shrinks, from ${old} to ${size}`;
  const isSizeOnly =
    before.spec.storageClassName === after.spec.storageClassName &&
    hasSameModes(before.spec, after.spec) &&
    options.request.zone === undefined;
  return (
    copy !== undefined && isSizeOnly && "the class or its driver cannot grow a volume in place"
  );
}

function claimNotes(choice: Choice, move: ClaimMove): (string | false)[] {
  const { view } = choice;
  const claim = claimAt(view, move.before) as Claim;
  const old = view.get("PersistentVolume", move.volume) as Volume;
  const storageClass = move.copy?.isProvisioned ? classOf(view, asClaim(move.after)) : undefined;
  const release = annotationOf(claim, RELEASE_NAME);
  return [
    sizeNote(choice, claim, move),
    finalizerNote(claim),
    reclaimPolicyOf(old) === "Retain" &&
      storageClass !== undefined &&
      storageClass.reclaimPolicy !== "Retain" &&
      "the old volume is Retain, but after commit the new one has its class's reclaim policy, Delete",
    isRenamed(move) &&
      release !== undefined &&
      `the new claim belongs to the Helm release ${release} too. For another release to adopt it, change its annotations ${RELEASE_NAME} and ${RELEASE_NAMESPACE}`,
  ];
}

export function notesFor(choice: Choice, { claims, template }: Draft): string[] {
  const set = template && choice.set;
  const ofSet = set && [
    finalizerNote(set),
    set.status?.currentRevision !== set.status?.updateRevision &&
      "its rollout has not finished: every pod that starts from now on has the newest template, whatever the partition",
  ];
  const ofClaims = claims.filter(isReplaced).flatMap((move) => claimNotes(choice, move));
  return [...new Set([...ofClaims, ...(ofSet ?? [])].filter((note) => note !== false))];
}

export function notesOnUnchanged({ view }: Choice, moves: readonly ClaimMove[]): string[] {
  if (moves.length === 0) return ["it has no claims"];
  const growing = moves.map((move) => claimAt(view, move.before) as Claim).filter(isGrowing);
  if (growing.length === 0) return ["it is as you ask already"];
  return growing.map(
    (claim) =>
      `${describe(claim)} asks for ${requestOf(claim)} already, but still has ${claim.status?.capacity?.storage}; stowage explain says why`,
  );
}
