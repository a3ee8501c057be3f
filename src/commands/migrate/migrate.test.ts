import { describe, expect, test } from "vitest";
import { FakeCluster } from "../../../test/cluster/fake.ts";
import { expectReached, nameOfWrite } from "../../../test/cluster/faults.ts";
import {
  Admin,
  DRIVER,
  JOURNALS,
  migrateOn,
  VolumeFixture,
  type FixtureOptions,
} from "../../../test/cluster/fixture.ts";
import type { ApiRequest } from "../../io/api/connection.ts";
import { ApiError } from "../../io/api/errors.ts";
import { csiNode, node, pod, statefulSet, volume } from "../../testing/builders.ts";
import { migrate } from "./migrate.ts";
import { renderMigrationText } from "./text.ts";

async function setUp(options?: FixtureOptions) {
  const cluster = new FakeCluster();
  const admin = new Admin(cluster);
  await admin.addNode();
  const fixture = await new VolumeFixture(admin, "v", options).create();
  /** The names of the writes that `work` makes. */
  const writesOf = async (work: () => Promise<unknown>) => {
    const start = cluster.requests.length;
    await work();
    return cluster.requests.slice(start).flatMap((request) => nameOfWrite(request) ?? []);
  };
  /** A transport that acts after the first write of that name. */
  const after = (write: string, act: () => unknown) => {
    let hasActed = false;
    const send = async (request: ApiRequest) => {
      const reply = await cluster.send(request);
      if (!hasActed && nameOfWrite(request) === write) {
        hasActed = true;
        await act();
      }
      return reply;
    };
    return { send };
  };
  return { cluster, admin, fixture, writesOf, after };
}

type Setting = Awaited<ReturnType<typeof setUp>>;
const onClaim =
  (patch: object) =>
  ({ admin, fixture }: Setting) =>
    admin.patch(fixture.claimManifest, patch);
const onVolume =
  (patch: object) =>
  ({ admin, fixture }: Setting) =>
    admin.patch(fixture.manifest, patch);
const killed = () => Promise.reject(new ApiError(401, "killed"));
const argo = { metadata: { annotations: { "argocd.argoproj.io/tracking-id": "app" } } };

describe("handles and ownership", () => {
  const twinOf = ({ disk }: VolumeFixture) =>
    volume("twin", { source: { csi: { driver: DRIVER, volumeHandle: disk } } });

  test.each(["in-tree", "CSI"])(
    "another %s volume for the disk blocks it, until that is accepted",
    async (form) => {
      const { admin, fixture, writesOf } = await setUp();
      await admin.create(
        form === "CSI"
          ? twinOf(fixture)
          : volume("twin", { source: { awsElasticBlockStore: { volumeID: fixture.disk } } }),
      );
      const blocker = {
        code: "cannot-convert",
        message: expect.stringContaining("with volume twin"),
        fix: "add --set v:shared-handle=accept",
      };
      expect(
        await writesOf(async () =>
          expect((await fixture.run("apply")).blockers).toEqual([blocker]),
        ),
      ).toEqual([]);
      expect((await fixture.run("apply", { set: ["v:shared-handle=accept"] })).status).toBe(
        "converted",
      );
    },
  );

  test("a handle that is taken while the user is asked blocks it", async () => {
    const { cluster, admin, fixture } = await setUp();
    const progress = { show() {}, log() {}, stop() {} };
    const confirm = () => admin.create(twinOf(fixture)).then(() => new AbortController().signal);
    const options = { names: ["v"], journalNamespace: JOURNALS, timeout: 60_000 };
    const { volumes } = await migrate("apply", cluster, options, { progress, confirm });
    expect(volumes[0].blockers).toMatchObject([{ code: "cannot-convert" }]);
    expect(await fixture.volume()).toEqual(fixture.original);
  });

  test("volumes that may not be listed block it", async () => {
    const { cluster, fixture } = await setUp();
    cluster.denies = (verb, plural) => verb === "list" && plural === "persistentvolumes";
    expect((await fixture.run("apply")).codes).toEqual(["missing-rights"]);
  });

  test("a writable CephFS volume waits until fsGroup is accepted, though no pod runs", async () => {
    const source = { cephfs: { monitors: ["m:6789"] } };
    const { admin, fixture } = await setUp({ volume: { source, on: undefined } });
    await admin.patch(csiNode("n1"), {
      spec: { drivers: [{ name: "cephfs.csi.ceph.com", nodeID: "n1" }] },
    });
    const set = ["ceph-cluster-id=c", "ceph-secret=a/b"];
    expect((await fixture.run("apply", { set })).blockers).toMatchObject([
      { fix: "add --set v:fs-group=accept" },
    ]);
    expect((await fixture.run("apply", { set: [...set, "fs-group=accept"] })).status).toBe(
      "converted",
    );
  });
});

