import * as v from "valibot";
import { sha256 } from "../../model/digest.ts";
import { isMap } from "../../model/json.ts";
import type {
  Claim,
  ClaimSpec,
  Metadata,
  OwnerReference,
  PodSpec,
  StatefulSet,
} from "../../model/objects.ts";
import type { ClaimTemplate } from "../../rules/workloads/stateful-set.ts";
import type { Blocker } from "../journalled/blocker.ts";
import { JournalFormat, type Stored } from "../journalled/journal.ts";
import { workloadShape } from "../journalled/workloads.ts";
import { type MoveTarget, requestShape, targetShape, targetWord } from "./request.ts";

const FORMAT_VERSION = 1;

function mapOf<T>() {
  return v.custom<T>(isMap);
}

const claimShape = v.strictObject({
  namespace: v.string(),
  name: v.string(),
  spec: mapOf<ClaimSpec>(),
});

const copyShape = v.strictObject({
  /** The copy pods' spec, without their volumes. */
  pod: mapOf<PodSpec>(),
  /** No node reaches both volumes, so each gets a pod. */
  isRelayed: v.boolean(),
  /** The new claim is bound only once a pod uses it. */
  waitsForPod: v.boolean(),
  /** Where a class that binds at once is asked to provision. */
  selectedNode: v.optional(v.string()),
  /** No volume of the class was free at the start, so a new one is expected. */
  isProvisioned: v.boolean(),
  /** The least that a claim may request in the namespace. */
  leastRequest: v.string(),
  newVolume: v.optional(v.string()),
  /** A copy pod may have run. */
  hasStarted: v.boolean(),
  failure: v.optional(mapOf<Blocker>()),
  isVerified: v.optional(v.boolean()),
  /** The user's claim has been bound to the new volume, so a pod may have written to it. */
  mayBeUsed: v.optional(v.boolean()),
});

const claimMoveShape = v.strictObject({
  /** `keep` is a claim of a StatefulSet that needs only its owner replaced. */
  way: v.picklist(["grow", "rename", "copy", "keep"]),
  uid: v.string(),
  volume: v.string(),
  /** The claim's manifest names its volume. */
  isPinned: v.boolean(),
  before: claimShape,
  after: claimShape,
  /** What carries over to the next claim. It is recorded again just before a claim is deleted. */
  metadata: mapOf<Partial<Metadata>>(),
  /** The reference to the StatefulSet that is moved. It is left out until the new set exists. */
  owner: v.optional(mapOf<OwnerReference>()),
  copy: v.optional(copyShape),
});

const journalShape = v.strictObject({
  formatVersion: v.literal(FORMAT_VERSION),
  target: targetShape,
  request: requestShape,
  /**
   * `preparing` leads to `switching`, `moved` and `committing`; any of the first three to
   * `reverting`. No state is ever entered twice, which is what makes a slower run's writes harmless.
   */
  state: v.picklist(["preparing", "switching", "moved", "committing", "reverting"]),
  claims: v.array(claimMoveShape),
  /** Those that may have been scaled down. Each carries its own number of replicas. */
  workloads: v.array(workloadShape),
  template: v.optional(
    v.strictObject({ before: mapOf<ClaimTemplate>(), after: mapOf<ClaimTemplate>() }),
  ),
  /** The StatefulSet, from just before it is deleted until the move has finished. */
  savedSet: v.optional(mapOf<StatefulSet>()),
  /** Why `apply` itself turned back. */
  failures: v.optional(v.array(mapOf<Blocker>())),
});

export type JournalData = Readonly<v.InferOutput<typeof journalShape>>;
export type ClaimMove = Readonly<v.InferOutput<typeof claimMoveShape>>;
export type ClaimForm = v.InferOutput<typeof claimShape>;
export type Copy = Readonly<v.InferOutput<typeof copyShape>>;

/** All that any machine needs to finish or undo the move of one claim or StatefulSet. */
export type Journal = Stored<JournalData>;

/** A journal that has not been written yet. */
export type Draft = Omit<JournalData, "formatVersion">;

const MAX_NAME = 253;

export function journalName(target: MoveTarget): string {
  const name = targetWord(target).replaceAll("/", ".");
  return name.length <= MAX_NAME ? name : sha256(name);
}

export const journals = new JournalFormat<JournalData>({
  version: FORMAT_VERSION,
  shape: journalShape,
  label: ["stowage.dev/move", "journal"],
  noun: "move",
  namesIn: ({ target }) => [journalName(target)],
});

/** A move's mark, on whatever it has changed. A draft has a placeholder. */
export function markOf(journal: Draft | Journal): string {
  return ("stored" in journal && journal.stored.metadata.uid) || "planned";
}

export function isReplaced({ way }: ClaimMove): boolean {
  return way === "copy" || way === "rename";
}

/** A claim that only grows is at risk only if its owner is deleted. */
export function needsRetain(move: ClaimMove): boolean {
  return isReplaced(move) || move.owner !== undefined;
}

export function isRenamed({ before, after }: ClaimMove): boolean {
  return before.name !== after.name || before.namespace !== after.namespace;
}

export function asClaim({ spec, ...name }: ClaimForm, metadata: Partial<Metadata> = {}): Claim {
  return {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { ...metadata, ...name },
    spec,
  };
}

export function namespacesOfMove({ target, claims }: Draft): string[] {
  return [...new Set([target.namespace, ...claims.map(({ after }) => after.namespace)])];
}
