import { describe, expect, test } from "vitest";
import {
  alarms,
  application,
  applicationSet,
  applicationSpec,
  assumed,
  bootstrap,
  data,
  kustomization,
  planOf,
  resource,
  standard,
  URL,
} from "../../../../test/gitops.ts";

const shop = (source = {}, spec = {}) => ({
  "argocd/shop.yaml": application("shop", { path: "apps/shop", ...source }, spec),
});
const fleet = {
  "root.yaml": application(
    "root",
    { path: "argocd" },
    { destination: { name: "in-cluster", namespace: "argocd" } },
  ),
  "argocd/class.yaml": standard,
  ...shop(),
  "apps/shop/data.yaml": { ...data(), metadata: { name: "data" } },
  "apps/shop/more/logs.yaml": data("logs"),
};
const dropData = { "apps/shop/data.yaml": null };
const recurse = (more = {}) => shop({ directory: { recurse: true, ...more } });
const apps = ({ clusters }) =>
  clusters.flatMap((each) => each.apps.map(({ name }) => name.split("/").at(-1)));

describe("an Application", () => {
  test.each([
    ["prunes what leaves its folder", shop(), dropData, ["data-deleted data"]],
    ["reads no subfolder unless it recurses", shop(), { "apps/shop/more/logs.yaml": null }, []],
    ["prunes a subfolder when it stops recursing", recurse(), shop(), ["data-deleted logs"]],
    [
      "prunes what it excludes",
      recurse(),
      recurse({ exclude: "{*logs.yaml,other.yaml}" }),
      ["data-deleted logs"],
    ],
    [
      "prunes what it does not include",
      recurse(),
      recurse({ include: "more/*" }),
      ["data-deleted data"],
    ],
    [
      "prunes the old namespace",
      shop(),
      shop({}, { destination: { namespace: "store" } }),
      ["data-deleted data"],
    ],
    [
      "deletes all that it holds when its parent drops it",
      shop(),
      { "argocd/shop.yaml": null },
      ["data-deleted data"],
    ],
    [
      "is not checked when it moves to another cluster",
      shop(),
      shop({}, { destination: { name: "edge" } }),
      ["not-checked shop ."],
    ],
    [
      "is not checked when its plugin's folder changes",
      shop({ plugin: { name: "x" } }),
      dropData,
      ["not-checked shop"],
    ],
    [
      "is not checked when its Jsonnet changes",
      shop(),
      { "apps/shop/main.jsonnet": "{}" },
      ["not-checked shop"],
    ],
    [
      "is left alone when its plugin's folder does not change",
      shop({ plugin: { name: "x" } }),
      { "README.md": "" },
      [],
    ],
    [
      "is not checked on another branch",
      shop(),
      shop({ targetRevision: "next" }),
      ["not-checked shop"],
    ],
    ["cannot leave the repository", shop(), shop({ path: "../../../etc" }), ["not-checked shop"]],
    ["does not follow the checkout at a tag", shop({ targetRevision: "v1.2.0" }), dropData, []],
  ])("%s", async (_name, before, change, expected) => {
    expect(
      alarms(await planOf({ ...fleet, ...before }, change)).filter(
        (each) => !each.endsWith(" edge"),
      ),
    ).toEqual(expected);
  });

  test("says what a prune by hand would delete", async () => {
    const { findings } = await planOf({ ...fleet, ...shop({}, { syncPolicy: {} }) }, dropData);
    expect(findings).toMatchObject([{ code: "data-deleted", app: "Application argocd/shop" }]);
    expect(findings[0].cause).toMatch(/once someone syncs .* with pruning/);
  });

  test("with several sources, one out of reach hides nothing of the other", async () => {
    const sources = [
      { repoURL: URL, path: "apps/shop" },
      { repoURL: "https://charts.example.com", chart: "db", targetRevision: "1.0.0" },
    ];
    const report = await planOf({ ...fleet, ...shop({}, { sources }) }, dropData);
    expect(alarms(report)).toEqual(["data-deleted data"]);
    expect(assumed(report)).toContain("source 2 of Application argocd/shop could not be rendered");
  });

  test("is found in a checkout with no remote", async () => {
    expect(alarms(await planOf(fleet, dropData, { remotes: [] }))).toEqual(["data-deleted data"]);
  });

  test("and a Kustomization each go by their own marks", async () => {
    const marked = (name) =>
      data(name, { annotations: { "argocd.argoproj.io/sync-options": "Prune=false" } });
    const files = {
      ...bootstrap("clusters/prod"),
      "clusters/prod/all.yaml": [
        standard,
        kustomization("blog", "apps/blog"),
        application("shop", { path: "apps/shop" }),
      ],
      "apps/shop/data.yaml": marked("of-argo"),
      "apps/blog/data.yaml": marked("of-flux"),
    };
    const empty = resource("v1", "List", "", { items: [] });
    const report = await planOf(files, {
      "apps/shop/data.yaml": empty,
      "apps/blog/data.yaml": empty,
    });
    expect(alarms(report)).toEqual(["data-deleted of-flux"]);
  });

  test("roots that deploy the same claim in different ways are two clusters", async () => {
    const env = (name, size) => ({
      [`bootstrap/${name}.yaml`]: application(`shop-${name}`, { path: `overlays/${name}` }),
      [`overlays/${name}/data.yaml`]: [standard, data("data", { size })],
    });
    const report = await planOf(
      { ...env("prod", "9Gi"), ...env("test", "2Gi") },
      env("test", "1Gi"),
    );
    expect(alarms(report)).toEqual(["rejected data bootstrap/test.yaml"]);
  });

  test("creates its namespace again if it is told to", async () => {
    const syncPolicy = { automated: { prune: true }, syncOptions: ["CreateNamespace=true"] };
    const files = { ...fleet, "apps/shop/namespace.yaml": resource("v1", "Namespace", "shop") };
    const renamed = {
      "argocd/shop.yaml": application("store", { path: "apps/shop" }, { syncPolicy }),
    };
    const report = await planOf(files, { ...renamed, "apps/shop/namespace.yaml": null });
    expect(alarms(report)).toContain("data-deleted data");
    expect(report.rejected).toEqual([]);
  });

  test("a loop ends with a message", async () => {
    const files = {
      "a/b.yaml": application("b", { path: "b" }),
      "b/a.yaml": application("a", { path: "a" }),
    };
    expect(assumed(await planOf(files))).toMatch(/deploys itself through Application.*loop/);
  });
});

