import type { Severity } from "./finding.ts";

function code(
  severity: Severity,
  title: string,
): { readonly severity: Severity; readonly title: string } {
  return { severity, title };
}

/** Every finding's code, with its usual severity. Codes are stable. */
export const catalogue = {
  rejected: code("error", "The API server refuses the object"),
  "data-source-dropped": code("error", "The API server drops the claim's data source"),

  "no-default-class": code("error", "The claim names no class, and there is no default"),
  "class-not-found": code("error", "The class does not exist"),
  "no-matching-volume": code("error", "Nothing provisions the claim, and no volume fits"),
  "volume-released": code("error", "The volume is still reserved for a deleted claim"),
  "driver-not-installed": code("error", "The CSI driver is not on the nodes"),
  "plugin-removed": code("error", "The release has no such in-tree plugin"),
  "untranslatable-volume": code("error", "CSI migration cannot translate the in-tree volume"),
  "access-mode-unsupported": code("error", "The driver refuses the access mode"),
  "class-parameters-invalid": code("error", "The provisioner refuses the class's parameters"),
  "node-name-skips-binding": code("error", "A pod with nodeName never triggers delayed binding"),
  "selected-node-gone": code("error", "The claim waits for a node that no longer exists"),
  "sync-wave-deadlock": code("error", "Argo CD waits for a claim that waits for a later wave"),
  "data-source-not-found": code("error", "The snapshot or claim to copy is missing or not ready"),
  "restore-too-small": code("error", "The claim is smaller than its source"),
  "restore-mismatch": code("error", "The claim's volume mode or driver differs from its source's"),

  "claim-not-found": code("error", "The pod's claim does not exist"),
  "no-node-for-volume": code("error", "No node suits both the pod and its volumes"),
  "attach-limit": code("error", "Every suitable node is at the driver's limit"),
  "multi-attach": code("error", "A single-node or single-pod volume is wanted in two places"),
  "attachment-on-dead-node": code(
    "error",
    "The volume is attached to a node that is gone or not ready",
  ),
  "rollout-deadlock": code(
    "warning",
    "A Deployment can start a second pod for a single-node volume",
  ),
  "claim-listed-twice": code("warning", "A pod lists one claim under two volume names"),
  "duplicate-volume-handle": code("warning", "Two volumes have the same driver and handle"),

  "claim-lost": code("error", "The bound claim's volume is gone or belongs to another claim"),
  "stuck-terminating": code("error", "A finalizer holds the deleted object"),
  "resize-stalled": code("warning", "Nothing will finish the claim's expansion"),
  "stuck-unexplained": code("warning", "It has been stuck for five minutes, and no rule says why"),

  "data-deleted": code("error", "The change deletes a claim, and its disk with it"),
  "data-abandoned": code("warning", "The workload comes up on a new, empty volume"),
  "leaks-disk": code("warning", "The volume goes but its disk stays"),

  "default-class-hides-volume": code(
    "warning",
    "The default class hides the volume written for the claim",
  ),
  "several-default-classes": code("warning", "Several classes are marked as the default"),
  "immediate-binding-across-zones": code(
    "warning",
    "Zonal disks are made before their pods are placed",
  ),
  "fs-group-ignored": code("note", "The volume does not apply the pod's fsGroup"),
  "beta-topology-labels": code("warning", "A volume or class depends on beta zone labels"),
  "unused-claim": code("note", "No workload uses the bound claim"),
  "in-tree-volume": code("note", "CSI migration serves an in-tree volume or class"),
  waiting: code("note", "It waits, and storage is not at fault"),
} as const;

export type Code = keyof typeof catalogue;

export function isCode(text: string): text is Code {
  return Object.hasOwn(catalogue, text);
}
