// Finds the operator of a custom resource, and the claims that belong to the resource.
import { type Id, siblingId, idOf, keyOf, keyOfOwner, keyPrefix } from "../../model/keys.ts";
import { isMap } from "../../model/json.ts";
import { kindOf } from "../../model/kinds.ts";
import { entry, isAssumed, withAnnotations } from "../../model/metadata.ts";
import type { Claim, KubeObject, Labels } from "../../model/objects.ts";
import { redact } from "../../model/redaction/redact.ts";
import { listed } from "../../model/text.ts";
import { index, type View } from "../../model/view.ts";
import { podsOfClaim } from "../../rules/indexes.ts";
import { setsOfClaimPrefix } from "../../rules/workloads/stateful-set.ts";
import { type FieldTypes, readFields } from "./fields.ts";
import * as definitions from "./index.ts";
import type { ClaimGroup, Operator, OperatorContext, OperatorResource } from "./operator.ts";

const MAX_CLAIMS = 2000;

export const operators = Object.values(definitions) as unknown as readonly Operator[];

const prefixOf = ({ resource: { group, kind } }: Pick<Operator, "resource">): string =>
  keyPrefix({ apiVersion: `${group}/v1`, kind });

const byPrefix = new Map(operators.map((operator) => [prefixOf(operator), operator]));

/** The definition for an object's group and kind, whatever its version. */
export function operatorOf(object: KubeObject): Operator | undefined {
  const operator = kindOf(object) === "Other" ? byPrefix.get(keyPrefix(object)) : undefined;
  return operator?.resource.names?.test(object.metadata.name) === false ? undefined : operator;
}

function fieldsOf(object: KubeObject, operator: Operator, wrong: string[] = []): object {
  return readFields(object, operator.fields as FieldTypes, "", wrong) as object;
}

/** The fields, other than metadata, that a plan reads of an object whose kind is not modelled. */
export function storageFieldsOf(object: KubeObject): object | undefined {
  const operator = operatorOf(object);
  return operator && fieldsOf(object, operator);
}

/** As `redact`, but an operator's resource keeps its storage fields, and the annotations that it reads. */
export function redactResource(object: KubeObject): KubeObject {
  const names = operatorOf(object)?.annotations ?? [];
  const read = names.map((name) => [name, entry(object.metadata.annotations, name)]);
  return {
    ...withAnnotations(redact(object), Object.fromEntries(read)),
    ...storageFieldsOf(object),
  };
}

/** What a dump lists for the operators, and what it keeps of each. It never lists ConfigMaps. */
export const operatorKinds = {
  kinds: operators.map(({ resource }) => resource).filter(({ group }) => group !== ""),
  keep: redactResource,
};

/** A claim's name with `*` for each of its words in turn, and as it is. */
function patternsOf(claim: Claim): Id[] {
  const words = claim.metadata.name.split("-");
  const patterns = words.map((_word, at) => words.with(at, "*").join("-"));
  return [claim.metadata.name, ...patterns].map((pattern) => siblingId(claim, pattern));
}

const claimsOfPattern = index("PersistentVolumeClaim", patternsOf);

export const nameAt = (pattern: string, ordinal: string): string => pattern.replace("*", ordinal);

export const ordinalsOfGroup = ({ ordinals = [""] }: ClaimGroup): string[] => ordinals.map(String);

/** The resource's claims of one pattern: those that bear its labels, that it owns or expects, or of its StatefulSet. */
function claimsLike(
  view: View,
  resource: KubeObject,
  pattern: string,
  labels: Labels,
  expected: ReadonlySet<string> = new Set(),
): Map<string, Claim> {
  const [head = "", tail = ""] = pattern.split("*");
  const isFromSet =
    pattern.endsWith("-*") &&
    setsOfClaimPrefix.count(view, siblingId(resource, head.slice(0, -1))) > 0;
  const found = claimsOfPattern(view, siblingId(resource, pattern)).flatMap((claim) => {
    const { name, labels: own, ownerReferences = [] } = claim.metadata;
    const ordinal = name.slice(head.length, name.length - tail.length);
    const belongs =
      expected.has(ordinal) ||
      (isFromSet && /^\d+$/.test(ordinal)) ||
      Object.entries(labels).every(([key, value]) => entry(own, key) === value) ||
      ownerReferences.some((owner) => keyOfOwner(claim, owner) === keyOf(resource));
    return belongs && !isAssumed(claim) ? [[ordinal, claim] as const] : [];
  });
  return new Map(found.sort(([a], [b]) => Number(a) - Number(b) || (a < b ? -1 : 1)));
}

/** The claims of a group that exist, by ordinal, with any that an earlier scale-down left. */
export function claimsOf(view: View, resource: KubeObject, group: ClaimGroup): Map<string, Claim> {
  return claimsLike(view, resource, group.pattern, group.labels, new Set(ordinalsOfGroup(group)));
}

