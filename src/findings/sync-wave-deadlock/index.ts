import { SYNC_WAVE } from "../../ecosystem/deployers/names.ts";
import { describe, idOf, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { annotationOf } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import { isBound, isProvisioned } from "../../model/storage.ts";
import { waitsForConsumer } from "../../rules/binding/claim-step.ts";
import {
  firstPhaseOf,
  hookAnnotation,
  syncWave,
  waveOf,
} from "../../ecosystem/deployers/argocd.ts";
import type { ObjectDeployers } from "../../ecosystem/deployers/object-deployers.ts";
import { classOf, podsOfClaim, volumeOf } from "../../rules/indexes.ts";
import { type CheckContext, defineFinding, type Occurrence } from "../finding.ts";
import { fieldOf, workloadOf } from "../origin.ts";
import type { Prose } from "../words.ts";

function isMarkedForArgo({ metadata }: KubeObject): boolean {
  return Object.keys(metadata.annotations ?? {}).some((key) =>
    key.startsWith("argocd.argoproj.io/"),
  );
}

/** Whether the claim is bound before any pod uses it: it was already, or a volume is set aside for it. */
function needsNoPod(written: Claim, claim: Claim, { view, stored }: CheckContext): boolean {
  const before = stored("PersistentVolumeClaim", idOf(claim));
  const volume = volumeOf(view, claim);
  const isPreBound =
    volume && !isProvisioned(volume) && !annotationOf(volume, annotation.boundByController);
  return (
    !waitsForConsumer(classOf(view, claim)) ||
    Boolean(written.spec?.volumeName) ||
    Boolean(isPreBound) ||
    (before !== undefined && isBound(before))
  );
}

/** A wave orders objects only within a phase, so it cannot help while their phases differ. */
function fixFor(claim: Claim, user: KubeObject): Prose {
  const sameWave = `  ${SYNC_WAVE}: "${waveOf(user)}"`;
  if (firstPhaseOf(claim) === firstPhaseOf(user))
    return [`put the claim in the same wave as ${describe(user)}:`, sameWave];
  if (firstPhaseOf(user) !== 0) {
    return `give the claim a class with volumeBindingMode Immediate, or remove the annotation ${hookAnnotation(user)} from ${describe(user)} and put both in one wave`;
  }
  return [
    `remove the annotation ${hookAnnotation(claim)} from the claim: while it is a hook, no sync wave puts it beside ${describe(user)}.`,
    waveOf(claim) !== waveOf(user) && ["Then give it the same wave:", sameWave],
  ];
}

export const syncWaveDeadlock = defineFinding({
  code: "sync-wave-deadlock",
  severity: "error",
  title: "Argo CD waits for a claim that waits for a later wave",
  breaks: "volume",
});

/** Argo CD waits for a wave's claims to be Bound before it applies the next. Helm does not. */
export function* syncWaveDeadlocks(
  applied: ReadonlyMap<Key, KubeObject>,
  context: CheckContext,
  deployers?: ObjectDeployers,
): Iterable<Occurrence> {
  const { view } = context;
  for (const written of applied.values()) {
    if (!is("PersistentVolumeClaim", written)) continue;
    const claim = view.get("PersistentVolumeClaim", idOf(written));
    if (!claim || needsNoPod(written, claim, context)) continue;
    const keys = new Set(
      podsOfClaim(view, idOf(claim)).map((pod) => keyOf(workloadOf(view, pod) ?? pod)),
    );
    const users = [...keys].flatMap((key) => applied.get(key) ?? []);
    const [first] = users.sort((a, b) => syncWave(a) - syncWave(b));
    if (!first || users.length < keys.size || syncWave(first) <= syncWave(written)) continue;
    if (deployers?.of(written) !== "argocd" && ![written, ...users].some(isMarkedForArgo)) continue;
    yield syncWaveDeadlock.raise({
      at: fieldOf(
        claim,
        `metadata.annotations[${(firstPhaseOf(written) < 0 && hookAnnotation(written)) || SYNC_WAVE}]`,
      ),
      related: [...keys],
      message: `Argo CD waits forever for ${describe(claim)}`,
      cause: `The claim binds only when a pod uses it, and ${describe(first)} is in a later sync wave or phase, which Argo CD starts only when the claim is Bound.`,
      fix: fixFor(written, first),
    });
  }
}
