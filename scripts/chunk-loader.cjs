/** The file of V8's bytecode for a script among the chunks. */
exports.cacheNameOf = (name) => name.replace(/js$/, `${process.version}-${process.arch}.v8`);

/**
 * Gives a `require` for the build's chunks and Node's own modules. `packed` has the functions of the
 * packed chunks, and `scriptOf` compiles any other by its file name.
 */
exports.chunkLoader = (packed, scriptOf) => {
  const loaded = new Map();
  return function load(name) {
    if (!name.startsWith("./")) return process.getBuiltinModule(name) ?? require(name);
    if (!loaded.has(name)) {
      const chunk = { exports: {} };
      (packed[name] ?? scriptOf(name.slice(2)).runInThisContext())(chunk, load);
      loaded.set(name, chunk.exports);
    }
    return loaded.get(name);
  };
};
