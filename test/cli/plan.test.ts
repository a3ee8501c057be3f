import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claim, node, pod, storageClass } from "../../src/testing/builders.ts";
import { running } from "../plan-fixtures.ts";
import { command, folderWith, root, run, runProgram } from "./run.ts";

const list = (...items) => JSON.stringify({ apiVersion: "v1", kind: "List", items });
const typo =
  "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\nspec:\n  accessModes: [ReadWriteOnce]\n  storageClassName: fsat\n  resources: { requests: { storage: 1Gi } }\n";
const files = { "claim.yaml": typo, "state.json": list(storageClass("fast")) };
const json = async (args, options) =>
  JSON.parse((await run(["plan", ...args, "-o", "json"], options)).stdout);

test("the README shows what npm start prints", async () => {
  const { scripts } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const { status, stdout } = await run(scripts.start.split("stowage.js ")[1].split(" "));
  const [, shown] = /```text\n(.*?)```/s.exec(readFileSync(join(root, "README.md"), "utf8"));
  expect(status).toBe(0);
  for (const part of shown.split(/^\s*…\n/m)) expect(stdout).toContain(part);
});

test.each([
  [[], 1],
  [["--fail-on", "never"], 0],
  [["--ignore", "class-not-found"], 0],
  [["--ignore", "class-not-found:pvc/data"], 0],
  [["--ignore", "class-not-found:pvc/other"], 1],
  [["--ignore", "waiting,class-not-found:pvc/data"], 0],
  [["--ignore", "class-not-fund"], 2],
  [["--kubernetes-version", "1.99"], 2],
  [["--feature-gates", "NoSuchGate=true"], 2],
  [["--delete", "pvc/absent"], 2],
  [["--context", "prod"], 2],
])("a broken claim with %j exits %i", async (flags, expected) => {
  const { status, stderr } = await run(["plan", "claim.yaml", "--state", "state.json", ...flags], {
    cwd: folderWith(files),
  });
  expect(status).toBe(expected);
  expect(stderr).toMatch(expected === 2 ? /^error: / : /^$/);
});

test("a finding gives the line of the field, in the namespace of -n", async () => {
  const { findings } = await json(["-f", "claim.yaml", "--state", "state.json", "-n", "shop"], {
    cwd: folderWith(files),
  });
  expect(findings).toMatchObject([
    { object: "persistentvolumeclaim/shop/data", location: { file: "claim.yaml", line: 7 } },
  ]);
});

test("an annotation silences a code on its object", async () => {
  const marked = claim("data", {
    className: "fsat",
    annotations: { "stowage.dev/ignore": "unused-claim, class-not-found" },
  });
  const { findings } = await json(["-", "--whole-cluster"], {
    stdin: list(marked, claim("other", { className: "fsat" })),
  });
  expect(findings.map(({ object }) => object)).toEqual(["persistentvolumeclaim/default/other"]);
});

test("warnings fail the run only when asked to", async () => {
  const stdin = list(
    storageClass("a", { isDefault: true }),
    storageClass("b", { isDefault: true }),
  );
  expect((await run(["plan", "-"], { stdin })).status).toBe(0);
  expect((await run(["plan", "-", "--fail-on", "warning"], { stdin })).status).toBe(1);
});

test("piped objects with a uid are the state, and their kubelets give the release", async () => {
  const state = await running([claim("data", { className: "fsat" })]);
  const old = {
    ...node("old", { uid: "1" }),
    status: { nodeInfo: { kubeletVersion: "v1.29.4-eks-036c24b" } },
  };
  const stored = state.map((object, uid) => ({
    ...object,
    metadata: { uid: `${uid}`, ...object.metadata },
  }));
  const report = await json(["-"], { stdin: list(...stored, old) });
  expect(report).toMatchObject({
    kubernetesVersion: "1.29",
    changes: [],
    findings: [{ code: "class-not-found", existing: false }],
  });
});

test("a fault that was there before does not fail a change", async () => {
  const cwd = folderWith({
    "state.json": list(...(await running([claim("data", { className: "fsat" })]))),
  });
  expect(
    (await run(["plan", "-", "--state", "state.json"], { cwd, stdin: list(claim("new")) })).status,
  ).toBe(0);
});

test("input with no document is an error unless it is allowed; an empty List is fine", async () => {
  const failed = await run(["plan", "-"], { stdin: "# nothing was rendered\n---\n" });
  expect([failed.status, failed.stdout]).toEqual([2, ""]);
  expect(failed.stderr).toContain("--allow-empty");
  expect((await run(["plan", "-", "--allow-empty"], { stdin: "" })).status).toBe(0);
  expect((await run(["plan", "-"], { stdin: list() })).status).toBe(0);
});

test("a pipe can be the previous manifests", async () => {
  const script = `"$0" "$1" plan - --allow-empty --previous <(cat claim.yaml) -o json`;
  const { stdout } = await runProgram("bash", ["-c", script, process.execPath, command], {
    cwd: folderWith(files),
    stdin: "",
  });
  expect(JSON.parse(stdout).findings).toMatchObject([
    { code: "data-deleted", severity: "warning" },
  ]);
});

test("contradictory gates warn on standard error, and not among the API's warnings", async () => {
  const gates = [
    "--kubernetes-version",
    "1.21",
    "--feature-gates",
    "CSIMigration=false,CSIMigrationAWS=true",
  ];
  const { stdout, stderr } = await run(["plan", "-", ...gates, "-o", "json"], { stdin: list() });
  expect(stderr).toContain(
    'warning: enabling "CSIMigrationAWS" requires CSIMigration to be enabled',
  );
  expect(JSON.parse(stdout).warnings).toEqual([]);
});

test.each(["text", "json", "markdown", "sarif", "html"])(
  "no secret reaches a report as %s",
  async (format) => {
    const containers = [
      {
        name: "main",
        image: "app",
        env: [{ name: "PASSWORD", value: "hunter2" }],
        command: ["login", "hunter2"],
      },
    ];
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "s" },
      stringData: { password: "hunter2" },
    };
    const stdin = list(
      secret,
      pod("app", { claims: ["data"], spec: { containers } }),
      storageClass("c", { parameters: { password: "hunter2" } }),
    );
    const { stdout } = await run(["plan", "-", "--whole-cluster", "--objects", "-o", format], {
      stdin,
    });
    expect(stdout).toContain("claim-not-found");
    expect(stdout).not.toContain("hunter2");
  },
);

test("a disk image in a folder is told by its first bytes, however large", async () => {
  const folder = folderWith({ "claim.json": list(claim("data")), ".vm/disk": "" });
  truncateSync(join(folder, ".vm/disk"), 2 ** 30);
  const { stdout } = await run(["plan", folder, "-o", "json"]);
  expect(JSON.parse(stdout).coverage).toMatchObject({ claims: 1, skipped: [], notChecked: [] });
});
