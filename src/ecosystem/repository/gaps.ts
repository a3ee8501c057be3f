// What following a root could not see, in words, and whether the change touches it.
import { digestOf } from "../../model/digest.ts";
import { isSameRemote } from "../../model/git-url.ts";
import { describe, describeKey, type Key, keyOf } from "../../model/keys.ts";
import { is } from "../../model/kinds.ts";
import type { Location, Manifest } from "../../model/source.ts";
import { listed } from "../../model/text.ts";
import { concernsStorage } from "./affected.ts";
import { mentionsApps } from "../mentions.ts";
import { type App, appName, type Branch, type Gap, type Versions } from "./app.ts";
import type { ChangedFiles } from "./changed-files.ts";
import { isSet } from "./fields.ts";
import { keyOfReadable } from "./flux/variables.ts";
import type { FollowedRoot, Known } from "./follow.ts";
import { isWithin } from "./paths.ts";
import { hiddenUpgrades } from "./stand-ins.ts";
import type { Deployed } from "./walk.ts";

export interface Unseen {
  readonly object: Key;
  readonly message: string;
  readonly cause?: string;
  readonly fix?: string;
  readonly location?: Location;
  readonly isTouched: boolean;
}

/** The Flux Operator's ResourceSet makes objects, which may be apps, from templates and from its providers' inputs. */
function ofResourceSet({ object }: Manifest): Gap[] {
  const mayMakeApps = object.kind === "ResourceSet" && mentionsApps(JSON.stringify(object.spec));
  if (!mayMakeApps && object.kind !== "ResourceSetInputProvider") return [];
  const reason = "Stowage does not follow a ResourceSet";
  // A set may select its providers by their labels.
  const hash = digestOf(object.spec, !mayMakeApps && object.metadata.labels);
  const part = mayMakeApps ? appName(object) : `what is made from ${appName(object)}`;
  return [
    {
      kind: "refused",
      object: keyOf(object),
      part,
      reason,
      hash,
      folders: mayMakeApps ? ["."] : [],
    },
  ];
}

/** Text that may render to an app that reads a folder of the repository, as a chart from a registry does not. */
const readsFolders =
  /kustomize\.toolkit\.fluxcd\.io\/v|argoproj\.io\/v|\brepoURL\b|GitRepository|ExternalArtifact/;

function gapsOf(app: App | undefined): Gap[] {
  if (!app?.result) return [];
  const { value, failure } = app.result;
  const folders = !app.resource || readsFolders.test(app.recipe.text) ? ["."] : [];
  const gaps: readonly Gap[] = failure ? [{ ...failure, folders }] : (value.gaps ?? []);
  return [...gaps, ...app.objects.flatMap(ofResourceSet)].map((gap) => ({
    ...gap,
    hash: gap.hash ?? app.hash,
  }));
}

function whatHappens({ was, now }: Versions, hasBase: boolean): string {
  if (!hasBase) return "";
  if (!was) return "The change adds it. ";
  return now ? "The change touches it. " : "The change removes it. ";
}

function renderFailures(versions: Versions, changed: ChangedFiles, hasBase: boolean): Unseen[] {
  const { was, now } = versions;
  const app = (now ?? was) as App;
  const [before, after] = [gapsOf(was), gapsOf(now)];
  const said = [
    ...after,
    ...before.filter(({ part }) => !after.some((each) => each.part === part)),
  ];
  return said.map((gap): Unseen => {
    const { part = app.name, reason, fix, folders = [] } = gap;
    const file = folders.flatMap((folder) =>
      folder === "." ? changed.unread : changed.all.filter((each) => isWithin(each, folder)),
    )[0];
    const isKept = [before, after].every((side) => side.some(({ hash }) => hash === gap.hash));
    const isMoved = was?.lineage.join() !== now?.lineage.join();
    const isTouched = !isKept || isMoved || file !== undefined || gap.kind === "missing-program";
    const when = now && !after.includes(gap) ? " at the base revision" : "";
    const cause =
      isKept && file ? `It may deploy ${file}, which changes. ` : whatHappens(versions, hasBase);
    return {
      object: gap.object ?? app.key,
      message: `${part} could not be rendered${when}, because ${reason}`,
      cause: `${cause}What it deploys is not known, so claims may be added, renamed or dropped with no other finding.`,
      fix: fix && `${fix.replace(/\.$/, "")}${fix.includes("\n") ? "" : "."}`,
      location: gap.location,
      isTouched,
    };
  });
}

const hasStorage = (app: App): boolean => app.objects.some(({ object }) => concernsStorage(object));
const isSuspended = (app: App): boolean => isSet(app.resource?.object, "spec.suspend");

/** Where the cluster does not get what the files say. */
function undelivered({ was, now }: Versions, hasState: boolean): Unseen | undefined {
  if (!was || !now || was.hash === now.hash) return undefined;
  const { key: object, name } = now;
  if (was.destination !== now.destination && hasStorage(was)) {
    const cause = "What it has deployed stays in the old cluster, and no data moves with it.";
    const message = `${name} moves to another cluster`;
    return { object, message, cause, fix: "copy its data first.", isTouched: true };
  }
  if (isSuspended(was) && !isSuspended(now) && !hasState && (hasStorage(was) || hasStorage(now))) {
    const cause =
      "Flux now applies every change that was made while it was suspended, and the base revision does not show them.";
    const fix = "give --base the revision at which it was suspended, or add --cluster.";
    const message = `${name} is resumed, and what it last applied is not known`;
    return { object, message, cause, fix, isTouched: true };
  }
  if (
    !now.isFrozen ||
    !isSuspended(now) ||
    !now.result?.value ||
    was.recipe.hash === now.recipe.hash
  )
    return undefined;
  const wanted = new Set(now.result.value.objects.map((each) => keyOf(each.object)));
  const dropped = was.objects
    .map((each) => each.object)
    .filter((each) => is("PersistentVolumeClaim", each) && !wanted.has(keyOf(each)));
  const more = dropped.length > 0 ? `, which drops ${listed(dropped.map(describe))}` : "";
  return {
    object,
    message: `${name} is suspended, so Flux applies its change only once it is resumed${more}`,
    isTouched: false,
  };
}

