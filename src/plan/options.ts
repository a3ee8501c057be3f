import type { DumpHeader } from "../model/dump.ts";
import type { Key } from "../model/keys.ts";
import type { ModelledKind } from "../model/kinds.ts";
import type { Location, Manifest } from "../model/source.ts";
import type { NotChecked } from "../findings/not-checked/index.ts";
import type { Deployer } from "../ecosystem/deployers/deployers.ts";

/** An entry of `ignore` in .stowage.yaml: its findings are shown, and fail nothing. */
export interface WaiverRule {
  readonly code: string;
  /** A key such as `pvc/shop/data`. Without it, every object. */
  readonly object?: string;
  readonly reason: string;
  /** Where it is written, for the report. */
  readonly location?: Location;
}

/** What shapes a plan, besides its objects. Each field matches the flag of the same name. */
export interface PlanSettings {
  /** Keys of objects to delete before the apply, such as `pvc/shop/data`. */
  readonly delete?: readonly string[];
  /** Names of nodes to drain before the apply. */
  readonly drain?: readonly string[];
  /** For objects that name none; `default` by default. */
  readonly namespace?: string;
  readonly deployer?: Deployer;
  /** The deployer runs with its own `--force`. */
  readonly force?: boolean;
  /** As `helm upgrade --force-replace`, or `kubectl replace --force`. */
  readonly forceReplace?: boolean;
  /** As the flags of `helm upgrade`. */
  readonly forceConflicts?: boolean;
  readonly takeOwnership?: boolean;
  readonly kubernetesVersion?: string;
  readonly featureGates?: Readonly<Record<string, boolean>>;
  readonly upgradeTo?: string;
  readonly wholeCluster?: boolean;
  readonly autoscaled?: boolean;
  readonly noDrivers?: boolean;
  /** Adds the final objects to the report. */
  readonly objects?: boolean;
  /** Findings to leave out: `CODE` or `CODE:KEY`. */
  readonly ignore?: readonly string[];
  readonly waivers?: readonly WaiverRule[];
  /** `error`, `warning`, `data`, `never` or codes. Adds `gate` to the report. */
  readonly failOn?: readonly string[];
  /** Values for Flux's `${NAME}`. */
  readonly var?: Readonly<Record<string, string>>;
}

/** Something in the input that could not be read or rendered. */
export interface UnreadInput extends NotChecked {
  /** If so, it is the warning `not-checked`. If not, the report only lists it as not seen. */
  readonly isTouched: boolean;
  /** The kinds of which the state may therefore lack some objects. */
  readonly kinds?: readonly ModelledKind[];
}

/** A plan's objects, with where they were written. */
export interface PlanInput {
  readonly apply: readonly Manifest[];
  /** If undefined, the objects of `apply` that have a uid are the state. */
  readonly state?: readonly Manifest[];
  readonly previous?: readonly Manifest[];
  /**
   * The HelmReleases, Kustomizations, Applications and ApplicationSets whose contents are all in the
   * manifests, on each side that has them. Each of those objects has its app's labels or annotations.
   */
  readonly rendered?: readonly Key[];
  /** Objects of both sides that their deployer has no reason to apply again. */
  readonly unchanged?: readonly Key[];
  /** Finds an object's app, and the line behind a rendered field. Undefined if no app has the object. */
  readonly trace?: (
    object: Key,
    field?: string,
    isExisting?: boolean,
  ) => Promise<{ readonly app?: string; readonly location?: Location } | undefined>;
  /** The headers of the dumps, or of the cluster reading, among the input. */
  readonly dumps: readonly DumpHeader[];
  readonly unread?: readonly UnreadInput[];
}
