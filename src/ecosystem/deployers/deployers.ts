import type { KubeObject } from "../../model/objects.ts";
import { argocd, hookAnnotation, keepMarkWithOptions, keepOnDeleteMark } from "./argocd.ts";
import { flux } from "./flux.ts";
import { helm, HELM_HOOK } from "./helm.ts";
import { customOwnerOf, type Deployer, detectDeployer, isFromHelmRelease } from "./detect.ts";
import {
  type ApplyMethod,
  type DeployerRules,
  forcedMethod,
  type Forcing,
  hasMark,
  type Mark,
  markText,
  newHookCause,
  patch,
  settingCause,
  type AnnotationCause,
} from "./rules.ts";

export { syncWave } from "./argocd.ts";
export { type Deployer, detectDeployer, deployers } from "./detect.ts";

type PruneResult =
  /** `ignoredMark` looks as if it protected the object, but does not with this deployer. */
  | { readonly kind: "pruned"; readonly ignoredMark?: string }
  | { readonly kind: "kept"; readonly because: string };

/** `kubectl apply --prune` knows no hooks, and no mark that keeps an object. */
const kubectl: DeployerRules = {
  name: "kubectl",
  whyKept: () => undefined,
  applyMethod: (_applied, stored, _isUpgrade, forcing) =>
    stored ? forcedMethod(forcing, (setting) => settingCause("kubectl", setting)) : patch,
  deletedAfterApply: () => undefined,
};

const rules: Readonly<Record<Deployer, DeployerRules>> = { helm, argocd, flux, kubectl };

const keepMarks = [
  ...Object.values(rules).flatMap((each) => each.keepMark ?? []),
  keepOnDeleteMark,
];

function rulesFor(deployer: Deployer, stored: KubeObject | undefined): DeployerRules {
  return deployer === "flux" && stored && isFromHelmRelease(stored) ? helm : rules[deployer];
}

export function deployerName(deployer: Deployer): string {
  return rules[deployer].name;
}

/** What to put on a live object so that this deployer does not prune it. */
export function keepMark(deployer: Deployer): Mark | undefined {
  return rules[deployer].keepMark;
}

/** The keep mark as it must be written over this object's annotation, so that nothing is lost. */
export function keepMarkFor(deployer: Deployer, object: KubeObject): Mark | undefined {
  return deployer === "argocd" ? keepMarkWithOptions(object) : keepMark(deployer);
}

/** What becomes of an object that the previous manifests hold and the new ones lack. */
export function pruneResult(
  deployer: Deployer,
  previous: KubeObject,
  stored: KubeObject,
): PruneResult {
  const own = rulesFor(deployer, stored);
  const because = own.whyKept(previous, stored);
  if (because) return { kind: "kept", because };
  const ignored = keepMarks.find((mark) => mark !== own.keepMark && hasMark(stored, mark));
  return ignored ? { kind: "pruned", ignoredMark: markText(ignored) } : { kind: "pruned" };
}

/**
 * Whether the new manifests count as holding this object when the deployer prunes. Helm and Argo
 * CD leave hooks out, so an ordinary object that turns into a hook is pruned.
 */
export function preventsPruning(deployer: Deployer, applied: KubeObject): boolean {
  return !rules[deployer].isLeftOut?.(applied);
}

/** Why an object is pruned though the new manifests have it. */
export function becameHook(deployer: Deployer, applied: KubeObject): AnnotationCause {
  const annotation = (deployer === "argocd" && hookAnnotation(applied)) || HELM_HOOK;
  return newHookCause(deployerName(deployer), annotation);
}

/** How an object of the new manifests reaches the cluster. */
export function applyMethod(
  deployer: Deployer,
  applied: KubeObject,
  stored: KubeObject | undefined,
  isUpgrade: boolean,
  forcing: Forcing = {},
): ApplyMethod {
  return rulesFor(deployer, stored).applyMethod(applied, stored, isUpgrade, forcing);
}

/** Why an object that was applied, not skipped, is deleted once the deployment has succeeded. */
export function deletedAfterApply(
  deployer: Deployer,
  applied: KubeObject,
): AnnotationCause | undefined {
  return rules[deployer].deletedAfterApply(applied);
}

/** Who may undo an edit made by hand: `Argo CD`, `Flux`, `Helm`, `the operator of Cluster db`. */
export function managerOf(object: KubeObject): string | undefined {
  // Operators copy their resource's labels, so an owner outranks them.
  const owner = customOwnerOf(object);
  if (owner) return `the operator of ${owner}`;
  const deployer = isFromHelmRelease(object) ? "flux" : detectDeployer([object]);
  return deployer && deployer !== "kubectl" ? deployerName(deployer) : undefined;
}
