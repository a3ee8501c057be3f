import { expect, test } from "vitest";
import { expandVariables } from "./container-paths.ts";

test.each([
  ["a/$(A)/$(B)", "a/1/$(B)"],
  ["$$(A)$$$(A)", "$(A)$1"],
  ["$(B$(A))", "$(B$(A))"],
  ["$(A)$(A$$", "1$(A$"],
])("%s expands to %s", (text, expected) => {
  expect(expandVariables(text, (name) => ({ A: "1" })[name])).toBe(expected);
});
