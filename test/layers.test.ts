import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import config from "../oxlint.config.js";
import { layers } from "../scripts/layers.js";
import { folderWith, root, runProgram } from "./cli/run.ts";

const names = Object.keys(layers);

/** Lints a tree of these files with the repository's settings, and names those that break the rule. */
async function offenders(files: Record<string, string>) {
  const cwd = folderWith({ ...files, ".oxlintrc.json": JSON.stringify(config) });
  const oxlint = join(root, "node_modules/oxlint/bin/oxlint");
  const { stdout } = await runProgram(process.execPath, [oxlint, "--format", "json"], { cwd });
  const diagnostics: { code: string; filename: string }[] = JSON.parse(stdout).diagnostics;
  return diagnostics
    .filter(({ code }) => code.includes("no-restricted-imports"))
    .map(({ filename }) => filename)
    .sort();
}

test("the table has every folder of src, and each imports only from those before it", () => {
  const folders = readdirSync(join(root, "src")).filter((name) => !name.includes("."));
  expect(names.toSorted()).toEqual(folders.sort());
  expect(folders.length).toBeLessThanOrEqual(12);
  for (const [position, name] of names.entries()) {
    const { imports, importsTypes = [] } = layers[name];
    expect(names.slice(0, position)).toEqual(expect.arrayContaining([...imports, ...importsTypes]));
  }
});

test("the architecture page shows the table", async () => {
  const rows = names.map((name) => `| \`${name}\` | ${layers[name].job} |\n`);
  const path = join(root, "docs/internals/architecture.md");
  const page = readFileSync(path, "utf8").replace(/(?:^\| `\w+` \|.*\n)+/m, rows.join(""));
  await expect(page).toMatchFileSnapshot(path);
});

test("the linter refuses exactly the imports that the table does not allow", async () => {
  const pairs = names.flatMap((from) =>
    names.filter((to) => to !== from).map((to) => ({ from, to, file: `src/${from}/${to}.ts` })),
  );
  const files = pairs.map(({ to, file }) => [file, `export { x } from "../${to}/x.ts";`]);
  const forbidden = pairs.filter(({ from, to }) => !layers[from].imports.includes(to));
  expect(await offenders(Object.fromEntries(files))).toEqual(
    forbidden.map(({ file }) => file).sort(),
  );
});

test("the rule reaches nested folders, lazy imports, types and I/O, but not tests", async () => {
  const found = await offenders({
    "src/model/type.ts": 'export type { X } from "../engine/x.ts";',
    "src/rules/deep/nested.ts": 'export { x } from "../../engine/x.ts";',
    "src/rules/io.ts": 'export { readFile } from "node:fs/promises";',
    "src/rules/lazy.ts": 'await import("../engine/x.ts");',
    "src/rules/x.test.ts": 'export { x } from "../testing/x.ts";',
    "src/report/type.ts": 'export type { X } from "../plan/x.ts";',
  });
  expect(found).toEqual([
    "src/model/type.ts",
    "src/rules/deep/nested.ts",
    "src/rules/io.ts",
    "src/rules/lazy.ts",
  ]);
});
