// The `stowage move` commands that fixes suggest.
import { is } from "../model/kinds.ts";
import { ASSUMED_DEFAULT } from "../model/names.ts";
import type { ClaimSpec, KubeObject, StatefulSet } from "../model/objects.ts";
import { bytesOf } from "../model/quantity.ts";
import { sizeIn } from "../model/storage.ts";
import { shellWord } from "../model/text.ts";
import type { ClaimTemplate } from "../rules/workloads/stateful-set.ts";

/** `--stop-workloads` stops nothing if the volumes can grow in place. */
export function moveCommand(targets: readonly KubeObject[], flags: readonly string[]): string {
  const words = targets.map((target) => {
    const { namespace = "default", name } = target.metadata;
    return `${is("StatefulSet", target) ? "sts" : "pvc"}/${namespace}/${name}`;
  });
  return `stowage move apply ${[...words, ...flags].map(shellWord).join(" ")} --stop-workloads`;
}

/** Of the size, class and access modes, those that `wanted` sets to something new. */
export function storageChanges(
  old: ClaimSpec = {},
  wanted: ClaimSpec = {},
): { size?: string } & Pick<ClaimSpec, "storageClassName" | "accessModes"> {
  const { storageClassName = ASSUMED_DEFAULT, accessModes = [] } = wanted;
  const size = String(sizeIn(wanted));
  const modes = accessModes.toSorted().join();
  return {
    ...(bytesOf(size) > 0n && bytesOf(size) !== bytesOf(sizeIn(old)) && { size }),
    ...(![ASSUMED_DEFAULT, old.storageClassName].includes(storageClassName) && {
      storageClassName,
    }),
    ...(modes && modes !== old.accessModes?.toSorted().join() && { accessModes }),
  };
}

/** The flags that give a claim or a template the size, class and access modes of `wanted`. */
export function storageFlags(old?: ClaimSpec, wanted?: ClaimSpec): string[] {
  const { size, storageClassName, accessModes } = storageChanges(old, wanted);
  return [
    ...(size ? ["--size", size] : []),
    ...(storageClassName === undefined ? [] : ["--class", storageClassName]),
    ...(accessModes ? ["--access-mode", accessModes.join()] : []),
  ];
}

/** Why no command can put the data on the volume that `wanted` asks for. */
export function whyNotMovable(old: ClaimSpec = {}, wanted: ClaimSpec = {}): string | undefined {
  const isBlock = old.volumeMode === "Block";
  if (isBlock !== (wanted.volumeMode === "Block"))
    return "`stowage move` cannot copy between a file system and a block device.";
  const { size } = storageChanges(old, wanted);
  return isBlock && size && bytesOf(size) < bytesOf(sizeIn(old))
    ? "`stowage move` cannot copy a block device to a smaller one."
    : undefined;
}

/** The same, for the first claim template that has a reason. */
export function whyTemplatesNotMovable(old: StatefulSet, wanted: StatefulSet): string | undefined {
  return old.spec.volumeClaimTemplates
    ?.map((each) => whyNotMovable(each.spec, (sameTemplateIn(wanted, each) ?? each).spec))
    .find(Boolean);
}

/** The flag that gives an object the name of another. None if they have the same. */
export function renameFlags(
  { metadata: old }: KubeObject,
  { metadata: wanted }: KubeObject,
): string[] {
  if (old.namespace !== wanted.namespace) return ["--to", `${wanted.namespace}/${wanted.name}`];
  return old.name === wanted.name ? [] : ["--to", wanted.name];
}

/** For each claim template whose storage changes, the flags that change it. */
export function templateFlags(old: StatefulSet, wanted: StatefulSet): string[][] {
  const templates = old.spec.volumeClaimTemplates ?? [];
  return templates.flatMap((template) => {
    const flags = storageFlags(template.spec, sameTemplateIn(wanted, template)?.spec);
    const pick = templates.length > 1 ? ["--template", template.metadata?.name ?? ""] : [];
    return flags.length > 0 ? [[...pick, ...flags]] : [];
  });
}

export function sameTemplateIn(
  { spec }: StatefulSet,
  template: ClaimTemplate,
): ClaimTemplate | undefined {
  return spec.volumeClaimTemplates?.find(
    ({ metadata }) => metadata?.name === template.metadata?.name,
  );
}
