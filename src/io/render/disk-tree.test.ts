import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { diskTree } from "./disk-tree.ts";

const NOBODY = 65534;

test("a hidden folder that cannot be listed is a file that cannot be read", async () => {
  const root = folderWith({ "a.yaml": "", ".data/db/file": "", ".data/notes": "" });
  chmodSync(root, 0o755);
  chmodSync(join(root, ".data/db"), 0);
  // Root may list any folder.
  const isRoot = process.getuid() === 0;
  if (isRoot) process.seteuid(NOBODY);
  onTestFinished(() => {
    if (isRoot) process.seteuid(0);
    chmodSync(join(root, ".data/db"), 0o700);
  });

  const tree = diskTree(root);
  expect(tree.filesIn(".")).toEqual([".data/db", ".data/notes", "a.yaml"]);
  await expect(tree.file(".data/db").read()).rejects.toThrow("permission denied");
});
