import { type Command, InvalidArgumentError, Option } from "commander";
import type { PlanSettings } from "../../plan/options.ts";
import { addClusterFlags, type ClusterFlags } from "../cluster-flags.ts";
import { commaSeparated, repeatable } from "../flag-values.ts";

/** The flags that `plan` and `explain` share. */
export interface PlanFlags extends ClusterFlags, Omit<PlanSettings, "featureGates" | "noDrivers"> {
  readonly filename?: readonly string[];
  readonly state?: readonly string[];
  readonly previous?: readonly string[];
  readonly cluster?: boolean;
  readonly usage?: boolean;
  readonly featureGates?: readonly string[];
  readonly drivers: boolean;
  readonly allowEmpty?: boolean;
  readonly config?: string;
  readonly base?: string;
  readonly destination?: string;
  readonly values?: readonly string[];
  readonly releaseName?: string;
  readonly chart?: Readonly<Record<string, string>>;
  readonly offline?: boolean;
  readonly allowHost?: readonly string[];
}

function variable(text: string, earlier: PlanFlags["var"] = {}): PlanFlags["var"] {
  const [, name, value = ""] = /^([^=]+)=(.*)/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Write NAME=VALUE.");
  return { ...earlier, [name]: value };
}

function standIn(text: string, earlier: PlanFlags["chart"] = {}): PlanFlags["chart"] {
  const [, name, path] = /^([^=]+)=(.+)/s.exec(text) ?? [];
  if (!name || !path) throw new InvalidArgumentError("Write NAME=PATH.");
  return { ...earlier, [name]: path };
}

export function addPlanFlags(command: Command): Command {
  command
    .optionsGroup("What exists:")
    .option("--state <path>", "what the cluster holds now (repeatable)", repeatable)
    .option("--cluster", "read the state from the kubeconfig's cluster; never writes")
    .option("--usage", "with --cluster, ask every kubelet how full its volumes are");
  return addClusterFlags(command)
    .option("--whole-cluster", "nothing exists beyond the input: assume nothing")
    .option("--autoscaled", "nodes appear on demand")
    .option("--no-drivers", "no driver, provisioner or kubelet answers")
    .option("--kubernetes-version <1.N>", "the release (default: the cluster's or its kubelets')")
    .option("--feature-gates <A=true,...>", "storage feature gates (repeatable)", repeatable)
    .optionsGroup("The change:")
    .option("-f, --filename <path>", "the same as a path (repeatable)", repeatable)
    .option("-n, --namespace <name>", "the namespace of objects that name none")
    .option(
      "--previous <path>",
      "the manifests applied last time; what the new ones lack is pruned (repeatable)",
      repeatable,
    )
    .addOption(
      new Option(
        "--base <ref>",
        "the previous side is the same paths at the merge base with this Git revision",
      ).conflicts("previous"),
    )
    .option("--destination <name>", "plan only this one of a repository's clusters")
    .addOption(
      new Option(
        "--deployer <name>",
        "whose rules for pruning and hooks apply; by default each object's own, else helm",
      ).choices(["helm", "argocd", "flux", "kubectl"]),
    )
    .option("--force", "the deployer runs with its own --force")
    .option("--force-replace", "as helm upgrade --force-replace, or kubectl replace --force")
    .option("--force-conflicts", "Helm takes fields that other managers hold")
    .option("--take-ownership", "Helm adopts objects that exist")
    .option(
      "--delete <key>",
      "first delete this object, such as pvc/shop/data (repeatable)",
      repeatable,
    )
    .option("--drain <node>", "first cordon this node and evict its pods (repeatable)", repeatable)
    .option("--upgrade-to <1.N>", "switch to this release, and restart every pod")
    .option("--var <NAME=VALUE>", "a value for Flux's ${NAME} (repeatable)", variable)
    .option("--allow-empty", "accept input that has no document")
    .optionsGroup("Charts and kustomizations:")
    .option(
      "--values <file>",
      "values for a chart that is given as a path (repeatable)",
      repeatable,
    )
    .option("--release-name <name>", "the name of its release (default: the chart's name)")
    .option("--chart <NAME=PATH>", "a local stand-in for a remote chart (repeatable)", standIn)
    .option("--offline", "download nothing")
    .option(
      "--allow-host <host>",
      "under --base, also download from this host (repeatable, or with commas)",
      commaSeparated,
    )
    .optionsGroup("The report:")
    .option("--config <path>", "defaults and waivers (default: the nearest .stowage.yaml)");
}

export function hasChartFlags({ values, releaseName }: PlanFlags): boolean {
  return (values ?? releaseName) !== undefined;
}

/** The first flag given under which the paths are planned as they are, and no deployer is followed. */
export function directFlagOf({ previous, values, releaseName }: PlanFlags): string | undefined {
  if (previous?.length) return "--previous";
  if (values) return "--values";
  return releaseName === undefined ? undefined : "--release-name";
}
