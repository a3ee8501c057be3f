import { describe, idOf, keyOf } from "../api/keys.ts";
import { isAssumed, isDeleting } from "../api/metadata.ts";
import type { Claim, Volume } from "../api/objects.ts";
import { capacityOf, claimIdOf, classNameOf, reclaimPolicyOf, requestOf } from "../api/storage.ts";
import { isReleased, misfits } from "../rules/binding/fit.ts";
import { volumeOf } from "../rules/indexes.ts";
import { quoted } from "./events.ts";
import type { Finding } from "./finding.ts";
import { isProvisioned, isSimulated } from "./invented.ts";
import { demandText, editsFor, type NearVolume, nearVolumes, verdicts } from "./near-volumes.ts";
import { fieldOf, pendingAt, recreation, staysPending } from "./origin.ts";
import type { Scene } from "./scene.ts";
import { kubectl, patch, reserve, retain } from "./words.ts";

export const NEAREST = 4;

function volumeReleased(claim: Claim, volume: Volume, { stored }: Scene): Finding {
  const isStored = stored("PersistentVolume", idOf(volume)) !== undefined;
  const isSameName = claimIdOf(volume) === idOf(claim);
  const isDoomed = reclaimPolicyOf(volume) !== "Retain";
  // Another claim's data may be another application's.
  const lead =
    isSameName || claim.spec.volumeName
      ? ""
      : "unless this claim is to have that data, create another volume for it. If it is, ";
  return {
    code: "volume-released",
    at: fieldOf(volume, "spec.claimRef"),
    stuck: [claim],
    message: `${staysPending(claim)}: ${describe(volume)} is Released`,
    cause: isSameName
      ? `The volume fits, but its claimRef holds the uid of an earlier claim called ${idOf(claim)}. Kubernetes never binds such a volume again by itself.`
      : `The volume fits, but is still reserved for the deleted claim ${claimIdOf(volume)}, whose data it holds.`,
    fix: [
      isDoomed && [`${lead}first keep its disk from being reclaimed:`, retain(volume)],
      `${isDoomed ? "Then " : lead}reserve the volume, with the data on it, for this claim:`,
      reserve(volume, claim),
      !isStored && "In its manifest, leave uid and resourceVersion out of claimRef.",
    ],
  };
}

/** `why` says why nothing provisions the claim. */
export function noMatchingVolume(
  claim: Claim,
  why: string,
  scene: Scene,
  near = nearVolumes(claim, scene, NEAREST),
): Finding {
  const released = near.find((each) => each.misfits.join() === "released");
  if (released) return volumeReleased(claim, released.volume, scene);
  const edit = near.map((each) => editsFor(claim, each)).find(Boolean);
  const className = classNameOf(claim);
  const create = `create a volume of ${requestOf(claim)} or more with ${claim.spec.accessModes?.join(" and ")} and ${className ? `storageClassName "${className}"` : "no class"}`;
  const otherwise = claim.spec.volumeName
    ? "name another volume, or remove volumeName"
    : `${create}, or ${claim.spec.selector ? "remove the selector" : "name a class that provisions volumes"}`;
  return {
    ...pendingAt(claim, "spec", scene.view),
    code: "no-matching-volume",
    cause: [
      `It asks for ${demandText(claim)}. ${why} ${near.length > 0 ? "The nearest volumes:" : "There is no volume to compare it with."}`,
      verdicts(claim, near),
    ],
    fix: [edit ?? otherwise, recreation(claim, scene)],
  };
}

/** The claim names its volume, which is missing or does not fit. */
export function namedVolumeUnfit(claim: Claim, volume: Volume | undefined, scene: Scene): Finding {
  const name = claim.spec.volumeName;
  if (!volume) {
    return {
      ...pendingAt(claim, "spec.volumeName", scene.view),
      code: "no-matching-volume",
      yieldsTo: ["rejected", `persistentvolume/${name}`],
      cause: `It names the volume "${name}", which does not exist. A claim that names a volume is never provisioned.`,
      fix: [`create the volume "${name}", or remove volumeName`, recreation(claim, scene)],
    };
  }
  const near: NearVolume = { volume, misfits: misfits(claim, volume, scene.release) };
  return noMatchingVolume(claim, "It takes only the volume that it names.", scene, [near]);
}

/** The new claim of the name that the volume is reserved for, if only an assumed volume serves it. */
function heirOf(volume: Volume, { view, release }: Scene): Claim | undefined {
  const claim = view.get("PersistentVolumeClaim", claimIdOf(volume) ?? "");
  const own = claim && volumeOf(view, claim);
  const isWanting = claim && own && isAssumed(own) && !isProvisioned(own);
  return isWanting && misfits(claim, volume, release).join() === "released" ? claim : undefined;
}

/** Released volumes that no Pending claim wants. */
export function* releasedVolumes(scene: Scene): Iterable<Finding> {
  for (const volume of scene.view.list("PersistentVolume")) {
    if (!isReleased(volume) || isSimulated(volume, scene) || isDeleting(volume)) continue;
    const heir = heirOf(volume, scene);
    if (heir) yield volumeReleased(heir, volume, scene);
    const isRetained = reclaimPolicyOf(volume) === "Retain";
    const isLeft = isRetained || volume.status?.phase === "Failed" || scene.isHeld(volume);
    if (heir || !isLeft) continue;
    yield {
      code: "volume-released",
      severity: "note",
      at: { ...fieldOf(volume, "spec.claimRef"), group: `unwanted ${keyOf(volume)}` },
      stuck: [volume],
      isFallback: true,
      message: `${describe(volume)} (${capacityOf(volume)}) is ${volume.status?.phase}, and no claim wants it`,
      cause: [
        `Its claim ${claimIdOf(volume)} is deleted. ${isRetained ? "The policy Retain keeps the data." : `Nothing has carried out its policy ${reclaimPolicyOf(volume)}.`}`,
        quoted(scene.view, volume),
      ],
      fix: [
        "to use the data again, create a claim with this volumeName, and free the volume:",
        patch(volume, { spec: { claimRef: null } }),
        "If the data is not needed, delete the volume, and then its disk, which loses the data:",
        kubectl("delete", volume),
      ],
    };
  }
}
