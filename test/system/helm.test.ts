// What the Helm plugin predicts, against what `helm upgrade` then does.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { command, folderWith, root, runProgram } from "../cli/run.ts";
import { PATIENCE_MS, pathWith, startControlPlane } from "./control-plane.ts";

const DRIVER = "disk.csi.example.com";
const patience = { timeout: PATIENCE_MS, interval: 250 };

const REPORT = "-o json --objects --fail-on never";
const PLUGIN = `helm stowage upgrade app new -n "$NS" ${REPORT}`;
const PLAN = `node "$STOWAGE" plan -n "$NS" --cluster ${REPORT}`;
const TEMPLATE = 'helm template app new -n "$NS" --is-upgrade';
const PIPED = `${PLAN} - --previous <(helm get manifest app -n "$NS")`;

let cluster;

beforeAll(async () => {
  cluster = await startControlPlane("1.34");
  const storage = "storage.k8s.io/v1";
  const metadata = { name: "worker", labels: { "kubernetes.io/hostname": "worker" } };
  const allocatable = { pods: "100" };
  await cluster.apply(
    { apiVersion: storage, kind: "StorageClass", metadata: { name: "disk" }, provisioner: DRIVER },
    {
      apiVersion: "v1",
      kind: "Node",
      metadata,
      status: { allocatable, conditions: [{ type: "Ready", status: "True" }] },
    },
    {
      apiVersion: storage,
      kind: "CSINode",
      metadata,
      spec: { drivers: [{ name: DRIVER, nodeID: "worker" }] },
    },
    {
      apiVersion: storage,
      kind: "CSIDriver",
      metadata: { name: DRIVER },
      spec: { attachRequired: false },
    },
  );
});

afterAll(() => cluster?.stop());

function claim(name, annotations = {}) {
  return `---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ${name}
  annotations: ${JSON.stringify(annotations)}
spec:
  storageClassName: disk
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 1Gi } }
`;
}

function deployment(claimName) {
  return `---
apiVersion: apps/v1
kind: Deployment
metadata: { name: app }
spec:
  strategy: { type: Recreate }
  selector: { matchLabels: { app: app } }
  template:
    metadata: { labels: { app: app } }
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{ name: app, image: app, volumeMounts: [{ name: data, mountPath: /data }] }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: ${claimName} } }]
`;
}

/** What a provisioner makes for a claim. */
function volumeFor({ metadata: { name, namespace, uid } }) {
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: `pvc-${uid}`, annotations: { "pv.kubernetes.io/provisioned-by": DRIVER } },
    spec: {
      storageClassName: "disk",
      claimRef: { name, namespace, uid },
      capacity: { storage: "1Gi" },
      accessModes: ["ReadWriteOnce"],
      persistentVolumeReclaimPolicy: "Delete",
      csi: { driver: DRIVER, volumeHandle: uid },
    },
  };
}

async function list(kind, namespace) {
  return JSON.parse(await cluster.kubectl(["get", kind, "-n", namespace, "-o", "json"])).items;
}

/** Plays the provisioner until every claim is bound or gone. */
async function settledClaims(namespace) {
  let claims;
  const unsettled = async () => {
    claims = await list("pvc", namespace);
    const pending = claims.filter((each) => each.status.phase === "Pending");
    if (pending.length > 0) await cluster.apply(...pending.map(volumeFor));
    return [...pending, ...claims.filter((each) => each.metadata.deletionTimestamp)];
  };
  await expect.poll(unsettled, patience).toEqual([]);
  return claims;
}

