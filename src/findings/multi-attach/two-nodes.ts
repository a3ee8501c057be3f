import { isCrashLooping } from "../../model/crashes.ts";
import { describe } from "../../model/keys.ts";
import type { Attachment } from "../../model/objects.ts";
import { podsNeeding } from "../../rules/attaching.ts";
import { isPending } from "../../rules/indexes.ts";
import type { CheckContext, Occurrence } from "../finding.ts";
import { fieldOf, keysOf } from "../origin.ts";
import { kubectl } from "../words.ts";
import { multiAttach } from "./index.ts";

/** A single-node volume that the state shows attached to two nodes. A pod needs `other`. */
export function attachedToTwoNodes(
  attachment: Attachment,
  other: Attachment,
  context: CheckContext,
): Occurrence {
  const { nodeName, source } = attachment.spec;
  const [ownUser] = podsNeeding(attachment, context);
  const users = podsNeeding(other, context);
  const failing = users.find((pod) => isPending(pod) || isCrashLooping(pod));
  const volume = `volume ${source.persistentVolumeName}`;
  return multiAttach.raise({
    severity: (failing ?? ownUser) ? "error" : "warning",
    at: { ...fieldOf(attachment), group: volume },
    related: keysOf(other, ownUser, ...users),
    message: `${volume} is attached to both ${nodeName} and ${other.spec.nodeName}`,
    cause: [
      "Its access modes allow one node. Two that write corrupt it, so a driver may refuse the second, or make it read-only.",
      ownUser
        ? "Pods on both nodes use it."
        : `No pod on ${nodeName} uses it, so that attachment is stale.`,
      failing &&
        `On ${other.spec.nodeName}, ${describe(failing)} ${isPending(failing) ? "does not start" : "keeps crashing"}.`,
    ],
    fix: ownUser
      ? "stop the pods on one of the nodes at once, and then check the file system"
      : [
          `make sure that ${nodeName} does not have it mounted, then delete the stale attachment, and restart the pod:`,
          kubectl("delete", attachment),
        ],
  });
}
