import { describeKey, isClaimOrVolume, type Key, splitKey } from "../model/keys.ts";
import type { Change, ChangeAction, DataFate, Subject } from "../plan/report.ts";
import { type Group, grouped } from "../model/groups.ts";

export type Sign = "+" | "-" | "±" | "~" | "=";

/** All that happens to one object, as one line. */
export interface ChangeRow extends Subject {
  /** A claim or a volume, not a pod or a workload. */
  readonly isStorage: boolean;
  readonly sign: Sign;
  readonly noun: string;
  readonly name: string;
  readonly size: string;
  readonly detail: string;
  /** The worst that happens to its data. */
  readonly data: Change["data"];
}

export function identityOf({ object, cluster }: Subject): string {
  return `${object} ${cluster}`;
}

/** An object gets the sign of the first of these actions that it has. */
const signs: readonly (readonly [ChangeAction, Sign])[] = [
  ["replace", "±"],
  ["delete", "-"],
  ["create", "+"],
  ["keep", "="],
];

/** Worst first. */
export const riskyFates: readonly DataFate[] = ["deleted", "unknown", "abandoned"];

export function isAtRisk({ data }: Pick<Change, "data">): boolean {
  return data !== undefined && riskyFates.includes(data.fate);
}

/** An action is not shown if the object also has an action that implies it. */
const impliedBy: Partial<Record<ChangeAction, readonly ChangeAction[]>> = {
  create: ["provision", "bind"],
  bind: ["provision"],
  attach: ["create"],
};

/** For a change that has no detail. */
const defaultDetails: Partial<Record<ChangeAction, string>> = {
  create: "created",
  update: "updated",
};

function rowOf(changes: Group<Change>): ChangeRow {
  const [{ object, cluster }] = changes;
  const has = (action: ChangeAction) => changes.some((change) => change.action === action);
  const shown = changes.filter((change) => change.data || !impliedBy[change.action]?.some(has));
  const fates = changes.flatMap((change) => change.data ?? []);
  const data = riskyFates.flatMap((fate) => fates.filter((each) => each.fate === fate))[0];
  const { noun, name } = nounAndName(object);
  return {
    object,
    cluster,
    isStorage: isClaimOrVolume(object),
    sign: has("delete") && has("create") ? "±" : (signs.find(([each]) => has(each))?.[1] ?? "~"),
    noun,
    name: cluster ? `${name} in ${cluster}` : name,
    size: data?.size ?? changes.findLast((change) => change.size)?.size ?? fates[0]?.size ?? "",
    detail: [
      ...new Set(
        shown.map(({ detail, action }) => detail || defaultDetails[action]).filter(Boolean),
      ),
    ].join("; "),
    data: data ?? fates[0],
  };
}

/** `claim` and `shop/data`. */
export function nounAndName(key: Key): { readonly noun: string; readonly name: string } {
  const name = key.slice(key.indexOf("/") + 1);
  return { noun: describeKey(key).slice(0, -name.length - 1), name };
}

/** Claims and volumes first, and pods last. */
export function changeRows(changes: readonly Change[]): ChangeRow[] {
  const rank = ({ isStorage, noun }: ChangeRow) => (isStorage ? 0 : noun === "pod" ? 2 : 1);
  return grouped(changes, identityOf)
    .map(rowOf)
    .toSorted((a, b) => rank(a) - rank(b));
}

/** A removed app takes many Services and ConfigMaps with it, which would bury its claims. */
const MAX_OTHER_KINDS = 5;

/** Every row with data at risk and up to `most` others, removed storage first, in their own order. */
export function rowsToShow(rows: readonly ChangeRow[], most: number): ChangeRow[] {
  const isRemoval = (row: ChangeRow) => row.isStorage && (row.sign === "-" || row.sign === "±");
  const others = rows
    .filter((row) => !isAtRisk(row))
    .toSorted((a, b) => Number(isRemoval(b)) - Number(isRemoval(a)));
  const cut = new Set(
    others.filter(({ object }) => splitKey(object).kind === "Other").slice(MAX_OTHER_KINDS),
  );
  for (const row of others.filter((each) => !cut.has(each)).slice(most)) cut.add(row);
  return rows.filter((row) => !cut.has(row));
}
