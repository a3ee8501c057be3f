import { valueAt } from "../../../model/json.ts";
import type { RawObject } from "../../../model/objects.ts";
import type {
  KustomizeRequest,
  ParsedDocument,
  RenderFailure,
  RenderInputs,
} from "../../../model/renderer.ts";
import type { Manifest, Source } from "../../../model/source.ts";
import { readString } from "../../manifests/read.ts";
import { digestOf } from "../../../model/digest.ts";
import { failureOf, RenderError } from "../failure.ts";
import { textOf } from "../fields.ts";
import { briefMessage } from "../program.ts";
import { hashOfFiles, type Tools } from "../tools.ts";
import { parsedIfValid } from "../tree.ts";
import { COPY_NAME, type Original, type Fetchers, KustomizationCopy } from "./copy.ts";

const ORIGIN = "config.kubernetes.io/origin";

export async function kustomizeInputs(request: KustomizeRequest): Promise<RenderInputs> {
  const copy = new KustomizationCopy(request);
  await copy.fill();
  return { hash: digestOf(hashOfFiles(copy.files), copy.notes), paths: [...copy.paths].sort() };
}

/** kustomize wraps the cause in a clause for each folder above it, and may print a whole object. */
function explain(stderr: string, copy: KustomizationCopy): string {
  const message = stderr
    .replace(/ with config: `[^]*`(?=: )/, "")
    .replace(/^# Warning.*\n|^[Ee]rror: /gm, "")
    .replace(
      /^[^]*(?:recursed accumulation of (?:path|component) '[^']*'|accumulating (?:resources|components)): /,
      "",
    )
    .replace(/^accumulation err='([^]*?)': (?:must build at directory|evalsymlink)[^]*/, "$1")
    .replace(/(?:\{"|map\[|map\[string\]|\bapiVersion: |\n(?! {2}line ))[^]*/, "")
    .replace(COPY_NAME, (whole, name) => copy.originals.get(name)?.name ?? whole);
  return `kustomize failed: ${briefMessage(message)}`;
}

/** A file may hold several objects of a kind, and a prefix or a suffix may have been added to the name. */
function similarity({ kind, metadata }: RawObject, { value }: ParsedDocument): number {
  if (valueAt(value, ["kind"]) !== kind) return 0;
  const name = textOf(valueAt(value, ["metadata", "name"]));
  const isInNamespace = valueAt(value, ["metadata", "namespace"]) === metadata.namespace;
  return 1 + (metadata.name?.includes(name) ? 2 * name.length : 0) + Number(isInNamespace);
}

/** The file is parsed only if a line is asked for. */
async function sourceOf(
  object: RawObject,
  { place, source }: Original,
): Promise<Source | undefined> {
  if (!place || place.tree.isDownloaded) return source;
  const file = await place.tree.textFile(place.path);
  let best: ParsedDocument | undefined;
  return {
    locate(field) {
      best ??= (parsedIfValid(file).value ?? []).toSorted(
        (a, b) => similarity(object, b) - similarity(object, a),
      )[0];
      return best?.source.locate(field) ?? file.at(0);
    },
  };
}

async function located(built: RawObject, copy: KustomizationCopy, root: string): Promise<Manifest> {
  const { annotations: all, ...metadata } = built.metadata;
  const { [ORIGIN]: origin = "", ...annotations } = all ?? {};
  const hasOthers = Object.keys(annotations).length > 0;
  const object = { ...built, metadata: hasOthers ? { ...metadata, annotations } : metadata };
  const name = [...String(origin).matchAll(COPY_NAME)][0]?.[1] ?? root;
  const original = copy.originals.get(name);
  const source = original && (await sourceOf(object, original));
  return source ? { object, source } : { object };
}

/** Where kustomize could not read a resource, Stowage's own reader gives the line. */
async function brokenFileIn(
  reason: string,
  { originals }: KustomizationCopy,
): Promise<RenderFailure | undefined> {
  const named = /accumulating resources from '([^']*)'/.exec(reason)?.[1];
  const { place } = [...originals.values()].find(({ name }) => name === named) ?? {};
  return place && !place.tree.isDownloaded
    ? (await place.tree.manifests(place.path)).failure
    : undefined;
}

/** Builds a kustomization, with `extra` among its resources. */
export async function kustomize(
  request: KustomizeRequest,
  extra: readonly Manifest[],
  fetchers: Fetchers,
  tools: Tools,
): Promise<Manifest[]> {
  const copy = new KustomizationCopy(request, fetchers);
  const root = await copy.fill(extra);
  const [failure] = copy.failures;
  if (failure) throw new RenderError(failure.kind, failure.reason, failure);
  const location = copy.originals.get(root)?.source?.locate();
  try {
    const objects = await tools.output({
      tool: "kustomize",
      args: [root],
      files: copy.files,
      explain: (stderr) => explain(stderr, copy),
      parse: (stdout) =>
        readString(stdout, "kustomize's output", { isRendered: true }).manifests.map(
          ({ object }) => object,
        ),
    });
    return await Promise.all(objects.map((object) => located(object, copy, root)));
  } catch (error) {
    const said = { ...failureOf(error), location };
    const { kind, reason, ...details } = (await brokenFileIn(said.reason, copy)) ?? said;
    throw new RenderError(kind, reason, details);
  }
}
