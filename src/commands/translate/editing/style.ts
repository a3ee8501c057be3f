import { dump } from "js-yaml";
import { kubectlSchema } from "../../../io/manifests/schema.ts";
import { parseJson } from "../../../model/json.ts";

/** How a document is written, so that what is added to it looks the same. */
export interface DocumentStyle {
  readonly isJson: boolean;
  readonly eol: string;
  /** One level of indentation. It is empty in JSON that is all on one line. */
  readonly step: string;
  /** Whether a list's dashes are deeper than its key. */
  readonly indentsLists: boolean;
}

export function styleOf(document: string, eol: string): DocumentStyle {
  const isJson = parseJson(document) !== undefined;
  const step = isJson ? (/\n([ \t]+)"/.exec(document)?.[1] ?? "") : "  ";
  const list = /^( *)\w+:[ \t]*\r?\n( *)- /m.exec(document);
  return { isJson, eol, step, indentsLists: list?.[1] !== list?.[2] };
}

/** Lines that carry on from the current position, the later ones after `margin`. */
export function indentAfterFirst(text: string, margin: string, { eol }: DocumentStyle): string {
  return text.replace(/\r?\n/g, `${eol}${margin}`);
}

const dumpOptions = {
  schema: kubectlSchema,
  lineWidth: -1,
  noRefs: true,
  quotingType: '"',
} as const;

/** A value as block YAML, without the final line break. */
export function blockText(value: unknown, margin: string, style: DocumentStyle): string {
  // A block scalar would take a comment that follows it for text.
  const forceQuotes = JSON.stringify(value).includes("\\n");
  const text = dump(value, { ...dumpOptions, forceQuotes, noArrayIndent: !style.indentsLists });
  return indentAfterFirst(text.slice(0, -1), margin, style);
}

/** A value as JSON, or as YAML that may stand between brackets. */
export function flowText(value: unknown, margin: string, style: DocumentStyle): string {
  if (style.isJson) return indentAfterFirst(JSON.stringify(value, null, style.step), margin, style);
  return dump([value], { ...dumpOptions, flowLevel: 0 }).slice(1, -"]\n".length);
}
