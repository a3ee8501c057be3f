// Charts and kustomizations, with the real Helm and kustomize.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { readString } from "../../src/io/manifests/read.ts";
import { memoryTree } from "../../src/io/render/memory-tree.ts";
import { createRenderer } from "../../src/io/render/renderer.ts";
import { statefulSet } from "../../src/testing/builders.ts";
import { archiveOf, ChartServer, claimChart, under } from "../chart-server.ts";
import { command, folderWith, run } from "../cli/run.ts";
import { repositoryWith } from "../git.ts";
import { data } from "../gitops.ts";
import { installedKubectl, pathWith } from "./control-plane.ts";

let PATH;
beforeAll(async () => {
  PATH = await pathWith("helm", "kustomize");
});

function renderer(options = {}) {
  const created = createRenderer({ env: { PATH }, ...options });
  onTestFinished(() => created.close());
  return created;
}

function objectsOf({ value, failure }) {
  expect(failure).toBeUndefined();
  return value.map(({ object }) => object);
}
const namesOf = (result) => objectsOf(result).map(({ metadata }) => metadata.name);

const release = (files, more = {}) => ({
  chart: { kind: "tree", tree: memoryTree(files), path: "chart" },
  releaseName: "app",
  namespace: "shop",
  ...more,
});
const chart = under("chart", claimChart("db"));
const dependingOn = (...dependencies) => ({
  ...chart,
  "chart/Chart.yaml": `${chart["chart/Chart.yaml"]}dependencies: ${JSON.stringify(dependencies)}`,
});
const claim = (name) => `apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ${name}
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
`;

async function plan({ root }, args, env = {}) {
  const result = await run(["plan", ...args, "-o", "json"], {
    cwd: root,
    env: { PATH, STOWAGE_CACHE_DIR: folderWith(), ...env },
  });
  const { findings = [] } = JSON.parse(result.stdout || "{}");
  const lines = findings
    .filter(({ severity }) => severity !== "note")
    .map(
      ({ code, object, location }) =>
        `${code} ${object.replace("persistentvolumeclaim", "pvc")} ${location?.file}:${location?.line}`,
    );
  return { ...result, lines };
}

