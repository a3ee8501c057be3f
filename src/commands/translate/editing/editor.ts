/** Changes the text of a YAML or JSON document, as little as it can, until it holds another value. */

import { isDeepStrictEqual } from "node:util";
import * as yaml from "yaml";
import { type Fields, isMap } from "../../../model/json.ts";
import { planKeys } from "./keys.ts";
import { blockLayout, flowLayout, type EntryEdit } from "./layout.ts";
import { endOf, marginAt } from "./lines.ts";
import { blockText, flowText, type DocumentStyle } from "./style.ts";
import type { Syntax } from "./syntax.ts";

type YamlNode = yaml.ParsedNode;
type Pair = yaml.Pair<YamlNode, YamlNode | null>;

const MERGE = "<<";

function keyTextOf({ key }: Pair): string {
  if (!yaml.isScalar(key)) return "";
  return typeof key.value === "symbol" ? MERGE : String(key.value);
}

/** An item starts at its dash, or else at its anchor or tag. */
function startOf(sequence: yaml.YAMLSeq.Parsed, at: number): number {
  const marks = (sequence.srcToken as yaml.CST.BlockSequence).items[at]?.start;
  const mark = marks?.find(({ type }) => ["seq-item-ind", "anchor", "tag"].includes(type));
  return mark?.offset ?? (sequence.items[at] as YamlNode).range[0];
}

export class Editor {
  readonly #text: string;
  readonly #syntax: Syntax;
  readonly #style: DocumentStyle;
  /** What each anchor that is still in the text now stands for. */
  readonly #anchors = new Map<string, unknown>();

  constructor(text: string, syntax: Syntax, style: DocumentStyle) {
    this.#text = text;
    this.#syntax = syntax;
    this.#style = style;
  }

  /** The node's text, from its start to `endOf`; undefined if it has to be written from scratch. */
  edit(node: YamlNode, before: unknown, wanted: unknown, inFlow = false): string | undefined {
    const text = this.#edited(node, before, wanted, inFlow);
    if (node.anchor && text !== undefined) this.#anchors.set(node.anchor, wanted);
    return text;
  }

  #edited(node: YamlNode, before: unknown, wanted: unknown, inFlow: boolean): string | undefined {
    const asWritten = (): string => this.#text.slice(node.range[0], endOf(this.#text, node));
    if (yaml.isAlias(node)) {
      const holds =
        this.#anchors.has(node.source) && isDeepStrictEqual(this.#anchors.get(node.source), wanted);
      return holds ? asWritten() : undefined;
    }
    // An unchanged collection may hold an alias of something that changes.
    const mayChange = this.#syntax.hasAliases && yaml.isCollection(node) && node.items.length > 0;
    if (!mayChange && isDeepStrictEqual(before, wanted)) return asWritten();
    if (yaml.isScalar(node)) return this.#scalar(node, wanted, inFlow);
    const entries = this.#entries(node, before, wanted);
    if (!entries?.some(({ text }) => text !== undefined)) return undefined;
    const layout = node.flow ? flowLayout : blockLayout;
    return layout(this.#text, [node.range[0], endOf(this.#text, node)], entries, this.#style);
  }

  #scalar(node: yaml.Scalar, wanted: unknown, inFlow: boolean): string | undefined {
    if (node.value === null || node.tag || typeof wanted !== "string") return undefined;
    if (node.type === "QUOTE_DOUBLE" || wanted.includes("\n")) return JSON.stringify(wanted);
    if (node.type === "QUOTE_SINGLE") return `'${wanted.replaceAll("'", "''")}'`;
    return (inFlow ? flowText : blockText)(wanted, "", this.#style);
  }

