import { spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "vitest";
import {
  claim,
  deployment,
  statefulSet,
  storageClass,
  volume,
} from "../../src/testing/builders.ts";
import { command } from "../cli/run.ts";
import { writeKubeconfig } from "./control-plane.ts";
import { startRealCluster, until } from "./real-cluster.ts";

const DRIVER = "csi.stowage.dev";
const USER = "--serviceaccount=stowage-move:mover";
const hook = join(import.meta.dirname, "move-kill-hook.js");

/** Files of every kind, with owners, modes and times of their own. */
const WRITE = `cd /data; mkdir -p dir/empty; head -c 2M /dev/urandom >dir/random; ln dir/random hard; ln -s dir/random soft
  truncate -s 8M holes; echo end >>holes; mkfifo pipe; echo x >'-odd "name"'; echo "$HOSTNAME" >.hidden
  touch /tmp/tagged; tar -cf - --format=posix --pax-option=SCHILY.xattr.user.tag:=blue -C /tmp tagged | tar -xf - --xattrs
  chown 1234:5678 dir/random . && chmod 4750 dir/random && chmod 2770 . && touch -d '2001-02-03 04:05:06.789' dir`;
const READ = `cd /data; find . -name lost+found -prune -o -type d -printf '%p %M %U:%G %T@\\n' -o -printf '%p %M %U:%G %T@ %n %l\\n' | sort
  find . -type f -exec sha256sum {} + | sort; tar -cf - --xattrs tagged | grep -ao user.tag=blue; [ "$(stat -c %b holes)" -lt 1000 ]`;

export interface AppOptions {
  readonly className?: string;
  readonly size?: string;
  readonly isBlock?: boolean;
  /** Makes it a StatefulSet, which owns its claims. */
  readonly replicas?: number;
}

/**
 * A real cluster whose nodes are in zones `zone-1`, `zone-2` and so on, with the built-in driver's
 * classes `folders` and `images`. The command has only the rights in deploy/move.yaml.
 */
export async function startMoveRig(nodes = 1) {
  const cluster = await startRealCluster({ nodes });
  const { apply, folder, get, kubectl } = cluster;
  const { endpoint } = await cluster.startDriver();
  await cluster.startController(
    "--driver",
    endpoint,
    "--controllers",
    "provisioner,attacher,resizer",
  );
  const backed = (backing) => ({
    provisioner: DRIVER,
    parameters: { "stowage.dev/backing": backing },
  });
  await apply(
    storageClass("folders", { ...backed("directory"), expands: true }),
    storageClass("images", { ...backed("image"), waits: true }),
  );
  for (let n = 1; n <= nodes; n++)
    await kubectl(["label", `node/node-${n}`, `topology.kubernetes.io/zone=zone-${n}`]);
  await cluster.deploy("move.yaml");
  await kubectl(["create", "serviceaccount", "-n", "stowage-move", "mover"]);
  await kubectl(["create", "clusterrolebinding", "mover", "--clusterrole=stowage-move", USER]);
  await kubectl(["create", "rolebinding", "-n", "stowage-move", "mover", "--role=journals", USER]);
  const token = (
    await kubectl(["create", "token", "-n", "stowage-move", "mover", "--duration=3h"])
  ).trim();
  const access = {
    server: "https://127.0.0.1:6443",
    caFile: join(folder, "certs/apiserver.crt"),
    token,
  };
  const kubeconfig = writeKubeconfig(join(folder, "mover.kubeconfig"), access);

  /** Every version of every volume, as `NAME PHASE POLICY NAMESPACE`. */
  const history: string[] = [];
  const format =
    '{.metadata.name} {.status.phase} {.spec.persistentVolumeReclaimPolicy} {.spec.claimRef.namespace}{"\\n"}';
  const watcher = spawn(
    join(folder, "enter"),
    ["kubectl", "get", "pv", "--watch", `-ojsonpath=${format}`],
    { stdio: ["ignore", "pipe", "ignore"] },
  );
  createInterface(watcher.stdout).on("line", (line) => history.push(line));

  let runs = 0;

  /** Starts the command. Its result is undefined if it was killed, by `kill` or after that many writes. */
  function start(words: string, killAfter = 0) {
    const pidFile = join(folder, `move-${++runs}.pid`);
    const node = [
      "env",
      `KILL_AFTER=${killAfter}`,
      `PID_FILE=${pidFile}`,
      process.execPath,
      "--import",
      hook,
    ];
    const [verb, ...rest] = words.split(" ");
    const flags = ["--kubeconfig", kubeconfig, "--image", "debian:local", "--yes", "-o", "json"];
    const result = cluster
      .enter([...node, command, "move", verb, ...flags, ...rest])
      .then(({ status, stdout, stderr }) => {
        if (status === null || status === 137) return undefined;
        if (stdout === "") throw new Error(`move ${words} gave ${status}:\n${stderr}`);
        const [entry] = JSON.parse(stdout).moves;
        const codes = entry.blockers.map(({ code }) => code);
        return { ...entry, exit: status, codes, progress: stderr };
      });
    const kill = () =>
      cluster.enter(["sh", "-c", 'kill -9 "$(cat "$0")"', pidFile]).then(() => result);
    return { result, kill };
  }
  const move = (words: string, killAfter?: number) => start(words, killAfter).result;

  async function addNamespace(namespace: string) {
    await kubectl(["create", "namespace", namespace]);
    await kubectl(["label", "namespace", namespace, "pod-security.kubernetes.io/enforce=baseline"]);
    await kubectl([
      "create",
      "rolebinding",
      "-n",
      namespace,
      "mover",
      "--clusterrole=stowage-move-claims",
      USER,
    ]);
  }

  /** A local volume in a class of local ones, both of the given names. Gives its folder on this machine. */
  async function addLocal(
    className: string,
    name: string,
    { node = 1, path = name, size = "32Mi" } = {},
  ) {
    const place = join(folder, `node-${node}`, "mnt", path);
    mkdirSync(place, { recursive: true });
    const on = { "kubernetes.io/hostname": `node-${node}` };
    await apply(
      storageClass(className, { provisioner: "kubernetes.io/no-provisioner", waits: true }),
      volume(name, {
        className,
        size,
        on,
        policy: "Retain",
        source: { local: { path: `/mnt/${path}` } },
      }),
    );
    return place;
  }

  /** The workload `app`, with the claim or template `data`, in a namespace of its own. Its pods have written their files. */
  async function addApp(
    namespace: string,
    { className = "folders", size = "32Mi", isBlock, replicas }: AppOptions = {},
  ) {
    const data = claim("data", {
      namespace,
      className,
      size,
      labels: { app: "app" },
      spec: isBlock ? { volumeMode: "Block" } : {},
    });
    const use = isBlock
      ? { volumeDevices: [{ name: "data", devicePath: "/data" }] }
      : { volumeMounts: [{ name: "data", mountPath: "/data" }] };
    const spec = { containers: [{ name: "main", image: "debian:local", ...use }] };
    const retention = { whenDeleted: "Delete", whenScaled: "Retain" };
    const workload = {
      podManagementPolicy: "Parallel",
      persistentVolumeClaimRetentionPolicy: retention,
    };
    await addNamespace(namespace);
    if (replicas)
      await apply(statefulSet("app", { namespace, replicas, templates: [data], spec, workload }));
    else await apply(data, deployment("app", { namespace, claims: ["data"], spec }));
    const own = (...args: string[]) => kubectl(["-n", namespace, ...args]);

    /** Waits until the workload's pods run, then runs a script in each. */
    async function inPods(script: string, count = replicas ?? 1, where = namespace) {
      const names = await until(async () => {
        const { items } = await get("pods", "-n", where, "-l", "app=app");
        expect(
          items.map(({ metadata, status }) => metadata.deletionTimestamp ?? status.phase),
        ).toEqual(Array(count).fill("Running"));
        return items.map(({ metadata }) => metadata.name);
      });
      return Promise.all(
        names.map((name) => kubectl(["exec", "-n", where, name, "--", "bash", "-ec", script])),
      );
    }

    const read = (count?: number, where?: string) =>
      inPods(isBlock ? "head -c 16M /data | sha256sum" : READ, count, where);
    await inPods(isBlock ? "head -c 5M /dev/urandom | dd of=/data bs=1M conv=fsync" : WRITE);
    const volumeOf = async (name = replicas ? "data-app-0" : "data") =>
      (await get("-n", namespace, `pvc/${name}`)).spec.volumeName;
    const [written, oldVolume] = [await read(), await volumeOf()];
    const since = history.length;
    const target = `${replicas ? "sts" : "pvc"}/${namespace}/${replicas ? "app" : "data"}`;
    const run = (verb: string, flags = "", killAfter?: number) =>
      move(`${verb} ${target} --stop-workloads ${flags}`.trim(), killAfter);

    return {
      namespace,
      oldVolume,
      written,
      kubectl: own,
      inPods,
      read,
      volumeOf,
      run,
      /** Runs the command, and expects it to reach its goal. */
      async finish(verb: string, flags = "") {
        const entry = await run(verb, flags);
        expect([entry.blockers, entry.exit]).toEqual([[], 0]);
        return entry;
      },
      /** Runs `plan`, whose dry runs include deletions, and expects that nothing changes. */
      async plan(flags: string) {
        const stored = async () =>
          (await get("-n", namespace, "pvc,deploy,sts")).items
            .concat(await get(`pv/${oldVolume}`))
            .map(({ metadata, spec }) => ({ ...metadata, resourceVersion: undefined, spec }));
        const before = await stored();
        const entry = await run("plan", flags);
        expect(await stored()).toEqual(before);
        return entry;
      },
      /** Edits the Deployment as its manifest would after a rename. */
      mount(claimName: string) {
        const volumes = [{ name: "data", persistentVolumeClaim: { claimName } }];
        const spec = { replicas: 1, template: { spec: { volumes } } };
        return own("patch", "deploy/app", "--type=merge", "-p", JSON.stringify({ spec }));
      },
      /** The pods read what was written, and at no instant was that volume or the old one free or about to be deleted. */
      async expectIntact({ isCommitted = false } = {}) {
        expect(await read()).toEqual(written);
        const names = [!isCommitted && oldVolume, await volumeOf()];
        const states = history
          .slice(since)
          .map((line) => line.split(" "))
          .filter(([name]) => names.includes(name));
        const bound = states.filter((_each, at) =>
          states
            .slice(0, at + 1)
            .some(([name, phase]) => name === states[at][0] && phase === "Bound"),
        );
        expect(bound).not.toEqual([]);
        expect(
          bound.filter(
            ([, phase, policy, holder]) => !holder || (phase === "Released" && policy === "Delete"),
          ),
        ).toEqual([]);
        expect(await own("get", "pods,pvc", "-oname", "-l", "stowage.dev/move")).toBe("");
      },
    };
  }

  return { ...cluster, start, move, addApp, addLocal, addNamespace, kubeconfig };
}

export type MoveRig = Awaited<ReturnType<typeof startMoveRig>>;
export type App = Awaited<ReturnType<MoveRig["addApp"]>>;

/** Runs scenarios side by side, as each mostly waits for a kubelet, and reports all that fail. */
export async function sideBySide(scenarios: Record<string, () => Promise<unknown>>, atOnce = 6) {
  const only = new RegExp(process.env.SCENARIO ?? "");
  const queue = Object.entries(scenarios)
    .filter(([name]) => only.test(name))
    .values();
  const work = async () => {
    for (const [name, scenario] of queue) {
      const failure = await scenario().then(
        () => undefined,
        (error) =>
          `${error.stack}\n${JSON.stringify({ actual: error.actual, expected: error.expected })}`,
      );
      if (process.env.SCENARIO !== undefined) console.log(name, failure ?? "passed");
      expect.soft(failure, name).toBeUndefined();
    }
  };
  await Promise.all(Array.from({ length: atOnce }, work));
}
