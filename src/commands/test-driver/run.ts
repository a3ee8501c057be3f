import { randomBytes } from "node:crypto";
import { mkdtemp, realpath } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../model/errors.ts";
import { printable } from "../../model/text.ts";
import { asMountError } from "../../io/mount/paths.ts";
import { chosenChecks } from "./catalogue.ts";
import type { DriverCheck } from "./check.ts";
import { mount, provision } from "./checks/life-cycle.ts";
import { cleanUp, removeSuiteFolder } from "./clean-up.ts";
import type { CheckResult, DriverReport } from "./report.ts";
import type { TestDriverSettings } from "./settings.ts";
import { connectToDriver, type DriverUnderTest } from "./driver.ts";
import { type TestSuite, SpecViolation, Inconclusive, TestCase } from "./test-case.ts";

interface TestDriverOptions {
  /** Ends the run after the call in progress, and still cleans up. */
  readonly signal?: AbortSignal;
  onStart?(driver: string, prefix: string): void;
  readonly onResult?: (result: CheckResult) => void;
}

type CheckStatus = Pick<CheckResult, "status" | "level" | "message">;

async function statusOf(check: DriverCheck, test: TestCase): Promise<CheckStatus> {
  try {
    await check.run(test);
    return { status: "passed" };
  } catch (error) {
    if (error instanceof Inconclusive) return { status: "skipped", message: error.message };
    const violation =
      error instanceof SpecViolation
        ? error
        : new SpecViolation(asMountError("use the volume", error).message);
    const { level, message } = violation;
    return { status: level === "MUST" ? "failed" : "warned", level, message };
  }
}

async function runCheck(check: DriverCheck, suite: TestSuite): Promise<CheckResult> {
  const { name, title } = check;
  const test = new TestCase(suite);
  try {
    const status = await statusOf(check, test);
    const calls = test.calls.toSorted((a, b) => a.startMs - b.startMs);
    return { name, title, ...status, durationMs: test.elapsedMs(), calls };
  } finally {
    await cleanUp(test);
  }
}

async function runChecks(
  checks: readonly DriverCheck[],
  suite: TestSuite,
  onResult: TestDriverOptions["onResult"],
): Promise<CheckResult[]> {
  const { driver, signal } = suite;
  const results: CheckResult[] = [];
  const hasFailed = ({ name }: DriverCheck): boolean =>
    results.some((each) => each.name === name && each.status === "failed");
  const skipReason = ({ needs }: DriverCheck): string | undefined => {
    if (signal?.aborted) return "the run was interrupted";
    if (driver.isUnavailable) return "the driver has stopped answering";
    if (hasFailed(provision)) return "no volume can be provisioned";
    const missing = needs.map((need) => need(driver)).find(Boolean);
    return missing && hasFailed(mount) && missing === mount.needs[0]?.(driver)
      ? "no volume can be mounted"
      : missing;
  };
  for (const check of checks) {
    const { name, title } = check;
    const message = skipReason(check);
    const result: CheckResult = message
      ? { name, title, status: "skipped", message, durationMs: 0, calls: [] }
      : await runCheck(check, suite);
    results.push(result);
    onResult?.(result);
    // The checks that can do without the node go on, so that one fault is not reported forty times.
    if (hasFailed(mount)) driver.nodeFacts = undefined;
  }
  return results;
}

async function newFolder(workDir: string): Promise<string> {
  try {
    return await realpath(await mkdtemp(join(workDir, "stowage-test-")));
  } catch (error) {
    throw new UsageError(
      asMountError(`make a folder in ${workDir}`, error).message,
      "See --work-dir.",
    );
  }
}

function driverSummary({
  controller: { info },
  nodeFacts,
}: DriverUnderTest): DriverReport["driver"] {
  const capabilities = {
    plugin: [...info.plugin].sort(),
    controller: [...info.controller].sort(),
    node: [...(nodeFacts?.capabilities ?? [])].sort(),
  };
  return { name: info.name, version: printable(info.version), capabilities };
}

/** Puts a driver through the checks. Throws `UsageError` if it cannot be tested at all. */
export async function testDriver(
  settings: TestDriverSettings,
  options: TestDriverOptions = {},
): Promise<DriverReport> {
  const checks = chosenChecks(settings);
  const driver = await connectToDriver(settings);
  try {
    const info = driverSummary(driver);
    const prefix = `stowage-test-${randomBytes(4).toString("hex")}`;
    let count = 0;
    const suite: TestSuite = {
      driver,
      signal: options.signal,
      folder: await newFolder(settings.workDir),
      leftovers: [],
      newName: () => `${prefix}-${++count}`,
    };
    options.onStart?.(`${info.name} ${info.version}`, prefix);
    const results = await runChecks(checks, suite, options.onResult);
    await removeSuiteFolder(suite);
    const summary = { passed: 0, failed: 0, warned: 0, skipped: 0 };
    for (const { status } of results) summary[status]++;
    return {
      schemaVersion: 1,
      driver: info,
      prefix,
      interrupted: options.signal?.aborted ?? false,
      summary,
      checks: results,
      leftovers: suite.leftovers,
    };
  } finally {
    driver.close();
  }
}
