// node bench/serve.js [--runs N] [--minutes N] [--default-limits] [CLAIMS...]: binds claims on a real
// API server, with the real controller manager and with `stowage serve controller`, and plans the same.
// A contender that has not finished in --minutes is stopped.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, homedir, loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { load } from "js-yaml";
import { Agent, request } from "undici";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "1" },
    minutes: { type: "string", default: "60" },
    "default-limits": { type: "boolean" },
  },
});
const sizes = positionals.length > 0 ? positionals.map(Number) : [1000, 10_000];
const VOLUMES = "/api/v1/persistentvolumes";
const CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims";

process.chdir(resolve(import.meta.dirname, ".."));
const command = resolve(process.env.STOWAGE_DIST ?? "dist", "stowage.js");
const etcdctl = join(
  process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"),
  "control-plane/etcd/bin/etcdctl",
);
const folder = mkdtempSync(join(tmpdir(), "stowage-bench-"));
const kubeconfig = join(folder, "kubeconfig");
const children = new Set();
process.on("SIGINT", () => process.exit(1)).on("SIGTERM", () => process.exit(1));
process.on("exit", () => children.forEach((child) => child.kill()));

function start(program, args, env = {}) {
  const child = spawn(program, args, { stdio: "ignore", env });
  children.add(child);
  return child.on("exit", () => {
    if (children.has(child)) throw new Error(`${program} ended by itself`);
  });
}

async function stop(child, signal) {
  children.delete(child);
  child.kill(signal);
  await once(child, "exit");
}

const plane = start("test/system/control-plane", ["1.34", folder], {
  ...process.env,
  CONTROLLERS: "none",
  SCHEDULER: "no",
});
while (!existsSync(kubeconfig)) await sleep(200);
const {
  clusters: [{ cluster }],
  users: [{ user }],
} = load(readFileSync(kubeconfig, "utf8"));
const dispatcher = new Agent({
  connect: { ca: readFileSync(cluster["certificate-authority"]) },
  bodyTimeout: 0,
});
const servers = readFileSync(`/proc/${plane.pid}/task/${plane.pid}/children`, "utf8")
  .trim()
  .split(" ");
const commandLines = servers.map((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8"));
const [, etcd] = /--etcd-servers.(http:[\d/.:]+)/s.exec(commandLines.join());

async function call(path, object) {
  const headers = { authorization: `Bearer ${user.token}`, "content-type": "application/json" };
  const options = {
    method: object ? "POST" : "GET",
    headers,
    dispatcher,
    body: JSON.stringify(object),
  };
  const { statusCode, body } = await request(cluster.server + path, options);
  if (statusCode >= 300) throw new Error(await body.text());
  return body;
}

/** As many free volumes as claims, in a hundred sizes. Any volume fits, so every order of binding ends. */
function objectsFor(count) {
  return Array.from({ length: count }, (_, at) => {
    const [storage, name] = [`${(at % 100) + 1}Gi`, `n${at}`];
    const shared = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
    const source = { nfs: { server: "nfs.example.com", path: `/${name}` } };
    return [
      {
        apiVersion: "v1",
        kind: "PersistentVolume",
        metadata: { name },
        spec: { ...shared, ...source, capacity: { storage } },
      },
      {
        apiVersion: "v1",
        kind: "PersistentVolumeClaim",
        metadata: { name },
        spec: { ...shared, resources: { requests: { storage: "1Gi" } } },
      },
    ];
  }).flat();
}

/** Gives the resource version from which to watch. Deleting through the API would take as long as a run. */
async function reset(objects) {
  execFileSync(etcdctl, [
    "--endpoints",
    etcd,
    "--command-timeout",
    "120s",
    "del",
    "--prefix",
    "/registry/persistentvolume",
  ]);
  const queue = objects.values();
  const worker = async () => {
    for (const object of queue)
      await (await call(object.kind === "PersistentVolume" ? VOLUMES : CLAIMS, object)).dump();
  };
  await Promise.all(Array.from({ length: 16 }, worker));
  return (await (await call(`${CLAIMS}?limit=1`)).json()).metadata.resourceVersion;
}

function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

function peakMiB(pid) {
  return /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;
}

/** Of etcd and the API server together. */
function ofServers(measure) {
  return servers.reduce((sum, pid) => sum + measure(pid), 0);
}

/** From the start of the process until the last claim is Bound, each to a volume of its own. */
async function bind(objects, [program, ...args]) {
  let version = await reset(objects);
  const bound = new Set();
  const serverCpu = ofServers(cpuSeconds);
  const startMs = performance.now();
  const secondsSoFar = () => (performance.now() - startMs) / 1000;
  const child = start(program, args);
  while (bound.size < objects.length / 2 && secondsSoFar() < flags.minutes * 60) {
    const left = Math.ceil(flags.minutes * 60 - secondsSoFar());
    const watch = await call(
      `${CLAIMS}?watch=true&resourceVersion=${version}&timeoutSeconds=${left}`,
    );
    for await (const line of createInterface(watch).on("error", () => {})) {
      const { metadata, spec, status } = JSON.parse(line).object;
      version = metadata.resourceVersion ?? "";
      if (status.phase === "Bound") bound.add(spec.volumeName);
      if (bound.size === objects.length / 2) break;
    }
    watch.on("error", () => {}).destroy();
  }
  const result = {
    seconds: secondsSoFar(),
    unbound: objects.length / 2 - bound.size,
    cost:
      `${cpuSeconds(child.pid).toFixed(1)} s of CPU and ${peakMiB(child.pid).toFixed(0)} MiB; ` +
      `the server ${(ofServers(cpuSeconds) - serverCpu).toFixed(1)} s and so far ${ofServers(peakMiB).toFixed(0)} MiB`,
  };
  await stop(child, "SIGKILL");
  return result;
}

function plan(objects) {
  const file = join(folder, "objects.json");
  writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }));
  const startMs = performance.now();
  const args = [command, "plan", file, "--whole-cluster", "--no-drivers", "-o", "json"];
  const output = execFileSync(process.execPath, args, { env: {}, maxBuffer: 2 ** 30 });
  const seconds = (performance.now() - startMs) / 1000;
  const binds = JSON.parse(output).changes.filter(({ action }) => action === "bind").length;
  if (binds !== objects.length / 2) throw new Error(`the plan binds ${binds} claims`);
  return { seconds };
}

