import { InvalidArgumentError, Option } from "commander";

/** Collects the values of a flag that may be given several times. */
export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The same, for a flag that also takes several values with commas. */
export function commaSeparated(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",")];
}

/** A flag that takes one of these values. The first is the default. */
export function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).default(choices[0]);
}

const unitMs: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** Timers overflow a little beyond this. */
const LONGEST_MS = 500 * 3_600_000;

/** Milliseconds, from a duration as kubectl takes it: `90`, `90s`, `1m30s`. */
export function parseDuration(text: string): number {
  const parts = [
    ...(/^\d+$/.test(text) ? `${text}s` : text).matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)|./gs),
  ];
  const totalMs = parts.reduce(
    (sum, [, count, unit = ""]) => sum + Number(count) * (unitMs[unit] ?? 0),
    0,
  );
  if (parts.length === 0 || Number.isNaN(totalMs)) {
    throw new InvalidArgumentError("Write a duration such as 30s or 2m.");
  }
  return Math.min(Math.ceil(totalMs), LONGEST_MS);
}
