import { describe, expect, test } from "vitest";
import { migrateOn } from "../../../test/cluster/fixture.ts";
import { db, DRIVER, isWrite, MoveWorld, web, withFault } from "../../../test/cluster/move.ts";
import { merged } from "../../../test/cluster/fake.ts";
import { ApiError } from "../../io/api/errors.ts";
import { annotation } from "../../model/names.ts";
import {
  claim,
  csiNode,
  deployment,
  node,
  pod,
  storageClass,
  volume,
} from "../../testing/builders.ts";
import { hasFlag } from "./copy/pod.ts";
import { parseRequest } from "./request.ts";
import { renderMoveText } from "./text.ts";

const COPY = { class: "fast" };
const edit = (world, object, patch) => world.store.update(merged(object, patch));
const owner = (apiVersion, kind, name) => ({
  metadata: { ownerReferences: [{ apiVersion, kind, name, uid: "u" }] },
});
const local = (name, path) =>
  volume(name, {
    className: "local",
    on: { "kubernetes.io/hostname": "n1" },
    source: { local: { path } },
  });
const localClass = storageClass("local", {
  provisioner: "kubernetes.io/no-provisioner",
  waits: true,
});
const quota = (hard) => ({
  apiVersion: "v1",
  kind: "ResourceQuota",
  metadata: { namespace: "default", name: "q" },
  spec: { hard },
});

const refusing =
  (kind, message, refused = "create") =>
  (world) => {
    world.refuse = (object, verb) => {
      if (object.kind === kind && verb === refused) throw new ApiError(403, message);
    };
  };

/** Runs a command that must not write. */
function readOnly(world, ...[verb, words, flags]) {
  const send = (request) =>
    isWrite(request) ? Promise.reject(new Error(`wrote ${request.path}`)) : world.send(request);
  return world.run(verb, words, flags, { send });
}

test.each([
  ["small", { size: "9Gi" }, "grow"],
  ["fixed", { size: "9Gi" }, "copy"],
  ["small", { size: "1Gi" }, "copy"],
  ["small", { accessMode: ["RWOP"] }, "copy"],
  ["small", { to: "other/data" }, "rename"],
  ["small", { to: "new", size: "9Gi" }, "rename"],
  ["small", { size: "5120Mi", class: "small", zone: "a" }, undefined],
])("a claim of class %s, with %j, goes the way %s", async (className, flags, way) => {
  const { claims, status } = await readOnly(
    await MoveWorld.with(...web({ className })),
    "plan",
    "pvc/data",
    flags,
  );
  expect([claims[0]?.way, status]).toEqual([way, way ? "ready" : "unchanged"]);
});

test("a size without a unit is refused", () => {
  expect(() => parseRequest({ size: "50" })).toThrow("50 bytes");
});

test("the plan of a set shows its steps and its manifest's change", async () => {
  const { report } = await readOnly(await MoveWorld.with(db({ replicas: 1 })), "plan", "sts/db", {
    size: "9Gi",
  });
  expect(renderMoveText(report, true)).toMatchInlineSnapshot(`
    "StatefulSet default/db: ready
      1. set 1 volume to Retain
      2. grow claim default/data-db-0 in place, from 5Gi to 9Gi
      3. delete StatefulSet default/db, leaving its pods and claims, and create it with the new template
      note: growth in place cannot be rolled back
      its manifest must change before it is next applied:
        - spec.volumeClaimTemplates.data.spec.resources.requests.storage: 5Gi
        + spec.volumeClaimTemplates.data.spec.resources.requests.storage: 9Gi

    1 move: 1 ready.
    Snapshot the volumes, then run the same command with apply in place of plan.
    "
  `);
});

