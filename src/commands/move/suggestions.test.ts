// Each command that a fix suggests is split by a real shell, parsed, and run. Then the change goes through.
import { execFileSync } from "node:child_process";
import { Command } from "commander";
import { describe, expect, test } from "vitest";
import { migrateOn } from "../../../test/cluster/fixture.ts";
import * as apps from "../../../test/apps.ts";
import { DRIVER, db, MoveWorld, web } from "../../../test/cluster/move.ts";
import { redact } from "../../model/redaction/redact.ts";
import { plan } from "../../plan/plan.ts";
import {
  claim,
  csiNode,
  deployment,
  node,
  statefulSet,
  storageClass,
  volume,
} from "../../testing/builders.ts";
import { addMove } from "./flags.ts";

const ZONE = "topology.kubernetes.io/zone";
const kinds = [
  "nodes",
  "csinodes",
  "storageclasses",
  "persistentvolumes",
  "persistentvolumeclaims",
  "pods",
  "deployments",
  "statefulsets",
];
const stateOf = (world) => kinds.flatMap((plural) => world.all(plural));
const commandsIn = (text) => text.match(/stowage move apply .*/g) ?? [];

async function follow(world, line, more = {}) {
  const [, ...words] = execFileSync("sh", ["-c", `printf '%s\\0' ${line}`], { encoding: "utf8" })
    .split("\0")
    .slice(0, -1);
  const program = new Command().exitOverride();
  addMove(program);
  let parsed;
  program.commands[0].commands
    .find((each) => each.name() === "apply")
    .action((targets, flags) => void (parsed = [targets.join(" "), { ...flags, ...more }]));
  program.parse(words, { from: "user" });
  for (const verb of ["plan", "apply", "commit"])
    expect((await world.run(verb, ...parsed)).blockers).toEqual([]);
}

const ofRelease = {
  labels: { "app.kubernetes.io/managed-by": "Helm" },
  annotations: {
    "helm.sh/resource-policy": "keep",
    "meta.helm.sh/release-name": "web",
    "meta.helm.sh/release-namespace": "default",
  },
};
const twoTemplates = (data, wal) =>
  db({
    templates: [
      claim("data", { className: "small", ...data }),
      claim("wal", { className: "small", ...wal }),
    ],
  });
const renamedWeb = (options) => [
  claim("files", { className: "small", ...options }),
  deployment("web", {
    claims: ["files"],
    namespace: options.namespace,
    spec: {
      containers: [
        {
          name: "main",
          image: "example.com/app:1",
          volumeMounts: [{ name: "files", mountPath: "/data" }],
        },
      ],
    },
  }),
];
const renamedSet = (options = {}) =>
  statefulSet("pg", {
    replicas: 2,
    templates: [claim("data", { className: "small", ...options })],
  });

test.concurrent.each([
  ["a smaller claim", web(), web({ size: "1Gi" }), ["pvc/default/data --size 1Gi"]],
  [
    "a larger claim that cannot grow",
    web({ className: "fixed" }),
    web({ className: "fixed", size: "9Gi" }),
    ["pvc/default/data --size 9Gi"],
  ],
  [
    "another class and mode",
    web(),
    web({ className: "fast", modes: ["ReadWriteOncePod"] }),
    ["pvc/default/data --class fast --access-mode ReadWriteOncePod"],
  ],
  [
    "a larger template",
    [db()],
    [db({ templates: [claim("data", { className: "small", size: "9Gi" })] })],
    ["sts/default/db --size 9Gi"],
  ],
  [
    "two templates",
    [twoTemplates({}, {})],
    [twoTemplates({ size: "9Gi" }, { className: "fast" })],
    ["sts/default/db --template data --size 9Gi", "sts/default/db --template wal --class fast"],
  ],
  ["a renamed set", [db({ workload: {} })], [renamedSet()], ["sts/default/db --to pg"]],
  [
    "a renamed, larger set",
    [db({ workload: {} })],
    [renamedSet({ size: "9Gi" })],
    ["sts/default/db --to pg --size 9Gi"],
  ],
  [
    "a renamed, larger claim",
    web(ofRelease),
    renamedWeb({ size: "9Gi" }),
    ["pvc/default/data --to files --size 9Gi"],
  ],
])("%s", async (_name, previous, apply, expected) => {
  const world = await MoveWorld.with(...previous);
  const data = new Set(Object.values(world.contents()));
  const planned = async () =>
    (await plan({ state: stateOf(world), wholeCluster: true, previous, apply, deployer: "helm" }))
      .findings;
  const commands = (await planned()).flatMap(({ fix }) => commandsIn(fix));
  expect(commands).toEqual(expected.map((words) => `stowage move apply ${words} --stop-workloads`));

  for (const command of commands) await follow(world, command);

  expect((await planned()).filter(({ severity }) => severity !== "note")).toEqual([]);
  await world.cluster.apply(...apply);
  expect(new Set(Object.values(world.contents()))).toEqual(data);
});

