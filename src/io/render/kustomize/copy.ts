// Copies what a kustomization reads under new names, and rewrites every reference to match. kustomize
// then runs with its load restrictions on, and sees no path or URL that the repository wrote.
import { posix } from "node:path";
import { kustomizationNames } from "../../../model/names.ts";
import { type Fields, isMap } from "../../../model/json.ts";
import {
  type ChartRequest,
  type KustomizeRequest,
  type RenderFailure,
  withCapabilities,
} from "../../../model/renderer.ts";
import type { Manifest, Source } from "../../../model/source.ts";
import { memoised } from "../../../model/memoised.ts";
import type { Downloads } from "../download/downloads.ts";
import { attempt, failureOf, RenderError } from "../failure.ts";
import { mapIn } from "../fields.ts";
import { chartInputs } from "../helm/charts.ts";
import { MAX_FILES, MAX_NESTING } from "../limits.ts";
import {
  asTree,
  childOf,
  type File,
  fileOf,
  type TreeLocation,
  pathFrom,
  type Tree,
} from "../tree.ts";
import {
  isWrittenInPlace,
  kustomizationShape,
  pluginShape,
  type Reference,
  rewritten,
  withKnownFields,
} from "./references.ts";
import { chartRequestOf } from "./helm-charts.ts";
import { pluginConfigurations } from "./plugins.ts";
import { isRemote, isRepository, remoteBaseOf } from "./remote.ts";

/** Matches the name of any copy. */
export const COPY_NAME = /(?:\.\.\/)?(?:stowage-\d+\/)*(stowage-\d+)/g;

/** What a copy is a copy of. */
export interface Original {
  readonly name: string;
  readonly place?: TreeLocation;
  /** The line that brought it in, or the object's own source. */
  readonly source?: Source;
}

/** Without these, a copy only finds the inputs. */
export interface Fetchers {
  readonly downloads: Downloads;
  renderChart(request: ChartRequest): Promise<readonly Manifest[]>;
}

/** One kustomization while it is copied. */
interface Folder extends TreeLocation {
  readonly copy: string;
  readonly parents: readonly TreeLocation[];
  /** For what has no line of its own in the repository. */
  readonly source: Source | undefined;
}

function jsonFile(value: unknown): File {
  return fileOf(JSON.stringify(value));
}

export class KustomizationCopy {
  readonly files = new Map<string, File>();
  readonly originals = new Map<string, Original>();
  /** What was read of the request's tree. */
  readonly paths = new Set<string>();
  /** Copying goes on after a failure, so that its inputs are complete. */
  readonly failures: RenderFailure[] = [];
  /** Stands in the hash for what was not copied. */
  readonly notes: unknown[] = [];
  readonly #request: KustomizeRequest;
  readonly #fetchers: Fetchers | undefined;
  readonly #copies = new Map<Tree, Map<string, string>>();

  constructor(request: KustomizeRequest, fetchers?: Fetchers) {
    this.#request = request;
    this.#fetchers = fetchers;
  }