describe.concurrent("nothing is written if the move is blocked", () => {
  const onClaim = (patch) => (world) => edit(world, world.claim("data"), patch);
  const adding =
    (...objects) =>
    (world) =>
      world.cluster.apply(...objects);

  test.each([
    ["in-use", "a running pod", () => {}, { ...COPY, stopWorkloads: false }],
    ["cannot-stop", "a bare pod", adding(pod("bare", { claims: ["data"] })), COPY],
    [
      "managed",
      "Argo CD",
      onClaim({ metadata: { annotations: { "argocd.argoproj.io/tracking-id": "a" } } }),
      COPY,
    ],
    [
      "owned",
      "an operator",
      onClaim(owner("db.example.com/v1", "Cluster", "db")),
      { ...COPY, reconcilersPaused: true },
    ],
    [
      "owned",
      "another namespace",
      onClaim(owner("apps/v1", "Deployment", "web")),
      { to: "other/data" },
    ],
    ["exists", "a taken name", adding(claim("new", { className: "small" })), { to: "new" }],
    ["no-class", "a wrong class", () => {}, { class: "nope" }],
    ["no-node", "a wrong zone", adding(), { ...COPY, zone: "z" }],
    ["quota", "no room for both", adding(quota({ "requests.storage": "8Gi" })), COPY],
    ["quota", "no room to grow", adding(quota({ "requests.storage": "8Gi" })), { size: "9Gi" }],
    [
      "pod-security",
      "a restricted namespace",
      refusing("Pod", 'violates PodSecurity "restricted:latest"'),
      COPY,
    ],
    ["rejected", "a webhook", refusing("PersistentVolumeClaim", "denied"), { to: "new" }],
    ["rehearsal-failed", "no free volume", adding(localClass), { class: "local" }],
    [
      "missing-rights",
      "no right to delete",
      (world) => void (world.denies = (verb) => verb === "delete"),
      COPY,
    ],
    [
      "missing-rights",
      "no right to read",
      (world) => void (world.denies = (_verb, plural) => plural === "nodes"),
      COPY,
    ],
  ])("%s: %s", async (code, _why, prepare, flags) => {
    const world = await MoveWorld.with(...web());
    await prepare(world);
    expect((await readOnly(world, "apply", "pvc/data", flags)).codes).toEqual([code]);
  });

  test("a set that would delete its claims when it is scaled may only grow", async () => {
    const world = await MoveWorld.with(
      db({ workload: { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } } }),
    );
    expect((await readOnly(world, "apply", "sts/db", COPY)).codes).toEqual(["cannot-stop"]);
    expect((await world.run("apply", "sts/db", { size: "9Gi" })).status).toBe("grown");
  });

  test("a target inside the source", async () => {
    const world = await MoveWorld.with(
      localClass,
      local("old", "/mnt/a"),
      ...web({ className: "local" }),
      local("new", "/mnt/a/b"),
    );
    expect((await readOnly(world, "apply", "pvc/data", { size: "1Gi" })).codes).toEqual([
      "shared-storage",
    ]);
  });
});

test.concurrent.each([
  ["apply", "delete", "PersistentVolumeClaim", COPY],
  ["apply", "patch", "PersistentVolumeClaim", { size: "9Gi" }],
  ["apply", "patch", "PersistentVolume", COPY],
  ["apply", "patch", "StatefulSet", COPY],
  ["apply", "delete", "StatefulSet", { size: "9Gi" }],
  ["rollback", "delete", "PersistentVolumeClaim", { to: "pg" }],
  ["rollback", "patch", "PersistentVolume", { to: "pg" }],
  ["commit", "patch", "PersistentVolume", { to: "pg" }],
])("%s does not begin if a policy refuses to %s a %s", async (goal, verb, kind, flags) => {
  const world = await MoveWorld.with(db({ replicas: 1 }));
  if (goal !== "apply") await world.run("apply", "sts/db", flags);
  const stored = () =>
    ["persistentvolumes", "persistentvolumeclaims", "statefulsets"].map((each) => world.all(each));
  const before = stored();
  refusing(kind, "denied", verb)(world);
  expect((await readOnly(world, goal, "sts/db", flags)).blockers).toMatchObject([
    { code: "rejected", message: expect.stringContaining(`would refuse to ${verb} `) },
  ]);
  expect(stored()).toEqual(before);
});

test.each(["plan", "rollback"])(
  "%s asks once whether it may stop a set of two claims",
  async (goal) => {
    const world = await MoveWorld.with(db());
    if (goal === "rollback") await world.run("apply", "sts/db", COPY);
    const asked = [];
    const send = (request) => {
      if (request.query?.dryRun && request.method === "PATCH") asked.push(request.path);
      return world.send(request);
    };
    await world.run(goal, "sts/db", COPY, { send });
    expect(asked.filter((path) => path.endsWith("/statefulsets/db"))).toHaveLength(1);
  },
);

