// Colour and wrapping, for all that is written for a terminal.
import { styleText } from "node:util";
import { Help } from "commander";
import { printable } from "../model/text.ts";

export interface Terminal {
  readonly columns: number;
  readonly colour: boolean;
}

export type TextStyle = Parameters<typeof styleText>[0];

const USUAL_COLUMNS = 80;
/** Prose is hard to read in longer lines, however wide the terminal. */
const MAX_COLUMNS = 120;

/** A terminal that does not know its size reports 0 columns, and a pipe none. */
export function terminalOf({ columns, colour = false }: Partial<Terminal>): Terminal {
  return { columns: Math.min(columns || USUAL_COLUMNS, MAX_COLUMNS), colour };
}

export function paint({ colour }: Terminal, style: TextStyle, text: string): string {
  return colour ? styleText(style, text, { validateStream: false }) : text;
}

/** Breaks at spaces only, so that a long name stays whole. The command has loaded it already. */
const wrapper = Object.assign(new Help(), { minWidthToWrap: 0 });

/** Users' text after `lead`, wrapped. Later lines are indented, by default to where it starts. */
export function wrapText(
  { columns }: Terminal,
  lead: string,
  text: string,
  indent: number = lead.length,
): string[] {
  const safe = printable(text).trim();
  if (lead.length + safe.length <= columns) return [(lead + safe).trimEnd()];
  const [first = ""] = wrapper.boxWrap(safe, columns - wrapper.displayWidth(lead)).split("\n");
  const rest = safe.slice(first.length).trimStart();
  const later = rest ? wrapper.boxWrap(rest, columns - indent).split("\n") : [];
  return [(lead + first).trimEnd(), ...later.map((line) => " ".repeat(indent) + line)];
}
