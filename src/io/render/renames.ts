// Finds what a file or a folder was called at the base revision. Git could say, but would run the
// repository's filters to compare the working tree.
import { posix } from "node:path";
import type { Tree } from "./tree.ts";

/** As in `git diff --find-renames`. */
const MIN_SIMILARITY = 0.5;

async function linesOf(tree: Tree, file: string): Promise<Set<string>> {
  return new Set((await tree.text(file)).value?.match(/\S.*/g));
}

/** From 0 to 1: how many of their lines two files share. */
function similarity(now: ReadonlySet<string>, was: ReadonlySet<string>): number {
  return [...now].filter((line) => was.has(line)).length / Math.max(now.size, was.size, 1);
}

/** The path itself, unless it is new and most like one that is gone. */
export async function pathAtBase(path: string, head: Tree, base: Tree): Promise<string> {
  const isGone = (each: string): boolean => head.resolve(each).kind === "missing";
  if (base.resolve(path).kind !== "missing" || isGone(path)) return path;
  const gone = base.filesIn(".").filter(isGone);
  const scores = new Map<string, number>();
  for (const file of head.kindOf(path) === "folder" ? head.filesIn(path) : [path]) {
    const [inside, lines] = [file.slice(path.length), await linesOf(head, file)];
    for (const earlier of gone.filter((each) => each.endsWith(inside || posix.extname(file)))) {
      const name = earlier.slice(0, earlier.length - inside.length);
      if (!isGone(name)) continue;
      const score = similarity(lines, await linesOf(base, earlier));
      if (score >= MIN_SIMILARITY) scores.set(name, (scores.get(name) ?? 0) + score);
    }
  }
  return [...scores].sort(([, a], [, b]) => b - a)[0]?.[0] ?? path;
}
