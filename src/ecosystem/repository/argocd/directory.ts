// A source of plain manifests.
//
// Source: findManifests in argoproj/argo-cd@37ee009 reposerver/repository/repository.go
import { digestOf } from "../../../model/digest.ts";
import { appName, failed, failedRecipe, type Gap, type Recipe, withGaps } from "../app.ts";
import { filesRecipe } from "../build.ts";
import { isSet, textAt, textsAt } from "../fields.ts";
import { globMatcher } from "../globs.ts";
import { mentionedPaths } from "../mentioned-paths.ts";
import { joined, looksLikeManifest, relativeTo } from "../paths.ts";
import type { AppSource } from "./sources.ts";

/** Undefined if a pattern is past the limit. */
async function filesOf({ source, tree, path }: AppSource): Promise<string[] | undefined> {
  const matcherFor = (field: string, otherwise: boolean): ReturnType<typeof globMatcher> => {
    const pattern = textAt(source, `directory.${field}`);
    return pattern ? globMatcher(pattern, { crossesFolders: true }) : () => otherwise;
  };
  const [isIncluded, isExcluded] = [matcherFor("include", true), matcherFor("exclude", false)];
  if (!isIncluded || !isExcluded) return undefined;
  const recurses = isSet(source, "directory.recurse");
  const isRead = (name: string): boolean =>
    /\.(ya?ml|json|jsonnet)$/.test(name) &&
    (recurses || !name.includes("/")) &&
    isIncluded(name) &&
    !isExcluded(name);
  const files = tree.filesIn(path).filter((file) => isRead(relativeTo(path, file)));
  const texts = await Promise.all(files.map((file) => tree.text(file)));
  return files.filter((_, at) => !texts[at]?.value?.includes("+argocd:skip-file-rendering"));
}

export async function directoryRecipe(at: AppSource): Promise<Recipe> {
  const { resource, source, tree, path } = at;
  const files = await filesOf(at);
  if (!files) {
    const { failure } = failed("refused", "its pattern has too many wildcards");
    return failedRecipe(failure, [source, tree.hash(path)], [path]);
  }
  const plain = files.filter((file) => !file.endsWith(".jsonnet"));
  const recipe = await filesRecipe(tree, plain);
  if (plain.length === files.length) return recipe;

  const paths = [
    ...(await mentionedPaths(tree, path, {})),
    ...textsAt(source, "directory.jsonnet.libs").map((each) => joined(each)),
  ];
  const hash = digestOf(
    source.directory,
    paths.map((each) => tree.hash(each)),
  );
  const [part, reason] = [
    `the Jsonnet of ${appName(resource)}`,
    "Stowage does not evaluate Jsonnet",
  ];
  const gap: Gap = { kind: "refused", part, reason, hash, isFatal: true };
  return withGaps({ ...recipe, paths, isOpaque: true }, [gap]);
}

const isBlankOrComment = (line: string): boolean => /^\s*(#|$)|^---\s*$/.test(line);

/** A plugin may claim a folder by the files in it, with no sign in the Application. */
export async function withPluginGap(
  recipe: Recipe,
  { resource, tree, path }: AppSource,
): Promise<Recipe> {
  const isInput = (file: string): boolean =>
    /^[^./][^/]*\.(?!md$|txt$)\w+$/.test(relativeTo(path, file));
  if (recipe.isOpaque || looksLikeManifest(recipe.text)) return recipe;
  const inputs = tree.filesIn(path).filter(isInput);
  const texts = await Promise.all(inputs.map((file) => tree.text(file)));
  if (texts.every(({ value }) => value?.split("\n").every(isBlankOrComment))) return recipe;
  const paths = await mentionedPaths(tree, path, {});
  const gap: Gap = {
    kind: "refused",
    part: `the folder ${path} of ${appName(resource)}`,
    reason: "none of its files is a manifest, so it probably needs a plugin, and Stowage runs none",
    hash: digestOf(paths.map((each) => tree.hash(each))),
  };
  return withGaps({ ...recipe, paths }, [gap]);
}
