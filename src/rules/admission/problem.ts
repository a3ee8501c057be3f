/**
 * Validation does not stop at the first error. The server reports them all, each as a field's path,
 * a type of error and a detail, so that the user can fix them in one edit.
 *
 * Upstream: Error and ErrorList.ToAggregate in
 * k8s.io/apimachinery/pkg/util/validation/field/errors.go
 */
import type { Release } from "../../model/release/release.ts";
import { addressWithoutSecrets } from "../../model/redaction/secrets.ts";
import { difference } from "./fields.ts";
import { caselessSubdomain, type Format } from "./formats.ts";

/** One reason why the API server refuses an object. */
export interface Problem {
  /** The field to edit, as `Source.locate` takes it. */
  readonly field?: string;
  readonly reason:
    | "invalid"
    | "immutable"
    | "wrong-type"
    | "unknown-field"
    | "resize"
    | "quota"
    | "limit"
    | "several-defaults"
    | "api-version"
    | "namespace"
    | "conflict"
    | "ownership";
  readonly message: string;
  readonly fix?: string;
}

/** `field` is needed where the server's message names a path that no manifest has. */
export type ProblemFields = Partial<Omit<Problem, "message">>;

const MAX_SHOWN_LENGTH = 300;
const MAX_DRIVER_NAME_LENGTH = 63;

function shown(value: unknown): string {
  const text = addressWithoutSecrets(JSON.stringify(value ?? null));
  return text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}...` : text;
}

/** Several messages as the server joins them. */
export function joinedMessages(problems: readonly Problem[]): string {
  const messages = [...new Set(problems.map((problem) => problem.message))];
  return messages.length > 1 ? `[${messages.join(", ")}]` : messages.join("");
}

/** Collects what a release finds wrong with an object, in the server's words. */
export class Checks {
  readonly problems: Problem[] = [];
  readonly release: Release;

  constructor(release: Release) {
    this.release = release;
  }

  required(path: string, detail = "", advice?: ProblemFields): void {
    this.#add(path, "Required value", detail, advice);
  }

  invalid(path: string, value: unknown, detail: string, advice?: ProblemFields): void {
    this.#add(path, `Invalid value: ${shown(value)}`, detail, advice);
  }

  forbidden(path: string, detail: string, advice?: ProblemFields): void {
    this.#add(path, "Forbidden", detail, advice);
  }

  duplicate(path: string, value: unknown): void {
    this.#add(path, `Duplicate value: ${shown(value)}`, "");
  }

  /** Adds the value to `seen`, which must not have it yet. */
  unique(path: string, value: string, seen: Set<string>): void {
    if (seen.has(value)) this.duplicate(path, value);
    seen.add(value);
  }

  notFound(path: string, value: string, advice?: ProblemFields): void {
    this.#add(path, `Not found: ${shown(value)}`, "", advice);
  }

  tooLong(path: string, mostBytes: number): void {
    this.#add(path, "Too long", `may not be more than ${mostBytes} bytes`);
  }

  unsupported(
    path: string,
    value: unknown,
    supported: readonly string[],
    advice?: ProblemFields,
  ): void {
    const detail = `supported values: ${supported.map(shown).join(", ")}`;
    this.#add(path, `Unsupported value: ${shown(value)}`, detail, advice);
  }

  /** An absent value passes. */
  oneOf(path: string, value: string | undefined, supported: readonly string[]): void {
    if (value === undefined || supported.includes(value)) return;
    const meant = supported.find((each) => each.toLowerCase() === value.toLowerCase());
    this.unsupported(path, value, supported, meant ? { fix: `write ${meant}` } : {});
  }

  format(path: string, text: string, errorsIn: Format, advice?: ProblemFields): void {
    for (const error of errorsIn(text)) this.invalid(path, text, error, advice);
  }

  requiredFormat(path: string, text: string | undefined, format: Format): void {
    if (text) this.format(path, text, format);
    else this.required(path);
  }

  driverName(path: string, name: string | undefined): void {
    if (name && name.length > MAX_DRIVER_NAME_LENGTH) this.tooLong(path, MAX_DRIVER_NAME_LENGTH);
    this.requiredFormat(path, name, caselessSubdomain);
  }

  notNegative(path: string, value: number | undefined): void {
    if (value !== undefined && value < 0) {
      this.invalid(path, value, "must be greater than or equal to 0");
    }
  }

  /** Quotes the new value, so it is not for fields that may hold secrets. */
  immutable(path: string, value: unknown, old: unknown, advice?: ProblemFields): void {
    if (difference(value, old, path) === undefined) return;
    this.invalid(path, value, "field is immutable", { reason: "immutable", ...advice });
  }

  /** The server appends a diff to these. Only the changed field is named here, never its value. */
  forbidChange(path: string, detail: string, changed: string | undefined, fix: string): void {
    if (changed === undefined) return;
    const named = changed === path ? detail : `${detail} (${changed} changed)`;
    this.forbidden(path, named, { reason: "immutable", field: changed, fix });
  }

  #add(path: string, type: string, detail: string, advice?: ProblemFields): void {
    const message = `${path}: ${type}${detail && `: ${detail}`}`;
    this.problems.push({ field: path, reason: "invalid", ...advice, message });
  }
}
