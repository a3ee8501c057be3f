import type { Command } from "commander";
import { addServeController } from "./controller/flags.ts";
import { addServeDriver } from "./driver/flags.ts";
import { addServeNode } from "./node/flags.ts";
import { addServeWebhook } from "./webhook/flags.ts";

const help = `
Examples:
  stowage serve controller --simulate-drivers  # for a bare API server
  stowage serve webhook --tls-cert-file tls.crt --tls-private-key-file tls.key`;

export function addServe(program: Command): void {
  const serve = program
    .command("serve")
    .description("run a part of the subsystem as a daemon")
    .addHelpText("after", help);
  for (const add of [addServeController, addServeNode, addServeWebhook, addServeDriver]) add(serve);
}
