import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  ABANDONED,
  alarms,
  application,
  applicationSet,
  chart,
  crd,
  data,
  database,
  DELETED,
  FINALIZER,
  inventory,
  kustomization,
  namespace,
  NONE,
  ofApplication,
  ofKustomization,
  ofRelease,
  OPTIONS,
  ownedBy,
  release,
  resource,
  run,
  UNCHECKED,
  vault,
} from "../../../test/apps.ts";
import { customKinds } from "../../ecosystem/custom-kinds.ts";
import { claim, pod } from "../../testing/builders.ts";

const keep = { "helm.sh/resource-policy": "keep" };
const byKubectl = [
  {
    manager: "kubectl-annotate",
    fieldsV1: { "f:metadata": { "f:annotations": { "f:helm.sh/resource-policy": {} } } },
  },
];
const vaults = crd("vaults", "Vault", "example.test");
const instance = { labels: { "app.kubernetes.io/instance": "wiki" } };
const tracking = (method) => ({
  ...resource("v1", "ConfigMap", "argocd")("argocd-cm"),
  data: { "application.resourceTrackingMethod": method },
});
const toShop = { destination: { namespace: "shop" } };

describe("removing", () => {
  test.each([
    ["a HelmRelease", release("wiki"), data(ofRelease("wiki")), DELETED],
    ["a suspended one", release("wiki", { suspend: true }), data(ofRelease("wiki")), NONE],
    [
      "one that only the cluster has suspended",
      release("wiki"),
      [release("wiki", { suspend: true }), ...data(ofRelease("wiki"))],
      NONE,
    ],
    ["one whose chart keeps the claim", release("wiki"), data(ofRelease("wiki", keep)), NONE],
    [
      "one whose claim kubectl has marked",
      release("wiki"),
      data({ ...ofRelease("wiki", keep), managedFields: byKubectl }),
      DELETED,
    ],
    ["one beside another's claim", release("wiki"), data(ofRelease("blog")), NONE],
    ["one with no state", release("wiki"), undefined, UNCHECKED],
    [
      "one that deploys elsewhere",
      release("wiki", { kubeConfig: { secretRef: {} } }),
      data({}),
      UNCHECKED,
    ],
    ["one with a StatefulSet", release("wiki"), database(ofRelease("wiki")), NONE],
    [
      "one whose StatefulSet deletes its claims",
      release("wiki"),
      database(ofRelease("wiki"), "Delete"),
      DELETED,
    ],
    [
      "one that orphans them",
      release("wiki", { uninstall: { deletionPropagation: "orphan" } }),
      [vault(ofRelease("wiki")), ...data(ownedBy(vault()))],
      NONE,
    ],
    ["one that may hold a claim's owner", release("wiki"), data(ownedBy(vault())), UNCHECKED],
    [
      "one that holds a CRD",
      release("wiki"),
      [
        crd("vaults", "Vault", "example.test", ofRelease("wiki")),
        vault(),
        ...data(ownedBy(vault())),
      ],
      DELETED,
    ],
    [
      "one with a CRD in crds/",
      release("wiki"),
      [
        crd("vaults", "Vault", "example.test", { labels: ofRelease("wiki").labels }),
        vault(),
        ...data(ownedBy(vault())),
      ],
      NONE,
    ],
    ["a Kustomization", kustomization("wiki"), data(ofKustomization("wiki")), DELETED],
    ["one that does not prune", kustomization("wiki", { prune: false }), undefined, NONE],
    [
      "one that orphans",
      kustomization("wiki", { deletionPolicy: "Orphan" }),
      data(ofKustomization("wiki")),
      NONE,
    ],
    [
      "one that deletes without pruning",
      kustomization("wiki", { prune: false, deletionPolicy: "Delete" }),
      data(ofKustomization("wiki")),
      DELETED,
    ],
    [
      "one whose claim is marked",
      kustomization("wiki"),
      data(ofKustomization("wiki", { "kustomize.toolkit.fluxcd.io/prune": "disabled" })),
      NONE,
    ],
    ["one that may hold a HelmRelease", kustomization("wiki"), data(ofRelease("wiki")), UNCHECKED],
    [
      "one that lists a HelmRelease",
      kustomization("wiki"),
      [
        kustomization("wiki", {}, {}, inventory("shop_wiki_helm.toolkit.fluxcd.io_HelmRelease")),
        ...data(ofRelease("wiki")),
      ],
      DELETED,
    ],
    [
      "one that lists no storage",
      kustomization("wiki"),
      [kustomization("wiki", {}, {}, inventory("shop_wiki__ConfigMap"))],
      NONE,
    ],
    [
      "one that lists a claim that the state lacks",
      kustomization("wiki"),
      [kustomization("wiki", {}, {}, inventory("shop_data__PersistentVolumeClaim"))],
      UNCHECKED,
    ],
    [
      "one that lists another's claim",
      kustomization("wiki"),
      [
        kustomization("wiki", {}, {}, inventory("shop_data__PersistentVolumeClaim")),
        ...data(ofKustomization("blog")),
      ],
      NONE,
    ],
    [
      "one that holds a namespace",
      kustomization("wiki"),
      [namespace("shop", ofKustomization("wiki")), ...data({})],
      DELETED,
    ],
    ["an Application", application("wiki"), data(ofApplication("wiki")), DELETED],
    [
      "one with the background finalizer",
      application("wiki", { finalizers: [`${FINALIZER}/background`] }),
      data(ofApplication("wiki")),
      DELETED,
    ],
    [
      "one with no finalizer",
      application("wiki", { finalizers: [] }),
      data(ofApplication("wiki")),
      NONE,
    ],
    [
      "one that has it only in the cluster",
      application("wiki", { finalizers: [] }),
      [application("wiki"), ...data(ofApplication("wiki"))],
      DELETED,
    ],
    [
      "one whose claim has Delete=false",
      application("wiki"),
      data(ofApplication("wiki", { [OPTIONS]: "Prune=false,Delete=false" })),
      NONE,
    ],
    [
      "one whose claim has only Prune=false",
      application("wiki"),
      data(ofApplication("wiki", { [OPTIONS]: "Prune=false" })),
      DELETED,
    ],
    [
      "one whose claim has Helm's mark",
      application("wiki"),
      data(ofApplication("wiki", keep)),
      NONE,
    ],
    [
      "one beside another's claim",
      application("wiki", {}, toShop),
      data(ofApplication("blog")),
      NONE,
    ],
    [
      "one that tracks by label",
      application("wiki"),
      database(instance, "Retain", instance),
      DELETED,
    ],
    [
      "one that tracks by annotation",
      application("wiki"),
      database({ ...instance, ...ofApplication("wiki") }, "Retain", instance),
      NONE,
    ],
    [
      "an app of apps",
      application("root"),
      [application("wiki", ofApplication("root")), ...data(ofApplication("wiki"))],
      DELETED,
    ],
    ["one whose apps the state lacks", application("root"), data(ofApplication("wiki")), UNCHECKED],
    ["an ApplicationSet", applicationSet(["wiki"]), data(ofApplication("wiki")), DELETED],
    [
      "one that preserves resources",
      applicationSet(["wiki"], { syncPolicy: { preserveResourcesOnDeletion: true } }),
      data(ofApplication("wiki")),
      NONE,
    ],
    [
      "one that disowns its Applications",
      applicationSet(
        ["wiki"],
        { syncPolicy: { applicationsSync: "create-update" } },
        { finalizers: [FINALIZER] },
      ),
      [application("wiki", ownedBy(applicationSet([]))), ...data(ofApplication("wiki"))],
      NONE,
    ],
    [
      "one with a Git generator",
      applicationSet([], { generators: [{ git: {} }] }),
      data(ofApplication("wiki")),
      UNCHECKED,
    ],
    [
      "one in Argo CD's own namespace, whatever its name",
      application("wiki", { namespace: "gitops" }),
      data(ofApplication("wiki")),
      DELETED,
    ],
    [
      "one that argocd-cm makes track by label",
      application("wiki"),
      [tracking("label"), ...data(instance, "data-db-0")],
      DELETED,
    ],
    [
      "one that it makes track by annotation",
      application("wiki", {}, toShop),
      [tracking("annotation"), ...data(instance)],
      NONE,
    ],
    [
      "one whose tracking is unknown",
      application("wiki", {}, toShop),
      data(instance, "data-db-0"),
      NONE,
    ],
    [
      "a HelmRelease that is written with no namespace",
      release("wiki", {}, { namespace: undefined }),
      [claim("other"), ...data(ofRelease("wiki"))],
      UNCHECKED,
    ],
    ["one whose claim has only its chart's labels", release("wiki"), data(instance), UNCHECKED],
    [
      "one that may hold a database with no owner references",
      release("wiki"),
      data({ labels: { application: "spilo", "cluster-name": "db" } }, "pgdata-db-0"),
      UNCHECKED,
    ],
    ["a CRD", vaults, data(ownedBy(vault())), DELETED],
    [
      "an ApplicationSet whose patch adds the finalizer",
      applicationSet(["wiki"], {
        syncPolicy: { preserveResourcesOnDeletion: true },
        templatePatch: `metadata: { finalizers: [${FINALIZER}] }`,
      }),
      data(ofApplication("wiki")),
      DELETED,
    ],
    [
      "a HelmRelease that may hold an operator's CRD",
      release("wiki"),
      [vault(), ...data(ownedBy(vault()))],
      UNCHECKED,
    ],
    ["a CRD whose resources own no claim", vaults, [vault(), ...data({})], NONE],
    ["one with no state", vaults, undefined, UNCHECKED],
    [
      "that of Certificates",
      crd("certificates", "Certificate", "cert-manager.io"),
      undefined,
      NONE,
    ],
    ["a namespace with no state", namespace("shop"), undefined, UNCHECKED],
    [
      "the namespace of a Kustomization",
      namespace("flux-system"),
      [kustomization("wiki"), ...data(ofKustomization("wiki"))],
      DELETED,
    ],
  ])("%s", async (_name, removed, state, expected) => {
    expect(await alarms([removed], [], state)).toBe(expected);
  });
});

