#!/usr/bin/env node
// Becomes dist/stowage.js. Loading and compiling would be most of the time of a small plan, so the
// build packs the chunks that a plan uses into one script, and leaves V8's bytecode beside it.
// Another version of Node compiles as usual.
const { closeSync, existsSync, openSync, readSync } = require("node:fs");
const { Script } = require("node:vm");
const { cacheNameOf, chunkLoader, MAX_CHUNK_BYTES, packName } = require("./chunk-loader.cjs");

const folder = `${__dirname}/chunks`;
const memory = Buffer.allocUnsafeSlow(MAX_CHUNK_BYTES);

/** Valid until the next call. Touching fresh memory for each file would cost more than reading it. */
function read(file) {
  const fd = openSync(file);
  let size = 0;
  for (let got = 1; got > 0; size += got) got = readSync(fd, memory.subarray(size));
  closeSync(fd);
  return memory.subarray(0, size);
}

function scriptOf(name) {
  const [filename, cache] = [`${folder}/${name}`, `${folder}/${cacheNameOf(name)}`];
  const code = read(filename).toString();
  return new Script(code, { filename, cachedData: existsSync(cache) ? read(cache) : undefined });
}

const pack = scriptOf(packName());

// For scripts/warm-up.cjs.
module.exports = { pack, cache: `${folder}/${cacheNameOf("pack.js")}` };
chunkLoader(pack, scriptOf)("./main.js").main();
