// Follows the data to the path: compares what each container sees before and after a change.
import { operatorOf } from "../../ecosystem/operators/resources.ts";
import { type Id, idOf, type Key, keyFor, keyOf, siblingId } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Claim } from "../../model/objects.ts";
import { getByKey, isMissing } from "../../model/view.ts";
import { podsOfClaim } from "../../rules/indexes.ts";
import { ordinalOf } from "../../rules/workloads/stateful-set.ts";
import { hasUser, workloadsUsing } from "../claim-users.ts";
import type { DeletedClaim } from "../data-deleted/index.ts";
import type { DiskFate } from "../disk-fate.ts";
import type { CheckContext } from "../finding.ts";
import type { NotChecked } from "../not-checked/index.ts";
import { lacksAllClaims, mayHoldData } from "../simulated.ts";
import { type LostServer, lostServers, redirectedServices } from "./clients.ts";
import { type ContainerPaths, pairContainers } from "./containers.ts";
import {
  followUsers,
  movedPrograms,
  withNewClaims,
  withSameProgram,
  withSwappedContainers,
} from "./follow.ts";
import { changedData, type SourcedMount } from "./paths.ts";
import { type AbandonedPath, reasonFor, severityOf } from "./reasons.ts";
import { type Replacement, replacedByResources } from "./resources.ts";
import {
  containerPathsOf,
  ordinalsOfUser,
  pairOrdinals,
  type Version,
  volumesOf,
} from "./replicas.ts";
import { isJob, sourcesOn, type User, volumeIdOf } from "./sources.ts";
import type { Successors } from "./successors.ts";
import {
  containerNotFollowed,
  movedOutOfVolume,
  programMoved,
  successorNotKnown,
  unknownSetting,
} from "./unknown-outcomes.ts";
import {
  affectedUsers,
  type Before,
  droppedFromRelease,
  type ChangeManifests,
  stoppedWorkloads,
  unprunedWorkloads,
} from "./users.ts";

export interface AbandonedData {
  readonly paths: readonly AbandonedPath[];
  readonly lostServers: readonly LostServer[];
  readonly replaced: readonly Replacement[];
  /** The claims of which a workload, or the one that replaces it, no longer mounts anything. */
  readonly abandoned: readonly Claim[];
  /** Other bound claims that stay, though the change takes their last user away. */
  readonly unused: readonly Claim[];
  readonly notChecked: readonly NotChecked[];
}

interface Change {
  readonly context: CheckContext;
  readonly start: Before;
  /** Of the disks of the deleted claims. */
  readonly fates: ReadonlyMap<Id, DiskFate>;
  readonly refused: ReadonlySet<Key>;
  readonly unlisted: ReadonlySet<Key>;
  /** Filled while the paths are compared. */
  readonly notChecked: NotChecked[];
}

/** Where a node keeps its devices, sockets, settings and logs. */
const systemPath = /^\/(dev|proc|sys|run|etc|lib|usr|tmp|var\/(run|log))(\/|$)|^\/$/;

function holdsData({ source, isReadOnly }: SourcedMount, user: User, change: Change): boolean {
  const { kind, claim, claimId = "", root } = source;
  if (isReadOnly) return false;
  if (kind === "hostPath") return !is("DaemonSet", user) && !systemPath.test(root);
  if (kind !== "claim") return kind === "inline";
  if (claim) return mayHoldData(claim, change.context);
  const isAssumedBefore = change.start.get("PersistentVolumeClaim", claimId) !== undefined;
  const coverage = change.context.view.coverage("PersistentVolumeClaim", user.metadata.namespace);
  const isUnlisted = [keyFor("PersistentVolumeClaim", claimId), keyOf(user)].some((key) =>
    change.unlisted.has(key),
  );
  const isLeftOut =
    isUnlisted ||
    (is("StatefulSet", user) && lacksAllClaims(user, change.start, change.context.release));
  return isAssumedBefore || coverage === "unknown" || (coverage === "shown" && isLeftOut);
}

/** Whether another finding says it all: the data is deleted, or the pod cannot start. */
function isReportedElsewhere(
  { was, now, reason }: AbandonedPath,
  { context: { view }, fates }: Change,
): boolean {
  const fate = fates.get(was.mount.source.claimId ?? "") ?? "kept";
  const claimId = now?.mount.source.claimId ?? "";
  const isClaimMissing =
    isMissing(view, "PersistentVolumeClaim", claimId) && podsOfClaim.count(view, claimId) > 0;
  return isClaimMissing || (fate !== "kept" && reason !== "restored");
}

