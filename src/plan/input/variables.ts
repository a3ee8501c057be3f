// Turns manifests that hold Flux's variables or sops' ciphertext into what the API server would get.
import { checkVariable, envsubst } from "../../ecosystem/flux/envsubst.ts";
import {
  isSubstitutionDisabled,
  reread,
  valueOf,
  type Variables,
  withoutSopsBlock,
} from "../../ecosystem/flux/post-build.ts";
import {
  isStorageField,
  madeUpValue,
  madeUpName,
  withoutCiphertext,
} from "../../ecosystem/flux/made-up-values.ts";
import { decode } from "../../model/decode/decode.ts";
import { UsageError } from "../../model/errors.ts";
import { type FieldSteps, isMap, valueAt } from "../../model/json.ts";
import { type Key, keyOf } from "../../model/keys.ts";
import { isNamespaced } from "../../model/kinds.ts";
import { withMetadata } from "../../model/metadata.ts";
import type { RawObject } from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { isStored, type Manifest } from "../../model/source.ts";
import type { PlanInput, PlanSettings } from "../options.ts";
import { type EncryptedNames, encryptedNames } from "./encrypted-names.ts";
import { fieldSteps, type UnknownValue, UnknownValues } from "./unknown-values.ts";

/** Fields whose text is some other program's, and may hold that program's variables. */
const freeText = /^(data|stringData)\.|(^|\.)(command|args|env|annotations)\./;
const identity = /^(apiVersion|kind|metadata\.name(space)?)$/;
/** Written otherwise, these name something else, whatever their variables hold. */
const reference = /\.(claimName|name|image)$/;

