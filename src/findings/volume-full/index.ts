import type { VolumeUsage } from "../../model/dump.ts";
import { FULL, fullness, NEARLY_FULL, roughSize } from "../../model/fullness.ts";
import { describe, describeKey, idOf, type Key, splitKey } from "../../model/keys.ts";
import { isAssumed } from "../../model/metadata.ts";
import type { Claim } from "../../model/objects.ts";
import { formatBytes } from "../../model/quantity.ts";
import { claimNameOf, containersOf, grantedBytes, requestBytes } from "../../model/storage.ts";
import { classOf, usersOf } from "../../rules/indexes.ts";
import {
  type CrashEvidence,
  type CrashMount,
  crashText,
  loggedText,
  remainingCrashes,
} from "../evidence/crashes.ts";
import { type CheckContext, defineFinding, type Details } from "../finding.ts";
import { moveCommand } from "../move-command.ts";
import { podOrigin } from "../origin.ts";
import { patchCommand, type Prose } from "../words.ts";

function stateText(usage: VolumeUsage | undefined): string {
  if (!usage) return "is full, or out of inodes";
  const { share, isInodes } = fullness(usage);
  const percent = `${Math.round(share * 100)}%`;
  if (isInodes && share >= NEARLY_FULL)
    return share < FULL ? `has used ${percent} of its inodes` : "is out of inodes";
  return share >= NEARLY_FULL && share < FULL ? `is ${percent} full` : "is full";
}

function figuresText(usage: VolumeUsage): string {
  const { usedBytes, availableBytes, inodesUsed, inodesFree } = usage;
  const { share, isInodes } = fullness(usage);
  const space = `${roughSize(usedBytes)} used and ${roughSize(availableBytes)} free`;
  if (share < NEARLY_FULL)
    return `The kubelet last measured ${space}, so a quota may be the limit, or the program frees what it wrote before it ends.`;
  return isInodes
    ? `Each file takes an inode, and the kubelet counts ${inodesUsed} used and ${inodesFree} free, with ${space}.`
    : `The kubelet measures ${space}.`;
}

function claimWithKey(key: Key | undefined, { view }: CheckContext): Claim | undefined {
  return view.get("PersistentVolumeClaim", splitKey(key ?? "").id);
}

/** Whether the figures are outdated, as the plan has grown or replaced the claim. */
function isUsageOutdated(claim: Claim, { stored }: CheckContext): boolean {
  const before = stored("PersistentVolumeClaim", idOf(claim));
  return (
    before !== undefined &&
    (before.metadata.uid !== claim.metadata.uid || grantedBytes(claim) > grantedBytes(before))
  );
}

function fixFor(
  claim: Claim | undefined,
  usage: VolumeUsage | undefined,
  { view }: CheckContext,
): Prose {
  const { share, isInodes } = fullness(usage);
  const free = `delete ${isInodes && share >= NEARLY_FULL ? "small " : ""}files that are not needed`;
  if (!claim) return `${free}, or enlarge the storage behind it`;
  const capacity = grantedBytes(claim);
  if (capacity > 0n && requestBytes(claim) > capacity)
    return `let the resize that it has asked for finish, or ${free}`;
  // Such a claim is a folder of a larger file system, whose size the claim does not set.
  if (usage && capacity > 0n && usage.capacityBytes > 2 * Number(capacity))
    return `${free}, or enlarge the disk or share that it is a part of: a larger request would change nothing`;
  const size = formatBytes((capacity || requestBytes(claim)) * 2n);
  const storageClass = classOf(view, claim);
  if (storageClass?.allowVolumeExpansion && !isAssumed(storageClass))
    return [
      `${free}, or grow the claim:`,
      patchCommand(claim, { spec: { resources: { requests: { storage: size } } } }),
    ];
  return [
    `${free}. It can grow in place only if its class has allowVolumeExpansion; otherwise copy it to a larger volume:`,
    `  ${moveCommand([claim], ["--size", size])}`,
  ];
}

/** The mount whose lack of room the container fails of, if its log or the kubelet's figures show one. */
export function fullMount({ logged, named, storage }: CrashEvidence): CrashMount | undefined {
  const lacksRoom = logged?.error === "no-space" || logged?.error === "quota";
  if (named) return lacksRoom ? named : undefined;
  return storage.find(
    ({ isReadOnly, usage }) =>
      !isReadOnly && fullness(usage).share >= (lacksRoom ? NEARLY_FULL : FULL),
  );
}

function describeCrash(
  crash: CrashEvidence,
  mount: CrashMount,
  context: CheckContext,
): Details | undefined {
  const { pod, logged } = crash;
  const { usage, volume } = mount;
  const claim = claimWithKey(mount.claim, context);
  if (claim && isUsageOutdated(claim, context)) return undefined;
  return {
    severity: "error",
    at: mount.claim
      ? { object: mount.claim, field: "spec.resources.requests.storage" }
      : podOrigin(context.view, pod, volume.name),
    stuck: [pod],
    message: `${mount.claim ? describeKey(mount.claim) : `the volume "${volume.name}"`} ${stateText(usage)}, and ${crashText(crash)}`,
    cause: [
      `The container mounts it at ${mount.path}.`,
      logged && loggedText(logged),
      usage
        ? figuresText(usage)
        : logged?.path === undefined &&
          "No figures confirm it, so if the volume has room, look at the node's own disk.",
    ]
      .filter(Boolean)
      .join(" "),
    fix: fixFor(claim, usage, context),
  };
}

/** A volume that nothing writes to may be as full as it likes. */
function isWritten(claim: Claim, { view }: CheckContext): boolean {
  return usersOf(view, idOf(claim)).some((pod) =>
    pod.spec.volumes?.some(
      (source) =>
        claimNameOf(pod, source) === claim.metadata.name &&
        !source.persistentVolumeClaim?.readOnly &&
        containersOf(pod).some(({ volumeMounts }) =>
          volumeMounts?.some(({ name, readOnly }) => name === source.name && !readOnly),
        ),
    ),
  );
}

export const volumeFull = defineFinding({
  code: "volume-full",
  severity: "warning",
  otherSeverity: "error if a container fails of it",
  title: "The volume's space or inodes have run out, or nearly",
  breaks: "nothing",
  *check(context: CheckContext): Iterable<Details | undefined> {
    const failing = new Set<Key | undefined>();
    for (const crash of remainingCrashes(context)) {
      const mount = fullMount(crash);
      failing.add(mount?.claim);
      yield mount && describeCrash(crash, mount, context);
    }
    for (const usage of context.readings.usage ?? []) {
      const claim =
        fullness(usage).share >= NEARLY_FULL &&
        !failing.has(usage.object) &&
        claimWithKey(usage.object, context);
      if (!claim || isUsageOutdated(claim, context) || !isWritten(claim, context)) continue;
      yield {
        at: { object: usage.object, field: "spec.resources.requests.storage" },
        message: `${describe(claim)} ${stateText(usage)}`,
        cause: figuresText(usage),
        fix: fixFor(claim, usage, context),
      };
    }
  },
});