describe("kustomize", () => {
  const files = {
    "base/kustomization.yaml": "resources: [claims.yaml]\ncommonAnnotations: { team: 'on' }",
    "base/claims.yaml": `${claim("data")}---\n${claim("data-2")}`,
    "extra/kustomization.yml":
      "{ apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [../shared.yaml] }",
    "shared.yaml": claim("shared"),
    "app/kustomization.yaml": `namespace: shop
namePrefix: prod-
bases: [../base]
components: [../extra]
patches:
  - { path: ../size.yaml, target: { name: shared } }
patchesStrategicMerge:
  - |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: { name: data }
    spec: { storageClassName: fast }
configMapGenerator:
  - { name: settings, files: [app.conf, other=app.conf], envs: [app.env] }
transformers: [plugins]
`,
    "size.yaml": "- { op: replace, path: /spec/resources/requests/storage, value: 5Gi }",
    "app/app.conf": "text",
    "app/app.env": "A=1",
    "app/plugins/kustomization.yaml": "resources: [patch.yaml]",
    "app/plugins/patch.yaml":
      "{ apiVersion: builtin, kind: PatchTransformer, metadata: { name: p }, path: ../size.yaml, target: { name: data-2 } }",
  };
  const request = { tree: memoryTree(files), path: "app" };

  test("builds from its copies what it builds in place, and each object keeps its line", async () => {
    const options = { cwd: folderWith(files), env: { PATH }, encoding: "utf8", stdio: "pipe" };
    const real = execFileSync(
      "kustomize",
      ["build", "--load-restrictor=LoadRestrictionsNone", "app"],
      options,
    );
    const result = await renderer().kustomize(request);
    expect(objectsOf(result)).toStrictEqual(
      readString(real, "real").manifests.map(({ object }) => object),
    );
    expect(result.value.map(({ source }) => Object.values(source.locate()).join(":"))).toEqual([
      "app/kustomization.yaml:1",
      "base/claims.yaml:1",
      "base/claims.yaml:7",
      "shared.yaml:1",
    ]);
  });

  test("kubectl does the same where there is no kustomize", async () => {
    const env = { PATH: dirname(await installedKubectl()) };
    expect(objectsOf(await renderer({ env }).kustomize(request))).toEqual(
      objectsOf(await renderer().kustomize(request)),
    );
  });

  test("a failure names the user's file, and repeats no value", async () => {
    const tree = memoryTree({
      ...files,
      "shared.yaml": "kind: Secret\nstringData: { word: hunter2 }",
    });
    const { failure } = await renderer().kustomize({ tree, path: "app" });
    expect(failure.reason).toContain("shared.yaml");
    expect(failure.reason).not.toMatch(/hunter2|stowage-/);
    const broken = memoryTree({ ...files, "shared.yaml": `${claim("a")}\ttab: 1` });
    expect((await renderer().kustomize({ tree: broken, path: "app" })).failure.location).toEqual({
      file: "shared.yaml",
      line: 6,
    });
  });

  test("reads remote bases, remote files and helmCharts through Stowage", async () => {
    const server = await ChartServer.start();
    await server.publish("db", "1.0.0");
    server.routes.set("/claim.yaml", claim("downloaded"));
    const url = server.serveGit("team/base", repositoryWith(files));
    const tree = memoryTree({
      "kustomization.yaml": `resources: ["${url}//base?ref=main", "${server.url}/claim.yaml"]
helmCharts: [{ name: db, repo: "${server.url}", releaseName: app, valuesInline: { claim: inline } }]`,
    });
    expect(namesOf(await renderer().kustomize({ tree, path: "." }))).toEqual([
      "app-inline",
      "data",
      "data-2",
      "downloaded",
    ]);
  });

  test("patches given objects, which keep their sources", async () => {
    const { manifests } = readString(claim("data"), "given.yaml");
    const { value } = await renderer().patch(manifests, { namePrefix: "x-" });
    expect(value.map(({ object, source }) => [object.metadata, source])).toEqual([
      [{ name: "x-data" }, manifests[0].source],
    ]);
  });
});

