import { symlinkSync, truncateSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { InputError } from "../../model/errors.ts";
import { readPaths, readString } from "./read.ts";

const yaml = (name: string, rest = "") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;
const pulled = "Pulled: registry.example/charts/app:1.2.3\nDigest: sha256:32d95bdf\n";
const object = (name: string) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
const json = (name: string) => JSON.stringify(object(name));
const list = (...items: unknown[]) => ({ apiVersion: "v1", kind: "List", items });
const namesIn = ({ manifests }: ReturnType<typeof readString>) =>
  manifests.map((each) => each.object.metadata.name);
const first = (text: string) => readString(text, "f").manifests[0]?.object;

function errorOf(text: string) {
  try {
    readString(text, "f");
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
  throw new Error("it was read");
}

describe("documents", () => {
  test.each([
    ["a stream", `${yaml("a")}---\n${yaml("b")}`, ["a", "b"], 2],
    ["empty documents", `---\n# Source: x\n---\n${yaml("a")}--- # c\nnull\n---\n{}\n---`, ["a"], 1],
    ["a chart from a registry", `${pulled}---\n${yaml("a")}`, ["a"], 1],
    ["one that then fails to render", pulled, [], 0],
    ["nothing", "# only a comment\n", [], 0],
    ["end marks and directives", `%YAML 1.1\n---\n${yaml("a")}...\n${yaml("b")}`, ["a", "b"], 2],
    ["CRLF", `${yaml("a")}---\n${yaml("b")}`.replaceAll("\n", "\r\n"), ["a", "b"], 2],
    [
      "joined files with a BOM each",
      `${yaml("a")}---\n\uFEFF${yaml("b")}\uFEFF---\n${yaml("c")}`,
      ["a", "b", "c"],
      3,
    ],
    ["dashes in a string", yaml("a", "data:\n  x: |\n    ---\n    y\n"), ["a"], 1],
    ["JSON objects in a row", `${json("a")}${json("b")}\n${json("c")}\n`, ["a", "b", "c"], 3],
    ["JSON among YAML", `${json("a")}\n---\n${yaml("b")}---\n${json("c")}`, ["a", "b", "c"], 3],
    ["JSON that only YAML allows", json("a").replace(/}$/, ", # note\n}"), ["a"], 1],
    ["brackets in JSON strings", JSON.stringify({ ...object("a"), x: '\\"}]\\' }), ["a"], 1],
    ["a List", JSON.stringify(list(object("a"), null, object("b"))), ["a", "b"], 1],
    [
      "objects under the items of any kind",
      JSON.stringify({ ...object("x"), kind: "list", items: [object("a")] }),
      ["a"],
      1,
    ],
    ["nested Lists", JSON.stringify(list(list(object("a")), object("b"))), ["a", "b"], 1],
    ["an empty List", "apiVersion: v1\nkind: List\nitems: []", [], 1],
    ["a List with null items", "apiVersion: v1\nkind: PodList\nitems:", [], 1],
    [
      "a custom kind called List",
      "apiVersion: a.io/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [1]",
      ["a"],
      1,
    ],
    [
      "names of JavaScript's own",
      `${yaml("__proto__")}---\n${yaml("constructor")}`,
      ["__proto__", "constructor"],
      2,
    ],
  ])("reads %s", (_name, text, names, documents) => {
    const input = readString(text, "f");
    expect([namesIn(input), input.documents]).toEqual([names, documents]);
  });

  test("gives the items of a typed list their type", () => {
    const text =
      "apiVersion: storage.k8s.io/v1\nkind: StorageClassList\nitems:\n- metadata: {name: a}";
    expect(first(text)).toEqual({
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name: "a" },
    });
  });

  test("keeps a dump's header", () => {
    const stowage = {
      formatVersion: 1,
      time: "2025-01-01T00:00:00Z",
      serverVersion: "v1.34.0",
      read: [],
      unread: [],
    };
    expect(readString(JSON.stringify({ ...list(), stowage }), "f").dumps).toEqual([stowage]);
  });

  test("names objects that have only a generateName: apart, and the same each time", () => {
    const job = `apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: ${"x".repeat(70)}}\n---\n`;
    const names = namesIn(readString(job.repeat(50), "f"));
    expect(new Set(names).size).toBe(50);
    expect(names[0]).toMatch(/^x{58}[a-z\d]{5}$/);
    expect(namesIn(readString(job.repeat(50), "other"))).toEqual(names);
  });

  test("a key called __proto__ is a key, also when merged", () => {
    const { data } = first(yaml("a", "x: &x {__proto__: {a: 1}}\ndata: {<<: *x}")) ?? {};
    expect(JSON.stringify(data)).toBe('{"__proto__":{"a":1}}');
    expect(Object.getPrototypeOf(data)).toBe(Object.prototype);
  });
});

