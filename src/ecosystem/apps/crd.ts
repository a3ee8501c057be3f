/**
 * Deleting a CustomResourceDefinition deletes every resource of its kind, in every namespace.
 *
 * Upstream: deleteInstances in staging/src/k8s.io/apiextensions-apiserver/pkg/controller/finalizer/crd_finalizer.go
 */
import { isMap, valueAt } from "../../model/json.ts";
import { groupOf, type TypeMeta } from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";
import { fieldsIn, type WithFields } from "./app.ts";

export const crdKind = {
  group: "apiextensions.k8s.io",
  kind: "CustomResourceDefinition",
  versions: ["v1"],
};

const fields = { spec: { names: { kind: "text" } } } as const;

export const crdFields = (crd: KubeObject): object => fieldsIn(crd, fields);

/** A CRD is named `plural.group`. */
export function groupDefinedBy({ metadata: { name } }: KubeObject): string {
  return name.slice(name.indexOf(".") + 1);
}

export function kindDefinedBy({ spec }: WithFields<typeof fields>): string | undefined {
  return spec?.names?.kind;
}

/** Where the input shows only the CRD's name, the kind is told from its plural. */
export function defines(crd: KubeObject, type: TypeMeta): boolean {
  if (groupOf(type.apiVersion) !== groupDefinedBy(crd)) return false;
  const [kind, word] = [kindDefinedBy(crd), type.kind.toLowerCase()];
  if (kind) return kind.toLowerCase() === word;
  const [plural = ""] = crd.metadata.name.split(".", 1);
  return [word, `${word}s`, `${word}es`, word.replace(/y$/, "ies")].includes(plural);
}

/** Groups whose resources are disks, pools or snapshots, though they own no claim. */
const storageGroups =
  /(^|\.)(snapshot\.storage\.k8s\.io|longhorn\.io|rook\.io|openebs\.io|piraeus\.io|linbit\.com|trident\.netapp\.io|libopenstorage\.org|topolvm\.io|directpv\.min\.io)$/;

export const isOfStorageSystem = (crd: KubeObject): boolean =>
  storageGroups.test(groupDefinedBy(crd));

const storageField =
  /"[^"]*(storage|volume|persist|pvc|disk|size|capacity|preserve-unknown)[^"]*":/i;

/** Whether the CRD's manifest lists every field of its kind's spec, and none may ask for storage. */
export function rulesOutStorage(manifest: KubeObject): boolean {
  const versions = valueAt(manifest, ["spec", "versions"]);
  if (!Array.isArray(versions) || versions.length === 0) return false;
  return versions.every((version) => {
    const spec = valueAt(version, ["schema", "openAPIV3Schema", "properties", "spec"]);
    return isMap(spec) && isMap(spec.properties) && !storageField.test(JSON.stringify(spec));
  });
}