/** A pod that stands for its StatefulSet is compared with the replica of its own ordinal. */
function replicaPairs(old: User, now: User, { context: { release } }: Change): [number, number][] {
  const after = ordinalsOfUser(now, release);
  if (is("Pod", old) && is("StatefulSet", now) && old.metadata.ownerReferences)
    return ordinalOf(old) <= (after.at(-1) ?? 0) ? [[0, ordinalOf(old)]] : [];
  return pairOrdinals(ordinalsOfUser(old, release), after);
}

function mountsVolume(containers: readonly ContainerPaths[], { source }: SourcedMount): boolean {
  const id = volumeIdOf(source);
  return containers.some(({ tree }) =>
    [...tree.values()].some((each) => volumeIdOf(each.source) === id),
  );
}

function* abandonedPaths(
  { old, candidates, isDoubtful }: Successors<Version>,
  change: Change,
): Iterable<AbandonedPath> {
  const now = candidates[0] as Version;
  for (const [oldOrdinal, ordinal] of replicaPairs(old.user, now.user, change)) {
    const [before, after] = [
      containerPathsOf(old, oldOrdinal, now.written),
      containerPathsOf(now, ordinal),
    ];
    for (const [oldContainer, container] of pairContainers(before, after)) {
      const matters = (mount: SourcedMount): boolean => holdsData(mount, old.user, change);
      const changes = changedData(oldContainer, container, matters).map(
        (path): AbandonedPath => ({
          ...path,
          reason: reasonFor(path, change.start),
          oldUser: old.user,
          user: now.user,
          candidates,
          isDoubtful,
          isSplit: old.only !== undefined,
          isRefused: change.refused.has(keyOf(now.user)),
          oldContainer,
          container,
          isClaimKept: !change.fates.has(path.was.mount.source.claimId ?? ""),
          isStillMounted: mountsVolume(after, path.was.mount),
        }),
      );
      const unknown = unknownSetting(now.user, [oldContainer, container], changes, matters);
      if (unknown && !isDoubtful) change.notChecked.push(unknown);
      yield* changes.filter((each) => !isReportedElsewhere(each, change));
    }
  }
}

/** A pod that inspects a stopped workload's claim, or a worker that mounts nothing there, is not meant to replace it. */
function replacesStopped({ oldUser, user, now, movedTo }: AbandonedPath): boolean {
  return keyOf(oldUser) === keyOf(user) || (now !== undefined && !movedTo && !is("Pod", user));
}

/** Those that the users had, and that outlast the change. */
function claimsWithData(users: readonly User[], { context, start, fates }: Change): Claim[] {
  const found = new Map<Id, Claim>();
  for (const user of users) {
    const volumes = ordinalsOfUser(user, context.release).flatMap((each) => volumesOf(user, each));
    for (const { persistentVolumeClaim: named } of volumes) {
      const claim = named && start.get("PersistentVolumeClaim", siblingId(user, named.claimName));
      if (!claim || isAssumed(claim) || fates.has(idOf(claim))) continue;
      if (mayHoldData(claim, context)) found.set(idOf(claim), claim);
    }
  }
  return [...found.values()];
}

function isOnlyUser(user: User, claim: Claim, context: CheckContext): boolean {
  const isOther = (each: User): boolean => !isJob(each) && keyOf(each) !== keyOf(user);
  return (
    getByKey(context.view, keyOf(user)) !== undefined &&
    !workloadsUsing(claim, context).some(isOther)
  );
}