describe("errors", () => {
  test.each([
    [`${yaml("a")}---\na: 1\n  b: 2\n`, "f:7: invalid YAML: bad indentation of a mapping entry"],
    [
      yaml("a", "data:\n\t- x\n"),
      "f:6: invalid YAML: tab characters must not be used in indentation",
    ],
    [
      yaml("a", 'data: "x\n\n'),
      "f:5: invalid YAML: unexpected end of the stream within a double quoted scalar",
    ],
    [yaml("a", "data: {<<: 1}"), "f:1: invalid YAML: << needs a map, or a list of maps"],
    ['{\n"a": 1\n"b": 2\n}', "f:3: invalid YAML: missed comma between flow collection entries"],
    ['{\n"items": [\n{"a": "b', "f:3: the JSON ends before it is complete"],
    ['{\n"items": [\n', "f:2: the JSON ends before it is complete"],
    [
      `${yaml("a")}---\n# c\nreplicas: 2`,
      "f:7: this is not a Kubernetes object: it has no apiVersion and no kind",
    ],
    ["kind: Pod", "f:1: this is not a Kubernetes object: it has no apiVersion"],
    ["some prose", "f:1: this is not a Kubernetes object: it has no fields"],
    ["NAME   STATUS\ndata   Bound", "f: this is a table, not Kubernetes objects"],
    [
      "NAMESPACE   NAME   STATUS\nshop   data   Bound",
      "f: this is a table, not Kubernetes objects",
    ],
    ["persistentvolumeclaim/data\n", "f: this is a list of names, not Kubernetes objects"],
    [
      "Name:          data\nNamespace:     shop\nAnnotations:   a: yes\n",
      "f: this is the output of kubectl describe, not Kubernetes objects",
    ],
    [
      `NAME: app\nLAST DEPLOYED: Fri Dec 25 18:41:28 2026\nMANIFEST:\n---\n${yaml("a")}`,
      "f: this is Helm's summary of a release, not Kubernetes objects",
    ],
    [`${pulled}kind: Pod`, "f:1: this is not a Kubernetes object: it has no apiVersion"],
    [`[${json("a")}]`, "f:1: this is not a Kubernetes object, but a bare list"],
    ["kind: List\nitems:\n- null\n- 5", "f:4: this is not a Kubernetes object: it has no fields"],
    ["kind: List\nitems: {}", "f:2: items must be a list"],
    ["apiVersion: 1\nkind: Pod", "f:1: apiVersion must be a string"],
    ["apiVersion: v1\nkind: Pod\nmetadata: x", "f:3: metadata must be a map"],
    ["apiVersion: v1\nkind: Pod\nmetadata:\nname: a", "f:3: this object has no metadata.name"],
    [yaml("no"), "f:4: metadata.name must be a string"],
    [yaml("a", "  namespace: 2024"), "f:5: metadata.namespace must be a string"],
    [
      "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
      "f: a kustomization must be built before it can be read",
    ],
  ])("%j: %s", (text, message) => {
    expect(errorOf(text).message).toBe(message);
  });

  test.each([
    "*hunter2",
    "!hunter2!x y",
    "!<hunter2 y",
    "!hunter2{} x",
    "!hunter2%ff x",
    "!!int hunter2",
    "!<hunter2> x",
    "@hunter2",
    "a: hunter2",
    '"hunter2\\q"',
    "[hunter2",
  ])("does not repeat the secret in %s", (value) => {
    const { message, hint } = errorOf(yaml("a", `data:\n  password: ${value}\n`));
    expect(`${message} ${hint}`).not.toContain("hunter");
  });

  const typed = (apiVersion: string, kind: string) =>
    JSON.stringify({ ...object("a"), apiVersion, kind });

  test.each([
    [typed("v1", "PersistantVolumeClaim"), "did you mean PersistentVolumeClaim?"],
    [typed("v1", "PVC"), "did you mean PersistentVolumeClaim?"],
    [typed("apps/v1", "Statefulset"), "did you mean StatefulSet?"],
    [typed("storage.k8.io/v1", "StorageClass"), "did you mean storage.k8s.io/v1?"],
    [`\`\`\`yaml\n${yaml("a")}\`\`\``, "line 1 has a Markdown fence"],
    [yaml("a").replace("kind: ", "kind:\u00a0"), "line 2 has a no-break or wide space"],
    ['{\n"a": 1,\n// note\n"b": 2}', "line 3 has a // comment"],
  ])("%j gets the hint %s", (text, hint) => {
    expect(errorOf(text).hint).toContain(hint);
  });

  test.each([
    ["v1", "Role"],
    ["v1", "PodTemplate"],
    ["apps.kruise.io/v1beta1", "StatefulSet"],
    ["events.k8s.io/v1", "Event"],
    ["example.com/v1", "StorageClasses"],
  ])("%s %s is not a typo", (apiVersion, kind) => {
    expect(first(typed(apiVersion, kind))).toMatchObject({ apiVersion, kind });
  });

  test("no damage to a text gives anything but an InputError", () => {
    const sound = [
      yaml("a", "x: &x {a: [1, 'b'], \"c\": ~}\ndata:\n  <<: *x\n  y: |\n    z\n---\n"),
      JSON.stringify(list(object("a"), list(object("b"))), null, 1),
    ];
    const piece = fc.constantFrom(..."{}[]\"'\\:,-#&*!|>%?\n\t ", "---\n", "{{", "<<", "null", "");
    const edits = fc.array(fc.tuple(fc.nat(200), fc.nat(3), piece), { maxLength: 4 });
    const survives = fc.property(fc.constantFrom(...sound), edits, (start, changes) => {
      const text = changes.reduce(
        (now, [at, cut, add]) => now.slice(0, at) + add + now.slice(at + cut),
        start,
      );
      try {
        for (const { source } of readString(text, "f").manifests) {
          expect(source?.locate("x.a[1]").line).toBeLessThanOrEqual(text.split("\n").length);
        }
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      }
    });
    fc.assert(survives, { seed: 1, numRuns: 5000 });
  });
});

