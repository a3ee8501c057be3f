import { type Command, Option } from "commander";
import type { ServeWebhookOptions } from "./command.ts";
import { addDaemonFlags, parseAddress } from "../shared/flags.ts";
import { repeatable } from "../../flag-values.ts";

const help = `
/validate returns findings as warnings. /default-class gives a claim the class
that its namespace's annotation stowage.dev/default-class names, which needs a
cluster with no default class: the API server's own plugin runs first. deploy/
holds the manifests and the rights for both.

Examples:
  stowage serve webhook --tls-cert-file tls.crt --tls-private-key-file tls.key
  stowage serve webhook --tls-cert-file tls.crt --tls-private-key-file tls.key \\
    --deny data-deleted`;

export function addServeWebhook(serve: Command): void {
  const command = serve
    .command("webhook")
    .description("show the findings in kubectl, as an admission webhook")
    .requiredOption("--tls-cert-file <file>", "the certificate, in PEM; read again when it changes")
    .requiredOption("--tls-private-key-file <file>", "its key")
    .addOption(
      new Option("--address <host:port>", "where to listen for the API server")
        .argParser(parseAddress)
        .default({ port: 8443 }, ":8443"),
    )
    .option("--deny <codes>", "refuse a change that causes these findings (repeatable)", repeatable)
    .option("--ignore <codes>", "leave these findings out (repeatable)", repeatable)
    .option("--max-body-size <quantity>", "the largest request that is read", "7Mi");
  addDaemonFlags(command)
    .addHelpText("after", help)
    .action(async (options: ServeWebhookOptions) => {
      const { serveWebhook } = await import("./command.ts");
      await serveWebhook(options);
    });
}
