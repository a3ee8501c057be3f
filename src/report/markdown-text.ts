// Users' text as Markdown that shows it and does nothing else.
import { printable } from "../model/text.ts";

/** Characters that no Markdown reader treats specially inside a code span, even in a table. */
const plainRun = /[\w@#:/.+=,-]+/;

/** What GitHub turns into a mention, reference, link or emoji even when it is escaped. */
const autolink = /@|#\d|:\/\/|www\.|:[\w+-]+:|\bgh-\d/i;

const entities: Readonly<Record<string, string>> = {
  "<": "&lt;",
  ">": "&gt;",
  "&": "&amp;",
  "|": "&#124;",
  "`": "&#96;",
};

function escaped(text: string): string {
  return text.replace(/[<>&|`\\*_[\]~#$]/g, (mark) => entities[mark] ?? `\\${mark}`);
}

/** One line, for a paragraph, heading, list item or table cell. GitLab obeys a line such as `/close`. */
export function escapeMarkdown(text: string): string {
  return printable(text)
    .trim()
    .split(new RegExp(`(${plainRun.source})`))
    .map((part) => (autolink.test(part) ? `\`${part}\`` : escaped(part)))
    .join("")
    .replace(/^[-+=/]/, "\\$&")
    .replace(/^(\d+)([.)])/, "$1\\$2");
}

/** A name, as code where that is safe. */
export function codeSpan(text: string): string {
  return plainRun.exec(text)?.[0] === text ? `\`${text}\`` : escapeMarkdown(text);
}

/** A code block whose fence is longer than any inside it. */
export function fenced(lines: readonly string[]): string {
  const body = lines.map(printable).join("\n");
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  const block = `${fence}text\n${body}\n${fence}`;
  // GitLab may miss such a fence, and obey a line in it. Markdown takes the indent off again.
  return /^\//m.test(body) ? block.replace(/^/gm, " ") : block;
}
