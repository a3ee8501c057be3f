// Following Flux and Argo CD with the real kustomize and Helm, and against Flux's own build.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { beforeAll, describe, expect, test } from "vitest";
import { followRepository } from "../../src/ecosystem/repository/follow.ts";
import { memoryTree } from "../../src/io/render/memory-tree.ts";
import { createRenderer } from "../../src/io/render/renderer.ts";
import { ChartServer, under } from "../chart-server.ts";
import { repositoryWith } from "../git.ts";
import {
  alarms,
  application,
  applicationSet,
  applicationSpec,
  bootstrap,
  data,
  type Files,
  fluxSource,
  helmRelease,
  kustomization,
  planOf,
  pointedAt,
  resource,
  sourceRef,
  standard,
  textsOf,
  URL,
  user,
} from "../gitops.ts";
import { pathWith } from "./control-plane.ts";

const env: NodeJS.ProcessEnv = {};
beforeAll(async () => {
  env.PATH = await pathWith("helm", "kustomize", "flux");
});

const plan = (files: Files, change?: Files, renderer = {}) =>
  planOf(files, change, { renderer: { env, ...renderer } });
const kustomize = (body: object, kind = "Kustomization") => ({
  apiVersion: `kustomize.config.k8s.io/${kind === "Component" ? "v1alpha1" : "v1beta1"}`,
  kind,
  ...body,
});
const sizePatch = (size: string) => ({
  target: { kind: "PersistentVolumeClaim" },
  patch: `- op: replace\n  path: /spec/resources/requests/storage\n  value: ${size}\n`,
});

describe("a Kustomization builds what flux build kustomization does", () => {
  const files = {
    "plain/data.yaml": data(),
    "plain/more/web.yml": user(),
    "plain/more/ignored.json": JSON.stringify(data("json")),
    "plain/built/kustomization.yaml": kustomize({ resources: ["logs.yaml"], nameSuffix: "-built" }),
    "plain/built/logs.yaml": data("logs"),
    "plain/built/unlisted.yaml": data("unlisted"),
    "overlay/kustomization.yaml": kustomize({
      resources: ["../plain/data.yaml", "../plain/more/web.yml"],
      namespace: "overlay",
      namePrefix: "own-",
      patches: [sizePatch("7Gi")],
      images: [{ name: "example.com/app", newName: "example.com/other", newTag: "2" }],
    }),
    "component/kustomization.yaml": kustomize({ resources: ["backup.yaml"] }, "Component"),
    "component/backup.yaml": data("backup"),
    "variables/all.yaml": [
      data("${APP}-data", { size: "${SIZE:=1Gi}", className: "${CLASS:=fast}" }),
      data("as-written", {
        className: "${APP}",
        annotations: { "kustomize.toolkit.fluxcd.io/substitute": "disabled" },
      }),
      { ...user(), spec: { ...user().spec, replicas: "${REPLICAS}" } },
      resource("v1", "ConfigMap", "shop/script", { data: { run: "echo $${HOME} $USER ${APP^^}" } }),
    ],
  };
  const names = { targetNamespace: "store", namePrefix: "a-", nameSuffix: "-z" };

  test.each([
    ["a generated kustomization", "plain", {}],
    ["a namespace and names for a generated one", "plain", names],
    ["a namespace and names over those written", "overlay", names],
    ["patches after those written", "overlay", { patches: [sizePatch("9Gi")] }],
    [
      "images",
      "overlay",
      { images: [{ name: "example.com/app", newName: "example.com/third", newTag: "3" }] },
    ],
    [
      "components",
      "plain",
      { components: ["../component", "../gone"], ignoreMissingComponents: true, ...names },
    ],
    [
      "variables",
      "variables",
      { postBuild: { substitute: { APP: "shop", SIZE: "3Gi", REPLICAS: "2" } } },
    ],
    ["no postBuild", "variables", {}],
    [
      "commonMetadata",
      "plain",
      { commonMetadata: { labels: { team: "a" }, annotations: { note: "b" } } },
    ],
  ])("%s", async (_name, path, spec) => {
    const texts = textsOf({
      ...files,
      "clusters/prod/shop.yaml": kustomization("shop", path, spec),
    });
    const { root } = repositoryWith(texts);
    const args = [
      "build",
      "kustomization",
      "shop",
      "--dry-run",
      "--path",
      join(root, path),
      "--kustomization-file",
      "clusters/prod/shop.yaml",
    ];
    const expected = loadAll(
      execFileSync("flux", args, { cwd: root, env, encoding: "utf8" }),
    ).filter(Boolean);

    const renderer = createRenderer({ offline: true, env });
    const checkout = { head: memoryTree(texts), remotes: [URL] };
    const { roots } = await followRepository({ checkout, renderer, paths: ["clusters"] });
    await renderer.close();
    const app = [...(roots[0]?.head.apps.values() ?? [])].find(({ resource }) => resource);
    const sorted = (objects: any[]) =>
      objects.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    expect(expected.length).toBeGreaterThan(1);
    expect(sorted(app?.objects.map(({ object }) => object) ?? [])).toEqual(sorted(expected));
  });
});

