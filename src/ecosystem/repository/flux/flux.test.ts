import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  alarms,
  assumed,
  bootstrap,
  data,
  fluxSource,
  helmRelease,
  kustomization,
  planOf,
  pointedAt,
  resource,
  standard,
  tryPlan,
  URL,
  user,
} from "../../../../test/gitops.ts";
import { volume } from "../../../testing/builders.ts";

const shop = (spec = {}) => ({
  "clusters/prod/shop.yaml": kustomization("shop", "apps/shop", spec),
});
const fleet = {
  ...bootstrap("clusters/prod"),
  ...shop(),
  "clusters/prod/class.yaml": standard,
  "apps/shop/data.yaml": data(),
  "apps/shop/notes.yaml": resource("v1", "ConfigMap", "shop/notes"),
};
const dropData = { "apps/shop/data.yaml": null };
const DELETED = ["data-deleted data"];

describe("a Kustomization", () => {
  test.each([
    ["prunes what leaves its folder", {}, dropData, DELETED],
    ["prunes nothing with prune: false", { prune: false }, dropData, []],
    ["applies nothing while it is suspended", { suspend: true }, dropData, []],
    [
      "deletes all that it holds when it goes",
      {},
      { "clusters/prod/shop.yaml": null },
      ["data-deleted data"],
    ],
    [
      "loses nothing when its folder moves",
      {},
      { ...shop({ path: "apps/store" }), ...dropData, "apps/store/data.yaml": data() },
      [],
    ],
    [
      "is not checked when its folder is gone",
      {},
      { ...dropData, "apps/shop/notes.yaml": null },
      ["not-checked shop"],
    ],
    [
      "is not checked when a file is broken",
      {},
      { "apps/shop/data.yaml": "apiVersion: v1\nkind: [\nmetadata:" },
      ["not-checked shop"],
    ],
    ["is not checked when it is resumed", { suspend: true }, shop(), ["not-checked shop"]],
    ["leaves out what .sourceignore names", {}, { ".sourceignore": "data.yaml" }, DELETED],
    [
      "brings back what a later pattern names",
      {},
      { ".sourceignore": "/*\n!/clusters\n!/apps/shop" },
      [],
    ],
  ])("%s", async (_name, spec, change, expected) => {
    expect(alarms(await planOf({ ...fleet, ...shop(spec) }, change))).toEqual(expected);
  });

  test("says what a suspended one will drop", async () => {
    const report = await planOf({ ...fleet, ...shop({ suspend: true }) }, dropData);
    expect(assumed(report)).toMatch(/is suspended.*drops claim shop\/data/);
  });
});

describe("postBuild", () => {
  const sized = { ...fleet, "apps/shop/data.yaml": data("data", { size: "${SIZE:=1Gi}" }) };
  const from = (kind) => shop({ postBuild: { substituteFrom: [{ kind, name: "settings" }] } });
  const settings = (kind, body) => ({
    "clusters/prod/settings.yaml": kustomization("settings", "settings"),
    "settings/settings.yaml": resource("v1", kind, "flux-system/settings", body),
  });
  const inline = (SIZE) => shop({ postBuild: { substitute: { SIZE } } });
  const inMap = (SIZE) => ({ ...from("ConfigMap"), ...settings("ConfigMap", { data: { SIZE } }) });
  const inSecret = (SIZE) => ({
    ...from("Secret"),
    ...settings("Secret", { stringData: { SIZE } }),
  });

  test.each([
    ["substitute", inline, "clusters/prod/shop.yaml"],
    ["a ConfigMap that another Kustomization deploys", inMap, "settings/settings.yaml"],
    ["a Secret", inSecret, "settings/settings.yaml"],
  ])("follows a variable in %s, and points at it", async (_name, withSize, file) => {
    const report = await planOf({ ...sized, ...withSize("8Gi") }, withSize("4Gi"));
    expect(alarms(report)).toEqual(["rejected data"]);
    expect(pointedAt(report, withSize("4Gi"))).toBe(`${file}: SIZE: 4Gi`);
  });

  test("does not check storage whose encrypted variable changes", async () => {
    const files = { ...sized, ...inSecret("ENC[AES256_GCM,data:YQ==,type:str]") };
    const report = await planOf(files, inSecret("ENC[AES256_GCM,data:Yg==,type:str]"));
    expect(alarms(report)).toEqual(["not-checked shop"]);
    expect(JSON.stringify(report)).not.toContain("Yg==");
    expect(alarms(await planOf(files, { "apps/shop/web.yaml": user() }))).toEqual([]);
  });

  test("takes a value that itself lacks a variable as unknown", async () => {
    const parent = kustomization("parent", "parent", { postBuild: { substitute: { OTHER: "x" } } });
    const files = {
      ...sized,
      "clusters/prod/shop.yaml": parent,
      "parent/shop.yaml": Object.values(inline("${BIG}")),
    };
    expect((await planOf(files)).rejected).toEqual([]);
  });

  test("takes --var only where the repository has no value", async () => {
    const sizeWith = async (files) =>
      (await planOf({ ...sized, ...files }, undefined, { settings: { var: { SIZE: "3Gi" } } }))
        .coverage.size;
    expect([await sizeWith(from("Secret")), await sizeWith(inline("8Gi"))]).toEqual(["3Gi", "8Gi"]);
  });
});

