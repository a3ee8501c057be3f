// An Application's sources, and which of them are the checkout.
import { type Fields, isMap } from "../../../model/json.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { FileTree, RemoteSource } from "../../../model/renderer.ts";
import type { Revision } from "../app.ts";
import { mapAt, mapsAt, textAt } from "../fields.ts";

export const ARGO_NAMESPACE = "argocd";

/** `sources` hides `source`. */
export function sourcesOf(spec: Fields | undefined): Fields[] {
  const several = mapsAt(spec, "sources");
  return several.length > 0
    ? several
    : [mapAt(spec, "sourceHydrator.drySource") ?? spec?.source].filter(isMap);
}

/** A commit or a version. Any other name is taken for the branch that the change is to. */
const pinned = /^([\da-f]{7,40}|v\d+|refs\/tags\/.*|[v=<>~^ ]*\d+\.[\d*x].*)$/;

export function isVersionRange(revision = ""): boolean {
  return /[*<>~^]|^[v= ]*\d.*\.x$/.test(revision);
}

/** Undefined for the checkout. */
export function remoteOf(
  url: string,
  name: string | undefined,
  path: string,
  { ownUrls }: Revision,
): RemoteSource | undefined {
  if (!pinned.test(name ?? "") && ownUrls.includes(url, path)) return undefined;
  const ref = isVersionRange(name)
    ? { semver: name }
    : { name: name === "HEAD" ? undefined : name };
  return { kind: url.startsWith("oci://") ? "oci" : "git", url, ref };
}

export function remoteOfSource(
  source: Fields,
  path: string,
  revision: Revision,
): RemoteSource | undefined {
  return remoteOf(
    textAt(source, "repoURL") ?? "",
    textAt(source, "targetRevision"),
    path,
    revision,
  );
}

/** One of an Application's sources, and where its files are. */
export interface AppSource {
  readonly resource: RawObject;
  readonly source: Fields;
  readonly tree: FileTree;
  readonly path: string;
}
