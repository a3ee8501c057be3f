import { isDeepStrictEqual } from "node:util";
import { ArgoSettings } from "../../ecosystem/deployers/argocd-tracking.ts";
import { dataFieldsOf } from "../../model/data-objects.ts";
import { decode, decodeStored } from "../../model/decode/decode.ts";
import { asCoreEvent } from "../../model/events.ts";
import { groupBy } from "../../model/groups.ts";
import { idOf, type Key, keyOf } from "../../model/keys.ts";
import { is, isNamespaced, kindOf } from "../../model/kinds.ts";
import { withAnnotations, withMetadata } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { Claim, KubeObject, RawObject } from "../../model/objects.ts";
import { OtherKeys } from "../../model/other-keys.ts";
import { isStored, type Location, type Manifest } from "../../model/source.ts";
import { claimIdOf } from "../../model/storage.ts";
import type { DumpHeader } from "../../model/dump.ts";
import { hasCompletedBinding } from "../../rules/indexes.ts";
import { uidFrom } from "../../engine/store/memory.ts";
import { appFieldsOf } from "../../ecosystem/apps/index.ts";
import { storageFieldsOf } from "../../ecosystem/operators/resources.ts";
import type { PlanInput, UnreadInput } from "../options.ts";
import { UnknownValues } from "./unknown-values.ts";

/** The input, sorted into its three roles, with every object in its namespace. */
export interface PlanObjects {
  readonly state: readonly KubeObject[];
  readonly apply: readonly RawObject[];
  readonly previous: readonly RawObject[] | undefined;
  /** Of an object that is written twice, the last copy. */
  readonly byKey: Readonly<Record<"apply" | "previous", ReadonlyMap<Key, RawObject>>>;
  /** The apps whose contents are all in the manifests. */
  readonly rendered: ReadonlySet<Key>;
  readonly unchanged: ReadonlySet<Key>;
  readonly dumps: readonly DumpHeader[];
  /** The same objects with where they were written, and with all their fields. */
  readonly manifests: Readonly<Record<"state" | "apply" | "previous", readonly Manifest[]>>;
  readonly storedManifest: (key: Key) => Manifest | undefined;
  readonly unread: readonly UnreadInput[];
  readonly unknownValues: UnknownValues;
  /** For objects and keys that name none. */
  readonly namespace: string;
  readonly otherKeys: OtherKeys;
  readonly argo: ArgoSettings;
  /** Where an object's field is written: in the new manifests, else the previous ones, else the state. */
  readonly locate: (key: Key, field?: string) => Location | undefined;
}

function inNamespace(manifest: Manifest, namespace: string): Manifest {
  const { object } = manifest;
  const own = object.metadata.namespace;
  const wanted = isNamespaced(object) ? own || namespace : undefined;
  return wanted === own
    ? manifest
    : { ...manifest, object: withMetadata(object, { namespace: wanted }) };
}

/** Of a kind that is not modelled only the metadata is kept, without the annotation that copies its spec. An operator's resource keeps its storage fields too, and a Secret or a ConfigMap the names of its keys. */
export function stripUnmodelled<T extends KubeObject>(object: T): T {
  if (kindOf(object) !== "Other") return object;
  const { apiVersion, kind, metadata } = object;
  return withAnnotations(
    {
      apiVersion,
      kind,
      metadata,
      ...dataFieldsOf(object),
      ...storageFieldsOf(object),
      ...appFieldsOf(object),
    },
    { [annotation.lastApplied]: undefined },
  ) as T;
}

const decoded = new WeakMap<RawObject, KubeObject>();

/** A manifest as rules may read it: values of the wrong type, which admission refuses, are left out. */
export function decodeManifest(manifest: RawObject): KubeObject {
  const object = decoded.get(manifest) ?? decode(manifest).object;
  decoded.set(manifest, object);
  return object;
}

/** A stored custom resource with no namespace is cluster-scoped. */
function storedObject(read: Manifest, namespace: string): KubeObject {
  const object = asCoreEvent(read.object);
  const manifest = object === read.object ? read : { ...read, object };
  const isOther = kindOf(manifest.object) === "Other";
  const isGlobal = isOther && manifest.object.metadata.uid !== undefined;
  return stripUnmodelled(decodeStored(isGlobal ? manifest : inNamespace(manifest, namespace)));
}

