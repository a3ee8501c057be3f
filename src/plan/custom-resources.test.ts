import { expect, test } from "vitest";
import { MemoryStore } from "../node/index.ts";
import { claim, node, volume } from "../testing/builders.ts";
import { memoryCluster } from "../testing/memory-cluster.ts";
import { plan } from "./plan.ts";

const POSTGRES = "postgresql.cnpg.io/v1";
const MACHINES = "cluster.x-k8s.io/v1beta1";

const resource = (apiVersion, kind = "Cluster", name = "db") => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "default" },
});

/** A bound claim that the resource owns, and its volume. */
function dataOf({ apiVersion, kind, metadata }) {
  const [data, disk] = [claim("data"), volume("disk")];
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: "o", controller: true }];
  const claimRef = { namespace: "default", name: "data", uid: "c" };
  return [
    {
      ...data,
      metadata: {
        ...data.metadata,
        uid: "c",
        ownerReferences,
        annotations: { "pv.kubernetes.io/bind-completed": "yes" },
      },
      spec: { ...data.spec, volumeName: "disk" },
      status: { phase: "Bound" },
    },
    { ...disk, spec: { ...disk.spec, claimRef }, status: { phase: "Bound" } },
  ];
}

const deleted = ({ changes }) =>
  changes
    .filter(({ action }) => action === "delete")
    .map(({ object }) => object)
    .sort();

const [postgres, machines] = [resource(POSTGRES), resource(MACHINES)];
const both = [postgres, machines, ...dataOf(postgres)];
const DATA = "persistentvolumeclaim/default/data";

test("pruning one of two Clusters with one name deletes only what that one owns", async () => {
  const keeping = (kept) =>
    plan({ state: both, previous: [postgres, machines], apply: [kept], deployer: "helm" });
  expect(deleted(await keeping(postgres))).toEqual(["cluster.cluster.x-k8s.io/default/db"]);
  expect(deleted(await keeping(machines))).toEqual(["cluster.postgresql.cnpg.io/default/db", DATA]);
});

test.each([
  "cluster/db",
  "clusters/db",
  "clusters.postgresql.cnpg.io/db",
  "clusters.v1.postgresql.cnpg.io/db",
])("%s finds the only Cluster of its name, and the report leaves out the group", async (key) => {
  const state = [resource(MACHINES, "Cluster", "other"), ...dataOf(postgres)];
  for (const stored of [[postgres], []]) {
    const report = await plan({ state: [...stored, ...state], delete: [key] });
    expect(deleted(report)).toEqual(["cluster/default/db", DATA]);
    expect(JSON.stringify(report)).toContain("deleted with cluster default/db");
    expect(JSON.stringify(report)).not.toContain("cnpg");
  }
});

test("a key that fits two objects, or only another group's, is refused", async () => {
  await expect(plan({ state: both, delete: ["cluster/db"] })).rejects.toThrow(
    "names more than one",
  );
  await expect(
    plan({ state: [postgres], delete: ["cluster.cluster.x-k8s.io/db"] }),
  ).rejects.toThrow("the state has no");
});

test("Kubernetes' own kind keeps its key beside a custom one, and when its group changes", async () => {
  const services = [resource("v1", "Service"), resource("serving.knative.dev/v1", "Service")];
  expect(deleted(await plan({ state: services, delete: ["service/db"] }))).toEqual([
    "service/default/db",
  ]);
  const [old, now] = ["extensions/v1beta1", "networking.k8s.io/v1"].map((each) =>
    resource(each, "Ingress"),
  );
  expect(
    deleted(await plan({ state: [now], previous: [old], apply: [now], deployer: "helm" })),
  ).toEqual([]);
});

test.each([
  ["apps.kruise.io/v1beta1", "StatefulSet", "statefulset.apps.kruise.io/default/db", "sts/db"],
  ["longhorn.io/v1beta2", "Volume", "volume/default/db", "pv/db"],
])("%s %s is not the built-in kind", async (apiVersion, kind, key, builtIn) => {
  const owner = resource(apiVersion, kind);
  const state = [owner, ...dataOf(owner)];
  await expect(plan({ state, delete: [builtIn] })).rejects.toThrow("the state has no");
  expect(deleted(await plan({ state, delete: [key] }))).toEqual([DATA, key]);
});

