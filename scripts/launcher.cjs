#!/usr/bin/env node
// Becomes dist/stowage.js. Loading and compiling would be most of the time of a small plan, so the
// build packs the chunks that a plan uses into one script, and leaves V8's bytecode beside it.
// Another version of Node compiles as usual.
const { existsSync, readFileSync } = require("node:fs");
const { Script } = require("node:vm");

const folder = `${__dirname}/chunks`;
const cache = `${folder}/pack.${process.version}-${process.arch}.v8`;

function scriptIn(filename, cachedData) {
  return new Script(readFileSync(filename).toString(), { filename, cachedData });
}

const pack = scriptIn(`${folder}/pack.js`, existsSync(cache) ? readFileSync(cache) : undefined);
const packed = pack.runInThisContext();
const loaded = new Map();

function load(name) {
  if (!name.startsWith("./")) return require(name);
  if (!loaded.has(name)) {
    const chunk = { exports: {} };
    (packed[name] ?? scriptIn(`${folder}/${name.slice(2)}`).runInThisContext())(chunk, load);
    loaded.set(name, chunk.exports);
  }
  return loaded.get(name);
}

// For scripts/warm-up.cjs.
module.exports = { pack, cache };
load("./main.js");
