// A volume's reclaim policy during a move, and whether two volumes are the same storage.
import { isDeepStrictEqual } from "node:util";
import { describe } from "../../model/keys.ts";
import { annotationOf, isDeleting } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { KubeObject, Volume, VolumeSpec } from "../../model/objects.ts";
import { sourceFieldOf } from "../../model/release/plugins.ts";
import { reclaimPolicyOf } from "../../model/storage.ts";
import { reachesNode } from "../../rules/binding/fit.ts";
import { csiViewOf, uniqueVolumeName } from "../../rules/csi-volume.ts";
import { type Blocker, blocker } from "../journalled/blocker.ts";
import { MOVE_MARK, unfinishedWork } from "../journalled/marks.ts";
import type { ClusterContext } from "./copy/nodes.ts";
import { type Draft, type Journal, markOf } from "./journal.ts";
import { patch, type Steps, stop } from "./steps.ts";

/** Written in the same request that sets Retain, so the policy can be neither lost nor stale. */
const POLICY = "stowage.dev/reclaim-policy";

/** What the last committed move did, as `grow pvc/shop/data`. It tells a later rollback that it is too late. */
export const LAST_MOVE = "stowage.dev/last-move";

export function isMarked(object: KubeObject | undefined, journal: Draft): boolean {
  return object !== undefined && annotationOf(object, MOVE_MARK) === markOf(journal);
}

export function mark(object: KubeObject, journal: Draft): Steps {
  if (isMarked(object, journal)) return [];
  return patch(object, { metadata: { annotations: { [MOVE_MARK]: markOf(journal) } } });
}

/** Whether the volume was made during this move, and so holds no one else's data. */
export function wasProvisionedFor({ stored }: Journal, volume: Volume | undefined): boolean {
  if (!volume || annotationOf(volume, annotation.provisionedBy) === undefined) return false;
  return (volume.metadata.creationTimestamp ?? "") >= (stored.metadata.creationTimestamp ?? "");
}

/** The reclaim policy that the volume had before the move, and gets back. */
export function ownPolicyOf(volume: Volume): string {
  return annotationOf(volume, POLICY) ?? reclaimPolicyOf(volume);
}

export function retain(volume: Volume, journal: Draft): Steps {
  const isOurs = isMarked(volume, journal);
  if (isOurs && reclaimPolicyOf(volume) === "Retain") return [];
  const others = isOurs ? [] : unfinishedWork(volume);
  if (others.length > 0) return stop(...others);
  const policy = isOurs ? ownPolicyOf(volume) : reclaimPolicyOf(volume);
  return patch(volume, {
    metadata: {
      annotations: { [MOVE_MARK]: markOf(journal), [POLICY]: policy, [LAST_MOVE]: null },
    },
    spec: { persistentVolumeReclaimPolicy: "Retain" },
  });
}

/** Ends the move's hold on a volume: it stays Retain, gets its own policy, or also becomes Available. */
export function letGo(
  volume: Volume | undefined,
  journal: Journal,
  how: "retained" | "restored" | "free",
): Steps {
  if (!volume || !isMarked(volume, journal)) return [];
  return patch(volume, {
    metadata: { annotations: { [MOVE_MARK]: null, [POLICY]: null } },
    spec: {
      persistentVolumeReclaimPolicy: how === "retained" ? "Retain" : ownPolicyOf(volume),
      claimRef: how === "free" ? null : undefined,
    },
  });
}

export function volumeGone(name: string, volume: Volume | undefined, fix: string): Blocker[] {
  if (volume && !isDeleting(volume)) return [];
  return [
    blocker("terminating", `volume ${name} ${volume ? "is being" : "has been"} deleted`, fix),
  ];
}

function pathsOverlap(a: string, b: string): boolean {
  const parts = (path: string) => path.split("/").filter((part) => part !== "" && part !== ".");
  const [first, second] = [parts(a), parts(b)];
  return first.every((part, at) => at >= second.length || part === second[at]);
}

function nodePathOf({ local, hostPath }: VolumeSpec): string | undefined {
  return (local ?? hostPath)?.path;
}

/** What the objects show. The copy pod also looks at the storage itself. */
function sharesStorage(a: Volume, b: Volume, { nodes, release }: ClusterContext): boolean {
  const [pathA, pathB] = [nodePathOf(a.spec), nodePathOf(b.spec)];
  if (pathA && pathB)
    return (
      pathsOverlap(pathA, pathB) &&
      nodes.some((node) => reachesNode(a, node) && reachesNode(b, node))
    );
  if (a.spec.nfs && b.spec.nfs)
    return (
      a.spec.nfs.server === b.spec.nfs.server && pathsOverlap(a.spec.nfs.path, b.spec.nfs.path)
    );
  const [csiA, csiB] = [csiViewOf(a, release)?.csi, csiViewOf(b, release)?.csi];
  if (csiA && csiB) return uniqueVolumeName(csiA) === uniqueVolumeName(csiB);
  const field = sourceFieldOf(a.spec) as keyof VolumeSpec;
  return isDeepStrictEqual(a.spec[field], b.spec[field]);
}

export const REPLACE_TARGET = "give the class a volume that is empty and has storage of its own";

export function sharedStorage(
  old: Volume,
  target: Volume,
  cluster: ClusterContext,
): Blocker | undefined {
  if (!sharesStorage(old, target, cluster)) return undefined;
  const message = `${describe(target)} shares its storage with ${describe(old)}`;
  return blocker("shared-storage", message, REPLACE_TARGET);
}
