import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import {
  claim,
  csiNode,
  deployment,
  node,
  pod,
  statefulSet,
  storageClass,
  volume,
} from "../../src/testing/builders.ts";
import { folderWith, run } from "../cli/run.ts";
import { repositoryWith } from "../git.ts";
import { application, textsOf, URL } from "../gitops.ts";
import { PATIENCE_MS, pathWith, startControlPlane } from "./control-plane.ts";

const ZONE = "topology.kubernetes.io/zone";
const shop = { namespace: "shop" };
const secretly = {
  containers: [{ name: "main", image: "app:1", env: [{ name: "PASSWORD", value: "hunter2" }] }],
};
const healthy = [
  storageClass("manual", {
    provisioner: "kubernetes.io/no-provisioner",
    parameters: { password: "hunter2" },
  }),
  volume("files", { className: "manual", modes: ["ReadWriteMany"], policy: "Recycle" }),
  volume("db", { className: "manual", size: "5Gi" }),
  claim("files", { ...shop, className: "manual", modes: ["ReadWriteMany"] }),
  deployment("web", { ...shop, claims: ["files"], spec: secretly }),
  statefulSet("db", { ...shop, templates: [claim("data", { className: "manual" })] }),
];
const broken = [
  volume("far", { className: "far", on: { [ZONE]: "b" } }),
  claim("far", { ...shop, className: "far" }),
  pod("far", { ...shop, claims: ["far"] }),
  claim("typo", { ...shop, className: "manaul" }),
  pod("orphan", { ...shop, claims: ["absent"] }),
];
const list = (items) => JSON.stringify({ apiVersion: "v1", kind: "List", items });

let plane;
beforeAll(async () => {
  plane = await startControlPlane("1.34");
  await plane.apply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
    node("a", { zone: "a" }),
    csiNode("a"),
    ...healthy,
    ...broken,
  );
  const placed = () =>
    plane.kubectl(["get", "pods", "-n", "shop", "-o", "jsonpath={.items[*].spec.nodeName}"]);
  await vi.waitFor(async () => expect(await placed()).toBe("a a"), {
    timeout: PATIENCE_MS,
    interval: 250,
  });
});
afterAll(() => plane?.stop());

const users = {
  "an administrator": {
    kubeconfig: async () => plane.kubeconfig,
    codes: ["claim-not-found", "class-not-found", "no-node-for-volume"],
    pruned: "error",
  },
  "a user with one namespace": {
    kubeconfig: () => plane.restrictedUser("shop"),
    codes: ["claim-not-found"],
    // Only events show what is wrong with these, and those count once the failure has lasted.
    changesWithTime: /\/(far|typo)$/,
    pruned: "warning",
  },
};

describe.each(Object.entries(users))("for %s", (_name, user) => {
  let env;
  beforeAll(async () => {
    env = { KUBECONFIG: await user.kubeconfig() };
  });

  /** The report from the cluster itself, once it is seen to equal the report from its dump. */
  async function planned(apply, previous) {
    const cwd = folderWith({
      "dump.json": (await run(["dump"], { env })).stdout,
      "new.json": list(apply ?? []),
      "old.json": list(previous ?? []),
    });
    const change = [
      ...(apply ? ["new.json"] : []),
      ...(previous ? ["--previous", "old.json"] : []),
    ];
    const [live, dumped] = await Promise.all(
      [["--cluster"], ["--state", join(cwd, "dump.json")]].map(async (state) => {
        const { stdout, stderr } = await run(["plan", ...change, ...state, "-o", "json"], {
          env,
          cwd,
        });
        expect(stderr).toBe("");
        const report = JSON.parse(stdout);
        return {
          ...report,
          findings: report.findings
            .filter(({ object }) => !user.changesWithTime?.test(object))
            .map(({ location: _location, ...finding }) => finding),
        };
      }),
    );
    expect(dumped.findings).toEqual(live.findings);
    return live;
  }
  const errors = ({ findings }) =>
    findings
      .filter(({ severity, existing }) => severity === "error" && !existing)
      .map(({ code }) => code);

  test("the cluster and its dump give the same findings", async () => {
    const report = await planned();
    expect(errors(report).sort()).toEqual(user.codes);
    expect(report.assumptions.some(({ code }) => code === "not-read")).toBe(
      user.pruned === "warning",
    );
  });

  test("applying the same manifests again changes nothing", async () => {
    const own = healthy.filter(({ metadata }) => metadata.namespace || user.pruned === "error");
    const report = await planned(own, own);
    expect([...report.rejected, ...report.changes, ...errors(report)]).toEqual([]);
  });

  test("pruning a claim puts its data at risk", async () => {
    const { findings } = await planned([], healthy.slice(3, 5));
    expect(findings.find(({ code }) => code === "data-deleted")).toMatchObject({
      severity: user.pruned,
      object: "persistentvolumeclaim/shop/files",
    });
  });
});

test("a repository is planned for the context's cluster, with its release and its APIs", async () => {
  const files = (name) => JSON.stringify({ ...healthy[3], metadata: { name } });
  const server = await plane.kubectl([
    "config",
    "view",
    "-o",
    "jsonpath={.clusters[0].cluster.server}",
  ]);
  const to = (name, destination) =>
    application(name, { path: "chart" }, { destination: { ...destination, namespace: "shop" } });
  const repository = repositoryWith(
    textsOf({
      "apps.yaml": [to("here", { server }), to("there", { name: "there" })],
      "chart/Chart.yaml": "{ apiVersion: v2, name: files, version: 1.0.0 }",
      "chart/templates/claim.yaml": files("files"),
    }),
  );
  repository.git("remote", "add", "origin", URL);
  // Helm alone knows no kinds.
  const api = "{{ .Capabilities.APIVersions.Has `storage.k8s.io/v1/CSINode` }}";
  repository.write({
    "chart/templates/claim.yaml": files(`v{{ .Capabilities.KubeVersion.Minor }}-${api}`),
  });
  const env = {
    KUBECONFIG: plane.kubeconfig,
    PATH: await pathWith("helm"),
    STOWAGE_CACHE_DIR: folderWith(),
  };
  // The cluster's release is also the default, so only a dump of another shows that it is asked.
  const dump = { ...JSON.parse((await run(["dump"], { env })).stdout), items: [] };
  const older = JSON.stringify(dump).replace(/v1\.34\.\d+/, "v1.30.0");
  const state = join(folderWith({ "dump.json": older }), "dump.json");
  const args = ["plan", ".", "--base", "main", "--cluster", "--state", state, "-o", "json"];
  const { status, stdout } = await run(args, { env, cwd: repository.root });
  const { clusters, findings, changes } = JSON.parse(stdout);
  expect([status, clusters.map(({ name }) => name)]).toEqual([1, [server]]);
  expect(findings.find(({ code }) => code === "data-deleted")).toMatchObject({
    severity: "error",
    object: "persistentvolumeclaim/shop/files",
    app: "Application argocd/here",
  });
  expect(changes.map(({ object }) => object)).toContain("persistentvolumeclaim/shop/v34-true");
});
