/** Tells by their shape which fields of an unknown resource may define storage. */
import { type Fields, isMap } from "../model/json.ts";
import type { RawObject } from "../model/objects.ts";
import {
  childrenOf,
  type Leaves,
  leavesOf,
  NO_FIELDS,
  type Place,
  rootOf,
} from "./resource-fields.ts";
import { isStatefulPart, isStorageItself } from "./storage-kinds.ts";

// The patterns below match a field's name in lower-case words: `volume claim templates`.

/** It means claims wherever it stands. */
const claimWords =
  /\b(pvcs?|(?<!session )persistence|persistent (volumes?|storage|disks?)|volume claims?|claim (templates?|names?)|existing claim|storage ?class(es)?|data volumes?|access modes|reclaim policy)\b/;
const referenceWords = /\b(existing claim|(source|destination) pvc|pvc( name)?|claim name)$/;
/** It means claims or disks only with a size or a device below it: `storage` may be a bucket. */
const storageWords = /\b(storage|volumes?|disks?|persistent)\b/;
const deviceWords = /\b(devices?|host path)\b/;
const sizeWords = /\b(size|capacity|storage|g[bi]|gib)$/;
/** It goes with its pod, or is no disk. */
const notStorageWords = /^(empty dir|ephemeral storage|memory|config map|secret|projected)$/;
/** In a resource that has storage, it decides how many claims there are, their names, or where its data lies. */
const decidingWords =
  /(^| )(replicas?( count)?|instances|members|shards|size|count|(full)?name override|data (dir|directory|path))$/;
const policyWords = /(^| )(deletion|termination|retention|cleanup) policy$/;
/** A key in a chart's values or a manifest that a resource holds as text. */
const claimKeyInText = /^ *(persistence|storageClass\w*|volumeClaim\w*|accessModes):/m;
/** Of a whole manifest inside a resource. */
const embeddedKinds =
  /^(PersistentVolume(Claim)?|Namespace|HelmRelease|Kustomization|Application)$/;
const sizeWithUnit = /^\d+(\.\d+)? ?[MGTP]i?B?$/;

/** The places at or below this one that match, but none below a match or below what is switched off. */
function find(place: Place, matches: (place: Place) => boolean): Place[] {
  const { words, value } = place;
  const isOff = value === null || (isMap(value) && value.enabled === false);
  if (isOff || notStorageWords.test(words)) return [];
  return matches(place) ? [place] : childrenOf(place).flatMap((each) => find(each, matches));
}

function namesClaim({ words, value }: Place): boolean {
  // OpenID Connect has a `claimName` too.
  if (words === "claim name") return false;
  if (words.endsWith("reclaim policy") && /^retain$/i.test(String(value))) return false;
  return claimWords.test(words) && value !== false;
}

function isDiskSetting(place: Place): boolean {
  const { words, value } = place;
  if (namesClaim(place) || words === "claim name" || deviceWords.test(words)) return true;
  if (typeof value !== "string" && typeof value !== "number") return false;
  if (/^(persistent|pvc)/i.test(`${value}`)) return true;
  return sizeWithUnit.test(`${value}`) || (sizeWords.test(words) && /^[\d$]/.test(`${value}`));
}

function isStorage(place: Place): boolean {
  const { words, value } = place;
  if (namesClaim(place) || (words.endsWith(" host path") && /\bdata\b/.test(words))) return true;
  if (typeof value === "string" && /^(values|manifest)/.test(words))
    return claimKeyInText.test(value);
  if (/^spec\.(size|capacity)$/.test(place.path) && sizeWithUnit.test(String(value))) return true;
  if (isMap(value) && embeddedKinds.test(String(value.kind)) && (value.spec ?? value.metadata))
    return true;
  // The items of a list of volumes are judged one by one. A pod's hostPath is no claim.
  if (!storageWords.test(words) || Array.isArray(value) || words.endsWith("mounts")) return false;
  const settings = find(place, isDiskSetting);
  return settings.some((each) => words !== "volumes" || !deviceWords.test(each.words));
}

