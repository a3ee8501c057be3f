import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { command, folderWith, run, runProgram } from "./run.ts";

const volume = (name, source) => `apiVersion: v1
kind: PersistentVolume
metadata:
  name: ${name} # größte
spec:
  ${source}
`;
const inTree = volume("px", "portworxVolume: {volumeID: a1}");
const converted = volume("px", "csi: {driver: pxd.portworx.com, volumeHandle: a1}");
const gce = volume("pd", "gcePersistentDisk: {pdName: db}");

test("prints standard input, converted, and says so on standard error", async () => {
  const result = await run(["translate"], { stdin: inTree });
  expect(result).toMatchObject({ status: 0, stdout: converted });
  expect(result.stderr).toContain("<stdin>:1: volume px: converted to pxd.portworx.com");
  expect(await run(["translate", "--to", "in-tree", "-"], { stdin: converted })).toMatchObject({
    status: 0,
    stdout: inTree,
  });
});

test("converts what it can, and exits 1 with what the rest needs", async () => {
  const result = await run(["translate"], { stdin: `${inTree}---\n${gce}` });
  expect(result).toMatchObject({ status: 1, stdout: `${converted}---\n${gce}` });
  expect(result.stderr).toContain("needs: --set gce-project=PROJECT --set pd:zone=ZONE");
});

test("takes facts from --state and --set", async () => {
  const node = {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: "n" },
    spec: { providerID: "gce://acme/z/n" },
  };
  const cwd = folderWith({ "state.json": JSON.stringify(node), "pd.yaml": gce });
  const { status, stdout } = await run(
    ["translate", "pd.yaml", "--state", "state.json", "--set", "pd:zone=us-east1-b"],
    { cwd },
  );
  expect(status).toBe(0);
  expect(stdout).toContain("projects/acme/zones/us-east1-b/disks/db");
});

test("warns of a fact for a name that nothing has", async () => {
  const facts = ["gce-project=acme", "zone=us-east1-b", "pd:size=1Gi", "pdd:zone=us-east1-c"];
  const { stderr } = await run(["translate", ...facts.flatMap((fact) => ["--set", fact])], {
    stdin: gce,
  });
  expect(stderr.match(/^warning.*/gm)).toEqual([
    'warning: --set names "pdd", which is not among those to convert; did you mean pd?',
  ]);
});

test("--write keeps encodings, modes and links, and a second run writes nothing", async () => {
  const encodings = {
    "crlf.yaml": (text) => Buffer.from(text.replaceAll("\n", "\r\n")),
    "cr.yaml": (text) => Buffer.from(text.replaceAll("\n", "\r")),
    "bom.yaml": (text) => Buffer.from(`\uFEFF${text}`),
    "utf16le.yaml": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
    "utf16be.yaml": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  };
  const files = Object.fromEntries(
    Object.entries(encodings).map(([name, encode]) => [name, encode(inTree)]),
  );
  const folder = folderWith({ ...files, "values.yaml": "replicas: 1\n" });
  const path = (name) => join(folder, name);
  chmodSync(path("bom.yaml"), 0o640);
  symlinkSync("crlf.yaml", path("a-link.yaml"));
  const inodes = () => readdirSync(folder).map((name) => lstatSync(path(name)).ino);

  expect(await run(["translate", "--write", folder])).toMatchObject({ status: 0, stdout: "" });
  for (const [name, encode] of Object.entries(encodings))
    expect(readFileSync(path(name))).toEqual(encode(converted));
  expect(statSync(path("bom.yaml")).mode & 0o777).toBe(0o640);
  expect(lstatSync(path("a-link.yaml")).isSymbolicLink()).toBe(true);

  const written = inodes();
  expect(written).toHaveLength(7);
  expect((await run(["translate", "--write", folder])).stderr).toBe(
    "0 converted, 0 refused, 0 files written.\n",
  );
  expect(inodes()).toEqual(written);
});

test.each([
  ["a broken file", "a: [\nkind: x\n", /z.yaml:\d+: invalid YAML/],
  [
    "a file whose bytes it could not keep",
    Buffer.from(inTree, "latin1"),
    /z.yaml: it is not valid UTF-8/,
  ],
])("--write changes no file if there is %s", async (_name, content, message) => {
  const folder = folderWith({ "a.yaml": inTree, "z.yaml": content });
  expect(await run(["translate", "--write", folder])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
  expect(readFileSync(join(folder, "a.yaml"), "utf8")).toBe(inTree);
});

test("--write leaves a file whole when there is no room for the new one", async () => {
  const long = `${inTree}# ${"x".repeat(4096)}\n`;
  const cwd = folderWith({ "a.yaml": long });
  const limited = ["-c", 'ulimit -f 1; exec "$@"', "sh", process.execPath, command];
  const result = await runProgram("sh", [...limited, "translate", "--write", "a.yaml"], { cwd });
  expect(result).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("a.yaml: file too large"),
  });
  expect(readdirSync(cwd)).toEqual(["a.yaml"]);
  expect(readFileSync(join(cwd, "a.yaml"), "utf8")).toBe(long);
});

test("--write names the user's file when it cannot make a copy beside it", async () => {
  const cwd = folderWith({});
  // A path has room for 4095 bytes: enough for this file, and too few for the copy's longer name.
  const room = 4080 - cwd.length;
  const folder = join(cwd, `${"d".repeat(99)}/`.repeat(50).slice(0, room));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "a.yaml"), inTree);
  expect(await run(["translate", "--write", "a.yaml"], { cwd: folder })).toMatchObject({
    status: 2,
    stderr: "error: a.yaml: name too long\n",
  });
});

test("prints several files as one stream", async () => {
  const cwd = folderWith({ "a.yaml": inTree.trimEnd(), "b.yaml": inTree });
  const { stdout } = await run(["translate", "a.yaml", "-f", "b.yaml"], { cwd });
  expect(stdout).toBe(`# Source: a.yaml\n${converted}---\n# Source: b.yaml\n${converted}`);
});

test.each([
  [["--write"], inTree, /--write needs files/],
  [["--set", "project=a"], inTree, /did you mean gce-project/],
  [["missing.yaml"], "", /missing.yaml: no such file/],
  [[], "", /no documents/],
])("refuses %j", async (args, stdin, message) => {
  expect(await run(["translate", ...args], { stdin })).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test.each([
  ["YAML", (list) => `# a comment\n${dump(list, { noRefs: true })}`],
  ["JSON", (list) => JSON.stringify(list, null, 4)],
])("a List in %s needs far less memory than its syntax tree would", async (_format, write) => {
  const labels = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`k${at}`, "v"]));
  const listOf = (spec) => ({
    apiVersion: "v1",
    kind: "List",
    items: Array.from({ length: 1000 }, (_, at) => ({
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: `px-${at}`, labels },
      spec: at % 10 === 0 ? spec(`id-${at}`) : { nfs: { server: "a", path: "/" } },
    })),
  });
  const result = await runProgram(
    process.execPath,
    ["--max-old-space-size=64", command, "translate"],
    { stdin: write(listOf((volumeID) => ({ portworxVolume: { volumeID } }))) },
  );
  expect(result.status).toBe(0);
  expect(result.stdout).toBe(
    write(listOf((volumeHandle) => ({ csi: { driver: "pxd.portworx.com", volumeHandle } }))),
  );
});
