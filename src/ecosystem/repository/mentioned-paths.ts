// What a plugin or a Jsonnet program may read, as far as its text shows.
import type { FileTree } from "../../model/renderer.ts";
import { dirname, filesInTree, joined } from "./paths.ts";

function pathsIn(text: string, folder: string, tree: FileTree): string[] {
  const words = new Set(text.split(/[^\w./-]+/).filter((word) => /^\.\.\/|\.[a-z]+$/.test(word)));
  return [...words]
    .map((word) => joined(folder, word))
    .filter((path) => path !== "." && tree.kindOf(path));
}

/** The folder, and whatever its settings or its files name by a relative path, and so on from there. */
export async function mentionedPaths(
  tree: FileTree,
  folder: string,
  settings: unknown,
): Promise<string[]> {
  const paths = new Set([folder, ...pathsIn(JSON.stringify(settings), folder, tree)]);
  const read = new Set<string>();
  for (const path of paths) {
    for (const file of filesInTree(tree, [path]).filter((each) => !read.has(each))) {
      read.add(file);
      const { value: text = "" } = file.endsWith(".md") ? {} : await tree.text(file);
      for (const each of pathsIn(text, dirname(file), tree)) paths.add(each);
    }
  }
  return [...paths];
}
