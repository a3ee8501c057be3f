import { expect, test } from "vitest";
import { cardsOf, itemsOf, pageOf, resultOf } from "../../../test/pages.ts";
import { cluster, EBS, running } from "../../../test/plan-fixtures.ts";
import {
  finding,
  healthyChain,
  pruned,
  result,
  resultFullOf,
  shop,
} from "../../../test/reports.ts";
import { exampleOf, planOf } from "../../commands/explain/examples.ts";
import { mergedPlans } from "../../plan/merged-plans.ts";
import { runPlan } from "../../plan/run.ts";
import { claim, deployment, pod, storageClass, volume } from "../../testing/builders.ts";
import { render } from "../render.ts";

test("every field is escaped", async () => {
  const page = await render("html", resultFullOf('"><img src=x>'));
  expect(page).not.toContain("<img");
  expect(page).toContain("&quot;&gt;&lt;img src=x&gt;");
});

test("broken workloads come first, then changed ones", async () => {
  const page = await render("html", shop);
  const titles = [...page.matchAll(/<h3>(.*?)<\/h3>/g)].map(([, title]) =>
    title.replace(/<.*?>/g, "").trim(),
  );
  expect(titles).toEqual([
    "Deployment shop/web broken new",
    "Deployment shop/cache changed",
    "StatefulSet shop/db",
  ]);
});

const [a, b] = [healthyChain("a"), healthyChain("b")];

test.each([
  ["no change", undefined, [a], false],
  ["the same chains in another order", [a, b], [b, a], false],
  ["a new workload", [], [a], false],
  ["a removed workload", [a], [], true],
  ["another volume", [a], [healthyChain("a", "other")], true],
])("before and after for %s", async (_name, before, after, isShown) => {
  const page = await render("html", result({}, [{ object: "pod/shop/a", before, after }]));
  expect(page.includes("<h4>Before</h4>")).toBe(isShown);
});

const titlesOf = (page) => cardsOf(page).map(({ title }) => title);
const marksOf = (page, mark) =>
  cardsOf(page).flatMap(({ after }) =>
    after.flatMap(({ classes, text }, at) =>
      classes.includes(mark) ? `${after[at - (at % 4) + 1].key?.split("/")[2]}: ${text}` : [],
    ),
  );
const onNode = (name) => ({ nodeSelector: { "kubernetes.io/hostname": name } });

test("a volume that a new claim binds is kept", async () => {
  const state = await running([volume("disk")]);
  const page = await pageOf({ state, apply: [claim("data", { className: "" })] });
  expect(titlesOf(page)).toEqual(["volume disk kept, now in use", "claim default/data new"]);
  expect(cardsOf(page)[0].after[1].key).toBe("persistentvolumeclaim/default/data");
});

test("a volume is not called kept if its new claim is deleted once applied", async () => {
  const state = await running([volume("disk", { driver: EBS, policy: "Delete" })]);
  const restored = claim("data", { className: "" });
  restored.metadata.ownerReferences = [
    { apiVersion: "apps/v1", kind: "StatefulSet", name: "db", uid: "gone" },
  ];
  const cards = cardsOf(await pageOf({ state, apply: [restored], wholeCluster: true }));
  const card = cards.find(({ key }) => key === "persistentvolume/disk");
  expect(card.title).toBe("volume disk changed");
  expect(card.after[1].text).toContain("DELETED");
});

test("the claim of a deleted pod is kept, and listed as unused", async () => {
  const state = await running([claim("data"), pod("app", { claims: ["data"] })]);
  const page = await pageOf({ state, delete: ["pod/app"] });
  expect(titlesOf(page)).toEqual([
    "claim default/data kept, no longer in use",
    "pod default/app removed",
  ]);
  expect(itemsOf(page, "unused")).toEqual([
    expect.stringMatching(/^claim default\/data 5Gi Bound/),
  ]);
});

test("a claim is drawn with no pod only if the input shows that none uses it", async () => {
  const state = await running([...shared("data"), pod("other")]);
  const pages = [
    await pageOf({ state }),
    await pageOf({ apply: [claim("data"), deployment("web")] }),
  ];
  expect(pages.map((page) => cardsOf(page)[0].after[0].text)).toEqual(["no pod", "no pod shown"]);
  expect(pages.map((page) => itemsOf(page, "unused").length)).toEqual([1, 0]);
});

test.each([
  ["is scaled to zero", { claims: ["data"] }, { claims: ["data"], replicas: 0 }],
  ["is scaled up from zero", { claims: ["data"], replicas: 0 }, { claims: ["data"] }],
  ["gets its first claim", {}, { claims: ["data"] }],
])("a workload that %s is neither new nor removed", async (_name, was, now) => {
  const [previous, apply] = [was, now].map((each) => [claim("data"), deployment("web", each)]);
  const page = await pageOf({ state: cluster, previous, apply });
  expect(titlesOf(page)).toContain("Deployment default/web changed");
  expect(page).toContain("It has no pod that uses storage");
});

