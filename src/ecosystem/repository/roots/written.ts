// What the files of a repository say of its deployers, before anything is rendered.
import type { Fields } from "../../../model/json.ts";
import { groupOf } from "../../../model/kinds.ts";
import type { RawObject } from "../../../model/objects.ts";
import type { FileTree } from "../../../model/renderer.ts";
import type { Manifest } from "../../../model/source.ts";
import { appKindOf } from "../app.ts";
import { foldersOfSet } from "../argocd/application-set.ts";
import { isVersionRange, sourcesOf } from "../argocd/sources.ts";
import { mapAt, textAt, textsAt } from "../fields.ts";
import { originOf } from "../flux/artifacts.ts";
import { BOOTSTRAP, refOf, targetOfRef } from "../flux/sources.ts";
import {
  basename,
  dirname,
  fixedPart,
  hasChart,
  isHidden,
  isWithin,
  joined,
  upFrom,
} from "../paths.ts";
import type { UrlUse } from "./own-urls.ts";

export interface WrittenObject extends Manifest {
  readonly file: string;
}

export interface WrittenApp extends WrittenObject {
  readonly folders: readonly FolderUse[];
}

export interface Written {
  readonly tree: FileTree;
  readonly apps: readonly WrittenApp[];
  /** Flux's sources, and what else its groups and the Flux Operator's have. */
  readonly sources: readonly WrittenObject[];
  /** The folders of charts that seem to render apps. */
  readonly charts: readonly string[];
  /** Files that name an app's kind, but cannot be read. */
  readonly broken: readonly string[];
}

