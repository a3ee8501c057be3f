/** An exact Kubernetes quantity. */
export interface Quantity {
  /** The value in billionths, rounded away from zero as the API server rounds it. */
  readonly nanos: bigint;
  readonly format: "binary" | "decimal" | "exponent";
}

const NANO = 1_000_000_000n;
const MAX_BINARY_NANOS = (2n ** 63n - 1n) * NANO;
/** Beyond these a quantity is refused, so that no input makes the arithmetic slow. */
const MAX_LENGTH = 128;
const MAX_EXPONENT = 1000;
const MAX_CACHED = 10_000;

const binarySuffixes = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const decimalSuffixes = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const syntax = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]?))$/;

export function divideAwayFromZero(value: bigint, divisor: bigint): bigint {
  return (value + (value < 0n ? 1n - divisor : divisor - 1n)) / divisor;
}

/** Undefined if the API server could not parse the text. */
export function parseQuantity(text: string): Quantity | undefined {
  const match = text !== "" && text.length <= MAX_LENGTH ? syntax.exec(text) : null;
  if (!match) return undefined;
  const [, sign, whole = "", fraction = "", binary, exponent, decimal = ""] = match;
  const power = exponent ? Number(exponent) : decimalSuffixes.indexOf(decimal) * 3 - 9;
  if (Math.abs(power) > MAX_EXPONENT) return undefined;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binarySuffixes.indexOf(binary ?? ""));
  const shift = power + 9 - fraction.length;
  let nanos =
    shift >= 0 ? digits * 10n ** BigInt(shift) : divideAwayFromZero(digits, 10n ** BigInt(-shift));
  if (binary && nanos > MAX_BINARY_NANOS) nanos = MAX_BINARY_NANOS;
  const format = binary ? "binary" : exponent ? "exponent" : "decimal";
  return { nanos: sign === "-" ? -nanos : nanos, format };
}

/** The canonical spelling, which the API server stores: `1.5Gi` is `1536Mi`, `1000M` is `1G`. */
export function formatQuantity({ nanos, format }: Quantity): string {
  if (nanos === 0n) return "0";
  const isBinary =
    format === "binary" && nanos % NANO === 0n && (nanos / NANO) ** 2n >= 1024n ** 2n;
  const [base, suffixes] = isBinary ? [1024n, binarySuffixes] : [1000n, decimalSuffixes];
  const lastStep = format === "exponent" ? Number.POSITIVE_INFINITY : suffixes.length - 1;
  let value = isBinary ? nanos / NANO : nanos;
  let step = 0;
  for (; step < lastStep && value % base === 0n; step++) value /= base;
  if (format !== "exponent") return `${value}${suffixes[step]}`;
  return step === 3 ? `${value}` : `${value}e${step * 3 - 9}`;
}

/** A size in binary units where they are exact: 1073741824 is `1Gi`. */
export function formatBytes(sizeBytes: bigint): string {
  return formatQuantity({ nanos: sizeBytes * NANO, format: "binary" });
}

/** Whether it is no whole number of bytes, as `0.1Gi` is not. */
export function isFractional(text: string): boolean {
  return (parseQuantity(text)?.nanos ?? 0n) % NANO !== 0n;
}

const cachedBytes = new Map<string, bigint>();

/** Whole bytes, rounded up. Decoding has refused malformed quantities; here they count as 0. */
export function bytesOf(text: string): bigint {
  let sizeBytes = cachedBytes.get(text);
  if (sizeBytes === undefined) {
    sizeBytes = divideAwayFromZero(parseQuantity(text)?.nanos ?? 0n, NANO);
    if (cachedBytes.size < MAX_CACHED) cachedBytes.set(text, sizeBytes);
  }
  return sizeBytes;
}
