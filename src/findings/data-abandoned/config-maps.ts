// What a container reads from ConfigMaps: variables and files. Secrets are never read.
import { dataKey } from "../../model/data-objects.ts";
import { type Fields, mapsIn, valueAt } from "../../model/json.ts";
import type { Key } from "../../model/keys.ts";
import type { Container, PodVolume } from "../../model/objects.ts";
import { containersOf } from "../../model/storage.ts";
import type { PathMount } from "../../rules/workloads/container-paths.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import type { FieldRef } from "../finding.ts";
import type { User } from "./sources.ts";

/** A ConfigMap's `data` on one side of the change, if the input shows it. */
export type ConfigMapData = (key: Key) => Fields | undefined;

/** One key of a ConfigMap. */
export interface ConfigEntry {
  readonly key: string;
  readonly value: string;
  readonly at: FieldRef;
}

/** The entries of the ConfigMap that a reference names. */
export type EntriesOf = (reference: unknown) => ConfigEntry[];

/** Where a container has a value: in a field of its own, or in a ConfigMap. */
export interface SettingOrigin {
  readonly field?: string;
  readonly inConfigMap?: FieldRef;
}

export interface Variable extends SettingOrigin {
  readonly name: string;
  readonly value?: string;
}

function keyOfReference({ metadata }: User, reference: unknown): Key | undefined {
  const name = valueAt(reference, ["name"]);
  return typeof name === "string" ? dataKey("ConfigMap", metadata.namespace, name) : undefined;
}

function referencesIn({ configMap, projected }: PodVolume): unknown[] {
  return [configMap, ...mapsIn(projected?.sources).map((each) => each.configMap)];
}

/** The ConfigMaps that a user mounts, or takes variables from. */
export function configMapsOf(user: User): Key[] {
  const spec = podSpecOf(user);
  const references = containersOf({ spec }).flatMap(({ env, envFrom }) => [
    ...mapsIn(envFrom).map(({ configMapRef }) => configMapRef),
    ...mapsIn(env).map((each) => valueAt(each, ["valueFrom", "configMapKeyRef"])),
  ]);
  return [...references, ...(spec.volumes ?? []).flatMap(referencesIn)].flatMap(
    (each) => keyOfReference(user, each) ?? [],
  );
}

export function configEntries(user: User, dataOf: ConfigMapData): EntriesOf {
  return (reference) => {
    const object = keyOfReference(user, reference);
    if (!object) return [];
    return Object.entries(dataOf(object) ?? {}).flatMap(([key, value]) =>
      typeof value === "string" ? { key, value, at: { object, field: `data[${key}]` } } : [],
    );
  };
}

/** In the kubelet's order: `envFrom`, and then `env`. A later variable replaces an earlier one. */
export function variablesOf({ env, envFrom }: Container, entriesOf: EntriesOf): Variable[] {
  const imported = mapsIn(envFrom).flatMap(({ configMapRef, prefix }) =>
    entriesOf(configMapRef).map(({ key, value, at }) => ({
      name: typeof prefix === "string" ? prefix + key : key,
      value,
      inConfigMap: at,
    })),
  );
  const own = mapsIn(env).map((variable, at) => {
    const reference = valueAt(variable, ["valueFrom", "configMapKeyRef"]);
    const entry = entriesOf(reference).find(({ key }) => key === valueAt(reference, ["key"]));
    const read = entry && { value: entry.value, inConfigMap: entry.at };
    return { ...variable, name: String(variable.name), field: `env[${at}]`, ...read };
  });
  return [...imported, ...own];
}

/** The entries that some mounts show as files. */
export function filesOf(mounts: readonly PathMount[], entriesOf: EntriesOf): ConfigEntry[] {
  return mounts.flatMap((mount) => filesAt(mount, entriesOf));
}

function filesAt({ volume, subPath }: PathMount, entriesOf: EntriesOf): ConfigEntry[] {
  return referencesIn(volume).flatMap((reference) => {
    const items = mapsIn(valueAt(reference, ["items"]));
    return entriesOf(reference).filter(({ key }) => {
      const path = items.length > 0 ? items.find((item) => item.key === key)?.path : key;
      return typeof path === "string" && (!subPath || `${path}/`.startsWith(`${subPath}/`));
    });
  });
}