/** Finds each path at which a workload, or the one that replaces it, no longer sees its data. */
export function findAbandonedData(
  context: CheckContext,
  start: Before,
  deleted: readonly DeletedClaim[],
  manifests: ChangeManifests,
): AbandonedData {
  const { previous, applied, entriesAt, refused, unlisted, isStateRedacted } = manifests;
  const { view, release } = context;
  const fates = new Map(deleted.map(({ claim, fate }) => [idOf(claim), fate]));
  const change: Change = { context, start, fates, refused, unlisted, notChecked: [] };
  const isClaimRecreated = [...fates.keys()].some((id) => view.get("PersistentVolumeClaim", id));
  const { changed, removed, added } = affectedUsers(start, view, manifests, isClaimRecreated);

  const stopped = new Set(stoppedWorkloads(changed));
  const gone = new Set([
    ...removed,
    ...stopped,
    ...unprunedWorkloads(view, manifests.unpruned),
    ...(previous.size > 0 ? [] : droppedFromRelease(view, added, applied)),
  ]);
  const sources = sourcesOn(start, view, release);
  const version = (user: User, side: "before" | "after"): Version => {
    const manifest = (side === "after" && applied.get(keyOf(user))) || previous.get(keyOf(user));
    const isWhole = !isStateRedacted && !user.metadata.ownerReferences;
    const written = (manifest as User | undefined) ?? (isWhole ? user : undefined);
    return { user, written, sourceOf: sources[side], entriesAt: entriesAt[side] };
  };
  const staying = changed.map(
    ([old, now]) => [version(old, "before"), version(now, "after")] as const,
  );
  const newVersions = added.map((each) => version(each, "after"));
  const successors = followUsers(
    [...gone].map((each) => version(each, "before")),
    staying,
    newVersions,
    release,
  );
  const paths = successors
    .flatMap((each) => [...abandonedPaths(each, change)])
    .filter((each) => !stopped.has(each.oldUser) || replacesStopped(each));

  const unused = new Map(
    claimsWithData([...changed.map(([old]) => old), ...removed], change)
      .filter((claim) => !hasUser(claim, context))
      .map((claim) => [idOf(claim), claim]),
  );
  const abandoned = new Map<Id, Claim>();
  for (const path of paths) {
    const { claim } = path.was.mount.source;
    if (!claim || path.isRefused || path.isStillMounted || severityOf(path) === "note") continue;
    if ((fates.get(idOf(claim)) ?? "kept") === "kept") abandoned.set(idOf(claim), claim);
    unused.delete(idOf(claim));
  }
  const leftBy = (server: User): Claim[] =>
    claimsWithData([server], change).filter((claim) => unused.has(idOf(claim)));
  /** Its claims that no other workload mounts, and no other finding is about. */
  const onlyWith = (user: User): Claim[] =>
    claimsWithData([user], change).filter(
      (claim) =>
        !abandoned.has(idOf(claim)) &&
        (unused.has(idOf(claim)) || isOnlyUser(user, claim, context)),
    );
  const servers = [...removed, ...stopped];
  const renamed = withSameProgram(
    removed.filter((each) => onlyWith(each).length === 0).map((each) => version(each, "before")),
    newVersions,
  );
  const lost = [
    ...lostServers(servers, onlyWith, [...staying, ...renamed], manifests.previousServices),
    ...redirectedServices(manifests, servers, start, onlyWith),
  ];
  const lostUsers = new Set(lost.map(({ server }) => server));
  const followed = new Set(
    successors.flatMap(({ old, isDoubtful }) => (isDoubtful ? [] : old.user)),
  );
  const unfollowed = removed.filter((each) => !lostUsers.has(each) && !followed.has(each));
  const replaced = replacedByResources(unfollowed, leftBy, manifests.addedResources);
  for (const { claim } of [...lost, ...replaced])
    if (unused.delete(idOf(claim))) abandoned.set(idOf(claim), claim);
  const newcomers = [
    ...withNewClaims(unfollowed.length > 0 ? newVersions : [], successors, start, release),
    ...manifests.addedResources.filter((each) => operatorOf(each)?.claims !== undefined),
  ];
  return {
    paths: paths.filter(({ oldUser, isDoubtful }) => !(isDoubtful && lostUsers.has(oldUser))),
    lostServers: lost,
    replaced,
    abandoned: [...abandoned.values()],
    unused: [...unused.values()],
    notChecked: [
      ...paths.flatMap((each) => movedOutOfVolume(each) ?? []),
      ...change.notChecked,
      ...movedPrograms(staying, newVersions).flatMap(
        ([old, now]) => programMoved(old.user, now.user, onlyWith(old.user)) ?? [],
      ),
      ...unfollowed.flatMap((each) => successorNotKnown(each, leftBy, newcomers) ?? []),
      ...withSwappedContainers(unused.size > 0 ? staying : [], start, release).flatMap(
        (each) => containerNotFollowed(each, leftBy(each)) ?? [],
      ),
    ],
  };
}
