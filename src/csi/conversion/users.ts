import { type Id, idFor } from "../../model/keys.ts";
import { is, workloadKinds, podSpecPathOf } from "../../model/kinds.ts";
import type { PodSpec, PodVolume, Volume } from "../../model/objects.ts";
import { valueAt } from "../../model/json.ts";
import { addToGroup } from "../../model/groups.ts";
import { containersOf } from "../../model/storage.ts";
import type { ObjectLister } from "./ceph-facts.ts";

/** How a pod, or the template of one, uses a volume. */
export interface VolumeUser {
  /** The volume's name in the pod. */
  readonly volumeName: string;
  readonly fsGroup: number | undefined;
  /** It asks for the claim read-only, and yet a container mounts it to write. */
  readonly ignoresReadOnly: boolean;
}

export interface UserFacts {
  /** A StatefulSet's templates are under their claims' name, with `*` for the ordinal. */
  readonly byClaim: ReadonlyMap<Id, readonly VolumeUser[]>;
  /** By volume name, the claims that name it. */
  readonly claimsOfVolume: ReadonlyMap<string, readonly Id[]>;
}

export function userOf(pod: PodSpec, { name, persistentVolumeClaim }: PodVolume): VolumeUser {
  const isMountedToWrite = containersOf({ spec: pod }).some(({ volumeMounts }) =>
    volumeMounts?.some((mount) => mount.name === name && !mount.readOnly),
  );
  return {
    volumeName: name,
    fsGroup: pod.securityContext?.fsGroup,
    ignoresReadOnly: persistentVolumeClaim?.readOnly === true && isMountedToWrite,
  };
}

function claimId(namespace: string | undefined, name: string): Id {
  return idFor(namespace || "default", name);
}

export function gatherUserFacts(view: ObjectLister): UserFacts {
  const byClaim = new Map<Id, VolumeUser[]>();
  for (const kind of ["Pod", ...workloadKinds] as const) {
    for (const object of view.list(kind)) {
      const pod = valueAt(object, podSpecPathOf(object)) as PodSpec | undefined;
      if (!pod) continue;
      const { namespace, name } = object.metadata;
      for (const volume of pod.volumes ?? []) {
        const claimName = volume.persistentVolumeClaim?.claimName;
        if (claimName) addToGroup(byClaim, claimId(namespace, claimName), userOf(pod, volume));
      }
      const templates = is("StatefulSet", object) ? object.spec.volumeClaimTemplates : undefined;
      for (const { metadata } of templates ?? []) {
        const volume = { name: metadata?.name ?? "" };
        addToGroup(byClaim, claimId(namespace, `${volume.name}-${name}-*`), userOf(pod, volume));
      }
    }
  }
  const claimsOfVolume = new Map<string, Id[]>();
  for (const { metadata, spec } of view.list("PersistentVolumeClaim")) {
    if (spec.volumeName)
      addToGroup(claimsOfVolume, spec.volumeName, claimId(metadata.namespace, metadata.name));
  }
  return { byClaim, claimsOfVolume };
}

/** Those that the input shows. There may be more. */
export function knownUsersOf(
  { metadata, spec: { claimRef } }: Volume,
  { byClaim, claimsOfVolume }: UserFacts,
): VolumeUser[] {
  const claims = [
    ...(claimRef?.name ? [claimId(claimRef.namespace, claimRef.name)] : []),
    ...(claimsOfVolume.get(metadata.name) ?? []),
  ];
  const keys = new Set(claims.flatMap((id) => [id, id.replace(/-\d+$/, "-*")]));
  return [...keys].flatMap((key) => byClaim.get(key) ?? []);
}

export function fsGroupsOf(users: readonly VolumeUser[]): string[] {
  return [...new Set(users.flatMap(({ fsGroup }) => fsGroup?.toString() ?? []))];
}
