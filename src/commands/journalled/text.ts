import { counted, printable } from "../../model/text.ts";
import type { Blocker } from "./blocker.ts";

export const RESUMED = "an earlier run left it unfinished";

export interface EntryText {
  readonly headline: string;
  readonly status: string;
  readonly details: readonly string[];
}

/** Each value on a line of its own, under its whole path. */
function fieldLines(value: unknown, path: string): string[] {
  if (value === undefined) return [];
  const isFlat =
    typeof value !== "object" ||
    value === null ||
    (Array.isArray(value) && value.every((item) => typeof item !== "object"));
  if (isFlat)
    return [`${path}: ${typeof value === "string" && value ? value : JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([name, field]) =>
    fieldLines(
      field,
      /^[a-z]\w*$/i.test(name) ? `${path}${path && "."}${name}` : `${path}[${name}]`,
    ),
  );
}

export function differences(before: object, after: object): string[] {
  const [old, current] = [fieldLines(before, ""), fieldLines(after, "")];
  return [
    ...old.filter((line) => !current.includes(line)).map((line) => `- ${line}`),
    ...current.filter((line) => !old.includes(line)).map((line) => `+ ${line}`),
  ];
}

export function notesAndBlockers(entry: {
  readonly notes: readonly string[];
  readonly blockers: readonly Blocker[];
}): string[] {
  return [
    ...entry.notes.map((note) => `note: ${note}`),
    ...entry.blockers.flatMap(({ code, message, fix }) => [`${code}: ${message}`, `  fix: ${fix}`]),
  ];
}

/** The entries, a count of each status, and the advice for the statuses that occur. */
export function renderEntries(
  entries: readonly EntryText[],
  noun: string,
  advice: Readonly<Partial<Record<string, string>>>,
): string {
  const lines = entries.flatMap(({ headline, status, details }) => [
    printable(`${headline}: ${status}`),
    ...details.map((line) => `  ${printable(line)}`),
    ...(details.length > 0 ? [""] : []),
  ]);
  const counts = new Map<string, number>();
  for (const { status } of entries) counts.set(status, (counts.get(status) ?? 0) + 1);
  const parts = [...counts].map(([status, count]) => `${count} ${status}`);
  const summary = `${counted(entries.length, noun)}: ${parts.join(", ")}.`;
  const next = [...counts.keys()].flatMap((status) => advice[status] ?? []);
  return `${[lines.join("\n").trimEnd(), "", summary, ...next].join("\n")}\n`;
}
