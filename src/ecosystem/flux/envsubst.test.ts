import { expect, test } from "vitest";
import { envsubst } from "./envsubst.ts";

const variables = { A: "database", B: "FAST", E: "", P: "srv/data/x.db" };
const expand = (text) => envsubst(text, (name) => variables[name] ?? "");

// What `flux envsubst` 2.8.8 printed.
test.each([
  ["${A}", "database"],
  ["${U:=x}", "x"],
  ["${U:-x}", "x"],
  ["${U=x}", "x"],
  ["${A:=x}", "database"],
  ["${A:+x}", "database"],
  ["${U:+x}", "x"],
  ["${U:?x}", "x"],
  ["${E:=x}", "x"],
  ["${U:=${A}}", "database"],
  ["${U:=a-${V:=b}-c}", "a-b-c"],
  ["${U:=}", ""],
  ["${#A}", "8"],
  ["${A^}", "Database"],
  ["${A^^}", "DATABASE"],
  ["${B,}", "fAST"],
  ["${B,,}", "fast"],
  ["${A:2}", "tabase"],
  ["${A:2:3}", "tab"],
  ["${A: -3}", "database"],
  ["${A:40}", ""],
  ["${A:x}", "database"],
  ["${P#*/}", "data/x.db"],
  ["${P##*/}", "x.db"],
  ["${P%/*}", "srv/data"],
  ["${P%%/*}", "srv"],
  ["${P#/}", "srv/data/x.db"],
  ["${P%.d?}", "srv/data/x"],
  ["${A#[a-e]}", "atabase"],
  ["${A/a/X}", "dXtabase"],
  ["${A//a/X}", "dXtXbXse"],
  ["${A/a/}", "dtabase"],
  ["${A/#da/X}", "Xtabase"],
  ["${A/%se/X}", "databaX"],
  ["${A/#da/}", "database"],
  ["${P//\\//-}", "srv-data-x.db"],
  ["$${A}", "${A}"],
  ["$$A", "$A"],
  ["$A", "$A"],
  ["$$$${A}", "$${A}"],
  ["$$${A}", "$database"],
  ["a${A}b${B}c", "adatabasebFASTc"],
])("%s gives %j", (text, expected) => {
  expect(expand(text)).toBe(expected);
});

test.each(["${pvc.name}", "${A-x}", "${A", "${}", "${A/a}", "${U:=".repeat(100_000)])(
  "leaves text that Flux cannot read as it is (%#)",
  (text) => {
    expect(expand(text)).toBe(text);
  },
);

test("leaves text that would grow past the limit as it is", () => {
  const nested = (depth) => `${"${A//a/".repeat(depth)}\${A}${"}".repeat(depth)}`;
  expect(expand(nested(2))).toHaveLength(92);
  expect(expand(nested(19))).toBe(nested(19));
});