  #entries(
    node: yaml.YAMLMap.Parsed | yaml.YAMLSeq.Parsed,
    before: unknown,
    wanted: unknown,
  ): EntryEdit[] | undefined {
    if (node.items.length === 0) return undefined;
    if (yaml.isMap(node)) {
      return isMap(before) && isMap(wanted)
        ? this.#mapEntries(node as yaml.YAMLMap.Parsed, before, wanted)
        : undefined;
    }
    const isList = Array.isArray(before) && Array.isArray(wanted);
    return isList ? this.#listEntries(node, before, wanted) : undefined;
  }

  /** The margin for the later lines of an entry that starts at this offset. */
  #margin(offset: number, inFlow: boolean): string {
    if (!inFlow) return marginAt(this.#text, offset);
    const blank = /[ \t]*$/.exec(this.#text.slice(Math.max(0, offset - 200), offset));
    return blank?.[0] ?? "";
  }

  #listEntries(node: yaml.YAMLSeq.Parsed, before: unknown[], wanted: unknown[]): EntryEdit[] {
    const inFlow = Boolean(node.flow);
    const margin = this.#margin(startOf(node, 0), inFlow);
    const newText = (value: unknown): string =>
      inFlow ? flowText(value, margin, this.#style) : blockText([value], margin, this.#style);
    const entryOf = (sequence: yaml.YAMLSeq.Parsed, index: number, at: number): EntryEdit => {
      const item = sequence.items[index] as YamlNode;
      const span = [startOf(sequence, index), endOf(this.#text, item)] as const;
      if (at >= wanted.length) return { span };
      const edited = this.edit(item, before[at], wanted[at], inFlow);
      return {
        span,
        text:
          edited === undefined
            ? newText(wanted[at])
            : this.#text.slice(span[0], item.range[0]) + edited,
      };
    };
    const omitted = this.#syntax.omittedFrom(node);
    // An item that has no edit stays as written, with the rest of the text between two edits.
    const stays = (at: number): boolean => !this.#syntax.hasAliases && before[at] === wanted[at];
    const written = [
      entryOf(node, 0, 0),
      ...omitted.flatMap((parse, at) => (stays(at + 1) ? [] : entryOf(parse(), 0, at + 1))),
      ...node.items.slice(1).map((_item, at) => entryOf(node, at + 1, at + 1 + omitted.length)),
    ];
    const added = wanted.slice(node.items.length + omitted.length);
    return [...written, ...added.map((value) => ({ text: newText(value) }))];
  }

  /**
   * What a merge key brings in now; undefined if an anchor is gone or it brings what is not wanted.
   * As kubectl reads it, a merge overrides the keys that are written `earlier`.
   */
  #inherited(pair: Pair, earlier: readonly string[], wanted: Fields): Fields | undefined {
    const sources = (yaml.isSeq(pair.value) ? pair.value.items : [pair.value]) as YamlNode[];
    const maps = sources.map((source) =>
      yaml.isAlias(source) ? this.#anchors.get(source.source) : source.toJS(this.#syntax.document),
    );
    if (!maps.every(isMap)) return undefined;
    const merged = Object.fromEntries(maps.toReversed().flatMap((map) => Object.entries(map)));
    const fits = (key: string): boolean =>
      Object.hasOwn(wanted, key) &&
      (!earlier.includes(key) || isDeepStrictEqual(merged[key], wanted[key]));
    return Object.keys(merged).every(fits) ? merged : undefined;
  }

  #mapEntries(node: yaml.YAMLMap.Parsed, before: Fields, wanted: Fields): EntryEdit[] {
    const inFlow = Boolean(node.flow);
    const pairs = node.items as Pair[];
    const keys = pairs.map(keyTextOf);
    const mergeAt = keys.indexOf(MERGE);
    const merge = pairs[mergeAt];
    const inherited = merge && this.#inherited(merge, keys.slice(0, mergeAt), wanted);
    const isOwn = ([key, value]: [string, unknown]): boolean =>
      !inherited || keys.includes(key) || !isDeepStrictEqual(inherited[key], value);
    const { kept, added } = planKeys(
      keys,
      before,
      Object.fromEntries(Object.entries(wanted).filter(isOwn)),
    );
    const margin = this.#margin((pairs[0] as Pair).key.range[0], inFlow);
    const newText = (key: string): string => {
      if (!inFlow) return blockText({ [key]: wanted[key] }, margin, this.#style);
      const colon = this.#style.step === "" ? ":" : ": ";
      return flowText(key, "", this.#style) + colon + flowText(wanted[key], margin, this.#style);
    };
    const following = (key?: string): EntryEdit[] =>
      (added.get(key) ?? []).map((each) => ({ text: newText(each) }));
    const lastIndex = new Map(keys.map((key, at) => [key, at]));
    const written = pairs.flatMap((pair, at): EntryEdit[] => {
      const span = [pair.key.range[0], endOf(this.#text, pair.value ?? pair.key)] as const;
      const key = keyTextOf(pair);
      const newKey = kept.get(key);
      // Of a repeated key the last counts, so the others may stay as long as it does.
      const isOverridden = lastIndex.get(key) !== at;
      if (pair === merge ? inherited : isOverridden && newKey === key)
        return [{ span, text: this.#text.slice(...span) }];
      if (newKey === undefined || isOverridden) return [{ span }];
      const was = at < mergeAt && !inherited ? undefined : before[key];
      const text = this.#pair(pair, newKey, was, wanted[newKey], inFlow) ?? newText(newKey);
      return [{ span, text }, ...(inherited ? [] : following(newKey))];
    });
    return inherited
      ? [...written, ...[...added.keys()].flatMap(following)]
      : [...following(), ...written];
  }

  #pair(
    pair: Pair,
    newKey: string,
    before: unknown,
    wanted: unknown,
    inFlow: boolean,
  ): string | undefined {
    const { key, value } = pair;
    const edited = value && this.edit(value, before, wanted, inFlow);
    if (typeof edited !== "string" || !value) return undefined;
    const name =
      newKey === keyTextOf(pair)
        ? this.#text.slice(key.range[0], key.range[1])
        : flowText(newKey, "", this.#style);
    return name + this.#text.slice(key.range[1], value.range[0]) + edited;
  }
}
