import fc from "fast-check";
import { expect, test } from "vitest";
import { parseDocument, stringify, visit } from "yaml";
import { documentsOf } from "../../../io/manifests/documents.ts";
import { TextFile } from "../../../io/manifests/locate.ts";
import { commentsIn } from "./lines.ts";
import { editFile } from "./edit-file.ts";

const valuesIn = (text) => documentsOf(new TextFile("f", text)).map(({ value }) => value);

function edited(text, change, added = []) {
  const file = new TextFile("f", text);
  const editOf = (document) => ({ document, after: change(document.value), added });
  return editFile(file, documentsOf(file).map(editOf));
}

test.each([
  [
    "keeps quotes",
    `a: 'x' # c\nb: "x"\nc: x\n`,
    { a: "it's", b: "y", c: "yes" },
    `a: 'it''s' # c\nb: "y"\nc: "yes"\n`,
  ],
  [
    "keeps what only looks like another type",
    "a: 0644\nb: on\nc: x\n",
    { a: 420, b: true, c: "y1" },
    "a: 0644\nb: on\nc: y1\n",
  ],
  [
    "gives a line to the key that takes its value",
    "old:  # c\n  id: x # d\n",
    { next: { handle: "x" } },
    "next:  # c\n  handle: x # d\n",
  ],
  [
    "leaves a removed line's comments",
    "a: 1\n# c\nb: 2 # d\ne: 3\n",
    { a: 1, e: 3 },
    "a: 1\n# c\n# d\ne: 3\n",
  ],
  ["removes the first key of an item", "l:\n- a: 1\n  b: 2\n", { l: [{ b: 2 }] }, "l:\n- b: 2\n"],
  [
    "adds after the last line's comment",
    "a:\n  b: 1 # c\n# end\n",
    { a: { b: 1, d: 2 }, e: 3 },
    "a:\n  b: 1 # c\n  d: 2\ne: 3\n# end\n",
  ],
  ["adds at an end with no line break", "a: 1", { a: 1, b: 2 }, "a: 1\nb: 2"],
  ["keeps CRLF", "a: 1\r\nb: 2\r\n", { a: 1, c: { d: [1] } }, "a: 1\r\nc:\r\n  d:\r\n  - 1\r\n"],
  ["fills a null", "a: # c\nb: 1\n", { a: { x: 1 }, b: 1 }, "a:\n  x: 1 # c\nb: 1\n"],
  ["replaces a block scalar", "a: |\n  x\n  # text\nb: 1\n", { b: 1 }, "b: 1\n"],
  ["removes every copy of a repeated key", "a: 1\nb: 2\na: 3\n", { b: 2 }, "b: 2\n"],
  [
    "edits between braces",
    "a: { b: 1, c: 2 }\n",
    { a: { c: 2, d: "x,y" } },
    'a: { c: 2, d: "x,y" }\n',
  ],
  [
    "keeps an alias that still holds",
    "a: &x {k: p}\nb: *x\n",
    { a: { k: "q" }, b: { k: "q" } },
    "a: &x {k: q}\nb: *x\n",
  ],
  [
    "spells out an alias whose anchor changes",
    "a: &x {k: p}\nb: *x\n",
    { a: { k: "q" }, b: { k: "p" } },
    "a: &x {k: q}\nb:\n  k: p\n",
  ],
  ["spells out an alias whose anchor goes", "a: &x p\nb: *x\n", { b: "p" }, "b: p\n"],
  [
    "overrides a merged key",
    "a: &x {k: p}\nb:\n  <<: *x\n",
    { a: { k: "p" }, b: { k: "q" } },
    "a: &x {k: p}\nb:\n  <<: *x\n  k: q\n",
  ],
  [
    "drops a merge that would override",
    "a: &x {k: p}\nb:\n  k: o\n  <<: *x\n",
    { a: { k: "p" }, b: { k: "q" } },
    "a: &x {k: p}\nb:\n  k: q\n",
  ],
  [
    "drops a merge that brings too much",
    "a: &x {k: p, m: 1}\nb:\n  <<: *x\n",
    { a: { k: "p", m: 1 }, b: { m: 1 } },
    "a: &x {k: p, m: 1}\nb:\n  m: 1\n",
  ],
  [
    "keeps JSON on one line",
    '{"a":1,"b":{"c":2}}',
    { a: 1, b: { d: [3] } },
    '{"a":1,"b":{"d":[3]}}',
  ],
  [
    "keeps JSON's tabs",
    '{\n\t"a": 1\n}\n',
    { a: 1, b: { c: 2 } },
    '{\n\t"a": 1,\n\t"b": {\n\t\t"c": 2\n\t}\n}\n',
  ],
])("%s", (_name, text, after, expected) => {
  expect(edited(text, () => after)).toBe(expected);
});

