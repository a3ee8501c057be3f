// What `kubectl apply` and the API server do with one manifest: merge, admit, write.
import { withMetadata } from "../model/metadata.ts";
import type { KubeObject, RawObject } from "../model/objects.ts";
import type { Release } from "../model/release/release.ts";
import { type Admission, admit } from "../rules/admission/admit.ts";
import { mergeApply } from "../rules/admission/merge.ts";
import { type MemoryStore, storedAs } from "./store/memory.ts";

interface ApplyOptions {
  /** The object that the manifest updates. Without one, the manifest is admitted as a new object. */
  readonly stored?: KubeObject;
  /**
   * The manifest that was applied before: fields that only it has are removed. The default is the
   * stored object's last-applied annotation. With `"replace"`, nothing is merged.
   */
  readonly previous?: RawObject | "replace";
  /** What admission compares the result with. The default is `stored`. */
  readonly old?: KubeObject;
}

/** The server's answer. Nothing is stored until `write` is called, so it also serves as a dry run. */
export type PreparedApply =
  | Extract<Admission, { kind: "refused" }>
  | (Extract<Admission, { kind: "accepted" }> & { write(): Promise<KubeObject> | KubeObject });

export function prepareApply(
  manifest: RawObject,
  { store, release }: { readonly store: MemoryStore; readonly release: Release },
  { stored, previous, old = stored }: ApplyOptions = {},
): PreparedApply {
  const merged =
    stored && previous !== "replace" ? mergeApply(stored, manifest, previous) : manifest;
  const admission = admit(merged, old, { view: store, release });
  if (admission.kind === "refused") return admission;
  return { write: () => write(store, admission.object), ...admission };
}

function write(store: MemoryStore, object: KubeObject): Promise<KubeObject> | KubeObject {
  const current = storedAs(store, object);
  if (!current) return store.insert(object);
  const { uid, creationTimestamp, resourceVersion } = current.metadata;
  return store.update(withMetadata(object, { uid, creationTimestamp, resourceVersion }));
}
