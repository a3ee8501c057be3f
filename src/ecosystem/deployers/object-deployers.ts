// Which deployer each object follows. One repository, and so one change, can mix them.
import { groupBy } from "../../model/groups.ts";
import { type Key, keyOf } from "../../model/keys.ts";
import { controllerOf } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { ArgoSettings } from "./argocd-tracking.ts";
import {
  type Deployer,
  deployerOfKind,
  detectDeployer,
  isFromHelmRelease,
  likelyDeployer,
  mentionedDeployers,
  recordedDeployer,
} from "./detect.ts";

export interface DeployerChoice {
  readonly deployer: Deployer;
  /** Neither `--deployer` nor the input settles it. */
  readonly isAssumed: boolean;
  /** Other deployers that the input points to. */
  readonly rivals: readonly Deployer[];
}

export interface DeployerEvidence {
  /** What `--deployer` says. */
  readonly flag: Deployer | undefined;
  /** The previous manifests, and then the new ones. */
  readonly manifests: readonly KubeObject[];
  /** The object as the state had it. */
  readonly stored: (object: KubeObject) => KubeObject | undefined;
  readonly argo: ArgoSettings;
  /** The objects that a kustomization builds. */
  readonly kustomized?: ReadonlySet<Key>;
}

function firstOf(
  versions: readonly KubeObject[],
  read: (object: KubeObject) => Deployer | undefined,
): Deployer | undefined {
  for (const version of versions) {
    const deployer = read(version);
    if (deployer) return deployer;
  }
  return undefined;
}

export class ObjectDeployers {
  readonly #evidence: DeployerEvidence;
  readonly #manifests: ReadonlyMap<Key, readonly KubeObject[]>;
  /** For an object that shows nothing itself: what the rest of the change shows. */
  readonly #usual: DeployerChoice;

  constructor(evidence: DeployerEvidence) {
    this.#evidence = evidence;
    const { manifests, stored, argo } = evidence;
    this.#manifests = groupBy(manifests, keyOf);
    const live = manifests.flatMap((each) => stored(each) ?? []);
    const all = [...live, ...manifests];
    const shown = new Set(all.flatMap((each) => this.#shownBy([each]) ?? []));
    const [only] = shown.size === 1 ? shown : [];
    const deployer =
      only ??
      detectDeployer(live) ??
      detectDeployer(manifests) ??
      firstOf(manifests, deployerOfKind) ??
      "helm";
    const signs = new Set([...shown, ...all.flatMap(mentionedDeployers)]);
    if (argo.isShown) signs.add("argocd");
    signs.delete(deployer);
    this.#usual = { deployer, isAssumed: !only, rivals: only ? [] : [...signs] };
  }

  get argo(): ArgoSettings {
    return this.#evidence.argo;
  }

  /** The object's previous and new manifests, as far as the input has them. */
  manifestsOf(object: KubeObject): readonly KubeObject[] {
    return this.#manifests.get(keyOf(object)) ?? [];
  }

  /** Whether a deployer applies the object. A controller's object may only have copied the marks. */
  isDeployed(object: KubeObject): boolean {
    if (this.manifestsOf(object).length > 0) return true;
    return !controllerOf(object) && recordedDeployer(object) !== undefined;
  }

  /** Whether the change shows this deployer, and no other. */
  isOnly(deployer: Deployer): boolean {
    return this.#usual.deployer === deployer && !this.#usual.isAssumed;
  }

  /** Takes any version of the object: stored, previous or new. */
  of(object: KubeObject): Deployer {
    return this.choiceFor(object).deployer;
  }

  choiceFor(object: KubeObject): DeployerChoice {
    const { flag, stored } = this.#evidence;
    const live = stored(object);
    const versions = [...(live ? [live] : []), ...this.manifestsOf(object), object];
    const shown = this.#shownBy(versions);
    if (flag) {
      const deployer = flag === "flux" && versions.some(isFromHelmRelease) ? "helm" : flag;
      return { deployer, isAssumed: false, rivals: shown && shown !== deployer ? [shown] : [] };
    }
    if (shown) return { deployer: shown, isAssumed: false, rivals: [] };
    const likely = firstOf(versions, likelyDeployer);
    // Argo CD applies as kubectl does, and leaves the same annotation.
    if (!likely || (likely === "kubectl" && this.#usual.deployer === "argocd"))
      return this.#usualFor(object, versions);
    return { deployer: likely, isAssumed: false, rivals: [] };
  }

  /** Where nothing shows a deployer, a kustomization goes by its annotations, or else by `kubectl apply -k`. */
  #usualFor(object: KubeObject, versions: readonly KubeObject[]): DeployerChoice {
    const usual = this.#usual;
    const isGuess = usual.isAssumed && usual.deployer === "helm";
    if (!isGuess || !this.#evidence.kustomized?.has(keyOf(object))) return usual;
    const [deployer = "kubectl"] = versions.flatMap(mentionedDeployers);
    return { ...usual, deployer, rivals: usual.rivals.filter((each) => each !== deployer) };
  }

  #shownBy(versions: readonly KubeObject[]): Deployer | undefined {
    const isOfApplication = versions.some((each) => this.argo.isOfApplication(each));
    return firstOf(versions, recordedDeployer) ?? (isOfApplication ? "argocd" : undefined);
  }
}
