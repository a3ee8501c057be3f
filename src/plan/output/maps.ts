// What a report draws: each pod's way through a claim and a volume to a node.
import { isCrashLooping } from "../../model/crashes.ts";
import { addToGroup } from "../../model/groups.ts";
import { isMap } from "../../model/json.ts";
import { type Id, idOf, type Key, keyFor, keyOf, siblingId } from "../../model/keys.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import { label } from "../../model/names.ts";
import type { Claim, KubeObject, Pod, PodVolume, Volume } from "../../model/objects.ts";
import { sourceFieldOf } from "../../model/release/plugins.ts";
import {
  capacityOf,
  claimIdOf,
  claimIdsOf,
  claimNameOf,
  classNameOf,
  containersOf,
  isBound,
  isStorage,
  reclaimPolicyOf,
  requestOf,
} from "../../model/storage.ts";
import { getByKey } from "../../model/view.ts";
import { traitsOf } from "../../findings/catalogue.ts";
import { hasUser, jobUsers } from "../../findings/claim-users.ts";
import type { Finding } from "../../findings/merge.ts";
import { workloadOf } from "../../findings/origin.ts";
import { classText, hasAssumedDefault, isSimulated } from "../../findings/simulated.ts";
import { isReleased } from "../../rules/binding/fit.ts";
import { mountsOf } from "../../rules/workloads/container-paths.ts";
import { ownerOf } from "../../rules/workloads/owners.ts";
import type { Checkpoint } from "../../engine/simulation/checkpoint.ts";
import type { SimulatedCluster } from "../cluster.ts";
import { type ChainObjects, inlineKey, Marks } from "./map-marks.ts";
import type { Chain, ContainerPath, Link, WorkloadMap } from "../report.ts";
import { stateOf } from "./state.ts";
import { placeOf } from "./storage-changes.ts";

/** The cluster before or after the change, with its findings. */
interface Side {
  readonly cluster: SimulatedCluster;
  readonly view: Pick<Checkpoint, "get" | "list">;
  readonly marks: Marks;
}

function absentLink(object: Key, state = "not shown"): Link {
  return { object, state, detail: "" };
}

function link(object: KubeObject, details: readonly (string | false | undefined)[]): Link {
  return {
    object: keyOf(object),
    state: stateOf(object),
    detail: details.filter(Boolean).join(", "),
  };
}

function podLink(pod: Pod, { marks }: Side): Link {
  const state = isCrashLooping(pod) && !isDeleting(pod) ? "Crashing" : stateOf(pod);
  return { ...link(pod, []), state, flags: marks.flagsOf(keyOf(pod)) };
}

function claimLink(claim: Claim, { marks }: Side): Link {
  if (isAssumed(claim)) return absentLink(keyOf(claim), "assumed");
  const size = requestOf(claim);
  const className = (!hasAssumedDefault(claim) && classNameOf(claim)) || classText(claim);
  const details = [size, claim.spec.accessModes?.join(" "), className];
  const flags = marks.flagsOf(keyOf(claim));
  return { ...link(claim, details), flags, size, className };
}

function volumeLink(name: string, { view, cluster, marks }: Side): Link {
  const volume = view.get("PersistentVolume", name);
  if (!volume) return absentLink(keyFor("PersistentVolume", name));
  if (isAssumed(volume)) return { ...absentLink(keyOf(volume), "assumed"), isUnnamed: true };
  const size = capacityOf(volume);
  const details = [
    size,
    volume.spec.csi?.driver ?? sourceFieldOf(volume.spec),
    reclaimPolicyOf(volume),
    placeOf(volume, cluster.madeUpNames),
    isReleased(volume) && `last used by claim ${claimIdOf(volume)}`,
  ];
  return {
    ...link(volume, details),
    flags: marks.flagsOf(keyOf(volume)),
    size,
    isUnnamed: isSimulated(volume, cluster),
  };
}

/** The fields that say which disk or folder a source is. Others may hold secrets. */
const addressField =
  /^(driver|server|path|volumeID|volumePath|pdName|diskName|shareName|image|name|secretName)$/;

function inlineLink(source: PodVolume, flags: Link["flags"]): Link {
  const [type = "emptyDir", fields] = Object.entries(source).find(([, each]) => isMap(each)) ?? [];
  const address = Object.entries(fields ?? {}).flatMap(([name, value]) =>
    addressField.test(name) ? value : [],
  );
  const detail = [type, ...address].join(", ");
  return { object: `inline/${source.name}`, state: "inline", detail, flags };
}

function nodeLink(name: string, { view, cluster }: Side): Link {
  const node = view.get("Node", name);
  if (!node) return absentLink(keyFor("Node", name));
  if (isAssumed(node))
    return { ...absentLink(keyOf(node), "assumed"), isUnnamed: cluster.madeUpNames.has(name) };
  const details = [node.metadata.labels?.[label.zone], node.spec?.unschedulable && "cordoned"];
  return link(node, details);
}

/** A subPathExpr is shown as it is written, since its variables may hold secrets. */
function pathsOf(pod: Pod, { claimKey, inline }: ChainObjects): ContainerPath[] {
  const sources = (pod.spec.volumes ?? []).filter((source) => {
    const name = claimNameOf(pod, source);
    if (name === undefined) return source === inline?.source;
    return keyFor("PersistentVolumeClaim", siblingId(pod, name)) === claimKey;
  });
  const byName = new Map(sources.map((source) => [source.name, source]));
  return containersOf(pod).flatMap((container) =>
    mountsOf(container, byName).map(({ path, subPath, subPathExpr, isReadOnly }) => {
      const folder = subPathExpr || subPath;
      const notes = [folder && `subPath ${folder}`, isReadOnly && "read-only"].filter(Boolean);
      return { path, detail: [`container ${container.name}`, ...notes].join(", ") };
    }),
  );
}

