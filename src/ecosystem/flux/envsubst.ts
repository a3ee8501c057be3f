/**
 * Flux's substitution of variables in text. It looks like the shell's, but `:?` and `:+` give a
 * default too, `${A-b}` is no expression, and `$$` is always one dollar sign.
 *
 * Source: fluxcd/pkg@e2cfd1a envsubst/parse/parse.go, envsubst/template.go and envsubst/funcs.go
 */
import { UsageError } from "../../model/errors.ts";

export function checkVariable(name: string, value: unknown): void {
  if (!/^[_a-z]\w*$/i.test(name)) {
    const hint = "use letters, digits and _, and start with no digit";
    throw new UsageError(`"${name}" is not a variable's name`, hint);
  }
  if (typeof value !== "string") throw new UsageError(`the variable ${name} must be a string`);
}

/** Gives a variable's value. If the expression has a default, "" chooses it. */
export type Lookup = (name: string, hasDefault: boolean) => string;

/** Expressions nested deeper than this are left as they are. */
const MAX_NESTING = 20;
/** So is text that would grow past this, which is all that a ConfigMap can hold. */
const MAX_LENGTH = 2 ** 20;

function joined(parts: readonly string[], separator = ""): string {
  const length = parts.reduce((sum, part) => sum + part.length + separator.length, 0);
  if (length > MAX_LENGTH) throw new RangeError();
  return parts.join(separator);
}

/** The lengths of the starts of `text` that a pattern with `*`, `?` and `[a-z]` matches, ascending. */
function matchingLengths(text: string, parts: readonly string[]): number[] {
  let ends = [0];
  for (const part of parts) {
    const [first] = ends;
    if (first === undefined) break;
    if (part === "*") ends = Array.from({ length: text.length - first + 1 }, (_, at) => first + at);
    else
      ends = ends
        .filter((at) => at < text.length && fits(part, text[at] ?? ""))
        .map((at) => at + 1);
  }
  return ends.filter((length) => length > 0);
}

function fits(part: string, character: string): boolean {
  const [, negation, members] = /^\[(\^?)(.+)\]$/s.exec(part) ?? [];
  if (members === undefined) return part === "?" || part.at(-1) === character;
  const isMember = [...members.matchAll(/(.)(?:-(.))?/gs)].some(
    ([, low = "", high = low]) => low <= character && character <= high,
  );
  return isMember === (negation === "");
}

function trimmed(value: string, pattern: string, operator: string): string {
  const parts = pattern.match(/\\.|\[[^\]]+\]|./gs) ?? [];
  const isPrefix = operator.startsWith("#");
  const lengths = isPrefix
    ? matchingLengths(value, parts)
    : matchingLengths(value.split("").reverse().join(""), parts.toReversed());
  const length = lengths.at(operator.length === 1 ? 0 : -1) ?? 0;
  return isPrefix ? value.slice(length) : value.slice(0, value.length - length);
}

function substring(value: string, args: readonly string[]): string {
  if (!args.every((each) => /^[-+]?\d+$/.test(each))) return value;
  const [position = 0, length = value.length] = args.map(Number);
  return value.slice(position).slice(0, length);
}

function applied(operator: string, value: string, args: readonly string[]): string {
  const [first = "", second = ""] = args;
  switch (operator) {
    case ",":
      return value.replace(/^./u, (letter) => letter.toLowerCase());
    case "^":
      return value.replace(/^./u, (letter) => letter.toUpperCase());
    case ",,":
      return value.toLowerCase();
    case "^^":
      return value.toUpperCase();
    case "#":
    case "##":
    case "%":
    case "%%":
      return trimmed(value, first, operator);
    case ":":
      return substring(value, args);
    case "/":
      return value.replace(first, () => second);
    case "//":
      return joined(first ? value.split(first) : ["", ...value.split(""), ""], second);
    case "/#":
      return second && value.startsWith(first) ? second + value.slice(first.length) : value;
    case "/%":
      return second && value.endsWith(first) ? value.slice(0, -first.length) + second : value;
    default:
      return value || first;
  }
}

/** Evaluated only when it is needed, so that an unused default asks for no variable. */
interface Expression {
  readonly end: number;
  readonly evaluate: (lookup: Lookup) => string;
}

function evaluated(parts: readonly (string | Expression)[], lookup: Lookup): string {
  return joined(parts.map((part) => (typeof part === "string" ? part : part.evaluate(lookup))));
}

/** Text and expressions, up to one of the characters in `stops`. */
function argumentAt(
  text: string,
  start: number,
  stops: string,
  hasEscapes: boolean,
  depth: number,
): Expression | undefined {
  const parts: (string | Expression)[] = [];
  let at = start;
  while (at < text.length && !stops.includes(text.charAt(at))) {
    if (text.startsWith("${", at)) {
      const inner = expressionAt(text, at, depth + 1);
      if (!inner) return undefined;
      parts.push(inner);
      at = inner.end;
      continue;
    }
    if (hasEscapes && ["\\/", "\\\\", "$$"].includes(text.slice(at, at + 2))) at++;
    parts.push(text.charAt(at++));
  }
  return { end: at, evaluate: (lookup) => evaluated(parts, lookup) };
}

function expressionAt(text: string, start: number, depth: number): Expression | undefined {
  const opening = /\$\{(#?)([\p{L}\p{Nd}_]+)(:[-=?+]|\/[/#%]?|##?|%%?|[,^]{1,2}|[:=]|(?=\}))/uy;
  opening.lastIndex = start;
  const [head, isLength, name = "", operator = ""] = opening.exec(text) ?? [];
  if (!head || depth > MAX_NESTING || (isLength && operator)) return undefined;
  const isReplacement = operator.startsWith("/");
  const separator = isReplacement ? "/" : operator === ":" ? ":" : "";
  const first = argumentAt(text, start + head.length, `${separator}}`, isReplacement, depth);
  const hasSecond = first !== undefined && text[first.end] === separator;
  const last = hasSecond ? argumentAt(text, first.end + 1, "}", isReplacement, depth) : first;
  if (!first || !last || text[last.end] !== "}" || (isReplacement && !hasSecond)) return undefined;
  const hasDefault = /^(:[-=?+]|=)$/.test(operator);
  const evaluate = (lookup: Lookup): string => {
    const value = lookup(name, hasDefault);
    if (isLength) return String(Buffer.byteLength(value));
    if (hasDefault && value) return value;
    const args = (hasSecond ? [first, last] : [first]).map((each) => each.evaluate(lookup));
    return applied(operator, value, args);
  };
  return { end: last.end + 1, evaluate };
}

/**
 * Text with something that is no expression, such as `${pvc.name}`, is left as it is. Flux fails
 * on it, so nothing is substituted where it is deployed.
 */
export function envsubst(text: string, lookup: Lookup): string {
  const parts: (string | Expression)[] = [];
  const sign = /\$[${]/g;
  let at = 0;
  for (let found = sign.exec(text); found; found = sign.exec(text)) {
    const part = found[0] === "$$" ? "$" : expressionAt(text, found.index, 0);
    if (!part) return text;
    parts.push(text.slice(at, found.index), part);
    at = sign.lastIndex = typeof part === "string" ? found.index + 2 : part.end;
  }
  try {
    return evaluated([...parts, text.slice(at)], lookup);
  } catch (error) {
    if (error instanceof RangeError) return text;
    throw error;
  }
}
