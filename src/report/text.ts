import { counted, printable } from "../model/text.ts";
import type { Severity } from "../findings/finding.ts";
import type { PlanResult, Report, ReportedFinding } from "../plan/report.ts";
import { alignColumns, columnWidth } from "../model/columns.ts";
import { grouped } from "../model/groups.ts";
import { type ChangeRow, changeRows, isAtRisk, type Sign, rowsToShow } from "./changes.ts";
import {
  affectedObjects,
  appText,
  assumptionLines,
  byCluster,
  coverageLine,
  dataAtRisk,
  type FindingGroup,
  findingGroups,
  textBlocks,
  locationText,
  SEE_ALL,
  scopeLine,
  statusOf,
  verdict,
  warningLines,
  worstSeverity,
} from "./summary.ts";
import { wrapText, paint, type TextStyle, type Terminal, terminalOf } from "./terminal.ts";

const MAX_CHANGES = 25;
const MAX_WARNINGS = 5;
/** A detail with less room than this goes below its object. */
const MIN_DETAIL_COLUMNS = 28;

type Paragraph = readonly string[];

const severityStyles: Readonly<Record<Severity, TextStyle>> = {
  error: ["bold", "red"],
  warning: ["bold", "yellow"],
  note: ["bold", "cyan"],
};

const signStyles: Readonly<Record<Sign, TextStyle>> = {
  "+": "green",
  "-": "red",
  "±": "red",
  "~": "yellow",
  "=": "dim",
};

function more(count: number, noun: string): string[] {
  return count > 0 ? [`  and ${counted(count, `more ${noun}`)}. ${SEE_ALL}`] : [];
}

/** A provisioned volume's name takes half a line. Findings and commands give it in full. */
function shortenVolumeNames(text: string): string {
  return text.replace(/\b(pvc-[\da-f]{8})(-[\da-f]{4}){3}-[\da-f]{12}\b/g, "$1...");
}

function changeTable(terminal: Terminal, rows: readonly ChangeRow[]): Paragraph {
  const { columns } = terminal;
  const nounWidth = columnWidth(
    rows.map((row) => row.noun),
    "VolumeAttachment".length,
  );
  const sizeWidth = columnWidth(
    rows.map((row) => row.size),
    "1000000Mi".length,
  );
  const room = columns - MIN_DETAIL_COLUMNS - nounWidth - sizeWidth - "  + ".length - 3 * 2;
  const cells = alignColumns(
    rows.map(({ noun, name, size }) => [noun, name, size]),
    [{ width: nounWidth }, { maxWidth: room }, { width: sizeWidth, alignRight: true }],
  );
  return rows.flatMap((row, at) => {
    const start = `  ${row.sign} ${printable((cells[at] ?? []).filter(Boolean).join("  "))}  `;
    const needed = Math.min(row.detail.length, MIN_DETAIL_COLUMNS);
    const hasRoom = columns - start.length >= Math.max(needed, columnWidth(row.detail.split(" ")));
    const own = hasRoom
      ? wrapText(terminal, start, row.detail)
      : [start.trimEnd(), ...wrapText(terminal, " ".repeat(6), row.detail).filter(Boolean)];
    if (isAtRisk(row)) return own.map((line) => paint(terminal, severityStyles.error, line));
    const [first = "", ...rest] = own;
    return [first.replace(row.sign, paint(terminal, signStyles[row.sign], row.sign)), ...rest];
  });
}

function changeParagraphs(terminal: Terminal, all: readonly ChangeRow[]): Paragraph[] {
  const rows = rowsToShow(all, MAX_CHANGES).map((row) => ({
    ...row,
    name: shortenVolumeNames(row.name),
    detail: shortenVolumeNames(row.detail),
  }));
  const tables = grouped(rows, (row) => String(row.isStorage));
  return [
    ...tables.map((table) => changeTable(terminal, table)),
    more(all.length - rows.length, "change"),
  ];
}

