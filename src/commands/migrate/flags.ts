import type { Command } from "commander";
import type { MigrateFlags } from "./command.ts";
import { repeatable } from "../flag-values.ts";
import { addVerbs } from "../journalled/flags.ts";

const help = `
The disk, the volume's name and the claim stay, and no data is copied. Snapshot
the disks first. Every command is safe to interrupt and to run again, from any
machine.

Examples:
  stowage migrate plan
  stowage migrate apply pvc-81f2 --stop-workloads
  stowage migrate apply --all --yes --set gce-project=acme
  stowage migrate status
  stowage migrate commit --all`;

const commands = [
  {
    name: "plan",
    description: "show each volume's before and after, and what blocks it",
    examples: ["", "pvc-81f2 --stop-workloads --set gce-project=acme"],
  },
  {
    name: "apply",
    description: "convert volumes, and keep them Retain until commit",
    examples: ["pvc-81f2 --stop-workloads", "--all --yes --reconcilers-paused"],
  },
  {
    name: "status",
    description: "show how far each volume has come",
    examples: ["", "pvc-81f2 -o json"],
  },
  {
    name: "rollback",
    description: "restore the in-tree volumes that were not committed",
    examples: ["pvc-81f2 --stop-workloads", "--all --yes"],
  },
  {
    name: "commit",
    description: "restore converted volumes' reclaim policy, and drop their journals",
    examples: ["pvc-81f2", "--all --yes"],
  },
] as const;

function addOwnFlags(command: Command): Command {
  return command
    .argument("[volumes...]", "the names of PersistentVolumes")
    .option("--all", "every volume that is in-tree or has a journal")
    .option(
      "--set <[volume:]key=value>",
      "a fact that the cluster lacks, as for translate (repeatable)",
      repeatable,
    );
}

export function addMigrate(program: Command): void {
  const migrate = program
    .command("migrate")
    .description("convert a live cluster's in-tree volumes to CSI in place")
    .addHelpText("after", help);
  addVerbs(migrate, commands, addOwnFlags, async (verb, volumes, flags: MigrateFlags) =>
    (await import("./command.ts")).runMigrate(verb, volumes, flags),
  );
}