test.each([
  ["empty documents", "---\n# only a comment\n---\n{}\n---\na: x\n...\n---\n~\n"],
  ["JSON objects in a row", '{"b": 1}\n{"a": "x"}{"c": 2}'],
  ["JSON among YAML", '{"b": 1}\n---\na: x\n---\n{"a": "x"}\n'],
  ["JSON objects in a row after YAML", 'b: 1\n---\n{"a": "x"}\n{"a": "x"}\n'],
  ["a directive", "%YAML 1.2\n---\na: x\n"],
  ["content after the dashes", "--- {a: x}\n--- # c\na: x\n"],
  ["a byte order mark between joined files", "a: x\n\uFEFF---\na: x\n"],
])("finds the documents among %s", (_name, text) => {
  const change = (value) => (value.a ? { a: "z" } : value);
  expect(edited(text, change)).toBe(text.replace(/(a"?: "?)x/g, "$1z"));
});

test("refuses a layout that it cannot edit safely", () => {
  const text = "a: x\nb:\n  c: [\n1]\n";
  expect(() => edited(text, (value) => ({ ...value, a: "z" }))).toThrow(
    /^f:\d: .*cannot be edited safely/,
  );
});

const key = fc.constantFrom("a", "b", "c", "d.e/f", "k k");
const scalar = fc.oneof(
  fc.constantFrom("x", "y z", "", "yes", "1", "a: b", "#c", "l\nm\n", "[", null, true),
  fc.nat(9),
);
const { map } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, tie("map"), fc.array(tie("value"), { maxLength: 3 })),
  map: fc.dictionary(key, tie("value"), { maxKeys: 4, noNullPrototype: true }),
}));
const document = map.map((fields) => ({ top: 1, ...fields }));

function withComments(value, options) {
  const parsed = parseDocument(stringify(value, { version: "1.1", ...options }), {
    version: "1.1",
  });
  let count = 0;
  visit(parsed, {
    Pair(_key, pair) {
      if (++count % 2) pair.key.commentBefore = ` before ${count}`;
      else if (typeof pair.value?.value === "number") pair.value.comment = ` after ${count}`;
    },
  });
  return parsed.toString(options);
}

const writers = [
  (value) => JSON.stringify(value),
  (value) => JSON.stringify(value, null, 4).replaceAll("\n", "\r\n"),
  (value) => withComments(value, {}),
  (value) => withComments(value, { indentSeq: false }).replaceAll("\n", "\r\n"),
  (value) => withComments(value, { indent: 4 }),
  (value) => withComments(value, { collectionStyle: "flow" }),
];

test("any document can be made to hold any other, and loses no comment", () => {
  fc.assert(
    fc.property(
      document,
      document,
      map,
      fc.constantFrom(...writers),
      (before, after, shared, write) => {
        // One object in two places is written as an anchor and an alias.
        const text = write({ first: shared, ...before, last: shared });
        const wanted = { ...after, last: shared };
        const result = edited(text, () => wanted);
        expect(valuesIn(result)).toEqual([wanted]);
        expect(commentsIn(result).sort()).toEqual(commentsIn(text).sort());
      },
    ),
    { seed: 4, numRuns: 300 },
  );
});

test("a List's items are edited one at a time just as any other list's are", () => {
  const item = fc.tuple(map, fc.option(map, { freq: 2 }), fc.boolean());
  fc.assert(
    fc.property(
      fc.array(item, { minLength: 3, maxLength: 6 }),
      map,
      fc.constantFrom(...writers),
      (items, shared, write) => {
        const written = items.map(([fields, , shares]) =>
          shares ? { ...fields, shared } : fields,
        );
        const under = (key) =>
          edited(write({ top: 1, [key]: written, end: 1 }), (before) => ({
            ...before,
            [key]: [...before[key].map((each, at) => items[at][1] ?? each), { added: 1 }],
          }));
        expect(under("items")).toBe(under("other").replace("other", "items"));
      },
    ),
    { seed: 5, numRuns: 80 },
  );
});

test.each([
  ["a bracket in single quotes", "items: [{a: '}'}, {a: x}, {a: ']'}, {a: x}]\n"],
  ["a quote in single quotes", `items: [{b: '"'}, {a: x}, {b: '"}, {'}, {a: x}]\n`],
  ["a map after a merge key", "items:\n- b: &k 1\n- <<: {c: *k}\n  a: x\n- a: x\n"],
  ["an anchor between brackets", "items: [{b: 1}, &k {a: x},\n  *k, {b: 1},]\n"],
  ["empty items and kept line breaks", "items:\n- b: |+\n    t\n\n# c\n-\n- a: x\n\n- b:\nc: 1\n"],
  ["a repeated key", "items:\n- 1\n- 2\n- 3\nitems:\n- b: 1\n- a: x\n- b: 1\n"],
])("edits the items of a List with %s", (_name, text) => {
  const changed = (item) => (item?.a === "x" ? { ...item, a: "z" } : item);
  const result = edited(text, (list) => ({ ...list, items: list.items.map(changed) }));
  expect(result).toBe(text.replaceAll("a: x", "a: z"));
});

test("names the line of an item that cannot be edited", () => {
  const text = "items:\n- a: 1\n- a: 2\n- a: [\n1]\n- a: 4\n";
  expect(() => edited(text, () => ({ items: [1, 2, 3, 4] }))).toThrow(/^f:5: .*cannot be edited/);
});
