import { setFlagsFromString } from "node:v8";

/**
 * Following a repository runs much code a few hundred times each. Node 20 hands all of it to the
 * optimising compiler, which then takes two fifths of the CPU and is done too late to help. So only
 * code that runs for longer is handed over. Later versions of V8 do not have the flag.
 */
export function optimiseLess(): void {
  if (process.versions.v8.startsWith("11.")) setFlagsFromString("--interrupt-budget=2000000");
}
