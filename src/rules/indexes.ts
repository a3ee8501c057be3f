/**
 * Look-ups that several rules share. Like an informer's indexes, they replace a scan of every
 * object. Upstream: none; a shared helper.
 */
import { type Id, siblingId } from "../model/keys.ts";
import type { Kind, Kinds } from "../model/kinds.ts";
import { annotationOf } from "../model/metadata.ts";
import { annotation } from "../model/names.ts";
import type {
  Attachment,
  Claim,
  Labels,
  LabelSelector,
  Pod,
  StorageClass,
  Volume,
} from "../model/objects.ts";
import { claimIdOf, claimIdsOf, classNameOf, isFinished } from "../model/storage.ts";
import { getKnown, type Index, index, type Projection, type View } from "../model/view.ts";

const NONE: readonly string[] = [];

/** The one value of an index that only picks out a set of objects. */
export const ALL = "";
const PICKED: readonly string[] = [ALL];

export function oneOrNone(value: string | undefined): readonly string[] {
  return value ? [value] : NONE;
}

/** Defines a look-up of a kind by namespace. */
export function byNamespace<K extends Kind>(kind: K): Index<Kinds[K]> {
  return index(kind, ({ metadata }) => oneOrNone(metadata.namespace));
}

/** An object's labels, each as `key=value`. */
export function labelPairs(labels: Labels = {}): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

/** Lists of `key=value`. Whatever the selector matches has a label from every list. */
export function requiredLabelPairs({
  matchLabels,
  matchExpressions = [],
}: LabelSelector = {}): string[][] {
  return [
    ...labelPairs(matchLabels).map((pair) => [pair]),
    ...matchExpressions
      .filter(({ operator }) => operator === "In")
      .map(({ key, values = [] }) => values.map((value) => `${key}=${value}`)),
  ];
}

type Groups = ReadonlyMap<string, ReadonlySet<Id>>;
const NO_GROUPS: Groups = new Map();

/** As `index`, with each value's objects in groups, so that a caller can read one of each group. */
export function groupedIndex<K extends Kind>(
  kind: K,
  entriesOf: (object: Kinds[K]) => readonly (readonly [value: string, group: string])[],
): (view: View, value: string) => Groups {
  const projection: Projection<K, Map<string, Map<string, Set<Id>>>> = {
    kind,
    empty: () => new Map(),
    change(entries, before, after, id) {
      for (const [value, group] of before ? entriesOf(before) : []) {
        const groups = entries.get(value);
        groups?.get(group)?.delete(id);
        if (groups?.get(group)?.size === 0) groups.delete(group);
        if (groups?.size === 0) entries.delete(value);
      }
      for (const [value, group] of after ? entriesOf(after) : []) {
        const groups = entries.get(value) ?? new Map<string, Set<Id>>();
        entries.set(value, groups.set(group, (groups.get(group) ?? new Set<Id>()).add(id)));
      }
    },
  };
  return (view, value) => view.project(projection).get(value) ?? NO_GROUPS;
}

/** Defines a counter of the changes to a kind, which tells a cache when it is out of date. */
export function changesTo<K extends Kind>(
  kind: K,
  counts: (before: Kinds[K] | undefined, after: Kinds[K] | undefined) => unknown = () => true,
): (view: View) => number {
  const projection: Projection<K, { count: number }> = {
    kind,
    empty: () => ({ count: 0 }),
    change(state, before, after) {
      if (counts(before, after)) state.count++;
    },
  };
  return (view) => view.project(projection).count;
}

/** Defines a cache for each view, which every change to the kind empties. */
export function cacheUntilChangeTo<V>(kind: Kind): (view: View) => Map<string, V> {
  const projection: Projection<Kind, Map<string, V>> = {
    kind,
    empty: () => new Map(),
    change(cache) {
      if (cache.size > 0) cache.clear();
    },
  };
  return (view) => view.project(projection);
}

export const claimsIn = byNamespace("PersistentVolumeClaim");
export const quotasIn = byNamespace("ResourceQuota");
export const rangesIn = byNamespace("LimitRange");

export const podsOfClaim = index("Pod", claimIdsOf);
export const podsOnNode = index("Pod", (pod) =>
  isFinished(pod) ? NONE : oneOrNone(pod.spec.nodeName),
);
export const pendingPods = index("Pod", (pod) => (isPending(pod) ? PICKED : NONE));

export const claimsNaming = index("PersistentVolumeClaim", (claim) =>
  oneOrNone(claim.spec.volumeName),
);
export const unboundClaims = index("PersistentVolumeClaim", (claim) =>
  hasCompletedBinding(claim) ? NONE : PICKED,
);
export const volumesReservedFor = index("PersistentVolume", (volume) =>
  oneOrNone(claimIdOf(volume)),
);

export const attachmentsOfVolume = index("VolumeAttachment", (attachment) =>
  oneOrNone(attachment.spec.source?.persistentVolumeName),
);
/** By `<volume> <node>`. */
export const attachmentsOfVolumeOn = index("VolumeAttachment", ({ spec: { source, nodeName } }) =>
  source?.persistentVolumeName ? [`${source.persistentVolumeName} ${nodeName}`] : NONE,
);
export const attachmentsOnNode = index("VolumeAttachment", (attachment) =>
  oneOrNone(attachment.spec.nodeName),
);
export const attachmentsBy = index("VolumeAttachment", ({ spec }) => oneOrNone(spec.attacher));

export function isPending(pod: Pod): boolean {
  return (pod.status?.phase ?? "Pending") === "Pending";
}

/** Whether the binder has ever bound the claim. A state written by hand may show only the phase. */
export function hasCompletedBinding(claim: Claim): boolean {
  if (annotationOf(claim, annotation.bindCompleted) !== undefined) return true;
  const phase = claim.status?.phase;
  return phase === "Bound" || (phase === "Lost" && Boolean(claim.spec.volumeName));
}

export function classOf(view: View, object: Claim | Volume): StorageClass | undefined {
  return view.get("StorageClass", classNameOf(object));
}

export function volumeOf(view: View, claim: Claim): Volume | undefined {
  const name = claim.spec.volumeName;
  return name ? view.get("PersistentVolume", name) : undefined;
}

export function volumeOfAttachment(view: View, { spec }: Attachment): Volume | undefined {
  return view.get("PersistentVolume", spec.source?.persistentVolumeName ?? "");
}

/** As `volumeOf`, but undefined for a placeholder. */
export function knownVolumeOf(view: View, claim: Claim): Volume | undefined {
  return getKnown(view, "PersistentVolume", claim.spec.volumeName ?? "");
}

/** The claim that the volume's claimRef names, whatever its uid. */
export function claimOf(view: View, volume: Volume): Claim | undefined {
  return view.get("PersistentVolumeClaim", claimIdOf(volume) ?? "");
}

export function claimOfPod(view: View, pod: Pod, name: string): Claim | undefined {
  return view.get("PersistentVolumeClaim", siblingId(pod, name));
}

/** The pods that use a claim and have not finished. */
export function usersOf(view: View, claimId: string): Pod[] {
  return podsOfClaim(view, claimId).filter((pod) => !isFinished(pod));
}

/** The first of `usersOf` that `matches`. It reads no further: thousands may share a claim. */
export function findUser(
  view: View,
  claimId: string,
  matches: (pod: Pod) => unknown,
): Pod | undefined {
  for (const id of podsOfClaim.ids(view, claimId)) {
    const pod = view.get("Pod", id) as Pod;
    if (!isFinished(pod) && matches(pod)) return pod;
  }
  return undefined;
}