/** A cause or a fix. Commands are never wrapped. */
function prose(terminal: Terminal, label: string, text: string): string[] {
  return textBlocks(text).flatMap(({ isVerbatim, lines }, index) => {
    const lead = `  ${index === 0 ? label : ""}`;
    if (!isVerbatim) return wrapText(terminal, lead, lines.join(" "), 2);
    const verbatim = lines.map((line) => `    ${printable(line)}`);
    return lead.trim() ? [lead.trimEnd(), ...verbatim] : verbatim;
  });
}

function headline(terminal: Terminal, finding: ReportedFinding): string[] {
  const { severity, code, waiver, message } = finding;
  const status = statusOf(finding);
  const tag = `${severity}[${printable(code)}]${status ? ` (${status})` : ""}`;
  const lead = `${paint(terminal, status ? "dim" : severityStyles[severity], tag)}: `;
  const reason = waiver ? wrapText(terminal, "  waived: ", waiver.reason, 4) : [];
  return [...wrapText(terminal, lead, message, 4), ...reason];
}

function inFull(terminal: Terminal, finding: ReportedFinding): Paragraph {
  const place = locationText(finding);
  const affected = affectedObjects(finding);
  return [
    ...headline(terminal, finding),
    ...(place ? [`  ${paint(terminal, "blue", "-->")} ${printable(place)}`] : []),
    ...(finding.app ? wrapText(terminal, "  app: ", appText(finding), 4) : []),
    ...prose(terminal, "", finding.cause),
    ...(affected ? wrapText(terminal, "  affects: ", affected, 4) : []),
    ...prose(terminal, `${paint(terminal, ["bold", "green"], "fix:")} `, finding.fix),
  ];
}

function findingParagraphs(terminal: Terminal, group: FindingGroup): Paragraph[] {
  const rest = group.headlines.flatMap((finding) => headline(terminal, finding));
  return [
    ...group.inFull.map((finding) => inFull(terminal, finding)),
    [...rest, ...more(group.omitted, "such finding")],
  ];
}

function remarks(terminal: Terminal, title: string, lines: readonly string[]): Paragraph {
  if (lines.length === 0) return [];
  const items = lines.flatMap((line) => wrapText(terminal, "  - ", line));
  return [paint(terminal, "bold", title), ...items];
}

function conclusion(terminal: Terminal, report: Report, rows: readonly ChangeRow[]): Paragraph {
  const worst = worstSeverity(report);
  const risk = dataAtRisk(rows);
  const painted = (style: TextStyle, text: string) =>
    wrapText(terminal, "", text, 2).map((line) => paint(terminal, style, line));
  return [
    ...wrapText(terminal, "", coverageLine(report), 2),
    ...(risk ? painted(severityStyles.error, `Data at risk: ${risk}.`) : []),
    ...painted(worst ? severityStyles[worst] : ["bold", "green"], verdict(report)),
  ];
}

/** What happens, then what is wrong, worst first, then what was assumed. */
function clusterParagraphs(
  terminal: Terminal,
  report: Report,
  rows: readonly ChangeRow[],
): Paragraph[] {
  const warnings = warningLines(report);
  return [
    [printable(scopeLine(report))],
    ...changeParagraphs(terminal, rows),
    ...findingGroups(report.findings).flatMap((group) => findingParagraphs(terminal, group)),
    [
      ...remarks(terminal, "The API server warns:", warnings.slice(0, MAX_WARNINGS)),
      ...more(warnings.length - MAX_WARNINGS, "warning"),
    ],
    remarks(terminal, "Assumed:", assumptionLines(report)),
  ];
}

export function renderText(
  { report }: Pick<PlanResult, "report">,
  options: Partial<Terminal>,
): string {
  const terminal = terminalOf(options);
  const clusters = byCluster(report).map((own) => ({ own, rows: changeRows(own.changes) }));
  const allRows = clusters.flatMap(({ rows }) => rows);
  const paragraphs = [
    ...clusters.flatMap(({ own, rows }) => clusterParagraphs(terminal, own, rows)),
    conclusion(terminal, report, allRows),
  ];
  const texts = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return `${texts.join("\n\n")}\n`;
}