test("a policy that comes during the copy stops the switch, but not its rollback", async () => {
  const world = await MoveWorld.with(...web());
  world.verdict = () => {
    world.refuse = ({ metadata }, verb) => {
      if (verb === "delete" && metadata.name === "data") throw new ApiError(403, "denied");
    };
    return "verified";
  };
  expect((await world.run("apply", "pvc/data", COPY)).codes).toEqual(["api-error"]);
  expect((await world.run("rollback", "pvc/data")).codes).toEqual([]);
  expect([world.contents(), world.running()]).toEqual([{ data: "data" }, 1]);
  world.expectTidy();
});

test("progress names each wait once, and then each move's result", async () => {
  const world = await MoveWorld.with(...web());
  let looks = 0;
  world.verdict = () => (++looks > 20 ? "verified" : undefined);
  expect((await world.run("apply", "pvc/data", COPY)).progress).toEqual([
    "Checking pvc/default/data",
    "Copying claim default/data",
    "[1/1] pvc/default/data: done",
  ]);
});

test("a copy keeps the claim's labels and annotations, and says what commit deletes", async () => {
  const world = await MoveWorld.with(
    ...web({ className: "fast", annotations: { "meta.helm.sh/release-name": "web" } }),
  );
  const old = world.volumeOf("data").metadata.name;
  expect((await world.run("apply", "pvc/data", { class: "small" })).status).toBe("moved");
  const { labels, annotations } = world.claim("data").metadata;
  expect([labels, annotations]).toEqual([
    { app: "web" },
    { "meta.helm.sh/release-name": "web", "pv.kubernetes.io/bind-completed": "yes" },
  ]);
  expect((await readOnly(world, "apply", "pvc/data", { size: "1Gi" })).codes).toEqual([
    "unfinished",
  ]);
  expect((await readOnly(world, "status", "")).status).toBe("moved");
  expect((await world.run("commit", "pvc/data")).steps[0]).toContain(
    `DELETE the old volume ${old} (5Gi)`,
  );
  expect((await readOnly(world, "rollback", "pvc/data")).codes).toEqual(["no-journal"]);
});

test("commit keeps the old volume if the claim has gone, and rollback brings the claim back", async () => {
  const world = await MoveWorld.with(...web());
  await world.run("apply", "pvc/data", COPY);
  await world.cluster.delete("deploy/web", "pvc/data");
  expect((await readOnly(world, "commit", "pvc/data")).codes).toEqual(["claim-deleted"]);
  expect((await world.run("rollback", "pvc/data")).notes.join()).toMatch(/stays behind.*is kept/);
  expect([world.contents(), world.all("persistentvolumes").length]).toEqual([{ data: "data" }, 2]);
});

test.each(["does-not-fit: full", "copy-failed: differs", "killed"])(
  "a copy that ends with %j goes back by itself",
  async (verdict) => {
    const world = await MoveWorld.with(...web());
    const { uid } = world.claim("data").metadata;
    world.verdict = () => verdict;
    expect((await world.run("apply", "pvc/data", COPY)).codes).toEqual([
      verdict.startsWith("does") ? "does-not-fit" : "copy-failed",
    ]);
    expect([world.claim("data").metadata.uid, world.contents(), world.running()]).toEqual([
      uid,
      { data: "data" },
      1,
    ]);
    expect(world.all("persistentvolumes")).toMatchObject([
      { spec: { persistentVolumeReclaimPolicy: "Delete" } },
    ]);
    world.expectTidy();
  },
);

test("a volume with someone's data is never deleted, whatever its policy", async () => {
  const world = await MoveWorld.with(
    ...web(),
    volume("theirs", { className: "fixed", policy: "Delete", driver: "disk.csi.example.com" }),
  );
  world.verdict = () => "target-not-empty: a file";
  expect((await world.run("apply", "pvc/data", { class: "fixed" })).codes).toEqual([
    "target-not-empty",
  ]);
  expect(world.get("persistentvolumes", "theirs").spec.persistentVolumeReclaimPolicy).toBe(
    "Retain",
  );
});

