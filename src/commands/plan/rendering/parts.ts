// What a path holds where no deployer says what is deployed: charts, kustomizations and plain files.
import { posix } from "node:path";
import { kustomizationNames } from "../../../model/names.ts";
import { isFluxKustomization, manifestName } from "../../../io/manifests/folders.ts";
import { templateName, toolFolders } from "../../../io/manifests/passed-over.ts";
import { mapIfValid } from "../../../io/render/fields.ts";
import { childOf, type TreeLocation } from "../../../io/render/tree.ts";

export interface Part extends TreeLocation {
  /** `other` may hold manifests, and is not read: a template, a hidden file, or a link to a folder. */
  readonly kind: "chart" | "kustomization" | "file" | "other";
  /** The user typed this very path. */
  readonly isNamed: boolean;
  /** It deploys nothing by itself: a library chart, or a component. */
  readonly isLibrary?: boolean;
}

async function renderedPartAt(
  { tree, path }: TreeLocation,
  isNamed: boolean,
): Promise<Part | undefined> {
  const has = (name: string): boolean => tree.resolve(childOf(path, name)).kind !== "missing";
  // A folder with both is a kustomization that renders the chart.
  for (const name of kustomizationNames.filter(has)) {
    const file = childOf(path, name);
    if (isFluxKustomization((await tree.text(file)).value ?? "")) continue;
    const isLibrary = (await mapIfValid(tree, file)).kind === "Component";
    return { kind: "kustomization", tree, path, isNamed, isLibrary };
  }
  if (!has("Chart.yaml")) return undefined;
  const { type } = await mapIfValid(tree, childOf(path, "Chart.yaml"));
  return { kind: "chart", tree, path, isNamed, isLibrary: type === "library" };
}

async function hiddenManifests({ tree, path }: TreeLocation, isCompared: boolean): Promise<Part[]> {
  const parts: Part[] = [];
  for (const file of [path, ...(isCompared ? tree.filesIn(path) : [])]) {
    const { value: text = "" } = manifestName.test(file) ? await tree.text(file) : {};
    if (/\bapiVersion\b/.test(text))
      parts.push({ kind: "other", tree, path: file, isNamed: false });
  }
  return parts;
}

async function partsBelow(
  { tree, path: folder }: TreeLocation,
  isCompared: boolean,
): Promise<Part[]> {
  const real = tree.resolve(folder).path ?? folder;
  const names = tree.namesIn(folder).filter((name) => name !== "node_modules");
  const parts = names.map(async (name): Promise<Part[]> => {
    const place = { tree, path: childOf(folder, name) };
    const found = tree.resolve(place.path);
    if (name.startsWith("."))
      return toolFolders.has(name) ? [] : hiddenManifests(place, isCompared);
    const isLink = found.path !== childOf(real, name);
    if (found.kind === "folder" && !isLink) {
      const part = await renderedPartAt(place, false);
      return part ? [part] : partsBelow(place, isCompared);
    }
    if (found.kind !== "folder" && manifestName.test(name))
      return [{ ...place, kind: "file", isNamed: false }];
    const mayHoldManifests =
      found.kind === "file" ? templateName.test(name) : found.kind !== "missing";
    return mayHoldManifests ? [{ ...place, kind: "other", isNamed: false }] : [];
  });
  return (await Promise.all(parts)).flat();
}

/**
 * In name order. None if there is nothing at the path. Hidden folders are entered only if the files
 * are compared with a base revision: on disk, they may be large caches.
 */
export async function partsAt(place: TreeLocation, isCompared: boolean): Promise<Part[]> {
  const { tree, path } = place;
  const { kind } = tree.resolve(path);
  if (kind === "missing") return [];
  if (kind === "folder") {
    const part = await renderedPartAt(place, true);
    return part ? [part] : partsBelow(place, isCompared);
  }
  const name = posix.basename(path);
  const mayStandForFolder = name === "Chart.yaml" || kustomizationNames.includes(name);
  const part =
    mayStandForFolder && (await renderedPartAt({ tree, path: posix.dirname(path) }, true));
  if (part) return [name === "Chart.yaml" ? { ...part, kind: "chart" } : part];
  return [{ ...place, kind: name.endsWith(".tgz") ? "chart" : "file", isNamed: true }];
}
