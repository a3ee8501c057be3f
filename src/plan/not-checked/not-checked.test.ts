import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { folderWith } from "../../../test/cli/run.ts";
import { cluster, faults, fates, running } from "../../../test/plan-fixtures.ts";
import { redactResource } from "../../ecosystem/operators/resources.ts";
import { render } from "../../report/render.ts";
import { claim, pod, statefulSet } from "../../testing/builders.ts";
import { argumentsOf, plan } from "../plan.ts";
import { runPlan } from "../run.ts";
import { readFiles } from "../sources.ts";

const object = (apiVersion, kind, fields, name = "a") => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "default" },
  ...fields,
});
const custom = (spec, kind = "Widget", group = "example.com") =>
  object(`${group}/v1`, kind, { spec });
const notChecked = async (options) =>
  (await plan(options)).findings
    .filter(({ code }) => code === "not-checked")
    .map((each) => each.object);
const disk = { storage: { size: "10Gi" } };
const mounting = (subPath, more) => ({
  volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
  containers: [{ name: "app", volumeMounts: [{ name: "data", mountPath: "/data", subPath }] }],
  ...more,
});

const withFolder = (value) => mounting("a", { env: [{ name: "PGDATA", value }] });

const withArguments = (...args) =>
  mounting("a", { containers: [{ ...mounting("a").containers[0], args }] });
function withScratch(mountPath) {
  const spec = mounting();
  spec.volumes.push({ name: "scratch", emptyDir: {} });
  spec.containers[0].volumeMounts.push({ name: "scratch", mountPath });
  return spec;
}

