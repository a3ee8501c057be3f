// Secrets and ConfigMaps. The store keeps the names of their keys, and never a value.
import { type Fields, isMap } from "./json.ts";
import { idFor, type Key } from "./keys.ts";
import type { TypeMeta } from "./kinds.ts";
import type { KubeObject, RawObject } from "./objects.ts";
import { HIDDEN } from "./redaction/harmless.ts";

export type DataKind = "Secret" | "ConfigMap";

export function isDataObject({ apiVersion, kind }: TypeMeta): boolean {
  return apiVersion === "v1" && (kind === "Secret" || kind === "ConfigMap");
}

export function dataKey(kind: DataKind, namespace: string | undefined, name = ""): Key {
  return `${kind.toLowerCase()}/${idFor(namespace, name)}`;
}

/** `Secret shop/tls`. */
export function describeData(key: Key): string {
  return key.replace(/^secret\//, "Secret ").replace(/^configmap\//, "ConfigMap ");
}

/**
 * The object's keys, or undefined if they are not known. A dump keeps none, and controllers fill in
 * a service account's token and objects that are applied empty, such as a webhook's certificate.
 */
export function keysIn(object: KubeObject): string[] | undefined {
  const { data, stringData, binaryData, type } = object as RawObject;
  const keys = [data, stringData, binaryData].filter(isMap).flatMap(Object.keys);
  return keys.length > 0 && type !== "kubernetes.io/service-account-token" ? keys : undefined;
}

/** What a plan keeps of a Secret or a ConfigMap, besides its metadata. */
export function dataFieldsOf(object: KubeObject): object | undefined {
  const keys = isDataObject(object) ? keysIn(object) : undefined;
  return keys && { data: Object.fromEntries(keys.map((key) => [key, HIDDEN])) };
}

/** Whether sops has encrypted any of it. */
export function isEncrypted(text: string): boolean {
  return text.includes("ENC[AES256_GCM,");
}

/** What is encrypted, or is no text, stays as it is written. */
function decoded(value: unknown): unknown {
  if (typeof value !== "string" || isEncrypted(value)) return value;
  const text = Buffer.from(value, "base64").toString();
  return text.includes("\ufffd") ? value : text;
}

/** The plain values of a ConfigMap or a Secret. */
export function valuesIn({ kind, data, stringData }: RawObject): Fields {
  const written = isMap(data) ? data : {};
  if (kind !== "Secret") return written;
  const entries = Object.entries(written).map(([key, value]) => [key, decoded(value)]);
  return { ...Object.fromEntries(entries), ...(isMap(stringData) && stringData) };
}
