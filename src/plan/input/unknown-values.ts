// What a plan says about values that depend on an undefined variable or on decryption.
import type { Assumptions } from "../../engine/simulation/assumptions.ts";
import { traitsOf } from "../../findings/catalogue.ts";
import type { Finding } from "../../findings/merge.ts";
import { rejected, type RejectedObject } from "../../findings/rejected/index.ts";
import { addToGroup, grouped } from "../../model/groups.ts";
import { describeKey, type Key, keyOf } from "../../model/keys.ts";
import type { RawObject } from "../../model/objects.ts";
import { listed } from "../../model/text.ts";

export interface UnknownValue {
  readonly object: Key;
  readonly field: string;
  readonly side: "previous" | "apply";
  /** `default`: the variable is undefined, and its expression has a default. */
  readonly kind: "undefined" | "default" | "encrypted";
  readonly variables: readonly string[];
  /** How its text differs from the previous manifest's. */
  readonly change: "none" | "new" | "edited";
  readonly isStorage: boolean;
  /** What the plan uses: the state's or the previous manifest's value, the default, or one that it made up. */
  readonly basis: "earlier" | "default" | "made-up";
}

/** `a.b[0][c]` as `a.b.0.c`, so that two spellings of a field compare equal. */
export function fieldSteps(field: string): string {
  return field.replace(/\[([^\]]*)\]/g, ".$1");
}

function isWithin(field: string, parent: string): boolean {
  return `${fieldSteps(field)}.`.startsWith(`${fieldSteps(parent)}.`);
}

function isName({ field }: UnknownValue): boolean {
  return /^(kind|metadata\.name(space)?)$/.test(field);
}

/** Some unknown values of one object. */
type Group = readonly [UnknownValue, ...UnknownValue[]];

function variablesIn(group: Group): string[] {
  return [...new Set(group.flatMap(({ variables }) => variables))];
}

function isEncrypted(group: Group): boolean {
  return group.some(({ kind }) => kind === "encrypted");
}

function described(group: Group): string {
  const sources = variablesIn(group).map((name) => `\${${name}}`);
  if (isEncrypted(group)) sources.push("encrypted text");
  const fields = listed(group.map(({ field }) => field));
  return `${fields} of ${describeKey(group[0].object)} ${group.length > 1 ? "depend" : "depends"} on ${listed(sources)}`;
}

function fixOf(group: Group): string {
  const flags = variablesIn(group).map((name) => `--var ${name}=VALUE`);
  const steps = [
    isEncrypted(group) && "pipe the file in through sops --decrypt",
    flags.length > 0 && `add ${flags.join(" ")}`,
  ];
  return steps.filter(Boolean).join(", and ");
}

/** No value of the input is quoted, since a variable may come from a Secret. */
function noteAssumed(group: Group, assumptions: Assumptions): void {
  const hasMadeUpSize = group.some(
    ({ basis, field }) => basis === "made-up" && /\.(storage|size)$/.test(field),
  );
  const taken = group.every(({ basis }) => basis === "default")
    ? "the default applies"
    : `the value is valid and unchanged${hasMadeUpSize ? ", and the size in this report is made up" : ""}`;
  const message = `${described(group)}: ${taken} (${fixOf(group)} to check)`;
  assumptions.add("unknown-value", message, group[0].object);
}

function noteNotChecked(group: Group, assumptions: Assumptions): void {
  const why = isEncrypted(group) ? "Stowage decrypts nothing" : "The input gives no value";
  assumptions.notChecked(group[0].object, described(group), {
    field: group[0].field,
    cause: `${why}, so what the change does to this storage is not known.`,
    fix: `${fixOf(group)}.${isEncrypted(group) ? "" : " The field var of .stowage.yaml takes variables too."}`,
  });
}

function byObject(unknowns: readonly UnknownValue[]): Group[] {
  return grouped(unknowns, ({ object }) => object);
}

