// Changes that reach an app through something that Stowage cannot read or run.
import { describe, expect, test } from "vitest";
import {
  alarms,
  application,
  applicationSet,
  applicationSpec,
  bootstrap,
  data,
  fluxSource,
  kustomization,
  planOf,
  resource,
  sourceRef,
  standard,
  URL,
} from "../../../test/gitops.ts";

const [SHOP, NONE] = [["not-checked shop"], []];
const claims = { "shop/db/data.yaml": data(), "shop/logs.yaml": data("logs") };
const flux = { ...bootstrap("prod"), "prod/class.yaml": standard, ...claims };

describe("a Flux source", () => {
  const from = (kind, spec, ...others) => ({
    "prod/shop.yaml": [
      fluxSource(kind, "flux-system/own", spec),
      kustomization("shop", "shop", { sourceRef: { kind, name: "own" } }),
      ...others,
    ],
  });
  const git = (spec, ...others) => from("GitRepository", { url: URL, ...spec }, ...others);
  const oci = (spec) => from("OCIRepository", { url: "oci://registry.example.com/shop", ...spec });
  const including = (toPath, tag) =>
    git(
      { include: [{ repository: { name: "db" }, toPath }] },
      fluxSource("GitRepository", "flux-system/db", {
        url: "https://example.com/db",
        ref: { tag },
      }),
    );
  const bucket = (bucketName) => from("Bucket", { bucketName });
  const withVariable = (NAME) => ({
    "prod/shop.yaml": [
      fluxSource("Bucket", "flux-system/own", {}),
      kustomization("shop", "shop", {
        sourceRef: { kind: "Bucket", name: "own" },
        postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "vars" }] },
      }),
      resource("v1", "ConfigMap", "flux-system/vars", { data: { NAME } }),
    ],
  });
  const edit = { "shop/db/data.yaml": data("new") };
  const filtered = (semverFilter) => oci({ ref: { semver: "*", semverFilter } });
  const copied = (exclude, source = sourceRef) => ({
    "prod/shop.yaml": [
      fluxSource("OCIRepository", "flux-system/image", { url: "oci://registry.example.com/shop" }),
      resource("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system/all", {
        spec: {
          sources: [{ alias: "repo", ...source }],
          artifacts: [
            { name: "shop", copy: [{ from: "@repo/shop/**", to: "@artifact/", exclude }] },
          ],
        },
      }),
      kustomization("shop", ".", { sourceRef: { kind: "ExternalArtifact", name: "shop" } }),
    ],
  });
  const ofBootstrap = { "prod/shop.yaml": kustomization("shop", "shop") };

  test.each([
    ["checks out less", git(), git({ sparseCheckout: ["shop/db"] }), ["data-deleted logs"]],
    ["checks out all that is used", git(), git({ sparseCheckout: ["shop"] }), NONE],
    ["checks out by a prefix", git(), git({ sparseCheckout: ["./shop/db", "shop/log"] }), NONE],
    [
      "checks out less, with an empty ignore",
      ...[{}, { sparseCheckout: ["shop/db"] }].map((spec) => ({
        ...git({ ignore: "", ...spec }),
        "shop/kustomization.yaml": "resources: [logs.yaml, db/data.yaml]",
      })),
      SHOP,
    ],
    ["leaves out the whole folder", git(), git({ ignore: "/shop" }), SHOP],
    ["includes another version", including("shop/db", "v1"), including("shop/db", "v2"), SHOP],
    ["includes it elsewhere", including("blog", "v1"), including("blog", "v2"), NONE],
    ["is another bucket", bucket("a"), bucket("b"), SHOP],
    ["is a bucket whose variables change", withVariable("a"), withVariable("b"), SHOP],
    ["is a range of versions", git({ ref: { semver: "1.x" } }), edit, ["not-checked data.yaml"]],
    ["is a tag", git({ ref: { tag: "v1" } }), edit, NONE],
    ["ignores more of an image", oci(), oci({ ignore: "db/" }), SHOP],
    ["has other credentials", oci(), oci({ secretRef: { name: "other" } }), NONE],
    ["filters other versions", filtered("-rc"), filtered("-beta"), SHOP],
    [
      "copies from elsewhere",
      copied(["*.md"], { kind: "OCIRepository", name: "image" }),
      { "shop/notes.txt": "new" },
      NONE,
    ],
    ["copies less", copied(["*.md"]), copied(["db/*"]), SHOP],
    ["copies a file that changes", copied(["*.md"]), edit, SHOP],
    [
      "gives way to one on another branch",
      ofBootstrap,
      git({ ref: { branch: "next" } }),
      ["not-checked own"],
    ],
    ["gives way to one on the same", ofBootstrap, git({ ref: { branch: "main" } }), NONE],
  ])("%s", async (_name, before, change, expected) => {
    expect(alarms(await planOf({ ...flux, ...before }, change))).toEqual(expected);
  });
});

