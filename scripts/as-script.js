import { transform } from "esbuild";

const chunkImport = /^import \{([\w\s,$]*)\} from ("\.\/[\w-]+\.js");$/gm;
const namespace = /^(var \w+_exports =) \{\};$/gm;
const exportList = /^export \{([\w\s,$]*)\};$/m;

/**
 * Turns one of esbuild's chunks into a CommonJS function: Node 20 can cache only scripts, and esbuild can
 * split only modules. Names pass between chunks as plain values. esbuild's own conversion would put
 * two getters in the way of every call.
 */
export async function asScript(chunk, { minify = false } = {}) {
  if (chunk.includes("__esm(")) {
    throw new Error("a bundled module is set up lazily, so its exports cannot pass as values");
  }
  const linked = chunk
    // With a prototype, V8 would make a new hidden class for each name that is added.
    .replace(namespace, "$1 { __proto__: null };")
    .replace(
      chunkImport,
      (_, names, from) => `const {${names.replaceAll(" as ", ": ")}} = require(${from});`,
    )
    .replace(
      exportList,
      (_, names) => `module.exports = {${names.replace(/([\w$]+) as ([\w$]+)/g, "$2: $1")}};`,
    );
  const { code } = await transform(linked, {
    format: "cjs",
    target: "node20",
    supported: { "dynamic-import": false },
    minify,
    minifyWhitespace: true,
    lineLimit: 200,
  });
  return `(function (module, require) {"use strict";${code}\n})`;
}
