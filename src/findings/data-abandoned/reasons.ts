// The ways in which a path loses its data, and how serious each is.
import { sourceReferenceOf } from "../../rules/provisioning/data-source.ts";
import { annotationOf } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Severity } from "../finding.ts";
import { joinPath } from "../../rules/workloads/container-paths.ts";
import { type ContainerPaths, hasOtherChanges } from "./containers.ts";
import type { PathChange, MountedPath } from "./paths.ts";
import { type ClusterSide, type MountSource, type User, volumeIdOf } from "./sources.ts";

export type Reason =
  /** The same data is at another path. */
  | "moved"
  /** A variable or a flag, such as PGDATA, no longer leads to the data. */
  | "setting"
  /** A new mount hides a folder of the old one. */
  | "covered"
  /** An emptyDir, the container's own disk, or the like. */
  | "temporary"
  | "other-folder"
  | "new-claim"
  /** The new claim is a copy that the change makes of the old one. */
  | "cloned"
  /** The new claim is filled from a snapshot, by a populator, or from some other claim. */
  | "restored"
  | "other-volume";

/** A path at which one container of one replica no longer sees its data. */
export interface AbandonedPath extends PathChange {
  readonly reason: Reason;
  readonly oldUser: User;
  /** The same user, or the first of the candidates. */
  readonly user: User;
  /** The users that may take the old one's place. */
  readonly candidates: readonly { readonly user: User }[];
  /** The new user may have nothing to do with the old one. */
  readonly isDoubtful: boolean;
  readonly oldContainer: ContainerPaths;
  readonly container: ContainerPaths;
  /** The old user stays, and only some of its containers leave it. */
  readonly isSplit: boolean;
  /** The API server refuses the new workload, so this is what follows once it is accepted. */
  readonly isRefused: boolean;
  readonly isClaimKept: boolean;
  /** The pod still mounts some part of the old volume. */
  readonly isStillMounted: boolean;
}

/** Whether the claim asks for one particular volume. */
export function namesVolume({ claim }: MountSource): boolean {
  return (
    claim !== undefined &&
    Boolean(claim.spec.volumeName) &&
    annotationOf(claim, annotation.boundByController) === undefined
  );
}

/** Whether two places are the same folder, each of its own volume. */
export function isSameFolder(one: MountedPath, other: MountedPath): boolean {
  return joinPath(one.mount.subPath, one.below) === joinPath(other.mount.subPath, other.below);
}

export function reasonFor({ was, now, movedTo, setting }: PathChange, start: ClusterSide): Reason {
  if (setting) return "setting";
  if (movedTo) return "moved";
  const [old, source] = [was.mount.source, now?.mount.source];
  const isSameVolume = source && volumeIdOf(source) === volumeIdOf(old);
  const copied = source?.claim && !isSameVolume && sourceReferenceOf(source.claim);
  if (was.below && !copied) return "covered";
  if (!now || !source?.disk) return "temporary";
  if (isSameVolume) return "other-folder";
  if (source.kind !== "claim") return "other-volume";
  const before = start.get("PersistentVolumeClaim", source.claimId ?? "");
  const isNew = source.claim && (!before || before.metadata.uid !== source.claim.metadata.uid);
  if (!copied) return isNew && !namesVolume(source) ? "new-claim" : "other-volume";
  const isClone = copied.kind === "PersistentVolumeClaim" && copied.id === old.claimId;
  return isNew && isClone && isSameFolder(was, now) ? "cloned" : "restored";
}

export function severityOf(path: AbandonedPath): Severity {
  const { reason, was, movedTo, oldContainer, container, isDoubtful } = path;
  const isMinor =
    isDoubtful ||
    reason === "cloned" ||
    was.mount.source.kind === "hostPath" ||
    (movedTo && hasOtherChanges(oldContainer, container, movedTo.mount.path));
  return isMinor ? "note" : "warning";
}
