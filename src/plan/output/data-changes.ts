import { isDeepStrictEqual } from "node:util";
import { type Key, keyOf } from "../../model/keys.ts";
import type { Claim, Volume } from "../../model/objects.ts";
import { capacityOf } from "../../model/storage.ts";
import { getByKey } from "../../model/view.ts";
import { is, kindOf } from "../../model/kinds.ts";
import type { DeletedClaim } from "../../findings/data-deleted/index.ts";
import type { DeletedSnapshot } from "../../findings/data-deleted/snapshots.ts";
import type { DiskFate } from "../../findings/disk-fate.ts";
import { mayHoldData } from "../../findings/simulated.ts";
import { sizeOf } from "../../findings/words.ts";
import { volumeOf } from "../../rules/indexes.ts";
import { claimsLeftByOperators, replacedUnpruned } from "../operators/findings.ts";
import type { ChangeRecord, ChangeEntry } from "../change-record.ts";
import type { DeletedOnApply } from "../deploy/stale-uids.ts";

function* entriesOnApply({ volumes, orphans }: DeletedOnApply): Iterable<[Key, ChangeEntry]> {
  const deleted = (detail: string, volume: Volume, fate: DiskFate): ChangeEntry => {
    const size = capacityOf(volume);
    const data = { fate: fate === "leaked" ? "abandoned" : fate, size } as const;
    return { action: "delete", size, detail, data };
  };
  for (const { volume, claim } of volumes) {
    const fate = claim === "unknown" ? "unknown" : "deleted";
    const detail = `Released once applied; its data ${fate === "unknown" ? "may be" : "is"} DELETED`;
    yield [keyOf(volume), deleted(detail, volume, fate)];
  }
  for (const { object, data } of orphans) {
    const detail = "deleted once applied, as its owner is gone";
    yield [
      keyOf(object),
      data ? deleted(detail, data.volume, data.fate) : { action: "delete", detail },
    ];
  }
}

function deletedClaimEntry(
  { volume, isVolumeStored, size, fate, removal }: DeletedClaim,
  isAbandoned: boolean,
): ChangeEntry {
  const name = isVolumeStored ? `volume ${volume?.metadata.name}` : "its volume";
  const outcome = {
    deleted: `${name} is DELETED with it`,
    kept: `${name} keeps its data`,
    leaked: `the disk of ${name} is left behind`,
    unknown: "its data may be DELETED with it",
  }[fate];
  const data = { fate: isAbandoned || fate === "leaked" ? "abandoned" : fate, size } as const;
  return { action: "delete", size, detail: `${removal.label}; ${outcome}`, data };
}

function deletedSnapshotEntry({ content, size, removal }: DeletedSnapshot): ChangeEntry {
  const detail = `${removal.label}; its copy of the data ${content ? "is" : "may be"} DELETED with it`;
  return { action: "delete", size, detail, data: { fate: content ? "deleted" : "unknown", size } };
}

/** What becomes of the data of each claim or snapshot that the change deletes or leaves behind. Later entries replace earlier ones. */
export function dataEntries(record: ChangeRecord): Map<Key, ChangeEntry> {
  const { deletedClaims, deletedOnApply, leftBehind, applier, remover, kept, stranded, cluster } =
    record;
  const { store } = cluster;
  const entries = new Map<Key, ChangeEntry>();
  const keep = (claim: Claim, detail: string, fate: "kept" | "abandoned"): void => {
    const size = sizeOf(claim, volumeOf(store, claim));
    const data = mayHoldData(claim, cluster.checkContext()) ? { fate, size } : undefined;
    entries.set(keyOf(claim), { action: "keep", size, detail, data });
  };
  for (const claim of leftBehind.unused) keep(claim, "kept, though nothing uses it now", "kept");
  for (const [key, because] of kept) {
    const object = getByKey(store, key);
    if (!object || kindOf(object) === "Other") continue;
    const detail = `kept, because ${because}`;
    if (is("PersistentVolumeClaim", object)) keep(object, detail, "kept");
    else entries.set(key, { action: "keep", detail });
  }
  const replaced = [...stranded, ...replacedUnpruned(record)].map(({ claim }) => claim);
  for (const old of [...leftBehind.abandoned, ...replaced])
    keep(old, "ABANDONED: its data stays, but the workload no longer uses it", "abandoned");
  for (const { claim, isAbandoned } of claimsLeftByOperators(record)) {
    if (!claim.spec.resources) continue;
    if (isAbandoned) keep(claim, "ABANDONED: its data stays, but is no longer used", "abandoned");
    else keep(claim, "kept, though nothing uses it now", "kept");
  }
  // The store does not show that a variable, a ConfigMap or a Secret changes.
  for (const { reason, user, oldContainer, container } of leftBehind.paths) {
    if ((reason !== "other-folder" && reason !== "setting") || applier.touched.has(keyOf(user)))
      continue;
    const detail = isDeepStrictEqual(oldContainer.written, container.written)
      ? "its pods read a changed setting when they next start"
      : "its pods are replaced";
    entries.set(keyOf(user), { action: "update", detail });
  }
  for (const each of remover.deletedSnapshots())
    entries.set(keyOf(each.snapshot), deletedSnapshotEntry(each));
  for (const deleted of deletedClaims) {
    const key = keyOf(deleted.claim);
    entries.set(key, deletedClaimEntry(deleted, entries.get(key)?.data?.fate === "abandoned"));
  }
  for (const [key, entry] of entriesOnApply(deletedOnApply)) entries.set(key, entry);
  return entries;
}