const manager = [
  join(folder, "bin/kube-controller-manager"),
  `--kubeconfig=${kubeconfig}`,
  "--leader-elect=false",
  "--secure-port=0",
  `--flex-volume-plugin-dir=${folder}/flex`,
  "--controllers=persistentvolume-binder,attachdetach,persistentvolume-expander,pvc-protection,pv-protection,ephemeral-volume",
];
const contenders = {
  "controller manager, no rate limit": (objects) =>
    bind(objects, [...manager, "--kube-api-qps=5000", "--kube-api-burst=5000"]),
  ...(flags["default-limits"] && {
    "controller manager, as shipped": (objects) => bind(objects, manager),
  }),
  "stowage serve controller": (objects) =>
    bind(objects, [
      process.execPath,
      command,
      "serve",
      "controller",
      "--kubeconfig",
      kubeconfig,
      "--no-leader-elect",
    ]),
  "stowage plan": plan,
};

function lineOf(name, { seconds, unbound, cost }, speed) {
  const notes = [speed, unbound && `stopped with ${unbound} claims unbound`, cost].filter(Boolean);
  return `  ${name.padEnd(34)} ${seconds.toFixed(2).padStart(8)} s  ${notes.join("; ")}`;
}

function speedOf({ seconds, unbound }, first) {
  if (unbound) return undefined;
  return `${first.unbound ? "over " : ""}${(first.seconds / seconds).toFixed(2)} times as fast as the first`;
}

for (const size of sizes) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let run = 0; run < Number(flags.runs); run++) {
    // The quickest first: a large size takes an hour, and its failure should show early.
    for (const [name, measure] of Object.entries(contenders).toReversed()) {
      samples[name].push(await measure(objectsFor(size)));
      console.error(lineOf(name, samples[name][run]));
    }
  }
  const medians = Object.entries(samples).map(([name, all]) => ({
    name,
    ...all.toSorted((a, b) => a.seconds - b.seconds)[all.length >> 1],
  }));
  console.log(
    `${size} claims, on ${cpus().length} cores of ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`,
  );
  for (const each of medians) console.log(lineOf(each.name, each, speedOf(each, medians[0])));
}
await dispatcher.destroy();
await stop(plane, "SIGTERM");
rmSync(folder, { recursive: true, force: true });
