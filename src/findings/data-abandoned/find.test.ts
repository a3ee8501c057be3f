import { describe, expect, test } from "vitest";
import { cluster, EBS, fates, faults, running } from "../../../test/plan-fixtures.ts";
import { redact } from "../../model/redaction/redact.ts";
import { plan } from "../../plan/plan.ts";
import { claim, deployment, pod, statefulSet, volume } from "../../testing/builders.ts";

/** `data:/srv:sub` mounts the folder sub of the volume data at /srv. */
const mount = (text) => {
  const [name, mountPath, sub] = text.split(":");
  return { name, mountPath, [sub?.includes("$") ? "subPathExpr" : "subPath"]: sub };
};
const container = (mounts, more = {}) => ({
  name: "main",
  image: "ledger:1",
  volumeMounts: mounts.map(mount),
  ...more,
});
const ofClaim = (name, claimName = name) => ({ name, persistentVolumeClaim: { claimName } });
const volumes = [
  ofClaim("data"),
  ofClaim("alias", "data"),
  ofClaim("other"),
  { name: "scratch", emptyDir: {} },
  { name: "config", configMap: { name: "settings" } },
  { name: "secret", secret: { secretName: "keys" } },
  { name: "token", projected: { sources: [{ serviceAccountToken: { path: "token" } }] } },
  { name: "host", hostPath: { path: "/mnt/ledger" } },
];
function podSpec(containers, initContainers = [], all = volumes) {
  const uses = [...containers, ...initContainers].flatMap((each) => [
    ...each.volumeMounts,
    ...(each.volumeDevices ?? []),
  ]);
  return {
    containers,
    initContainers,
    volumes: all.filter(({ name }) => uses.some((each) => each.name === name)),
  };
}
const web = (spec, name = "web", namespace) =>
  deployment(name, { namespace, spec, workload: { strategy: { type: "Recreate" } } });
const claims = [claim("data"), claim("other")];
const app = (mounts, more) => [...claims, web(podSpec([container(mounts, more)]))];
const set = (name, { path = "/var/lib/db", image = "db:1", ...options } = {}) =>
  statefulSet(name, {
    templates: [claim("data")],
    spec: { containers: [container([`data:${path}`], { image })] },
    ...options,
  });

const abandoned = ({ findings }) => findings.filter(({ code }) => code === "data-abandoned");
const said = (report) => abandoned(report).map(({ severity, message }) => `${severity} ${message}`);

/** `running` leaves out containers' environments, which kubectl would print. */
async function stateOf(manifests) {
  const specs = new Map(manifests.map((each) => [each.metadata.name, each.spec]));
  return (await running(manifests)).map((each) =>
    each.apiVersion === "apps/v1" ? { ...each, spec: specs.get(each.metadata.name) } : each,
  );
}

async function dumpOf(manifests) {
  const header = {
    formatVersion: 1,
    time: "2025-01-01T01:00:00Z",
    serverVersion: "v1.34.0",
    read: [],
    unread: [],
  };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "List",
    stowage: header,
    items: (await running(manifests)).map(redact),
  });
}

const startingPoints = {
  "the previous manifests": async (previous) => ({ previous }),
  "those and a state": async (previous) => ({ previous, state: await stateOf(previous) }),
  "those and a dump": async (previous) => ({ previous, state: await dumpOf(previous) }),
  "a state alone": async (previous) => ({ state: await stateOf(previous) }),
  "a dump alone": async (previous) => ({ state: await dumpOf(previous) }),
  "pods and claims alone": async (previous) => ({
    state: (await running(previous)).filter(({ apiVersion }) => apiVersion !== "apps/v1"),
  }),
};

