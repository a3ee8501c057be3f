// The GitHub action and the GitLab recipe, run as their runners would, against a stand-in server.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { codeHost, TOKEN } from "../code-host.ts";
import { repositoryWith } from "../git.ts";
import { command, folderWith, root, run, runProgram } from "./run.ts";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const action: any = load(read(root, "action.yml"));
const MARKER = "<!-- stowage: plan -->\n";

function claim(name: string, size = "1Gi") {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: size } } };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name },
    spec,
  });
}

/** Its change deletes a claim. */
function pullRequest() {
  const repository = repositoryWith({ "a.json": claim("stays"), "b.json": claim("uploads") });
  repository.git("update-ref", "refs/remotes/origin/main", "main");
  return repository.commit({ "b.json": null });
}

/** Has `stowage` and GitHub's files. */
function jobFolder(event: object = { pull_request: { number: 5 } }) {
  const stowage = `#!/bin/sh\nexec "${process.execPath}" "${command}" "$@"\n`;
  const folder = folderWith({ stowage, event: JSON.stringify(event), output: "", summary: "" });
  chmodSync(join(folder, "stowage"), 0o755);
  return folder;
}

function gitHubEnv(server: string, folder: string) {
  return {
    GITHUB_API_URL: server,
    GITHUB_REPOSITORY: "shop/config",
    GITHUB_EVENT_PATH: join(folder, "event"),
  };
}

/** Runs the action's first step, with the variables that it makes of its inputs. */
async function runAction(cwd: string, server: string, given = {}, more = {}) {
  const folder = jobFolder();
  const inputs = {
    token: TOKEN,
    "fail-on": "error,data",
    executable: `${folder}/stowage`,
    ...given,
  };
  const [step] = action.runs.steps;
  const variables = Object.entries<string>(step.env).map(([name, expression]) => {
    const [, input] = /inputs\.([\w-]+)/.exec(expression);
    return [name, inputs[input] ?? action.inputs[input].default];
  });
  const env = {
    ...Object.fromEntries(variables),
    ...gitHubEnv(server, folder),
    GITHUB_ACTION_PATH: root,
    GITHUB_EVENT_NAME: "pull_request",
    GITHUB_BASE_REF: "main",
    GITHUB_OUTPUT: join(folder, "output"),
    GITHUB_STEP_SUMMARY: join(folder, "summary"),
    RUNNER_TEMP: folder,
    ...more,
  };
  const result = await runProgram(step.shell, ["-eo", "pipefail", "-c", step.run], { cwd, env });
  const lines = read(folder, "output").split("\n").filter(Boolean);
  const outputs = Object.fromEntries(lines.map((line) => line.split("=")));
  return { ...result, outputs, summary: read(folder, "summary") };
}

/** The part of a log in which the runner obeys commands. */
const obeyed = (log: string) =>
  log.replace(/^::stop-commands::(\w{32})\n.*?^::\1::$/gms, "").trim();

