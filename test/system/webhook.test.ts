import { execFileSync, spawn } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { loadAll } from "js-yaml";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { claim, pod, statefulSet, storageClass, volume } from "../../src/testing/builders.ts";
import { command, root, run, runProgram } from "../cli/run.ts";
import { type ControlPlane, startControlPlane } from "./control-plane.ts";

let plane: ControlPlane;
let webhook;
let log = "";
let port = 0;

const patience = { timeout: 30_000, interval: 100 };
const file = (name: string) => join(plane.folder, name);
const manifests = (name: string) => loadAll(readFileSync(join(root, "deploy", name), "utf8"));
const entry = (msg: string) =>
  log
    .split("\n")
    .filter((line) => line.includes(`"msg":"${msg}`))
    .map((line) => JSON.parse(line))[0];

function issue(name: string) {
  const key = [
    "-newkey",
    "ec",
    "-pkeyopt",
    "ec_paramgen_curve:P-256",
    "-nodes",
    "-keyout",
    file(`${name}.key`),
  ];
  const subject = ["-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", ["req", "-x509", ...key, ...subject, "-out", file(`${name}.crt`)], {
    stdio: "ignore",
  });
  return readFileSync(file(`${name}.crt`), "utf8");
}

function kubectl(line: string, ...items: object[]) {
  const flags = ["--kubeconfig", plane.kubeconfig, "--cache-dir", file("cache")];
  const stdin = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  return runProgram(file("bin/kubectl"), [...flags, ...line.split(" ")], { stdin });
}

/** A bound claim whose disk goes with it. */
function boundClaim(name: string, namespace: string) {
  const spec = { claimRef: { name, namespace } };
  return [
    volume(`${namespace}-${name}`, { driver: "disk.csi.example.com", policy: "Delete", spec }),
    claim(name, { namespace, className: "", spec: { volumeName: `${namespace}-${name}` } }),
  ];
}

const namespace = (name: string, annotations = {}) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, annotations },
});

beforeAll(async () => {
  plane = await startControlPlane("1.34", {
    scheduler: false,
    controllers: "persistentvolume-binder,pvc-protection,namespace",
  });
  const shipped = [...manifests("webhook.yaml"), ...manifests("webhook-default-class.yaml")];
  const { kubeconfig } = await plane.user("stowage-webhook", "stowage");
  await plane.apply(
    ...shipped.filter(({ webhooks }) => !webhooks),
    storageClass("fast"),
    namespace("shop"),
    namespace("team", { "stowage.dev/default-class": "fast" }),
    ...boundClaim("data", "default"),
    ...boundClaim("data", "shop"),
  );
  const caBundle = Buffer.from(issue("tls") + issue("next")).toString("base64");
  const tls = ["--tls-cert-file", file("tls.crt"), "--tls-private-key-file", file("tls.key")];
  const addresses = ["--address", "127.0.0.1:0", "--http-address", "127.0.0.1:0"];
  const args = [
    "--kubeconfig",
    kubeconfig,
    "--deny",
    "data-deleted,claim-not-found",
    "--log-level",
    "debug",
  ];
  webhook = spawn(process.execPath, [command, "serve", "webhook", ...tls, ...addresses, ...args]);
  webhook.stderr.on("data", (text) => (log += text));
  await vi.waitFor(() => expect(log).toContain("serving admission reviews"), patience);
  port = entry("serving admission reviews").port;
  // There is no Service here to reach it through.
  const local = ({ clientConfig, ...hook }) => ({
    ...hook,
    clientConfig: { caBundle, url: `https://127.0.0.1:${port}${clientConfig.service.path}` },
  });
  await plane.apply(
    ...shipped
      .filter(({ webhooks }) => webhooks)
      .map((each) => ({ ...each, webhooks: each.webhooks.map(local) })),
  );
  await vi.waitFor(async () => {
    expect((await kubectl("delete pvc data -n shop --dry-run=server")).status).toBe(1);
  }, patience);
});

afterAll(async () => {
  webhook?.kill("SIGKILL");
  await plane?.stop();
});

test("kubectl prints the warning, and the object is created", async () => {
  const { status, stdout, stderr } = await kubectl(
    "apply -f -",
    claim("typo", { className: "fsat" }),
  );
  expect([status, stdout]).toEqual([0, "persistentvolumeclaim/typo created\n"]);
  expect(stderr).toMatch(
    /^Warning: stowage \[class-not-found\]: claim default\/typo .*"fast".*\n$/,
  );
});

