import { describe, idOf, type Key, keyOf, splitKey } from "../../model/keys.ts";
import { memoised } from "../../model/memoised.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { classNameOf, isBound, isProvisioned } from "../../model/storage.ts";
import { mismatchReasons } from "../../rules/binding/fit.ts";
import { freeVolumesFor } from "../../rules/binding/match.ts";
import { isMarkedDefault } from "../../rules/default-class.ts";
import { ALL, classOf, unboundClaims, volumeOf } from "../../rules/indexes.ts";
import { pendingClaim } from "../checks/claims.ts";
import { type CheckContext, defineFinding, type Occurrence } from "../finding.ts";
import { claimOrigin, recreateAdvice, staysPending } from "../origin.ts";

/** Finds the volume that each claim would have taken without the default class, each volume once. */
function hiddenVolumeFinder(context: CheckContext): (claim: Claim) => Volume | undefined {
  const taken = new Set<Volume>();
  const queues = new Map<string, Iterator<Volume>>();
  function* untaken(claim: Claim): Iterator<Volume> {
    for (const group of freeVolumesFor(claim, context)) {
      for (const volume of group) {
        if (taken.has(volume)) continue;
        taken.add(volume);
        yield volume;
      }
    }
  }
  return (claim) => {
    const named = isBound(claim) ? undefined : volumeOf(context.view, claim);
    const spec = { ...claim.spec, storageClassName: "", volumeName: named?.metadata.name };
    const classless = { ...claim, spec };
    if (named)
      return mismatchReasons(classless, named, context.release).length === 0 ? named : undefined;
    return memoised(queues, JSON.stringify(spec), () => untaken(classless)).next().value;
  };
}

export const defaultClassHidesVolume = defineFinding({
  code: "default-class-hides-volume",
  severity: "warning",
  otherSeverity: "error if the claim stays Pending",
  title: "The default class hides the volume written for the claim",
});

/** `defaulted` holds the claims that this run gave the default class. A stored Pending one may have been too. */
export function* hiddenVolumes(
  context: CheckContext,
  defaulted: ReadonlySet<Key>,
): Iterable<Occurrence> {
  const { view } = context;
  const fresh = [...defaulted].flatMap(
    (key) => view.get("PersistentVolumeClaim", splitKey(key).id) ?? [],
  );
  const stored = unboundClaims(view, ALL).filter(
    (claim) => context.stored("PersistentVolumeClaim", idOf(claim)) && !defaulted.has(keyOf(claim)),
  );
  const hiddenFrom = hiddenVolumeFinder(context);
  for (const claim of [...fresh, ...stored]) {
    const storageClass = classOf(view, claim);
    const own = isBound(claim) ? volumeOf(view, claim) : undefined;
    const hasOwn = own && !isProvisioned(own) && !isAssumed(own);
    if (!storageClass || !isMarkedDefault(storageClass) || hasOwn) continue;
    const isStuck = !isBound(claim) && pendingClaim(claim, context) !== undefined;
    const volume = isStuck || defaulted.has(keyOf(claim)) ? hiddenFrom(claim) : undefined;
    if (!volume) continue;
    yield defaultClassHidesVolume.raise({
      severity: isStuck ? "error" : "warning",
      at: claimOrigin(view, claim, "spec.storageClassName"),
      stuck: isStuck ? [claim] : [],
      related: [keyOf(claim), keyOf(volume)],
      message: isStuck
        ? staysPending(claim)
        : `${describe(claim)} gets a new, empty volume instead of ${volume.metadata.name}`,
      cause: `It names no class, so it is given the default, "${classNameOf(claim)}". The volume ${volume.metadata.name} fits it, but has no class and is therefore passed over.`,
      fix: ['set storageClassName: "" on the claim', recreateAdvice(claim, context)],
    });
  }
}