describe("variables from a Secret that is not in the repository", () => {
  const taking = (...names) => ({
    "prod/shop.yaml": kustomization("shop", "shop", {
      postBuild: {
        substitute: { A: "b" },
        substituteFrom: names.map((name) => ({ kind: "Secret", name })),
      },
    }),
  });
  const made = (name, key) => ({
    "prod/secret.yaml": resource("external-secrets.io/v1", "ExternalSecret", "flux-system/maker", {
      spec: { target: { name }, dataFrom: [{ extract: { key } }] },
    }),
  });
  const byHand = (NAME) => ({
    "setup/vars.yaml": resource("v1", "Secret", "flux-system/vars", { stringData: { NAME } }),
  });
  const copy = (NAME) => ({
    "prod/secret.yaml": resource("v1", "Secret", "other/vars", { stringData: { NAME } }),
  });
  const fleet = { ...flux, ...taking("vars"), "shop/db/data.yaml": data("${NAME:=data}") };

  test.each([
    ["another Secret", {}, taking("other"), SHOP],
    ["no Secret", {}, taking(), SHOP],
    ["what makes it changes", made("vars", "a"), made("vars", "b"), SHOP],
    ["what makes another changes", made("other", "a"), made("other", "b"), NONE],
    ["a file that is applied by hand has it", byHand("a"), byHand("b"), ["not-checked vars.yaml"]],
    ["a Secret that may be copied changes", copy("a"), copy("b"), SHOP],
    ["a variable gives way to its default", {}, claims, SHOP],
    ["its claim goes", {}, { "shop/db/data.yaml": null }, ["data-deleted data"]],
    ["no storage field has a variable", claims, taking("other"), NONE],
  ])("%s", async (_name, before, change, expected) => {
    expect(alarms(await planOf({ ...fleet, ...before }, change))).toEqual(expected);
  });

  test("--var settles it", async () => {
    const settings = { var: { NAME: "data" } };
    expect(alarms(await planOf(fleet, taking("other"), { settings }))).toEqual([]);
  });
});

describe("Argo CD", () => {
  const argo = {
    "root.yaml": application("root", { path: "argo" }),
    "argo/class.yaml": standard,
    ...claims,
  };
  const shop = (source, spec) => ({
    "argo/shop.yaml": application("shop", { path: "shop", ...source }, spec),
  });
  const sources = (...revisions) =>
    shop(
      {},
      {
        sources: revisions.map((targetRevision, at) => ({
          repoURL: URL,
          targetRevision,
          ...[{ path: "shop" }, { path: "shop/db" }, { ref: "values" }][at],
        })),
      },
    );
  const set = (generator, source = { path: "shop" }) => ({
    "argo/shop.yaml": applicationSet([generator], "{{path.basename}}", applicationSpec(source)),
  });
  const onBranch = (revision) =>
    set({ git: { repoURL: URL, revision, directories: [{ path: "shop" }] } });
  const cluster = (env, config) => ({
    "argo/edge.yaml": resource("v1", "Secret", "argocd/edge", {
      metadata: { labels: { "argocd.argoproj.io/secret-type": "cluster", env } },
      stringData: { config },
    }),
  });
  const onClusters = { ...set({ clusters: {} }), ...cluster("prod", "a") };
  const [values, edited] = [{ "env/prod.yaml": "size: 5Gi" }, { "env/prod.yaml": "size: 1Gi" }];
  const withValues = (...valueFiles) => ({ ...shop({ helm: { valueFiles } }), ...values });
  const SET = ["not-checked all"];

  test.each([
    ["a second source's branch", sources("main", "main"), sources("main", "next"), SHOP],
    [
      "the branch of values",
      sources("main", "main", "main"),
      sources("main", "main", "next"),
      SHOP,
    ],
    ["one more source on the branch", sources("main"), sources("main", "HEAD"), NONE],
    [
      "a file under a range of versions",
      shop({ targetRevision: "1.x" }),
      { "shop/logs.yaml": null },
      ["not-checked logs.yaml"],
    ],
    [
      "a file that is left out, on a branch named like a range",
      shop({ targetRevision: "release-1.x" }),
      { "shop/db/data.yaml": null },
      NONE,
    ],
    [
      "a new file beside a manifest that is switched off",
      { ...shop({ path: "db" }), "db/a.yaml": "# moved\n" },
      { "db/b.yaml": "" },
      NONE,
    ],
    ["a Git generator's branch", onBranch("main"), onBranch("next"), SET],
    ["a cluster's label", onClusters, cluster("dev", "a"), SET],
    ["a cluster's credentials", onClusters, cluster("prod", "b"), NONE],
    [
      "values for each cluster",
      {
        ...set({ clusters: {} }, { path: "shop", helm: { valueFiles: ["/env/{{name}}.yaml"] } }),
        ...values,
      },
      edited,
      SET,
    ],
    ["values that a plugin decrypts", withValues("secrets://../env/prod.yaml"), edited, SHOP],
    [
      "values after a URL",
      withValues("https://example.com/a.yaml", "/env/prod.yaml"),
      edited,
      SHOP,
    ],
    [
      "a file that a plugin is given",
      { ...shop({ plugin: { env: [{ name: "ARGS", value: "-f ../env/prod.yaml" }] } }), ...values },
      edited,
      SHOP,
    ],
    ["a file that it is not", { ...shop({ plugin: { name: "x" } }), ...values }, edited, NONE],
    [
      "a file that a plugin's folder names, with no plugin named",
      { ...shop({ path: "db" }), "db/helmfile.yaml": "values: [../env/prod.yaml]", ...values },
      edited,
      SHOP,
    ],
    [
      "what an import imports",
      {
        ...shop(),
        "shop/main.jsonnet": "import '../lib/a.libsonnet'",
        "lib/a.libsonnet": "import 'b.libsonnet'",
        "lib/b.libsonnet": "1",
      },
      { "lib/b.libsonnet": "2" },
      SHOP,
    ],
  ])("%s", async (_name, before, change, expected) => {
    expect(alarms(await planOf({ ...argo, ...before }, change))).toEqual(expected);
  });
});
