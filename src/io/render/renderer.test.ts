// What needs no real Helm or kustomize. test/system/render.test.ts has the rest.
import { chmodSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { claimChart, under } from "../../../test/chart-server.ts";
import { folderWith } from "../../../test/cli/run.ts";
import { mayVary, steady } from "./helm/random.ts";
import { remoteBaseOf } from "./kustomize/remote.ts";
import { memoryTree } from "./memory-tree.ts";
import { createRenderer } from "./renderer.ts";

function renderer(options = {}) {
  const created = createRenderer({ offline: true, env: { PATH: "" }, ...options });
  onTestFinished(() => created.close());
  return created;
}

const release = (files) => ({
  chart: { kind: "tree", tree: memoryTree(files), path: "chart" },
  releaseName: "app",
  namespace: "shop",
});
const chart = under("chart", claimChart("db"));
const dependingOn = (repository) => ({
  ...chart,
  "chart/Chart.yaml": `${chart["chart/Chart.yaml"]}dependencies: [{ name: common, version: 1.0.0, repository: "${repository}" }]`,
});

test("a missing program gets a message that says what to install", async () => {
  expect((await renderer().chart(release(chart))).failure).toMatchObject({
    kind: "missing-program",
    fix: expect.stringContaining("install Helm"),
  });
  const request = { tree: memoryTree({ "kustomization.yaml": "resources: []" }), path: "." };
  expect((await renderer().kustomize(request)).failure.fix).toContain(
    "install kustomize or kubectl",
  );
});

test.each([
  ["runs too long", "while :; do :; done", { renderMs: 300 }, "helm ran for more than 0.3 seconds"],
  ["writes too much", "printf %2000000s a", { sizeBytes: 2 ** 20 }, "helm wrote more than 1 MiB"],
])("a program that %s is stopped", async (_, script, limits, reason) => {
  const folder = folderWith({ helm: `#!/bin/sh\n[ $1 = version ] && exit\n${script}\n` });
  chmodSync(join(folder, "helm"), 0o755);
  const { failure } = await renderer({ env: { PATH: folder }, limits }).chart(release(chart));
  expect(failure).toEqual({ kind: "refused", reason });
});

test.runIf(availableParallelism() > 1)("renders run side by side", async () => {
  // Each run ends only once the other has started.
  const script =
    '[ $1 = version ] && exit\n: >"$0$2"\nuntil [ -e "$0--namespace=a" -a -e "$0--namespace=b" ]; do :; done';
  const folder = folderWith({ helm: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, "helm"), 0o755);
  const both = renderer({ env: { PATH: folder } });
  const renders = ["a", "b"].map((namespace) => both.chart({ ...release(chart), namespace }));
  expect(await Promise.all(renders)).toEqual([{ value: [] }, { value: [] }]);
});

// With no program on PATH, any other failure than `missing-program` comes before one would run.
describe("before any program runs", () => {
  const outside = "leads outside the repository";
  const plugin = "runs no plugin";
  const offline = "--offline forbids";
  const url = "http://127.0.0.1:0";

  test.each([
    ["resources: [../../claim.yaml]", outside],
    ["resources: [/claim.yaml]", outside],
    ["resources: [link]", outside],
    ["components: [link/x]", outside],
    ["Reſources: [link]", outside],
    ["patches: [{ PATH: link }]", outside],
    ["patches: [link]", outside],
    ["patchesStrategicMerge: [link]", outside],
    ["patchesJson6902: [{ path: link }]", outside],
    ["replacements: [{ path: link }]", outside],
    ["openapi: { path: link }", outside],
    ["crds: [link]", outside],
    ["configurations: [link]", outside],
    ["configMapGenerator: [{ name: a, files: [key=link] }]", outside],
    ["secretGenerator: [{ name: a, envs: [link] }]", outside],
    ["helmCharts: [{ name: a, valuesFile: link }]", outside],
    ["{ helmGlobals: { chartHome: /charts }, helmCharts: [{ name: a }] }", outside],
    ['transformers: ["{ apiVersion: builtin, kind: PatchTransformer, path: link }"]', outside],
    ["generators: [exec.yaml]", plugin],
    ["transformers: [plugins]", plugin],
    ['generators: ["{ apiVersion: builtin, kind: HelmChartInflationGenerator }"]', plugin],
    [`resources: ["${url}/team/base//app?ref=v1"]`, offline],
    [`resources: ["${url}/claim.yaml"]`, offline],
    [`patches: [{ path: "${url}/patch.yaml" }]`, offline],
    [`openapi: { path: "${url}/schema.json" }`, offline],
    [`helmCharts: [{ name: a, repo: "${url}" }]`, offline],
    ['resources: ["file:///repository//app"]', "file://"],
    ["resources: [.]", "a kustomization that includes it"],
    ["kind: Kustomization", "is empty"],
    ["newField: link", "unknown field"],
  ])("the kustomization %s fails", async (text, reason) => {
    const tree = memoryTree({
      "app/kustomization.yaml": text,
      "app/link": { link: "../../outside" },
      "app/exec.yaml": "{ apiVersion: viaduct.ai/v1, kind: ksops }",
      "app/plugins/kustomization.yaml": "resources: [../exec.yaml]",
    });
    expect((await renderer().kustomize({ tree, path: "app" })).failure.reason).toContain(reason);
  });

  test.each([
    ["a link", { ...chart, "chart/files/key": { link: "/key" } }, outside],
    ["a linked subchart", { ...chart, "chart/charts/common": { link: "../../.." } }, outside],
    ["a file:// dependency", dependingOn("file://../../common"), outside],
    ["an absolute file:// dependency", dependingOn("file:///common"), outside],
    ["a remote dependency", dependingOn(url), offline],
    [
      "too many files",
      {
        ...chart,
        ...Object.fromEntries(Array.from({ length: 20_001 }, (_, at) => [`chart/${at}`, ""])),
      },
      "more than 20000 files",
    ],
    ["itself as a dependency", dependingOn("file://."), "loop"],
    ["a loop of links", { ...chart, "chart/a": { link: "." }, "chart/b": { link: "." } }, "loop"],
  ])("a chart with %s fails", async (_, files, reason) => {
    expect((await renderer().chart(release(files))).failure.reason).toContain(reason);
  });
});

describe("the hash of the inputs changes with what a render reads, and with nothing else", () => {
  const files = {
    "app/kustomization.yaml":
      "{ resources: [../base, ../missing], patches: [{ path: ../patch.yaml }] }",
    "app/README.md": "",
    "base/kustomization.yaml": "helmCharts: [{ name: chart }]\nhelmGlobals: { chartHome: .. }",
    "patch.yaml": "",
    "unused.yaml": "",
    ...dependingOn("file://../common"),
    ...under("common", claimChart("common")),
  };
  const hashOf = async (more) =>
    (await renderer().kustomizeInputs({ tree: memoryTree({ ...files, ...more }), path: "app" }))
      .hash;

  test.each([
    ["patch.yaml", true],
    ["missing/kustomization.yaml", true],
    ["chart/values.yaml", true],
    ["common/values.yaml", true],
    ["unused.yaml", false],
  ])("%s: %s", async (path, changes) => {
    expect((await hashOf({ [path]: "resources: []" })) !== (await hashOf({}))).toBe(changes);
  });
});

test.each([
  ["github.com/a/b/c/d?ref=v1", { url: "https://github.com/a/b", path: "c/d", ref: "v1" }],
  [
    "https://h.test/a/b/c//d?version=v1&timeout=9",
    { url: "https://h.test/a/b/c", path: "d", ref: "v1" },
  ],
  ["git@h.test:a/b.git/c", { url: "git@h.test:a/b.git", path: "c" }],
  ["git::https://h.test/a/_git/b/c", { url: "https://h.test/a/_git/b", path: "c" }],
  ["ssh://git@h.test:22/a/b", { url: "ssh://git@h.test:22/a/b", path: "." }],
])("the remote base %s", (reference, base) => {
  expect(remoteBaseOf(reference)).toEqual(base);
});

test.each([
  ["{{ randAlphaNum 8 | b64enc }}", true],
  ['{{ dateInZone "2006" (now) "UTC" }}', true],
  ["# for now\n{{ .Values.now }} {{ $now }}", false],
  ['{{ fail "not now" }} {{/* uuidv4 */}}', false],
])("%j may vary: %s", (template, expected) => {
  expect(mayVary(template)).toBe(expected);
});

test("what differs between two renders gets a fixed value", () => {
  const render = (word, port) => ({
    name: `db-${word}-job`,
    data: { key: `${word}+/=` },
    ports: [port, 80],
  });
  expect(steady(render("ab1", 5), render("XY2", 6))).toEqual({
    name: "db-random00-job",
    data: { key: "random00" },
    ports: [1, 80],
  });
});
