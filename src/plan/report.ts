import type { VolumeUsage } from "../model/dump.ts";
import type { Key } from "../model/keys.ts";
import type { KubeObject } from "../model/objects.ts";
import type { Location } from "../model/source.ts";
import type { Severity } from "../findings/finding.ts";
import type { Waiver } from "../findings/merge.ts";
import type { Assumption } from "../engine/simulation/assumptions.ts";

export type { Assumption };

/** What `plan` answers. `schemas/plan.schema.json` describes it; fields are only ever added. */
export interface Report {
  readonly schemaVersion: 1;
  readonly kubernetesVersion: string;
  /** How many objects the input held. */
  readonly objectCount: number;
  /** The applied objects that the API server would refuse. Each is also a finding. */
  readonly rejected: readonly Remark[];
  /** The API server's warnings, in its exact wording. */
  readonly warnings: readonly Remark[];
  readonly changes: readonly Change[];
  /** Worst first. */
  readonly findings: readonly ReportedFinding[];
  readonly assumptions: readonly (Assumption & OfCluster)[];
  readonly coverage: StorageCoverage;
  /** Present when a repository's deployers were followed, or when there are several plans. */
  readonly clusters?: readonly ReportedCluster[];
  /** How full claims are. Present when a kubelet was asked. */
  readonly usage?: readonly VolumeUsage[];
  /** Present when `failOn` is given. */
  readonly gate?: Gate;
  /** The final objects, when asked for. */
  readonly objects?: readonly KubeObject[];
}

/** How much storage a plan saw, before or after the change, and how much it did not. */
export interface StorageCoverage {
  /** With those that StatefulSets and operators make. */
  readonly claims: number;
  /** What those claims request together. */
  readonly size: string;
  /** Those in the input, without the ones that the plan provisions. */
  readonly volumes: number;
  /** Claims that a pod names and the input does not show. */
  readonly assumedClaims: number;
  /** What the change touches and the plan could not follow, even if its finding is ignored. */
  readonly notChecked: readonly Key[];
  /** What was not read or rendered either, but is unchanged or shows no sign of storage. */
  readonly skipped: readonly Key[];
  /** The resources that the cluster's reader was forbidden to list, such as `nodes`. */
  readonly unlistedKinds: readonly string[];
}

export interface ReportedCluster {
  /** The folder of its root, or the destination that Argo CD or Flux is given. */
  readonly name: string;
  readonly objectCount: number;
  readonly apps: readonly ReportedApp[];
}

export interface ReportedApp {
  /** `HelmRelease shop/db` */
  readonly name: string;
  /** `unaffected`: the change cannot affect it, so it was not rendered. */
  readonly status: "rendered" | "unaffected" | "failed";
  /** Why it failed. */
  readonly reason?: string;
}

export interface OfCluster {
  /** Present when the report is of several clusters. */
  readonly cluster?: string;
}

/** An object, which another cluster may have too. */
export interface Subject extends OfCluster {
  readonly object: Key;
}

export interface Gate {
  readonly failOn: readonly string[];
  /** The codes of the findings that fail the run. It passes if there is none. */
  readonly failedBy: readonly string[];
}

export interface Remark extends Subject {
  readonly message: string;
}

export type ChangeAction =
  | "create"
  | "update"
  | "replace"
  | "keep"
  | "bind"
  | "provision"
  | "attach"
  | "detach"
  | "resize"
  | "release"
  | "delete";

export interface Change extends Subject {
  readonly action: ChangeAction;
  /** Follows the object's name and size in a line of text: `provisioned by x in zone y`. */
  readonly detail: string;
  /** Of the claim or volume. */
  readonly size?: string;
  /** What becomes of data that exists today. */
  readonly data?: { readonly fate: DataFate; readonly size: string };
}

export type DataFate = "kept" | "abandoned" | "deleted" | "unknown";

export interface ReportedFinding extends OfCluster {
  readonly code: string;
  readonly severity: Severity;
  /** The object to change. */
  readonly object: Key;
  /** The other objects that it affects. */
  readonly related: readonly Key[];
  /** It was there before, and the change neither touches its cause nor makes it worse. It fails nothing. */
  readonly existing: boolean;
  readonly message: string;
  /** Prose. Lines that start with two spaces are a list, a quotation or a command. */
  readonly cause: string;
  /** As `cause`. Commands are quoted for a POSIX shell and must not be wrapped. */
  readonly fix: string;
  readonly location?: Location;
  /** The app that deploys the object, such as `HelmRelease shop/db`. */
  readonly app?: string;
  /** It is accepted, and does not fail the run. */
  readonly waiver?: Waiver;
}

/** One workload's storage, before and after the change, for drawing. */
export interface WorkloadMap extends OfCluster {
  /** A workload, a bare pod, or a claim or volume that no pod uses. */
  readonly object: Key;
  /** Absent when the plan has no change. A claim or a volume has every chain that it is a part of. */
  readonly before?: readonly Chain[];
  readonly after: readonly Chain[];
  /** It exists on both sides, though one has no chain. */
  readonly isKept?: boolean;
}

/** One pod's way to one volume. A part is absent where the chain does not get that far. */
export interface Chain {
  readonly pod?: Link;
  readonly claim?: Link;
  readonly volume?: Link;
  readonly node?: Link;
  readonly paths?: readonly ContainerPath[];
  /** The first part that the chain fails to reach, and the finding that says why. */
  readonly broken?: { readonly at: ChainPart; readonly code: string };
}

/** Where one of the pod's containers sees the volume. */
export interface ContainerPath {
  readonly path: string;
  /** `container db, subPath v2, read-only` */
  readonly detail: string;
}

export type ChainPart = "pod" | "claim" | "volume" | "node";

export interface Link {
  /** `inline/NAME` for a volume that is written in the pod. */
  readonly object: Key;
  /** A phase such as `Bound`, or a word such as `Ready`, `Terminating`, `Crashing`, `missing` or `inline`. */
  readonly state: string;
  /** Size, class, driver or zone, in a few words. */
  readonly detail: string;
  /** The errors and warnings about it that break no link. */
  readonly flags?: readonly Flag[];
  /** What a claim requests, or a volume holds. */
  readonly size?: string;
  /** A claim's class, or words for one that has no name. */
  readonly className?: string;
  /** A Bound claim that no pod or workload uses after the change. */
  readonly isUnused?: boolean;
  /** The plan has made up its name. */
  readonly isUnnamed?: boolean;
}

export interface Flag {
  readonly code: string;
  readonly severity: Severity;
}

/** All that a plan yields: the report, and what only some formats show. */
export interface PlanResult {
  readonly report: Report;
  /** Contradictory feature gates. The command prints them on standard error. */
  readonly gateWarnings: readonly string[];
  /** Computed on demand. */
  maps(): readonly WorkloadMap[];
}
