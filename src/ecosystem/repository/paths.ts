// Paths in a repository: relative to its root, which is `.`.
import { basename, dirname, join } from "node:path/posix";
import { kustomizationNames } from "../../model/names.ts";
import type { FileTree } from "../../model/renderer.ts";

export { basename, dirname };

/** It starts with `..` if it leaves the repository, and no tree has such a path. */
export function joined(...parts: string[]): string {
  return join(".", ...parts).replace(/\/$/, "");
}

export function isWithin(path: string, folder: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}

export function relativeTo(folder: string, path: string): string {
  return folder === "." ? path : path.slice(folder.length + 1);
}

/** The path, and then each folder above it. */
export function upFrom(path: string): string[] {
  return path === "." ? [path] : [path, ...upFrom(dirname(path))];
}

export function isHidden(path: string): boolean {
  return /(^|\/)(\.[^/]|node_modules\/)/.test(path);
}

/** In a folder whose name says that it is only kept to be read. */
export function isArchived(path: string): boolean {
  return /(^|\/)[._]?(archived?|deprecated|disabled|examples?)(\/|$)/.test(path);
}

export function isKustomizationFile(path: string): boolean {
  return kustomizationNames.includes(basename(path));
}

export function hasKustomization(tree: FileTree, folder: string): boolean {
  return kustomizationNames.some((name) => tree.kindOf(`${folder}/${name}`) === "file");
}

export function hasChart(tree: FileTree, folder: string): boolean {
  return tree.kindOf(`${folder}/Chart.yaml`) === "file";
}

/** The files at some paths, each of which is a file or a folder. */
export function filesInTree(tree: FileTree, paths: readonly string[]): string[] {
  const files = paths.flatMap((path) => {
    const kind = tree.kindOf(path);
    return kind === "folder" ? tree.filesIn(path) : kind ? path : [];
  });
  return [...new Set(files)];
}

/** The folder above the first wildcard, variable or template action. */
export function fixedPart(pattern: string): string {
  const at = pattern.search(/[*?[{$]/);
  return joined(at < 0 ? pattern : pattern.slice(0, pattern.lastIndexOf("/", at) + 1));
}

/** Whether a file's text may hold a Kubernetes object. It is far cheaper than parsing. */
export function looksLikeManifest(text: string): boolean {
  return /\bapiVersion\b/.test(text) && /\bkind\b/.test(text) && /\b(metadata|items)\b/.test(text);
}
