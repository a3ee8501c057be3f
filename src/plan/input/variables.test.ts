import { describe, expect, test } from "vitest";
import { cluster, fates, faults, running } from "../../../test/plan-fixtures.ts";
import { volume } from "../../testing/builders.ts";
import { plan } from "../plan.ts";
import { runPlan } from "../run.ts";

const DATA = "persistentvolumeclaim/default/data";
const NOT_CHECKED = [`warning not-checked ${DATA}`];
const secret = (data) => `ENC[AES256_GCM,data:${data},iv:AA==,tag:AA==,type:str]`;
const sops = { version: "3.9.0", mac: secret("mac") };

const claim = ({ size = "10Gi", name = "data", metadata = {}, ...spec } = {}) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name, ...metadata },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: size } }, ...spec },
});
const app = ({
  image = "app:1",
  claimName = "data",
  mount = {},
  container = {},
  pod = {},
} = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "app" },
  spec: {
    strategy: { type: "Recreate" },
    selector: { matchLabels: { app: "app" } },
    template: {
      metadata: { labels: { app: "app" } },
      spec: {
        containers: [
          {
            name: "main",
            image,
            volumeMounts: [{ name: "v", mountPath: "/srv", ...mount }],
            ...container,
          },
        ],
        volumes: [{ name: "v", persistentVolumeClaim: { claimName } }],
        ...pod,
      },
    },
  },
});
const change = async (previous, apply, options = {}) =>
  faults(await plan({ previous, apply, deployer: "flux", ...options }));

const unknownFields = [
  { size: "${SIZE}" },
  { size: "${SIZE}Gi" },
  { size: secret("a") },
  { storageClassName: "${CLASS}" },
  { accessModes: ["${MODE}"] },
  { volumeMode: "${MODE}" },
  { volumeName: "${APP}-volume" },
];

describe("a value that is not known", () => {
  test.each(unknownFields)("is an assumption while it is unchanged: %j", async (fields) => {
    const [previous, apply] = ["app:1", "app:2"].map((image) => [claim(fields), app({ image })]);
    for (const state of [undefined, await running([claim(), app()])]) {
      const report = await plan({ previous, apply, state });
      expect(faults(report)).toEqual([]);
      expect(report.assumptions).toContainEqual(
        expect.objectContaining({ code: "unknown-value", object: DATA }),
      );
    }
  });

  test.each(unknownFields)("is not checked when it comes or goes: %j", async (fields) => {
    const known = claim();
    expect(await change([known], [claim(fields)])).toEqual(NOT_CHECKED);
    expect(await change([claim(fields)], [known])).toEqual(NOT_CHECKED);
    expect(await change([], [claim(fields)], { state: cluster, wholeCluster: true })).toEqual(
      NOT_CHECKED,
    );
  });

  test("is not checked when another takes its place", async () => {
    for (const [was, now] of [
      ["${A}", "${B}"],
      [secret("a"), secret("b")],
    ])
      expect(await change([claim({ size: was })], [claim({ size: now })])).toEqual(NOT_CHECKED);
  });

  test.each([
    [secret("a"), secret("b")],
    ["data", secret("b")],
    [secret("a"), "data"],
  ])("in a name may be the same name: %s, then %s", async (was, now) => {
    const [previous, apply] = [was, now].map((name) => [claim({ name }), app({ claimName: name })]);
    const report = await plan({ previous, apply });
    expect(new Set(faults(report).map((each) => each.split(" ")[1]))).toEqual(
      new Set(["not-checked"]),
    );
    expect(report.changes.filter(({ data }) => data)).toEqual([]);
  });

  test("in the name of a claim that is dropped does not hide the loss", async () => {
    expect((await change([claim({ name: secret("a") }), app()], [app()])).join()).toContain(
      "data-deleted",
    );
  });

  test("raises nothing where it has no bearing on storage", async () => {
    const apply = app({
      image: "${REGISTRY}/app:2",
      container: {
        ports: [{ containerPort: "${PORT}" }],
        command: ["sh", "-c", "echo ${a.b} ${HOME}"],
      },
      pod: { hostNetwork: "${HOST}", priority: "${PRIORITY}" },
    });
    expect(await change([claim(), app()], [claim(), apply])).toEqual([]);
  });

  test("hides no other change", async () => {
    const was = claim({ size: "${SIZE}", storageClassName: "a" });
    const now = claim({ size: "${SIZE}", storageClassName: "b" });
    expect(await change([was], [now])).toEqual([`error rejected ${DATA}`]);
    expect(await change([was], [])).toEqual([`warning data-deleted ${DATA}`]);
    const mounts = [{}, { subPath: "db" }].map((mount) => [was, app({ mount, image: "${IMAGE}" })]);
    expect(await change(...mounts)).toEqual([expect.stringContaining("data-abandoned")]);
  });

  test("in a name still lets the two manifests be compared, beside a state", async () => {
    const state = await running([claim(), app()]);
    const named = (size) => [claim({ name: "${APP}", size }), app({ claimName: "${APP}" })];
    expect(await change(named("10Gi"), named("10Gi"), { state })).toEqual([]);
    expect(await change(named("10Gi"), named("5Gi"), { state })).toEqual([
      "error rejected persistentvolumeclaim/default/var-app",
    ]);
  });

  test("keeps no claim from its volume", async () => {
    const share = volume("share", { size: "${SIZE}", className: "", policy: "Retain" });
    const previous = [share, claim({ volumeName: "share", storageClassName: "" })];
    expect(await change(previous, previous)).toEqual([]);
    expect(fates(await plan({ previous, apply: [share] }))).toEqual(["data kept 10Gi"]);
  });

  test("says that a size is made up", async () => {
    const { assumptions } = await plan({ previous: [claim({ size: "${SIZE}" })], apply: [] });
    expect(JSON.stringify(assumptions)).toContain("the size in this report is made up");
  });

  test("is never quoted", async () => {
    const apply = [{ ...claim({ storageClassName: secret("c2VjcmV0") }), sops }];
    expect(JSON.stringify(await plan({ apply, objects: true }))).not.toContain("c2VjcmV0");
  });
});

