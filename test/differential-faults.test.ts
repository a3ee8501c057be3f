// The differential test must be able to fail: each fault is written into a copy of the engine's code.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRequire } from "node:module";
import { buildSync } from "esbuild";
import { afterAll, expect, test } from "vitest";
import { compare } from "./differential/compare.ts";

const [{ text: engine }] = buildSync({
  entryPoints: [join(import.meta.dirname, "differential/compare.ts")],
  bundle: true,
  write: false,
  platform: "node",
}).outputFiles;
const folder = mkdtempSync(join(tmpdir(), "stowage-faults-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** The comparison, on an engine in which the named function starts with a wrong statement. */
function compareWith(name: string, statement: string): typeof compare {
  const head = new RegExp(`^(async )?function ${name}\\(.*\\) \\{$`, "gm");
  expect(engine.match(head), `the function ${name}`).toHaveLength(1);
  const file = join(folder, `${name}.cjs`);
  writeFileSync(file, engine.replace(head, `$& ${statement};`));
  return createRequire(import.meta.url)(file).compare;
}

const recordings = readFileSync(join(import.meta.dirname, "data/control-plane/1.34.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test.each([
  [
    "--delete deletes nothing",
    "deleteObjects",
    "return",
    recordings.filter((each) => each.delete.length > 0).map(({ name }) => name),
  ],
  [
    "the binder takes the largest volume",
    "volumeForBinder",
    "return freeVolumesFor(arguments[0], arguments[2]).flatMap((each) => [...each]).at(-1)",
    ["bind/smallest-that-fits"],
  ],
  [
    "the scheduler takes a node that does not fit",
    "placementFor",
    'return { node: [...arguments[1].view.list("Node")][0], bindings: [] }',
    ["schedule/follows-volume"],
  ],
  [
    "a released volume fails",
    "withPhase",
    'if (phase === "Released") phase = "Failed"',
    ["release/retain"],
  ],
  ["nothing is attached", "attachedThroughCsi", "return", ["schedule/follows-volume"]],
])("different, if %s", { timeout: 120_000 }, async (_fault, name, statement, names) => {
  const faulty = compareWith(name, statement);
  const steps = recordings.filter((each) => names.includes(each.name));
  expect(steps).not.toEqual([]);
  for (const step of steps) {
    const verdicts = [(await compare(step)).kind, (await faulty(step)).kind];
    expect(verdicts, step.name).toEqual(["same", "different"]);
  }
});

test("steering cannot excuse a fault that only plan() has", { timeout: 120_000 }, async () => {
  const faulty = compareWith(
    "plan",
    "if (arguments[0].delete.length > 0) return plan({ ...arguments[0], delete: [] })",
  );
  const step = recordings.find((each) => each.delete.length > 0);
  expect(await faulty(step)).toMatchObject({
    kind: "different",
    details: ["the unsteered run is not the plan"],
  });
});