test("a workload stays stopped until it names the renamed claim", async () => {
  const world = await MoveWorld.with(...web());
  expect((await world.run("apply", "pvc/data", { to: "new", size: "9Gi" })).notes.join()).toContain(
    "Deployment default/web stays stopped",
  );
  expect(world.volumeOf("new").spec.capacity.storage).toBe("9Gi");
  await edit(world, world.get("deployments", "default/web"), {
    spec: { template: deployment("web", { claims: ["new"] }).spec.template },
  });
  expect((await world.run("commit", "pvc/new")).steps).toContain("delete nothing");
  expect([world.contents(), world.running()]).toEqual([{ new: "data" }, 1]);
});

test("a renamed set's claims outlive it", async () => {
  const world = await MoveWorld.with(db());
  await world.run("apply", "sts/db", { to: "pg" });
  await world.cluster.delete("sts/db");
  expect((await world.run("commit", "sts/db")).codes).toEqual([]);
  expect(world.contents()).toEqual({ "data-pg-0": "data-db-0", "data-pg-1": "data-db-1" });
});

test("the claims of other templates and of scaled-down replicas get the new set as their owner", async () => {
  const templates = ["data", "wal"].map((name) => claim(name, { className: "small" }));
  const world = await MoveWorld.with(db({ templates }));
  await world.cluster.apply(db({ templates, replicas: 1 }));
  await expect(world.run("plan", "sts/db", { size: "9Gi" })).rejects.toThrow(
    "several claim templates",
  );
  await world.run("apply", "sts/db", { size: "9Gi", template: "wal" });
  const { uid } = world.get("statefulsets", "default/db").metadata;
  const claims = world
    .all("persistentvolumeclaims")
    .map(({ metadata, spec }) => [
      metadata.name,
      [spec.resources.requests.storage, metadata.ownerReferences[0].uid],
    ]);
  expect(Object.fromEntries(claims)).toEqual({
    "data-db-0": ["5Gi", uid],
    "data-db-1": ["5Gi", uid],
    "wal-db-0": ["9Gi", uid],
    "wal-db-1": ["9Gi", uid],
  });
  expect((await world.run("rollback", "sts/db")).blockers[0].message).toContain(
    "cannot be rolled back",
  );
});

test("a claim that a deployer creates in the gap gets the data, and is then replaced", async () => {
  const world = await MoveWorld.with(...web());
  const step = () =>
    withFault(
      world,
      1,
      async () => "killed",
      (transport) => world.run("apply", "pvc/data", COPY, transport),
    );
  while (world.claim("data")) await step();
  await world.cluster.apply(web()[0]);
  expect(world.contents()).toEqual({ data: "data" });
  expect((await world.run("apply", "pvc/data")).codes).toEqual([]);
  expect([world.contents(), world.claim("data").spec.storageClassName]).toEqual([
    { data: "data" },
    "fast",
  ]);
});

test.each([
  ["has gone", () => [], undefined],
  ["was created again", () => [db({ replicas: 0 })], undefined],
  ["is still there", undefined, ["db"]],
])("a claim whose owner %s in the gap gets no stale owner", async (_what, successors, owners) => {
  const world = await MoveWorld.with(db({ replicas: 1 }));
  await world.cluster.apply(db({ replicas: 0 }));
  const apply = (transport) => world.run("apply", "pvc/data-db-0", COPY, transport);
  while (world.claim("data-db-0"))
    expect(await withFault(world, 1, async () => "killed", apply)).toBe("killed");
  if (successors) {
    await world.cluster.delete("sts/db");
    await world.cluster.apply(...successors());
  }
  // The garbage collector is slower than the rollback, which restores both volumes' Delete.
  const created = [];
  world.refuse = ({ metadata }, verb) => {
    if (verb === "create") created.push(metadata);
  };
  expect((await world.run("rollback", "pvc/data-db-0")).codes).toEqual([]);
  expect(created.map((each) => each.ownerReferences?.map(({ name }) => name))).toEqual([owners]);
  expect([world.contents(), world.dangers]).toEqual([{ "data-db-0": "data-db-0" }, []]);
});

