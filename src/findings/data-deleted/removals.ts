// Each way in which a change deletes an object, and how to prevent it.
import { describe, describeKey, type Key } from "../../model/keys.ts";
import { controllerOf } from "../../model/metadata.ts";
import type { Claim, KubeObject, Pod, StatefulSet } from "../../model/objects.ts";
import { type Deployer, deployerName } from "../../ecosystem/deployers/deployers.ts";
import type { AnnotationCause } from "../../ecosystem/deployers/rules.ts";
import type { FieldRef } from "../finding.ts";
import { keepCommand } from "../lasting-fixes.ts";
import { fieldOf } from "../origin.ts";
import { lines } from "../words.ts";

/** Why the change deletes an object. */
export interface Removal {
  /** A word or two for the list of changes: `pruned`. */
  readonly label: string;
  /** A clause that follows "because". */
  readonly because: string;
  /** What the user wrote or left out. */
  readonly at: FieldRef;
  /** How to keep the claim, as `lines` gives it. */
  readonly keep: string;
  /** A command for this claim that ends `keep`, where one removal takes several claims. */
  readonly keepEach?: string;
  /** Why the data should outlive the claim, as a sentence. */
  readonly copy?: string;
}

export const removals = {
  named: (object: KubeObject): Removal => ({
    label: "deleted",
    because: "--delete names it",
    at: fieldOf(object),
    keep: lines(`do not delete ${describe(object)}.`),
  }),
  evicted: ({ spec }: Pod): Removal => ({
    label: "evicted",
    because: "its node is drained",
    at: { object: `node/${spec.nodeName}` },
    keep: lines(`do not drain ${spec.nodeName}.`),
  }),
  pruned(object: KubeObject, deployer: Deployer, ignoredMark?: string, isAssumed = false): Removal {
    const name = deployerName(deployer);
    const command = keepCommand(object, deployer);
    const assumed =
      isAssumed && (ignoredMark || deployer === "kubectl")
        ? ` (${name} is assumed: if another deploys it, pass --deployer)`
        : "";
    return {
      label: "pruned",
      because: `the new manifests no longer hold it, and ${name} prunes it${ignoredMark ? ` despite ${ignoredMark}` : ""}${assumed}`,
      at: fieldOf(object),
      keep: lines(
        `keep ${describe(object)} in the manifests${command ? `, or first mark it so that ${name} leaves it:` : "."}`,
        command,
      ),
    };
  },
  becameHook: (object: KubeObject, cause: AnnotationCause): Removal => ({
    ...removals.replaced(object, cause),
    label: "pruned",
  }),
  trackedByLabel: (claim: Claim, set: StatefulSet, label: string): Removal => ({
    label: "pruned",
    because: `it bears ${label}, by which Argo CD tracks the Application's objects, so Argo CD prunes it once ${describe(set)} is gone`,
    at: fieldOf(set),
    keep: lines(
      `keep ${describe(set)} in the manifests, or first mark its claims so that Argo CD leaves them:`,
    ),
    keepEach: keepCommand(claim, "argocd"),
  }),
  replaced: (object: KubeObject, { field, because, setting }: AnnotationCause): Removal => ({
    label: "deleted and created again",
    because,
    at: fieldOf(object, field),
    keep: lines(
      setting
        ? `deploy without ${setting}, so that ${describe(object)} is updated in place.`
        : `remove ${/\[(.*)\]/.exec(field ?? "")?.[1]} from ${describe(object)}, so that it is updated in place.`,
    ),
  }),
  finishedHook: (object: KubeObject, { field, because }: AnnotationCause): Removal => ({
    label: "deleted as a finished hook",
    because,
    at: fieldOf(object, field),
    keep: lines(`make ${describe(object)} an ordinary object instead of a hook.`),
  }),
  withNamespace: (namespace: Removal): Removal => ({
    ...namespace,
    label: "deleted with its namespace",
    because: `its namespace is deleted: ${namespace.because}`,
  }),
  withOwner: (owner: Key, { at, because, keep }: Removal): Removal => ({
    label: `deleted with ${describeKey(owner)}`,
    because: `its owner, ${describeKey(owner)}, is deleted: ${because}`,
    at,
    keep: owner.startsWith("statefulset/")
      ? `${keep}\nOr first set its persistentVolumeClaimRetentionPolicy.whenDeleted to Retain.`
      : keep,
  }),
  scaledDown: (set: StatefulSet, at: FieldRef): Removal => ({
    label: "deleted by the scale-down",
    because: `${describe(set)} is scaled down, and its retention policy has whenScaled: Delete`,
    at,
    keep: "set persistentVolumeClaimRetentionPolicy.whenScaled to Retain.",
  }),
  /** The change removes the pod that owns the claim, or that holds a Terminating one. */
  withPod: (claim: Claim, at: FieldRef): Removal => ({
    ...(controllerOf(claim)
      ? { label: "deleted with its owner", because: "its owner is deleted" }
      : {
          label: "its deletion ends",
          because: "it is already Terminating, and the change frees it",
        }),
    at,
    keep: "keep the pod that holds the claim until its data is safe.",
  }),
};