const deployerGroup = /(fluxcd\.io|fluxcd\.controlplane\.io|argoproj\.io)\/v\d/;
const appKind = /\bkind"?: *["']?(Kustomization|HelmRelease|Application(Set)?)\b/;
const chartOfApps = /^[ \t-]*name: *["']?argocd-apps\b/m;

export async function readWritten(tree: FileTree): Promise<Written> {
  const [objects, charts, broken] = [[] as WrittenObject[], new Set<string>(), [] as string[]];
  const files = tree
    .filesIn(".")
    .filter((file) => /\.(ya?ml|json|tpl)$/.test(file) && !isHidden(file));
  const texts = await Promise.all(files.map((file) => tree.text(file)));
  for (const [index, file] of files.entries()) {
    const text = texts[index]?.value ?? "";
    if (basename(file) === "Chart.yaml" && chartOfApps.test(text)) charts.add(dirname(file));
    if (!deployerGroup.test(text)) continue;
    const chart = upFrom(dirname(file)).findLast(
      (folder) =>
        /^(templates|charts)\//.test(file.slice(folder === "." ? 0 : folder.length + 1)) &&
        hasChart(tree, folder),
    );
    if (chart !== undefined) {
      if (appKind.test(text)) charts.add(chart);
      continue;
    }
    const { value: manifests, failure } = await tree.manifests(file);
    if (failure && appKind.test(text) && !text.includes("{{")) broken.push(file);
    objects.push(...(manifests ?? []).map((each) => ({ ...each, file })));
  }
  // What has a uid came from a cluster.
  const own = objects.filter(({ object }) => !object.metadata.uid);
  const sources = own.filter(
    ({ object }) => !appKindOf(object) && groupOf(object.apiVersion).includes("fluxcd."),
  );
  const apps = own
    .filter(({ object }) => appKindOf(object))
    .map((app) => ({ ...app, folders: folderUses(app, sources) }));
  return { tree, apps, sources, charts: [...charts], broken };
}

/** A kustomization may give a source its namespace, so one without any fits. The nearest to `folder` wins. */
export function writtenSource(
  sources: readonly WrittenObject[],
  kind: string | undefined,
  namespace: string | undefined,
  name: string | undefined,
  folder: string,
): WrittenObject | undefined {
  const fitting = sources.filter(({ object }) => {
    const own = object.metadata.namespace;
    return (
      object.kind === kind &&
      object.metadata.name === name &&
      (!own || !namespace || own === namespace)
    );
  });
  for (const above of fitting.length > 0 ? upFrom(folder) : []) {
    const nearest = fitting.find(({ file }) => isWithin(file, above));
    if (nearest) return nearest;
  }
  return undefined;
}

/** A folder from which an app deploys. Without a URL, its source is not among the files. */
export interface FolderUse {
  readonly path: string;
  readonly url?: string;
  /** It takes only the files that are directly in the folder. */
  readonly isFlat?: boolean;
  /** It follows a range of versions, so it gets a change with the next tag, in no change of its own. */
  readonly isRange?: boolean;
}

function fluxUse(
  { object, file }: WrittenObject,
  ref: Fields | undefined,
  path: string,
  sources: readonly WrittenObject[],
): FolderUse[] {
  const { kind, namespace, name } = targetOfRef(ref, object);
  if (kind === "ExternalArtifact") {
    const generators = sources.filter((each) => each.object.kind === "ArtifactGenerator");
    const origin = originOf(name, joined(path), generators);
    return origin ? fluxUse({ ...origin.generator, file }, origin.ref, origin.path, sources) : [];
  }
  if (kind !== "GitRepository" && name !== BOOTSTRAP) return [];
  const source = writtenSource(sources, kind, namespace, name, dirname(file));
  const isRange = source && refOf(source.object).semver !== undefined;
  return [{ path: fixedPart(path), url: textAt(source?.object, "spec.url"), isRange }];
}

/** A `chartRef` names an artifact that is a chart, or a HelmChart, which has what a release's `chart` has. */
function chartUses(release: WrittenObject, sources: readonly WrittenObject[]): FolderUse[] {
  const usesIn = (user: WrittenObject, spec: string): FolderUse[] =>
    fluxUse(
      user,
      mapAt(user.object, `${spec}.sourceRef`),
      textAt(user.object, `${spec}.chart`) ?? "",
      sources,
    );
  const ref = mapAt(release.object, "spec.chartRef");
  if (!ref) return usesIn(release, "spec.chart.spec");
  if (ref.kind === "ExternalArtifact") return fluxUse(release, ref, ".", sources);
  const { kind, namespace, name } = targetOfRef(ref, release.object);
  const chart = writtenSource(sources, kind, namespace, name, dirname(release.file));
  return chart ? usesIn(chart, "spec") : [];
}

function folderUses(app: WrittenObject, fluxSources: readonly WrittenObject[]): FolderUse[] {
  const { object } = app;
  if (object.kind === "HelmRelease") return chartUses(app, fluxSources);
  if (object.kind === "Kustomization") {
    const path = textAt(object, "spec.path") ?? ".";
    const paths = [path, ...textsAt(object, "spec.components").map((each) => joined(path, each))];
    return paths.flatMap((each) =>
      fluxUse(app, mapAt(object, "spec.sourceRef"), each, fluxSources),
    );
  }
  if (object.kind === "ApplicationSet") {
    const url = sourcesOf(mapAt(object, "spec.template.spec")).find(({ chart }) => !chart)?.repoURL;
    const folders = foldersOfSet(object).filter((path) => path !== ".");
    return folders.map((path) => ({
      path,
      url: typeof url === "string" && !url.includes("{{") ? url : undefined,
    }));
  }
  const sources = sourcesOf(mapAt(object, "spec"));
  return sources.flatMap((source): FolderUse[] => {
    const [url, path, ref] = ["repoURL", "path", "ref"].map((each) => textAt(source, each));
    const files = sources
      .flatMap((each) => textsAt(each, "helm.valueFiles"))
      .filter((file) => file.startsWith(`$${ref}/`));
    const values = files.map((file) => ({ url, path: joined(file.slice(file.indexOf("/"))) }));
    const isRange = isVersionRange(textAt(source, "targetRevision"));
    const isFlat = !mapAt(source, "directory")?.recurse;
    return path && !source.chart
      ? [{ url, path: joined(path), isFlat, isRange }, ...values]
      : values;
  });
}

/** What the Flux Operator is told to sync, by a FluxInstance or by the values of its chart. */
export function syncOf(object: RawObject): FolderUse | undefined {
  const sync = mapAt(
    object,
    object.kind === "FluxInstance" ? "spec.sync" : "spec.values.instance.sync",
  );
  const [url, path = "."] = [textAt(sync, "url"), textAt(sync, "path")];
  return url ? { url, path: joined(path) } : undefined;
}

export function urlUses(written: Written): UrlUse[] {
  const ofApps = written.apps.flatMap((app) =>
    app.folders.flatMap(({ url, path }) => {
      const holdsItself =
        isWithin(app.file, path) && (path !== "." || app.object.metadata.name === BOOTSTRAP);
      return url ? { url, path, holdsItself } : [];
    }),
  );
  const synced = [...written.apps, ...written.sources].flatMap(
    ({ object }) => syncOf(object) ?? [],
  );
  const ofSyncs = synced.map(({ url = "", path }) => ({
    url,
    path,
    holdsItself: !!written.tree.kindOf(path),
  }));
  return [...ofApps, ...ofSyncs];
}