describe("kustomize in a Flux repository", () => {
  const fleet = {
    ...bootstrap("clusters/prod"),
    "clusters/prod/all.yaml": [standard, kustomization("apps", "apps")],
    "apps/kustomization.yaml": kustomize({ resources: ["blog/ks.yaml", "shop/ks.yaml"] }),
    "apps/blog/ks.yaml": kustomization("blog", "base", { targetNamespace: "blog" }),
    "apps/shop/ks.yaml": kustomization("shop", "apps/shop/app"),
    "apps/shop/app/kustomization.yaml": kustomize({
      resources: ["../../../base"],
      patches: [{ path: "size.yaml" }],
    }),
    "apps/shop/app/size.yaml": data("data", { size: "8Gi" }),
    "base/kustomization.yaml": kustomize({ resources: ["data.yaml"] }),
    "base/data.yaml": data(),
  };
  const blog = (spec: object) => ({
    "apps/blog/ks.yaml": kustomization("blog", "base", { targetNamespace: "blog", ...spec }),
  });

  test.each([
    [
      "an app that is switched off",
      { "apps/kustomization.yaml": kustomize({ resources: ["blog/ks.yaml"] }) },
      "data-deleted",
      "apps/kustomization.yaml: resources:",
    ],
    [
      "a patch in a file",
      { "apps/shop/app/size.yaml": data("data", { size: "2Gi" }) },
      "rejected",
      "apps/shop/app/size.yaml: storage: 2Gi",
    ],
    [
      "a patch in the Kustomization",
      blog({ patches: [sizePatch("2Gi")] }),
      "rejected",
      "apps/blog/ks.yaml: value: 2Gi",
    ],
    [
      "a new namespace",
      blog({ targetNamespace: "news" }),
      "data-deleted",
      "apps/blog/ks.yaml: targetNamespace: news",
    ],
    [
      "a new namespace, with a move to another folder",
      {
        ...blog({ path: "./moved", targetNamespace: "news" }),
        "moved/kustomization.yaml": fleet["base/kustomization.yaml"],
        "moved/data.yaml": data(),
        "base/data.yaml": null,
        "base/kustomization.yaml": null,
        "apps/shop/app/kustomization.yaml": kustomize({
          resources: ["../../../moved"],
          patches: [{ path: "size.yaml" }],
        }),
      },
      "data-deleted",
      "apps/blog/ks.yaml: targetNamespace: news",
    ],
    [
      "a new prefix",
      blog({ namePrefix: "new-" }),
      "data-deleted",
      "apps/blog/ks.yaml: namePrefix: new-",
    ],
  ])("%s", async (_name, change, code, line) => {
    const report = await plan(fleet, change);
    expect([alarms(report), pointedAt(report, change)]).toEqual([[`${code} data`], line]);
  });

  test("a root's kustomization that breaks is not checked, and deletes nothing", async () => {
    const files = {
      "flux/kustomization.yaml": kustomize({ resources: ["shop.yaml"] }),
      "flux/shop.yaml": kustomization("shop", "base"),
      "base/data.yaml": data(),
    };
    expect(alarms(await plan(files, { "flux/kustomization.yaml": "resources: [" }))).toEqual([
      "not-checked flux",
    ]);
  });

  test("a loop that renames itself each time ends", async () => {
    const files = {
      "apps/ks.yaml": kustomization("a", "apps", { namePrefix: "x", patches: [] }),
      "apps/other.yaml": kustomization("b", "apps", { nameSuffix: "y" }),
    };
    expect((await plan(files)).assumptions.map(({ code }) => code)).toContain("app-loop");
  });
});

