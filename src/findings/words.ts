import { type Key, keyOf, namespaceOfId, splitKey } from "../model/keys.ts";
import { kindInfo } from "../model/kinds.ts";
import type { Claim, KubeObject, Volume } from "../model/objects.ts";
import { capacityOf, requestOf } from "../model/storage.ts";
import { counted, printable, shellWord } from "../model/text.ts";
import { alignColumns } from "../model/columns.ts";

/**
 * Each string is one line, whatever users' text it holds; what is false or undefined is left out.
 * A line that starts with two spaces is a list item, a quotation or a command, so a line of prose
 * never starts with users' text.
 */
export type Prose = string | false | undefined | readonly Prose[];

/** One step of a fix: a clause, and the commands or fields that go under it. */
export type FixStep = readonly [clause: string, ...details: string[]];

function flattened(prose: Prose): string[] {
  if (!prose) return [];
  return typeof prose === "string" ? [printable(prose)] : prose.flatMap(flattened);
}

/** A clause as a sentence. The clause must not start with users' text. */
export function sentence(clause: string): string {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}

export function lines(...parts: readonly Prose[]): string {
  return flattened(parts).join("\n");
}

const MAX_NAME_COLUMNS = 30;

type NamedRow = readonly [name: string, text: string];

/** Pads the names. A long one, such as a cloud's for a node, has its text in a row below it. */
export function alignNames(rows: readonly NamedRow[]): NamedRow[] {
  const split = rows.flatMap(([name, text]) =>
    name.length > MAX_NAME_COLUMNS
      ? [
          [name, ""],
          ["", text],
        ]
      : [[name, text]],
  );
  const formats = [{ maxWidth: MAX_NAME_COLUMNS }, { width: 0 }];
  return alignColumns(split, formats).map(([name = "", text = ""]) => [name, text]);
}

/** Two columns, indented. */
export function table(rows: readonly NamedRow[]): string[] {
  return alignNames(rows).map(([name, text]) => `  ${name}  ${text}`.trimEnd());
}

export function first<T>(items: Iterable<T>, count: number): T[] {
  const taken: T[] = [];
  for (const item of items) if (taken.push(item) >= count) break;
  return taken;
}

/** How kubectl's arguments name an object. A name that could pass for a flag is joined to its kind. */
function targetWords(target: KubeObject | Key): string[] {
  const key = typeof target === "string" ? target : keyOf(target);
  const { kind, id } = splitKey(key);
  const prefix = key.slice(0, key.indexOf("/"));
  const short = kind === "Other" ? undefined : kindInfo[kind].short;
  const word = short && /^(pvc?|sts)$/.test(short) ? short : prefix;
  const namespace = namespaceOfId(kind, id);
  const name = key.slice(`${prefix}/${namespace === undefined ? "" : `${namespace}/`}`.length);
  return [
    ...(name.startsWith("-") ? [`${word}/${name}`] : [word, name]),
    ...(namespace === undefined ? [] : ["-n", namespace]),
  ];
}

/** An indented kubectl command on one object. `rest` is quoted here. */
export function kubectl(
  verb: string,
  target: KubeObject | Key,
  ...rest: readonly string[]
): string {
  // kubectl uncordon takes a node's name alone, or joined to its kind.
  const named = verb === "uncordon" ? targetWords(target).slice(-1) : targetWords(target);
  return `  kubectl ${verb} ${[...named, ...rest].map(shellWord).join(" ")}`;
}

export function patchCommand(target: KubeObject | Key, change: object): string {
  return kubectl("patch", target, "--type=merge", "-p", JSON.stringify(change));
}

export function retainCommand(volume: KubeObject | Key): string {
  return patchCommand(volume, { spec: { persistentVolumeReclaimPolicy: "Retain" } });
}

/** Reserving a volume by name, with no uid, keeps any other claim from taking its data. */
export function reserveCommand(
  volume: KubeObject | Key,
  { metadata: { namespace, name } }: Claim,
): string {
  return patchCommand(volume, {
    spec: { claimRef: { namespace, name, uid: null, resourceVersion: null } },
  });
}

/** `12 minutes`, `3 hours`, `2 days`. */
export function duration(elapsedMs: number): string {
  const minutes = Math.floor(elapsedMs / 60_000);
  if (minutes < 120) return counted(minutes, "minute");
  return minutes < 2880
    ? `${Math.floor(minutes / 60)} hours`
    : `${Math.floor(minutes / 1440)} days`;
}

/** Shown in place of commands for a volume that the plan has only simulated. */
export const NEEDS_STATE = "For the commands, add --cluster, or a --state that holds the volume.";

export function sizeOf(claim: Claim, volume: Volume | undefined): string {
  return volume ? capacityOf(volume) : (claim.status?.capacity?.storage ?? requestOf(claim));
}