/** Installs the old chart in a namespace of its own, and waits until it has settled. */
async function installed(namespace, oldTemplate, newTemplate, flags = "", helm = "helm") {
  const chart = "{ apiVersion: v2, name: app, version: 1.0.0 }";
  const home = folderWith({
    "old/Chart.yaml": chart,
    "new/Chart.yaml": chart,
    "old/templates/all.yaml": oldTemplate,
    "new/templates/all.yaml": newTemplate,
  });
  const env = {
    PATH: await pathWith(helm),
    KUBECONFIG: cluster.kubeconfig,
    HOME: home,
    STOWAGE: command,
    NS: namespace,
  };
  const shell = async (line) => {
    const { status, stdout, stderr } = await runProgram("bash", ["-o", "pipefail", "-c", line], {
      env,
      cwd: home,
    });
    expect(status, `${line}\n${stderr}`).toBe(0);
    return stdout;
  };

  await shell(`helm plugin install "${root}"`);
  await shell(`helm install app old -n "$NS" --create-namespace ${flags}`);
  const before = await settledClaims(namespace);
  if (oldTemplate.includes("Deployment")) {
    await expect
      .poll(async () => (await list("pods", namespace))[0]?.spec.nodeName, patience)
      .toBe("worker");
    const [{ metadata }] = await list("pods", namespace);
    const running = JSON.stringify({
      status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
    });
    await cluster.kubectl([
      "patch",
      "pod",
      metadata.name,
      "-n",
      namespace,
      "--subresource=status",
      "-p",
      running,
    ]);
  }

  const fatesIn = (objects) =>
    fates(
      before,
      objects.filter(
        ({ kind, metadata }) =>
          kind === "PersistentVolumeClaim" && metadata.namespace === namespace,
      ),
    );
  return {
    shell,
    /** The cause that the plan gives for a refusal, and what Helm then says. Both are empty if it succeeds. */
    async refusals(flags = "", plan = PLUGIN) {
      const { findings } = JSON.parse(await shell(`${plan} ${flags}`));
      const real = await shell(`helm upgrade app new -n "$NS" ${flags} 2>&1 >/dev/null || true`);
      return [findings.find(({ code }) => code === "rejected")?.cause ?? "", real];
    },
    async predict(line = PLUGIN) {
      const report = JSON.parse(await shell(line));
      const objectsOf = (code) =>
        report.findings
          .filter((each) => each.code === code)
          .map((each) => each.object.split("/").at(-1))
          .toSorted();
      return { report, fates: fatesIn(report.objects), objectsOf };
    },
    async upgrade(flags = "") {
      await shell(`helm upgrade app new -n "$NS" ${flags}`);
      const after = await settledClaims(namespace);
      const gone = before.filter(
        ({ metadata }) => !after.some((each) => each.metadata.uid === metadata.uid),
      );
      // The provisioner's other half.
      if (gone.length > 0)
        await cluster.kubectl(["delete", "pv", ...gone.map((each) => each.spec.volumeName)]);
      return fatesIn(after);
    },
  };
}

/** What became of each claim, told by its uid. */
function fates(before, after) {
  const uids = (claims) => new Map(claims.map(({ metadata }) => [metadata.name, metadata.uid]));
  const [was, is] = [uids(before), uids(after)];
  const fate = (name) => {
    if (!was.has(name)) return "created";
    if (!is.has(name)) return "deleted";
    return was.get(name) === is.get(name) ? "kept" : "re-created";
  };
  return Object.fromEntries([...was.keys(), ...is.keys()].map((name) => [name, fate(name)]));
}

const keep = { "helm.sh/resource-policy": "keep" };
const hook = (events, more = {}) => ({ "helm.sh/hook": events, ...more });

test("pruned and kept claims", async () => {
  const release = await installed(
    "prune",
    claim("stays") +
      claim("pruned") +
      claim("marked", keep) +
      claim("marked-for-argo", { "argocd.argoproj.io/sync-options": "Prune=false" }) +
      claim("marked-by-hand") +
      claim("unmarked-by-hand", keep),
    claim("stays"),
  );
  await cluster.kubectl([
    "annotate",
    "-n",
    "prune",
    "pvc/marked-by-hand",
    "helm.sh/resource-policy=keep",
  ]);
  await cluster.kubectl([
    "annotate",
    "-n",
    "prune",
    "pvc/unmarked-by-hand",
    "helm.sh/resource-policy-",
  ]);
  const predicted = await release.predict();
  const real = await release.upgrade();
  expect(real).toEqual({
    stays: "kept",
    pruned: "deleted",
    marked: "kept",
    "marked-for-argo": "deleted",
    "marked-by-hand": "kept",
    "unmarked-by-hand": "deleted",
  });
  expect(predicted.fates).toEqual(real);
  expect(predicted.objectsOf("data-deleted")).toEqual([
    "marked-for-argo",
    "pruned",
    "unmarked-by-hand",
  ]);
});

test("hook claims, which `helm get manifest` leaves out", async () => {
  const lasting =
    claim("every-time", hook("pre-install,pre-upgrade", keep)) +
    claim("on-install", hook("pre-install")) +
    claim("on-test", hook("test")) +
    claim("scratch", hook("pre-upgrade", { "helm.sh/hook-delete-policy": "hook-succeeded" }));
  const release = await installed(
    "hooks",
    lasting + claim("dropped", hook("pre-install,pre-upgrade")) + claim("ordinary"),
    lasting + claim("added"),
  );
  const predicted = await release.predict();
  const withoutHooks = await release.predict(`${PLUGIN} --no-hooks`);
  expect(withoutHooks.objectsOf("data-deleted")).toEqual(["ordinary"]);
  const real = await release.upgrade();
  expect(real).toEqual({
    "every-time": "re-created",
    "on-install": "kept",
    dropped: "kept",
    ordinary: "deleted",
    added: "created",
  });
  expect(predicted.fates).toEqual(real);
  expect(predicted.objectsOf("data-deleted")).toEqual(["every-time", "ordinary"]);
});

