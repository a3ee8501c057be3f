// The command on a Flux repository of plain files, which needs only Git.
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { volume } from "../../src/testing/builders.ts";
import { configOf, serve } from "../cluster/server.ts";
import { repositoryWith } from "../git.ts";
import { bootstrap, data, kustomization, standard, textsOf } from "../gitops.ts";
import { folderWith, run } from "./run.ts";

const postBuild = { substituteFrom: [{ kind: "Secret", name: "elsewhere" }] };
const cluster = (name) => ({
  ...bootstrap(`clusters/${name}`),
  [`clusters/${name}/all.yaml`]: [standard, kustomization("shop", "shop", { postBuild })],
});
const fleet = textsOf({
  ...cluster("prod"),
  "shop/data.yaml": data(),
  "shop/logs.yaml": data("logs", { size: "5Gi" }),
});

async function plan({ root }, ...args) {
  const { stdout, ...rest } = await run(["plan", "--base", "main", "-o", "json", ...args], {
    cwd: root,
  });
  return { ...rest, ...JSON.parse(stdout || "{}") };
}

test("every format names the app, and the file and line", async () => {
  const repository = repositoryWith(fleet).write(
    textsOf({ "shop/logs.yaml": data("logs", { size: "2Gi" }) }),
  );
  const line = fleet["shop/logs.yaml"].split("\n").findIndex((each) => each.includes("5Gi")) + 1;
  const [app, file, folder] = ["Kustomization flux-system/shop", "shop/logs.yaml", folderWith()];
  const also = ["text", "markdown", "html", "sarif"].flatMap((format) => [
    "--also",
    `${format}=${join(folder, format)}`,
  ]);
  const { findings } = await plan(repository, ".", ...also);
  const report = (format) => readFileSync(join(folder, format), "utf8");
  expect(findings).toMatchObject([{ app, location: { file, line } }]);
  for (const format of ["text", "markdown", "html"]) {
    expect(report(format)).toContain(app);
    expect(report(format)).toContain(`${file}:${line}`);
  }
  expect(JSON.parse(report("sarif")).runs[0].results).toMatchObject([
    {
      message: { text: expect.stringContaining(app) },
      locations: [
        { physicalLocation: { artifactLocation: { uri: file }, region: { startLine: line } } },
      ],
    },
  ]);
});

test("--var gives a variable that the repository lacks", async () => {
  const repository = repositoryWith(fleet).write(
    textsOf({ "shop/logs.yaml": data("logs", { size: "${SIZE}" }) }),
  );
  const codes = async (...args) =>
    (await plan(repository, ".", ...args)).findings.map(({ code }) => code);
  expect([
    await codes(),
    await codes("--var", "SIZE=5Gi"),
    await codes("--var", "SIZE=2Gi"),
  ]).toEqual([["not-checked"], [], ["rejected"]]);
});

test("--state is of the cluster that the path picks", async () => {
  const repository = repositoryWith({ ...fleet, ...textsOf(cluster("test")) }).write({
    "shop/data.yaml": null,
  });
  const claimRef = { namespace: "shop", name: "data", uid: "1" };
  const objects = [
    data("data", { uid: "1", spec: { volumeName: "disk" } }),
    volume("disk", { driver: "disk.csi.example.com", policy: "Delete", spec: { claimRef } }),
  ].map((each) => ({ ...each, status: { phase: "Bound" } }));
  const state = ["--state", folderWith(textsOf({ "state.yaml": objects }))];
  expect(await plan(repository, ".", ...state)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("clusters/prod and clusters/test"),
  });
  const { findings } = await plan(repository, "clusters/prod", ...state);
  expect(findings).toContainEqual(
    expect.objectContaining({ code: "data-deleted", severity: "error" }),
  );
});

test("a file past the limit is not read, and its claims are not taken for deleted", async () => {
  const repository = repositoryWith(fleet);
  truncateSync(join(repository.root, "shop/data.yaml"), 33 * 2 ** 20);
  expect((await plan(repository, ".")).findings).toMatchObject([
    { code: "not-checked", message: expect.stringContaining("larger than 32 MiB") },
  ]);
});

test.each([
  ["--previous", "shop"],
  ["--values", "shop/data.yaml"],
  ["--release-name", "shop"],
])("--destination says that %s keeps it from following the deployers", async (flag, value) => {
  const args = ["plan", ".", "--destination", "clusters/prod", flag, value];
  const { status, stderr } = await run(args, { cwd: repositoryWith(fleet).root });
  expect([status, stderr]).toEqual([
    2,
    expect.stringContaining(`--destination cannot be used with ${flag}`),
  ]);
});

test("the cluster's APIs are not listed where there is no chart", async () => {
  const { server, requests } = await serve((_url, response) => {
    const version = { groupVersion: "other.example.com/v1" };
    const groups = [{ name: "other.example.com", versions: [version], preferredVersion: version }];
    const body = { gitVersion: "v1.34.0", groups, resources: [], items: [], metadata: {} };
    response.end(JSON.stringify(body));
  });
  const kubeconfig = join(folderWith({ config: configOf({ server }) }), "config");
  const { clusters } = await plan(
    repositoryWith(fleet),
    ".",
    "--cluster",
    "--kubeconfig",
    kubeconfig,
  );
  expect(clusters).toMatchObject([{ name: "clusters/prod" }]);
  expect(requests.map(({ url }) => url)).not.toContain("/apis/other.example.com/v1");
});
