import { describe, expect, test } from "vitest";
import { resourceOf } from "../../../test/operators.ts";
import { faults, running } from "../../../test/plan-fixtures.ts";
import { withMetadata } from "../../model/metadata.ts";
import { claim, deployment, pod, statefulSet } from "../../testing/builders.ts";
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
const hook = claim("data", { annotations: { "helm.sh/hook": "pre-install" } });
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
    ["a claim that becomes a hook", [claim("data")], [hook], "not-checked"],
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

describe.each([
  ["no claims", []],
  ["another's claims", [set("other", 1)]],
])("a state that shows a set, and %s", async (_name, others) => {
  const policy = { whenDeleted: "Delete", whenScaled: "Delete" };
  const previous = [set("db", 2, policy)];
  const stored = (await running(previous)).filter(({ kind }) => kind === "StatefulSet");
  const state = [...stored, ...(others.length > 0 ? await running(others) : [])];
  const codes = async (options) =>
    faults(await plan({ state, ...options })).map((each) => each.split(" ")[1]);

  test.each([
    ["pruned", { previous, apply: [] }, ["not-checked"]],
    ["deleted", { delete: ["sts/db"] }, ["not-checked"]],
    ["scaled down", { apply: [set("db", 1, policy)] }, ["not-checked"]],
    ["scaled down under Retain", { apply: [set("db", 1, { whenScaled: "Retain" })] }, []],
    ["renamed", { previous, apply: [set("pg", 2)] }, ["data-abandoned", "not-checked"]],
    ["unchanged", { previous, apply: previous }, []],
  ])("%s", async (_case, change, expected) => {
    expect((await codes(change)).sort()).toEqual(expected);
  });
});

test.each([
  ["a lower minimum", "Delete", [3], 2, 1],
  ["a new one", "Delete", [], 1, 1],
  ["the same minimum", "Delete", [1], 1, 0],
  ["claims that are retained", "Retain", [3], 1, 0],
])("an autoscaler of a set, with %s", async (_name, whenScaled, before, after, count) => {
  const scaleTargetRef = { apiVersion: "apps/v1", kind: "StatefulSet", name: "db" };
  const scaler = (minReplicas) =>
    resourceOf("autoscaling/v2", "HorizontalPodAutoscaler", "db")({ scaleTargetRef, minReplicas });
  const db = set("db", 3, { whenScaled });
  const report = await plan({ previous: [db, ...before.map(scaler)], apply: [db, scaler(after)] });
  expect(faults(report)).toEqual(Array(count).fill(expect.stringContaining("not-checked")));
});

const idle = (persistentVolumeClaimRetentionPolicy) =>
  statefulSet("db", {
    replicas: 0,
    templates: [claim("data")],
    workload: { persistentVolumeClaimRetentionPolicy },
  });
const content = (deletionPolicy) => ({
  apiVersion: "snapshot.storage.k8s.io/v1",
  kind: "VolumeSnapshotContent",
  metadata: { name: "monday" },
  spec: {
    deletionPolicy,
    driver: "disk.csi.example.com",
    source: { snapshotHandle: "snap-1" },
    volumeSnapshotRef: { name: "monday", namespace: "default" },
  },
});

test.each([
  ["a set with no replicas that deletes its claims", idle({ whenDeleted: "Delete" }), 1],
  ["one that retains them", idle({ whenDeleted: "Retain" }), 0],
  ["one that has deleted them", idle({ whenDeleted: "Delete", whenScaled: "Delete" }), 0],
  ["a snapshot content under Delete", content("Delete"), 1],
  ["one under Retain", content("Retain"), 0],
])("pruning %s", async (_name, object, count) => {
  expect(faults(await plan({ previous: [object], apply: [] }))).toEqual(
    Array(count).fill(expect.stringContaining("warning not-checked")),
  );
  expect(faults(await plan({ previous: [object], apply: [object] }))).toEqual([]);
});

test("a claim that is only a hook of upgrades is taken to exist, and Helm makes it again", async () => {
  const manifests = [claim("data", { annotations: { "helm.sh/hook": "pre-upgrade" } })];
  expect(faults(await plan({ previous: manifests, apply: manifests }))).toEqual([
    "warning data-deleted persistentvolumeclaim/default/data",
  ]);
  expect(
    faults(await plan({ previous: [claim("other")], apply: [claim("other"), ...manifests] })),
  ).toEqual([]);
});

test("manifests that miss their namespace do not clear what a whole state has elsewhere", async () => {
  const state = await running([
    claim("data", { namespace: "shop" }),
    pod("web", { namespace: "shop", claims: ["data"] }),
  ]);
  const previous = [withMetadata(claim("data"), { namespace: undefined })];
  const change = async (options) =>
    faults(await plan({ state, wholeCluster: true, previous, apply: [], ...options }));
  expect(await change({})).toEqual(["warning not-checked persistentvolumeclaim/default/data"]);
  expect(await change({ namespace: "shop" })).toContain(
    "error data-deleted persistentvolumeclaim/shop/data",
  );
  expect(await change({ apply: previous })).toEqual([]);
});

test("an operator's resource that exists is not cleared if it gains an unknown owner", async () => {
  const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Stack", name: "a", uid: "1" }];
  const apply = [withMetadata(postgres("5Gi"), { ownerReferences })];
  expect(faults(await plan({ previous: [postgres("5Gi")], apply }))).toEqual([
    expect.stringContaining("not-checked"),
  ]);
  expect(faults(await plan({ previous: [], apply }))).toEqual([]);
});