describe("sources", () => {
  const from = (spec) => ({
    ...shop({ sourceRef: { kind: "GitRepository", name: "apps" } }),
    "clusters/prod/source.yaml": fluxSource("GitRepository", "flux-system/apps", spec),
  });
  const other = { url: "https://git.example.com/vendor/shop", ref: { branch: "main" } };

  test.each([
    [
      "this repository under another protocol",
      { url: "ssh://git@git.example.com:22/team/fleet.git" },
      DELETED,
    ],
    ["another repository with the same path", other, ["not-checked data.yaml"]],
    ["a tag of this repository", { url: URL, ref: { tag: "v1" } }, []],
  ])("%s", async (_name, spec, expected) => {
    expect(alarms(await planOf({ ...fleet, ...from(spec) }, dropData))).toEqual(expected);
  });

  test("one out of reach is not checked if it changes, and never stops the rest", async () => {
    const change = { ...from({ ...other, ref: { tag: "v2" } }), "clusters/prod/data.yaml": null };
    const report = await planOf(
      { ...fleet, ...from(other), "clusters/prod/data.yaml": data("logs") },
      change,
    );
    expect(alarms(report)).toEqual(["data-deleted logs", "not-checked shop"]);
  });

  test("a chart out of reach is a line of coverage if it is unchanged", async () => {
    const release = (version) => ({
      "apps/shop/release.yaml": [
        fluxSource("OCIRepository", "shop/db", {
          url: "oci://charts.example.com/db",
          ref: { tag: version },
        }),
        helmRelease("shop/db", { chartRef: { kind: "OCIRepository", name: "db" } }),
      ],
    });
    const untouched = await planOf({ ...fleet, ...release("1.0.0") }, dropData);
    expect(alarms(untouched)).toEqual(DELETED);
    expect(assumed(untouched)).toContain("HelmRelease shop/db could not be rendered");
    const touched = await planOf({ ...fleet, ...release("1.0.0") }, release("2.0.0"));
    expect(alarms(touched)).toEqual(["not-checked db"]);
    expect(pointedAt(touched, release("2.0.0"))).toBe("apps/shop/release.yaml: tag: 2.0.0");
  });

  test("a switch to another branch is not checked", async () => {
    const on = (branch) => from({ url: URL, ref: { branch } });
    expect(alarms(await planOf({ ...fleet, ...on("main") }, on("next")))).toEqual([
      "not-checked apps",
    ]);
    expect(alarms(await planOf({ ...fleet, ...on("master") }, on("main")))).toEqual([]);
  });

  test("a fork is this repository", async () => {
    const report = await planOf({ ...fleet, ...from({ url: URL }) }, dropData, {
      remotes: ["https://example.com/me/fork"],
    });
    expect(alarms(report)).toEqual(DELETED);
  });

  test("an ArtifactGenerator's copy is read where it comes from", async () => {
    const generator = resource(
      "source.extensions.fluxcd.io/v1beta1",
      "ArtifactGenerator",
      "flux-system/all",
      {
        spec: {
          sources: [{ alias: "repo", kind: "GitRepository", name: "flux-system" }],
          artifacts: [{ name: "apps", copy: [{ from: "@repo/apps/**", to: "@artifact/" }] }],
        },
      },
    );
    const spec = { path: "./shop", sourceRef: { kind: "ExternalArtifact", name: "apps" } };
    const files = { ...fleet, ...shop(spec), "clusters/prod/artifacts.yaml": generator };
    expect(alarms(await planOf(files, dropData))).toEqual(DELETED);
    // A HelmRelease there is no root of its own.
    const withRelease = { ...files, "apps/shop/db.yaml": helmRelease("shop/db", {}) };
    const { findings } = await planOf(withRelease, dropData, { paths: ["apps/shop"] });
    expect(findings).toMatchObject([{ app: "Kustomization flux-system/shop" }]);
  });
});

