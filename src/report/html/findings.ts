import { printable } from "../../model/text.ts";
import { affectedObjects, appText, locationText, statusOf, textBlocks } from "../summary.ts";
import type { Facts, NumberedFinding } from "./facts.ts";
import { badge, clusterBadge, type Markup, markup, type Section } from "./markup.ts";

const MAX_AFFECTED = 50;

/** A program and its first argument. The other lines of a fix are YAML, tables or comments. */
const command = /^[a-z][\w.-]* \S/;

function badges(finding: NumberedFinding): Markup {
  const status = statusOf(finding);
  return markup`${badge(finding.severity, status ? "" : finding.severity)}${status && badge(status)}`;
}

function verbatim(lines: readonly string[]): Markup {
  return markup`<pre>${[lines.map(printable).join("\n")]}</pre>`;
}

function copyable(lines: readonly string[]): Markup {
  return markup`<div class="copyable">${verbatim(lines)}<button type="button" class="copy" aria-live="polite">Copy</button></div> `;
}

/** Each command is copied alone, so that pasting it runs nothing. */
function steps(lines: readonly string[]): Markup | Markup[] {
  if (!lines.some((line) => command.test(line))) return copyable(lines);
  return lines.map((line) => (line.startsWith("#") ? verbatim : copyable)([line]));
}

function prose(text: string, draw: typeof steps): Markup[] {
  return textBlocks(text).map(({ isVerbatim, lines }) =>
    isVerbatim ? markup`${draw(lines)} ` : markup`<p>${lines.join(" ")}</p> `,
  );
}

function findingCard(finding: NumberedFinding, isOpen: boolean): Markup {
  const { number, object, related, message, code, waiver, cause, fix } = finding;
  const place = locationText(finding);
  const fields = Object.entries({
    Where: place && markup`<code>${place}</code>`,
    App: finding.app && appText(finding),
    Waived: waiver?.reason,
    Cause: prose(cause, verbatim),
    Affects: affectedObjects(finding, MAX_AFFECTED),
    Fix: prose(fix, steps),
  });
  return markup`<details id="finding-${number}" class="finding"${isOpen && " open"}>
<summary>${badges(finding)}<span class="message" data-keys="${[object, ...related].join(" ")}">${message}</span> ${clusterBadge(finding)}<code>${code}</code></summary>
<dl>${fields.map(([name, value]) => value && markup`<dt>${name}</dt> <dd>${value}</dd> `)}</dl>
</details>`;
}

export function linkTo({ number }: NumberedFinding, content: Markup | string): Markup {
  return markup`<a href="#finding-${number}">${content}</a>`;
}

export function findingLine(finding: NumberedFinding): Markup {
  return markup`<p class="why">${badges(finding)}${linkTo(finding, finding.message)}</p> `;
}

export function findingsSection({ findings }: Facts): Section {
  const items = findings.map((each) => findingCard(each, findings.length === 1));
  return { id: "findings", title: "Findings", pageSize: 10, items };
}
