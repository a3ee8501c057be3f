import type { Key } from "../model/keys.ts";
import type { Pod } from "../model/objects.ts";
import type { AbandonedData } from "../findings/data-abandoned/find.ts";
import type { StrandedClaim } from "../findings/data-abandoned/by-release.ts";
import type { DeletedClaim } from "../findings/data-deleted/index.ts";
import type { Applier } from "./deploy/applier.ts";
import type { Checkpoint } from "../engine/simulation/checkpoint.ts";
import type { SimulatedCluster } from "./cluster.ts";
import type { Remover } from "./remover.ts";
import type { DeletedOnApply } from "./deploy/stale-uids.ts";
import type { Change } from "./report.ts";
import type { ObjectDeployers } from "../ecosystem/deployers/object-deployers.ts";

/** What the change did, beyond what the store shows. */
export interface ChangeRecord {
  readonly cluster: SimulatedCluster;
  readonly deployers: ObjectDeployers;
  /** The store that the list of changes starts from. */
  readonly base: Checkpoint;
  readonly applier: Applier;
  readonly remover: Remover;
  readonly deletedClaims: readonly DeletedClaim[];
  readonly deletedOnApply: DeletedOnApply;
  readonly leftBehind: AbandonedData;
  /** Claims that a release no longer finds when it is installed again. */
  readonly stranded: readonly StrandedClaim[];
  /** The pods that a drain took from their nodes, as they were. */
  readonly evicted: readonly Pod[];
  /** What the deployer did not prune, and why. */
  readonly kept: ReadonlyMap<Key, string>;
}

/** A line in the list of changes. It is about the object being compared, unless it names another. */
export type ChangeEntry = Omit<Change, "object"> & { readonly object?: Key };
