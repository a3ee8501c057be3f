// Runs once, in the built command's folder, when the executable is built. V8 then saves the heap, so
// the executable starts with all that a plan uses loaded and compiled. Other chunks are its assets.
const { readFileSync } = require("node:fs");
const { startupSnapshot } = require("node:v8");
const { Script } = require("node:vm");
const { cacheNameOf, chunkLoader, DEBUG_PACK, packName } = require("./chunk-loader.cjs");

/** A snapshot cannot hold ICU's converters, and @exodus/bytes makes some as it loads. */
function withLazyDecoders(work) {
  const { TextDecoder } = globalThis;
  globalThis.TextDecoder = function (...settings) {
    let decoder;
    this.decode = (...args) => (decoder ??= new TextDecoder(...settings)).decode(...args);
  };
  const result = work();
  globalThis.TextDecoder = TextDecoder;
  return result;
}

function scriptOf(filename) {
  const { getAsset } = process.getBuiltinModule("node:sea");
  return new Script(getAsset(filename, "utf8"), { filename });
}

/** Node compiles each of its own functions at the first call. A plan calls these. */
function callNodesFunctions(load) {
  const [fs, path, { Writable }] = ["node:fs", "node:path", "node:stream"].map(load);
  const file = path.join(path.dirname(path.resolve("blob")), "scratch");
  fs.writeFileSync(file, load("node:crypto").hash("sha256", path.basename(file)));
  fs.statSync(path.relative(".", fs.realpathSync(file))).isDirectory();
  fs.existsSync(file);
  fs.readdirSync(".", { withFileTypes: true });
  load("node:util").isDeepStrictEqual({ list: [{}] }, { list: [{}] });
  new Writable({ write: (_chunk, _encoding, done) => done() }).write("text");
}

// A snapshot cannot hold a Script either, so no variable keeps the pack's.
const load = withLazyDecoders(() => {
  const cachedData = readFileSync(`chunks/${cacheNameOf("pack.js")}`);
  const options = { filename: "pack.js", cachedData };
  return chunkLoader(new Script(readFileSync("chunks/pack.js", "utf8"), options), scriptOf);
});
// Node would load these when the first output is written.
for (const name of ["node:net", "node:stream", "node:tty"]) load(name);
callNodesFunctions(load);

startupSnapshot.setDeserializeMainFunction(() => {
  const chosen = packName() === DEBUG_PACK ? chunkLoader(scriptOf(DEBUG_PACK), scriptOf) : load;
  chosen("./main.js").main();
});