describe("changing", () => {
  const [own, set] = [data(ofRelease("wiki")), database(ofRelease("wiki"))];
  const byReference = (name) =>
    release("wiki", { chart: undefined, chartRef: { kind: "OCIRepository", name } });
  const git = (path) => applicationSet([], { generators: [{ git: { directories: [{ path }] } }] });
  test.each([
    ["a release's name", release("wiki"), release("wiki", { releaseName: "docs" }), own, DELETED],
    [
      "its name, with no state",
      release("wiki"),
      release("wiki", { releaseName: "docs" }),
      undefined,
      UNCHECKED,
    ],
    [
      "its name to what it was",
      release("wiki"),
      release("wiki", { releaseName: "wiki" }),
      own,
      NONE,
    ],
    [
      "its target namespace",
      release("wiki"),
      release("wiki", { targetNamespace: "docs" }),
      own,
      DELETED,
    ],
    [
      "its storage namespace",
      release("wiki"),
      release("wiki", { storageNamespace: "docs" }),
      own,
      DELETED,
    ],
    ["its chart", release("wiki"), release("wiki", chart("docs")), own, DELETED],
    [
      "its chart in place",
      release("wiki"),
      release("wiki", { ...chart("docs"), upgrade: { chartNameChangeStrategy: "InPlaceUpdate" } }),
      own,
      NONE,
    ],
    ["its chart to a reference of that name", release("wiki"), byReference("wiki"), own, NONE],
    ["its chart to an unknown reference", release("wiki"), byReference("docs"), own, UNCHECKED],
    [
      "a HelmRelease's name",
      release("wiki"),
      release("docs", { releaseName: "wiki" }),
      own,
      DELETED,
    ],
    [
      "it, where the release finds its claims",
      release("wiki"),
      release("docs", { releaseName: "wiki" }),
      set,
      NONE,
    ],
    [
      "it, where the state has the claims alone",
      release("wiki"),
      release("docs"),
      data(instance, "data-wiki-db-0"),
      ABANDONED,
    ],
    [
      "it, where the chart keeps a claim with its name",
      release("wiki"),
      release("docs"),
      data(ofRelease("wiki", keep), "wiki-files"),
      ABANDONED,
    ],
    ["it, where the release does not", release("wiki"), release("docs"), set, ABANDONED],
    [
      "a Kustomization's name",
      kustomization("wiki"),
      kustomization("docs"),
      data(ofKustomization("wiki")),
      DELETED,
    ],
    [
      "an Application's name",
      application("wiki"),
      application("docs"),
      data(ofApplication("wiki")),
      DELETED,
    ],
    [
      "a list, which loses an element",
      applicationSet(["wiki", "blog"]),
      applicationSet(["blog"]),
      data(ofApplication("wiki")),
      DELETED,
    ],
    [
      "a list, which gains one",
      applicationSet(["wiki"]),
      applicationSet(["blog", "wiki"]),
      data(ofApplication("wiki")),
      NONE,
    ],
    [
      "a list that may not delete",
      applicationSet(["wiki"]),
      applicationSet([], { syncPolicy: { applicationsSync: "create-update" } }),
      data(ofApplication("wiki")),
      NONE,
    ],
    ["a Git generator", git("apps/*"), git("other/*"), data(ofApplication("wiki")), UNCHECKED],
    ["nothing in a Git generator", git("apps/*"), git("apps/*"), data(ofApplication("wiki")), NONE],
  ])("%s", async (_name, before, after, state, expected) => {
    expect(await alarms([before], [after], state)).toBe(expected);
  });
});

