import { type Command, Option } from "commander";
import type { ServeControllerOptions } from "./command.ts";
import { addDaemonFlags } from "../shared/flags.ts";
import { parseDuration, repeatable } from "../../flag-values.ts";

const help = `
Controllers:
  binder, protection, ephemeral, attach-detach, expansion
      in place of the controller manager's, which must be off
  provisioner, attacher, resizer, snapshotter, snapshot-controller
      in place of the CSI sidecars; they need --driver or --simulate-drivers

Examples:
  stowage serve controller --simulate-drivers --default-class standard
  stowage serve controller --driver unix:///run/csi.sock --http-address :8080
  stowage serve controller --controllers binder,protection`;

export function addServeController(serve: Command): void {
  const command = serve
    .command("controller")
    .description("bind, protect, attach and provision volumes on an API server")
    .option(
      "--controllers <names>",
      "which to run; * is all that can, and -name leaves one out",
      "*",
    )
    .option(
      "--driver <unix://socket>",
      "a CSI driver to do the sidecars' work for (repeatable)",
      repeatable,
    )
    .addOption(
      new Option(
        "--simulate-drivers",
        "simulate every driver, with no storage; never on a real cluster",
      ).conflicts("driver"),
    )
    .option(
      "--default-class <name>",
      "with --simulate-drivers, create a default class if there is none",
    )
    .option("--default-fstype <type>", "the file system of new volumes whose class names none")
    .option(
      "--extra-create-metadata",
      "tell drivers the names of the objects behind new volumes and snapshots",
    )
    .option("--lease <[namespace/]name>", "the Lease that elects the leader", "stowage-controller")
    .addOption(
      new Option("--lease-duration <duration>", "how long to wait for a leader that stops renewing")
        .argParser(parseDuration)
        .default(15_000, "15s"),
    )
    .option("--no-leader-elect", "take no lease; safe only if no other copy runs");
  addDaemonFlags(command)
    .addHelpText("after", help)
    .action(async (options: ServeControllerOptions) => {
      const { serveController } = await import("./command.ts");
      await serveController(options);
    });
}
