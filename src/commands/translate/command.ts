import { UsageError } from "../../model/errors.ts";
import { counted, printable } from "../../model/text.ts";
import { parseSettings, unknownNameWarnings } from "../../csi/conversion/settings.ts";
import { readPaths } from "../../io/manifests/read.ts";
import { STDIN } from "../../io/manifests/text.ts";
import { readManifestFiles, writeFiles } from "./files.ts";
import type { ConvertOptions } from "./convert-objects.ts";
import { type ConvertedFile, convertFiles } from "./convert-files.ts";
import type { ConversionRecord } from "./records.ts";
import { dnsLabel } from "../../rules/admission/formats.ts";

export interface TranslateFlags {
  readonly filename?: readonly string[];
  readonly to: ConvertOptions["to"];
  readonly write?: boolean;
  readonly set?: readonly string[];
  readonly namespace?: string;
  readonly state?: readonly string[];
}

const IN_PLACE =
  "A stored volume or class cannot be updated to these. Use stowage migrate for volumes: deleting one can delete its disk.";

function linesOf({ subject, location, result }: ConversionRecord): string[] {
  const heading = `${location ? `${location.file}:${location.line}: ` : ""}${subject}`;
  if (result.kind === "converted") {
    return [
      `${heading}: converted to ${result.into}`,
      ...result.notes.map((note) => `  note: ${note}`),
    ];
  }
  const needs = result.needs.length > 0 ? [`  needs: ${result.needs.join(" ")}`] : [];
  return [`${heading}: refused, left as it is`, `  cause: ${result.reason}`, ...needs];
}

/** Several files make one YAML stream, of which JSON is a part like any other. */
function joined(results: readonly ConvertedFile[]): string {
  if (results.length === 1) return results[0]?.text ?? "";
  const parts = results.map(
    ({ file, text }) => `# Source: ${printable(file.name)}\n${text.replace(/\n?$/, "\n")}`,
  );
  return parts.join("---\n");
}

/** Runs `stowage translate`, and gives its exit status. */
export async function translate(given: readonly string[], flags: TranslateFlags): Promise<0 | 1> {
  const { to, write = false, set = [], namespace } = flags;
  const paths = [...given, ...(flags.filename ?? [])];
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new UsageError(
      "there is nothing to translate",
      "name files or folders, or pipe manifests in",
    );
  }
  if (namespace !== undefined && dnsLabel(namespace).length > 0) {
    throw new UsageError(`"${printable(namespace)}" is not the name of a namespace`);
  }
  // A mistyped flag is refused before anything is read.
  const settings = parseSettings(set);
  const files = await readManifestFiles(paths.length > 0 ? paths : [STDIN], write);
  if (files.length === 0) throw new UsageError("the input has no documents");
  const { manifests: state } = await readPaths(flags.state ?? []);
  const results = convertFiles(files, { to, set, namespace, state });
  const changed = results.filter(({ file, text }) => text !== file.text);
  if (write) writeFiles(changed);
  else process.stdout.write(joined(results));

  const records = results.flatMap((result) => result.records);
  const refused = records.filter(({ result }) => result.kind === "refused").length;
  const written = write ? `, ${counted(changed.length, "file")} written` : "";
  const summary = `${records.length - refused} converted, ${refused} refused${written}.`;
  const names = records.flatMap(({ name }) => name ?? []);
  const lines = [
    ...records.flatMap(linesOf),
    ...unknownNameWarnings(settings, names),
    summary,
    ...(changed.length > 0 ? [IN_PLACE] : []),
  ];
  process.stderr.write(`${lines.map(printable).join("\n")}\n`);
  return refused > 0 ? 1 : 0;
}
