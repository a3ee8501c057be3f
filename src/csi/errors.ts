import { withoutSecrets } from "../model/redaction/secrets.ts";

/** The gRPC status codes, in the order of their numbers. */
export const statusCodes = [
  "OK",
  "CANCELLED",
  "UNKNOWN",
  "INVALID_ARGUMENT",
  "DEADLINE_EXCEEDED",
  "NOT_FOUND",
  "ALREADY_EXISTS",
  "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED",
  "FAILED_PRECONDITION",
  "ABORTED",
  "OUT_OF_RANGE",
  "UNIMPLEMENTED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
  "UNAUTHENTICATED",
] as const;

export type StatusCode = (typeof statusCodes)[number];

/** A driver's refusal, or a call that got no answer. */
export class CsiError extends Error {
  override readonly name: string = "CsiError";
  readonly code: StatusCode;

  constructor(code: StatusCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** Anything thrown, as text with no secret. A driver's error starts with its code. */
export function messageOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  return withoutSecrets(error instanceof CsiError ? `${error.code}: ${text}` : text);
}

const inProgress: ReadonlySet<StatusCode> = new Set([
  "CANCELLED",
  "DEADLINE_EXCEEDED",
  "UNAVAILABLE",
  "ABORTED",
  "RESOURCE_EXHAUSTED",
]);

/** Whether the driver has surely stopped working on the call that failed with this error. */
export function isFinal(error: unknown, call?: "CreateVolume"): boolean {
  if (!(error instanceof CsiError)) return false;
  return !inProgress.has(error.code) || (call !== undefined && error.code === "RESOURCE_EXHAUSTED");
}

/** A driver that had already created the volume or snapshot would have returned it, not one of these. */
const neverCreated: ReadonlySet<StatusCode> = new Set([
  "INVALID_ARGUMENT",
  "NOT_FOUND",
  "OUT_OF_RANGE",
  "RESOURCE_EXHAUSTED",
  "UNIMPLEMENTED",
]);

/** Whether the driver may have a volume or snapshot after failing to create it with this error. */
export function mayExistAfter(error: unknown, mayHaveExisted: boolean): boolean {
  if (!isFinal(error, "CreateVolume")) return true;
  return mayHaveExisted && !(error instanceof CsiError && neverCreated.has(error.code));
}

/** Whether no retry of an expansion that got this answer can succeed. */
export function isInfeasible(code: StatusCode | undefined): boolean {
  return code === "INVALID_ARGUMENT" || code === "OUT_OF_RANGE" || code === "NOT_FOUND";
}

/** A call cannot be made, because the Secret that it needs does not exist. */
export class MissingSecret extends CsiError {}

export function cancelled(): CsiError {
  return new CsiError("CANCELLED", "the call was cancelled");
}
