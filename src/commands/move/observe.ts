import { isDeleting } from "../../model/metadata.ts";
import type { Claim, StatefulSet, Volume } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { ignoreStatus } from "../../io/api/errors.ts";
import { mapLimited, PARALLEL_REQUESTS } from "../../io/api/parallel.ts";
import type { Reader } from "../../io/api/reader.ts";
import { resourceOf } from "../../io/api/resources.ts";
import type { Blocker } from "../journalled/blocker.ts";
import { allUsageBlockers } from "../journalled/checks.ts";
import { cachedLists, viewOf } from "../journalled/list-cache.ts";
import { getWorkload, type Scalable, workloadNamedBy } from "../journalled/workloads.ts";
import { idOfForm } from "./claims.ts";
import {
  type ClaimForm,
  type ClaimMove,
  type Journal,
  journals,
  namespacesOfMove,
} from "./journal.ts";
import type { MoveTarget } from "./request.ts";

/** What the cluster held while the journal was as given. */
export interface ObservedMove {
  readonly journal: Journal;
  /** The move's volumes, and the claims and pods of its namespaces. */
  readonly view: View;
  readonly workloads: readonly Scalable[];
  readonly set: StatefulSet | undefined;
  /** By volume, for those that are about to be copied. */
  readonly attachments: ReadonlyMap<string, readonly Blocker[]>;
  /** The uids of workloads that owned a claim which is now missing, and that have gone too. */
  readonly goneOwners: ReadonlySet<string | undefined>;
}

export function claimAt(
  view: View,
  form: Pick<ClaimForm, "namespace" | "name">,
): Claim | undefined {
  return view.get("PersistentVolumeClaim", idOfForm(form));
}

export function oldVolumeOf(
  { view }: Pick<ObservedMove, "view">,
  move: ClaimMove,
): Volume | undefined {
  return view.get("PersistentVolume", move.volume);
}

export function newVolumeOf({ view }: ObservedMove, { copy }: ClaimMove): Volume | undefined {
  return view.get("PersistentVolume", copy?.newVolume ?? "");
}

export async function readSet(
  reader: Reader,
  target: MoveTarget,
): Promise<StatefulSet | undefined> {
  return target.kind === "StatefulSet" ? reader.get(resourceOf(target.kind), target) : undefined;
}

async function readAttachments(
  reader: Reader,
  { state, claims }: Journal,
  view: View,
): Promise<ObservedMove["attachments"]> {
  const lists = cachedLists(reader);
  const found = new Map<string, Blocker[]>();
  for (const move of state === "preparing" ? claims : []) {
    const volume = view.get("PersistentVolume", move.volume);
    if (move.copy && volume?.spec.claimRef?.uid === move.uid)
      found.set(move.volume, await allUsageBlockers(lists, volume, undefined));
  }
  return found;
}

async function readGoneOwners(
  reader: Reader,
  { claims }: Journal,
  view: View,
): Promise<ObservedMove["goneOwners"]> {
  const gone = new Set<string | undefined>();
  for (const { before, after, metadata } of claims) {
    if (claimAt(view, before) ?? claimAt(view, after)) continue;
    for (const owner of metadata.ownerReferences ?? []) {
      const name = workloadNamedBy(owner, before.namespace);
      if (!name) continue;
      const isGone = getWorkload(reader, name).then(
        (found) => !found || found.metadata.uid !== owner.uid || isDeleting(found),
      );
      if (await ignoreStatus([403], isGone)) gone.add(owner.uid);
    }
  }
  return gone;
}

/**
 * The order matters. A volume is never newer than the claims, so a patch that rests on both fails
 * if they disagree. Pods are read last, so any that could have mounted a claim is seen.
 */
export async function readObjects(reader: Reader, journal: Journal): Promise<ObservedMove> {
  const { claims, target } = journal;
  const names = claims.flatMap(({ volume, copy }) => [volume, copy?.newVolume ?? []].flat());
  const namespaces = namespacesOfMove(journal);
  const listAll = async <Kind extends "PersistentVolumeClaim" | "Pod">(kind: Kind) =>
    (
      await Promise.all(namespaces.map((namespace) => reader.list(resourceOf(kind), { namespace })))
    ).flat();
  const [volumes, workloads, set] = await Promise.all([
    mapLimited(names, PARALLEL_REQUESTS, (name) =>
      reader.get(resourceOf("PersistentVolume"), { name }),
    ),
    Promise.all(journal.workloads.map((name) => getWorkload(reader, name))),
    readSet(reader, target),
  ]);
  const view = viewOf([
    ...volumes.flatMap((volume) => volume ?? []),
    ...(await listAll("PersistentVolumeClaim")),
    ...(await listAll("Pod")),
  ]);
  return {
    journal,
    view,
    workloads: workloads.flatMap((each) => each ?? []),
    set,
    attachments: await readAttachments(reader, journal, view),
    goneOwners: await readGoneOwners(reader, journal, view),
  };
}

/** Reads between two equal reads of the journal. Undefined once that has gone. */
export async function observe(reader: Reader, last: Journal): Promise<ObservedMove | undefined> {
  const { namespace = "", name, uid } = last.stored.metadata;
  for (let before = last; ; ) {
    const observed = await readObjects(reader, before);
    const after = await journals.read(reader, namespace, name);
    if (!after || after.stored.metadata.uid !== uid) return undefined;
    if (after.stored.metadata.resourceVersion === before.stored.metadata.resourceVersion)
      return observed;
    before = after;
  }
}
