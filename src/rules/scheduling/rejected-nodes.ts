/**
 * A cache, for speed only: the nodes that rejected a pod are skipped for the next pod like it.
 * Upstream: none; a shared helper.
 */
import { idOf } from "../../model/keys.ts";
import type { Pod } from "../../model/objects.ts";
import type { Release } from "../../model/release/release.ts";
import { affinityTermsOf, classNameOf } from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import { selectedNodeOf } from "../binding/claim-step.ts";
import type { Context } from "../context.ts";
import { cacheUntilChangeTo, podsOfClaim, volumesReservedFor } from "../indexes.ts";
import type { VolumeUse } from "../pod-volumes.ts";
import { assignedNodeOf } from "./assigned-pods.ts";
import { type ChangeCounter, changesInvalidating } from "./changes.ts";
import type { FilterFailure, PodRequirements } from "./node-fit.ts";
import { requiredTermsOf } from "./placement.ts";

/** Whether the use is of a claim that no other pod has. */
function isOwnClaim({ claimId }: VolumeUse, view: View): boolean {
  return claimId !== undefined && podsOfClaim.count(view, claimId) <= 1;
}

/** All that `nodeFit` looks at, without the names that tell one replica's storage from another's. */
export function signatureOf(
  { pod, uses, delayed, affinityDomains, spreads }: PodRequirements,
  view: View,
): string {
  const { nodeSelector, tolerations } = pod.spec;
  return JSON.stringify([
    [nodeSelector, tolerations, requiredTermsOf(pod.spec)],
    affinityDomains.map((each) => [each.kind, each.topologyKey, each.signature()]),
    spreads.map(({ signature }) => signature),
    delayed.map(({ claim, storageClass }) => [
      storageClass.metadata.name,
      claim.spec,
      selectedNodeOf(claim),
      [...volumesReservedFor.ids(view, idOf(claim))],
    ]),
    uses.map((use) => {
      const { source, claimId, claim, volume, plugin, csi } = use;
      const disk = csi?.csi.volumeHandle ?? claimId;
      return [
        isOwnClaim(use, view) ? null : (claimId ?? source),
        // A disk that the pod has twice takes one slot.
        uses.findIndex((other) => (other.csi?.csi.volumeHandle ?? other.claimId) === disk),
        [Boolean(source.ephemeral), claim && !volume && classNameOf(claim)],
        [affinityTermsOf(volume), volume?.metadata.labels, plugin, csi?.csi.driver],
      ];
    }),
  ]);
}

/** The nodes that have rejected one signature. Valid until a change that could undo a failure. */
export class RejectedNodes {
  readonly #pod: Pod;
  readonly #view: View;
  readonly #release: Release;
  readonly #names = new Set<string>();
  /** Each counter's value when the first failure that depends on it was added. */
  readonly #counts = new Map<ChangeCounter, number>();
  /** The disks on the full nodes. A pod with one of them needs no slot for it there. */
  readonly #disks = new Set<string>();
  /** For each list of nodes, shortcuts over runs of rejected ones. */
  readonly #jumps = new WeakMap<readonly string[], Map<number, number>>();

  constructor(pod: Pod, { view, release }: Context) {
    this.#pod = pod;
    this.#view = view;
    this.#release = release;
  }

  has(name: string): boolean {
    return this.#names.has(name);
  }

  /** Whether the failure is of a kind that is cached. */
  add(name: string, reason: FilterFailure): boolean {
    const changes = changesInvalidating(reason);
    if (!changes) return false;
    for (const each of changes) {
      if (!this.#counts.has(each)) this.#counts.set(each, each(this.#view, this.#pod));
    }
    if (reason.kind === "attach-limit") for (const disk of reason.used) this.#disks.add(disk);
    this.#names.add(name);
    return true;
  }

  /** The first position in the list, from `from` on, whose node is not rejected; or its length. */
  skip(list: readonly string[], from: number): number {
    const isRejected = (at: number): boolean => at < list.length && this.has(list[at] as string);
    if (!isRejected(from)) return from;
    const jumps = this.#jumps.get(list) ?? new Map<number, number>();
    this.#jumps.set(list, jumps);
    const passed: number[] = [];
    let at = from;
    for (; isRejected(at); at = jumps.get(at) ?? at + 1) passed.push(at);
    for (const each of passed) jumps.set(each, at);
    return at;
  }

  isValidFor({ uses }: PodRequirements, { view, release }: Context): boolean {
    // The signature does not show it when two volumes are one disk.
    const sharesDisk = uses.some(
      (use) => use.csi && isOwnClaim(use, view) && this.#disks.has(use.csi.csi.volumeHandle),
    );
    return (
      !sharesDisk &&
      release === this.#release &&
      [...this.#counts].every(([changes, count]) => changes(view, this.#pod) === count)
    );
  }
}

const bySignature = cacheUntilChangeTo<RejectedNodes>("StorageClass");

/** A bound on memory, for a controller that runs for months. */
const MAX_SIGNATURES = 10_000;

/** Nothing is shared with a pod that is assigned a node: unlike others, it cannot block itself. */
export function rejectedNodes(requirements: PodRequirements, context: Context): RejectedNodes {
  if (assignedNodeOf(requirements.pod)) return new RejectedNodes(requirements.pod, context);
  const known = bySignature(context.view);
  const signature = signatureOf(requirements, context.view);
  let rejected = known.get(signature);
  if (!rejected?.isValidFor(requirements, context)) {
    if (known.size >= MAX_SIGNATURES) known.clear();
    known.set(signature, (rejected = new RejectedNodes(requirements.pod, context)));
  }
  return rejected;
}