function objectsOf(claimId: Id, { view }: Side): ChainObjects {
  const claim = view.get("PersistentVolumeClaim", claimId);
  const volume = view.get("PersistentVolume", claim?.spec.volumeName ?? "");
  return { claimKey: keyFor("PersistentVolumeClaim", claimId), claim, volume };
}

function chainsThrough(all: readonly ChainObjects[], side: Side, pod?: Pod): Chain[] {
  const breaks = side.marks.breaksOf(all, pod);
  return all.map((objects, at) => {
    const { claimKey, claim, volume, inline } = objects;
    const broken = breaks[at];
    const volumeName = claim?.spec.volumeName ?? volume?.metadata.name;
    const absent = claimKey ? absentLink(claimKey, broken && "missing") : undefined;
    return {
      pod: pod && podLink(pod, side),
      claim: claim ? claimLink(claim, side) : absent,
      volume: volumeName
        ? volumeLink(volumeName, side)
        : inline && inlineLink(inline.source, side.marks.flagsOf(inline.key)),
      node: pod?.spec.nodeName ? nodeLink(pod.spec.nodeName, side) : undefined,
      paths: pod && pathsOf(pod, objects),
      broken,
    };
  });
}

/** Disks and shares. A hostPath, a Secret and the like are many, and count only if a finding marks them. */
function inlineVolumesOf(pod: Pod, { view, marks }: Side): ChainObjects[] {
  return (pod.spec.volumes ?? []).flatMap((source) => {
    if (claimNameOf(pod, source) !== undefined) return [];
    const key = inlineKey(keyOf(workloadOf(view, pod) ?? pod), source.name);
    return isStorage(source) || marks.hasMark(key, pod) ? { inline: { source, key } } : [];
  });
}

/** A pod with no such volume and no claim is drawn only if a finding holds it back. */
function chainsOfPod(pod: Pod, side: Side): Chain[] {
  const all = [...claimIdsOf(pod).map((id) => objectsOf(id, side)), ...inlineVolumesOf(pod, side)];
  if (all.length > 0) return chainsThrough(all, side, pod);
  return side.marks.breaksOf([], pod).length > 0 ? chainsThrough([{}], side, pod) : [];
}

function isUnused(claim: Claim, { cluster, view }: Side): boolean {
  const { store, release } = cluster;
  if (view !== store || store.coverage("Pod", claim.metadata.namespace) === "unknown") return false;
  const isWanted =
    jobUsers.count(store, idOf(claim)) > 0 || hasUser(claim, { view: store, release });
  return isBound(claim) && !isDeleting(claim) && !isWanted;
}

function chainsOfClaim(claim: Claim, side: Side): Chain[] {
  return chainsThrough([objectsOf(idOf(claim), side)], side).map((chain) => ({
    ...chain,
    claim: chain.claim && { ...chain.claim, isUnused: isUnused(claim, side) },
  }));
}

interface Chains {
  /** The workloads, and the claims and volumes that nothing leads to. */
  readonly subjects: ReadonlySet<Key>;
  /** The chains of a workload, and those through any claim or volume. */
  readonly byKey: ReadonlyMap<Key, readonly Chain[]>;
}

function chainsOf(side: Side): Chains {
  const subjects = new Set<Key>();
  const byKey = new Map<Key, Chain[]>();
  const add = (subject: Key, chains: readonly Chain[]): void => {
    for (const chain of chains) {
      subjects.add(subject);
      // A Pending claim only asks for the volume that it names.
      const volume = chain.claim?.state === "Pending" ? undefined : chain.volume;
      for (const key of new Set([subject, chain.claim?.object, volume?.object]))
        if (key) addToGroup(byKey, key, chain);
    }
  };
  const isLeft = (object: Claim | Volume): boolean =>
    !byKey.has(keyOf(object)) && !isAssumed(object);
  for (const pod of side.view.list("Pod")) add(ownerOf(pod) ?? keyOf(pod), chainsOfPod(pod, side));
  for (const claim of side.view.list("PersistentVolumeClaim"))
    if (isLeft(claim)) add(keyOf(claim), chainsOfClaim(claim, side));
  for (const volume of side.view.list("PersistentVolume")) {
    if (isLeft(volume) && !isSimulated(volume, side.cluster))
      add(keyOf(volume), chainsThrough([{ volume }], side));
  }
  return { subjects, byKey };
}

/** Each workload's way to its volumes, and what that was before the change if there is one. */
export function mapsOf(
  cluster: SimulatedCluster,
  after: readonly Finding[],
  before?: readonly Finding[],
): WorkloadMap[] {
  const { store, beforeChange } = cluster;
  const now = chainsOf({ cluster, view: store, marks: new Marks(after, after) });
  // Data at risk is flagged where it was, as it may be in no chain afterwards.
  const risks = after.filter(({ code }) => traitsOf(code).risksData);
  const then = before && chainsOf({ cluster, view: beforeChange, marks: new Marks(before, risks) });
  return [...new Set([...now.subjects, ...(then?.subjects ?? [])])].map((object) => {
    const [was = [], is = []] = [then?.byKey.get(object), now.byKey.get(object)];
    const existed = was.length > 0 || getByKey(beforeChange, object) !== undefined;
    const exists = is.length > 0 || getByKey(store, object) !== undefined;
    return { object, ...(then && { before: was, isKept: existed && exists }), after: is };
  });
}
