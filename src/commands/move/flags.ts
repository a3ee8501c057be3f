import type { Command } from "commander";
import { commaSeparated } from "../flag-values.ts";
import { addVerbs } from "../journalled/flags.ts";
import type { MoveFlags } from "./command.ts";

const help = `
You name the result. A volume grows in place if it can, is handed over if only
the claim's name changes, and is otherwise copied and verified. The old volume
stays until commit. Snapshot it first. Every command is safe to interrupt and to
run again, from any machine.

Examples:
  stowage move plan sts/shop/db --size 50Gi
  stowage move apply pvc/shop/uploads --class fast --stop-workloads
  stowage move apply pvc/shop/uploads --to archive/uploads
  stowage move status
  stowage move commit pvc/shop/uploads`;

const commands = [
  {
    name: "plan",
    description: "show the steps, what is stopped, what blocks, and the manifest's change",
    examples: ["sts/shop/db --size 50Gi", "pvc/shop/uploads --zone eu-west-1b --stop-workloads"],
  },
  {
    name: "apply",
    description: "make the change, and keep the old volume until commit",
    examples: [
      "sts/shop/db --template wal --size 50Gi",
      "pvc/shop/uploads --class fast --stop-workloads",
    ],
  },
  {
    name: "status",
    description: "show how far each move has come",
    examples: ["", "sts/shop/db -o json"],
  },
  {
    name: "rollback",
    description: "go back to the old volume or name; later writes to a copy stay behind",
    examples: ["pvc/shop/uploads --stop-workloads", "sts/shop/db --stop-workloads --yes"],
  },
  {
    name: "commit",
    description: "restore the volumes' reclaim policies, which may delete the old one",
    examples: ["pvc/shop/uploads", "sts/shop/db --yes"],
  },
] as const;

function addOwnFlags(command: Command): Command {
  return command
    .argument("[objects...]", "pvc/NAMESPACE/NAME or sts/NAMESPACE/NAME")
    .option("--size <size>", "the size to request, larger or smaller")
    .option("--class <name>", "the StorageClass")
    .option(
      "--access-mode <mode>",
      "the access modes, such as ReadWriteMany (repeatable)",
      commaSeparated,
    )
    .option("--zone <zone>", "the zone that the volume must be in")
    .option("--to <[namespace/]name>", "the new name of the claim or StatefulSet")
    .option("--template <name>", "which of a StatefulSet's claim templates, if it has several")
    .option(
      "--image <image>",
      "the copy pod's image, with what Debian's slim one has",
      "docker.io/library/debian:12-slim",
    );
}

export function addMove(program: Command): void {
  const move = program
    .command("move")
    .description("change a claim's or StatefulSet's size, class, zone or name, with its data")
    .addHelpText("after", help);
  addVerbs(move, commands, addOwnFlags, async (verb, words, flags: MoveFlags) =>
    (await import("./command.ts")).runMove(verb, words, flags),
  );
}
