import type { PlanResult, ReportedFinding } from "../plan/report.ts";
import { type ChangeRow, changeRows, isAtRisk, riskyFates, rowsToShow } from "./changes.ts";
import {
  affectedObjects,
  appText,
  assumptionLines,
  coverageLine,
  dataAtRisk,
  type FindingGroup,
  fateWords,
  findingGroups,
  textBlocks,
  locationText,
  SEE_ALL,
  scopeLine,
  verdict,
  warningLines,
} from "./summary.ts";
import { codeSpan, fenced, escapeMarkdown } from "./markdown-text.ts";

/** GitHub's limit on a comment is 65,536 characters. The rest is for headings and the user's own. */
const MAX_ITEM_BYTES = 62_000;
const MAX_CHANGES = 100;
const MAX_REMARKS = 20;

/** The bytes that are left in a comment. */
class SizeBudget {
  #leftBytes = MAX_ITEM_BYTES;

  /** The items that still fit, each whole. */
  take(items: readonly string[]): string[] {
    return items.filter((item) => {
      const sizeBytes = Buffer.byteLength(item) + "\n\n".length;
      if (sizeBytes > this.#leftBytes) return false;
      this.#leftBytes -= sizeBytes;
      return true;
    });
  }
}

function more(count: number): string[] {
  return count > 0 ? [`_${count} more not shown: ${SEE_ALL}_`] : [];
}

function table(header: string, rows: readonly string[], total: number): string[] {
  const rule = "| --- | --- | ---: | --- |";
  const shown = rows.length > 0 ? [[header, rule, ...rows].join("\n")] : [];
  return [...shown, ...more(total - rows.length)];
}

function tableRow(first: string, { noun, name, size, detail }: ChangeRow): string {
  return `| ${first} | ${escapeMarkdown(noun)} ${codeSpan(name)} | ${escapeMarkdown(size)} | ${escapeMarkdown(detail)} |`;
}

function riskSection(budget: SizeBudget, rows: readonly ChangeRow[]): string[] {
  const lines = riskyFates.flatMap((fate) =>
    rows
      .filter((row) => row.data?.fate === fate)
      .map((row) => tableRow(`**${fateWords[fate]}**`, row)),
  );
  if (lines.length === 0) return [];
  return [
    `### Data at risk: ${escapeMarkdown(dataAtRisk(rows))}`,
    ...table("| Data | Object | Size | What happens |", budget.take(lines), lines.length),
  ];
}

function prose(text: string): string[] {
  return textBlocks(text).map(({ isVerbatim, lines }) =>
    isVerbatim ? fenced(lines) : escapeMarkdown(lines.join(" ")),
  );
}

function headline({ severity, code, existing, waiver, message }: ReportedFinding): string {
  const mark = waiver ? `waived: ${escapeMarkdown(waiver.reason)}` : existing && "existing";
  return `${severity} ${codeSpan(code)}${mark ? ` (${mark})` : ""}: ${escapeMarkdown(message)}`;
}

function inFull(finding: ReportedFinding): string {
  const place = locationText(finding);
  const affected = affectedObjects(finding);
  const fix = prose(finding.fix).join("\n\n");
  return [
    `#### ${headline(finding)}`,
    [place && codeSpan(place), escapeMarkdown(appText(finding))].filter(Boolean).join(" in "),
    ...prose(finding.cause),
    affected && `Affects ${escapeMarkdown(affected)}.`,
    fix && `**Fix:**${/^ ?```/.test(fix) ? "\n\n" : " "}${fix}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function findingsSection(
  budget: SizeBudget,
  groups: readonly FindingGroup[],
  total: number,
): string[] {
  if (total === 0) return [];
  const item = (finding: ReportedFinding) => `- ${headline(finding)}`;
  // Space goes first to one finding of each code, so that no code crowds out another.
  const firsts = groups.map(({ inFull: [first] }) => budget.take(first ? [inFull(first)] : []));
  const shown = groups.map((group, index) => {
    const first = firsts[index] ?? [];
    const others = group.inFull.slice(first.length).flatMap((finding) => {
      const whole = budget.take([inFull(finding)]);
      return whole.length > 0 ? whole : budget.take([item(finding)]);
    });
    return [...first, ...others];
  });
  const blocks = groups.flatMap((group, index) => [
    ...(shown[index] ?? []),
    ...budget.take(group.headlines.map(item)),
  ]);
  return ["### Findings", ...blocks, ...more(total - blocks.length)];
}

function folded(title: string, total: number, blocks: readonly string[]): string[] {
  if (total === 0) return [];
  return [`<details><summary>${title} (${total})</summary>`, ...blocks, "</details>"];
}

function changesSection(budget: SizeBudget, rows: readonly ChangeRow[]): string[] {
  const lines = rowsToShow(rows, MAX_CHANGES).map((row) => tableRow(`\`${row.sign}\``, row));
  const blocks = table("| | Object | Size | What happens |", budget.take(lines), rows.length);
  return folded("Changes", rows.length, blocks);
}

function remarksSection(budget: SizeBudget, title: string, lines: readonly string[]): string[] {
  const items = budget.take(lines.slice(0, MAX_REMARKS).map((line) => `- ${escapeMarkdown(line)}`));
  return folded(title, lines.length, [items.join("\n"), ...more(lines.length - items.length)]);
}

/** A pull-request comment. Sections get their space in order of importance. */
export function renderMarkdown({ report }: PlanResult): string {
  const budget = new SizeBudget();
  const rows = changeRows(report.changes);
  const blocks = [
    "## Storage plan",
    `**${verdict(report)}** ${escapeMarkdown(scopeLine(report))}. ${coverageLine(report)}`,
    ...riskSection(budget, rows),
    ...findingsSection(budget, findingGroups(report.findings), report.findings.length),
    ...changesSection(
      budget,
      rows.filter((row) => !isAtRisk(row)),
    ),
    ...remarksSection(budget, "API server warnings", warningLines(report)),
    ...remarksSection(budget, "Assumptions", assumptionLines(report)),
  ];
  return `${blocks.join("\n\n")}\n`;
}
