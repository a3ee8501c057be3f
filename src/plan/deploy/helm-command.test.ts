import { describe, expect, test } from "vitest";
import { fates, faults, running } from "../../../test/plan-fixtures.ts";
import { withMetadata } from "../../model/metadata.ts";
import { redact } from "../../model/redaction/redact.ts";
import { claim, deployment } from "../../testing/builders.ts";
import { plan } from "../plan.ts";

const REFUSED = ["error rejected persistentvolumeclaim/default/data"];
const chart = (instance = "app") => ({
  labels: { "app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": instance },
});
const release = (name = "app") => ({
  ...chart(name),
  annotations: { "meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": "default" },
});
const data = (options = {}) => claim("data", options);
const recreate = { strategy: { type: "Recreate" } };
const web = (options = {}) =>
  deployment("web", { claims: ["data"], workload: recreate, ...options });

describe("a chart that adds a claim which exists", () => {
  const upgrade = async (stored, settings = {}) =>
    plan({
      state: await running([data(stored), web(release())]),
      previous: [web(chart())],
      apply: [data(chart()), web(chart())],
      ...settings,
    });

  test.each([
    ["made by hand", {}, 'missing key "meta.helm.sh/release-name": must be set to "app"'],
    ["of another release", release("old"), 'must equal "app": current value is "old"'],
    ["with only the label", chart(), "annotation validation error"],
  ])("is refused one %s, unless it takes ownership", async (_name, stored, cause) => {
    const report = await upgrade(stored);
    expect(faults(report)).toEqual(REFUSED);
    expect(report.findings[0].message).toBe("Helm refuses claim default/data");
    expect(report.findings[0].cause).toContain(cause);
    expect(faults(await upgrade(stored, { previous: undefined }))).toEqual(REFUSED);
    expect(faults(await upgrade(stored, { takeOwnership: true }))).toEqual([]);
  });

  test("takes back its own", async () => {
    expect(faults(await upgrade(release()))).toEqual([]);
  });

  test.each(["argocd", "flux", "kubectl"])("is adopted by %s", async (deployer) => {
    expect(faults(await upgrade({}, { deployer }))).toEqual([]);
  });

  test("raises nothing where the input does not show Helm, or Flux runs it", async () => {
    const state = await running([data(), web()]);
    const byFlux = { labels: { ...chart().labels, "helm.toolkit.fluxcd.io/name": "app" } };
    expect(faults(await plan({ state, apply: [data(chart())] }))).toEqual([]);
    expect(faults(await plan({ state, apply: [data(byFlux)], deployer: "helm" }))).toEqual([]);
  });
});

describe("a claim that was grown with kubectl", () => {
  const fieldsV1 = { "f:spec": { "f:resources": { "f:requests": { "f:storage": {} } } } };
  const grownState = async (operation) => {
    const managedFields = [
      { manager: "helm", operation, apiVersion: "v1", fieldsV1: { "f:spec": {} } },
      { manager: "kubectl-patch", operation: "Update", apiVersion: "v1", fieldsV1 },
    ];
    const state = await running([data({ ...release(), size: "8Gi" }), web(release())]);
    return state.map((each) =>
      each.kind === "PersistentVolumeClaim" ? withMetadata(each, { managedFields }) : each,
    );
  };
  const upgrade = (state, size, settings = {}) =>
    plan({ state, previous: [data(), web()], apply: [data({ size }), web()], ...settings });

  test("conflicts with another size under Helm 4, in a dump too", async () => {
    const state = await grownState("Apply");
    const { findings } = await upgrade(state.map(redact), "9Gi");
    expect(findings[0].cause).toBe(
      'Apply failed with 1 conflict: conflict with "kubectl-patch" using v1: .spec.resources.requests.storage',
    );
    expect(faults(await upgrade(state, "9Gi"))).toEqual(REFUSED);
    expect(faults(await upgrade(state, "8Gi"))).toEqual([]);
    expect(faults(await upgrade(state, "9Gi", { forceConflicts: true }))).toEqual([]);
  });

  test("does not under Helm 3", async () => {
    expect(faults(await upgrade(await grownState("Update"), "9Gi"))).toEqual([]);
  });
});

describe("a claim that is forced", () => {
  const change = async (className, settings, marks = {}, apps = []) => {
    const previous = [data({ className: "gp3", ...marks }), web(), ...apps];
    const apply = [data({ className, ...marks }), web(), ...apps];
    const report = await plan({ state: await running(previous), previous, apply, ...settings });
    if (report.findings.some(({ code }) => code === "rejected")) return "refused";
    return fates(report).join() || "kept";
  };
  const DELETED = "data deleted 5Gi";

  test.each([
    ["helm", { force: true }, "refused", "refused"],
    ["helm", { forceReplace: true }, "refused", "refused"],
    ["kubectl", {}, "kept", "refused"],
    ["kubectl", { force: true }, "kept", DELETED],
    ["kubectl", { forceReplace: true }, DELETED, DELETED],
    ["argocd", { force: true }, "kept", DELETED],
    ["argocd", { forceReplace: true }, DELETED, DELETED],
    ["flux", { force: true }, "kept", DELETED],
  ])("by %s %j: unchanged, %s; with another class, %s", async (deployer, flags, same, other) => {
    expect(await change("gp3", { deployer, ...flags })).toBe(same);
    expect(await change("kept", { deployer, ...flags })).toBe(other);
  });

  test.each([
    [true, DELETED],
    [false, "refused"],
  ])("by a Kustomization with force: %s", async (force, expected) => {
    const group = "kustomize.toolkit.fluxcd.io";
    const metadata = { name: "apps", namespace: "flux" };
    const app = { apiVersion: `${group}/v1`, kind: "Kustomization", metadata, spec: { force } };
    const labels = { [`${group}/name`]: "apps", [`${group}/namespace`]: "flux" };
    expect(await change("kept", {}, { labels }, [app])).toBe(expected);
  });
});
