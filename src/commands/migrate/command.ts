import { UsageError } from "../../model/errors.ts";
import { parseSettings, unknownNameWarnings } from "../../csi/conversion/settings.ts";
import { migrate } from "./migrate.ts";
import type { MigrationReport } from "./report.ts";
import type { MigrateOptions } from "./session.ts";
import { renderMigrationText } from "./text.ts";
import { type JournalledFlags, runJournalled } from "../journalled/command.ts";
import type { Verb } from "../journalled/session.ts";

export interface MigrateFlags extends JournalledFlags, Omit<MigrateOptions, "names"> {
  readonly all?: boolean;
}

function checkUsage(command: Verb, names: readonly string[], { all }: MigrateFlags): void {
  if (all && names.length > 0) throw new UsageError("give volumes' names or --all, not both");
  if (!all && names.length === 0 && command !== "plan" && command !== "status") {
    throw new UsageError(
      `${command} needs volumes' names, or --all`,
      "stowage migrate status lists them",
    );
  }
  const invalid = names.find((name) => !/^[a-z0-9][a-z0-9.-]*$/.test(name));
  if (invalid !== undefined)
    throw new UsageError(
      `"${invalid}" is not a volume's name`,
      "give the names that kubectl get pv lists",
    );
}

/** Runs `stowage migrate COMMAND`, and gives its exit status. */
export async function runMigrate(
  command: Verb,
  words: readonly string[],
  flags: MigrateFlags,
): Promise<number> {
  const names = words.map((word) => word.replace(/^(?:pv|persistentvolumes?)\//, ""));
  checkUsage(command, names, flags);
  const settings = parseSettings(flags.set ?? []);
  const onProposal = ({ volumes }: MigrationReport): void => {
    if (command !== "plan" && command !== "apply") return;
    const chosen = volumes.map(({ volume }) => volume);
    for (const line of unknownNameWarnings(settings, chosen)) process.stderr.write(`${line}\n`);
  };
  return runJournalled<MigrationReport>(command, flags, {
    run: (connection, hooks) =>
      migrate(command, connection, { ...flags, names }, { ...hooks, onProposal }),
    renderText: renderMigrationText,
    applyWord: "Convert",
    noun: "volume",
    onInterrupt: "Finishing the volumes under way.",
    entriesOf: ({ volumes }) => volumes,
  });
}
