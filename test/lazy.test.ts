import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SET_UP_ALL, statementsOf, withLazyGroups, withModulesMarked } from "../scripts/lazy.js";

const bundle = withModulesMarked(`
// src/sizes.ts
var units = new Map([["Ki", 1024]]);
units.set("Mi", 1024 ** 2);
var count = 0;
var last = "";
function parse(text) {
  count++;
  [last] = [text];
  return parseInt(text) * units.get(text.slice(-2));
}
function isLoose() { return this === undefined; }
// src/claim.ts
var Claim = class { constructor(size) { this.size = parse(size); } };
var unused = log("unused");
function describe(units) { return { parse, units }; }
// src/main.ts
var small = new Claim("1Ki");
function main() {
  const sizes = [small.size, new Claim("2Mi").size, describe("shadowed").parse("3Ki")];
  return [sizes, describe("shadowed").units, count, last, isLoose()];
}
log(JSON.stringify(main()));
`);

function logOf(code) {
  const lines = [];
  runInNewContext(`"use strict";${code}`, { log: (line) => lines.push(line) });
  return lines;
}

const statements = statementsOf(bundle);
const [, result] = logOf(bundle);

test("a bundle gives the same result whichever of its declarations are set up lazily", async () => {
  const lazy = fc.subarray(statements.filter(({ name }) => name));
  await fc.assert(
    fc.asyncProperty(lazy, fc.constantFrom("name", "module"), async (chosen, by) => {
      const groupOf = (each) => (chosen.includes(each) ? each[by] : undefined);
      expect(logOf(await withLazyGroups(statements, groupOf)).at(-1)).toBe(result);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("a group is set up only if one of its names is read", async () => {
  expect(logOf(await withLazyGroups(statements, ({ name }) => name))).toEqual([result]);
  const byModule = await withLazyGroups(statements, ({ module }) => module);
  expect(logOf(byModule)).toEqual(["unused", result]);
});

test("setting every group up shows one that needs itself", async () => {
  const cyclic = statementsOf("var a = 1; function read() { return a; } var b = read();");
  const apart = await withLazyGroups(cyclic, ({ name }) => (name === "read" ? undefined : 0));
  expect(logOf(apart)).toEqual([]);
  expect(() => logOf(apart + SET_UP_ALL)).toThrow("call stack");
  expect(logOf((await withLazyGroups(cyclic, () => 0)) + SET_UP_ALL)).toEqual([]);
});