test("a finding gives the whole chain, and a fix for each link", async () => {
  const state = [
    release("wiki", {}, ofKustomization("apps")),
    vault(ofRelease("wiki")),
    ...data(ownedBy(vault())),
  ];
  const [{ cause, fix }] = (await run([kustomization("apps")], [], state)).findings;
  expect(cause).toMatch(
    /vault shop\/db.*helmrelease shop\/wiki.*kustomization flux-system\/apps.*Flux prunes it/,
  );
  expect(fix).toMatch(/deletionPolicy to Orphan.*prune: disabled.*resource-policy: keep/s);
});

test("with no --deployer, a HelmRelease is taken to be applied by Flux", async () => {
  const marked = release(
    "wiki",
    {},
    { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } },
  );
  const { findings } = await run([marked], [], data(ofRelease("wiki")), { deployer: undefined });
  expect(findings.map(({ code }) => code)).not.toContain(DELETED);
});

test("what is not checked has a fix of several lines", async () => {
  const [{ fix }] = (await run([namespace("shop")], [])).findings;
  expect(fix).toMatch(/^add --cluster.*\nOr keep namespace shop.*\n {2}kubectl annotate/);
});

test("a Kustomization keeps what it takes over from one that it prunes", async () => {
  const moved = claim("data", { namespace: "shop" });
  expect(await alarms([kustomization("wiki")], [moved], data(ofKustomization("wiki")))).toBe(NONE);
  expect(await alarms([release("wiki")], [moved], data(ofRelease("wiki")))).toContain(DELETED);
});

