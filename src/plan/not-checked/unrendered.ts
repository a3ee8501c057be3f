// HelmReleases, Applications and the like, whose manifests the input does not hold.
import { isDeepStrictEqual } from "node:util";
import { fieldList } from "../../ecosystem/resource-fields.ts";
import {
  changedRendering,
  inputsOf,
  renderingFields,
  revisionFields,
} from "../../ecosystem/unrendered.ts";
import { describeKey, type Key, keyOf, withoutGroup } from "../../model/keys.ts";
import type { RawObject } from "../../model/objects.ts";
import type { SimulatedCluster } from "../cluster.ts";
import type { PlanObjects } from "../input/inputs.ts";
import { earlierVersion } from "./earlier-version.ts";

const RISK = "What it deploys may add, rename or drop claims, or mount them elsewhere.";
const FIX =
  "render both versions (helm template, kubectl kustomize), and compare them: stowage plan NEW --previous OLD";

/** What a ConfigMap, a Secret or a source gives to whatever is rendered from it. */
function contentOf(object: RawObject | undefined): unknown {
  const revision = object && revisionFields(object);
  if (revision) return new Map([...revision].map(([path, { value }]) => [path, value]));
  return object && [object.data, object.stringData, object.binaryData];
}

/** Deleting one is followed by the cascade. */
export function noteUnrendered({ assumptions }: SimulatedCluster, objects: PlanObjects): void {
  const { apply, byKey, rendered } = objects;
  const others = apply.filter((each) => renderingFields(each) ?? revisionFields(each));
  if (others.length === 0) return;
  const hasChanged = (key: Key): boolean => {
    const [last, next] = [earlierVersion(key, objects), byKey.apply.get(key)];
    return (
      (next ? last !== undefined : byKey.previous.has(key)) &&
      !isDeepStrictEqual(contentOf(last), contentOf(next))
    );
  };
  const used = new Set(others.flatMap((each) => inputsOf(each).map(({ key }) => key)));

  for (const manifest of others) {
    const [key, name] = [keyOf(manifest), `${manifest.kind} ${manifest.metadata.name}`];
    if (rendered.has(key)) continue;
    const note = (what: string, cause: string, field?: string): void =>
      assumptions.notChecked(key, `${name} ${what}, and what it deploys was not rendered`, {
        field,
        cause: `${cause}. ${RISK}`,
        fix: FIX,
      });
    const before = earlierVersion(key, objects);
    if (!renderingFields(manifest)) {
      // What deploys from a source speaks for it.
      if (!used.has(key) && hasChanged(key)) note("changes", "It points to another revision");
      continue;
    }
    const fields = before ? changedRendering(before, manifest) : [];
    const input = inputsOf(manifest).find((each) => hasChanged(each.key));
    if (!before) note("is applied", "The input shows no earlier version to compare it with");
    else if (fields.length > 0)
      note("changes", `The change touches ${fieldList(fields)}`, fields[0]);
    else if (input)
      note(
        "changes",
        `It reads ${describeKey(withoutGroup(input.key))}, which changes`,
        input.field,
      );
    else assumptions.add("skipped", `what ${name} deploys is unchanged, and was not rendered`, key);
  }
}
