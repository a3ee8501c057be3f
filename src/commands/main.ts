import { basename } from "node:path";
import { CommanderError } from "commander";
import { UsageError } from "../model/errors.ts";
import { formatError } from "./format-error.ts";
import { guardOutput } from "./output.ts";
import { createProgram } from "./program.ts";

const FAILED = 2;

function fail(error: unknown): void {
  process.stderr.write(
    formatError(error, process.argv[2] ?? "", Boolean(process.env.STOWAGE_DEBUG)),
  );
  // On exit, so that the status that a command sets later does not hide the failure.
  process.on("exit", () => {
    process.exitCode = FAILED;
  });
}

/** kubectl takes `-n=shop` for `-n shop`. Whatever follows `--` is left as typed. */
function wordsOf(args: readonly string[]): string[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return args.flatMap((word, at) =>
    at < end && /^-[a-z]=/.test(word) ? [word.slice(0, 2), word.slice(3)] : word,
  );
}

/** Runs the command line of this process. */
export function main(): void {
  // The command goes on: a full disk must not stop a migration half-way.
  guardOutput(({ message }) => fail(new UsageError(`cannot write the output: ${message}`)));
  process.on("uncaughtException", (error) => {
    fail(error);
    process.exit();
  });

  const isPlugin = basename(process.argv[1] ?? "").startsWith("kubectl-");
  const words = wordsOf(process.argv.slice(2));
  const program = createProgram(isPlugin ? "kubectl stowage" : "stowage", words[0]);

  // Not sooner, as a pipe may have yet to take the output. Not later, as Node would free its heap.
  process.on("beforeExit", () => process.exit());
  program.parseAsync(words, { from: "user" }).catch((error: unknown) => {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : FAILED;
    else fail(error);
  });
}
