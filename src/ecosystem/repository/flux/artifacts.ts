// Where the files of an artifact come from that an ArtifactGenerator copies together.
import type { Fields } from "../../../model/json.ts";
import type { Manifest } from "../../../model/source.ts";
import { mapsAt, textAt } from "../fields.ts";
import { fixedPart, isWithin, joined, relativeTo } from "../paths.ts";

interface FolderCopy {
  /** Of the source. Undefined unless it copies a whole folder as it is. */
  readonly alias: string | undefined;
  readonly from: string;
  readonly to: string;
}

function folderCopyOf(copy: Fields): FolderCopy {
  const [, alias, from = ""] = /^@([^/]+)\/(.*\*\*)$/.exec(textAt(copy, "from") ?? "") ?? [];
  return {
    alias: copy.exclude || copy.strategy ? undefined : alias,
    from: fixedPart(from),
    to: joined((textAt(copy, "to") ?? "").replace(/^@artifact/, "")),
  };
}

/** The folder of the source that stands for the artifact's root. */
function rootOf({ from, to }: FolderCopy): string | undefined {
  if (to === ".") return from;
  return `/${from}`.endsWith(`/${to}`) ? joined(from.slice(0, -to.length)) : undefined;
}

function keepsLayout(one: FolderCopy, other: FolderCopy): boolean {
  return (
    one === other || (one.alias === other.alias && !!rootOf(one) && rootOf(one) === rootOf(other))
  );
}

export interface ArtifactOrigin {
  readonly generator: Manifest;
  /** The source that the generator copies from, and the path in it. */
  readonly ref: Fields | undefined;
  readonly path: string;
}

/** Undefined unless the artifact is a plain copy of folders that keeps their layout. */
export function originOf(
  name: string | undefined,
  path: string,
  generators: readonly Manifest[],
): ArtifactOrigin | undefined {
  for (const generator of generators) {
    const artifact = mapsAt(generator.object, "spec.artifacts").find((each) => each.name === name);
    const copies = mapsAt(artifact, "copy").map(folderCopyOf);
    const copy = copies.find(({ to }) => isWithin(path, to));
    if (!copy) continue;
    const ref = mapsAt(generator.object, "spec.sources").find(({ alias }) => alias === copy.alias);
    const isPlain = copy.alias && copies.every((each) => keepsLayout(copy, each));
    if (!isPlain || ref?.kind === "ExternalArtifact") return undefined;
    return { generator, ref, path: joined(copy.from, relativeTo(copy.to, path)) };
  }
  return undefined;
}

/** Each file or folder that an artifact is copied from. */
export function originsOf(
  name: string | undefined,
  generators: readonly Manifest[],
): ArtifactOrigin[] {
  return generators.flatMap((generator) => {
    const artifact = mapsAt(generator.object, "spec.artifacts").find((each) => each.name === name);
    return mapsAt(artifact, "copy").map((copy) => {
      const [, alias, from = ""] = /^@([^/]+)\/(.*)/.exec(textAt(copy, "from") ?? "") ?? [];
      const ref = mapsAt(generator.object, "spec.sources").find((each) => each.alias === alias);
      return { generator, ref, path: fixedPart(from) };
    });
  });
}
