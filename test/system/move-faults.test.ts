// `stowage move` on real kubelets while things go wrong. SCENARIO, a pattern, picks some of them.
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { claim, pod, statefulSet, storageClass } from "../../src/testing/builders.ts";
import { command, folderWith } from "../cli/run.ts";
import { helm } from "./control-plane.ts";
import { need } from "./mount-namespace.ts";
import { type App, sideBySide, startMoveRig } from "./move-rig.ts";
import { until } from "./real-cluster.ts";

const HOURS = 4 * 3_600_000;

/** Signals the cp or tar of one copy, which has its id in its environment. */
function signalCopiers(id: string, signal: string) {
  for (const pid of readdirSync("/proc").filter((each) => /^\d+$/.test(each))) {
    try {
      const isCopier = /^(cp|tar)\n/.test(readFileSync(`/proc/${pid}/comm`, "utf8"));
      if (isCopier && readFileSync(`/proc/${pid}/environ`, "utf8").includes(`MOVE_ID=${id}`))
        process.kill(Number(pid), signal);
    } catch {
      // It has ended.
    }
  }
}

test(
  "a move survives faults, and refuses what is unsafe",
  async (context) => {
    await need(context, "loop devices");
    const rig = await startMoveRig(2);
    const { addApp, addLocal, apply, enter, get } = rig;
    const mount = async (...args: string[]) =>
      expect(await enter(["mount", ...args])).toMatchObject({ status: 0 });

    /** Starts a copy to a local volume, and holds it in the middle: its processes are stopped. */
    async function midCopy(name: string, { node = 1 } = {}) {
      await addLocal(`${name}-old`, `${name}-old`, { size: "1Gi" });
      const app = await addApp(name, { className: `${name}-old` });
      await app.inPods("yes | head -c 300M >/data/large");
      app.written.splice(0, 1, ...(await app.read()));
      const place = await addLocal(name, name, { node, size: "1Gi" });
      const flags = `--class ${name}`;
      const running = rig.start(`apply pvc/${name}/data --stop-workloads ${flags}`);
      await expect
        .poll(() => existsSync(join(place, "large")), { timeout: 600_000, interval: 2 })
        .toBe(true);
      const marker = readdirSync(place).find((each) => each.endsWith(".copying"));
      const id = /move-(\w+)/.exec(marker)[1];
      signalCopiers(id, "SIGSTOP");
      return { app, flags, running, resume: () => signalCopiers(id, "SIGCONT") };
    }

    /** The move fails, and the workload is back on its own claim and volume. */
    async function expectRefused(app: App, flags: string, code: string) {
      const { uid } = (await get("-n", app.namespace, "pvc/data")).metadata;
      const policy = async () =>
        (await get(`pv/${app.oldVolume}`)).spec.persistentVolumeReclaimPolicy;
      const ownPolicy = await policy();
      expect(await app.run("apply", flags)).toMatchObject({ exit: 1, codes: [code] });
      expect(await app.read()).toEqual(app.written);
      expect(await get("-n", app.namespace, "pvc/data")).toMatchObject({
        metadata: { uid },
        spec: { volumeName: app.oldVolume },
      });
      expect(await policy()).toBe(ownPolicy);
    }

    async function copyAndBack(app: App, flags: string, spec: object) {
      const { claims } = await app.finish("apply", flags);
      expect(claims).toMatchObject([{ way: "copy", newVolume: await app.volumeOf() }]);
      expect(await get("-n", app.namespace, "pvc/data")).toMatchObject({ spec });
      await app.expectIntact();
      await app.finish("rollback");
      expect(await app.volumeOf()).toBe(app.oldVolume);
      await app.expectIntact();
    }

    async function renameAndBack(app: App) {
      await app.finish("apply", "--to renamed");
      await app.mount("renamed");
      expect([await app.read(), await app.volumeOf("renamed")]).toEqual([
        app.written,
        app.oldVolume,
      ]);
      await app.finish("rollback");
      await app.mount("data");
      await app.expectIntact();
    }

    await sideBySide({
      async "a local volume cannot grow, so it is copied to a larger one, and back"() {
        await addLocal("larger", "larger-old");
        const app = await addApp("larger", { className: "larger" });
        await addLocal("larger", "larger", { size: "64Mi" });
        // Whatever its class says, nothing would grow it.
        await rig.kubectl(["patch", "sc/larger", "-p", '{"allowVolumeExpansion":true}']);
        await copyAndBack(app, "--size 64Mi", { resources: { requests: { storage: "64Mi" } } });
      },

      async "a driver's volume gets another access mode, and back"() {
        const spec = { accessModes: ["ReadWriteOncePod"] };
        await copyAndBack(await addApp("mode"), "--access-mode RWOP", spec);
      },

      async "a driver's volume is read under a new name, and under the old one again"() {
        await renameAndBack(await addApp("name"));
      },

      async "a local volume is read under a new name, and under the old one again"() {
        await addLocal("local-name", "local-name");
        await renameAndBack(await addApp("local-name", { className: "local-name" }));
      },

      async "one claim of a set is copied, and the set is created again while the claim is missing"() {
        const app = await addApp("owner", { replicas: 1 });
        const { apiVersion, kind, spec } = await get("-n", "owner", "sts/app");
        const words = "pvc/owner/data-app-0 --stop-workloads";
        const isThere = async () =>
          (await get("-n", "owner", "pvc")).items.some(
            ({ metadata }) => metadata.name === "data-app-0" && !metadata.deletionTimestamp,
          );
        while (await isThere())
          expect(await rig.move(`apply ${words} --size 16Mi`, 1)).toBeUndefined();
        await app.kubectl("delete", "sts/app", "--cascade=orphan");
        const metadata = { namespace: "owner", name: "app" };
        await apply({ apiVersion, kind, metadata, spec: { ...spec, replicas: 0 } });
        expect(await rig.move(`rollback ${words}`)).toMatchObject({ exit: 0 });
        await app.kubectl("scale", "sts/app", "--replicas=1");
        expect(await app.volumeOf()).toBe(app.oldVolume);
        await app.expectIntact();
      },

      async "an admission policy blocks the plan, and a plan deletes nothing"() {
        const app = await addApp("admission", { replicas: 1 });
        expect((await app.plan("--class images")).status).toBe("ready");
        const apiVersion = "admissionregistration.k8s.io/v1";
        const rules = [
          ["DELETE", "persistentvolumeclaims", "request.namespace != 'admission'", "delete claim"],
          ["UPDATE", "persistentvolumes", `request.name != '${app.oldVolume}'`, "patch volume"],
        ];
        for (const [operation, resource, expression, what] of rules) {
          const metadata = { name: "protect" };
          const resourceRules = [
            {
              apiGroups: [""],
              apiVersions: ["v1"],
              operations: [operation],
              resources: [resource],
            },
          ];
          await apply(
            {
              apiVersion,
              kind: "ValidatingAdmissionPolicy",
              metadata,
              spec: { matchConstraints: { resourceRules }, validations: [{ expression }] },
            },
            {
              apiVersion,
              kind: "ValidatingAdmissionPolicyBinding",
              metadata,
              spec: { policyName: "protect", validationActions: ["Deny"] },
            },
          );
          await until(async () =>
            expect((await app.plan("--class images")).blockers).toMatchObject([
              { code: "rejected", message: expect.stringContaining(`would refuse to ${what}`) },
            ]),
          );
        }
      },

      async "the command and the copy pod are killed in mid-copy"() {
        const { app, flags, running } = await midCopy("killed");
        await running.kill();
        const copier = (await app.kubectl("get", "pod", "-oname", "-l", "stowage.dev/move")).trim();
        await expect(app.kubectl("exec", copier, "--", "touch", "/source/x")).rejects.toThrow(
          "Read-only file system",
        );
        await app.kubectl("delete", "pod", "-l", "stowage.dev/move");
        expect((await app.run("status")).status).toBe("unfinished");
        await app.finish("apply", flags);
        await app.expectIntact();
      },

      async "the command is killed in the middle of a relay"() {
        const { app, flags, running, resume } = await midCopy("relay", { node: 2 });
        await running.kill();
        resume();
        await app.finish("apply", flags);
        await app.expectIntact();
        await app.finish("rollback");
        await app.expectIntact();
      },

      async "a pod starts on the claim, and the copy pod is deleted"() {
        const { app, running } = await midCopy("intruder");
        const container = {
          name: "main",
          image: "debian:local",
          command: ["sh", "-c", "echo hello >/data/hello"],
          volumeMounts: [{ name: "data", mountPath: "/data" }],
        };
        await apply(
          pod("intruder", {
            namespace: "intruder",
            claims: ["data"],
            spec: { containers: [container], restartPolicy: "Never" },
          }),
        );
        await until(async () =>
          expect((await get("-n", "intruder", "pod/intruder")).status.conditions).toMatchObject([
            { reason: "Unschedulable" },
          ]),
        );
        await app.kubectl("delete", "pod", "-l", "stowage.dev/move", "--wait=false");
        expect(await running.result).toMatchObject({ exit: 0 });
        await until(async () =>
          expect(await app.inPods("cat /data/hello; stat -c %s /data/large")).toEqual([
            `hello\n${300 * 2 ** 20}\n`,
          ]),
        );
      },

      async "two run at once"() {
        const app = await addApp("two", { replicas: 2 });
        const both = await Promise.all([1, 2].map(() => app.run("apply", "--class images")));
        expect(both.map(({ exit }) => exit)).toContain(0);
        await app.finish("apply", "--class images");
        await app.expectIntact();
        await Promise.all([1, 2].map(() => app.run("rollback")));
        await app.finish("rollback");
        expect(await app.volumeOf()).toBe(app.oldVolume);
        await app.expectIntact();
      },

      async "the target is full, and then has room"() {
        const app = await addApp("full");
        const place = await addLocal("full", "full");
        writeFileSync(`${place}.img`, Buffer.alloc(24 * 2 ** 20));
        await enter(["mkfs.ext4", "-q", "-m0", `${place}.img`]);
        await mount("-o", "loop", `${place}.img`, place);
        await app.inPods("yes | head -c 24M >/data/large");
        app.written.splice(0, 1, ...(await app.read()));
        await expectRefused(app, "--class full", "does-not-fit");
        await app.inPods("rm /data/large");
        app.written.splice(0, 1, ...(await app.read()));
        await app.finish("apply", "--class full");
        expect(await app.read()).toEqual(app.written);
      },

      async "the target holds other data"() {
        const app = await addApp("used");
        const file = join(await addLocal("used", "used"), "theirs");
        writeFileSync(file, "theirs");
        await expectRefused(app, "--class used", "target-not-empty");
        expect([
          readdirSync(dirname(file)),
          (await get("pv/used")).spec.persistentVolumeReclaimPolicy,
        ]).toEqual([["theirs"], "Retain"]);
      },

      async "the target is the source under another path"() {
        const place = await addLocal("shared-old", "shared-old");
        const app = await addApp("shared", { className: "shared-old" });
        symlinkSync("shared-old", join(dirname(place), "link"));
        await addLocal("shared", "shared", { path: "link" });
        await expectRefused(app, "--class shared", "shared-storage");
      },

      async "the image has no bash"() {
        await expectRefused(
          await addApp("image"),
          "--class images --image busybox:local",
          "copy-failed",
        );
      },

      async "a block device is copied, and back"() {
        const app = await addApp("block", { className: "images", isBlock: true });
        expect((await app.run("plan", "--size 16Mi")).codes).toEqual(["does-not-fit"]);
        await app.finish("apply", "--size 48Mi");
        expect(await app.volumeOf()).not.toBe(app.oldVolume);
        await app.expectIntact();
        await app.finish("rollback");
        await app.expectIntact();
      },

      async "a local volume goes to another namespace, and its commit deletes nothing"() {
        await addLocal("namespace", "namespace");
        const app = await addApp("from", { className: "namespace" });
        await rig.addNamespace("to");
        const { spec } = await get("-n", "from", "deploy/app");
        await app.finish("apply", "--to to/data");
        await app.finish("commit");
        await apply({
          apiVersion: "apps/v1",
          kind: "Deployment",
          metadata: { namespace: "to", name: "app" },
          spec,
        });
        expect(await app.read(1, "to")).toEqual(app.written);
      },

      async "Pod Security and a quota block the plan"() {
        const app = await addApp("policies");
        await rig.kubectl([
          "label",
          "--overwrite",
          "ns/policies",
          "pod-security.kubernetes.io/enforce=restricted",
        ]);
        expect((await app.run("plan", "--class images")).codes).toEqual(["pod-security"]);
        await app.kubectl("create", "quota", "storage", "--hard=requests.storage=40Mi");
        const status = {
          hard: { "requests.storage": "40Mi" },
          used: { "requests.storage": "32Mi" },
        };
        await app.kubectl(
          "patch",
          "quota/storage",
          "--subresource=status",
          "--type=merge",
          "-p",
          JSON.stringify({ status }),
        );
        expect((await app.run("plan", "--class images")).codes).toContain("quota");
      },

      async "a Helm upgrade that was refused goes through after the suggested command"() {
        await rig.addNamespace("helm");
        await apply(storageClass("other", { provisioner: "csi.stowage.dev" }));
        const spec = {
          containers: [
            { name: "main", image: "debian:local", env: [{ name: "SIZE", value: "$SIZE" }] },
          ],
        };
        const set = statefulSet("db", {
          namespace: "helm",
          spec,
          templates: [claim("data", { className: "$CLASS", size: "$SIZE" })],
        });
        const withValues = (object) =>
          JSON.stringify(object)
            .replace('"$REPLICAS"', "$REPLICAS")
            .replaceAll(/\$(\w+)/g, "{{ .Values.$1 }}");
        const text = withValues({ ...set, spec: { ...set.spec, replicas: "$REPLICAS" } });
        const chart = folderWith({
          "Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}",
          "templates/set.yaml": text,
          "templates/claim.yaml": withValues(
            claim("files", { namespace: "helm", className: "$CLASS", size: "$SIZE" }),
          ),
        });
        const program = await helm();
        const run = (verb, values) =>
          enter([program, ...verb.split(" "), "db", chart, "-n", "helm", "--set", values]);
        expect(await run("install --wait", "CLASS=folders,SIZE=16Mi,REPLICAS=1")).toMatchObject({
          status: 0,
        });
        for (const values of [
          "CLASS=folders,SIZE=32Mi,REPLICAS=1",
          "CLASS=other,SIZE=24Mi,REPLICAS=2",
        ]) {
          expect((await run("upgrade", values)).stderr).toContain("updates to statefulset spec");
          const { stdout } = await enter(
            [process.execPath, command, "plan", "-", "--cluster", "-o", "json"],
            (await run("template", values)).stdout,
          );
          const own = JSON.parse(stdout).findings.filter(({ object }) => object.includes("/helm/"));
          for (const [, words] of own.flatMap(({ fix }) => [...fix.matchAll(/stowage move (.*)/g)]))
            expect(await rig.move(words)).toMatchObject({ exit: 0 });
          expect(await run("upgrade --wait", values)).toMatchObject({ status: 0, stderr: "" });
        }
      },
    });
  },
  HOURS,
);

