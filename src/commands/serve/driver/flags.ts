import type { Command } from "commander";
import type { ServeDriverOptions } from "./command.ts";
import { choice, repeatable } from "../../flag-values.ts";

const help = `
Examples:
  sudo stowage serve driver --endpoint unix:///run/stowage/csi.sock \\
    --state-dir /var/lib/stowage-driver
  sudo stowage up app.yaml --state-dir /var/lib/app \\
    --driver unix:///run/stowage/csi.sock
  kubectl apply -f deploy/driver.yaml  # and then, for a real kubelet:
  sudo stowage serve driver --endpoint unix:///run/stowage/csi.sock \\
    --state-dir /var/lib/stowage-driver --kubelet-dir /var/lib/kubelet

It logs a line of JSON for each call on standard error. SIGTERM lets the calls
in progress end and leaves the volumes mounted.`;

export function addServeDriver(serve: Command): void {
  const backing = "what new volumes are; auto is image where loop devices exist";
  serve
    .command("driver")
    .description("serve the built-in CSI driver, which keeps volumes in a folder on this host")
    .requiredOption("--endpoint <unix://socket>", "the socket to listen on")
    .requiredOption("--state-dir <dir>", "the folder for the volumes and the driver's record")
    .option("--node-id <id>", "the node that the driver serves (default: the host name)")
    .option(
      "--kubelet-dir <dir>",
      "register with the kubelet on this host that has this --root-dir (repeatable)",
      repeatable,
    )
    .addOption(choice("--backing <kind>", backing, ["auto", "directory", "image"]))
    .addHelpText("after", help)
    .action(async (options: ServeDriverOptions) => {
      const { serveDriver } = await import("./command.ts");
      await serveDriver(options);
    });
}
