// Joins the chunks that a plan loads into one module. In one scope, no names pass between them.
import { basename } from "node:path";
import { build } from "esbuild";
import { withModulesMarked } from "./lazy.js";

/** The chunks that some entries need, each with the names that it exports. */
export function chunksFor(entries, { outputs }) {
  const paths = new Set(
    Object.keys(outputs).filter((path) => entries.includes(outputs[path].entryPoint)),
  );
  for (const path of paths) {
    for (const each of outputs[path].imports) {
      if (each.kind === "import-statement" && !each.external) paths.add(each.path);
    }
  }
  return new Map([...paths].map((path) => [`./${basename(path)}`, outputs[path].exports]));
}

/**
 * A module that exports `packed`: for each chunk of `exportsOf`, a function that gives its exports.
 * Only a command that loads other chunks calls most of them.
 */
export async function pack(exportsOf, textOf) {
  const imports = [];
  const entries = [...exportsOf].map(([chunk, names], at) => {
    imports.push(`import * as chunk${at} from "${chunk}";`);
    // Getters, so that a chunk sets up only the lazy declarations that it imports.
    const getters = names.map((name) => `get ${name}() { return chunk${at}.${name}; }`);
    return `"${chunk}": () => ({${getters.join()}})`;
  });
  const fromMemory = {
    name: "from-memory",
    setup(bundler) {
      bundler.onResolve({ filter: /./ }, ({ path, kind }) =>
        kind === "import-statement" && textOf.has(path)
          ? { path, namespace: "chunk" }
          : { path, external: true },
      );
      bundler.onLoad({ filter: /./ }, ({ path }) => ({
        contents: withModulesMarked(textOf.get(path)),
      }));
    },
  };
  const { outputFiles } = await build({
    stdin: { contents: `${imports.join("\n")}\nexport const packed = {${entries.join()}};` },
    bundle: true,
    format: "esm",
    legalComments: "inline",
    plugins: [fromMemory],
    write: false,
  });
  return outputFiles[0].text;
}
