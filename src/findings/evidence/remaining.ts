// Which of the state's failures the plan has not put an end to.
import { addToGroup } from "../../model/groups.ts";
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import { isPending } from "../../rules/indexes.ts";
import { mountFailures } from "../../rules/mounting.ts";
import { type CheckContext, memo } from "../finding.ts";
import { keysOf } from "../origin.ts";
import type { StageFailure, VolumeStage } from "./stage-failure.ts";

/** What the state shows to be failing for an object, or for the attachments that a pod waits for. */
export function failuresOf(object: KubeObject, context: CheckContext): readonly StageFailure[] {
  const byKey = memo(context, "failures", () => {
    const map = new Map<Key, StageFailure[]>();
    for (const failure of context.failures) {
      for (const key of new Set(keysOf(failure.object, failure.pod))) addToGroup(map, key, failure);
    }
    return map;
  });
  return byKey.get(keyOf(object)) ?? [];
}

/** The names of the volumes by which rules hold back the failure's pod. */
function blockedVolumes({ pod: stored }: StageFailure, context: CheckContext): string[] {
  const pod = stored && context.view.get("Pod", idOf(stored));
  if (!pod || pod.metadata.uid !== stored.metadata.uid || !isPending(pod) || isDeleting(pod))
    return [];
  return mountFailures(pod, context).flatMap(({ kind, use }) =>
    kind === "unattached" ? [] : use.source.name,
  );
}

/** Whether a rule holds the pod back, but not by the volume that fails. */
function isOfAnotherVolume(failure: StageFailure, context: CheckContext): boolean {
  const blocked = blockedVolumes(failure, context);
  return (
    failure.use !== undefined && blocked.length > 0 && !blocked.includes(failure.use.source.name)
  );
}

/** A pod that a rule explains is not left stuck, but another of its volumes may still fail. */
function remains(failure: StageFailure, context: CheckContext): boolean {
  const { object, sign } = failure;
  return (
    context.isLeftStuck(object) ||
    (is("Pod", object) && !sign && isOfAnotherVolume(failure, context))
  );
}

/** Those of `failuresOf` that keep the object from going on. */
export function currentFailures(object: KubeObject, context: CheckContext): StageFailure[] {
  return failuresOf(object, context).filter(
    (failure) => failure.sign?.kind !== "two-nodes" && remains(failure, context),
  );
}

export function remainingFailures(stage: VolumeStage, context: CheckContext): StageFailure[] {
  return context.failures.filter((failure) => failure.stage === stage && remains(failure, context));
}

/** Whether the failure is a fault of its own, even if another finding accounts for its pod. */
export function isSeparateFault(failure: StageFailure, context: CheckContext): boolean {
  const { stage, pod, nodeName } = failure;
  if (!pod) return stage === "provision" && nodeName !== undefined;
  return blockedVolumes(failure, context).length > 0
    ? isOfAnotherVolume(failure, context)
    : failuresOf(pod, context).length > 1;
}
