import { expect, test } from "vitest";
import { apart, settled } from "../../test/rules.ts";
import {
  claim,
  csiNode,
  node,
  pod,
  statefulSet,
  storageClass,
  volume,
} from "../testing/builders.ts";

const zonal = [
  storageClass("fast", { provisioner: "ebs.csi.aws.com", waits: true }),
  claim("a", { className: "fast" }),
  pod("app", { claims: ["a"] }),
];
const nodesIn = (...zones) => zones.map((zone, at) => node(`n${at}`, { zone }));

async function ties(apply) {
  return (await settled({ apply })).assumptions.filter(({ code }) => code === "one-of-several");
}

test.each([
  ["equal volumes", [volume("v"), volume("w"), claim("a")], ["persistentvolumeclaim/default/a"]],
  ["a smallest volume", [volume("v"), volume("w", { size: "20Gi" }), claim("a")], []],
  ["a named volume", [volume("v"), volume("w"), claim("a", { spec: { volumeName: "v" } })], []],
  ["competing claims", [volume("v"), claim("a"), claim("b")], ["persistentvolumeclaim/default/b"]],
  ["a claim that fits nothing", [volume("v"), claim("a"), claim("b", { size: "1Ti" })], []],
  ["a new disk and two zones", [...nodesIn("east", "west"), ...zonal], ["pod/default/app"]],
  ["a new disk and one zone", [...nodesIn("east", "east"), ...zonal], []],
  [
    "a bound volume and two nodes",
    [...nodesIn("east", "west"), volume("v"), claim("a"), pod("app", { claims: ["a"] })],
    [],
  ],
])("%s", async (_name, apply, expected) => {
  expect((await ties(apply)).map(({ object }) => object)).toEqual(expected);
});

test("lists ten, and says that there are more", async () => {
  const listed = await ties(
    Array.from({ length: 30 }, (_, at) => [volume(`v${at}`), claim(`c${at}`)]).flat(),
  );
  expect(listed.map(({ object }) => object !== undefined)).toEqual([
    ...Array(10).fill(true),
    false,
  ]);
});

const own = (name, spec) => [
  volume(`v-${name}`, { driver: "disk.example.com" }),
  claim(name, { spec: { volumeName: `v-${name}` } }),
  pod(name, { claims: [name], labels: { app: "db" }, spec }),
];
const loner = apart("kubernetes.io/hostname", { app: "db" });
const onHost = (name) => ({ nodeSelector: { "kubernetes.io/hostname": name } });

test.each([
  ["one node that they will not share", [node("n"), ...own("a", loner), ...own("b", loner)], 1],
  ["a node each", [node("n"), node("m"), ...own("a", loner), ...own("b", loner)], 0],
  [
    "no node for one anyway",
    [node("n"), ...own("a", loner), ...own("b", { ...loner, ...onHost("m") })],
    0,
  ],
  [
    "the last attach slot",
    [
      node("n"),
      csiNode("n", { drivers: ["disk.example.com"], limit: 1 }),
      ...own("a"),
      ...own("b"),
    ],
    1,
  ],
  [
    "a ReadWriteOncePod claim",
    [
      node("n"),
      volume("v", { modes: ["ReadWriteOncePod"] }),
      claim("c", { modes: ["ReadWriteOncePod"] }),
      ...["a", "b"].map((name) => pod(name, { claims: ["c"] })),
    ],
    1,
  ],
])("two pods, and %s", async (_name, apply, count) => {
  const listed = await ties(apply);
  expect(listed.map(({ object }) => object)).toEqual(Array(count).fill("pod/default/b"));
});

test("a StatefulSet's later pod could never have had an earlier one's node", async () => {
  const set = statefulSet("db", { replicas: 2, claims: ["a"], labels: { app: "db" }, spec: loner });
  const { pods, assumptions } = await settled({ apply: [node("n"), volume("v"), claim("a"), set] });
  expect(pods.map(({ spec }) => spec.nodeName)).toEqual(["n", undefined]);
  expect(assumptions.filter(({ code }) => code === "one-of-several")).toEqual([]);
});

