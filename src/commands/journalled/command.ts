import { createInterface } from "node:readline/promises";
import { UsageError } from "../../model/errors.ts";
import { counted, printable } from "../../model/text.ts";
import { type ApiConnectOptions, Connection } from "../../io/api/connection.ts";
import { terminalProgress } from "../../io/api/progress.ts";
import { dnsLabel } from "../../rules/admission/formats.ts";
import type { Blocker } from "./blocker.ts";
import type { Hooks, JournalledOptions, Verb } from "./session.ts";

export interface JournalledFlags extends ApiConnectOptions, JournalledOptions {
  readonly yes?: boolean;
  readonly output: "text" | "json";
}

interface JournalledCommand<Report> {
  readonly run: (connection: Connection, hooks: Hooks<Report>) => Promise<Report>;
  readonly renderText: (report: Report, isPreview: boolean) => string;
  /** For the question, as in `Convert 2 volumes`. */
  readonly applyWord: string;
  readonly noun: string;
  readonly onInterrupt: string;
  readonly entriesOf: (report: Report) => readonly { readonly blockers: readonly Blocker[] }[];
}

class Declined extends Error {}

/** The answer is no if the input ends first. */
async function askYesNo(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const ended = new Promise<string>((resolve) => terminal.on("close", () => resolve("")));
  const answer = await Promise.race([terminal.question(question).catch(() => ""), ended]);
  terminal.close();
  return /^y(?:es)?$/i.test(answer.trim());
}

/** The first interrupt lets the command reach a good place to stop. A second ends the process, which is safe too. */
function abortOnInterrupt(message: string): AbortSignal {
  const controller = new AbortController();
  const signals = ["SIGINT", "SIGTERM"];
  const interrupt = (): void => {
    for (const signal of signals) process.off(signal, interrupt);
    process.stderr.write(`\n${message} Interrupt again to stop at once.\n`);
    controller.abort();
  };
  for (const signal of signals) process.on(signal, interrupt);
  return controller.signal;
}

/** Connects, asks before the first write, prints the report, and gives the exit status. */
export async function runJournalled<Report>(
  verb: Verb,
  flags: JournalledFlags,
  { run, renderText, applyWord, noun, onInterrupt, entriesOf }: JournalledCommand<Report>,
): Promise<number> {
  const { journalNamespace } = flags;
  if (dnsLabel(journalNamespace).length > 0) {
    throw new UsageError(
      `--journal-namespace "${journalNamespace}" is not the name of a namespace`,
    );
  }
  const connection = new Connection(flags);
  const progress = terminalProgress();
  const confirm = async (preview: Report, count: number): Promise<AbortSignal> => {
    if (flags.yes) return abortOnInterrupt(onInterrupt);
    process.stderr.write(renderText(preview, true));
    if (!process.stdin.isTTY) {
      throw new UsageError(
        "nothing was changed: there is no terminal on which to ask",
        "add --yes",
      );
    }
    const context = printable(connection.config.context);
    const action = verb === "apply" ? applyWord : verb === "commit" ? "Commit" : "Roll back";
    const question = `${action} ${counted(count, noun)} in context "${context}"? [y/N] `;
    if (!(await askYesNo(question))) throw new Declined();
    return abortOnInterrupt(onInterrupt);
  };
  try {
    const report = await run(connection, { progress, confirm }).finally(() => progress.stop());
    process.stdout.write(
      flags.output === "json"
        ? `${JSON.stringify(report, null, 2)}\n`
        : renderText(report, verb === "plan"),
    );
    return entriesOf(report).some(({ blockers }) => blockers.length > 0) ? 1 : 0;
  } catch (error) {
    if (!(error instanceof Declined)) throw error;
    process.stderr.write("Nothing was changed.\n");
    return 1;
  } finally {
    await connection.close();
  }
}