describe("Helm", () => {
  test("merges values in order, and knows the release and the cluster", async () => {
    const claimName =
      '{{ .Values.a }}{{ .Values.b }}{{ .Values.c }}-{{ .Release.Namespace }}-{{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.APIVersions.Has "x.test/v1" }}';
    const request = release(
      {
        ...chart,
        "chart/templates/claim.yaml": claim(claimName),
        "chart/more.yaml": "{ a: a, b: x }",
      },
      {
        valuesFiles: ["more.yaml"],
        values: [{ b: "b", c: "x" }],
        set: [{ name: "c", value: "c" }],
        kubernetesVersion: "1.29",
        apiVersions: ["x.test/v1"],
      },
    );
    expect(namesOf(await renderer().chart(request))).toEqual(["abc-shop-29-true"]);
  });

  test("gets dependencies from folders, archives, repositories, registries and stand-ins", async () => {
    const server = await ChartServer.start();
    await server.publish("web", "1.0.0", claimChart("web", "1.0.0", "locked"));
    await server.publish("web", "1.1.0");
    await server.push("oci", "1.0.0", under("oci", claimChart("oci", "1.0.0", "pulled")));
    const files = {
      ...dependingOn(
        { name: "near", version: "1.0.0", repository: "file://../near" },
        { name: "packed", version: "1.0.0", repository: "@private" },
        { name: "web", version: "1.x", repository: server.url },
        { name: "oci", version: "1.0.0", repository: `oci://${server.host}` },
        { name: "far", alias: "other", version: "9.0.0", repository: "@private" },
      ),
      ...under("near", claimChart("near", "1.0.0", "near")),
      "chart/Chart.lock": "dependencies: [{ name: web, version: 1.0.0 }]",
      "chart/charts/packed-1.0.0.tgz": await archiveOf(
        under("packed", claimChart("packed", "1.0.0", "packed")),
      ),
      "chart/charts/web-0.9.0.tgz": await archiveOf(
        under("web", claimChart("web", "0.9.0", "stale")),
      ),
    };
    const standIns = new Map([["far", { tree: memoryTree(claimChart("far")), path: "." }]]);
    const result = await renderer({ standIns }).chart(
      release(files, { values: [{ other: { claim: "aliased" } }] }),
    );
    expect(namesOf(result).sort()).toEqual(
      ["aliased", "data", "locked", "near", "packed", "pulled"].map((each) => `app-${each}`),
    );
  });

  test("checks values against a schema, but asks for nothing that one refers to", async () => {
    const server = await ChartServer.start();
    const schemas = [{ $ref: `${server.url}/a.json` }, { $schema: `${server.url}/b.json` }].map(
      (each) => JSON.stringify(each),
    );
    const inner = await archiveOf(
      under("inner", {
        ...claimChart("inner", "1.0.0", "inner"),
        "values.schema.json": schemas[0],
      }),
    );
    const files = {
      ...chart,
      "chart/values.schema.json": schemas[1],
      "chart/charts/inner.tgz": inner,
    };
    expect(namesOf(await renderer().chart(release(files)))).toHaveLength(2);
    expect(server.requests).toEqual([]);
    const strict = { ...chart, "chart/values.schema.json": '{ "required": ["owner"] }' };
    expect((await renderer().chart(release(strict))).failure.reason).toContain("owner");
  });

  test("takes no name or value for an option", async () => {
    const folder = folderWith();
    const option = `--output-dir=${folder}`;
    // Helm does run here, so an empty folder is not for want of a render.
    expect(namesOf(await renderer().chart(release(chart, { apiVersions: [option] })))).toHaveLength(
      1,
    );
    for (const more of [
      { releaseName: option },
      { namespace: option },
      { kubernetesVersion: option },
      { apiVersions: [option] },
      { set: [{ name: option, value: "" }] },
    ])
      await renderer().chart(release(chart, more));
    expect(readdirSync(folder)).toEqual([]);
  });

  test("random values and the time give the same objects every time", async () => {
    const template = `${claim("job-{{ randAlphaNum 9 | lower }}")}time: "{{ now | date "2006" }}"\nkey: {{ tpl .Values.key . }}`;
    const request = release(
      { ...chart, "chart/templates/claim.yaml": template },
      { values: [{ key: "{{ uuidv4 | b64enc }}" }] },
    );
    expect(objectsOf(await renderer().chart(request))).toMatchObject([
      { metadata: { name: "job-random00" }, time: "random00", key: "random00" },
    ]);
  });

  test("a failure repeats no value", async () => {
    const failing = {
      ...chart,
      "chart/templates/claim.yaml": '{{ fail (print "bad word " .Values.word) }}',
    };
    const { failure } = await renderer().chart(release(failing, { values: [{ word: "hunter2" }] }));
    expect(failure.reason).toMatch(/templates\/claim.yaml line 1.*bad word …$/);
  });

  test("a template that fills the memory is stopped", async () => {
    const greedy = { ...chart, "chart/templates/claim.yaml": '{{ repeat 3000000000 "a" | len }}' };
    expect((await renderer().chart(release(greedy))).failure.reason).toContain("MiB of memory");
  });

  test("evaluates Go templates", async () => {
    const { value } = await renderer().templates(
      ["{{ .a | upper }}", 'x "{{ .b.c }}"\n'],
      [
        { a: "p", b: { c: 1 } },
        { a: "q", b: { c: "é" } },
      ],
    );
    expect(value).toEqual([
      ["P", 'x "1"\n'],
      ["Q", 'x "é"\n'],
    ]);
    expect((await renderer().templates(["{{ nothing }}"], [{}])).failure.reason).toContain(
      '"nothing" not defined',
    );
  });
});

