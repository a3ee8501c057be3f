import type { Command } from "commander";
import type { DownFlags } from "./command.ts";
import { addStateFlags } from "../up/flags.ts";
import { repeatable } from "../flag-values.ts";

const help = `
Claims and snapshots keep their data unless --volumes is given. An emptyDir goes
with its pod.

Examples:
  sudo stowage down --state-dir /var/lib/app
  sudo stowage down --state-dir /var/lib/app --volumes
  sudo stowage down --state-dir /var/lib/app --volumes --only pvc/cache`;

export function addDown(program: Command): void {
  addStateFlags(program.command("down"))
    .description("unmount what up mounted")
    .argument("[path...]", "manifests with the Secrets that the driver needs to detach or delete")
    .option("--volumes", "also delete the claims and snapshots, and reclaim their volumes")
    .option(
      "--only <key>",
      "with --volumes: delete just this claim or snapshot (repeatable)",
      repeatable,
    )
    .addHelpText("after", help)
    .action(async (paths: string[], flags: DownFlags) => {
      const { downCommand } = await import("./command.ts");
      await downCommand(paths, flags);
    });
}
