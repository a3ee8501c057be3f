// The change that the user's manifest needs after a move.
import { annotation } from "../../model/names.ts";
import type { ClaimSpec, Metadata } from "../../model/objects.ts";
import { sizeIn } from "../../model/storage.ts";
import { isSameJson } from "../journalled/journal.ts";
import type { BeforeOrAfter } from "./binding.ts";
import { withBetaClass } from "./claims.ts";
import { type Draft, isRenamed } from "./journal.ts";
import { destinationOf } from "./request.ts";
import { asksForSameStorage } from "./workloads.ts";

/** The fields that must change: a claim's, or a StatefulSet's name and template. */
export type ManifestChange = Readonly<Record<BeforeOrAfter, object>>;

function storageFields(spec: ClaimSpec = {}): ClaimSpec {
  const { storageClassName, accessModes, selector, volumeAttributesClassName } = spec;
  return {
    storageClassName,
    accessModes,
    selector,
    volumeAttributesClassName,
    resources: { requests: { storage: sizeIn(spec) } },
  };
}

function betaClassIn(annotations: Metadata["annotations"]): object | undefined {
  const name = annotations?.[annotation.betaClass];
  return name === undefined ? undefined : { annotations: { [annotation.betaClass]: name } };
}

/** A set that is renamed is not created again, so only its claims show what its template needs. */
function templateFields(
  { template, claims, target }: Draft,
  side: BeforeOrAfter,
): object | undefined {
  if (template) {
    const { metadata, spec } = template[side];
    const fields = { metadata: betaClassIn(metadata?.annotations), spec: storageFields(spec) };
    return { volumeClaimTemplates: { [metadata?.name ?? ""]: fields } };
  }
  const move = claims.find(({ before, after }) => !asksForSameStorage(before.spec, after.spec));
  if (!move || !isRenamed(move)) return undefined;
  const name = move.before.name.slice(0, move.before.name.lastIndexOf(`-${target.name}-`));
  return { volumeClaimTemplates: { [name]: { spec: storageFields(move[side].spec) } } };
}

function manifestAt(draft: Draft, side: BeforeOrAfter): object {
  const { target, request, claims } = draft;
  const { namespace, name } = side === "after" ? destinationOf(target, request) : target;
  const [move] = claims;
  if (target.kind === "StatefulSet" || !move)
    return { metadata: { namespace, name }, spec: templateFields(draft, side) };
  const { spec } = move[side];
  const volumeName =
    side === "after" && move.copy ? (move.copy.newVolume ?? "(the new volume)") : move.volume;
  const annotations = withBetaClass(move.metadata.annotations, spec.storageClassName);
  return {
    metadata: { namespace, name, ...betaClassIn(annotations) },
    spec: { ...storageFields(spec), volumeName: move.isPinned ? volumeName : undefined },
  };
}

export function manifestChange(draft: Draft): ManifestChange | undefined {
  const [before, after] = [manifestAt(draft, "before"), manifestAt(draft, "after")];
  return isSameJson(before, after) ? undefined : { before, after };
}