describe.each(Object.entries(startingPoints))("starting from %s", (_name, from) => {
  const change = async (previous, apply) => plan({ ...(await from(previous)), apply });

  test.each([
    ["a new subPath", ["data:/srv"], ["data:/srv:v2"], "another folder of its volume at /srv"],
    ["a dropped subPath", ["data:/srv:v1"], ["data:/srv"], "another folder of its volume at /srv"],
    ["an emptyDir", ["data:/srv"], ["scratch:/srv"], "no longer has a persistent volume at /srv"],
    ["a dropped mount", ["data:/srv"], [], "no longer has a persistent volume at /srv"],
    [
      "a narrower mount",
      ["data:/srv"],
      ["data:/srv/a:a"],
      "no longer has a persistent volume at /srv",
    ],
    ["a hostPath", ["data:/srv"], ["host:/srv"], "another volume at /srv"],
    [
      "a folder on another claim",
      ["data:/a:a", "data:/b:b"],
      ["data:/a:a", "other:/b:b"],
      "another volume at /b",
    ],
    ["a covering claim", ["data:/srv"], ["data:/srv", "other:/srv/a"], "hides what was at /srv/a"],
    [
      "a covering emptyDir",
      ["data:/srv"],
      ["scratch:/srv/a/", "data:/srv"],
      "hides what was at /srv/a",
    ],
    [
      "a dropped inner mount",
      ["data:/srv", "other:/srv/a"],
      ["data:/srv"],
      "another volume at /srv/a",
    ],
    ["a new path", ["data:/srv"], ["data:/opt"], "finds its data at /opt, and no longer at /srv"],
  ])("%s is a warning, and replaces the pod", async (_case, before, after, words) => {
    const report = await change(app(before), app(after));
    expect(said(report)).toEqual([
      expect.stringMatching(`^warning Deployment default/web .*${words}$`),
    ]);
    expect(report.changes).toContainEqual(
      expect.objectContaining({ object: expect.stringMatching(/^pod\//), action: "delete" }),
    );
  });

  test.each([
    ["trailing slashes", ["data:/srv:a"], ["data:/srv/:./a/"]],
    ["a renamed volume", ["data:/srv"], ["alias:/srv"]],
    ["a mount that moves up", ["data:/srv/a:x/a"], ["data:/srv:x"]],
    ["an inner mount of the same folder", ["data:/srv"], ["data:/srv", "data:/srv/a:a"]],
    ["a covering ConfigMap", ["data:/srv"], ["data:/srv", "config:/srv/conf"]],
    ["a covering Secret", ["data:/srv"], ["data:/srv", "secret:/srv/keys"]],
    ["a covering projected volume", ["data:/srv"], ["data:/srv", "token:/srv/token"]],
    ["a Secret in a claim's place", ["data:/srv"], ["secret:/srv"]],
    ["a projected volume in a claim's place", ["data:/srv"], ["token:/srv"]],
    [
      "a ConfigMap that becomes an emptyDir",
      ["data:/srv", "config:/srv/c"],
      ["data:/srv", "scratch:/srv/c"],
    ],
    ["an emptyDir that becomes a claim", ["scratch:/srv"], ["data:/srv"]],
    ["a mount beside it", ["data:/srv"], ["data:/srv", "scratch:/srv2"]],
  ])("%s: no data is lost", async (_case, before, after) => {
    expect(said(await change(app(before), app(after)))).toEqual([]);
  });

  test.each([[{ image: "ledger:2" }], [{ env: [{ name: "DIR", value: "/opt/x" }] }]])(
    "a new path with %j is a note",
    async (more) => {
      const report = await change(app(["data:/srv"]), app(["data:/opt"], more));
      expect(said(report)).toEqual([expect.stringMatching(/^note .* at \/opt/)]);
      expect(fates(report)).toEqual([]);
    },
  );

  test("an environment that stays does not excuse a new path, and is never shown", async () => {
    const env = [{ name: "PASSWORD", value: "hunter2" }];
    const report = await change(app(["data:/srv"], { env }), app(["data:/opt"], { env }));
    expect(said(report)).toEqual([expect.stringMatching(/^warning/)]);
    expect(JSON.stringify(report)).not.toContain("hunter2");
  });

  test("an unchanged subPathExpr is the same folder", async () => {
    const manifests = app(["data:/srv:$(DIR)"], { env: [{ name: "DIR", value: "a" }] });
    const report = await change(manifests, manifests);
    expect([
      ...said(report),
      ...report.changes.filter(({ object }) => object.startsWith("pod/")),
    ]).toEqual([]);
  });

  test("a renamed container is followed, and a removed sidecar or init container is no loss", async () => {
    const sidecar = container(["data:/backup"], { name: "backup" });
    const before = [
      ...claims,
      web(podSpec([container(["data:/srv"]), sidecar], [{ ...sidecar, name: "chown" }])),
    ];
    const metrics = container([], { name: "metrics" });
    const after = (mounts) => [
      ...claims,
      web(podSpec([container(mounts, { name: "ledger" }), metrics])),
    ];
    expect(said(await change(before, after(["data:/srv"])))).toEqual([]);
    expect(said(await change(before, after(["data:/srv:v2"])))).toHaveLength(1);
  });

  test("each replica of a set is compared, in one finding", async () => {
    const db = (text) =>
      statefulSet("db", {
        replicas: 2,
        templates: [claim("data")],
        spec: podSpec([container([text])], [], volumes.slice(3)),
      });
    const report = await change([db("data:/srv")], [db("scratch:/srv")]);
    expect(said(report)).toHaveLength(1);
    expect(fates(report).sort()).toEqual(["data-db-0 abandoned 5Gi", "data-db-1 abandoned 5Gi"]);
  });
});

describe("a subPathExpr", () => {
  const withValue = (value, text = "data:/srv:$(DIR)") =>
    app([text], { env: [{ name: "DIR", value }] });

  test.each(Object.entries(startingPoints).slice(0, 4))(
    "follows its variable from %s, and hides it",
    async (_name, from) => {
      const start = await from(withValue("hunter2"));
      for (const apply of [withValue("hunter3"), withValue("hunter2", "data:/opt")]) {
        const report = await plan({ ...start, apply });
        expect(said(report)).toEqual([expect.stringMatching(/^warning/)]);
        expect(JSON.stringify(report)).not.toContain("hunter");
        expect(report.changes).toContainEqual(
          expect.objectContaining({ detail: "its pods are replaced" }),
        );
      }
    },
  );

  test("equals the subPath that it expands to", async () => {
    expect(said(await plan({ previous: withValue("a"), apply: app(["data:/srv:a"]) }))).toEqual([]);
  });

  test("changes with the pod's name", async () => {
    const env = [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }];
    const db = (name) => [
      claim("data"),
      statefulSet(name, { spec: podSpec([container(["data:/srv:$(POD)"], { env })]) }),
    ];
    expect(said(await plan({ previous: db("db"), apply: db("pg") }))).toEqual([
      expect.stringContaining("another folder"),
    ]);
  });

  test.each([["text"], [[null, 1, { name: 2 }, { name: "DIR", valueFrom: [] }]]])(
    "survives the environment %j",
    async (env) => {
      const report = await plan({
        previous: app(["data:/srv:$(DIR)"], { env }),
        apply: app(["data:/opt"], { env }),
      });
      expect(said(report)).toHaveLength(1);
    },
  );
});

describe("a successor", () => {
  const change = async (previous, apply) =>
    plan({ previous, apply, state: await running(previous) });
  const role = (name, component) => {
    const made = set(name);
    made.spec.template.metadata.labels["app.kubernetes.io/component"] = component;
    return made;
  };

  test("that is unclear is not guessed", async () => {
    const [finding, ...others] = abandoned(
      await change([set("db")], [set("db-writer"), set("db-reader")]),
    );
    expect(others).toEqual([]);
    expect(finding.message).toMatch(/db-writer or .*db-reader/);
    expect(finding.fix).not.toContain("kubectl");
  });

  test("is known by its role", async () => {
    const report = await change(
      [role("db", "primary")],
      [role("db-a", "read"), role("db-b", "primary")],
    );
    expect(abandoned(report)).toMatchObject([
      { object: "statefulset/default/db-b", fix: expect.stringContaining("--to db-b ") },
    ]);
  });

  test("is known by its name, when a whole release is renamed", async () => {
    const report = await change(
      [set("a-master"), set("a-replica")],
      [set("b-replica"), set("b-master")],
    );
    expect(abandoned(report).map(({ cause }) => cause)).toEqual([
      expect.stringMatching(/data-b-master-0.*data-a-master-0/s),
      expect.stringMatching(/data-b-replica-0.*data-a-replica-0/s),
    ]);
  });

  test("is the one that has the old claim", async () => {
    const writer = web(
      podSpec(
        [container(["data:/var/lib/db"], { image: "db:1" })],
        [],
        [ofClaim("data", "data-db-0")],
      ),
    );
    expect(said(await change([set("db")], [set("db-reader"), writer]))).toEqual([]);
  });

  test("is followed into another namespace", async () => {
    expect(abandoned(await change([set("db")], [set("db", { namespace: "shop" })]))).toMatchObject([
      {
        severity: "warning",
        object: "statefulset/shop/db",
        fix: expect.stringContaining("in namespace default"),
      },
    ]);
  });

  const spec = (text) => ({ ...podSpec([container([text])]), restartPolicy: "Never" });
  const cronJob = (text) => ({
    apiVersion: "batch/v1",
    kind: "CronJob",
    metadata: { name: "web" },
    spec: { schedule: "@daily", jobTemplate: { spec: { template: { spec: spec(text) } } } },
  });
  test.each([
    ["a Deployment becomes a StatefulSet", app(["data:/var/lib/db"]), [...claims, set("web")]],
    [
      "a pod is renamed",
      [...claims, pod("a", { spec: spec("data:/srv") })],
      [...claims, pod("b", { spec: spec("data:/srv:x") })],
    ],
    ["a CronJob changes", [...claims, cronJob("data:/srv")], [...claims, cronJob("scratch:/srv")]],
  ])("loses its data when %s", async (_name, previous, apply) => {
    expect(said(await plan({ previous, apply }))).toEqual([expect.stringMatching(/^warning/)]);
  });

  test("with another program and path, but the same role, is a note", async () => {
    const mysql = role("mysql", "primary");
    mysql.spec.template.spec.containers = [container(["data:/mysql"], { name: "mysql" })];
    expect(said(await change([role("db", "primary")], [mysql]))).toEqual([
      expect.stringMatching(/^note/),
    ]);
  });

  test.each([
    ["shop", 1],
    ["other", 0],
  ])(
    "in the Helm release %s is followed %i times without the previous manifests",
    async (release, count) => {
      const labelled = (name) => ({ labels: { "app.kubernetes.io/instance": name } });
      const annotations = { "meta.helm.sh/release-name": "shop" };
      const state = await running([set("db", { ...labelled("shop"), annotations })]);
      expect(said(await plan({ state, apply: [set("pg", labelled(release))] }))).toHaveLength(
        count,
      );
    },
  );

  test("may come beside a workload that is scaled to zero", async () => {
    const [previous, stopped] = [[set("db")], set("db", { replicas: 0 })];
    expect(said(await plan({ previous, apply: [stopped, set("db-v2")] }))).toEqual([
      expect.stringMatching(/^warning .*db-v2 comes up on a new, empty volume/),
    ]);
    const other = set("store", { image: "other:1", path: "/store" });
    for (const change of [
      { previous, apply: [stopped] },
      { previous, apply: [stopped, other] },
      { previous, apply: [stopped, web(podSpec([container([], { image: "db:1" })]), "db-worker")] },
      { previous: [stopped], apply: [stopped, set("db-v2")] },
    ])
      expect(faults(await plan(change))).toEqual([]);
  });

  test("is not some unrelated workload", async () => {
    const other = (path) => set("minio", { image: "minio:1", path });
    expect(said(await change([set("db")], [other("/export")]))).toEqual([]);
    expect(said(await change([set("db", { path: "/data" })], [other("/data")]))).toEqual([
      expect.stringMatching(/^note/),
    ]);
  });
});

describe("another claim", () => {
  const using = (name, more) =>
    web(podSpec([container(["data:/srv"], more)], [], [ofClaim("data", name)]));
  const filled = async (dataSourceRef) => {
    const apply = [claim("data"), claim("copy", { spec: { dataSourceRef } }), using("copy")];
    return abandoned(await plan({ previous: [claim("data"), using("data")], apply }));
  };

  test.each([
    [
      "warning",
      "restored from",
      { apiGroup: "snapshot.storage.k8s.io", kind: "VolumeSnapshot", name: "nightly" },
    ],
    [
      "warning",
      "populator",
      { apiGroup: "volsync.backube", kind: "ReplicationDestination", name: "nightly" },
    ],
    ["note", "cloned from", { kind: "PersistentVolumeClaim", name: "data" }],
  ])("gets a %s that says %s", async (severity, words, source) => {
    const found = await filled(source);
    expect(found).toMatchObject([{ severity, cause: expect.stringContaining(words) }]);
    expect(`${found[0].message} ${found[0].cause}`).toMatch(/later writes .*left behind/i);
  });

  test("is reported though the input shows neither claim", async () => {
    expect(said(await plan({ previous: [using("a")], apply: [using("b")] }))).toHaveLength(1);
  });

  test("that the manifests only now define is the same claim", async () => {
    const apply = [claim("a"), using("a", { image: "ledger:2" })];
    expect(said(await plan({ previous: [using("a")], apply }))).toEqual([]);
  });

  test("is not handed a volume that another workload uses", async () => {
    const previous = [claim("data"), using("data"), deployment("worker", { claims: ["data"] })];
    const apply = [claim("data"), claim("new"), using("new"), previous[2]];
    const [{ fix }] = abandoned(await plan({ previous, apply, state: await running(previous) }));
    expect(fix).not.toContain("kubectl");
  });

  test.each([
    [
      "a handle",
      { csi: { driver: EBS, volumeHandle: "vol-1" } },
      { csi: { driver: EBS, volumeHandle: "vol-1", fsType: "ext4" } },
    ],
    [
      "a migrated disk",
      { awsElasticBlockStore: { volumeID: "vol-1" } },
      { csi: { driver: EBS, volumeHandle: "vol-1" } },
    ],
    ["a node's folder", { hostPath: { path: "/mnt/a" } }, { hostPath: { path: "/mnt/a/" } }],
  ])("has the same data if its volume has %s in common", async (_name, one, other) => {
    const manifests = (name, source) => [
      volume(name, { source }),
      claim(name, { className: "" }),
      using(name),
    ];
    const changed = (source) =>
      plan({ previous: manifests("a", one), apply: manifests("b", source) });
    expect(said(await changed(other))).toEqual([]);
    expect(said(await changed({ hostPath: { path: "/mnt/b" } }))).toHaveLength(1);
  });

  test("is noticed behind a block device", async () => {
    const block = ["data", "other"].map((name) => claim(name, { spec: { volumeMode: "Block" } }));
    const device = (name) => [
      ...block,
      web(podSpec([container([], { volumeDevices: [{ name, devicePath: "/dev/db" }] })])),
    ];
    const report = await plan({ previous: device("data"), apply: device("other"), state: cluster });
    expect(said(report)).toEqual([expect.stringContaining("another volume at /dev/db")]);
  });
});

describe.each(Object.entries(startingPoints).slice(0, 4))("a setting, from %s", (_name, from) => {
  const change = async (previous, apply) => plan({ ...(await from(previous)), apply });
  const env = (variables) => ({
    env: Object.entries(variables).map(([name, value]) => ({ name, value })),
  });
  const PG = "/var/lib/postgresql/data";

  test.each([
    ["a variable", "/srv", env({ PGDATA: "/srv/a" }), env({ PGDATA: "/srv/b" }), "/srv/b"],
    [
      "one that leaves the volume",
      "/srv",
      env({ DATA_DIR: "/srv" }),
      env({ DATA_DIR: "/tmp" }),
      "/tmp",
    ],
    ["a flag", "/srv", { args: ["--db.path=/srv"] }, { args: ["--db.path", "/srv/a"] }, "/srv/a"],
    ["a new PGDATA", PG, {}, env({ PGDATA: `${PG}/pgdata` }), `${PG}/pgdata`],
    ["a dropped PGDATA", PG, env({ PGDATA: `${PG}/pgdata` }), {}, PG],
    [
      "a variable within it",
      "/srv",
      env({ NODE: "a", MNESIA_DIR: "/srv/$(NODE)" }),
      env({ NODE: "hunter2", MNESIA_DIR: "/srv/$(NODE)" }),
      "/srv/$(NODE)",
    ],
  ])("%s is followed", async (_case, path, before, after, written) => {
    const report = await change(app([`data:${path}`], before), app([`data:${path}`], after));
    expect(said(report)).toEqual([
      `warning Deployment default/web looks for its data at ${written}, where it is not`,
    ]);
    expect(report.changes.map(({ object }) => object)).toContain("deployment/default/web");
    expect(JSON.stringify(report)).not.toContain("hunter2");
  });

  test.each([
    ["another spelling", { DATA_DIR: "/srv/a" }, { DATA_DIR: "/srv/./a/" }],
    ["logs", { LOG_DIR: "/srv/a" }, { LOG_DIR: "/srv/b" }],
    ["a secret", { DB_PASSWORD: "/srv/a" }, { DB_PASSWORD: "/srv/b" }],
    ["a path that was on no volume", { DATA_DIR: "/opt" }, { DATA_DIR: "/srv" }],
    ["a setting whose default is not known", {}, { DATA_DIR: "/srv/a" }],
  ])("%s is not", async (_case, before, after) => {
    expect(
      said(await change(app(["data:/srv"], env(before)), app(["data:/srv"], env(after)))),
    ).toEqual([]);
  });

  test.each([
    ["DATABASE_URL", "sqlite:////srv/@/a.db"],
    ["SPRING_DATASOURCE_URL", "jdbc:h2:/srv/@;PASSWORD=hunter2"],
    ["DSN", "file:/srv/@?_auth_pass=hunter2"],
    ["BUCKET", "file:///srv/@"],
    ["ConnectionStrings__Default", "Data Source=/srv/@;Password=hunter2"],
    ["KAFKA_LOG_DIRS", "/srv/z,/srv/@"],
    ["KEYCLOAK_DATA_DIR", "/srv/@"],
    ["TEMPO_DATA", "/srv/@"],
    ["DATA_DIR", "./@"],
    ["OPTIONS", "-c data_directory=/srv/@"],
    ["START", "export PGDATA='/srv/@'; exec postgres"],
  ])("%s=%s is followed", async (name, value) => {
    const side = (dir) =>
      app(["data:/srv"], { workingDir: "/srv", ...env({ [name]: value.replace("@", dir) }) });
    const report = await change(side("a"), side("b"));
    expect(said(report)).toEqual([expect.stringMatching(/^warning .* at (\.|\/srv)\/b/)]);
    expect(JSON.stringify(report)).not.toContain("hunter2");
  });

  test.each([
    ["a bare argument", (url) => ({ args: ["serve", url] })],
    ["a word of a script", (url) => ({ command: ["sh", "-c", `serve '${url}' --fast`] })],
    ["a flag", (url) => ({ args: ["--at", url] })],
  ])("is followed as an address in %s", async (_name, more) => {
    const [before, after] = ["srv", "tmp"].map((dir) =>
      app(["data:/srv"], more(`sqlite:////${dir}/a.db`)),
    );
    expect(said(await change(before, after))).toEqual([
      expect.stringContaining("looks for its data at /tmp/a.db"),
    ]);
  });

  test("is not checked if workingDir alone changes", async () => {
    const [before, after] = ["/srv/a", "/srv/b"].map((workingDir) =>
      app(["data:/srv"], { workingDir }),
    );
    expect(faults(await change(before, after))).toEqual([`warning not-checked ${WEB}`]);
  });

  test("is followed in a native sidecar", async () => {
    const [before, after] = ["/srv/a", "/srv/b"].map((PGDATA) => {
      const more = { name: "db", restartPolicy: "Always", ...env({ PGDATA }) };
      return [...claims, web(podSpec([container([])], [container(["data:/srv"], more)]))];
    });
    expect(said(await change(before, after))).toEqual([expect.stringContaining("at /srv/b")]);
  });

  test("is followed as a flag in a variable", async () => {
    const side = (dir) => app(["data:/srv"], env({ EXTRA_FLAGS: `--port=1 --datadir=${dir}` }));
    expect(said(await change(side("/srv/a"), side("/srv/b")))).toEqual([
      expect.stringMatching(/^warning .* at \/srv\/b/),
    ]);
  });

  test("decides whether a moved mount matters", async () => {
    const before = app(["data:/srv"], env({ PGDATA: "/srv/a" }));
    const moved = (PGDATA) => app(["data:/opt"], { ...env({ PGDATA }), image: "ledger:2" });
    expect(said(await change(before, moved("/opt/a")))).toEqual([expect.stringMatching(/^note/)]);
    expect(said(await change(before, moved("/srv/a")))).toEqual([
      expect.stringMatching(/^warning/),
    ]);
  });
});

describe("a database that is removed, and leaves its claim", () => {
  const client = (host) =>
    web(
      podSpec([container([], { env: [{ name: "DB_URL", value: `mysql://${host}:3306/blog` }] })]),
    );
  const previous = [set("mariadb"), client("mariadb.default.svc")];

  test("is a warning if a workload is pointed away from it", async () => {
    const report = await plan({ previous, apply: [client("db.example.com")] });
    expect(said(report)).toEqual([
      "warning Deployment default/web goes on without the data of StatefulSet default/mariadb",
    ]);
    expect(fates(report)).toEqual([expect.stringContaining("data-mariadb-0 abandoned")]);
  });

  test("is one finding if another takes its place, and if its client must be created again", async () => {
    const role = { labels: { component: "primary" } };
    const mysql = set("mysql", { ...role, image: "mysql:8", path: "/var/lib/mysql" });
    const store = (host, size) =>
      statefulSet("store", {
        templates: [claim("data", { size })],
        spec: {
          containers: [container(["data:/srv"], { env: [{ name: "DB_HOST", value: host }] })],
        },
      });
    const report = await plan({
      previous: [set("mariadb", role), store("mariadb-0.mariadb", "1Gi")],
      apply: [mysql, store("mysql", "2Gi")],
    });
    expect(said(report)).toEqual([expect.stringContaining("store goes on without the data")]);
  });

  const reader = (mounts, more) => (text) => [
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { A: text } },
    web(podSpec([container(mounts, more)])),
  ];
  const inFile = reader(["config:/etc/web"]);
  const inInitContainer = (value) => [
    web(
      podSpec(
        [container([])],
        [container([], { name: "init", env: [{ name: "DB_HOST", value }] })],
      ),
    ),
  ];
  test.each([
    [
      "a ConfigMap's variable",
      reader([], { envFrom: [{ configMapRef: { name: "settings" } }] }),
      "url=mysql://@/a",
    ],
    ["a file", inFile, "<db>\n  <host>@</host>\n</db>"],
    ["an init container", inInitContainer, "@"],
  ])("is followed from %s", async (_name, side, text) => {
    const [before, apply] = ["mariadb", "db.example.com"].map((host) =>
      side(text.replace("@", host)),
    );
    const report = await plan({ previous: [set("mariadb"), ...before], apply });
    expect(said(report)).toEqual([expect.stringMatching(/^warning .* goes on without the data/)]);
  });

  const inVariable = (value) => [
    web(podSpec([container([], { env: [{ name: "DB_URL", value }] })])),
  ];
  const underKey = (text) => {
    const [settings, ...rest] = inFile("");
    return [{ ...settings, data: { "postgres.host": text } }, ...rest];
  };
  test.each([
    ["a ConfigMap's key", underKey, "@", "db.example.com"],
    ["a key in a file", inFile, "postgres.host: @", "db.example.com"],
    ["a URL's scheme and user", inVariable, "postgres://postgres:pw@@:5432/a", "db.example.com"],
    ["a connection string's user", inVariable, "host=@ user=postgres", "db.example.com"],
    ["the new host's first label", inVariable, "@", "postgres.c1.rds.example.com"],
    ["another namespace's host", inVariable, "@", "postgres.shared.svc.cluster.local"],
    ["a namespace that it knew", inVariable, "redis.shared,@", "postgres.shared"],
    ["the new host's second label", inVariable, "@", "shop.postgres.example.com"],
  ])("is followed though its name is still in %s", async (_name, side, text, host) => {
    const [before, apply] = ["postgres", host].map((each) => side(text.replace(/@(?!@)/, each)));
    const previous = [set("postgres"), ...before];
    expect(said(await plan({ previous, apply }))).toEqual([
      expect.stringMatching(/^warning .* goes on without the data/),
    ]);
    expect(said(await plan({ previous, apply: before }))).toEqual([]);
  });

  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "database" },
    spec: { selector: { app: "mariadb" } },
  };
  const reaching = (host, namespace) =>
    web(podSpec([container([], { command: ["run", `--at=${host}`] })]), "web", namespace);
  test.each([
    ["its Service's name", "database", undefined, 1],
    ["its name and namespace, from another", "mariadb.default.svc.cluster.local", "shop", 1],
    ["its bare name, from another namespace", "mariadb", "shop", 0],
  ])("is looked for in a command, by %s", async (_name, host, namespace, count) => {
    const report = await plan({
      previous: [set("mariadb"), service, reaching(host, namespace)],
      apply: [reaching("db.example.com", namespace)],
    });
    expect(said(report)).toHaveLength(count);
  });

  test("is none for a client that names it as before, whatever the namespace", async () => {
    const side = (other) => reaching(`mariadb.prod.svc,${other}`);
    const report = await plan({ previous: [set("mariadb"), side("a")], apply: [side("b")] });
    expect(said(report)).toEqual([]);
  });

  test("is none for a file that only lists it no more", async () => {
    const listing = [set("mariadb"), ...inFile("- host: blog\n- host: mariadb")];
    expect(said(await plan({ previous: listing, apply: inFile("- host: blog") }))).toEqual([]);
  });

  test("is none if its clients go with it, or had no use for it", async () => {
    expect(said(await plan({ previous, apply: [] }))).toEqual([]);
    expect(
      said(await plan({ previous: [set("mariadb"), client("a")], apply: [client("b")] })),
    ).toEqual([]);
  });
});