  #nameFor(original: Original): string {
    if (this.originals.size > MAX_FILES)
      throw new RenderError("refused", `it reads more than ${MAX_FILES} files`);
    const name = `stowage-${this.originals.size}`;
    this.originals.set(name, original);
    return name;
  }

  #add(folder: Folder, file: File, original: Original): string {
    const name = this.#nameFor(original);
    this.files.set(`${folder.copy}/${name}`, file);
    return name;
  }

  #noteRead({ tree, path }: TreeLocation): void {
    if (tree === this.#request.tree) this.paths.add(path).add(tree.resolve(path).path ?? path);
  }

  /** What a failed kustomization would have read is unknown, so all of its folder counts. */
  #fail(error: unknown, { tree, path }: TreeLocation, source?: Source): void {
    const failure = failureOf(error);
    this.failures.push({ ...failure, location: failure.location ?? source?.locate() });
    this.notes.push(failure.reason, tree.hash(path));
    this.#noteRead({ tree, path });
  }

  /** Copies the request's kustomization, and gives the name of its copy. */
  async fill(extra: readonly Manifest[] = []): Promise<string> {
    const { tree, path, edit } = this.#request;
    const place = { tree: asTree(tree), path };
    try {
      return await this.#kustomization(place, [], undefined, async (written, folder) => {
        const edited = withKnownFields(
          (edit ? edit(written) : written) ?? missingKustomization(place),
        );
        // With the field that is added below, kustomize would build nothing from it and not fail.
        if (!edit && Object.keys(edited).every((field) => /^(?:apiVersion|kind)$/.test(field)))
          throw new RenderError("invalid", `the kustomization in ${tree.nameOf(path)} is empty`);
        const copied = await this.#rewrite(edited, folder);
        const buildMetadata = [
          ...new Set([copied.buildMetadata ?? [], "originAnnotations"].flat()),
        ];
        return { ...this.#withObjects(copied, extra, folder), buildMetadata };
      });
    } catch (error) {
      this.#fail(error, place);
      return "";
    }
  }

  async #kustomization(
    { tree, path: given }: TreeLocation,
    parents: readonly TreeLocation[],
    includedAt: Source | undefined,
    rewrite: (written: Fields | undefined, folder: Folder) => Promise<Fields>,
  ): Promise<string> {
    const { kind, path } = tree.resolve(given);
    if (kind === "file") throw new RenderError("invalid", `${tree.nameOf(given)} is not a folder`);
    if (kind !== "folder") throw tree.errorAt(given);
    const isAbove = (each: TreeLocation): boolean =>
      each.tree === tree && (path === "." || `${each.path}/`.startsWith(`${path}/`));
    if (parents.some(isAbove) || parents.length > MAX_NESTING)
      throw new RenderError(
        "invalid",
        `${tree.nameOf(path)} is, or holds, a kustomization that includes it`,
      );
    const copies = memoised(this.#copies, tree, () => new Map<string, string>());
    const known = copies.get(path);
    if (known) return known;
    const files = kustomizationNames
      .map((name) => childOf(path, name))
      .filter((each) => tree.resolve(each).kind !== "missing");
    for (const each of files) this.#noteRead({ tree, path: each });
    const [file, another] = files;
    if (another)
      throw new RenderError("invalid", `${tree.nameOf(path)} has more than one kustomization`);
    const written = file === undefined ? undefined : await mapIn(tree, file);
    const own = file === undefined ? undefined : (await tree.parse(file))[0]?.source;
    const source = tree.isDownloaded ? includedAt : own;
    const copy = this.#nameFor({ name: tree.nameOf(path), source });
    const copied = await rewrite(written, {
      tree,
      path,
      copy,
      parents: [...parents, { tree, path }],
      source,
    });
    this.files.set(`${copy}/kustomization.yaml`, jsonFile(copied));
    copies.set(path, copy);
    return copy;
  }

  /** Each object gets a file of its own, by which its source is found again. */
  #withObjects(kustomization: Fields, manifests: readonly Manifest[], folder: Folder): Fields {
    if (manifests.length === 0) return kustomization;
    const names = manifests.map(({ object, source = folder.source }) =>
      this.#add(folder, jsonFile(object), {
        name: `${object.kind} ${object.metadata.name}`,
        source,
      }),
    );
    return { ...kustomization, resources: [kustomization.resources ?? [], names].flat() };
  }

  #sourceAt({ tree, source }: Folder, field: string): Source | undefined {
    return source && !tree.isDownloaded ? { locate: () => source.locate(field) } : source;
  }

  async #rewrite(written: Fields, folder: Folder): Promise<Fields> {
    const { helmCharts, helmGlobals, ...rest } = written;
    const copied = await rewritten(rest, kustomizationShape, async (text, reference, field) => {
      const source = this.#sourceAt(folder, field);
      try {
        return await this.#reference(text, reference, folder, source);
      } catch (error) {
        this.#fail(error, folder, source);
        return "";
      }
    });
    let rendered: Manifest[] = [];
    for (const [index, entry] of [helmCharts].flat().filter(isMap).entries()) {
      const source = this.#sourceAt(folder, `helmCharts[${index}]`);
      try {
        const manifests = await this.#chart(entry, written, folder);
        rendered = rendered.concat(manifests.map((each) => ({ source, ...each })));
      } catch (error) {
        this.#fail(error, folder, source);
      }
    }
    const isEmpty = helmCharts !== undefined && rendered.length === 0;
    // kustomize refuses a kustomization that has no field.
    return this.#withObjects(
      { ...(isEmpty && { resources: [] }), ...(copied as Fields) },
      rendered,
      folder,
    );
  }

  async #chart(entry: Fields, kustomization: Fields, folder: Folder): Promise<readonly Manifest[]> {
    const request = await chartRequestOf(entry, kustomization, folder, async (reference) => {
      const place = await this.#fileAt(reference, folder);
      return place ? mapIn(place.tree, place.path) : {};
    });
    const { hash, paths } = await chartInputs(request);
    this.notes.push(hash, entry);
    for (const path of paths) this.#noteRead({ tree: folder.tree, path });
    const forCluster = await withCapabilities(request, this.#request.capabilities);
    const manifests = (await this.#fetchers?.renderChart(forCluster)) ?? [];
    return manifests.filter(
      ({ object }) => !entry.skipHooks || !object.metadata.annotations?.["helm.sh/hook"],
    );
  }

  /** Undefined for a URL while nothing is downloaded. */
  async #fileAt(reference: string, folder: TreeLocation): Promise<TreeLocation | undefined> {
    if (isRemote(reference)) {
      this.notes.push(reference);
      const tree = await this.#fetchers?.downloads.file(reference, "file");
      return tree && { tree, path: "file" };
    }
    const place = { tree: folder.tree, path: pathFrom(folder.path, reference) };
    this.#noteRead(place);
    return place;
  }

  async #copy(reference: string, folder: Folder, source: Source | undefined): Promise<string> {
    const place = await this.#fileAt(reference, folder);
    if (!place) return "";
    return this.#add(folder, place.tree.file(place.path), {
      name: place.tree.nameOf(place.path),
      place,
      source,
    });
  }

  async #reference(
    text: string,
    reference: Reference,
    folder: Folder,
    source: Source | undefined,
  ): Promise<string> {
    if (reference === "resource") return this.#resource(text, folder, source);
    if (reference === "plugin") return this.#plugins(text, folder, source);
    if (reference === "keyed-file") {
      const [, key = posix.basename(text), path = text] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
      return `${key}=${await this.#copy(path, folder, source)}`;
    }
    return reference === "file-or-patch" && isWrittenInPlace(text)
      ? this.#add(folder, fileOf(text), { name: "a patch", source })
      : this.#copy(text, folder, source);
  }

  async #resource(text: string, folder: Folder, source: Source | undefined): Promise<string> {
    let place = { tree: folder.tree, path: pathFrom(folder.path, text) };
    if (isRemote(text)) {
      if (!this.#fetchers || !isRepository(text)) return this.#copy(text, folder, source);
      const { url, ref, path } = remoteBaseOf(text);
      const { downloads } = this.#fetchers;
      const { value: tree, failure } = await attempt(() => downloads.git(url, { name: ref }));
      if (failure) {
        const asFile = await attempt(() => this.#copy(text, folder, source));
        if (asFile.failure) throw new RenderError(failure.kind, failure.reason, failure);
        return asFile.value;
      }
      place = { tree, path };
    } else if (place.tree.kindOf(place.path) !== "folder") return this.#copy(text, folder, source);
    const copy = await this.#kustomization(place, folder.parents, source, (written, inner) => {
      if (!written) this.#noteRead(place);
      return this.#rewrite(withKnownFields(written ?? missingKustomization(place)), inner);
    });
    return `../${copy}`;
  }

  /** Paths in a configuration are relative to the kustomization that uses it. */
  async #plugins(entry: string, folder: Folder, source: Source | undefined): Promise<string> {
    const configurations = await pluginConfigurations(entry, folder, async (reference, from) => {
      const place = await this.#fileAt(reference, from);
      this.notes.push(place?.tree.hash(place.path));
      return place;
    });
    const items = await rewritten(configurations, pluginShape, (text, reference) =>
      this.#reference(text, reference, folder, source),
    );
    const name = isWrittenInPlace(entry) ? "a plugin's configuration" : entry;
    return this.#add(folder, jsonFile({ apiVersion: "v1", kind: "List", items }), { name, source });
  }
}

function missingKustomization({ tree, path }: TreeLocation): never {
  throw new RenderError("invalid", `${tree.nameOf(path)} has no kustomization.yaml`);
}
