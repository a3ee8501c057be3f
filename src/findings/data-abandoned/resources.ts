// A custom resource can take a workload's place too: an operator's database, or an Argo Rollout.
import { operatorOf } from "../../ecosystem/operators/resources.ts";
import { fieldsAt } from "../../ecosystem/resource-fields.ts";
import { definesStorage } from "../../ecosystem/storage-fields.ts";
import { describe, keyOf } from "../../model/keys.ts";
import { groupOf } from "../../model/kinds.ts";
import type { Claim, KubeObject, RawObject } from "../../model/objects.ts";
import { podSpecOf } from "../../rules/workloads/template.ts";
import type { Occurrence } from "../finding.ts";
import { fieldOf } from "../origin.ts";
import { dataAbandoned } from "./index.ts";
import { imageName } from "./containers.ts";
import type { User } from "./sources.ts";

export interface Replacement {
  readonly old: KubeObject;
  readonly resource: KubeObject;
  /** One that has the old object's data. */
  readonly claim: Claim;
}

/** Enough of an image's name to find it in a kind or a group: `postgres`, of `postgresql-repmgr`. */
const PROGRAM = /^[a-z]{4,8}/;

export function runsSameProgram(workload: User, { kind, apiVersion }: KubeObject): boolean {
  const [main] = podSpecOf(workload).containers ?? [];
  const [program] = (main && PROGRAM.exec(imageName(main))) ?? [];
  return program !== undefined && `${kind} ${groupOf(apiVersion)}`.toLowerCase().includes(program);
}

function replaces(resource: RawObject, workload: User): boolean {
  if (resource.metadata.namespace !== workload.metadata.namespace) return false;
  const hasSameName = resource.metadata.name === workload.metadata.name;
  if (operatorOf(resource)?.claims) return hasSameName || runsSameProgram(workload, resource);
  // One that defines storage may adopt the claims, and is reported as not checked.
  return hasSameName && !definesStorage(resource) && fieldsAt(resource, /\.containers$/).length > 0;
}

function mounts(resource: RawObject, { metadata }: Claim): boolean {
  return fieldsAt(resource, /\.claimName$/).some(({ value }) => value === metadata.name);
}

/** `leftBy` gives the claims of a removed workload that stay, with no other finding about them. */
export function replacedByResources(
  removed: readonly User[],
  leftBy: (workload: User) => Claim[],
  added: readonly RawObject[],
): Replacement[] {
  return removed.flatMap((workload) => {
    const resource = added.find((each) => replaces(each, workload));
    if (!resource) return [];
    return leftBy(workload)
      .filter((claim) => !mounts(resource, claim))
      .map((claim) => ({ old: workload, resource, claim }));
  });
}

export function leftByResource({ old, resource, claim }: Replacement): Occurrence {
  return dataAbandoned.raise({
    at: { ...fieldOf(resource), group: keyOf(old) },
    related: [keyOf(old), keyOf(claim)],
    message: `${describe(resource)} starts without the data of ${describe(old)}`,
    cause: `It seems to take the place of ${describe(old)}, which the manifests drop. The data stays on ${describe(claim)}, which it does not mount.`,
    fix: `keep ${describe(old)} until its data has been copied to ${describe(resource)}, and remove it in a later change.`,
  });
}
