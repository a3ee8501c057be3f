// Where the helm command stops at an object that exists. Flux's helm-controller overrides both by default.
//
// Source: helm/helm@e9b85e4 pkg/action/validate.go (checkOwnership), pkg/action/upgrade.go (performUpgrade)
import { annotationOf, entry } from "../../model/metadata.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { Problem, Refused } from "../../rules/admission/admit.ts";
import { conflictMessage, fieldConflicts } from "../../rules/admission/field-conflicts.ts";
import { INSTANCE, MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE } from "./names.ts";

/** What the input shows of the release that is installed or upgraded. */
export interface ReleaseId {
  readonly name?: string;
  readonly namespace?: string;
}

export function releaseOf(object: KubeObject): ReleaseId {
  return {
    name: annotationOf(object, RELEASE_NAME),
    namespace: annotationOf(object, RELEASE_NAMESPACE),
  };
}

export function isFromChart({ metadata }: KubeObject): boolean {
  return entry(metadata.labels, MANAGED_BY) === "Helm";
}

/** Most charts write the release's name in a label. The stored object shows whether this one does. */
export function releaseByLabel(applied: KubeObject, stored: KubeObject): ReleaseId {
  const [now, before] = [applied, stored].map(({ metadata }) => entry(metadata.labels, INSTANCE));
  return before && before === releaseOf(stored).name ? { name: now } : {};
}

function refusal(problem: Problem): Refused {
  return { kind: "refused", message: problem.message, problems: [problem], warnings: [] };
}

function markError(key: string, actual?: string, wanted?: string): string | undefined {
  if (actual === undefined)
    return `missing key "${key}"${wanted ? `: must be set to "${wanted}"` : ""}`;
  if (wanted === undefined || wanted === actual) return undefined;
  return `key "${key}" must equal "${wanted}": current value is "${actual}"`;
}

/** For an object that is new to the release, and exists. */
export function ownershipRefusal(stored: KubeObject, release: ReleaseId): Refused | undefined {
  const owner = releaseOf(stored);
  const errors = [
    ["label", markError(MANAGED_BY, entry(stored.metadata.labels, MANAGED_BY), "Helm")],
    ["annotation", markError(RELEASE_NAME, owner.name, release.name)],
    ["annotation", markError(RELEASE_NAMESPACE, owner.namespace, release.namespace)],
  ].flatMap(([where, error]) => (error ? `${where} validation error: ${error}` : []));
  if (errors.length === 0) return undefined;
  const other =
    owner.name &&
    ` Then keep the release ${owner.name} from deleting it, with helm.sh/resource-policy: keep in its chart.`;
  return refusal({
    reason: "ownership",
    field: "metadata.name",
    message: `It exists and cannot be imported into the current release: invalid ownership metadata; ${errors.join("; ")}`,
    fix: `pass --take-ownership to helm and to stowage, so that the release adopts it as it is, or give the new object another name.${other ?? ""}`,
  });
}

/** A release that Helm 4 installed is upgraded by server-side apply. One that Helm 3 installed is not. */
export function conflictRefusal(stored: KubeObject, applied: KubeObject): Refused | undefined {
  const isServerSide = stored.metadata.managedFields?.some(
    ({ manager, operation }) => manager === "helm" && operation === "Apply",
  );
  const conflicts = isServerSide ? fieldConflicts(stored, applied, "helm") : [];
  const [first] = conflicts;
  if (!first) return undefined;
  return refusal({
    reason: "conflict",
    field: first.path.slice(1).split("[", 1)[0],
    message: conflictMessage(conflicts),
    fix: "give the field the value that it has in the cluster, or pass --force-conflicts to helm and to stowage, so that the chart's value wins",
  });
}
