import { resolve } from "node:path";
import { expect, test } from "vitest";
import { finding, result, shop } from "../../test/reports.ts";
import { catalogue } from "../findings/catalogue.ts";
import { render } from "./render.ts";

async function runOf(findings, options?) {
  const log = JSON.parse(await render("sarif", result({ findings }), options));
  expect(log.version).toBe("2.1.0");
  return log.runs[0];
}

test("a result has its rule, level, file, line and fix", async () => {
  const findings = [finding({ code: "other", severity: "note" }), ...shop.report.findings];
  const { tool, results } = await runOf(findings, { version: "1.2.3" });
  expect(tool.driver.version).toBe("1.2.3");
  expect(tool.driver.rules[results[1].ruleIndex]).toMatchObject({
    id: "no-matching-volume",
    shortDescription: { text: catalogue["no-matching-volume"].title },
    fullDescription: { text: catalogue["no-matching-volume"].title },
    defaultConfiguration: { level: "error" },
  });
  expect(results.map((each) => each.level)).toEqual(["note", "error"]);
  expect(results[1].locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: "manifests/my%20reports.yaml" },
    region: { startLine: 3 },
  });
  expect(results[1].properties.fix).toBe(findings[1].fix);
});

test("a rule has the severity of its code, whatever that of the finding", async () => {
  const { tool } = await runOf([finding({ code: "no-matching-volume", severity: "note" })]);
  expect(tool.driver.rules[0].defaultConfiguration.level).toBe("error");
});

test.each([
  [{ file: resolve("a/b#1.yaml"), line: 1 }, { uri: "a/b%231.yaml" }],
  [{ file: "./c:d.yaml", line: 1 }, { uri: "c%3Ad.yaml" }],
  [{ file: "/elsewhere/a.yaml", line: 1 }, { uri: "file:///elsewhere/a.yaml" }],
  [undefined, { uri: "persistentvolumeclaim/shop/reports", uriBaseId: "CLUSTER" }],
])("%j is at %j", async (location, expected) => {
  const { results } = await runOf([finding({ location })]);
  expect(results[0].locations[0].physicalLocation).toEqual({
    artifactLocation: expected,
    region: { startLine: 1 },
  });
});

test("fingerprints tell findings apart, and survive moves and rewording", async () => {
  const prints = async (...findings) =>
    (await runOf(findings)).results.map((each) => each.partialFingerprints["codeAndObject/v1"]);
  const four = await prints(
    finding(),
    finding(),
    finding({ object: "pod/a/b" }),
    finding({ code: "x" }),
  );
  expect(new Set(four).size).toBe(4);
  const moved = finding({ message: "other", location: { file: "b.yaml", line: 9 } });
  expect(await prints(finding({ code: "y" }), moved)).toContain(four[0]);
});

test("existing findings are the baseline", async () => {
  const { results } = await runOf([finding(), finding({ existing: true })]);
  expect(results.map((each) => each.baselineState)).toEqual(["new", "unchanged"]);
});

test("users' text is no placeholder or link", async () => {
  const { results } = await runOf([finding({ message: "{0} [a](b)", cause: "", fix: "" })]);
  expect(results[0].message.text).toBe("{{0}} [a] (b)");
});

test("a healthy plan has an empty list of results", async () => {
  expect((await runOf([])).results).toEqual([]);
});