describe("blockers", () => {
  test.each<[string, string, (setting: Setting) => unknown]>([
    ["in-use", "used by pod v/app", ({ admin, fixture }) => admin.create(fixture.pod)],
    [
      "attached",
      "node n1",
      ({ admin }) =>
        admin.create({
          kind: "VolumeAttachment",
          metadata: { name: "a" },
          spec: { nodeName: "n1", source: { persistentVolumeName: "v" } },
        }),
    ],
    [
      "attached",
      "node n1",
      ({ admin, fixture }) =>
        admin.patch(node("n1"), {
          status: { volumesInUse: [`kubernetes.io/aws-ebs/aws://eu-west-1a/${fixture.disk}`] },
        }),
    ],
    ["no-driver", DRIVER, ({ admin }) => admin.patch(csiNode("n1"), { spec: { drivers: [] } })],
    [
      "no-node",
      "eu-west-1a",
      ({ admin }) => admin.patch(node("n1"), { metadata: { labels: null } }),
    ],
    [
      "resizing",
      "asks for 20Gi and has 10Gi",
      onClaim({ spec: { resources: { requests: { storage: "20Gi" } } } }),
    ],
    [
      "resizing",
      "FileSystemResizePending",
      onClaim({ status: { conditions: [{ type: "FileSystemResizePending", status: "True" }] } }),
    ],
    [
      "terminating",
      "claim v/data",
      onClaim({ metadata: { finalizers: ["a/b"], deletionTimestamp: "2030-01-01T00:00:00Z" } }),
    ],
    ["terminating", "volume v", ({ admin, fixture }) => admin.delete(fixture.manifest)],
    ["unbound", "Released", ({ admin, fixture }) => admin.delete(fixture.claimManifest)],
    ["managed", "volume v is managed by Argo CD", onVolume(argo)],
    [
      "managed",
      "Flux",
      onClaim({ metadata: { labels: { "kustomize.toolkit.fluxcd.io/name": "a" } } }),
    ],
    [
      "managed",
      "Helm",
      onClaim({ metadata: { annotations: { "meta.helm.sh/release-name": "a" } } }),
    ],
    [
      "managed",
      "Cluster db",
      onClaim({
        metadata: { ownerReferences: [{ apiVersion: "cnpg.io/v1", kind: "Cluster", name: "db" }] },
      }),
    ],
    [
      "managed",
      "owned by the volume",
      ({ admin, fixture }) =>
        admin.patch(fixture.claimManifest, {
          metadata: { ownerReferences: [{ apiVersion: "v1", uid: fixture.original.metadata.uid }] },
        }),
    ],
    [
      "cannot-convert",
      "cop",
      onVolume({ spec: { awsElasticBlockStore: null, glusterfs: { endpoints: "a", path: "b" } } }),
    ],
    [
      "no-journal",
      "marked",
      onVolume({ metadata: { annotations: { "stowage.dev/migration": "other" } } }),
    ],
    [
      "rejected",
      "policy says no",
      ({ cluster }) => {
        cluster.admit = () => {
          throw new ApiError(403, "policy says no");
        };
      },
    ],
    [
      "missing-rights",
      "create persistentvolumes",
      ({ cluster }) => {
        cluster.denies = (verb) => verb === "create";
      },
    ],
    [
      "missing-rights",
      "list pods in v",
      ({ cluster }) => {
        cluster.denies = (_verb, plural) => plural === "pods";
      },
    ],
  ])("%s: %s", async (code, message, arrange) => {
    const setting = await setUp();
    await arrange(setting);
    for (const command of ["plan", "apply"] as const) {
      const writes = await setting.writesOf(async () => {
        expect(await setting.fixture.run(command)).toMatchObject({
          status: "blocked",
          blockers: [{ code, message: expect.stringContaining(message) }],
        });
      });
      expect(writes).toEqual([]);
    }
  });

  test("the simulation finds what the checks and the server's dry run let through", async () => {
    const setting = await setUp();
    await onVolume({ spec: { volumeMode: "Sideways" } })(setting);
    expect((await setting.fixture.run("plan")).blockers).toMatchObject([
      { code: "rehearsal-failed", message: expect.stringContaining("volumeMode") },
    ]);
  });

  test("a claim's history and a class that has gone block nothing", async () => {
    const setting = await setUp();
    const annotations = {
      "volume.kubernetes.io/selected-node": "gone",
      "pv.kubernetes.io/bind-completed": "yes",
    };
    const dataSource = { kind: "PersistentVolumeClaim", name: "gone" };
    await onClaim({
      metadata: { annotations, creationTimestamp: "2020-01-01T00:00:00Z" },
      spec: { dataSource },
    })(setting);
    expect((await setting.fixture.run("plan")).blockers).toEqual([]);
  });

  test("a finished pod, and a pod of another claim, block nothing", async () => {
    const { admin, fixture } = await setUp();
    await admin.create({ ...fixture.pod, status: { phase: "Succeeded" } });
    await admin.create(pod("other", { namespace: "v", claims: ["other"] }));
    expect((await fixture.run("plan")).status).toBe("ready");
  });

  test("apply checks again after the confirmation", async () => {
    const { cluster, admin, fixture } = await setUp();
    let hasPlanned = false;
    const send = async (request: ApiRequest) => {
      if (request.path.endsWith("selfsubjectaccessreviews") && !hasPlanned) {
        hasPlanned = true;
        await admin.patch(fixture.manifest, argo);
      }
      return cluster.send(request);
    };
    expect((await fixture.run("apply", {}, { send })).codes).toEqual(["managed"]);
    expect(await fixture.journal()).toBeUndefined();
  });

  test("a blocked rollback leaves the volume ready to commit", async () => {
    const { admin, fixture, writesOf } = await setUp();
    await fixture.run("apply");
    await admin.create(fixture.pod);
    expect(
      await writesOf(async () => expect((await fixture.run("rollback")).codes).toEqual(["in-use"])),
    ).toEqual([]);
    await fixture.run("commit");
    await expectReached(fixture, "commit");
  });
});

