import { apiVersionOf, kindInfo, type ModelledKind } from "../kinds.ts";
import { isInMinorRange, type Release } from "./release.ts";
import { parseMinor } from "./version.ts";

export type ApiAvailability =
  | { readonly isServed: true; readonly warning?: string }
  | {
      readonly isServed: false;
      /** The newest version that the release does serve, if there is one. */
      readonly instead?: string;
      /** The gate with which it would serve this one. */
      readonly gate?: string;
    };

/** Whether a release serves a kind under an apiVersion. */
export function apiAvailability(
  kind: ModelledKind,
  apiVersion: string,
  release: Release,
): ApiAvailability {
  const minor = parseMinor(release.version);
  const versions = kindInfo[kind].versions ?? [{ version: "v1" }];
  const present = versions.filter((each) => isInMinorRange(minor, each));
  const served = present.filter(({ gate }) => !gate || release.enabled(gate));
  const instead = served[0] && apiVersionOf(kind, served[0].version);
  const found = present.find((each) => apiVersionOf(kind, each.version) === apiVersion);
  if (!found || !served.includes(found)) return { isServed: false, instead, gate: found?.gate };
  if (found.deprecated === undefined || minor < found.deprecated) return { isServed: true };
  const life = `deprecated in v1.${found.deprecated}+, unavailable in v1.${found.until}+`;
  return { isServed: true, warning: `${apiVersion} ${kind} is ${life}; use ${instead} ${kind}` };
}
