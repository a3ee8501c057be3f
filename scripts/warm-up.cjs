// Preloaded into a run of the built command: saves the bytecode of all that the run compiled.
const { writeFileSync } = require("node:fs");
const v8 = require("node:v8");

// The plan's own changes of flags are left out.
const { setFlagsFromString } = v8;
v8.setFlagsFromString = () => {};

// The bytecode would record which functions got machine code here, and every plan would compile
// those at their first call. V8 takes and saves bytecode only under the usual flags.
process.nextTick(setFlagsFromString, "--no-sparkplug");

process.on("exit", () => {
  setFlagsFromString("--sparkplug");
  const { pack, cache } = require(process.argv[1]);
  writeFileSync(cache, pack.createCachedData());
});
