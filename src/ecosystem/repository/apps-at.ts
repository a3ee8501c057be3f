// Which apps some paths are about, where no root starts at them.
import { memoised } from "../../model/memoised.ts";
import type { Checkout } from "../../model/renderer.ts";
import type { App } from "./app.ts";
import { appsOf, type FollowedRoot } from "./follow.ts";
import { filesInTree } from "./paths.ts";

/** Tells the apps that are written at the paths or read files there, and those that such an app may shape. */
export function isAtPaths(
  root: FollowedRoot,
  paths: readonly string[],
  { head, base }: Checkout,
): (app: App) => boolean {
  const namesAt = (some: readonly string[]): string[] =>
    [head, base ?? head]
      .flatMap((tree) => filesInTree(tree, some))
      .map((file) => head.nameOf(file));
  const wanted = new Set(namesAt(paths));
  const fileOf = ({ resource }: App): string => resource?.source?.locate().file ?? "";
  const appFiles = new Set(appsOf(root).map(fileOf));
  const read = new Map<App, string[]>();
  const readBy = (app: App): string[] =>
    memoised(read, app, () => namesAt(app.recipe.paths).filter((name) => wanted.has(name)));
  // A parent that reads only the files of some of its apps there has no bearing on its others.
  const shapesAllBelow = (app: App | undefined): boolean =>
    app !== undefined &&
    (wanted.has(fileOf(app)) ||
      readBy(app).some((name) => !appFiles.has(name)) ||
      shapesAllBelow(app.parent));
  return (app) => readBy(app).length > 0 || shapesAllBelow(app);
}
