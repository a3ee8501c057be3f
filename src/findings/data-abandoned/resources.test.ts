import { expect, test } from "vitest";
import { verdicts } from "../../../test/findings/check.ts";
import { resourceOf } from "../../../test/operators.ts";
import { fates } from "../../../test/plan-fixtures.ts";
import { plan } from "../../plan/plan.ts";
import { claim, deployment, statefulSet } from "../../testing/builders.ts";

const running = (image, subPath) => ({
  containers: [
    { name: "main", image, volumeMounts: [{ name: "data", mountPath: "/data", subPath }] },
  ],
});
const set = (name, image) =>
  statefulSet(name, { templates: [claim("data")], spec: running(image) });
const cluster = resourceOf(
  "postgresql.cnpg.io/v1",
  "Cluster",
  "db",
)({ instances: 1, storage: { size: "5Gi" } });
const renamed = { ...cluster, metadata: { name: "pg" } };
const marked = {
  ...cluster,
  metadata: { name: "db", annotations: { "helm.sh/resource-policy": "keep" } },
};
const ofClaim = { persistentVolumeClaim: { claimName: "data" } };
const pods = (image, volume = ofClaim, subPath) => ({
  ...running(image, subPath),
  volumes: [{ name: "data", ...volume }],
});
const deployed = (name, spec) =>
  deployment(name, { spec, workload: { strategy: { type: "Recreate" } } });
const web = deployed("web", pods("web"));
const rollout = (volume, subPath) =>
  resourceOf(
    "argoproj.io/v1alpha1",
    "Rollout",
    "web",
  )({ template: { spec: pods("web", volume, subPath) } });
const abandoned = ["warning data-abandoned"];

test.each([
  ["an operator's database of the same name", [set("db", "own")], [cluster], abandoned],
  ["one that runs the same program", [set("old", "bitnami/postgresql:16")], [cluster], abandoned],
  ["one that seems unrelated", [set("old", "mysql:8")], [cluster], ["warning not-checked"]],
  ["one that was there before", [set("old", "postgres:16"), cluster], [cluster], []],
  [
    "a Rollout without the claim",
    [claim("data"), web],
    [claim("data"), rollout({ emptyDir: {} })],
    abandoned,
  ],
  ["a Rollout with the claim", [claim("data"), web], [claim("data"), rollout(ofClaim)], []],
  [
    "a Rollout with another subPath",
    [claim("data"), web],
    [claim("data"), rollout(ofClaim, "a")],
    ["warning not-checked"],
  ],
])("a workload makes way for %s", async (_name, previous, apply, expected) => {
  expect(await verdicts({ previous, apply })).toEqual(expected);
});

test("an operator's resource that is left running is followed to its successor", async () => {
  expect(await verdicts({ previous: [marked], apply: [renamed] })).toEqual(abandoned);
  expect(await verdicts({ previous: [marked], apply: [] })).toEqual([]);
  expect(fates(await plan({ previous: [marked], apply: [renamed] }))).toEqual([
    "db-1 abandoned 5Gi",
  ]);
});

test.each([
  ["without its claim is not checked", pods("web:2", { emptyDir: {} }), ["warning not-checked"]],
  ["with another subPath is not checked", pods("web:2", ofClaim, "a"), ["warning not-checked"]],
  ["with its claim is no loss", pods("web:2"), []],
  ["with another image is unrelated", pods("blog", { emptyDir: {} }), []],
])("a Rollout that makes way for a Deployment %s", async (_name, spec, expected) => {
  const [previous, apply] = [rollout(ofClaim), deployed("site", spec)].map((each) => [
    claim("data"),
    each,
  ]);
  expect(await verdicts({ previous, apply })).toEqual(expected);
});

const storage = { volumeClaimTemplate: { spec: claim("data").spec } };
const monitoring = (version, kind, name) =>
  resourceOf(`monitoring.coreos.com/${version}`, kind, name)({ storage });
const itsClaim = { persistentVolumeClaim: { claimName: "prometheus-p-db-prometheus-p-0" } };

test.each([
  ["another kind of its name", monitoring("v1alpha1", "PrometheusAgent", "p"), abandoned],
  ["a set that runs the same program", set("metrics", "prom/prometheus"), abandoned],
  ["one that mounts its claim", deployed("metrics", pods("prom/prometheus", itsClaim)), []],
  ["one with no claim", deployed("a", pods("prometheus-adapter", { emptyDir: {} })), []],
  ["an unrelated resource", monitoring("v1", "Alertmanager", "a"), []],
])(
  "an operator's resource leaves its claims, and makes way for %s",
  async (_name, next, expected) => {
    const previous = [monitoring("v1", "Prometheus", "p")];
    expect(await verdicts({ previous, apply: [next] })).toEqual(expected);
  },
);