describe("the action", () => {
  test("keeps one comment true through a loss, a broken file and a fix", async () => {
    const earlier = [`${MARKER}No problems found`, ...Array(150).fill("Looks good")];
    const host = await codeHost("github", earlier);
    const repository = pullRequest();
    const first = await runAction(repository.root, host.server);
    expect([first.status, first.outputs["exit-code"]]).toEqual([1, "1"]);
    expect(first.summary).toMatch(/Data at risk.*default\/uploads/s);
    expect(host.own()).toEqual([MARKER + first.summary]);
    const [result] = JSON.parse(read(first.outputs["sarif-file"])).runs[0].results;
    expect(result.locations[0].physicalLocation.artifactLocation.uri).toBe("b.json");
    expect(Object.keys(first.outputs).sort()).toEqual(Object.keys(action.outputs).sort());

    const broken = await runAction(repository.root, host.server, { path: "gone" });
    expect([broken.status, broken.outputs["sarif-file"]]).toEqual([2, undefined]);
    expect(host.own()).toEqual([expect.stringContaining("The check could not run")]);

    repository.commit({ "b.json": claim("uploads") });
    expect((await runAction(repository.root, host.server)).status).toBe(0);
    expect(host.own()).toEqual([expect.stringContaining("No problems found")]);
    expect(host.others()).toEqual(earlier);
  });

  test("a fork's text reaches no shell and no workflow command, and its token fails nothing", async () => {
    const host = await codeHost("github");
    host.state.status = 403;
    const text = "$(touch ran) `touch ran` ##[error]x\n::error::x";
    const repository = pullRequest().commit({ [`${text}.json`]: claim("new", text) });
    repository.git("update-ref", "refs/remotes/origin/$(>ran)", "main");
    const { status, stdout, stderr, summary } = await runAction(
      repository.root,
      host.server,
      {},
      { GITHUB_BASE_REF: "$(>ran)" },
    );
    expect([status, obeyed(stdout), stderr]).toEqual([1, "", ""]);
    expect(stdout).toMatch(/##\[error]x.*no comment was posted.*pull-requests: write/s);
    expect(stdout + summary).not.toContain(TOKEN);
    expect(existsSync(join(repository.root, "ran"))).toBe(false);
  });

  test.each([
    [{ GITHUB_EVENT_NAME: "pull_request_target" }, "not on pull_request_target"],
    [{ GITHUB_EVENT_NAME: "push", GITHUB_BASE_REF: "" }, "needs the input base"],
  ])("refuses %o", async (env, message) => {
    const { status, stdout } = await runAction(folderWith(), "", {}, env);
    expect([status, stdout]).toEqual([2, expect.stringContaining(message)]);
  });

  test("no script has an expression in it", () => {
    expect(action.runs.steps.filter((step) => step.run?.includes("${{"))).toEqual([]);
  });
});

test("the guide's recipe for GitLab keeps one note, and fails the job", async () => {
  const [, recipe] = /```yaml\n(# \.gitlab-ci\.yml.*?)```/s.exec(read(root, "docs/guides/ci.md"));
  const job = (load(recipe) as any).storage;
  const host = await codeHost("gitlab", [`${MARKER}No problems found`]);
  const repository = pullRequest();
  const env = {
    PATH: `${jobFolder()}:${process.env.PATH}`,
    GITHUB_EVENT_PATH: undefined,
    GITLAB_TOKEN: TOKEN,
    CI_API_V4_URL: host.server,
    CI_MERGE_REQUEST_PROJECT_ID: "9",
    CI_MERGE_REQUEST_IID: "5",
    CI_MERGE_REQUEST_DIFF_BASE_SHA: repository.git("rev-parse", "main"),
  };
  const sh = async (lines: string[]) =>
    (await runProgram("sh", ["-ec", lines.join("\n")], { cwd: repository.root, env })).status;
  const pipeline = async () => [await sh(job.script), await sh(job.after_script)];
  expect(await pipeline()).toEqual([1, 0]);
  expect(host.own()).toEqual([expect.stringContaining("default/uploads")]);
  expect(job.artifacts.paths.filter((path) => !existsSync(join(repository.root, path)))).toEqual(
    [],
  );
  for (let count = 0; count < 150; count++) host.add({ isHidden: true });
  repository.git("clean", "--force");
  repository.commit({ "b.json": claim("uploads") });
  expect(await pipeline()).toEqual([0, 0]);
  expect(host.own()).toEqual([expect.stringContaining("No problems found")]);
});

describe("stowage comment", () => {
  const comment = (server: string, stdin: string, args: string[] = [], event?: object) =>
    run(["comment", "-", ...args], {
      stdin,
      env: { ...gitHubEnv(server, jobFolder(event)), GITHUB_TOKEN: TOKEN },
    });

  test("cuts what is too long, writes nothing twice, and keeps checks apart", async () => {
    const host = await codeHost("github");
    const long = "A line\n".repeat(10_000);
    await comment(host.server, long);
    expect((await comment(host.server, long)).stdout).toBe("The comment is up to date.\n");
    await comment(host.server, "Other", ["--id", "staging"]);
    expect([host.state.writes, host.own()]).toEqual([
      2,
      [expect.stringMatching(/A line\n\n_The rest/), "<!-- stowage: staging -->\nOther"],
    ]);
  });

  test("a failing server is an error, and a push is not", async () => {
    const host = await codeHost("github");
    host.state.status = 500;
    const { status, stderr } = await comment(host.server, "Text");
    expect([status, stderr]).toEqual([2, expect.stringContaining("got status 500")]);
    expect((await comment(host.server, "Text", [], {})).status).toBe(0);
  });
});
