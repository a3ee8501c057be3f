// Which files a Flux source leaves out of its artifact.
//
// Source: sourceignore/sourceignore.go in fluxcd/pkg@e2cfd1a, and source-controller's SourceIgnoreFilter, and Index.SkipUnless in go-git
import ignore from "ignore";
import { memoised } from "../../../model/memoised.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { FileTree } from "../../../model/renderer.ts";
import { mapAt, textAt, textsAt } from "../fields.ts";
import { isSimpleGlob } from "../globs.ts";
import { dirname, isWithin, joined, relativeTo, upFrom } from "../paths.ts";

const IGNORE_FILE = ".sourceignore";

/** What a source leaves out unless it has patterns of its own. Only YAML matters here. */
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
    .filter((line) => line.trim() !== "" && !line.startsWith("#") && isSimpleGlob(line))
    .map((line) => ({
      folder,
      isNegated: line.startsWith("!"),
      matcher: ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, "")),
    }));
}

let defaultRules: readonly IgnoreRule[] | undefined;

const withIgnoreFile = new WeakMap<FileTree, boolean>();

/** Whether it may leave out more than the files of Git and of CI services. */
export function hasOwnRules(tree: FileTree, source: RawObject | undefined): boolean {
  const hasFile = (): boolean => tree.filesIn(".").some((file) => file.endsWith(IGNORE_FILE));
  const { ignore: own, sparseCheckout } = mapAt(source, "spec") ?? {};
  return Boolean(own || sparseCheckout) || memoised(withIgnoreFile, tree, hasFile);
}

/** Those of some files that a source keeps. */
export async function keptFiles(
  tree: FileTree,
  all: readonly string[],
  source: RawObject | undefined,
): Promise<string[]> {
  const own = textAt(source, "spec.ignore");
  // go-git compares prefixes, so `apps/db` also checks out `apps/db-backup`.
  const sparse = textsAt(source, "spec.sparseCheckout").map((each) => each.replace(/^\.\//, ""));
  const files = all.filter(
    (file) => sparse.length === 0 || sparse.some((each) => file.startsWith(each)),
  );
  const folders = new Set(
    [...new Set(files.map(dirname))].sort().flatMap((each) => upFrom(each).reverse()),
  );
  const rules: IgnoreRule[] = [];
  for (const folder of folders) {
    const file = joined(folder, IGNORE_FILE);
    if (tree.kindOf(file) === "file")
      rules.push(...rulesIn((await tree.text(file)).value ?? "", folder));
  }
  rules.push(...rulesIn(own ?? "", "."));
  if (rules.length === 0) rules.push(...(defaultRules ??= rulesIn(BY_DEFAULT, ".")));
  // Unlike Git, Flux lets a later pattern bring back a file whose folder is ignored.
  const lastRuleFor = (file: string): IgnoreRule | undefined =>
    rules.findLast(
      ({ folder, matcher }) => isWithin(file, folder) && matcher.ignores(relativeTo(folder, file)),
    );
  return files.filter((file) => lastRuleFor(file)?.isNegated ?? true);
}
