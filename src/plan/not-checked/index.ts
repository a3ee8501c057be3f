import type { ChangeRecord } from "../change-record.ts";
import type { PlanObjects } from "../input/inputs.ts";
import { noteUnseenDeletions } from "./deletions.ts";
import { noteUnlistedKinds, noteWrongCase, noteWrongNamespace } from "./input.ts";
import { noteReplacedPods } from "./replaced-pods.ts";
import { noteUnknownResources } from "./resources.ts";
import { noteUnrendered } from "./unrendered.ts";

/** Call it after the change: the cascade and the operators have more to say, and an object's first message counts. */
export function noteNotFollowed(record: ChangeRecord, objects: PlanObjects): void {
  noteWrongCase(objects, record.cluster);
  noteWrongNamespace(objects, record.cluster);
  noteUnrendered(record.cluster, objects);
  noteUnknownResources(record, objects);
  noteUnlistedKinds(record, objects);
  noteReplacedPods(record, objects);
  noteUnseenDeletions(record, objects);
}
