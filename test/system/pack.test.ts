import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { catalogue } from "../../src/findings/catalogue.ts";
import { root, run } from "../cli/run.ts";

// With STOWAGE_DEBUG, the command sets up every module at its start, and nothing is minified.
test.each(Object.keys(catalogue))("%s is reported alike by both packs", async (code) => {
  const cwd = join(root, "src/findings", code);
  const [, line] = /stowage (plan .*)/.exec(readFileSync(join(cwd, "broken.yaml"), "utf8"))!;
  const [usual, debug] = await Promise.all(
    ["", "1"].map((STOWAGE_DEBUG) => run(line.split(" "), { cwd, env: { STOWAGE_DEBUG } })),
  );
  expect(usual.stdout).toContain(`[${code}]`);
  expect(usual).toEqual(debug);
});