test("a claim that is only an upgrade hook is made by one upgrade, and again by the next", async () => {
  const template = claim("stays") + claim("data", hook("pre-upgrade"));
  const release = await installed("upgrade-hook", template, template);
  expect(await release.upgrade()).toEqual({ stays: "kept", data: "created" });
  const offline = await release.predict(`node "$STOWAGE" plan new --previous old ${REPORT}`);
  const before = await list("pvc", "upgrade-hook");
  await release.upgrade();
  expect(fates(before, await list("pvc", "upgrade-hook"))).toEqual({
    stays: "kept",
    data: "re-created",
  });
  expect(offline.objectsOf("data-deleted")).toEqual(["data"]);
});

test("an ordinary claim that becomes an install hook is pruned", async () => {
  const release = await installed(
    "turned",
    claim("stays") + claim("data"),
    claim("stays") + claim("data", hook("pre-install")),
  );
  const predicted = await release.predict();
  const real = await release.upgrade();
  expect(real).toEqual({ stays: "kept", data: "deleted" });
  expect(predicted.fates).toEqual(real);
  expect(predicted.objectsOf("data-deleted")).toEqual(["data"]);
});

test.each([
  ["renamed", {}, "deleted", "data-deleted"],
  ["renamed-kept", keep, "kept", "data-abandoned"],
])("a %s claim under a running pod", async (namespace, marks, fate, code) => {
  const [old, renamed] = ["data", "storage"].map((name) => claim(name, marks) + deployment(name));
  const release = await installed(namespace, old, renamed);
  const predicted = await release.predict();
  const real = await release.upgrade();
  expect(real).toEqual({ data: fate, storage: "created" });
  expect(predicted.fates).toEqual(real);
  expect(predicted.objectsOf(code)).toHaveLength(1);
});

test("an unchanged upgrade changes nothing", async () => {
  const template = claim("data") + deployment("data") + claim("seed", hook("pre-install"));
  const release = await installed("unchanged", template, template);
  const { report } = await release.predict();
  expect(await release.upgrade()).toEqual({ data: "kept", seed: "kept" });
  expect(report.changes).toEqual([]);
  expect(report.findings.filter((each) => !each.existing && each.severity !== "note")).toEqual([]);
});

test("`lookup` finds what it finds in the upgrade", async () => {
  const exists = 'lookup "v1" "PersistentVolumeClaim" .Release.Namespace "data"';
  const template = `${claim("stays")}{{ if not (${exists}) }}\n${claim("data")}{{ end }}`;
  const release = await installed("lookup", template, template);
  const offline = await release.predict(`${TEMPLATE} | ${PIPED}`);
  const predicted = await release.predict();
  const real = await release.upgrade();
  expect(real).toEqual({ stays: "kept", data: "deleted" });
  expect(predicted.fates).toEqual(real);
  expect(offline.fates.data).toBe("kept");
});

test("the plugin knows the release's values and revision", async () => {
  const template = `${claim("rev-{{ .Release.Revision }}")}{{ if .Values.persist }}\n${claim("data")}{{ end }}`;
  const release = await installed("values", template, template, "--set persist=true");
  const byTemplate = await release.predict(`${TEMPLATE} | ${PIPED}`);
  const predicted = await release.predict();
  const real = await release.upgrade();
  expect(real).toEqual({ data: "kept", "rev-1": "deleted", "rev-2": "created" });
  expect(predicted.fates).toEqual(real);
  expect(byTemplate.fates).toEqual({ data: "deleted", "rev-1": "kept" });
});

test("a claim that was made by hand is refused until Helm takes ownership", async () => {
  const release = await installed("owner", claim("stays"), claim("stays") + claim("data"));
  await cluster.kubectl(["create", "-n", "owner", "-f", "-"], claim("data"));
  expect(await release.shell(`${PLUGIN} 2>&1 || echo $?`)).toMatch(
    /invalid ownership metadata.*add --take-ownership.*\n2\n$/s,
  );
  const [predicted, real] = await release.refusals("", `${TEMPLATE} | ${PIPED}`);
  expect(predicted).toContain("invalid ownership metadata");
  expect(real).toContain(predicted.replace("It exists", "exists"));
  expect(await release.refusals("--take-ownership")).toEqual(["", ""]);
});

test("a field that kubectl has set conflicts until Helm forces it", async () => {
  const release = await installed("conflict", claim("data", { a: "1" }), claim("data", { a: "3" }));
  await cluster.kubectl(["annotate", "-n", "conflict", "pvc/data", "a=2", "--overwrite"]);
  const [predicted, real] = await release.refusals();
  expect(predicted).toContain("Apply failed with 1 conflict");
  expect(real).toContain(predicted);
  for (const line of [PLUGIN, 'helm upgrade app new -n "$NS"']) {
    expect(await release.shell(`${line} --force-replace 2>&1 || true`)).toContain(
      "cannot use server-side apply and force replace together",
    );
  }
  expect(await release.refusals("--force-conflicts")).toEqual(["", ""]);
});

