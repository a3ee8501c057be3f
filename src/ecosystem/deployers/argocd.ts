import { isCrd } from "../../model/kinds.ts";
import { annotationOf } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { HELM_DELETE_POLICY, HELM_HOOK } from "./helm.ts";
import { SYNC_OPTIONS, SYNC_WAVE } from "./names.ts";
import {
  type ApplyMethod,
  type DeployerRules,
  forcedMethod,
  type Forcing,
  settingCause,
  hasMark,
  itemsOf,
  type Mark,
  markText,
  newHookCause,
  patch,
  annotationCause,
} from "./rules.ts";

const HOOK = "argocd.argoproj.io/hook";
const DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy";

function option(value: string): Mark {
  return { annotation: SYNC_OPTIONS, value };
}

const keepMark = option("Prune=false");

/** The keep mark with the object's other sync options, which share its annotation. */
export function keepMarkWithOptions(object: KubeObject): Mark {
  const others = itemsOf(object, SYNC_OPTIONS).filter((item) => !item.startsWith("Prune="));
  return option([...others, keepMark.value].join(","));
}

/** Keeps an object when the application is deleted, but not when the object is pruned. */
export const keepOnDeleteMark: Mark = option("Delete=false");

/** The phases of a sync that succeeds, counted from the main one. */
const phaseOfHook: ReadonlyMap<string, number> = new Map([
  ["PreSync", -1],
  ["Sync", 0],
  ["PostSync", 1],
]);

/** Argo CD cannot tell an install from an upgrade: it runs both kinds on every sync. */
const phaseOfHelmHook: ReadonlyMap<string, number> = new Map([
  ["pre-install", -1],
  ["pre-upgrade", -1],
  ["post-install", 1],
  ["post-upgrade", 1],
]);

/** Each delete policy, under Argo CD's name and under Helm's. Both annotations count. */
const deletePolicies = {
  beforeCreation: ["BeforeHookCreation", "before-hook-creation"],
  succeeded: ["HookSucceeded", "hook-succeeded"],
  failed: ["HookFailed", "hook-failed"],
} as const;

/** More than any wave that people write, so that a phase outranks it. */
const WAVES_PER_PHASE = 2 ** 32;

/** The annotation that makes the object a hook. Argo CD's own hides Helm's. */
export function hookAnnotation(object: KubeObject): string | undefined {
  if (annotationOf(object, HOOK) !== undefined) return HOOK;
  const events = annotationOf(object, HELM_HOOK);
  return events === undefined || events === "crd-install" ? undefined : HELM_HOOK;
}

/** The phases in which a sync applies the object. */
function phasesOf(object: KubeObject): number[] {
  const annotation = hookAnnotation(object);
  if (!annotation) return [0];
  const phases = annotation === HOOK ? phaseOfHook : phaseOfHelmHook;
  return itemsOf(object, annotation).flatMap((item) => phases.get(item) ?? []);
}

function policyMark(hook: KubeObject, [own, ofHelm]: readonly [string, string]): Mark | undefined {
  return [
    { annotation: DELETE_POLICY, value: own },
    { annotation: HELM_DELETE_POLICY, value: ofHelm },
  ].find((mark) => hasMark(hook, mark));
}

function isDeletedBeforeCreation(hook: KubeObject): boolean {
  const named = Object.values(deletePolicies).filter((policy) => policyMark(hook, policy));
  return named.length === 0 || named.includes(deletePolicies.beforeCreation);
}

function methodByOptions(applied: KubeObject, stored: KubeObject, forcing: Forcing): ApplyMethod {
  const own = (value: string): string | undefined =>
    [applied, stored].some((each) => hasMark(each, option(value))) ? value : undefined;
  const [force, replace] = [own("Force=true"), own("Replace=true")];
  const options = { force: force ?? forcing.force, replace: replace ?? forcing.replace };
  // Argo CD checks the group of a CRD, but takes any kind called Namespace for one.
  const isNeverDeleted = options.replace && (applied.kind === "Namespace" || isCrd(applied));
  return forcedMethod(isNeverDeleted ? { replace: options.replace } : options, (settings) =>
    force
      ? annotationCause(SYNC_OPTIONS, `Argo CD syncs it with ${settings}`)
      : settingCause("Argo CD", settings),
  );
}

function integerIn(object: KubeObject, annotation: string): number | undefined {
  const text = annotationOf(object, annotation) ?? "";
  return /^[+-]?\d+$/.test(text) ? Number(text) : undefined;
}

/**
 * Argo CD applies lower numbers first. For an object that is not a hook it is the wave as written.
 * Hooks of an earlier or later phase come before or after every such wave.
 */
export function syncWave(object: KubeObject): number {
  return firstPhaseOf(object) * WAVES_PER_PHASE + waveOf(object);
}

/** The wave within the object's phase. */
export function waveOf(object: KubeObject): number {
  return integerIn(object, SYNC_WAVE) ?? integerIn(object, "helm.sh/hook-weight") ?? 0;
}

/** Below zero before the main phase, and above zero after it. */
export function firstPhaseOf(object: KubeObject): number {
  return phasesOf(object).toSorted((a, b) => a - b)[0] ?? 0;
}

export const argocd: DeployerRules = {
  name: "Argo CD",
  keepMark,

  // A hook that runs is pruned as it is applied. `Skip` does not make a hook.
  isLeftOut: (applied) =>
    phasesOf(applied).length === 0 && !hasMark(applied, { annotation: HOOK, value: "Skip" }),

  whyKept(_previous, stored) {
    if (hookAnnotation(stored)) return "Argo CD does not prune hooks";
    return hasMark(stored, keepMark) ? `it has ${markText(keepMark)}` : undefined;
  },

  applyMethod(applied, stored, _isUpgrade, forcing) {
    if (phasesOf(applied).length === 0) {
      return { kind: "skip", because: "it is a hook that Argo CD does not run in a sync" };
    }
    if (!stored) return patch;
    const annotation = hookAnnotation(applied);
    if (annotation && isDeletedBeforeCreation(applied)) {
      const because = "it is a hook, which Argo CD deletes before creating it again on every sync";
      return { kind: "recreate", ...annotationCause(annotation, because) };
    }
    if (annotation && !hookAnnotation(stored) && !hasMark(stored, keepMark))
      return { kind: "recreate", ...newHookCause("Argo CD", annotation) };
    return methodByOptions(applied, stored, forcing);
  },

  deletedAfterApply(applied) {
    const mark = hookAnnotation(applied) && policyMark(applied, deletePolicies.succeeded);
    if (!mark) return undefined;
    return annotationCause(mark.annotation, `it is a hook with the delete policy ${mark.value}`);
  },
};
