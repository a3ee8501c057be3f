// What a plan puts in the place of an undefined variable or an encrypted value.
import { nameFromSeed } from "../../model/generated-name.ts";
import { type FieldSteps, isMap, valueAt } from "../../model/json.ts";
import { is, isWorkload, kindOf, podSpecPathOf } from "../../model/kinds.ts";
import type { RawObject } from "../../model/objects.ts";

/** Valid in any name, and the same wherever the same variable is used. */
export function madeUpName(variable: string): string {
  return `var-${variable.toLowerCase().replace(/[^a-z\d]+/g, "-")}`.replace(/-$/, "-x");
}

/** Each value that sops has encrypted becomes a word that is valid in any name. */
export function withoutCiphertext(text: string): string {
  return text.replace(/ENC\[AES256_GCM,[^\]]*\]/g, (each) => nameFromSeed("encrypted-", each));
}

/** By the end of a field's path. `null` leaves the field to its default. */
const typedFields: readonly (readonly [path: RegExp, value: unknown])[] = [
  [/(^|\.)(storage|size|sizeLimit|capacity)$|\.(requests|limits|hard)\.[^.]+$/, "1Gi"],
  [/\.accessModes$/, ["ReadWriteOnce"]],
  [/\.accessModes\.\d+$/, "ReadWriteOnce"],
  [/(^|\.)(replicas|instances|\w*[pP]ort)$/, 1],
  [
    /(^|\.)(\w+Mode|\w+Policy|when\w+|readOnly|allowVolumeExpansion|fsGroup|runAs\w+|suspend|\w+Seconds)$/,
    null,
  ],
];

/** A value that the field accepts. `text` is the field's own, with made-up names. */
export function madeUpValue(path: FieldSteps, text: string): unknown {
  const field = path.join(".");
  const [, typed] = typedFields.find(([pattern]) => pattern.test(field)) ?? [];
  if (typed !== undefined && !/\b(labels|matchLabels|parameters|volumeAttributes)\./.test(field))
    return typed;
  return /\.(path|mountPath|devicePath)$/.test(field) &&
    !field.includes(".items.") &&
    !text.startsWith("/")
    ? `/${text}`
    : text;
}

const configSources = ["configMap", "secret", "projected", "downwardAPI", "emptyDir", "image"];
const storageKinds = /^(PersistentVolume|StorageClass|Volume|CSI)/;
const storageWords = /storage|persist|volume(?!Mounts|s\b)|pvc|claim|^spec\.instances$/i;

function isPodStorageField(object: RawObject, path: FieldSteps): boolean {
  const specPath = isWorkload(object) ? podSpecPathOf(object) : ["spec"];
  const volumes = [valueAt(object, [...specPath, "volumes"])].flat().filter(isMap);
  const config = volumes.filter((volume) => configSources.some((source) => source in volume));
  const at = path.findIndex((step) => /^volume(s|Mounts|Devices)$/.test(String(step)));
  if (at >= 0) {
    const name = valueAt(object, [...path.slice(0, at + 2).map(String), "name"]);
    return !config.some((volume) => volume.name === name);
  }
  const hasTemplates = valueAt(object, ["spec", "volumeClaimTemplates"]) !== undefined;
  if (path[0] === "metadata") return hasTemplates || config.length < volumes.length;
  return (
    hasTemplates && /^(volumeClaim|persistentVolumeClaim|replicas|ordinals)/.test(String(path[1]))
  );
}

/** Whether a field's value has a bearing on storage. */
export function isStorageField(object: RawObject, path: FieldSteps): boolean {
  const field = path.join(".");
  if (field === "kind") return true;
  if (/^sops\.|(^|\.)metadata\.(?!name(space)?$)/.test(field)) return false;
  if (isWorkload(object) || is("Pod", object)) return isPodStorageField(object, path);
  return kindOf(object) === "Other" ? storageWords.test(field) : storageKinds.test(object.kind);
}
