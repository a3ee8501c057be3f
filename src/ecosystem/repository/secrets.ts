// The Secrets that an operator makes from a resource in the repository, such as a SealedSecret.
import type { RawObject } from "../../model/objects.ts";
import type { Revision } from "./app.ts";
import { mapAt, scalarsOf, withoutTiming } from "./fields.ts";

const secretKind = /Secret$/;

export function isSecretOrItsMaker({ kind }: RawObject): boolean {
  return secretKind.test(kind);
}

/** The specs that may decide what a Secret holds: each is called like the Secret, or names it. */
export function makersOf(
  namespace: string | undefined,
  name: string,
  revision: Revision,
): unknown[] {
  return revision.allOfKind(secretKind).flatMap(({ object }) => {
    const spec = mapAt(object, "spec");
    if (!spec || object.metadata.namespace !== namespace) return [];
    const namesIt = [...scalarsOf(spec)].some(
      ([path, value]) => path.at(-1) === "name" && value === name,
    );
    return namesIt || object.metadata.name === name ? [withoutTiming(spec)] : [];
  });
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
