/**
 * The server accepts deprecated annotations, labels and volume sources, because refusing them would
 * break existing manifests. It returns warnings instead. These are shared by several kinds.
 *
 * Upstream: GetWarningsForPersistentVolumeClaim in pkg/api/persistentvolumeclaim/util.go;
 * GetNodeLabelDeprecatedMessage in pkg/api/node/util.go
 */
import { annotation, label } from "../../model/names.ts";
import type { ClaimSpec, NodeSelectorTerm } from "../../model/objects.ts";
import { formatQuantity, isFractional, parseQuantity } from "../../model/quantity.ts";
import type { Release } from "../../model/release/release.ts";
import { canonicalQuantity } from "./fields.ts";
import type { PartialClaim } from "./prepare-claim.ts";

const wholeNumber = /^\d+(?:[KMGTPE]i|[kMGTPE])?$/;

export function fractionalBytes(path: string, written: string | number | undefined): string[] {
  if (written === undefined || wholeNumber.test(String(written))) return [];
  const quantity = parseQuantity(String(written));
  // The server looks only at thousandths, rounded up.
  if (!quantity || !isFractional(canonicalQuantity(String(written)))) return [];
  return [
    `${path}: fractional byte value "${formatQuantity(quantity)}" is invalid, must be an integer`,
  ];
}

export const BETA_CLASS_WARNING = `metadata.annotations[${annotation.betaClass}]: deprecated since v1.8; use "storageClassName" attribute instead`;

export function claimSpecWarnings(
  path: string,
  spec: ClaimSpec | undefined,
  release: Release,
): string[] {
  if (!release.has("warnsOfFractionalClaims")) return [];
  const { requests, limits } = spec?.resources ?? {};
  return [
    ...fractionalBytes(`${path}.resources.requests[storage]`, requests?.storage),
    ...fractionalBytes(`${path}.resources.limits[storage]`, limits?.storage),
  ];
}

/** The warnings with which the API server accepts a claim, in its exact words. */
export function claimWarnings(claim: PartialClaim | undefined, release: Release): string[] {
  const warnings = claimSpecWarnings("spec", claim?.spec, release);
  const hasBetaClass = claim?.metadata?.annotations?.[annotation.betaClass] !== undefined;
  if (!hasBetaClass || !release.has("warnsOfBetaClass")) return warnings;
  return [BETA_CLASS_WARNING, ...warnings];
}

/** Beta node labels, with what replaced them and when. */
export const betaLabels: ReadonlyMap<string, { label: string; since: string }> = new Map([
  ["beta.kubernetes.io/arch", { label: "kubernetes.io/arch", since: "v1.14" }],
  ["beta.kubernetes.io/os", { label: "kubernetes.io/os", since: "v1.14" }],
  [
    "beta.kubernetes.io/instance-type",
    { label: "node.kubernetes.io/instance-type", since: "v1.17" },
  ],
  [label.betaRegion, { label: label.region, since: "v1.17" }],
  [label.betaZone, { label: label.zone, since: "v1.17" }],
]);

const obsoleteLabels: ReadonlyMap<string, string> = new Map([
  ["app.kubernetes.io/created-by", "deprecated since v1.9"],
  [
    "scheduler.alpha.kubernetes.io/preferAvoidPods",
    "deprecated since v1.22; use Taints and Tolerations instead",
  ],
  ["node-role.kubernetes.io/master", 'use "node-role.kubernetes.io/control-plane" instead'],
]);

/** `prefix` is all that comes before the server's warning about a deprecated node label. */
export function labelWarnings(prefix: string, key: string, release: Release): string[] {
  const next = betaLabels.get(key);
  if (next) return [`${prefix} deprecated since ${next.since}; use "${next.label}" instead`];
  const warning = obsoleteLabels.get(key);
  return warning && release.has("warnsOfObsoleteLabels") ? [`${prefix} ${warning}`] : [];
}

export function termWarnings(
  path: string,
  { matchExpressions = [] }: NodeSelectorTerm,
  release: Release,
): string[] {
  return matchExpressions.flatMap(({ key }, i) =>
    labelWarnings(`${path}.matchExpressions[${i}].key: ${key} is`, key, release),
  );
}

interface Deprecation {
  readonly text: string;
  /** The field's name in the warning. */
  readonly shownAs?: string;
  /** A PersistentVolume with this source gets no warning. */
  readonly isInlineOnly?: boolean;
}

function removal(deprecatedIn: string, removedIn: string): string {
  return `deprecated in ${deprecatedIn}, non-functional in ${removedIn}+`;
}

/** By source field, in the words of the newest releases. */
export const deprecatedSources: ReadonlyMap<string, Deprecation> = new Map<string, Deprecation>([
  ["photonPersistentDisk", { text: removal("v1.11", "v1.16") }],
  ["gitRepo", { text: "deprecated in v1.11", isInlineOnly: true }],
  ["scaleIO", { text: removal("v1.16", "v1.22") }],
  ["flocker", { text: removal("v1.22", "v1.25"), isInlineOnly: true }],
  ["storageos", { text: removal("v1.22", "v1.25"), shownAs: "storageOS" }],
  ["quobyte", { text: removal("v1.22", "v1.25"), isInlineOnly: true }],
  ["glusterfs", { text: removal("v1.25", "v1.26") }],
  ["cephfs", { text: removal("v1.28", "v1.31") }],
  ["rbd", { text: removal("v1.28", "v1.31") }],
]);
