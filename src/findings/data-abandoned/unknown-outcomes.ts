// Changes whose outcome lies in what a plan cannot read: the files on a volume, an image's defaults, or what a path is for.
import { isDeepStrictEqual } from "node:util";
import { describe, keyOf } from "../../model/keys.ts";
import type { Claim, KubeObject } from "../../model/objects.ts";
import { listed } from "../../model/text.ts";
import type { NotChecked } from "../not-checked/index.ts";
import type { SettingOrigin } from "./data-objects.ts";
import { type ContainerPaths, imageName } from "./containers.ts";
import { changedData, isSameData, type MountedPath, placeAt, type SourcedMount } from "./paths.ts";
import { type AbandonedPath, severityOf } from "./reasons.ts";
import { type DataSetting, namesMainFolder } from "./settings.ts";
import { isJob, type User } from "./sources.ts";
import { mountedVolumeText, placeText } from "./wordings.ts";

/**
 * A mount moves out of another persistent one, which stays. The files there were written with the
 * data at its old path, and a program that they send there finds a folder that it can write to.
 */
export function movedOutOfVolume(path: AbandonedPath): NotChecked | undefined {
  const { was, now, movedTo, user, oldContainer, container, isDoubtful } = path;
  if (!movedTo || !now?.mount.source.disk || now.mount.isReadOnly) return undefined;
  const outer = { path: now.mount.path, mount: now.mount, below: "" };
  const stays = isSameData(placeAt(oldContainer.tree, outer.path), outer);
  const isOnNode = was.mount.source.kind === "hostPath";
  if (!stays || container.isInit || isDoubtful || isOnNode || severityOf(path) !== "note")
    return undefined;
  return {
    object: keyOf(user),
    field: `${container.field}.${movedTo.mount.field}`,
    message: `${describe(user)} moves its data out of ${outer.path}, whose files may still name ${was.path}`,
    cause: `${outer.path} still shows ${placeText(outer)}, whose files were written while the data was inside it. They cannot be read here. If one names the old path, the program goes on in ${placeText(now)}, without its data.`,
    fix: `look for ${was.path} in the program's files below ${outer.path}, and change it to ${movedTo.mount.path} with the workload stopped. Or keep the mount at ${was.path}.`,
  };
}

type Containers = readonly [old: ContainerPaths, now: ContainerPaths];
type HoldsData = (mount: SourcedMount) => boolean;

function leadsTo({ tree, settings, otherPaths }: ContainerPaths, place: MountedPath): boolean {
  return [...settings, ...otherPaths].some(({ path }) => isSameData(placeAt(tree, path), place));
}

function fieldOfSetting(container: ContainerPaths, setting?: SettingOrigin): string {
  return setting?.field ? `${container.field}.${setting.field}` : container.field;
}

/**
 * The setting of the data folder is added, or names no folder any more, and the program stays. An
 * image's default is seldom a folder below the mount's own path, which may well be the default.
 */
function defaultNotKnown(
  user: User,
  [old, now]: Containers,
  holdsData: HoldsData,
): NotChecked | undefined {
  if (imageName(old.container) !== imageName(now.container)) return undefined;
  const onlyIn = (one: ContainerPaths, other: ContainerPaths): DataSetting | undefined =>
    one.settings.filter(namesMainFolder).find(({ name, path }) => {
      const place = placeAt(old.tree, path);
      if (!place || !holdsData(place.mount) || leadsTo(other, place)) return false;
      const isNew = one === now;
      return !other.settings.some((each) => each.name === name) && !(isNew && !place.below);
    });
  const dropped = onlyIn(old, now);
  const added = old.settings.some(namesMainFolder) ? undefined : onlyIn(now, old);
  const setting = dropped ?? added;
  if (!setting) return undefined;
  const { label: name, written } = setting;
  return {
    object: keyOf(user),
    field: fieldOfSetting(now, dropped ? undefined : added),
    message: `${describe(user)} ${dropped ? "no longer" : "now"} sets ${name} to a path, and where its program ${dropped ? "looks" : "looked"} without one is not known`,
    cause: `In container ${now.container.name}, ${name} ${dropped ? "led" : "leads"} to ${written}. Unless that is the default, the program starts without its data.`,
    fix: `check the image's default for ${name}. If the data belongs elsewhere, first move it, with the workload stopped.`,
  };
}

