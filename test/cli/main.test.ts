import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { configOf, reply, serve } from "../cluster/server.ts";
import { command, folderWith, run, runProgram } from "./run.ts";

const claim = (name: string) => `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ${name}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: gone}
---
`;
const manyClaims = Array.from({ length: 1000 }, (_, at) => claim(`data-${at}`)).join("");

/** Runs a line of bash in which `stowage` is the built command. */
function shell(line: string, stdin?: string) {
  const script = `stowage() { "$NODE" "$COMMAND" "$@"; }; set -o pipefail; ${line}`;
  return runProgram("bash", ["-c", script], {
    stdin,
    env: { NODE: process.execPath, COMMAND: command },
  });
}

describe("usage", () => {
  test("prints its version", async () => {
    expect(await run(["--version"])).toEqual({
      status: 0,
      stdout: `${manifest.version}\n`,
      stderr: "",
    });
  });

  test.each([
    [[], "Usage: stowage"],
    [["plan", "-R"], "--help lists the flags"],
    [["plam"], "Did you mean plan?"],
    [["plan", "--\u001b[2J"], "unknown option '--\\u001b[2J'"],
    [["plan", "a\u001b[2J\nb"], "error: a\\u001b[2J\\u000ab: no such file or directory\n"],
  ])("%j exits with 2", async (args, message) => {
    const { status, stdout, stderr } = await run(args);
    expect([status, stdout]).toEqual([2, ""]);
    expect(stderr).toContain(message);
  });

  test("takes a short flag's value after =, as kubectl does", async () => {
    const { stdout } = await shell("stowage plan -f=- -n=shop -o=json", claim("data"));
    expect(JSON.parse(stdout).changes[0].object).toBe("persistentvolumeclaim/shop/data");
  });

  test("as a kubectl plugin, it goes by that name", async () => {
    const plugin = join(folderWith(), "kubectl-stowage");
    symlinkSync(command, plugin);
    const { stdout } = await runProgram(process.execPath, [plugin, "plan", "--help"]);
    expect(stdout).toContain("Usage: kubectl stowage plan");
  });
});

test("Node takes the bytecode that the build left for a plan", async () => {
  const probe = `process.on("exit", () => console.error(require(process.argv[1]).pack.cachedDataRejected));`;
  const args = ["--require", join(folderWith({ "probe.cjs": probe }), "probe.cjs"), command, "-V"];
  const { stderr } = await runProgram(process.execPath, args, { env: { NODE_OPTIONS: undefined } });
  expect(stderr).toBe("false\n");
});

