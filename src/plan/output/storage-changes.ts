// What a plan lists for a claim, a volume or an attachment.
import { topologyScope } from "../../model/drivers.ts";
import { keyFor } from "../../model/keys.ts";
import { annotationOf, isAssumed } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Attachment, Claim, Volume } from "../../model/objects.ts";
import {
  affinityTermsOf,
  capacityOf,
  claimIdOf,
  isBound,
  reclaimPolicyOf,
  requestBytes,
  requestOf,
} from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { classText, isAssumedNode } from "../../findings/simulated.ts";
import { sizeOf } from "../../findings/words.ts";
import { isReleased } from "../../rules/binding/fit.ts";
import { volumeOf } from "../../rules/indexes.ts";
import { isGrowing } from "../../rules/resizing.ts";
import type { ChangeRecord, ChangeEntry } from "../change-record.ts";

/** Where a volume is, as exactly as its node affinity says: `on node-1`, `in eu-west-1a`. */
export function placeOf(volume: Volume, madeUpNames: ReadonlySet<string>): string | undefined {
  const requirements = (affinityTermsOf(volume) ?? []).flatMap(
    ({ matchExpressions = [] }) => matchExpressions,
  );
  const scope = ["host", "zone", "region"].find((each) =>
    requirements.some(({ key }) => topologyScope(key) === each),
  );
  const values = requirements
    .flatMap(({ key, values: each = [] }) => (scope && topologyScope(key) === scope ? each : []))
    .filter((value) => value && !madeUpNames.has(value));
  if (values.length === 0) return undefined;
  return `${scope === "host" ? "on" : "in"} ${listed([...new Set(values)])}`;
}

function bindingEntries(claim: Claim, { cluster, base }: ChangeRecord): ChangeEntry[] {
  const volume = volumeOf(cluster.store, claim);
  const size = sizeOf(claim, volume);
  const real = volume && !isAssumed(volume) ? volume : undefined;
  const place = real ? placeOf(real, cluster.madeUpNames) : "(assumed)";
  const suffix = place ? ` ${place}` : "";
  const name = real ? `volume ${real.metadata.name}` : "a volume";
  const bind: ChangeEntry = { action: "bind", size, detail: `bound to ${name}${suffix}` };
  const isSimulated = volume && cluster.originOf(volume) === "simulated";
  if (!isSimulated || base.get("PersistentVolume", volume.metadata.name)) return [bind];
  const by = real
    ? (real.spec.csi?.driver ?? annotationOf(real, annotation.provisionedBy))
    : classText(claim);
  return [{ action: "provision", size, detail: `provisioned by ${by}${suffix}` }, bind];
}

export function claimEntries(
  before: Claim | undefined,
  after: Claim,
  record: ChangeRecord,
): ChangeEntry[] {
  const size = requestOf(after);
  const wasBound = before && isBound(before);
  const binding = isBound(after) && !wasBound ? bindingEntries(after, record) : [];
  if (!before)
    return [{ action: "create", size, detail: isBound(after) ? "" : "Pending" }, ...binding];
  if (!wasBound) return binding;
  if (requestBytes(after) > requestBytes(before) || (isGrowing(before) && !isGrowing(after))) {
    const from = before.status?.capacity?.storage ?? requestOf(before);
    const detail = `grows from ${from}${isGrowing(after) ? ", not yet finished" : ""}`;
    return [{ action: "resize", size, detail }];
  }
  return after.status?.phase === "Lost" ? [{ action: "update", size, detail: "becomes Lost" }] : [];
}

export function volumeEntries(
  before: Volume | undefined,
  after: Volume,
  isTouched: boolean,
  { cluster }: ChangeRecord,
): ChangeEntry[] {
  const size = capacityOf(after);
  if (!before)
    return isTouched
      ? [{ action: "create", size, detail: placeOf(after, cluster.madeUpNames) ?? "" }]
      : [];
  const policy = reclaimPolicyOf(after);
  if (isReleased(after) && !isReleased(before))
    return [{ action: "release", size, detail: `${after.status?.phase}; its policy is ${policy}` }];
  return policy === reclaimPolicyOf(before)
    ? []
    : [{ action: "update", size, detail: `its reclaim policy becomes ${policy}` }];
}

export function attachmentEntries(
  before: Attachment | undefined,
  after: Attachment | undefined,
  { cluster, base }: ChangeRecord,
): ChangeEntry[] {
  const { spec } = (after ?? before) as Attachment;
  const name = spec.source.persistentVolumeName ?? "";
  const volume = cluster.store.get("PersistentVolume", name) ?? base.get("PersistentVolume", name);
  const [was, now] = [before, after].map((each) => each?.status?.attached ?? false);
  if (!volume || was === now || isAssumedNode(cluster.store, spec.nodeName)) return [];
  const claimId = claimIdOf(volume) ?? "";
  if (!now && !cluster.store.get("PersistentVolumeClaim", claimId)) return [];
  const entry = now
    ? ({ action: "attach", detail: `attached to ${spec.nodeName}` } as const)
    : ({ action: "detach", detail: `detached from ${spec.nodeName}` } as const);
  return [{ ...entry, object: keyFor("PersistentVolumeClaim", claimId), size: capacityOf(volume) }];
}
