import { describe, idOf, type Key, keyOf, splitKey } from "../api/keys.ts";
import { isAssumed } from "../api/metadata.ts";
import type { Claim, Volume } from "../api/objects.ts";
import { classNameOf, isBound } from "../api/storage.ts";
import { misfits } from "../rules/binding/fit.ts";
import { freeVolumesFor } from "../rules/binding/match.ts";
import { isMarkedDefault } from "../rules/default-class.ts";
import { ALL, classOf, unboundClaims, volumeOf } from "../rules/indexes.ts";
import type { Finding } from "./finding.ts";
import { isProvisioned } from "./invented.ts";
import { claimOrigin, recreation, staysPending } from "./origin.ts";
import { pendingClaim } from "./pending-claim.ts";
import type { Scene } from "./scene.ts";

/** Hands out the classless volumes that claims would have taken, had they been given no class. */
function hiddenVolumeFinder(scene: Scene): (claim: Claim) => Volume | undefined {
  const spoken = new Set<Volume>();
  const queues = new Map<string, Iterator<Volume>>();
  function* unspoken(claim: Claim): Iterator<Volume> {
    for (const shelf of freeVolumesFor(claim, scene)) {
      for (const volume of shelf) {
        if (spoken.has(volume)) continue;
        spoken.add(volume);
        yield volume;
      }
    }
  }
  return (claim) => {
    const named = isBound(claim) ? undefined : volumeOf(scene.view, claim);
    const spec = { ...claim.spec, storageClassName: "", volumeName: named?.metadata.name };
    const classless = { ...claim, spec };
    if (named) return misfits(classless, named, scene.release).length === 0 ? named : undefined;
    const shape = JSON.stringify(spec);
    const queue = queues.get(shape) ?? unspoken(classless);
    queues.set(shape, queue);
    return queue.next().value;
  };
}

/** `defaulted` holds the claims that this run gave the default class. A stored Pending one may have been too. */
export function* hiddenVolumes(scene: Scene, defaulted: ReadonlySet<Key>): Iterable<Finding> {
  const { view } = scene;
  const fresh = [...defaulted].flatMap(
    (key) => view.get("PersistentVolumeClaim", splitKey(key).id) ?? [],
  );
  const stored = unboundClaims(view, ALL).filter(
    (claim) => scene.stored("PersistentVolumeClaim", idOf(claim)) && !defaulted.has(keyOf(claim)),
  );
  const hiddenFrom = hiddenVolumeFinder(scene);
  for (const claim of [...fresh, ...stored]) {
    const storageClass = classOf(view, claim);
    const own = isBound(claim) ? volumeOf(view, claim) : undefined;
    const hasOwn = own && !isProvisioned(own) && !isAssumed(own);
    if (!storageClass || !isMarkedDefault(storageClass) || hasOwn) continue;
    const isStuck = !isBound(claim) && pendingClaim(claim, scene) !== undefined;
    const volume = isStuck || defaulted.has(keyOf(claim)) ? hiddenFrom(claim) : undefined;
    if (!volume) continue;
    yield {
      code: "default-class-hides-volume",
      severity: isStuck ? "error" : "warning",
      at: claimOrigin(view, claim, "spec.storageClassName"),
      stuck: isStuck ? [claim] : [],
      related: [keyOf(claim), keyOf(volume)],
      message: isStuck
        ? staysPending(claim)
        : `${describe(claim)} gets a new, empty volume instead of ${volume.metadata.name}`,
      cause: `It names no class, so it is given the default, "${classNameOf(claim)}". The volume ${volume.metadata.name} fits it, but has no class and is therefore passed over.`,
      fix: ['set storageClassName: "" on the claim', recreation(claim, scene)],
    };
  }
}
