// What Flux's Kustomizations and HelmReleases have in common.
import { keyOf } from "../../model/keys.ts";
import { controllerOf, entry } from "../../model/metadata.ts";
import type { KubeObject, Labels, StatefulSet } from "../../model/objects.ts";
import type { View } from "../../model/view.ts";
import { type ClaimTemplate, setsMaking } from "../../rules/workloads/stateful-set.ts";
import { MANAGED_BY } from "../deployers/names.ts";
import type { Read } from "../operators/fields.ts";
import { named, type ResourceKind } from "./app.ts";

export const inventoryFields = { entries: [{ id: "text" }] } as const;

/** An entry is `namespace_name_group_kind`. A colon in a name is written as two underscores. */
export function objectsIn(
  inventory: Read<typeof inventoryFields> | undefined,
): KubeObject[] | undefined {
  if (!inventory) return undefined;
  return (inventory.entries ?? []).flatMap(({ id = "" }) => {
    const [, namespace, name, group, kind] = /^([^_]*)_(.+)_([^_]*)_([^_]+)$/.exec(id) ?? [];
    return name ? named({ group, kind }, namespace, name.replaceAll("__", ":")) : [];
  });
}

/** Each controller labels what it applies with the name and namespace of its resource. */
export function labelledApp(object: KubeObject, resource: ResourceKind): KubeObject | undefined {
  const [name, namespace] = ["name", "namespace"].map((part) =>
    entry(object.metadata.labels, `${resource.group}/${part}`),
  );
  return name ? named(resource, namespace ?? object.metadata.namespace, name) : undefined;
}

export function labelMarks(object: KubeObject, resource: ResourceKind): string[] {
  const app = labelledApp(object, resource);
  return app ? [keyOf(app)] : [];
}

/** Operators copy their resource's labels to what they make, and StatefulSets their templates'. */
export function hasCopiedLabels(view: View, object: KubeObject, { group }: ResourceKind): boolean {
  const manager = entry(object.metadata.labels, MANAGED_BY);
  const isInTemplate = ({ spec }: StatefulSet): boolean =>
    [spec.selector?.matchLabels, ...(spec.volumeClaimTemplates ?? []).map(labelsOf)].some(
      (labels) => entry(labels, `${group}/name`) !== undefined,
    );
  return (
    controllerOf(object) !== undefined ||
    manager?.endsWith("-operator") === true ||
    setsMaking(view, object).some(isInTemplate)
  );
}

function labelsOf({ metadata }: ClaimTemplate): Labels | undefined {
  return metadata?.labels;
}
