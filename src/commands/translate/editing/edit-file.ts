import { isDeepStrictEqual } from "node:util";
import type { ParsedNode } from "yaml";
import { InputError } from "../../../model/errors.ts";
import type { Location } from "../../../model/source.ts";
import { type Document, documentsOf } from "../../../io/manifests/documents.ts";
import { TextFile } from "../../../io/manifests/locate.ts";
import type { Fields } from "../../../model/json.ts";
import { Editor } from "./editor.ts";
import { commentsIn, endOf, lineEnd } from "./lines.ts";
import { blockText, indentAfterFirst, flowText, type DocumentStyle, styleOf } from "./style.ts";
import { syntaxOf } from "./syntax.ts";

/** What one document is to hold, and the new objects that go with it. */
export interface DocumentEdit {
  readonly document: Document;
  readonly after: Fields;
  readonly added: readonly object[];
}

/** A comment whose line was written from scratch moves to the end of its document. */
function lostComments(before: string, after: string, { eol }: DocumentStyle): string {
  const counts = new Map<string, number>();
  for (const comment of commentsIn(after)) counts.set(comment, (counts.get(comment) ?? 0) + 1);
  let lost = "";
  for (const comment of commentsIn(before)) {
    const count = counts.get(comment) ?? 0;
    if (count === 0) lost += eol + comment;
    else counts.set(comment, count - 1);
  }
  return lost;
}

/** A file of JSON must stay one value, so the objects go in a List. */
function asJsonList(object: string, added: readonly object[], style: DocumentStyle): string {
  const margin = style.step.repeat(2);
  const list = flowText({ apiVersion: "v1", kind: "List", items: [null, ...added] }, "", style);
  return list.replace("null", () => indentAfterFirst(object, margin, style));
}

interface TextEdit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
  /** What the new text must hold. */
  readonly values: readonly unknown[];
}

function cannotEditError(at: Pick<Location, "file"> & Partial<Location>): InputError {
  return new InputError(
    at,
    "this YAML cannot be edited safely as it is written, so nothing was changed",
    "indent what is between brackets, end all lines alike, and use no complex keys",
  );
}

function editDocument(
  file: TextFile,
  { document, after, added }: DocumentEdit,
  eol: string,
): TextEdit {
  const { start: base, end: limit } = document;
  const before = document.value as Fields;
  const text = file.text.slice(base, limit);
  const refuse = (offset: number): never => {
    throw cannotEditError(file.at(base + offset));
  };
  const syntax = syntaxOf(text, Array.isArray(before.items) ? before.items.length : 0, refuse);
  // To kubectl a CR alone ends a line; to this parser it does not.
  const bareReturn = text.search(/\r(?!\n)/);
  if (bareReturn >= 0) refuse(bareReturn);
  const root = syntax.document.contents as ParsedNode;
  const [start, end] = [root.range[0], endOf(text, root)];
  const written = text.slice(start, end);
  const style = styleOf(written, eol);
  const isList = after.kind === "List" && Array.isArray(after.items);
  const wanted = isList ? { ...after, items: [...(after.items as unknown[]), ...added] } : after;
  const edited =
    new Editor(text, syntax, style).edit(root, before, wanted) ?? blockText(wanted, "", style);
  const separate = isList ? [] : added;
  if (style.isJson) {
    const values =
      separate.length > 0
        ? [{ apiVersion: "v1", kind: "List", items: [wanted, ...separate] }]
        : [wanted];
    return {
      start: base + start,
      end: base + end,
      text: separate.length > 0 ? asJsonList(edited, separate, style) : edited,
      values,
    };
  }
  const last = lineEnd(text, end);
  const documents = separate.map((object) => `${eol}---${eol}${blockText(object, "", style)}`);
  return {
    start: base + start,
    end: base + last,
    text:
      edited + text.slice(end, last) + lostComments(written, edited, style) + documents.join(""),
    values: [wanted, ...separate],
  };
}

function parsesTo(file: TextFile, values: readonly unknown[]): boolean {
  try {
    return isDeepStrictEqual(
      documentsOf(file).map(({ value }) => value),
      values,
    );
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

/**
 * The file's text with an edit for each of its documents. The result is read again, and is
 * refused unless it holds exactly the values wanted.
 */
export function editFile(file: TextFile, edits: readonly DocumentEdit[]): string {
  const isUntouched = ({ document, after }: DocumentEdit): boolean => document.value === after;
  if (edits.every(isUntouched)) return file.text;
  const eol = /\r?\n/.exec(file.text)?.[0] ?? "\n";
  let text = "";
  let at = 0;
  const values = edits.flatMap((edit) => {
    if (isUntouched(edit)) return [edit.after];
    const replacement = editDocument(file, edit, eol);
    text += file.text.slice(at, replacement.start) + replacement.text;
    at = replacement.end;
    return replacement.values;
  });
  text += file.text.slice(at);
  if (parsesTo(new TextFile(file.name, text), values)) return text;
  throw cannotEditError({ file: file.name });
}
