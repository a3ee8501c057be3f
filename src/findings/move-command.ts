// The `stowage move` commands that fixes suggest.
import { is } from "../model/kinds.ts";
import { ASSUMED_DEFAULT } from "../model/names.ts";
import type { ClaimSpec, KubeObject, StatefulSet } from "../model/objects.ts";
import { bytesOf } from "../model/quantity.ts";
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

/** The flags that give a claim or a template the size, class and access modes of `wanted`. */
export function storageFlags(old: ClaimSpec = {}, wanted: ClaimSpec = {}): string[] {
  const [oldSize, size] = [old, wanted].map(({ resources }) =>
    String(resources?.requests?.storage ?? "0"),
  );
  const [oldModes, modes] = [old, wanted].map(({ accessModes }) => accessModes?.toSorted().join());
  const name = wanted.storageClassName ?? ASSUMED_DEFAULT;
  const sizeBytes = bytesOf(size ?? "0");
  return [
    ...(size && sizeBytes > 0n && sizeBytes !== bytesOf(oldSize ?? "0") ? ["--size", size] : []),
    ...(name !== ASSUMED_DEFAULT && name !== old.storageClassName ? ["--class", name] : []),
    ...(modes && modes !== oldModes ? ["--access-mode", wanted.accessModes?.join() ?? ""] : []),
  ];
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