describe("an ApplicationSet", () => {
  const base = {
    "class.yaml": standard,
    "apps/shop/data.yaml": data("shop"),
    "apps/blog/data.yaml": data("blog"),
  };
  const list = (...names) => ({ list: { elements: names.map((name) => ({ name })) } });
  const git = (items) => ({ git: { repoURL: URL, revision: "HEAD", ...items } });
  const folders = git({ directories: [{ path: "apps/*" }] });
  const by =
    (name, path) =>
    (generator, spec = {}) => ({
      "set.yaml": applicationSet([generator], name, applicationSpec({ path }), spec),
    });
  const byName = by("{{name}}", "apps/{{ name }}");
  const byPath = by("{{path.basename}}", "{{path}}");
  const dropBlog = { "apps/blog/data.yaml": null };
  const preserving = { syncPolicy: { preserveResourcesOnDeletion: true } };

  test.each([
    [
      "an element that goes",
      byName(list("shop", "blog")),
      byName(list("shop")),
      ["data-deleted blog"],
    ],
    ["a folder that goes", byPath(folders), dropBlog, ["data-deleted blog"]],
    [
      "a folder that is excluded",
      byPath(folders),
      byPath(git({ directories: [{ path: "apps/blog", exclude: true }, { path: "apps/*" }] })),
      ["data-deleted blog"],
    ],
    [
      "a selector",
      byName(list("shop", "blog")),
      byName({ ...list("shop", "blog"), selector: { matchLabels: { name: "shop" } } }),
      ["data-deleted blog"],
    ],
    ["resources that are preserved", byPath(folders, preserving), dropBlog, []],
    [
      "a policy that deletes nothing",
      byName(list("shop", "blog"), { syncPolicy: { applicationsSync: "create-update" } }),
      byName(list("shop"), { syncPolicy: { applicationsSync: "create-update" } }),
      [],
    ],
    [
      "a change that a cluster generator may deploy",
      byName({ clusters: {} }),
      dropBlog,
      ["not-checked all"],
    ],
    ["a change that it cannot deploy", byName({ clusters: {} }), { "docs/data.yaml": data() }, []],
    [
      "a generator that comes to need a cluster",
      byName(list("shop")),
      byName({ clusters: {} }),
      ["not-checked all"],
    ],
  ])("%s", async (_name, set, change, expected) => {
    expect(alarms(await planOf({ ...base, ...set }, change))).toEqual(expected);
  });

  test("that its parent leaves behind keeps its Applications", async () => {
    const files = {
      ...base,
      ...fleet,
      "argocd/shop.yaml": null,
      "argocd/set.yaml": byPath(folders)["set.yaml"],
    };
    expect(alarms(await planOf(files, { "argocd/set.yaml": null }))).toEqual(["data-deleted blog"]);
    const kept = {
      ...files,
      "root.yaml": application(
        "root",
        { path: "argocd" },
        { syncPolicy: { syncOptions: ["Prune=false"] } },
      ),
    };
    expect(alarms(await planOf(kept, { "argocd/set.yaml": null }))).toEqual([]);
  });

  test("reads parameters from files at any depth", async () => {
    const files = {
      ...base,
      "config/a/b/app.json": '{"name": "shop"}',
      "config/app.json": '[{"name": "blog"}]',
    };
    expect(
      apps(await planOf({ ...files, ...byName(git({ files: [{ path: "config/*.json" }] })) })),
    ).toEqual(["all", "shop", "blog"]);
  });

  test("a matrix gives each destination a plan", async () => {
    const matrix = {
      matrix: {
        generators: [
          list("east", "west"),
          git({ directories: [{ path: "apps/*" }, { path: "apps/{{name}}", exclude: true }] }),
        ],
      },
    };
    const template = applicationSpec({ path: "{{path}}" }, { destination: { name: "{{name}}" } });
    const files = {
      ...base,
      "class.yaml": null,
      "apps/east/data.yaml": data("east"),
      "set.yaml": applicationSet([matrix], "{{name}}-{{path[1]}}", template),
    };
    const report = await planOf(files, { "apps/east/data.yaml": null });
    expect(report.clusters.map(({ name }) => name)).toEqual(["east", "west"]);
    expect(alarms(report)).toEqual(["data-deleted east west"]);
  });

  test("refuses a matrix past the limit", async () => {
    const many = (key) => ({
      list: { elements: Array.from({ length: 50 }, (_, at) => ({ [key]: `${at}` })) },
    });
    const report = await planOf({
      ...base,
      ...byName({ matrix: { generators: [many("a"), many("name")] } }),
    });
    expect(report.findings[0].message).toContain("more than 2000 Applications");
  });
});

