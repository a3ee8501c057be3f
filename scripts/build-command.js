// Builds the command: its chunks, their launcher, and bytecode for a plan.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { build, transform } from "esbuild";
import { asScript } from "./as-script.js";
import { DEBUG_PACK, MAX_CHUNK_BYTES } from "./chunk-loader.cjs";
import { SET_UP, SET_UP_ALL, statementsOf, withLazyGroups } from "./lazy.js";
import { chunksFor, pack } from "./pack.js";
import { functionsCalledBy, saveBytecode } from "./typical-plans.js";

export const root = resolve(import.meta.dirname, "..");

/** Lazy imports become chunks of their own. */
export const bundling = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  metafile: true,
};

/** What libraries load at the start for features that Stowage does not use, by the library's folder. */
const unusedImports = {
  commander: /^node:child_process$/,
  "@exodus": /single-byte\.encodings\.js$/,
};

const withoutUnusedImports = {
  name: "without-unused-imports",
  setup(bundler) {
    for (const [library, filter] of Object.entries(unusedImports)) {
      bundler.onResolve({ filter }, ({ importer, path }) =>
        importer.includes(join("node_modules", library))
          ? { path, namespace: "unused" }
          : undefined,
      );
    }
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "" }));
  },
};

/** Runs the modules that read the source folder, and puts their values in their place. */
const withSourceFiles = {
  name: "with-source-files",
  setup(bundler) {
    bundler.onLoad({ filter: /(finding-files|source-digest)\.ts$/ }, async ({ path }) => {
      const define = { "import.meta.dirname": JSON.stringify(dirname(path)) };
      const { code } = await transform(readFileSync(path, "utf8"), { loader: "ts", define });
      const module = await import(`data:text/javascript,${encodeURIComponent(code)}`);
      return { contents: `export default ${JSON.stringify(module.default)};` };
    });
  },
};

export function markAs(type, folder) {
  writeFileSync(join(folder, "package.json"), `{ "type": "${type}" }\n`);
}

/** What a plan of files loads, with the report as text or JSON. */
const planEntries = [
  "src/commands/main.ts",
  "src/commands/plan/command.ts",
  "src/report/text.ts",
  "src/report/json.ts",
];

/** What a plan of a repository, a chart or a kustomization loads besides. */
const renderingEntries = ["src/commands/plan/rendering/plan.ts"];

/** Makes one file of a script in this folder and what it requires. */
export async function bundleScript(name, outfile) {
  const entryPoints = [`scripts/${name}`];
  await build({ ...bundling, splitting: false, format: "cjs", entryPoints, outfile });
}

/** Writes the pack in the form that starts fastest. It runs `command` on two drafts to find that. */
async function writePack(whole, command, write) {
  await write(DEBUG_PACK, whole);
  const statements = statementsOf(whole);

  // With each declaration in a group of its own, a run shows which of them it reads.
  await write("pack.js", await withLazyGroups(statements, ({ name }) => name));
  const called = functionsCalledBy(command);
  const groupOf = ({ name, module }) => (called.has(SET_UP + name) ? undefined : module);
  const lazy = await withLazyGroups(statements, groupOf);

  // A group that cannot be set up stops the build, and not the rare plan that needs it.
  await write("pack.js", lazy + SET_UP_ALL);
  execFileSync(process.execPath, [command, "--version"], { env: {} });

  await write("pack.js", lazy, { minify: true });
}

/** Gives the files that went in. */
export async function buildCommand(folder) {
  const outdir = join(folder, "chunks");
  const entryPoints = ["src/commands/main.ts"];
  const { metafile, outputFiles } = await build({
    ...bundling,
    entryPoints,
    outdir,
    plugins: [withSourceFiles, withoutUnusedImports],
    write: false,
  });
  const chunks = new Map(outputFiles.map(({ path, text }) => [`./${basename(path)}`, text]));
  const packed = chunksFor(planEntries, metafile);
  rmSync(outdir, { recursive: true, force: true });
  mkdirSync(outdir, { recursive: true });
  const write = async (name, text, options) =>
    writeFileSync(join(outdir, name), await asScript(text, options));
  await Promise.all(
    [...chunks].filter(([name]) => !packed.has(name)).map((chunk) => write(...chunk)),
  );
  markAs("commonjs", folder);
  const command = join(folder, "stowage.js");
  await bundleScript("launcher.cjs", command);

  await writePack(await pack(packed, chunks), command, write);
  saveBytecode(command);

  const rendering = [...chunksFor(renderingEntries, metafile).keys()].filter(
    (name) => !packed.has(name),
  );
  const compile = [join(root, "scripts/compile.cjs"), ...rendering];
  spawnSync(process.execPath, compile, { cwd: outdir, env: {}, stdio: "inherit" });
  for (const name of readdirSync(outdir)) {
    if (statSync(join(outdir, name)).size > MAX_CHUNK_BYTES)
      throw new Error(`${name} is larger than the launcher reads: raise MAX_CHUNK_BYTES`);
  }
  return Object.keys(metafile.inputs);
}