const resourcesOfKind = index("Other", (object) => (operatorOf(object) ? [keyPrefix(object)] : []));

/** With no view, the resource is seen alone. */
export function operatorContextOf(view: View | undefined, next: KubeObject): OperatorContext {
  return {
    next,
    claims: (pattern, labels) => (view ? claimsLike(view, next, pattern, labels) : new Map()),
    podsOf: (claim) => (view ? podsOfClaim(view, idOf(claim)) : []),
    classes: () => [...(view?.list("StorageClass") ?? [])],
    all: <F>(operator: Operator<F>) =>
      (view ? resourcesOfKind(view, prefixOf(operator)) : []).filter(
        (each) => !whyUnreadable(each),
      ) as OperatorResource<F>[],
  };
}

function check(resource: KubeObject, operator: Operator): string | undefined {
  const { versions } = operator.resource;
  if (!versions.includes(resource.apiVersion.split("/").at(-1) ?? ""))
    return `Stowage knows ${listed(versions)} of its API, and not ${resource.apiVersion}`;
  const wrong: string[] = [];
  const read = { ...resource, ...fieldsOf(resource, operator, wrong) };
  if (wrong.length > 0) return `the value of ${listed(wrong)} cannot be read`;
  const groups = operator.claims?.(read, operatorContextOf(undefined, read)) ?? [];
  const count = groups.reduce((sum, { ordinals }) => sum + (ordinals?.length || 1), 0);
  return count > MAX_CLAIMS ? `it asks for more than ${MAX_CLAIMS} claims` : undefined;
}

const checked = new WeakMap<KubeObject, string | undefined>();

/** Why its operator's definition cannot be applied to a resource at all, as a clause. */
export function whyUnreadable(resource: KubeObject): string | undefined {
  const operator = operatorOf(resource);
  if (operator && !checked.has(resource)) checked.set(resource, check(resource, operator));
  return checked.get(resource);
}

/** Whether a plan knows what the object's operator does to storage. */
export function isFollowed(object: KubeObject): boolean {
  return operatorOf(object) !== undefined && !whyUnreadable(object);
}

/** The claims that a resource asks for, with what becomes of them in its version `next`. */
export function groupsOf(
  view: View | undefined,
  resource: KubeObject,
  next = resource,
): ClaimGroup[] {
  if (whyUnreadable(resource) || whyUnreadable(next)) return [];
  return operatorOf(resource)?.claims?.(resource, operatorContextOf(view, next)) ?? [];
}

function claimNamesIn(value: unknown, path: string): (readonly [string, string])[] {
  if (Array.isArray(value))
    return value.flatMap((item, at) => claimNamesIn(item, `${path}[${at}]`));
  if (!isMap(value)) return [];
  if (typeof value.claimName === "string") return [[value.claimName, path]];
  return Object.entries(value).flatMap(([name, field]) => claimNamesIn(field, `${path}.${name}`));
}

/** The ids of the claims that a resource names for its pods to mount, each with its field. */
export function mountedClaimsOf(resource: OperatorResource): Map<Id, string> {
  if (!isFollowed(resource)) return new Map();
  const more = operatorOf(resource)?.mounts?.(resource) ?? [];
  const named = [...claimNamesIn(resource.spec, "spec"), ...more];
  return new Map(named.map(([name, field]) => [siblingId(resource, name), field]));
}

export const resourcesMounting = index("Other", (object) => [...mountedClaimsOf(object).keys()]);

const resourcesOfPattern = index("Other", (object) =>
  groupsOf(undefined, object).map(({ pattern }) => siblingId(object, pattern)),
);

/** The resource that asks for a claim now. */
export function requesterOf(
  view: View,
  claim: Claim,
): { readonly resource: KubeObject; readonly group: ClaimGroup } | undefined {
  if (view.count("Other") === 0) return undefined;
  const resources = patternsOf(claim).flatMap((pattern) => resourcesOfPattern(view, pattern));
  for (const resource of resources) {
    const group = groupsOf(view, resource).find((each) =>
      ordinalsOfGroup(each).some(
        (ordinal) => nameAt(each.pattern, ordinal) === claim.metadata.name,
      ),
    );
    if (group) return { resource, group };
  }
  return undefined;
}

/** Whether an operator runs a pod that uses the claim, though the input may not show the pod. */
export function isUsedByOperator(view: View, claim: Claim): boolean {
  return resourcesMounting.count(view, idOf(claim)) > 0 || requesterOf(view, claim) !== undefined;
}

/** Where the resource writes a field of its claims, such as `spec.storageClassName`. */
export function fieldFor({ fields }: ClaimGroup, claimField: string): string {
  if (claimField === "spec.storageClassName" && fields.class) return fields.class;
  if (claimField.startsWith("spec.resources") && fields.size) return fields.size;
  return `${fields.spec}${/^spec(\..*)/.exec(claimField)?.[1] ?? ""}`;
}