const mountPathOf = ({ value }: Place): string =>
  String((value as Fields).mountPath).replace(/(?<!\/)\/*$/, "/");

/** Each mount, with its volume if that is plainly no claim. */
function allMountsIn(root: Place): (Place & { readonly other?: Fields })[] {
  const itemsOf = (name: RegExp): Place[] =>
    find(root, ({ words, value }) => name.test(words) && isMap(value));
  const nameOf = ({ value }: Place): unknown => (value as Fields).name;
  const volumes = itemsOf(/volumes$/);
  const others = new Map(
    volumes.filter((each) => !isStorage(each)).map((each) => [nameOf(each), each.value as Fields]),
  );
  // Some operators take a volume and its mount as one item.
  return [
    ...itemsOf(/volume mounts$/),
    ...volumes.filter(({ value }) => "mountPath" in (value as Fields)),
  ].map((each) => ({ ...each, other: others.get(nameOf(each)) }));
}

/** The mounts, but for those of volumes that are plainly something else, such as a Secret. An emptyDir may cover data. */
function mountsIn(root: Place): Place[] {
  const all = allMountsIn(root);
  const paths = all.filter(({ other }) => !other).map(mountPathOf);
  return all.filter(
    (each) =>
      !each.other ||
      ("emptyDir" in each.other && paths.some((path) => mountPathOf(each).startsWith(path))),
  );
}

/** The mounts of anything but configuration. */
export function writableMounts(object: RawObject): Place[] {
  const isConfiguration = (volume: unknown): boolean =>
    isMap(volume) &&
    Object.keys(volume).some((name) => /^(configMap|secret|projected|downwardAPI)$/.test(name));
  return allMountsIn(rootOf(object)).filter(
    ({ other }) => !isConfiguration(other?.volumeSource ?? other),
  );
}

/** The arguments that name a path on one of these mounts. They go by their text, so that their position does not matter. */
function argumentsOn(mounts: readonly Place[], root: Place): Place[] {
  const paths = mounts.map(mountPathOf);
  const isOnMount = ({ words, value }: Place): boolean =>
    words === "args" &&
    typeof value === "string" &&
    paths.some((path) => `${value.replace(/^-[\w.-]+=/, "")}/`.startsWith(path));
  return find(root, isOnMount).map((each) => ({ ...each, path: String(each.value) }));
}

/** A variable such as PGDATA, which picks a folder of a mount. */
function isDataVariable({ words, value }: Place): boolean {
  if (words !== "env" || !isMap(value)) return false;
  return /data/i.test(String(value.name)) && String(value.value).startsWith("/");
}

function storageIn(object: RawObject, root: Place): Place[] {
  return isStorageItself(object) ? childrenOf(root) : find(root, isStorage);
}

/** Whether it only names a claim that something else makes. */
function isReference({ words, value }: Place): boolean {
  if (typeof value === "string") return referenceWords.test(words);
  const claim = isMap(value) && (words.endsWith("volumes") ? value.persistentVolumeClaim : value);
  return (
    isMap(claim) &&
    Object.keys(claim).every((name) => /^(claimName|readOnly)$/.test(name)) &&
    "claimName" in claim
  );
}

/** Whether a resource may make claims or disks of its own. */
export function definesStorage(object: RawObject): boolean {
  return !storageIn(object, rootOf(object)).every(isReference);
}

/** The fields that may define or mount storage, and then those that may decide what becomes of it. Empty if it has none. */
export function storageShapedFields(object: RawObject): Leaves {
  const root = rootOf(object);
  const storage = storageIn(object, root);
  if (storage.length === 0) return NO_FIELDS;
  const deciding = storage.every(isReference) ? [] : find(root, isDeciding);
  const mounts = mountsIn(root);
  return leavesOf([
    ...storage,
    ...mounts,
    ...find(root, isDataVariable),
    ...argumentsOn(mounts, root),
    ...deciding,
  ]);
}

function isDeciding({ words, value }: Place): boolean {
  return policyWords.test(words) || (decidingWords.test(words) && !isMap(value));
}

/** The fields that decide what becomes of a resource's claims, if it has any. */
export function decidingFields(object: RawObject): Leaves {
  return leavesOf(find(rootOf(object), isDeciding));
}

/** The databases and stores that a resource tells its operator not to run, by their names. */
function partsSwitchedOff(place: Place, above = ""): [string, string][] {
  const { value, words, field } = place;
  const fields = isMap(value) ? value : {};
  const own =
    typeof (fields.kind ?? fields.name) === "string" && field.endsWith("]")
      ? String(fields.kind ?? fields.name)
      : words;
  const isOff = [fields.managed, fields.enabled, fields.deploy, fields.install].includes(false);
  const name = `${above} ${own}`;
  if (isOff) return isStatefulPart(own) ? [[name, field]] : [];
  return childrenOf(place).flatMap((each) => partsSwitchedOff(each, name));
}

/** The databases that `after` switches off, and the storage in a part of which `before` left that to the default. */
export function newlySwitchedOff(before: RawObject, after: RawObject): string[] {
  const compare = (old: Place, now: Place): string[] => {
    const earlier = new Map(childrenOf(old).map((each) => [each.path, each]));
    return childrenOf(now).flatMap((each) => {
      const [was, { words, value }] = [earlier.get(each.path), each];
      if (was) return compare(was, each);
      const isOff =
        value === false || (isMap(value) && (value.enabled === false || "emptyDir" in value));
      return isOff && /^(persistence|storage)$/.test(words) ? each.field : [];
    });
  };
  const wasOff = new Map(partsSwitchedOff(rootOf(before)));
  const parts = partsSwitchedOff(rootOf(after)).filter(([name]) => !wasOff.has(name));
  return [...compare(rootOf(before), rootOf(after)), ...parts.map(([, field]) => field)];
}

/** The subPaths that differ, of the mounts that `after` has. */
export function changedSubPaths(before: RawObject, after: RawObject): string[] {
  const subPathOf = ({ value }: Place): unknown =>
    (value as Fields).subPath || (value as Fields).subPathExpr || undefined;
  const earlier = new Map(mountsIn(rootOf(before)).map((each) => [each.path, subPathOf(each)]));
  return mountsIn(rootOf(after))
    .filter((each) => subPathOf(each) !== earlier.get(each.path))
    .map(({ field }) => field);
}
