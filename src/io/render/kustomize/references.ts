// Every place where a kustomization, or a built-in plugin's configuration, names a file or a URL.
// Source: kubernetes-sigs/kustomize@12f9e6391 api/types/kustomization.go, and each caller of Loader.Load in api/.
import { type Fields, isMap } from "../../../model/json.ts";
import { RenderError } from "../failure.ts";

export type Reference =
  /** A file of objects, or a folder with a kustomization. */
  | "resource"
  | "file"
  /** `KEY=PATH`, or a path whose last name is the key. */
  | "keyed-file"
  | "file-or-patch"
  /** A file or folder of plugin configurations, or one written in place. */
  | "plugin";

/** By field. A list's items each have the shape of the list. */
export interface ReferenceFields {
  readonly [field: string]: Reference | ReferenceFields;
}

const generator: ReferenceFields = { files: "keyed-file", envs: "file", env: "file" };
const withPath: ReferenceFields = { path: "file" };

export const kustomizationShape: ReferenceFields = {
  resources: "resource",
  bases: "resource",
  components: "resource",
  crds: "file",
  configurations: "file",
  openapi: withPath,
  patches: withPath,
  patchesJson6902: withPath,
  patchesStrategicMerge: "file-or-patch",
  replacements: withPath,
  configMapGenerator: generator,
  secretGenerator: generator,
  generators: "plugin",
  transformers: "plugin",
  validators: "plugin",
};

/** Of any built-in plugin. */
export const pluginShape: ReferenceFields = {
  ...generator,
  path: "file",
  paths: "file-or-patch",
  targetFilePath: "file",
  replacements: withPath,
};

const otherFields = `apiVersion kind metadata namePrefix nameSuffix namespace commonLabels labels
  commonAnnotations images imageTags replicas vars sortOptions generatorOptions buildMetadata
  helmGlobals helmCharts`.split(/\s+/);

/** Go matches a field whatever its case, by Unicode's folding. */
export function fieldLike(key: string, fields: readonly string[]): string | undefined {
  const fold = (text: string): string =>
    text
      .normalize("NFKD")
      .toUpperCase()
      .replace(/[^!-~]/g, "");
  return fields.includes(key) ? key : fields.find((field) => fold(field) === fold(key));
}

/** A field that is not known here might name a file, so it is not passed on. */
export function withKnownFields(kustomization: Fields): Fields {
  const known = [...Object.keys(kustomizationShape), ...otherFields];
  return Object.fromEntries(
    Object.entries(kustomization).map(([key, value]) => {
      const field = fieldLike(key, known);
      if (!field)
        throw new RenderError("invalid", `the kustomization has the unknown field "${key}"`);
      return [field, value];
    }),
  );
}

/** Whether a patch or a configuration is written in place of a path. */
export function isWrittenInPlace(text: string): boolean {
  return /\n|^\s*\{/.test(text);
}

export type Rewrite = (text: string, reference: Reference, field: string) => Promise<string>;

/** A copy in which each reference is rewritten, one after another. */
export async function rewritten(
  value: unknown,
  shape: ReferenceFields | Reference,
  rewrite: Rewrite,
  field = "",
): Promise<unknown> {
  if (Array.isArray(value)) {
    const items: unknown[] = [];
    for (const [at, item] of value.entries())
      items.push(await rewritten(item, shape, rewrite, `${field}[${at}]`));
    return items;
  }
  if (typeof value !== "object" && value !== undefined) {
    // kustomize once took a list of files in `patches`.
    const reference = typeof shape === "string" ? shape : "file-or-patch";
    return value === "" ? value : rewrite(String(value as string), reference, field);
  }
  if (!isMap(value) || typeof shape === "string") return value;
  const entries: [string, unknown][] = [];
  for (const [key, inner] of Object.entries(value)) {
    const innerShape = shape[fieldLike(key, Object.keys(shape)) ?? ""];
    entries.push([
      key,
      innerShape ? await rewritten(inner, innerShape, rewrite, `${field}[${key}]`) : inner,
    ]);
  }
  return Object.fromEntries(entries);
}
