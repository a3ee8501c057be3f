import {
  describeAssumedNode,
  isTiedToHosts,
  nodeToAssume,
} from "../findings/no-node-for-volume/assumed-node.ts";
import { VirtualClock } from "../model/clock.ts";
import type { Readings } from "../model/dump.ts";
import { type Id, idOf, type Key, keyFor, keyOf } from "../model/keys.ts";
import { is, type Kind, kindOf } from "../model/kinds.ts";
import { annotationOf, isAssumed, isDeleting } from "../model/metadata.ts";
import { annotation, ASSUMED_DEFAULT } from "../model/names.ts";
import type { Claim, KubeObject, Origin } from "../model/objects.ts";
import { classNameOf } from "../model/storage.ts";
import { getByKey, type View } from "../model/view.ts";
import { controlPlane, sidecars } from "../engine/controllers/control-plane.ts";
import type { TieBreaker, Ports } from "../engine/controllers/ports.ts";
import { DryRunner } from "../engine/runners/dry-runner.ts";
import { simulatedKubelets } from "../engine/simulation/kubelet.ts";
import { simulatedProvisioners } from "../engine/simulation/provisioners.ts";
import { simulatedCsi } from "../engine/simulation/driver.ts";
import { isExplained } from "../findings/diagnose.ts";
import { claimsSaidMissing, findFailures, refusedObjects } from "../findings/evidence/find.ts";
import type { StageFailure } from "../findings/evidence/stage-failure.ts";
import type { CheckContext } from "../findings/finding.ts";
import type { RejectedObject } from "../findings/rejected/index.ts";
import type { Release } from "../model/release/release.ts";
import { admitDecoded, type Refused } from "../rules/admission/admit.ts";
import { hasAutoscaler } from "../ecosystem/autoscaling.ts";
import { isLongStuck } from "../findings/stuck.ts";
import { claimOrigin } from "../findings/origin.ts";
import { MemoryStore } from "../engine/store/memory.ts";
import { StoreError } from "../engine/store/store.ts";
import { Assumptions, CHECK_HINT } from "../engine/simulation/assumptions.ts";
import { Checkpoint } from "../engine/simulation/checkpoint.ts";
import { assumeMissingObjects } from "../engine/simulation/assumer.ts";
import type { Diagnostics, SimulationState } from "../engine/simulation/state.ts";
import type { InputFacts } from "../rules/context.ts";
import { inputFactsOf } from "./input/input-facts.ts";
import { Operators } from "./operators/operators.ts";
import type { CoverageOf } from "./input/state.ts";
import { MAX_NEAR_VOLUMES, nearVolumes } from "../findings/reasons/volumes.ts";

/** Lets a test decide what Kubernetes leaves to chance: its picks, and the order of its controllers' work. */
export interface Steering extends TieBreaker {
  postpones(controller: string, kind: Kind, id: Id, context: CheckContext): boolean;
  /** Runs the controllers. They must finish only at `settle`. An unsteered plan runs none at `write`. */
  run(
    runner: Pick<DryRunner, "settle" | "requeue">,
    at: "write" | "react" | "settle",
  ): Promise<void>;
}

export interface SimulationOptions {
  readonly steering?: Steering;
  readonly state: readonly KubeObject[];
  /** The previous and the new ones. */
  readonly manifests: readonly KubeObject[];
  readonly release: Release;
  readonly nowMs: number;
  readonly readings: Readings;
  readonly coverage: CoverageOf;
  readonly hasDrivers: boolean;
  readonly isAutoscaled: boolean;
  readonly isRedacted: boolean;
  readonly isWholeCluster: boolean;
}

class RefusedError extends StoreError {
  readonly verdict: Refused;

  constructor(verdict: Refused) {
    super("Refused", verdict.message);
    this.verdict = verdict;
  }
}

