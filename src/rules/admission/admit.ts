/**
 * The API server takes every write through the same stages: decoding, defaults, admission plugins
 * that change the object, validation, and plugins that only refuse. The first stage that fails ends
 * the request, so their order decides which error the user sees.
 *
 * Upstream: BeforeCreate and BeforeUpdate in k8s.io/apiserver/pkg/registry/rest; Lifecycle.Admit in
 * k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle/admission.go
 */
import { type DecodeProblem, decode } from "../../model/decode/decode.ts";
import { is, kindInfo, kindOf, type ModelledKind, SNAPSHOT_GROUP } from "../../model/kinds.ts";
import { isDeleting, withFinalizer } from "../../model/metadata.ts";
import { annotation } from "../../model/names.ts";
import type { KubeObject, RawObject } from "../../model/objects.ts";
import { namesNoClass } from "../../model/storage.ts";
import { listed } from "../../model/text.ts";
import type { View } from "../../model/view.ts";
import { type ApiAvailability, apiAvailability } from "../../model/release/api-versions.ts";
import type { Release } from "../../model/release/release.ts";
import { defaultClassIn } from "../default-class.ts";
import { isSame, own, withField, without } from "./fields.ts";
import { dnsSubdomain } from "./formats.ts";
import { checkMetadata, checkMetadataChange, generatedName, storedMetadata } from "./metadata.ts";
import { Checks, joinedMessages, type Problem } from "./problem.ts";
import { strategyOf } from "./strategies.ts";
import type { AdmissionContext, Dropped } from "./strategy.ts";

export type { AdmissionContext, Dropped, Problem };

interface Accepted {
  readonly kind: "accepted";
  /** As the server would store it, but for the uid, creation time and version of a new object. */
  readonly object: KubeObject;
  readonly warnings: string[];
  readonly dropped: Dropped[];
  /** The default class, if the claim was given it. */
  readonly defaultedClass?: string;
}

export interface Refused {
  readonly kind: "refused";
  readonly message: string;
  readonly problems: Problem[];
  readonly warnings: string[];
}

export type Admission = Accepted | Refused;

function refused(message: string, problems: Problem[], warnings: string[] = []): Refused {
  return { kind: "refused", message, problems, warnings };
}

function qualified(word: string, kind: ModelledKind, { metadata }: KubeObject): string {
  const { group } = kindInfo[kind];
  return `${word}${group && `.${group}`} "${metadata.name ?? ""}"`;
}

function forbidden(kind: ModelledKind, object: KubeObject, problems: Problem[]): Refused {
  const subject = qualified(kindInfo[kind].plural, kind, object);
  return refused(`${subject} is forbidden: ${joinedMessages(problems)}`, problems);
}

/** A namespace that the input lacks exists, unless this very run has deleted it. */
function namespaceProblems(name: string | undefined, view: View): Problem[] {
  if (name === undefined) return [];
  const namespace = view.get("Namespace", name);
  const problem = { field: "metadata.namespace", reason: "namespace" } as const;
  if (namespace && (isDeleting(namespace) || namespace.status?.phase === "Terminating")) {
    const message = `unable to create new content in namespace ${name} because it is being terminated`;
    return [
      { ...problem, message, fix: "wait until the namespace has gone, then create it again" },
    ];
  }
  if (namespace || view.coverage("Namespace") === "complete") return [];
  if (view.presence("Namespace", name) !== "absent") return [];
  const fix = `create the namespace "${name}" first`;
  return [{ ...problem, message: `namespaces "${name}" not found`, fix }];
}

function severalDefaults(candidates: readonly KubeObject[]): Problem {
  const names = listed(candidates.map(({ metadata }) => metadata.name));
  return {
    field: "spec.storageClassName",
    reason: "several-defaults",
    message: `Internal error occurred: ${candidates.length} default StorageClasses were found`,
    fix: `set storageClassName, or leave ${annotation.defaultClass} on only one of ${names}`,
  };
}

/** The object with defaults, and with the metadata and status that are the server's to set. */
function withServerFields(
  kind: ModelledKind,
  written: KubeObject,
  old: KubeObject | undefined,
  { view, release }: AdmissionContext,
): KubeObject {
  const strategy = strategyOf(kind);
  let metadata = storedMetadata(written.metadata, old?.metadata);
  if (!kindInfo[kind].namespaced) metadata = without(metadata, "namespace");
  if (!metadata.name && metadata.generateName) {
    metadata = { ...metadata, name: generatedName(kind, metadata, view) };
  }
  const status = old ? own(old, "status") : strategy.initialStatus?.(written);
  const bare = withField(withField(written, "metadata", metadata), "status", status);
  const object = strategy.defaults?.(bare, release) ?? bare;
  const protection = old ? undefined : strategy.finalizer?.(release);
  return protection ? withFinalizer(object, protection) : object;
}

function validate(kind: ModelledKind, object: KubeObject, release: Release): Checks {
  const strategy = strategyOf(kind);
  const check = new Checks(release);
  checkMetadata(check, object.metadata, {
    nameFormat: strategy.nameFormat?.(release) ?? dnsSubdomain,
    isCustom: kindInfo[kind].group === SNAPSHOT_GROUP,
  });
  strategy.validate?.(check, object);
  return check;
}

