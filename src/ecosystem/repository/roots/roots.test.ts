import { describe, expect, test } from "vitest";
import {
  alarms,
  application,
  assumed,
  bootstrap,
  data,
  fluxSource,
  helmRelease,
  kustomization,
  planOf,
  pointedAt,
  resource,
  sourceRef,
  standard,
  tryPlan,
  URL,
  user,
} from "../../../../test/gitops.ts";

const claims = { "shop/data.yaml": data(), "shop/logs.yaml": data("logs") };
const dropped = { "shop/data.yaml": null };
const release = { "db/release.yaml": helmRelease("db/db", { chart: { spec: { chart: "db" } } }) };
const flux = { ...bootstrap("prod"), "prod/shop.yaml": kustomization("shop", "shop"), ...claims };

test.each([
  ["a HelmRelease", release],
  ["an Application of a remote chart", { "argo/db.yaml": application("db", { chart: "db" }) }],
])("beside only %s, the other manifests are deployed too", async (_name, apps) => {
  expect(alarms(await planOf({ ...apps, ...claims }, dropped))).toEqual(["data-deleted data"]);
});

test("the folder of the last app that goes is not taken to be applied by hand", async () => {
  const other = application("db", { chart: "db" });
  const files = {
    "argo/db.yaml": other,
    "argo/shop.yaml": application("shop", { path: "shop" }),
    "shop/data.yaml": data(),
  };
  expect(alarms(await planOf(files, { "argo/shop.yaml": null }))).toEqual(["data-deleted data"]);
});

test("a path that an app reads is planned as that app, and no other is", async () => {
  const { findings } = await planOf(flux, dropped, { paths: ["shop"] });
  expect(findings).toMatchObject([{ code: "data-deleted", app: "Kustomization flux-system/shop" }]);
  expect(
    await tryPlan({ ...flux, "own/data.yaml": data() }, dropped, { paths: ["shop", "own"] }),
  ).toBeUndefined();
});

test("without a base, what no root leads to is named", async () => {
  expect(assumed(await planOf({ ...flux, "own/data.yaml": data() }))).toContain(
    "no cluster gets own/data.yaml",
  );
});

const sync = (url, path) => [
  fluxSource("GitRepository", "flux-system/flux-system", { url, ref: { branch: "main" } }),
  kustomization("flux-system", path),
];

test.each([
  ["is removed", null, true],
  ["leads to another folder", sync(URL, "shop"), true],
  ["reads another repository", sync("https://git.example.com/other/fleet", "prod"), true],
  ["changes its protocol", sync("ssh://git@git.example.com/team/fleet.git", "prod"), false],
])("what Flux starts from %s", async (_name, content, isUnseen) => {
  const report = await planOf(flux, { "prod/flux-system/gotk-sync.yaml": content });
  expect(alarms(report)).toEqual(isUnseen ? ["not-checked flux-system"] : []);
});

test("a loss through a renamed app points at its name", async () => {
  const change = { "prod/shop.yaml": kustomization("store", "shop") };
  expect(pointedAt(await planOf(flux, change), change)).toBe("prod/shop.yaml: name: store");
});

const withImage = (image) =>
  JSON.stringify(user()).replace(/"image":"[^"]*"/, `"image":"${image}"`);

const template = (name) =>
  `apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: ${name}\n`;
const terraform = (name) =>
  `resource "kubernetes_persistent_volume_claim" "db" {\n  metadata { name = "${name}" }\n}\n`;

test.each([
  ["a claim that is dropped", "manual/db.yaml", data("db"), null, true],
  ["a claim that shrinks", "manual/db.yaml", data("db"), data("db", { size: "1Mi" }), true],
  [
    "a kustomization that drops a file",
    "manual/kustomization.yaml",
    "resources: [a.yaml]",
    "resources: []",
    true,
  ],
  ["an image", "manual/web.yaml", withImage("app:1"), withImage("app:2"), false],
  ["a ConfigMap", "manual/map.yaml", resource("v1", "ConfigMap", "map"), null, false],
  ["a new claim", "manual/db.yaml", null, data("db"), true],
  ["a new file with no claim", "manual/class.yaml", null, standard, false],
  ["a HelmRelease that is dropped", "manual/db.yaml", release["db/release.yaml"], null, true],
  ["a file that is emptied", "manual/db.yaml", data("db"), "# moved\n", true],
  ["a name in a template", "manual/db.yaml.j2", template("{{ a }}"), template("{{ b }}"), true],
  ["a name in Terraform", "manual/db.tf", terraform("a"), terraform("b"), true],
  ["a file with no extension", "manual/db", data("db"), null, true],
  ["a hidden folder", ".manual/db.yaml", data("db"), null, true],
  ["a hidden archive", ".archive/db.yaml", data("db"), null, false],
  ["a namespace that is dropped", "manual/ns.yaml", resource("v1", "Namespace", "db"), null, true],
  ["an example", "docs/db.yaml", data("db"), null, false],
  ["the folder of an app that is switched off", "old/db.yaml", data("db"), null, false],
])(
  "where no root leads, a change to %s is not-checked only if storage is at stake",
  async (_name, file, was, now, isUnseen) => {
    const others = { "manual/a.yaml": data("a"), "archive/old.yaml": kustomization("old", "old") };
    const report = await planOf({ ...flux, ...others, [file]: was }, { [file]: now });
    expect(alarms(report)).toEqual(isUnseen ? [`not-checked ${file.split("/")[1]}`] : []);
    expect(assumed(report)).toContain(file);
  },
);

