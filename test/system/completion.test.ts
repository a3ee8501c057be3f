import { expect, test } from "vitest";
import { command, folderWith, runProgram } from "../cli/run.ts";

test.each([
  ["stowage pl", "plan plugins"],
  ["stowage explain -o ", "json text"],
  ["stowage plan pl", "plain.yaml"],
])("fish completes %j to %j", async (line, expected) => {
  const script = `function stowage; $NODE $COMMAND $argv; end
    stowage completion fish | source
    complete -C $argv[1]`;
  const { stdout } = await runProgram("fish", ["--no-config", "-c", script, line], {
    cwd: folderWith({ "plain.yaml": "" }),
    env: { NODE: process.execPath, COMMAND: command },
  });
  expect(stdout.match(/^\S+/gm)?.join(" ")).toBe(expected);
});
