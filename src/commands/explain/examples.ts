import { Command } from "commander";
import type { Code } from "../../findings/catalogue.ts";
import { TextFile } from "../../io/manifests/locate.ts";
import { readString } from "../../io/manifests/read.ts";
import type { PlanInput, PlanSettings } from "../../plan/options.ts";
import { commaSeparated } from "../flag-values.ts";
import { planSettingsOf } from "../plan/settings.ts";
import { parseConfig } from "../plan/config.ts";
import { addPlanFlags, type PlanFlags } from "../plan/input-flags.ts";
import files from "./finding-files.ts";

/** The files of a finding's broken example and its healthy twin, by name. */
type Example = Readonly<Record<string, string>>;

export function exampleOf(code: Code): Example {
  const { "README.md": _page, ...example } = files[code] ?? {};
  return example;
}

/** A file's opening comment, the command that ends it, and its YAML. */
export function partsOf(text = ""): { summary: string; command: string; yaml: string } {
  const [, summary = "", command = "", yaml = text] =
    /^(.*)# +(stowage plan [^\n]*)\n(.*)$/s.exec(text) ?? [];
  return { summary: summary.replaceAll("# ", "").replaceAll("\n", " ").trim(), command, yaml };
}

/** What the command in a file's opening comment gives to `plan`. */
export function planOf(example: Example, file: string): [PlanInput, PlanSettings] {
  const command = addPlanFlags(new Command().argument("[path...]").exitOverride())
    .option("--ignore <code>", "", commaSeparated)
    .parse(partsOf(example[file]).command.split(" ").slice(2), { from: "user" });
  const flags = command.opts<PlanFlags>();
  const [apply = [], state, previous] = [command.args, flags.state, flags.previous].map((names) =>
    names?.map((name) => readString(example[name] ?? "", name)),
  );
  const input = {
    apply: apply.flatMap(({ manifests }) => manifests),
    state: state?.flatMap(({ manifests }) => manifests),
    previous: previous?.flatMap(({ manifests }) => manifests),
    dumps: state?.flatMap(({ dumps }) => dumps) ?? [],
  };
  const { config: name = "" } = flags;
  const config = parseConfig(new TextFile(name, example[name] ?? ""));
  return [input, planSettingsOf(flags, config)];
}