describe("changes on the way", () => {
  test("a resize asked for while the volume terminates is not marked as done", async () => {
    const setting = await setUp();
    const resize = () =>
      onClaim({ spec: { resources: { requests: { storage: "20Gi" } } } })(setting);
    expect((await setting.fixture.run("apply", {}, setting.after("delete", resize))).codes).toEqual(
      ["resizing", "terminating"],
    );
    expect((await setting.fixture.claim()).status).toEqual({
      phase: "Bound",
      capacity: { storage: "10Gi" },
    });
  });

  test("an edit after the journal was written is carried over, both ways", async () => {
    const setting = await setUp();
    const { fixture } = setting;
    const edit = { metadata: { labels: { tier: "gold" } }, spec: { mountOptions: ["noatime"] } };
    await fixture.run(
      "apply",
      {},
      setting.after("Retain", () => onVolume(edit)(setting)),
    );
    expect(await fixture.volume()).toMatchObject({ ...edit, spec: { ...edit.spec, csi: {} } });
    await onVolume({ spec: { capacity: { storage: "30Gi" } } })(setting);
    await fixture.run("rollback");
    expect((await fixture.volume()).spec).toEqual({
      ...fixture.original.spec,
      ...edit.spec,
      capacity: { storage: "30Gi" },
    });
  });

  test("Retain, set by hand before the migration set it, stays after commit", async () => {
    const setting = await setUp();
    await setting.fixture.run(
      "apply",
      {},
      setting.after("protect", () =>
        onVolume({ spec: { persistentVolumeReclaimPolicy: "Retain" } })(setting),
      ),
    );
    expect((await setting.fixture.run("commit")).status).toBe("committed");
    expect((await setting.fixture.volume()).spec.persistentVolumeReclaimPolicy).toBe("Retain");
  });

  test("a static Ceph volume does not get Delete back, unless it is rolled back", async () => {
    const source = { rbd: { monitors: ["m:6789"], pool: "p", image: "i" } };
    for (const [goal, policy] of [
      ["commit", "Retain"],
      ["rollback", "Delete"],
    ] as const) {
      const { admin, fixture } = await setUp({ volume: { source, on: undefined } });
      await admin.patch(csiNode("n1"), {
        spec: { drivers: [{ name: "rbd.csi.ceph.com", nodeID: "n1" }] },
      });
      expect((await fixture.run("plan")).blockers).toMatchObject([
        { fix: expect.stringContaining("ceph-cluster-id") },
      ]);
      expect(
        (await fixture.run("apply", { set: ["ceph-cluster-id=c", "ceph-secret=a/b"] })).codes,
      ).toEqual([]);
      expect((await fixture.run(goal)).codes).toEqual([]);
      expect((await fixture.volume()).spec.persistentVolumeReclaimPolicy).toBe(policy);
    }
  });

  test.each([
    [
      "refuses",
      "api-error",
      () => {
        throw new ApiError(403, "no");
      },
    ],
    [
      "redirects",
      "wrong-source",
      (object: any) => ({
        ...object,
        spec: { ...object.spec, csi: { ...object.spec.csi, volumeHandle: "other" } },
      }),
    ],
  ])("rollback recovers from a webhook that %s the new volume", async (_name, code, admit) => {
    const { cluster, fixture, after } = await setUp();
    const install = () => (cluster.admit = (object) => (object.spec?.csi ? admit(object) : object));
    expect((await fixture.run("apply", {}, after("clear", install))).codes).toEqual([code]);
    expect((await fixture.run("apply")).codes).toContain(code);
    expect((await fixture.run("commit")).codes).toEqual(["unfinished"]);
    await fixture.run("rollback");
    await expectReached(fixture, "rollback");
  });

  test("another disk created under the name is retained, and never adopted", async () => {
    const { admin, fixture, after, writesOf } = await setUp();
    const other = volume("v", {
      policy: "Delete",
      spec: { claimRef: fixture.manifest.spec.claimRef },
    });
    expect(
      (
        await fixture.run(
          "apply",
          {},
          after("clear", () => admin.create(other)),
        )
      ).codes,
    ).toEqual(["recreated"]);
    const writes = await writesOf(async () =>
      expect((await fixture.run("apply", { reconcilersPaused: true })).codes).toEqual([
        "recreated",
      ]),
    );
    expect(writes).toEqual([]);
    expect((await fixture.volume()).spec).toMatchObject({
      nfs: {},
      persistentVolumeReclaimPolicy: "Retain",
    });
  });

  test("a claim that is created again under the same name is not the journal's", async () => {
    const { admin, fixture } = await setUp();
    await fixture.run("apply");
    await admin.delete(fixture.claimManifest);
    const { uid } = (await admin.create(fixture.claimManifest)).metadata;
    await admin.patch(fixture.manifest, { spec: { claimRef: { uid } } });
    await fixture.bound();
    expect((await fixture.run("commit")).codes).toEqual(["claim-deleted"]);
  });

  test("the volume comes back even if its claim was force-deleted while the volume was missing", async () => {
    const { admin, fixture, after } = await setUp();
    await fixture.run("apply", {}, after("clear", killed));
    await admin.delete(fixture.claimManifest);
    await admin.patch(fixture.claimManifest, { metadata: { finalizers: null } });
    expect((await fixture.run("apply")).codes).toEqual(["claim-deleted"]);
    expect((await fixture.volume()).spec).toMatchObject({
      csi: { volumeHandle: fixture.disk },
      persistentVolumeReclaimPolicy: "Retain",
    });
  });

  test("a binder that does nothing times out, and stops the run from starting more", async () => {
    const { cluster, admin } = await setUp();
    for (let index = 0; index < 19; index++) await new VolumeFixture(admin, `v${index}`).create();
    cluster.controllersRun = () => false;
    const codes = (await migrateOn(cluster, "apply", { timeout: 20 })).map(
      ({ blockers }) => blockers[0]?.code,
    );
    expect(codes).toEqual([...Array(16).fill("timed-out"), ...Array(4).fill("not-started")]);
    cluster.controllersRun = () => true;
    expect((await migrateOn(cluster, "apply")).map(({ status }) => status)).toEqual(
      Array(20).fill("converted"),
    );
  });

  test("an interrupted run starts nothing", async () => {
    const { cluster } = await setUp();
    expect(await migrateOn(cluster, "apply", {}, AbortSignal.abort())).toMatchObject([
      { blockers: [{ code: "not-started" }] },
    ]);
  });
});

