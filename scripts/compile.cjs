// node compile.cjs CHUNK…: saves the bytecode of every function in chunks that the build cannot run,
// since they need Git, Helm and kustomize.
const { readFileSync, writeFileSync } = require("node:fs");
const { setFlagsFromString } = require("node:v8");
const { Script } = require("node:vm");
const { cacheNameOf } = require("./chunk-loader.cjs");

for (const filename of process.argv.slice(2)) {
  setFlagsFromString("--no-lazy");
  const script = new Script(readFileSync(filename, "utf8"), { filename });
  // V8 takes bytecode only if it was saved under the flags of the run that reads it.
  setFlagsFromString("--lazy");
  writeFileSync(cacheNameOf(filename), script.createCachedData());
}
