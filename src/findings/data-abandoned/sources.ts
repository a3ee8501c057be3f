// What lies behind a pod's volume, in a form that can be compared: two claims may stand for one disk.
import { is } from "../../model/kinds.ts";
import { type Id, siblingId } from "../../model/keys.ts";
import { isAssumed } from "../../model/metadata.ts";
import { label } from "../../model/names.ts";
import type { Claim, Pod, PodVolume, Volume, VolumeSpec } from "../../model/objects.ts";
import { sourceFieldOf } from "../../model/release/plugins.ts";
import type { Release } from "../../model/release/release.ts";
import { affinityTermsOf } from "../../model/storage.ts";
import type { View } from "../../model/view.ts";
import type { Workload } from "../../model/kinds.ts";
import { translationOf, uniqueVolumeName } from "../../rules/csi-volume.ts";
import { joinPath } from "../../rules/workloads/container-paths.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";

/** A workload, or a pod that has none. */
export type User = Pod | Workload;

export function isJob(user: User): boolean {
  return is("Job", user) || is("CronJob", user);
}

interface Disk {
  /** Equal for two volumes on one disk, file server or node. */
  readonly disk: string;
  /** The folder of the disk at which the volume starts. */
  readonly root: string;
}

export interface MountSource extends Disk {
  /** `inline` is a disk or share that the pod names itself. `temporary` goes with the pod. */
  readonly kind: "claim" | "inline" | "hostPath" | "temporary" | "configuration";
  readonly claimId?: Id;
  /** Undefined if the input does not show it. */
  readonly claim?: Claim;
  readonly volume?: Volume;
}

/** Equal for two volumes that show the same files. Empty for one that does not outlast its pod. */
export function volumeIdOf({ disk, root }: MountSource): string {
  return disk && `${disk} ${joinPath(root)}`;
}

/** The cluster before the change, or after it. */
export type ClusterSide = Pick<View, "get">;

/** The fields that name an in-tree disk. The others say how to mount it, and some have defaults. */
const addressField =
  /^(volume(ID|Name|Path)?|pd(ID|Name)|diskURI|shareName|image|path|endpoints|iqn|lun|targetWWNs|wwids|dataset\w+|driver|options)$/;

function diskOf(spec: VolumeSpec, hosts: readonly string[], release: Release): Disk | undefined {
  const { nfs, hostPath, local } = spec;
  if (nfs) return { disk: `nfs ${nfs.server}`, root: nfs.path };
  const onHost = hostPath ?? local;
  if (onHost) return { disk: `host ${hosts.toSorted().join()}`, root: onHost.path };
  const field = sourceFieldOf(spec) as keyof VolumeSpec | undefined;
  if (!field) return undefined;
  const volume = { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "" }, spec };
  const csi = translationOf(volume, release).csi?.csi;
  if (csi) return { disk: uniqueVolumeName(csi), root: "" };
  const address = Object.entries(spec[field] ?? {}).filter(([name]) => addressField.test(name));
  const parts = address.map((each) => JSON.stringify(each)).sort();
  return { disk: `${field} ${parts.join()}`, root: "" };
}

function claimSource(claimId: Id, side: ClusterSide, release: Release): MountSource {
  const found = side.get("PersistentVolumeClaim", claimId);
  const claim = found && !isAssumed(found) ? found : undefined;
  const name = claim?.spec.volumeName;
  const volume = name ? side.get("PersistentVolume", name) : undefined;
  const hosts = ((volume && affinityTermsOf(volume)) ?? [])
    .flatMap(({ matchExpressions = [] }) => matchExpressions)
    .flatMap(({ values = [] }) => values);
  const disk = (volume && !isAssumed(volume) ? diskOf(volume.spec, hosts, release) : undefined) ?? {
    disk: name ? `volume ${name}` : `claim ${claimId} ${claim?.metadata.uid}`,
    root: "",
  };
  return { kind: "claim", claimId, claim, volume, ...disk };
}

function inlineSource(volume: PodVolume, user: User, release: Release): MountSource {
  const { configMap, secret, projected, downwardAPI, gitRepo, csi, emptyDir, ephemeral } = volume;
  // An inline CSI volume lasts as long as its pod. A read-only one is how secret stores are mounted.
  if (
    configMap ||
    secret ||
    projected ||
    downwardAPI ||
    gitRepo ||
    csi?.readOnly ||
    "image" in volume
  )
    return { kind: "configuration", disk: "", root: "" };
  const { nodeName, nodeSelector } = podSpecOf(user);
  const host = nodeName ?? nodeSelector?.[label.hostname] ?? "";
  const isTemporary = csi ?? emptyDir ?? ephemeral;
  const disk = isTemporary ? undefined : diskOf(volume as VolumeSpec, [host], release);
  if (!disk) return { kind: "temporary", disk: "", root: "" };
  return { kind: volume.hostPath ? "hostPath" : "inline", ...disk };
}

export type SourceOf = (volume: PodVolume, user: User) => MountSource;

/** Whether nothing shows that the claim was deleted and created again. */
function isSameClaim({ claim: old }: MountSource, { claim }: MountSource): boolean {
  return !old || !claim || old.metadata.uid === claim.metadata.uid;
}

/** A claim that lasts through the change has the same disk on both sides, whatever is known of it. */
export function sourcesOn(
  before: ClusterSide,
  after: ClusterSide,
  release: Release,
): { readonly before: SourceOf; readonly after: SourceOf } {
  const sourceOf =
    (ofClaim: (id: Id) => MountSource): SourceOf =>
    (volume, user) =>
      volume.persistentVolumeClaim
        ? ofClaim(siblingId(user, volume.persistentVolumeClaim.claimName))
        : inlineSource(volume, user, release);
  return {
    before: sourceOf((id) => {
      const old = claimSource(id, before, release);
      if (before.get("PersistentVolumeClaim", id)) return old;
      const { disk, root } = claimSource(id, after, release);
      return { ...old, disk, root };
    }),
    after: sourceOf((id) => {
      const [old, now] = [claimSource(id, before, release), claimSource(id, after, release)];
      const wasThere = old.claim
        ? old.claim.spec.volumeName
        : before.get("PersistentVolumeClaim", id);
      return (wasThere || !now.claim) && isSameClaim(old, now)
        ? { ...now, disk: old.disk, root: old.root }
        : now;
    }),
  };
}
