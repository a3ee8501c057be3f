import type { Command } from "commander";
import type { PlanCommandFlags } from "../plan/command.ts";
import { addReportFlags } from "../plan/flags.ts";

const help = `
Every flag of helm upgrade is taken too. Helm only ever does a dry run.

Examples:
  helm stowage upgrade app ./chart -n shop -f values.yaml
  stowage helm upgrade --install app ./chart --fail-on error,data

Exit status: 0 fine, 1 findings that --fail-on names, 2 bad usage or Helm fails.`;

export function addHelm(program: Command): void {
  // After `helm`, --version is the chart's.
  program.enablePositionalOptions();
  const upgrade = program
    .command("helm")
    .description("preview a Helm command against the cluster; the plugin `helm stowage`")
    .command("upgrade")
    .description("say what this helm upgrade would do to storage; never writes")
    .usage("RELEASE CHART [flags of helm upgrade] [options]")
    .argument("[argument...]")
    .allowUnknownOption()
    .option("--usage", "ask every kubelet how full its volumes are")
    .option("--autoscaled", "nodes appear on demand")
    .option("--config <path>", "defaults and waivers (default: the nearest .stowage.yaml)");
  // Helm's own formats: its table is for people, and JSON is YAML too.
  addReportFlags(upgrade, { table: "text", yaml: "json" })
    .addHelpText("after", help)
    .action(async (args: string[], flags: PlanCommandFlags) => {
      const { upgradeCommand } = await import("./command.ts");
      process.exitCode = await upgradeCommand(args, { ...flags, drivers: true }, program.version());
    });
}