test(
  "a rerun finishes a command that was killed after any one write",
  async (context) => {
    await need(context, "loop devices");
    const { addApp, addLocal, get } = await startMoveRig();

    /** One workload goes there and back, again and again, with the kill one write later each time. */
    async function thereAndBack(app: App, flags: string, first: number, step: number) {
      for (let at = first, wasKilled = true; wasKilled; at += step) {
        wasKilled = false;
        for (const verb of ["apply", "rollback"]) {
          wasKilled = !(await app.run(verb, flags, at)) || wasKilled;
          await app.finish(verb, flags);
          if (verb === "rollback" || !flags.includes("--to")) await app.expectIntact();
        }
      }
    }

    /** Each round makes a new move, and kills its commit one write later. */
    async function commitAgainAndAgain(app: App, flagsAt: (at: number) => Promise<string>) {
      let at = 1;
      for (let wasKilled = true; wasKilled; at++) {
        const [{ volume, newVolume }] = (await app.finish("apply", await flagsAt(at))).claims;
        const policyOf = async (name) =>
          (await get("pv")).items.find(({ metadata }) => metadata.name === name)?.spec
            .persistentVolumeReclaimPolicy;
        const isLocal = app.namespace.startsWith("local");
        wasKilled = !(await app.run("commit", "", at));
        await app.finish("commit");
        await app.expectIntact({ isCommitted: true });
        expect((await app.run("status")).status).toBe("unchanged");
        expect(await policyOf(newVolume)).toBe(isLocal ? "Retain" : "Delete");
        await until(async () =>
          expect(await policyOf(volume)).toBe(isLocal ? "Retain" : undefined),
        );
      }
      expect(at).toBeGreaterThan(5);
    }

    await sideBySide(
      {
        ...Object.fromEntries(
          [1, 2, 3, 4].map((first) => [
            `a set is copied, from write ${first}`,
            async () =>
              thereAndBack(await addApp(`set-${first}`, { replicas: 1 }), "--size 16Mi", first, 4),
          ]),
        ),
        async "a local volume is renamed"() {
          await addLocal("rename", "rename");
          await thereAndBack(await addApp("rename", { className: "rename" }), "--to renamed", 1, 1);
        },
        async "a set grows"() {
          const app = await addApp("grow", { replicas: 1 });
          for (let at = 1, wasKilled = true; wasKilled; at++) {
            wasKilled = !(await app.run("apply", `--size ${32 + at}Mi`, at));
            await app.finish("apply", `--size ${32 + at}Mi`);
            await app.expectIntact();
          }
        },
        async "the copy of a set is committed"() {
          const app = await addApp("commit", { replicas: 1 });
          await commitAgainAndAgain(app, async (at) => `--size ${32 - at}Mi`);
        },
        async "the copy of a local volume is committed"() {
          await addLocal("local-0", "local-0");
          await commitAgainAndAgain(await addApp("local", { className: "local-0" }), async (at) => {
            await addLocal(`local-${at}`, `local-${at}`);
            return `--class local-${at}`;
          });
        },
      },
      8,
    );
  },
  HOURS,
);
