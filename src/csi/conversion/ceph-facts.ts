import type { SecretUse } from "../../model/names.ts";
import type { Labels, RawObject, SecretReference } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { parseJson } from "../../model/json.ts";
import { secretReference } from "../../rules/provisioning/parameters.ts";

/** Facts are gathered in one pass over each kind. */
export type ObjectLister = Pick<View, "list">;

export const RBD_DRIVER = "rbd.csi.ceph.com";
export const CEPHFS_DRIVER = "cephfs.csi.ceph.com";

/** A Ceph cluster that ceph-csi is set up for. */
interface CephCluster {
  readonly id: string;
  readonly monitors: readonly string[];
}

/** How an existing class or volume reaches a Ceph cluster. Secrets are `NAMESPACE/NAME`. */
export interface CephAccess {
  readonly driver: string;
  readonly clusterId: string;
  readonly nodeSecret?: string;
  readonly provisionerSecret?: string;
}

export interface CephFacts {
  readonly clusters: readonly CephCluster[];
  readonly accesses: readonly CephAccess[];
  /** The names under which ceph-csi's drivers appear; Rook prefixes them with its namespace. */
  readonly drivers: readonly string[];
}

/** Which of ceph-csi's drivers a name stands for, with or without a prefix. */
export function cephDriverOf(name: string): string | undefined {
  return [RBD_DRIVER, CEPHFS_DRIVER].find((driver) => `.${name}`.endsWith(`.${driver}`));
}

function clustersIn(config: RawObject): CephCluster[] {
  const data = (config.data ?? {}) as Record<string, unknown>;
  const entries = parseJson(String(data["config.json"] ?? data["csi-cluster-config-json"]));
  // A broken configuration holds no facts, and volumes that need them are refused.
  if (!Array.isArray(entries)) return [];
  return entries.flatMap((entry) => {
    const { clusterID, monitors, radosNamespace, rbd } = (entry ?? {}) as Record<string, unknown>;
    // In-tree images are in no RADOS namespace, so such an entry would not find them.
    const isConfined = radosNamespace || (rbd as Labels | undefined)?.radosNamespace;
    if (typeof clusterID !== "string" || !Array.isArray(monitors) || isConfined) return [];
    return [{ id: clusterID, monitors: monitors.map(String) }];
  });
}

/** A name with `${…}` in it is filled in for each claim, so it names no one secret. */
function secretAt({ namespace, name }: SecretReference = {}): string | undefined {
  const secret = namespace && name ? `${namespace}/${name}` : undefined;
  return secret?.includes("${") ? undefined : secret;
}

function* accessesIn(view: ObjectLister): Generator<CephAccess> {
  for (const { provisioner, parameters = {} } of view.list("StorageClass")) {
    if (!parameters.clusterID || !cephDriverOf(provisioner)) continue;
    const secretOf = (use: SecretUse) => secretAt(secretReference(parameters, use, new Map()));
    yield {
      driver: provisioner,
      clusterId: parameters.clusterID,
      nodeSecret: secretOf("node-stage"),
      provisionerSecret: secretOf("provisioner"),
    };
  }
  for (const { spec } of view.list("PersistentVolume")) {
    const { driver = "", volumeAttributes, nodeStageSecretRef: secret } = spec.csi ?? {};
    // A static volume may have a secret of its own, which other volumes must not use.
    if (!volumeAttributes?.clusterID || volumeAttributes.staticVolume || !cephDriverOf(driver))
      continue;
    yield { driver, clusterId: volumeAttributes.clusterID, nodeSecret: secretAt(secret) };
  }
}

export function gatherCephFacts(view: ObjectLister, configs: readonly RawObject[]): CephFacts {
  const distinct = new Map(Array.from(accessesIn(view), (each) => [JSON.stringify(each), each]));
  const accesses = [...distinct.values()];
  const drivers = [
    ...accesses.map(({ driver }) => driver),
    ...Array.from(view.list("CSIDriver"), ({ metadata }) => metadata.name),
    ...[...view.list("CSINode")].flatMap(({ spec }) => spec.drivers?.map(({ name }) => name) ?? []),
  ];
  return {
    clusters: configs.flatMap(clustersIn),
    accesses,
    drivers: [...new Set(drivers)].filter(cephDriverOf),
  };
}
