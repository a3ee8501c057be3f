// What each workload becomes: itself, a new one, or new containers of another.
import { groupBy } from "../../model/groups.ts";
import type { Release } from "../../model/release/release.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import { claimMounts, type ContainerPaths, imageName, pairContainers } from "./containers.ts";
import type { SourcedMount } from "./paths.ts";
import { containerPathsOf, ordinalsOfUser, type Version } from "./replicas.ts";
import { isJob, type User } from "./sources.ts";
import { findSuccessors, type Profile, type Successors } from "./successors.ts";
import type { Before } from "./users.ts";

/** Of a user that stays: the containers that leave it together with a claim, and those that join it. */
function movingContainers(
  [old, now]: readonly [Version, Version],
  release: Release,
): Record<"leaving" | "joining", Version[]> {
  const [before, after] = [firstReplica(old, release), firstReplica(now, release)];
  const paired = new Set([...pairContainers(before, after)].flat());
  const part = (version: Version, containers: ContainerPaths[]): Version[] => {
    const moving = containers.filter((each) => !each.isInit && !paired.has(each));
    const only = new Set(moving.map(({ container }) => container.name));
    return only.size > 0 ? [{ ...version, only }] : [];
  };
  const mounted = new Set(after.flatMap(claimMounts).map(({ disk }) => disk));
  const withClaims = before.filter((each) =>
    claimMounts(each).some(({ disk }) => !mounted.has(disk)),
  );
  return { leaving: part(old, withClaims), joining: part(now, after) };
}

function firstReplica(version: Version, release: Release): ContainerPaths[] {
  return containerPathsOf(version, ordinalsOfUser(version.user, release)[0] ?? 0);
}

/** What each old user becomes: itself, a new user, or else new containers of a user that stays. */
export function followUsers(
  gone: readonly Version[],
  staying: readonly (readonly [old: Version, now: Version])[],
  added: readonly Version[],
  release: Release,
): Successors<Version>[] {
  const profile = (each: Version): Version & Profile => ({
    ...each,
    containers: firstReplica(each, release),
  });
  const follow = (olds: readonly Version[], news: readonly Version[]): Successors<Version>[] =>
    olds.length > 0 ? findSuccessors(olds.map(profile), news.map(profile)) : [];
  const moving =
    gone.length + added.length > 0 ? staying.map((each) => movingContainers(each, release)) : [];
  const toNewUsers = follow([...gone, ...moving.flatMap(({ leaving }) => leaving)], added);
  const followed = new Set(toNewUsers.map(({ old }) => old.user));
  const rest = gone.filter(({ user }) => !followed.has(user));
  return [
    ...staying.map(([old, now]) => ({ old, candidates: [now], isDoubtful: false })),
    ...toNewUsers,
    ...follow(
      rest,
      moving.flatMap(({ joining }) => joining),
    ),
  ];
}

function mountsNewClaim(version: Version, start: Before, release: Release): boolean {
  const isNew = ({ source }: SourcedMount): boolean =>
    source.claimId !== undefined && !start.get("PersistentVolumeClaim", source.claimId);
  return firstReplica(version, release).some(({ tree }) => [...tree.values()].some(isNew));
}

/** The new users that mount a new claim, and are no old one's sure successor. */
export function withNewClaims(
  added: readonly Version[],
  successors: readonly Successors<Version>[],
  start: Before,
  release: Release,
): User[] {
  const sure = successors.flatMap(({ candidates, isDoubtful }) => (isDoubtful ? [] : candidates));
  const taken = new Set(sure.map(({ user }) => user));
  return added
    .filter(({ user }) => !taken.has(user) && !isJob(user))
    .filter((each) => mountsNewClaim(each, start, release))
    .map(({ user }) => user);
}

/** The old versions of the users that lose a container with a claim, and gain one with a new claim. */
export function withSwappedContainers(
  staying: readonly (readonly [old: Version, now: Version])[],
  start: Before,
  release: Release,
): User[] {
  return staying.flatMap((each) => {
    const { leaving, joining } = movingContainers(each, release);
    const isSwap =
      leaving.length > 0 && joining.some((part) => mountsNewClaim(part, start, release));
    return isSwap ? each[0].user : [];
  });
}

/** What a user's first container runs, and where. */
function programOf({ user }: Version): string {
  const [main] = podSpecOf(user).containers ?? [];
  return `${user.metadata.namespace} ${main && imageName(main)}`;
}

/** Each removed user with a new one that runs its program, in order if several do. It need not have any storage. */
export function withSameProgram(
  removed: readonly Version[],
  added: readonly Version[],
): (readonly [old: Version, now: Version])[] {
  const byProgram = groupBy(removed.length > 0 ? added : [], programOf);
  return [...groupBy(removed, programOf)].flatMap(([program, olds]) =>
    olds.flatMap((old, at) => {
      const now = byProgram.get(program)?.[at];
      return now ? [[old, now] as const] : [];
    }),
  );
}

/**
 * The users that stay, each with another that takes over its program. Two that run the same one
 * count only if they trade their variables and commands.
 */
export function movedPrograms(
  staying: readonly (readonly [old: Version, now: Version])[],
  added: readonly Version[],
): (readonly [old: Version, now: Version])[] {
  const setupOf = (version: Version): string => {
    const [main] = podSpecOf(version.written ?? version.user).containers ?? [];
    return JSON.stringify([
      programOf(version),
      main?.env,
      main?.envFrom,
      main?.command,
      main?.args,
    ]);
  };
  const changed = staying.filter(([old, now]) => !isJob(old.user) && setupOf(old) !== setupOf(now));
  if (changed.length === 0) return [];
  const withNewProgram = changed.filter(([old, now]) => programOf(old) !== programOf(now));
  const byChange = groupBy(changed, (pair) => pair.map(setupOf).join());
  const traded = changed.flatMap(([old, now]) =>
    (byChange.get([now, old].map(setupOf).join()) ?? [])
      .slice(0, 1)
      .map(([, other]) => [old, other] as const),
  );
  const takers = [...withNewProgram.map(([, now]) => now), ...added].filter(
    ({ user }) => !isJob(user),
  );
  return [
    ...withSameProgram(
      withNewProgram.map(([old]) => old),
      takers,
    ),
    ...traded,
  ];
}