test("a bound claim cannot be replaced", async () => {
  const release = await installed("replace", claim("data"), claim("data"), "--server-side=false");
  for (const said of await release.refusals("--force-replace"))
    expect(said).toContain("spec is immutable after creation");
});

test("without --previous, a dropped sidecar, mount and volume go as Helm removes them", async () => {
  const plain = claim("data") + deployment("data");
  const withSidecar = plain
    .replace("containers: [", "containers: [{ name: sidecar, image: sidecar }, ")
    .replace("volumeMounts: [", "volumeMounts: [{ name: cache, mountPath: /data/cache }, ")
    .replace("volumes: [", "volumes: [{ name: cache, emptyDir: {} }, ");
  const release = await installed("implied", withSidecar, plain);
  const { report } = await release.predict(`${TEMPLATE} | ${PLAN} -`);
  await release.upgrade();
  const outline = ({ spec: { template } }) => [
    template.spec.volumes.map(({ name }) => name),
    template.spec.containers.map(({ name, volumeMounts }) => [name, volumeMounts]),
  ];
  const [real] = await list("deployments", "implied");
  expect(outline(real)).toEqual([["data"], [["app", [{ name: "data", mountPath: "/data" }]]]]);
  const predicted = report.objects.find(
    ({ kind, metadata }) => kind === "Deployment" && metadata.namespace === "implied",
  );
  expect(outline(predicted)).toEqual(outline(real));
});

test("charts that are given as paths are planned against the cluster", async () => {
  const release = await installed("paths", claim("old") + claim("both"), claim("both"));
  const { objectsOf, fates: predicted } = await release.predict(
    `${PLAN} new --previous old --release-name app`,
  );
  expect(objectsOf("data-deleted")).toEqual(["old"]);
  expect(predicted).toEqual(await release.upgrade());
});

test.each(["helm", "helm-3"])(
  "%s: the flags of an upgrade count, and nothing is written",
  async (helm) => {
    const template = `${claim("stays")}{{ range $name, $_ := .Values }}\n${claim("{{ $name }}")}{{ end }}`;
    const release = await installed(helm, template, template, "--set first=1", helm);
    const everything = () => cluster.kubectl(["get", "ns,secret,pvc", "-n", helm, "-o", "json"]);
    const before = await everything();
    const reset = await release.predict(`${PLUGIN} --set second=1 --dry-run=none --wait`);
    expect(reset.fates).toEqual({ stays: "kept", first: "deleted", second: "created" });

    const install =
      "helm stowage upgrade -i other new -n unborn --create-namespace --dry-run=false";
    expect(await release.shell(install)).toMatch(/\+ claim +unborn\/stays/);
    expect(
      await release.shell(`helm stowage upgrade app new -n "$NS" --reset-values || echo $?`),
    ).toMatch(/error\[data-deleted].*\n  --> app\/templates\/all.yaml.*\n1\n$/s);

    const flags = "--install --reuse-values --version 1.0.0 -f - <<<'second: 1'";
    const reused = await release.predict(`${PLUGIN} ${flags}`);
    expect(await everything()).toBe(before);
    expect(reused.fates).toEqual({ stays: "kept", first: "kept", second: "created" });
    expect(await release.upgrade(flags)).toEqual(reused.fates);
  },
);

test("after a failed upgrade, the revision that was deployed is what Helm prunes from", async () => {
  const broken = `{{ if .Values.fail }}\n${claim("Bad_Name")}{{ end }}`;
  const release = await installed(
    "failed",
    claim("stays") + claim("data"),
    claim("stays") + broken,
  );
  await release.shell('! helm upgrade app new -n "$NS" --set fail=1');
  const predicted = await release.predict();
  expect(predicted.fates).toEqual({ stays: "kept", data: "deleted" });
  expect(await release.upgrade()).toEqual(predicted.fates);
});

test("the plugin reads the cluster that Helm's flags choose", async () => {
  const release = await installed("chosen", claim("stays") + claim("data"), claim("stays"));
  const config = readFileSync(cluster.kubeconfig, "utf8").replace(/^current-context:.*/m, "");
  for (const flags of [
    `--kubeconfig ${folderWith({ config })}/config --kube-context local`,
    `--kube-apiserver ${cluster.server} --kube-ca-file ${cluster.caFile} --kube-token ${cluster.token}`,
  ]) {
    const { fates } = await release.predict(`KUBECONFIG=/dev/null ${PLUGIN} ${flags}`);
    expect(fates).toEqual({ stays: "kept", data: "deleted" });
  }
});
