import { describe, expect, test } from "vitest";
import { commandsIn, kubectl } from "../../../test/findings/kubectl.ts";
import { cluster, EBS, fates, faults, running } from "../../../test/plan-fixtures.ts";
import { claim, statefulSet, storageClass } from "../../testing/builders.ts";
import { plan } from "../plan.ts";

const fast = storageClass("fast", { provisioner: EBS });
const disk = (name, annotations = {}, labels = {}) =>
  claim(name, { className: "fast", annotations, labels });
const chart = { "app.kubernetes.io/managed-by": "Helm" };
const keep = { "helm.sh/resource-policy": "keep" };
const byHelm = { "meta.helm.sh/release-name": "app" };
const byArgo = { "argocd.argoproj.io/tracking-id": "app:/PersistentVolumeClaim:default/data" };
const byFlux = { "kustomize.toolkit.fluxcd.io/name": "apps" };
const byRelease = { "helm.toolkit.fluxcd.io/name": "app" };
const options = (value) => ({ "argocd.argoproj.io/sync-options": value });
const application = (name) => ({
  apiVersion: "argoproj.io/v1alpha1",
  kind: "Application",
  metadata: { name, namespace: "argocd" },
  spec: { destination: { namespace: "default" } },
});
const doubts = ({ findings }) =>
  findings.filter(({ code }) => code === "may-be-pruned").map(({ severity }) => severity);
const drop = (previous, settings = {}) =>
  plan({ previous: [fast, ...previous], apply: [fast], ...settings });

describe("four claims with Helm's keep mark", () => {
  const marked = [
    disk("argo", { ...keep, ...byArgo }, chart),
    disk("flux", keep, { ...chart, ...byFlux }),
    disk("helm", { ...keep, ...byHelm }, chart),
    disk("release", keep, { ...chart, ...byFlux, ...byRelease }),
  ];
  const kept = (report) =>
    fates(report)
      .filter((each) => each.includes("kept"))
      .map((each) => each.split(" ")[0])
      .toSorted();

  test("each follow the deployer that its manifest shows", async () => {
    const report = await drop(marked);
    expect([kept(report), doubts(report)]).toEqual([["helm", "release"], []]);
  });

  test("each follow the deployer that the state shows", async () => {
    const plain = marked.map(({ metadata }) => disk(metadata.name, keep, chart));
    const state = await running([fast, ...marked]);
    expect(kept(await drop(plain, { state }))).toEqual(["helm", "release"]);
  });

  test.each([
    ["argocd", [], []],
    ["flux", ["release"], []],
    ["helm", ["argo", "flux", "helm", "release"], ["warning", "warning"]],
  ])("under --deployer %s, %j stay", async (deployer, names, expected) => {
    const report = await drop(marked, { deployer });
    expect([kept(report), doubts(report)]).toEqual([names, expected]);
  });
});

describe("a claim with Helm's keep mark that shows no deployer", () => {
  const data = disk("data", keep, chart);

  test.each([
    ["nothing else", [], {}, ["note"]],
    ["--deployer helm", [], { deployer: "helm" }, []],
    ["an object of a Helm release", [disk("other", { ...keep, ...byHelm })], {}, []],
    ["an Application", [], { state: [application("shop")] }, ["warning"]],
    ["Helm and Flux", [disk("a", byHelm), disk("b", {}, byFlux)], {}, ["warning"]],
  ])("beside %s", async (_name, others, settings, expected) => {
    const report = await drop([data, ...others], settings);
    expect(fates(report)).toContain("data kept 5Gi");
    expect(doubts(report)).toEqual(expected);
  });

  test("follows the rest of the change", async () => {
    expect(fates(await drop([data, disk("b", byArgo)]))).toContain("data deleted 5Gi");
  });

  test("raises no doubt if it stays in the manifests, or its disk is retained", async () => {
    expect(doubts(await plan({ previous: [fast, data], apply: [fast, data] }))).toEqual([]);
    const retained = storageClass("fast", { policy: "Retain" });
    expect(doubts(await plan({ previous: [retained, data], apply: [retained] }))).toEqual([]);
  });
});

test("a hook raises a doubt only when it leaves the manifests", async () => {
  const hook = disk("data", { "helm.sh/hook": "pre-install" });
  expect(doubts(await drop([hook]))).toEqual(["note"]);
  expect(doubts(await drop([hook], { apply: [fast, hook] }))).toEqual([]);
});

test("a forced replace that only Argo CD would carry out is a warning while Helm is assumed", async () => {
  const manifests = [fast, disk("data", options("Force=true,Replace=true"))];
  expect(doubts(await plan({ previous: manifests, apply: manifests }))).toEqual(["warning"]);
});