/** A cluster in memory, with its controllers, on which a change can be tried. */
export class SimulatedCluster implements SimulationState {
  readonly store: MemoryStore;
  /** The store again, so that the cluster can be passed to a rule. */
  readonly view: View;
  readonly input: InputFacts;
  readonly clock: VirtualClock;
  readonly hasDrivers: boolean;
  /** The state is a dump, so manifests must be redacted before they are compared with it. */
  readonly isRedacted: boolean;
  readonly hasState: boolean;
  readonly assumptions: Assumptions;
  readonly operators: Operators;
  readonly loaded: Checkpoint;
  beforeChange: Checkpoint;
  release: Release;
  /** What the API server would not let controllers create. */
  readonly rejected = new Map<Key, RejectedObject>();
  /** The claims that were given the default class. */
  readonly defaultedClaims = new Set<Key>();
  /** What controllers have created, unless a manifest has been applied to it since. */
  readonly simulated = new Set<Key>();
  readonly madeUpNames = new Set<string>([ASSUMED_DEFAULT, annotation.assumed]);
  readonly diagnostics: Diagnostics = {
    definedBy: (claim) => claimOrigin(this.store, claim, "").object,
    nearVolumesOfClass: (claim) =>
      nearVolumes(claim, this, MAX_NEAR_VOLUMES)
        .filter(({ mismatches }) => !mismatches.includes("class"))
        .map(({ volume }) => volume),
    isLongStuck: (object) => isLongStuck(object, this.#options.nowMs),
    isExplained: (object) => isExplained(object, this.checkContext()),
    isTiedToHosts: (needs) => isTiedToHosts(needs, this),
    nodeToAssume: (needs) => nodeToAssume(needs, this),
    describeAssumedNode: (node) => describeAssumedNode(node, this.madeUpNames),
  };
  readonly #options: SimulationOptions;
  readonly #leftStuck = new Set<Key>();
  readonly #failures: readonly StageFailure[];
  #runner: DryRunner;
  #isAutoscaled: boolean | undefined;

  constructor(options: SimulationOptions) {
    const { state, nowMs, coverage } = options;
    this.#options = options;
    this.release = options.release;
    this.hasDrivers = options.hasDrivers;
    this.isRedacted = options.isRedacted;
    this.assumptions = new Assumptions(options.isWholeCluster);
    this.clock = new VirtualClock(nowMs + 1000);
    this.store = new MemoryStore({
      clock: this.clock,
      coverage,
      admit: (each) => this.#admit(each),
    });
    this.view = this.store;
    this.input = inputFactsOf(options, this.store);
    for (const object of state) {
      this.store.load(object);
      if (isLongStuck(object, nowMs)) this.#leftStuck.add(keyOf(object));
    }
    const asRead = { view: this.store, release: this.release, nowMs };
    for (const id of claimsSaidMissing(asRead)) this.store.noteAbsent("PersistentVolumeClaim", id);
    this.#failures = findFailures(asRead);
    const refused = refusedObjects(asRead, () => options.isAutoscaled || hasAutoscaler(this.store));
    for (const object of [...this.#failures.map((each) => each.object), ...refused])
      this.#leftStuck.add(keyOf(object));
    this.loaded = new Checkpoint(this.store);
    this.beforeChange = this.loaded;
    this.store.watch(({ kind, id, before, after }) => {
      if (before && (!after || isDeleting(after) !== isDeleting(before)))
        this.#leftStuck.delete(keyFor(kind, id));
      const madeUp = after && annotationOf(after, annotation.assumed);
      if (madeUp) this.madeUpNames.add(madeUp);
    });
    this.hasState = options.state.length > 0;
    this.operators = new Operators(this);
    this.#runner = this.#newRunner();
  }

  /** A context caches results, so get a new one whenever the cluster has changed. */
  checkContext(): CheckContext {
    const { nowMs, hasDrivers, release, readings } = this.#options;
    return {
      view: this.store,
      input: this.input,
      release: this.release,
      upgradedFrom: release === this.release ? undefined : release,
      nowMs,
      hasDrivers,
      stored: (kind, id) => this.loaded.get(kind, id),
      originOf: (object) => this.originOf(object),
      isLeftStuck: (object) => this.isLeftStuck(object),
      isAutoscaled: () => this.isAutoscaled(),
      failures: this.#failures,
      readings,
    };
  }

  isLeftStuck(object: KubeObject): boolean {
    return this.#leftStuck.size > 0 && this.#leftStuck.has(keyOf(object));
  }

  isAutoscaled(): boolean {
    return (this.#isAutoscaled ??= this.#options.isAutoscaled || hasAutoscaler(this.store));
  }

  originOf(object: KubeObject): Origin {
    if (this.simulated.has(keyOf(object))) return "simulated";
    if (isAssumed(object)) return "assumed";
    return this.loaded.get(kindOf(object), idOf(object)) ? "stored" : "applied";
  }

  /** Runs the controllers, and assumes what they cannot know, until nothing changes. */
  async settle(): Promise<void> {
    do await this.#run("settle");
    while (
      (await this.operators.reconcile()) ||
      (await assumeMissingObjects(this)) ||
      this.operators.assumeConsumers() ||
      this.#unstickExplained()
    );
  }

  /** Assumes nothing, because the change may still apply what is missing. */
  runControllers(): Promise<void> {
    return this.#run("react");
  }

  /** A real cluster's controllers may act between two writes of a change. */
  afterWrite(): Promise<void> | undefined {
    return this.#options.steering?.run(this.#runner, "write");
  }

  addToState(object: KubeObject): void {
    this.store.load(object);
    this.loaded.backdate(object);
    this.beforeChange.backdate(object);
  }

  /** Whatever happens from now on counts as a result of the change. */
  beginChange(): void {
    this.beforeChange = new Checkpoint(this.store);
    this.operators.beginChange();
  }

  /** Records that admission refused what a controller made for `owner`. */
  noteRejected(owner: KubeObject, object: KubeObject, error: unknown): void {
    const key = is("Pod", object) ? `pods of ${keyOf(owner)}` : keyOf(object);
    if (error instanceof RefusedError)
      this.rejected.set(key, { object, owner, verdict: error.verdict });
  }

  /** A claim has asked for more space, which a class that the input lacks is taken to allow. */
  noteExpansion(claim: Claim): void {
    const name = classNameOf(claim);
    const storageClass = this.store.get("StorageClass", name);
    if (storageClass && !isAssumed(storageClass)) return;
    const which = name === ASSUMED_DEFAULT ? "the default class" : `the class "${name}"`;
    const message = `${which} allows volume expansion (${CHECK_HINT})`;
    this.assumptions.add("class-expands", message, keyOf(claim));
  }

  /** Lets the controllers work on a stuck object again, as the change may have fixed its cause. */
  unstick(object: KubeObject): void {
    if (this.#leftStuck.delete(keyOf(object))) this.#runner.requeue(kindOf(object), idOf(object));
  }

  stuckObjects(): KubeObject[] {
    return [...this.#leftStuck].flatMap((key) => getByKey(this.store, key) ?? []);
  }

  switchRelease(release: Release): void {
    this.#runner.stop();
    this.release = release;
    this.#runner = this.#newRunner();
  }

  #run(at: "react" | "settle"): Promise<void> {
    return this.#options.steering?.run(this.#runner, at) ?? this.#runner.settle();
  }

  /** If a rule says why an object is stuck, that rule already blocks it until the cause is fixed. */
  #unstickExplained(): boolean {
    const context = this.checkContext();
    const explained = this.stuckObjects().filter((object) => isExplained(object, context));
    for (const object of explained) this.unstick(object);
    return explained.length > 0;
  }

  #admit(object: KubeObject): KubeObject {
    const key = keyOf(object);
    this.simulated.add(key);
    if (!is("PersistentVolumeClaim", object) && !is("Pod", object)) return object;
    const verdict = admitDecoded(object, undefined, this);
    if (verdict.kind === "refused") throw new RefusedError(verdict);
    if (verdict.defaultedClass !== undefined) this.defaultedClaims.add(key);
    this.rejected.delete(key);
    return verdict.object;
  }

  #isSkipped(kind: Kind, id: Id): boolean {
    if (this.#leftStuck.size > 0 && this.#leftStuck.has(keyFor(kind, id))) return true;
    const claim = kind === "PersistentVolumeClaim" ? this.store.get(kind, id) : undefined;
    return claim !== undefined && isAssumed(claim);
  }

  #newRunner(): DryRunner {
    const { hasDrivers, steering } = this.#options;
    const ports: Ports = {
      store: this.store,
      release: this.release,
      clock: this.clock,
      csi: simulatedCsi(() => this.clock.nowMs()),
      simulation: {
        hasKubelets: hasDrivers,
        tieBreaker: steering,
        input: this.input,
        before: (kind, id) => this.beforeChange.get(kind, id),
        stored: (kind, id) => this.loaded.get(kind, id),
      },
      onRefused: (owner, object, error) => this.noteRejected(owner, object, error),
    };
    const extra = hasDrivers
      ? {
          drivers: [...sidecars(ports), ...simulatedProvisioners(ports)],
          kubelets: simulatedKubelets(ports),
        }
      : {};
    return new DryRunner(this.store, controlPlane(ports, extra), {
      isHeld: (kind, id, controller) =>
        this.#isSkipped(kind, id) ||
        steering?.postpones(controller, kind, id, this.checkContext()) === true,
    });
  }
}