/** The server has accepted the stored object, so an update is not refused for errors it already had. */
function validationProblems(
  kind: ModelledKind,
  object: KubeObject,
  old: KubeObject | undefined,
  release: Release,
): Problem[] {
  const check = validate(kind, object, release);
  if (!old) return check.problems;
  checkMetadataChange(check, object.metadata, old.metadata);
  strategyOf(kind).validateChange?.(check, object, old);
  if (check.problems.length === 0) return [];
  const inherited = new Set(validate(kind, old, release).problems.map(({ message }) => message));
  return check.problems.filter(({ message }) => !inherited.has(message));
}

function validateAndAdmit(
  kind: ModelledKind,
  written: KubeObject,
  old: KubeObject | undefined,
  context: AdmissionContext,
): Admission {
  const { release } = context;
  const strategy = strategyOf(kind);
  const object = strategy.prepare?.(written, old, release) ?? written;
  const problems = validationProblems(kind, object, old, release);
  if (problems.length > 0) {
    return refused(
      `${qualified(kind, kind, object)} is invalid: ${joinedMessages(problems)}`,
      problems,
    );
  }
  const warnings = [...new Set(strategy.warnings?.(object, old, release))];
  // Deployers send nothing for an object that has not changed, so no policy gets to see it.
  const violations = old && isSame(object, old) ? [] : strategy.policies?.(object, old, context);
  if (violations?.length) return { ...forbidden(kind, object, violations), warnings };
  const dropped = strategy.dropped?.(written, old, release) ?? [];
  return { kind: "accepted", object, warnings, dropped };
}

/** `admit` for an object that is known to be well typed and of a served version. */
export function admitDecoded(
  written: KubeObject,
  stored: KubeObject | undefined,
  context: AdmissionContext,
): Admission {
  const kind = kindOf(written);
  if (kind === "Other") return { kind: "accepted", object: written, warnings: [], dropped: [] };
  const { view, release } = context;
  const old = stored && (strategyOf(kind).defaults?.(stored, release) ?? stored);
  const object = withServerFields(kind, written, old, context);
  if (old) return validateAndAdmit(kind, object, old, context);
  const inNamespace = namespaceProblems(object.metadata.namespace, view);
  if (inNamespace.length > 0) return forbidden(kind, object, inNamespace);
  if (!is("PersistentVolumeClaim", object) || !namesNoClass(object)) {
    return validateAndAdmit(kind, object, old, context);
  }
  const found = defaultClassIn(view, release);
  if (found.kind === "none") return validateAndAdmit(kind, object, old, context);
  if (found.kind === "ambiguous")
    return forbidden(kind, object, [severalDefaults(found.candidates)]);
  const defaultedClass = found.chosen.metadata.name;
  const claim = { ...object, spec: { ...object.spec, storageClassName: defaultedClass } };
  const admission = validateAndAdmit(kind, claim, old, context);
  return admission.kind === "accepted" ? { ...admission, defaultedClass } : admission;
}

/** A field that the stored object has is one that the cluster knows, even if Stowage does not. */
function decodingProblems(found: readonly DecodeProblem[], old: KubeObject | undefined): Problem[] {
  if (found.length === 0) return [];
  const known = new Set(old && decode(old as RawObject).problems.map(({ field }) => field));
  return found
    .filter(({ kind, field }) => kind === "wrong-type" || !known.has(field))
    .map(({ kind, field, message, suggestion }) => ({
      field,
      reason: kind,
      message,
      ...(kind === "unknown-field" && {
        fix: suggestion ? `write it as ${suggestion}` : "remove it, or check its indentation",
      }),
    }));
}

function versionNotServed(
  { kind, apiVersion }: KubeObject,
  { instead, gate }: Extract<ApiAvailability, { isServed: false }>,
  release: Release,
): Refused {
  const message = `no matches for kind "${kind}" in version "${apiVersion}"`;
  const otherwise = gate
    ? `if the cluster has turned it on, add --feature-gates ${gate}=true`
    : `remove it: Kubernetes ${release.version} does not serve ${kind}`;
  const fix = instead ? `set apiVersion to ${instead}` : otherwise;
  return refused(message, [{ field: "apiVersion", reason: "api-version", message, fix }]);
}

/**
 * What the API server does with an object that is created (`old` is undefined) or updated. For an
 * apply, `object` is the result of `mergeApply`.
 */
export function admit(
  object: RawObject,
  old: KubeObject | undefined,
  context: AdmissionContext,
): Admission {
  const { apiVersion } = object;
  const kind = kindOf(object);
  // Other kinds are not validated at all: their errors are for a schema checker to find.
  if (kind === "Other") return admitDecoded(decode(object).object, old, context);
  const serving = apiAvailability(kind, apiVersion, context.release);
  if (!serving.isServed) return versionNotServed(object, serving, context.release);
  const decoded = decode(object);
  const problems = decodingProblems(decoded.problems, old);
  const version = apiVersion.slice(apiVersion.indexOf("/") + 1);
  const unreadable = `${kind} in version "${version}" cannot be handled as a ${kind}`;
  const admission =
    problems.length > 0
      ? refused(`${unreadable}: ${problems.map(({ message }) => message).join(", ")}`, problems)
      : admitDecoded(decoded.object, old, context);
  if (!serving.warning) return admission;
  return { ...admission, warnings: [serving.warning, ...admission.warnings] };
}