const chart = (name = "store") => ({
  "Chart.yaml": `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
  "values.yaml": "persistence:\n  enabled: true\n  size: 5Gi\n",
  "small.yaml": "persistence:\n  size: 1Gi\n",
  "templates/claim.yaml": `{{- if .Values.persistence.enabled }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
`,
});

describe("a HelmRelease", () => {
  const local = (spec = {}) => ({
    chart: { spec: { chart: "./charts/store", sourceRef, ...spec } },
  });
  const release = (spec: object, ...others: object[]) => ({
    "apps/db.yaml": [helmRelease("shop/db", { ...local(), ...spec }), ...others],
  });
  const fleet = {
    ...bootstrap("clusters/prod"),
    ...under("charts/store", chart()),
    "clusters/prod/all.yaml": [
      standard,
      kustomization("apps", "apps", { postBuild: { substitute: { SMALL: "3Gi" } } }),
    ],
    ...release({}),
  };
  const values = (persistence: object) => ({ values: { persistence } });
  const from = (ref: object, entries: object, more = {}) =>
    release(
      { valuesFrom: [{ kind: "ConfigMap", name: "values", ...ref }], ...more },
      resource("v1", "ConfigMap", "shop/values", { data: entries }),
    );
  const [REJECTED, DELETED] = [["rejected db-data"], ["data-deleted db-data"]];

  test.each([
    ["values", release(values({ size: "2Gi" })), REJECTED, "size: 2Gi"],
    [
      "values that switch storage off",
      release(values({ enabled: false })),
      DELETED,
      "enabled: false",
    ],
    ["values with a variable", release(values({ size: "${SMALL}" })), REJECTED, "SMALL: 3Gi"],
    [
      "valuesFrom",
      from({}, { "values.yaml": "persistence:\n  size: 2Gi\n" }),
      REJECTED,
      "size: 2Gi",
    ],
    [
      "values that have a variable with no value too",
      from({}, { "values.yaml": "host: ${DOMAIN}\npersistence:\n  enabled: ${ON:=false}\n" }),
      DELETED,
      "enabled: ${ON:=false}",
    ],
    [
      "a targetPath, which wins over values",
      from({ valuesKey: "size", targetPath: "persistence.size" }, { size: "2Gi" }),
      REJECTED,
      "size: 2Gi",
    ],
    [
      "a values file",
      release(local({ valuesFiles: ["./charts/store/values.yaml", "./charts/store/small.yaml"] })),
      REJECTED,
      "size: 1Gi",
    ],
    ["a release name", release({ releaseName: "new" }), DELETED, "releaseName: new"],
    [
      "a target namespace",
      release({ targetNamespace: "other" }),
      DELETED,
      "targetNamespace: other",
    ],
    [
      "a post-renderer",
      release({ postRenderers: [{ kustomize: { patches: [sizePatch("2Gi")] } }] }),
      REJECTED,
      "value: 2Gi",
    ],
    [
      "the chart's own values",
      { "charts/store/values.yaml": "persistence:\n  enabled: true\n  size: 2Gi\n" },
      REJECTED,
      "size: 2Gi",
    ],
    [
      "values in a Secret that is not there",
      release({ valuesFrom: [{ kind: "Secret", name: "values" }] }),
      ["not-checked db"],
      "- kind: Secret",
    ],
  ])("%s", async (_name, change, expected, line) => {
    const report = await plan(fleet, change);
    expect(alarms(report)).toEqual(expected);
    expect(pointedAt(report, { ...fleet, ...change }).replace(/^.*?: /, "")).toBe(line);
    expect(report.findings[0]?.app).toBe("HelmRelease shop/db");
  });

  const TEMPLATE = "charts/store/templates/claim.yaml";
  const sealed = (text: string) =>
    release(
      { valuesFrom: [{ kind: "Secret", name: "values" }] },
      resource("bitnami.com/v1alpha1", "SealedSecret", "shop/values", {
        spec: { encryptedData: { "values.yaml": text } },
      }),
    );
  const guarded = (condition: string) => ({
    [TEMPLATE]: fleet[TEMPLATE].replace(".Values.persistence.enabled", condition),
  });
  const NOT_CHECKED = ["not-checked db"];

  test.each([
    [
      "values files take the place of the chart's own",
      {},
      release(local({ valuesFiles: ["./charts/store/small.yaml"] })),
      DELETED,
    ],
    ["the source leaves out a template", {}, { ".sourceignore": "claim.yaml" }, NOT_CHECKED],
    ["the source leaves out something else", {}, { ".sourceignore": "*.md" }, []],
    ["sealed values change", sealed("AgA"), sealed("AgB"), NOT_CHECKED],
    ["a claim is only for an install", {}, guarded(".Release.IsInstall"), NOT_CHECKED],
    [
      "a claim is only written while there is none",
      {},
      guarded('not (lookup "v1" "PersistentVolumeClaim" "shop" "db-data")'),
      NOT_CHECKED,
    ],
  ])("%s", async (_name, before, change, expected) => {
    expect(alarms(await plan({ ...fleet, ...before }, change))).toEqual(expected);
  });

  test("kustomize drops an object that is marked as local, in a folder of plain files too", async () => {
    const annotations = { "config.kubernetes.io/local-config": "true" };
    const change = { "apps/data.yaml": data("data", { annotations }) };
    const report = await plan({ ...fleet, "apps/data.yaml": data() }, change);
    expect(alarms(report)).toEqual(["data-deleted data"]);
  });

  test.each([
    [
      "values win over valuesFrom",
      from({}, { "values.yaml": "persistence: { size: 2Gi }" }, values({ size: "5Gi" })),
    ],
    [
      "an optional ConfigMap may be missing",
      release({ valuesFrom: [{ kind: "ConfigMap", name: "more", optional: true }] }),
    ],
    ["a suspended one is not upgraded", release({ suspend: true, ...values({ enabled: false }) })],
    [
      "a secret password decides nothing",
      release({ valuesFrom: [{ kind: "Secret", name: "db", targetPath: "auth.password" }] }),
    ],
  ])("%s", async (_name, change) => {
    expect(alarms(await plan(fleet, change))).toEqual([]);
  });

  test("values that move into an encrypted Secret are not checked, and raise nothing else", async () => {
    const before = from({}, { "values.yaml": "persistence: { size: 9Gi }" });
    const secret = resource("v1", "Secret", "shop/values", {
      stringData: { "values.yaml": "ENC[AES256_GCM,data:YQ==,type:str]" },
    });
    const hidden = release({ valuesFrom: [{ kind: "Secret", name: "values" }] }, secret);
    expect(alarms(await plan({ ...fleet, ...before }, hidden))).toEqual(["not-checked db"]);
    expect(alarms(await plan({ ...fleet, ...hidden }, before))).toEqual(["not-checked db"]);
  });

  test("from a Helm repository, a registry and another Git repository", async () => {
    const server = await ChartServer.start();
    await server.publish("store", "1.0.0", chart());
    await server.push("store", "1.0.0", under("store", chart()));
    const url = server.serveGit("vendor/charts.git", repositoryWith(under("store", chart())));
    const template = (kind: string) => ({
      chart: { spec: { chart: "store", version: "1.x", sourceRef: { kind, name: "charts" } } },
    });
    const all = (size: string) => ({
      "apps/db.yaml": [
        fluxSource("HelmRepository", "shop/charts", { url: server.url }),
        fluxSource("OCIRepository", "shop/charts", {
          url: `oci://${server.host}/store`,
          ref: { tag: "1.0.0" },
        }),
        fluxSource("GitRepository", "shop/charts", { url, ref: { branch: "main" } }),
        helmRelease("shop/helm", { ...template("HelmRepository"), ...values({ size }) }),
        helmRelease("shop/git", { ...template("GitRepository"), ...values({ size }) }),
        helmRelease("shop/oci", {
          chartRef: { kind: "OCIRepository", name: "charts" },
          ...values({ size }),
        }),
      ],
    });
    const report = await plan({ ...fleet, ...all("5Gi") }, all("2Gi"), { offline: false });
    expect(alarms(report).sort()).toEqual([
      "rejected git-data",
      "rejected helm-data",
      "rejected oci-data",
    ]);
  });

  test("an unchanged one is rendered only if it may bear on the change", async () => {
    const classes = {
      "Chart.yaml": chart("classes")["Chart.yaml"],
      "templates/class.yaml": JSON.stringify({ ...standard, reclaimPolicy: "Retain" }),
    };
    const files = {
      ...fleet,
      ...under("charts/classes", classes),
      "clusters/prod/all.yaml": kustomization("apps", "apps"),
      "apps/others.yaml": [
        helmRelease("storage/classes", local({ chart: "charts/classes" })),
        helmRelease("blog/far", local()),
        helmRelease("shop/near", local()),
      ],
    };
    const report = await plan(files, release(values({ enabled: false })));
    expect(report.clusters?.[0]?.apps.filter(({ status }) => status === "unaffected")).toEqual([
      { name: "HelmRelease blog/far", status: "unaffected" },
    ]);
    expect(report.changes.find(({ data }) => data)?.data?.fate).not.toMatch(/deleted|unknown/);
  });
});

