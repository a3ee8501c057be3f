/**
 * A ResourceQuota limits the number and total size of a namespace's claims, overall and by class.
 * The server checks it on write, before any disk is made. An update is charged only for its
 * increase, so a namespace that is over its quota can still edit its claims.
 *
 * Upstream: pvcEvaluator.Usage in pkg/quota/v1/evaluator/core/persistent_volume_claims.go
 */
import { kindInfo } from "../../model/kinds.ts";
import { memoised } from "../../model/memoised.ts";
import { entry } from "../../model/metadata.ts";
import type {
  Claim,
  KubeObject,
  Requirement,
  ResourceQuota,
  Snapshot,
} from "../../model/objects.ts";
import { bytesOf, formatQuantity, parseQuantity } from "../../model/quantity.ts";
import { meets } from "../../model/selectors.ts";
import { attributesClassesOf, classNameOf, requestBytes, requestOf } from "../../model/storage.ts";
import { type Projection, type View } from "../../model/view.ts";
import type { Release } from "../../model/release/release.ts";
import { byNamespace, quotasIn } from "../indexes.ts";
import { canonicalQuantity } from "./fields.ts";
import type { Problem } from "./problem.ts";
import type { AdmissionContext } from "./strategy.ts";

/** Whole bytes or objects, by the name that a quota gives the resource. */
type Usage = Map<string, bigint>;

const snapshotsIn = byNamespace("VolumeSnapshot");

const STORAGE = "requests.storage";
const ATTRIBUTES_SCOPE = "VolumeAttributesClass";

/** After a cancelled expansion, a claim is still charged for what the driver may have allocated. */
function usageOf(claim: Claim | undefined): Usage {
  if (!claim) return new Map();
  const allocated = bytesOf(claim.status?.allocatedResources?.storage ?? "0");
  const sizeBytes = allocated > requestBytes(claim) ? allocated : requestBytes(claim);
  const usage: Usage = new Map([["count/persistentvolumeclaims", 1n]]);
  const className = classNameOf(claim);
  for (const prefix of className ? ["", `${className}.storageclass.storage.k8s.io/`] : [""]) {
    usage.set(`${prefix}persistentvolumeclaims`, 1n).set(prefix + STORAGE, sizeBytes);
  }
  return usage;
}

function add(total: Usage, usage: Usage, sign: bigint): Usage {
  for (const [name, amount] of usage) total.set(name, (total.get(name) ?? 0n) + sign * amount);
  return total;
}

/** By namespace, then by the joined attributes classes, which are all that a quota's scope can ask of a claim. */
type UsageIndex = Map<string, Map<string, Usage>>;

function record(index: UsageIndex, claim: Claim, sign: bigint): void {
  const [namespace, attributes] = [
    claim.metadata.namespace ?? "",
    attributesClassesOf(claim).join(),
  ];
  const groups = memoised(index, namespace, () => new Map<string, Usage>());
  groups.set(attributes, add(groups.get(attributes) ?? new Map(), usageOf(claim), sign));
}

const claimUsage: Projection<"PersistentVolumeClaim", UsageIndex> = {
  kind: "PersistentVolumeClaim",
  empty: () => new Map(),
  change(index, before, after) {
    if (before) record(index, before, -1n);
    if (after) record(index, after, 1n);
  },
};

function scopesOf({ spec }: ResourceQuota): Requirement[] {
  const selected = spec?.scopeSelector?.matchExpressions ?? [];
  return [
    ...(spec?.scopes ?? []).map((key) => ({ key, operator: "Exists" })),
    ...selected.map(({ scopeName, ...rest }) => ({ key: scopeName, ...rest })),
  ];
}

function covers(quota: ResourceQuota, attributes: string, release: Release): boolean {
  const names = attributes === "" ? [undefined] : attributes.split(",");
  return scopesOf(quota).every(
    (scope) =>
      scope.key === ATTRIBUTES_SCOPE &&
      release.has("quotaByAttributesClass") &&
      release.enabled("VolumeAttributesClass") &&
      names.some((name) => meets(name, scope)),
  );
}

