/** What a shell does to kubectl's output: appends one to another, mixes in messages, or cuts it short. */
import { InputError } from "../../model/errors.ts";
import { isMap } from "../../model/json.ts";
import type { Location } from "../../model/source.ts";
import { entriesOf } from "./outline.ts";

/** Turns an offset in the document into a place in its file. */
export type Locate = (offset: number) => Location;

export const CUT_SHORT_HINT = "was the file cut short? Run the command that wrote it again";

const failure =
  /^(?:Error from server|(?:Error|error|ERROR):|Unable to connect to the server|The connection to the server|No resources found)/m;
/** Logs look like `W0102 15:04:05.000000` and `walk.go:74:`. */
const warning = /^(?:(?:Warning|warning|WARNING):|[IWE]\d{4} \d\d:\d\d|\w+\.go:\d+:)/m;

/** Throws for a line that a command printed on standard error. Its text is not repeated. */
export function refuseStrayLine(text: string, at: Locate): void {
  const failed = failure.exec(text);
  if (failed) {
    throw new InputError(
      at(failed.index),
      `this line ("${failed[0]} …") is a message from kubectl or Helm, so objects may be missing`,
      "fix what it reports, and run the command again without 2>&1",
    );
  }
  const warned = warning.exec(text);
  if (!warned) return;
  throw new InputError(
    at(warned.index),
    `this line ("${warned[0]} …") is a warning from kubectl or Helm, not part of a manifest`,
    "remove it, or run the command again without 2>&1, so that standard error stays out of the file",
  );
}

/** kubectl writes a List's kind after its items. */
export function refuseCutList(text: string, at: Locate): void {
  if (!/^\s*apiVersion: \S+\r?\nitems:/.test(text) || /^kind: \w*List\b/m.test(text)) return;
  const cause = 'the List is cut short: it ends before its "kind: List"';
  throw new InputError(at(text.trimEnd().length - 1), cause, CUT_SHORT_HINT);
}

/** A repeated key replaces the first, so the first object would be lost. */
export function refuseJoined(text: string, at: Locate): void {
  const seen = new Set<string>();
  const repeated = new Map<string, number>();
  for (const { key, offset } of entriesOf(text, { start: 0, limit: text.length, column: -1 })) {
    if (seen.has(key) && !repeated.has(key)) repeated.set(key, offset);
    seen.add(key);
  }
  const isSecondObject =
    (repeated.has("metadata") && ["kind", "apiVersion", "spec"].some((key) => repeated.has(key))) ||
    (repeated.has("kind") && seen.has("items"));
  if (!isSecondObject && !repeated.has("items")) return;
  const [[key, offset]] = [...repeated] as [[string, number]];
  throw new InputError(
    at(offset),
    `the top-level key "${key}" is repeated, so the ${repeated.has("items") ? "List" : "object"} above it would be lost`,
    'is a "---" missing before this line? Outputs that are appended with >> need one between them',
  );
}

/** None of these starts a message, so most documents need no regular expression. */
const usualKeys = new Set(["apiVersion", "kind", "metadata", "spec", "status", "items"]);

/** Throws for damage that still parses as YAML. */
export function refuseDamaged(
  value: unknown,
  text: string,
  at: Locate,
  hasRepeatedKey: boolean,
): void {
  if (typeof value === "string") refuseStrayLine(text, at);
  if (!isMap(value)) return;
  const keys = Object.keys(value);
  const stray = keys.filter(
    (key) => !usualKeys.has(key) && (failure.test(`${key}:`) || warning.test(`${key}:`)),
  );
  // Another tool's settings may have a key called `error`.
  if (stray.length > 0 && ("apiVersion" in value || stray.length === keys.length))
    refuseStrayLine(text, at);
  if (!("apiVersion" in value)) return;
  if (hasRepeatedKey) refuseJoined(text, at);
  const isWhole = typeof value.kind === "string" && value.kind.endsWith("List");
  if ("items" in value && !isWhole && !("metadata" in value)) refuseCutList(text, at);
}
