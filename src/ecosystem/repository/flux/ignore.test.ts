import { expect, test } from "vitest";
import { memoryTree } from "../../../io/render/memory-tree.ts";
import { keptFiles } from "./ignore.ts";

const files = [".github/ci.yaml", "a.yaml", "b.yaml"];

test.each([
  ["no file", undefined, ["a.yaml", "b.yaml"]],
  ["only a comment", "# b.yaml\n\n", ["a.yaml", "b.yaml"]],
  ["a pattern", "b.yaml\n", [".github/ci.yaml", "a.yaml"]],
])("a source's own patterns replace the default ones: %s", async (_name, text, kept) => {
  const tree = memoryTree(text === undefined ? {} : { ".sourceignore": text });
  expect(await keptFiles(tree, files, undefined)).toEqual(kept);
});