test("a pod is not refused before its claim, and is not even warned after it", async () => {
  const env = [{ name: "PASSWORD", value: "hunter2" }];
  const early = pod("early", {
    claims: ["next"],
    spec: { containers: [{ name: "main", image: "app", env }] },
  });
  const objects = [early, claim("next", { className: "fast" }), pod("late", { claims: ["next"] })];
  const { status, stderr } = await kubectl("apply -f -", ...objects);
  expect(status).toBe(0);
  expect(stderr).toMatch(/^Warning: stowage \[claim-not-found\]: pod default\/early .*\n$/);
});

test("a move is not blocked, as it deletes the claim only once the volume is Retain", async () => {
  await plane.kubectl(["wait", "pvc/data", "--for=jsonpath={.status.phase}=Bound"]);
  const move = ["move", "plan", "pvc/default/data", "--to", "renamed"];
  const { status, stdout } = await run([...move, "--kubeconfig", plane.kubeconfig]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("claim default/data: ready")]);
});

test.each([["pvc data"], ["namespace shop"]])(
  "deleting %s is refused until the printed command is run",
  async (what) => {
    const refused = await kubectl(`delete ${what} --wait=false`);
    expect([refused.status, refused.stderr]).toEqual([
      1,
      expect.stringContaining("denied the request: [data-deleted]"),
    ]);
    const [, line] = /\n {2}kubectl (annotate .*)\n$/.exec(refused.stderr);
    await plane.kubectl(line.split(" "));
    expect(await kubectl(`delete ${what} --wait=false`)).toMatchObject({ status: 0, stderr: "" });
  },
);

test("the claims of the namespace whose deletion was allowed are deleted too", async () => {
  await vi.waitFor(
    async () => expect(await plane.kubectl(["get", "pvc", "-n", "shop"])).toBe(""),
    patience,
  );
});

test("a claim gets its namespace's default class, and a StatefulSet there gets no warning", async () => {
  const objects = [
    claim("c", { namespace: "team" }),
    statefulSet("db", { namespace: "team", templates: [claim("data")] }),
  ];
  const { stdout, stderr } = await kubectl("apply -f - -o json", ...objects);
  expect([JSON.parse(stdout).items[0].spec.storageClassName, stderr]).toEqual(["fast", ""]);
});

test("a new certificate is served once its key is there too", async () => {
  const served = async () => {
    const socket = connect({ port, host: "127.0.0.1", ca });
    await once(socket, "secureConnect");
    const { subject } = socket.getPeerX509Certificate();
    socket.destroy();
    return subject;
  };
  const ca = ["tls.crt", "next.crt"].map((name) => readFileSync(file(name)));
  copyFileSync(file("next.crt"), file("tls.crt"));
  await vi.waitFor(() => expect(log).toContain("keeping the old certificate"), patience);
  expect(await served()).toBe("CN=tls");
  copyFileSync(file("next.key"), file("tls.key"));
  await vi.waitFor(
    async () => expect(await served()).toBe(new X509Certificate(ca[1]).subject),
    patience,
  );
});

test("it is ready, has needed no right that it lacks, and has logged no secret", async () => {
  const page = (path) => fetch(`http://127.0.0.1:${entry("serving /healthz").port}${path}`);
  expect((await page("/readyz")).status).toBe(200);
  const metrics = await (await page("/metrics")).text();
  expect(metrics).toContain('stowage_webhook_seconds_count{result="denied"}');
  expect(metrics).not.toMatch(/result="(403|failed)"|method="(POST|PUT|PATCH|DELETE)"/);
  expect(log).not.toContain("hunter2");
});

test("without its rights it says which manifest has them", async () => {
  const { kubeconfig } = await plane.user("nobody");
  const tls = ["--tls-cert-file", file("tls.crt"), "--tls-private-key-file", file("tls.key")];
  const { status, stderr } = await run([
    "serve",
    "webhook",
    ...tls,
    "--kubeconfig",
    kubeconfig,
    "--address",
    "127.0.0.1:0",
  ]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("deploy/")]);
});

test("it stops cleanly, and the cluster then does without it", async () => {
  webhook.kill("SIGTERM");
  expect(await once(webhook, "exit")).toEqual([0, null]);
  expect(await kubectl("apply -f -", claim("alone", { className: "fsat" }))).toMatchObject({
    status: 0,
    stderr: "",
  });
});
