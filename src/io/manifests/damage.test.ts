import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { readPaths, readString } from "./read.ts";

const object = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
const list = (name) =>
  `apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: "${name}"\n    labels: {a: b}\nkind: List\nmetadata:\n  resourceVersion: ""\n`;
const item = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a", uid: null } };
const json = JSON.stringify({ apiVersion: "v1", items: [item], kind: "List", n: 1.5 }, null, 4);
const warning = "Warning: v1 Endpoints is deprecated in v1.33+\n";
const forbidden = 'Error from server (Forbidden): nodes is forbidden: User "hunter2" cannot list\n';
const read = (text) => () => readString(text, "f");

test.each([
  ["two Lists", list("a") + list("b"), /^f:11: .*"apiVersion" is repeated, so the List/],
  ["two objects", object("a") + object("b"), /^f:5: .*repeated, so the object/],
  ["two objects with CRLF", (object("a") + object("b")).replaceAll("\n", "\r\n"), /^f:5: /],
  ["two objects with CR", (object("a") + object("b")).replaceAll("\n", "\r"), /^f:5: /],
  ["two objects with one type", `${object("a")}spec: {}\nmetadata: {name: b}\nspec: {}`, /^f:6: /],
  ["an object and a List", `${object("a")}kind: List\nitems: []`, /^f:5: .*repeated/],
  ["two indented objects", (object("a") + object("b")).replace(/^/gm, "  "), /^f:5: /],
  ["items twice in JSON", json.replace('"n": 1.5', '"items": []'), /^f:14: .*"items" is repeated/],
  ["a List and an object", list("a") + object("b"), /^f:11: .*repeated/],
  [
    "an item with no dash",
    list("a").replace("kind: List", "  metadata: {name: b}\nkind: List"),
    /^f:8: .*"metadata" twice/,
  ],
  ["a warning before a List", warning + list("a"), /^f:1: .*"Warning: …"\) is a warning/],
  ["a warning before JSON", warning + json, /^f:1: .*is a warning/],
  ["a warning after JSON", `${json}\n${warning}`, /^f:16: .*is a warning/],
  ["a warning alone", `${object("a")}---\n${warning}`, /^f:6: .*is a warning/],
  ["a log line", `E0102 15:04:05.1 7 memcache.go:265] no: list\n${list("a")}`, /^f:1: .*warning/],
  ["an error after a List", list("a") + forbidden, /^f:11: .*Error from server.*may be missing/],
  ["an error after JSON", `${json}\n${forbidden}`, /^f:16: .*may be missing/],
  ["an error that parses", `${list("a")}Error from server (NotFound): no\n`, /^f:11: .*missing/],
  ["no resources", "No resources found in shop namespace.\n", /^f:1: .*may be missing/],
  ["one page", list("a").replace('resourceVersion: ""', "continue: x"), /^f:10: .*one page/],
  ["misspelt items", list("a").replace("items", "Items"), /^f:2: .*under "items"/],
])("refuses %s", (_name, text, message) => {
  expect(read(text)).toThrow(message);
  expect(read(text)).not.toThrow(/hunter2/);
});

test.each([
  [
    "YAML",
    list("a"),
    "apiVersion: v1\nitems:".length,
    list("a").indexOf("kind: List") + 9,
    /cut short/,
  ],
  ["JSON", json, json.indexOf('"') + 1, json.length - 1, /ends before it is complete/],
])("a %s List that is cut anywhere says so", (_name, text, min, max, message) => {
  fc.assert(
    fc.property(fc.integer({ min, max }), (length) => {
      expect(read(text.slice(0, length))).toThrow(message);
    }),
    { seed: 1, numRuns: 400 },
  );
});

test.each([
  ["one repeated key", `${object("a")}data: {}\ndata: {}\nkind: ConfigMap\n`],
  ["a warning in a string", `${object("a")}data:\n  x: |\n    ${warning}    kind: a\n`],
  [
    "a named List of a modelled kind",
    list("a").replace("List\nmetadata:", "PodList\nmetadata:\n  name: x"),
  ],
])("reads %s", (_name, text) => {
  expect(read(text)().manifests.map(({ object }) => object.metadata.name)).toEqual(["a"]);
});

test("lists what a folder holds and does not give", async () => {
  const folder = folderWith({
    ".a.yaml": object("a"),
    "._a.yaml": "\0",
    ".deploy/a.yaml": object("a"),
    ".git/HEAD": "",
    "..data/a.yaml": object("a"),
    ".venv/a.yaml": object("a"),
    ".stowage.yaml": object("a"),
    LICENSE: "Free",
    Makefile: "all:\n\tkubectl get pvc -o jsonpath={.apiVersion}",
    ".yamllint.yaml": "rules: {}",
    "README.md": object("a"),
    "a.yaml.j2": object("a"),
    "chart.tgz": "\0",
    claim: object("a"),
    "claim.yaml.off": Buffer.from(`\ufeff${object("a")}`, "utf16le"),
    "disks.tf": 'resource "kubernetes_persistent_volume_claim" "a" {}',
    "dns.tf": 'resource "dns_record" "a" {}',
    "logo.png": "\0",
    "pod.log": object("a"),
    program: `\0\n${object("a")}`,
    "empty.yaml": "",
    "in/a.yaml": object("a"),
    "values.yaml": "error: page\nkind: b",
  });
  symlinkSync(folderWith({ "b.yaml": object("b") }), join(folder, "outside"));
  symlinkSync(join(folder, "in"), join(folder, "inside"));
  symlinkSync(join(folder, "claim"), join(folder, "linked"));
  symlinkSync("loop", join(folder, "loop"));

  const { unread } = await readPaths([folder]);

  expect(unread.map(({ file, why }) => `${relative(folder, file)} ${why}`)).toEqual([
    ".a.yaml is hidden",
    ".deploy/a.yaml is in a hidden folder",
    "a.yaml.j2 is a template",
    "chart.tgz is an archive",
    "claim is no .yaml, .yml or .json file",
    "claim.yaml.off is no .yaml, .yml or .json file",
    "disks.tf is no .yaml, .yml or .json file",
    "empty.yaml is empty",
    "linked is no .yaml, .yml or .json file",
    "outside is a link to a folder",
    "values.yaml holds no object with an apiVersion and a kind",
  ]);
});

test("does not wait for a pipe in a folder, nor read a device", async () => {
  const folder = folderWith({ "a.yaml": object("a") });
  execFileSync("mkfifo", [join(folder, "pipe.yaml"), join(folder, "socket")]);
  symlinkSync("/dev/zero", join(folder, "zero.yaml"));
  const { manifests, unread } = await readPaths([folder]);
  expect(manifests).toHaveLength(1);
  expect(unread.map(({ file }) => relative(folder, file))).toEqual(["pipe.yaml", "zero.yaml"]);
});
