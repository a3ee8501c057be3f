import { failureSummary } from "../../findings/evidence/describe.ts";
import { type Key, splitKey } from "../../model/keys.ts";
import { is, isWorkload } from "../../model/kinds.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { lastSeen, recentEvents } from "../../model/events.ts";
import { getByKey } from "../../model/view.ts";
import { excerpt, statusTexts } from "../../findings/events.ts";
import { currentFailures } from "../../findings/evidence/remaining.ts";
import type { CheckContext } from "../../findings/finding.ts";
import { stateOf } from "../../plan/output/state.ts";
import { describeClaim } from "./claims.ts";
import type { ObjectDescription, ClusterMessage, ChainStep } from "./explanation.ts";
import { describeNode, describePod, describeWorkload } from "./pods.ts";
import {
  describeAttachment,
  describeClass,
  describeContent,
  describeSnapshot,
  describeVolume,
} from "./storage.ts";

/** Of a workload's pods, or of an object's users, this many are followed. Those that are stuck come first. */
const MAX_FOLLOWED = 5;

const healthyStates: ReadonlySet<string> = new Set(["Running", "Succeeded", "Bound", "Attached"]);

function descriptionOf(
  object: KubeObject,
  isAsked: boolean,
  context: CheckContext,
): ObjectDescription {
  if (is("Pod", object)) return describePod(object, isAsked, context);
  if (is("PersistentVolumeClaim", object)) return describeClaim(object, context);
  if (is("PersistentVolume", object)) return describeVolume(object, context);
  if (is("StorageClass", object)) return describeClass(object, context);
  if (is("VolumeAttachment", object)) return describeAttachment(object, context);
  if (is("VolumeSnapshot", object)) return describeSnapshot(object, context);
  if (is("VolumeSnapshotContent", object)) return describeContent(object, context);
  if (is("Node", object)) return describeNode(object, context);
  return isWorkload(object) ? describeWorkload(object, context) : { detail: [] };
}

/** The plan may have changed the object, so its conditions are those that the state shows. */
function clusterMessagesOf(
  stored: KubeObject | undefined,
  { view }: CheckContext,
): ClusterMessage[] {
  if (!stored) return [];
  const events = recentEvents(view, stored).map(
    (event): ClusterMessage => ({
      type: event.type,
      reason: event.reason ?? "",
      message: excerpt(event.message ?? ""),
      time: lastSeen(event) || undefined,
      count: event.series?.count ?? event.count,
    }),
  );
  const own = statusTexts(stored)
    .map(([reason = "", message = ""]) => ({ reason, message: excerpt(message) }))
    .filter(({ message }) => message && !events.some((each) => each.message === message));
  return [...own, ...events];
}

function missingStateOf(key: Key, { view, stored }: CheckContext): string {
  const { kind, id } = splitKey(key);
  if (stored(kind, id)) return "deleted";
  const presence = view.presence(kind, id);
  const isKnownMissing =
    presence === "absent" || (presence === "unlisted" && kind !== "PersistentVolume");
  return isKnownMissing ? "missing" : "not shown";
}

const withoutBlanks = (texts: ObjectDescription["verdicts"] = []): string[] =>
  texts.filter((text): text is string => Boolean(text));

/** The object and all that it depends on, then its users and what they depend on. */
export function chainOf(start: Key, context: CheckContext): ChainStep[] {
  const steps: ChainStep[] = [];
  const seen = new Set<Key>();
  const toFollow = (keys: readonly Key[]): Key[] => {
    const isHealthy = (key: Key): number => {
      const object = getByKey(context.view, key);
      return Number(object !== undefined && healthyStates.has(stateOf(object)));
    };
    return keys.toSorted((a, b) => isHealthy(a) - isHealthy(b)).slice(0, MAX_FOLLOWED);
  };

  function visit(key: Key, from: Key | undefined, isUpward: boolean): void {
    if (seen.has(key)) return;
    seen.add(key);
    const { kind, id } = splitKey(key);
    const [object, stored] = [context.view.get(kind, id), context.stored(kind, id)];
    const description = object ? descriptionOf(object, key === start, context) : { detail: [] };
    const state = object ? stateOf(object) : missingStateOf(key, context);
    const was = stored ? stateOf(stored) : object && !isAssumed(object) ? "new" : state;
    const { needs = [], users = [], candidates = [] } = description;
    const below = object && isWorkload(object) ? toFollow(needs) : needs;
    const others = isUpward ? [...new Set(users)].filter((each) => !seen.has(each)) : [];
    const above = toFollow(others);
    const failing = object ? currentFailures(object, context) : [];
    steps.push({
      object: key,
      from,
      state,
      was: was === state ? undefined : was,
      detail: withoutBlanks(description.detail).join(", "),
      verdicts: [...failing.map(failureSummary), ...withoutBlanks(description.verdicts)],
      candidates,
      events: clusterMessagesOf(stored, context),
      omitted: needs.length - below.length + others.length - above.length,
    });
    for (const each of below) visit(each, key, false);
    // A class's claims are not followed on to their pods, which would be the whole cluster.
    for (const each of above) visit(each, key, kind !== "StorageClass");
  }

  visit(start, undefined, true);
  return steps;
}
