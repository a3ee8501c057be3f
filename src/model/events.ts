import { grouped } from "./groups.ts";
import { idFor, keyOf } from "./keys.ts";
import { conditionOf } from "./metadata.ts";
import type { Event, KubeObject, Pod, RawObject } from "./objects.ts";
import { isStorageEvent } from "./redaction/redact.ts";
import { index, type View } from "./view.ts";

const MAX_EVENTS = 6;

const eventsAbout = index("Event", ({ involvedObject: about }) =>
  about ? [`${about.kind?.toLowerCase()}/${idFor(about.namespace, about.name ?? "")}`] : [],
);

/** The API server serves each event in two groups. A plan reads the core group's form. */
export function asCoreEvent(object: RawObject): RawObject {
  if (object.kind !== "Event" || !object.apiVersion.startsWith("events.k8s.io/")) return object;
  const { regarding, note, reportingController, ...rest } = object;
  return {
    ...rest,
    apiVersion: "v1",
    involvedObject: regarding,
    message: note,
    reportingComponent: reportingController,
    count: object.deprecatedCount,
    firstTimestamp: object.deprecatedFirstTimestamp,
    lastTimestamp: object.deprecatedLastTimestamp,
  };
}

export function lastSeen({ series, lastTimestamp, eventTime, metadata }: Event): string {
  return series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp ?? "";
}

/** Whether both times are known, and the first is the earlier. */
export function isBefore(one: string | undefined, other: string | undefined): boolean {
  return Date.parse(one ?? "") < Date.parse(other ?? "");
}

/** An object's events, newest first. Those of an earlier object with its name are left out. */
export function eventsOf(view: View, object: KubeObject): Event[] {
  const { uid, creationTimestamp } = object.metadata;
  const isOwn = (event: Event): boolean =>
    uid && event.involvedObject.uid
      ? event.involvedObject.uid === uid
      : !isBefore(lastSeen(event), creationTimestamp);
  return eventsAbout(view, keyOf(object))
    .filter(isOwn)
    .sort((a, b) => (lastSeen(a) < lastSeen(b) ? -1 : 1))
    .reverse();
}

/** Whether a message says only that something took too long, or is still being tried. */
export function isTimeout(message: string): boolean {
  return /(?:timed out waiting for the condition|deadline exceeded|context canceled|desc = pending)\W*$|attach(?:ment|detachment)? timeout for volume|timed out waiting for external-attacher|an operation with the given/i.test(
    message,
  );
}

/** The volume that a message of the kubelet or the attach/detach controller is about. */
export function volumeNamedIn(message: string): string | undefined {
  return /(?:for|attach) volume "([^"]+)"/.exec(message)?.[1];
}

/** A message without what differs from one attempt to the next: ids, ports, times and counts. */
export function withoutVariableParts(message: string): string {
  return message
    .replace("(combined from similar events): ", "")
    .replace(/[\w-]+/g, (word) => (/\d/.test(word) && !/^\d{1,3}$/.test(word) ? "#" : word))
    .replace(/\s+/g, " ");
}

/** A scheduler's verdict replaces its last one, as does news that is no warning. */
function repeatKeyOf({ type, reason = "", message = "" }: Event): string {
  const isReplaced = type !== "Warning" || reason === "FailedScheduling";
  return isReplaced
    ? reason
    : `${reason} ${volumeNamedIn(message)} ${withoutVariableParts(message)}`;
}

/** The newest of each distinct storage event: specific warnings, then timeouts, then the rest. */
export function recentEvents(view: View, object: KubeObject): Event[] {
  const repeats = grouped(eventsOf(view, object).filter(isStorageEvent), repeatKeyOf);
  const rank = ({ type, message = "" }: Event): number =>
    type === "Warning" ? Number(isTimeout(message)) : 2;
  return repeats
    .map(([newest]) => newest)
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_EVENTS);
}

/** The scheduler's reasons that do not pass as a claim binds or another pod ends. */
export const volumeConflict =
  /volume node affinity conflict|PersistentVolume's node affinity|no available volume zone|exceed max volume count|didn't find available persistent volumes|not have enough free storage/;

/** Why the scheduler last found no node for a pod that still has none. */
export function schedulerMessageOf(view: View, pod: Pod): string | undefined {
  if (pod.spec.nodeName) return undefined;
  return (
    conditionOf(pod, "PodScheduled")?.message ??
    eventsOf(view, pod).find(({ reason }) => reason === "FailedScheduling")?.message
  );
}
