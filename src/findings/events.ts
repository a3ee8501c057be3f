import { is } from "../model/kinds.ts";
import { conditionOf } from "../model/metadata.ts";
import type { KubeObject } from "../model/objects.ts";
import { withoutSecrets } from "../model/redaction/secrets.ts";
import { printable, shellWord } from "../model/text.ts";
import { type View } from "../model/view.ts";
import { recentEvents } from "../model/events.ts";

/** Each caller wraps the error that it got, so a long message has its cause at the end. */
const KEPT_START = 160;
const KEPT_END = 340;

/** The reasons and messages in an object's own status. */
export function statusTexts(
  object: KubeObject,
): (readonly [string | undefined, string | undefined])[] {
  if (is("VolumeAttachment", object)) {
    return [
      ["attachError", object.status?.attachError?.message],
      ["detachError", object.status?.detachError?.message],
    ];
  }
  if (is("VolumeSnapshot", object) || is("VolumeSnapshotContent", object))
    return [["error", object.status?.error?.message]];
  if (is("PersistentVolume", object)) return [[object.status?.phase, object.status?.message]];
  if (is("PersistentVolumeClaim", object))
    return (object.status?.conditions ?? []).map(({ type, message }) => [type, message]);
  if (!is("Pod", object)) return [];
  const { status, reason = "PodScheduled", message } = conditionOf(object, "PodScheduled") ?? {};
  return status === "True" ? [] : [[reason, message]];
}

/** A message from the cluster as one short line, with no password in it. `cause` is not cut out. */
export function excerpt(message: string, cause = ""): string {
  const text = printable(withoutSecrets(message).replace(/\s+/g, " ").trim());
  const end = text.length - KEPT_END;
  if (end <= KEPT_START) return text;
  const at = text.toLowerCase().lastIndexOf(cause.toLowerCase());
  const isCut = at + cause.length > KEPT_START && at < end;
  const middle = isCut ? [text.slice(at, Math.min(at + KEPT_START, end))] : [];
  return [text.slice(0, KEPT_START), ...middle, text.slice(end)].join(" ... ");
}

/** What the cluster itself says about these objects: `reason: message`, each once. */
export function clusterMessages(
  view: View,
  objects: readonly (KubeObject | undefined)[],
): string[] {
  const said = new Map<string, string>();
  for (const object of objects) {
    if (!object) continue;
    const events = recentEvents(view, object).map(
      ({ reason, message }) => [reason, message] as const,
    );
    for (const [reason, message] of [...statusTexts(object), ...events]) {
      if (!message) continue;
      const text = excerpt(message);
      said.set(text, `${shellWord(reason ?? "Event")}: ${text}`);
    }
  }
  return [...said.values()];
}

/** The same as a paragraph of a finding's cause, or undefined if the cluster says nothing. */
export function quoted(
  view: View,
  ...objects: readonly (KubeObject | undefined)[]
): string[] | undefined {
  const said = clusterMessages(view, objects);
  return said.length > 0 ? ["The cluster says:", ...said.map((text) => `  ${text}`)] : undefined;
}