test("the data is followed through a StatefulSet that must be created again", async () => {
  const spec = podSpec(
    [container(["data:/var/lib/db"], { image: "db:1" })],
    [],
    [{ name: "data", emptyDir: {} }],
  );
  const report = await plan({ previous: [set("db")], apply: [set("db", { templates: [], spec })] });
  expect(report.findings.map(({ code }) => code)).toEqual(["rejected", "data-abandoned"]);
  const grown = set("db", { templates: [claim("data", { size: "1Ti" })] });
  expect(said(await plan({ previous: [set("db")], apply: [grown] }))).toEqual([]);
});

test("a workload that is left running is still followed to its successor", async () => {
  const kept = set("db", { annotations: { "helm.sh/resource-policy": "keep" } });
  expect(said(await plan({ previous: [kept], apply: [set("pg")] }))).toEqual([
    "warning StatefulSet default/pg comes up on a new, empty volume",
  ]);
  expect(said(await plan({ previous: [kept], apply: [set("db")] }))).toEqual([]);
});

test("a refused Deployment's paths are compared as they will be once it is created again", async () => {
  const relabelled = (mounts) => {
    const made = web(podSpec([container(mounts)]));
    const labels = { app: "other" };
    const template = { ...made.spec.template, metadata: { labels } };
    const spec = { ...made.spec, selector: { matchLabels: labels }, template };
    return plan({ previous: app(["data:/srv"]), apply: [...claims, { ...made, spec }] });
  };
  const [finding] = abandoned(await relabelled(["data:/srv:new"]));
  expect(finding.cause).toContain("if the refused Deployment is deleted");
  expect(said(await relabelled(["data:/srv"]))).toEqual([]);
});