describe("of several destinations under one root", () => {
  const to = (name, destination) => ({
    [`argocd/${name}/shop.yaml`]: application(name, { path: `envs/${name}` }, { destination }),
    [`envs/${name}/data.yaml`]: [standard, data()],
  });
  const files = {
    "root.yaml": application("root", { path: "argocd", directory: { recurse: true } }),
    ...to("east", { name: "east" }),
    ...to("west", { server: "https://west.example.com:443" }),
  };
  const WEST = "https://west.example.com:443";
  const change = { "envs/east/data.yaml": standard, "envs/west/data.yaml": standard };
  const complete = async (input) => ({ ...input, state: [] });
  const context = (name, server = "https://other.example.com") => ({ context: { name, server } });

  test.each([
    ["a path that its apps read", { paths: ["envs/east"] }, "east"],
    ["the folder of its Applications", { paths: ["argocd/west"] }, WEST],
    ["--destination", { destination: "east" }, "east"],
    ["the context's name", context("east"), "east"],
    ["the context's server", context("admin", "https://west.example.com/"), WEST],
  ])("%s picks one for a state", async (_name, options, name) => {
    const report = await planOf(files, change, { ...options, complete });
    expect(report.clusters.map((each) => each.name)).toEqual([name]);
    expect(alarms(report)).toEqual(["data-deleted data"]);
  });

  test("a path that shapes the apps of both picks both", async () => {
    const set = applicationSet(
      [{ git: { repoURL: URL, files: [{ path: "config/all.yaml" }] } }],
      "{{name}}",
      applicationSpec({ path: "envs/{{name}}" }, { destination: { name: "{{name}}" } }),
    );
    const fleet = { ...files, "argocd/east/shop.yaml": set, "argocd/west/shop.yaml": null };
    const report = await planOf(
      { ...fleet, "config/all.yaml": "[{ name: east }, { name: west }]" },
      { "config/all.yaml": "[]" },
      { paths: ["config"] },
    );
    expect(alarms(report)).toEqual(["data-deleted data east", "data-deleted data west"]);
  });

  test("those that are left out are named", async () => {
    expect(assumed(await planOf(files, change, { destination: "east" }))).toContain(WEST);
  });

  test.each([
    [{ ...context("other"), complete }, { hint: expect.stringContaining("--destination") }],
    [{ destination: "north" }, { hint: `they deploy to east and ${WEST}` }],
  ])("a choice that picks none says how to: %j", async (options, error) => {
    await expect(planOf(files, change, options)).rejects.toMatchObject(error);
  });
});
