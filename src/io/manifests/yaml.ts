import { load, YAMLException } from "js-yaml";
import { InputError } from "../../model/errors.ts";
import { type Aliases, aliasErrors } from "./aliases.ts";
import { type Locate, refuseCutList, refuseDamaged, refuseStrayLine } from "./damage.ts";
import { MAX_DEPTH, TOO_DEEP } from "./limits.ts";
import { contentAt } from "./outline.ts";
import { unmergedSchema } from "./schema.ts";
import { bareActionIn, helmAction, templateError } from "./templates.ts";

const options = { schema: unmergedSchema, maxDepth: MAX_DEPTH };

const advice: readonly (readonly [reason: RegExp, hint: string])[] = [
  [/^tab characters/, "indent with spaces"],
  [
    /^unidentified alias/,
    "define its anchor in the same document, or quote a value that starts with *",
  ],
  [
    /^bad indentation/,
    'check the indentation, and quote a value that has ": " or starts with a sign such as @',
  ],
];

/** What comes along when text is copied from a web page or another language. */
const pasteMistakes: readonly (readonly [sign: RegExp, what: string])[] = [
  [/^```/m, "a Markdown fence"],
  [/^[ \t]*(?:[\w./-]+:|-)?[\u00a0\u3000]/m, "a no-break or wide space in place of a plain one"],
  [/^[ \t]*\/\//m, "a // comment, which neither YAML nor JSON allows"],
];

function pasteMistakeIn(text: string, at: Locate): string | undefined {
  const [sign, what] = pasteMistakes.find(([each]) => each.test(text)) ?? [];
  return sign && `line ${at(text.search(sign)).line} has ${what}`;
}

function syntaxError({ reason, mark }: YAMLException, text: string, at: Locate): InputError {
  const position = Math.min(mark?.position ?? 0, text.trimEnd().length - 1);
  const action = bareActionIn(text);
  if (action >= 0) return templateError(at(action));
  const line = text.slice(text.lastIndexOf("\n", position) + 1, position);
  if (helmAction.test(line)) return templateError(at(position));
  // Past a quote, a tag or a colon, js-yaml's reasons repeat the document, which may be secret.
  const cause = reason.replace(/(?:(?:with |for )?!<| "|: ).*/s, "").trim();
  const hint = advice.find(([pattern]) => pattern.test(reason))?.[1];
  return new InputError(at(position), `invalid YAML: ${cause}`, pasteMistakeIn(text, at) ?? hint);
}

interface Parsed {
  readonly value: unknown;
  readonly hasRepeatedKey: boolean;
}

/** Of a repeated key the last wins, as in kubectl. Few documents have one, and only those are read twice. */
function parse(text: string, at: Locate, hasRepeatedKey = false): Parsed {
  try {
    return { value: load(text, { ...options, json: hasRepeatedKey }), hasRepeatedKey };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (error.reason === "duplicated mapping key") return parse(text, at, true);
    if (error.reason.startsWith("nesting exceeded"))
      throw new InputError(at(error.mark.position), TOO_DEEP);
    refuseStrayLine(text, at);
    if (!text.slice(error.mark.position).trimEnd().includes("\n")) refuseCutList(text, at);
    throw syntaxError(error, text, at);
  }
}

/** Reads one YAML document. */
export function readYaml(text: string, at: Locate, aliases: Aliases): unknown {
  const { value, hasRepeatedKey } = parse(text, at);
  refuseDamaged(value, text, at, hasRepeatedKey);
  const needsWalk = ["*", "<<", "{{"].some((sign) => text.includes(sign));
  const error = needsWalk ? aliases.resolve(value) : undefined;
  if (!error) return value;
  if (error === aliasErrors.mapAsKey && text.includes("{{")) {
    throw templateError(at(Math.max(bareActionIn(text), text.indexOf("{{"))));
  }
  throw new InputError(at(contentAt(text, 0)), error);
}
