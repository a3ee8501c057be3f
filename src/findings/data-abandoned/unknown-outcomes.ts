// Changes whose outcome lies in what a plan cannot read: the files on a volume, or an image's defaults.
import { describe, keyOf } from "../../model/keys.ts";
import type { NotChecked } from "../not-checked/index.ts";
import type { ContainerPaths } from "./containers.ts";
import { isSameData, type PathChange, placeAt, type SourcedMount } from "./paths.ts";
import { type AbandonedPath, severityOf } from "./reasons.ts";
import { namesMainFolder } from "./settings.ts";
import type { User } from "./sources.ts";
import { placeText } from "./wordings.ts";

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

/**
 * The setting of the data folder is added or dropped, and the image stays. The other side has the
 * image's default, which is seldom a folder below the mount's own path.
 */
export function defaultNotKnown(
  user: User,
  [old, now]: readonly [ContainerPaths, ContainerPaths],
  changes: readonly PathChange[],
  holdsData: (mount: SourcedMount) => boolean,
): NotChecked | undefined {
  if (changes.length > 0 || !old.written || !now.written) return undefined;
  const [before, after] = [old, now].map(({ settings }) => settings.find(namesMainFolder));
  const [setting, other] = before ? [before, now] : [after, old];
  if (!setting || (before && after) || old.container.image !== now.container.image)
    return undefined;
  const place = placeAt(old.tree, setting.path);
  if (!place?.below || !holdsData(place.mount)) return undefined;
  if (other.settings.some(({ path }) => path === setting.path)) return undefined;
  return {
    object: keyOf(user),
    field: after?.field ? `${now.field}.${after.field}` : now.field,
    message: `${describe(user)} ${before ? "no longer" : "now"} sets ${setting.name}, and its image's default is not known`,
    cause: `In container ${now.container.name}, ${setting.name} ${before ? "was" : "is"} ${setting.written}. Unless the default is that same folder, the program starts without its data.`,
    fix: `check the image's default for ${setting.name}. If it is another folder, first move the files, with the workload stopped.`,
  };
}
