import type { Command } from "commander";
import { choice, repeatable } from "../flag-values.ts";
import type { PluginsFlags } from "./command.ts";

const help = `
Examples:
  stowage plugins
  stowage plugins --kubernetes-version 1.23 \\
    --feature-gates CSIMigrationAWS=false
  stowage plugins --kubernetes-version 1.31 -o json`;

export function addPlugins(program: Command): void {
  program
    .command("plugins")
    .description("list a release's in-tree volume plugins, and what serves each")
    .option("--kubernetes-version <1.N>", "the release (default: the newest that was checked)")
    .option("--feature-gates <A=true,...>", "storage feature gates (repeatable)", repeatable)
    .addOption(choice("-o, --output <format>", "the format", ["text", "json"]))
    .addHelpText("after", help)
    .action(async (flags: PluginsFlags) => (await import("./command.ts")).listPlugins(flags));
}
