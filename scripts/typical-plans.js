// The build runs a few plans to see what a plan uses. Whether they are right is for the tests to say.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { shopPlan } from "./shop-plan.js";

const plans = [shopPlan, [...shopPlan, "-o", "json"], ["plan", "examples/shop/deployed"]];

/** V8 takes bytecode only from a run with the same flags, so NODE_OPTIONS is left out. */
function runPlans(args, env = {}) {
  const options = { cwd: resolve(import.meta.dirname, ".."), env, stdio: "ignore" };
  for (const plan of plans) spawnSync(process.execPath, [...args, ...plan], options);
}

/** The names of the functions that they call, by V8's count. */
export function functionsCalledBy(command) {
  const folder = mkdtempSync(join(tmpdir(), "stowage-coverage-"));
  runPlans([command], { NODE_V8_COVERAGE: folder });
  const called = readdirSync(folder)
    .flatMap((file) => JSON.parse(readFileSync(join(folder, file), "utf8")).result)
    .flatMap(({ functions }) => functions)
    .filter(({ ranges }) => ranges[0].count > 0);
  rmSync(folder, { recursive: true });
  return new Set(called.map(({ functionName }) => functionName));
}

/** Leaves the bytecode of those functions beside the command's pack. */
export function saveBytecode(command) {
  runPlans(["--require", "./scripts/warm-up.cjs", command]);
}
