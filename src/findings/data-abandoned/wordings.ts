// The words for each way in which a path loses its data.
import { describeData } from "../../model/data-objects.ts";
import { describeKey, keyFor } from "../../model/keys.ts";
import { sourceFieldOf } from "../../model/release/plugins.ts";
import { sourceReferenceOf } from "../../rules/provisioning/data-source.ts";
import { joinPath } from "../../rules/workloads/container-paths.ts";
import { hasUser } from "../claim-users.ts";
import type { CheckContext } from "../finding.ts";
import { whyNotMovable } from "../move-command.ts";
import { isSimulated } from "../simulated.ts";
import { type Prose, sizeOf } from "../words.ts";
import { handOverCommand } from "./by-move.ts";
import { hasOtherChanges } from "./containers.ts";
import type { MountedPath } from "./paths.ts";
import { type AbandonedPath, isSameFolder, namesVolume, type Reason } from "./reasons.ts";
import type { DataSetting } from "./settings.ts";
import type { MountSource } from "./sources.ts";

export function mountedVolumeText({ mount: { source, volume } }: MountedPath): string {
  if (source.claimId) return `claim ${source.claimId}`;
  if (volume.hostPath) return `the node's ${volume.hostPath.path}`;
  const type = sourceFieldOf(volume) ?? (volume.ephemeral ? "ephemeral" : "emptyDir");
  return `the ${type} volume "${volume.name}"`;
}

/** A subPathExpr is shown as it is written, since its variables may hold secrets. */
export function placeText(place: MountedPath | undefined): string {
  if (!place) return "the container's own disk";
  const folder = joinPath(place.mount.subPathExpr || place.mount.subPath, place.below).slice(1);
  return folder ? `the folder ${folder} of ${mountedVolumeText(place)}` : mountedVolumeText(place);
}

/** Whether the input has the claim's volume, so that a command can name it. */
function isVolumeStored({ claimId = "", volume }: MountSource, context: CheckContext): boolean {
  return volume
    ? !isSimulated(volume, context)
    : context.stored("PersistentVolumeClaim", claimId) !== undefined;
}

function whereDataStays({ was, isClaimKept }: AbandonedPath, context: CheckContext): string {
  const { source, subPath } = was.mount;
  const { claim, volume } = source;
  const isWhole = claim && !subPath && !was.below;
  const data = isWhole ? `Its ${sizeOf(claim, volume)} of data` : "Its data";
  if (isClaimKept) return `${data} stays ${subPath || was.below ? "in" : "on"} ${placeText(was)}.`;
  const holder = isVolumeStored(source, context)
    ? `volume ${claim?.spec.volumeName}`
    : "the volume";
  return `${data} stays on ${holder}, which the deleted ${mountedVolumeText(was)} had.`;
}

interface Words {
  /** Follows the workload's name. */
  readonly outcome: string;
  readonly cause: Prose;
  readonly fix: Prose;
  /** The `stowage move` command for this path. */
  readonly move?: string;
}

type Wording = (path: AbandonedPath, context: CheckContext) => Words;

function nowShows({ was, now, container }: AbandonedPath): string {
  return `In container ${container.container.name}, ${(now ?? was).path} now shows ${placeText(now)}`;
}

function mountAgain({ was }: AbandonedPath): string {
  return `mount ${placeText(was)} at ${was.path} again.`;
}

const COPY_FIRST =
  "Or, with the workload stopped, first copy the data to its new place, and then ignore this finding.";

const MOVE_FIRST =
  "Or, with the workload stopped, first move the files to the new folder, and then ignore this finding.";

function keepOldClaim({ was, now }: AbandonedPath): string {
  const [old, claim] = [was.mount.source.claim?.metadata, now?.mount.source.claim?.metadata];
  if (old?.namespace !== claim?.namespace)
    return `keep the workload in namespace ${old?.namespace}, since a pod can use only its own namespace's claims.`;
  return old?.name === claim?.name
    ? "keep the claim instead of creating it again."
    : `keep the old names, so that the claim is still called ${old?.name}.`;
}

/** Handing a volume over deletes its claim, so it is advised only if that is safe, and enough. */
function claimAdvice(path: AbandonedPath, context: CheckContext): Omit<Words, "outcome" | "cause"> {
  const { was, now, isClaimKept, isStillMounted, isDoubtful, candidates } = path;
  const [old, claim] = [was.mount.source.claim, now?.mount.source.claim];
  if (!old || !claim || isStillMounted || !isSameFolder(was, now as MountedPath))
    return { fix: [mountAgain(path), COPY_FIRST] };
  const why =
    whyNotMovable(old.spec, claim.spec) ??
    (isClaimKept &&
      hasUser(old, context) &&
      "`stowage move` would take the old claim from the pods that still use it.");
  if (why) return { fix: [keepOldClaim(path), COPY_FIRST, why] };
  const isUnclear = candidates.length > 1 || isDoubtful;
  const move = isUnclear ? "" : handOverCommand([path.oldUser, path.user], [old, claim]);
  const recipient = isUnclear
    ? "the claim of the workload that should have the data"
    : "the new claim";
  const byHand = `Or, with the workload stopped and before the change, hand the volume to ${recipient}. \`stowage explain data-abandoned\` has the steps.`;
  return { move, fix: [keepOldClaim(path), !move && byHand] };
}

