import { describe, expect, test } from "vitest";
import { bound, checked, EBS, snapshot, verdicts } from "../../test/findings/check.ts";
import { crd } from "../../test/apps.ts";
import { render } from "../report/render.ts";
import { argumentsOf } from "./plan.ts";
import { runPlan } from "./run.ts";
import { claim, deployment, storageClass } from "../testing/builders.ts";

describe("a previous claim that the plan cannot bind", () => {
  const late = storageClass("late", { provisioner: EBS, waits: true });
  const data = claim("data", { className: "late" });
  const pruned = (state) => verdicts({ state, previous: [data], apply: [] });

  test.each([
    ["its pod is not in the input", [late], ["warning data-deleted"]],
    ["its class is gone", [storageClass("other", { provisioner: EBS })], ["warning data-deleted"]],
    ["its class retains volumes", [{ ...late, reclaimPolicy: "Retain" }], []],
    ["the state shows it Pending", [late, { ...data, status: { phase: "Pending" } }], []],
  ])("is pruned, and %s", async (_name, state, expected) => {
    expect(await pruned(state)).toEqual(expected);
  });
});

describe("a snapshot that is pruned", () => {
  const written = snapshot("s", "data");
  const taken = snapshot("s", "data", { boundVolumeSnapshotContentName: "c", readyToUse: true });
  const content = (deletionPolicy) => ({
    apiVersion: written.apiVersion,
    kind: "VolumeSnapshotContent",
    metadata: { name: "c" },
    spec: {
      driver: EBS,
      deletionPolicy,
      source: { snapshotHandle: "h" },
      volumeSnapshotRef: { namespace: "default", name: "s" },
    },
    status: { readyToUse: true, snapshotHandle: "h" },
  });

  test.each([
    ["may lose its data", [], ["warning data-deleted"]],
    ["loses it with its content", [taken, content("Delete")], ["warning data-deleted"]],
    ["loses nothing if that is retained", [taken, content("Retain")], []],
  ])("%s", async (_name, state, expected) => {
    expect(await verdicts({ state, previous: [written], apply: [] })).toEqual(expected);
  });

  const sized = { ...taken, status: { ...taken.status, restoreSize: "7Gi" } };
  test.each([
    [[sized, content("Delete")], "7Gi DELETED (1 snapshot)"],
    [[], "an unknown amount possibly deleted (1 snapshot)"],
  ])("counts as data at risk (%#)", async (state, words) => {
    const result = await runPlan(...argumentsOf({ state, previous: [written], apply: [] }));
    expect(await render("text", result, { columns: 200 })).toContain(`Data at risk: ${words}.`);
  });
});

describe("a pruned claim that a pod still uses", () => {
  const web = deployment("web", { claims: ["data"], workload: { strategy: { type: "Recreate" } } });
  const change = { state: bound("data", { policy: "Delete" }), previous: [claim("data"), web] };

  test("is not hurried on its way by the fix", async () => {
    const { findings } = await checked({ ...change, apply: [web] });
    expect(findings.map(({ code }) => code)).toEqual(["data-deleted", "stuck-terminating"]);
    expect(findings.map(({ fix }) => fix).join()).not.toContain("kubectl delete");
  });

  test("is not stuck if only a refusal keeps that pod", async () => {
    const refused = deployment("web", { workload: { replicas: -1 } });
    expect(await verdicts({ ...change, apply: [refused] })).toEqual([
      "error rejected",
      "error data-deleted",
    ]);
  });
});

test("a keep mark for a CRD lasts under Flux", async () => {
  const previous = [crd("clusters", "Cluster", "postgresql.cnpg.io")];
  const { findings } = await checked({ previous, apply: [], deployer: "flux" });
  expect(findings[0].fix).toMatch(/annotate customresourcedefinition .*flux-client-side-apply/);
});

test("a retained volume whose data is abandoned is not offered for deletion", async () => {
  const workload = { strategy: { type: "Recreate" } };
  const volumeMounts = [{ name: "v", mountPath: "/data" }];
  const web = (claimName) => {
    const volumes = [{ name: "v", persistentVolumeClaim: { claimName } }];
    const containers = [{ name: "main", image: "web", volumeMounts }];
    return deployment("web", { workload, spec: { volumes, containers } });
  };
  const change = {
    state: bound("data", { policy: "Retain" }),
    previous: [claim("data"), web("data")],
  };
  expect(await verdicts({ ...change, apply: [claim("new"), web("new")] })).toEqual([
    "warning data-abandoned",
  ]);
  expect(await verdicts({ ...change, apply: [] })).toEqual(["note volume-released"]);
});
