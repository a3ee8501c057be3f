import { is } from "../../model/kinds.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { isReady } from "../../rules/nodes.ts";

/** How an object is, in a word: its phase, or the like for a kind that has none. */
export function stateOf(object: KubeObject): string {
  if (isAssumed(object)) return "assumed";
  if (isDeleting(object)) return "Terminating";
  if (is("Node", object)) return isReady(object) ? "Ready" : "NotReady";
  if (is("VolumeAttachment", object)) return object.status?.attached ? "Attached" : "Attaching";
  if (is("VolumeSnapshot", object) || is("VolumeSnapshotContent", object))
    return object.status?.readyToUse ? "Ready" : "NotReady";
  const hasPhase =
    is("Pod", object) || is("PersistentVolumeClaim", object) || is("PersistentVolume", object);
  return hasPhase ? (object.status?.phase ?? "Pending") : "present";
}