describe("the claims of a StatefulSet that Argo CD prunes", () => {
  const INSTANCE = "app.kubernetes.io/instance";
  const db = ({ annotations = {}, template = {}, replicas = 2 } = {}) => {
    const volumeClaimTemplates = [disk("data", template)];
    const set = statefulSet("db", { replicas, annotations, workload: { volumeClaimTemplates } });
    const labels = { [INSTANCE]: "shop" };
    const pods = { ...set.spec.template, metadata: { labels } };
    return { ...set, spec: { ...set.spec, selector: { matchLabels: labels }, template: pods } };
  };
  const config = (method, rest = {}) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "argocd-cm", namespace: "argocd" },
    data: { "application.resourceTrackingMethod": method, ...rest },
  });
  const byLabel = [config("label"), application("shop")];
  const otherKey = config("label", { "application.instanceLabelKey": "example.com/app" });

  test.each([
    ["tracking by label", byLabel, db(), "deleted", []],
    ["tracking by annotation", [config("annotation"), application("shop")], db(), "kept", []],
    ["tracking by both", [config("annotation+label")], db(), "kept", []],
    ["another label", [otherKey, application("shop")], db(), "kept", []],
    ["another Application", [config("label"), application("wiki")], db(), "kept", []],
    ["a keep mark", byLabel, db({ template: options("Prune=false") }), "kept", []],
    ["a set with a tracking id", [], db({ annotations: byArgo }), "kept", []],
    ["no configuration", [], db(), "kept", ["note"]],
  ])("with %s", async (_name, argo, set, fate, expected) => {
    const report = await drop([set], { state: [...cluster, fast, ...argo], deployer: "argocd" });
    expect(fates(report)).toEqual([`data-db-0 ${fate} 5Gi`, `data-db-1 ${fate} 5Gi`]);
    expect(doubts(report)).toEqual(expected);
  });

  test("are not offered for deletion while they are to be saved", async () => {
    const state = await running([fast, db()]);
    const codes = async (deployer) =>
      (await drop([db()], { state, deployer, wholeCluster: true })).findings.map(
        ({ code }) => code,
      );
    expect(await codes("helm")).toContain("unused-claim");
    const underArgo = await codes("argocd");
    expect(underArgo).toContain("may-be-pruned");
    expect(underArgo).not.toContain("unused-claim");
  });

  test("stay when it is only scaled down, and raise no doubt under Helm", async () => {
    const apply = [fast, db({ replicas: 1 })];
    expect(faults(await drop([db()], { apply, state: byLabel }))).toEqual([]);
    expect(doubts(await drop([db()]))).toEqual([]);
  });

  test("are all saved by the fix", async () => {
    let state = await running([fast, db()]);
    const before = await drop([db()], { state: [...state, ...byLabel], deployer: "argocd" });
    expect(faults(before)).toContain("error data-deleted persistentvolumeclaim/default/data-db-0");
    for (const command of commandsIn(before.findings[0].fix)) state = await kubectl(command, state);

    const after = await drop([db()], { state: [...state, ...byLabel], deployer: "argocd" });

    expect(fates(after)).toEqual(["data-db-0 kept 5Gi", "data-db-1 kept 5Gi"]);
  });
});

describe("a claim that becomes a hook", () => {
  const staying = { "argocd.argoproj.io/hook-delete-policy": "HookFailed" };

  test.each([
    ["helm", "helm.sh/hook", "pre-install", {}],
    ["helm", "helm.sh/hook", "pre-upgrade", {}],
    ["argocd", "helm.sh/hook", "test", {}],
    ["argocd", "argocd.argoproj.io/hook", "PostDelete", {}],
    ["argocd", "argocd.argoproj.io/hook", "PostSync", staying],
  ])("is pruned by %s for %s: %s", async (deployer, annotation, value, rest) => {
    const apply = [fast, disk("data", { [annotation]: value, ...rest })];
    const { findings } = await drop([disk("data")], { apply, deployer });
    expect(findings[0]).toMatchObject({
      code: "data-deleted",
      cause: expect.stringContaining("it has become a hook"),
      fix: expect.stringContaining(`remove ${annotation} from claim`),
    });
  });

  test.each([
    ["it was one already", { "argocd.argoproj.io/hook": "PostSync", ...staying }, "PostSync"],
    ["it has the keep mark", options("Prune=false"), "PostSync"],
    ["it is only skipped", {}, "Skip"],
  ])("is not pruned by Argo CD if %s", async (_name, before, phase) => {
    const apply = [fast, disk("data", { "argocd.argoproj.io/hook": phase, ...staying })];
    expect(faults(await drop([disk("data", before)], { apply, deployer: "argocd" }))).toEqual([]);
  });
});
