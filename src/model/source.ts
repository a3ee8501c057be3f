import type { ModelledKind } from "./kinds.ts";
import { withMetadata } from "./metadata.ts";
import type { RawObject } from "./objects.ts";

export interface Location {
  readonly file: string;
  /** Counted from 1. */
  readonly line: number;
}

/** Where an object was written. */
export interface Source {
  /**
   * The line of a field such as `spec.volumes[1].name` or `metadata.annotations[a.b/c]`; of its
   * nearest written ancestor if it is absent; of the object itself if no field is given.
   * Lines are found on demand.
   */
  locate(field?: string): Location;
}

/** The keys and positions in a field as `Source.locate` takes it. */
export function stepsOf(field: string): string[] {
  return Array.from(field.matchAll(/\[([^\]]*)\]|[^.[\]]+/g), ([name, inner]) => inner ?? name);
}

/** One object of the input. */
export interface Manifest {
  readonly object: RawObject;
  readonly source?: Source;
  /** Where a repository shows it: the variables that Flux substitutes in it, or that it substitutes none. */
  readonly variables?: Readonly<Record<string, string>> | "none";
  /** A kustomization builds it, so Helm is not what applies it. */
  readonly isKustomized?: boolean;
}

/** Whether it came from a cluster. Where a plan is given no state, such objects are its state. */
export function isStored({ object }: Manifest): boolean {
  return Boolean(object.metadata.uid);
}

/** An object that was exported from a cluster, as a manifest to apply. */
export function withoutUid(manifest: Manifest): Manifest {
  if (!isStored(manifest)) return manifest;
  return { ...manifest, object: withMetadata(manifest.object, { uid: undefined }) };
}

/** One that was read from text. */
export interface LocatedManifest extends Manifest {
  readonly source: Source;
}

/** A file or folder among the input from which no object, or not every one, was read. */
export interface UnreadFile {
  readonly file: string;
  /** Follows its name in a sentence: `is a template`. */
  readonly why: string;
  /** Undefined if it may hold anything. */
  readonly text?: string;
  /** Of an archive or a manifest whose text is not seen. Empty if its bytes are not either. */
  readonly digest?: string;
  /** What stopped the reader. */
  readonly error?: Error & { readonly line?: number };
  /** In the state: the kinds that may therefore lack some objects. */
  readonly kinds?: readonly ModelledKind[];
  readonly isPartlyRead?: boolean;
  /** Its objects were read, though a deployer passes over the file. */
  readonly isRead?: boolean;
}
