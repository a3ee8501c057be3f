import { describe, idOf } from "../../model/keys.ts";
import { isDeleting } from "../../model/metadata.ts";
import type { Claim, KubeObject, Pod, Volume } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { capacityOf, claimIdOf, isBound, requestBytes, requestOf } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import { index } from "../../model/view.ts";
import { ApiError } from "../../io/api/errors.ts";
import { managerOf } from "../../ecosystem/deployers/deployers.ts";
import { attachmentsOfVolume, usersOf } from "../../rules/indexes.ts";
import { type Blocker, blocker, terminating } from "./blocker.ts";
import type { ListCache } from "./list-cache.ts";

export const nodeKinds = ["Node", "CSINode"] as const;

/** Checked only at the start, since the command itself causes these states. */
export function bindingBlockers(volume: Volume, claim: Claim | undefined, fix: string): Blocker[] {
  const deleted = [volume, claim].find((object) => object && isDeleting(object));
  if (deleted) return [terminating(deleted)];
  const { phase = "Pending" } = volume.status ?? {};
  const isClaimBound = claim && isBound(claim) && claim.spec.volumeName === volume.metadata.name;
  if (isClaimBound && phase === "Bound") return [];
  const message =
    phase === "Bound"
      ? `claim ${claimIdOf(volume)} is not Bound to it`
      : `it is ${phase}, not Bound`;
  return [blocker("unbound", message, fix)];
}

/** Binding again copies the volume's size to the claim, which would mark a resize as done. */
function resizeUnderWay(volume: Volume, claim: Claim): string | undefined {
  const { status = {} } = claim;
  const size = status.capacity?.storage ?? capacityOf(volume);
  if (requestBytes(claim) > bytesOf(size)) return `it asks for ${requestOf(claim)} and has ${size}`;
  const active = status.conditions?.filter((condition) => condition.status === "True");
  return (
    active?.find(({ type }) => /Resiz|Modify/.test(type))?.type ||
    status.allocatedResourceStatuses?.storage ||
    status.resizeStatus ||
    status.modifyVolumeStatus?.status
  );
}

export function resizeBlockers(volume: Volume, claim: Claim): Blocker[] {
  const resize = resizeUnderWay(volume, claim);
  if (!resize) return [];
  const fix = "let the resize finish; growing the file system needs a pod that mounts the claim";
  return [blocker("resizing", `${describe(claim)} is being resized: ${resize}`, fix)];
}

export function managedBlockers(objects: readonly KubeObject[]): Blocker[] {
  const managed = objects.flatMap((object) => {
    const manager = managerOf(object);
    return manager ? [`${describe(object)} is managed by ${manager}`] : [];
  });
  if (managed.length === 0) return [];
  const fix = "pause it, so that it puts nothing back meanwhile, then add --reconcilers-paused";
  return [blocker("managed", managed.join("; "), fix)];
}

export async function podsUsing(lists: ListCache, claim: Claim): Promise<Pod[]> {
  return usersOf(await lists(["Pod"], claim.metadata.namespace), idOf(claim));
}

function attached(nodes: readonly string[]): Blocker[] {
  if (nodes.length === 0) return [];
  const message = `it is attached to node ${listed(nodes)}`;
  return [blocker("attached", message, "wait until it is detached")];
}

/** A pod that has no node yet counts too, as it may start at any moment. */
export async function usageBlockers(
  lists: ListCache,
  volume: Volume,
  claim: Claim | undefined,
): Promise<Blocker[]> {
  const [pods, attachments] = await Promise.all([
    claim ? podsUsing(lists, claim) : [],
    lists(["VolumeAttachment"]),
  ]);
  const nodes = attachmentsOfVolume(attachments, volume.metadata.name).map(
    ({ spec }) => spec.nodeName,
  );
  if (pods.length === 0) return attached(nodes);
  const message = `it is used by pod ${listed(pods.map(idOf))}`;
  return [blocker("in-use", message, "stop the pods, or add --stop-workloads"), ...attached(nodes)];
}

/** In a Node's status, a volume's unique name ends with the name of its disk, in-tree or not. */
function lastPart(name: string): string {
  return name.replace(/^.*[/^]/s, "").toLowerCase();
}

const nodesWithDisk = index("Node", ({ status }) =>
  [...(status?.volumesAttached ?? []).map(({ name }) => name), ...(status?.volumesInUse ?? [])].map(
    lastPart,
  ),
);

function diskNameOf({ spec }: Volume): string | undefined {
  const byId = spec.awsElasticBlockStore ?? spec.cinder ?? spec.portworxVolume;
  const byPath =
    spec.azureDisk?.diskURI ?? spec.vsphereVolume?.volumePath ?? spec.csi?.volumeHandle;
  return (
    byId?.volumeID ??
    byPath ??
    spec.gcePersistentDisk?.pdName ??
    (spec.rbd && `${spec.rbd.pool}:${spec.rbd.image}`)
  );
}

/** As `usageBlockers`, but also reads Nodes' status: an in-tree plugin makes no VolumeAttachment. */
export async function allUsageBlockers(
  lists: ListCache,
  volume: Volume,
  claim: Claim | undefined,
): Promise<Blocker[]> {
  const [blockers, nodes] = await Promise.all([
    usageBlockers(lists, volume, claim),
    lists(nodeKinds),
  ]);
  const disk = diskNameOf(volume);
  if (!disk || blockers.some(({ code }) => code === "attached")) return blockers;
  return [...blockers, ...attached([...nodesWithDisk.ids(nodes, lastPart(disk))])];
}

/** Why the server refuses a dry run. It checks for "already exists" last, so a conflict is a pass. */
export async function refusalOf(dryRun: Promise<unknown>): Promise<string | undefined> {
  try {
    await dryRun;
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError) || error.status < 400) throw error;
    return error.status === 409 ? undefined : error.message;
  }
}
