import { existsSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { cacheFolder } from "../../../io/render/cache.ts";
import { type OpenCheckout, openCheckout } from "../../../io/render/checkout.ts";
import { memoised } from "../../../model/memoised.ts";
import { diskTree, isInside, placeOnDisk } from "../../../io/render/disk-tree.ts";
import { findProgram } from "../../../io/render/program.ts";
import { pathAtBase } from "../../../io/render/renames.ts";
import { createRenderer, type OpenRenderer } from "../../../io/render/renderer.ts";
import type { TreeLocation, Tree } from "../../../io/render/tree.ts";
import { UsageError } from "../../../model/errors.ts";
import type { Checkout } from "../../../model/renderer.ts";
import { listed } from "../../../model/text.ts";
import type { Assumption } from "../../../plan/report.ts";
import type { PlanFlags } from "../input-flags.ts";

/** A path on each side of the change. */
export interface Sides {
  readonly head: TreeLocation;
  readonly base?: TreeLocation;
}

/** The repository that the first path is in, and what renders it. */
export class Workspace {
  readonly root: string;
  readonly checkout: Checkout & { readonly head: Tree; readonly base?: Tree };
  readonly renderer: OpenRenderer;
  readonly #opened: OpenCheckout | undefined;
  readonly #disks = new Map<string, Tree>();

  static async open(path: string, flags: PlanFlags): Promise<Workspace> {
    const { root } = placeOnDisk(path);
    const standIns = standInsOf(flags);
    return new Workspace(root, await checkoutAt(root, path, flags.base), standIns, flags);
  }

  private constructor(
    root: string,
    opened: OpenCheckout | undefined,
    standIns: ReadonlyMap<string, TreeLocation>,
    flags: PlanFlags,
  ) {
    this.root = root;
    this.#opened = opened;
    this.checkout = opened ?? { head: this.#disk(root), remotes: [] };
    const folder = cacheFolder(process.env);
    this.renderer = createRenderer({
      offline: flags.offline,
      base: opened?.base,
      allowedHosts: flags.allowHost,
      localRevision: opened?.localRevision,
      standIns,
      // A pull request could put entries of its own there.
      cacheFolder: opened && isInside(root, folder) ? undefined : folder,
    });
  }

  #disk(root: string): Tree {
    return memoised(this.#disks, root, () => diskTree(root));
  }

  /** Relative to the root, or undefined for a path that is elsewhere. */
  pathOf(typed: string): string | undefined {
    const { root, path } = placeOnDisk(typed);
    const whole = join(root, path);
    return isInside(this.root, whole)
      ? relative(this.root, whole).replaceAll(sep, "/") || "."
      : undefined;
  }

  /** Under `--base`, a path in the repository is read at both revisions, under the name that it had in each. Any other is read from disk. */
  async sidesOf(typed: string): Promise<Sides> {
    const { head, base } = this.checkout;
    const path = this.pathOf(typed);
    if (base && path !== undefined)
      return {
        head: { tree: head, path },
        base: { tree: base, path: await pathAtBase(path, head, base) },
      };
    const place = placeOnDisk(typed);
    return { head: { tree: this.#disk(place.root), path: place.path } };
  }

  async isTracked(path: string): Promise<boolean> {
    return (await this.#opened?.isTracked(path)) ?? false;
  }

  /** Throws if a pull request has put a link that leads outside at, or below, a path that a flag names. */
  refuseLinksOut(typed: string): void {
    const path = this.pathOf(typed);
    if (!this.checkout.base || path === undefined) return;
    const tree = this.#disk(this.root);
    const link = [path, ...tree.filesIn(path)].find(
      (each) => tree.resolve(each).kind === "outside",
    );
    if (link !== undefined) throw new UsageError(tree.errorAt(link).message);
  }

  /** One for each stand-in that was used. */
  standInAssumptions(): Assumption[] {
    const messages = Array.from(this.renderer.standInVersions, ([key, used]) => {
      const [name = key] = key.split("@");
      const versions = [...used].filter(Boolean).sort();
      return `the chart ${`${name} ${listed(versions)}`.trim()} is like the copy that --chart gives`;
    });
    return messages.sort().map((message) => ({ code: "stand-in", message }));
  }

  async close(): Promise<void> {
    this.#opened?.close();
    await this.renderer.close();
  }
}

/** Without `--base`, a repository that Git cannot read is read as a folder. */
async function checkoutAt(
  root: string,
  path: string,
  base: string | undefined,
): Promise<OpenCheckout | undefined> {
  try {
    if (!existsSync(join(root, ".git")))
      throw new UsageError(
        `--base: ${path} is not in a Git repository`,
        "compare two folders with --previous",
      );
    if (!findProgram("git", process.env))
      throw new UsageError("--base: git is not on PATH", "install Git");
    return await openCheckout(root, base);
  } catch (error) {
    if (base !== undefined || !(error instanceof UsageError)) throw error;
    return undefined;
  }
}

function standInsOf({ chart = {} }: PlanFlags): Map<string, TreeLocation> {
  const entries = Object.entries(chart).map(([name, typed]) => {
    const { root, path } = placeOnDisk(typed);
    const tree = diskTree(root, true);
    if (tree.kindOf(path) === "file" || tree.kindOf(`${path}/Chart.yaml`))
      return [name, { tree, path }] as const;
    throw new UsageError(
      `--chart ${name}: there is no chart at ${typed}`,
      "give a folder with a Chart.yaml, or a packaged chart",
    );
  });
  return new Map(entries);
}
