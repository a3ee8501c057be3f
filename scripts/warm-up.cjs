// Preloaded into a run of the built command: saves the bytecode of all that the run compiled.
const { writeFileSync } = require("node:fs");

process.on("exit", () => {
  const { pack, cache } = require(process.argv[1]);
  writeFileSync(cache, pack.createCachedData());
});