test.each([
  ["is in the state", [postgres]],
  ["is not in the state", []],
])("an owner reference without apiVersion matches a custom resource that %s", async (_, stored) => {
  const state = [...stored, ...dataOf({ ...postgres, apiVersion: undefined })];
  const report = await plan({ state, delete: ["cluster/db"] });
  expect(deleted(report)).toEqual(["cluster/default/db", DATA]);
  expect(JSON.stringify(report)).toContain("deleted with cluster default/db");
});

test("what a built-in kind owns outlives a custom resource of the same name", async () => {
  const [own, custom] = [resource("v1", "Service"), resource("serving.knative.dev/v1", "Service")];
  const key = "service.serving.knative.dev/default/db";
  expect(deleted(await plan({ state: [own, custom, ...dataOf(own)], delete: [key] }))).toEqual([
    key,
  ]);
});

test("a memory cluster deletes what names its owner without apiVersion", async () => {
  const objects = [postgres, ...dataOf({ ...postgres, apiVersion: undefined })];
  const cluster = memoryCluster({ objects });
  await cluster.delete("cluster/db");
  expect(cluster.store.count("PersistentVolumeClaim")).toBe(0);
});

test("the exported store finds a custom resource without its group, unless two fit", async () => {
  const id = "cluster/default/db";
  const store = new MemoryStore({ clock: { nowMs: () => 0 }, coverage: () => "unknown" });
  store.load(postgres);
  expect([store.get("Other", id), store.presence("Other", id)]).toEqual([postgres, "found"]);
  store.load(machines);
  expect(store.get("Other", id)).toBeUndefined();
  store.unload("Other", "cluster.cluster.x-k8s.io/default/db");
  expect(store.get("Other", id)).toBe(postgres);
  store.unload("Other", id);
  expect(store.count("Other")).toBe(0);

  const other = resource(POSTGRES, "Cluster", "other");
  await store.delete(await store.create(other));
  expect(store.presence("Other", "cluster/default/other")).toBe("absent");
});

test("the exported store lists and announces ids without the group, unless two fit", () => {
  const store = new MemoryStore({ clock: { nowMs: () => 0 } });
  const announced: string[] = [];
  store.watch(({ id }) => announced.push(id));
  store.load(postgres);
  expect([...store.ids("Other")]).toEqual(["cluster/default/db"]);
  store.unload("Other", "cluster/default/db");
  expect(announced).toEqual(["cluster/default/db", "cluster/default/db"]);

  store.load(postgres);
  store.load(machines);
  expect([...store.ids("Other")].map((id) => store.get("Other", id))).toEqual([postgres, machines]);
});

test("a memory cluster does not take a built-in object for a custom one of its name", async () => {
  const cluster = memoryCluster({ objects: [resource("serving.knative.dev/v1", "Service")] });
  const found = () => cluster.store.get("Other", "service/default/db")?.apiVersion;
  expect(found()).toBe("serving.knative.dev/v1");
  await cluster.apply(resource("v1", "Service"));
  expect([found(), cluster.store.count("Other")]).toEqual(["v1", 2]);
});

test.each([
  ["apps/v1", false],
  ["apps.kruise.io/v1alpha1", true],
])("a drain of the pod of a DaemonSet of %s evicts it: %s", async (apiVersion, isEvicted) => {
  const ownerReferences = [
    { apiVersion, kind: "DaemonSet", name: "a", uid: "o", controller: true },
  ];
  const agent = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "agent", namespace: "default", ownerReferences },
    spec: {
      nodeName: "a",
      containers: [{ name: "a", image: "a" }],
      volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
    },
    status: { phase: "Running" },
  };
  const state = [node("a"), node("b"), agent, ...dataOf(postgres)];
  const report = await plan({ state, drain: ["a"] });
  expect(JSON.stringify(report.changes).includes("pod/default/agent")).toBe(isEvicted);
});
