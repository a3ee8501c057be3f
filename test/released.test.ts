// What programs written against the release at 2781ee2 rely on. The lists were read from its build.
import { expect, test } from "vitest";
import explainSchema from "../schemas/explain.schema.json" with { type: "json" };
import planSchema from "../schemas/plan.schema.json" with { type: "json" };
import { codeList } from "../src/commands/explain/manual.ts";
import { createProgram } from "../src/commands/program.ts";
import * as index from "../src/index.ts";
import * as translate from "../src/model/in-tree/index.ts";
import * as node from "../src/node/index.ts";
import * as testing from "../src/testing/index.ts";
import released from "./data/surface-2781ee2.json" with { type: "json" };

const entryPoints = { index, translate, node, testing };

test.each(Object.entries(released.exports))("%s keeps its exports and methods", (name, exports) => {
  const missing = exports.filter((path) => {
    const [exported, method] = path.split(".");
    const value = entryPoints[name][exported];
    return (method ? value?.prototype[method] : value) === undefined;
  });
  expect(missing).toEqual([]);
});

/** `flag` is `--name`, `--name VALUE` if it takes any value, or `--name choice`. */
function accepts(command, flag: string): boolean {
  const [name, value] = flag.split(" ");
  const option = command.options.find(({ short, long }) => name === short || name === long);
  if (!option || option.required !== (value !== undefined)) return false;
  return option.argChoices?.includes(value) ?? true;
}

test.each(Object.entries(released.commands))("`%s` keeps its flags", (path, flags) => {
  let command = createProgram("stowage");
  for (const word of path.split(" ").slice(1))
    command = command.commands.find((each) => each.name() === word)!;
  expect(command).toBeDefined();
  expect(flags.filter((flag) => !accepts(command, flag))).toEqual([]);
});

test("`explain` lists the released codes first, in their order and with their severities", () => {
  const { codes } = codeList() as any;
  const listed = codes.map(({ code, severity }) => `${code} ${severity}`);
  expect(listed.slice(0, released.codes.length)).toEqual(released.codes);
});

/** All that a schema promises, one fact a string. */
function* factsOf(root, schema, path = "") {
  if (schema.$ref) {
    const [file, pointer] = schema.$ref.split("#");
    const document = file ? planSchema : root;
    const target = pointer
      .split("/")
      .slice(1)
      .reduce((part, key) => part[key], document);
    return yield* factsOf(document, target, path);
  }
  for (const value of schema.enum ?? ("const" in schema ? [schema.const] : []))
    yield `${path} = ${value}`;
  if (schema.type) yield `${path}: ${schema.type}`;
  for (const name of schema.required ?? []) yield `${path}.${name} is required`;
  for (const [name, field] of Object.entries(schema.properties ?? {}))
    yield* factsOf(root, field, `${path}.${name}`);
  if (schema.items) yield* factsOf(root, schema.items, `${path}[]`);
}

test.each([
  ["plan", planSchema],
  ["explain", explainSchema],
])("the JSON of %s keeps its fields and values", (name, schema) => {
  const facts = new Set(factsOf(schema, schema));
  expect(released.fields[name].filter((fact) => !facts.has(fact))).toEqual([]);
});
