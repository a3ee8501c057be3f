// The claims that a move creates, and what carries over to them.
import { sha256 } from "../../model/digest.ts";
import { idFor } from "../../model/keys.ts";
import { kindOf } from "../../model/kinds.ts";
import { annotation } from "../../model/names.ts";
import type {
  Claim,
  ClaimSpec,
  KubeObject,
  Labels,
  Metadata,
  OwnerReference,
} from "../../model/objects.ts";
import { bytesOf } from "../../model/quantity.ts";
import { sizeIn, withSize } from "../../model/storage.ts";
import { MOVE_MARK } from "../journalled/marks.ts";
import {
  asClaim,
  type ClaimForm,
  type ClaimMove,
  type Copy,
  type Draft,
  isRenamed,
  markOf,
} from "./journal.ts";
import type { MoveTarget } from "./request.ts";

/** Changed only to make the binder sync the claim again. */
export const REQUEUE = "stowage.dev/move-requeue";

/** What the binder, the scheduler and the drivers wrote about the old volume, and our own marks. */
const notCarried: ReadonlySet<string> = new Set([
  annotation.bindCompleted,
  annotation.boundByController,
  annotation.provisioner,
  annotation.betaProvisioner,
  annotation.migratedTo,
  annotation.selectedNode,
  annotation.resizer,
  "volume.kubernetes.io/node-expansion-not-required",
  MOVE_MARK,
  REQUEUE,
]);

/** The server names a field manager after its user agent. */
export const FIELD_MANAGER = "stowage";

/** Who owns which fields, apart from the status, Kubernetes' own controllers and Stowage. */
export function deployersFields({ metadata }: KubeObject): Metadata["managedFields"] {
  const others = [FIELD_MANAGER, "kube-controller-manager", "kube-scheduler"];
  const kept = metadata.managedFields?.filter(
    ({ manager = "", subresource }) => subresource !== "status" && !others.includes(manager),
  );
  return kept?.length ? kept : undefined;
}

export function isReferenceTo(target: MoveTarget, owner: OwnerReference): boolean {
  return kindOf(owner) === target.kind && owner.name === target.name;
}

export function carriedMetadata(claim: Claim, target: MoveTarget): Partial<Metadata> {
  const { labels, annotations = {}, ownerReferences = [] } = claim.metadata;
  return {
    labels,
    annotations: Object.fromEntries(
      Object.entries(annotations).filter(([key]) => !notCarried.has(key)),
    ),
    ownerReferences: ownerReferences.filter((owner) => !isReferenceTo(target, owner)),
    managedFields: deployersFields(claim),
  };
}

export function idOfForm({ namespace, name }: Pick<ClaimForm, "namespace" | "name">): string {
  return idFor(namespace, name);
}

export function growsInPlace({ copy, before, after }: ClaimMove): boolean {
  return !copy && bytesOf(sizeIn(after.spec)) > bytesOf(sizeIn(before.spec));
}

export function shrinks({ before, after }: ClaimMove): boolean {
  return bytesOf(sizeIn(after.spec)) < bytesOf(sizeIn(before.spec));
}

export function hasSameModes(a: Pick<ClaimSpec, "accessModes">, b: typeof a): boolean {
  return a.accessModes?.toSorted().join() === b.accessModes?.toSorted().join();
}

/** Where the old annotation names a class, it outranks `storageClassName`, and must change with it. */
export function withBetaClass(
  annotations: Metadata["annotations"],
  name: string | undefined,
): Metadata["annotations"] {
  if (name === undefined || annotations?.[annotation.betaClass] === undefined) return annotations;
  return { ...annotations, [annotation.betaClass]: name };
}

/** The user's claim on one side of the move, as it is created. One that is renamed grows afterwards. */
export function userClaim(draft: Draft, move: ClaimMove, side: "before" | "after"): Claim {
  const { labels, annotations, ownerReferences = [] } = move.metadata;
  const volumeName = (side === "after" && move.copy?.newVolume) || move.volume;
  const spec = move.copy ? move[side].spec : withSize(move[side].spec, sizeIn(move.before.spec));
  // A StatefulSet would take with it a claim that is no longer its own, and no owner crosses a namespace.
  const owners = ownerReferences.filter(
    (owner) =>
      move.before.namespace === move.after.namespace &&
      !(isRenamed(move) && kindOf(owner) === "StatefulSet"),
  );
  return asClaim(
    { ...move[side], spec: { ...spec, volumeName } },
    {
      labels,
      annotations: {
        ...withBetaClass(annotations, spec.storageClassName),
        [MOVE_MARK]: markOf(draft),
      },
      ownerReferences: owners.length > 0 ? owners : undefined,
    },
  );
}

/** Tells one claim's temporary objects from those of any other claim or move. */
export function copyId(draft: Draft, { before }: ClaimMove): string {
  return sha256(`${markOf(draft)}/${idOfForm(before)}`).slice(0, 10);
}

export function temporaryName(draft: Draft, move: ClaimMove, role: string): string {
  return `stowage-move-${copyId(draft, move)}-${role}`;
}

/** Temporary objects have none of the claim's labels, so that no deployer takes them for its own. */
export function temporaryLabels(draft: Draft): Labels {
  return { [MOVE_MARK]: markOf(draft) };
}

/**
 * Holds the old volume during the copy. The user's claim is then Lost, so no other pod can mount it.
 * A claim and a volume that name each other bind whatever their sizes, so it takes little of a quota.
 */
export function sourceClaim(draft: Draft, move: ClaimMove, { leastRequest }: Copy): Claim {
  const { accessModes, storageClassName, volumeMode, volumeAttributesClassName } = move.before.spec;
  const spec = { accessModes, storageClassName, volumeMode, volumeAttributesClassName };
  const name = temporaryName(draft, move, "source");
  return asClaim(
    { ...move.before, name, spec: { ...withSize(spec, leastRequest), volumeName: move.volume } },
    { labels: temporaryLabels(draft) },
  );
}

/** A volume that is to be read-only is provisioned writable, and gets its access mode after the copy. */
export function isWritableAtFirst({ after, copy }: ClaimMove): boolean {
  return copy?.isProvisioned === true && after.spec.accessModes?.join() === "ReadOnlyMany";
}

/** Gets the new volume, and holds it during the copy. */
export function targetClaim(draft: Draft, move: ClaimMove, { selectedNode }: Copy): Claim {
  const { dataSource: _source, dataSourceRef: _reference, ...spec } = move.after.spec;
  if (isWritableAtFirst(move)) spec.accessModes = ["ReadWriteOnce"];
  const name = temporaryName(draft, move, "target");
  return asClaim(
    { namespace: move.before.namespace, name, spec },
    {
      labels: temporaryLabels(draft),
      annotations: selectedNode ? { [annotation.selectedNode]: selectedNode } : undefined,
    },
  );
}
