// The Secrets that an operator makes from a resource in the repository, such as a SealedSecret.
import type { RawObject } from "../../model/objects.ts";
import type { Revision } from "./app.ts";
import { mapAt, scalarsOf, withoutTiming } from "./fields.ts";

const secretKind = /Secret$/;

export function isSecretOrItsMaker({ kind }: RawObject): boolean {
  return secretKind.test(kind);
}

/** The names that the Secret may have: the object's own, and those in its spec. */
export function secretNamesOf({ metadata, spec }: RawObject): Set<string> {
  const given = [...scalarsOf(spec)].filter(([path]) => path.at(-1) === "name");
  return new Set([metadata.name, ...given.map(([, value]) => value)].map(String));
}

/** What may decide a Secret's values: whatever has or gives its name, in its namespace or else in any. */
export function makersOf(
  namespace: string | undefined,
  name: string,
  revision: Revision,
): unknown[] {
  const all = revision.secretsNamed(name).map(({ object }) => object);
  const near = all.filter(({ metadata }) => metadata.namespace === namespace);
  return (near.length > 0 ? near : all).map((object) => [
    withoutTiming(mapAt(object, "spec")),
    object.data,
    object.stringData,
  ]);
}

/** The names, labels and annotations of the Secrets that tell Argo CD of its clusters, which a generator picks by. */
export function clusterSecrets(revision: Revision): unknown[] {
  return revision.allOfKind(secretKind).flatMap(({ object }) => {
    const marks = [...scalarsOf(object)].filter(([path]) =>
      /^(labels|annotations)$/.test(`${path.at(-2)}`),
    );
    const isCluster = marks.some(
      ([path, value]) => path.at(-1) === "argocd.argoproj.io/secret-type" && value === "cluster",
    );
    return isCluster ? [[object.metadata.name, marks]] : [];
  });
}
