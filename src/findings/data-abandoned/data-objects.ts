// What a container reads from ConfigMaps and Secrets: variables and files.
import { type DataKind, dataKey, valuesIn } from "../../model/data-objects.ts";
import { mapsIn, valueAt } from "../../model/json.ts";
import type { Key } from "../../model/keys.ts";
import { memoised } from "../../model/memoised.ts";
import type { Container, PodVolume, RawObject } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import type { PathMount } from "../../rules/workloads/container-paths.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import type { FieldRef } from "../finding.ts";
import type { User } from "./sources.ts";

/** The entries of a ConfigMap or a Secret on one side of the change. None if the input does not show it. */
export type EntriesAt = (key: Key) => readonly DataEntry[];

/** One key of a ConfigMap or a Secret. */
export interface DataEntry {
  readonly key: string;
  readonly value: string;
  readonly origin: SettingOrigin;
}

type Reference = readonly [kind: DataKind, fields: unknown];

/** The entries of the object that a reference names. */
export type EntriesOf = (reference: Reference) => readonly DataEntry[];

/** Where a container has a value: in a field of its own, or in a ConfigMap or a Secret. */
export interface SettingOrigin {
  readonly field?: string;
  readonly inDataObject?: FieldRef;
  /** The key of a Secret. No part of its value may be shown. */
  readonly secretKey?: string;
}

export interface Variable extends SettingOrigin {
  readonly name: string;
  readonly value?: string;
  readonly valueFrom?: NonNullable<Container["env"]>[number]["valueFrom"];
}

function keyOfReference({ metadata }: User, [kind, fields]: Reference): Key | undefined {
  const name = valueAt(fields, ["name"]) ?? valueAt(fields, ["secretName"]);
  return typeof name === "string" ? dataKey(kind, metadata.namespace, name) : undefined;
}

/** A volume has `configMap` or `secret`, `envFrom` adds `Ref` to those names, and `valueFrom` adds `KeyRef`. */
function referenceIn(holder: unknown, suffix = ""): Reference {
  const secret = valueAt(holder, [`secret${suffix}`]);
  return secret ? ["Secret", secret] : ["ConfigMap", valueAt(holder, [`configMap${suffix}`])];
}

function referencesIn(volume: PodVolume): Reference[] {
  return [volume, ...mapsIn(volume.projected?.sources)].map((each) => referenceIn(each));
}

/** The ConfigMaps and Secrets that a user mounts, or takes variables from. */
export function dataObjectsOf(user: User): Key[] {
  const spec = podSpecOf(user);
  const references = containersOf({ spec }).flatMap(({ env, envFrom }) => [
    ...mapsIn(envFrom).map((each) => referenceIn(each, "Ref")),
    ...mapsIn(env).map(({ valueFrom }) => referenceIn(valueFrom, "KeyRef")),
  ]);
  return [...references, ...(spec.volumes ?? []).flatMap(referencesIn)].flatMap(
    (each) => keyOfReference(user, each) ?? [],
  );
}

function entriesIn(key: Key, object: RawObject): DataEntry[] {
  return Object.entries(valuesIn(object)).flatMap(([name, value]) => {
    const section = valueAt(object, ["stringData", name]) === undefined ? "data" : "stringData";
    const inDataObject = { object: key, field: `${section}[${name}]` };
    const secretKey = object.kind === "Secret" ? name : undefined;
    return typeof value === "string"
      ? { key: name, value, origin: { inDataObject, secretKey } }
      : [];
  });
}

/** Every workload gets the same entries, so that each file is decoded and parsed once. */
export function sharedEntries(objectAt: (key: Key) => RawObject | undefined): EntriesAt {
  const entries = new Map<Key, DataEntry[]>();
  return (key) =>
    memoised(entries, key, () => {
      const object = objectAt(key);
      return object ? entriesIn(key, object) : [];
    });
}

export function entriesFor(user: User, entriesAt: EntriesAt): EntriesOf {
  return (reference) => {
    const key = keyOfReference(user, reference);
    return key ? entriesAt(key) : [];
  };
}

/** In the kubelet's order: `envFrom`, and then `env`. A later variable replaces an earlier one. */
export function variablesOf({ env, envFrom }: Container, entriesOf: EntriesOf): Variable[] {
  const imported = mapsIn(envFrom).flatMap((source) =>
    entriesOf(referenceIn(source, "Ref")).map(({ key, value, origin }) => ({
      name: typeof source.prefix === "string" ? source.prefix + key : key,
      value,
      ...origin,
    })),
  );
  const own = mapsIn(env).map((variable, at) => {
    const reference = referenceIn(variable.valueFrom, "KeyRef");
    const entry = entriesOf(reference).find(({ key }) => key === valueAt(reference[1], ["key"]));
    const read = entry && { value: entry.value, ...entry.origin };
    return { ...variable, name: String(variable.name), field: `env[${at}]`, ...read };
  });
  return [...imported, ...own];
}

/** The entries that some mounts show as files. */
export function filesOf(mounts: readonly PathMount[], entriesOf: EntriesOf): DataEntry[] {
  return mounts.flatMap((mount) => filesAt(mount, entriesOf));
}

function filesAt({ volume, subPath }: PathMount, entriesOf: EntriesOf): DataEntry[] {
  return referencesIn(volume).flatMap((reference) => {
    const items = mapsIn(valueAt(reference[1], ["items"]));
    return entriesOf(reference).filter(({ key }) => {
      const path = items.length > 0 ? items.find((item) => item.key === key)?.path : key;
      return typeof path === "string" && (!subPath || `${path}/`.startsWith(`${subPath}/`));
    });
  });
}