const branchName = (ref: string): string =>
  ref.replace(/^refs\/heads\//, "").replace(/^(|HEAD|master)$/, "main");

/** Those of `own` that are left when each of `others` has taken its like away. */
function branchesBeyond(own: readonly Branch[] = [], others: readonly Branch[] = []): Branch[] {
  const left = [...own];
  for (const { url, name } of others) {
    const at = left.findIndex(
      (each) => isSameRemote(each.url, url) && branchName(each.name) === branchName(name),
    );
    if (at >= 0) left.splice(at, 1);
  }
  return left;
}

/** The checkout can stand in for only one branch. */
function switchedBranches({ was, now }: Versions): Unseen[] {
  const [before, after] = [was?.recipe.branches, now?.recipe.branches];
  const dropped = branchesBeyond(before, after);
  return branchesBeyond(after, before).flatMap(({ object, ...branch }) => {
    const old = dropped.find((each) => each.object === object) ?? dropped[0];
    if (!old) return [];
    const isMoved = !isSameRemote(old.url, branch.url);
    const message = isMoved
      ? `${describeKey(object)} follows another Git repository`
      : `${describeKey(object)} follows ${branch.name || "the default branch"} instead of ${old.name || "the default branch"}`;
    const cause = "The plan reads both from the checkout, so it does not see how they differ.";
    const fix = "check out the new one, and give the old one as --base.";
    return { object, message, cause, fix, isTouched: true };
  });
}

/** A plan takes a variable that it cannot read to have its default, or else to stay the same. */
function switchedVariables({ was, now }: Versions): Unseen[] {
  const [before, after] = [was, now].map((app) => app?.result?.value?.variables);
  if (!was || !now || now.isFrozen || !before || !after) return [];
  const [old, next] = [before.unknownSources, after.unknownSources];
  const changed = [...new Set([...old.keys(), ...next.keys()])].filter(
    (each) => old.get(each) !== next.get(each),
  );
  const keys = new Set(now.objects.map(keyOfReadable));
  const isEdited = old.size > 0 && was.objects.every((each) => keys.has(keyOfReadable(each)));
  const names = before.unknown.filter((name) =>
    after.all.includes(name) ? changed.length > 0 && after.unknown.includes(name) : isEdited,
  );
  if (names.length === 0) return [];
  const sources = listed(changed.length > 0 ? changed : [...old.keys()]);
  return [
    {
      object: now.key,
      message: `the change touches ${listed(names.map((name) => `\${${name}}`))} in the storage of ${now.name}, which ${sources} may set, outside the repository`,
      cause: "With another value, claims may be renamed or changed with no other finding.",
      fix: `give the value that the cluster has: ${names.map((name) => `--var ${name}=VALUE`).join(" ")}`,
      isTouched: true,
    },
  ];
}

function upgradesOf({ was, now }: Versions): Unseen[] {
  if (!now || now.isFrozen) return [];
  const upgrades = hiddenUpgrades(now.name, was?.result?.value, now.result?.value);
  return upgrades.map((each) => ({ ...each, object: now.key, isTouched: true }));
}

export function unseenOf(versions: Versions, changed: ChangedFiles, known: Known): Unseen[] {
  const all = [
    ...renderFailures(versions, changed, known.hasBase),
    ...switchedBranches(versions),
    ...switchedVariables(versions),
    ...upgradesOf(versions),
    undelivered(versions, known.hasState) ?? [],
  ].flat();
  return all.sort((a, b) => Number(b.isTouched) - Number(a.isTouched));
}

/** Flux applies the Kustomization that it starts from, and so can prune it too. */
export function endedSyncOf({ endedSync }: FollowedRoot): Unseen[] {
  if (!endedSync) return [];
  const { path, resource } = endedSync;
  return [
    {
      object: keyOf(resource.object),
      message: `the change removes or redirects what makes Flux sync ${path}`,
      cause:
        "If Flux prunes that Kustomization, or what it has deployed, every app below it may be deleted with its claims.",
      fix: "first set prune: false on it, in a change of its own.",
      location: resource.source?.locate("spec.path"),
      isTouched: true,
    },
  ];
}

/** The apps of each loop, in order. */
function loopsIn({ apps, childIds }: Deployed): App[][] {
  const [loops, seen] = [[] as App[][], new Set<string>()];
  const visit = (id: string, above: readonly App[]): void => {
    const [app, at] = [apps.get(id), above.findIndex((each) => each.id === id)];
    if (at >= 0) loops.push(above.slice(at));
    if (!app || seen.has(id)) return;
    seen.add(id);
    for (const child of childIds.get(id) ?? []) visit(child, [...above, app]);
  };
  for (const id of apps.keys()) visit(id, []);
  return loops;
}

/** Flux's bootstrap deploys itself by design, which is not worth a line. */
export function loopsOf({ head }: FollowedRoot): string[] {
  return loopsIn(head).flatMap(([first, ...rest]) => {
    const isBootstrap =
      first?.resource?.object.kind === "Kustomization" && first.lineage.length === 0;
    if (!first || (rest.length === 0 && isBootstrap)) return [];
    const through = rest.length > 0 ? ` through ${listed(rest.map(({ name }) => name))}` : "";
    return `${first.name} deploys itself${through}, and this loop was followed once`;
  });
}