describe.concurrent("apply does not begin if, while it asks or moves others,", () => {
  const disk = volume("disk", {
    className: "small",
    driver: DRIVER,
    size: "5Gi",
    policy: "Retain",
  });

  test.each([
    [
      "another run moves the claim and commits",
      "pvc/data",
      async (world) => {
        await world.run("apply", "pvc/data", { to: "new", ...COPY });
        await world.run("commit", "pvc/data");
      },
    ],
    ["the claim grows", "pvc/data", (world) => world.run("apply", "pvc/data", { size: "9Gi" })],
    ["the set gets another claim", "sts/db", (world) => world.cluster.apply(db({ replicas: 3 }))],
  ])("%s", async (_what, target, change) => {
    const world = await MoveWorld.with(...(target === "sts/db" ? [db()] : [disk, ...web()]));
    let before;
    const onConfirm = async () => {
      await change(world);
      before = [world.all("persistentvolumes"), world.all("persistentvolumeclaims")];
    };
    expect((await world.run("apply", target, { ...COPY, onConfirm })).codes).toEqual([
      "not-started",
    ]);
    expect([world.all("persistentvolumes"), world.all("persistentvolumeclaims")]).toEqual(before);
    world.expectTidy();
  });
});

test("migrate and move keep off each other's volumes", async () => {
  const source = { awsElasticBlockStore: { volumeID: "vol-1" } };
  const world = await MoveWorld.with(volume("disk", { source }), claim("data", { className: "" }));
  await world.run("apply", "pvc/data", { to: "new" });
  expect(
    (await migrateOn(world, "plan", { journalNamespace: "stowage-move" }))[0].blockers,
  ).toMatchObject([{ code: "unfinished" }]);
  await world.run("commit", "pvc/new");
  await edit(world, world.volumeOf("new"), {
    metadata: { annotations: { "stowage.dev/migration": "u" } },
  });
  expect((await readOnly(world, "apply", "pvc/new", { to: "data" })).codes).toEqual(["unfinished"]);
});

test("a journal of a later format is refused", async () => {
  const world = await MoveWorld.with(...web());
  await world.run("apply", "pvc/data", { to: "new" });
  await edit(world, world.all("configmaps")[0], {
    data: { "journal.json": '{"formatVersion":2}' },
  });
  await expect(readOnly(world, "rollback", "pvc/data")).rejects.toThrow("later format");
});

test("a volume that is to be read-only is writable during the copy", async () => {
  const world = await MoveWorld.with(...web());
  const modes = [];
  world.verdict = ({ spec }) => {
    modes.push(world.volumeOf(spec.volumes[1].persistentVolumeClaim.claimName).spec.accessModes);
    return "verified";
  };
  expect((await world.run("apply", "pvc/data", { accessMode: ["ROX"] })).codes).toEqual([]);
  expect([...modes, world.volumeOf("data").spec.accessModes]).toEqual([
    ["ReadWriteOnce"],
    ["ReadOnlyMany"],
  ]);
});

test.each([
  [false, ["managed"]],
  [true, []],
])("a Kustomization with suspend: %s blocks with %j", async (suspend, codes) => {
  const group = "kustomize.toolkit.fluxcd.io";
  const world = await MoveWorld.with(
    ...web({ labels: { [`${group}/name`]: "apps", [`${group}/namespace`]: "flux" } }),
  );
  const served = {
    "/apis": { groups: [{ name: group, versions: [{ groupVersion: `${group}/v1` }] }] },
    [`/apis/${group}/v1`]: { resources: [{ name: "kustomizations", kind: "Kustomization" }] },
    [`/apis/${group}/v1/namespaces/flux/kustomizations/apps`]: { spec: { suspend } },
  };
  const send = async (request) =>
    served[request.path] ? { body: served[request.path] } : world.send(request);
  expect((await world.run("plan", "pvc/data", COPY, { send })).codes).toEqual(codes);
});

