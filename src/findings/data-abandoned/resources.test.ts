import { expect, test } from "vitest";
import { verdicts } from "../../../test/findings/check.ts";
import { resourceOf } from "../../../test/operators.ts";
import { fates } from "../../../test/plan-fixtures.ts";
import { plan } from "../../plan/plan.ts";
import { claim, deployment, statefulSet } from "../../testing/builders.ts";

const running = (image) => ({
  containers: [{ name: "main", image, volumeMounts: [{ name: "data", mountPath: "/data" }] }],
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
const web = deployment("web", { claims: ["data"] });
const rollout = (volume) =>
  resourceOf(
    "argoproj.io/v1alpha1",
    "Rollout",
    "web",
  )({ template: { spec: { ...running("web"), volumes: [{ name: "data", ...volume }] } } });
const abandoned = ["warning data-abandoned"];

test.each([
  ["an operator's database of the same name", [set("db", "own")], [cluster], abandoned],
  ["one that runs the same program", [set("old", "bitnami/postgresql:16")], [cluster], abandoned],
  ["one that is unrelated", [set("cache", "redis:7")], [cluster], []],
  ["one that was there before", [set("old", "postgres:16"), cluster], [cluster], []],
  [
    "a Rollout without the claim",
    [claim("data"), web],
    [claim("data"), rollout({ emptyDir: {} })],
    abandoned,
  ],
  [
    "a Rollout with the claim",
    [claim("data"), web],
    [claim("data"), rollout({ persistentVolumeClaim: { claimName: "data" } })],
    [],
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
  ["without its claim is not checked", [], ["warning not-checked"]],
  ["with its claim is no loss", ["data"], []],
])("a Rollout that makes way for a Deployment %s", async (_name, claims, expected) => {
  const volumes = claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  const containers = [{ name: "main", image: "web:2" }];
  const previous = [claim("data"), rollout({ persistentVolumeClaim: { claimName: "data" } })];
  const workload = { strategy: { type: "Recreate" } };
  const apply = [claim("data"), deployment("site", { workload, spec: { containers, volumes } })];
  expect(await verdicts({ previous, apply })).toEqual(expected);
});