describe("stowage plan", () => {
  test("a chart, with each side's own values", async () => {
    const repository = repositoryWith({ ...chart, "prod.yaml": "size: 2Gi\nclaim: old" }).write({
      "prod.yaml": "claim: new",
    });
    const { lines } = await plan(repository, [
      "chart",
      "--values",
      "prod.yaml",
      "--release-name",
      "app",
      "-n",
      "shop",
      "--base",
      "main",
    ]);
    expect(lines).toEqual([expect.stringMatching(/^data-deleted pvc\/shop\/app-old /)]);
  });

  test("a finding points at the value that causes it", async () => {
    const root = folderWith({ ...chart, "prod.yaml": "claim: a\nsize: much" });
    expect((await plan({ root }, ["chart", "--values", "prod.yaml"])).lines).toEqual([
      "rejected pvc/default/db-a prod.yaml:2",
    ]);
  });

  test.each(["chart/values-prod.yaml", "envs/values.yaml"])(
    "an edit to %s is not-checked until --values gives it, unless it is to an image",
    async (file) => {
      const repository = repositoryWith({ ...chart, [file]: "image: a\nclaim: a" });
      const args = [".", "--base", "main"];
      repository.write({ [file]: "image: b\nclaim: a" });
      expect((await plan(repository, args)).lines).toEqual([]);
      repository.write({ [file]: "image: a\nclaim: b" });
      expect((await plan(repository, args)).lines).toEqual([`not-checked file/${file} ${file}:1`]);
      expect((await plan(repository, [...args, "--values", file])).lines).toEqual([
        `data-deleted pvc/default/db-a ${file}:2`,
      ]);
    },
  );

  test.each([
    ["the defaults switch off", ".Values.persistence", [], 1],
    ["the given values switch off", ".Values.persistence", ["--values", "chart/values.yaml"], 0],
    ["only an install writes", ".Release.IsInstall", [], 1],
    ["is rendered", "true", [], 0],
  ])("an edit to a claim that %s", async (_name, condition, flags, count) => {
    const claim = (labels) =>
      `{{ if ${condition} }}\n${JSON.stringify(data("more", { labels }))}\n{{ end }}`;
    const repository = repositoryWith({ ...chart, "chart/templates/more.yaml": claim({ a: "a" }) });
    repository.write({ "chart/templates/more.yaml": claim({ a: "b" }) });
    const { lines } = await plan(repository, ["chart", "--base", "main", ...flags]);
    expect(lines).toEqual(Array(count).fill(expect.stringMatching(/^not-checked .*more.yaml/)));
  });

  test.each([
    ["a helper", "_more.tpl", '{{ define "more" }}CLAIM{{ end }}', '{{ include "more" . }}'],
    [
      "a workload's template",
      "_set.tpl",
      '{{ define "more" }}SET{{ end }}',
      "{{ if .Release.IsInstall }}SET{{ end }}",
    ],
  ])("an edit to a claim in %s is seen", async (_name, helper, ...templates) => {
    const set = statefulSet("more", { workload: { volumeClaimTemplates: [data("more")] } });
    const files = (end) =>
      Object.fromEntries(
        [helper, "more.yaml"].map((name, at) => [
          `chart/templates/${name}`,
          templates[at]
            .replace("CLAIM", JSON.stringify(data("more")))
            .replace("SET", JSON.stringify(set)) + end,
        ]),
      );
    const repository = repositoryWith({ ...chart, ...files("") }).write(files("\n"));
    expect((await plan(repository, ["chart", "--base", "main"])).lines).toEqual([]);
  });

  test("an edit to the other values of a chart of apps is not-checked", async () => {
    const repository = repositoryWith({
      "chart/Chart.yaml": "{ apiVersion: v2, name: apps, version: 1.0.0 }",
      "chart/templates/apps.yaml":
        "{{ range .Values.apps }}\n---\n{ apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: { name: {{ . }} } }\n{{ end }}",
      "chart/values-prod.yaml": "apps: [db]",
    }).write({ "chart/values-prod.yaml": "apps: []" });
    const { lines } = await plan(repository, [".", "--base", "main"]);
    expect(lines).toEqual([expect.stringMatching(/^not-checked .*values-prod/)]);
  });

  test("a values file counts as added only once Git tracks it", async () => {
    const repository = repositoryWith(chart).write({ "made.yaml": "claim: made" });
    const args = ["chart", "--base", "main", "--values", "made.yaml"];
    expect((await plan(repository, args)).lines).toEqual([]);
    expect((await plan(repository.commit(), args)).lines).toEqual([
      expect.stringContaining("data-deleted"),
    ]);
  });

  test("--previous is rendered too", async () => {
    const root = folderWith({ ...chart, ...under("old", claimChart("db", "0.9.0", "old")) });
    expect((await plan({ root }, ["chart", "--previous", "old"])).lines).toEqual([
      expect.stringContaining("data-deleted pvc/default/db-old"),
    ]);
  });

  test("a chart that cannot be rendered does not seem to prune --previous", async () => {
    const root = folderWith({
      ...dependingOn({ name: "web", repository: "@private" }),
      "old.yaml": claim("data"),
    });
    const { status, stderr } = await plan({ root }, ["chart", "--previous", "old.yaml"]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("--chart web=PATH")]);
  });

  test("one stand-in for two versions is not-checked, and each may have its own", async () => {
    const version = (each) => dependingOn({ name: "web", version: each, repository: "@private" });
    const repository = repositoryWith(version("1.0.0")).write(version("2.0.0"));
    const [one, two] = ["old", "new"].map((name) => folderWith(claimChart("web", "1.0.0", name)));
    const args = ["chart", "--base", "main", "--chart", `web=${one}`];
    expect((await plan(repository, args)).lines).toEqual([
      "not-checked file/chart chart/Chart.yaml:1",
    ]);
    expect((await plan(repository, [...args, "--chart", `web@2.0.0=${two}`])).lines).toEqual([
      expect.stringContaining("data-deleted pvc/default/db-old"),
    ]);
  });

  test("a kustomization that no app deploys is not taken for Helm's", async () => {
    const marked = (name, mark) =>
      claim(name).replace(`name: ${name}`, `name: ${name}\n  annotations: { ${mark} }`);
    const repository = repositoryWith({
      "kustomization.yaml": "resources: [a.yaml, b.yaml]",
      "a.yaml": marked("a", "helm.sh/resource-policy: keep"),
      "b.yaml": marked("b", "kustomize.toolkit.fluxcd.io/prune: disabled"),
    }).write({ "kustomization.yaml": "resources: []" });
    const { findings } = JSON.parse((await plan(repository, [".", "--base", "main"])).stdout);
    expect(findings).toMatchObject([
      { code: "data-deleted", cause: expect.stringMatching(/kubectl prunes it.*pass --deployer/) },
      { code: "may-be-pruned", object: expect.stringMatching(/\/b$/) },
    ]);
  });

  test("overlays of one base get a plan each, and one that moves loses nothing", async () => {
    const overlay = (team) => `{ resources: [../base], commonLabels: { team: ${team} } }`;
    const repository = repositoryWith({
      "base/kustomization.yaml": "resources: [claim.yaml]",
      "base/claim.yaml": claim("data"),
      "test/kustomization.yaml": overlay("a"),
      "prod/kustomization.yaml": overlay("b"),
    }).write({
      test: null,
      "staging/kustomization.yaml": overlay("a"),
      "prod/kustomization.yaml": "{ resources: [../base], namePrefix: x- }",
    });
    const { stdout } = await plan(repository, [".", "--base", "main"]);
    const deleted = JSON.parse(stdout).findings.filter(({ code }) => code === "data-deleted");
    expect(deleted.map(({ cluster }) => cluster)).toEqual(["prod"]);
  });

  test.each([[["prod"]], [["prod", "test"]]])(
    "a base that is taken out of an overlay is pruned there: %j",
    async (overlays) => {
      const repository = repositoryWith({
        "base/kustomization.yaml": "resources: [claim.yaml]",
        "base/claim.yaml": claim("data"),
        ...Object.fromEntries(
          overlays.map((name) => [`${name}/kustomization.yaml`, "resources: [../base]"]),
        ),
      }).write({ "prod/kustomization.yaml": "resources: []" });
      expect((await plan(repository, [".", "--base", "main"])).lines).toEqual([
        expect.stringContaining("data-deleted pvc/default/data prod/kustomization.yaml"),
      ]);
    },
  );

  test("a dependency on a new host is not-checked, until a flag names the host or a stand-in", async () => {
    const server = await ChartServer.start();
    await server.publish("web", "1.0.0", claimChart("web", "1.0.0", "web"));
    const repository = repositoryWith(chart).commit(
      dependingOn({ name: "web", version: "1.0.0", repository: server.url }),
    );
    const args = ["chart", "--base", "main"];
    expect((await plan(repository, args)).lines).toEqual([
      "not-checked file/chart chart/Chart.yaml:1",
    ]);
    expect(
      (
        await plan(repository, [
          ...args,
          "--chart",
          `web=${folderWith(claimChart("web", "1.0.0", "local"))}`,
        ])
      ).stdout,
    ).toContain("db-local");
    expect(server.requests).toEqual([]);
    expect((await plan(repository, [...args, "--allow-host", server.host])).stdout).toContain(
      "db-web",
    );
  });

  test("a plugin is not run: it is not-checked if the change touches it, and stops nothing else", async () => {
    const repository = repositoryWith({
      ...chart,
      "app/kustomization.yaml": "generators: [plugin.yaml]",
      "app/plugin.yaml":
        'apiVersion: x.test/v1\nkind: Plugin\nmetadata: { name: p, annotations: { config.kubernetes.io/function: "exec: { path: ./run }" } }',
      "app/run": '#!/bin/sh\ntouch "$RAN"\n',
    }).write({ "chart/values.yaml": "{ claim: new, size: 1Gi }" });
    const RAN = join(folderWith(), "ran");
    chmodSync(join(repository.root, "app/run"), 0o755);
    const codes = async () =>
      (await plan(repository, [".", "--base", "main"], { RAN })).lines.map(
        (line) => line.split(" ")[0],
      );
    expect(await codes()).toEqual(["data-deleted"]);
    repository.write({ "app/input": "" });
    expect((await codes()).sort()).toEqual(["data-deleted", "not-checked"]);
    expect(existsSync(RAN)).toBe(false);
  });

  test("runs that share a cache give the same bytes as one without, and it holds no secret", async () => {
    const secret =
      "apiVersion: v1\nkind: Secret\nmetadata: { name: s }\nstringData: { word: hunter2, key: '{{ randAlpha 20 }}' }";
    const repository = repositoryWith({ ...chart, "chart/templates/secret.yaml": secret }).write({
      "chart/values.yaml": "{ claim: new, size: 1Gi }",
    });
    const env = { STOWAGE_CACHE_DIR: folderWith() };
    const output = async (more) =>
      (await plan(repository, ["chart", "--base", "main", "--objects"], more)).stdout;
    const [alone, ...shared] = [
      ...(await Promise.all([output({}), output(env), output(env)])),
      await output(env),
    ];
    expect(shared).toEqual([alone, alone, alone]);
    const folder = join(env.STOWAGE_CACHE_DIR, "v1");
    const entries = readdirSync(folder).map((name) => readFileSync(join(folder, name), "latin1"));
    expect([entries.length, `${entries.join()}${alone}`.includes("hunter2")]).toEqual([4, false]);
  });

  test.each(["SIGTERM", "SIGKILL"])(
    "%s in the middle of a render leaves the repository untouched",
    async (signal) => {
      const repository = repositoryWith(chart).write({ "chart/values.yaml": "claim: new" });
      const [programs, TMPDIR] = [
        folderWith({ helm: `#!/bin/sh\nkill -${signal.slice(3)} $PPID\nsleep 1\n` }),
        folderWith(),
      ];
      chmodSync(join(programs, "helm"), 0o755);
      const before = repository.snapshot();
      const env = { PATH: `${programs}:${PATH}`, TMPDIR, STOWAGE_CACHE_DIR: folderWith() };
      const child = spawn(process.execPath, [command, "plan", "chart", "--base", "main"], {
        cwd: repository.root,
        env,
      });
      expect((await once(child, "exit"))[1]).toBe(signal);
      expect(repository.snapshot()).toEqual(before);
      expect(readdirSync(TMPDIR)).toHaveLength(signal === "SIGTERM" ? 0 : 1);
    },
  );
});
