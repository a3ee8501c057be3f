// `--base` on plain files, which needs only Git. test/system/render.test.ts has charts and kustomizations.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { repositoryWith } from "../git.ts";
import { folderWith, run } from "./run.ts";

const claim = (name) => `apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: ${name}, namespace: shop }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
`;
const deployed = { "deploy/data.yaml": claim("data"), "deploy/logs.yaml": claim("logs") };
const gate = "failOn: [data]\n";
const waiver = "ignore: [{ code: data-deleted, object: pvc/shop/data, reason: Moved }]\n";

async function plan({ root }, args = ["deploy"], folder = ".") {
  const result = await run(["plan", ...args, "--base", "main", "-o", "json"], {
    cwd: join(root, folder),
  });
  const { findings = [] } = JSON.parse(result.stdout || "{}");
  const lines = findings
    .filter(({ severity }) => severity !== "note")
    .map(({ code, location }) => `${code} ${location?.file}`);
  return { ...result, lines };
}

test("a removed file is pruned, and neither the working tree nor .git is touched", async () => {
  const repository = repositoryWith(deployed).write({ "deploy/data.yaml": null });
  const before = repository.snapshot();
  expect((await plan(repository)).lines).toEqual(["data-deleted deploy/data.yaml"]);
  expect((await plan(repository, ["."], "deploy")).lines).toEqual(["data-deleted data.yaml"]);
  expect(repository.snapshot()).toEqual(before);
});

test("a path that the change removes, or adds, is empty on the other side", async () => {
  const repository = repositoryWith(deployed).commit({ deploy: null, "moved.yaml": claim("logs") });
  expect((await plan(repository, ["deploy", "moved.yaml"])).lines).toEqual([
    "data-deleted deploy/data.yaml",
  ]);
});

test("an object that was exported from a cluster is a manifest like any other", async () => {
  const exported = (name) =>
    claim(name).replace("namespace: shop", `namespace: shop, uid: ${name}`);
  const repository = repositoryWith({ ...deployed, "deploy/old.yaml": exported("old") });
  expect(await plan(repository)).toMatchObject({ status: 0, lines: [] });
  repository.write({
    "deploy/old.yaml": null,
    "deploy/data.yaml": null,
    "deploy/new.yaml": exported("new"),
  });
  expect((await plan(repository)).lines.sort()).toEqual([
    "data-deleted deploy/data.yaml",
    "data-deleted deploy/old.yaml",
  ]);
});

test("copies of an object that differ are no change while the change leaves them alone", async () => {
  const other = claim("data").replace("ReadWriteOnce", "ReadWriteMany").replace("1Gi", "2Gi");
  const repository = repositoryWith({
    ...deployed,
    "deploy/a.yaml": claim("data").replace("1Gi", "3Gi"),
    "deploy/b.yaml": other,
  });
  const { changes, findings, assumptions } = JSON.parse((await plan(repository)).stdout);
  expect([changes, findings]).toEqual([[], []]);
  expect(assumptions.map(({ code }) => code)).toContain("last-counts");
});

test("a dump among the files is neither applied nor pruned", async () => {
  const dump = readFileSync(join(import.meta.dirname, "../data/dump-1/dump.json"), "utf8");
  const repository = repositoryWith({ ...deployed, "deploy/dump.json": dump });
  expect(await plan(repository.write({ "deploy/dump.json": null }))).toMatchObject({
    status: 0,
    lines: [],
  });
});

test("a folder that the change renames is compared with what it was", async () => {
  const repository = repositoryWith(deployed).write({
    deploy: null,
    "k8s/logs.yaml": claim("logs"),
  });
  for (const paths of [["k8s"], ["k8s", "deploy"]])
    expect((await plan(repository, paths)).lines).toEqual(["data-deleted deploy/data.yaml"]);
});

test("a claim that changes in a hidden folder is not-checked", async () => {
  const repository = repositoryWith({
    ...deployed,
    ".k8s/a.yaml": claim("a"),
    ".k8s/b.yaml": claim("b"),
  });
  expect((await plan(repository.write({ ".k8s/a.yaml": null }), ["."])).lines).toEqual([
    "not-checked .k8s/a.yaml",
  ]);
});

test("what a folder holds besides is counted while it stays, and not-checked when it goes", async () => {
  const unseen = {
    ".helm/values.yaml": "persistence: { size: 1Gi }",
    ".k8s/shop/claim": claim("a"),
    "chart.tgz": "\0",
    claim: claim("a"),
    "claim.libsonnet": "k.core.v1.persistentVolumeClaim.new('a')",
    "claim.yaml.tmpl": claim("a"),
    release: "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease",
    shop: "apiVersion: v1\nkind: Namespace\nmetadata: { name: shop }",
  };
  const others = { ...unseen, "README.md": claim("a"), README: claim("a"), "logo.png": "\0" };
  const files = { ...deployed, ...others };
  const coverage = ({ stdout }) => {
    const { notChecked, skipped, claims } = JSON.parse(stdout).coverage;
    return [claims, notChecked.length, skipped.length];
  };
  const count = Object.keys(unseen).length;

  const repository = repositoryWith(files);
  expect(coverage(await plan(repository, ["."]))).toEqual([2, 0, count]);
  for (const name of Object.keys(others)) repository.write({ [name]: null });
  expect(coverage(await plan(repository, ["."]))).toEqual([2, count, 0]);

  const against = ["--previous", folderWith(files), "-o", "json"];
  expect(coverage(await run(["plan", folderWith(files), ...against]))).toEqual([2, 0, 2 * count]);
  expect(coverage(await run(["plan", folderWith(deployed), ...against]))).toEqual([2, count, 0]);
});