describe("limits", () => {
  const doubling = (make: (below: string) => string) =>
    Array.from({ length: 40 }, (_, at) => `a${at + 1}: &a${at + 1} ${make(`*a${at}`)}\n`).join("");
  const chain = Array.from({ length: 300 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}]\n`).join(
    "",
  );

  test.each([
    ["deep JSON", `{"a":${"[".repeat(1e6)}`, "nested more than 200"],
    ["deep YAML", "[".repeat(1e6), "nested more than 200"],
    ["deep YAML lists", "- ".repeat(1e6), "nested more than 200"],
    ["an error before a line of dashes", `a: b: c\n${"- ".repeat(5e6)}`, "invalid YAML"],
    ["depth made of aliases", `a0: &a0 x\n${chain}`, "nested more than 200"],
    ["a cycle", "a: &a [*a]", "nested more than 200"],
    [
      "an alias bomb",
      `a0: &a0 x\n${doubling((below) => `[${below}, ${below}]`)}`,
      "aliases expand",
    ],
    [
      "a merge bomb",
      `a: &a {${Array.from({ length: 1e3 }, (_, at) => `k${at}`).join()}}\nb: [${"{<<: *a},".repeat(1e4)}]`,
      "aliases expand",
    ],
    [
      "a long string many times",
      `a: &a ${"x".repeat(1e5)}\nb: [${"*a,".repeat(1e4)}]`,
      "aliases expand",
    ],
    [
      "a bomb spread over documents",
      yaml("a", `a: &a ${"x".repeat(1e3)}\nb: [${"*a,".repeat(1e3)}]\n---\n`).repeat(100),
      "aliases expand",
    ],
  ])("refuses %s", (_name, text, cause) => {
    expect(errorOf(text).message).toContain(cause);
  });

  test("allows a large file that uses many anchors", () => {
    const items = Array.from({ length: 6000 }, (_, at) => `- <<: *x\n  metadata: {name: n${at}}\n`);
    const text = `kind: List\nx: &x {apiVersion: v1, kind: ConfigMap, data: {a: b}}\nitems:\n${items.join("")}`;
    const { manifests } = readString(text, "f");
    expect(manifests[5999]?.object).toEqual({ ...object("n5999"), data: { a: "b" } });
  });
});

describe("templates", () => {
  const claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: a}\nspec:\n";
  const alerts = "data:\n  rules: |\n    {{ range .Alerts }}\n    name: {{ .Values.x }}\n";

  test.each([
    ["a condition", `{{- if .Values.on }}\n${yaml("a")}{{- end }}`, 1],
    ["a value", yaml("{{ .Release.Name }}"), 4],
    ["a value with more after it", yaml('{{ include "x" . }}-data'), 4],
    ["an include", yaml("a", '  labels:\n    {{- include "x" . | nindent 4 }}\n'), 6],
    ["the end of a name", yaml("data-{{ .Release.Name }}"), 4],
    ["quotes within quotes", yaml("a", 'x: "{{ .Values.a | default "b" }}"'), 5],
    ["a quoted size", `${claim}  resources: {requests: {storage: "{{ .Values.size }}"}}`, 5],
    ["a value after a string that has one", yaml("a", `${alerts}  b: {{ .b }}\n`), 9],
  ])("sees a template in %s", (_name, text, line) => {
    const error = errorOf(text);
    expect(error.message).toBe(`f:${line}: this is an unrendered template, not a manifest`);
    expect(error.hint).toContain("helm template");
  });

  test("leaves templates in strings alone", () => {
    const annotated = claim.replace(
      "{name: a}",
      "{name: b, annotations: {storage: '{{ .Values.x }}'}}",
    );
    const text = `${yaml("a", `${alerts}  storage: "{{ .Values.x }}"\n`)}---\n${annotated}`;
    expect(namesIn(readString(text, "f"))).toEqual(["a", "b"]);
  });

  test("does not blame them for a syntax error beside them", () => {
    expect(errorOf(yaml("a", `${alerts}  b: c: d\n`)).message).toMatch(/^f:9: invalid YAML/);
  });
});

describe("paths", () => {
  const utf16 = Buffer.from(`\uFEFF${yaml("é")}`.replaceAll("\n", "\r\n"), "utf16le");

  test.each([
    ["UTF-8 with a BOM", `\uFEFF${json("é")}`],
    ["UTF-16 from PowerShell", utf16],
    ["UTF-16, big-endian", Buffer.from(utf16).swap16()],
  ])("reads %s", async (_name, content) => {
    expect(namesIn(await readPaths([join(folderWith({ f: content }), "f")]))).toEqual(["é"]);
  });

  test("walks a folder in kubectl's order, and skips what is not a manifest", async () => {
    const folder = folderWith({
      "b.yml": yaml("b"),
      "a-b.json": json("a-b"),
      "a/[z].yaml": yaml("a-z"),
      "Z.YAML": yaml("z"),
      "flux/kustomization.yaml":
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux}",
      "empty.yaml": "---\n# kind of empty\n",
      "README.md": yaml("readme"),
      ".git/x.yaml": yaml("git"),
      "app/node_modules/x/x.yaml": yaml("module"),
      "kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster",
      "patch.yaml": "- {op: remove, path: /kind}",
      "tsconfig.json": '{ // comment\n "a": 1 }',
      "values.yaml": "kind: Deployment\nreplicas: 2",
    });
    symlinkSync(join(folderWith({ x: yaml("linked") }), "x"), join(folder, "link.yaml"));
    symlinkSync(folder, join(folder, "loop"));
    const input = await readPaths([folder]);
    expect(namesIn(input)).toEqual(["z", "a-z", "a-b", "b", "flux", "linked"]);
    expect(input.skipped.map((file) => relative(folder, file))).toEqual([
      "kind.yaml",
      "patch.yaml",
      "tsconfig.json",
      "values.yaml",
    ]);
  });

  test.each([
    [
      { "Chart.yaml": "", "A/Chart.yaml": "" },
      "",
      "Chart.yaml: a Helm chart",
      "helm template RELEASE DIR |",
    ],
    [
      { "my app/kustomization.yml": "resources: []" },
      "",
      "kustomization.yml: a kustomization",
      "kubectl kustomize 'DIR/my app' |",
    ],
    [
      { "kustomization.yaml": "resources: []" },
      "kustomization.yaml",
      "must be built",
      "kubectl kustomize DIR |",
    ],
    [
      { "a.yaml": "kind: Pod\nmetadata: {name: a}" },
      "",
      "a.yaml:1: this is not a Kubernetes object",
      "",
    ],
    [{ "a.yaml": "apiVersion: v1\nkind: Pod\nmetdata: {}" }, "", "no metadata.name", ""],
    [{ "a.yaml": "apiVersion: v1\n kind: Pod" }, "", "a.yaml:2: invalid YAML", ""],
    [{ "values.yaml": "replicas: 2" }, "values.yaml", "not a Kubernetes object", ""],
    [{ "a.gz": gzipSync(yaml("a")) }, "a.gz", "NUL bytes", "unpack it"],
    [{}, "gone.yaml", "gone.yaml: no such file or directory", ""],
  ])("refuses %j", async (files, path, message, hint) => {
    const folder = folderWith(files);
    const error = await readPaths([join(folder, path)]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
    expect(error.hint ?? "").toContain(hint.replace("DIR", folder));
  });

  test("refuses a folder with a broken link, rather than leave an object out", async () => {
    const folder = folderWith();
    symlinkSync("gone", join(folder, "a.yaml"));
    await expect(readPaths([folder])).rejects.toThrow("a.yaml: no such file or directory");
  });

  test("refuses a file over 500 MiB", async () => {
    const file = join(folderWith({ f: "" }), "f");
    truncateSync(file, 500 * 2 ** 20 + 1);
    await expect(readPaths([file])).rejects.toThrow("larger than 500 MiB");
  });
});

test("a URL is refused, with the command that pipes it in", async () => {
  await expect(readPaths(["https://example.invalid/a.yaml?b&c"])).rejects.toMatchObject({
    hint: "curl -fsSL 'https://example.invalid/a.yaml?b&c' | stowage plan -",
  });
});