const claims = ["one", "two", "three"];
const shared = (name, options = {}) => [
  volume(name, { driver: EBS, ...options }),
  claim(name, { className: "", spec: { volumeName: name } }),
];

test.each([
  [
    "is held on another node",
    [
      ...claims.flatMap((name) => shared(name)),
      pod("holder", { claims: ["two"], spec: onNode("a") }),
    ],
    "two: node Ready b b broken: multi-attach",
  ],
  [
    "is in another zone",
    [
      ...shared("one"),
      ...shared("two", { on: { "topology.kubernetes.io/zone": "a" } }),
      ...shared("three"),
    ],
    "two: no node broken: no-node-for-volume",
  ],
  [
    "has no class, while the others wait for the pod",
    [claim("one"), claim("two", { className: "gone" }), claim("three")],
    "two: no volume broken: class-not-found",
  ],
  [
    "does not exist",
    [claim("one"), claim("three")],
    "two: claim missing default/two broken: claim-not-found",
  ],
])("a pod has one cross if one of its three claims %s", async (_name, objects, cross) => {
  const apply = [...objects, pod("app", { claims, spec: onNode("b") })];
  const page = await pageOf({ state: cluster, wholeCluster: true, apply });
  expect(marksOf(page, "broken")).toEqual([cross]);
});

test("a pod that a Secret holds back has one cross, on that volume", async () => {
  const app = pod("app", { claims });
  app.spec.volumes.push({
    name: "keys",
    secret: { secretName: "keys", items: [{ key: "b", path: "b" }] },
  });
  app.spec.containers[0].volumeMounts.push({ name: "keys", mountPath: "/keys" });
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "keys" }, data: { a: "" } };
  const page = await pageOf({ apply: [...claims.map((name) => claim(name)), secret, app] });
  expect(marksOf(page, "broken")).toEqual([
    expect.stringMatching(/: volume inline keys secret, keys broken: mount-source-not-found$/),
  ]);
});

/** A Deployment that mounts each of these sources at `/NAME`. */
function webWith(sources, options = {}) {
  const web = deployment("web", options);
  const { spec } = web.spec.template;
  for (const [name, source] of Object.entries(sources)) {
    spec.volumes = [...(spec.volumes ?? []), { name, ...source }];
    const [container] = spec.containers;
    container.volumeMounts = [...(container.volumeMounts ?? []), { name, mountPath: `/${name}` }];
  }
  return web;
}

const nfs = (path) => ({ nfs: { server: "files", path } });
/** Each chain's path and volume. */
const volumesIn = (boxes) =>
  boxes.flatMap(({ text }, at) =>
    at % 4 ? [] : `${/ (\/\w+) /.exec(text)[1]} ${boxes[at + 2].text}`,
  );

test("an inline disk or share has a chain with its path, and a healthy hostPath has none", async () => {
  const web = webWith({
    media: nfs("/media"),
    vault: { csi: { driver: "vault.example.com", volumeAttributes: { token: "hush" } } },
    logs: { hostPath: { path: "/var/log" } },
    tmp: { emptyDir: {} },
  });
  const page = await pageOf({ apply: [web] });
  expect(volumesIn(cardsOf(page)[0].after)).toEqual([
    "/media volume inline media nfs, files, /media",
    "/vault volume inline vault csi, vault.example.com",
  ]);
  expect(page).not.toContain("hush");
});

test("only the inline volume that holds a pod back is crossed", async () => {
  const old = { glusterfs: { endpoints: "gluster", path: "old" } };
  const web = webWith({ media: nfs("/media"), old }, { claims: ["data"] });
  const page = await pageOf({ state: cluster, apply: [claim("data"), web] });
  const crosses = cardsOf(page)[0].after.filter(({ classes }) => classes.includes("broken"));
  expect(crosses.map(({ text }) => text)).toEqual([
    "volume inline old glusterfs, old broken: plugin-removed",
  ]);
});

test.each([
  ["another share", nfs("/v2"), "nfs, files, /v2"],
  ["an emptyDir", { emptyDir: {} }, "emptyDir"],
])("an inline share that gives way to %s is flagged, with a link", async (_name, now, words) => {
  const [previous, apply] = [nfs("/v1"), now].map((data) => [webWith({ data })]);
  const page = await pageOf({ state: cluster, previous, apply });
  const [{ before, after }] = cardsOf(page);
  expect([before, after].flatMap(volumesIn)).toEqual([
    "/data volume inline data nfs, files, /v1 warning: data-abandoned",
    `/data volume inline data ${words} warning: data-abandoned`,
  ]);
  expect(page).toContain('<a href="#finding-1">data-abandoned</a>');
});

