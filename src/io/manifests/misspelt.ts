import leven, { closestMatch } from "leven";
import { InputError } from "../../model/errors.ts";
import {
  apiVersionOf,
  groupOf,
  isModelledName,
  kindInfo,
  kindOf,
  modelledKinds,
} from "../../model/kinds.ts";
import type { LocatedManifest } from "../../model/source.ts";

const MAX_DISTANCE = 2;
const LETTERS_PER_TYPO = 6;

/** Each modelled kind by the spellings that kubectl takes on its command line, but not in a file. */
const kindsBySpelling = new Map(
  modelledKinds.flatMap((kind) =>
    [kind.toLowerCase(), kindInfo[kind].short ?? kind.toLowerCase()].map(
      (word) => [word, kind] as const,
    ),
  ),
);

/**
 * Throws for a typo such as `PersistantVolumeClaim` or `storage.k8.io/v1`. No cluster would take the
 * object, but it would pass here as a kind that is not modelled.
 */
export function refuseMisspelt({ object, source }: LocatedManifest): void {
  if (kindOf(object) !== "Other") return;
  const { apiVersion, kind } = object;
  const group = groupOf(apiVersion).toLowerCase();
  if (isModelledName(kind)) {
    if (leven(group, kindInfo[kind].group, { maxDistance: MAX_DISTANCE + 1 }) > MAX_DISTANCE)
      return;
    throw new InputError(
      source.locate("apiVersion"),
      "there is no such API group",
      `did you mean ${apiVersionOf(kind)}?`,
    );
  }
  if (!modelledKinds.some((each) => kindInfo[each].group === group)) return;
  const maxDistance = Math.min(MAX_DISTANCE, Math.floor(kind.length / LETTERS_PER_TYPO));
  const spelling = closestMatch(kind.normalize("NFKC").toLowerCase(), [...kindsBySpelling.keys()], {
    maxDistance,
  });
  const meant = kindsBySpelling.get(spelling ?? "");
  if (meant && kindInfo[meant].group === group) {
    throw new InputError(source.locate("kind"), "there is no such kind", `did you mean ${meant}?`);
  }
}