describe("--stop-workloads", () => {
  const stopping = { stopWorkloads: true };
  const ownedBy = (kind: string, name: string, object: any) => ({
    ...object,
    metadata: {
      ...object.metadata,
      ownerReferences: [{ apiVersion: "apps/v1", kind, name, uid: name, controller: true }],
    },
  });

  /** Sets a and b, with two volumes each. Their pods go when they are scaled down. */
  async function withSets(workload = {}) {
    const { cluster, admin } = await setUp({
      volume: { source: { nfs: { server: "a", path: "/" } } },
    });
    const log: string[] = [];
    for (const name of ["a", "b"]) {
      await admin.create(statefulSet(name, { namespace: name, replicas: 2, workload }));
      for (const each of [`${name}-0`, `${name}-1`]) {
        await new VolumeFixture(admin, each, { namespace: name, claimName: each }).create();
        await admin.create(
          ownedBy("StatefulSet", name, pod(each, { namespace: name, claims: [each] })),
        );
      }
    }
    const transport = (lastWrite = Infinity) => ({
      async send(request: ApiRequest & { body?: any }) {
        if (lastWrite <= 0) return killed();
        const reply = await cluster.send(request);
        const write = nameOfWrite(request);
        if (write) lastWrite--;
        if (write === "create") log.push("create");
        if (write !== "scale") return reply;
        const { metadata, spec } = reply.body as any;
        log.push(`${metadata.name}=${spec.replicas}`);
        if (spec.replicas === 0)
          for (const each of cluster.all("pods", metadata.name)) await admin.delete(each);
        return reply;
      },
    });
    return { cluster, admin, log, transport };
  }

  test("stops one workload at a time, for all its volumes", async () => {
    const { log, transport } = await withSets();
    await migrateOn(transport(), "apply", stopping);
    expect(log).toEqual(["a=0", "create", "create", "a=2", "b=0", "create", "create", "b=2"]);
  });

  test.concurrent.each([...Array(22).keys()])(
    "a rerun brings the replicas back after a kill at write %i",
    async (at) => {
      const { cluster, transport } = await withSets();
      await migrateOn(transport(at + 1), "apply", stopping);
      expect(
        (await migrateOn(transport(), "apply", stopping)).flatMap(({ blockers }) => blockers),
      ).toEqual([]);
      expect(cluster.all("statefulsets").map(({ spec }) => spec.replicas)).toEqual([2, 2]);
      expect(JSON.stringify(cluster.all("statefulsets"))).not.toContain("stowage.dev");
      expect(cluster.all("persistentvolumes").filter(({ spec }) => spec.csi)).toHaveLength(4);
    },
  );

  test("starts a workload again whose pods would not stop", async () => {
    const { cluster } = await withSets();
    const entries = await migrateOn(cluster, "apply", { ...stopping, timeout: 20 });
    expect(entries.map(({ blockers }) => blockers[0]?.code)).toEqual(Array(4).fill("in-use"));
    expect(cluster.all("statefulsets").map(({ spec }) => spec.replicas)).toEqual([2, 2]);
  });

  test("never scales a set that would delete its claims", async () => {
    const { log, transport } = await withSets({
      persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" },
    });
    expect(
      (await migrateOn(transport(), "apply", stopping)).map(({ blockers }) => blockers[0]?.code),
    ).toEqual(Array(4).fill("cannot-stop"));
    expect(log).toEqual([]);
  });

  test("cannot stop a bare pod", async () => {
    const { admin, fixture } = await setUp();
    await admin.create(fixture.pod);
    expect((await fixture.run("apply", stopping)).codes).toEqual(["cannot-stop"]);
  });
});

