/** No file among the chunks is larger, as the build checks. */
exports.MAX_CHUNK_BYTES = 4 * 2 ** 20;

/** The usual pack is minified. This one's stack traces have the source's names. */
exports.DEBUG_PACK = "debug-pack.js";
exports.packName = () => (process.env.STOWAGE_DEBUG ? exports.DEBUG_PACK : "pack.js");

/** The file of V8's bytecode for a script among the chunks. */
exports.cacheNameOf = (name) => name.replace(".js", `.${process.version}-${process.arch}.v8`);

/**
 * Runs the pack, and gives a `require` for the build's chunks and Node's own modules. `scriptOf`
 * compiles a chunk outside the pack by its file name.
 */
exports.chunkLoader = (pack, scriptOf) => {
  const loaded = new Map();
  const { packed } = run(pack);
  return load;

  function run(script) {
    const chunk = { exports: {} };
    script.runInThisContext()(chunk, load);
    return chunk.exports;
  }

  function load(name) {
    if (!name.startsWith("./")) return process.getBuiltinModule(name) ?? require(name);
    if (!loaded.has(name)) loaded.set(name, packed[name]?.() ?? run(scriptOf(name.slice(2))));
    return loaded.get(name);
  }
};