describe("Argo CD", () => {
  const files = {
    "class.yaml": standard,
    ...under("charts/store", chart()),
    "values/db.yaml": "persistence:\n  size: 5Gi\n",
    "base/kustomization.yaml": kustomize({ resources: ["data.yaml"] }),
    "base/data.yaml": data("db-data"),
  };
  const app = (source: object, spec = {}) => ({ "db.yaml": application("db", source, spec) });
  const helm = (settings?: object) => app({ path: "charts/store", helm: settings });
  const built = (settings?: object) => app({ path: "base", kustomize: settings });
  const sources = [
    { repoURL: URL, path: "charts/store", helm: { valueFiles: ["$config/values/db.yaml"] } },
    { repoURL: URL, ref: "config" },
  ];
  const small = { persistence: { size: "2Gi" } };

  test.each([
    ["valuesObject", helm(), helm({ valuesObject: small }), "rejected", "size: 2Gi"],
    ["values", helm(), helm({ values: "persistence:\n  size: 2Gi\n" }), "rejected", "size: 2Gi"],
    [
      "valueFiles",
      helm(),
      helm({ valueFiles: ["small.yaml", "gone.yaml"], ignoreMissingValueFiles: true }),
      "rejected",
      "size: 1Gi",
    ],
    [
      "parameters",
      helm(),
      helm({ parameters: [{ name: "persistence.size", value: "2Gi" }] }),
      "rejected",
      "value: 2Gi",
    ],
    ["releaseName", helm(), helm({ releaseName: "new" }), "data-deleted", "releaseName: new"],
    [
      ".argocd-source.yaml",
      helm(),
      { "charts/store/.argocd-source.yaml": { helm: { releaseName: "new" } } },
      "data-deleted",
      "releaseName: new",
    ],
    [
      "values from a second source",
      app({}, { sources }),
      { "values/db.yaml": small },
      "rejected",
      "size: 2Gi",
    ],
    [
      "a kustomize prefix",
      built(),
      built({ namePrefix: "new-" }),
      "data-deleted",
      "namePrefix: new-",
    ],
    [
      "a kustomize patch",
      built(),
      built({ patches: [sizePatch("2Gi")] }),
      "rejected",
      "value: 2Gi",
    ],
  ])("%s", async (_name, before, change, code, line) => {
    const report = await plan({ ...files, ...before }, change);
    expect(alarms(report)).toEqual([`${code} db-data`]);
    expect(pointedAt(report, { ...files, ...change }).replace(/^.*?: /, "")).toBe(line);
  });

  test("a chart of Applications is a root", async () => {
    const template = JSON.stringify(application("NAME", { path: "charts/store" })).replace(
      "NAME",
      "{{ . }}",
    );
    const apps = {
      "Chart.yaml": chart("apps")["Chart.yaml"],
      "values.yaml": "apps: [db, cache]",
      "templates/apps.yaml": `{{ range .Values.apps }}\n---\n${template}\n{{ end }}`,
    };
    const report = await plan(
      { ...files, ...under("apps", apps) },
      { "apps/values.yaml": "apps: [cache]" },
    );
    expect(alarms(report)).toEqual(["data-deleted db-data"]);
    const other = await plan(
      { ...files, ...under("apps", apps), "apps/values-prod.yaml": "apps: [db]" },
      { "apps/values-prod.yaml": "apps: []" },
    );
    expect(alarms(other)).toEqual(["not-checked apps"]);
  });

  test("Helm evaluates an ApplicationSet's Go templates", async () => {
    const generators = [
      {
        matrix: {
          generators: [
            { git: { repoURL: URL, files: [{ path: "config/*/app.yaml" }] } },
            { list: { elements: [{ tier: "{{ .team | upper }}" }] } },
          ],
        },
      },
    ];
    const set = applicationSet(
      generators,
      "{{ .path.basename | normalize }}-{{ lower .tier }}",
      applicationSpec({ path: "charts/store" }),
      {
        goTemplate: true,
        templatePatch: "spec:\n  source:\n    helm:\n      valuesObject: {{ toJson .values }}\n",
      },
    );
    const config = (size: string) => ({
      "config/My_DB/app.yaml": { team: "ops", values: { persistence: { size } } },
    });
    const report = await plan({ ...files, "set.yaml": set, ...config("5Gi") }, config("2Gi"));
    expect(alarms(report)).toEqual(["rejected my-db-ops-data"]);
    expect(pointedAt(report, config("2Gi"))).toBe("config/My_DB/app.yaml: size: 2Gi");
  });
});
