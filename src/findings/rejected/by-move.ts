import { is } from "../../model/kinds.ts";
import type { KubeObject, StatefulSet } from "../../model/objects.ts";
import { isBound, volumeModeOf } from "../../model/storage.ts";
import { admit } from "../../rules/admission/admit.ts";
import type { CheckContext } from "../finding.ts";
import { moveCommand, sameTemplateIn, storageFlags, templateFlags } from "../move-command.ts";
import { kubectl, type Prose } from "../words.ts";

/** The stored set as the commands leave it. */
function moved(stored: StatefulSet, set: StatefulSet): StatefulSet {
  const volumeClaimTemplates = stored.spec.volumeClaimTemplates?.map((old) => {
    const { resources, accessModes, storageClassName } = {
      ...old.spec,
      ...sameTemplateIn(set, old)?.spec,
    };
    return { ...old, spec: { ...old.spec, resources, accessModes, storageClassName } };
  });
  return { ...stored, spec: { ...stored.spec, volumeClaimTemplates } };
}

function setMoves(set: StatefulSet, stored: StatefulSet, context: CheckContext): Prose {
  const commands = templateFlags(stored, set).map((flags) => `  ${moveCommand([stored], flags)}`);
  if (commands.length === 0) return undefined;
  const isEnough = admit({ ...set }, moved(stored, set), context).kind !== "refused";
  return [
    "claim templates cannot be edited. Before you apply this, change the claims and the template:",
    commands,
    commands.length > 1 && "If one of these copies data, commit it before you run the next.",
    !isEnough && [
      "Other fields that cannot be edited change too, so then delete the StatefulSet, leaving its pods and claims:",
      kubectl("delete", stored, "--cascade=orphan"),
    ],
  ];
}

/** How `stowage move` makes a refused change of size, class or access modes. Undefined for any other change. */
export function byMove(object: KubeObject, stored: KubeObject, context: CheckContext): Prose {
  if (is("StatefulSet", object) && is("StatefulSet", stored))
    return setMoves(object, stored, context);
  if (
    !is("PersistentVolumeClaim", object) ||
    !is("PersistentVolumeClaim", stored) ||
    !isBound(stored)
  )
    return undefined;
  if (volumeModeOf(object) !== volumeModeOf(stored))
    return "`stowage move` cannot copy between a file system and a block device.";
  const flags = storageFlags(stored.spec, object.spec);
  return (
    flags.length > 0 && [
      "To make the change with the data, run this before you apply it:",
      `  ${moveCommand([stored], flags)}`,
    ]
  );
}