/** A path on a volume leads elsewhere, and nothing tells whether the program keeps data there. */
function otherPathChanged(
  user: User,
  [old, now]: Containers,
  holdsData: HoldsData,
): NotChecked | undefined {
  const {
    was,
    now: place,
    setting,
  } = changedData(
    { ...old, settings: old.otherPaths },
    { ...now, settings: now.otherPaths },
    holdsData,
  ).find((each) => each.setting && !leadsTo(now, each.was)) ?? {};
  if (!was || !setting) return undefined;
  const { label: name, written } = setting.was;
  return {
    object: keyOf(user),
    field: fieldOfSetting(now, setting.now),
    message: `in ${describe(user)}, ${name} no longer leads to the same folder, and what it is for is not known`,
    cause: `In container ${now.container.name}, it was ${written}, on ${mountedVolumeText(was)}. It is now ${setting.now.written}, ${place ? `on ${mountedVolumeText(place)}` : "on the container's own disk"}. If the program keeps its data there, it starts without it.`,
    fix: "check what the program keeps there. If that is data, first move the files, with the workload stopped.",
  };
}

/** A variable such as PGDATA changes, and neither of its values is a known path. */
function folderNotKnown(
  user: User,
  [old, now]: Containers,
  holdsData: HoldsData,
): NotChecked | undefined {
  const changed = now.unknownFolders?.find(({ name, value, valueFrom }) =>
    old.unknownFolders?.some(
      (each) =>
        each.name === name && !isDeepStrictEqual(each.value ?? each.valueFrom, value ?? valueFrom),
    ),
  );
  if (!changed || ![...old.tree.values()].some(holdsData)) return undefined;
  return {
    object: keyOf(user),
    field: fieldOfSetting(now, changed),
    message: `in ${describe(user)}, ${changed.name} changes, and where it leads is not known`,
    cause: `In container ${now.container.name}, it is relative or encrypted, or comes from an object that the input lacks. If it names another folder, the program starts without its data.`,
    fix: "check that it names the same folder as before.",
  };
}

/** For a container with no warning of its own. `found` has its notes. */
export function unknownSetting(
  user: User,
  containers: Containers,
  found: readonly AbandonedPath[],
  holdsData: HoldsData,
): NotChecked | undefined {
  if (
    containers.some(({ written }) => !written) ||
    found.some((each) => severityOf(each) !== "note")
  )
    return undefined;
  const isOnClaim: HoldsData = (mount) => mount.source.kind !== "hostPath" && holdsData(mount);
  return (
    // A job's paths are mostly what it reads or writes this time.
    (isJob(user) ? undefined : otherPathChanged(user, containers, isOnClaim)) ??
    folderNotKnown(user, containers, isOnClaim) ??
    (found.length === 0 ? defaultNotKnown(user, containers, isOnClaim) : undefined)
  );
}

/**
 * A workload goes and leaves its claims unused, while others come with new storage. With too little
 * in common to be followed, one of them may still be meant to take its place.
 */
export function successorNotKnown(
  old: User,
  leftBy: (old: User) => Claim[],
  newcomers: readonly KubeObject[],
): NotChecked | undefined {
  const near = newcomers.filter(({ metadata }) => metadata.namespace === old.metadata.namespace);
  const claims = near.length > 0 && !isJob(old) ? leftBy(old) : [];
  if (claims.length === 0) return undefined;
  return {
    object: keyOf(old),
    message: `${describe(old)} leaves its data behind, and whether anything new should have it is not known`,
    cause: `Nothing uses ${listed(claims.map(describe))} any more, while the change adds ${listed(near.map(describe))}, with new storage.`,
    fix: `if the data is still needed, keep ${describe(old)} until it has been copied. If not, waive this finding.`,
  };
}

/** The same, of a container in a workload that stays. */
export function containerNotFollowed(user: User, left: readonly Claim[]): NotChecked | undefined {
  if (left.length === 0 || isJob(user)) return undefined;
  return {
    object: keyOf(user),
    message: `a container of ${describe(user)} leaves its data behind, and whether a new one should have it is not known`,
    cause: `Nothing uses ${listed(left.map(describe))} any more, while the change adds a container with a new claim.`,
    fix: "if the data is still needed, keep the old container until it has been copied. If not, waive this finding.",
  };
}

/** A workload keeps its name and its claims, while what it ran goes to another. */
export function programMoved(old: User, now: User, left: readonly Claim[]): NotChecked | undefined {
  if (left.length === 0) return undefined;
  return {
    object: keyOf(now),
    message: `${describe(now)} now runs what ${describe(old)} did, without its data`,
    cause: `They may have swapped names. Claims do not follow a program: ${listed(left.map(describe))} stays with ${describe(old)}, which now runs something else.`,
    fix: "keep each workload under its name, or first copy the data. If both are meant to go on with the claims that they have, waive this finding.",
  };
}
