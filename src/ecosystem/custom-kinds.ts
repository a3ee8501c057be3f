// What a dump holds beyond Kubernetes' own kinds: operators' resources, deployers' resources and CRDs.
import { groupOf, type TypeMeta } from "../model/kinds.ts";
import type { KubeObject } from "../model/objects.ts";
import { appFieldsOf, appAndCrdKinds } from "./apps/index.ts";
import { operatorKinds } from "./operators/resources.ts";

export const customKinds = {
  kinds: [...operatorKinds.kinds, ...appAndCrdKinds],
  keep: (object: KubeObject): KubeObject => ({
    ...operatorKinds.keep(object),
    ...appFieldsOf(object),
  }),
};

/** The right spelling, if the type differs from one of those kinds in letter case alone. */
export function spellingMeant({
  apiVersion,
  kind,
}: TypeMeta): { readonly field: "kind" | "apiVersion"; readonly value: string } | undefined {
  const lowerCase = apiVersion.toLowerCase();
  const known = customKinds.kinds.find(
    (each) => each.group === groupOf(lowerCase) && each.kind.toLowerCase() === kind.toLowerCase(),
  );
  if (known && known.kind !== kind) return { field: "kind", value: known.kind };
  return known && apiVersion !== lowerCase ? { field: "apiVersion", value: lowerCase } : undefined;
}
