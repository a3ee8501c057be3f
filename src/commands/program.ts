import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addComment } from "./comment/flags.ts";
import { addCompletion } from "./completion/flags.ts";
import { addDown } from "./down/flags.ts";
import { addDump } from "./dump/flags.ts";
import { addExplain } from "./explain/flags.ts";
import { printableLines } from "./format-error.ts";
import { addHelm } from "./helm/flags.ts";
import { addMigrate } from "./migrate/flags.ts";
import { addMove } from "./move/flags.ts";
import { addPlan } from "./plan/flags.ts";
import { addPlugins } from "./plugins/flags.ts";
import { addServe } from "./serve/flags.ts";
import { addTestDriver } from "./test-driver/flags.ts";
import { addTranslate } from "./translate/flags.ts";
import { addUp } from "./up/flags.ts";

const commands = new Map([
  ["plan", addPlan],
  ["explain", addExplain],
  ["dump", addDump],
  ["helm", addHelm],
  ["comment", addComment],
  ["plugins", addPlugins],
  ["translate", addTranslate],
  ["migrate", addMigrate],
  ["move", addMove],
  ["up", addUp],
  ["down", addDown],
  ["serve", addServe],
  ["test-driver", addTestDriver],
  ["completion", addCompletion],
]);

const help = `
Start with:
  stowage plan . --base origin/main            what does this branch do?
  helm template app ./chart | stowage plan -   will these manifests work?
  stowage plan --cluster                       what is stuck, and why?
  stowage explain pvc/shop/data --cluster      what about this claim?`;

/**
 * The commands, declared but not yet loaded: only the one that `word` names, if it names one.
 * Usage errors throw instead of ending the process.
 */
export function createProgram(name: string, word = ""): Command {
  const program = new Command(name)
    .description(manifest.description)
    .version(manifest.version)
    .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .showHelpAfterError("(--help lists the flags, with examples)")
    .addHelpText("after", help)
    .exitOverride();
  if (word === "--version") return program;
  const named = commands.get(word);
  for (const add of named ? [named] : commands.values()) add(program);
  return program;
}
