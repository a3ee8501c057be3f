import type { Command } from "commander";
import type { TranslateFlags } from "./command.ts";
import { choice, repeatable } from "../flag-values.ts";

const help = `
Comments, order and other documents stay as they are. What cannot be converted
without a guess is left too, with the --set flag that it needs on standard
error, and the exit status is 1.

Keys for --set:
  zone, size, secret-namespace, gce-project, azure-storage-account,
  vsphere-volume-id, vsphere-datastore-url, ceph-cluster-id, ceph-secret,
  ceph-driver-prefix, fs-type
  to overrule a refusal: fs-group=accept, NAME:shared-handle=accept
  and with --to in-tree: vsphere-volume-path, ceph-monitors, ceph-user

Examples:
  stowage translate volumes.yaml
  stowage translate --write manifests/ --set gce-project=acme \\
    --set db-disk:zone=europe-west1-b
  stowage translate --to in-tree < volumes.yaml`;

export function addTranslate(program: Command): void {
  program
    .command("translate")
    .description("convert in-tree volumes, classes and pods' disks in manifests to CSI, or back")
    .argument("[paths...]", "files and folders (default: standard input)")
    .option("-f, --filename <path>", "the same as a path (repeatable)", repeatable)
    .addOption(choice("--to <form>", "the form wanted", ["csi", "in-tree"]))
    .option("--write", "replace the files instead of printing them")
    .option("--set <[name:]key=value>", "a fact, for all objects or one (repeatable)", repeatable)
    .option("-n, --namespace <name>", "the namespace of pods that name none (default: default)")
    .option(
      "--state <path>",
      "take facts from these objects of the cluster (repeatable)",
      repeatable,
    )
    .addHelpText("after", help)
    .action(async (paths: string[], flags: TranslateFlags) => {
      const { translate } = await import("./command.ts");
      process.exitCode = await translate(paths, flags);
    });
}
