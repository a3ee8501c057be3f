// The same call twice: in order, at once, and across a restart of the driver.
import { CsiError } from "../../../csi/errors.ts";
import type { DriverCheck, Precondition } from "../check.ts";
import { cycle, make, type CallPair, callPairs, undo } from "../call-pairs.ts";
import { waitForDriver } from "../driver.ts";
import { SpecViolation, type DriverCall, type TestCase, unexpectedCode } from "../test-case.ts";

/** A race may be missed once. */
const ROUNDS = 2;

function repeat({ names, methods, needs, prepare }: CallPair): DriverCheck {
  return {
    name: `repeat-${names.make}`,
    title: `${methods.make} and ${methods.undo} can each be repeated`,
    needs,
    async run(test) {
      const operation = await (await prepare(test))();
      await test.expectOk(operation.make);
      await make(test, operation, "when it is repeated");
      await undo(test, operation);
      await undo(test, operation, "when it is repeated");
    },
  };
}

/** Makes the call twice at once, and repeats one that was refused. Resolves to a wrong answer, if there was one. */
async function overlap(test: TestCase, call: DriverCall): Promise<SpecViolation | undefined> {
  const answers = await Promise.all([test.send(call), test.send(call)]);
  if (answers.some(({ code }) => code !== "OK"))
    await test.expectOk(call, "after two had overlapped");
  // A slow call runs into Kubernetes' deadline whether or not another overlaps it.
  const wrong = answers.find(({ code }) => !["OK", "ABORTED", "DEADLINE_EXCEEDED"].includes(code));
  return wrong && unexpectedCode(call, wrong, ["OK", "ABORTED"], "when two overlap", "SHOULD");
}

function overlapping({ names, methods, needs, prepare }: CallPair): DriverCheck[] {
  return (["make", "undo"] as const).map((side) => ({
    name: `overlap-${names[side]}`,
    title: `two ${methods[side]} calls at once do the work once`,
    needs,
    async run(test) {
      const next = await prepare(test);
      // Kept to the end, so that it does not hide something worse.
      let wrong: SpecViolation | undefined;
      for (let round = 0; round < ROUNDS; round++) {
        const operation = await next();
        const perform = async (call: DriverCall, isTwice: boolean): Promise<void> => {
          if (isTwice) wrong = (await overlap(test, call)) ?? wrong;
          else await test.expectOk(call);
        };
        await perform(operation.make, side === "make");
        await operation.requireMade();
        await perform(operation.undo, side === "undo");
        await operation.requireUndone();
      }
      if (wrong) throw wrong;
    },
  }));
}

async function restart({ driver }: TestCase): Promise<void> {
  const failure = await driver.settings.restart?.();
  if (failure) throw new SpecViolation(failure);
  try {
    await waitForDriver(driver.settings, driver.settings.timeoutMs);
  } catch (error) {
    if (!(error instanceof CsiError)) throw error;
    driver.isUnavailable = true;
    throw new SpecViolation(
      `the driver did not come back from its restart: ${driver.redact(error.message)}`,
    );
  }
}

const restarts: Precondition = ({ settings }) =>
  settings.restart ? undefined : "no --restart-command was given";

/** The specification is silent on restarts, so an error warns. A false OK still breaks a MUST. */
function restarting({ names, methods, needs, prepare }: CallPair): DriverCheck {
  return {
    name: `restart-${names.make}`,
    title: `${methods.make} can be repeated, and undone, after a restart`,
    needs: [...needs, restarts],
    async run(test) {
      const next = await prepare(test);
      const when = "after the driver restarted";
      for (const isRepeated of [true, false]) {
        const operation = await next();
        await make(test, operation);
        await restart(test);
        if (isRepeated) {
          await test.expectOk(operation.make, when, "SHOULD");
          await operation.requireMade();
        }
        await test.expectOk(operation.undo, when, "SHOULD");
        await operation.requireUndone();
      }
      await cycle(test, next);
    },
  };
}

export const repeats: readonly DriverCheck[] = [
  ...callPairs.map(repeat),
  ...callPairs.flatMap(overlapping),
];
export const afterRestarts: readonly DriverCheck[] = callPairs.map(restarting);