describe("a default", () => {
  const sized = (size) => [claim({ size })];

  test("is the value", async () => {
    expect(await change(sized("${SIZE:=10Gi}"), sized("${SIZE:=10Gi}"))).toEqual([]);
    expect(await change(sized("10Gi"), sized("${SIZE:-10Gi}"))).toEqual([]);
    expect(await change(sized("${SIZE:=10Gi}"), sized("${SIZE:=5Gi}"))).toEqual([
      `error rejected ${DATA}`,
    ]);
    expect(await change([], sized("${SIZE:=10GB}"))).toEqual([`error rejected ${DATA}`]);
  });

  test("yields to a state that shows another value", async () => {
    const state = await running([claim({ size: "20Gi" }), app()]);
    for (const now of ["${SIZE:=10Gi}", "${SIZE:=15Gi}"])
      expect(await change(sized("${SIZE:=10Gi}"), sized(now), { state })).toEqual([]);
    expect(await change(undefined, sized("${SIZE:=10Gi}"), { state })).toEqual(NOT_CHECKED);
  });

  test("yields to var, which yields to the repository", async () => {
    const object = claim({ size: "${SIZE:=10Gi}" });
    const sizeWith = async (variables) => {
      const input = { apply: [{ object, variables }], dumps: [] };
      const { report } = await runPlan(input, { var: { SIZE: "2Gi" } });
      return report.changes[0]?.size ?? faults(report);
    };
    expect(await sizeWith({})).toBe("2Gi");
    expect(await sizeWith({ SIZE: "3Gi" })).toBe("3Gi");
    expect(await sizeWith("none")).toEqual([`error rejected ${DATA}`]);
  });

  test("stays text where Flux does not substitute", async () => {
    const metadata = { annotations: { "kustomize.toolkit.fluxcd.io/substitute": "disabled" } };
    const refused = [`error rejected ${DATA}`];
    expect(await change([], [claim({ size: "${SIZE:=1Gi}", metadata })])).toEqual(refused);
    expect(await change([], sized("${SIZE:=1Gi}"), { deployer: "helm" })).toEqual(refused);
    expect(await change([], sized("${SIZE}"), { deployer: "helm", var: { SIZE: "1Gi" } })).toEqual(
      [],
    );
  });
});

test("a sops block is removed where Flux may decrypt the object", async () => {
  const refused = [`error rejected ${DATA}`];
  expect(await change([], [{ ...claim(), sops }])).toEqual([]);
  expect(await change([], [{ ...claim(), sops }], { deployer: undefined })).toEqual([]);
  expect(await change([], [{ ...claim(), sops }], { deployer: "kubectl" })).toEqual(refused);
  expect(await change([], [{ ...claim(), sops: { version: "3" } }])).toEqual(refused);
});

test("refuses a variable that Flux would", async () => {
  await expect(plan({ var: { "a-b": "c" } })).rejects.toThrow("not a variable's name");
});
