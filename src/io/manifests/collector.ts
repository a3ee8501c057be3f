import { extname } from "node:path";
import { isMap } from "../../model/json.ts";
import { type DumpHeader, dumpHeaderOf } from "../../model/dump.ts";
import { InputError } from "../../model/errors.ts";
import { isModelledName } from "../../model/kinds.ts";
import type { LocatedManifest, Manifest, UnreadFile } from "../../model/source.ts";
import { type Document, documentsOf } from "./documents.ts";
import { checkIdentity, withGeneratedName } from "./identity.ts";
import { kustomizationError } from "./folders.ts";
import type { TextSource, TextFile } from "./locate.ts";
import { refuseMisspelt } from "./misspelt.ts";
import { helmAction, refuseTemplate } from "./templates.ts";

type List = Readonly<Record<string, unknown>> & { readonly kind: string };

export interface ManifestInput {
  /** In the order written, with Lists flattened. */
  readonly manifests: Manifest[];
  /** How many were not empty. A List is one, even with no items. */
  readonly documents: number;
  readonly dumps: DumpHeader[];
  /** Files in folders that were skipped because they hold no Kubernetes object. */
  readonly skipped: string[];
  /** Those, and whatever else gave no object though it may have been meant to. */
  readonly unread: UnreadFile[];
}

const isObject = (value: unknown): boolean => isMap(value) && Boolean(value.kind && value.metadata);

/** kubectl applies the items of any kind. A custom resource may be called AllowList, but then it has a name. */
function isList(value: unknown): value is List {
  if (!isMap(value) || typeof value.kind !== "string") return false;
  if (Array.isArray(value.items) && value.items.some(isObject)) return true;
  if (!value.kind.endsWith("List")) return false;
  const { name, generateName } = isMap(value.metadata) ? value.metadata : ({} as List);
  return (
    value.kind === "List" ||
    isModelledName(value.kind.slice(0, -"List".length)) ||
    !(name || generateName)
  );
}

/** The API server leaves the type out of the items of a list such as PodList. */
function typedAs({ apiVersion, kind }: List, item: unknown): unknown {
  if (!isMap(item) || item.kind || !/.List$/.test(kind)) return item;
  return {
    ...item,
    apiVersion: item.apiVersion || apiVersion,
    kind: kind.slice(0, -"List".length),
  };
}

/** Throws for a List that does not have all its objects under `items`. */
function refuseIncomplete(list: List, place: TextSource): void {
  if (isMap(list.metadata) && list.metadata.continue) {
    throw new InputError(
      place.locate("metadata.continue"),
      "the List is cut short: it is one page of several",
      "use kubectl get, which reads every page",
    );
  }
  const misplaced = Object.keys(list).find(
    (key) => key !== "items" && (Array.isArray(list[key]) || isObject(list[key])),
  );
  if (misplaced && !list.items)
    throw new InputError(place.locate(misplaced), 'the objects of a List must be under "items"');
}

/** An item that lacks its dash replaces the one above. What has a uid was written by a program. */
function refuseJoinedItem(item: unknown, place: TextSource): void {
  const at =
    isMap(item) && isMap(item.metadata) && !item.metadata.uid && place.repeated("metadata");
  if (!at) return;
  const cause = 'this item has "metadata" twice, so the first object in it would be lost';
  throw new InputError(at, cause, 'is a "- " missing before the second object?');
}

/** Whether a document is an object, however broken, rather than some tool's settings. */
function isMeantAsObject({ value }: Document): boolean {
  if (!isMap(value)) return false;
  const { apiVersion, kind, metadata } = value;
  if (metadata !== undefined) return Boolean(apiVersion || kind);
  if (isList(value)) return Boolean(apiVersion || value.items);
  return Boolean(apiVersion) && typeof kind === "string" && isModelledName(kind);
}

/** Collects the objects of one file after another. */
export class ManifestCollector {
  readonly input = {
    manifests: [] as LocatedManifest[],
    documents: 0,
    dumps: [] as DumpHeader[],
    skipped: [] as string[],
    unread: [] as UnreadFile[],
  };
  readonly #generatedNames = new Set<string>();
  readonly #isRendered: boolean;

  /** `isRendered`: a chart made the text, so a template action left in it reaches the cluster as it is. */
  constructor({ isRendered = false } = {}) {
    this.#isRendered = isRendered;
  }

  /** Adds a file that the user named: all of it must be objects. Gives its documents. */
  add(file: TextFile, documents = documentsOf(file)): Document[] {
    this.input.documents += documents.length;
    if (documents.length === 0 && !file.text.trim())
      this.input.unread.push({ file: file.name, why: "is empty", text: "" });
    const first = this.input.manifests.length;
    for (const { value, place } of documents) this.#addValue(value, place, file);
    // What has a uid came from a cluster, so a dump's text is never searched.
    const written = this.input.manifests.slice(first).filter(({ object }) => !object.metadata.uid);
    if (written.length > 0 && !this.#isRendered && helmAction.test(file.text))
      written.forEach(refuseTemplate);
    written.forEach(refuseMisspelt);
    return documents;
  }

  /** Adds a file found in a folder, unless it is something else, such as a chart's values. */
  addIfManifest(file: TextFile): Document[] {
    // Other tools' files need not even parse: tsconfig.json has comments.
    const mayBeManifest =
      /\b(?:apiVersion|kind)\b|^Error from server/.test(file.text) ||
      !/^\s*[^\s#-]/m.test(file.text);
    const documents = mayBeManifest ? documentsOf(file) : undefined;
    if (documents?.length === 0 || documents?.some(isMeantAsObject)) {
      const extension = extname(file.name);
      if (extension !== extension.toLowerCase()) {
        const why = "has capitals in its extension";
        this.input.unread.push({ file: file.name, why, text: file.text, isRead: true });
      }
      return this.add(file, documents);
    }
    this.input.skipped.push(file.name);
    const why = "holds no object with an apiVersion and a kind";
    this.input.unread.push({ file: file.name, why, text: file.text });
    return [];
  }

  #addValue(value: unknown, source: TextSource, file: TextFile): void {
    if (isList(value)) return this.#addList(value, source, file);
    const apiVersion = isMap(value) ? value.apiVersion : undefined;
    if (typeof apiVersion === "string" && apiVersion.startsWith("kustomize.config.k8s.io/")) {
      throw kustomizationError(file.name);
    }
    checkIdentity(value, source);
    const object = value.metadata.name ? value : withGeneratedName(value, this.#generatedNames);
    this.input.manifests.push({ object, source });
  }

  #addList(list: List, place: TextSource, file: TextFile): void {
    const items = list.items ?? [];
    if (!Array.isArray(items)) throw new InputError(place.locate("items"), "items must be a list");
    refuseIncomplete(list, place);
    const header = dumpHeaderOf(list, file.name);
    if (header) this.input.dumps.push(header);
    const placeOf = place.items();
    items.forEach((item, index) => {
      refuseJoinedItem(item, placeOf(index));
      if (item !== null) this.#addValue(typedAs(list, item), placeOf(index), file);
    });
  }
}
