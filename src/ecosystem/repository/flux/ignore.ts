// Which files a Flux source leaves out of its artifact.
//
// Source: sourceignore/sourceignore.go in fluxcd/pkg@e2cfd1a
import ignore from "ignore";
import type { FileTree } from "../../../model/renderer.ts";
import { isSimpleGlob } from "../globs.ts";
import { dirname, isWithin, joined, relativeTo, upFrom } from "../paths.ts";

/** What a source leaves out unless it has an `ignore` of its own. Only YAML matters here. */
const BY_DEFAULT =
  `.github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml
  codeship-*.yml .goreleaser.yml .sops.yaml .flux.yaml`.replace(/\s+/g, "\n");

interface IgnoreRule {
  readonly folder: string;
  readonly isNegated: boolean;
  readonly matcher: ignore.Ignore;
}

function rulesIn(text: string, folder: string): IgnoreRule[] {
  return text
    .split(/\r?\n/)
    .filter(isSimpleGlob)
    .map((line) => ({
      folder,
      isNegated: line.startsWith("!"),
      matcher: ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, "")),
    }));
}

let defaultRules: readonly IgnoreRule[] | undefined;

/** The files below a folder that the source keeps. `own` is its `spec.ignore`. */
export async function keptFilesIn(
  tree: FileTree,
  path: string,
  own: string | undefined,
): Promise<string[]> {
  const files = tree.filesIn(path);
  const folders = new Set([...upFrom(path).reverse(), ...files.map(dirname).sort()]);
  const rules = own ? [] : [...(defaultRules ??= rulesIn(BY_DEFAULT, "."))];
  for (const folder of folders) {
    const file = joined(folder, ".sourceignore");
    if (tree.kindOf(file) === "file")
      rules.push(...rulesIn((await tree.text(file)).value ?? "", folder));
  }
  rules.push(...rulesIn(own ?? "", "."));
  // Unlike Git, Flux lets a later pattern bring back a file whose folder is ignored.
  const lastRuleFor = (file: string): IgnoreRule | undefined =>
    rules.findLast(
      ({ folder, matcher }) => isWithin(file, folder) && matcher.ignores(relativeTo(folder, file)),
    );
  return files.filter((file) => lastRuleFor(file)?.isNegated ?? true);
}
