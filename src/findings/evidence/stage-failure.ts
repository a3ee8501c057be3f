import { lastSeen } from "../../model/events.ts";
import type { Attachment, Claim, Event, Pod } from "../../model/objects.ts";
import type { Context } from "../../rules/context.ts";
import type { VolumeUse } from "../../rules/pod-volumes.ts";

/** The state as it was read, before the plan has moved anything on. */
export interface StateContext extends Context {
  readonly nowMs: number;
}

export type VolumeStage = "provision" | "attach" | "mount";

/** What a pod of a driver may be there for. */
export type DriverTask = VolumeStage | "resize";

/** An error in the cluster's own words: a warning event, or a field of a status. */
export interface ClusterError {
  readonly reason: string;
  readonly message: string;
  readonly time?: string;
}

export function errorOf(event: Event): ClusterError {
  return { reason: event.reason ?? "", message: event.message ?? "", time: lastSeen(event) };
}

/** What shows a failure that no error names. */
export type FailureSign =
  | { readonly kind: "no-attacher" | "never-mounted" | "driver-down" | "needs-self-link" }
  | { readonly kind: "helper-failed"; readonly helper: Pod }
  /** `other` is the attachment that stays. */
  | { readonly kind: "two-nodes"; readonly other: Attachment };

/** A stage that the state shows to be failing for one volume. */
export interface StageFailure {
  readonly stage: VolumeStage;
  /** What it holds back. */
  readonly object: Claim | Attachment | Pod;
  /** Newest first. */
  readonly errors: readonly ClusterError[];
  readonly sign?: FailureSign;
  /** The CSI driver, other provisioner or in-tree plugin, if the input tells. */
  readonly driver?: string;
  readonly nodeName?: string;
  /** The pod that waits for the volume on that node, and which of its volumes it is. */
  readonly pod?: Pod;
  readonly use?: VolumeUse;
  readonly attachment?: Attachment;
}

/** What a driver is waited for, and on which node. */
export interface DriverWork extends Pick<StageFailure, "driver" | "nodeName" | "use"> {
  readonly stage: DriverTask;
}