test("each chain has the container's path, and a new subPath is marked", async () => {
  const [previous, apply] = [{}, { subPath: "v2", readOnly: true }].map((mount) => {
    const web = deployment("web", { claims: ["data"] });
    Object.assign(web.spec.template.spec.containers[0].volumeMounts[0], mount);
    return [claim("data"), web];
  });
  const [{ before, after }] = cardsOf(await pageOf({ state: cluster, previous, apply }));
  expect(before[0].text).toMatch(/ \/data container main$/);
  expect(after[0].text).toMatch(/ \/data container main, subPath v2, read-only$/);
  expect(after[1].text).toContain("warning: data-abandoned");
});

test("a crashing pod is not shown as Running", async () => {
  const page = await render(
    "html",
    await runPlan(...planOf(exampleOf("pod-crashing"), "broken.yaml")),
  );
  expect(cardsOf(page)[0].after[0].text).toMatch(/^pod Crashing /);
});

test("totals count a shared claim once, and put the largest first", async () => {
  const apply = [
    storageClass("fast"),
    claim("a", { size: "900Mi", namespace: "small", className: "fast" }),
    claim("b", { size: "2Ti", namespace: "large" }),
    claim("c", { size: "1Ti", namespace: "large", className: "fast", modes: ["ReadWriteMany"] }),
    deployment("web", { namespace: "large", claims: ["c", "unseen"], replicas: 3 }),
  ];
  const page = await pageOf({ apply });
  expect(itemsOf(page, "by-namespace")).toEqual(["large 2 claims 3Ti", "small 1 claim 900Mi"]);
  expect(itemsOf(page, "by-class")).toEqual([
    "the default class 1 claim 2Ti",
    "fast 2 claims about 1024.9Gi",
  ]);
  expect(itemsOf(page, "unseen")).toEqual([
    expect.stringMatching(/^assumed the claim large\/unseen/),
  ]);
  expect(itemsOf(page, "unused")).toEqual([]);
});

test("released volumes are listed, and a claim of a workload at zero is not unused", async () => {
  const state = await running([
    ...shared("old", { size: "7Gi", policy: "Retain" }),
    ...shared("idle"),
    deployment("web", { claims: ["idle"], replicas: 0 }),
  ]);
  const page = await pageOf({ state, delete: ["pvc/old"] });
  expect(itemsOf(page, "released")).toEqual([
    `volume old 7Gi Released, ${EBS}, Retain, last used by claim default/old Show the fix`,
  ]);
  expect(itemsOf(page, "unused")).toEqual([]);
});

test("the fullest volume comes first, unless the change outdates its figures", async () => {
  const used = (name, usedBytes, more) => ({
    object: `persistentvolumeclaim/shop/data-${name}`,
    usedBytes,
    availableBytes: 100 - usedBytes,
    capacityBytes: 105,
    ...more,
  });
  const usage = [
    used("a", 40, { inodesUsed: 50, inodesFree: 50 }),
    used("b", 10, { inodesUsed: 95, inodesFree: 5 }),
    used("c", 99),
  ];
  const changes = [{ object: usage[2].object, action: "resize", detail: "grows" }];
  const page = await render(
    "html",
    result({ usage, changes }, [{ object: "pod/shop/a", after: [a] }]),
  );
  expect(itemsOf(page, "usage")).toEqual([
    "claim shop/data-b 105 bytes 95% of inodes used 10 bytes used, 90 bytes free",
    "claim shop/data-a 105 bytes 40% full 40 bytes used, 60 bytes free",
  ]);
  expect(cardsOf(page)[0].after[1].text).toContain("40% full");
});

test("clusters that have the same names are kept apart", async () => {
  const planFor = async (name, className) => ({
    name,
    result: await resultOf({
      state: cluster,
      wholeCluster: true,
      apply: [claim("data", { className })],
    }),
  });
  const merged = mergedPlans([await planFor("test", "gp3"), await planFor("prod", "gone")]);
  const page = await render("html", merged);
  expect(cardsOf(page).map(({ title, text }) => [title, text.includes("class-not-found")])).toEqual(
    [
      ["claim default/data cluster prod broken new", true],
      ["claim default/data cluster test new", false],
    ],
  );
  expect(itemsOf(page, "by-namespace")).toEqual([
    "default cluster test 1 claim 5Gi",
    "default cluster prod 1 claim 5Gi",
  ]);
});

test("a finding names its app and its waiver, and a row says if it has no finding", async () => {
  const findings = [finding({ app: "HelmRelease shop/db", waiver: { reason: "Moved" } })];
  const page = await render("html", result({ findings, changes: [pruned("uploads")] }));
  expect(itemsOf(page, "findings")).toEqual([
    expect.stringMatching(/^error waived .* App HelmRelease shop\/db Waived Moved /),
  ]);
  expect(itemsOf(page, "risk")).toEqual([expect.stringMatching(/No finding is reported for it.$/)]);
});
