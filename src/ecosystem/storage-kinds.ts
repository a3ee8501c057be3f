// What the name of an unknown kind tells of its storage, where no field does.
import { valueAt } from "../model/json.ts";
import { groupOf, type TypeMeta } from "../model/kinds.ts";
import type { RawObject } from "../model/objects.ts";
import { fieldsAt } from "./resource-fields.ts";

const storageKinds =
  /(Volume|Disk|File[sS]ystem|(Block|Disk|Storage)Pool|StorageCluster|CephObjectStore)$/;
// Source: kube-object-storage/lib-bucket-provisioner@5164e37 pkg/provisioner/controller.go (ObjectBucketClaim)
const snapshotOrDiskOwners = /(Snapshot(Content)?|VolumeGroup|CephCluster|BucketClaim)$/;
const namespaceOwners: ReadonlySet<string> = new Set([
  // Source: openshift/openshift-apiserver@22fc063 pkg/project/apiserver/registry/project/proxy/proxy.go (Delete)
  "Project.project.openshift.io",
  "SubnamespaceAnchor.hnc.x-k8s.io",
  // Source: projectcapsule/capsule@1cc70ee internal/controllers/tenant/namespaces.go (collectNamespaces)
  "Tenant.capsule.clastix.io",
  // Source: kubeflow/kubeflow@e28be5d components/profile-controller/controllers/profile_controller.go
  "Profile.kubeflow.org",
  // A whole cluster. Source: kubernetes-sigs/cluster-api@e81e1a3 internal/controllers/cluster/cluster_controller.go
  "Cluster.cluster.x-k8s.io",
]);
const databases =
  /^(percona(server)?)?(postgres(ql)?|pg|mysql|innodb|xtradb|mariadb|mongo(db)?|cassandra|k8ssandra|scylla|clickhouse|cockroachdb|crdb|tidb|couchbase|opensearch|etcd|zookeeper)$/i;
/** Platforms that name a group after any small thing, such as a user or a dashboard. */
const groupsByTopic = /\.((crossplane|upbound|openshift|open-cluster-management)\.io|elastic\.co)$/;
const serverSuffix =
  /(Cluster|Community|Server|Instance|Installation|Datacenter|ReplicaSet|Registry)$/;

/** Whether a resource is itself a disk or a pool of them, whatever claims there are. */
export function isStorageItself({ kind }: TypeMeta): boolean {
  return storageKinds.test(kind);
}

/** Whether deleting it may delete namespaces, disks, snapshots or buckets, which no claim beside it would show. */
export function ownsStorageElsewhere(object: TypeMeta): boolean {
  const { apiVersion, kind } = object;
  return (
    snapshotOrDiskOwners.test(kind) ||
    namespaceOwners.has(`${kind}.${groupOf(apiVersion)}`) ||
    // Source: flux-iac/tofu-controller@4cb9876f controllers/tf_controller_{finalizer,plan}.go
    valueAt(object, ["spec", "destroyResourcesOnDeletion"]) === true
  );
}

/** The field by which a resource asks its controller to delete what others made: a cleanup policy's kinds, or Terraform's `destroy`. */
export function deletingField(object: RawObject): string | undefined {
  // Source: flux-iac/tofu-controller@4cb9876f api/v1alpha2/terraform_types.go
  if (valueAt(object, ["spec", "destroy"]) === true) return "spec.destroy";
  if (!object.kind.endsWith("CleanupPolicy") && !object.kind.endsWith("DeletingPolicy"))
    return undefined;
  // Source: kyverno/kyverno@111e07bbec config/crds/{kyverno/*cleanuppolicies,policies.kyverno.io/*deletingpolicies}.yaml
  const matched =
    /^spec\.(match\..*\.kinds|matchConstraints\.resourceRules\[\d+\]\.resources)\[\d+\]$/;
  return fieldsAt(object, matched).find(({ value }) =>
    /(^|\/)(\*|(persistentvolume(claim)?|namespace|statefulset|volumesnapshot)s?)$/i.test(
      String(value),
    ),
  )?.field;
}

/** Whether a part of a product, such as Quay's `clairpostgres`, is named for a database or a store. */
export function isStatefulPart(name: string): boolean {
  // Source: quay/quay-operator@328d8864 apis/quay/v1/quayregistry_types.go
  return databases.test(name) || /(postgres(ql)?|database|\bdb|objectstorage|minio)$/i.test(name);
}

/** Whether the kind is a database's server, whose operator may give it claims that no field asks for. */
export function isDatabase({ apiVersion, kind }: TypeMeta): boolean {
  const product = kind.replace(serverSuffix, "");
  const names = product ? [product] : groupOf(apiVersion).split(".");
  return names.some((each) => databases.test(each));
}

/**
 * Whether it stands for a whole running product, which may have claims by default: a database, a
 * cluster of anything, or a kind that is named as its own group is, such as AWX in awx.ansible.com.
 * One that spells out its pods shows their volumes too.
 */
export function isInstallation(object: RawObject): boolean {
  const product = object.kind.replace(serverSuffix, "").toLowerCase();
  const group = groupOf(object.apiVersion);
  const names = groupsByTopic.test(group) ? [] : group.split(".").slice(0, -1);
  const isNamedSo = object.kind.endsWith("Cluster") || names.includes(product);
  return isDatabase(object) || (isNamedSo && fieldsAt(object, /\.containers\[0\]$/).length === 0);
}
