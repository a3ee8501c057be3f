import type { Key } from "../../model/keys.ts";
import type { Location } from "../../model/source.ts";

export interface Assumption {
  readonly code: string;
  /** Absent when the assumption is about a whole kind. */
  readonly object?: Key;
  /** What was assumed, and how to replace it by fact. */
  readonly message: string;
}

/** The words of the finding `not-checked`, where its usual ones are too vague. */
interface NotCheckedWords {
  readonly field?: string;
  readonly location?: Location;
  readonly cause?: string;
  readonly fix?: string | readonly string[];
}

interface AssumptionTraits {
  /** It only says that a controller does its work, so `--whole-cluster` leaves it out. */
  readonly trustsController?: boolean;
}

/** Every kind of assumption, by its code. */
const definitions = {
  "default-class": {},
  "no-default-class": {},
  "class-exists": {},
  "class-expands": {},
  "claim-exists": {},
  "volume-exists": {},
  "provisioner-works": { trustsController: true },
  "populator-works": {},
  "data-source-exists": {},
  "mount-source-exists": {},
  "path-exists": {},
  "has-room": {},
  "driver-serves-inline": {},
  "node-exists": {},
  "foreign-scheduler": {},
  "in-progress": { trustsController: true },
  "pod-recreated": {},
  "replicas-capped": {},
  "one-of-several": {},
  "operator-defaults": {},
  "deletion-settings": {},
  "previous-refused": {},
  "last-counts": {},
  "unknown-value": {},
  "not-read": {},
  skipped: {},
  "not-checked": {},
} satisfies Record<string, AssumptionTraits>;

export const CHECK_HINT = "add --cluster to check";

/** What a plan has assumed, each thing once. */
export class Assumptions {
  readonly #all = new Map<string, Assumption>();
  readonly #advice = new Map<Key, NotCheckedWords>();
  readonly #isWholeCluster: boolean;

  constructor(isWholeCluster: boolean) {
    this.#isWholeCluster = isWholeCluster;
  }

  add(code: keyof typeof definitions, message: string, object?: Key): void {
    const { trustsController }: AssumptionTraits = definitions[code];
    const identity = `${code} ${object ?? message}`;
    if ((trustsController && this.#isWholeCluster) || this.#all.has(identity)) return;
    this.#all.set(identity, { code, ...(object && { object }), message });
  }

  /** Raises the finding `not-checked`, which is an assumption too. An object's first message counts. */
  notChecked(object: Key, message: string, advice: NotCheckedWords = {}): void {
    if (!this.#all.has(`not-checked ${object}`)) this.#advice.set(object, advice);
    this.add("not-checked", message, object);
  }

  listNotChecked(): (NotCheckedWords & { readonly object: Key; readonly message: string })[] {
    return this.list().flatMap(({ code, object, message }) =>
      code === "not-checked" && object ? { ...this.#advice.get(object), object, message } : [],
    );
  }

  list(): Assumption[] {
    return [...this.#all.values()];
  }
}
