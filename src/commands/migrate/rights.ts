import type { Blocker } from "../journalled/blocker.ts";
import type { WorkloadName } from "../journalled/workloads.ts";
import { configMaps } from "../journalled/journal.ts";
import type { MigrateSession } from "./session.ts";
import type { Goal } from "../journalled/session.ts";
import { accessCheck, rights, rightsToCreateJournals } from "../journalled/rights.ts";

export type RightsCheck = (
  namespace: string | undefined,
  workloads: readonly WorkloadName[],
) => Promise<Blocker[]>;

/** Checks before anything is touched, so that no run is refused between a deletion and a creation. */
export async function rightsCheck(session: MigrateSession, goal: Goal): Promise<RightsCheck> {
  const name = session.options.journalNamespace;
  const always = [
    ...rights("get patch", "PersistentVolume"),
    ...rights("get patch delete", configMaps, name),
  ];
  const toReplace = [
    ...rights("create delete", "PersistentVolume"),
    ...(["VolumeAttachment", "Node", "CSINode"] as const).flatMap((kind) => rights("list", kind)),
    ...(await rightsToCreateJournals(session)),
  ];
  const check = accessCheck(session, "migrate");
  return async (namespace, workloads) => {
    const needed = [
      ...always,
      ...rights("get patch", "PersistentVolumeClaim", namespace),
      ...workloads.flatMap((each) => rights("get patch", each.kind, each.namespace)),
      ...(goal === "commit" ? [] : [...toReplace, ...rights("list", "Pod", namespace)]),
    ];
    return check(needed);
  };
}
