import { describe, expect, test } from "vitest";
import { resourceOf } from "../../../test/operators.ts";
import { faults, running } from "../../../test/plan-fixtures.ts";
import { claim, deployment, statefulSet } from "../../testing/builders.ts";
import { plan } from "../plan.ts";

const containers = (subPath) => [
  { name: "main", image: "db:1", volumeMounts: [{ name: "data", mountPath: "/db", subPath }] },
];
const web = (subPath) =>
  deployment("web", {
    workload: { strategy: { type: "Recreate" } },
    spec: {
      containers: containers(subPath),
      volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
    },
  });
const set = (name, replicas, persistentVolumeClaimRetentionPolicy) =>
  statefulSet(name, {
    replicas,
    templates: [claim("data")],
    spec: { containers: containers() },
    workload: { persistentVolumeClaimRetentionPolicy },
  });
const postgres = (size) =>
  resourceOf("postgresql.cnpg.io/v1", "Cluster", "db")({ instances: 1, storage: { size } });
const kept = claim("data", { annotations: { "helm.sh/resource-policy": "keep" } });
const scaling = { whenScaled: "Delete" };

describe("a state that shows other objects of their kinds, and not the previous ones", async () => {
  const state = await running([set("other", 1), deployment("idle")]);
  const codes = async (options) =>
    faults(await plan({ state, ...options })).map((each) => each.split(" ")[1]);

  test.each([
    ["a dropped claim", [claim("data")], [], "not-checked"],
    [
      "a dropped set that owns its claims",
      [set("db", 1, { whenDeleted: "Delete" })],
      [],
      "not-checked",
    ],
    ["a scale-down that deletes", [set("db", 2, scaling)], [set("db", 1, scaling)], "not-checked"],
    ["a dropped resource of an operator", [postgres("5Gi")], [], "not-checked"],
    ["a changed one", [postgres("5Gi")], [postgres("1Gi")], "not-checked"],
    ["a renamed set", [set("db", 1)], [set("pg", 1)], "data-abandoned"],
    ["a new subPath", [claim("data"), web()], [claim("data"), web("a")], "data-abandoned"],
  ])("does not clear %s, unless it is whole", async (_name, previous, apply, code) => {
    expect(await codes({ previous, apply })).toEqual([code]);
    expect(await codes({ previous, apply, wholeCluster: true })).toEqual([]);
    expect(await codes({ previous, apply: previous })).toEqual([]);
  });

  test.each([
    ["a dropped claim that is marked to be kept", [kept], []],
    ["a dropped set that retains its claims", [set("db", 1)], []],
    ["a scale-up", [set("db", 1, scaling)], [set("db", 2, scaling)]],
  ])("raises no doubt about %s", async (_name, previous, apply) => {
    expect(await codes({ previous, apply })).toEqual([]);
  });
});
