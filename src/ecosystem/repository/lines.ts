// The values in a file, each with its line, and with what the change does to it.
import { isDeepStrictEqual } from "node:util";
import type { Checkout, FileTree, ParsedDocument } from "../../model/renderer.ts";
import type { Location, Source } from "../../model/source.ts";
import { fieldAt, scalarsOf, textAt } from "./fields.ts";

/** The kind and name of a document. */
export interface Title {
  readonly kind: string | undefined;
  readonly name: string | undefined;
}

interface WrittenLine extends Title {
  readonly value: string;
  /** The keys that lead to it, without the positions in lists. */
  readonly keys: readonly string[];
  /** As a location names it. */
  readonly file: string;
  locate(): Location;
}

/** One value, or one line of a text such as a patch. */
export interface Line extends WrittenLine {
  readonly change: "none" | "added" | "removed";
}

function titleOf({ value }: ParsedDocument): Title {
  return { kind: textAt(value, "kind"), name: textAt(value, "metadata.name") };
}

/** `shown` locates the lines: the document itself, or what has become of it. */
function* linesOf(document: ParsedDocument, file: string, shown: Source): Iterable<WrittenLine> {
  const own = { ...titleOf(document), file };
  for (const [path, value] of scalarsOf(document.value)) {
    const keys = path.filter((step) => typeof step === "string");
    const locate = (): Location => shown.locate(fieldAt(path));
    if (typeof value !== "string" || !/\n|: /.test(value)) {
      yield { ...own, value: String(value), keys, locate };
      continue;
    }
    const above: [column: number, key: string][] = [];
    for (const [index, line] of value.split("\n").entries()) {
      const [, lead = "", key, rest = ""] = /^([\s-]*)(?:([\w./-]+):(?: |$))?(.*)/.exec(line) ?? [];
      while ((above.at(-1)?.[0] ?? -1) >= lead.length) above.pop();
      if (key) above.push([lead.length, key]);
      const offset = shown === document.source && value.includes("\n") ? index + 1 : 0;
      if (rest.trim() === "") continue;
      yield {
        ...own,
        value: rest.trim().replace(/^(["'])(.*)\1$/, "$2"),
        keys: [...keys, ...above.map(([, each]) => each)],
        locate: () => ({ file: locate().file, line: locate().line + offset }),
      };
    }
  }
}

const idOf = ({ kind, name, keys, value }: WrittenLine): string =>
  JSON.stringify([kind, name, keys, value]);

/** A line that leaves one file and enters another has only moved. */
export function withoutMoves(lines: readonly Line[]): Line[] {
  const idsOf = (change: Line["change"]): Set<string> =>
    new Set(lines.filter((line) => line.change === change).map(idOf));
  const [added, removed] = [idsOf("added"), idsOf("removed")];
  return lines.flatMap((line) => {
    if (line.change === "removed" && added.has(idOf(line))) return [];
    return line.change === "added" && removed.has(idOf(line)) ? { ...line, change: "none" } : line;
  });
}

/** The lines of the documents that are wanted. A removed one is located where it was, as far as the file still has that. */
export async function linesIn(
  file: string,
  { head, base }: Checkout,
  isWanted: (title: Title) => boolean,
): Promise<Line[]> {
  const wantedIn = async (tree: FileTree): Promise<ParsedDocument[]> =>
    ((await tree.documents(file)).value ?? []).filter((each) => isWanted(titleOf(each)));
  const name = head.nameOf(file);
  const now = await wantedIn(head);
  const current = now.flatMap((each) => [...linesOf(each, name, each.source)]);
  if (!base || base.hash(file) === head.hash(file))
    return current.map((line) => ({ ...line, change: "none" }));
  const successorOf = (old: ParsedDocument): ParsedDocument =>
    now.findLast((each) => isDeepStrictEqual(titleOf(each), titleOf(old))) ?? old;
  const former = (await wantedIn(base)).flatMap((each) => [
    ...linesOf(each, name, successorOf(each).source),
  ]);
  const [has, had] = [new Set(current.map(idOf)), new Set(former.map(idOf))];
  return [
    ...current.map((line): Line => ({ ...line, change: had.has(idOf(line)) ? "none" : "added" })),
    ...former
      .filter((line) => !has.has(idOf(line)))
      .map((line): Line => ({ ...line, change: "removed" })),
  ];
}
