// The errors of the driver and of mounts, as the problems that `up` and `down` report.
import { idFor, type Key, keyFor, keyOf } from "../../model/keys.ts";
import { allKinds } from "../../model/kinds.ts";
import { isDeleting } from "../../model/metadata.ts";
import { claimIdOf } from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import type { FailedReconcile } from "../../engine/runners/dry-runner.ts";
import { isFinal, messageOf, MissingSecret } from "../../csi/errors.ts";
import type { VolumeFailure } from "../../node/operations.ts";
import type { SettleResult } from "./local-cluster.ts";
import type { UpProblem } from "./result.ts";
import type { MachineContext } from "./summary.ts";

const AGAIN = "run the command again; it continues where it stopped";

const controllerActions = new Map([
  ["provisioner", "make its volume"],
  ["attacher", "attach or detach its volume"],
  ["resizer", "grow its volume"],
  ["modifier", "change its volume's attributes"],
  ["deleter", "delete it"],
  ["snapshotter", "take or delete it"],
]);

const nodeActions: Readonly<Record<VolumeFailure["action"], string>> = {
  stage: "mount",
  mount: "mount",
  expand: "grow",
  subPath: "start",
  unmount: "unmount",
  unstage: "unmount",
};

function fixFor(message: string, isPermanent: boolean): string | undefined {
  if (/^(Secret|ConfigMap) \S+ was not found$/.test(message)) return "pass its manifest as well";
  if (/\bbusy\b/.test(message)) return `stop whatever uses it, and ${AGAIN}`;
  if (/no space left on device/i.test(message)) return `free some space, and ${AGAIN}`;
  if (message.startsWith("ENOTEMPTY")) {
    return `it holds files that were written while no volume was mounted there; move them away, and ${AGAIN}`;
  }
  return isPermanent ? undefined : AGAIN;
}

/** Attachments and snapshot contents are reported as the objects that users wrote. */
function reportedObject({ kind = "Other", id }: FailedReconcile, view: View): Key {
  if (kind === "VolumeAttachment") {
    const name = view.get(kind, id)?.spec.source.persistentVolumeName ?? "";
    const volume = view.get("PersistentVolume", name);
    const claimId = volume && claimIdOf(volume);
    if (claimId) return keyFor("PersistentVolumeClaim", claimId);
  }
  const ref = kind === "VolumeSnapshotContent" && view.get(kind, id)?.spec.volumeSnapshotRef;
  return ref ? keyFor("VolumeSnapshot", idFor(ref.namespace, ref.name ?? "")) : keyFor(kind, id);
}

export function driverProblem(failure: FailedReconcile, view: View): UpProblem {
  const { controller, error } = failure;
  const cause = error instanceof MissingSecret ? error.message : messageOf(error);
  return {
    object: reportedObject(failure, view),
    message: `cannot ${controllerActions.get(controller)}: ${cause}`,
    fix: fixFor(cause, isFinal(error)),
  };
}

export function nodeProblems({ pass }: SettleResult, { view, node }: MachineContext): UpProblem[] {
  const pods = new Map([...view.list("Pod")].map((pod) => [pod.metadata.uid, pod]));
  return pass.failures.map(({ action, podUid, volume, code, message, isFinal: isPermanent }) => ({
    object: keyOf(pods.get(podUid ?? "") ?? node),
    message: `cannot ${nodeActions[action]}${volume === undefined ? "" : ` volume ${volume}`}: ${message}`,
    fix:
      action === "expand" && code === "FAILED_PRECONDITION"
        ? "stop the containers that use it, then run stowage down and stowage up"
        : fixFor(message, isPermanent),
  }));
}

/** Objects that are still being deleted are reported only if no other problem explains them. */
export function orPendingDeletions(problems: UpProblem[], view: View): UpProblem[] {
  if (problems.length > 0) return problems;
  return allKinds
    .flatMap((kind) => [...view.list(kind)].filter(isDeleting))
    .map((object) => ({
      object: keyOf(object),
      message: `it is being deleted, and waits for ${object.metadata.finalizers?.join(", ")}`,
    }));
}
