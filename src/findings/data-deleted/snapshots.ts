// A snapshot's data goes with it by its content's deletionPolicy, as a claim's does by its volume's policy.
import { describe, keyOf } from "../../model/keys.ts";
import type { Snapshot, SnapshotContent } from "../../model/objects.ts";
import type { Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { patchCommand } from "../words.ts";
import { dataDeleted } from "./index.ts";
import type { Removal } from "./removals.ts";

/** A snapshot that the change deletes, and whose content is not known to be retained. */
export interface DeletedSnapshot {
  readonly snapshot: Snapshot;
  /** If the input has it. */
  readonly content: SnapshotContent | undefined;
  /** That of its claim if its status has none. Empty if the input shows neither. */
  readonly size: string;
  readonly removal: Removal;
}

export function deletedSnapshot({ snapshot, content, removal }: DeletedSnapshot): Occurrence {
  return dataDeleted.raise({
    severity: "warning",
    at: { ...fieldOf(snapshot), group: `${removal.at.object} snapshots ${!content}` },
    related: [removal.at.object, ...(content ? [keyOf(content)] : [])],
    message: `${describe(snapshot)} is deleted, ${content ? "and" : "and perhaps"} the copy of the data that it holds`,
    cause: [
      `The snapshot is deleted because ${removal.because}.`,
      content
        ? `The deletionPolicy of ${describe(content)} is Delete, so it cannot be restored afterwards.`
        : "The input does not show its content. Unless that has the deletionPolicy Retain, it cannot be restored afterwards.",
    ],
    fix: [
      removal.keep.split("\n"),
      content ? "Or first retain its content:" : "Add --cluster or --state to check the policy.",
    ],
    forEach: content && patchCommand(content, { spec: { deletionPolicy: "Retain" } }),
  });
}
