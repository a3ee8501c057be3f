import type { Clock } from "../../model/clock.ts";
import type { Key } from "../../model/keys.ts";
import type { Claim, KubeObject, Node, Origin, Volume } from "../../model/objects.ts";
import type { Context } from "../../rules/context.ts";
import type { PodRequirements } from "../../rules/scheduling/node-fit.ts";
import type { MemoryStore } from "../store/memory.ts";
import type { Assumptions } from "./assumptions.ts";
import type { Checkpoint } from "./checkpoint.ts";

/** What findings/ can tell about a cluster. The plan passes it in, as the engine may not import it. */
export interface Diagnostics {
  /** The object whose manifest or template defines the claim. */
  definedBy(claim: Claim): Key;
  /** The volumes of the claim's class that come nearest to fitting it. */
  nearVolumesOfClass(claim: Claim): Volume[];
  isLongStuck(object: KubeObject): boolean;
  /** Whether a rule says why the object is stuck. */
  isExplained(object: KubeObject): boolean;
  /** Whether the pod can run only on certain hosts, which no autoscaler would bring back. */
  isTiedToHosts(needs: PodRequirements): boolean;
  /** A node that would suit the pod, if one can exist. */
  nodeToAssume(needs: PodRequirements): Node | undefined;
  describeAssumedNode(node: Node): string;
}

/** A simulated cluster, as the code that makes assumptions about it sees it. */
export interface SimulationState extends Context {
  readonly store: MemoryStore;
  readonly clock: Clock;
  readonly hasDrivers: boolean;
  readonly assumptions: Assumptions;
  readonly diagnostics: Diagnostics;
  /** The store as it was loaded from the state. */
  readonly loaded: Checkpoint;
  /** The store just before the change. */
  readonly beforeChange: Checkpoint;

  originOf(object: KubeObject): Origin;
  /** Whether it has been stuck for a long time with no known cause, so no controller may touch it. */
  isLeftStuck(object: KubeObject): boolean;
  isAutoscaled(): boolean;
  /** Adds an object that the state lacks, but that other objects show to exist. */
  addToState(object: KubeObject): void;
}