test.each([
  [true, DELETED],
  [false, NONE],
])(
  "manifests that are dropped with their Kustomization follow its prune: %s",
  async (prune, expected) => {
    const held = claim("data", { namespace: "shop", ...ofKustomization("wiki") });
    expect(await alarms([kustomization("wiki", { prune }), held], [])).toBe(expected);
  },
);

test.each([
  ["hr/shop/wiki", [release("wiki"), ...data(ofRelease("wiki"))], DELETED],
  ["helmrelease/shop/wiki", data(ofRelease("wiki")), DELETED],
  ["ks/flux-system/wiki", data(ofKustomization("wiki")), UNCHECKED],
  ["app/argocd/wiki", [application("wiki"), ...data(ofApplication("wiki"))], DELETED],
  ["crd/vaults.example.test", data(ownedBy(vault())), DELETED],
])("--delete %s", async (key, state, expected) => {
  expect(await alarms(undefined, [], state, { delete: [key] })).toBe(expected);
});

test("a claim is deleted exactly when a chain of Kustomizations leads to it, loops or not", async () => {
  const parents = fc.array(fc.nat(4), { minLength: 5, maxLength: 5 });
  const property = fc.asyncProperty(parents, async (parentOf) => {
    const all = parentOf.map((parent, n) =>
      kustomization(`k${n}`, {}, ofKustomization(`k${parent}`)),
    );
    const above = new Set([4]);
    for (const each of above) above.add(parentOf[each]);
    const state = [...all, ...data(ofKustomization("k4"))];
    expect(await alarms([all[0]], [], state, { wholeCluster: true })).toBe(
      above.has(0) ? DELETED : NONE,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a dump keeps no values, and enough to follow the deletion", async () => {
  const helm = { values: "password: hunter2", parameters: [{ name: "a", value: "hunter2" }] };
  const kept = [
    release("wiki", { values: { password: "hunter2" } }, ofKustomization("apps")),
    kustomization("apps", { postBuild: { substitute: { a: "hunter2" } } }),
    application("blog", {}, { source: { repoURL: "https://me:hunter2@example.test", helm } }),
    applicationSet(["docs"]),
  ].map(customKinds.keep);
  expect(JSON.stringify(kept)).not.toContain("hunter2");
  expect(kept.map(customKinds.keep)).toEqual(kept);
  const state = [...kept, ...data(ofRelease("wiki"))];
  expect(await alarms(undefined, [], state, { delete: ["ks/flux-system/apps"] })).toBe(DELETED);
});

describe("a state with other claims", () => {
  const web = pod("web", { namespace: "shop", claims: ["unseen"] });

  test.each([
    ["a Kustomization that may deploy anywhere", kustomization("wiki"), []],
    ["a CRD whose resources may be anywhere", vaults, []],
    ["a HelmRelease, if a pod mounts a claim that it lacks", release("wiki"), [web]],
    ["a namespace, likewise", namespace("shop"), [web]],
  ])("does not clear %s, unless it is whole", async (_name, removed, more) => {
    const state = [...data({}), ...more];
    expect(await alarms([removed], [], state)).toContain(UNCHECKED);
    expect(await alarms([removed], [], state, { wholeCluster: true })).not.toContain(UNCHECKED);
  });
});