test("a root is followed though another deploys an app of its name from other folders", async () => {
  const files = {
    "old/root.yaml": application("root", { path: "apps" }),
    "apps/shop.yaml": application("shop", { path: "shop" }),
    "new/shop.yaml": application("shop", { path: "store" }),
    "store/data.yaml": data(),
    "store/logs.yaml": data("logs"),
    ...claims,
  };
  expect(alarms(await planOf(files, { "store/data.yaml": null }))).toEqual([
    "data-deleted data new",
  ]);
});

test("a broken app that holds only releases of remote charts deploys no other file", async () => {
  const remote = helmRelease("shop/db", { chartRef: { kind: "OCIRepository", name: "db" } });
  const files = {
    ...flux,
    "shop/db.yaml": remote,
    "shop/broken.yaml": "apiVersion: v1\nkind: [\nmetadata:",
  };
  const change = { "manual/map.yaml": resource("v1", "ConfigMap", "map") };
  expect(alarms(await planOf(files, change))).toEqual([]);
});

test("a fault that was there before is not put on a line that the change edits", async () => {
  const lost = data("lost", { spec: { dataSource: { kind: "VolumeSnapshot", name: "a" } } });
  const files = {
    ...flux,
    "shop/lost.yaml": [
      lost,
      { ...user("web", "lost"), spec: { ...user("web", "lost").spec, strategy: undefined } },
    ],
  };
  const { findings } = await planOf(files, {
    "prod/shop.yaml": kustomization("shop", "shop", {
      commonMetadata: { labels: { storage: "a" } },
    }),
  });
  const existing = findings.filter((each) => each.existing).map(({ location }) => location.file);
  expect(new Set(existing)).toEqual(new Set(["shop/lost.yaml"]));
});

test("an object that was exported from a cluster is a manifest like any other", async () => {
  const files = { ...flux, "shop/data.yaml": data("data", { uid: "1" }) };
  expect(alarms(await planOf(files, { "shop/logs.yaml": null }))).toEqual(["data-deleted logs"]);
  expect(alarms(await planOf(files, dropped))).toEqual(["data-deleted data"]);
});

describe("a ResourceSet", () => {
  const set = (resources, spec = { inputs: [{ name: "db" }] }) => ({
    "prod/set.yaml": resource("fluxcd.controlplane.io/v1", "ResourceSet", "shop/set", {
      spec: { resources, ...spec },
    }),
  });
  const [ofClaims, ofApps] = [
    [data("<< inputs.name >>")],
    [kustomization("db", "<< inputs.name >>")],
  ];
  const provider = (name) => ({
    "prod/inputs.yaml": resource(
      "fluxcd.controlplane.io/v1",
      "ResourceSetInputProvider",
      "shop/inputs",
      {
        spec: { type: "Static", defaultValues: { name } },
      },
    ),
  });
  const provided = set(ofClaims, {
    inputsFrom: [{ kind: "ResourceSetInputProvider", name: "inputs" }],
  });

  test.each([
    ["loses an input", set(ofClaims), set(ofClaims, { inputs: [] })],
    ["is added", {}, set(ofApps)],
    ["is removed", set(ofClaims), { "prod/set.yaml": null }],
    ["gets another input from its provider", { ...provided, ...provider("a") }, provider("b")],
    ["loses its provider", { ...provided, ...provider("a") }, { "prod/inputs.yaml": null }],
    [
      "may deploy a file that changes",
      { ...set(ofApps), "db/map.yaml": resource("v1", "ConfigMap", "a") },
      { "db/map.yaml": null },
    ],
  ])("is not checked when it %s", async (_name, before, change) => {
    const { findings } = await planOf({ ...flux, ...before }, change);
    expect(findings).toMatchObject([
      {
        code: "not-checked",
        message: expect.stringContaining("ResourceSet"),
        object: expect.stringMatching(/^resourceset/),
      },
    ]);
  });

  test.each([
    ["a manifest", "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }", ["not-checked"]],
    ["another tool's settings", "apiVersion: v1alpha1\nkind: HostnameConfig", []],
  ])("may deploy a template only of Kubernetes objects: %s", async (_name, text, expected) => {
    const { findings } = await planOf({ ...flux, ...set(ofApps) }, { "nodes/a.yaml.j2": text });
    expect(findings.map(({ code }) => code)).toEqual(expected);
  });

  test("raises nothing while the change leaves it alone", async () => {
    const files = { ...flux, ...provided, ...provider("a") };
    expect(alarms(await planOf(files, dropped))).toEqual(["data-deleted data"]);
  });
});

test.each([
  fluxSource("HelmChart", "flux-system/apps", { chart: "./charts/apps", sourceRef }),
  resource("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system/all", {
    spec: {
      sources: [{ alias: "repo", ...sourceRef }],
      artifacts: [{ name: "apps", copy: [{ from: "@repo/charts/apps/**", to: "@artifact/" }] }],
    },
  }),
])(
  "a chart of apps that a chartRef reaches through a $kind is no root of its own",
  async (source) => {
    const kind = source.kind === "HelmChart" ? source.kind : "ExternalArtifact";
    const { clusters } = await planOf({
      ...bootstrap("prod"),
      "prod/apps.yaml": [
        source,
        helmRelease("flux-system/apps", { chartRef: { kind, name: "apps" } }),
      ],
      "charts/apps/Chart.yaml": "{ apiVersion: v2, name: apps, version: 1.0.0 }",
      "charts/apps/templates/shop.yaml": kustomization("shop", "shop"),
      ...claims,
    });
    expect(clusters.map(({ name }) => name)).toEqual(["prod"]);
  },
);