test("a StatefulSet's two claims of one size, and one free volume", async () => {
  const volumeClaimTemplates = ["data", "log"].map((name) => ({
    metadata: { name },
    spec: claim(name, { className: "fast" }).spec,
  }));
  const set = statefulSet("db", { workload: { volumeClaimTemplates } });
  const listed = await ties([node("n"), zonal[0], volume("v", { className: "fast" }), set]);
  expect(listed).toMatchObject([
    { message: expect.stringContaining("but claim default/log-db-0 could get it first") },
  ]);
});

test.each([
  ["in order", "OrderedReady", []],
  ["in parallel", "Parallel", ["persistentvolumeclaim/default/db-1-tmp"]],
])(
  "one volume, and the ephemeral claims of pods made %s",
  async (_name, podManagementPolicy, expected) => {
    const volumes = [
      { name: "tmp", ephemeral: { volumeClaimTemplate: { spec: claim("x").spec } } },
    ];
    const set = statefulSet("db", {
      replicas: 2,
      spec: { volumes },
      workload: { podManagementPolicy },
    });
    expect((await ties([node("n"), volume("v"), set])).map(({ object }) => object)).toEqual(
      expected,
    );
  },
);

test("a claim that loses a volume and is then given the default class", async () => {
  const { objects } = await settled({ apply: [claim("a"), claim("b")] });
  const apply = [volume("v"), storageClass("slow", { isDefault: true })];
  const { assumptions } = await settled({ state: objects, apply, noDrivers: true });
  expect(assumptions).toMatchObject([
    { code: "one-of-several", object: "persistentvolumeclaim/default/b" },
  ]);
});

test.each([
  ["loses its claimRef", { claimRef: null }, ["persistentvolumeclaim/default/a"]],
  ["is applied again", {}, []],
])("a bound volume that %s", async (_name, spec, expected) => {
  const { objects } = await settled({ apply: [volume("v"), claim("a")] });
  const { assumptions } = await settled({ state: objects, apply: [volume("v", { spec })] });
  const listed = assumptions.filter(({ code }) => code === "one-of-several");
  expect(listed.map(({ object }) => object)).toEqual(expected);
});

const fast = { className: "fast" };
const local = storageClass("fast", { provisioner: "kubernetes.io/no-provisioner", waits: true });
const hostOf = (name) => ({ "kubernetes.io/hostname": name });
const sized = (...sizes) => sizes.map((size) => volume(`v${size}`, { ...fast, size: `${size}Gi` }));
const user = (name, spec) => [claim(name, fast), pod(name, { claims: [name], spec })];
const db = (options) => statefulSet("db", { templates: [claim("data", fast)], ...options });
const messagesOf = async (apply) => (await ties(apply)).map(({ message }) => message);

test.each([
  [
    "both want the smaller volume",
    [...sized(5, 9), claim("a", fast), claim("b", fast)],
    ["claim default/a gets volume v5, but claim default/b could get it first"],
  ],
  [
    "the second is provisioned",
    [storageClass("fast"), ...sized(5), claim("a", fast), claim("b", fast)],
    ["claim default/a gets volume v5, but claim default/b could get it first"],
  ],
  [
    "the second is too large for the first's volume",
    [...sized(5, 9), claim("a", fast), claim("b", { ...fast, size: "6Gi" })],
    [],
  ],
  [
    "the second has a volume reserved",
    [
      ...sized(5),
      volume("w", { ...fast, spec: { claimRef: { namespace: "default", name: "b" } } }),
      claim("a", fast),
      claim("b", fast),
    ],
    [],
  ],
  [
    "their pods could be scheduled in either order",
    [node("n"), local, ...sized(5, 9), ...user("a"), ...user("b")],
    ["claim default/a gets volume v5, but claim default/b could get it first"],
  ],
  [
    "their pods each have a host of their own",
    [
      local,
      ...["m", "n"].flatMap((name) => [
        node(name),
        volume(name, { ...fast, on: hostOf(name) }),
        ...user(name, onHost(name)),
      ]),
    ],
    [],
  ],
  [
    "one pod has both",
    [
      node("n"),
      local,
      ...sized(6, 9),
      claim("a", fast),
      claim("b", { ...fast, size: "6Gi" }),
      pod("app", { claims: ["a", "b"] }),
    ],
    [],
  ],
  [
    "a StatefulSet makes them in order",
    [node("n"), local, ...sized(5, 9), db({ replicas: 2 })],
    [],
  ],
  [
    "a StatefulSet uses them in order",
    [
      node("n"),
      local,
      ...sized(5, 9),
      claim("data-db-0", fast),
      claim("data-db-1", fast),
      db({ replicas: 2 }),
    ],
    [],
  ],
])("two claims get volumes, and %s", async (_name, apply, expected) => {
  expect(await messagesOf(apply)).toEqual(expected);
});

