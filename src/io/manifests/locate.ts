import { type Location, type Source, stepsOf } from "../../model/source.ts";
import { contentAt, type OutlineEntry, entriesOf, type ValueSpan } from "./outline.ts";

/** A file's text, which turns offsets into lines. */
export class TextFile {
  readonly name: string;
  readonly text: string;
  #breaks: number[] | undefined;

  constructor(name: string, text: string) {
    this.name = name;
    // YAML also ends a line with a lone carriage return.
    this.text = text.includes("\n") ? text : text.replaceAll("\r", "\n");
  }

  get isOneLine(): boolean {
    return this.at(this.text.length - 1).line === 1;
  }

  at(offset: number): Location {
    const breaks = (this.#breaks ??= lineBreaks(this.text));
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((breaks[middle] as number) < offset) low = middle + 1;
      else high = middle;
    }
    return { file: this.name, line: low + 1 };
  }
}

function lineBreaks(text: string): number[] {
  const breaks: number[] = [];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) breaks.push(at);
  return breaks;
}

/** Where a document, or an item of a List, is written. It costs nothing until it is asked. */
export class TextSource implements Source {
  readonly #file: TextFile;
  readonly #find: (index: number) => ValueSpan;
  readonly #index: number;

  private constructor(file: TextFile, find: (index: number) => ValueSpan, index: number) {
    this.#file = file;
    this.#find = find;
    this.#index = index;
  }

  static ofDocument(file: TextFile, start: number, limit: number): TextSource {
    return new TextSource(file, () => ({ start, limit, column: -1 }), 0);
  }

  locate(field = ""): Location {
    const file = this.#file;
    if (file.isOneLine) return file.at(0);
    let span = this.#find(this.#index);
    let offset = Math.min(contentAt(file.text, span.start), span.limit - 1);
    for (const step of stepsOf(field)) {
      // Of a repeated key, the last counts.
      const entry = [...entriesOf(file.text, span)].findLast(({ key }) => key === step);
      if (!entry) break;
      ({ offset, value: span } = entry);
    }
    return file.at(offset);
  }

  /** Where a key of this map is written for the second time, if it is. */
  repeated(name: string): Location | undefined {
    const entries = [...entriesOf(this.#file.text, this.#find(this.#index))];
    const second = entries.filter(({ key }) => key === name)[1];
    return second && this.#file.at(second.offset);
  }

  /** The places of the items of this List, or of this bare list. However many are asked, the List is scanned once. */
  items({ isBare = false } = {}): (index: number) => TextSource {
    const spans: ValueSpan[] = [];
    const unread = this.#itemEntries(isBare);
    const find = (index: number): ValueSpan => {
      while (spans.length <= index) {
        const next = unread.next();
        if (next.done) return this.#find(this.#index);
        spans.push(next.value.value);
      }
      return spans[index] as ValueSpan;
    };
    return (index) => new TextSource(this.#file, find, index);
  }

  *#itemEntries(isBare: boolean): Generator<OutlineEntry> {
    const { text } = this.#file;
    if (isBare) return yield* entriesOf(text, this.#find(this.#index));
    for (const { key, value } of entriesOf(text, this.#find(this.#index))) {
      if (key === "items") return yield* entriesOf(text, value);
    }
  }
}