describe("pipes", () => {
  const plan = "stowage plan - --whole-cluster -o json --objects";

  test.each([
    ["plugins --kubernetes-version 1.23 --feature-gates CSIMigration=false", 0],
    ["plan nothing.yaml", 2],
    ["plan -R", 2],
  ])("%s keeps its status when nobody reads standard error", async (line, status) => {
    expect((await shell(`stowage ${line} >/dev/null`)).stderr).not.toBe("");
    const closed = await shell(`{ sleep 0.2; stowage ${line} 2>&1 >/dev/null; } | true`);
    expect(closed.status).toBe(status);
  });

  test("a slow reader gets all of a large report", async () => {
    const { status, stdout } = await shell(
      `${plan} | { read -rn1 first; sleep 0.3; echo "$first"; cat; }`,
      manyClaims,
    );
    expect([status, JSON.parse(stdout).objects.length]).toEqual([1, 1000]);
  });

  test.each([
    ["error", 1],
    ["never", 0],
  ])("a reader that stops early leaves the status of --fail-on %s", async (level, status) => {
    expect(await shell(`${plan} --fail-on ${level} | head -c 1`, manyClaims)).toEqual({
      status,
      stdout: "{",
      stderr: "",
    });
  });

  test("output that cannot be written is a failure", async () => {
    const { status, stderr } = await shell("stowage --version 1</dev/null");
    expect(status).toBe(2);
    expect(stderr).toMatch(/^error: cannot write the output: .*\n$/);
  });

  test("a pipe that does not block gets all of a large report", async () => {
    const fifo = join(folderWith(), "fifo");
    // dd leaves the flag on the pipe that it shares with the command.
    const { status, stdout } = await shell(
      `mkfifo ${fifo}; { exec <${fifo}; read -rn1 first; sleep 0.3; echo "$first"; cat; } &
      { dd oflag=nonblock count=0 status=none; ${plan} --fail-on never; } >${fifo}`,
      manyClaims,
    );
    expect([status, JSON.parse(stdout).objects.length]).toEqual([0, 1000]);
  });

  /** Runs the line with room for ten more bytes in the file `$out`. */
  function nearlyFull(line: string) {
    const out = join(folderWith({ out: "x".repeat(1014) }), "out");
    return shell(`out=${out}; ulimit -f 1; stowage ${line}`, claim("data"));
  }

  test.each([
    ...["text", "json", "markdown", "sarif", "html"].map((format) => `plan - -o ${format}`),
    "plan - -o json --objects",
    "explain pvc/data -",
    "translate -",
    "plugins",
    "test-driver --list",
    "completion bash",
    "down --state-dir $out.none",
    "--help",
  ])("%s fails if only a part of its output fits", async (line) => {
    const { status, stderr } = await nearlyFull(`${line} >>$out`);
    expect([status, stderr.match(/^error: .*/gm)]).toEqual([
      2,
      ["error: cannot write the output: EFBIG: file too large, write"],
    ]);
  });

  test.each(["dump", "migrate plan -o json"])("%s says so once", async (line) => {
    const { server } = await serve(({ pathname }, response) =>
      reply(response, 200, pathname === "/version" ? { gitVersion: "v1.34.0" } : { items: [] }),
    );
    const config = join(folderWith({ config: configOf({ server }) }), "config");
    const { status, stderr } = await nearlyFull(`${line} --kubeconfig ${config} >>$out`);
    expect([status, stderr.match(/^error: cannot write/gm)?.length]).toEqual([2, 1]);
  });

  test("notes that do not fit on standard error are a failure too", async () => {
    expect(await nearlyFull("translate - 2>>$out")).toMatchObject({
      status: 2,
      stdout: claim("data"),
    });
  });

  test("a process substitution is read like a file", async () => {
    const { stdout } = await shell(
      "stowage plan <(cat) --whole-cluster -o json",
      `\n\n${claim("a")}`,
    );
    expect(JSON.parse(stdout).findings[0].object).toBe("persistentvolumeclaim/default/a");
  });

  test("standard input cannot be two inputs", async () => {
    const { status, stderr } = await run(["plan", "-", "--state", "-"], { stdin: claim("a") });
    expect(status).toBe(2);
    expect(stderr).toMatch(/standard input/i);
  });

  test.each([
    ["translate", "kustomization.yaml", "kubectl kustomize"],
    ["translate", "Chart.yaml", "helm template RELEASE"],
  ])("%s suggests a pipe into itself for a folder with %s", async (name, file, builder) => {
    const folder = folderWith({ [file]: "{}" });
    const { status, stderr } = await run([name, folder]);
    expect([status, stderr.split("\n")[1]]).toEqual([
      2,
      `  ${builder} ${folder} | stowage ${name} -`,
    ]);
  });

  test.each([
    [["translate"], "translate"],
    [["up", "--state-dir", "state"], "up --state-dir DIR"],
  ])("%j suggests curl for a URL", async (args, suggested) => {
    const url = "https://example.com/a.yaml";
    const { status, stderr } = await run([...args, url]);
    expect([status, stderr.split("\n")[1]]).toEqual([
      2,
      `  curl -fsSL ${url} | stowage ${suggested} -`,
    ]);
  });

  test("an endless input is refused within a small heap", async () => {
    const env = "export NODE_OPTIONS=--max-old-space-size=512";
    const { stderr } = await shell(`${env}; yes | stowage plan -`);
    expect(stderr).toContain("error: <stdin>: larger than 500 MiB");
  });
});

describe("a bug", () => {
  /** Runs the command on a standard output that throws, at once or later. */
  function runBroken(write: string, env = {}) {
    const breaker = join(
      folderWith({ "break.cjs": `process.stdout.write = () => { ${write} };` }),
      "break.cjs",
    );
    return runProgram(process.execPath, ["--require", breaker, command, "--version"], {
      env: { STOWAGE_DEBUG: "", ...env },
    });
  }

  test.each([
    "throw new TypeError('oops\\nmore')",
    "setTimeout(() => { throw new TypeError('oops') })",
    "Promise.reject(new TypeError('oops'))",
  ])("is one line and status 2: %s", async (write) => {
    expect(await runBroken(write)).toEqual({
      status: 2,
      stdout: "",
      stderr:
        "error: this is a bug in Stowage (TypeError: oops); set STOWAGE_DEBUG=1 for details to report\n",
    });
  });

  test("has its stack under STOWAGE_DEBUG", async () => {
    const { status, stderr } = await runBroken("throw new TypeError('oops')", {
      STOWAGE_DEBUG: "1",
    });
    expect(status).toBe(2);
    expect(stderr).toMatch(/^TypeError: oops\n +at /);
  });
});