test("a switch that cannot finish says why, and what is left stopped", async () => {
  const world = await MoveWorld.with(...web());
  const { finalizers } = world.claim("data").metadata;
  await edit(world, world.claim("data"), { metadata: { finalizers: [...finalizers, "a.io/b"] } });
  const flags = { to: "new", timeout: 1 };
  expect((await readOnly(world, "plan", "pvc/data", flags)).notes[0]).toContain("finalizer a.io/b");
  const { blockers, notes } = await world.run("apply", "pvc/data", flags);
  expect(blockers[0].message).toContain("it has the finalizer a.io/b");
  expect(notes).toEqual([
    "Deployment default/web is scaled down",
    "its apply has not finished: run stowage move apply pvc/default/data, or rollback",
  ]);
});

test("a rollback leaves no volume reserved for the claim's name", async () => {
  const world = await MoveWorld.with(...web());
  const isReserved = ({ spec }) => spec.claimRef && !spec.claimRef.uid;
  const apply = (transport) => world.run("apply", "pvc/data", COPY, transport);
  while (!world.all("persistentvolumes").some(isReserved))
    await withFault(world, 1, async () => "killed", apply);
  expect((await world.run("rollback", "pvc/data")).codes).toEqual([]);
  expect([world.contents(), world.all("persistentvolumes").length]).toEqual([{ data: "data" }, 1]);
});

describe.concurrent("a rollback of a switch that stopped halfway", () => {
  /** The old claim has gone, and the new volume is reserved for its name. */
  async function inTheGap() {
    const world = await MoveWorld.with(...web());
    world.refuse = ({ metadata }, verb) => {
      if (verb === "create" && metadata.name === "data" && !world.claim("data"))
        throw new ApiError(403, "denied");
    };
    const { codes, claims } = await world.run("apply", "pvc/data", COPY);
    expect(codes).toEqual(["api-error"]);
    world.refuse = () => {};
    return { world, name: claims[0].newVolume };
  }

  test("gives up a new volume that no claim was bound to", async () => {
    const { world, name } = await inTheGap();
    const { steps } = await world.run("rollback", "pvc/data");
    expect(steps).toContain(`give up the new volume ${name}, which no pod has used`);
    expect([world.contents(), world.get("persistentvolumes", name)]).toEqual([
      { data: "data" },
      undefined,
    ]);
  });

  test.each([
    ["nothing else", async () => {}],
    [
      "a rerun that reserves the volume again",
      async (world) => {
        const apply = (transport) => world.run("apply", "pvc/data", COPY, transport);
        while (world.all("persistentvolumes").every(({ spec }) => spec.claimRef.uid))
          await withFault(world, 1, async () => "killed", apply);
      },
    ],
    [
      "someone freeing the volume",
      (world, name) =>
        edit(world, world.get("persistentvolumes", name), { spec: { claimRef: null } }),
    ],
  ])("keeps one whose claim and pod came and went, followed by %s", async (_what, then) => {
    const { world, name } = await inTheGap();
    await world.cluster.apply(web({ className: "fast" })[0], pod("job", { claims: ["data"] }));
    expect([world.claim("data").spec.volumeName, world.running()]).toEqual([name, 1]);
    await world.cluster.delete("pod/job", "pvc/data");
    await then(world, name);
    const { steps, notes } = await world.run("rollback", "pvc/data");
    expect(steps).toContain(`keep the new volume ${name}`);
    expect(notes.join()).toMatch(/stays behind.*is kept/);
    expect([world.contents(), world.get("persistentvolumes", name)]).toMatchObject([
      { data: "data" },
      { spec: { persistentVolumeReclaimPolicy: "Retain" }, status: { phase: "Released" } },
    ]);
  });
});

describe.concurrent("a block device that is not blank", () => {
  const block = { volumeMode: "Block" };
  async function withUsedDevices() {
    const world = await MoveWorld.with(...web({ spec: block }));
    world.verdict = (pod) =>
      hasFlag(pod, "IS_PROVISIONED") ? "verified" : "target-not-empty: not all zeros";
    return world;
  }

  test("is overwritten if it was provisioned for the move", async () => {
    const world = await withUsedDevices();
    expect((await world.run("apply", "pvc/data", COPY)).codes).toEqual([]);
  });

  test("is refused if it became free after the move began", async () => {
    const world = await withUsedDevices();
    const theirs = volume("theirs", { className: "fast", driver: DRIVER, spec: block });
    const { codes } = await withFault(
      world,
      2,
      () => world.exclusively(() => world.cluster.apply(theirs)),
      (transport) => world.run("apply", "pvc/data", COPY, transport),
    );
    expect(codes).toEqual(["target-not-empty"]);
  });
});

