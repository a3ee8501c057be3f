import { describe, keyOf } from "../../model/keys.ts";
import type { PodSpec } from "../../model/objects.ts";
import { usesOf } from "../../rules/pod-volumes.ts";
import { isCrashLooping } from "../../model/crashes.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { keysOf, podOrigin, workloadOf } from "../origin.ts";
import { fsGroupFix, whyFsGroupIgnored } from "../reasons/fs-group.ts";
import { activePods } from "../simulated.ts";
import { volumeNotWritable } from "../volume-not-writable/index.ts";

function runsAsNonRoot({ securityContext, containers }: PodSpec): boolean {
  // A pod in a state that was written by hand may have no containers.
  return (containers ?? []).some(({ securityContext: own }) => {
    const user = own?.runAsUser ?? securityContext?.runAsUser;
    return user === undefined
      ? (own?.runAsNonRoot ?? securityContext?.runAsNonRoot ?? false)
      : user > 0;
  });
}

export const fsGroupIgnored = defineFinding({
  code: "fs-group-ignored",
  severity: "note",
  otherSeverity: "warning if the pod keeps crashing",
  title: "The volume does not apply the pod's fsGroup",
  *check(context: CheckContext): Iterable<Details> {
    for (const pod of activePods(context)) {
      const fsGroup = pod.spec.securityContext?.fsGroup;
      if (fsGroup === undefined || !runsAsNonRoot(pod.spec)) continue;
      for (const use of usesOf(pod, context)) {
        const why = whyFsGroupIgnored(use, context);
        if (!why) continue;
        const isCrashing = isCrashLooping(pod);
        yield {
          severity: isCrashing ? "warning" : "note",
          at: podOrigin(context.view, pod, use.source.name),
          related: keysOf(pod, use.claim),
          yieldsTo: isCrashing ? [volumeNotWritable.code, keyOf(pod)] : undefined,
          message: `fsGroup ${fsGroup} of ${describe(workloadOf(context.view, pod) ?? pod)} does not apply to its volume "${use.source.name}"`,
          cause: `The pod does not run as root, and ${why}. It can write only where the files' own owner and mode allow.${isCrashing ? " The pod keeps crashing, and this may be why." : ""}`,
          fix: fsGroupFix(use, fsGroup, context),
        };
      }
    }
  },
});