describe("a resource of an unknown kind", () => {
  test.each([
    ["a size", custom(disk)],
    ["a size in words", custom({ diskSizeGb: 20 })],
    ["a claim template", custom({ nodes: [{ volumeClaimTemplate: { spec: {} } }] })],
    ["persistence", custom({ persistence: { enabled: true } })],
    ["a class", custom({ storage_class: "fast" })],
    ["a chart", custom({ chart: "postgresql" }, "HelmChart", "helm.cattle.io")],
    ["a chart in its own text", custom({ chartContent: "H4sI" }, "HelmChart", "helm.cattle.io")],
    ["a chart's values", custom({ valuesContent: "a: 1" }, "HelmChartConfig", "helm.cattle.io")],
    ["namespaces", custom({}, "Tenant", "capsule.clastix.io")],
    [
      "a namespace's manifest",
      custom({ manifest: { kind: "Namespace", metadata: { name: "a" } } }),
    ],
    ["a claim, and no group", object("v1", "Template", { objects: [claim("data")] })],
    ["values as text", custom({ values: "persistence:\n  size: 5Gi\n" })],
    ["a bare size", custom({ size: "20Gi" })],
    ["a number of gigabytes", custom({ allocatedStorage: 20 })],
    ["persistent storage", custom({ storage: { type: "persistent" } })],
    ["a repository to deploy", custom({ repo: "r" }, "GitRepo", "fleet.cattle.io")],
    ["a namespace of its own", custom({}, "Project", "project.openshift.io")],
    ["snapshots", custom({}, "VolumeGroupSnapshot", "groupsnapshot.storage.k8s.io")],
    ["a kind that is storage", custom({ replicated: 3 }, "CephBlockPool")],
    ["a database's defaults", custom({ members: 3 }, "MongoDBCommunity")],
    ["its group's name", custom({}, "AWX", "awx.ansible.com")],
    ["its group's name, and more", custom({}, "QuayRegistry", "quay.redhat.com")],
    ["a kind that is a cluster", custom({}, "VirtualCluster", "storage.loft.sh")],
    ["a cluster's machines", custom({}, "Cluster", "cluster.x-k8s.io")],
    ["a user's namespace", custom({}, "Profile", "kubeflow.org")],
    ["a folder to sync", custom({ git: { dir: "a" } }, "RootSync", "configsync.gke.io")],
    ["a release's manifest", custom({ manifest: { kind: "HelmRelease", spec: {} } })],
    ["a node's data folder", custom({ dataDirHostPath: "/var/lib/a" })],
    ["a channel", custom({ channel: "a" }, "Subscription", "apps.open-cluster-management.io")],
    ["a group under k8s.io", custom(disk, "SparkApplication", "sparkoperator.k8s.io")],
    ["a database's group", custom({ members: 3 }, "Cluster", "etcd.example.com")],
  ])("with %s is not checked when it is pruned", async (_name, resource) => {
    expect(await notChecked({ previous: [resource], apply: [] })).toHaveLength(1);
    expect(await notChecked({ previous: [resource], apply: [resource] })).toEqual([]);
  });

  test.each([
    ["a Certificate", custom({ secretName: "tls" }, "Certificate", "cert-manager.io")],
    ["a ServiceMonitor", custom({ endpoints: [] }, "ServiceMonitor", "monitoring.coreos.com")],
    [
      "a policy about claims",
      custom({ pattern: { storageClassName: "a" } }, "Policy", "kyverno.io"),
    ],
    ["a cluster that shows its pods", custom({ head: mounting("a") }, "RayCluster", "ray.io")],
    ["a provider's user", custom({}, "User", "user.keycloak.crossplane.io")],
    ["a dashboard", custom({ count: 1 }, "Kibana", "kibana.k8s.elastic.co")],
    ["a database that is retained", custom({ databaseReclaimPolicy: "retain" })],
    ["a product's settings", custom({}, "AWXInventory", "awx.ansible.com")],
    ["a route", custom({ persistence: {} }, "HTTPRoute", "gateway.networking.k8s.io")],
    ["a pool of nodes", custom({}, "MachineDeployment", "cluster.x-k8s.io")],
    ["a database's user", custom({ role: "admin" }, "PostgresUser")],
    ["a node's root disk", custom({ volumeSize: "20Gi" }, "EC2NodeClass", "karpenter.k8s.aws")],
    ["another tool's Project", custom({ size: 3, cache: { size: "1Gi" } }, "Project")],
    ["a bucket", custom({ storage: { s3: { bucket: "b" } } })],
    ["an emptyDir", custom({ volumes: [{ name: "t", emptyDir: { sizeLimit: "1Gi" } }] })],
    ["memory", custom({ resources: { limits: { memory: "1Gi", "ephemeral-storage": "1Gi" } } })],
    ["persistence that is off", custom({ persistence: { enabled: false, size: "1Gi" } })],
    ["sticky sessions", custom({ sessionPersistence: { type: "Cookie" } })],
    ["a ConfigMap", object("v1", "ConfigMap", { data: { storageClass: "fast" } })],
    ["a token's claim", custom({ oidc: { claimName: "email" } })],
    ["what only mounts a claim", custom(mounting("a"), "Rollout")],
  ])("%s is added and pruned in peace", async (_name, resource) => {
    expect(faults(await plan({ previous: [resource], apply: [] }))).toEqual([]);
    expect(faults(await plan({ previous: [], apply: [resource] }))).toEqual([]);
  });

  test.each([
    ["a new size", disk, { storage: { size: "5Gi" } }, 1],
    ["dropped storage", disk, {}, 1],
    [
      "storage switched off",
      { persistence: { enabled: true } },
      { persistence: { enabled: false } },
      1,
    ],
    ["a default that is switched off", {}, { persistence: { enabled: false } }, 1],
    ["a default that becomes an emptyDir", { a: {} }, { a: { storage: { emptyDir: {} } } }, 1],
    ["a new part with no storage", {}, { cache: { persistence: { enabled: false } } }, 0],
    ["a new name for its objects", disk, { ...disk, fullnameOverride: "b" }, 1],
    ["a new data folder", { ...disk, dataDir: "/a" }, { ...disk, dataDir: "/b" }, 1],
    ["a policy that wipes", disk, { ...disk, cleanupPolicy: { confirmation: "yes" } }, 1],
    ["fewer replicas", { ...disk, replicas: 3 }, { ...disk, replicas: 1 }, 1],
    ["another subPath", mounting("a"), mounting("b"), 1],
    ["another data folder", withFolder("/data/a"), withFolder("/data/b"), 1],
    [
      "another folder in an argument",
      withArguments("--dir=/data/a"),
      withArguments("--dir=/data/b"),
      1,
    ],
    ["one more argument", withArguments("/data/a"), withArguments("-v", "/data/a"), 0],
    ["an emptyDir that covers data", mounting(), withScratch("/data/db"), 1],
    ["an emptyDir beside it", mounting(), withScratch("/data2"), 0],
    ["a new image", { ...disk, image: "a:1" }, { ...disk, image: "a:2" }, 0],
    [
      "more replicas on one claim",
      mounting("a", { replicas: 1 }),
      mounting("a", { replicas: 2 }),
      0,
    ],
  ])("%s", async (_name, before, after, count) => {
    const apply = [custom(after)];
    expect(await notChecked({ previous: [custom(before)], apply })).toHaveLength(count);
    expect(await notChecked({ state: [custom(before)], apply })).toHaveLength(count);
  });

  test("with no storage field is not checked when it is scaled, if its kind or the state shows claims", async () => {
    const scaled = (kind) => ({
      previous: [custom({ members: 3 }, kind)],
      apply: [custom({ members: 1 }, kind)],
    });
    const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Widget", name: "a", uid: "1" }];
    const owned = claim("a-1");
    const state = [{ ...owned, metadata: { ...owned.metadata, ownerReferences } }];
    expect(await notChecked(scaled("MongoDBCommunity"))).toHaveLength(1);
    expect(await notChecked({ ...scaled("Widget"), state })).toHaveLength(1);
    expect(await notChecked({ ...scaled("Widget"), state: [owned] })).toEqual([]);
  });

  test("counts if it has pods, though the rest of its group does not", async () => {
    const [previous, apply] = ["a", "b"].map((each) => [
      custom(mounting(each), "ScaledJob", "keda.sh"),
    ]);
    expect(await notChecked({ previous, apply })).toEqual(["scaledjob/default/a"]);
  });

  test("is followed to the claims that the state shows", async () => {
    const state = await running([claim("a-1"), pod("a-1", { claims: ["a-1"] })]);
    const change = { previous: [custom(disk)], apply: [] };
    expect(await notChecked({ ...change, state })).toEqual(["widget/default/a"]);
    expect(await notChecked({ ...change, state: cluster, wholeCluster: true })).toEqual([]);

    const owner = { apiVersion: "example.com/v1", kind: "Widget", name: "a", uid: "1" };
    for (const { metadata } of state)
      if (metadata.name === "a-1") metadata.ownerReferences = [owner];
    expect(fates(await plan({ ...change, state }))).toEqual(["a-1 deleted 5Gi"]);
    expect(await notChecked({ ...change, state })).toEqual([]);
  });

  test("with no storage field is not checked when it is renamed, if it leaves claims in the state", async () => {
    const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Widget", name: "a", uid: "1" }];
    const state = (await running([statefulSet("db", { templates: [claim("data")] })])).map(
      (each) =>
        each.kind === "StatefulSet"
          ? { ...each, metadata: { ...each.metadata, ownerReferences } }
          : each,
    );
    const [previous, renamed] = [[custom({})], object("example.com/v1", "Widget", {}, "b")];
    expect(await notChecked({ previous, state, apply: [renamed] })).toEqual(["widget/default/a"]);
    expect(await notChecked({ previous, state, apply: [] })).toEqual([]);
  });

  test.each([
    ["a cluster", "Cluster", "cluster.x-k8s.io", ["cluster/fleet/a"]],
    ["a disk", "Volume", "longhorn.io", ["volume/fleet/a"]],
    ["anything else", "Widget", "example.com", []],
  ])("that is %s goes with a namespace that has no claims", async (_name, kind, group, keys) => {
    const previous = [{ apiVersion: "v1", kind: "Namespace", metadata: { name: "fleet" } }];
    const inside = ["a", "b"].map((name) => ({
      ...custom(disk, kind, group),
      metadata: { name, namespace: "fleet" },
    }));
    const state = [...previous, ...inside];
    expect(await notChecked({ previous, apply: [], state, wholeCluster: true })).toEqual(keys);
  });

  test("is compared though a field's name or a mount's path is very long", async () => {
    const volumeMounts = [{ name: "a", mountPath: `${"/".repeat(500_000)}a` }];
    const previous = [custom({ ["data-".repeat(200_000)]: 1, ...disk, volumeMounts })];
    expect(await notChecked({ previous, apply: [] })).toHaveLength(1);
  });

  test("is created, though its exported manifest was being deleted", async () => {
    const metadata = { name: "a", deletionTimestamp: "2025-01-01T00:00:00Z" };
    const previous = [{ ...custom(disk), metadata }];
    expect(await notChecked({ previous, apply: [] })).toEqual(["widget/default/a"]);
  });

  test("of any shape is at peace when it does not change", async () => {
    const names = fc.constantFrom("storage", "size", "volumes", "name", "chart", "pvc", "replicas");
    const specs = fc.object({ key: names, maxDepth: 3, values: [fc.constantFrom("1Gi", 2, null)] });
    await fc.assert(
      fc.asyncProperty(specs, async (spec) => {
        expect(await notChecked({ previous: [custom(spec)], apply: [custom(spec)] })).toEqual([]);
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

describe("what is not rendered", () => {
  const release = (more) =>
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", {
      spec: {
        chartRef: { kind: "OCIRepository", name: "a" },
        valuesFrom: [{ kind: "ConfigMap", name: "a" }],
        ...more,
      },
    });
  const source = (tag) =>
    object("source.toolkit.fluxcd.io/v1", "OCIRepository", { spec: { ref: { tag } } });
  const values = (text, name) => object("v1", "ConfigMap", { data: { "values.yaml": text } }, name);
  const application = (targetRevision, project) =>
    object("argoproj.io/v1alpha1", "Application", {
      spec: { project, source: { targetRevision } },
    });
  const set = (...elements) =>
    object("argoproj.io/v1alpha1", "ApplicationSet", {
      spec: { generators: [{ list: { elements } }] },
    });
  const flux = (path) =>
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", { spec: { path } });

  test.each([
    ["new values", [release()], [release({ values: { a: 1 } })], ["helmrelease"]],
    [
      "another cluster",
      [release()],
      [release({ kubeConfig: { secretRef: { name: "b" } } })],
      ["helmrelease"],
    ],
    ["a new interval", [release()], [release({ interval: "1h" })], []],
    ["a new chart", [release(), source("1")], [release(), source("2")], ["helmrelease"]],
    ["a source alone", [source("1")], [source("2")], ["ocirepository"]],
    ["its ConfigMap", [release(), values("a")], [release(), values("b")], ["helmrelease"]],
    ["its ConfigMap dropped", [release(), values("a")], [release()], ["helmrelease"]],
    ["another ConfigMap", [release(), values("a", "b")], [release(), values("b", "b")], []],
    ["a new revision", [application("1")], [application("2")], ["application"]],
    ["a new project", [application("1", "a")], [application("1", "b")], []],
    ["a changed element", [set({ tag: 1 })], [set({ tag: 2 })], ["applicationset"]],
    ["a new path", [flux("a")], [flux("b")], ["kustomization"]],
  ])("%s", async (_name, previous, apply, kinds) => {
    expect(await notChecked({ previous, apply })).toEqual(kinds.map((kind) => `${kind}/default/a`));
  });

  test("is counted when it is unchanged, unless the caller has rendered it", async () => {
    const [input, settings] = argumentsOf({ previous: [flux("a")], apply: [flux("a")] });
    const rendered = ["kustomization.kustomize.toolkit.fluxcd.io/default/a"];
    const skipped = async (more) =>
      (await runPlan({ ...input, ...more }, settings)).report.coverage.skipped;
    expect(await skipped({})).toEqual(["kustomization/default/a"]);
    expect(await skipped({ rendered })).toEqual([]);
  });
});

describe("the input", () => {
  test("a previous claim that fails admission is not dropped in silence", async () => {
    const previous = [{ ...claim("ledger"), spec: { accessModes: ["ReadWriteOnce"] } }];
    const key = "persistentvolumeclaim/default/ledger";
    expect(await notChecked({ previous, apply: [] })).toEqual([key]);
    expect(await notChecked({ previous, apply: [claim("ledger")] })).toEqual([key]);
    expect(await notChecked({ previous, apply: previous })).toEqual([]);
  });

  test.each([
    ["helm.toolkit.fluxcd.io/v2", "helmRelease", "kind: HelmRelease"],
    ["acid.zalan.do/v1", "Postgresql", "kind: postgresql"],
    ["ArgoProj.io/v1alpha1", "Application", "apiVersion: argoproj.io/v1alpha1"],
  ])("%s %s, in the wrong letter case, is not checked", async (apiVersion, kind, right) => {
    const objects = [object(apiVersion, kind, { spec: {} })];
    for (const change of [{ apply: objects }, { previous: objects, apply: [] }])
      expect((await plan(change)).findings).toMatchObject([
        { code: "not-checked", fix: `write ${right}.` },
      ]);
    expect(await notChecked({ previous: objects, apply: objects })).toEqual([]);
    const [field, value] = right.split(": ");
    const corrected = await plan({ previous: objects, apply: [{ ...objects[0], [field]: value }] });
    expect(corrected.findings.filter(({ fix }) => fix === `write ${right}.`)).toEqual([]);
  });

  test("two different copies of a claim are not checked; equal ones are an assumption", async () => {
    expect(await notChecked({ apply: [claim("a"), claim("a", { size: "9Gi" })] })).toHaveLength(1);
    const { findings, assumptions } = await plan({ apply: [claim("a"), claim("a")] });
    expect(findings).toEqual([]);
    expect(assumptions.map(({ code }) => code)).toContain("last-counts");
  });

  test("a template may move, but one of two equal ones may not go", async () => {
    const isTouched = async (...sides) => {
      const [previous, paths] = sides.map((names) => {
        const templates = names.map((name) => [`${name}.yaml.j2`, "claimName: a"]);
        return [
          folderWith({ "a.json": JSON.stringify(claim("a")), ...Object.fromEntries(templates) }),
        ];
      });
      const { input } = await readFiles({ paths, previous, state: [] });
      return input.unread.some((each) => each.isTouched);
    };
    expect(await isTouched(["a"], ["b"])).toBe(false);
    expect(await isTouched(["a", "b"], ["b"])).toBe(true);
  });

  test("a helmfile matters if it changes, since its charts are not rendered", async () => {
    const isTouched = async (...sides) => {
      const [previous, paths] = sides.map((names) => {
        const releases = names.map((name) => `- {name: ${name}, chart: x/${name}}\n`).join("");
        const files = { "helmfile.yaml": `releases:\n${releases}` };
        return [folderWith({ "a.json": JSON.stringify(claim("a")), ...files })];
      });
      const { input } = await readFiles({ paths, previous, state: [] });
      return input.unread.some((each) => each.isTouched);
    };
    expect(await isTouched(["db", "web"], ["db", "web"])).toBe(false);
    expect(await isTouched(["db", "web"], ["web"])).toBe(true);
  });

  test("a file that mentions storage and gives no object matters if it changes", async () => {
    const coverage = async (before, after, ignore) => {
      const [previous, paths] = [before, after].map((text) => [
        folderWith({ "a.json": JSON.stringify(claim("a")), "b.yaml.j2": text }),
      ]);
      const { input } = await readFiles({ paths, previous, state: [] });
      const { report } = await runPlan(input, { ignore: ignore?.(paths[0]) });
      return [report.findings, report.coverage.notChecked, report.coverage.skipped].map(
        ({ length }) => length,
      );
    };
    expect(await coverage("claimName: a", "claimName: a")).toEqual([0, 0, 2]);
    expect(await coverage("port: 1", "port: 2")).toEqual([0, 0, 2]);
    expect(await coverage("port: 1", "claimName: b")).toEqual([1, 1, 1]);
    expect(await coverage("subPath: a", "subPath: b")).toEqual([2, 2, 0]);
    const ignore = (folder) => [`not-checked:file/${folder}/b.yaml.j2`];
    expect(await coverage("port: 1", "claimName: b", ignore)).toEqual([0, 1, 1]);
  });
});

test("a claim is not missing if the bundle's file of claims is broken", async () => {
  const state = await running([claim("a"), pod("p", { claims: ["a"] })]);
  const manifests = folderWith({ "q.json": JSON.stringify(pod("q", { claims: ["b"] })) });
  const codes = async (more) => {
    const files = {
      "cluster-resources/namespaces.json": "[]",
      "a.json": JSON.stringify(state),
      ...more,
    };
    const { input } = await readFiles({
      paths: [folderWith(files), manifests],
      previous: [],
      state: [],
    });
    const { findings } = (await runPlan(input, { wholeCluster: true })).report;
    return findings.filter(({ severity }) => severity !== "note").map(({ code }) => code);
  };
  expect(await codes({})).toEqual(["claim-not-found"]);
  expect(await codes({ "pvcs/b.json": '{"items": [***HIDDEN***' })).toEqual(["not-checked"]);
});

test.each([
  ["PersistentVolumeClaim", [], ["kind/persistentvolumeclaims"]],
  ["PersistentVolume", ["pvc/a"], ["kind/persistentvolumes"]],
  ["PersistentVolume", [], []],
  ["Node", ["pvc/a"], []],
])("a dump that could not list %s, deleting %j", async (forbidden, deleted, expected) => {
  const stored = await running([claim("a"), pod("p", { claims: ["a"] })]);
  const stowage = {
    formatVersion: 1,
    time: "2025-01-01T00:01:00Z",
    serverVersion: "v1.34.0",
    read: [],
    unread: [{ kind: forbidden, reason: "forbidden" }],
  };
  const items = stored.filter(({ kind }) => kind !== forbidden);
  const { coverage } = await plan({
    state: [{ apiVersion: "v1", kind: "List", stowage, items }],
    delete: deleted,
  });
  expect(coverage.notChecked).toEqual(expected);
  expect(coverage.unlistedKinds).toEqual([`${forbidden.toLowerCase()}s`]);
});

test.each(["text", "markdown", "sarif", "html"])(
  "the %s verdict says what was seen",
  async (format) => {
    const apply = [claim("a"), claim("b"), pod("p", { claims: ["c"] }), custom(disk)];
    const output = await render(format, await runPlan(...argumentsOf({ apply })), { columns: 200 });
    expect(output).toContain(
      "Storage seen: 2 claims (10Gi). Not seen: 1 object not checked, 1 claim assumed.",
    );
  },
);

test("a Service that selects by the label chart installs none", async () => {
  const [previous, apply] = ["db-1.0.0", "db-2.0.0"].map((chart) => [
    { apiVersion: "v1", kind: "Service", metadata: { name: "db" }, spec: { selector: { chart } } },
  ]);
  expect((await plan({ previous, apply })).findings).toEqual([]);
});

test("a source that leaves out other files is not checked", async () => {
  const side = (ignore) => [
    custom({ url: "u", ignore }, "GitRepository", "source.toolkit.fluxcd.io"),
  ];
  expect(await notChecked({ previous: side("/docs"), apply: side("/db") })).toHaveLength(1);
});

describe("an operator's data folder", () => {
  const spec = claim("a").spec;
  const resource = (apiVersion, kind, base) => (more) =>
    object(apiVersion, kind, { spec: { ...base, ...more } });
  const crunchy = resource("postgres-operator.crunchydata.com/v1", "PostgresCluster", {
    postgresVersion: 16,
    instances: [{ dataVolumeClaimSpec: spec }],
  });
  const sets = resource("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", {});
  const eck = (more) => sets({ nodeSets: [{ name: "a", count: 1, ...more }] });
  const prometheus = resource("monitoring.coreos.com/v1", "Prometheus", {
    storage: { volumeClaimTemplate: { spec } },
  });
  const rabbit = resource("rabbitmq.com/v1beta1", "RabbitmqCluster", {});
  const zalando = resource("acid.zalan.do/v1", "postgresql", {
    numberOfInstances: 1,
    volume: { size: "1Gi" },
  });
  const grafana = resource("grafana.integreatly.org/v1beta1", "Grafana", {
    persistentVolumeClaim: { spec },
  });
  const minio = resource("minio.min.io/v2", "Tenant", {
    pools: [
      {
        name: "a",
        servers: 1,
        volumesPerServer: 2,
        volumeClaimTemplate: { metadata: { name: "a" }, spec },
      },
    ],
  });
  const logstash = resource("logstash.k8s.elastic.co/v1alpha1", "Logstash", { count: 1 });
  const variable = (name) => [{ name, value: "/a" }];
  const podWith = (name, key) => ({ spec: { containers: [{ name, env: variable(key) }] } });
  const ES = "/usr/share/elasticsearch/data";
  const scratch = [{ name: "x", emptyDir: {} }];
  const at = (mountPath, name = "x") => [{ name, mountPath }];
  const pods = (name, volumeMounts, volumes = scratch) => ({
    podTemplate: { spec: { volumes, containers: [{ name, volumeMounts }] } },
  });

  test.each([
    ["Crunchy's major version", crunchy, { postgresVersion: 17 }, 1],
    ["Crunchy's image", crunchy, { image: "b" }, 0],
    ["ECK's path.data", eck, { config: { "path.data": "/tmp/a" } }, 1],
    ["ECK's path.data, nested", eck, { config: { path: { data: `${ES}/a` } } }, 1],
    ["ECK's path.data, at its default", eck, { config: { "path.data": `${ES}/` } }, 0],
    ["a mount over ECK's data", eck, pods("elasticsearch", at(ES)), 1],
    ["ECK's own mount, written out", eck, pods("elasticsearch", at(ES, "elasticsearch-data")), 0],
    ["a sidecar's mount", eck, pods("beat", at(ES)), 0],
    [
      "a ConfigMap there",
      eck,
      pods("elasticsearch", at(`${ES}/a`), [{ name: "x", configMap: {} }]),
      0,
    ],
    [
      "a mount in Prometheus' data",
      prometheus,
      { volumes: scratch, volumeMounts: at("/prometheus/wal") },
      1,
    ],
    ["a mount beside it", prometheus, { volumes: scratch, volumeMounts: at("/prometheus-tmp") }, 0],
    [
      "Prometheus' flag",
      prometheus,
      { containers: [{ name: "prometheus", args: ["--storage.tsdb.path=/a"] }] },
      1,
    ],
    ["RabbitMQ's variable", rabbit, { rabbitmq: { envConfig: "A=1\nMNESIA_BASE=/a\n" } }, 1],
    ["another of RabbitMQ's variables", rabbit, { rabbitmq: { envConfig: "A=1\n" } }, 0],
    [
      "Zalando's extra volume",
      zalando,
      {
        additionalVolumes: [
          { name: "x", mountPath: "/home/postgres/pgdata/pgroot", volumeSource: { emptyDir: {} } },
        ],
      },
      1,
    ],
    ["Zalando's PGDATA", zalando, { env: variable("PGDATA") }, 1],
    ["PGROOT, which Zalando's operator ignores", zalando, { env: variable("PGROOT") }, 0],
    [
      "paths.data, which Grafana's operator overwrites",
      grafana,
      { config: { paths: { data: "/a" } } },
      0,
    ],
    [
      "Grafana's variable",
      grafana,
      { deployment: { spec: { template: podWith("grafana", "GF_PATHS_DATA") } } },
      1,
    ],
    ["Grafana's database", grafana, { config: { database: { connection_string: "file:/a" } } }, 1],
    ["Logstash's variable", logstash, { podTemplate: podWith("logstash", "PATH_QUEUE") }, 1],
    ["MinIO's drives", minio, { env: variable("MINIO_ARGS") }, 1],
    ["MINIO_VOLUMES, which the operator overrides", minio, { env: variable("MINIO_VOLUMES") }, 0],
    [
      "a mount in a drive of MinIO",
      minio,
      { additionalVolumes: scratch, additionalVolumeMounts: at("/export1/a") },
      1,
    ],
  ])("%s", async (_name, make, change, count) => {
    const [previous, apply] = [[make()], [make(change)]];
    expect(await notChecked({ previous, apply })).toHaveLength(count);
    expect(await notChecked({ previous: apply, apply })).toEqual([]);
  });

  test("is known from a dump, as far as Crunchy's version goes", async () => {
    const stowage = {
      formatVersion: 1,
      time: "2025-01-01T01:00:00Z",
      serverVersion: "v1.34.0",
      read: [],
      unread: [],
    };
    const covering = prometheus({ volumes: scratch, volumeMounts: at("/prometheus/wal") });
    const items = [crunchy(), covering].map(redactResource);
    const state = JSON.stringify({ apiVersion: "v1", kind: "List", stowage, items });
    expect(await notChecked({ state, apply: [crunchy(), covering] })).toEqual([]);
    expect(await notChecked({ state, apply: [crunchy({ postgresVersion: 17 })] })).toHaveLength(1);
  });

  test("is not checked if a claim's mount leaves it", async () => {
    const volumes = [{ name: "x", persistentVolumeClaim: { claimName: "a" } }];
    const side = (path) => [
      grafana({
        deployment: { spec: { template: pods("grafana", at(path), volumes).podTemplate } },
      }),
    ];
    expect(
      await notChecked({ previous: side("/var/lib/grafana"), apply: side("/data") }),
    ).toHaveLength(1);
  });

  test("is free in a new node set", async () => {
    const nodeSets = [
      ...eck().spec.nodeSets,
      { name: "b", count: 1, config: { "path.data": "/a" } },
    ];
    expect(await notChecked({ previous: [eck()], apply: [sets({ nodeSets })] })).toEqual([]);
  });
});

describe("an unknown resource with no storage field", () => {
  const quay = (...components) => [custom({ components }, "QuayRegistry", "quay.redhat.com")];
  const off = (kind) => ({ kind, managed: false });
  const terraform = (spec) => [custom(spec, "Terraform", "infra.contrib.fluxcd.io")];
  const rules = (resource) => [{ resources: [resource] }];
  const deleting = (matchConstraints) => [
    custom({ matchConstraints }, "DeletingPolicy", "policies.kyverno.io"),
  ];
  const cleanup = (kind) => [
    custom({ match: { any: [{ resources: { kinds: [kind] } }] } }, "CleanupPolicy", "kyverno.io"),
  ];
  test.each([
    [
      "switches its database off",
      quay({ kind: "postgres", managed: true }),
      quay(off("postgres")),
      1,
    ],
    ["switches off one that was on by default", quay(), quay(off("clairpostgres")), 1],
    ["switches something else off", quay(off("postgres")), quay(off("route"), off("postgres")), 0],
    ["destroys what it made when it goes", terraform({ destroyResourcesOnDeletion: true }), [], 1],
    ["leaves what it made", terraform({}), [], 0],
    ["is told to destroy", terraform({}), terraform({ destroy: true }), 1],
    ["starts to clean up claims", [], cleanup("PersistentVolumeClaim"), 1],
    ["goes on cleaning them up", cleanup("Namespace"), cleanup("Namespace"), 0],
    [
      "starts to delete claims",
      [],
      deleting({ resourceRules: rules("persistentvolumeclaims") }),
      1,
    ],
    [
      "excludes claims",
      [],
      deleting({
        resourceRules: rules("pods"),
        excludeResourceRules: rules("persistentvolumeclaims"),
      }),
      0,
    ],
    ["cleans up pods", [], cleanup("Pod"), 0],
    ["holds a bucket", [custom({}, "ObjectBucketClaim", "objectbucket.io")], [], 1],
  ])("%s", async (_name, previous, apply, count) => {
    const other = claim("other");
    expect(
      await notChecked({ previous: [...previous, other], apply: [...apply, other] }),
    ).toHaveLength(count);
  });

  test("is not checked if it is kept, and another of its kind comes", async () => {
    const [old, next] = ["a", "b"].map((name) =>
      object("awx.ansible.com/v1", "AWX", { spec: {} }, name),
    );
    old.metadata.annotations = { "helm.sh/resource-policy": "keep" };
    const change = { previous: [old], deployer: "helm" };
    expect(await notChecked({ ...change, apply: [next] })).toHaveLength(1);
    expect(await notChecked({ ...change, apply: [claim("other")] })).toEqual([]);
  });
});
