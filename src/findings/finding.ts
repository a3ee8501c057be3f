import type { Readings } from "../model/dump.ts";
import type { Id, Key } from "../model/keys.ts";
import type { Kind, Kinds } from "../model/kinds.ts";
import { memoised } from "../model/memoised.ts";
import type { KubeObject, Origin } from "../model/objects.ts";
import type { Release } from "../model/release/release.ts";
import type { Location } from "../model/source.ts";
import type { Context } from "../rules/context.ts";
import type { StageFailure } from "./evidence/stage-failure.ts";
import type { Prose } from "./words.ts";

/** Pass a function if the text is costly: of merged occurrences, only one has its text written. */
export type LazyProse = Prose | (() => Prose);

export type Severity = "error" | "warning" | "note";

/** Where the problem is written. */
export interface FieldRef {
  /** The object to change. */
  readonly object: Key;
  /** The field to change, as `Source.locate` takes it. */
  readonly field?: string;
  /** Findings of one code with the same group are one finding. By default, object and field. */
  readonly group?: string;
  /** Where it is written, if that is not in the object. */
  readonly location?: Location;
  /** The name of the volume in the object's pods that it is about, if that volume has no claim. */
  readonly inlineVolume?: string;
}

/** What a finding says about one case. Cases with one cause are merged before they are reported. */
export interface Details {
  /** By default, the definition's. */
  readonly severity?: Severity;
  readonly at: FieldRef;
  /** The objects that are blocked. Whatever waits for them is added. */
  readonly stuck?: readonly KubeObject[];
  /** Other objects that are concerned. */
  readonly related?: readonly Key[];
  /** It is dropped if an error already accounts for the first of `stuck`. */
  readonly isFallback?: boolean;
  /** Another fault hides it from Kubernetes for now, so it is listed after that one. */
  readonly isHidden?: boolean;
  /** If an error of this code names this object, that error is the root cause, and takes `stuck`. */
  readonly yieldsTo?: readonly [code: string, object: Key];
  readonly message: string;
  readonly cause: LazyProse;
  readonly fix: LazyProse;
  /** Commands that end the fix, and that every merged occurrence adds for its own objects. */
  readonly forEach?: Prose;
}

/** The details of one case, with the code that they belong to. */
export interface Occurrence extends Details {
  readonly code: string;
  readonly severity: Severity;
}

/** A problem in words. For a rule's refusal, reasons/ writes it once, for every command. */
export interface CauseAndFix<Text extends LazyProse = string> {
  readonly cause: Text;
  readonly fix: Text;
}

/** What the rest of Stowage needs to know about a code. */
export interface Traits {
  /** It says that data is deleted, abandoned or leaked. A short report still lists every one. */
  readonly risksData?: boolean;
  /**
   * The link that an error breaks in a map's chain of pod, claim, volume and node. By default it is the
   * volume if something is stuck, and otherwise nothing.
   * `volume-or-node` is the volume until the claim is Bound, and then the node.
   */
  readonly breaks?: "claim" | "volume" | "node" | "volume-or-node" | "nothing";
  /** A warning or a note breaks the link too. */
  readonly breaksAtAnySeverity?: boolean;
  /** The missing object may be the next that kubectl sends, so the webhook never denies for it. */
  readonly isProvisional?: boolean;
  /** It says that nothing suits, which the webhook's sample of nodes and volumes cannot show. */
  readonly needsWholeCluster?: boolean;
  /** It shows only as an object is applied, so an unchanged object had it last time too. */
  readonly existsIfUnchanged?: boolean;
  /** Its note offers to delete the object, so it is left out if another finding says to save that data. */
  readonly offersDeletion?: boolean;
  /** The code that such cases had in an earlier release. Ignoring that one ignores this too. */
  readonly formerCode?: string;
}

export interface Definition<Code extends string = string> extends Traits {
  /** Stable, and the name of the finding's folder. */
  readonly code: Code;
  readonly severity: Severity;
  /** When it has another severity, for the table in the docs: `note if no claim wants it`. */
  readonly otherSeverity?: string;
  readonly title: string;
  /** Looks for cases in a settled cluster. `diagnose` runs every finding's check. */
  readonly check?: (context: CheckContext) => Iterable<Details | undefined>;
}

export interface DefinedFinding<Code extends string, Args extends unknown[], Result>
  extends Definition<Code> {
  readonly check: (context: CheckContext) => Iterable<Occurrence>;
  /** An occurrence in the definition's own words. */
  describe(...args: Args): Occurrence | Extract<Result, undefined>;
  /** An occurrence in other words, such as a `Reason`. */
  raise(details: Details): Occurrence;
}

/**
 * Defines a finding. Give it `check` if it finds its own cases, or `describe` if a check in checks/
 * or the plan finds them. Either may return another finding's occurrence, which keeps its code.
 */
export function defineFinding<
  Code extends string,
  Args extends unknown[] = never,
  Result extends Details | undefined = never,
>(
  definition: Definition<Code> & { readonly describe?: (...args: Args) => Result },
): DefinedFinding<Code, Args, Result> {
  const { code, severity, check, describe } = definition;
  const raise = (details: Details): Occurrence => ({
    code,
    ...details,
    severity: details.severity ?? severity,
  });
  return {
    ...definition,
    raise,
    describe(...args) {
      const details = describe?.(...args);
      return (details && raise(details)) as Occurrence;
    },
    *check(context) {
      for (const details of check?.(context) ?? []) if (details) yield raise(details);
    },
  };
}

/** A settled cluster, with what else is known about how it came to be so. */
export interface CheckContext extends Context {
  /** When the state was read. */
  readonly nowMs: number;
  readonly hasDrivers: boolean;
  /** What kubelets said when the state was read. */
  readonly readings: Readings;
  /** The release before `--upgrade-to`. */
  readonly upgradedFrom?: Release;
  /** The object as the state had it. */
  readonly stored: <K extends Kind>(kind: K, id: Id) => Kinds[K] | undefined;
  originOf(object: KubeObject): Origin;
  /** Whether it has been stuck for a long time with no known cause, so the plan leaves it stuck. */
  isLeftStuck(object: KubeObject): boolean;
  /** Whether nodes are added for pods that need them. */
  isAutoscaled(): boolean;
  /** What the state itself shows to be failing, whatever the plan has done since. */
  readonly failures: readonly StageFailure[];
}

const memos = new WeakMap<CheckContext, Map<string, unknown>>();

/** Caches a result for one context. The cluster must not change while the context is in use. */
export function memo<T>(context: CheckContext, key: string, compute: () => T): T {
  const known = memoised(memos, context, () => new Map<string, unknown>());
  if (!known.has(key)) known.set(key, compute());
  return known.get(key) as T;
}