const configMap = (data, name = "settings") => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data,
});
const WEB = "deployment/default/web";

describe("a data folder that a ConfigMap sets", () => {
  const imported = (name = "settings") => ({ envFrom: [{ configMapRef: { name }, prefix: "PG" }] });
  const picked = (name) => ({
    env: [{ name, valueFrom: { configMapKeyRef: { name: "settings", key: "DATA" } } }],
  });
  const withFile = ["data:/srv", "config:/etc/app"];
  const change = (before, after, mounts, more) =>
    plan({
      previous: [configMap(before), ...app(mounts, more)],
      apply: [configMap(after), ...app(mounts, more)],
    });

  test.each([
    ["through envFrom", "DATA", "@", ["data:/srv"], imported()],
    ["through a key", "DATA", "@", ["data:/srv"], picked("DATA_DIR")],
    ["in a subPathExpr", "DATA", "@", ["data:/srv:$(DIR)"], picked("DIR")],
    ["in a properties file", "a.cfg", "port=1\r\ndataDir=@\r\n", withFile],
    ["in YAML", "a.yaml", 'storage:\n  dbPath: "@"\n', withFile],
    ["before a comment", "a.conf", "\tdata_directory = '@'  # here", withFile],
    ["in JSON on one line", "a.json", '{"port":1,"dataDir":"@"}', withFile],
    ["in XML", "a.xml", "<a>\n  <dataDir>@</dataDir>\n</a>", withFile],
    ["in a list", "a.yaml", "path:\n  data:\n  - @", withFile],
    ["in a list on one line", "a.yaml", 'data_dirs: ["/srv/z", "@"]', withFile],
    ["under a section", "a.ini", "[database]\nPATH = @", withFile],
    ["in a URL", "a.properties", "url = jdbc:sqlite:@\n", withFile],
    ["under a key called path", "a.yaml", "storage:\n  local:\n    path: @\n", withFile],
    ["in the last of two lines", "a.conf", "dir /srv/a\ndir @", withFile],
    ["in a file that is mounted alone", "a.conf", "dir @", ["data:/srv", "config:/a:a.conf"]],
  ])("is followed %s", async (_name, key, text, mounts, more) => {
    const [before, after] = ["/srv/a", "/srv/b"].map((dir) => ({ [key]: text.replace("@", dir) }));
    const report = await change(before, after, mounts, more);
    expect(said(report)).toEqual([expect.stringMatching(/^warning Deployment default\/web /)]);
    expect(report.changes).toMatchObject([
      { object: WEB, detail: expect.stringContaining("changed setting") },
    ]);
    expect(said(await change(before, { ...before, other: "1" }, mounts, more))).toEqual([]);
  });

  test.each([
    ["a comment", "# dataDir=@", withFile],
    ["a web server's root", "root @;", withFile],
    ["logs", "data_log_dir: @", withFile],
    ["a path that is not storage", "storage: {}\nhttp:\n  prefix: @", withFile],
    ["a line that a later one replaces", "dir @\ndir /srv/c", withFile],
    ["a script", "#!/bin/sh\nDATA_DIR=@", withFile],
    ["a file that is not mounted", "dataDir=@", ["data:/srv", "config:/a:other"]],
    ["a file that a flag overrides", "dataDir=@", withFile, { args: ["--data=/srv/a"] }],
  ])("is not read from %s", async (_name, text, mounts, more) => {
    const [before, after] = ["/srv/a", "/srv/b"].map((dir) => ({ a: text.replace("@", dir) }));
    expect(faults(await change(before, after, mounts, more))).toEqual([]);
  });

  test("is not checked if the line's name says only that it is a path", async () => {
    const [before, after] = ["a", "b"].map((dir) => ({ a: `common:\n  path_prefix: /srv/${dir}` }));
    expect(faults(await change(before, after, withFile))).toEqual([`warning not-checked ${WEB}`]);
  });

  test("is not checked if the line is a section's root", async () => {
    const [before, after] = ["a", "b"].map((dir) => ({ a: `[repository]\nROOT = /srv/${dir}` }));
    expect(faults(await change(before, after, withFile))).toEqual([`warning not-checked ${WEB}`]);
  });

  test("is not taken over by another of its name that stays", async () => {
    for (const item of ["- name: x\n  dir: @\n", "[x]\ndir=@\n"]) {
      const [a, b] = ["/srv/a", "/srv/b"].map((dir) => item.replace("@", dir));
      expect(faults(await change({ a: a + b }, { a: b }, withFile))).toEqual([]);
      expect(faults(await change({ a }, { a: a + b }, withFile))).toEqual([]);
    }
  });

  test("is followed in a file that an init container may pass on", async () => {
    const init = container(["config:/in"], { name: "init" });
    const side = (a) => [
      configMap({ a }),
      ...claims,
      web(podSpec([container(["data:/srv"])], [init])),
    ];
    const report = await plan({
      previous: side("log.dirs=/srv/a"),
      apply: side("log.dirs=/srv/b"),
    });
    expect(said(report)).toEqual([expect.stringMatching(/^warning .* at \/srv\/b/)]);
  });

  test("is followed to a generated name, and reported at the ConfigMap", async () => {
    const side = (name, DATA) => [configMap({ DATA }, name), ...app(["data:/srv"], imported(name))];
    const report = await plan({ previous: side("a", "/srv/a"), apply: side("b", "/srv/b") });
    expect(faults(report)).toEqual(["warning data-abandoned configmap/default/b"]);
  });

  test("is followed where only the state has the workload", async () => {
    const state = [...(await stateOf(app(withFile))), configMap({ a: "dir /srv/a" })];
    expect(said(await plan({ state, apply: [configMap({ a: "dir /srv/b" })] }))).toHaveLength(1);
  });

  test("is taken to be unchanged if only one side shows the ConfigMap", async () => {
    const manifests = app(["data:/srv:$(DIR)"], picked("DIR"));
    const apply = [configMap({ DATA: "a" }), ...manifests];
    expect(faults(await plan({ previous: manifests, apply }))).toEqual([]);
  });

  test("makes a mount that moves with it a note", async () => {
    const side = (DATA) => [configMap({ DATA }), ...app([`data:${DATA}`], imported())];
    expect(said(await plan({ previous: side("/srv"), apply: side("/opt") }))).toEqual([
      expect.stringMatching(/^note/),
    ]);
  });
});

