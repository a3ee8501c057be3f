/**
 * Where the files and charts of Flux's sources are.
 *
 * Source: the API types in fluxcd/source-controller and fluxcd/source-watcher, as
 * fluxcd/kustomize-controller@186fb3b and fluxcd/helm-controller@0f61a86 read them
 */
import type { Fields } from "../../../model/json.ts";
import { idFor, keyOf } from "../../../model/keys.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { Attempt, RemoteRef, RemoteSource, RenderFailure } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { valuesIn } from "../../../model/data-objects.ts";
import { type Branch, failed, failedRecipe, type Recipe, type Revision } from "../app.ts";
import { mapAt, mapsAt, textAt, textsByKey, withoutTiming } from "../fields.ts";
import { originOf, originsOf } from "./artifacts.ts";

/** The name that `flux bootstrap` and the Flux Operator give the repository that they sync. */
export const BOOTSTRAP = "flux-system";

const GENERATOR = /^ArtifactGenerator$/;

export interface SourcePath {
  readonly path: string;
  /** Undefined for this repository. */
  readonly remote?: RemoteSource;
  /** The last is the source that has the files. */
  readonly uses: readonly Manifest[];
}

export function refOf(source: RawObject): RemoteRef {
  const field = (name: string): string | undefined => textAt(source, `spec.ref.${name}`);
  const exact = field("commit") ?? field("digest") ?? field("name");
  const semver = field("semver");
  return !exact && semver ? { semver } : { name: exact ?? field("tag") ?? field("branch") };
}

/** A pull request changes a branch, but no tag or commit. */
function isPinned(source: RawObject): boolean {
  return (
    ["commit", "semver", "tag"].some((name) => textAt(source, `spec.ref.${name}`)) ||
    textAt(source, "spec.ref.name")?.startsWith("refs/tags/") === true
  );
}

/** What a `sourceRef` or a `chartRef` names. The namespace is by default that of the object that has it. */
export function targetOfRef(
  ref: Fields | undefined,
  user: RawObject,
): { readonly kind?: string; readonly namespace?: string; readonly name?: string } {
  return {
    kind: textAt(ref, "kind"),
    namespace: textAt(ref, "namespace") ?? user.metadata.namespace,
    name: textAt(ref, "name"),
  };
}

export function sourceOf(
  ref: Fields | undefined,
  user: RawObject,
  revision: Revision,
): Attempt<Manifest> {
  const { kind, namespace, name } = targetOfRef(ref, user);
  if (!kind || !name) return failed("invalid", "it names no source");
  const value = revision.find(kind, namespace, name);
  if (value) return { value };
  return failed("out-of-reach", `its ${kind} ${idFor(namespace, name)} is not in the repository`);
}

const selectingFields =
  "url ref ignore sparseCheckout include layerSelector endpoint bucketName prefix";

/** The settings that decide which files a source has, for one that is not read from the checkout. */
export function selectionOf(ref: Fields | undefined, user: RawObject, revision: Revision): unknown {
  const ofSource = (each: Fields | undefined, holder: RawObject): unknown => {
    const spec = mapAt(sourceOf(each, holder, revision).value?.object, "spec");
    return selectingFields.split(" ").map((field) => spec?.[field]);
  };
  if (ref?.kind !== "ExternalArtifact") return ofSource(ref, user);
  return revision.allOfKind(GENERATOR).flatMap(({ object }) => {
    const artifact = mapsAt(object, "spec.artifacts").find(({ name }) => name === ref.name);
    return artifact
      ? [artifact, ...mapsAt(object, "spec.sources").map((each) => [each, ofSource(each, object)])]
      : [];
  });
}

/** For an app whose source cannot be read. It changes with its settings, its source's, the values or variables that it is `given`, and the files that an artifact is copied from. */
export function unreadSourceRecipe(
  failure: RenderFailure,
  ref: Fields | undefined,
  user: RawObject,
  given: unknown,
  revision: Revision,
): Recipe {
  const generators = ref?.kind === "ExternalArtifact" ? revision.allOfKind(GENERATOR) : [];
  const { tree } = revision;
  const paths = originsOf(textAt(ref, "name"), generators).flatMap((origin) => {
    const { value } = sourcePath(origin.ref, origin.path, origin.generator.object, revision);
    return value && !value.remote ? value.path : [];
  });
  const inputs = [
    withoutTiming(mapAt(user, "spec")),
    given,
    selectionOf(ref, user, revision),
    paths.map((path) => tree.hash(path)),
  ];
  return failedRecipe(failure, inputs, paths);
}

/** An artifact that an ArtifactGenerator copies together is read from where it is copied. */
function artifactPath(name: string, path: string, revision: Revision): Attempt<SourcePath> {
  const origin = originOf(name, path, revision.allOfKind(GENERATOR));
  if (!origin)
    return failed("refused", `its ExternalArtifact ${name} is not a plain copy of folders`);
  const { value, failure } = sourcePath(origin.ref, origin.path, origin.generator.object, revision);
  return failure ? { failure } : { value: { ...value, uses: [origin.generator, ...value.uses] } };
}

export function sourcePath(
  ref: Fields | undefined,
  path: string,
  user: RawObject,
  revision: Revision,
): Attempt<SourcePath> {
  if (ref?.kind === "ExternalArtifact")
    return artifactPath(textAt(ref, "name") ?? "", path, revision);
  const { value: source, failure } = sourceOf(ref, user, revision);
  if (failure) {
    // What bootstraps a cluster often makes the source, outside the repository.
    const isHere = ref?.name === BOOTSTRAP || (path !== "." && revision.tree.kindOf(path));
    return isHere ? { value: { path, uses: [] } } : { failure };
  }
  const { object } = source;
  const url = textAt(object, "spec.url") ?? "";
  const local = { path, uses: [source] };
  const isGit = object.kind === "GitRepository";
  const isBootstrap = object.metadata.name === BOOTSTRAP && revision.tree.kindOf(path);
  if (isBootstrap || (isGit && !isPinned(object) && revision.ownUrls.includes(url, path)))
    return { value: local };
  if (!isGit && object.kind !== "OCIRepository")
    return failed("out-of-reach", `its source is a ${object.kind}, which Stowage does not read`);
  return { value: { ...local, remote: { kind: isGit ? "git" : "oci", url, ref: refOf(object) } } };
}

/** The branches that the Git sources among these follow. */
export function branchesOf(uses: readonly Manifest[]): Branch[] {
  const sources = uses.map(({ object }) => object).filter((each) => each.kind === "GitRepository");
  return sources.map((each) => ({
    object: keyOf(each),
    url: textAt(each, "spec.url") ?? "",
    name: refOf(each).semver ?? refOf(each).name ?? "",
  }));
}

/** The entries of a ConfigMap or a Secret. An encrypted one is left as it is. */
export function dataOf({ object }: Manifest): Map<string, string> {
  return new Map(textsByKey(valuesIn(object)));
}
