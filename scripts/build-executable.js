// Builds out/stowage, or the same in a given folder: a copy of this Node with the command inside.
// Method: https://nodejs.org/api/single-executable-applications.html
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buildCommand, bundleScript, root } from "./build-command.js";
import { licenceNotices } from "./licences.js";

const out = resolve(process.argv[2] ?? join(root, "out"));
const executable = join(out, process.platform === "win32" ? "stowage.exe" : "stowage");

/** Puts the snapshot and the other chunks in the form that Node looks for, and gives that file. */
async function writeBlob(folder) {
  await bundleScript("snapshot.cjs", join(folder, "snapshot.js"));
  const chunks = fs
    .readdirSync(join(folder, "chunks"))
    .filter((name) => name.endsWith(".js") && name !== "pack.js");
  const config = {
    main: "snapshot.js",
    output: "blob",
    useSnapshot: true,
    disableExperimentalSEAWarning: true,
    assets: Object.fromEntries(chunks.map((name) => [name, `chunks/${name}`])),
  };
  fs.writeFileSync(join(folder, "sea.json"), JSON.stringify(config));
  // Nothing of this environment is to be kept in the snapshot.
  const options = { cwd: folder, env: {}, stdio: "pipe" };
  execFileSync(process.execPath, ["--experimental-sea-config", "sea.json"], options);
  return join(folder, "blob");
}

/**
 * Node refuses a user's snapshot on a processor with other features, or with a heap size in
 * NODE_OPTIONS. Bytecode depends on neither, and Node skips that check for its own snapshot. A byte
 * of the header says which of the two this is. V8 still checks each cached script by itself.
 *
 * Source: nodejs/node@004b9ea src/node_snapshotable.cc (SnapshotData::Check)
 */
function markAsNodesOwn(file) {
  const blob = fs.readFileSync(file);
  const magicAndCustomType = Buffer.from("19da430101", "hex");
  const at = blob.indexOf(magicAndCustomType);
  if (at < 0) throw new Error(`the snapshot of Node ${process.version} has an unknown header`);
  blob[at + magicAndCustomType.length - 1] = 0;
  fs.writeFileSync(file, blob);
}

/** In a process of its own, since postject prints harmless warnings about Node's sections. */
function inject(blob) {
  const postject = join(root, "node_modules/postject/dist/cli.js");
  const flags = [
    "--sentinel-fuse=NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2",
    "--macho-segment-name=NODE_SEA",
  ];
  const args = [postject, executable, "NODE_SEA_BLOB", blob, ...flags];
  execFileSync(process.execPath, args, { stdio: "pipe", encoding: "utf8" });
}

/** macOS runs no program whose signature is missing or out of date. */
function codesign(...args) {
  if (process.platform === "darwin") execFileSync("codesign", [...args, executable]);
}

if (process.config.variables.node_shared) {
  console.error(
    `error: ${process.execPath} needs shared libraries, so a copy would not run elsewhere\n  build with a Node from nodejs.org`,
  );
  process.exit(1);
}

const folder = fs.mkdtempSync(join(tmpdir(), "stowage-build-"));
process.on("exit", () => fs.rmSync(folder, { recursive: true }));
const inputs = await buildCommand(folder);
const blob = await writeBlob(folder);
markAsNodesOwn(blob);

fs.mkdirSync(out, { recursive: true });
fs.rmSync(executable, { force: true });
fs.copyFileSync(process.execPath, executable);
fs.chmodSync(executable, 0o755);
codesign("--remove-signature");
inject(blob);
codesign("--sign", "-");
fs.writeFileSync(join(out, "THIRD-PARTY-LICENSES.txt"), licenceNotices(root, inputs));
// It starts with these settings only if it would also start on another processor.
const env = { ...process.env, NODE_OPTIONS: "--max-old-space-size=999" };
console.log(`${executable} ${execFileSync(executable, ["--version"], { env }).toString().trim()}`);
