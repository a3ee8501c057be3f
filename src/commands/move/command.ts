import { UsageError } from "../../model/errors.ts";
import { type JournalledFlags, runJournalled } from "../journalled/command.ts";
import type { Verb } from "../journalled/session.ts";
import { move } from "./move.ts";
import type { MoveReport } from "./report.ts";
import {
  type MoveTarget,
  parseRequest,
  parseTarget,
  type RequestFlags,
  TARGET_HINT,
} from "./request.ts";
import { renderMoveText } from "./text.ts";

export interface MoveFlags extends JournalledFlags, RequestFlags {
  readonly image: string;
}

function checkUsage(
  command: Verb,
  targets: readonly MoveTarget[],
  { to, template }: MoveFlags,
): void {
  if (targets.length === 0 && command !== "status")
    throw new UsageError(`${command} needs a claim or a StatefulSet`, TARGET_HINT);
  if (to !== undefined && targets.length > 1)
    throw new UsageError("--to takes one claim or StatefulSet at a time");
  if (template !== undefined && targets.some(({ kind }) => kind !== "StatefulSet"))
    throw new UsageError("--template is only for a StatefulSet");
}

/** Runs `stowage move COMMAND`, and gives its exit status. */
export function runMove(
  command: Verb,
  words: readonly string[],
  flags: MoveFlags,
): Promise<number> {
  const request = parseRequest(flags);
  const targetsIn = (namespace = "default") => words.map((word) => parseTarget(word, namespace));
  checkUsage(command, targetsIn(), flags);
  return runJournalled<MoveReport>(command, flags, {
    run: (connection, hooks) =>
      move(
        command,
        connection,
        { ...flags, request, targets: targetsIn(connection.config.namespace) },
        hooks,
      ),
    renderText: renderMoveText,
    applyWord: "Make",
    noun: "move",
    onInterrupt: "Stopping once no claim is half replaced.",
    entriesOf: ({ moves }) => moves,
  });
}
