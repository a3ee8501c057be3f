import { UsageError } from "./errors.ts";
import {
  groupOf,
  isCustomGroup,
  isNamespaced,
  type Kind,
  kindInfo,
  kindOf,
  type ModelledKind,
  modelledKinds,
  type TypeMeta,
} from "./kinds.ts";
import type { KubeObject, OwnerReference } from "./objects.ts";

/** Names an object in reports: `persistentvolumeclaim/default/data`, `persistentvolume/v`. */
export type Key = string;

/** Names an object within its table: `default/data`, `v`. The id of an `Other` is its key. */
export type Id = string;

export function idFor(namespace: string | undefined, name: string): Id {
  return namespace ? `${namespace}/${name}` : name;
}

export function idOf(object: KubeObject): Id {
  if (kindOf(object) === "Other") return keyOf(object);
  return idFor(object.metadata.namespace, object.metadata.name);
}

/** The id of the object called `name` in the namespace of `sibling`. */
export function siblingId(sibling: KubeObject, name: string): Id {
  return idFor(sibling.metadata.namespace, name);
}

const prefixes = new Map<Kind, string>(modelledKinds.map((kind) => [kind, kind.toLowerCase()]));

const kindsByPrefix = new Map([...prefixes].map(([kind, prefix]) => [prefix, kind]));

/** A key's first part. A custom resource's has its group: `cluster.postgresql.cnpg.io`. */
export function keyPrefix(type: TypeMeta): string {
  const modelled = prefixes.get(kindOf(type));
  if (modelled) return modelled;
  const [prefix, group] = [type.kind.toLowerCase(), groupOf(type.apiVersion)];
  return isCustomGroup(group) || kindsByPrefix.has(prefix) ? `${prefix}.${group}` : prefix;
}

/** `owner` is in the namespace of its dependent, or in none. */
export function keyOfOwner(dependent: KubeObject, owner: OwnerReference): Key {
  return `${keyPrefix(owner)}/${isNamespaced(owner) ? siblingId(dependent, owner.name) : owner.name}`;
}

/** `cluster/shop/db` for `cluster.postgresql.cnpg.io/shop/db`. A modelled kind's name keeps its group. */
export function withoutGroup(key: Key): Key {
  const bare = key.replace(/^([^./]*)\.[^/]*/, "$1");
  return splitKey(bare).kind === "Other" ? bare : key;
}

export function keyOf(object: KubeObject): Key {
  return `${keyPrefix(object)}/${idFor(object.metadata.namespace, object.metadata.name)}`;
}

export function keyFor(kind: Kind, id: Id): Key {
  return kind === "Other" ? id : `${prefixes.get(kind)}/${id}`;
}

const FILE = "file";

/** Names a file or folder of the input that gave no object: `file/apps/db.yaml`. */
export function fileKey(path: string): Key {
  return `${FILE}/${path}`;
}

export function splitKey(key: Key): { readonly kind: Kind; readonly id: Id } {
  const slash = key.indexOf("/");
  const kind = kindsByPrefix.get(key.slice(0, slash));
  return kind ? { kind, id: key.slice(slash + 1) } : { kind: "Other", id: key };
}

export function isClaimOrVolume(key: Key): boolean {
  return splitKey(key).kind.startsWith("PersistentVolume");
}

export function namespaceOfId(kind: Kind, id: Id): string | undefined {
  if (kind !== "Other") return kindInfo[kind].namespaced ? id.split("/", 1)[0] : undefined;
  const parts = id.split("/");
  return parts.length > 2 ? parts[1] : undefined;
}

/** A key as written in a sentence: `claim shop/data`, `volume v`. */
export function describeKey(key: Key): string {
  const { kind, id } = splitKey(key);
  return kind === "Other" ? key.replace("/", " ") : `${kindInfo[kind].noun ?? kind} ${id}`;
}

export function describe(object: KubeObject): string {
  return describeKey(keyOf(object));
}

function kindNamed(word: string): ModelledKind | undefined {
  return modelledKinds.find((kind) => {
    const { group, plural, short } = kindInfo[kind];
    const names = [kind.toLowerCase(), plural, short ?? plural];
    return names.some((name) => word === name || word === `${name}.${group}`);
  });
}

/** Reads a key as people type it: kubectl's plural and short names, and an optional namespace. */
export function parseKey(text: string, defaultNamespace: string): Key {
  const [word = "", ...rest] = text.split("/");
  if (word === FILE && rest.some(Boolean)) return text;
  if (!word || rest.length < 1 || rest.length > 2 || rest.includes("")) {
    throw new UsageError(
      `"${text}" is not an object key`,
      "write KIND/NAME or KIND/NAMESPACE/NAME",
    );
  }
  const kind = kindNamed(word.toLowerCase());
  if (kind && !kindInfo[kind].namespaced) {
    if (rest.length === 1) return keyFor(kind, rest.join("/"));
    throw new UsageError(`a ${kind} has no namespace`, `write ${word}/${rest[1]}`);
  }
  const id = (rest.length === 1 ? [defaultNamespace, ...rest] : rest).join("/");
  return kind ? keyFor(kind, id) : `${word.toLowerCase()}/${id}`;
}