test.each([
  ["service", {}, { serviceName: "other" }],
  ["limit", { resources: { requests: { storage: "5Gi" }, limits: { storage: "9Gi" } } }, {}],
])("a set whose %s changes too must also be deleted", async (_name, spec, workload) => {
  const { findings } = await plan({
    previous: [
      db({ templates: [claim("data", { className: "small", size: "5Gi" })], workload: {} }),
    ],
    apply: [db({ templates: [claim("data", { className: "fast", size: "5Gi", spec })], workload })],
  });
  expect(findings[0].fix).toMatch(
    /stowage move apply sts\/default\/db --class fast .*--cascade=orphan/s,
  );
});

describe.concurrent("a change that move cannot make has no command, and says why", () => {
  const block = { spec: { volumeMode: "Block" } };
  const claimWith = (options) => web(options)[0];
  const setWith = (options) =>
    db({ templates: [claim("data", { className: "small", ...options })] });
  const selector = { matchLabels: { tier: "gold" } };
  const dataSource = { kind: "PersistentVolumeClaim", name: "other" };
  const [MODE, SHRINK] = ["cannot copy between", "cannot copy a block device to a smaller one"];

  test.each([
    ["a claim's mode", claimWith(), claimWith({ size: "1Gi", ...block }), MODE],
    ["a template's mode", setWith(), setWith(block), MODE],
    ["a template's mode and size", setWith(), setWith({ size: "9Gi", ...block }), MODE],
    ["one template's mode", twoTemplates({}, {}), twoTemplates({ size: "9Gi" }, block), MODE],
    ["a smaller device", claimWith(block), claimWith({ size: "1Gi", ...block }), SHRINK],
    ["a smaller device's template", setWith(block), setWith({ size: "1Gi", ...block }), SHRINK],
    ["a selector", claimWith(), claimWith({ size: "1Gi", spec: { selector } }), "spec.selector"],
    [
      "a data source",
      claimWith(),
      claimWith({ className: "fast", spec: { dataSource } }),
      "spec.dataSource",
    ],
  ])("%s", async (_name, old, next, why) => {
    const state = stateOf(await MoveWorld.with(old));
    const { findings } = await plan({ state, apply: [next] });
    const { fix } = findings.find(({ code }) => code === "rejected");
    expect([commandsIn(fix), fix]).toEqual([[], expect.stringContaining(why)]);
    expect(fix).not.toContain("kubectl patch");
  });

  test.each([
    ["a claim's mode", web(ofRelease), renamedWeb(block)],
    ["a set's mode", [db({ workload: {} })], [renamedSet({ size: "9Gi", ...block })]],
  ])("a new name, and %s", async (_name, previous, apply) => {
    const state = stateOf(await MoveWorld.with(...previous));
    const { findings } = await plan({ state, previous, apply, deployer: "helm" });
    const { fix } = findings.find(({ code }) => code === "data-abandoned");
    expect([commandsIn(fix), fix]).toEqual([[], expect.stringContaining("`stowage move` cannot")]);
  });
});

describe.concurrent("a volume in the wrong place", () => {
  const HOST = "kubernetes.io/hostname";
  const webOn = (nodeSelector) =>
    deployment("web", {
      claims: ["data"],
      spec: { nodeSelector },
      workload: { strategy: { type: "Recreate" } },
    });
  const nodes = ["n2", "n3"].flatMap((name) => [
    node(name, { zone: "b" }),
    csiNode(name, { drivers: [DRIVER], topologyKeys: [ZONE] }),
  ]);
  const localOn = (host) =>
    volume(host, { className: "local", on: { [HOST]: host }, source: { local: { path: "/mnt" } } });
  const zonal = [
    volume("disk", { driver: DRIVER, className: "fast", on: { [ZONE]: "a" } }),
    claim("data", { className: "fast" }),
  ];
  const local = [
    storageClass("local", { provisioner: "kubernetes.io/no-provisioner", waits: true }),
    localOn("n1"),
    localOn("n2"),
    claim("data", { className: "local" }),
  ];

  test.each([
    ["a zonal disk", zonal],
    ["a local volume", local],
  ])("%s goes to the pod's zone", async (_name, objects) => {
    const world = await MoveWorld.with(...nodes, ...objects, webOn({ [ZONE]: "a" }));
    const apply = [webOn({ [ZONE]: "b" })];
    const planned = async () => (await plan({ state: stateOf(world), apply })).findings;
    const commands = (await planned()).flatMap(({ fix }) => commandsIn(fix));
    expect(commands).toEqual(["stowage move apply pvc/default/data --zone b --stop-workloads"]);

    await follow(world, commands[0]);

    await world.cluster.apply(...apply);
    expect((await planned()).filter(({ severity }) => severity !== "note")).toEqual([]);
    expect([world.contents(), world.running()]).toEqual([{ data: "data" }, 1]);
  });

  test("no command puts a local volume on one node of a zone", async () => {
    const world = await MoveWorld.with(...nodes, ...local, webOn({ [ZONE]: "a" }));
    const { findings } = await plan({
      state: stateOf(world),
      apply: [webOn({ [ZONE]: "b", [HOST]: "n3" })],
    });
    const { fix } = findings.find(({ code }) => code === "no-node-for-volume");
    expect([commandsIn(fix), fix]).toEqual([[], expect.stringContaining("but not a node")]);
  });
});