interface QuotaCharge {
  readonly kind: "PersistentVolumeClaim" | "VolumeSnapshot";
  readonly requested: Usage;
  /** What the objects in the view use. */
  readonly seen: Usage;
  /** A size in whose units bytes are shown. */
  readonly spelling: string;
}

/** If the input shows none of the cluster's own objects, their usage is in the quota's status. */
function usedOf(
  quota: ResourceQuota,
  name: string,
  { kind, seen }: QuotaCharge,
  view: View,
): bigint {
  const isUnknown = view.coverage(kind, quota.metadata.namespace) === "unknown";
  const unseen = isUnknown ? bytesOf(entry(quota.status?.used, name) ?? "0") : 0n;
  return unseen + (seen.get(name) ?? 0n);
}

function exceededProblems(quota: ResourceQuota, charge: QuotaCharge, view: View): Problem[] {
  const format = parseQuantity(charge.spelling)?.format ?? "binary";
  const exceeded = [...charge.requested.keys()].sort().flatMap((name) => {
    const [hard, requested = 0n] = [entry(quota.spec?.hard, name), charge.requested.get(name)];
    const used = usedOf(quota, name, charge, view);
    if (hard === undefined || requested <= 0n || used + requested <= bytesOf(hard)) return [];
    const print = (amount: bigint): string =>
      name.endsWith(STORAGE) ? formatQuantity({ nanos: amount * 10n ** 9n, format }) : `${amount}`;
    const limited = canonicalQuantity(hard);
    return [
      {
        name,
        requested: print(requested),
        used: print(used),
        limited,
        needed: print(used + requested),
      },
    ];
  });
  if (exceeded.length === 0) return [];
  const list = (column: "requested" | "used" | "limited" | "needed"): string =>
    exceeded.map((row) => `${row.name}=${row[column]}`).join(",");
  const { name } = quota.metadata;
  return [
    {
      ...(exceeded.some((row) => row.name.endsWith(STORAGE)) && {
        field: `spec.resources.${STORAGE}`,
      }),
      reason: "quota",
      message: `exceeded quota: ${name}, requested: ${list("requested")}, used: ${list("used")}, limited: ${list("limited")}`,
      fix: `raise ResourceQuota "${name}" to ${list("needed")}, or ask for less`,
    },
  ];
}

function firstExceeded(
  object: KubeObject,
  view: View,
  chargeTo: (quota: ResourceQuota) => QuotaCharge | undefined,
): Problem[] {
  for (const quota of quotasIn(view, object.metadata.namespace ?? "")) {
    const charge = chargeTo(quota);
    const problems = charge ? exceededProblems(quota, charge, view) : [];
    if (problems.length > 0) return problems;
  }
  return [];
}

export function claimQuotaProblems(
  claim: Claim,
  old: Claim | undefined,
  { view, release }: AdmissionContext,
): Problem[] {
  return firstExceeded(claim, view, (quota) => {
    if (!covers(quota, attributesClassesOf(claim).join(), release)) return undefined;
    const charged =
      old && covers(quota, attributesClassesOf(old).join(), release) ? old : undefined;
    const seen: Usage = new Map();
    const groups = view.project(claimUsage).get(claim.metadata.namespace ?? "");
    for (const [attributes, usage] of groups ?? []) {
      if (covers(quota, attributes, release)) add(seen, usage, 1n);
    }
    const requested = add(usageOf(claim), usageOf(charged), -1n);
    return { kind: "PersistentVolumeClaim", requested, seen, spelling: requestOf(claim) };
  });
}

export function snapshotQuotaProblems(snapshot: Snapshot, view: View): Problem[] {
  const { plural, group } = kindInfo.VolumeSnapshot;
  const counted = (count: number): Usage => new Map([[`count/${plural}.${group}`, BigInt(count)]]);
  return firstExceeded(snapshot, view, (quota) => {
    if (scopesOf(quota).length > 0) return undefined;
    const seen = counted(snapshotsIn.count(view, snapshot.metadata.namespace ?? ""));
    return { kind: "VolumeSnapshot", requested: counted(1), seen, spelling: "1" };
  });
}
