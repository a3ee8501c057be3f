import { describeKey, keyFor, keyOf } from "../../model/keys.ts";
import { isAssumed, isDeleting } from "../../model/metadata.ts";
import type {
  Attachment,
  Snapshot,
  SnapshotContent,
  StorageClass,
  Volume,
} from "../../model/objects.ts";
import { describeTerms, topologyAsTerms } from "../../model/selectors.ts";
import { affinityOf, capacityOf, claimIdOf, reclaimPolicyOf } from "../../model/storage.ts";
import { claimsOfClass } from "../../findings/classes.ts";
import type { CheckContext } from "../../findings/finding.ts";
import { affinityText } from "../../findings/reasons/nodes.ts";
import { snapshotReason } from "../../findings/reasons/snapshots.ts";
import { isAssumedNode } from "../../findings/simulated.ts";
import { sourceFieldOf } from "../../model/release/plugins.ts";
import { detachStep, podsNeeding } from "../../rules/attaching.ts";
import { waitsForConsumer } from "../../rules/binding/claim-step.ts";
import { isReleased } from "../../rules/binding/fit.ts";
import { nextVolumeStep } from "../../rules/binding/volume-step.ts";
import { csiViewOf } from "../../rules/csi-volume.ts";
import { isMarkedDefault } from "../../rules/default-class.ts";
import { diskFate } from "../../findings/disk-fate.ts";
import { attachmentsOfVolume, claimOf, claimsNaming } from "../../rules/indexes.ts";
import { unboundClaimsOfSource } from "../../rules/provisioning/data-source.ts";
import { provisionerOf } from "../../rules/binding/provisioner.ts";
import {
  contentOf,
  nextSnapshotStep,
  snapshotsOfContent,
  sourceClaimIdOf,
} from "../../rules/snapshots.ts";
import type { ObjectDescription } from "./explanation.ts";

const diskFateTexts = {
  kept: "Its data outlives its claim.",
  deleted: "Its data is deleted with its claim.",
  leaked: "Its disk will be left behind, as nothing makes its deletion wait for the driver.",
  unknown: undefined,
} as const;

function bindingText(volume: Volume, context: CheckContext): string | undefined {
  const claimId = claimIdOf(volume);
  const { kind } = nextVolumeStep(volume, context);
  if (claimId === undefined) return "It is free for any claim that it fits.";
  if (kind === "release") return `It is still reserved for the deleted claim ${claimId}.`;
  if (kind === "unknown") return `The input does not show its claim ${claimId}.`;
  return kind === "bound" ? undefined : `It is reserved for claim ${claimId}.`;
}

export function describeVolume(volume: Volume, context: CheckContext): ObjectDescription {
  const { view, release } = context;
  const { name } = volume.metadata;
  const csi = csiViewOf(volume, release);
  const need = affinityText(affinityOf(volume), view);
  const own = claimOf(view, volume);
  return {
    detail: [
      capacityOf(volume),
      volume.spec.accessModes?.join(" "),
      volume.spec.csi?.driver ?? sourceFieldOf(volume.spec),
      reclaimPolicyOf(volume),
    ],
    verdicts: [
      bindingText(volume, context),
      need && `It needs ${need}.`,
      csi?.plugin && `CSI migration serves it through ${csi.csi.driver}.`,
      volume.spec.claimRef && !isReleased(volume) && diskFateTexts[diskFate(volume, release)],
    ],
    needs: attachmentsOfVolume(view, name)
      .filter(({ spec }) => !isAssumedNode(view, spec.nodeName))
      .map(keyOf),
    users: [...(own ? [own] : []), ...claimsNaming(view, name)].map(keyOf),
  };
}

const provisionerTexts = {
  csi: undefined,
  external: undefined,
  "in-tree": "An in-tree plugin makes its volumes.",
  none: "It provisions nothing: its volumes are made by hand.",
  removed: "This release has no such plugin, and does not migrate it.",
} as const;

export function describeClass(
  storageClass: StorageClass,
  { view, release }: CheckContext,
): ObjectDescription {
  const users = claimsOfClass(view, storageClass.metadata.name).map(keyOf);
  if (isAssumed(storageClass))
    return { detail: [], verdicts: ["The input does not show it."], users };
  const provisioner = provisionerOf(storageClass, release);
  const allowed = describeTerms(topologyAsTerms(storageClass.allowedTopologies ?? []));
  return {
    detail: [
      storageClass.provisioner,
      waitsForConsumer(storageClass) ? "WaitForFirstConsumer" : "Immediate",
      storageClass.reclaimPolicy ?? "Delete",
      isMarkedDefault(storageClass) && "default",
      storageClass.allowVolumeExpansion && "expandable",
    ],
    verdicts: [
      provisionerTexts[provisioner.kind],
      provisioner.kind === "csi" &&
        provisioner.plugin &&
        `CSI migration serves it through ${provisioner.name}.`,
      allowed && `It allows only ${allowed}.`,
    ],
    users,
  };
}

const detachTexts = {
  detach: "it is due to be detached",
  detaching: "it waits for its driver to detach it",
  unmount: "it waits for the node to unmount it",
  timer: "the node does not answer, so it waits for the forced detach after six minutes",
} as const;

export function describeAttachment(
  attachment: Attachment,
  context: CheckContext,
): ObjectDescription {
  const { view } = context;
  const { attacher, nodeName, source } = attachment.spec;
  const volumeName = source?.persistentVolumeName;
  const pods = podsNeeding(attachment, context);
  const namespace = view.get("PersistentVolume", volumeName ?? "")?.spec.claimRef?.namespace;
  const isKnown = namespace !== undefined && view.coverage("Pod", namespace) !== "unknown";
  const isUnwanted = isDeleting(attachment) || (isKnown && pods.length === 0);
  return {
    detail: [`to ${nodeName}`, `by ${attacher}`],
    verdicts: [
      isUnwanted && `It is no longer wanted: ${detachTexts[detachStep(attachment, context)]}.`,
      !isUnwanted &&
        !attachment.status?.attached &&
        "It waits for its driver to attach the volume.",
    ],
    needs: [keyFor("Node", nodeName)],
    users: volumeName ? [keyFor("PersistentVolume", volumeName)] : pods.map(keyOf),
  };
}

function snapshotText(snapshot: Snapshot, context: CheckContext): string | undefined {
  const step = nextSnapshotStep(snapshot, context);
  if (step.kind === "take") return "It waits for its driver to take it.";
  if (step.kind === "unknown") return "The input does not show its content or its source's volume.";
  return snapshotReason(snapshot, step)?.cause;
}

export function describeSnapshot(snapshot: Snapshot, context: CheckContext): ObjectDescription {
  const content = contentOf(context.view, snapshot);
  const claimId = sourceClaimIdOf(snapshot);
  const source = claimId && keyFor("PersistentVolumeClaim", claimId);
  const isReady = snapshot.status?.readyToUse;
  return {
    detail: [snapshot.status?.restoreSize, source && `of ${describeKey(source)}`],
    verdicts: [!isReady && snapshotText(snapshot, context)],
    needs: [...(content ? [keyOf(content)] : []), ...(source && !isReady ? [source] : [])],
    users: unboundClaimsOfSource(context.view, keyOf(snapshot)).map(keyOf),
  };
}

export function describeContent(
  { metadata, spec }: SnapshotContent,
  { view }: CheckContext,
): ObjectDescription {
  return {
    detail: [spec.driver, spec.deletionPolicy, spec.sourceVolumeMode],
    users: snapshotsOfContent(view, metadata.name).map(keyOf),
  };
}
