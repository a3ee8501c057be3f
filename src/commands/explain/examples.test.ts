import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { catalogue } from "../../findings/catalogue.ts";
import { worstFirst } from "../../findings/merge.ts";
import { runPlan } from "../../plan/run.ts";
import { exampleOf, planOf } from "./examples.ts";
import files from "./finding-files.ts";
import { pageText } from "./manual.ts";

const codes = Object.keys(catalogue);

test("every folder with a page or an example is in the catalogue", () => {
  expect(Object.keys(files).sort()).toEqual(codes.toSorted());
});

test.each(codes)("%s: its page has the three sections that `explain` prints", (code) => {
  expect(files[code]["README.md"]).toMatch(
    new RegExp(
      `^# ${code}\\s+## What it means\\n\\n[^#]+## Why Kubernetes does it\\n\\n[^#]+## How to fix it\\n\\n[^#]+$`,
    ),
  );
});

test.each(codes)("%s: the broken example raises it alone, and its twin nothing", async (code) => {
  const broken = await runPlan(...planOf(exampleOf(code), "broken.yaml"));
  const healthy = await runPlan(...planOf(exampleOf(code), "healthy.yaml"));

  expect(broken.report.findings).toMatchObject([
    { code, severity: catalogue[code].severity, location: { line: expect.any(Number) } },
  ]);
  expect(healthy.report.findings).toEqual([]);
});

test.each(codes)(
  "%s: its page shows the example, its finding and the twin's edit",
  async (code) => {
    const page = await pageText(code, { columns: 80, colour: false });

    expect(page).toContain("  broken.yaml:\n");
    expect(page).toContain(`reports:\n    ${catalogue[code].severity}[${code}]`);
    expect(page).toMatch(/healthy twin: [^]*\n {4}[-+] /);
  },
);

test("the table in docs/reference/findings.md is that of the catalogue (`--update` writes it)", async () => {
  const sorted = Object.values(catalogue).sort(
    (a, b) => worstFirst(a, b) || (a.code < b.code ? -1 : 1),
  );
  const rows = sorted.map(({ code, severity, otherSeverity, title }) => {
    const severities = otherSeverity ? `${severity}; ${otherSeverity}` : severity;
    return `| \`${code}\` | ${severities} | ${title} |\n`;
  });
  const page = readFileSync(
    new URL("../../../docs/reference/findings.md", import.meta.url),
    "utf8",
  );
  const table = /(?<=^\| Code \|.*\n.*\n)(\|.*\n)+/m;

  expect(page).toMatch(table);
  await expect(page.replace(table, () => rows.join(""))).toMatchFileSnapshot(
    "../../../docs/reference/findings.md",
  );
});
