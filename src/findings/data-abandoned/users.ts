// The workloads and bare pods that a change bears on, each with what it becomes.
import { isDeepStrictEqual } from "node:util";
import { INSTANCE, RELEASE_NAME } from "../../ecosystem/deployers/names.ts";
import { groupBy } from "../../model/groups.ts";
import { type Id, type Key, keyOf } from "../../model/keys.ts";
import { is, isWorkload, type Kind, workloadKinds } from "../../model/kinds.ts";
import { annotationOf, isDeleting } from "../../model/metadata.ts";
import type { KubeObject, Pod, RawObject } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import { getByKey, type View } from "../../model/view.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import { type EntriesAt, dataObjectsOf } from "./data-objects.ts";
import type { User } from "./sources.ts";

/** The cluster as it was before the change. */
export interface Before extends Pick<View, "get" | "list"> {
  /** The objects that the change has written. */
  readonly entries: readonly { key: Key; kind: Kind; id: Id; before: KubeObject | undefined }[];
}

/** The manifests show what a dump leaves out: containers' environments and commands, ConfigMaps and Secrets. */
export interface ChangeManifests {
  readonly previous: ReadonlyMap<Key, KubeObject>;
  readonly applied: ReadonlyMap<Key, KubeObject>;
  readonly previousServices: readonly RawObject[];
  readonly updatedServices: readonly (readonly [old: RawObject, now: RawObject])[];
  readonly entriesAt: Readonly<Record<"before" | "after", EntriesAt>>;
  readonly changedDataObjects: ReadonlySet<Key>;
  /** The custom resources that the change adds, as written. */
  readonly addedResources: readonly RawObject[];
  /** What the manifests drop, and the deployer leaves in the cluster. */
  readonly unpruned: readonly Key[];
  /** The previous manifests that a state lacks, though it may show only a part of their kind. */
  readonly unlisted: ReadonlySet<Key>;
  /** The workloads that the API server refuses. Once one is accepted, its mounts matter. */
  readonly refused: ReadonlySet<Key>;
  readonly isStateRedacted: boolean;
}

export interface AffectedUsers {
  /** A workload that the state shows only by its pods has those as its old versions. */
  readonly changed: readonly (readonly [old: User, now: User])[];
  readonly removed: readonly User[];
  readonly added: readonly User[];
}

const userKinds = [...workloadKinds, "Pod"] as const;

function isUser(object: KubeObject | undefined): object is User {
  return (
    object !== undefined &&
    (is("Pod", object) || isWorkload(object)) &&
    !object.metadata.ownerReferences?.some(isWorkload)
  );
}

function hasSubPathExpr(user: User): boolean {
  return containersOf({ spec: podSpecOf(user) }).some(({ volumeMounts = [] }) =>
    volumeMounts.some(({ subPathExpr }) => subPathExpr),
  );
}

function settingsOf(user: KubeObject): unknown {
  return containersOf({ spec: podSpecOf(user as User) }).map(
    ({ env, envFrom, command, args, workingDir }) => [env, envFrom, command, args, workingDir],
  );
}

function releaseOf({ metadata: { namespace, labels } }: User): string | undefined {
  const name = labels?.[INSTANCE] ?? labels?.release;
  return name && `${namespace}/${name}`;
}

/**
 * Without the previous manifests a plan prunes nothing. Helm will still remove a workload that it
 * installed if the manifests add to its release and do not hold it.
 */
export function droppedFromRelease(
  view: View,
  added: readonly User[],
  applied: ReadonlyMap<Key, unknown>,
): User[] {
  const releases = new Set(added.flatMap((each) => releaseOf(each) ?? []));
  const isDropped = (user: User): boolean =>
    isUser(user) &&
    releases.has(releaseOf(user) ?? "") &&
    annotationOf(user, RELEASE_NAME) !== undefined &&
    !applied.has(keyOf(user));
  return releases.size > 0
    ? workloadKinds.flatMap((kind): User[] => [...view.list(kind)]).filter(isDropped)
    : [];
}

/** One that is left running is replaced all the same, if the manifests have another in its place. */
export function unprunedWorkloads(view: View, unpruned: readonly Key[]): User[] {
  return unpruned
    .map((key) => getByKey(view, key))
    .filter(isUser)
    .filter((each) => !is("Job", each) && !is("Pod", each));
}

/** One that is scaled to zero keeps its claims, but another may be meant to go on in its place. */
export function stoppedWorkloads(changed: AffectedUsers["changed"]): User[] {
  const isStopped = (user: User): boolean =>
    (is("StatefulSet", user) || is("Deployment", user)) && user.spec.replicas === 0;
  return changed.flatMap(([old, now]) =>
    isWorkload(old) && isStopped(now) && !isStopped(old) ? old : [],
  );
}

/** If a claim is created again, even an unchanged user may lose its data. */
export function affectedUsers(
  start: Before,
  view: View,
  { previous, applied, changedDataObjects, unlisted, refused }: ChangeManifests,
  isClaimRecreated: boolean,
): AffectedUsers {
  const keys = new Set(
    start.entries.flatMap(({ key, kind }) => (userKinds.some((each) => each === kind) ? key : [])),
  );
  // A dump has no variables, so a manifest that changes only those leaves the stored object as it is.
  for (const [key, manifest] of applied) {
    const [user, last = manifest] = [getByKey(view, key), previous.get(key)];
    if (!isUser(user)) continue;
    const isSame = last === manifest || isDeepStrictEqual(settingsOf(last), settingsOf(manifest));
    if (!isSame || hasSubPathExpr(user)) keys.add(key);
  }
  const readsChangedDataObject = (user: User): boolean =>
    dataObjectsOf((applied.get(keyOf(user)) ?? user) as User).some((key) =>
      changedDataObjects.has(key),
    );
  for (const kind of isClaimRecreated || changedDataObjects.size > 0 ? userKinds : [])
    for (const user of view.list(kind))
      if (isClaimRecreated || readsChangedDataObject(user)) keys.add(keyOf(user));
  for (const key of unlisted) if (previous.has(key)) keys.add(key);
  for (const key of refused) {
    if (isDeepStrictEqual(previous.get(key), applied.get(key))) keys.delete(key);
    else keys.add(key);
  }

  const users = { changed: [] as [User, User][], removed: [] as User[], added: [] as User[] };
  let pods: ReadonlyMap<Key, readonly Pod[]> | undefined;
  for (const key of keys) {
    const old = getByKey(start, key) ?? (unlisted.has(key) ? previous.get(key) : undefined);
    const now = refused.has(key) ? applied.get(key) : getByKey(view, key);
    if (!isUser(now) || isDeleting(now)) {
      if (isUser(old)) users.removed.push(old);
      continue;
    }
    const olds = isUser(old)
      ? [old]
      : ((pods ??= groupBy(start.list("Pod"), (pod) => ownerOf(pod) ?? "")).get(key) ?? []);
    for (const each of olds) users.changed.push([each, now]);
    if (olds.length === 0) users.added.push(now);
  }
  return users;
}
