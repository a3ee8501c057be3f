import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { memoised } from "../../model/memoised.ts";
import { is, kindOf } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import { removals } from "../../findings/data-deleted/removals.ts";
import {
  applyMethod,
  becameHook,
  deletedAfterApply,
  type Deployer,
  pruneResult,
  preventsPruning,
} from "../../ecosystem/deployers/deployers.ts";
import type { ObjectDeployers } from "../../ecosystem/deployers/object-deployers.ts";
import type { Forcing } from "../../ecosystem/deployers/rules.ts";
import { createsNamespace, forcingOf, appOf } from "../../ecosystem/apps/index.ts";
import { isPending } from "../../rules/indexes.ts";
import { podsOfOwner } from "../../rules/workloads/owners.ts";
import { Applier } from "./applier.ts";
import { Cascade } from "../cascade/cascade.ts";
import { isLeftToApp, previousAppOf, prune, racingAppOf } from "../cascade/pruning.ts";
import { HelmCommand } from "./helm-command.ts";
import type { PlanSettings } from "../options.ts";
import { impliedPrevious } from "../input/implied-previous.ts";
import { decodeManifest, type PlanObjects } from "../input/inputs.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { labelledClaims } from "./label-tracking.ts";
import { Remover, volumesLast } from "../remover.ts";

function hasPendingPod(object: KubeObject, { store }: SimulatedCluster): boolean {
  return [object, ...podsOfOwner(store, keyOf(object))].some(
    (each) => is("Pod", each) && isPending(each),
  );
}

/** One run of the deployers: they apply the manifests, and then prune what those no longer hold. */
export class DeployerRun {
  readonly #cluster: SimulatedCluster;
  readonly #deployers: ObjectDeployers;
  readonly #settings: PlanSettings;
  readonly #helm: HelmCommand;
  readonly applier: Applier;
  readonly remover: Remover;
  readonly cascade: Cascade;
  readonly #previous: ReadonlyMap<Key, RawObject>;
  readonly #next: ReadonlyMap<Key, RawObject>;
  readonly #unchanged: ReadonlySet<Key>;
  readonly #chosen = new Map<RawObject, Deployer>();
  /** What the deployer leaves in the cluster though the manifests have dropped it, and why. */
  readonly kept = new Map<Key, string>();

  constructor(
    cluster: SimulatedCluster,
    deployers: ObjectDeployers,
    { byKey, rendered, unchanged }: Pick<PlanObjects, "byKey" | "rendered" | "unchanged">,
    settings: PlanSettings = {},
  ) {
    this.#cluster = cluster;
    this.#deployers = deployers;
    this.applier = new Applier(cluster);
    this.remover = new Remover(cluster);
    this.#previous = byKey.previous;
    this.#next = byKey.apply;
    this.#unchanged = unchanged;
    this.#settings = settings;
    this.#helm = new HelmCommand(cluster.loaded, deployers, this.#previous, settings);
    this.cascade = new Cascade(cluster, this.remover, {
      previous: this.#previous,
      next: this.#next,
      rendered,
      argo: deployers.argo,
    });
  }

  /** `isSetup`: the run only builds the cluster before the change, so nothing in it is new. */
  async run(manifests: readonly RawObject[], { isSetup = false } = {}): Promise<void> {
    const { applier } = this;
    const isUpgrade = this.#previous.size > 0 || manifests.some((each) => applier.storedFor(each));
    const applied: RawObject[] = [];
    const waiting: RawObject[] = [];
    const retried: RawObject[] = [];
    for (const manifest of manifests) {
      if (this.#unchanged.has(keyOf(manifest))) continue;
      let result = await this.#apply(manifest, isUpgrade);
      // The release may have been upgraded since its install, which made the hooks of an upgrade.
      if (isSetup && result === "skipped" && !is("Job", manifest) && !is("Pod", manifest))
        result = await this.#apply(manifest, true);
      if (result === "applied") applied.push(manifest);
      if (result === "waits") waiting.push(manifest);
      if (result === "retries") retried.push(manifest);
    }
    if (!isSetup) await this.cascade.followChanges();
    await this.#prune(manifests);
    await this.#pruneByLabel();
    await this.cascade.settle();
    for (const manifest of new Set([...waiting, ...this.cascade.context.stillWanted, ...retried])) {
      await this.#createNamespace(manifest);
      if (!applier.storedFor(manifest)) await applier.commit(manifest, applier.dryRun(manifest));
      else if (retried.includes(manifest)) await this.#apply(manifest, isUpgrade, true);
    }
    await this.#deleteFinishedHooks(applied);
    await this.#cluster.settle();
  }

  #deployerOf(manifest: RawObject): Deployer {
    return memoised(this.#chosen, manifest, () => this.#deployers.of(decodeManifest(manifest)));
  }

  /** The change may have deleted it. */
  async #createNamespace(manifest: RawObject): Promise<void> {
    const { namespace: name } = manifest.metadata;
    const named = appOf(decodeManifest(manifest));
    const app = named && this.#next.get(keyOf(named));
    const isGone =
      name !== undefined && this.#cluster.store.presence("Namespace", name) === "absent";
    if (!isGone || !app || !createsNamespace(app)) return;
    const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
    await this.applier.commit(namespace, this.applier.dryRun(namespace));
  }

