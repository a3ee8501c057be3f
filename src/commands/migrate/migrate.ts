import { counted } from "../../model/text.ts";
import { Client } from "../../io/api/client.ts";
import type { Transport } from "../../io/api/connection.ts";
import { willRun } from "./assess.ts";
import { execute } from "./execute.ts";
import { propose } from "./propose.ts";
import {
  type MigrationEntry,
  finalEntry,
  type MigrationReport,
  proposedEntry,
  statusEntry,
} from "./report.ts";
import type { MigrateOptions } from "./session.ts";
import { selectVolumes } from "./select.ts";
import { type Hooks, openSession, type Verb } from "../journalled/session.ts";
import { freshLists } from "../journalled/list-cache.ts";

interface MigrateHooks extends Hooks<MigrationReport> {
  /** Called with what the command would do, whether or not it goes on. */
  readonly onProposal?: (preview: MigrationReport) => void;
}

/** Runs one of the five commands. Only a confirmed one ever gets a writer. */
export async function migrate(
  command: Verb,
  transport: Transport,
  options: MigrateOptions,
  { progress, onProposal, confirm }: MigrateHooks,
): Promise<MigrationReport> {
  const session = await openSession(command, transport, options, progress);
  const reportOf = (volumes: MigrationEntry[]) => ({ schemaVersion: 1, command, volumes }) as const;
  if (command === "status") return reportOf((await selectVolumes(session, true)).map(statusEntry));
  const goal = command === "plan" ? "apply" : command;
  const { convert, proposals } = await propose(session, goal);
  const preview = reportOf(proposals.map((each) => proposedEntry(each, goal)));
  const count = proposals.filter(willRun).length;
  progress.stop();
  onProposal?.(preview);
  if (command === "plan" || count === 0) return preview;
  const signal = await confirm(preview, count);
  progress.show(`Starting on ${counted(count, "volume")}`);
  const writing = {
    ...session,
    goal,
    convert,
    lists: freshLists(session.reader),
    writer: new Client(transport),
    signal,
  };
  const results = await execute(writing, proposals);
  return reportOf(proposals.map((each) => finalEntry(each, goal, results.get(each.selected.name))));
}