test("a pod whose other node has a second volume of the same size", async () => {
  const volumes = [volume("v", fast), volume("w", { ...fast, on: hostOf("n") })];
  expect(await messagesOf([node("m"), node("n"), local, ...volumes, ...user("a")])).toEqual([
    expect.stringContaining("goes to node m, but could as well go to n"),
  ]);
});

const waits = storageClass("fast", { waits: true });

test.each([
  ["after its claim", [storageClass("fast"), claim("a", fast), ...sized(5)], 1],
  ["before its claim", [storageClass("fast"), ...sized(5), claim("a", fast)], 0],
  ["before its class", [claim("a", fast), ...sized(5), storageClass("fast")], 0],
  ["after its pod", [node("n"), waits, ...user("a"), ...sized(5)], 1],
  ["after its StatefulSet", [node("n"), waits, db({}), ...sized(5)], 1],
  [
    "between its claim and its pod",
    [node("n"), waits, ...user("a").toSpliced(1, 0, ...sized(5))],
    0,
  ],
  ["last, with no provisioner", [node("n"), local, ...user("a"), ...sized(5)], 0],
])("a volume that is applied %s", async (_name, apply, count) => {
  const message = expect.stringContaining("could get a new one before that is applied");
  expect(await messagesOf(apply)).toEqual(Array(count).fill(message));
});

test("a volume for a claim that its provisioner has left waiting is no race", async () => {
  const shared = { ...fast, modes: ["ReadWriteMany"] };
  const state = [storageClass("fast", { provisioner: "ebs.csi.aws.com" }), claim("a", shared)];
  const { claims, assumptions } = await settled({ state, apply: [volume("v", shared)] });
  expect(claims).toMatchObject([{ spec: { volumeName: "v" } }]);
  expect(assumptions.filter(({ code }) => code === "one-of-several")).toEqual([]);
});

test.each([
  ["before its set", ["pod/db-0", "statefulset/db"], [5, 9], 1],
  ["before its set, with no volume free", ["pod/db-0", "statefulset/db"], [5], 0],
  ["after its set", ["statefulset/db", "pod/db-0"], [5, 9], 0],
  ["alone", ["pod/db-0"], [5, 9], 0],
])("a pod with an ephemeral claim is deleted %s", async (_name, deleted, sizes, count) => {
  const volumeClaimTemplate = { spec: claim("tmp", fast).spec };
  const set = statefulSet("db", {
    spec: { volumes: [{ name: "tmp", ephemeral: { volumeClaimTemplate } }] },
  });
  const { objects } = await settled({ apply: [node("n"), local, ...sized(...sizes), set] });
  const { assumptions } = await settled({ state: objects, delete: deleted });
  expect(assumptions.filter(({ code }) => code === "one-of-several")).toMatchObject(
    Array(count).fill({ message: expect.stringContaining("use up a free volume, such as v9") }),
  );
});

test.each([
  [0, [expect.stringContaining("is scheduled before it is deleted")]],
  [1, []],
])("a waiting pod's claim arrives as its set is scaled to %i", async (replicas, expected) => {
  const set = (count) => statefulSet("db", { replicas: count, claims: ["a"] });
  const { objects } = await settled({ apply: [node("n"), local, ...sized(5), set(1)] });
  const { assumptions } = await settled({
    state: objects,
    apply: [claim("a", fast), set(replicas)],
  });
  const listed = assumptions.filter(({ code }) => code === "one-of-several");
  expect(listed.map(({ message }) => message)).toEqual(expected);
});