describe("what a plan cannot read", () => {
  const told = (value, more) => ({ env: [{ name: "DATA_DIR", value }], ...more });

  test.each([
    ["out of another mount of a claim", "data:/www:html", [`warning not-checked ${WEB}`]],
    ["out of an emptyDir", "scratch:/www", []],
    ["beside another mount of a claim", "data:/conf:conf", []],
  ])("a mount that moves with its variable %s is a note", async (_name, other, expected) => {
    const side = (path) => app([other, `data:${path}:data`], told(path));
    const report = await plan({ previous: side("/www/data"), apply: side("/srv") });
    expect(said(report)).toEqual([expect.stringMatching(/^note .* at \/srv/)]);
    expect(faults(report)).toEqual(expected);
  });

  test.each([
    ["workingDir", { workingDir: "/srv/@" }, 1],
    ["any variable", { env: [{ name: "HOME", value: "/srv/@" }] }, 1],
    ["a bare argument", { args: ["server", "/srv/@"] }, 1],
    ["a short flag", { args: ["-D", "/srv/@"] }, 1],
    ["a file of settings", { args: ["/srv/@.conf"] }, 0],
    ["what the program only reads", { args: ["--model=/srv/@"] }, 0],
    ["the program itself", { command: ["/srv/@"] }, 0],
    ["a script's own path", { args: ["mkdir -p /srv/@ && run"] }, 0],
    ["a server's URL", { env: [{ name: "DATA_URL", value: "http://srv/@" }] }, 0],
    ["a place on no claim", { workingDir: "/opt/@" }, 0],
    ["workingDir, while a setting leads there", told("/srv/a", { workingDir: "/srv/@" }), 0],
  ])("a changed path in %s", async (_name, more, count) => {
    const [previous, apply] = ["a", "b"].map((dir) =>
      app(["data:/srv"], JSON.parse(JSON.stringify(more).replace("@", dir))),
    );
    expect(faults(await plan({ previous, apply }))).toEqual(
      Array(count).fill(`warning not-checked ${WEB}`),
    );
  });

  test("a job's own paths do not count, nor does its end", async () => {
    const job = (name) => ({
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name },
      spec: {
        template: {
          spec: {
            ...podSpec([container(["data:/srv"], { args: [`/srv/${name}`] })]),
            restartPolicy: "Never",
          },
        },
      },
    });
    for (const next of [job("b"), set("db")])
      expect(
        faults(await plan({ previous: [...claims, job("a")], apply: [...claims, next] })),
      ).toEqual([]);
  });

  test("an argument that stays behind when its mount moves", async () => {
    const side = (path, image) => app([`data:${path}`], { image, args: ["/srv"] });
    const report = await plan({
      previous: side("/srv", "ledger:1"),
      apply: side("/opt", "ledger:2"),
    });
    expect(faults(report)).toEqual([`warning not-checked ${WEB}`]);
  });

  test.each([
    ["another comes with a new claim", ["other:/store"], 1],
    ["another comes with none", [], 0],
  ])("a second container leaves its claim unused, and %s", async (_name, mounts, count) => {
    const side = (second) => web(podSpec([container([]), second]));
    const previous = [claims[0], side(container(["data:/srv"], { name: "db", image: "db:1" }))];
    const apply = [...claims, side(container(mounts, { name: "store", image: "other:1" }))];
    expect(faults(await plan({ previous, apply }))).toEqual(
      Array(count).fill(`warning not-checked ${WEB}`),
    );
  });

  const store = set("store", { image: "other:1", path: "/store" });
  test.each([
    ["one with another name, program and path comes", [], [store], 1],
    ["one with no claim comes", [], [web(podSpec([container([])]))], 0],
    [
      "one comes in another namespace",
      [],
      [set("store", { image: "other:1", path: "/store", namespace: "shop" })],
      0,
    ],
    ["another stays", [store], [store], 0],
  ])("a workload leaves its claim unused, and %s", async (_name, others, apply, count) => {
    expect(faults(await plan({ previous: [set("db"), ...others], apply }))).toEqual(
      Array(count).fill("warning not-checked statefulset/default/db"),
    );
  });

  test.each([
    ["is added", {}, told("/srv/a"), 1],
    ["is dropped", told("/srv/a"), {}, 1],
    ["names the mount's own path", {}, told("/srv"), 0],
    ["lies on no claim", {}, told("/tmp/a"), 0],
    ["comes with a new version", {}, told("/srv/a", { image: "ledger:2" }), 1],
    ["comes with another image", {}, told("/srv/a", { image: "journal:1" }), 0],
    ["is dropped, and named the mount's own path", told("/srv"), {}, 1],
    ["is no path any more", told("/srv"), told("data"), 1],
    ["becomes a server's URL", told("sqlite:////srv/a.db"), told("postgres://db/a"), 1],
    ["replaces a flag", { args: ["--store=/srv/a"] }, told("/srv/a"), 0],
  ])("a data folder's setting that %s", async (_name, before, after, count) => {
    const [previous, apply] = [before, after].map((more) => app(["data:/srv"], more));
    expect(faults(await plan({ previous, apply }))).toEqual(
      Array(count).fill(`warning not-checked ${WEB}`),
    );
  });
});