describe.concurrent("a release that is installed again", () => {
  const setOf = (name, namespace = "shop", template = "data") =>
    statefulSet(name, {
      namespace,
      ...apps.ofRelease("wiki"),
      replicas: 2,
      templates: [claim(template, { className: "small" })],
    });
  const findingsOf = async (world, spec) => {
    const [old, next] = [apps.release("wiki"), apps.release("wiki", spec)];
    const { findings } = await apps.run([old], [next], [old, ...stateOf(world)]);
    return findings.filter(({ code }) => code === "data-abandoned");
  };

  test.each([
    [{ releaseName: "docs" }, setOf("docs-db"), "data-docs-db"],
    [
      { releaseName: "wiki", targetNamespace: "docs" },
      setOf("wiki-db", "docs"),
      "docs/data-wiki-db",
    ],
  ])("with %j", async (spec, successor, to) => {
    const world = await MoveWorld.with(setOf("wiki-db"));
    const commands = (await findingsOf(world, spec)).flatMap(({ fix }) => commandsIn(fix));
    expect(commands).toEqual(
      [0, 1].map(
        (n) => `stowage move apply pvc/shop/data-wiki-db-${n} --to ${to}-${n} --stop-workloads`,
      ),
    );

    for (const command of commands) await follow(world, command, { reconcilersPaused: true });

    expect(await findingsOf(world, spec)).toEqual([]);
    await world.cluster.delete("sts/shop/wiki-db");
    await world.cluster.apply(successor);
    expect([new Set(Object.values(world.contents())), world.running()]).toEqual([
      new Set(["data-wiki-db-0", "data-wiki-db-1"]),
      2,
    ]);
  });

  test.each([
    ["wikis", "wikis-docs-db-0"],
    ["wiki-data", "NEW-NAME"],
  ])("a claim of the template %s becomes %s", async (template, to) => {
    const world = await MoveWorld.with(setOf("wiki-db", "shop", template));
    const [{ fix }] = await findingsOf(world, { releaseName: "docs" });
    expect(commandsIn(fix)[0]).toContain(`--to ${to} `);
  });
});

const gluster = { glusterfs: { endpoints: "a", path: "b" } };

test("a disk that migrate cannot convert", async () => {
  const world = await MoveWorld.on(
    "1.25",
    volume("old", { source: gluster }),
    ...web({ className: "" }),
  );
  const [{ blockers }] = await migrateOn(world, "plan");
  const commands = commandsIn(blockers[0].fix);
  expect(commands).toEqual(["stowage move apply pvc/default/data --class small --stop-workloads"]);
  await follow(world, commands[0]);
  expect(world.contents()).toEqual({ data: "data" });
  // The old volume is Retain, and still names the claim.
  const [released] = await migrateOn(world, "plan");
  expect(commandsIn(released.blockers[0].fix)).toEqual([]);
});

test.each([
  gluster,
  { azureDisk: { diskName: "a", diskURI: "https://example.com/a.vhd", kind: "Dedicated" } },
])("a disk that no pod can mount any more has no command, and says why: %j", async (source) => {
  const world = await MoveWorld.with(volume("old", { source }), claim("data", { className: "" }));
  const [{ fix }] = (await migrateOn(world, "plan"))[0].blockers;
  expect([commandsIn(fix), fix]).toEqual([[], expect.stringContaining("no pod can mount it")]);
});

test("no fix frees or deletes the old volume before the commit", async () => {
  const world = await MoveWorld.with(...web());
  await world.run("apply", "pvc/data", { class: "fast" });
  const { findings } = await plan({ state: stateOf(world).map((each) => redact(each)) });
  expect(findings).toMatchObject([
    { code: "volume-released", fix: expect.stringMatching(/^leave it.*stowage move status/) },
  ]);
});

test("a claim whose volume will never grow", async () => {
  const world = await MoveWorld.with(
    volume("share", { className: "small", size: "5Gi" }),
    ...web(),
  );
  await world.cluster.apply(web({ size: "9Gi" })[0]);
  const { findings } = await plan({ state: stateOf(world) });
  const commands = findings.flatMap(({ fix }) => commandsIn(fix));
  expect(commands).toEqual(["stowage move apply pvc/default/data --size 9Gi --stop-workloads"]);
  await follow(world, commands[0]);
  expect([world.contents(), world.claim("data").status.capacity]).toEqual([
    { data: "data" },
    { storage: "9Gi" },
  ]);
});
