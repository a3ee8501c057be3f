import { type Command, InvalidArgumentError } from "commander";
import { formats, type ReportFormat } from "../../report/render.ts";
import { choice, commaSeparated } from "../flag-values.ts";
import { exitIfWritten } from "../output.ts";
import type { PlanCommandFlags, ReportFile } from "./command.ts";
import { addPlanFlags } from "./input-flags.ts";

const help = `
Examples:
  stowage plan . --base origin/main                  # what does this branch do?
  helm template app ./chart | stowage plan -         # will these work?
  stowage plan --cluster                             # what is stuck, and why?
  stowage plan next/ --previous deployed/ --cluster  # what does it delete?
  stowage plan next/ --previous deployed/ --fail-on error,data  # in CI
  stowage plan --cluster --drain node-1              # do its pods come back?
  stowage plan --cluster --upgrade-to 1.35           # what stops working?
  kubectl get pvc,pv,sc,pods,nodes -A -o yaml | stowage plan -

Exit status: 0 fine, 1 findings that --fail-on names, 2 bad usage or input.`;

/** A repeated flag adds to the earlier ones, but of `error`, `warning` and `never` the last wins. */
function failOn(text: string, earlier: string[] = []): string[] {
  const words = text.split(",").map((word) => word.trim());
  const isLevel = (word: string): boolean => word === "error" || word === "warning";
  const stays = (word: string): boolean =>
    word !== "never" && !words.includes("never") && !(isLevel(word) && words.some(isLevel));
  return [...earlier.filter(stays), ...words];
}

function reportFile(text: string, earlier: ReportFile[] = []): ReportFile[] {
  const [, name, file] = /^(\w+)=(.+)/s.exec(text) ?? [];
  const format = formats.find((each) => each === name);
  if (format && file) return [...earlier, { format, file }];
  throw new InvalidArgumentError(`Write FORMAT=FILE, with one of ${formats.join(", ")}.`);
}

/** How a plan is shown, and what fails it. `aliases` are other names for formats. */
export function addReportFlags(
  command: Command,
  aliases: Readonly<Record<string, ReportFormat>> = {},
): Command {
  const output = choice("-o, --output <format>", "the format", formats);
  const checked = output.parseArg;
  return command
    .addOption(output.argParser((name) => checked?.(aliases[name] ?? name, "")))
    .option("--also <FORMAT=FILE>", "write the report to a file too (repeatable)", reportFile)
    .option("--objects", "add the final objects to the JSON")
    .option(
      "--fail-on <list>",
      "what makes the exit status 1, with commas: error (the default), warning, never, a code, or data: whatever is deleted, abandoned, leaked or not checked",
      failOn,
    )
    .option(
      "--ignore <code[:key]>",
      "leave findings out, everywhere or on one object (repeatable, or with commas)",
      commaSeparated,
    );
}

export function addPlan(program: Command): void {
  const command = program
    .command("plan")
    .description("say what a change does to storage, why anything is stuck, and what data is lost")
    .argument(
      "[path...]",
      "files, folders, charts, kustomizations or a repository; - for standard input",
    );
  addReportFlags(addPlanFlags(command))
    .addHelpText("after", help)
    .action(async (paths: string[], flags: PlanCommandFlags) => {
      const { planCommand } = await import("./command.ts");
      process.exitCode = await planCommand(paths, flags, program.version());
      exitIfWritten();
    });
}