describe("several changes at once", () => {
  const db = (mounts, more) => container(mounts, { name: "db", image: "db:1", ...more });
  const backup = container(["data:/backup"], { name: "backup", image: "tar:1" });
  const idle = (text, replicas) =>
    set("db", { replicas, spec: { containers: [container([text])] } });

  const withSidecar = (value) => {
    const more = { name: "db", restartPolicy: "Always", env: [{ name: "PGDATA", value }] };
    return [...claims, web(podSpec([container([])], [container(["data:/srv"], more)]))];
  };

  test.each([
    ["a longer name and a new path", [set("db")], [set("db-primary", { path: "/db" })]],
    ["those and a new image", [set("db")], [set("db-primary", { path: "/db", image: "pg:1" })]],
    ["a shorter name and no mount", [set("db-primary")], [web(podSpec([db([])]), "db")]],
    [
      "a renamed container that loses its mount to a sidecar",
      [...claims, web(podSpec([db(["data:/srv"]), backup]))],
      [...claims, web(podSpec([db([], { name: "pg" }), backup]))],
    ],
    [
      "a container that becomes a StatefulSet",
      [...claims, web(podSpec([container([]), db(["data:/var/lib/db"])]))],
      [...app([]), set("store")],
    ],
    [
      "a StatefulSet that becomes a container",
      [...app([]), set("store")],
      [...claims, web(podSpec([container([]), db(["scratch:/var/lib/db"])]))],
    ],
    [
      "another build of the program, with its own name and path",
      [set("shop-postgresql", { image: "bitnami/postgresql", path: "/bitnami/postgresql" })],
      [set("shop-postgres", { image: "postgres", path: "/var/lib/postgresql" })],
    ],
    [
      "another build of the program, with no claim",
      [set("postgresql", { image: "bitnami/postgresql" })],
      [web(podSpec([db([], { image: "postgres" })]), "postgres")],
    ],
    [
      "Postgres 18, and the mount that it asks for",
      [set("db", { image: "postgres:17", path: "/var/lib/postgresql/data" })],
      [set("db", { image: "postgres:18", path: "/var/lib/postgresql" })],
    ],
    ["a sidecar's new PGDATA", withSidecar("/srv/a"), withSidecar("/srv/b")],
    ["a first replica and a subPath", [idle("data:/srv", 0)], [idle("data:/srv:a", 1)]],
    ["a new name and an invalid manifest", [set("db")], [set("pg", { replicas: -1 })]],
    ["a subPath and an invalid manifest", [idle("data:/srv", 1)], [idle("data:/srv:a", -1)]],
  ])("%s is a warning", async (_name, previous, apply) => {
    expect(said(await plan({ previous, apply }))).toEqual([expect.stringMatching(/^warning/)]);
  });

  test.each([
    ["a first replica", [idle("data:/srv", 0)], [idle("data:/srv", 1)]],
    [
      "a set that goes while an exporter comes",
      [set("shop-postgresql", { image: "postgresql" })],
      [
        web(
          podSpec([container([], { name: "metrics", image: "postgres-exporter" })]),
          "shop-metrics",
        ),
      ],
    ],
    [
      "a Deployment that becomes a container, with its claim",
      [...app([]), web(podSpec([db(["data:/var/lib/db"])]), "store")],
      [...claims, web(podSpec([container([]), db(["data:/var/lib/db"])]))],
    ],
    ["an invalid manifest", [set("db")], [set("db", { replicas: -1 })]],
    [
      "a sidecar that goes while another workload comes",
      [...claims, web(podSpec([container([]), backup]))],
      [...app([]), set("store")],
    ],
  ])("%s is none", async (_name, previous, apply) => {
    expect(said(await plan({ previous, apply }))).toEqual([]);
  });
});