describe("roots", () => {
  const staging = {
    ...bootstrap("clusters/staging"),
    "clusters/staging/shop.yaml": kustomization("shop", "apps/shop", { prune: false }),
  };
  const names = (report) => report.clusters.map(({ name }) => name);

  test("each cluster gets a plan, and a path picks one", async () => {
    const both = await planOf({ ...fleet, ...staging }, dropData);
    expect(names(both)).toEqual(["clusters/prod", "clusters/staging"]);
    expect(alarms(both)).toEqual(["data-deleted data clusters/prod"]);
    const one = await planOf({ ...fleet, ...staging }, dropData, { paths: ["clusters/staging"] });
    expect([names(one), alarms(one)]).toEqual([["clusters/staging"], []]);
  });

  test("a folder of apps picks the clusters that deploy it", async () => {
    const blog = {
      "clusters/staging/blog.yaml": kustomization("blog", "blog"),
      "blog/more.yaml": kustomization("more", "apps/shop"),
    };
    expect(
      names(await planOf({ ...fleet, ...staging, ...blog }, undefined, { paths: ["blog"] })),
    ).toEqual(["clusters/staging"]);
    expect(await tryPlan(fleet, undefined, { paths: ["apps/shop"] })).toBeUndefined();
  });

  test("a second copy of a root is a new cluster, and takes nothing from the first", async () => {
    const files = {
      "flux/prod/shop.yaml": kustomization("shop", "apps/shop"),
      "apps/shop/data.yaml": data(),
    };
    const report = await planOf(files, {
      "flux/test/shop.yaml": kustomization("shop", "apps/shop"),
    });
    expect([names(report), alarms(report)]).toEqual([["flux/prod", "flux/test"], []]);
  });

  test("a waiver that one cluster uses is not unused", async () => {
    const waivers = ["data-deleted", "leaks-disk"].map((code) => ({ code, reason: "Known" }));
    const { findings } = await planOf({ ...fleet, ...staging }, dropData, {
      settings: { waivers },
    });
    expect(
      findings.filter(({ code }) => code === "unused-waiver").map(({ message }) => message),
    ).toEqual(["the waiver of leaks-disk is unused"]);
  });

  test("a state decides what becomes of the data", async () => {
    const bound = data("data", { uid: "1", spec: { volumeName: "disk" } });
    const claimRef = { namespace: "shop", name: "data", uid: "1" };
    const fateWith = async (policy) => {
      const disk = volume("disk", { driver: "disk.csi.example.com", policy, spec: { claimRef } });
      const state = [bound, disk].map((object) => ({
        object: { ...object, status: { phase: "Bound" } },
      }));
      const { changes } = await planOf(fleet, dropData, {
        complete: async (input) => ({ ...input, state }),
      });
      return changes.find((change) => change.data)?.data.fate;
    };
    expect([await fateWith("Delete"), await fateWith("Retain")]).toEqual(["deleted", "kept"]);
  });

  test("a state needs one cluster", async () => {
    const planning = planOf({ ...fleet, ...staging }, dropData, {
      complete: async (input) => input,
    });
    await expect(planning).rejects.toThrow("clusters/prod and clusters/staging");
  });

  test("a cluster needs no bootstrap files", async () => {
    const files = { ...fleet, "clusters/prod/flux-system/gotk-sync.yaml": null };
    expect(alarms(await planOf(files, dropData))).toEqual(DELETED);
    expect(alarms(await planOf(files, { "clusters/prod/shop.yaml": null }))).toEqual([
      "data-deleted data",
    ]);
  });

  test("the Flux Operator names the root", async () => {
    const instance = resource("fluxcd.controlplane.io/v1", "FluxInstance", "flux-system/flux", {
      spec: { sync: { url: URL, path: "apps" } },
    });
    const report = await planOf(
      { "setup/flux.yaml": instance, "apps/shop/data.yaml": data(), "apps/class.yaml": standard },
      dropData,
    );
    expect([names(report), alarms(report)]).toEqual([["apps"], DELETED]);
  });

  test("a root that moves is the same cluster", async () => {
    const moved = Object.fromEntries(
      Object.entries({ ...fleet, ...dropData }).flatMap(([path, content]) =>
        path.startsWith("clusters")
          ? [
              [path, null],
              [path.replace("prod", "main"), content],
            ]
          : [[path, content]],
      ),
    );
    expect(alarms(await planOf(fleet, { ...moved, ...bootstrap("clusters/main") }))).toEqual(
      DELETED,
    );
  });

  test("other tools' files stop nothing", async () => {
    const others = {
      "talos/patch.yaml": "- op: add\n  path: /machine\n",
      "talos/volume.yaml": "apiVersion: v1alpha1\nkind: UserVolumeConfig\nname: data\n",
      "ansible/site.yml": "- hosts: all\n  vars: {{ oops\n",
      "templates/ks.yaml":
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata:\n  name: {{ name }}\n",
      ".github/workflows/ci.yaml": "on: [push\n",
    };
    const report = await planOf({ ...fleet, ...others }, dropData);
    expect([names(report), alarms(report)]).toEqual([["clusters/prod"], DELETED]);
  });

  test("an app that moves to an archive is deleted, and is no new root", async () => {
    const report = await planOf(fleet, {
      "clusters/prod/shop.yaml": null,
      "archive/shop.yaml": kustomization("shop", "apps/shop"),
    });
    expect([names(report), alarms(report)]).toEqual([["clusters/prod"], DELETED]);
  });

  test("a changed manifest that no root leads to is named", async () => {
    expect(assumed(await planOf(fleet, { "docs/example.yaml": data("example") }))).toContain(
      "docs/example.yaml",
    );
  });

  test("plain manifests have none", async () => {
    expect(await tryPlan({ "data.yaml": data() })).toBeUndefined();
  });

  test("a loop ends with a message", async () => {
    const files = {
      "a/b.yaml": kustomization("b", "b"),
      "b/a.yaml": kustomization("a", "a"),
      "b/data.yaml": data(),
      "b/class.yaml": standard,
    };
    const report = await planOf(files, { "b/data.yaml": null });
    expect(alarms(report)).toEqual(DELETED);
    expect(assumed(report)).toMatch(/deploys itself through Kustomization.*loop/);
  });
});