/** No error may rest on a value that the plan made up, and no change to one may pass in silence. */
export class UnknownValues {
  readonly #applied = new Map<Key, UnknownValue[]>();
  readonly #previous = new Map<Key, UnknownValue[]>();

  constructor(all: readonly UnknownValue[]) {
    for (const each of all)
      addToGroup(each.side === "apply" ? this.#applied : this.#previous, each.object, each);
  }

  /** Whether the object's name is made up, so that no state can show it. */
  isNameUnknown(key: Key): boolean {
    const unknowns = this.#previous.get(key) ?? this.#applied.get(key) ?? [];
    return unknowns.some((each) => each.basis === "made-up" && isName(each));
  }

  /** Adds the assumptions, and what is not checked. */
  note(apply: readonly RawObject[], assumptions: Assumptions): void {
    const applied = new Set(this.#previous.size > 0 ? apply.map(keyOf) : []);
    const storage = [...this.#applied.values()].flat().filter(({ isStorage }) => isStorage);
    const replaced = [...this.#previous.keys()].flatMap((key) => this.#replaced(key));
    const unchecked = new Set([
      ...storage.filter(({ kind, change }) => kind !== "default" && change !== "none"),
      ...replaced.filter((each) => applied.has(each.object) || isName(each)),
    ]);
    const assumed = [...storage, ...replaced].filter((each) => !unchecked.has(each));
    for (const group of byObject([...unchecked])) noteNotChecked(group, assumptions);
    for (const group of byObject(assumed)) noteAssumed(group, assumptions);
  }

  /** The refusals that hold whatever the unknown values are. Any other hides what the change does to its object. */
  certain(refusals: readonly RejectedObject[], assumptions: Assumptions): RejectedObject[] {
    return refusals.filter(({ object, verdict }) => {
      const causes = verdict.problems.map((each) => this.#behind(keyOf(object), each));
      const [cause] = causes;
      if (!cause || causes.includes(undefined)) return true;
      noteNotChecked([cause], assumptions);
      return false;
    });
  }

  /** Whether it is an error such as `class-not-found` for a class whose name is made up. */
  causes({ code, severity, object, field }: Finding): boolean {
    if (severity !== "error" || traitsOf(code).risksData || code === rejected.code) return false;
    if (field === undefined) return false;
    return (this.#applied.get(object) ?? []).some(
      (each) =>
        each.basis === "made-up" &&
        each.isStorage &&
        (isWithin(each.field, field) || isWithin(field, each.field)),
    );
  }

  /** The unknown value that a refusal may be due to. A default counts as known if the change edits it, or if it is no valid value. */
  #behind(
    key: Key,
    problem: RejectedObject["verdict"]["problems"][number],
  ): UnknownValue | undefined {
    const { field = "spec", reason } = problem;
    const isComparison = reason === "immutable" || reason === "resize";
    const applied = this.#applied.get(key)?.find(({ basis, change, field: own }) => {
      const isDoubtful =
        basis === "default" ? change === "new" && isComparison : basis === "made-up";
      return (
        isDoubtful &&
        (isWithin(field, own) || (isComparison && change !== "none" && isWithin(own, field)))
      );
    });
    if (applied || !isComparison) return applied;
    return this.#replaced(key).find((each) => isWithin(each.field, field));
  }

  /** Made-up storage values of the previous manifest that the change drops, or replaces with known ones. */
  #replaced(key: Key): UnknownValue[] {
    const unknown = this.#applied.get(key)?.filter(({ kind }) => kind !== "default") ?? [];
    return (this.#previous.get(key) ?? []).filter(
      ({ basis, isStorage, field, variables }) =>
        basis === "made-up" &&
        isStorage &&
        // An item that has only moved in its list has the same variables.
        !unknown.some(
          (each) =>
            each.field === field ||
            (each.change === "none" && each.variables.join() === variables.join()),
        ),
    );
  }
}