const flagged = ({ findings }) =>
  findings.filter(({ severity }) => severity !== "note").map(({ code }) => code);

describe("a Secret's value", () => {
  const secret = (values) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "keys" },
    data: Object.fromEntries(Object.entries(values).map(([key, text]) => [key, btoa(text)])),
  });
  const imported = { envFrom: [{ secretRef: { name: "keys" } }] };
  const reading = (name, key = "V") => ({
    env: [{ name, valueFrom: { secretKeyRef: { name: "keys", key } } }],
  });

  test.each([
    ["a subPathExpr", "V", "@", app(["data:/srv:$(V)"], reading("V"))],
    ["PGDATA", "V", "/srv/@", app(["data:/srv"], reading("PGDATA"))],
    ["an imported variable", "DATA_DIR", "/srv/@", app(["data:/srv"], imported)],
    ["an address", "URL", "sqlite:////srv/@.db?key=hunter2", app(["data:/srv"], imported)],
    ["a flag in a variable", "OPTS", "-Dhunter2.data.dir=/srv/@", app(["data:/srv"], imported)],
    ["a file", "a.ini", "hunter2_data = /srv/@", app(["data:/srv", "secret:/etc/a"])],
    ["a path of no known use", "HOME", "/srv/@", app(["data:/srv"], imported), "not-checked"],
  ])(
    "is followed in %s, and never shown",
    async (_name, key, text, rest, code = "data-abandoned") => {
      const side = (word, more) => [secret({ [key]: text.replace("@", word), ...more }), ...rest];
      const previous = side("hunter2a");
      const report = await plan({ previous, apply: side("hunter2b") });
      expect(flagged(report)).toEqual([code]);
      expect(JSON.stringify(report)).not.toContain("hunter2");
      const apply = side("hunter2a", { PASSWORD: "new" });
      expect(flagged(await plan({ previous, apply }))).toEqual([]);
    },
  );

  test("is the same under data and stringData", async () => {
    const rest = app(["data:/srv:$(V)"], reading("V"));
    const apply = [{ ...secret({}), stringData: { V: "a" } }, ...rest];
    expect(flagged(await plan({ previous: [secret({ V: "a" }), ...rest], apply }))).toEqual([]);
  });

  test("is pointed at where it is written", async () => {
    const side = (PGDATA) => [
      { ...secret({}), stringData: { PGDATA } },
      ...app(["data:/srv"], imported),
    ];
    const list = { apiVersion: "v1", kind: "List", items: side("/srv/b") };
    const apply = JSON.stringify(list, undefined, 2);
    const line = apply.split("\n").findIndex((each) => each.includes("PGDATA")) + 1;
    expect(abandoned(await plan({ previous: side("/srv/a"), apply }))).toMatchObject([
      { location: { line } },
    ]);
  });

  test("is not checked if it names the data folder and cannot be read", async () => {
    const side = (key) => app(["data:/srv"], reading("PGDATA", key));
    expect(flagged(await plan({ previous: side("a"), apply: side("b") }))).toEqual(["not-checked"]);
    const encrypted = (text) => [
      { ...secret({}), data: { a: `ENC[AES256_GCM,data:${text}]` } },
      ...side("a"),
    ];
    const previous = encrypted("x");
    expect(flagged(await plan({ previous, apply: encrypted("y") }))).toEqual(["not-checked"]);
    expect(flagged(await plan({ previous, apply: previous }))).toEqual([]);
  });
});

