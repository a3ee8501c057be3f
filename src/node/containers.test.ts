import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { hostWith, podWith } from "../../test/node.ts";

const configMaps = { "default/c": { tier: "hot" } };
const env = [
  { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
  { name: "DIR", value: "logs-$(POD)" },
  { name: "TIER", valueFrom: { configMapKeyRef: { name: "c", key: "tier" } } },
  { name: "KEY", valueFrom: { secretKeyRef: { name: "s", key: "k" } } },
  { name: "UP", value: ".." },
];

/** `$(V40)` would be a terabyte long. */
const doubling = Array.from({ length: 41 }, (_, at) => ({
  name: `V${at}`,
  value: at === 0 ? "x" : `$(V${at - 1})$(V${at - 1})`,
}));

function podMounting(volumeMounts, source = { emptyDir: {} }, more = []) {
  const mounts = volumeMounts.map((each) => ({ name: "v", mountPath: "/data", ...each }));
  return podWith([{ name: "v", ...source }], {
    containers: [{ name: "c", env: [...env, ...more], volumeMounts: mounts }],
  });
}

test("a subPath is bound at its index, and unbound before the volume goes", async () => {
  const host = hostWith({ configMaps });
  const pod = podMounting([{}, { subPathExpr: "$(DIR)/$(TIER)/$$(POD)", readOnly: true }]);
  const [{ volumes, containers }] = (await host.reconcile(pod)).pods;
  const target = `${host.dirs.pods}/p/volume-subpaths/v/c/1`;
  expect(containers[0].mounts).toMatchObject([
    { hostPath: volumes[0].path, containerPath: "/data", readOnly: false },
    { hostPath: target, readOnly: true },
  ]);
  expect(readdirSync(`${volumes[0].path}/logs-p/hot`)).toEqual(["$(POD)"]);
  await host.reconcile();
  expect(host.mounter.calls).toMatchObject([
    { action: "bind", target, readOnly: true },
    { action: "unmount", target },
  ]);
  expect(readdirSync(host.dirs.pods)).toEqual([]);
});

test.each([
  [{ subPathExpr: "$(UP)/x" }, "must not contain '..'"],
  [{ subPathExpr: "$(KEY)" }, "needs KEY"],
  [{ subPath: "out/x" }, "leads outside the volume"],
])("%j keeps the pod from starting", async (mount, message) => {
  const host = hostWith({ configMaps });
  const path = `${host.dirs.root}/volume`;
  mkdirSync(path);
  symlinkSync(host.dirs.root, `${path}/out`);
  const { pods, failures } = await host.reconcile(podMounting([mount], { hostPath: { path } }));
  expect(failures).toMatchObject([
    { action: "subPath", message: expect.stringContaining(message) },
  ]);
  expect([pods[0].containers, host.mounter.calls]).toEqual([undefined, []]);
});

test("variables that double each other stop only the pod whose subPath needs them", async () => {
  const failuresOf = async (subPathExpr) => {
    const pod = podMounting([{ subPathExpr }], undefined, doubling);
    return (await hostWith({ configMaps }).reconcile(pod)).failures;
  };
  expect(await failuresOf("$(V2)")).toEqual([]);
  expect(await failuresOf("$(V40)")).toMatchObject([
    { action: "subPath", message: 'subPathExpr "$(V40)" gives a path that is too long' },
  ]);
});