test("an app that lies too deep is not checked, and the rest is planned", async () => {
  const chain = Array.from({ length: 22 }, (_, at) => [
    at === 0 ? "clusters/prod/chain.yaml" : `chain/${at}/next.yaml`,
    kustomization(`link-${at}`, `chain/${at + 1}`),
  ]);
  const { findings } = await planOf(fleet, { ...dropData, ...Object.fromEntries(chain) });
  expect(findings).toMatchObject([
    { code: "data-deleted" },
    { code: "not-checked", message: expect.stringContaining("more than 20 deep") },
  ]);
});

test("leaving apps unrendered changes no finding", async () => {
  const namespace = fc.constantFrom("shop", "blog", "wiki");
  const name = fc.constantFrom("one", "two");
  const object = fc.oneof(
    fc
      .tuple(name, namespace, fc.constantFrom("1Gi", "2Gi"))
      .map(([id, ns, size]) => data(id, { namespace: ns, size })),
    fc.tuple(name, namespace).map(([id, ns]) => user(`${id}-user`, id, ns)),
    namespace.map((id) => resource("v1", "Namespace", id)),
    fc.constantFrom("Retain", "Delete").map((reclaimPolicy) => ({ ...standard, reclaimPolicy })),
  );
  const idOf = ({ kind, metadata }) => `${kind} ${metadata.namespace} ${metadata.name}`;
  const objects = fc.uniqueArray(object, { minLength: 4, maxLength: 8, selector: idOf });
  let unaffected = 0;
  const property = fc.asyncProperty(objects, fc.option(object), async (all, next) => {
    const apps = all.flatMap((each, at) => [
      [`clusters/prod/${at}.yaml`, kustomization(`app-${at}`, `apps/${at}`)],
      [`apps/${at}/object.yaml`, each],
    ]);
    const files = { ...bootstrap("clusters/prod"), ...Object.fromEntries(apps) };
    const change = next ? { "apps/0/object.yaml": next } : { "clusters/prod/0.yaml": null };
    const [lazy, whole] = [
      await planOf(files, change),
      await planOf(files, change, { rendersAll: true }),
    ];
    unaffected += lazy.clusters[0].apps.filter(({ status }) => status === "unaffected").length;
    // The random part of a pod's name is made up.
    const added = ({ findings }) =>
      JSON.stringify(findings.filter(({ existing }) => !existing)).replace(
        /(-[\da-f]{10})-\w{5}/g,
        "$1",
      );
    expect(added(lazy)).toEqual(added(whole));
  });
  await fc.assert(property, { seed: 14, numRuns: 40 });
  expect(unaffected).toBeGreaterThan(20);
});