test("a claim whose growth the driver refuses can still be copied", async () => {
  const world = await MoveWorld.with(...web());
  world.controllersRun = () => false;
  await edit(world, world.claim("data"), { spec: { resources: { requests: { storage: "1Pi" } } } });
  const plan = (size) => readOnly(world, "plan", "pvc/data", { size });
  expect((await plan("1Pi")).notes[0]).toContain("still has 5Gi");
  expect((await plan("9Gi")).codes).toEqual(["resizing"]);
  const status = { allocatedResourceStatuses: { storage: "ControllerResizeInfeasible" } };
  await world.store.updateStatus(merged(world.claim("data"), { status }));
  expect((await plan("9Gi")).status).toBe("ready");
});

test.concurrent.each([
  [{ to: "pg", size: "9Gi" }, "spec.resources.requests.storage: 9Gi"],
  [COPY, `metadata.annotations[${annotation.betaClass}]: fast`],
])("with %j, a set's template must get %s", async (flags, line) => {
  const set = db({ replicas: 1, templates: [claim("data")] });
  set.spec.volumeClaimTemplates[0].metadata.annotations = { [annotation.betaClass]: "small" };
  const world = await MoveWorld.with(set);
  const { report } = await readOnly(world, "plan", "sts/db", flags);
  expect(renderMoveText(report, true)).toContain(`+ spec.volumeClaimTemplates.data.${line}`);
});

test("a hostPath that names no node is read only where its pod runs", async () => {
  const path = volume("path", { className: "local", source: { hostPath: { path: "/mnt/a" } } });
  const world = await MoveWorld.with(
    node("n2", { zone: "b" }),
    csiNode("n2", { drivers: [DRIVER] }),
    path,
    ...web({ className: "local" }),
  );
  const codesOf = async (flags) => (await readOnly(world, "plan", "pvc/data", flags)).codes;
  expect(await codesOf({ ...COPY, zone: "b" })).toEqual(["no-node"]);
  const [{ spec }] = world.all("pods");
  const required = [];
  world.verdict = (pod) => {
    required.push(pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution);
    return "does-not-fit: full";
  };
  await world.run("apply", "pvc/data", COPY);
  expect(required).toMatchObject([
    { nodeSelectorTerms: [{ matchFields: [{ values: [spec.nodeName] }] }] },
  ]);
  await world.cluster.delete("deploy/web");
  expect(await codesOf(COPY)).toEqual(["no-node"]);
});

test("a commit does not start a workload that another move has stopped", async () => {
  const templates = ["data", "wal"].map((name) => claim(name, { className: "small" }));
  const world = await MoveWorld.with(db({ templates, replicas: 1 }));
  expect((await world.run("apply", "pvc/data-db-0", COPY)).status).toBe("moved");
  expect((await world.run("apply", "pvc/wal-db-0", { to: "wal" })).status).toBe("moved");
  expect((await world.run("commit", "pvc/data-db-0")).codes).toEqual([]);
  expect(world.contents()).toEqual({ "data-db-0": "data-db-0", wal: "wal-db-0" });
});

test("a pod that is put on a node during the copy holds up only the switch", async () => {
  const world = await MoveWorld.with(...web());
  world.verdict = () => {
    world.verdict = () => "verified";
    world.store.insert({
      ...pod("late", { claims: ["data"], spec: { nodeName: "n1" } }),
      status: { phase: "Pending" },
    });
    return undefined;
  };
  expect((await world.run("apply", "pvc/data", COPY)).codes).toEqual(["in-use"]);
  expect(world.running()).toBe(0);
  await world.cluster.delete("pod/late");
  world.verdict = () => "copy-failed: it was copied again";
  expect((await world.run("apply", "pvc/data", COPY)).codes).toEqual([]);
  expect(world.contents()).toEqual({ data: "data" });
});
