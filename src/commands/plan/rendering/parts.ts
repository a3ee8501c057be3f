// What a path holds where no deployer says what is deployed: charts, kustomizations and plain files.
import { posix } from "node:path";
import { isWithin } from "../../../ecosystem/repository/paths.ts";
import { kustomizationNames } from "../../../model/names.ts";
import { isToolPath, manifestName, mayHoldManifests } from "../../../model/passed-over.ts";
import type { UnreadFile } from "../../../model/source.ts";
import { isFluxKustomization } from "../../../io/manifests/folders.ts";
import { isBinary, passedOverFile } from "../../../io/manifests/passed-over.ts";
import { attempt } from "../../../io/render/failure.ts";
import { mapIfValid } from "../../../io/render/fields.ts";
import { childOf, type TreeLocation } from "../../../io/render/tree.ts";

export interface Part extends TreeLocation {
  /** `other` may hold manifests, and is not read: a template, a hidden file, a link to a folder and the like. */
  readonly kind: "chart" | "kustomization" | "file" | "other";
  /** The user typed this very path. */
  readonly isNamed: boolean;
  /** It deploys nothing by itself: a library chart, or a component. */
  readonly isLibrary?: boolean;
  /** For an `other` that is a file. */
  readonly unread?: UnreadFile;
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

/** The files at or below an entry of a folder that is not read, if they may hold manifests. */
async function passedOver({ tree, path: entry }: TreeLocation): Promise<Part[]> {
  const files = tree.kindOf(entry) === "file" ? [entry] : tree.filesIn(entry);
  const parts = files.map(async (path): Promise<Part[]> => {
    const below = posix.relative(posix.dirname(entry), path);
    if (!mayHoldManifests(below)) return [];
    const { value: bytes } = await attempt(async () => {
      const file = tree.file(path);
      const sample = file.sample?.();
      return sample && isBinary(below, sample) ? sample : file.read();
    });
    const found = passedOverFile(below, tree.nameOf(path), bytes);
    return found.map((unread) => ({ kind: "other", tree, path, isNamed: false, unread }));
  });
  return (await Promise.all(parts)).flat();
}

async function partsBelow({ tree, path: folder }: TreeLocation): Promise<Part[]> {
  const real = tree.resolve(folder).path ?? folder;
  const names = tree.namesIn(folder).filter((name) => !isToolPath(name));
  const parts = names.map(async (name): Promise<Part[]> => {
    const place = { tree, path: childOf(folder, name) };
    const found = tree.resolve(place.path);
    if (name.startsWith(".")) return passedOver(place);
    const isLink = found.path !== childOf(real, name);
    if (found.kind === "folder" && !isLink) {
      const part = await renderedPartAt(place, false);
      return part ? [part] : partsBelow(place);
    }
    // A link back up would only show this folder again.
    if (found.kind === "folder" && isWithin(real, found.path)) return [];
    if (found.kind !== "folder" && manifestName.test(name))
      return [{ ...place, kind: "file", isNamed: false }];
    if (found.kind === "file") return passedOver(place);
    return found.kind === "missing" ? [] : [{ ...place, kind: "other", isNamed: false }];
  });
  return (await Promise.all(parts)).flat();
}

/** In name order. None if there is nothing at the path. */
export async function partsAt(place: TreeLocation): Promise<Part[]> {
  const { tree, path } = place;
  const { kind } = tree.resolve(path);
  if (kind === "missing") return [];
  if (kind === "folder") {
    const part = await renderedPartAt(place, true);
    return part ? [part] : partsBelow(place);
  }
  const name = posix.basename(path);
  const mayStandForFolder = name === "Chart.yaml" || kustomizationNames.includes(name);
  const part =
    mayStandForFolder && (await renderedPartAt({ tree, path: posix.dirname(path) }, true));
  if (part) return [name === "Chart.yaml" ? { ...part, kind: "chart" } : part];
  return [{ ...place, kind: name.endsWith(".tgz") ? "chart" : "file", isNamed: true }];
}
