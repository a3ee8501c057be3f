import type { Command } from "commander";
import type { StateFlags } from "./command.ts";
import { choice, parseDuration, repeatable } from "../flag-values.ts";

function parseTimeout(text: string): number {
  return parseDuration(/^[\d.]+$/.test(text) ? `${text}s` : text);
}

/** The flags that `up` and `down` share. */
export function addStateFlags(command: Command): Command {
  return command
    .requiredOption(
      "--state-dir <dir>",
      "the folder for the state, the mounts and the built-in driver's data",
    )
    .option("-f, --filename <path>", "the same as a path argument (repeatable)", repeatable)
    .option(
      "--driver <unix://socket>",
      "a running CSI driver (default: the one used before, or else the built-in one)",
    )
    .option("-n, --namespace <name>", "the namespace of objects that name none", "default")
    .option(
      "--timeout <duration>",
      "how long to keep asking a driver that is busy or unavailable (default: 60s)",
      parseTimeout,
    )
    .addOption(choice("-o, --output <format>", "what to print", ["text", "json"]));
}

const help = `
It prints where each volume is, with the flags for a container runtime, and
returns. Run it again after changing the manifests: it changes only what
changed, and never deletes a claim's data.

Examples:
  sudo stowage up app.yaml --state-dir /var/lib/app
  helm template db ./chart | sudo stowage up - --state-dir /var/lib/db -o json
  sudo stowage up app.yaml --state-dir /var/lib/app \\
    --driver unix:///run/csi/csi.sock`;

export function addUp(program: Command): void {
  addStateFlags(program.command("up"))
    .description("provision and mount the manifests' volumes on this machine, with no cluster")
    .argument("[path...]", "manifests: files, folders, or - for standard input")
    .option(
      "--node-label <key=value>",
      "a label of this machine, for the node affinity of volumes (repeatable)",
      repeatable,
    )
    .addHelpText("after", help)
    .action(async (paths: string[], flags: StateFlags) => {
      const { upCommand } = await import("./command.ts");
      await upCommand(paths, flags);
    });
}
