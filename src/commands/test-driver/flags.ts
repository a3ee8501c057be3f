import type { Command } from "commander";
import { choice, commaSeparated, parseDuration, repeatable } from "../flag-values.ts";
import type { TestDriverFlags } from "./settings.ts";

const help = `
It makes real volumes and snapshots, named stowage-test-*, touches no others,
and deletes them again. A broken MUST of the CSI specification, or anything left
behind, makes the exit status 1.

Examples:
  sudo stowage test-driver unix:///run/csi/csi.sock
  sudo stowage test-driver unix:///run/csi/csi.sock \\
    -f class.yaml -f secret.yaml -o junit > csi.xml
  sudo stowage test-driver unix:///run/csi/csi.sock \\
    --restart-command 'systemctl restart my-csi'`;

export function addTestDriver(program: Command): void {
  program
    .command("test-driver")
    .description("put a CSI driver through the life cycle and the faults that Kubernetes causes")
    .argument("[unix://socket]", "where the driver listens")
    .option("--node-endpoint <unix://socket>", "its Node service, if that has a socket of its own")
    .option("--no-node", "make no Node calls, and so check no data")
    .option(
      "-f, --filename <path>",
      "a StorageClass, VolumeSnapshotClass, VolumeAttributesClass and Secrets to use (repeatable)",
      repeatable,
    )
    .option("--parameter <key=value>", "a class parameter (repeatable)", repeatable)
    .option(
      "--secret <key=value>",
      "a secret for every call that takes some (repeatable)",
      repeatable,
    )
    .option(
      "--conflicting-parameter <key=value>",
      "a parameter that a volume of this class cannot satisfy (repeatable)",
      repeatable,
    )
    .option("--size <quantity>", "the size of each volume; some are grown to twice that", "1Gi")
    .addOption(choice("--volume-mode <mode>", "the kind of volume", ["Filesystem", "Block"]))
    .addOption(
      choice("--access-mode <mode>", "the claim's access mode", [
        "ReadWriteOnce",
        "ReadWriteOncePod",
        "ReadWriteMany",
      ]),
    )
    .option("--second-node-id <id>", "another node of the driver's, to try a second attachment")
    .option("--restart-command <command>", "a shell command that restarts the driver")
    .option("--work-dir <dir>", "a folder that the driver sees at the same path (default: $TMPDIR)")
    .option(
      "--timeout <duration>",
      "how long to repeat a call that is in progress (default: 2m)",
      parseDuration,
    )
    .option("--only <checks>", "run these checks alone: names or their first words", commaSeparated)
    .option("--skip <checks>", "leave these checks out", commaSeparated)
    .option("--list", "list the checks, and test nothing")
    .addOption(choice("--fail-on <level>", "what makes the exit status 1", ["error", "warning"]))
    .addOption(choice("-o, --output <format>", "the report", ["text", "json", "junit"]))
    .addHelpText("after", help)
    .action(async (endpoint: string | undefined, flags: TestDriverFlags) => {
      const { testDriverCommand } = await import("./command.ts");
      await testDriverCommand(endpoint, flags);
    });
}
