import { setTimeout as sleep } from "node:timers/promises";
import { releasedVolumeIndex } from "../../../findings/reasons/volumes.ts";
import type { KubeObject } from "../../../model/objects.ts";
import { redact } from "../../../model/redaction/redact.ts";
import type { View } from "../../../model/view.ts";
import type { Release } from "../../../model/release/release.ts";
import { volumesOfDisk } from "../../../rules/attaching.ts";
import { hasAutoscaler } from "../../../ecosystem/autoscaling.ts";
import { freeVolumeIndex } from "../../../rules/binding/volume-index.ts";
import { csiNodesWith, nodesLabelled } from "../../../rules/nodes.ts";
import { dependentsOf, podsOfOwner } from "../../../rules/workloads/owners.ts";
import { ApiStore } from "../../../engine/store/api-store.ts";
import type { Log } from "../shared/log.ts";
import { type ModelledKind, modelledKinds } from "../../../model/kinds.ts";
import type { Context } from "../../../rules/context.ts";
import { unboundOfClass } from "./affected.ts";
import { claimUsersOnNode } from "./nodes.ts";
import { claimsOfPrefix, type MissingReference } from "./subset.ts";
import * as indexes from "../../../rules/indexes.ts";

const AUTOSCALER_CACHE_MS = 60_000;
const REFRESH_WAIT_MS = 500;
const MAX_REFRESHED = 8;

/** Events and capacities change often, and the plan can do without them. */
export const watchedKinds: readonly ModelledKind[] = modelledKinds.filter(
  (kind) => kind !== "Event" && kind !== "CSIStorageCapacity",
);

/** The caches, and what the plan needs besides. */
export interface WebhookContext extends Context {
  readonly featureGates: Readonly<Record<string, boolean>>;
  isAutoscaled(): boolean;
  /** Reads from the API server objects that the caches may not have yet. */
  refresh(missing: readonly MissingReference[]): Promise<void>;
}

/** Holds what a dump would, so that no environment or password can reach a finding. */
export class RedactedStore extends ApiStore {
  override load<T extends KubeObject>(object: T): void {
    super.load(redact(object));
  }
}

/** An index is built on first use, which would slow down the first request. */
function buildIndexes(view: View): void {
  const all = [
    indexes.podsOfClaim,
    indexes.claimsNaming,
    indexes.volumesReservedFor,
    indexes.attachmentsOfVolume,
    indexes.attachmentsOnNode,
    csiNodesWith,
    nodesLabelled,
    podsOfOwner,
    dependentsOf,
    freeVolumeIndex,
    releasedVolumeIndex,
    indexes.claimsIn,
    claimsOfPrefix,
    unboundOfClass,
    claimUsersOnNode,
    volumesOfDisk,
  ];
  for (const find of all) find(view, "\0");
}

export function webhookContextOf(
  store: View & Pick<ApiStore, "refresh">,
  release: Release,
  featureGates: WebhookContext["featureGates"],
  log: Log,
): WebhookContext {
  buildIndexes(store);
  let seen = { isAutoscaled: hasAutoscaler(store), atMs: Date.now() };
  return {
    view: store,
    release,
    featureGates,
    isAutoscaled() {
      if (Date.now() - seen.atMs > AUTOSCALER_CACHE_MS) {
        seen = { isAutoscaled: hasAutoscaler(store), atMs: Date.now() };
      }
      return seen.isAutoscaled;
    },
    async refresh(missing) {
      const byKey = new Map(missing.map((reference) => [reference.join(), reference]));
      const reads = [...byKey.values()].slice(0, MAX_REFRESHED).map(([kind, id]) =>
        store.refresh(kind, id).catch((error: unknown) => {
          log.warn({ kind, error }, "cannot refresh; using the cache");
        }),
      );
      await Promise.race([Promise.all(reads), sleep(REFRESH_WAIT_MS, undefined, { ref: false })]);
    },
  };
}
