import {
  apiVersionOf,
  type Kinds,
  kindInfo,
  kindOf,
  type ModelledKind,
} from "../../model/kinds.ts";
import type { KubeObject } from "../../model/objects.ts";

/** A collection of the API. `T` is the type of its objects. */
export interface Resource<T extends KubeObject = KubeObject> {
  readonly apiVersion: T["apiVersion"];
  readonly kind: T["kind"];
  readonly plural: string;
  /** Never set: it carries `T`. */
  readonly object?: T;
}

export interface ObjectName {
  readonly name: string;
  readonly namespace?: string;
}

export function resourceOf<K extends ModelledKind>(kind: K): Resource<Kinds[K]> {
  return { apiVersion: apiVersionOf(kind), kind, plural: kindInfo[kind].plural };
}

/** For an object of a modelled kind. */
export function resourceFor(object: KubeObject): Resource {
  return resourceOf(kindOf(object) as ModelledKind);
}

export function groupPath(apiVersion: string): string {
  const path = apiVersion.split("/").map(encodeURIComponent).join("/");
  return apiVersion.includes("/") ? `/apis/${path}` : `/api/${path}`;
}

export function pathOf(
  resource: Resource,
  { namespace, name }: Partial<ObjectName>,
  subresource?: string,
): string {
  const parts = [
    ...(namespace ? ["namespaces", namespace] : []),
    resource.plural,
    ...(name ? [name] : []),
    ...(subresource ? [subresource] : []),
  ];
  return `${groupPath(resource.apiVersion)}/${parts.map(encodeURIComponent).join("/")}`;
}
