// The variables of a Kustomization's postBuild.
//
// Source: LoadVariables in fluxcd/pkg@e2cfd1a kustomize/kustomize_varsub.go
import { digestOf } from "../../../model/digest.ts";
import { isMap } from "../../../model/json.ts";
import { idFor, type Key, keyOf } from "../../../model/keys.ts";
import { memoised } from "../../../model/memoised.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { Manifest } from "../../../model/source.ts";
import { listed } from "../../../model/text.ts";
import {
  isSubstitutionDisabled,
  substituted,
  type Variables,
  withoutSopsBlock,
} from "../../flux/post-build.ts";
import { isEncrypted } from "../../../model/data-objects.ts";
import { isStorageField } from "../../flux/made-up-values.ts";
import { appName, type Gap, type Revision, type StorageVariables } from "../app.ts";
import { mapAt, mapsAt, scalarsOf, textAt, textsByKey } from "../fields.ts";
import { makersOf } from "../secrets.ts";
import { dataOf } from "./sources.ts";

export interface PostBuild {
  /** Undefined if Flux substitutes nothing. */
  readonly variables?: Variables;
  /** The cluster has no variable but these. */
  readonly isComplete: boolean;
  /** The ciphertext of each variable that is encrypted. */
  readonly encrypted: Variables;
  readonly uses: readonly Manifest[];
  /** The ConfigMaps and Secrets that no app deploys, each with a hash of what makes it. */
  readonly unknown: ReadonlyMap<string, string>;
}

/** A later source wins over an earlier one, and `substitute` over them all. */
export function postBuildOf(resource: Manifest, revision: Revision): PostBuild {
  const postBuild = mapAt(resource.object, "spec.postBuild");
  const { namespace } = resource.object.metadata;
  const refs = mapsAt(postBuild, "substituteFrom");
  const [uses, unknown] = [[] as Manifest[], new Map<string, string>()];
  for (const ref of refs) {
    const [kind = "", name = ""] = ["kind", "name"].map((each) => textAt(ref, each));
    const found = revision.find(kind, namespace, name);
    if (found) uses.push(found);
    else
      unknown.set(
        `${kind} ${idFor(namespace, name)}`,
        digestOf(makersOf(namespace, name, revision)),
      );
  }
  const all = [
    ...new Map([
      ...uses.flatMap((each) => [...dataOf(each)]),
      ...textsByKey(postBuild?.substitute),
    ]),
  ];
  // A value may itself lack a variable of the Kustomization above.
  const mayLackOne = [resource, ...uses].some(({ variables }) => isMap(variables));
  const known = all.filter(
    ([, value]) => !isEncrypted(value) && !(mayLackOne && value.includes("${")),
  );
  const variables = { ...revision.variables, ...Object.fromEntries(known) };
  const isOn =
    all.length + refs.length + Object.keys(variables).length > 0 ||
    postBuild?.substituteStrategy === "Always";
  const encrypted = all.filter(
    ([name, value]) => isEncrypted(value) && !Object.hasOwn(variables, name),
  );
  return {
    variables: postBuild && isOn ? variables : undefined,
    isComplete: unknown.size === 0 && known.length === all.length,
    encrypted: Object.fromEntries(encrypted),
    uses,
    unknown,
  };
}

/** Where a variable is not known, the plan is left to substitute, since it can say what it assumes. */
export function afterPostBuild(manifest: Manifest, { variables, isComplete }: PostBuild): Manifest {
  const object = withoutSopsBlock(manifest.object);
  if (!variables || !JSON.stringify(object).includes("$"))
    return { ...manifest, object, variables: "none" };
  const result = substituted(object, variables);
  return isComplete && result.missing.length === 0
    ? { ...manifest, object: result.object, variables: "none" }
    : { ...manifest, object, variables };
}

export function storageVariables(
  objects: readonly Manifest[],
  { variables, unknown: unknownSources }: PostBuild,
): StorageVariables {
  if (!variables) return { all: [], unknown: [], unknownSources };
  const used = objects
    .filter(
      ({ object }) => JSON.stringify(object).includes("${") && !isSubstitutionDisabled(object),
    )
    .flatMap(({ object }) =>
      [...scalarsOf(object)].flatMap(([path, value]) =>
        typeof value === "string" && value.includes("${") && isStorageField(object, path)
          ? [...value.matchAll(/\$\{(\w+)/g)].map(([, name = ""]) => name)
          : [],
      ),
    );
  const all = [...new Set(used)].sort();
  return { all, unknown: all.filter((name) => !Object.hasOwn(variables, name)), unknownSources };
}

/** A manifest's text stays the same when an encrypted variable changes, so only the ciphertext tells. */
export function encryptedStorage(
  resource: RawObject,
  used: readonly string[],
  { encrypted }: PostBuild,
): Gap[] {
  const names = used.filter((name) => Object.hasOwn(encrypted, name));
  if (names.length === 0) return [];
  return [
    {
      kind: "refused",
      part: `the storage of ${appName(resource)}`,
      reason: `it depends on ${listed(names.map((name) => `\${${name}}`))}, and Stowage decrypts nothing`,
      fix: `add ${names.map((name) => `--var ${name}=VALUE`).join(" ")}`,
      hash: digestOf(names.map((name) => encrypted[name])),
    },
  ];
}

const readables = new WeakMap<Manifest, Manifest>();

/** The manifest with as many of its variables substituted as are known, even in a text that has others. */
export function readable(manifest: Manifest): Manifest {
  const { object, variables } = manifest;
  if (typeof variables !== "object") return manifest;
  return memoised(readables, manifest, () => {
    const first = substituted(object, variables);
    const asWritten = Object.fromEntries(first.missing.map((name) => [name, `\${${name}}`]));
    const last =
      first.missing.length > 0 ? substituted(object, { ...asWritten, ...variables }) : first;
    return { ...manifest, object: last.object };
  });
}

export function keyOfReadable(manifest: Manifest): Key {
  return keyOf(readable(manifest).object);
}
