import { setTimeout as sleep } from "node:timers/promises";
import { CsiError, isFinal, type StatusCode } from "../../csi/errors.ts";
import type { CallRecord, Leftover, SpecLevel } from "./report.ts";
import type { DriverUnderTest } from "./driver.ts";

/** The driver broke a rule, which ends the check. */
export class SpecViolation extends Error {
  readonly level: SpecLevel;

  constructor(message: string, level: SpecLevel = "MUST") {
    super(message);
    this.level = level;
  }
}

/** The check could not put the driver in the situation that it is about. */
export class Inconclusive extends Error {}

export interface DriverCall<T = unknown> {
  readonly method: string;
  readonly about: string;
  /** It calls the driver before it first waits. */
  send(): Promise<T>;
  /** The id in a reply. */
  idIn?(reply: T): string;
}

/** Of a pair of calls, the one that does something or the one that undoes it. */
export type CallSide = "make" | "undo";

type CallResult<T = unknown> =
  | { readonly code: "OK"; readonly value: T }
  | { readonly code: Exclude<StatusCode, "OK">; readonly isFinal: boolean };

/** Something that a call may have made, and that has to go before the check ends. */
export interface CleanupTask extends Omit<Leftover, "reason"> {
  /** The name of the volume that must outlive it. */
  readonly volumeName?: string;
  /** Resolves to why it is still there, if it is. */
  cleanUp(): Promise<string | undefined>;
}

/** What the checks of one run share. */
export interface TestSuite {
  readonly driver: DriverUnderTest;
  /** The run's own folder. */
  readonly folder: string;
  readonly signal: AbortSignal | undefined;
  /** What could not be cleaned up. */
  readonly leftovers: Leftover[];
  newName(): string;
}

const FIRST_DELAY_MS = 50;
const LONGEST_DELAY_MS = 5000;

export function inProgress(answer: CallResult): boolean {
  return answer.code !== "OK" && !answer.isFinal;
}

/** One check's calls, and what must be cleaned up after them. */
export class TestCase {
  readonly suite: TestSuite;
  readonly driver: DriverUnderTest;
  readonly calls: CallRecord[] = [];
  /** Oldest first. They run newest first. */
  readonly cleanups = new Map<string, CleanupTask>();
  /** Once set, calls go out although the run was interrupted. */
  isCleaning = false;
  readonly #startMs = performance.now();

  constructor(suite: TestSuite) {
    this.suite = suite;
    this.driver = suite.driver;
  }

  elapsedMs(): number {
    return Math.round(performance.now() - this.#startMs);
  }

  /** Makes the call once. */
  async send<T>(call: DriverCall<T>, deadlineMs?: number): Promise<CallResult<T>> {
    if (this.suite.signal?.aborted && !this.isCleaning) {
      throw new Inconclusive("the run was interrupted");
    }
    const { method, about } = call;
    const startMs = this.elapsedMs();
    const record = (code: StatusCode, text: string | undefined): void => {
      const durationMs = this.elapsedMs() - startMs;
      const reply = text && this.driver.redact(text);
      this.calls.push({ method, about, startMs, durationMs, deadlineMs, code, reply });
    };
    try {
      const value = await this.driver.withDeadline(deadlineMs, () => call.send());
      record("OK", call.idIn?.(value));
      this.driver.isUnavailable = false;
      return { code: "OK", value };
    } catch (error) {
      if (!(error instanceof CsiError) || error.code === "OK") throw error;
      const isCut = deadlineMs !== undefined && error.code === "DEADLINE_EXCEEDED";
      record(error.code, isCut ? undefined : error.message);
      const kind = method === "CreateVolume" ? method : undefined;
      return { code: error.code, isFinal: isFinal(error, kind) };
    }
  }

  /** Repeats `attempt` with back-off until `isDone` or --timeout has passed. */
  async retryUntil<T>(attempt: () => Promise<T>, isDone: (result: T) => boolean): Promise<T> {
    const endMs = performance.now() + this.driver.settings.timeoutMs;
    for (let delayMs = FIRST_DELAY_MS; ; delayMs = Math.min(2 * delayMs, LONGEST_DELAY_MS)) {
      const result = await attempt();
      if (isDone(result) || this.driver.isUnavailable || performance.now() >= endMs) return result;
      await sleep(delayMs);
    }
  }

  /** Repeats the call, as Kubernetes does, for as long as it may still be in progress. */
  async sendUntilFinal<T>(call: DriverCall<T>): Promise<CallResult<T>> {
    const answer = await this.retryUntil(
      () => this.send(call),
      (each) => !inProgress(each),
    );
    this.driver.isUnavailable = answer.code === "UNAVAILABLE";
    return answer;
  }

  /** The call has to end in OK. `when` is the circumstance, such as "when it is repeated". */
  async expectOk<T>(call: DriverCall<T>, when = "", level: SpecLevel = "MUST"): Promise<T> {
    const answer = await this.sendUntilFinal(call);
    if (answer.code === "OK") return answer.value;
    throw unexpectedCode(call, answer, ["OK"], when, level);
  }

  /** The call has to end in one of the codes. */
  async expectCodes<T>(
    call: DriverCall<T>,
    codes: readonly StatusCode[],
    when: string,
    level: SpecLevel = "MUST",
  ): Promise<CallResult<T>> {
    const answer = await this.sendUntilFinal(call);
    if (codes.includes(answer.code)) return answer;
    throw unexpectedCode(call, answer, codes, when, level);
  }
}

export function unexpectedCode(
  { method }: DriverCall,
  { code }: CallResult,
  codes: readonly StatusCode[],
  when: string,
  level: SpecLevel,
): SpecViolation {
  return new SpecViolation(
    `${method} answered ${code}, not ${codes.join(" or ")}${when && `, ${when}`}`,
    level,
  );
}
