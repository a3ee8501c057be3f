import { keyOf } from "../../../model/keys.ts";
import { annotation } from "../../../model/names.ts";
import { counted, printable, shellWord } from "../../../model/text.ts";
import { kubectl } from "../../../findings/words.ts";
import type { ReportedFinding } from "../../../plan/report.ts";
import type { RequestedChange } from "./change.ts";
import { ignoredCodesOf } from "../../../plan/gate/ignore.ts";

/** Once a request's warnings pass 4096 characters, the API server cuts each to 256. */
const MAX_FINDINGS = 4;
const MAX_WARNING_LENGTH = 900;

/** A finding names plan's --delete flag, which means nothing to a user of kubectl. */
function reworded(text: string): string {
  return text.replaceAll("--delete names it", "this request names it");
}

/** A warning is one line, so a command is quoted and a sentence is ended. */
function oneLine(text: string): string {
  const parts = reworded(text)
    .split("\n")
    .map((line) => line.trim())
    .map((line, at, all) => {
      if (line.startsWith("kubectl ")) return `\`${line}\``;
      return at === all.length - 1 || /[.:]$|^$/.test(line) ? line : `${line}.`;
    });
  return printable(parts.join(" "));
}

/** The cause and the fix are shown whole or left out, so that no command is truncated. */
function warningOf({ code, message, cause, fix }: ReportedFinding, remark: string): string {
  const head = `stowage [${code}]: ${oneLine(message).slice(0, MAX_WARNING_LENGTH / 2)}${remark}.`;
  const pointer = `See: stowage explain ${code}`;
  const candidates = [
    `${head} ${oneLine(cause)} Fix: ${oneLine(fix)}`,
    `${head} ${oneLine(cause)} ${pointer}`,
  ];
  return candidates.find(({ length }) => length <= MAX_WARNING_LENGTH) ?? `${head} ${pointer}`;
}

function moreFindingsLine(findings: readonly ReportedFinding[]): string[] {
  const count = findings.length - MAX_FINDINGS;
  return count > 0
    ? [`stowage: and ${counted(count, "more finding")}; see stowage plan --cluster`]
    : [];
}

/** `isProvisional` picks the findings that applying a missing object would fix. */
export function admissionWarnings(
  findings: readonly ReportedFinding[],
  isProvisional: (finding: ReportedFinding) => boolean,
): string[] {
  const remark = ", unless what it lacks is applied next";
  const shown = findings
    .slice(0, MAX_FINDINGS)
    .map((each) => warningOf(each, isProvisional(each) ? remark : ""));
  return [...shown, ...moreFindingsLine(findings)];
}

export function uncheckedWarning(why: string): string {
  return `stowage: not checked, as ${oneLine(why).slice(0, MAX_WARNING_LENGTH)}; see stowage plan --cluster`;
}

function howToOverride(
  { target, after }: RequestedChange,
  findings: readonly ReportedFinding[],
): string {
  const codes = [...ignoredCodesOf(target), ...findings.map(({ code }) => code)];
  const value = [...new Set(codes)].join();
  if (after) {
    return `If this is meant, give ${printable(keyOf(target))} the annotation ${annotation.ignore}: ${shellWord(value)}`;
  }
  const command = kubectl("annotate", target, `${annotation.ignore}=${value}`, "--overwrite");
  return `If this is meant, first run:\n${command}`;
}

export function denialOf(findings: readonly ReportedFinding[], change: RequestedChange): string {
  const shown = findings
    .slice(0, MAX_FINDINGS)
    .map(({ code, message, cause, fix }) =>
      reworded(`[${code}] ${message}\n${cause}\nfix: ${fix}`),
    );
  return [...shown, ...moreFindingsLine(findings), howToOverride(change, findings)].join("\n");
}
