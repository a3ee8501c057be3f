// The Secrets that an operator makes from a resource in the repository, such as a SealedSecret.
import type { RawObject } from "../../model/objects.ts";
import type { Revision } from "./app.ts";
import { mapAt, scalarsOf, withoutTiming } from "./fields.ts";

const secretKind = /Secret$/;

export function isSecretOrItsMaker({ kind }: RawObject): boolean {
  return secretKind.test(kind);
}

/** What may decide a Secret's values: whatever has or gives its name, in its namespace or else in any. */
export function makersOf(
  namespace: string | undefined,
  name: string,
  revision: Revision,
): unknown[] {
  const givesName = (object: RawObject): boolean =>
    [...scalarsOf(object.spec)].some(([path, value]) => path.at(-1) === "name" && value === name);
  const all = revision
    .allOfKind(secretKind)
    .map(({ object }) => object)
    .filter((object) => object.metadata.name === name || givesName(object));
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
