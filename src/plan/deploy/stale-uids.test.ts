import { expect, test } from "vitest";
import { bound, checked, EBS } from "../../../test/findings/check.ts";
import { claim, statefulSet, storageClass, volume } from "../../testing/builders.ts";

async function risks(options) {
  const { findings } = await checked(options);
  return findings
    .filter(({ code }) => code === "data-deleted" || code === "owner-gone")
    .map(({ severity, code }) => `${severity} ${code}`);
}

const gp3 = storageClass("gp3", { provisioner: EBS });
const data = claim("data", { className: "gp3" });
const exported = (uid, options = {}) =>
  volume("data-disk", {
    driver: EBS,
    className: "gp3",
    policy: "Delete",
    spec: { claimRef: { namespace: "default", name: "data", uid } },
    ...options,
  });
const live = bound("data", { policy: "Delete", claim: { uid: "live" } });
const error = ["error data-deleted"];

test.each([
  ["with a new claim", { apply: [gp3, exported("old"), data] }, error],
  [
    "with the claim's old uid too",
    { state: [gp3], apply: [exported("old"), claim("data", { className: "gp3", uid: "old" })] },
    error,
  ],
  ["whose claim is gone", { apply: [exported("old")], wholeCluster: true }, error],
  ["whose claim is not shown", { apply: [exported("old")] }, ["warning data-deleted"]],
  [
    "that is recycled",
    { apply: [exported("old", { driver: undefined, policy: "Recycle" }), data] },
    error,
  ],
  ["over the live volume", { state: live, apply: [exported("old")] }, error],
  ["with the live claim's uid", { state: live, apply: [exported("live")] }, []],
  ["that is retained", { apply: [gp3, exported("old", { policy: "Retain" }), data] }, []],
  ["without the uid, as the fix says", { apply: [gp3, exported(undefined), data] }, []],
  [
    "that was applied before",
    { previous: [exported("old"), data], apply: [exported("old"), data] },
    [],
  ],
])("an exported volume %s", async (_name, options, expected) => {
  expect(await risks(options)).toEqual(expected);
});

test("the list of changes says that the exported volume's data is deleted", async () => {
  const { changes } = await checked({ apply: [gp3, exported("old"), data] });
  expect(changes.find(({ object }) => object === "persistentvolume/data-disk")).toMatchObject({
    data: { fate: "deleted", size: "10Gi" },
  });
});

const ofSet = { apiVersion: "apps/v1", kind: "StatefulSet", name: "db", uid: "old" };
const ofCluster = { apiVersion: "db.example.com/v1", kind: "Cluster", name: "db", uid: "old" };
const cluster = { apiVersion: "db.example.com/v1", kind: "Cluster", metadata: { name: "db" } };
const disk = (policy) => volume("disk", { driver: EBS, className: "gp3", policy });
function restored(...ownerReferences) {
  const plain = claim("data", { className: "gp3", spec: { volumeName: "disk" } });
  return { ...plain, metadata: { ...plain.metadata, ownerReferences } };
}

test.each([
  ["is created again", [disk("Delete")], [restored(ofSet), statefulSet("db")], error],
  [
    "has another uid",
    [disk("Delete"), statefulSet("db", { uid: "new" })],
    [restored(ofSet)],
    error,
  ],
  ["is not among its kind", [disk("Delete"), statefulSet("web")], [restored(ofSet)], error],
  [
    "is gone, and the disk is retained",
    [disk("Retain")],
    [restored(ofSet), statefulSet("db")],
    ["error owner-gone"],
  ],
  ["is alive", [disk("Delete"), statefulSet("db", { uid: "old" })], [restored(ofSet)], []],
  [
    "is gone, but another may be alive",
    [disk("Delete")],
    [restored(ofSet, ofCluster), statefulSet("db")],
    [],
  ],
  ["is a custom resource that may exist", [disk("Delete")], [restored(ofCluster), cluster], []],
  ["is removed, as the fix says", [disk("Delete")], [restored(), statefulSet("db")], []],
])("a restored claim whose owner %s", async (_name, state, apply, expected) => {
  expect(await risks({ state, apply })).toEqual(expected);
});

test("a restored claim goes with an owner that the same change prunes", async () => {
  const state = [disk("Delete"), statefulSet("db", { uid: "old" })];
  const change = { state, previous: [statefulSet("db")], apply: [restored(ofSet)] };
  expect(await risks(change)).toEqual(error);
});

test("a custom resource is new if the previous manifests lack it", async () => {
  const apply = [restored(ofCluster), cluster];
  expect(await risks({ state: [disk("Delete")], previous: [], apply })).toEqual(error);
});

test("an owner that the input does not show is not checked", async () => {
  const { findings } = await checked({ state: [disk("Delete")], apply: [restored(ofSet)] });
  expect(findings.filter(({ severity }) => severity !== "note")).toMatchObject([
    { code: "not-checked", object: "persistentvolumeclaim/default/data" },
  ]);
});

test("an exported snapshot content is not deleted, but its snapshot is stuck", async () => {
  const apiVersion = "snapshot.storage.k8s.io/v1";
  const volumeSnapshotRef = { namespace: "default", name: "s", uid: "old" };
  const spec = {
    driver: EBS,
    deletionPolicy: "Delete",
    source: { snapshotHandle: "h" },
    volumeSnapshotRef,
  };
  const source = { volumeSnapshotContentName: "c" };
  const { findings, objects } = await checked({
    apply: [
      { apiVersion, kind: "VolumeSnapshotContent", metadata: { name: "c" }, spec },
      { apiVersion, kind: "VolumeSnapshot", metadata: { name: "s" }, spec: { source } },
    ],
  });
  expect(objects!.map(({ kind }) => kind)).toContain("VolumeSnapshotContent");
  expect(findings).toMatchObject([{ object: "volumesnapshot/default/s" }]);
});