/** A state written by hand may give claims no uid. Binding needs one, so they take that in their volume's claimRef, or a new one. */
function withClaimUids(state: KubeObject[]): KubeObject[] {
  const lacksUid = (object: KubeObject): object is Claim =>
    !object.metadata.uid && is("PersistentVolumeClaim", object);
  if (!state.some(lacksUid)) return state;
  const volumes = new Map(
    state
      .filter((each) => is("PersistentVolume", each))
      .map((volume) => [volume.metadata.name, volume]),
  );
  return state.map((object) => {
    if (!lacksUid(object)) return object;
    const volume = volumes.get(object.spec.volumeName ?? "");
    const isOwn = volume && claimIdOf(volume) === idOf(object) && hasCompletedBinding(object);
    return withMetadata(object, {
      uid: (isOwn && volume.spec.claimRef?.uid) || uidFrom(keyOf(object)),
    });
  });
}

function objectsByKey(manifests: readonly Manifest[] = []): Map<Key, RawObject> {
  return new Map(manifests.map(({ object }) => [keyOf(object), object]));
}

/** Where both sides write an object several times in the same way, the last copy counts. To apply the others again would look like a change. */
function overriddenCopies(
  previous: readonly Manifest[],
  apply: readonly Manifest[],
): Set<RawObject> {
  const copiesIn = (side: readonly Manifest[]): Map<Key, RawObject[]> =>
    groupBy(
      side.map(({ object }) => object),
      keyOf,
    );
  const [before, after] = [copiesIn(previous), copiesIn(apply)];
  return new Set(
    [...after].flatMap(([key, copies]) => {
      const earlier = before.get(key) ?? [];
      return copies.length > 1 && isDeepStrictEqual(copies, earlier)
        ? [...earlier.slice(0, -1), ...copies.slice(0, -1)].filter(
            (each) => each !== copies.at(-1) && each !== earlier.at(-1),
          )
        : [];
    }),
  );
}

export function prepareObjects(
  input: PlanInput,
  namespace: string,
  unknownValues = new UnknownValues([]),
): PlanObjects {
  const stateManifests = input.state ?? input.apply.filter(isStored);
  const state = withClaimUids(stateManifests.map((manifest) => storedObject(manifest, namespace)));
  const apply = input.apply
    .filter((each) => input.state || !isStored(each))
    .map((each) => inNamespace(each, namespace));
  const previous = input.previous?.map((each) => inNamespace(each, namespace));
  const manifests = [...(previous ?? []), ...apply];
  const written = new Map(manifests.map(({ object, source }) => [keyOf(object), source]));
  // Owner references are read only once decoded, as they may be malformed.
  const forKeys = manifests.map(({ object }) =>
    object.metadata.ownerReferences ? decodeManifest(object) : object,
  );
  const byKey = { apply: objectsByKey(apply), previous: objectsByKey(previous) };
  const overridden =
    previous && byKey.apply.size < apply.length ? overriddenCopies(previous, apply) : undefined;
  const objectsOf = (side: readonly Manifest[]): RawObject[] =>
    side.map(({ object }) => object).filter((object) => !overridden?.has(object));
  let positions: Map<Key, number> | undefined;
  const storedManifest = (key: Key): Manifest | undefined => {
    positions ??= new Map(state.map((object, position) => [keyOf(object), position]));
    return stateManifests[positions.get(key) ?? -1];
  };
  return {
    state,
    apply: objectsOf(apply),
    previous: previous && objectsOf(previous),
    byKey,
    rendered: new Set(input.rendered),
    unchanged: new Set(input.unchanged),
    dumps: input.dumps,
    manifests: { state: stateManifests, apply, previous: previous ?? [] },
    storedManifest,
    unread: input.unread ?? [],
    unknownValues,
    namespace,
    otherKeys: new OtherKeys([...state, ...forKeys]),
    argo: new ArgoSettings([...manifests, ...stateManifests].map(({ object }) => object)),
    locate: (key, field) =>
      (written.has(key) ? written.get(key) : storedManifest(key)?.source)?.locate(field),
  };
}
