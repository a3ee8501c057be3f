import type { Command } from "commander";
import type { ServeNodeOptions } from "./command.ts";
import { addDaemonFlags } from "../shared/flags.ts";
import { repeatable } from "../../flag-values.ts";

const help = `
Examples:
  sudo stowage serve node --kubeconfig node.yaml --node-name a \\
    --root-dir /var/lib/stowage-node --driver unix:///run/csi.sock

It runs no containers. A pod whose volumes are mounted gets the condition
stowage.dev/VolumesReady. SIGTERM leaves the volumes mounted.`;

export function addServeNode(serve: Command): void {
  const command = serve
    .command("node")
    .description("mount the volumes of one Node's pods on this host")
    .requiredOption(
      "--root-dir <dir>",
      "the folder for the mounts, as /var/lib/kubelet is for a kubelet",
    )
    .option(
      "--node-name <name>",
      "the Node, which is created if it is missing (default: the host name)",
    )
    .option(
      "--driver <unix://socket>",
      "a CSI driver to register on the node (repeatable)",
      repeatable,
    );
  addDaemonFlags(command)
    .addHelpText("after", help)
    .action(async (options: ServeNodeOptions) => {
      const { serveNode } = await import("./command.ts");
      await serveNode(options);
    });
}