function copiedFrom({ now }: AbandonedPath): string {
  const claim = now?.mount.source.claim;
  const { kind = "Other", id = "", written } = (claim && sourceReferenceOf(claim)) ?? {};
  if (kind === "Other") return `a populator fills from ${written} ${id}`;
  return `is ${kind === "VolumeSnapshot" ? "restored" : "cloned"} from ${describeKey(keyFor(kind, id))}`;
}

export const wordings: Readonly<Record<Reason, Wording>> = {
  "new-claim": (path, context) => ({
    outcome: "comes up on a new, empty volume",
    cause: `${nowShows(path)}. ${whereDataStays(path, context)}`,
    ...claimAdvice(path, context),
  }),
  "other-volume"(path, context) {
    const [old, source] = [path.was.mount.source, path.now?.mount.source];
    const mayBeSame =
      source &&
      old.kind === "claim" &&
      namesVolume(source) &&
      !namesVolume(old) &&
      !isVolumeStored(old, context);
    return {
      outcome: `finds another volume at ${path.was.path}`,
      cause: [
        `${nowShows(path)}. ${whereDataStays(path, context)}`,
        mayBeSame &&
          "The input does not show whether both claims have the same disk. Add --cluster or --state to check.",
      ],
      fix: [mountAgain(path), COPY_FIRST],
    };
  },
  restored: (path) => ({
    outcome: `comes up on a copy at ${path.now?.path}, and later writes are left behind`,
    cause: `${nowShows(path)}, which ${copiedFrom(path)}. Whatever was written to ${placeText(path.was)} after that source was made is not in it.`,
    fix: "to keep every write, stop the workload first, and only then take the snapshot or backup. If going back is meant, keep the old volume until the restored data is checked.",
  }),
  cloned: (path) => ({
    outcome: `comes up on a clone at ${path.now?.path}`,
    cause: `${nowShows(path)}, which ${copiedFrom(path)}. Later writes of the old pods are left behind.`,
    fix: "stop the workload before the change.",
  }),
  setting({ was, now, setting, container }) {
    const { was: old, now: next } = setting as NonNullable<AbandonedPath["setting"]>;
    const valueOf = ({ written, field, inDataObject }: DataSetting): string =>
      (field ?? inDataObject) ? written : `the image's default, ${written}`;
    const isSameText = old.written === next.written;
    const hasMoved = isSameText && old.path === next.path;
    const still = `is still ${valueOf(old)}, but ${hasMoved ? "the volume is mounted elsewhere" : "a variable in it has a new value"}`;
    const how = isSameText
      ? next.secretKey && !hasMoved
        ? "has a new value"
        : still
      : `changes from ${valueOf(old)} to ${valueOf(next)}`;
    const origin = next.inDataObject
      ? `, which ${describeData(next.inDataObject.object)} sets,`
      : "";
    const place = now
      ? `${now.mount.source.disk === was.mount.source.disk ? "another" : "a"} folder of ${mountedVolumeText(now)}`
      : "on the container's own disk";
    return {
      outcome: `looks for its data at ${next.written}, where it is not`,
      cause: `In container ${container.container.name}, ${next.label}${origin} ${how}. That is now ${place}. The data stays where it was on ${mountedVolumeText(was)}.`,
      fix: hasMoved
        ? `mount ${mountedVolumeText(was)} at ${was.mount.path} again, or change ${next.label} to match the mount.`
        : [
            isSameText
              ? "give the variable its old value."
              : `set ${next.label} to the path that shows the data.`,
            MOVE_FIRST,
          ],
    };
  },
  "other-folder"(path, context) {
    const { was, now } = path;
    const isByVariable = placeText(was) === placeText(now);
    return {
      outcome: `finds another folder of its volume at ${was.path}`,
      cause: isByVariable
        ? `${nowShows(path)}, and a variable in that subPathExpr has a new value. Its data stays in the folder that the old value named.`
        : `${nowShows(path)}. ${whereDataStays(path, context).replace(" stays on ", " stays at the root of ")}`,
      fix: [isByVariable ? "give the variable its old value." : mountAgain(path), MOVE_FIRST],
    };
  },
  temporary: (path, context) => ({
    outcome: `no longer has a persistent volume at ${path.was.path}`,
    cause: `${nowShows(path)}, so what it writes there is lost with the ${path.now ? "pod" : "container"}. ${whereDataStays(path, context)}`,
    fix: mountAgain(path),
  }),
  covered: (path, context) => ({
    outcome: `has a new mount that hides what was at ${path.was.path}`,
    cause: `${nowShows(path)}. ${whereDataStays(path, context)}`,
    fix: [`remove the mount at ${path.now?.path}.`, path.now?.mount.source.disk && COPY_FIRST],
  }),
  moved(path) {
    const { was, oldContainer, container } = path;
    const { path: exact, mount } = path.movedTo as MountedPath;
    const where =
      was.mount.subPathExpr && exact !== mount.path ? `a folder of ${mount.path}` : exact;
    const hasChanged = hasOtherChanges(oldContainer, container, mount.path);
    const verdict = hasChanged
      ? "The container changes in other ways too, so its program may expect that."
      : "Nothing else in the container changes, so its program probably still uses the old path.";
    return {
      outcome: `finds its data at ${where}, and no longer at ${was.path}`,
      cause: [
        `${nowShows(path)}, and ${placeText(was)} is at ${where}.`,
        hasChanged === undefined
          ? "Its image is the same, and neither its environment nor its command names the new path. The state does not show the old ones: add --previous to compare them."
          : verdict,
      ],
      fix: `${hasChanged ? `check that the program uses ${where}` : `tell the program to use ${where}`}, or ${mountAgain(path)}`,
    };
  },
};