test("a file that is renamed to .YAML is still read, and not-checked once", async () => {
  const [lower, upper] = [{ "a.yaml": claim("a") }, { "a.YAML": claim("a") }];
  const repository = repositoryWith(lower).write({ "a.yaml": null, ...upper });
  expect((await plan(repository, ["."])).lines).toEqual(["not-checked a.YAML"]);
  const coverage = async (...flags) => {
    const { stdout } = await run(["plan", folderWith(upper), "-o", "json", ...flags]);
    const { claims, notChecked, skipped } = JSON.parse(stdout).coverage;
    return [claims, notChecked.length, skipped.length];
  };
  expect(await coverage("--previous", folderWith(lower))).toEqual([1, 1, 0]);
  expect(await coverage("--previous", folderWith(upper))).toEqual([1, 0, 0]);
  expect(await coverage()).toEqual([1, 0, 0]);
});

test("a link back to its own folder is passed over", async () => {
  const repository = repositoryWith(deployed).write({ again: { link: "." } });
  expect((await plan(repository, ["."])).lines).toEqual([]);
});

test("files of one name in several folders are all read", async () => {
  const repository = repositoryWith({ "a/claim.yaml": claim("a"), "b/claim.yaml": claim("b") });
  expect((await plan(repository.write({ a: null }), ["."])).lines).toEqual([
    "data-deleted a/claim.yaml",
  ]);
});

test("a folder that becomes a link to the outside is not taken for deleted", async () => {
  const repository = repositoryWith(deployed).commit({ deploy: { link: folderWith() } });
  for (const path of [".", "deploy"])
    expect((await plan(repository, [path])).lines).toEqual(["not-checked deploy"]);
});

test("a file that is saved as UTF-16 with CRLF is the same file", async () => {
  const saved = Buffer.from(`\uFEFF${claim("data").replaceAll("\n", "\r\n")}`, "utf16le");
  expect((await plan(repositoryWith(deployed).write({ "deploy/data.yaml": saved }))).lines).toEqual(
    [],
  );
});

test("a link that leads outside is not read, and its claims are not taken for deleted", async () => {
  const link = join(folderWith({ "outside.yaml": claim("outside") }), "outside.yaml");
  const repository = repositoryWith(deployed).commit({ "deploy/data.yaml": { link } });
  const { lines, stdout } = await plan(repository);
  expect(lines).toEqual(["not-checked deploy/data.yaml"]);
  expect(stdout).not.toContain("shop/outside");
  for (const flag of ["--state", "--config", "--values"])
    expect((await plan(repository, ["deploy", flag, "deploy/data.yaml"])).stderr).toContain(
      "leads outside the repository",
    );
});

test("a broken file is an error in the change, and not-checked in the base", async () => {
  const broken = { "deploy/data.yaml": `${claim("data")}  : [` };
  expect((await plan(repositoryWith(deployed).write(broken))).stderr).toMatch(
    /deploy\/data.yaml:\d+: invalid YAML/,
  );
  expect((await plan(repositoryWith(broken).write(deployed))).lines).toEqual([
    "not-checked deploy/data.yaml",
  ]);
});

describe(".stowage.yaml", () => {
  test.each([
    ["the base's gate holds, whatever the change says", gate, "failOn: never\n", 1],
    ["the base's gate holds if the change removes the file", gate, null, 1],
    ["a waiver counts in the change that adds it", gate, gate + waiver, 0],
    ["and not in a later one", gate + waiver, `${waiver}\n${gate}`, 1],
  ])("%s", async (_, before, after, status) => {
    const repository = repositoryWith({ ...deployed, ".stowage.yaml": before });
    const result = await plan(
      repository.write({ "deploy/data.yaml": null, ".stowage.yaml": after }),
    );
    expect(result.status).toBe(status);
    expect(result.stderr.includes("counted only in the change that added it")).toBe(
      before.includes(waiver),
    );
  });
});

test.each([
  [["--state", "deploy"], "--base needs a path"],
  [["-"], "not standard input"],
  [["nowhere"], "nowhere: no such file"],
  [["deploy", "--previous", "deploy"], "cannot be used with"],
  [["deploy", "--chart", "db=deploy"], "there is no chart at deploy"],
  [["deploy", "--release-name", "db"], "no path is one"],
])("%j is bad usage", async (args, message) => {
  expect(await plan(repositoryWith(deployed), args)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test("outside a repository, --base says so, and a chart without Helm says what to install", async () => {
  const cwd = folderWith({ "Chart.yaml": "{ apiVersion: v2, name: db, version: 1.0.0 }" });
  expect((await plan({ root: cwd }, ["."])).stderr).toContain("not in a Git repository");
  expect(await run(["plan", "."], { cwd, env: { PATH: "" } })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("install Helm"),
  });
});

test("without --base, a folder of plain files is followed only where it is there to deploy others", async () => {
  const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: { name: shop, namespace: argocd }
spec:
  source: { repoURL: "https://git.example.com/ops", path: deploy }
  destination: { name: in-cluster, namespace: shop }
`;
  const files = { ...deployed, "apps/shop.yaml": application };
  const repository = repositoryWith(files);
  const claimsSeen = async (cwd) =>
    JSON.parse((await run(["plan", "apps", "--offline", "-o", "json"], { cwd })).stdout).coverage
      .claims;
  expect(await claimsSeen(repository.root)).toBe(2);
  expect(await claimsSeen(folderWith(files))).toBe(0);
  expect(await claimsSeen(repository.write({ "apps/own.yaml": claim("own") }).root)).toBe(1);
});
