import type { Proposal } from "./assess.ts";
import { workloadKey } from "../journalled/workloads.ts";

export function workloadKeysOf({ workloads, selected }: Proposal): string[] {
  return [...workloads, ...selected.stopped].map(workloadKey);
}

/**
 * Groups the volumes for which workloads are scaled: each group has all the volumes of one workload,
 * or of several that share a volume. The groups keep the order of their first volumes.
 */
export function groupedByWorkload(proposals: readonly Proposal[]): Proposal[][] {
  const byWorkload = new Map<string, Proposal[]>();
  for (const each of proposals) {
    for (const key of workloadKeysOf(each))
      byWorkload.set(key, [...(byWorkload.get(key) ?? []), each]);
  }
  const groups: Proposal[][] = [];
  for (const [first] of byWorkload.values()) {
    // Both loops see what is added and deleted on the way.
    const group = new Set(first && [first]);
    for (const member of group) {
      for (const key of workloadKeysOf(member)) {
        for (const neighbour of byWorkload.get(key) ?? []) group.add(neighbour);
        byWorkload.delete(key);
      }
    }
    groups.push([...group]);
  }
  return groups;
}
