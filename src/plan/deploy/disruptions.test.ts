import { describe, expect, test } from "vitest";
import { cluster, EBS, fates, faults, running } from "../../../test/plan-fixtures.ts";
import {
  claim,
  csiNode,
  deployment,
  node,
  pod,
  statefulSet,
  storageClass,
  volume,
} from "../../testing/builders.ts";
import { plan } from "../plan.ts";

const DATA = "persistentvolumeclaim/default/data";
const db = statefulSet("db", { templates: [claim("data")] });
const podsOf = ({ objects }) =>
  objects
    .filter(({ kind }) => kind === "Pod")
    .map(({ spec, status }) => `${spec.nodeName} ${status.phase}`);
const only = (state, pattern) => state.filter(({ kind }) => pattern.test(kind));

describe("--delete", () => {
  test("a claim in use stays Terminating, and its data will be deleted", async () => {
    const report = await plan({
      state: await running([claim("data"), pod("app", { claims: ["data"] })]),
      delete: ["pvc/data"],
    });
    expect(faults(report)).toEqual([
      `error data-deleted ${DATA}`,
      `error stuck-terminating ${DATA}`,
    ]);
  });

  test("a StatefulSet's claim and pod come back empty", async () => {
    const report = await plan({
      state: await running([db]),
      delete: ["pvc/data-db-0", "pod/db-0"],
      objects: true,
    });
    expect(fates(report)).toEqual(["data-db-0 deleted 5Gi"]);
    expect(podsOf(report)).toEqual(["a Running"]);
  });

  test("a pod whose owner the state lacks comes back", async () => {
    const state = (await running([db])).filter(({ kind }) => kind !== "StatefulSet");
    expect(podsOf(await plan({ state, delete: ["pod/db-0"], objects: true }))).toEqual([
      "a Running",
    ]);
  });

  test("a namespace that the state does not list takes its claims, even if only their volumes are shown", async () => {
    const state = await running([db]);
    for (const shown of [state, only(state, /^PersistentVolume$/)]) {
      expect(fates(await plan({ state: shown, delete: ["ns/default"] }))).toEqual([
        "data-db-0 deleted 5Gi",
      ]);
    }
  });

  test("an owner that the state lacks takes what names it", async () => {
    const workload = { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" } };
    const state = await running([statefulSet("db", { templates: [claim("data")], workload })]);
    const report = await plan({ state: only(state, /^P/), delete: ["sts/db"] });
    expect(fates(report)).toEqual(["data-db-0 deleted 5Gi"]);
  });

  test("an owner with another uid owns nothing", async () => {
    const state = await running([
      statefulSet("db", {
        templates: [claim("data")],
        workload: { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" } },
      }),
    ]);
    expect(fates(await plan({ state, delete: ["sts/db"] }))).toEqual(["data-db-0 deleted 5Gi"]);
    state.find(({ kind }) => kind === "StatefulSet").metadata.uid = "another";
    expect(fates(await plan({ state, delete: ["sts/db"] }))).toEqual([]);
  });

  test.each([
    ["1.29", ["pv/v", "pvc/data"], "warning leaks-disk persistentvolume/v"],
    ["1.29", ["pvc/data", "pv/v"], `error data-deleted ${DATA}`],
    ["1.34", ["pv/v", "pvc/data"], `error data-deleted ${DATA}`],
  ])("on %s, deleting %o gives %s", async (kubernetesVersion, keys, expected) => {
    const state = await running(
      [volume("v", { driver: EBS, policy: "Delete" }), claim("data", { className: "" })],
      { kubernetesVersion },
    );
    expect(faults(await plan({ state, delete: keys, kubernetesVersion }))).toEqual([expected]);
  });

  test("deleting a StatefulSet and applying it with a larger template keeps its claims", async () => {
    const larger = statefulSet("db", { templates: [claim("data", { size: "9Gi" })] });
    const report = await plan({
      state: await running([db]),
      delete: ["sts/db"],
      apply: [larger],
      objects: true,
    });
    expect([...faults(report), ...fates(report)]).toEqual([]);
    expect(podsOf(report)).toEqual(["a Running"]);
  });

  test("an object that the state lacks is an error that names the nearest", async () => {
    await expect(
      plan({ state: await running([db]), delete: ["pvc/data-db-1"] }),
    ).rejects.toMatchObject({
      message: "--delete: the state has no claim default/data-db-1",
      hint: "did you mean default/data-db-0?",
    });
  });
});

describe("--drain", () => {
  const spare = [node("a2", { zone: "a" }), csiNode("a2", { drivers: [EBS] })];

  test("an unknown node asks for a state only if none shows nodes", async () => {
    const drain = ["worker-17.example"];
    await expect(plan({ state: spare, drain })).rejects.toMatchObject({ hint: "check its name" });
    await expect(plan({ apply: [db], drain })).rejects.toMatchObject({
      hint: "give the state with --state or --cluster",
    });
  });

  test("a pod whose zone has no other node cannot come back", async () => {
    const report = await plan({ state: await running([db]), drain: ["a"] });
    expect(faults(report)).toEqual(["error no-node-for-volume statefulset/default/db"]);
  });

  test("it moves with its disk if the zone has another node", async () => {
    const report = await plan({
      state: [...(await running([db])), ...spare],
      drain: ["a"],
      objects: true,
    });
    expect(faults(report)).toEqual([]);
    expect(podsOf(report)).toEqual(["a2 Running"]);
  });

  test.each([
    [
      { hostPath: { path: "/mnt/db" } },
      undefined,
      ["warning data-abandoned persistentvolume/disk"],
    ],
    [{ hostPath: { path: "/mnt/db" } }, { "topology.kubernetes.io/zone": "a" }, []],
    [{ nfs: { server: "files", path: "/db" } }, undefined, []],
  ])(
    "only a node's own folder stays behind: %j, with the affinity %j",
    async (source, on, expected) => {
      const state = await running([
        volume("disk", { source, on }),
        claim("data", { className: "" }),
        deployment("web", {
          claims: ["data"],
          spec: { nodeSelector: { "topology.kubernetes.io/zone": "a" } },
        }),
      ]);
      const report = await plan({ state: [...state, ...spare], drain: ["a"], objects: true });
      expect(podsOf(report)).toEqual(["a2 Running"]);
      expect(faults(report)).toEqual(expected);
    },
  );

  test("a pod is checked though the state lacks its owner, or it has none", async () => {
    const state = await running([
      db,
      claim("data"),
      pod("bare", {
        claims: ["data"],
        spec: { nodeSelector: { "topology.kubernetes.io/zone": "a" } },
      }),
    ]);
    const report = await plan({
      state: state.filter(({ kind }) => kind !== "StatefulSet"),
      drain: ["a", "b"],
    });
    expect(faults(report).sort()).toEqual([
      "error no-node-for-volume pod/default/bare",
      "error no-node-for-volume pod/default/db-0",
    ]);
  });

  test("an autoscaler brings a node to a zone, but not back to a local volume", async () => {
    expect(
      faults(await plan({ state: await running([db]), drain: ["a"], autoscaled: true })),
    ).toEqual([]);
    const local = volume("v", {
      on: { "kubernetes.io/hostname": "a" },
      source: { local: { path: "/mnt" } },
    });
    const state = await running([
      local,
      claim("data", { className: "" }),
      deployment("web", { claims: ["data"] }),
    ]);
    expect(faults(await plan({ state, drain: ["a"], autoscaled: true }))).toEqual([
      "error no-node-for-volume deployment/default/web",
    ]);
  });

  test("a restarted pod keeps the toleration that a webhook gave it", async () => {
    const state = [
      ...(await running([db])),
      node("a2", { zone: "a", spec: { taints: [{ key: "spot", effect: "NoSchedule" }] } }),
    ];
    state.find(({ kind }) => kind === "Pod").spec.tolerations = [
      { key: "spot", operator: "Exists" },
    ];
    expect(podsOf(await plan({ state, drain: ["a"], objects: true }))).toEqual(["a2 Running"]);
  });
});

describe("--upgrade-to", () => {
  const sources = {
    ebs: { awsElasticBlockStore: { volumeID: "vol-0123" } },
    rbd: { rbd: { monitors: ["10.0.0.1:6789"], image: "db" } },
  };
  const before = async (source, kubernetesVersion, drivers = []) => ({
    kubernetesVersion,
    state: await running(
      [volume("v", { source }), claim("data", { className: "" }), pod("app", { claims: ["data"] })],
      {
        kubernetesVersion,
        state: [node("a", { zone: "a" }), csiNode("a", { drivers })],
      },
    ),
  });

  test("a removed plugin stops working", async () => {
    const options = await before(sources.rbd, "1.30");
    expect(faults(await plan(options))).toEqual([]);
    const report = await plan({ ...options, upgradeTo: "1.31" });
    expect(faults(report)).toEqual(["error plugin-removed persistentvolume/v"]);
    expect(report.findings[0]).toMatchObject({
      existing: false,
      related: expect.arrayContaining(["pod/default/app"]),
    });
    expect(report.kubernetesVersion).toBe("1.31");
  });

  test("a migrated plugin needs its driver on the nodes first", async () => {
    expect(
      faults(await plan({ ...(await before(sources.ebs, "1.22")), upgradeTo: "1.23" })),
    ).toEqual(["error driver-not-installed persistentvolume/v"]);
    const report = await plan({
      ...(await before(sources.ebs, "1.22", [EBS])),
      upgradeTo: "1.23",
      objects: true,
    });
    expect(faults(report)).toEqual([]);
    expect(podsOf(report)).toEqual(["a Running"]);
  });

  test("a class stops working though no claim uses it", async () => {
    const state = [storageClass("gluster", { provisioner: "kubernetes.io/glusterfs" })];
    expect(faults(await plan({ state, kubernetesVersion: "1.25", upgradeTo: "1.26" }))).toEqual([
      "error plugin-removed storageclass/gluster",
    ]);
  });

  test("a healthy CSI cluster is untouched", async () => {
    const report = await plan({
      state: await running([db]),
      kubernetesVersion: "1.30",
      upgradeTo: "1.34",
    });
    expect([...faults(report), ...report.changes]).toEqual([]);
  });

  test("going back is refused", async () => {
    await expect(plan({ state: cluster, upgradeTo: "1.30" })).rejects.toThrow(
      "--upgrade-to 1.30 is older than the cluster's 1.34",
    );
  });
});
