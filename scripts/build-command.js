// Builds the command: its chunks, their launcher, and bytecode for a plan.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { build, transform } from "esbuild";
import { asScript } from "./as-script.js";
import { chunksFor, pack } from "./pack.js";
import { shopPlan } from "./shop-plan.js";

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

/** commander loads this slow module at the start, for a feature that Stowage does not use. */
const withoutSubprocesses = {
  name: "without-subprocesses",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ importer, path }) =>
      /node_modules.commander/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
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

/** Runs a typical plan for its bytecode. Whether the plan is right is for the tests to say. */
function warmUp(command, plan) {
  const args = ["--require", "./scripts/warm-up.cjs", command, ...plan];
  // V8 takes bytecode only from a run with the same flags, so NODE_OPTIONS is left out.
  spawnSync(process.execPath, args, { cwd: root, env: {}, stdio: "ignore" });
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

/** Gives the files that went in. */
export async function buildCommand(folder) {
  const outdir = join(folder, "chunks");
  const entryPoints = ["src/commands/main.ts"];
  const { metafile, outputFiles } = await build({
    ...bundling,
    entryPoints,
    outdir,
    plugins: [withSourceFiles, withoutSubprocesses],
    write: false,
  });
  const chunks = new Map(outputFiles.map(({ path, text }) => [`./${basename(path)}`, text]));
  const packed = chunksFor(planEntries, metafile);
  const files = [...chunks].filter(([name]) => !packed.has(name));
  files.push(["pack.js", await pack(packed, chunks)]);
  const scripts = await Promise.all(files.map(([, text]) => asScript(text)));
  rmSync(outdir, { recursive: true, force: true });
  mkdirSync(outdir, { recursive: true });
  for (const [at, [name]] of files.entries()) writeFileSync(join(outdir, name), scripts[at]);
  markAs("commonjs", folder);
  const command = join(folder, "stowage.js");
  await bundleScript("launcher.cjs", command);
  for (const plan of [shopPlan, [...shopPlan, "-o", "json"], ["plan", "examples/shop/deployed"]]) {
    warmUp(command, plan);
  }
  const rendering = [...chunksFor(renderingEntries, metafile).keys()].filter(
    (name) => !packed.has(name),
  );
  const compile = [join(root, "scripts/compile.cjs"), ...rendering];
  spawnSync(process.execPath, compile, { cwd: outdir, env: {}, stdio: "inherit" });
  return Object.keys(metafile.inputs);
}