describe("reports", () => {
  test("plan shows the change, and the manifest for a manager, without passwords", async () => {
    const setting = await setUp();
    await onVolume({ ...argo, spec: { mountOptions: ["password=hunter2"] } })(setting);
    const volumes = await migrateOn(setting.cluster, "plan", { reconcilersPaused: true });
    const text = renderMigrationText({ schemaVersion: 1, command: "plan", volumes }, true);
    expect(text).toContain("volume v (claim v/data): ready");
    expect(text).toContain(
      `  - spec.awsElasticBlockStore.volumeID: aws://eu-west-1a/${setting.fixture.disk}\n`,
    );
    expect(text).toContain(`  + spec.csi.volumeHandle: ${setting.fixture.disk}\n`);
    expect(text).toMatch(/its manifest must be:\n {4}apiVersion: v1\n/);
    expect(text).toContain("copy its value from your own manifest");
    expect(JSON.stringify(volumes) + text).not.toContain("hunter2");
  });

  test("status follows a volume through its life", async () => {
    const setting = await setUp();
    const { fixture } = setting;
    const status = async () => (await fixture.run("status")).status;
    expect(await status()).toBe("in-tree");
    expect((await fixture.run("commit")).codes).toEqual(["no-journal"]);
    await fixture.run("apply", {}, setting.after("clear", killed));
    expect(await status()).toBe("unfinished");
    await fixture.run("apply");
    expect(await status()).toBe("converted");
    await onVolume({ spec: { persistentVolumeReclaimPolicy: "Delete" } })(setting);
    expect(await status()).toBe("unfinished");
    await fixture.run("commit");
    expect(await status()).toBe("unchanged");
    expect((await fixture.run("rollback")).codes).toEqual(["no-journal"]);
  });

  test.each([
    ['{"formatVersion":2}', /later format/],
    ["{", /not a valid journal/],
  ])("refuses the journal %s", async (json, message) => {
    const { cluster, fixture } = await setUp();
    const body = { metadata: { name: "v", namespace: JOURNALS }, data: { "journal.json": json } };
    await cluster.send({ method: "POST", path: `/api/v1/namespaces/${JOURNALS}/configmaps`, body });
    await expect(fixture.run("apply")).rejects.toThrow(message);
  });
});
