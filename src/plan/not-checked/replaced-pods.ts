// A workload makes way for a resource with a pod template, such as an Argo Rollout, or the reverse.
import { fieldsAt } from "../../ecosystem/resource-fields.ts";
import { mayManageStorage } from "../../ecosystem/unknown-kinds.ts";
import { imageName } from "../../findings/data-abandoned/containers.ts";
import { valueAt } from "../../model/json.ts";
import { describe, type Id, idOf, keyOf, siblingId } from "../../model/keys.ts";
import { isWorkload } from "../../model/kinds.ts";
import type { RawObject } from "../../model/objects.ts";
import { isMissing } from "../../model/view.ts";
import { joinPath } from "../../rules/workloads/container-paths.ts";
import type { ChangeRecord } from "../change-record.ts";
import type { PlanObjects } from "../input/inputs.ts";
import { earlierVersion } from "./earlier-version.ts";

function textAt(value: unknown, ...path: string[]): string {
  const found = valueAt(value, path);
  return typeof found === "string" ? found : "";
}

function imagesOf(object: RawObject): string[] {
  return fieldsAt(object, /\.containers\[0\]$/).map(({ value }) =>
    imageName({ name: "", image: textAt(value, "image") }),
  );
}

/** Where the first container of each pod template mounts a claim, in words, with the claim's id. */
function claimMountsOf(object: RawObject): Map<string, Id> {
  const volumes = fieldsAt(object, /\.volumes\[\d+\]$/).map(({ value }) => value);
  const mounts = fieldsAt(object, /\.containers\[0\]\.volumeMounts\[\d+\]$/).flatMap(
    ({ value }) => {
      const volume = volumes.find((each) => textAt(each, "name") === textAt(value, "name"));
      const claim = textAt(volume, "persistentVolumeClaim", "claimName");
      const folder = joinPath(textAt(value, "subPath") || textAt(value, "subPathExpr")).slice(1);
      const text = `${folder && `the folder ${folder} of `}claim ${claim} at ${joinPath(textAt(value, "mountPath"))}`;
      return claim ? [[text, siblingId(object, claim)] as const] : [];
    },
  );
  return new Map(mounts);
}

export function noteReplacedPods(
  { cluster, remover, leftBehind }: ChangeRecord,
  objects: PlanObjects,
): void {
  const { store, beforeChange, assumptions } = cluster;
  const added = objects.apply.filter((each) => !objects.byKey.previous.has(keyOf(each)));
  const unknown = added.filter(mayManageStorage);
  const reported = new Set(leftBehind.abandoned.map(idOf));
  for (const { key } of beforeChange.entries) {
    const old = remover.removalOf(key) && earlierVersion(key, objects);
    const candidates = old && (isWorkload(old) ? unknown : mayManageStorage(old) && added);
    const mounts = candidates && candidates.length > 0 && claimMountsOf(old);
    if (!mounts || mounts.size === 0) continue;
    const images = imagesOf(old);
    const successors = candidates.filter(
      (each) =>
        each.metadata.namespace === old.metadata.namespace &&
        imagesOf(each).some((image) => images.includes(image)),
    );
    const kept = new Set(successors.flatMap((each) => [...claimMountsOf(each).keys()]));
    const [lost] =
      [...mounts].find(
        ([text, id]) =>
          !kept.has(text) && !reported.has(id) && !isMissing(store, "PersistentVolumeClaim", id),
      ) ?? [];
    const [successor] = successors;
    if (!successor || !lost) continue;
    const message = `${describe(successor)} may take the place of ${describe(old)}, with other mounts`;
    assumptions.notChecked(keyOf(successor), message, {
      cause: `It runs the same image, but does not mount ${lost}, as the ${old.kind} did. The pods of a ${(isWorkload(old) ? successor : old).kind} are not modelled.`,
      fix: "mount the claim as it was, or first copy its data.",
    });
  }
}
