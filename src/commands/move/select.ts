import { mapLimited, PARALLEL_REQUESTS } from "../../io/api/parallel.ts";
import { readingJournals } from "../journalled/session.ts";
import { type Journal, journalName, journals } from "./journal.ts";
import { destinationOf, type MoveSession, type MoveTarget, targetKey } from "./request.ts";

export interface SelectedTarget {
  readonly target: MoveTarget;
  readonly journal: Journal | undefined;
}

/** A claim or a set that was renamed is also known by its new name. */
function isKnownAs({ target, request }: Journal, named: MoveTarget): boolean {
  return targetKey({ ...target, ...destinationOf(target, request) }) === targetKey(named);
}

export async function selectTarget(
  session: MoveSession,
  target: MoveTarget,
): Promise<SelectedTarget> {
  const { reader, options } = session;
  const find = async () =>
    (await journals.read(reader, options.journalNamespace, journalName(target))) ??
    (await journals.list(reader, options.journalNamespace)).find((each) => isKnownAs(each, target));
  const journal = await readingJournals(session, find());
  return { target: journal?.target ?? target, journal };
}

/** Those that the user names or, with no name, all that have a journal. */
export async function selectTargets(session: MoveSession): Promise<SelectedTarget[]> {
  const { reader, options } = session;
  const all =
    options.targets.length > 0
      ? await mapLimited(options.targets, PARALLEL_REQUESTS, (target) =>
          selectTarget(session, target),
        )
      : (await journals.list(reader, options.journalNamespace)).map((journal) => ({
          target: journal.target,
          journal,
        }));
  return [...new Map(all.map((each) => [targetKey(each.target), each])).values()];
}
