// node bench/webhook.js [CLAIMS...]: the webhook's latency at 200 requests a second, on clusters of
// these sizes. The caches are filled from a stand-in for the API server. The baseline gets the same
// requests by turns, and only parses them. It needs Linux and openssl.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { cpus, loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { claim, csiNode, DRIVER, database, node, pod, storageClass } from "./objects.js";

const RATE = 200;
const ROUNDS = 3;
const ROUND_SECONDS = 4;
const WARM_UP_ROUNDS = 3;
const CLAIMS_PER_NODE = 20;
const plurals = {
  PersistentVolumeClaim: "persistentvolumeclaims",
  PersistentVolume: "persistentvolumes",
  Pod: "pods",
  Node: "nodes",
  CSINode: "csinodes",
  StorageClass: "storageclasses",
};
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 100_000];

process.chdir(resolve(import.meta.dirname, ".."));
const command = resolve(process.env.STOWAGE_DIST ?? "dist", "stowage.js");
const folder = mkdtempSync(join(tmpdir(), "stowage-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const [cert, key, kubeconfig] = ["tls.crt", "tls.key", "kubeconfig"].map((name) =>
  join(folder, name),
);
const issue =
  "req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1";
execFileSync("openssl", [...issue.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });

/**
 * Lists the objects in pages, and holds each watch open. It shares a thread with the clock that
 * times the answers, so no request may cost it a pass over the objects.
 */
async function serveCluster(objects) {
  const lists = new Map(Object.values(plurals).map((plural) => [plural, []]));
  for (const object of objects) lists.get(plurals[object.kind]).push(object);
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, "http://127.0.0.1");
    if (pathname === "/version") return response.end('{"gitVersion":"v1.34.0"}');
    if (query.has("watch")) {
      // The client gives up on a watch that stays silent for minutes.
      setTimeout(() => response.end(), 60_000).unref();
      return response.flushHeaders();
    }
    const [parent, last] = pathname.split("/").slice(-2);
    // The webhook asks for an object by name only when its cache lacks it.
    if (lists.has(parent)) return response.writeHead(404).end('{"reason":"NotFound"}');
    const all = lists.get(last) ?? [];
    const from = Number(query.get("continue"));
    const to = from + Number(query.get("limit") ?? all.length);
    const metadata = { resourceVersion: "999999999", continue: to < all.length ? `${to}` : "" };
    return response.end(JSON.stringify({ metadata, items: all.slice(from, to) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cluster = { server: `http://127.0.0.1:${server.address().port}` };
  const config = {
    "current-context": "bench",
    clusters: [{ name: "bench", cluster }],
    users: [{ name: "bench", user: {} }],
    contexts: [{ name: "bench", context: { cluster: "bench", user: "bench" } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  return server;
}

async function start(args) {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "ignore", "pipe"], env: {} });
  process.on("exit", () => child.kill());
  for await (const line of createInterface(child.stderr)) {
    if (!line.includes('"level":"info"') && !line.includes("serving")) console.error(line);
    if (!line.includes("serving admission reviews")) continue;
    child.stderr.pipe(process.stderr, { end: false });
    const origin = `https://127.0.0.1:${JSON.parse(line).port}`;
    const pool = new Pool(origin, { connections: 16, connect: { ca: readFileSync(cert) } });
    return { child, pool, latenciesMs: [], aloneMs: [], cpuMs: 0 };
  }
  throw new Error(`node ${args.join(" ")} did not start`);
}

/** Every request needs a plan, and every other one has a finding, which is checked. */
function reviewsFor(databases) {
  const cases = [
    ({ metadata: { namespace } }) => [claim({ name: "new", namespace }, "gp3", "5Gi")],
    ({ metadata: { namespace } }) => [
      claim({ name: "new", namespace }, "gp2", "5Gi"),
      undefined,
      "class-not-found",
    ],
    ({ metadata: { name, namespace } }, nodeName) => [
      pod({ name: "new", namespace }, name, { nodeName }),
    ],
    (stored) => [undefined, stored, "data-deleted"],
  ];
  return Array.from({ length: RATE * ROUND_SECONDS }, (_, at) => {
    const { claim: stored, pod: user } = databases[(at * 7919) % databases.length];
    const [object, oldObject, code] = cases[at % cases.length](stored, user.spec.nodeName);
    const request = { uid: `${at}`, operation: object ? "CREATE" : "DELETE", object, oldObject };
    const body = JSON.stringify({
      apiVersion: "admission.k8s.io/v1",
      kind: "AdmissionReview",
      request,
    });
    return { body, code };
  });
}

async function send({ pool }, { body, code }, isChecked) {
  const reply = await pool.request({ method: "POST", path: "/validate", body });
  const said = (await reply.body.json()).response.warnings?.join() ?? "";
  if (isChecked && (code ? !said.includes(`[${code}]`) : said)) {
    throw new Error(`expected ${code ?? "no warning"}, and got: ${said}`);
  }
}

function cpuMsOf({ child }) {
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

/** Requests leave on time however late the answers are, and each is timed from when it was due. */
async function round(target, reviews, isChecked) {
  const [startMs, startCpuMs] = [performance.now(), cpuMsOf(target)];
  const answers = [];
  for (const [at, review] of reviews.entries()) {
    const dueMs = startMs + (at * 1000) / RATE;
    while (performance.now() < dueMs) await sleep(dueMs - performance.now());
    answers.push(send(target, review, isChecked).then(() => performance.now() - dueMs));
  }
  target.latenciesMs.push(...(await Promise.all(answers)));
  target.cpuMs += cpuMsOf(target) - startCpuMs;
}

function figuresOf({ latenciesMs, aloneMs, cpuMs, child }) {
  const sorted = latenciesMs.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.floor(share * (sorted.length - 1))];
  const peakKiB = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1];
  return {
    "p50 ms": at(0.5),
    "p99 ms": at(0.99),
    "p50 ms, one at a time": aloneMs.toSorted((a, b) => a - b)[aloneMs.length >> 1],
    "CPU ms each": cpuMs / sorted.length,
    "peak MiB": peakKiB / 1024,
  };
}

async function measure(count) {
  const nodes = Array.from({ length: Math.ceil(count / CLAIMS_PER_NODE) }, (_, at) => [
    node(at),
    csiNode(at),
  ]);
  const databases = Array.from({ length: count }, (_, at) => database(at, at % nodes.length));
  const gp3 = storageClass("gp3", DRIVER, "WaitForFirstConsumer");
  const api = await serveCluster([gp3, ...nodes.flat(), ...databases.flatMap(Object.values)]);
  const reviews = reviewsFor(databases);
  const flags = [
    "--tls-cert-file",
    cert,
    "--tls-private-key-file",
    key,
    "--kubeconfig",
    kubeconfig,
  ];
  const webhook = await start([command, "serve", "webhook", ...flags, "--address", "127.0.0.1:0"]);
  const baseline = await start(["bench/webhook-baseline.js", cert, key]);
  for (const target of [webhook, baseline]) {
    const isChecked = target === webhook;
    for (let turn = 0; turn < WARM_UP_ROUNDS; turn++) {
      await Promise.all(reviews.map((review) => send(target, review, isChecked)));
    }
    for (const review of reviews.slice(0, RATE)) {
      const startMs = performance.now();
      await send(target, review, isChecked);
      target.aloneMs.push(performance.now() - startMs);
    }
  }
  for (let turn = 0; turn < ROUNDS; turn++) {
    await round(webhook, reviews, true);
    await round(baseline, reviews, false);
  }
  const [ours, theirs] = [webhook, baseline].map(figuresOf);
  const row = (value) =>
    Object.fromEntries(Object.keys(ours).map((name) => [name, Number(value(name).toFixed(1))]));
  console.log(`${count} claims, each with a volume and a pod, on ${nodes.length} nodes`);
  console.table({
    webhook: row((name) => ours[name]),
    baseline: row((name) => theirs[name]),
    ratio: row((name) => ours[name] / theirs[name]),
  });
  for (const { child, pool } of [webhook, baseline]) {
    await pool.close();
    child.kill("SIGKILL");
  }
  api.close().closeAllConnections();
}

for (const count of sizes) await measure(count);
console.log(
  `${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Node ${process.version}`,
);
