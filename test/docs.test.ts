import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { createProgram } from "../src/commands/program.ts";
import { root } from "./cli/run.ts";

const read = (path) => readFileSync(join(root, path), "utf8");
const guides = readdirSync(join(root, "docs"), { recursive: true, encoding: "utf8" }).filter(
  (name) => name.endsWith(".md"),
);
const pages = ["README.md", "CONTRIBUTING.md", ...guides.map((name) => `docs/${name}`)];

/** The arguments of each `stowage` command in shell text. A `<(…)` stands for a path. */
function commandsIn(shell) {
  const flat = shell.replace(/\\\n\s*/g, "").replace(/[<$]\((?!stowage)[^()]*\)/g, "PATH");
  return [
    ...flat.matchAll(/(?:^\s*(?:\$ |sudo )?|[|(] *|&& *|kubectl )stowage ([^|#>&;)\n]*)/gm),
  ].map(([, line]) =>
    line
      .split(/ {3,}/)[0]
      .match(/(?:"[^"]*"|'[^']*'|\S)+/g)
      .map((word) => word.replace(/["']/g, "")),
  );
}

/** The anchors that GitHub makes of a page's headings. */
function anchorsIn(markdown) {
  return [...markdown.matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function* allCommands(command) {
  yield command;
  for (const each of command.commands) yield* allCommands(each);
}

/** Parses the arguments as the command would, and runs nothing. */
function parse(args) {
  const program = createProgram("stowage");
  for (const command of allCommands(program)) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    if (command.commands.length === 0) command.action(() => {});
  }
  try {
    program.parse(args, { from: "user" });
    return "accepted";
  } catch (error) {
    return error.exitCode === 0 ? "accepted" : `stowage ${args.join(" ")}: ${error.message}`;
  }
}

const refused = (shell) =>
  commandsIn(shell)
    .map(parse)
    .filter((verdict) => verdict !== "accepted");

test("a wrong command is noticed", () => {
  expect(refused("helm template | stowage plan - --previous <(cat a) --clutser")).toHaveLength(1);
});

describe.each(pages)("%s", (page) => {
  const text = read(page);

  test("its commands are accepted, and its scripts exist", () => {
    const blocks = [...text.matchAll(/```(?:sh|console)\n(.*?)```/gs)].map(([, block]) => block);
    expect(blocks.flatMap(refused)).toEqual([]);
    const scripts = [...text.matchAll(/npm run ([\w:]+)/g)].map(([, name]) => name);
    expect(Object.keys(JSON.parse(read("package.json")).scripts)).toEqual(
      expect.arrayContaining(scripts),
    );
  });

  test("its links lead somewhere", () => {
    const links = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    const broken = links.filter(([, target, anchor]) => {
      const path = target ? join(dirname(page), target) : page;
      return !existsSync(join(root, path)) || (anchor && !anchorsIn(read(path)).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

test("each command's help has examples, which are accepted", () => {
  for (const command of allCommands(createProgram("stowage"))) {
    if (command.commands.length > 0 || command.name() === "complete") continue;
    let help = "";
    for (let shown = command; shown.parent && !help.includes("Example"); shown = shown.parent) {
      shown.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    }
    const examples = help.split(/^Examples?:/m)[1] ?? "";
    expect(commandsIn(examples).length, command.name()).toBeGreaterThan(0);
    expect(refused(examples)).toEqual([]);
  }
});

test("help fits 80 columns", () => {
  let help = "";
  for (const command of allCommands(createProgram("stowage")))
    command
      .configureOutput({ writeOut: (text) => (help += text), getOutHelpWidth: () => 80 })
      .outputHelp();
  expect(help.split("\n").filter((line) => line.length > 80)).toEqual([]);
});

test("the README lists every page", () => {
  expect(guides.filter((name) => !read("README.md").includes(`(docs/${name})`))).toEqual([]);
});
