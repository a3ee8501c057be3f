// What the source does in one place only.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { catalogue } from "../src/findings/catalogue.ts";
import { root } from "./cli/run.ts";

/** Each source file's code, without its comments and the paths that it imports. */
const sources = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
  .filter((path) => /(?<!\.test)\.ts$/.test(path))
  .map((path) => {
    const text = readFileSync(join(root, "src", path), "utf8");
    return { path, code: text.replace(/^\s*(\/\/|\/?\*).*|from "\.[^"]*"/gm, "") };
  });

const filesWith = (pattern: RegExp) =>
  sources.filter(({ code }) => pattern.test(code)).map(({ path }) => path);

/** These are also the names of a rule's refusal, an assumption, a blocker or a state. */
const alsoOtherWords = [
  "attach-limit",
  "claim-lost",
  "no-default-class",
  "not-checked",
  "plugin-removed",
  "rejected",
  "selected-node-gone",
  "waiting",
];

test.each(Object.keys(catalogue).filter((code) => !alsoOtherWords.includes(code)))(
  "the code %s is in no string or pattern outside its definition",
  (code) => {
    const written = new RegExp(`["/(|^]${code}["/)|$]`);
    expect(filesWith(written)).toEqual([`findings/${code}/index.ts`]);
  },
);

test.each([
  ["pads a column", /\.padEnd\(/, "model/columns.ts"],
  ["merges an applied manifest", /(?<!function )mergeApply\(/, "engine/apply.ts"],
  ["opens connections to an API server", /new Endpoint\(/, "io/api/connection.ts"],
  ["reads a kubeconfig's credentials", /new KubeConfig\(/, "io/api/credentials.ts"],
  ["says that a plugin takes no mount options", /no mount options/, "findings/reasons/mounting.ts"],
])("one file %s", (_job, pattern, file) => {
  expect(filesWith(pattern)).toEqual([file]);
});

test("no rule asks whether it runs dry or live", () => {
  const asking = filesWith(/\b(live|simulation)\b\s*[?&|.,})]/);
  expect(asking).toContain("engine/controllers/ports.ts");
  expect(asking.filter((path) => path.startsWith("rules/"))).toEqual([]);
});
