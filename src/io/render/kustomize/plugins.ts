// The entries of `generators`, `transformers` and `validators`. Only those built into kustomize pass.
import { kustomizationNames } from "../../../model/names.ts";
import { type Fields, isMap } from "../../../model/json.ts";
import { TextFile } from "../../manifests/locate.ts";
import { RenderError } from "../failure.ts";
import { mapIn, textOf } from "../fields.ts";
import { childOf, type TreeLocation, parsedDocuments } from "../tree.ts";
import { fieldLike, isWrittenInPlace } from "./references.ts";

const MAX_ENTRIES = 1000;

/** Helm's generator is left out, since it would run Helm. Source: api/internal/builtins. */
const builtInKinds =
  /^(?:(?:Annotations|Hash|ImageTag|Label|Namespace|Patch|PatchJson6902|PatchStrategicMerge|Prefix|Suffix|PrefixSuffix|Replacement|ReplicaCount|ValueAdd)Transformer|(?:ConfigMap|Secret)Generator)$/;

function builtIn(configuration: unknown): Fields {
  const fields = isMap(configuration) ? configuration : {};
  const kind = textOf(fields.kind);
  const hidesItems = Object.keys(fields).some((key) => fieldLike(key, ["items"]));
  if (fields.apiVersion === "builtin" && builtInKinds.test(kind) && !hidesItems) return fields;
  const reason = `it needs the kustomize plugin ${kind || "that it names"}, and Stowage runs no plugin`;
  throw new RenderError("refused", reason);
}

/** A kustomization that did more than list configurations could change the paths in them. */
async function entriesOf({ tree, path }: TreeLocation): Promise<string[]> {
  const files = kustomizationNames.map((name) => childOf(path, name));
  const file = files.find((each) => tree.kindOf(each)) ?? childOf(path, "kustomization.yaml");
  const { apiVersion: _version, kind: _kind, resources = [], ...rest } = await mapIn(tree, file);
  if (Object.keys(rest).length === 0) return [resources].flat().map(textOf);
  throw new RenderError("refused", `${tree.nameOf(path)} changes the configuration of a plugin`);
}

/** The configurations that one entry gives. `open` finds what a path or a URL in a folder names. */
export async function pluginConfigurations(
  entry: string,
  folder: TreeLocation,
  open: (reference: string, from: TreeLocation) => Promise<TreeLocation | undefined>,
): Promise<Fields[]> {
  const configurations: Fields[] = [];
  const pending = [{ text: entry, from: folder }];
  for (let count = 0, next = pending.pop(); next; next = pending.pop()) {
    if (++count > MAX_ENTRIES)
      throw new RenderError(
        "refused",
        `it has more than ${MAX_ENTRIES} plugins, or a loop of them`,
      );
    const { text, from } = next;
    const place = isWrittenInPlace(text) ? undefined : await open(text, from);
    if (place?.tree.kindOf(place.path) === "folder") {
      for (const each of (await entriesOf(place)).reverse())
        pending.push({ text: each, from: place });
      continue;
    }
    const file = isWrittenInPlace(text)
      ? new TextFile("a plugin's configuration", text)
      : await place?.tree.textFile(place.path);
    for (const { value } of file ? parsedDocuments(file) : []) configurations.push(builtIn(value));
  }
  return configurations;
}
