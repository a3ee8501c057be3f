import type { Command } from "commander";
import { addClusterFlags, type ClusterFlags } from "../cluster-flags.ts";
import { repeatable } from "../flag-values.ts";

const help = `
A dump leaves out Secrets, ConfigMaps, environments and commands. Of the log of
a container that crashes on a volume it keeps only a known error and its path.
It never writes to the cluster.

Examples:
  stowage dump > cluster.json
  stowage plan --state cluster.json
  stowage dump --context staging -n shop -n billing > staging.json`;

export function addDump(program: Command): void {
  const command = program
    .command("dump")
    .description("print what plan needs from a cluster, as one JSON List")
    .option(
      "-n, --namespace <name>",
      "a namespace to read where the whole cluster is forbidden, besides the context's (repeatable)",
      repeatable,
    )
    .option("--usage", "ask every kubelet how full its volumes are")
    .addHelpText("after", help)
    .action(
      async ({ namespace, ...flags }: ClusterFlags & { namespace?: string[]; usage?: boolean }) => {
        const { dump } = await import("./command.ts");
        await dump({ ...flags, namespaces: namespace });
      },
    );
  addClusterFlags(command);
}
