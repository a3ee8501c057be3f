import { expect, test } from "vitest";
import {
  type LiveCluster,
  liveCluster,
  snapshot,
  snapshotClass,
} from "../../../test/live/cluster.ts";
import { annotation } from "../../model/names.ts";
import { CsiError } from "../../csi/errors.ts";
import { claim, node, storageClass } from "../../testing/builders.ts";

const fast = storageClass("fast");
const data = claim("data", { className: "fast" });
const fromSnapshot = (name) => ({
  apiGroup: "snapshot.storage.k8s.io",
  kind: "VolumeSnapshot",
  name,
});
const copyOf = (dataSource) => claim("copy", { className: "fast", spec: { dataSource } });

function failCreation(cluster: LiveCluster, ...codes) {
  cluster.around = async (name, _args, call) => {
    if (name !== "createVolume") return call();
    throw new CsiError(codes.length > 1 ? codes.shift() : codes[0], "no");
  };
}

async function crashedAfterCreation() {
  const cluster = await liveCluster(fast);
  cluster.around = (name, _args, call) =>
    call().finally(() => name === "createVolume" && cluster.crash());
  await cluster.create(data);
  cluster.around = (_name, _args, call) => call();
  await cluster.delete("pvc/data");
  expect([cluster.driver.disks.size, cluster.truth.count("PersistentVolume")]).toEqual([1, 0]);
  return cluster;
}

const withSnapshot = () =>
  liveCluster(fast, snapshotClass, data, snapshot("s", { persistentVolumeClaimName: "data" }));

test("a claim that is deleted after a crash in mid-creation leaks no disk", async () => {
  const cluster = await crashedAfterCreation();
  await cluster.start();
  await cluster.timers.run(1000);
  expect([cluster.driver.disks.size, cluster.get("pvc/data")]).toEqual([0, undefined]);
});

test("if its class has gone too, the claim stays until the class is back", async () => {
  const cluster = await crashedAfterCreation();
  await cluster.delete("sc/fast");
  await cluster.start();
  await cluster.timers.run(1000);
  expect(String(cluster.errors[0])).toContain('bring class "fast" back');
  await cluster.create(fast);
  expect([cluster.driver.disks.size, cluster.get("pvc/data")]).toEqual([0, undefined]);
});

test.each([
  [["INTERNAL"], "goes"],
  [["DEADLINE_EXCEEDED"], "stays"],
  [["DEADLINE_EXCEEDED", "INTERNAL"], "stays"],
  [["DEADLINE_EXCEEDED", "INVALID_ARGUMENT"], "goes"],
])("after %j a deleted claim %s", async (codes, fate) => {
  const cluster = await liveCluster(fast);
  failCreation(cluster, ...codes);
  await cluster.create(data);
  await cluster.delete("pvc/data");
  await cluster.timers.run(60_000);
  expect(cluster.get("pvc/data") ? "stays" : "goes").toBe(fate);
});

test("a driver that keeps failing is asked ever more rarely", async () => {
  const cluster = await liveCluster(fast, data);
  failCreation(cluster, "INTERNAL");
  await cluster.create(copyOf({ kind: "PersistentVolumeClaim", name: "data" }));
  await cluster.timers.run(60_000);
  expect(cluster.errors).toHaveLength(6);
});

test("a volume that is too small is deleted again", async () => {
  const cluster = await liveCluster(fast);
  cluster.around = async (name, _args, call) =>
    name === "createVolume" ? { ...(await call()), capacityBytes: 1n } : call();
  await cluster.create(data);
  expect([cluster.driver.disks.size, String(cluster.errors[0])]).toEqual([
    0,
    expect.stringContaining("smaller"),
  ]);
});

test.each([
  ["is gone", "gone", undefined, undefined],
  ["is full", "a", "RESOURCE_EXHAUSTED", undefined],
  ["meets another error", "a", "INTERNAL", "a"],
])("a selected node that %s", async (_name, selected, code, left) => {
  const cluster = await liveCluster(storageClass("late", { waits: true }), node("a"), node("b"));
  if (code) failCreation(cluster, code);
  await cluster.create(
    claim("data", { className: "late", annotations: { [annotation.selectedNode]: selected } }),
  );
  expect(cluster.get("pvc/data").metadata.annotations[annotation.selectedNode]).toBe(left);
});

test("a driver with topology is not asked for a volume that could land anywhere", async () => {
  const cluster = await liveCluster(fast);
  cluster.driver.info.plugin.add("VOLUME_ACCESSIBILITY_CONSTRAINTS");
  await cluster.create(data);
  expect([cluster.driver.disks.size, String(cluster.errors[0])]).toEqual([
    0,
    expect.stringContaining("topology"),
  ]);
});

test.each([
  ["pvc/data", { kind: "PersistentVolumeClaim", name: "data" }],
  ["vs/s", fromSnapshot("s")],
])("%s stays during the copy that is being made of it", async (key, dataSource) => {
  const cluster = await withSnapshot();
  const original = cluster.get("pvc/data").spec.volumeName;
  cluster.around = (name, _args, call) =>
    name === "createVolume" ? cluster.timers.sleep(5000).then(call) : call();
  await cluster.create(copyOf(dataSource));
  await cluster.delete(key);
  expect(cluster.get(key)).toBeDefined();
  await cluster.timers.run(5000);
  expect([
    cluster.get(key),
    cluster.driver.disks.get(cluster.get("pvc/copy").spec.volumeName).data,
  ]).toEqual([undefined, original]);
});

test("a claim stays during the snapshot that is being taken of it", async () => {
  const cluster = await liveCluster(fast, snapshotClass, data);
  cluster.around = (name, _args, call) =>
    name === "createSnapshot" ? cluster.timers.sleep(5000).then(call) : call();
  await cluster.create(snapshot("s", { persistentVolumeClaimName: "data" }));
  await cluster.delete("pvc/data");
  expect(cluster.driver.disks.size).toBe(1);
  await cluster.timers.run(5000);
  expect([cluster.get("vs/s").status.readyToUse, cluster.driver.disks.size]).toEqual([true, 0]);
});

test("naming another snapshot's content neither restores nor deletes it", async () => {
  const cluster = await withSnapshot();
  const volumeSnapshotContentName = cluster.get("vs/s").status.boundVolumeSnapshotContentName;
  await cluster.create(
    snapshot("other", { volumeSnapshotContentName }),
    copyOf(fromSnapshot("other")),
  );
  expect(cluster.get("vs/other").status.error.message).toContain("different snapshot");
  await cluster.edit("vs/other", (object) => (object.status = { readyToUse: true }));
  expect(cluster.driver.disks.size).toBe(1);
  await cluster.delete("vs/other");
  expect([
    cluster.get("vs/other"),
    cluster.get(`vsc/${volumeSnapshotContentName}`).metadata.deletionTimestamp,
  ]).toEqual([undefined, undefined]);
});

test("a restore whose content is not known waits, rather than come up empty", async () => {
  const cluster = await liveCluster(fast, snapshot("s", { volumeSnapshotContentName: "unseen" }));
  await cluster.edit("vs/s", (object) => (object.status = { readyToUse: true }));
  await cluster.create(copyOf(fromSnapshot("s")));
  expect([cluster.driver.disks.size, String(cluster.errors[0])]).toEqual([
    0,
    expect.stringContaining("is not known"),
  ]);
});