describe("a workload that keeps its name", () => {
  const server = (name, image, value = "") =>
    set(name, {
      spec: { containers: [container(["data:/d"], { image, env: [{ name: "DB", value }] })] },
    });
  const previous = [
    server("a", "postgres:16", "orders"),
    server("b", "redis:7"),
    server("c", "postgres:17", "users"),
  ];
  const [a, b, c] = previous;
  test.each([
    ["swaps programs with another", [server("a", "redis:8"), server("b", "postgres:16"), c], 2],
    [
      "swaps settings with another",
      [server("a", "postgres:16", "users"), b, server("c", "postgres:17", "orders")],
      2,
    ],
    ["hands its program to a new one", [a, server("b", "valkey:8"), c, server("d", "redis:7")], 1],
    ["gets another program", [a, server("b", "valkey:8"), c], 0],
    [
      "gets another's version",
      [server("a", "postgres:17", "orders"), b, server("c", "postgres:16", "users")],
      0,
    ],
  ])("and %s", async (_name, apply, count) => {
    expect(flagged(await plan({ previous, apply }))).toEqual(Array(count).fill("not-checked"));
  });
});

describe("a server's clients", () => {
  const service = (spec, name = "db") => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name },
    spec,
  });
  const external = (externalName) => service({ type: "ExternalName", externalName });
  const client = (value, name) =>
    web(podSpec([container([], { env: [{ name: "DB_HOST", value }] })]), name);
  const [own, headless] = ["db", "db-hl"].map((name) => service({ selector: { app: "db" } }, name));
  const stopped = set("db", { replicas: 0 });
  test("are followed through a rename, though they have its image", async () => {
    const previous = [set("db", { image: "ledger:1" }), client("db")];
    expect(flagged(await plan({ previous, apply: [client("db.example.com", "site")] }))).toEqual([
      "data-abandoned",
    ]);
  });

  test.each([
    ["its Service becomes external as it goes", [external("db.example.com"), client("db")], 1],
    [
      "its Service becomes external as it stays",
      [set("db"), external("db.example.com"), client("db")],
      1,
    ],
    ["its Service loses its selector as it stops", [stopped, service({}), client("db")], 1],
    ["it stops, and they turn elsewhere", [stopped, own, client("db.example.com")], 1],
    ["it goes, and they are renamed", [client("db.example.com", "site")], 1],
    [
      "its Service becomes an alias of another of its own",
      [set("db"), headless, external("db-hl.default.svc.cluster.local"), client("db")],
      0,
    ],
    ["it only stops", [stopped, own, client("db")], 0],
  ])("when %s", async (_name, apply, count) => {
    const report = await plan({ previous: [set("db"), own, headless, client("db")], apply });
    expect(said(report)).toEqual(
      Array(count).fill(expect.stringMatching(/^warning .* goes on without/)),
    );
  });
});
