import { expect, test } from "vitest";
import { shellWord } from "../../src/model/text.ts";
import { command } from "../cli/run.ts";
import { need } from "./mount-namespace.ts";
import { sideBySide, startMoveRig } from "./move-rig.ts";
import { until } from "./real-cluster.ts";

test("each way of moving keeps a pod's bytes, and so does its rollback", async (context) => {
  await need(context, "loop devices");
  const rig = await startMoveRig(2);
  const { addApp, addLocal, get, kubectl } = rig;

  await sideBySide({
    async "a copy to another class, and back"() {
      const app = await addApp("copy");
      expect((await app.plan("--class images")).status).toBe("ready");
      const moved = await app.finish("apply", "--class images --size 24Mi");
      expect(moved.progress).toMatch(
        /^Waiting for pod .* to start.*^\[1\/1\] pvc\/copy\/data: done$/ms,
      );
      expect(await app.volumeOf()).toBe(moved.claims[0].newVolume);
      await app.expectIntact();
      await app.inPods("echo later >/data/later");
      await app.finish("rollback");
      expect(await app.volumeOf()).toBe(app.oldVolume);
      await app.expectIntact();
      expect(
        (await get(`pv/${moved.claims[0].newVolume}`)).spec.persistentVolumeReclaimPolicy,
      ).toBe("Retain");
    },

    async "a copy between the local volumes of two zones"() {
      await addLocal("local", "here");
      const app = await addApp("zones", { className: "local" });
      await addLocal("local", "there", { node: 2 });
      await app.finish("apply", "--zone zone-2");
      expect(await app.volumeOf()).toBe("there");
      await app.expectIntact();
    },

    async "a StatefulSet grows while its pods run"() {
      const app = await addApp("grow", { replicas: 2 });
      await app.kubectl("scale", "sts/app", "--replicas=1");
      await app.read(1);
      const { uid } = (await get("-n", "grow", "pod/app-0")).metadata;
      expect((await app.finish("apply", "--size 64Mi")).status).toBe("grown");
      const set = await get("-n", "grow", "sts/app");
      const grown = { spec: { resources: { requests: { storage: "64Mi" } } } };
      const owned = { ...grown, metadata: { ownerReferences: [{ uid: set.metadata.uid }] } };
      expect(set.spec.volumeClaimTemplates).toMatchObject([grown]);
      expect((await get("-n", "grow", "pvc")).items).toMatchObject([owned, owned]);
      expect((await get("-n", "grow", "pod/app-0")).metadata.uid).toBe(uid);
      await app.kubectl("scale", "sts/app", "--replicas=2");
      await app.expectIntact();
    },

    async "a rename, and back"() {
      const app = await addApp("rename");
      await app.finish("apply", "--to renamed");
      expect(await app.volumeOf("renamed")).toBe(app.oldVolume);
      expect((await get("-n", "rename", "deploy/app")).spec.replicas).toBe(0);
      await app.finish("rollback");
      await app.expectIntact();
    },

    async "a copy that is killed again after each write, and its commit"() {
      const app = await addApp("killed");
      let kills = 0;
      while (!(await app.run("apply", "--size 16Mi", 1))) kills++;
      expect(kills).toBeGreaterThan(15);
      await app.expectIntact();
      const commit = [process.execPath, command, "move", "commit", "pvc/killed/data"];
      const line = commit.map(shellWord).join(" ");
      expect(await rig.enter(["script", "-qec", line, "/dev/null"], "n\n")).toMatchObject({
        status: 1,
        stdout: expect.stringMatching(`DELETE the old volume ${app.oldVolume}[^]*Commit 1 move`),
      });
      expect((await app.run("status")).status).toBe("moved");
      await app.finish("commit");
      await until(async () =>
        expect(await kubectl(["get", "pv", "-oname"])).not.toContain(app.oldVolume),
      );
    },
  });
}, 900_000);
