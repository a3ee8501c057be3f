// A Helm source of an Application.
//
// Source: helmTemplate in argoproj/argo-cd@37ee009 reposerver/repository/repository.go, and util/helm/cmd.go
import type { Fields } from "../../../model/json.ts";
import type { Attempt, ChartRequest, ChartSource, FileTree } from "../../../model/renderer.ts";
import { allOf, failed, failedRecipe, type Recipe, type Revision } from "../app.ts";
import { chartRecipe, escapedValue, valuesInFiles } from "../build.ts";
import { isSet, mapAt, mapDocuments, mapsAt, textAt, textsAt, textsByKey } from "../fields.ts";
import { globMatcher } from "../globs.ts";
import { fixedPart, joined } from "../paths.ts";
import { type AppSource, remoteOfSource, sourcesOf } from "./sources.ts";

function withEnvironment(text: string, { resource, source }: AppSource): string {
  const known = new Map([
    ["NAME", resource.metadata.name],
    ["NAMESPACE", textAt(resource, "spec.destination.namespace")],
    ["PROJECT_NAME", textAt(resource, "spec.project")],
    ["SOURCE_PATH", textAt(source, "path")],
    ["SOURCE_REPO_URL", textAt(source, "repoURL")],
    ["SOURCE_TARGET_REVISION", textAt(source, "targetRevision")],
  ]);
  return text.replace(
    /\$\{?ARGOCD_APP_(\w+)\}?/g,
    (_, name: string) => known.get(name) ?? "unknown",
  );
}

interface FileAt {
  readonly tree: FileTree;
  readonly path: string;
}

/** `$name/…` is in the source whose `ref` is that name, and `/…` starts at the repository's root. */
async function fileOf(
  written: string,
  at: AppSource,
  revision: Revision,
): Promise<Attempt<FileAt>> {
  const [, name, rest = ""] = /^\$([^/]+)\/(.*)/.exec(written) ?? [];
  const other = name && sourcesOf(mapAt(at.resource, "spec")).find(({ ref }) => ref === name);
  const path = joined(
    other || written.startsWith("/") ? "." : at.path,
    withEnvironment(other ? rest : written, at),
  );
  const remote = other ? remoteOfSource(other, path, revision) : undefined;
  if (!remote) return { value: { tree: other ? revision.tree : at.tree, path } };
  const { value: tree, failure } = await revision.renderer.download(remote);
  return failure ? { failure } : { value: { tree, path } };
}

function expanded({ tree, path }: FileAt): string[] {
  const matches = /[*?[]/.test(path) && globMatcher(path, { crossesFolders: path.includes("**") });
  return matches ? tree.filesIn(fixedPart(path)).filter(matches) : [path];
}

/** `read` collects the files of the repository that are asked for. A plugin's URL, such as `secrets://`, may name one. */
async function readValuesFile(
  written: string,
  at: AppSource,
  revision: Revision,
  read: string[],
): Promise<Attempt<Fields[]>> {
  const { value: file, failure } = await fileOf(
    written.replace(/^.*:\/\/(.*\?)?/s, ""),
    at,
    revision,
  );
  if (failure) return { failure };
  const paths = expanded(file);
  if (file.tree === revision.tree) read.push(...paths);
  if (written.includes("://")) return failed("refused", "one of its values files is a URL");
  return valuesInFiles(paths, isSet(at.source, "helm.ignoreMissingValueFiles"), file);
}

async function valuesOf(
  files: readonly string[],
  at: AppSource,
  revision: Revision,
  read: string[],
): Promise<Attempt<Fields[]>> {
  const helm = mapAt(at.source, "helm");
  // Those after one that fails are read too, so that a change to them shows.
  const results: Attempt<Fields[]>[] = [];
  for (const written of files) results.push(await readValuesFile(written, at, revision, read));
  const { value: inFiles, failure: unread } = allOf(results);
  if (unread) return { failure: unread };
  const values = inFiles.flat();
  const object = mapAt(helm, "valuesObject");
  if (object) return { value: [...values, object] };
  const { value: documents, failure } = revision.renderer.parse(
    textAt(helm, "values") ?? "",
    "helm.values",
  );
  if (failure) return failed("invalid", "its helm.values are not YAML");
  return { value: [...values, ...mapDocuments(documents)] };
}

async function parametersOf(
  at: AppSource,
  revision: Revision,
  read: string[],
): Promise<Attempt<ChartRequest["set"]>> {
  const set = mapsAt(at.source, "helm.parameters").map((each) => {
    const { name = "", value: written = "" } = Object.fromEntries(textsByKey(each));
    const text = withEnvironment(written, at);
    // A comma divides only a list.
    const value = /^\{.*\}$/s.test(text) ? text : text.replace(/(?<!\\),/g, "\\,");
    return { name, value, isString: isSet(each, "forceString") };
  });
  for (const each of mapsAt(at.source, "helm.fileParameters")) {
    const file = await fileOf(textAt(each, "path") ?? "", at, revision);
    if (file.value?.tree === revision.tree) read.push(file.value.path);
    const text = file.failure ? file : await file.value.tree.text(file.value.path);
    if (text.failure) return text;
    set.push({ name: textAt(each, "name") ?? "", value: escapedValue(text.value), isString: true });
  }
  return { value: set };
}

export async function helmRecipe(
  chart: ChartSource,
  at: AppSource,
  revision: Revision,
): Promise<Recipe> {
  const { resource, source, tree } = at;
  const helm = mapAt(source, "helm");
  const files = textsAt(helm, "valueFiles");
  const isInDownload = (file: string): boolean => chart.kind !== "tree" && !/^\$|:\/\//.test(file);
  const read: string[] = [];
  const values = await valuesOf(
    files.filter((file) => !isInDownload(file)),
    at,
    revision,
    read,
  );
  const set = await parametersOf(at, revision, read);
  const failure = values.failure ?? set.failure;
  if (failure) {
    const paths = chart.kind === "tree" ? [chart.path, ...read] : read;
    return failedRecipe(failure, [source, paths.map((path) => tree.hash(path))], paths);
  }
  const request = {
    chart,
    releaseName: textAt(helm, "releaseName") ?? resource.metadata.name,
    namespace:
      textAt(helm, "namespace") ?? textAt(resource, "spec.destination.namespace") ?? "default",
    valuesFiles: files.filter(isInDownload),
    ignoreMissingValuesFiles: isSet(helm, "ignoreMissingValueFiles"),
    values: values.value,
    set: set.value,
    kubernetesVersion: textAt(helm, "kubeVersion"),
    apiVersions: textsAt(helm, "apiVersions"),
    skipSchemaValidation: isSet(helm, "skipSchemaValidation"),
  };
  const recipe = await chartRecipe(request, revision);
  return { ...recipe, paths: [...recipe.paths, ...read] };
}
