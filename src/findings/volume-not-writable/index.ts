import { keyOf } from "../../model/keys.ts";
import { usesOf, type VolumeUse } from "../../rules/pod-volumes.ts";
import {
  type CrashEvidence,
  type CrashMount,
  crashText,
  loggedText,
  remainingCrashes,
} from "../evidence/crashes.ts";
import { type CauseAndFix, type CheckContext, defineFinding, type Details } from "../finding.ts";
import { multiAttach } from "../multi-attach/index.ts";
import { keysOf, podOrigin } from "../origin.ts";
import { fsGroupFix, whyFsGroupIgnored } from "../reasons/fs-group.ts";

function readOnlyReason(
  { pod }: CrashEvidence,
  mount: CrashMount,
  { volume, csi }: VolumeUse,
): CauseAndFix {
  if (mount.isReadOnly) {
    return {
      cause: `The pod mounts it at ${mount.path} with readOnly: true.`,
      fix: "remove readOnly from the mount and from the volume, or make the program write elsewhere",
    };
  }
  const { accessModes = [], mountOptions = [] } = volume?.spec ?? {};
  const setting = [
    (csi?.csi.readOnly ?? volume?.spec.nfs?.readOnly) && "readOnly: true",
    mountOptions.includes("ro") && "the mount option ro",
    csi && accessModes[0] === "ReadOnlyMany" && "ReadOnlyMany as its first access mode",
  ].find(Boolean);
  if (setting) {
    return {
      cause: `The volume ${volume?.metadata.name} has ${setting}.`,
      fix: "use a volume without that, or make the program write elsewhere",
    };
  }
  return {
    cause:
      "Nothing asks for that. Linux turns a file system read-only after an I/O error, as when its disk was out of reach, and a server may export a share so.",
    fix: `read the kernel's log on ${pod.spec.nodeName} (dmesg). Once the storage is sound, stop every pod that uses the volume and start them again, so that it is checked and mounted afresh: a container's restart does not do that.`,
  };
}

function deniedReason(
  { pod, container }: CrashEvidence,
  use: VolumeUse,
  context: CheckContext,
): CauseAndFix {
  const { fsGroup, ...ofPod } = pod.spec.securityContext ?? {};
  const user = container.securityContext?.runAsUser ?? ofPod.runAsUser;
  const group = fsGroup ?? container.securityContext?.runAsGroup ?? ofPod.runAsGroup ?? user;
  const runs = `It runs as ${user === undefined ? "its image's user" : `user ${user}`}`;
  if (user === 0) {
    return {
      cause:
        "It runs as root, which is refused by a share that squashes root, by SELinux, or where the container drops its capabilities.",
      fix: "run it as the files' owner, or let root write on the storage itself",
    };
  }
  const ignored = whyFsGroupIgnored(use, context);
  if (ignored)
    return {
      cause: `${runs}, and fsGroup cannot help: ${ignored}.`,
      fix: fsGroupFix(use, group, context),
    };
  if (fsGroup === undefined) {
    return {
      cause: `${runs}, and the pod sets no fsGroup, so the files keep their owner. A new volume belongs to root.`,
      fix: `set securityContext.fsGroup to ${group ?? "the group of the image's user"} in the pod's spec`,
    };
  }
  return {
    cause: `${runs}, with fsGroup ${fsGroup}. That gives files to the group when the volume is mounted, but only a file's owner may change its owner or mode.`,
    fix: `make ${user === undefined ? "the image's user" : `user ${user}`} the owner of the files, as with chown in an init container that runs as root. If their owner is right, look for a denial by SELinux on the node.`,
  };
}

/** The mount that the container's log says it may not write or read. */
export function refusingMount({ logged, named }: CrashEvidence): CrashMount | undefined {
  return logged?.error === "read-only" || logged?.error === "permission-denied" ? named : undefined;
}

export const volumeNotWritable = defineFinding({
  code: "volume-not-writable",
  severity: "error",
  title: "A container fails because its volume is read-only, or denies it permission",
  breaks: "nothing",
  *check(context: CheckContext): Iterable<Details> {
    for (const crash of remainingCrashes(context)) {
      const { pod, logged } = crash;
      const mount = refusingMount(crash);
      const use = mount && usesOf(pod, context).find(({ source }) => source === mount.volume);
      if (!logged || !mount || !use) continue;
      const isReadOnly = logged.error === "read-only";
      const { cause, fix } = isReadOnly
        ? readOnlyReason(crash, mount, use)
        : deniedReason(crash, use, context);
      yield {
        at: podOrigin(context.view, pod, use.source.name),
        stuck: [pod],
        related: keysOf(use.claim),
        // A driver may make a volume read-only on its second node.
        yieldsTo: isReadOnly ? [multiAttach.code, keyOf(pod)] : undefined,
        message: `${crashText(crash)}: its volume "${use.source.name}" ${isReadOnly ? "is read-only" : "denies it permission"}`,
        cause: `${loggedText(logged)} ${cause}`,
        fix,
      };
    }
  },
});
