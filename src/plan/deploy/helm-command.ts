// Decides which objects the helm command applies, and so where its refusals count.
import { isFromHelmRelease } from "../../ecosystem/deployers/detect.ts";
import { isHelmHook } from "../../ecosystem/deployers/helm.ts";
import {
  conflictRefusal,
  type ReleaseId,
  isFromChart,
  ownershipRefusal,
  releaseByLabel,
  releaseOf,
} from "../../ecosystem/deployers/helm-refusals.ts";
import type { ObjectDeployers } from "../../ecosystem/deployers/object-deployers.ts";
import type { Checkpoint } from "../../engine/simulation/checkpoint.ts";
import { type Key, keyOf } from "../../model/keys.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { getByKey } from "../../model/view.ts";
import type { Refused } from "../../rules/admission/admit.ts";
import type { PlanSettings } from "../options.ts";

export class HelmCommand {
  readonly #state: Checkpoint;
  readonly #deployers: ObjectDeployers;
  readonly #previous: ReadonlyMap<Key, RawObject>;
  readonly #settings: PlanSettings;
  /** The one release to which the previous manifests belong, if the state shows that. */
  readonly #release: ReleaseId | undefined;

  constructor(
    state: Checkpoint,
    deployers: ObjectDeployers,
    previous: ReadonlyMap<Key, RawObject>,
    settings: PlanSettings,
  ) {
    this.#state = state;
    this.#deployers = deployers;
    this.#previous = previous;
    this.#settings = settings;
    const releases = [...previous.keys()]
      .flatMap((key) => getByKey(state, key) ?? [])
      .map(releaseOf)
      .filter(({ name }) => name !== undefined);
    const names = new Set(releases.map(({ name, namespace }) => `${namespace}/${name}`));
    this.#release = names.size === 1 ? releases[0] : undefined;
  }

  /** `applied` must hide what the state hides. */
  refusalOf(applied: KubeObject): Refused | undefined {
    const stored = getByKey(this.#state, keyOf(applied));
    if (!stored || isHelmHook(applied) || !this.#applies(applied, stored)) return undefined;
    const { takeOwnership, forceConflicts } = this.#settings;
    const isNew = !this.#previous.has(keyOf(applied));
    const release = this.#release ?? releaseByLabel(applied, stored);
    const unowned = isNew && !takeOwnership ? ownershipRefusal(stored, release) : undefined;
    return unowned ?? (forceConflicts ? undefined : conflictRefusal(stored, applied));
  }

  /** The stored object may be another deployer's, so the rest of the change has to show Helm. */
  #applies(applied: KubeObject, stored: KubeObject): boolean {
    const { deployer } = this.#settings;
    if (isFromHelmRelease(applied) || (!deployer && isFromHelmRelease(stored))) return false;
    if (deployer) return deployer === "helm";
    const isOfRelease = this.#release !== undefined || isFromChart(applied);
    const choice = this.#deployers.choiceFor(applied);
    const isHelms = choice.deployer === "helm" && releaseOf(stored).name !== undefined;
    return isHelms || (isOfRelease && this.#deployers.isOnly("helm"));
  }
}