function hasPlaceholder(value: unknown): boolean {
  if (typeof value === "string") return /\$[${]|ENC\[/.test(value);
  if (typeof value !== "object" || value === null) return false;
  for (const key in value)
    if (key.includes("${") || hasPlaceholder((value as RawObject)[key])) return true;
  return false;
}

interface Expansion {
  /** With a made-up value for each part that is unknown. */
  readonly text: string;
  /** Undefined if all of it is known. */
  readonly kind: UnknownValue["kind"] | undefined;
  readonly variables: readonly string[];
}

type Expand = (written: string, isFreeText?: boolean) => Expansion;

/** Where Flux is not known to apply the text, as under another deployer, only the variables that the user gives are replaced. */
function expanderFor(
  { object, variables }: Manifest,
  settings: PlanSettings,
  names?: EncryptedNames,
): Expand {
  const isOff = variables === "none" || isSubstitutionDisabled(object);
  const deployer = variables ? "flux" : settings.deployer;
  const known = (name: string): string | undefined =>
    (isMap(variables) ? valueOf(variables, name) : undefined) ?? valueOf(settings.var ?? {}, name);
  return (written, isFreeText = false) => {
    const masked = withoutCiphertext(names?.get(written) ?? written);
    const [missing, defaulted] = [new Set<string>(), new Set<string>()];
    const lookup = (name: string, hasDefault: boolean): string => {
      const value = known(name);
      if (value === undefined) (hasDefault ? defaulted : missing).add(name);
      return value ?? (hasDefault ? "" : isFreeText ? `\${${name}}` : madeUpName(name));
    };
    const isFlux = deployer === "flux" || (deployer === undefined && !isFreeText);
    const ifGiven = (whole: string, name: string): string =>
      known(name) === undefined ? whole : envsubst(whole, lookup);
    let text = masked;
    if (!isOff)
      text = isFlux
        ? envsubst(masked, lookup)
        : masked.replace(/(?<!\$)\$\{(\w+)[^{}]*\}/g, ifGiven);
    if (masked !== written) return { text, kind: "encrypted", variables: [] };
    if (missing.size > 0) return { text, kind: "undefined", variables: [...missing] };
    return { text, kind: defaulted.size > 0 ? "default" : undefined, variables: [...defaulted] };
  };
}

/** One value in the other versions of its object. */
interface Versions {
  /** In the previous manifest as it is written, and as it was resolved. */
  readonly written?: unknown;
  readonly resolved?: unknown;
  readonly stored?: unknown;
}

/** The items of a list are told apart by their mount paths or names, if they have any. */
function versionsAt(all: Versions, step: string | number, own: unknown): Versions {
  const nameOf = (item: unknown): unknown => isMap(item) && (item.mountPath ?? item.name);
  const indexIn = (list: unknown): string | number =>
    Array.isArray(list) && nameOf(own) && !hasPlaceholder(nameOf(own))
      ? list.findIndex((item) => nameOf(item) === nameOf(own))
      : step;
  const at = (parent: unknown, key: string | number): unknown =>
    typeof parent === "object" && parent !== null && Object.hasOwn(parent, key)
      ? Reflect.get(parent, key)
      : undefined;
  const position = indexIn(all.written);
  return {
    written: at(all.written, position),
    resolved: at(all.resolved, position),
    stored: at(all.stored, indexIn(all.stored)),
  };
}

/** One manifest, as it is being resolved. */
interface Subject {
  readonly object: RawObject;
  readonly key: Key;
  readonly side: UnknownValue["side"];
  readonly expand: Expand;
  /** Fields that take no text, so that a made-up value there is left out. */
  readonly untyped: ReadonlySet<string>;
  /** The made-up value for a volume's capacity. */
  readonly capacity: string;
  readonly unknowns: UnknownValue[];
}

/** What an earlier version of the object shows of a value that its manifest does not settle. */
function earlierValue(
  written: string,
  field: string,
  versions: Versions,
  subject: Subject,
): unknown {
  if (identity.test(field)) return undefined;
  const earlier = versions.stored ?? versions.resolved;
  if (subject.side === "previous" || versions.written === written) return earlier;
  const { kind, variables } = subject.expand(written);
  if (kind === "encrypted") return earlier;
  if (kind !== "default")
    return reference.test(field) && versions.written !== undefined ? undefined : earlier;
  if (typeof versions.written !== "string" || versions.stored === undefined) return undefined;
  // A cluster that did not take the old default defines the variable, and will not take the new one.
  const old = subject.expand(versions.written);
  const isDefined =
    old.variables.join() === variables.join() &&
    JSON.stringify(reread(versions.written, old.text)) !== JSON.stringify(versions.stored) &&
    /^\$\{[^{}]*\}$/.test(written);
  return isDefined ? earlier : undefined;
}

function resolveText(
  written: string,
  path: FieldSteps,
  versions: Versions,
  subject: Subject,
): unknown {
  const { object, key, side, expand, untyped, unknowns } = subject;
  const field = path.join(".");
  if (freeText.test(field)) return expand(written, true).text;
  const { text, kind, variables } = expand(written);
  const parsed = identity.test(field) ? text : reread(written, text);
  if (!kind) return parsed;
  const earlier = earlierValue(written, field, versions, subject);
  const isUnchanged = side === "previous" || versions.written === written;
  unknowns.push({
    object: key,
    field: path
      .map((step) => (/^[a-z]\w*$/i.test(String(step)) ? `.${step}` : `[${step}]`))
      .join("")
      .slice(1),
    side,
    kind,
    variables,
    change: isUnchanged ? "none" : versions.written === undefined ? "new" : "edited",
    isStorage: isStorageField(object, path),
    basis: earlier === undefined ? (kind === "default" ? "default" : "made-up") : "earlier",
  });
  if (earlier !== undefined) return earlier;
  if (kind === "default") return parsed;
  if (field === "spec.capacity.storage") return subject.capacity;
  return untyped.has(field) ? null : madeUpValue(path, text);
}

function resolveValue(
  value: unknown,
  path: FieldSteps,
  versions: Versions,
  subject: Subject,
): unknown {
  if (!hasPlaceholder(value)) return value;
  if (typeof value === "string") return resolveText(value, path, versions, subject);
  const child = (each: unknown, step: string | number): unknown =>
    resolveValue(each, [...path, step], versionsAt(versions, step, each), subject);
  if (Array.isArray(value)) return value.map(child);
  return Object.fromEntries(
    Object.entries(value as object).map(([key, each]) => [
      subject.expand(key).text,
      child(each, key),
    ]),
  );
}

function resolvedKey(
  { apiVersion, kind, metadata }: RawObject,
  expand: Expand,
  fallback: string,
): Key {
  const text = (written = ""): string => (hasPlaceholder(written) ? expand(written).text : written);
  const named = {
    apiVersion: text(apiVersion),
    kind: text(kind),
    metadata: { name: text(metadata.name) },
  };
  const namespace = isNamespaced(named) ? text(metadata.namespace ?? "") || fallback : undefined;
  return keyOf(withMetadata(named, { namespace }));
}

/** A volume of this size is too small for no claim. */
function largestRequest(manifests: readonly Manifest[], settings: PlanSettings): string {
  const requests = manifests.flatMap((each) => {
    const request = valueAt(each.object, ["spec", "resources", "requests", "storage"]);
    return typeof request === "string" ? expanderFor(each, settings)(request).text : [];
  });
  return requests.reduce((most, each) => (bytesOf(each) > bytesOf(most) ? each : most), "1Gi");
}

function checkVariables(variables: unknown): asserts variables is Variables {
  if (!isMap(variables)) throw new UsageError("var must map names to strings");
  for (const [name, value] of Object.entries(variables)) checkVariable(name, value);
}

/** The input with a made-up value for each value that is not known, and the list of those values. */
export function withVariables(
  input: PlanInput,
  settings: PlanSettings,
): { readonly input: PlanInput; readonly unknownValues: UnknownValues } {
  checkVariables(settings.var ?? {});
  const isState = (each: Manifest): boolean => !input.state && isStored(each);
  const manifests = [...(input.previous ?? []), ...input.apply.filter((each) => !isState(each))];
  if (!manifests.some(({ object }) => object.sops || hasPlaceholder(object)))
    return { input, unknownValues: new UnknownValues([]) };

  const state = input.state ?? input.apply.filter(isStored);
  const stored = new Map(state.map(({ object }) => [keyOf(object), object]));
  const capacity = largestRequest(manifests, settings);
  const names = encryptedNames(input.previous ?? [], input.apply);
  const previousVersions = new Map<Key, Versions>();
  const unknowns: UnknownValue[] = [];
  const resolve = (manifest: Manifest, side: UnknownValue["side"]): Manifest => {
    const mayBeFlux = manifest.variables !== undefined || (settings.deployer ?? "flux") === "flux";
    const written = mayBeFlux ? withoutSopsBlock(manifest.object) : manifest.object;
    const expand = expanderFor(manifest, settings, names);
    const key = resolvedKey(written, expand, settings.namespace ?? "default");
    const versions = {
      ...(side === "apply" && previousVersions.get(key)),
      stored: stored.get(key),
    };
    const subject = {
      object: written,
      key,
      side,
      expand,
      capacity,
      untyped: new Set<string>(),
      unknowns: [],
    };
    const first = resolveValue(written, [], versions, subject) as RawObject;
    const problems = subject.unknowns.length > 0 ? decode(first).problems : [];
    const untyped = new Set(problems.map(({ field }) => fieldSteps(field)));
    const object = resolveValue(written, [], versions, {
      ...subject,
      untyped,
      unknowns,
    }) as RawObject;
    if (side === "previous") previousVersions.set(key, { written, resolved: object });
    return { ...manifest, object };
  };
  const previous = input.previous?.map((each) => resolve(each, "previous"));
  const apply = input.apply.map((each) => (isState(each) ? each : resolve(each, "apply")));
  return { input: { ...input, previous, apply }, unknownValues: new UnknownValues(unknowns) };
}
