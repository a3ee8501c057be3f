#!/usr/bin/env node
// Becomes dist/stowage.js. Loading and compiling would be most of the time of a small plan, so the
// build packs the chunks that a plan uses into one script, and leaves V8's bytecode beside it.
// Another version of Node compiles as usual.
const { existsSync, readFileSync } = require("node:fs");
const { Script } = require("node:vm");
const { cacheNameOf, chunkLoader } = require("./chunk-loader.cjs");

const folder = `${__dirname}/chunks`;

function scriptOf(name) {
  const [filename, cache] = [`${folder}/${name}`, `${folder}/${cacheNameOf(name)}`];
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  return new Script(readFileSync(filename).toString(), { filename, cachedData });
}

const pack = scriptOf("pack.js");

// For scripts/warm-up.cjs.
module.exports = { pack, cache: `${folder}/${cacheNameOf("pack.js")}` };
chunkLoader(pack, scriptOf)("./main.js").main();
