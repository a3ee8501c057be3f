import { annotationOf } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Volume } from "../../model/objects.ts";
import { type Blocker, blocker, type CommandName } from "./blocker.ts";

/** On a volume, the uid of its journal. On a claim, the journal's state when it got the finalizer. */
export const MIGRATE_MARK = "stowage.dev/migration";

export const MOVE_MARK = annotation.move;

const marks: readonly { command: CommandName; key: string; noun: string }[] = [
  { command: "move", key: MOVE_MARK, noun: "move" },
  { command: "migrate", key: MIGRATE_MARK, noun: "migration" },
];

/** Each command keeps a volume Retain until its commit, and would restore the wrong policy after another. */
export function unfinishedWork(volume: Volume): Blocker[] {
  return marks
    .filter(({ key }) => annotationOf(volume, key) !== undefined)
    .map(({ command, noun }) => {
      const message = `volume ${volume.metadata.name} is part of a ${noun} that has not been committed or rolled back`;
      return blocker(
        "unfinished",
        message,
        `find it with stowage ${command} status, and finish it`,
      );
    });
}