  #forcingOf(manifest: RawObject, stored: KubeObject): Forcing {
    const { force, forceReplace } = this.#settings;
    if (forceReplace) return { force: "--force-replace", replace: "--force-replace" };
    const name = appOf(decodeManifest(manifest)) ?? appOf(stored);
    const app =
      name && (this.#next.get(keyOf(name)) ?? getByKey(this.#cluster.loaded, keyOf(name)));
    return { ...(app && forcingOf(app)), ...(force && { force: "--force" }) };
  }

  /**
   * `waits`: the old object is being deleted, and the new one cannot be created until it has gone.
   * `retries`: the update is refused, but the old object's app may yet delete it.
   */
  async #apply(
    manifest: RawObject,
    isUpgrade: boolean,
    isRetry = false,
  ): Promise<"applied" | "skipped" | "waits" | "retries"> {
    const { applier, remover } = this;
    const stored = applier.storedFor(manifest);
    const deployer = this.#deployerOf(manifest);
    const how = applyMethod(
      deployer,
      decodeManifest(manifest),
      stored,
      isUpgrade,
      stored && this.#forcingOf(manifest, stored),
    );
    if (how.kind === "skip") return "skipped";
    const last = this.#previous.get(keyOf(manifest)) ?? impliedPrevious(deployer, manifest, stored);
    const previous = how.kind === "replace" ? "replace" : last;
    const refusal = stored && this.#helm.refusalOf(decodeManifest(applier.comparable(manifest)));
    let verdict = refusal ?? applier.dryRun(manifest, previous);
    const isInvalid =
      verdict.kind === "refused" &&
      verdict.problems.some(({ reason }) => reason === "immutable" || reason === "invalid");
    if (stored && (how.kind === "recreate" || (how.kind === "recreate-if-refused" && isInvalid))) {
      await remover.remove(stored, removals.replaced(stored, how));
      await this.#cluster.runControllers();
      if (applier.storedFor(manifest)) return "waits";
      verdict = applier.dryRun(manifest);
    } else if (stored && isInvalid && !isRetry && previousAppOf(stored, this.cascade.context))
      return "retries";
    await applier.commit(manifest, verdict);
    await this.#cluster.afterWrite();
    return "applied";
  }

  async #prune(manifests: readonly RawObject[]): Promise<void> {
    if (this.#previous.size === 0) return;
    const current = new Set(
      manifests
        .filter((each) => preventsPruning(this.#deployerOf(each), decodeManifest(each)))
        .map(keyOf),
    );
    const { context } = this.cascade;
    const dropped = [...this.#previous.values()].filter((each) =>
      current.has(keyOf(each)) ? racingAppOf(each, context) : !isLeftToApp(each, context),
    );
    for (const previous of dropped.sort(volumesLast)) {
      const stored =
        previous.metadata.name && this.#cluster.store.get(kindOf(previous), idOf(previous));
      if (!stored || isAssumed(stored)) continue;
      const { deployer, isAssumed: isGuess } = this.#deployers.choiceFor(decodeManifest(previous));
      const isMoved = current.has(keyOf(previous));
      const hook = !isMoved && this.#next.get(keyOf(previous));
      // What moves to another app may be pruned before its new manifest, with any new mark, is applied.
      const live = (isMoved && getByKey(this.#cluster.beforeChange, keyOf(stored))) || stored;
      const result = pruneResult(deployer, decodeManifest(previous), live);
      if (result.kind === "kept") this.kept.set(keyOf(stored), result.because);
      else {
        const removal = hook
          ? removals.becameHook(stored, becameHook(deployer, decodeManifest(hook)))
          : removals.pruned(stored, deployer, result.ignoredMark, isGuess);
        await prune(stored, removal, context);
      }
    }
  }

  async #pruneByLabel(): Promise<void> {
    const claims = labelledClaims(this.#previous.values(), this.#cluster, this.#deployers);
    for (const { claim, set, label, isPruned } of claims)
      if (isPruned) await this.remover.remove(claim, removals.trackedByLabel(claim, set, label));
  }

  async #deleteFinishedHooks(applied: readonly RawObject[]): Promise<void> {
    for (const manifest of applied) {
      const cause = deletedAfterApply(this.#deployerOf(manifest), decodeManifest(manifest));
      const stored = cause && this.applier.storedFor(manifest);
      // A hook that is stuck has not succeeded, so it stays.
      if (cause && stored && !hasPendingPod(stored, this.#cluster))
        await this.remover.remove(stored, removals.finishedHook(stored, cause));
    }
  }
}
