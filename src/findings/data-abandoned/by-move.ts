import { is } from "../../model/kinds.ts";
import type { Claim, KubeObject, StatefulSet } from "../../model/objects.ts";
import {
  moveCommand,
  renameFlags,
  storageFlags,
  templateFlags,
  whyTemplatesNotMovable,
} from "../move-command.ts";

function templateNames({ spec }: StatefulSet): string[] {
  return (spec.volumeClaimTemplates ?? []).map(({ metadata }) => metadata?.name ?? "").toSorted();
}

/** The command that hands a claim's volume to its successor: for a renamed set, those of all its replicas. */
export function handOverCommand(
  [oldUser, user]: [KubeObject, KubeObject],
  [old, claim]: [Claim, Claim],
): string {
  const isSetRenamed =
    is("StatefulSet", oldUser) &&
    is("StatefulSet", user) &&
    renameFlags(oldUser, user).length > 0 &&
    !whyTemplatesNotMovable(oldUser, user) &&
    templateNames(oldUser).join() === templateNames(user).join() &&
    templateNames(user).some((name) =>
      claim.metadata.name.startsWith(`${name}-${user.metadata.name}-`),
    );
  if (isSetRenamed) {
    // One command changes one template. A set accepts claims that differ from its others.
    const [changes = []] = templateFlags(oldUser, user);
    return moveCommand([oldUser], [...renameFlags(oldUser, user), ...changes]);
  }
  const flags = [...renameFlags(old, claim), ...storageFlags(old.spec, claim.spec)];
  return flags.length > 0 ? moveCommand([old], flags) : "";
}
