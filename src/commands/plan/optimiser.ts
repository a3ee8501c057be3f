// How soon V8 turns a plan's code into machine code. These flags were measured on Node 20, and later
// versions do not have all of them.
import { isDeepStrictEqual } from "node:util";
import { setFlagsFromString } from "node:v8";
import type { PlanInput } from "../../plan/options.ts";

const isNode20 = (): boolean => process.versions.v8.startsWith("11.");

/**
 * Following a repository runs much code a few hundred times each. Node 20 hands all of it to the
 * optimising compiler, which then takes two fifths of the CPU and is done too late to help. So only
 * code that runs for longer is handed over.
 */
export function optimiseLess(): void {
  if (isNode20()) setFlagsFromString("--interrupt-budget=2000000");
}

const FEW_OBJECTS = 50;

/** Node loads these at their first use, and has bytecode for them only under the usual flags. */
function loadLazyBuiltins(): void {
  Reflect.get(process, "stdout");
  isDeepStrictEqual(0, 0);
}

/** A plan of a few objects is over before compiling it to machine code would pay. */
export function interpretIfSmall({ apply, previous = [], state = [] }: PlanInput): void {
  if (!isNode20() || apply.length + previous.length + state.length > FEW_OBJECTS) return;
  loadLazyBuiltins();
  setFlagsFromString("--no-sparkplug --regexp-tier-up-ticks=100 --no-regexp-peephole-optimization");
}
